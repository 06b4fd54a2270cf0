"""Text that a script computes, traced back to where each part was written.

Such a text is a Span. A part that cannot be evaluated is one HOLE character, so it passes through any later joining,
quoting and splitting. A word also has a Slot, which knows how to remove it, or add a neighbour, where it was written.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from nodelint.core.edits import Edit, Manual
from nodelint.core.errors import Unwritable
from nodelint.core.layers import Builder, Derived, Escape, read_only, verbatim
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span, Splice

HOLE = "\ue000"
MAYBE = "\ue001"  # stands for the value of a flag that is added in a branch which may not run

_BLANKS = r"(?:[ \t]|`\r?\n)+"


def is_known(span: Span) -> bool:
    return HOLE not in span.text and MAYBE not in span.text


def computed(text: str, origin: Span | None = None) -> Span:
    """Text that results from `origin`, and cannot be edited there."""
    builder = Builder()
    builder.add(text, origin, read_only)
    return builder.build().span()


def hole(origin: Span) -> Span:
    return computed(HOLE, origin)


def holes(span: Span) -> Iterator[tuple[Span, Span]]:
    """Each unknown part of a text, with the expression that it stands for."""
    for match in re.finditer(f"[{HOLE}{MAYBE}]", span.text):
        origin = mark = span.sub(*match.span())
        while origin.text == match[0] and (outer := origin.source.outer(origin.start, origin.end)):
            origin = outer
        yield mark, origin


def filled(text: Span, shown: Callable[[Span], str]) -> Source:
    """The text with each unknown part shown as `shown` says, which is given the expression that it stands for."""
    parts, position = [], 0
    for mark, origin in holes(text):
        parts += [Part(text.sub(position, mark.start - text.start)), Part(computed(shown(origin), mark))]
        position = mark.end - text.start
    return Composed([*parts, Part(text.sub(position))])


def depth(span: Span) -> int:
    """How many layers of computing lie under a text."""
    return int(getattr(span.source, "depth", 0))


def blanked(text: Span, stretches: Iterable[tuple[int, int]]) -> Span:
    """The text with a hole in place of each of these stretches."""
    parts, position = [], 0
    for start, end in stretches:
        unknown = text.sub(start, end)
        parts += [Part(text.sub(position, start)), Part(hole(unknown), unknown, verbatim, verbatim)]
        position = end
    return compose([*parts, Part(text.sub(position))]) if parts else text


class Slot:
    """Where a word stands among its neighbours. This one is for a word that only a person can move."""

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        return [Manual(f"add to the command line: {' '.join(texts)}")]

    def remove(self) -> list[Edit]:
        return [Manual("remove the argument where the script computes it")]


class Placed(Source):
    """A word with its slot. It is `joined` once blanks have made it a part of a longer text."""

    def __init__(self, span: Span, slot: Slot, joined: bool = False) -> None:
        super().__init__(span.text)
        self.inner = span
        self.slot = slot
        self.joined = joined
        self.depth = depth(span) + 1

    def outer(self, start: int, end: int) -> Span:
        return self.inner.sub(start, end)

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        return [Splice(self.outer(span.start, span.end), text) for span, text in splices]


def placed(span: Span, slot: Slot) -> Span:
    return Placed(span, slot).span()


def slot_of(word: Span) -> Slot:
    return word.source.slot if isinstance(word.source, Placed) and word == word.source.span() else Slot()


class BetweenBlanks(Slot):
    """The slot of a word of a line. `token` is the word as the line has it, and `quote` writes another one."""

    def __init__(self, token: Span, quote: Escape = verbatim) -> None:
        self.token = token
        self._quote = quote

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        tokens = [self._quote(text) for text in texts]
        if slot := self._slot_before_joining():
            return slot.insert(tokens)
        return [Splice(self.token.after, "".join(f" {token}" for token in tokens))]

    def remove(self) -> list[Edit]:
        if slot := self._slot_before_joining():
            return slot.remove()
        source, start, end = self.token
        lead = re.search(rf"{_BLANKS}\Z", source.text[max(0, start - 200) : start])
        trail = re.compile(_BLANKS).match(source.text, end)
        pairs = [(source.span(start - len(lead[0]), start), self.token)] if lead else []
        if trail:
            # The first word of a continued line leaves its indentation to the next.
            pairs.insert(0 if lead and "\n" in lead[0] else 1, (self.token, source.span(*trail.span())))
        extent = next((left.to(right) for left, right in pairs if _are_written_together(left, right)), self.token)
        return [Splice(extent, "")]

    def _slot_before_joining(self) -> Slot | None:
        for span in takewhile(lambda span: span.text.strip('"') == self.token.text.strip('"'), self.token.layers):
            if isinstance(span.source, Placed) and span == span.source.span():
                return span.source.slot if span.source.joined else None
        return None


def _are_written_together(left: Span, right: Span) -> bool:
    while isinstance(left.source, (Derived, Placed, Composed)):
        one, other = (span.source.outer(span.start, span.end) for span in (left, right))
        if one is None or other is None or one.source is not other.source or one.end != other.start:
            return False
        left, right = one, other
    return True


class Part(NamedTuple):
    """A stretch of a composed text."""

    span: Span
    reference: Span | None = None  # the variable or expression that brought it in; None for a literal
    escape: Escape = read_only  # writes a literal in place of the reference
    after: Escape = read_only  # writes a literal behind it


class Composed(Source):
    """Literals and the values of variables, in a row.

    A change within one value, or to the flags that it holds, is made where the value is defined. Any other change is
    made to the reference, since the variable may have other uses.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        super().__init__("".join(part.span.text for part in parts))
        self.depth = max((depth(part.span) for part in parts), default=0) + 1
        self._parts = parts
        self._ends: list[int] = []
        for part in parts:
            self._ends.append((self._ends[-1] if self._ends else 0) + part.span.end - part.span.start)

    def _touched(self, start: int, end: int) -> list[tuple[Part, Span]]:
        """The parts in a stretch, each with its share of it; for an empty stretch, the first that it borders."""
        found = []
        for index in range(bisect_left(self._ends, start), len(self._parts)):
            part, first = self._parts[index], self._ends[index - 1] if index else 0
            share = part.span.sub(max(start, first) - first, min(end, self._ends[index]) - first)
            if start == end:
                return [(part, share)]
            if first >= end:
                break
            if share.text:
                found.append((part, share))
        return found

    def outer(self, start: int, end: int) -> Span | None:
        touched = self._touched(start, end)
        if len(touched) <= 1:
            return touched[0][1] if touched else None
        outers = (part.reference or share.source.outer(share.start, share.end) for part, share in touched)
        spans = [span for span in outers if span]
        if not spans:
            return None
        return spans[0].to(max((span for span in spans if span.source is spans[0].source), key=lambda span: span.end))

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        return [outer for splice in splices for outer in self._write_back(splice)]

    def _write_back(self, splice: Splice) -> Iterator[Splice]:
        touched = self._touched(splice.span.start, splice.span.end)
        if not touched:
            raise Unwritable("the text stands in no file")
        for index, (part, share) in enumerate(touched):
            text = "" if index else splice.text
            if part.reference is None:
                yield Splice(share, text)
            elif share == part.span.after and (text.startswith(" ") or "--" not in part.span.text):
                yield Splice(part.reference.after, part.after(text))
            elif len(touched) == 1 and (share != part.span or share.text.lstrip().startswith("-")):
                yield Splice(share, text)
            elif share == part.span:
                yield Splice(part.reference, part.escape(text))
            else:
                raise Unwritable("the text is partly in a variable")


