"""What the kubelet starts with, yet misreads, or fails on a moment after it has logged `Started kubelet`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nodelint.core.items import ParseError
from nodelint.core.names import nearest
from nodelint.formats import json
from nodelint.models.kubelet.config import Config
from nodelint.models.kubelet.problem import Problem
from nodelint.models.kubelet.resources import RESERVATIONS, entries
from nodelint.models.kubelet.validation import RESERVED_CGROUPS

if TYPE_CHECKING:
    from nodelint.models.kubelet import Kubelet

_DRIVERS = ("systemd", "cgroupfs")
_CHECKPOINTS = {"cpuManagerPolicy": "cpu_manager_state", "memoryManagerPolicy": "memory_manager_state"}
_STANDING_SLICES = ("-.slice", "system.slice", "user.slice")


def problems(kubelet: Kubelet) -> Iterator[Problem]:
    yield from _millibytes(kubelet.config)
    if not kubelet.node.is_windows:
        yield from _cgroup_driver(kubelet.config)
        yield from _checkpoints(kubelet)
        yield from _reserved_cgroups(kubelet)


def _millibytes(config: Config) -> Iterator[Problem]:
    for path in (*RESERVATIONS, "evictionHard", "evictionSoft", "evictionMinimumReclaim"):
        for key, value, _ in entries(config, path):
            if re.search("(?i)memory|storage|fs.available", key) and re.fullmatch(r"[0-9]*[1-9][0-9]*m", value.scalar):
                reason = (
                    f"{key} in {config.name(path)} is {value.scalar}, which is thousandths of a byte, not megabytes"
                )
                meant = f"{value.scalar[:-1]}Mi"
                yield Problem("millibytes", f"{path} {key}", reason, value.span, culprit=value, meant=meant)


def _cgroup_driver(config: Config) -> Iterator[Problem]:
    item = config.item("cgroupDriver")
    if item and item.scalar not in _DRIVERS:
        reason = f"{config.shown('cgroupDriver')}, which is neither systemd nor cgroupfs, and is taken as cgroupfs"
        meant = nearest(item.scalar, _DRIVERS)
        yield Problem("cgroup-driver", "cgroupDriver", reason, item.span, culprit=item, meant=meant)


def _checkpoints(kubelet: Kubelet) -> Iterator[Problem]:
    config, root = kubelet.config, kubelet.flag("root-dir")
    for field, name in _CHECKPOINTS.items():
        path, policy = f"{root.value or '/var/lib/kubelet'}/{name}", config.item(field)
        is_valid = policy and policy.scalar in config.tables.current(config.tables.validation["choices"][field])
        file = kubelet.node.tree.read(path) if is_valid else None
        is_unused = field == "memoryManagerPolicy" and kubelet.gate("MemoryManager").value is False
        if policy is None or file is None or is_unused:
            continue
        try:
            saved = json.parse(file).get("policyName")
        except ParseError:
            yield Problem("checkpoint", path, f"the checkpoint {path} of {field} is empty or corrupt", path)
            continue
        if saved and saved.scalar != policy.scalar:
            reason = f"{config.shown(field)}, which differs from the policy {saved.scalar} in the checkpoint {path}"
            yield Problem("checkpoint", path, reason, saved.span, [policy.span])


def _reserved_cgroups(kubelet: Kubelet) -> Iterator[Problem]:
    config = kubelet.config
    enforced = [entry.removesuffix("-compressible") for entry in config.value("enforceNodeAllocatable") or ()]
    for target, field in RESERVED_CGROUPS.items():
        item = config.item(field) if target in enforced and config.value("cgroupDriver") == "systemd" else None
        if item is None or not item.scalar.strip("/"):
            continue
        lead, name = f"enforceNodeAllocatable has {target} and {config.shown(field)}", _slice_of(item.scalar)
        if item.scalar.endswith((".service", ".scope")):
            yield Problem("no-slice", field, f"{lead}, which the systemd driver takes for the slice {name}", item.span)
        elif name not in _STANDING_SLICES and _nothing_makes(kubelet, name):
            yield Problem("absent-cgroup", field, f"{lead}, but nothing on the node creates {name}", item.span)


def _slice_of(cgroup: str) -> str:
    """The slice that the systemd driver makes of a cgroup's path."""
    parts = [part for part in cgroup.split("/") if part]
    if parts[-1].endswith(".slice"):
        return parts[-1]
    return "-".join(part.replace("-", "_") for part in parts) + ".slice"


def _nothing_makes(kubelet: Kubelet, name: str) -> bool:
    """A slice needs no unit file, and a command may make its folder, so any mention in any unit will do."""
    node = kubelet.node
    if not node.has_root or not kubelet.launch.service or node.tree.exists(f"/sys/fs/cgroup/{name}"):
        return False
    stem = name.removesuffix(".slice")
    folders = (f"{base}/systemd/system" for base in ("/etc", "/run", "/usr/local/lib", "/usr/lib"))
    for path in (path for folder in folders for path in node.tree.walk(folder)):
        text = node.tree.text(path) if path.endswith((".service", ".conf")) and node.tree.is_file(path) else ""
        if re.search(rf"(?m)(?:/|^\s*Slice\s*=\s*){re.escape(stem)}(?:-[\w-]+)?\.slice\b", f"{path}\n{text}"):
            return False
    return True
