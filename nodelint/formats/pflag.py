"""Parses a command line as spf13/pflag does for a Kubernetes component, against any table of flags.

pflag stops at the first fault. This goes on, so that one run reports each fault once.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from nodelint.core.edits import Edit
from nodelint.core.items import Item, Member, merge
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.values import UNKNOWN, Setting
from nodelint.core.words import Word
from nodelint.formats.pflag_types import TYPES, BadValue, FlagType


class Use(NamedTuple):
    """One appearance of a flag."""

    name: str  # without its dashes, and with dashes for underscores
    position: int  # of its first word
    words: Sequence[Word]  # two where the value is a word of its own
    name_span: Span  # with its dashes
    value_span: Span | None  # None for a bare flag
    value: Item | None = None  # None if it is unknown or refused
    error: str = ""  # why the value is refused

    @property
    def text(self) -> str:
        return self.value_span.text if self.value_span else ""

    def remove(self) -> list[Edit]:
        return [edit for word in self.words for edit in word.remove()]


class Stray(NamedTuple):
    """A run of words that are neither flags nor their values."""

    words: Sequence[Word]
    after: Use | None  # the flag just before them


class CommandLine:
    """`flags` gives each name its type in `types`; `shorthands` gives each letter its name."""

    def __init__(
        self,
        words: Sequence[Word],
        flags: Mapping[str, str],
        shorthands: Mapping[str, str] = {},
        types: Mapping[str, FlagType] = TYPES,
    ) -> None:
        self.words = words
        self.uses: list[Use] = []  # of flags in the table
        self.unknown: list[Use] = []  # of other flags, and of flags with one dash or three
        self.strays: list[Stray] = []
        self.last_opaque = -1  # the index of the last unknown word that could hold any flags
        self._types = {name: types[type_] for name, type_ in flags.items()}
        self._shorthands = shorthands
        self._by_name: dict[str, list[Use]] = {}
        self._parse()

    @property
    def is_refused(self) -> bool:
        return bool(self.unknown or self.strays) or any(use.error for use in self.uses)

    def uses_of(self, name: str) -> list[Use]:
        return self._by_name.get(name, [])

    def accumulates(self, name: str) -> bool:
        return self._types[name].accumulates

    def is_known(self, name: str) -> bool:
        """Whether no unknown word, and no refused value, leaves the flag's value in doubt."""
        uses = self.uses_of(name)
        if uses and not self.accumulates(name):
            return uses[-1].value is not None and uses[-1].position > self.last_opaque
        return self.last_opaque < 0 and all(use.value is not None for use in uses)

    def item(self, name: str) -> Item | None:
        """The flag's value from its known uses: lists and maps accumulate, and of any other type the last one wins."""
        values = [use.value for use in self.uses_of(name) if use.value is not None]
        if not values:
            return None
        if self.accumulates(name) and values[0].kind == "list":
            return values[-1].replace(items=[item for value in values for item in value.items])
        if self.accumulates(name):
            members: dict[str, Member] = {}
            for member in (member for value in values for member in value.members):
                earlier = members.get(member.key)
                members[member.key] = member._replace(value=merge(earlier.value, member.value)) if earlier else member
            return values[-1].replace(members=list(members.values()))
        result = values[0]
        for value in values[1:]:
            result = value.replace(overrode=result)
        return result

    def setting(self, name: str) -> Setting:
        """Its value is None where the flag is absent."""
        return Setting.of(self.item(name)) if self.is_known(name) else UNKNOWN

    def written(self, name: str) -> Setting:
        """The value that the known words give, although an unknown word may override it."""
        uses = self.uses_of(name)
        return Setting.of(self.item(name)) if uses and all(use.value is not None for use in uses) else UNKNOWN

    def _parse(self) -> None:
        index, last, flags_ended = 0, None, False
        run: list[Word] = []
        while index < len(self.words):
            word, use = self.words[index], None
            if not word.known and not re.match(r"--?[\w.-]+=", word.text):
                self.last_opaque = index
            elif word.text == "--" and not flags_ended:
                flags_ended = True
            elif word.text.startswith("-") and word.text != "-" and not flags_ended:
                use = self._flag(index)
            elif index - 1 != self.last_opaque or index == 0:  # else it may be the value of an unseen flag
                if not run:
                    self.strays.append(Stray(run, last))
                run.append(word)
                index += 1
                continue
            index, last, run = index + (len(use.words) if use else 1), use, []

    def _flag(self, index: int) -> Use:
        word = self.words[index]
        written, equals, _ = word.text.partition("=")
        name = written.lstrip("-").replace("_", "-")
        use = Use(
            name, index, [word], word.span.sub(0, len(written)), word.span.sub(len(written) + 1) if equals else None
        )
        is_long = written.startswith("--") and not written.startswith("---")
        if (short := self._shorthands.get(word.text[1])) and not self._is_long_with_one_dash(name):
            value_span = word.span.sub(2 + word.text.startswith("=", 2)) if word.text[2:] else None
            use = use._replace(name=short, name_span=word.span.sub(0, 2), value_span=value_span)
        elif not is_long or name not in self._types:
            use = self._with_likely_value(use)
            self.unknown += [] if word.conditional else [use]
            return use
        use = self._with_value(use, self._types[use.name])
        self.uses.append(use)
        self._by_name.setdefault(use.name, []).append(use)
        return use

    def _is_long_with_one_dash(self, name: str) -> bool:
        """pflag reads -hairpin-mode as shorthands, and fails on one of them."""
        return len(name) > 1 and name in self._types

    def _with_likely_value(self, use: Use) -> Use:
        following = self.words[use.position + 1 : use.position + 2]
        if use.value_span is None and following and following[0].known and not following[0].text.startswith("-"):
            return use._replace(words=[*use.words, *following], value_span=following[0].span)
        return use

    def _with_value(self, use: Use, type_: FlagType) -> Use:
        if use.value_span is None:
            if type_.bare is not None:
                return use._replace(value=Item.of(type_.bare, use.name_span, "flag"))
            following = self.words[use.position + 1 : use.position + 2]
            if not following:
                return use._replace(error="it needs a value")
            use = use._replace(words=[*use.words, *following], value_span=following[0].span)
        if use.value_span is None or not use.words[-1].known:
            return use
        try:
            return use._replace(value=type_.read(use.value_span))
        except BadValue as error:
            return use._replace(error=str(error))
