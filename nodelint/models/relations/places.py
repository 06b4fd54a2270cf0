"""Where the daemons keep their programs and their data."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.words import Launch
from nodelint.models.relations.daemons import KUBELET

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine
    from nodelint.models.runtimes.interface import Runtime

KUBELET_ROOT = "/var/lib/kubelet"


class Place(NamedTuple):
    path: str
    what: str
    where: Where = None
    is_needed: bool = True


def of_programs(machine: Machine, launches: Mapping[str, Launch | None], kubelet: Kubelet, cni: Cni) -> Iterator[Place]:
    """The folders from which programs must run, those that the node cannot do without first."""
    if folder := machine.distribution.data_folder:
        yield Place(f"{folder}/data", f"the programs of {machine.distribution.name}")
    for program, launch in launches.items():
        if launch and launch.program.startswith("/"):
            yield Place(posixpath.dirname(machine.tree.resolve(launch.program)), program, launch.span)
    handler = cni.runtime.handlers.get(cni.runtime.default_handler.value)
    if handler and str(handler.value).startswith("/"):
        yield Place(posixpath.dirname(handler.value), "the default runtime", handler.span)
    if not kubelet.present:
        return
    folders = cni.settings.bin_dirs
    found = [posixpath.dirname(path) for plugin in cni.plugins if (path := cni.program(plugin))]
    yield from (Place(str(path), "the CNI plugins", folders.span) for path in found or (folders.value or [])[:1])
    providers = kubelet.flag("image-credential-provider-bin-dir")
    if providers.value:
        yield Place(providers.value, "the credential provider", providers.span)
    root = kubelet.flag("root-dir")
    yield Place(root.value or KUBELET_ROOT, "programs that pods put into an emptyDir", root.span, is_needed=False)


def of_data(machine: Machine, kubelet: Kubelet, runtime: Runtime) -> Iterator[Place]:
    """The folders that the daemons write to."""
    if runtime.data_folder:
        yield Place(runtime.data_folder, f"the root of {runtime.name}")
    if not kubelet.present or not machine.distribution.has_systemd:
        return
    root, logs, plugins = kubelet.flag("root-dir"), kubelet.setting("podLogsDir"), kubelet.setting("volumePluginDir")
    if root.known:
        yield Place(root.value or KUBELET_ROOT, "the kubelet's --root-dir", root.span)
    if logs.value:
        yield Place(logs.value, "the kubelet's podLogsDir", logs.span)
    if plugins.value:
        yield Place(plugins.value, "the kubelet's volumePluginDir", plugins.span, is_needed=False)


def data_folders(
    machine: Machine, daemons: Sequence[str], kubelet: Kubelet, runtime: Runtime
) -> Iterator[tuple[str, str]]:
    """Each daemon's unit, with a folder that must be in place when it starts."""
    for daemon in daemons:
        if daemon in machine.distribution.daemon_units:
            folders = [f"{machine.distribution.data_folder}/agent/containerd", KUBELET_ROOT]
        elif daemon == runtime.unit and runtime.data_folder:
            folders = [runtime.data_folder]
        elif daemon == KUBELET and kubelet.present:
            folders = [kubelet.flag("root-dir").value or KUBELET_ROOT]
        else:
            folders = []
        yield from ((daemon, machine.tree.resolve(str(folder))) for folder in folders)
