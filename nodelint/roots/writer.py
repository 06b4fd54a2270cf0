"""The only code that changes a node. Each step is atomic, and on disk when it returns. Raises OSError."""

from __future__ import annotations

import errno
import hashlib
import os
import posixpath
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from nodelint.core.records import NamedTuple
from nodelint.core.source import encode_text
from nodelint.roots.directory import Directory

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
# The kernel computes these from the content, so an old value would be wrong.
_CONTENT_DIGESTS = ("security.ima", "security.evm")


class Metadata(NamedTuple):
    mode: int
    owner: tuple[int, int] | None = None  # None for a new file, which takes what its folder gives it
    attributes: Mapping[str, bytes] = {}  # ACLs and SELinux labels among them


class Stored(NamedTuple):
    """All that is needed to put something back."""

    kind: str  # file, link or folder
    content: bytes  # of a link: its target
    metadata: Metadata


class Writer:
    """Takes resolved paths. A change is first staged beside its place, where it can still fail without harm."""

    def __init__(self, root: Directory) -> None:
        self.root = root

    def inspect(self, path: str) -> Stored | None:
        """What is there now, whatever was read before."""
        real = self._confined(path)
        entry = self.root.stat(path)
        if entry is None:
            return None
        content = encode_text(entry.target)
        if entry.kind == "file":
            with self.root.open(path) as stream:
                content = stream.read()
        status = os.lstat(real)
        return Stored(entry.kind, content, Metadata(entry.mode, (status.st_uid, status.st_gid), self.attributes(real)))

    def stage(self, path: str, stored: Stored) -> None:
        """A folder is made at once, since files are staged in it."""
        if stored.kind == "folder":
            self.make_folder(path, stored.metadata.mode)
            return
        self.discard(path)
        staged = self._staged(path)
        if stored.kind == "link":
            os.symlink(os.fsdecode(stored.content), staged)
            self.set_owner(staged, stored.metadata)
            return
        with os.fdopen(os.open(staged, _CREATE, 0o600), "wb") as stream:
            stream.write(stored.content)
            stream.flush()
            self.set_metadata(staged, stored.metadata)
            os.fsync(stream.fileno())

    def commit(self, path: str) -> None:
        os.replace(self._staged(path), self._confined(path))
        self._sync_folder_of(path)

    def discard(self, path: str) -> None:
        """Drop what was staged for a path, if anything."""
        staged = self._staged(path)
        if os.path.lexists(staged):
            os.unlink(staged)

    def remove(self, path: str) -> None:
        os.unlink(self._confined(path))
        self._sync_folder_of(path)

    def rename(self, path: str, to: str) -> None:
        os.replace(self._confined(path), self._confined(to))
        self._sync_folder_of(to)

    def make_folder(self, path: str, mode: int) -> None:
        real = self._confined(path)
        if not os.path.isdir(real):
            os.mkdir(real, mode)
            os.chmod(real, mode)  # whatever the umask
            self._sync_folder_of(path)

    def remove_folder_if_empty(self, path: str) -> None:
        with suppress(OSError):
            os.rmdir(self._confined(path))

    @contextmanager
    def lock(self, path: str) -> Iterator[None]:
        """Raises BlockingIOError if another process holds it. The system lets go when a process dies."""
        descriptor = os.open(self._confined(path), os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o600)
        try:
            _lock(descriptor)
            yield
        finally:
            os.close(descriptor)

    def attributes(self, real: str) -> dict[str, bytes]:
        if sys.platform != "linux":
            return {}
        try:
            names = os.listxattr(real, follow_symlinks=False)
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return {}
        return {name: os.getxattr(real, name, follow_symlinks=False) for name in names if name not in _CONTENT_DIGESTS}

    def set_owner(self, real: str, metadata: Metadata) -> None:
        status = os.lstat(real)
        if sys.platform != "win32" and metadata.owner and metadata.owner != (status.st_uid, status.st_gid):
            os.lchown(real, *metadata.owner)

    def set_metadata(self, real: str, metadata: Metadata) -> None:
        self.set_owner(real, metadata)
        if sys.platform == "linux" and metadata.owner:
            inherited = self.attributes(real)
            for name in inherited.keys() - metadata.attributes.keys() - {"security.selinux"}:
                os.removexattr(real, name)
            for name, value in metadata.attributes.items():
                if inherited.get(name) != value:
                    os.setxattr(real, name, value)
        os.chmod(real, metadata.mode)

    def _confined(self, path: str) -> str:
        """The real path, unless a journal or a link made since the read would lead it elsewhere."""
        parts = path.split("/")[1:]
        odd = any(part in ("", ".", "..") or "\0" in part or os.path.basename(part) != part for part in parts)
        folder = os.path.normcase(os.path.dirname(self.root.real(path)))
        if odd or not parts or not path.startswith("/") or os.path.normcase(os.path.realpath(folder)) != folder:
            raise OSError(errno.EXDEV, "The path is not a plain one inside the root")
        return self.root.real(path)

    def _staged(self, path: str) -> str:
        # The name is fixed so that recovery finds it, and has a suffix that no daemon reads.
        self._confined(path)
        folder, name = posixpath.split(path)
        digest = hashlib.sha256(encode_text(name)).hexdigest()[:16]
        return self.root.real(posixpath.join(folder, f".nodelint-{digest}.tmp"))

    def _sync_folder_of(self, path: str) -> None:
        if sys.platform != "win32":
            descriptor = os.open(os.path.dirname(self.root.real(path)), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            raise BlockingIOError(*error.args) from error
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
