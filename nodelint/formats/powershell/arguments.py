"""The arguments of a command: bound to parameters for a cmdlet or script, or turned into words for a program."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import traced, windows_line
from nodelint.formats.powershell import quoting, values
from nodelint.formats.powershell.values import Value


class Argument(NamedTuple):
    value: Value
    span: Span  # as written
    parameter: str = ""  # in lower case, if this is a parameter's name; its value is then the next argument
    is_attached: bool = False  # the value of `-Name:value`, which even a switch takes

    @property
    def words(self) -> list[Span]:
        """One for a single value, and one for each item of a list."""
        if isinstance(self.value, list):
            return [values.text(item, self.span) for item in values.flat(self.value)]
        slot = traced.BetweenBlanks(self.span, quoting.argument)
        return [traced.placed(values.text(item, self.span), slot) for item in values.items(self.value)]


def bind(arguments: Sequence[Argument], names: Sequence[str], switches: Collection[str] = ()) -> dict[str, Value]:
    """Values by parameter. `names` are in the order of position; what is left over is under "args"."""
    bound: dict[str, Value] = {}
    loose: list[Value] = []
    for index, argument in enumerate(arguments):
        if argument.parameter:
            continue
        name = _complete(arguments[index - 1].parameter, [*names, *switches]) if index else ""
        if name and (name not in switches or argument.is_attached):
            bound[name] = argument.value
        else:
            loose.append(argument.value)
    for argument in arguments:
        if argument.parameter:
            bound.setdefault(_complete(argument.parameter, [*names, *switches]), True)
    free = [name for name in names if name not in bound]
    return {**dict(zip(free, loose)), **bound, "args": loose[len(free) :]}


def _complete(written: str, names: Sequence[str]) -> str:
    """A parameter may be shortened."""
    matching = [name for name in names if written and name.startswith(written)]
    return matching[0] if len(matching) == 1 else written


def received(words: Sequence[Span], is_legacy: bool) -> list[Span]:
    """The words that a program gets.

    Windows PowerShell puts them on a line as they are, with quotes around those that have blanks. So their own quotes
    are read once more, and an empty one is lost.
    """
    if not is_legacy:
        return list(words)
    if not any(re.search(r'"|\s.*\\\Z', word.text) for word in words):
        return [word for word in words if word.text]
    return windows_line.split(traced.join(_quoted_if_needed(word) for word in words if word.text))


def _quoted_if_needed(word: Span) -> Span:
    outside_quotes = re.split(r'(?<!\\)"', word.text)[::2]
    if not any(re.search(r"\s", part) for part in outside_quotes):
        return word
    quote = traced.computed('"')
    return traced.placed(traced.join([quote, word, quote], ""), traced.slot_of(word))
