"""Which runtime the kubelet uses. To add a runtime, give it a module in `runtimes` and a row here."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from types import ModuleType

from nodelint.core.records import NamedTuple
from nodelint.core.values import Setting
from nodelint.core.words import Launch
from nodelint.models.kubelet.model import Kubelet
from nodelint.models.machine import Machine
from nodelint.models.runtimes.containerd.model import Containerd
from nodelint.models.runtimes.containerd.runtime import ContainerdRuntime
from nodelint.models.runtimes.interface import Runtime
from nodelint.models.systemd.model import Systemd


class _Kind(NamedTuple):
    service: str
    endpoint_words: tuple[str, ...]  # any of them in the kubelet's endpoint names this runtime
    make: Callable[[Launch | None], Runtime]
    needs_unit: bool = True


def _load(package: str) -> ModuleType:
    """A runtime that few nodes have is imported only for them."""
    return importlib.import_module(f"nodelint.models.runtimes.{package}.runtime")


def _shows_crio(machine: Machine) -> bool:
    """With no root, its files stand for its unit."""
    if machine.has_root:
        return False
    is_given = machine.inputs("crio-config", "registries-conf")
    return bool(is_given or machine.tree.names("/etc/crio")) or machine.provisioning.installs("crio")


def choose(machine: Machine, kubelet: Kubelet, containerd: Containerd, systemd: Systemd) -> Runtime:
    """The one that the kubelet's endpoint names, if that is installed. Otherwise the first that is."""
    kinds = (
        _Kind("containerd", ("containerd",), lambda _: ContainerdRuntime(machine, containerd)),
        _Kind("crio", ("crio",), lambda launch: _load("crio").Crio(machine, launch)),
        _Kind(
            "cri-docker",
            ("cri-dockerd", "dockershim"),
            lambda launch: _load("docker").Docker(machine, launch, systemd.launch("docker.service")),
            needs_unit=False,
        ),
    )

    def launch_of(kind: _Kind) -> Launch | None:
        if kind is kinds[0]:
            return containerd.launch
        implied = Launch("crio", complete=False) if kind.service == "crio" and _shows_crio(machine) else None
        return systemd.launch(f"{kind.service}.service") or implied

    endpoint = kubelet.setting("containerRuntimeEndpoint") if kubelet.present else Setting()
    written = str(endpoint.value) if endpoint.span else ""
    named = [kind for kind in reversed(kinds) if any(word in written for word in kind.endpoint_words)]
    installed = sorted(
        (kind for kind in kinds if launch_of(kind) or systemd.unit(f"{kind.service}.service").exists),
        key=lambda kind: systemd.unit(f"{kind.service}.service").state == "masked",
    )
    if not machine.has_root and not installed and machine.provisioning.installs("cri-dockerd"):
        named.append(kinds[-1])
    chosen = next((kind for kind in (*named, *installed) if kind in installed or not kind.needs_unit), None)
    return chosen.make(launch_of(chosen)) if chosen else Runtime()
