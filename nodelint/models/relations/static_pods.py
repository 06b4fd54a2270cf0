"""The manifests in the kubelet's staticPodPath, and the flags of the control plane in them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from nodelint.core.findings import Where
from nodelint.core.items import Item, ParseError
from nodelint.core.paths import is_below
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.core.values import Setting
from nodelint.formats import yaml

if TYPE_CHECKING:
    from nodelint.core.source import File
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine

KUBEADM_FOLDER = "/etc/kubernetes/manifests"
CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
_READ_FILE_FLAG = r"(?!log-)[a-z-]*(?:file|config|certificate|key)"


def _list(item: Item, *path: str) -> list[Item]:
    return list((item.get(*path) or Item("list")).items)


class Manifest(NamedTuple):
    path: str
    pod: Item
    fault: str = ""  # why the kubelet passes it over
    where: Where = None

    @property
    def name(self) -> str:
        return f"{self.pod.value('metadata', 'namespace') or 'default'}/{self.pod.value('metadata', 'name')}"

    @property
    def container(self) -> Item:
        return next(iter(_list(self.pod, "spec", "containers")), Item.of({}))

    @property
    def flags(self) -> dict[str, Setting]:
        """Those that are written as --name=value or as a switch."""
        words = (*_list(self.container, "command"), *_list(self.container, "args"))
        found = ((re.fullmatch(r"--([\w-]+)(?:=(.*))?", str(word.scalar)), word) for word in words)
        return {flag[1]: Setting("true" if flag[2] is None else flag[2], word.span) for flag, word in found if flag}

    def files(self) -> Iterator[tuple[str, Setting, str | None]]:
        """Each flag that names a file, with its path on the host: None if no volume has it, empty if unknown."""
        volumes = {str(one.value("name")): one.value("hostPath", "path") for one in _list(self.pod, "spec", "volumes")}
        mounts = {str(one.value("mountPath")).rstrip("/"): one for one in _list(self.container, "volumeMounts")}
        for flag, setting in self.flags.items() if mounts else ():
            if re.fullmatch(_READ_FILE_FLAG, flag) and re.fullmatch(r"/[\w./-]+", setting.value):
                point = max((one for one in mounts if is_below(setting.value, [one])), key=len, default=None)
                if point is None:
                    yield flag, setting, None
                    continue
                folder = None if mounts[point].get("subPath") else volumes.get(str(mounts[point].value("name")))
                yield flag, setting, f"{folder}{setting.value[len(point) :]}" if folder else ""


class StaticPods:
    def __init__(self, machine: Machine, kubelet: Kubelet) -> None:
        self._tree = machine.tree
        self.folder = kubelet.setting("staticPodPath") if kubelet.present else Setting()

    @cached_property
    def manifests(self) -> list[Manifest]:
        """The kubelet reads every file whose name does not start with a dot."""
        tree, folder = self._tree, str(self.folder.value or "").rstrip("/")
        paths = (f"{folder}/{name}" for name in (tree.names(folder) if folder else ()) if not name.startswith("."))
        files = filter(None, map(tree.read, filter(tree.is_file, paths)))
        return [_load(file) for file in files if "Pod" in file.text and not holds_unknown(file.text)]

    @property
    def unread(self) -> list[str]:
        """kubeadm's manifests for the control plane, if the kubelet looks elsewhere and does not find them there."""
        paths = (f"{KUBEADM_FOLDER}/{name}.yaml" for name in CONTROL_PLANE if self.of(name) is None)
        is_elsewhere = self._tree.resolve(str(self.folder.value)) != self._tree.resolve(KUBEADM_FOLDER)
        return list(filter(self._tree.is_file, paths)) if self.folder.known and is_elsewhere else []

    def of(self, component: str) -> Manifest | None:
        return next((one for one in self.manifests if one.pod.value("metadata", "name") == component), None)

    def flag(self, component: str, name: str) -> Setting:
        manifest = self.of(component)
        return manifest.flags.get(name, Setting()) if manifest else Setting()


def _load(file: File) -> Manifest:
    try:
        pod = yaml.parse_yaml_or_json(file)
    except ParseError as error:
        return Manifest(file.path, Item.of({}), f"is not valid YAML ({error})", error.span)
    fault = next(_faults(pod), None) if pod.get("kind") else None
    return Manifest(file.path, pod, *fault) if fault else Manifest(file.path, pod)


def _faults(pod: Item) -> Iterator[tuple[str, Where]]:
    if (pod.value("apiVersion"), pod.value("kind")) != ("v1", "Pod"):
        yield f"is a {pod.value('kind')} of {pod.value('apiVersion')}, and no Pod of v1", pod.span
    containers = _list(pod, "spec", "containers")
    if not containers:
        yield "has no containers", pod.span
    volumes = [one.value("name") for one in _list(pod, "spec", "volumes")]
    for container in containers:
        for word in (*_list(container, "command"), *_list(container, "args")):
            if word.kind not in ("string", "null"):
                yield "has an argument that is not a string", word.span
        for mount in _list(container, "volumeMounts"):
            if mount.value("name") not in volumes:
                yield f"mounts the volume {mount.value('name')}, which it does not define", mount.span
