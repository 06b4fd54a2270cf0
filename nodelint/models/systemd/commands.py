"""The command lines of `ExecStart=` and its kin, before variables are put in."""

from __future__ import annotations

import re
from functools import lru_cache

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats import unit_words
from nodelint.formats.unit import Directive
from nodelint.formats.unit_words import Token
from nodelint.models.systemd import specifiers
from nodelint.models.systemd.specifiers import Expanded
from nodelint.models.systemd.version import Version

START_KEYS = ("ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost")
KEYS = (*START_KEYS, "ExecReload", "ExecStop", "ExecStopPost")


class Argument(NamedTuple):
    value: Expanded
    written: Span


class Command(NamedTuple):
    directive: Directive
    flags: str  # what stands before the program: `-`, `@`, `:`, `+`, `!`
    program: Argument
    arguments: list[Argument]

    @property
    def path(self) -> str:
        return self.program.value.span.text

    @property
    def may_fail(self) -> bool:
        return "-" in self.flags


class Commands(NamedTuple):
    commands: list[Command]  # those before the fault, if there is one
    fault: str = ""
    is_fatal: bool = False  # if so, systemd reads no further in that file


@lru_cache(maxsize=8192)
def parse(directive: Directive, unit: str, version: Version) -> Commands:
    lines: list[list[Token]] = [[]]
    for token in unit_words.split(directive.value_span):
        if token.written.text == ";":
            lines.append([])
        else:
            lines[-1].append(token)
    commands: list[Command] = []
    for tokens in filter(None, lines):
        command = _command(directive, tokens, unit, version)
        is_fatal = not command.may_fail and version.has("fatal-values")
        if tokens[-1].open_quote:
            return Commands(commands, "a quote is never closed", len(tokens) > 1 and is_fatal)
        if fault := _fault(command, len(tokens), version):
            return Commands(commands, fault, is_fatal)
        commands.append(command._replace(arguments=command.arguments[1:]) if "@" in command.flags else command)
    return Commands(commands)


def _command(directive: Directive, tokens: list[Token], unit: str, version: Version) -> Command:
    first, *rest = tokens
    flags = _prefixes(first.text, version)
    program = Argument(specifiers.expand(first.span.sub(len(flags)), unit, version), first.written)
    values = (token.span.sub(1) if token.written.text == "\\;" else token.span for token in rest)
    arguments = [Argument(specifiers.expand(value, unit, version), token.written) for value, token in zip(values, rest)]
    return Command(directive, flags, program, arguments)


def _prefixes(word: str, version: Version) -> str:
    """Each counts once, but for `!!`, and `+` excludes `!`."""
    flags = ""
    for sign in word:
        is_repeated = flags.count(sign) > (sign == "!") or {"+", "!"} <= {sign, *flags}
        if sign not in "-@:+!|" or is_repeated or not version.may_have(f"prefix {sign}"):
            break
        flags += sign
    return flags


def _fault(command: Command, words: int, version: Version) -> str:
    for argument in (command.program, *command.arguments):
        if argument.value.invalid:
            return f"{argument.value.invalid[0].text} is no specifier (a literal % is written %%)"
    path = command.path
    if "|" in command.flags:  # a shell gets the line
        return ""
    if path in ("", ".", "..") or path.endswith("/") or re.search(r"""["'\\\x00-\x1f\x7f]""", path):
        return f"{command.program.written.text} is no valid program name"
    if not path.startswith(("/", UNKNOWN_TEXT)) and not command.program.value.opaque:
        if not version.has("bare-program-names"):
            return f"{path} is not an absolute path, which systemd {version.number} needs"
        if "/" in path:
            return f"{path} is neither an absolute path nor a bare program name"
    return "@ asks for a name after the program" if "@" in command.flags and words < 2 else ""
