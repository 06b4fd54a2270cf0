"""Lists the files of a directory that may describe nodes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from pathspec import GitIgnoreSpec

from nodelint.core import limits
from nodelint.core.findings import Skipped
from nodelint.core.records import NamedTuple
from nodelint.inputs import file_names
from nodelint.roots.opening import is_archive_or_bundle
from nodelint.roots.root import reason
from nodelint.roots.signs import may_be_bundle
from nodelint.settings.paths import up_to_checkout

# The inputs of a program's tests are often faulty on purpose, and no node is built from them.
_TEST_INPUTS = ("testdata", "test_data", "test-data")
_NEVER_ENTERED = (".git", ".terraform", ".terragrunt-cache", "node_modules", *_TEST_INPUTS)
_TEST_DIRECTORIES = {"test", "tests", "e2e", "spec"}
_DOCUMENTS = (".yaml", ".yml", ".json", ".toml", ".tf")


class _IgnoreFile(NamedTuple):
    directory: str  # its real path, with a final separator
    patterns: GitIgnoreSpec


class Search:
    """In a stable order, and without following links, as Git does."""

    def __init__(self, directory: str, is_excluded: Callable[[str], bool]) -> None:
        self._is_excluded = is_excluded
        self.skipped: list[Skipped] = []
        above = [found for one in reversed(up_to_checkout(directory)[1:]) for found in _ignore_file(one)]
        real = os.path.realpath(directory)
        # A directory that the user names is searched even if Git ignores it.
        found = list(self._walk(os.path.normpath(directory), real, [] if _is_ignored(f"{real}/", above) else above))
        self.files = [path for path in found if not _is_test_script(os.path.relpath(path, directory))]

    def _walk(self, directory: str, real: str, above: Sequence[_IgnoreFile]) -> Iterator[str]:
        ignores = [*above, *_ignore_file(real)]
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: (entry.is_dir(follow_symlinks=False), entry.name))
        except OSError as error:
            self.skipped.append(Skipped(directory, reason(error)))
            return
        if may_be_bundle({entry.name for entry in entries}) and is_archive_or_bundle(directory):
            self.skipped.append(Skipped(directory, "it is a support bundle, so name it alone or with --root"))
            return
        for entry in entries:
            path, place = os.path.normpath(entry.path), os.path.join(real, entry.name)
            if entry.is_dir(follow_symlinks=False):
                if not (entry.name in _NEVER_ENTERED or _is_ignored(f"{place}/", ignores) or self._is_excluded(path)):
                    yield from self._walk(path, place, ignores)
            elif entry.is_file(follow_symlinks=False) and not file_names.is_foreign(entry.name):
                is_wanted = not (_is_ignored(place, ignores) or self._is_excluded(path))
                if is_wanted and self._is_text(path):
                    yield f"./{path}" if path == "-" else path

    def _is_text(self, path: str) -> bool:
        """Or packed user data. Only the start is read."""
        try:
            if os.path.getsize(path) > limits.CONFIG_SIZE.most:
                if path.endswith(_DOCUMENTS):
                    self.skipped.append(Skipped(path, f"it passes the limit of {limits.CONFIG_SIZE.name}"))
                return False
            with open(path, "rb") as stream:
                start = stream.read(512)
        except OSError as error:
            self.skipped.append(Skipped(path, reason(error)))
            return False
        is_packed = start.startswith(b"\x1f\x8b") and "data" in os.path.basename(path).lower()
        return b"\0" not in start or is_packed or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def _is_test_script(path: str) -> bool:
    """It runs the node's programs to try them, in ways that no node would."""
    is_in_tests = not _TEST_DIRECTORIES.isdisjoint(path.split(os.sep))
    return is_in_tests and path.endswith(".sh") and not re.search(r"(?i)user.?data", path)


def _ignore_file(directory: str) -> list[_IgnoreFile]:
    path = os.path.join(directory, ".gitignore")
    if not os.path.isfile(path) or os.path.islink(path) or not os.access(path, os.R_OK):
        return []
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as stream:
        lines = stream.read(limits.MIB).splitlines()
    return [_IgnoreFile(os.path.join(directory, ""), GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is none."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(path: str, ignores: Sequence[_IgnoreFile]) -> bool:
    """The nearest file that has a pattern for the path decides."""
    verdicts = (one.patterns.check_file(path[len(one.directory) :]).include for one in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)
