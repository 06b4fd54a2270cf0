"""Ties the models together. Each is loaded, and imported, only when something asks for it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from nodelint.core.findings import Skipped
from nodelint.core.releases import PROGRAMS, Release, guesses
from nodelint.core.source import File
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Launch
from nodelint.host import installed, system
from nodelint.host.tree import Tree
from nodelint.models import distributions, inputs

if TYPE_CHECKING:
    from nodelint.models.bootstrap import Bootstrap
    from nodelint.models.cni import Cni
    from nodelint.models.containerd import Containerd
    from nodelint.models.host import Host
    from nodelint.models.kubelet import Kubelet
    from nodelint.models.live import Live
    from nodelint.models.systemd import Systemd
    from nodelint.models.windows import Windows
    from nodelint.models.workloads import Workloads

LOOPBACK_METRICS = "127.0.0.1:1338"
_FILLED_AT_BOOT = ("/run/", "/tmp/", "/proc/", "/sys/", "/dev/")


class Options(NamedTuple):
    inputs: tuple[inputs.Input, ...] = ()  # the FILE arguments, and the registry export
    releases: Mapping[str, Release] = {}  # "what if" versions, by program
    cgroup_version: int | None = None
    windows_build: int | None = None
    image: bool = False
    metrics_address: str = LOOPBACK_METRICS  # where a fix makes containerd serve its metrics
    live: bool = False  # this very host, so the probes may run


class Node:
    """One node under one pair of versions. `base` is what exists; `tree` adds the FILEs and what is predicted."""

    def __init__(self, base: Tree, options: Options, predict: bool = True) -> None:
        self.base = base
        self.options = options
        self._predict = predict
        self._skipped: dict[Skipped, None] = {}
        self._launches: dict[str, Launch | None] = {}
        self._installed: dict[str, Release | None] = {}

    def on(self, base: Tree) -> Node:
        """This node with other files: the way a fix is tried."""
        node = Node(base, self.options)
        node._installed = self._installed
        return node

    def assuming(self, releases: Mapping[str, Release]) -> Node:
        """This node with other versions."""
        node = self.on(self.base)
        node.options = self.options._replace(releases={**self.options.releases, **releases})
        node._skipped = self._skipped
        return node

    @cached_property
    def unpredicted(self) -> Node:
        """This node as its files stand, before any bootstrapper runs."""
        if not self._predict:
            return self
        node = Node(self.base, self.options, predict=False)
        node._installed, node._skipped = self._installed, self._skipped
        return node

    @cached_property
    def tree(self) -> Tree:
        return self.unpredicted.tree.laid(self.bootstrap.predicted) if self._predict else inputs.lay(self)

    @property
    def is_windows(self) -> bool:
        return self.base.windows

    @property
    def has_root(self) -> bool:
        """False for FILEs alone, where nothing is known to be absent."""
        return self.base.disk is not None

    @property
    def is_kubernetes(self) -> bool:
        """Whether there is a node here at all, be it one whose daemons are masked or not set up yet."""
        if any(map(self.launch, PROGRAMS)) or self.distribution is not distributions.GENERIC:
            return True
        return any(self.tree.glob(f"/*/systemd/system/{program}.service") for program in PROGRAMS)

    @cached_property
    def os_release(self) -> dict[str, str]:
        return system.os_release(self.tree)

    @cached_property
    def cgroup_version(self) -> int | None:
        return None if self.is_windows else self.options.cgroup_version or system.cgroup_version(self.tree)

    @cached_property
    def distribution(self) -> distributions.Distribution:
        return distributions.identify(self)

    def inputs(self, *kinds: str) -> list[File]:
        """The FILE arguments of these kinds; `models.kinds` lists them."""
        files = (self.base.read(given.path) for given in self.options.inputs if given.kind in kinds)
        return [file for file in files if file]

    def installed(self, program: str) -> Release | None:
        """The version of containerd or the kubelet that is on the node; None if nothing tells."""
        if program not in self._installed:
            launch = self.unpredicted.launch(program) if self.has_root else None
            found = installed.detect(self.base, program, launch.program if launch else "", self.options.live)
            if found is None and self.is_windows:
                found = Release.parse(program, self.unpredicted.windows.stated_version(program))
            self._installed[program] = found
        return self._installed[program]

    def release(self, program: str) -> Release:
        """The version to model. There always is one: where it is unknown, the runner tries each in turn."""
        found, asked = self.installed(program), self.options.releases.get(program)
        if asked and found and not asked.vendor:
            return asked._replace(vendor=found.vendor)
        return asked or found or guesses(program)[-1]

    def launch(self, program: str) -> Launch | None:
        """How containerd or the kubelet (on Windows, any service's program) is started; None if it is not there."""
        if program not in self._launches:
            if self.is_windows:
                launch = self.windows.launch(program)
            else:
                launch = self.bootstrap.launch(program) or self.systemd.launch(f"{program}.service")
            self._launches[program] = inputs.complete_launch(self, program, launch)
        return self._launches[program]

    def missing(self, path: str) -> bool:
        """Whether a path is surely absent, and nothing is known that will make it. Ask this before you report one."""
        if not self.tree.lacks(path):
            return False
        if self.is_windows:
            return not self.options.image
        if not self.options.live and self.tree.resolve(path).startswith(_FILLED_AT_BOOT):
            return False
        return not (self.bootstrap.will_write(path) or self.systemd.writers_of(path) or self.systemd.mounts_over(path))

    def skip(self, subject: str, reason: str) -> None:
        """Say that something was not read or not understood."""
        self._skipped[Skipped(subject.replace(UNKNOWN_TEXT, "<placeholder>"), reason)] = None

    @property
    def skipped(self) -> list[Skipped]:
        unread = [Skipped(self.base.display(path), reason) for path, reason in self.base.unread.items()]
        return [*unread, *self._skipped]

    @cached_property
    def systemd(self) -> Systemd:
        if self._predict and self.tree is self.unpredicted.tree:
            return self.unpredicted.systemd
        from nodelint.models.systemd import Systemd

        return Systemd(self)

    @cached_property
    def containerd(self) -> Containerd:
        from nodelint.models.containerd import Containerd

        return Containerd(self)

    @cached_property
    def kubelet(self) -> Kubelet:
        from nodelint.models.kubelet import Kubelet

        return Kubelet(self)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """Reads `unpredicted.tree`, since `tree` is made from what it predicts."""
        from nodelint.models.bootstrap import Bootstrap

        return Bootstrap(self)

    @cached_property
    def cni(self) -> Cni:
        from nodelint.models.cni import Cni

        return Cni(self)

    @cached_property
    def host(self) -> Host:
        from nodelint.models.host import Host

        return Host(self)

    @cached_property
    def live(self) -> Live:
        from nodelint.models.live import Live

        return Live(self)

    @cached_property
    def windows(self) -> Windows:
        from nodelint.models.windows import Windows

        return Windows(self)

    @cached_property
    def workloads(self) -> Workloads:
        from nodelint.models.workloads import Workloads

        return Workloads(self)
