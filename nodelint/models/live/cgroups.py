"""The pods' cgroups as they are now. It needs only files, so it works under `--root /host` too."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from functools import cached_property

from nodelint.core.records import NamedTuple
from nodelint.roots.tree import Tree

MOUNT = "/sys/fs/cgroup"
_POD_SLICE = r"kubepods-(?:[a-z]+-)?pod([0-9a-f_]+)\.slice"
_SLICE_DEPTH = 5  # a cgroupRoot of two levels, kubepods, a QoS class, the pod
_STARTING_SECONDS = 240  # the kubelet gives up on RunPodSandbox after this long
_TASKS = "io.containerd.runtime.v2.task/k8s.io"


class Sandbox(NamedTuple):
    """A pod sandbox that containerd runs."""

    shim: str
    created: float


class PodSlice(NamedTuple):
    uid: str
    path: str
    controllers: tuple[str, ...]
    scopes: int


class Cgroups:
    def __init__(self, tree: Tree, containerd_state: str) -> None:
        self._tree = tree
        self._tasks = f"{containerd_state}/{_TASKS}"
        self.is_unified = tree.exists(f"{MOUNT}/cgroup.controllers")
        self.hierarchy = MOUNT if self.is_unified else f"{MOUNT}/memory"

    @property
    def has_pod_root(self) -> bool:
        return any(path.endswith("kubepods.slice") for path in self._slice_paths)

    @cached_property
    def slices(self) -> list[PodSlice]:
        """The slice of each pod, where the kubelet uses the systemd driver."""
        found = []
        for path in self._slice_paths:
            if match := re.search(f"{_POD_SLICE}$", path):
                # In this order a controller that left with the last scope is never seen missing beside that scope.
                controllers = tuple(self._tree.text(f"{path}/cgroup.controllers").split())
                scopes = sum(name.endswith(".scope") for name in self._tree.names(path))
                found.append(PodSlice(_uid(match), path, controllers, scopes))
        return found

    @cached_property
    def misplaced(self) -> dict[str, list[str]]:
        """By pod, the cgroups of its running containers that lie outside its slice.

        A runtime on cgroupfs takes `SLICE:cri-containerd:ID` for a relative path, and makes it near its own cgroup.
        """
        parents = [self.hierarchy, *(path for path in self._slice_paths if "kubepods" not in path)]
        parents += [f"{p}/{name}" for p in parents for name in self._tree.names(p) if name.endswith(".service")]
        found: dict[str, list[str]] = {}
        for parent in parents:
            for name in self._tree.names(parent):
                match = re.search(f"{_POD_SLICE}:cri-containerd:", name)
                if match and not self._is_empty(f"{parent}/{name}"):
                    found.setdefault(_uid(match), []).append(f"{parent}/{name}")
        return found

    @cached_property
    def sandboxes(self) -> dict[str, Sandbox] | None:
        """By pod, from containerd's bundles; None where those cannot be seen."""
        if not self._tree.is_folder(self._tasks):
            return None
        found = dict(filter(None, (self._sandbox(f"{self._tasks}/{name}") for name in self._tree.names(self._tasks))))
        return None if any(path.startswith(self._tasks) for path in self._tree.unread) else found

    def is_settled(self, uid: str) -> bool:
        """Whether containerd has run the pod's sandbox for so long that it is not just starting."""
        sandbox = (self.sandboxes or {}).get(uid)
        return sandbox is not None and time.time() - sandbox.created > _STARTING_SECONDS

    def pod_name(self, uid: str) -> str:
        return self._pod_names.get(uid, uid)

    @cached_property
    def _pod_names(self) -> dict[str, str]:
        folders = (name.split("_") for name in self._tree.names("/var/log/pods"))
        return {parts[2]: f"{parts[0]}/{parts[1]}" for parts in folders if len(parts) == 3}

    @cached_property
    def _slice_paths(self) -> list[str]:
        return list(self._slices_in(self.hierarchy, _SLICE_DEPTH))

    def _slices_in(self, folder: str, depth: int) -> Iterator[str]:
        for name in self._tree.names(folder):
            if name.endswith(".slice") and name != "user.slice":
                yield f"{folder}/{name}"
                if depth > 1 and not re.search(_POD_SLICE, name):
                    yield from self._slices_in(f"{folder}/{name}", depth - 1)

    def _is_empty(self, cgroup: str) -> bool:
        if events := self._tree.text(f"{cgroup}/cgroup.events"):
            return "populated 0" in events
        processes = self._tree.read(f"{cgroup}/cgroup.procs")
        return processes is not None and not processes.text.strip()

    def _sandbox(self, bundle: str) -> tuple[str, Sandbox] | None:
        entry = self._tree.entry(f"{bundle}/config.json")
        try:
            spec = json.loads(self._tree.text(f"{bundle}/config.json"))
            is_sandbox = spec["annotations"]["io.kubernetes.cri.container-type"] == "sandbox"
            match = re.search(_POD_SLICE, spec["linux"]["cgroupsPath"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return None  # being written or removed
        if not (entry and is_sandbox and match) or self._has_ended(bundle):
            return None
        shim = self._tree.text(f"{bundle}/shim-binary-path").strip().rpartition("/")[2]
        return _uid(match), Sandbox(shim, entry.mtime)

    def _has_ended(self, bundle: str) -> bool:
        pid = self._tree.text(f"{bundle}/init.pid").strip()
        return pid.isdecimal() and self._tree.exists("/proc/1") and not self._tree.exists(f"/proc/{pid}")


def _uid(match: re.Match[str]) -> str:
    return match[1].replace("_", "-")
