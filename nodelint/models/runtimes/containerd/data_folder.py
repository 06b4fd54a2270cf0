"""What under containerd's `root` stops it, as after a power cut or a move to another disk."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from nodelint.models import needed_paths
from nodelint.models.machine import Machine
from nodelint.models.needed_paths import Flaw
from nodelint.models.runtimes.containerd import plugins, snapshotters
from nodelint.models.runtimes.containerd.effective import EffectiveConfig
from nodelint.models.runtimes.containerd.refusals import NO_PODS, Reason, Refusal

_BOLT_MAGIC = bytes.fromhex("edda0ced")
# A database starts with two copies of its header, each on a page of 4 to 64 KiB. One good copy is enough.
_MAGIC_OFFSETS = (16, 4096 + 16, 16384 + 16, 65536 + 16)


def refusals_of(containerd: EffectiveConfig) -> Iterator[Refusal]:
    machine, root, item = containerd.machine, containerd.root.value, containerd.tree.get("root")
    if not root or item is None or machine.is_windows:
        return
    for name in machine.tree.names(root):
        if containerd.config.disables(name) or containerd.tree.value("plugins", name, "root_path"):
            continue
        for kind, path, outcome in _needs(containerd, name):
            if flaw := _CHECKS[kind](machine, f"{root}/{path}"):
                # At start-up CRI only lists its directories, and takes a link to nowhere for an empty one.
                outcome = NO_PODS if name in plugins.CRI and flaw.kind == "dangling-link" else outcome
                yield Refusal("value", outcome, ("root",), item, Reason(flaw.kind, path=flaw.path))
                break


def _needs(containerd: EffectiveConfig, name: str) -> Iterator[tuple[str, str, str]]:
    """The kind of each thing that must be usable in one plugin's directory, its path, and the outcome if it is not."""
    if name == f"{snapshotters.PLUGIN_TYPE}.{containerd.snapshotter.value}" and name in plugins.built_in(
        containerd.facts
    ):
        yield "directory", name, plugins.outcome_of_failure(containerd, name)
        yield "database", f"{name}/metadata.db", NO_PODS
    elif outcome := containerd.facts.plugins["data_folders"].get(name):
        is_unused_snapshotter = name.startswith(snapshotters.PLUGIN_TYPE)
        if not is_unused_snapshotter or plugins.outcome_of_failure(containerd, name) == outcome:
            yield "directory", name, outcome
    for row in containerd.facts.entries("data"):
        if row["path"].partition("/")[0] == name:
            yield row["kind"], row["path"], row["outcome"]


def _of_created_file(machine: Machine, path: str) -> Flaw | None:
    """For a file that the daemon creates if it is not there, even through a link."""
    flaw = needed_paths.of_file(machine, path) if not machine.tree.is_file(path) else None
    has_folder = machine.tree.is_folder(posixpath.dirname(machine.tree.resolve(path)))
    return flaw if flaw and (flaw.kind == "is-directory" or (flaw.kind == "dangling-link" and not has_folder)) else None


def _of_database(machine: Machine, path: str) -> Flaw | None:
    stream = machine.tree.open(path)
    if stream is None:
        return _of_created_file(machine, path)
    with stream:
        head = stream.read(_MAGIC_OFFSETS[-1] + len(_BOLT_MAGIC))
    is_database = any(head.startswith((_BOLT_MAGIC, _BOLT_MAGIC[::-1]), offset) for offset in _MAGIC_OFFSETS)
    return None if is_database or not head else Flaw("no-database", path)


def _of_uuid(machine: Machine, path: str) -> Flaw | None:
    file = machine.tree.read(path) if machine.tree.is_file(path) else None
    if file is None:
        return _of_created_file(machine, path)
    is_uuid = re.fullmatch(r"(?i)(urn:uuid:|\{)?[0-9a-f-]{32,36}\}?", file.text)
    return None if is_uuid or not file.data else Flaw("no-uuid", path)


def _of_content(machine: Machine, path: str) -> Flaw | None:
    file = machine.tree.read(path) if machine.tree.is_file(path) else None
    return Flaw("empty-file", path) if file and not file.data else None


_CHECKS = {"directory": needed_paths.of_directory, "database": _of_database, "UUID": _of_uuid, "filled": _of_content}
