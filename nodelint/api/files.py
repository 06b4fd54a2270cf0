"""Reads the files of a run from this machine."""

from __future__ import annotations

import os
import sys

from nodelint.core import limits
from nodelint.core.errors import Unreadable
from nodelint.core.paths import is_below
from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.models.machine import STANDARD_INPUT
from nodelint.roots.directory import from_system
from nodelint.roots.root import Entry, Root, reason
from nodelint.roots.tree import CALLER, Tree, file_entry

_REGISTRY_STARTS = ("Windows Registry Editor", "REGEDIT4", "regf")


class Read(NamedTuple):
    file: File
    entry: Entry


def tree_path(real: str) -> str:
    """Of a file outside any root."""
    return from_system(f"{CALLER}/{real.lstrip('/')}").replace(os.sep, "/")


def read(name: str, root: Root | None, stdin_name: str | None = None) -> Read:
    """A FILE. One that lies in the root is that file of the node, so that a fix to it is journalled."""
    if name == "-":
        path = tree_path(os.path.realpath(stdin_name)) if stdin_name else STANDARD_INPUT
        file = File(path, sys.stdin.buffer.read(limits.USER_DATA_SIZE.most + 1), stdin_name or "<stdin>")
        return Read(file, file_entry(file))
    inside = _within(root, name)
    real = inside or os.path.realpath(name)
    if inside and os.path.lexists(inside) and not os.path.isfile(inside):
        raise Unreadable(name, "not a regular file")
    try:
        with open(real if inside or os.path.lexists(real) else name, "rb") as stream:
            status = os.fstat(stream.fileno())
            # A read sets aside as much memory as it asks for. A pipe states no size.
            most = limits.USER_DATA_SIZE.most
            data = stream.read(min(status.st_size or most, most) + 1)
            if len(data) > most and File("", data[:256]).text.startswith(_REGISTRY_STARTS):
                limits.REGISTRY_SIZE.check(status.st_size, name)
                data += stream.read(limits.REGISTRY_SIZE.most + 1 - len(data))
    except OSError as error:
        raise Unreadable(name, reason(error)) from error
    top = root.real("/") if root else None
    prefix = os.path.join(top, "") if top else None
    path = f"/{real[len(prefix) :]}" if prefix and real.startswith(prefix) else tree_path(real)
    file = File(from_system(path).replace(os.sep, "/"), data, from_system(name))
    entry = file_entry(file, status.st_mode & 0o7777)
    return Read(file, entry._replace(hard_links=status.st_nlink, mtime=status.st_mtime))


def _within(root: Root | None, name: str) -> str | None:
    """The real path of a FILE below the root, with its links followed as on the node."""
    # Under the machine's own root every link leads where it says, and a FILE may be a pipe of the shell.
    if root is None or sys.platform == "win32" or root.location == "/":
        return None
    parts = os.path.abspath(name).split("/")
    for count in range(2, len(parts)):  # The way to the root may have links of its own.
        folder = os.path.realpath("/".join(parts[:count]))
        if is_below(folder, [root.location]):
            path = "/".join([folder.removeprefix(root.location), *parts[count:]])
            return root.real(Tree(root).resolve(from_system(path)))
    return None
