"""What stands in a service's files and has no effect. systemd logs most of it, at a level that nobody reads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from nodelint.core.data import table
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.formats import unit as unit_file
from nodelint.formats.unit import Directive
from nodelint.models.systemd import commands, names, specifiers
from nodelint.models.systemd.commands import Command
from nodelint.models.systemd.edges import KINDS, dependency_name
from nodelint.models.systemd.environment import Variable
from nodelint.models.systemd.refusals import KILL_MODES, RESTARTS
from nodelint.models.systemd.search import is_packaged, is_vendors
from nodelint.models.systemd.unit import SERVICE_TYPES, Unit
from nodelint.models.systemd.units import Units
from nodelint.models.systemd.version import Version

_CHOICES = {
    "Type": SERVICE_TYPES,
    "Restart": RESTARTS,
    "KillMode": KILL_MODES,
}
_BOOLEANS = ("RemainAfterExit", "DefaultDependencies")
# Values that are one word, so that a comment after it spoils them.
_ONE_WORD = r"Limit[A-Z]+|\w+(?:Sec|Max|Accounting)|OOMScoreAdjust|Slice|EnvironmentFile"
_SHELL_OPERATOR = r"&&|\|\|?|&|<|[12&]?>>?(?:&[12]|/\S*)?"
# What follows a % that belongs to a URL: a character's code, or the rest of a password.
_IN_A_URL = r"[0-9A-Fa-f]{2}|[A-Za-z][^\s@/]{0,200}@"
# These join their arguments and hand them to one.
_RUN_A_SHELL = ("ssh", "watch")
_BACKUP = r"(?i).*(?:~|#|\.(?:ba?k|backup|bkp|old|orig|save[d]?|sw[a-p]|tmp|off|disabled?|rpm\w+|(?:dpkg|ucf)-\w+)\b.*)"
_DATED_COPY = r".*\.conf[._-].*[0-9]{4}.*"


class IgnoredDirective(NamedTuple):
    what: str
    reason: str  # follows "because"
    span: Span
    is_certain: bool = True  # False for a key that a newer systemd may know


def ignored_directives(unit: Unit, dependencies_only: bool = False) -> Iterator[IgnoredDirective]:
    keys = {kind.lower() for kind in KINDS}
    for directive in unit.directives:
        is_dependency = directive.key.lower() in keys
        if directive.section.startswith("X-") or directive.key.startswith("X-") or _is_flag(directive.key):
            continue
        if dependencies_only and not is_dependency:
            continue
        if directive.key not in _keys().get(directive.section, ()):
            yield _unknown(directive)
        elif not unit.version.knows_directive(directive.key):
            reason = f"the node has systemd {unit.version.number}, which is too old for it"
            yield _too_new(f"{directive.key}=", reason, directive, unit)
        elif directive.key == "Type" and not unit.version.may_have(str(directive)):
            yield _too_new(str(directive), f"systemd {unit.version.number} has no such type", directive, unit)
        elif is_dependency:
            yield from _bad_dependencies(directive, unit)
        elif reason := _bad_value(directive):
            yield IgnoredDirective(str(directive), reason, directive.span)


def lost_lines(unit: Unit, file: File) -> list[Span]:
    """Lines that are no directive, such as flags below a line that does not continue."""
    text = unit.text_of(file)
    lines = [*text.stray_lines, *(directive.span for directive in text.directives if _is_flag(directive.key))]
    return sorted(lines, key=lambda span: span.start)


def blanks_after_backslash(file: File) -> list[Span]:
    """Each ends a line that was meant to continue."""
    if "\\ " not in file.text and "\\\t" not in file.text:
        return []
    lines = re.finditer(r"(?m)^[ \t]*[^\s#;][^\r\n]*(?<!\\)\\([ \t]+)(?=\r?$)", file.text)
    return [file.span(*line.span(1)) for line in lines]


def swallowed_directives(unit: Unit) -> Iterator[tuple[Directive, Span]]:
    """Directives that have become a part of the one above, whose last line ends in a backslash."""
    for directive in unit.directives:
        for line in directive.continued_lines if directive.key != "Environment" else ():
            key, has_value, _ = line.text.partition("=")
            is_header = line.text in ("[Unit]", "[Service]", "[Install]")
            if is_header or (has_value and key in _keys().get(directive.section, ())):
                yield directive, line


def shell_operators(unit: Unit) -> Iterator[tuple[Command, Span]]:
    """The first word of each start command that only a shell would understand."""
    for key in commands.START_KEYS:
        if any(sign in directive.value for directive in unit.listed(key) for sign in "<>&|"):
            for command in unit.commands(key):
                words = (argument.written for argument in command.arguments)
                operator = next((word for word in words if re.fullmatch(_SHELL_OPERATOR, word.text)), None)
                if operator and "|" not in command.flags and posixpath.basename(command.path) not in _RUN_A_SHELL:
                    yield command, operator


def replaced_command(unit: Unit) -> tuple[Directive, Directive] | None:
    """An ExecStart= of the owner's drop-in, and the empty one of a package's later drop-in that clears it."""
    every, kept = unit.every("ExecStart"), unit.listed("ExecStart")
    cleared = every[: len(every) - len(kept)]
    if len(cleared) < 2 or cleared[-2].value in ("", *(one.value for one in kept)):
        return None
    lost, reset = cleared[-2:]
    is_owners = lost.file is not unit.files[0] and not is_packaged(lost.file.path)
    return (lost, reset) if is_owners and is_packaged(reset.file.path) else None


def lost_assignment(unit: Unit, winner: Variable) -> Variable | None:
    """The latest of the owner's assignments that a variable overrides, and that was not there to be overridden."""
    return next((one for one in winner.history if _is_lost(unit, one, winner)), None)


