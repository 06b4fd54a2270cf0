"""The command line of k3s or RKE2, as their flag parser reads it.

Source: https://github.com/urfave/cli/issues/1177
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from nodelint.core.layers import Builder, read_only
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.words import Word
from nodelint.distributions.rancher.option_table import ROLES, full_name, names_of, type_of


class Flag(NamedTuple):
    name: str
    word: Word
    value: Word | None  # None where the command line ends before it


class Stray(NamedTuple):
    word: Word
    after: Flag | None
    lost: Sequence[Word]  # the flags behind it, where the parser stops at it


def standing_for(text: str, origin: Span | None, known: bool = True) -> Word:
    """A word that is not written out, and that no fix can edit."""
    builder = Builder()
    builder.add(text, origin, read_only)
    return Word(builder.build().span(), origin, known)


class CommandLine:
    def __init__(self, words: Sequence[Word], stops_at_any_argument: bool) -> None:
        self.role: str | None = None
        self.flags: list[Flag] = []
        self.strays: list[Stray] = []
        self.is_known = True  # whether the name of every flag is
        rest = list(reversed(words))
        may_be_value = False  # after a word that is not understood
        while rest:
            word = rest.pop()
            name = re.match(r"--?([A-Za-z][\w.-]*)(=|\Z)", word.text)
            if name and (word.known or name[2]):
                self.flags.append(_flag(word, name, rest))
                may_be_value = not word.known or self.flags[-1].name not in names_of()
            elif word.text in ROLES and self.role is None:
                self.role = word.text
            elif not word.known:
                self.is_known, may_be_value = False, True
            elif not may_be_value and self._is_last_read(word, rest, stops_at_any_argument):
                break

    def _is_last_read(self, word: Word, rest: list[Word], stops_at_any_argument: bool) -> bool:
        """An older parser moves an argument to the end, unless it looks like the value of the flag before it."""
        after = self.flags[-1] if self.flags else None
        follows_switch = after is not None and type_of(after.name) == "bool" and "=" not in after.word.text
        stops = self.is_known and (stops_at_any_argument or follows_switch)
        lost = [one for one in reversed(rest) if stops and one.text.startswith("--")]
        if self.is_known:
            self.strays.append(Stray(word, after, lost))
        return stops


def _flag(word: Word, match: re.Match[str], rest: list[Word]) -> Flag:
    name = full_name(match[1])
    if match[2]:
        return Flag(name, word, Word(word.span.sub(match.end()), word.token, word.known))
    if type_of(name) == "bool" or name not in names_of():
        return Flag(name, word, standing_for("true", word.token))
    return Flag(name, word, rest.pop() if rest else None)
