"""The file systems of the host, from fstab, mount units and the kernel's own list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nodelint.core.findings import Where, locate
from nodelint.core.layers import Predicted
from nodelint.core.paths import is_below
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import fstab
from nodelint.formats.fstab import FstabEntry
from nodelint.models.systemd import names

if TYPE_CHECKING:
    from nodelint.models.machine import Machine
    from nodelint.models.systemd.model import Systemd


class Mount(NamedTuple):
    point: str
    what: str
    type: str
    options: tuple[str, ...]
    where: Where
    unit: str = ""  # that mounts it at boot; none for one that is mounted on first use, or only mounted now

    def covers(self, path: str) -> bool:
        return is_below(path, [self.point])

    @property
    def is_from_user_data(self) -> bool:
        file = self.where.file if isinstance(self.where, Span) else None
        place = locate(self.where)
        return isinstance(file, Predicted) and place is not None and place.path not in ("/etc/fstab", file.path)

    @property
    def is_noexec(self) -> bool:
        chosen = [option for option in self.options if option in ("exec", "noexec", "user", "users")]
        return bool(chosen) and chosen[-1] != "exec"

    @property
    def is_read_only(self) -> bool:
        return [option for option in self.options if option in ("ro", "rw")][-1:] == ["ro"]


def read_only_usr(machine: Machine, path: str) -> Mount | None:
    """The mount that the initramfs makes on an immutable system, if a path lies on it."""
    release = machine.os_release
    is_immutable = "OSTREE_VERSION" in release or release.get("ID") == "flatcar"
    mount = Mount("/usr", "", "", ("ro",), "/etc/os-release")
    is_own = path.startswith("/usr/local/") and "OSTREE_VERSION" in release  # a link into /var
    return mount if is_immutable and not is_own and mount.covers(machine.tree.resolve(path)) else None


def find(machine: Machine, systemd: Systemd, daemons: Sequence[str]) -> list[Mount]:
    at_boot = {mount.point: mount for mount in _of_units(systemd, daemons)} if systemd.present else {}
    now = mounted_now(machine) if machine.shows_running_state else []
    others = {entry.where: Mount(entry.where, entry.what, entry.type, entry.options, "/proc/mounts") for entry in now}
    return list({**others, **at_boot}.values())


def mounted_now(machine: Machine) -> list[FstabEntry]:
    table = machine.tree.read("/proc/1/mounts")
    return fstab.parse(table) if table else []


def by_services(systemd: Systemd, path: str) -> Iterator[Mount]:
    """What a service mounts at or above a path with a command of its own."""
    for name in systemd.services:
        activity = systemd.activity(name)
        for step in activity.steps if activity.mentions("mount ") else ():
            command = step.command
            if command.name == "mount" and command.operands and "remount" not in " ".join(command.args):
                mount = Mount(command.operands[-1].text, command.operands[0].text, "", (), command.span, name)
                is_propagation = any(arg.startswith("--make-") for arg in command.args) or mount.point == "/"
                is_onto_itself = len(command.operands) > 1 and mount.what == mount.point
                if mount.point.startswith("/") and mount.covers(path) and not is_propagation and not is_onto_itself:
                    yield mount


def _of_units(systemd: Systemd, daemons: Sequence[str]) -> Iterator[Mount]:
    for job in systemd.boot_with(*daemons).jobs:
        unit = systemd.unit(f"{names.stem(job)}.mount") if job.endswith((".mount", ".automount")) else None
        if unit and unit.state == "loaded" and not unit.conditions:
            line = unit.last("Options") or unit.last("What")
            yield Mount(
                systemd.tree.resolve(names.path_of(unit.name)),
                unit.value("What"),
                unit.value("Type"),
                tuple(unit.value("Options").split(",")),
                line.span if line else unit.path,
                job if job.endswith(".mount") else "",
            )
