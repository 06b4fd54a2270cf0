"""Which systemd a node has, and what that version does. The facts are in rules/systemd/."""

from __future__ import annotations

import re

from nodelint.core.data import table
from nodelint.core.records import NamedTuple
from nodelint.roots import installed, system
from nodelint.roots.tree import Tree

_LIBRARY_FOLDERS = (
    *("/usr/lib/x86_64-linux-gnu/systemd", "/usr/lib/aarch64-linux-gnu/systemd"),
    *("/usr/lib64/systemd", "/usr/lib/systemd", "/lib/systemd"),
)


class Version(NamedTuple):
    number: int | None = None  # None if nothing tells

    def has(self, change: str) -> bool:
        """For a change that changes.json names. An unknown version behaves as the most common one."""
        changes = table("systemd/changes")
        return bool((self.number or changes["assumed"]) >= changes["from"][change])

    def may_have(self, change: str) -> bool:
        """True also for what every version has, and so changes.json does not name."""
        return self._is_at_least(table("systemd/changes")["from"].get(change, 0))

    def is_sure_of(self, change: str) -> bool:
        """False where the version is unknown, and the likely ones differ."""
        changes = table("systemd/changes")
        return self.number is not None or changes["from"][change] <= changes["oldest_likely"]

    def knows_specifier(self, letter: str) -> bool:
        return self._is_at_least(table("systemd/changes")["specifiers_from"].get(letter, 0))

    def knows_directive(self, key: str) -> bool:
        """False only for one that a later version surely added.

        The manual, which gives the versions, is exact only for the recent ones. So an old systemd is taken to have
        every old directive, unless its own table has been read.
        """
        added = table("systemd/directives")["from"].get(key, 0)
        if self._is_at_least(added):
            return True
        changes = table("systemd/changes")
        had_earlier = changes["had_earlier"].get(str(self.number))
        return bool(added < changes["oldest_likely"] if had_earlier is None else key in had_earlier)

    def _is_at_least(self, number: int) -> bool:
        return self.number is None or self.number >= number


def version_of(tree: Tree) -> Version:
    """A release of a distribution keeps its major version of systemd, so the package database is asked last."""
    return Version(_of_library(tree) or _of_system(tree) or _number(installed.package_version(tree, ["systemd"])))


def _of_library(tree: Tree) -> int | None:
    names = (name for folder in _LIBRARY_FOLDERS for name in tree.names(folder))
    return _number(next((name for name in names if name.startswith("libsystemd-shared-")), None))


def _of_system(tree: Tree) -> int | None:
    release, known = system.os_release(tree), table("systemd/changes")["of_system"]
    name = f"{release.get('ID')} {release.get('VERSION_ID')}"
    return next((known[one] for one in (name, name.partition(".")[0]) if one in known), None)


def _number(text: str | None) -> int | None:
    match = re.search(r"[0-9]{3}", text or "")
    return int(match[0]) if match else None
