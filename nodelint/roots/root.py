"""What every kind of root provides. Paths here are already resolved: only `Tree` follows links."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from io import BufferedReader
from typing import BinaryIO, Protocol

from nodelint.core.limits import Limit
from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.core.words import Launch


class Entry(NamedTuple):
    kind: str  # file, folder, link or other
    mode: int = 0o644
    size: int = 0
    mtime: float = 0.0
    target: str = ""  # of a link
    file: File | None = None  # in an overlay: the content
    hard_links: int = 1
    moved_from: str = ""  # in an overlay: the file whose owner and attributes this one takes
    ctime: float = 0.0
    owner: str = ""  # such as 0:0; empty where the root does not tell


class Recording(Protocol):
    """What a support bundle tells of a node besides its files."""

    name: str  # of the kind of bundle, for messages
    unseen: str  # what it never holds, in words
    has_files: bool  # False where it has only logs
    os: str

    def fact(self, name: str, is_packaged: bool = True) -> str | None:
        """A program's version, `cgroup` or `windows_build`. `is_packaged`: the list of packages may be believed."""

    def running(self, program: str) -> Launch | None:
        """The command line of a daemon that was running."""

    def usual_arguments(self, program: str) -> Sequence[str]:
        """Those with which this kind of node always starts a daemon."""

    def stands_in(self, path: str) -> bool:
        """Whether the text at a path is a command's output, and not what a file of the node says."""

    def logs(self) -> Iterator[tuple[BufferedReader, str]]:
        """Each log with its name. One is closed when the next is asked for."""


class Root(ABC):
    """A node's files, or some of them. A new kind has the four abstract methods, and a line in `roots.opening`.

    `entry`, `names` and `data` remember what they have seen, so that a run and the proofs of its fixes all judge one
    state. A read that fails raises OSError.
    """

    recording: Recording | None = None

    def __init__(self, location: str, is_live: bool = False) -> None:
        self.location = location  # on this machine, for messages
        self.is_live = is_live  # it is this running host, so its daemons may be probed
        self._entries: dict[str, Entry | None] = {}
        self._names: dict[str, Sequence[str]] = {}
        self._data: dict[str, bytes] = {}

    @abstractmethod
    def stat(self, path: str) -> Entry | None:
        """What is there now. A link is not followed."""

    @abstractmethod
    def list(self, folder: str) -> Sequence[str]:
        """The names in a directory, in any order."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """A regular file, as a stream that can seek."""

    @abstractmethod
    def covers(self, path: str) -> bool:
        """Whether the path would be here if the node had it. Where it would not, its absence says nothing."""

    def real(self, path: str) -> str | None:
        """Where another program on this machine finds the path; None if it has no such place, as in an archive."""
        return None

    def position(self, path: str) -> int:
        """Files are read fastest in the order of this number."""
        return 0

    def entry(self, path: str) -> Entry | None:
        if path not in self._entries:
            self._entries[path] = self.stat(path)
        return self._entries[path]

    def names(self, folder: str) -> Sequence[str]:
        if folder not in self._names:
            self._names[folder] = self.list(folder)
        return self._names[folder]

    def data(self, path: str, limit: Limit) -> bytes:
        if path not in self._data:
            entry = self.entry(path)
            with self.open(path) as stream:
                # Files of /proc and /sys state no size, so the read is bounded as well.
                limit.check(entry.size if entry else 0, path)
                chunks, size = [], 0
                while chunk := stream.read(1 << 16):
                    chunks.append(chunk)
                    size += len(chunk)
                    limit.check(size, path)
            self._data[path] = b"".join(chunks)
        return self._data[path]

    def forget(self) -> None:
        self._entries.clear()
        self._names.clear()
        self._data.clear()


def reason(error: OSError) -> str:
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]
