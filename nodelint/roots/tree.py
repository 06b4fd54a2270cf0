"""The one way to a node's files: a root with links resolved inside it, and an overlay in memory."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import BinaryIO, Optional

from nodelint.core import limits
from nodelint.core.errors import Unreadable
from nodelint.core.source import File, encode_text
from nodelint.roots.root import Entry, Root, reason

# What an overlay says is at each resolved path; None for a removal.
Changes = Mapping[str, Optional[Entry]]

CALLER = "/caller:"  # files outside any root stand in the tree below this folder
FOLDER = Entry("folder", 0o755)
_UNSEEN = Entry("unseen")


def file_entry(file: File, mode: int = 0o644) -> Entry:
    return Entry("file", mode, len(file.data), file=file)


class Tree:
    """Takes paths as the node writes them. Without a root it holds only what was laid on it.

    On Windows, letter case is ignored, either slash works, and the root is the system drive. Any other drive, and
    the registry, is a first component such as `/D:` or `/HKLM:`.
    """

    def __init__(self, root: Root | None, windows: bool = False, overlay: Changes | None = None) -> None:
        self.root = root
        self.recording = root.recording if root else None
        self.windows = windows
        self.overlay = overlay or {}
        self.unread: dict[str, str] = {}  # path -> why; reported as skipped
        self._files: dict[str, File] = {}
        self._resolved: dict[tuple[str, bool], str] = {}
        self._folded: dict[str, dict[str, str]] = {}

    def laid(self, changes: Changes) -> Tree:
        """This tree with changes on top, and the folders that they need."""
        if not changes:
            return self
        overlay = dict(self.overlay)
        for path, entry in changes.items():
            path = self.resolve(path, follow=False)
            if entry and entry.kind == "folder" and self.is_folder(path):
                continue
            overlay[path] = entry
            while entry and (path := path.rpartition("/")[0]) and not (overlay.get(path) or self._entry(path)):
                overlay[path] = FOLDER
        tree = Tree(self.root, self.windows, overlay)
        tree.unread = self.unread
        # One File for each path, so that splices made through either tree meet.
        tree._files = self._files
        return tree

    def resolve(self, path: str, follow: bool = True) -> str:
        """The path with no link and no `..` in it, and so inside the root. `follow=False` keeps a final link."""
        if self.root is None and not self.windows and _is_normal(path) and not path.startswith(self._laid_links):
            return path
        if (path, follow) not in self._resolved:
            folder, _, name = self._posix(path).rpartition("/")
            if (folder, True) not in self._resolved:
                self._resolved[folder, True] = self._walk("/", folder, True, path)
            self._resolved[path, follow] = self._walk(self._resolved[folder, True], name, follow, path)
        return self._resolved[path, follow]

    def entry(self, path: str, follow: bool = True) -> Entry | None:
        entry = self._entry(self.resolve(path, follow))
        return None if entry is _UNSEEN else entry

    def exists(self, path: str) -> bool:
        return self.entry(path) is not None

    def lacks(self, path: str) -> bool:
        """Whether the path is surely absent, and not merely out of sight."""
        resolved = self.resolve(path)
        on_other_drive = self.windows and re.match(r"/[^/]*:(/|$)", resolved)
        if self.root is None or on_other_drive or self._entry(resolved) is not None:
            return False
        return resolved in self.overlay or self.root.covers(resolved)  # What the overlay removes is surely gone.

    @property
    def is_excerpt(self) -> bool:
        """Whether the root is only a selection of the node's files, without its programs."""
        return self.root is not None and not self.root.covers("/usr/bin")

    def is_file(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.kind == "file"

    def is_folder(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.kind == "folder"

    def is_executable(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.kind == "file" and (self.windows or bool(entry.mode & 0o111))

    def link_target(self, path: str) -> str | None:
        """What a link says, as written; None for anything else."""
        entry = self.entry(path, follow=False)
        return entry.target if entry and entry.kind == "link" else None

    def names(self, folder: str) -> list[str]:
        """What is in a folder, in byte order; nothing if it is no folder."""
        return self._names(self.resolve(folder))

    def glob(self, pattern: str) -> list[str]:
        """The paths that match, in byte order. As in Go, `*` matches a leading dot too."""
        paths = [""]
        for part, has_wildcard in _glob_steps(self._posix(pattern)):
            if not has_wildcard:
                paths = [f"{path}/{part}" for path in paths]
                continue
            wanted = self._fold(part.replace("[^", "[!"))
            paths = [f"{p}/{name}" for p in paths for name in self.names(p) if fnmatchcase(self._fold(name), wanted)]
        return [path for path in paths if self.entry(path, follow=False)]

    def walk(self, folder: str) -> Iterator[str]:
        """Every path below a folder that is no folder itself, in byte order. Links to folders are not entered."""
        waiting = [f"{folder.rstrip('/')}/{name}" for name in reversed(self.names(folder))]
        while waiting:
            path = waiting.pop()
            entry = self.entry(path, follow=False)
            if entry and entry.kind == "folder":
                waiting += [f"{path}/{name}" for name in reversed(self.names(path))]
            else:
                yield path

    def require(self, path: str, limit: limits.Limit = limits.CONFIG_SIZE) -> File | None:
        """A file, or None if it is absent. Raises Unreadable, which ends the run: for a main config."""
        resolved = self.resolve(path)
        entry = self._entry(resolved)
        if entry is None or entry.file:
            return entry.file if entry else None
        if resolved not in self._files:
            if entry.kind != "file" or self.root is None:
                raise Unreadable(path, self.unread[resolved] if entry is _UNSEEN else "not a regular file")
            try:
                self._files[resolved] = File(resolved, self.root.data(resolved, limit), self.display(resolved))
            except OSError as error:
                raise Unreadable(path, reason(error)) from error
        return self._files[resolved]

    def read(self, path: str, limit: limits.Limit = limits.CONFIG_SIZE) -> File | None:
        """A file, or None. One that cannot be read is listed as skipped; `lacks` tells the two apart."""
        try:
            return self.require(path, limit)
        except Unreadable as error:
            self.unread[self.resolve(path)] = error.reason
            return None

    def text(self, path: str) -> str:
        file = self.read(path)
        return file.text if file else ""

    def open(self, path: str) -> BinaryIO | None:
        """A stream of a file of the root that is too large to read whole."""
        resolved = self.resolve(path)
        if self.root is None or resolved in self.overlay or not self.is_file(resolved):
            return None
        try:
            return self.root.open(resolved)
        except OSError as error:
            self.unread[resolved] = reason(error)
            return None

    def display(self, path: str) -> str:
        """A path as the node's owner would write it."""
        if not self.windows:
            return path
        path = self._posix(path)
        return (path[1:] if re.match(r"/[^/]*:(/|$)", path) else f"C:{path}").replace("/", "\\")

    def name_of(self, path: str) -> str:
        """A file's name as the user knows it, which for a FILE is not where the node would read it."""
        file = self.read(path)
        return file.name if file else self.display(path)

    def is_absolute(self, path: str) -> bool:
        return path.startswith("/") or (self.windows and bool(re.match(r"\\|[A-Za-z]:", path)))

    def beside(self, file: str, path: str) -> str:
        """`path`, taken from the folder of `file` if it is relative."""
        if self.is_absolute(path):
            return path
        return posixpath.normpath(posixpath.dirname(self._posix(file)) + self._posix(path)).replace("//", "/")

    @cached_property
    def _laid_links(self) -> tuple[str, ...]:
        return tuple(path for path, entry in self.overlay.items() if entry and entry.kind == "link")

    @cached_property
    def _laid_in(self) -> dict[str, list[str]]:
        """The overlay's names in each folder."""
        names: dict[str, list[str]] = {}
        for path in self.overlay:
            folder, _, name = path.rpartition("/")
            names.setdefault(folder or "/", []).append(name)
        return names

    def _posix(self, path: str) -> str:
        if self.windows:
            path = re.sub(r"^(//\?/|/\?\?/)?[cC]:", "", path.replace("\\", "/"))
        return path if path.startswith("/") else f"/{path}"

    def _fold(self, name: str) -> str:
        return name.lower() if self.windows else name

    def _walk(self, start: str, rest: str, follow: bool, asked: str) -> str:
        done, waiting, links = start.rstrip("/"), rest.split("/")[::-1], 0
        while waiting:
            name = waiting.pop()
            if name == "..":
                done = done.rpartition("/")[0]
            elif name not in ("", "."):
                path = f"{done}/{self._as_stored(done or '/', name) if self.windows else name}"
                entry = self._entry(path)
                if entry is None or entry.kind != "link" or not (waiting or follow):
                    done = path
                    continue
                links += 1
                limits.LINKS.check(links, asked)
                is_absolute = self.is_absolute(entry.target)
                waiting += self._posix(entry.target).split("/")[::-1]
                done = "" if is_absolute else done
        return done or "/"

    def _as_stored(self, folder: str, name: str) -> str:
        if folder not in self._folded:
            self._folded[folder] = {stored.lower(): stored for stored in self._names(folder)}
        return self._folded[folder].get(name.lower(), name)

    def _entry(self, path: str) -> Entry | None:
        if path in self.overlay:
            return self.overlay[path]
        if self.root is None:
            return FOLDER if path == "/" else None
        if self._is_hidden(path):
            return None
        try:
            return self.root.entry(path)
        except OSError as error:
            self.unread[path] = reason(error)
            return _UNSEEN

    def _is_hidden(self, path: str) -> bool:
        """Whatever the overlay has at a path, a removal too, hides all that the root has there and below."""
        while self.overlay and path:
            if path in self.overlay:
                return True
            path = path.rpartition("/")[0]
        return False

    def _names(self, folder: str) -> list[str]:
        entry = self._entry(folder)
        if entry is None or entry.kind != "folder":
            return []
        names = set(self._laid_in.get(folder, ()))
        if self.root and not self._is_hidden(folder):
            try:
                names.update(self.root.names(folder))
            except OSError as error:
                self.unread[folder] = reason(error)
        prefix = folder.rstrip("/")
        return sorted((name for name in names if self.overlay.get(f"{prefix}/{name}", FOLDER)), key=encode_text)


@lru_cache(maxsize=1024)
def _is_normal(path: str) -> bool:
    """Whether only a link could make it resolve to another path."""
    return path.startswith("/") and {"", ".", ".."}.isdisjoint(path.split("/")[1:])


@lru_cache(maxsize=512)
def _glob_steps(pattern: str) -> tuple[tuple[str, bool], ...]:
    """Each component with a wildcard, and each run of components between those."""
    steps: list[tuple[str, bool]] = []
    for part in filter(None, pattern.split("/")):
        has_wildcard = re.search(r"[*?[]", part) is not None
        if steps and not has_wildcard and not steps[-1][1]:
            part = f"{steps.pop()[0]}/{part}"
        steps.append((part, has_wildcard))
    return tuple(steps)
