"""Which files that are parts of nodes belong to one node."""

from __future__ import annotations

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from nodelint.api.claiming import Claimed
from nodelint.core.records import NamedTuple
from nodelint.inputs import file_names
from nodelint.inputs.kinds import input_of
from nodelint.roots.tree import CALLER


class Joined(NamedTuple):
    parts: Sequence[Claimed]
    label: str = ""  # what names the node, if not its first file


def named_together(parts: Sequence[Claimed]) -> list[Joined]:
    """One node, unless two would take the same place on it. Then each directory is tried as one."""
    if not _rivals(parts):
        return [Joined(parts)] if parts else []
    by_directory = _by(lambda one: _mirror_of(one) or os.path.dirname(one.name), parts)
    return [joined for own in by_directory.values() for joined in _without_rivals(own)]


def found_together(parts: Sequence[Claimed]) -> Iterator[Joined]:
    """Each is a node by itself, but for those below one directory that mirrors a node's root."""
    for mirror, own in _by(_mirror_of, parts).items():
        yield from _without_rivals(own, mirror) if mirror and len(own) > 1 else (Joined([one]) for one in own)


def place_of(one: Claimed) -> str:
    """The path on the node of a file in a mirror of its root; empty for any other."""
    mirrored = file_names.mirrored(one.name) if one.kind and input_of(one.kind).turn else None
    return mirrored[1] if mirrored else ""


def _mirror_of(one: Claimed) -> str:
    mirrored = file_names.mirrored(one.name) if place_of(one) else None
    return mirrored[0] if mirrored else ""


def _without_rivals(parts: Sequence[Claimed], label: str = "") -> list[Joined]:
    rivals = _rivals(parts)
    others = [one for one in parts if one.file.path not in rivals]
    alone = [Joined([one]) for one in parts if one.file.path in rivals]
    return [*alone, Joined(others, label)] if others else alone


def _rivals(parts: Sequence[Claimed]) -> set[str]:
    """The paths of the files that share a slot."""
    slots = {one.file.path: _slot(one) for one in parts}
    counts = Counter(slots.values())
    return {path for path, slot in slots.items() if slot and counts[slot] > 1}


def _slot(one: Claimed) -> str | None:
    """A file of the root has its own place. So has a file in a mirror's directory of drop-ins."""
    if one.kind is None or not one.file.path.startswith(CALLER):
        return None
    place = place_of(one)
    return place if posixpath.dirname(place).endswith(".d") else input_of(one.kind).slot(one.file)


def _by(key: Callable[[Claimed], str], parts: Sequence[Claimed]) -> dict[str, list[Claimed]]:
    groups: dict[str, list[Claimed]] = {}
    for one in parts:
        groups.setdefault(key(one), []).append(one)
    return groups
