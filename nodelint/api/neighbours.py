"""The files on this machine that a FILE may link to."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from nodelint.api.files import Read, read, tree_path
from nodelint.core import limits
from nodelint.core.errors import Unreadable
from nodelint.core.source import File
from nodelint.inputs.candidate import Neighbours
from nodelint.roots.root import Entry
from nodelint.roots.tree import CALLER

_LINKED_BY_CONTENT = (".yaml", ".yml", ".json")
# Characters of text whose parsed form may wait for its turn. That form is up to a hundred times as large.
_KEPT_PARSED = 256 * 1024


class RunFiles:
    """Reads each file of a run once, so that all its nodes see one state."""

    def __init__(self, names: Sequence[str], searched: Sequence[str] = ()) -> None:
        self.names = names
        self.tops = [os.path.realpath(one) for one in (".", *searched)]  # of the links, outside Git
        self._read: dict[str, Read] = {}
        self._room = _KEPT_PARSED
        self.with_word = cache(self._with_word)

    def known(self, one: Read) -> Read:
        return self._read.get(one.file.path, one)

    def keep(self, one: Read) -> Read:
        return self._read.setdefault(one.file.path, one)

    def has_room_for(self, size: int) -> bool:
        """Takes the room if it is there."""
        fits = size <= self._room
        self._room -= size if fits else 0
        return fits

    def read(self, name: str) -> Read | None:
        """None for what is no regular file, or is too large."""
        if known := self._read.get(tree_path(os.path.realpath(name))):
            return known
        with suppress(Unreadable, OSError):
            if _is_plain(name):
                return self.keep(read(name, None))
        return None

    def _with_word(self, word: str, names: tuple[str, ...] | None) -> list[str]:
        """Of these files, or of the whole run."""
        return [name for name in names or self.names if name.endswith(_LINKED_BY_CONTENT) and _has(name, word)]


def _is_plain(name: str) -> bool:
    return os.path.isfile(name) and os.path.getsize(name) <= limits.CONFIG_SIZE.most


def _has(name: str, word: str) -> bool:
    with suppress(OSError):
        if _is_plain(name):
            with open(name, "rb") as stream:
                return word.encode() in stream.read()
    return False


class DiskNeighbours(Neighbours):
    """Of one file. It notes what an input has read: with those in its tree, the node can be derived again."""

    def __init__(self, run: RunFiles, name: str) -> None:
        self._run = run
        self._is_relative = not os.path.isabs(name)
        self._top = _top_of(os.path.dirname(os.path.realpath(name)), run.tops)
        self.seen: dict[str, Entry] = {}

    def read(self, path: str) -> File | None:
        name = self._name(path)
        is_allowed = name and os.path.realpath(name).startswith(os.path.join(self._top, ""))
        found = self._run.read(name) if name and is_allowed else None
        if found and found.file.path != path:
            self.seen[path] = Entry("link", 0o777, target=found.file.path)
        return self._noted(found) if found else None

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self._name(folder) or ""))
        except OSError:
            return []

    def containing(self, word: str, folder: str) -> list[File]:
        beside = tuple(filter(None, (self._name(f"{folder}/{name}") for name in self.names(folder))))
        near = (self.read(tree_path(os.path.abspath(name))) for name in self._run.with_word(word, beside) if beside)
        far = map(self._run.read, self._run.with_word(word, None))
        return [*filter(None, near), *(self._noted(one) for one in far if one)]

    def _noted(self, one: Read) -> File:
        self.seen[one.file.path] = one.entry
        return one.file

    def _name(self, path: str) -> str | None:
        """As the user would type it."""
        if not path.startswith(f"{CALLER}/") or "\0" in path:
            return None
        real = path[len(CALLER) + (sys.platform == "win32") :]
        return os.path.relpath(real) if self._is_relative else real


def _repository_of(folder: str) -> str | None:
    if os.path.lexists(os.path.join(folder, ".git")):
        return folder
    return None if os.path.dirname(folder) == folder else _repository_of(os.path.dirname(folder))


def _top_of(folder: str, tops: Sequence[str]) -> str:
    """No link is followed out of this directory, so that a report never quotes a file from elsewhere."""
    above = (top for top in tops if os.path.join(folder, "").startswith(os.path.join(top, "")))
    return _repository_of(folder) or next((top for top in above if os.path.dirname(top) != top), folder)
