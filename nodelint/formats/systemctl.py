"""The calls of `systemctl` and `service` among a script's commands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from nodelint.core.records import NamedTuple
from nodelint.core.unknown import UNKNOWN_TEXT

if TYPE_CHECKING:
    from nodelint.formats.shell.script import Command

_STARTS = ("start", "restart", "reload-or-restart")


class UnitCommand(NamedTuple):
    verb: str
    unit: str
    command: Command

    @property
    def starts(self) -> bool:
        return self.verb in _STARTS or (self.verb == "enable" and "--now" in self.command.args)

    @property
    def blocks(self) -> bool:
        return self.starts and "--no-block" not in self.command.args and not self.command.background


def unit_commands(commands: Iterable[Command]) -> Iterator[UnitCommand]:
    for command in commands:
        operands = [word.text for word in command.operands] if command.name in ("systemctl", "service") else []
        verb, *units = (operands[1::-1] if command.name == "service" else operands) or [""]
        for unit in units:
            if UNKNOWN_TEXT not in unit and re.fullmatch(r"[\w:.@\\-]+", unit):
                yield UnitCommand(verb, unit if "." in unit else f"{unit}.service", command)
