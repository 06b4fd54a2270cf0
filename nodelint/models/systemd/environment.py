"""The variables that a service gets: the manager's, then `Environment=`, then the environment files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from nodelint.core.findings import path_of
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.values import UNKNOWN, Setting
from nodelint.formats import env_file, unit_words
from nodelint.formats import unit as unit_file
from nodelint.formats.env_file import EnvFile
from nodelint.formats.unit import Directive
from nodelint.formats.unit_words import Token
from nodelint.models.systemd import specifiers
from nodelint.models.systemd.search import merged
from nodelint.models.systemd.specifiers import Expanded
from nodelint.models.systemd.unit import Unit
from nodelint.models.systemd.units import Units

_MANAGER_FOLDERS = ("/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd")


class Variable(NamedTuple):
    name: str
    value: Expanded
    span: Span  # the whole assignment, as it is written
    directive: Directive | None = None  # None in an environment file
    overrode: Variable | None = None

    @property
    def text(self) -> str:
        return self.value.span.text

    @property
    def path(self) -> str:
        return path_of(self.span)

    @property
    def history(self) -> Iterator[Variable]:
        """What it overrode, the most recent first."""
        earlier = self.overrode
        while earlier:
            yield earlier
            earlier = earlier.overrode


class Dropped(NamedTuple):
    """A word of `Environment=` that sets nothing."""

    directive: Directive
    token: Token
    cause: str  # quote, escape, specifier or no-assignment
    after: Token | None  # the last word of the directive that did set a variable


class NamedFile(NamedTuple):
    """One `EnvironmentFile=`."""

    directive: Directive
    path: str
    is_optional: bool
    is_absent: bool


class Environment:
    def __init__(self, units: Units, unit: Unit) -> None:
        self.variables: dict[str, Variable] = {}
        self.dropped: list[Dropped] = []
        self.named: list[NamedFile] = []
        self.files: list[EnvFile] = []
        self.is_complete = True  # False if a file could not be read: it may set any variable
        self.maybe_overridden: set[str] = set()  # variables that such a file may have overridden
        self._units = units
        for directive in _manager_defaults(units):
            self._assign(directive, unit.name)
        self.dropped.clear()
        for directive in unit.listed("Environment"):
            self._assign(directive, unit.name)
        for directive in unit.listed("EnvironmentFile"):
            self._include(directive, specifiers.expand_text(directive.value, unit.name))
        for word in unit.words("UnsetEnvironment"):
            name, has_value, value = word.strip("\"'").partition("=")
            if name in self.variables and (not has_value or self.variables[name].text == value):
                del self.variables[name]

    @property
    def settings(self) -> dict[str, Setting]:
        return {
            name: UNKNOWN
            if name in self.maybe_overridden or variable.value.opaque
            else Setting(
                variable.text, variable.value.span, tuple(Setting(v.text, v.value.span) for v in variable.history)
            )
            for name, variable in self.variables.items()
        }

    def unread(self, path: str, name: str) -> Span | None:
        """Where a file that the unit does not name gives a variable a value that it does not get otherwise."""
        tree = self._units.tree
        if not tree.is_file(path) or any(parsed.file.path == tree.resolve(path) for parsed in self.files):
            return None
        file, actual = tree.read(path), self.variables[name].text if name in self.variables else ""
        given = [one for one in env_file.parse(file).assignments if one.name == name] if file else []
        return given[-1].span if given and not set(given[-1].value.text.split()) <= set(actual.split()) else None

    def _set(self, variable: Variable) -> None:
        self.variables[variable.name] = variable._replace(overrode=self.variables.get(variable.name))
        self.maybe_overridden.discard(variable.name)

    def _assign(self, directive: Directive, unit: str) -> None:
        last = None
        for token in unit_words.split(directive.value_span):
            if token.open_quote or token.bad_escape:
                self.dropped.append(Dropped(directive, token, "quote" if token.open_quote else "escape", last))
                return
            expanded = specifiers.expand(token.span, unit, self._units.version)
            name = re.match(f"({env_file.NAME})=", expanded.span.text)
            if name and not expanded.invalid:
                value = expanded._replace(span=expanded.span.sub(name.end()))
                self._set(Variable(name[1], value, token.written, directive))
                last = token
            else:
                self.dropped.append(Dropped(directive, token, "specifier" if name else "no-assignment", last))

    def _include(self, directive: Directive, value: str) -> None:
        tree, pattern = self._units.tree, value.removeprefix("-")
        if not pattern.startswith("/"):
            return
        matches = [path for path in tree.glob(pattern) if "/." not in path or "/." in pattern]
        paths = matches if re.search(r"[*?[]", pattern) else [pattern]
        paths = [path for path in paths if tree.exists(path) or (tree.root and not tree.lacks(path))]
        self.named.append(NamedFile(directive, pattern, value != pattern, not paths))
        for path in paths:
            if tree.resolve(path) != "/dev/null":
                self._read(path)

    def _read(self, path: str) -> None:
        file = self._units.tree.read(path)
        if file is None:
            self.is_complete = False
            self.maybe_overridden.update(self.variables)
            return
        is_old = "\\\n" not in file.text or not self._units.version.has("comments-end-at-the-line")
        parsed = env_file.parse(file, comments_continue=is_old)
        self.files.append(parsed)
        for assignment in parsed.assignments if parsed.is_utf8 else ():
            if assignment.is_valid:
                self._set(Variable(assignment.name, Expanded(assignment.value), assignment.span))


@lru_cache(maxsize=4)
def _manager_defaults(units: Units) -> list[Directive]:
    main = next((path for folder in _MANAGER_FOLDERS if units.tree.exists(path := f"{folder}/system.conf")), None)
    drop_ins = merged(units.tree, [f"{folder}/system.conf.d" for folder in _MANAGER_FOLDERS])
    paths = [path for path in (main, *drop_ins) if path and path.endswith(".conf") and units.tree.is_file(path)]
    directives = (one for file in filter(None, map(units.tree.read, paths)) for one in unit_file.parse(file).directives)
    defaults = [one for one in directives if (one.section, one.key) == ("Manager", "DefaultEnvironment")]
    return unit_file.after_last_reset(defaults)
