"""The kubelet's command line, and what its faulty words were most likely meant to be."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from nodelint.core.data import table
from nodelint.core.findings import Where
from nodelint.core.names import nearest, squash
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.words import Launch, Word
from nodelint.formats.pflag import CommandLine, Use
from nodelint.models.kubelet.flag_values import TYPES
from nodelint.models.kubelet.stray_arguments import CURLY_QUOTES, in_file, variable_holding
from nodelint.models.kubelet.tables import Tables

# Hyphens, and what editors and web pages put in their place.
DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2015\u2212"
QUOTES = f"\"'{CURLY_QUOTES}"


class Swallowed(NamedTuple):
    """A flag that has become part of another flag's value."""

    use: Use
    name: str
    rest: Span  # from the lost flag to the end of the word


class Spelling(NamedTuple):
    name: str
    certain: bool


class Arguments(CommandLine):
    def __init__(self, launch: Launch, tables: Tables) -> None:
        flags = {name: entry["type"] for name, entry in tables.flags.items()}
        shorthands = {entry["short"]: name for name, entry in tables.flags.items() if "short" in entry}
        super().__init__(launch.words, flags, shorthands, TYPES)
        self.launch = launch
        self.tables = tables

    def behind_wrong_dashes(self, word: Word) -> str | None:
        """The flag that a word names after one dash, three, or a typographic one."""
        name = word.text.lstrip(DASHES).partition("=")[0]
        name = re.sub(f"[_{DASHES[1:]}]", "-", name)
        return name if word.text[:1] in tuple(DASHES) and name in self.tables.flags else None

    def respelt(self, name: str) -> Spelling | None:
        """The flag that an unknown name most likely stands for."""
        flags = self.tables.flags
        if self.tables.removed_flag(name) or self.tables.added_in("flags", name):
            return None
        if (known := table("kubelet/retired")["misspelt_flags"].get(name)) in flags:
            return Spelling(known, True)
        by_letters = {squash(field): flag for field, flag in self.tables.flag_of.items()}
        by_letters |= {squash(flag): flag for flag in flags}
        close = {flag for letters, flag in by_letters.items() if _is_one_slip_from(squash(name), letters)}
        if squash(name) in by_letters or (len(close) == 1 and len(name) > 4):
            return Spelling(by_letters.get(squash(name)) or close.pop(), True)
        guess = nearest(name, flags)
        return Spelling(guess, False) if guess else None

    @cached_property
    def swallowed(self) -> list[Swallowed]:
        found = []
        for use in self.uses:
            if use.value_span is None or "--" not in use.text or not use.words[-1].known:
                continue
            for match in re.finditer(r"--(\w[\w-]*)(=|\s|$)", use.text):
                name = match[1].replace("_", "-")
                # Without a value or a blank before it, `pool--config` is more likely a name than a flag.
                is_set_off = match[2] == "=" or not use.text[: match.start()][-1:].strip() or "-" in name
                if name in self.tables.flags and is_set_off:
                    found.append(Swallowed(use, name, use.value_span.sub(match.start())))
                    break
        return found

    @cached_property
    def unsplit(self) -> dict[Word, Span]:
        """Each word that is all of a `${VARIABLE}` holding no flag or several, with that reference in the unit."""
        found = {}
        for word in (word for word in self.words if "${" in word.token.text):
            is_several = word.text.lstrip().startswith("-") and re.search(r"\s-|^\s|^--[\w-]+\s|\s$", word.text)
            reference = re.fullmatch(r"[\"']?(\$\{\w+\})[\"']?", word.token.text)
            if reference and word.known and (is_several or (not word.text and word in self._stray_words)):
                found[word] = word.token.sub(*reference.span(1))
        return found

    @cached_property
    def intended(self) -> set[str]:
        """The flags that refused words were meant to set, so that nothing is concluded from their absence."""
        refused = [*self._stray_words, *(word for use in self.uses if use.error for word in use.words)]
        refused += [word for use in self.unknown for word in use.words]
        names = {name for word in refused for name in re.findall(rf"(?:^\W*|[{DASHES}]{{2}})(\w[\w-]*)", word.text)}
        names |= {stray.after.name for stray in self.strays if stray.after and stray.after.value_span is None}
        # Most flags swallow another and leave the kubelet running without it, but --config then names no file.
        in_config = (one.rest.text for one in self.swallowed if one.use.name == "config")
        names |= {name for text in in_config for name in re.findall(r"--(\w[\w-]*)", text)}
        spellings = (self.respelt(use.name) for use in self.unknown[:20])
        return {*names, *(spelling.name for spelling in spellings if spelling)} & self.tables.flags.keys()

    @cached_property
    def refused_words(self) -> list[Word]:
        """Each stray word, and the first word of each unknown flag."""
        return [*(word for stray in self.strays for word in stray.words), *(use.words[0] for use in self.unknown)]

    def word_at(self, place: Where) -> Word | None:
        """The word that a span is part of."""
        if not isinstance(place, Span):
            return None
        inside = (word for word in self.words if word.span.start <= place.start <= place.end <= word.span.end)
        return next((word for word in inside if word.span.source is place.source), None)

    def is_mangled(self, word: Word | None) -> bool:
        """Whether a slip in quoting or spacing made the word what it is, so that its content is beside the point."""
        return word in self.unsplit or word in self._spoilt or any(word is one.use.words[-1] for one in self.swallowed)

    def is_mangled_at(self, place: Where) -> bool:
        return self.is_mangled(self.word_at(place))

    def is_harmless_to_drop(self, use: Use) -> bool:
        """Whether a removed flag asks for what the program now does anyway."""
        removed = self.tables.removed_flag(use.name) or {}
        return "harmless" in removed and re.fullmatch(removed["harmless"], use.text) is not None

    def flags_in(self, words: Sequence[Word]) -> list[str]:
        """The flags that stand anywhere in these words, be it inside a value."""
        names = (name for word in words for name in re.findall(r"(?<![\w-])--?(\w[\w-]*)", word.text))
        return [name for name in (name.replace("_", "-") for name in names) if name in self.tables.flags]

    def is_inert(self, use: Use) -> bool:
        """Whether a flag that this release still takes does nothing in it."""
        retired = table("kubelet/retired")["flags"].get(use.name, {})
        is_covered = "inert" in retired and self.tables.release.within(retired["inert"])
        return is_covered and re.fullmatch(retired["harmless"], use.text) is not None

    def substitution_around(self, word: Word) -> Word | None:
        """The earlier word that opens a `$(command)` of which this one is a part."""
        for earlier in reversed(self.words[: self.words.index(word)]):
            if ")" in earlier.text.rpartition("$(")[2]:
                return None
            if "$(" in earlier.text:
                return earlier
        return None

    def has_quotes(self, place: Where) -> bool:
        """Whether a span is part of a flag's value that is still in quotes."""
        word = self.word_at(place)
        value = "" if word is None else word.text.partition("=")[2] if word.text.startswith("--") else word.text
        return value[:1] in tuple(QUOTES)

    def is_known(self, name: str) -> bool:
        return super().is_known(name) and name not in self.intended

    @cached_property
    def _spoilt(self) -> set[Word]:
        """The words that end a broken continuation of a unit's line, or close curly quotes round several flags."""
        spoilt = {word for word in self.words if word.text.endswith("\\") and self._ends_unit_line_early(word)}
        if any(word.text[:1] in tuple(CURLY_QUOTES) for word in self._stray_words):
            closing = (word for word in self.words if word.text.endswith(tuple(CURLY_QUOTES)))
            spoilt |= {word for word in closing if not word.text.startswith(tuple(CURLY_QUOTES))}
        return spoilt

    def _ends_unit_line_early(self, word: Word) -> bool:
        place = in_file(word.token)
        if place is None or self.tables.windows or variable_holding(self.launch, word):
            return False
        rest = place.lines().sub(place.start - place.lines().start).text
        return re.fullmatch(r"\S*(?<!\\)\\[ \t]+\r?\n?", rest) is not None

    @cached_property
    def _stray_words(self) -> set[Word]:
        return {word for stray in self.strays for word in stray.words}


def reference_in(use: Use) -> str:
    """A variable or a command that stands unexpanded in a flag's value; empty if there is none."""
    reference = re.search(r"\$(\{?[A-Za-z_][\w:-]*\}?|\(.*\))", use.text)
    return reference[0] if reference else ""


def priority_class_meant(written: str, classes: Sequence[str]) -> Spelling | None:
    by_stem = {squash(name).removesuffix("priorityclass"): name for name in classes}
    stem = re.sub(r"\W|(priority)?(class)?\W*$", "", squash(written))
    guess = stem if stem in by_stem else nearest(stem, by_stem)
    return Spelling(by_stem[guess], guess == stem) if guess else None


def _is_one_slip_from(typed: str, name: str) -> bool:
    """One letter more or less, or two swapped. A changed letter can as well be another word."""
    shorter, longer = sorted((typed, name), key=len)
    if len(longer) - len(shorter) > 1:
        return False
    at = next((index for index, pair in enumerate(zip(shorter, longer)) if pair[0] != pair[1]), len(shorter))
    if len(shorter) < len(longer):
        return shorter[at:] == longer[at + 1 :]
    return shorter[at : at + 2] == longer[at : at + 2][::-1] and shorter[at + 2 :] == longer[at + 2 :]
