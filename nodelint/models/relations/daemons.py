"""The units that make a node: the kubelet, its runtime, those that write their configs and those that start them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.formats.systemctl import unit_commands
from nodelint.models.systemd import names
from nodelint.models.systemd.activity import Write
from nodelint.models.systemd.edges import KINDS, NEEDING, triggered_by
from nodelint.models.systemd.search import LOCAL
from nodelint.models.systemd.unit import Unit

if TYPE_CHECKING:
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine
    from nodelint.models.runtimes.interface import Runtime
    from nodelint.models.systemd.model import Systemd

KUBELET = "kubelet.service"
CONTAINERD = "containerd.service"
_CLOUD_FINAL = "cloud-final.service"


class Start(NamedTuple):
    """A unit with a boot job that starts a daemon as it runs, outside the boot transaction."""

    unit: str
    where: Where
    blocks: bool  # its own job does not end until the daemon is up
    certain: bool = True
    is_join: bool = False  # by kubeadm, which does so on one boot only


class Race(NamedTuple):
    daemon: str
    write: Write
    start: Start | None = None  # if the daemon has no boot job of its own


class Daemons:
    def __init__(self, machine: Machine, systemd: Systemd, kubelet: Kubelet, runtime: Runtime) -> None:
        self._machine = machine
        self._systemd = systemd
        self._kubelet = kubelet
        self._runtime = runtime
        self._writes: dict[str, list[Write]] = {}

    @cached_property
    def names(self) -> list[str]:
        """The units that run the runtime and the kubelet, in that order. One that is installed but unused is not."""
        systemd = self._systemd
        combined = [name for name in self._machine.distribution.daemon_units if systemd.unit(name).exists]
        if combined:
            unmasked = [name for name in combined if systemd.unit(name).state != "masked"]
            return [name for name in combined if systemd.has_job(name)] or unmasked or combined
        units = map(systemd.unit, (self._own_runtime, KUBELET))
        return [unit.name for unit in units if unit.exists or unit.path]

    @property
    def runtime(self) -> str | None:
        return next((name for name in self.names if name != self._systemd.unit(KUBELET).name), None)

    @cached_property
    def core(self) -> list[Unit]:
        """The daemons, their writers and the distribution's own units."""
        distribution = self._machine.distribution
        writers = [write.unit for name in self.names for write in self.writes(name)]
        own = [
            name for name in (*distribution.writer_units, *distribution.starter_units) if self._systemd.has_job(name)
        ]
        return [self._systemd.unit(name) for name in dict.fromkeys([*self.names, *writers, *own, *self._given])]

    @property
    def _given(self) -> list[str]:
        """With no root, a unit is there because it was given as a FILE, and so it is checked whatever it runs."""
        if self._machine.has_root or not self._machine.inputs("unit") or self._machine.provisioning.has_given_user_data:
            return []
        units = (name.removesuffix(".d") for name in self._machine.tree.names(LOCAL))
        return [name for name in units if name.endswith(".service")]

    @cached_property
    def needed(self) -> list[Unit]:
        """The daemons, the units that start them for the distribution, and all that those require."""
        starters = filter(self._systemd.has_job, self._machine.distribution.starter_units)
        return [self._systemd.unit(name) for name in self._systemd.graph.required_by([*self.names, *starters])]

    @cached_property
    def neighbours(self) -> list[Unit]:
        """Other services that a core unit names in a dependency, or that name one, however badly."""
        systemd, core = self._systemd, {unit.name for unit in self.core}
        named = {edge.other for name in core for edge in systemd.graph.edges(name, KINDS) if not edge.implied}
        stems, keys = [names.stem(name) for name in core], {kind.lower() for kind in KINDS}

        def names_core(unit: Unit) -> bool:
            values = (directive.value for directive in unit.directives if directive.key.lower() in keys)
            return any(stem in value for value in values for stem in stems)

        others = (systemd.unit(name) for name in systemd.services if name not in core)
        return [unit for unit in others if unit.name in named or names_core(unit)]

    def writes(self, daemon: str) -> list[Write]:
        """For each other unit that changes a config of the daemon, the first such write."""
        if daemon not in self._writes:
            found: dict[str, Write] = {}
            for path in self._configs(daemon):
                for write in self._systemd.writes(path):
                    if write.unit != daemon and not write.only_touches:
                        found.setdefault(write.unit, write)
            self._writes[daemon] = list(found.values())
        return self._writes[daemon]

    def starts(self, daemon: str) -> list[Start]:
        """Who starts a daemon while the boot runs, or starts another that pulls it in."""
        systemd = self._systemd
        pulling = [name for name in self.names if daemon in systemd.graph.transaction(name).jobs]
        starters = [name for name in self._machine.distribution.starter_units if systemd.has_job(name)]
        found = [Start(name, systemd.unit(name).path, blocks=True) for name in starters]
        for name in systemd.services:
            if name not in starters and name != daemon and systemd.has_job(name):
                found += (start for target in pulling for start in self._requests(name, target))
        found += self._starts_in_user_data(daemon)
        for name in (job for job in systemd.boot.jobs if not job.endswith(".service")):
            if (triggered := triggered_by(systemd.unit(name))) and systemd.unit(triggered).name in pulling:
                found.append(Start(name, systemd.unit(name).path, blocks=False))
        return found

    @cached_property
    def races(self) -> list[Race]:
        """Less those that end with the race of a daemon which this one waits for."""
        found: list[Race] = []
        for race in (race for daemon in self.names for race in self._races(daemon)):
            earlier = (one.daemon for one in found if one.write.unit == race.write.unit)
            if not any(self._systemd.is_ordered(daemon, race.daemon) for daemon in earlier):
                found.append(race)
        return found

    def may_start_before(self, daemon: str, other: str) -> bool:
        """Whether nothing holds a daemon back until another unit of the boot has started."""
        return bool(self._early_starts(daemon, other))

    def to_restart(self, unit: str) -> tuple[str, ...]:
        """For a fix to a unit's settings: a daemon must restart, while a oneshot takes them up at its next run."""
        return (names.stem(unit),) if unit in self.names else ()

    def is_restarted_by(self, daemon: str, writer: str) -> bool:
        """Directly, or with a unit whose restart systemd passes on to it."""
        leaders = (edge.other for edge in self._systemd.graph.edges(daemon, (*NEEDING, "PartOf")) if not edge.implied)
        activity = self._systemd.activity(writer)
        return any(request.restarts for name in (daemon, *leaders) for request in activity.requests(name))

    def _races(self, daemon: str) -> Iterator[Race]:
        for write in self.writes(daemon):
            early = self._early_starts(daemon, write.unit)
            if early and not self.is_restarted_by(daemon, write.unit):
                yield Race(daemon, write, early[0])

    def _early_starts(self, daemon: str, other: str) -> list[Start | None]:
        """The ways in which a daemon starts without waiting for another unit. None stands for its own job."""
        systemd = self._systemd
        if not systemd.unit(daemon).can_start or other not in systemd.boot_with(daemon).jobs:
            return []
        if systemd.is_ordered(other, daemon):
            return []
        if systemd.has_job(daemon) or other in systemd.graph.transaction(daemon).jobs:
            return [None]
        starts = (start for start in self.starts(daemon) if start.certain and start.unit != other)
        known = (start for start in starts if systemd.unit(start.unit).state != "unknown")
        return [start for start in known if not systemd.is_ordered(other, start.unit)]

    def _starts_in_user_data(self, daemon: str) -> Iterator[Start]:
        """The scripts of a first boot run in cloud-final, which waits for them."""
        commands = self._machine.provisioning.first_boot_commands(only_final=True)
        for call in unit_commands(commands) if commands and self._systemd.has_job(_CLOUD_FINAL) else ():
            if call.unit == daemon and call.starts:
                yield Start(_CLOUD_FINAL, call.command.span, call.blocks, call.command.certain)

    def _requests(self, name: str, daemon: str) -> Iterator[Start]:
        unit = self._systemd.unit(name)
        for request in self._systemd.activity(name).requests(daemon):
            if request.starts:
                blocks = request.waits and unit.job_waits_for(request.step.key)
                command = request.step.command
                yield Start(name, command.span, blocks, command.certain, request.step.joins_cluster)

    @property
    def _own_runtime(self) -> str:
        """Where the one that the kubelet names has no unit, containerd's still counts."""
        unit = self._runtime.unit
        return unit if unit and self._systemd.unit(unit).exists else CONTAINERD

    def _configs(self, daemon: str) -> list[str]:
        """Paths, and patterns for the drop-ins that are yet to be written."""
        machine = self._machine
        paths = [named.path for named in self._systemd.environment(daemon).named]
        if daemon in machine.distribution.daemon_units:
            folder = f"/etc/rancher/{machine.distribution.name}"
            paths += [f"{folder}/config.yaml", f"{folder}/registries.yaml", f"{folder}/config.yaml.d/*.yaml"]
        elif self._runtime.unit and daemon == self._systemd.unit(self._runtime.unit).name:
            paths = [*self._runtime.config_paths, *paths]
        elif daemon == self._systemd.unit(KUBELET).name and self._kubelet.present:
            named, folder = self._kubelet.flag("config").value, self._kubelet.flag("config-dir").value
            paths = [named, *self._kubelet.files, folder and f"{folder.rstrip('/')}/*.conf", *paths]
        return list(dict.fromkeys(filter(None, paths)))
