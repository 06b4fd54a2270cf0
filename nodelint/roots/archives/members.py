"""The root that is a list of members, laid down one after the other as unpacking them would."""

from __future__ import annotations

import errno
import posixpath
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import BinaryIO

from nodelint.core import limits
from nodelint.core.records import NamedTuple
from nodelint.roots.archives.content import Content
from nodelint.roots.root import Entry, Root
from nodelint.roots.tree import FOLDER, Tree


class Member(NamedTuple):
    name: str  # as the archive has it
    entry: Entry
    content: Content | None = None
    same_as: str = ""  # of a hard link: the name of an earlier member


class Archive(Root):
    """Names are only keys of a table in memory, so none can lead to a file of this machine."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._members = {"/": Member("", FOLDER)}
        self._children: dict[str, dict[str, None]] = {"/": {}}
        self._top = ""
        self.is_whole = True
        self.resources = ExitStack()  # the open files, which live as long as the root
        weakref.finalize(self, self.resources.close)

    def stat(self, path: str) -> Entry | None:
        member = self._members.get(self._key(path))
        return member.entry if member else None

    def list(self, folder: str) -> Sequence[str]:
        return tuple(self._children.get(self._key(folder), ()))

    def open(self, path: str) -> BinaryIO:
        content = self._members[self._key(path)].content
        if content is None:
            raise OSError(errno.EINVAL, "The archive does not hold it as a plain file")
        return content.open()

    def covers(self, path: str) -> bool:
        return self.is_whole

    def position(self, path: str) -> int:
        member = self._members.get(self._key(path))
        return member.content.offset if member and member.content else 0

    def enter(self, folder: str) -> None:
        """Makes a folder the top of the root."""
        self._top += folder
        self.forget()

    def add(self, member: Member) -> None:
        path = self.place(member.name)
        if path is None:
            return
        if member.same_as:
            original = self._members.get(self.place(member.same_as) or "/")
            member = original if original and original.entry.kind != "folder" else member
        self._make_folder(posixpath.dirname(path))
        self._put(path, member)

    def remove(self, path: str) -> None:
        """With all that is below it."""
        if path not in self._members:
            return
        folder, name = posixpath.split(path)
        del self._children[folder][name]
        waiting = [path]
        while waiting:
            path = waiting.pop()
            del self._members[path]
            waiting += (f"{path}/{name}" for name in self._children.pop(path, ()))

    def place(self, name: str) -> str | None:
        """Where a member goes. None for the top itself, and for a name with `..`, which tar refuses too."""
        limits.MEMBER_NAME.check(len(name), f"a name in {self.location}")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if not parts or ".." in parts:
            return None
        folder = "/" + "/".join(parts[:-1])
        if folder not in self._children:  # It is new, or a link is on the way.
            self.forget()
            folder = Tree(self).resolve(folder)
            self.forget()
        return posixpath.join(folder, parts[-1])

    def _key(self, path: str) -> str:
        return (self._top + path).rstrip("/") or "/"

    def _make_folder(self, path: str) -> None:
        absent = []
        while path not in self._children:
            absent.append(path)
            path = posixpath.dirname(path)
        for folder in reversed(absent):
            self._put(folder, Member("", FOLDER))

    def _put(self, path: str, member: Member) -> None:
        limits.MEMBER_NAME.check(len(path), f"a name in {self.location}")
        if member.entry.kind != "folder" or path not in self._children:
            self.remove(path)
        if member.entry.kind == "folder":
            self._children.setdefault(path, {})
        folder, name = posixpath.split(path)
        self._children[folder][name] = None
        self._members[path] = member
        limits.MEMBERS.check(len(self._members), self.location)
