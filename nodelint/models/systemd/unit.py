"""One unit as systemd loads it: its file, then its drop-ins."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from nodelint.core.findings import Where
from nodelint.core.source import File
from nodelint.formats import unit as unit_file
from nodelint.formats.unit import Directive
from nodelint.models.systemd import commands, names, specifiers
from nodelint.models.systemd.commands import Command

SECOND_COMMAND = "it has more than one ExecStart=, which only Type=oneshot may"
SERVICE_TYPES = ("simple", "exec", "forking", "oneshot", "dbus", "notify", "notify-reload", "idle")


class Fault(NamedTuple):
    reason: str
    where: Where
    directive: Directive | None = None


class Unit:
    """`state` is loaded, masked, not-found, refused (see `refusal`), or unknown where a file could not be read."""

    def __init__(self, name: str, path: str | None = None, state: str = "loaded") -> None:
        self.name = name
        self.type = names.type_of(name)
        self.path = path  # of its file, or of the link that masks it
        self.files: list[File] = []  # its file, then its drop-ins in order
        self.directives: list[Directive] = []  # all that systemd gets to, in any section
        self.refusal: Fault | None = None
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
        text = unit_file.parse(file)
        fault = Fault(text.fatal[1], text.fatal[0]) if text.fatal else None
        for directive in text.directives:
            self.directives.append(directive)
            self._by_key.setdefault((directive.section, directive.key), []).append(directive)
            if directive.key in commands.KEYS and (fatal := self._check_command(directive)):
                fault = fatal
                break
        if fault and is_drop_in:
            self.cut_short.append(fault)
        elif fault:
            self.refusal = fault

    def verify(self) -> None:
        """Called once every file is read."""
        if self.state == "loaded" and self.type == "service" and not self.refusal:
            self.refusal = self._service_fault()
        if self.refusal:
            self.state = "refused"

    def every(self, key: str, section: str = "") -> list[Directive]:
        """Each time that a key is set; by default in the section of the unit's type."""
        return self._by_key.get((section or self._own_section, key), [])

    def listed(self, key: str, section: str = "") -> list[Directive]:
        """What is left of a list that an empty value clears."""
        return unit_file.after_last_reset(self.every(key, section))

    def last(self, key: str, section: str = "") -> Directive | None:
        every = self.every(key, section)
        return every[-1] if every else None

    def value(self, key: str, section: str = "") -> str:
        """The last value of a key with its specifiers expanded; empty if there is none."""
        every = self._by_key.get((section or self._own_section, key))
        return specifiers.expand_text(every[-1].value, self.name) if every else ""

    def words(self, key: str, section: str = "") -> list[str]:
        """The words of a list, with specifiers expanded."""
        words = (word for directive in self.listed(key, section) for word in directive.value.split())
        return [specifiers.expand_text(word, self.name) for word in words]

    def flag(self, key: str, default: bool = False, section: str = "") -> bool:
        values = (unit_file.is_true(directive.value) for directive in reversed(self.every(key, section)))
        return next((value for value in values if value is not None), default)

    def commands(self, *keys: str) -> Iterator[Command]:
        for key in keys:
            for directive in self.listed(key):
                yield from commands.parse(directive, self.name).commands

    @property
    def conditions(self) -> list[Directive]:
        """An empty `Condition...=` clears all of them."""
        own = [one for one in self.directives if one.section == "Unit" and one.key.startswith("Condition")]
        return unit_file.after_last_reset(own)

    @cached_property
    def has_default_dependencies(self) -> bool:
        return self.flag("DefaultDependencies", True, "Unit")

    @property
    def service_type(self) -> str:
        chosen = [directive.value for directive in self.every("Type") if directive.value in SERVICE_TYPES]
        if chosen:
            return chosen[-1]
        return "dbus" if self.value("BusName") else "simple" if self.listed("ExecStart") else "oneshot"

    def job_waits_for(self, key: str) -> bool:
        """Whether the units after this one wait until the commands of that key have ended."""
        return key != "ExecStart" or self.service_type in ("oneshot", "forking")

    def _check_command(self, directive: Directive) -> Fault | None:
        if directive.section != "Service" or self.type != "service" or _is_plain_command(directive.value):
            return None
        parsed = commands.parse(directive, self.name)
        fault = Fault(f"in {directive.key}=, {parsed.fault}", directive.span, directive)
        if parsed.fault and not parsed.is_fatal:
            self.dropped_commands.append(fault)
        return fault if parsed.is_fatal else None

    def _service_fault(self) -> Fault | None:
        starts = [
            directive
            for directive in self.listed("ExecStart")
            for _ in ([0] if _is_plain_command(directive.value) else commands.parse(directive, self.name).commands)
        ]
        is_oneshot, restart = self.service_type == "oneshot", self.last("Restart")
        only_stops = is_oneshot and self.listed("ExecStop") and self.flag("RemainAfterExit")
        if not starts and not only_stops and self.value("SuccessAction", "Unit") in ("", "none"):
            return self._lack_of_command()
        if is_oneshot and restart and restart.value in ("always", "on-success"):
            later = max(restart, self.last("Type") or restart, key=self.directives.index)
            return Fault(f"{restart} is not allowed with Type=oneshot", later.span, later)
        if len(starts) > 1 and not is_oneshot:
            return Fault(SECOND_COMMAND, starts[1].span, starts[1])
        if self.service_type == "dbus" and not self.value("BusName"):
            return Fault("it has Type=dbus but no BusName=", self.path)
        return None

    def _lack_of_command(self) -> Fault:
        causes = [*self.cut_short, *self.dropped_commands]
        if cause := next((one for one in causes if one.directive and one.directive.key == "ExecStart"), None):
            return cause._replace(reason=f"{cause.reason}, so it has no ExecStart=")
        reset = self.last("ExecStart")
        return Fault("it has no ExecStart=", reset.span if reset else self.path)


def _is_plain_command(value: str) -> bool:
    """Surely one valid command, or none: most are, and need no splitting."""
    program = value.partition(" ")[0].lstrip("-+!")
    is_absolute = program.startswith("/") and not program.endswith("/")
    return not value or (is_absolute and not any(special in value for special in "\"'\\%;\t"))
