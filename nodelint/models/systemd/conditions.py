"""The `Condition...=` and `Assert...=` lines of a unit, as far as the node's files decide them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable

from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.formats.unit import Directive
from nodelint.models.machine import Machine
from nodelint.models.systemd import values
from nodelint.models.systemd.unit import Unit
from nodelint.roots.tree import Tree

_CHANGING_FOLDERS = ("/run/", "/var/run/", "/tmp/", "/var/tmp/", "/proc/", "/sys/", "/dev/")


def _is_not_empty(tree: Tree, path: str) -> bool:
    entry = tree.entry(path)
    return entry is not None and entry.kind == "file" and entry.size > 0


def _has_entries(tree: Tree, path: str) -> bool:
    """Hidden files and backups do not count."""
    return any(not re.fullmatch(r"\..*|lost\+found|.*(?:~|\.(?:bak|old|new|swp))", name) for name in tree.names(path))


# Each is asked only about a path that exists.
_OF_A_PATH: dict[str, Callable[[Tree, str], bool]] = {
    "PathExists": Tree.exists,
    "PathExistsGlob": lambda tree, pattern: bool(tree.glob(pattern)),
    "PathIsDirectory": Tree.is_folder,
    "PathIsSymbolicLink": lambda tree, path: tree.link_target(path) is not None,
    "DirectoryNotEmpty": _has_entries,
    "FileNotEmpty": _is_not_empty,
    "FileIsExecutable": lambda tree, path: tree.is_file(path) and tree.is_executable(path),
}
# These fail where the path is absent. Where it is there, only the running host can tell.
_OF_A_MOUNT = ("PathIsMountPoint", "PathIsReadWrite", "PathIsEncrypted")


class Verdict(NamedTuple):
    holds: bool | None  # None if the files do not tell
    directive: Directive | None = None  # the first that does not surely hold


def verdict(machine: Machine, unit: Unit, prefix: str, may_change: Callable[[str], bool]) -> Verdict:
    """All lines must hold, but of those that start with `|` one is enough. `prefix` is Condition or Assert."""
    plain: list[Verdict] = []
    triggers: list[Verdict] = []
    for directive in unit.tests(prefix):
        test, value = directive.key.removeprefix(prefix), unit.expand(directive.value)
        is_negated = value.removeprefix("|").startswith("!")
        subject = value.removeprefix("|").removeprefix("!")
        holds = None
        if test in (*_OF_A_PATH, *_OF_A_MOUNT) and "%" not in subject and not holds_unknown(subject):
            if not values.is_path(subject):
                continue  # systemd ignores the line
            holds = _of_path(machine, test, subject, may_change)
        result = Verdict(None if holds is None else holds != is_negated, directive)
        (triggers if value.startswith("|") else plain).append(result)
    if triggers:
        plain.append(max(triggers, key=_rank))
    worst = min(plain, key=_rank, default=Verdict(True))
    return Verdict(True) if worst.holds else worst


def _rank(one: Verdict) -> int:
    return (False, None, True).index(one.holds)


def _of_path(machine: Machine, test: str, path: str, may_change: Callable[[str], bool]) -> bool | None:
    tree = machine.tree
    fixed = re.split(r"[*?[{]", path)[0] if test == "PathExistsGlob" else path
    if fixed != path:
        fixed = posixpath.dirname(fixed)
    if "{" in path or tree.resolve(fixed).startswith(_CHANGING_FOLDERS) or may_change(fixed.rstrip("/")):
        return None
    if tree.entry(fixed, follow=test != "PathIsSymbolicLink") is None:
        return False if machine.missing(fixed) else None
    if test in _OF_A_MOUNT or tree.resolve(fixed) in tree.unread:
        return None
    if _OF_A_PATH[test](tree, path):
        return True
    is_settled = machine.has_root and not machine.provisioning.will_write(
        f"{fixed}/*" if tree.is_folder(fixed) else fixed
    )
    return False if is_settled else None
