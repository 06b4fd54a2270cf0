"""Ties the models together. Each is loaded when something asks for it, and a rare one is imported only then."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from nodelint.core.releases import PROGRAMS, Release
from nodelint.core.words import Launch
from nodelint.models import distributions
from nodelint.models.cni.model import Cni
from nodelint.models.kubelet.model import Kubelet
from nodelint.models.machine import Machine, Notes, Options
from nodelint.models.os.model import Host
from nodelint.models.provisioning import Provisioning
from nodelint.models.relations import runtime
from nodelint.models.relations.daemons import Daemons
from nodelint.models.relations.static_pods import StaticPods
from nodelint.models.runtimes.containerd.model import Containerd
from nodelint.models.runtimes.interface import Runtime
from nodelint.models.systemd.model import Systemd
from nodelint.roots.root import Entry
from nodelint.roots.tree import Changes, Tree

if TYPE_CHECKING:
    from nodelint.models.kube_proxy import KubeProxy
    from nodelint.models.live.model import Live
    from nodelint.models.relations.windows_network import Network
    from nodelint.models.windows.model import Windows
    from nodelint.models.workloads.model import Workloads


@lru_cache(maxsize=4)
def _laid(tree: Tree, changes: tuple[tuple[str, Entry | None], ...]) -> Tree:
    """A stock image is one tree under every version, so its units are loaded once."""
    return tree.laid(dict(changes))


class Node(Machine):
    """One node under one pair of versions, as the rules see it. `nodelint.inputs.assembly.assemble` makes one."""

    def __init__(
        self,
        base: Tree,
        options: Options,
        tree: Tree,
        provision: Callable[[Node], Provisioning],
        notes: Notes,
        assemble: Callable[[Tree, Options, Notes], Node],
    ) -> None:
        super().__init__(base, options, tree, provision(self), notes)
        self._provision = provision
        self._assemble = assemble

    def on(self, base: Tree) -> Node:
        """This node with other files: the way a fix is tried."""
        return self._assemble(base, self.options, self._notes._replace(skipped={}))

    def assuming(self, releases: Mapping[str, Release]) -> Node:
        """This node with other versions."""
        options = self.options._replace(releases={**self.options.releases, **releases})
        if all(one.guessed and one == self.release(program) for program, one in releases.items()):
            # What was predicted under these guesses still holds.
            return Node(self.base, options, self.tree, self._provision, self._notes, self._assemble)
        return self._assemble(self.base, options, self._notes)

    def defaulting_to(self, releases: Mapping[str, Release]) -> Node:
        """This node with these versions where neither an option nor its files give one."""
        return self._assemble(self.base, self.options._replace(default_releases=releases), self._notes)

    def on_script_way(self, way: int) -> Node:
        """This node where its scripts take other branches."""
        return self._assemble(self.base, self.options._replace(script_way=way), self._notes._replace(skipped={}))

    def next_stage(self, changes: Changes, provision: Callable[[Node], Provisioning]) -> Node:
        """This node with what is predicted laid over its tree."""
        tree = _laid(self.tree, tuple(changes.items()))
        return Node(self.base, self.options, tree, provision, self._notes, self._assemble)

    @property
    def is_kubernetes(self) -> bool:
        """Whether there is a node here at all, be it one whose daemons are masked or not set up yet."""
        if any(map(self.launch, PROGRAMS)) or self.distribution is not distributions.GENERIC:
            return True
        return any(self.tree.glob(f"/*/systemd/system/{program}.service") for program in PROGRAMS)

    def launch(self, program: str) -> Launch | None:
        """How containerd or the kubelet (on Windows, any service's program) is started; None if it is not there."""
        if program not in self._launches:
            unit = self.windows.launch(program) if self.is_windows else self.systemd.launch(f"{program}.service")
            self._launches[program] = self._with_described_flags(program, self.provisioning.launch(program, unit))
        return self._launches[program]

    def _with_described_flags(self, program: str, launch: Launch | None) -> Launch | None:
        flags = self.described.kubelet_flags if self.described and program == "kubelet" else ()
        if not flags:
            return launch
        launch = launch or Launch(program, complete=False)
        return launch._replace(words=[*launch.words, *flags], pending=False, add_words=None)

    def missing(self, path: str) -> bool:
        """Also allows for what the boot's units write and mount."""
        if not super().missing(path):
            return False
        return self.is_windows or not (self.systemd.writers_of(path) or self.systemd.mounts_over(path))

    @cached_property
    def _launches(self) -> dict[str, Launch | None]:
        return {}

    @cached_property
    def systemd(self) -> Systemd:
        return Systemd(self)

    @cached_property
    def windows(self) -> Windows:
        from nodelint.models.windows.model import Windows

        return Windows(self)

    @cached_property
    def containerd(self) -> Containerd:
        return Containerd(self, self.launch("containerd"), self.release("containerd"), self.systemd)

    @cached_property
    def kubelet(self) -> Kubelet:
        return Kubelet(self, self.launch("kubelet"), self.release("kubelet"), self.systemd)

    @cached_property
    def runtime(self) -> Runtime:
        """The one that the kubelet uses."""
        return runtime.choose(self, self.kubelet, self.containerd, self.systemd)

    @cached_property
    def kube_proxy(self) -> KubeProxy:
        from nodelint.models.kube_proxy import KubeProxy

        return KubeProxy(self, self.launch("kube-proxy"), self.kubelet, self.windows)

    @cached_property
    def cni(self) -> Cni:
        return Cni(self, self.runtime)

    @cached_property
    def host(self) -> Host:
        return Host(self, self.systemd, self.daemons.names if self.systemd.present else [])

    @cached_property
    def static_pods(self) -> StaticPods:
        return StaticPods(self, self.kubelet)

    @cached_property
    def live(self) -> Live:
        from nodelint.models.live.model import Live

        return Live(self, self.containerd, self.kubelet, self.launch)

    @cached_property
    def workloads(self) -> Workloads:
        from nodelint.models.workloads.model import Workloads

        return Workloads(self, self.kubelet)

    @cached_property
    def daemons(self) -> Daemons:
        return Daemons(self, self.systemd, self.kubelet, self.runtime)

    @cached_property
    def windows_network(self) -> Network:
        from nodelint.models.relations.windows_network import Network

        return Network(self, self.cni, self.kubelet, self.kube_proxy, self.launch("flanneld"), self.workloads)
