"""A running script's variables, as far as they can be known."""

from __future__ import annotations

import operator
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from nodelint.core.layers import Builder, excerpt
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.formats.shell.command import Spread

ARGUMENTS = "@"
_LONGEST_VALUE = 65_536
_MOST_ELEMENTS = 1_000
_MOST_EXPORTS = 500
# Each variable that is made from another is one more layer between a value and its file.
_LONGEST_CHAIN = 30
# What a shell, a login or sudo sets by itself.
_AMBIENT = (
    r"HOME|PATH|USER|LOGNAME|SHELL|TERM|LANG|(OLD)?PWD|HOSTNAME|E?UID|PPID|RANDOM|SECONDS|LINENO|SHLVL|IFS|OPTIND"
    r"|(OS|HOST|MACH)TYPE|FUNCNAME|REPLY|PIPESTATUS|(BASH|SUDO_|LC_|EPOCH)\w*|[\W_]|[0-9]+"
)


class Variable(NamedTuple):
    words: Sequence[Word]  # one, or an array's elements; none if it is not set
    chain: int = 0
    exported: bool = False
    is_followed: bool = True  # False where an attribute such as `declare -i` changes what is assigned


UNKNOWN = Variable([Spread(Source(UNKNOWN_TEXT).span())])
UNSET = Variable(())


class Variables:
    def __init__(self, environment: Mapping[str, Source], takes_defaults: bool) -> None:
        self.takes_defaults = takes_defaults  # whether what the script never sets counts as unset in `${NAME:-word}`
        self.may_be_stale = False  # a file that was not read may have set them
        self._values: ChainMap[str, Variable] = ChainMap()
        self._shadowed: list[dict[str, Variable | None]] = []  # by the local variables of each running function
        self._export_names: set[str] = set()
        self._exports: dict[str, Source] | None = None
        for name, value in environment.items():
            self.store(name, Variable([Word(value.span())], exported=True))

    def get(self, name: str) -> Variable | None:
        """None if the script has not touched it."""
        return self._values.get(name)

    def is_left_unset(self, name: str) -> bool:
        return self.takes_defaults and self.get(name) is None and not re.fullmatch(_AMBIENT, name)

    def store(self, name: str, variable: Variable) -> None:
        self._values[name] = variable
        if variable.exported and len(self._export_names) < _MOST_EXPORTS:
            self._export_names.add(name)
        if name in self._export_names:
            self._exports = None

    def assign(self, name: str, words: Sequence[Word], chain: int = 0) -> None:
        before = self.get(name) or UNSET
        is_modest = len(words) <= _MOST_ELEMENTS and sum(len(word.text) for word in words) <= _LONGEST_VALUE
        if is_modest and chain <= _LONGEST_CHAIN and before.is_followed:
            self.store(name, before._replace(words=words, chain=chain))
        else:
            self.forget([name])

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.store(name, (self.get(name) or UNSET)._replace(words=UNKNOWN.words, chain=0))

    def forget_all(self) -> None:
        self.takes_defaults = False
        self.forget([name for name, one in self._values.items() if one.words is not UNKNOWN.words])

    def make_local(self, name: str) -> None:
        if self._shadowed and name not in self._shadowed[-1]:
            before = self._shadowed[-1][name] = self.get(name)
            self.store(name, UNSET._replace(exported=bool(before and before.exported)))

    @property
    def exports(self) -> Mapping[str, Source]:
        if self._exports is None:
            found = ((name, self.get(name) or UNSET) for name in sorted(self._export_names))
            self._exports = {name: excerpt(one.words[0].span) for name, one in found if one.exported and one.words}
        return self._exports

    @contextmanager
    def function(self, arguments: Sequence[Word], chain: int) -> Iterator[None]:
        self._shadowed.append({})
        self.make_local(ARGUMENTS)
        self.assign(ARGUMENTS, arguments, chain)
        try:
            yield
        finally:
            for name, before in self._shadowed.pop().items():
                self.store(name, before or UNKNOWN)

    @contextmanager
    def subshell(self) -> Iterator[dict[str, Variable]]:
        """Takes back every change. Gives those that were made."""
        changes: dict[str, Variable] = {}
        self._values.maps.insert(0, changes)
        try:
            yield changes
        finally:
            del self._values.maps[0]
            if not self._export_names.isdisjoint(changes):
                self._exports = None

    def merge(self, changes: Mapping[str, Variable]) -> list[str]:
        """After what may not have run, its changes are unknown. Gives the names of which less is known than before."""
        lost = []
        for name, after in changes.items():
            before = self.get(name)
            if after != before:
                kept = _kept(before.words, after.words) if before and name != ARGUMENTS else UNKNOWN.words
                is_known = self.is_left_unset(name) or (before and before.words is not kept)
                lost += [name] if is_known else []
                self.store(name, after._replace(words=kept))
        return lost


def _kept(before: Sequence[Word], after: Sequence[Word]) -> Sequence[Word]:
    """Where a branch only adds flags to a list or a string, the earlier ones stay known."""
    if len(after) > len(before) > 0 and all(map(operator.is_, before, after)):
        return before if before[-1] is UNKNOWN.words[0] or before is UNKNOWN.words else [*before, *UNKNOWN.words]
    if len(before) != 1 or len(after) != 1 or not before[0].text.strip():
        return UNKNOWN.words
    text = before[0].text
    if text.endswith(f" {UNKNOWN_TEXT}") and after[0].text.startswith(text.removesuffix(UNKNOWN_TEXT)):
        return before
    if before is UNKNOWN.words or not after[0].text.startswith(f"{text} "):
        return UNKNOWN.words
    builder = Builder()
    builder.copy(before[0].span)
    builder.add(f" {UNKNOWN_TEXT}")
    return [Word(builder.build().span())]
