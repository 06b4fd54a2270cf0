"""One unit as systemd loads it: its file, then its drop-ins."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.core.unknown import holds_unknown
from nodelint.formats import unit as unit_file
from nodelint.formats.unit import Directive
from nodelint.models.systemd import commands, names, specifiers, values
from nodelint.models.systemd.commands import Command
from nodelint.models.systemd.version import Version

SERVICE_TYPES = ("simple", "exec", "forking", "oneshot", "dbus", "notify", "notify-reload", "idle")
_BUS_NAME = r":[\w-]+(?:\.[\w-]+)+|[A-Za-z_-][\w-]*(?:\.[A-Za-z_-][\w-]*)+"


class Fault(NamedTuple):
    reason: str
    where: Where
    directive: Directive | None = None


class Unit:
    """`state` is loaded, masked, not-found, refused (see `refusal`), or unknown where a file could not be read."""

    def __init__(self, name: str, version: Version, path: str | None = None, state: str = "loaded") -> None:
        self.name = name
        self.version = version
        self.type = names.type_of(name)
        self.path = path  # of its file, or of the link that masks it
        self.files: list[File] = []  # its file, then its drop-ins in order
        self.directives: list[Directive] = []  # all that systemd gets to, in any section
        self.refusal: Fault | None = None
        self.doubt: Fault | None = None  # a refusal in some of the likely versions, where the version is not known
        self.cut_short: list[Fault] = []  # drop-ins that are read only up to a fault
        self.dropped_commands: list[Fault] = []  # faulty, but passed over
        self.state = state
        self._own_section = self.type.capitalize()
        self._by_key: dict[tuple[str, str], list[Directive]] = {}

    @property
    def exists(self) -> bool:
        return self.state != "not-found"

    @property
    def can_start(self) -> bool:
        return self.state in ("loaded", "unknown")

    def read(self, file: File, is_drop_in: bool) -> None:
        self.files.append(file)
        text = self.text_of(file)
        fault = Fault(text.fatal[1], text.fatal[0]) if text.fatal else None
        for directive in text.directives:
            self.directives.append(directive)
            if not self.version.knows_directive(directive.key):
                continue
            kind = values.kind_of(directive) if directive.section == self._own_section else ""
            fatal = self._check_command(directive) if kind == "command" else self._check(directive) if kind else None
            # The commands before a fault on their line count.
            if not fatal or kind == "command":
                self._by_key.setdefault((directive.section, directive.key), []).append(directive)
            if fatal:
                fault = fatal
                break
        if fault and is_drop_in:
            self.cut_short.append(fault)
        elif fault:
            self.refusal = fault

    def text_of(self, file: File) -> unit_file.UnitText:
        return unit_file.parse(file, comments_continue=not self.version.has("comments-inside-continuation"))

    def expand(self, text: str) -> str:
        return specifiers.expand_text(text, self.name)

    def every(self, key: str, section: str = "") -> list[Directive]:
        """Each time that a key is set; by default in the section of the unit's type."""
        return self._by_key.get((section or self._own_section, key), [])

    def listed(self, key: str, section: str = "") -> list[Directive]:
        """What is left of a list that an empty value clears."""
        return unit_file.after_last_reset(self.every(key, section))

    def last(self, key: str, section: str = "") -> Directive | None:
        every = self.every(key, section)
        return every[-1] if every else None

    def chosen(self, key: str, choices: Collection[str], section: str = "") -> Directive | None:
        """The last one that systemd does not ignore for its value."""
        return next((one for one in reversed(self.every(key, section)) if one.value in choices), None)

    def value(self, key: str, section: str = "") -> str:
        """The last value of a key with its specifiers expanded; empty if there is none."""
        every = self._by_key.get((section or self._own_section, key))
        return self.expand(every[-1].value) if every else ""

    def words(self, key: str, section: str = "") -> list[str]:
        """The words of a list, with specifiers expanded."""
        words = (word for directive in self.listed(key, section) for word in directive.value.split())
        return [self.expand(word) for word in words]

    def flag(self, key: str, default: bool = False, section: str = "") -> bool:
        flags = (unit_file.is_true(directive.value) for directive in reversed(self.every(key, section)))
        return next((value for value in flags if value is not None), default)

    def commands(self, *keys: str) -> Iterator[Command]:
        for key in keys:
            for directive in self.listed(key):
                yield from commands.parse(directive, self.name, self.version).commands

    def command_lines(self, key: str) -> list[Directive]:
        """The directive of each valid command."""
        found = []
        for one in self.listed(key):
            is_plain = _is_plain_command(one.value)
            found += [one] * (1 if is_plain else len(commands.parse(one, self.name, self.version).commands))
        return found

    @property
    def conditions(self) -> list[Directive]:
        return self.tests("Condition")

    def tests(self, prefix: str) -> list[Directive]:
        """Its conditions or its assertions. An empty `Condition...=` clears all conditions."""
        own = (one for one in self.directives if one.section == "Unit" and one.key.startswith(prefix))
        return unit_file.after_last_reset([one for one in own if self.version.knows_directive(one.key)])

    @cached_property
    def has_default_dependencies(self) -> bool:
        return self.flag("DefaultDependencies", True, "Unit")

    @property
    def service_type(self) -> str:
        kinds = (one.value for one in reversed(self.every("Type")) if one.value in SERVICE_TYPES)
        if chosen := next((kind for kind in kinds if self.version.may_have(f"Type={kind}")), None):
            return chosen
        return "dbus" if self.has_bus_name else "simple" if self.command_lines("ExecStart") else "oneshot"

    @property
    def has_bus_name(self) -> bool:
        written = (self.expand(one.value) for one in self.every("BusName"))
        return any(holds_unknown(name) or re.fullmatch(_BUS_NAME, name) for name in written)

    def job_waits_for(self, key: str) -> bool:
        """Whether the units after this one wait until the commands of that key have ended."""
        return key != "ExecStart" or self.service_type in ("oneshot", "forking")

    def _check(self, directive: Directive) -> Fault | None:
        reason = values.why_fatal(directive, self.name, self.version)
        return Fault(f"in {directive.key}=, {reason}", directive.span, directive) if reason else None

    def _check_command(self, directive: Directive) -> Fault | None:
        if _is_plain_command(directive.value):
            return None
        parsed = commands.parse(directive, self.name, self.version)
        fault = Fault(f"in {directive.key}=, {parsed.fault}", directive.span, directive)
        if parsed.fault and not parsed.is_fatal:
            self.dropped_commands.append(fault)
        return fault if parsed.is_fatal else None


def _is_plain_command(value: str) -> bool:
    """Surely one valid command, or none: most are, and need no splitting."""
    program = value.partition(" ")[0].removeprefix("-")
    is_absolute = program.startswith("/") and not program.endswith("/")
    return not value or (is_absolute and not any(special in value for special in "\"'\\%;\t"))