def compose(parts: Sequence[Part]) -> Span:
    return Composed(parts).span()


def join(words: Iterable[Span], separator: str = " ") -> Span:
    parts: list[Part] = []
    between = Part(computed(separator))
    for word in words:
        parts += [between] if parts and separator else []
        parts.append(Part(Placed(word, slot_of(word), joined=True).span() if separator == " " else word))
    return compose(parts)


def tokens(text: Span) -> list[Span]:
    """The words between blanks, with their quotes left on."""
    found = (text.sub(*match.span()) for match in re.finditer(r'(?:"[^"]*"|\S)+', text.text))
    return [placed(token, BetweenBlanks(token)) for token in found]


def doubtful(words: Iterable[Span]) -> list[Span]:
    """Words that may or may not be there: each flag keeps its name, so that it puts no other flag in doubt."""
    result, awaits_value = [], False
    for word in (token for text in words for token in tokens(text)):
        flag = re.match(r"""["']?(--?[A-Za-z][\w.-]*)(?:(=)|["']?$)""", word.text)
        if flag:
            result.append(compose([Part(word.sub(*flag.span(1))), Part(computed("=")), Part(computed(MAYBE, word))]))
        elif not awaits_value:
            result.append(hole(word) if is_known(word) else word)
        awaits_value = bool(flag and not flag[2])
    return result


def either(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    """The words of a command line that is one of two: those that differ are in doubt."""
    lead = _shared(first, second)
    trail = _shared(first[lead:][::-1], second[lead:][::-1])
    differing = (words[lead].text for words in (first, second) if lead < len(words) - trail)
    if lead and re.fullmatch(r"--?[\w.-]+", first[lead - 1].text) and any(text[:1] != "-" for text in differing):
        lead -= 1  # what differs is this flag's value
    ours, theirs = first[lead : len(first) - trail], second[lead : len(second) - trail]
    common = {word.text for word in ours if re.match(r"--[\w.-]+=", word.text)} & {word.text for word in theirs}
    return [
        *first[:lead],
        *(word for word in ours if word.text in common),
        *doubtful(word for word in ours if word.text not in common),
        *doubtful(word for word in theirs if word.text not in common),
        *first[len(first) - trail :],
    ]


def _shared(first: Sequence[Span], second: Sequence[Span]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(first, second)) if one.text != other.text)
    return next(differing, min(len(first), len(second)))