def unescaped_percents(span: Span, version: Version, in_url: bool) -> list[Span]:
    """Each % that systemd takes for a specifier; with `in_url`, only those that belong to a URL."""
    found = re.finditer(f"%%|%(?={_IN_A_URL if in_url else '[0-9A-Za-z]'})", span.text)
    single = (match for match in found if match[0] == "%")
    return [span.sub(*match.span()) for match in single if specifiers.is_taken(span.text[match.end()], version)]


def unread_drop_ins(units: Units, unit: Unit) -> Iterator[tuple[str, str]]:
    """Files that hold directives for the unit where systemd does not look, each with the reason."""
    search, stem = units.search, names.stem(unit.name)
    for folder in search.subfolders(unit.name, ".d"):
        for name in units.tree.names(folder):
            if not name.endswith(".conf") and _is_meant_as_drop_in(units, f"{folder}/{name}"):
                yield f"{folder}/{name}", "its name does not end in .conf"
            elif name.startswith(".") and _is_meant_as_drop_in(units, f"{folder}/{name}"):
                yield f"{folder}/{name}", "its name starts with a dot"
    for folder in (f"{parent}/service.d" for parent in search.folders if not unit.version.has("drop-ins-by-type")):
        for name in units.tree.names(folder):
            yield f"{folder}/{name}", f"systemd {unit.version.number} has no drop-ins for all services"
    for folder in (f"{parent}/{name}" for parent in search.folders for name in (f"{stem}.d", f"{stem}.services.d")):
        for path in (f"{folder}/{name}" for name in units.tree.names(folder)):
            if _is_meant_as_drop_in(units, path):
                yield path, f"its folder is not named {unit.name}.d"


def _is_lost(unit: Unit, loser: Variable, winner: Variable) -> bool:
    path = loser.path
    if set(re.split(r"[\s,]+", loser.text)) <= {"", *re.split(r"[\s,]+", winner.text)}:
        return False
    if re.search(rf"\$\{{?{winner.name}\b", winner.text) and winner.name.endswith("ARGS"):
        return False  # the program gets `$NAME` as a word, and its own rules say so
    if path == winner.path:
        return not is_vendors(path) and (loser.directive is not None or loser.text.lstrip().startswith("-"))
    if loser.directive is None or loser.directive.section == "Manager":
        return False
    is_default = loser.directive.file is unit.files[0] and bool(winner.text.strip())
    return not (is_default or is_packaged(path))


