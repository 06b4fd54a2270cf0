"""What the settings say about a repository's files: which are left out, and which make one node together."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from nodelint.core.errors import NodelintError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Location
from nodelint.settings.paths import relative_to


class Group(NamedTuple):
    name: str
    patterns: Sequence[tuple[str, Location | None]]  # each with its place in the settings file


class Layout:
    """Paths, given and returned, are the caller's: absolute, or from the current directory."""

    def __init__(self, directory: str, exclude: Sequence[str], groups: Sequence[Group]) -> None:
        self._directory = directory
        self._exclude = GitIgnoreSpec.from_lines(
            pattern.removeprefix(".") if pattern[:2] == "./" else pattern for pattern in exclude
        )
        self._groups = groups

    def excludes(self, path: str) -> bool:
        """Whether `exclude` names this file or directory, or a directory above it."""
        relative = relative_to(self._directory, path)
        if relative.partition("/")[0] in (".", ".."):
            return False
        return self._exclude.match_file(relative + "/" * os.path.isdir(path))

    def groups(self) -> dict[str, list[str]]:
        """The files of each `[[node]]`, by its name. A file may belong to several."""
        return {
            group.name: list(dict.fromkeys(path for one in group.patterns for path in self._files(*one)))
            for group in self._groups
        }

    def _files(self, pattern: str, place: Location | None) -> list[str]:
        matches = glob.glob(os.path.join(glob.escape(self._directory), pattern), recursive=True)
        files = sorted(os.path.normpath(path) for path in matches if os.path.isfile(path))
        if not files:
            raise NodelintError(f"{place}: no file matches {pattern}", "paths start at the settings file's directory")
        return files
