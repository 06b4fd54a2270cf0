"""Finds which of many texts each line of a log holds.

A text is matched as whole words, anywhere in a line, in any letter case and at any depth of quoting. `*` stands for any
text. A log repeats a few shapes with other times and ids, so each shape is judged once, and most lines cost one lookup.
"""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, count, repeat
from typing import Any, Generic, TypeVar

from nodelint.core.records import NamedTuple
from nodelint.formats.logs import Block, lines_of

_SHAPES_KEPT = 20_000
_WORDINGS_KEPT = 2_000
_LONGEST_WORDING = 200
_UNSETTLED = object()
_HEX = b"0123456789abcdef"
_LETTERS = bytes(ord(char.lower()) if char in string.ascii_letters else ord(" ") for char in map(chr, range(256)))
_NAME_END = re.compile(rb'-([a-z]+)(?=["\\,_])').split
_BACKSLASH = ord("\\")

Value = TypeVar("Value")
Verdict = TypeVar("Verdict")


class Candidates(NamedTuple):
    """The texts that the lines of one shape may hold, each with its value and its parts."""

    plain: Sequence[tuple[Any, Sequence[str]]]
    all: Sequence[tuple[Any, Sequence[str]]]  # also those that a shape cannot tell apart: error 1053, error 1058
    has_number: Callable[[str], object] | None  # of one of those


class Matcher(Generic[Value]):
    """The words of a line choose the few texts that are looked for in it."""

    def __init__(self, texts: Iterable[tuple[str, Value]]) -> None:
        self._texts: list[tuple[Value, Sequence[str]]] = []
        self._numbers: dict[int, str] = {}
        self._by_longest_word: dict[bytes, list[tuple[int, list[bytes]]]] = {}
        self._vocabulary: dict[bytes, bytes] = {}  # each word to itself, so that equal words are one object
        for place, (text, value) in enumerate(texts):
            parts = [_words(_shape(part.encode())) for part in text.split("*")]
            words = [word for part in parts for word in part]
            self._texts.append((value, text.lower().split("*")))
            row = place, [_spaced(part) for part in parts if part]
            self._by_longest_word.setdefault(max(words, key=len), []).append(row)
            self._vocabulary.update(zip(words, words))
            if numbers := re.findall(r"\b\d[\d.]*", text):
                self._numbers[place] = max(numbers, key=len)
        self.lacks_all = self._vocabulary.keys().isdisjoint
        self._by_words: dict[tuple[bytes, ...], Candidates] = {}

    def matches(self, line: str) -> list[Value]:
        """The values of the texts that the line holds, in their order."""
        return _held(line, self.candidates(_shape(line.encode(errors="replace"))).all)

    def candidates(self, shape: bytes) -> Candidates:
        words = tuple(filter(None, map(self._vocabulary.get, _words(shape))))
        if found := self._by_words.get(words):
            return found
        spaced, rows = _spaced(words), (row for word in set(words) for row in self._by_longest_word.get(word, ()))
        places = sorted(place for place, parts in rows if all(map(spaced.__contains__, parts)))
        numbers = sorted({re.escape(self._numbers[place]) for place in places if place in self._numbers})
        found = Candidates(
            [self._texts[place] for place in places if place not in self._numbers],
            [self._texts[place] for place in places],
            re.compile("|".join(numbers)).search if numbers else None,
        )
        if len(self._by_words) >= _WORDINGS_KEPT:
            self._by_words.clear()
        if len(words) <= _LONGEST_WORDING:
            self._by_words[words] = found
        return found


class Sieve(Generic[Value, Verdict]):
    """Picks the lines of interest out of blocks. `judge` is given a line and its values, and gives None for others."""

    def __init__(self, matcher: Matcher[Value], judge: Callable[[str, list[Value]], Verdict | None]) -> None:
        self._matcher = matcher
        self._judge = judge
        # Both by the hash of a shape. A line of the second has that verdict only if it has none of the numbers.
        self._verdicts: dict[int, Verdict | None] = {}
        self._numbered: dict[int, tuple[Verdict | None, Candidates]] = {}

    def picked(self, block: Block) -> Iterator[tuple[int, str, Verdict]]:
        """Each line with its number and its verdict."""
        if len(self._verdicts) + len(self._numbered) >= _SHAPES_KEPT:
            self._verdicts.clear()
            self._numbered.clear()
        first, data, lines = block
        shapes = lines_of(_shape(data))
        # Lines of a known shape and no interest never reach Python.
        verdicts: list[Any] = list(map(self._verdicts.get, map(hash, shapes), repeat(_UNSETTLED)))
        for index in compress(count(), verdicts):
            verdict = verdicts[index]
            if verdict is not _UNSETTLED or (verdict := self._verdict(shapes[index], lines[index])):
                yield first + index, lines[index].decode("utf-8", "replace"), verdict

    def _verdict(self, shape: bytes, data: bytes) -> Verdict | None:
        # Each new pod makes new shapes. The random end of its name is left out, unless a text has that word.
        pieces = _NAME_END(shape)
        key = hash(b"-".join(pieces[::2]) if self._matcher.lacks_all(pieces[1::2]) else shape)
        if key in self._verdicts:
            verdict = self._verdicts[hash(shape)] = self._verdicts[key]
            return verdict
        line = data.decode("utf-8", "replace")
        if key in self._numbered:
            verdict, candidates = self._numbered[key]
        else:
            candidates = self._matcher.candidates(shape)
            verdict = self._judge(line, _held(line, candidates.plain) if candidates.plain else [])
            if candidates.has_number:
                self._numbered[key] = verdict, candidates
            else:
                self._verdicts[key] = verdict
        if candidates.has_number and candidates.has_number(line):
            return self._judge(line, _held(line, candidates.all))
        return verdict


def _spaced(words: Sequence[bytes]) -> bytes:
    return b" %s " % b" ".join(words)


def _shape(text: bytes) -> bytes:
    """Without times, addresses and ids."""
    return text.translate(None, _HEX)


def _held(line: str, candidates: Sequence[tuple[Value, Sequence[str]]]) -> list[Value]:
    line, values = line.lower().replace("\\", ""), []
    for value, parts in candidates:
        position = 0
        for part in parts:
            position = line.find(part, position)
            if position < 0:
                break
            position += len(part)
        else:
            values.append(value)
    return values


def _words(shape: bytes) -> list[bytes]:
    if _BACKSLASH in shape:  # a quoted error has its line breaks and tabs escaped
        shape = shape.replace(b"\\n", b" ").replace(b"\\t", b" ")
    return shape.translate(_LETTERS, b"ABCDEF").split()