def _is_meant_as_drop_in(units: Units, path: str) -> bool:
    name = posixpath.basename(path)
    if name.startswith(".#") or re.fullmatch(f"{_BACKUP}|{_DATED_COPY}", name) or not units.tree.is_file(path):
        return False
    return re.search(r"(?m)^[ \t]*\[(?:Unit|Service)\]", units.tree.text(path)) is not None


@cache
def _keys() -> dict[str, frozenset[str]]:
    return {section: frozenset(keys) for section, keys in table("systemd/directives")["sections"].items()}


def _is_flag(key: str) -> bool:
    return not re.fullmatch(r"[A-Za-z][\w-]*", key)


def _too_new(what: str, reason: str, directive: Directive, unit: Unit) -> IgnoredDirective:
    """A package's unit is written for many versions, and a vendor may add to an old systemd."""
    is_read = str(unit.version.number) in table("systemd/changes")["had_earlier"]
    return IgnoredDirective(what, reason, directive.span, is_read and not is_packaged(directive.file.path))


def _unknown(directive: Directive) -> IgnoredDirective:
    key, section = directive.key, directive.section
    what, span = f"{key}=", directive.key_span
    if not section:
        return IgnoredDirective(what, "it stands before any section header", span)
    if section not in _keys():
        meant = nearest(section, _keys())
        return IgnoredDirective(
            what, f"a service has no section [{section}]" + (f" (it has [{meant}])" if meant else ""), span
        )
    if home := next((other for other, keys in _keys().items() if key in keys), None):
        return IgnoredDirective(what, f"it stands in section [{section}] and belongs in [{home}]", span)
    meant = nearest(key, _keys()[section]) or nearest(key, [one for keys in _keys().values() for one in keys])
    if meant is None:
        return IgnoredDirective(what, f"[{section}] has no such directive", span, is_certain=False)
    return IgnoredDirective(
        what, f"there is no such directive (the nearest is {meant}=)", span, abs(len(key) - len(meant)) < 3
    )


def _bad_dependencies(directive: Directive, unit: Unit) -> Iterator[IgnoredDirective]:
    if not directive.value:
        yield IgnoredDirective(f"the empty {directive.key}=", "a dependency cannot be cleared", directive.span)
    for word in re.finditer(r"\S+", re.sub(r"(?:^|\s)#.*", "", directive.value)):
        if "%" not in word[0] and dependency_name(word[0], unit.name) is None:
            reason = "it is not a unit name" + _name_advice(word[0])
            yield IgnoredDirective(f"{word[0]} in {directive.key}=", reason, directive.value_span.sub(*word.span()))


def _name_advice(word: str) -> str:
    if "," in word or ";" in word:
        return " (only blanks separate names)"
    if word.strip("\"'") != word:
        return " (quotes are not removed here)"
    return f" (a name needs its suffix, as in {word}.service)" if "." not in word else ""


def _bad_value(directive: Directive) -> str:
    key, value = directive.key, directive.value
    has_comment = " #" in value or "\t#" in value
    if key == "EnvironmentFile" and value.startswith("/"):
        return ""  # with a comment it names a missing file, and that is fatal
    if has_comment and (key in _CHOICES or key in _BOOLEANS or re.fullmatch(_ONE_WORD, key)):
        return "a # after a value does not start a comment"
    if value and key in _CHOICES and value not in _CHOICES[key]:
        return f"the value is not one of {', '.join(_CHOICES[key])}"
    if value and key in _BOOLEANS and unit_file.is_true(value) is None:
        return "the value is not a boolean"
    if value and key == "EnvironmentFile" and not value.removeprefix("-").startswith(("/", "%")):
        return "the path is not absolute (quotes are not removed here)"
    return ""
