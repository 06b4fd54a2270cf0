"""Applies a sed program to a text as GNU sed would. Each part of the result leads back to the text or to the program.

The commands are s, y, a, i, c, d, p, n, q and blocks. Any other makes the result unknown.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from nodelint.core.layers import Builder, read_only, verbatim
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.formats.posix_regex import Budget, Match, NotModelled, Pattern
from nodelint.formats.shell.sed_syntax import Address, Fragment, Instruction, Program, invocation, program

_LEAST_STEPS = 100_000
_STEPS_PER_CHARACTER = 50
_MOST_STEPS = 1_000_000
_CHARACTERS_PER_STEP = 8


class Outcome(NamedTuple):
    """What one command of a program did."""

    name: str  # its letter, or `{`
    span: Span
    matched: bool | None  # whether it acted on any line; None where that depends on unknown parts of the text
    added: str = ""  # the text that it spells out for putting in


class Result(NamedTuple):
    text: Source
    outcomes: Sequence[Outcome]


def apply(source: Source, arguments: Sequence[Word]) -> Result | None:
    """What sed with these arguments makes of one of its inputs. None where that is unknown, or sed would fail."""
    try:
        run = _Run(program(invocation(arguments)), source)
        run.process()
    except NotModelled:
        return None
    unmatched = None if UNKNOWN_TEXT in source.text else False
    outcomes = [
        Outcome(one.name, one.span, one in run.acted or unmatched, _added(one)) for one in run.program.instructions
    ]
    return Result(_built(run.printed), outcomes)


def _added(one: Instruction) -> str:
    return "".join(part.text for part in (*one.replacement, *one.text) if isinstance(part, Fragment))


def edited(source: Source, arguments: Sequence[Word]) -> Source | None:
    """The text alone."""
    result = apply(source, arguments)
    return result.text if result else None


class _Line:
    """The pattern space, without its line end."""

    def __init__(self, fragments: list[Fragment]) -> None:
        self.fragments = fragments
        self.text = "".join(fragment.text for fragment in fragments)

    def cut(self, start: int, end: int) -> Iterator[Fragment]:
        offset = 0
        for fragment in self.fragments:
            first, last = max(start - offset, 0), min(end - offset, len(fragment.text))
            if first < last:
                origin = fragment.origin.sub(first, last) if fragment.origin and fragment.is_copy else fragment.origin
                yield fragment._replace(text=fragment.text[first:last], origin=origin)
            offset += len(fragment.text)


class _Run:
    def __init__(self, program: Program, source: Source) -> None:
        self.program = program
        self.source = source
        self.budget = Budget(min(_LEAST_STEPS + _STEPS_PER_CHARACTER * len(source.text), _MOST_STEPS))
        self.position = self.number = 0  # where the next line starts, and the number of this one
        self.line = _Line([])
        self.line_end: list[Fragment] = []
        self.lacks_line_end = False  # of what was printed last
        self.printed: list[Fragment] = []
        self.appended: list[Fragment] = []
        self.acted: set[Instruction] = set()
        self.last_pattern: Pattern | None = None
        # Each open range, with the line that opened it. `0,/pattern/` is open from the start.
        self.open_ranges = {one: 0 for one in program.instructions if Address("line", 0) in one.addresses[:1]}
        self.closed_ranges: set[Instruction] = set()

    @property
    def is_last(self) -> bool:
        return self.position >= len(self.source.text)

    def process(self) -> None:
        while not self.is_last:
            self.read_line()
            ending = self.cycle()
            if ending != "d" and not self.program.is_quiet:
                self.print_line()
            self.flush()
            if ending == "q":
                self.emit([])
                return

    def read_line(self) -> None:
        whole = self.source.span(self.position, self.position).lines()
        text = whole.sub(0, len(whole.text.removesuffix("\n")))
        self.line = _Line([Fragment(text.text, text, verbatim)])
        self.line_end = [Fragment("\n", whole.sub(len(text.text)), verbatim)] if text != whole else []
        self.position, self.number = whole.end, self.number + 1
        self.budget.spend(1)

    def emit(self, fragments: Sequence[Fragment]) -> None:
        self.budget.spend(len(fragments) + sum(len(one.text) for one in fragments) // _CHARACTERS_PER_STEP)
        if self.lacks_line_end:
            self.printed.append(Fragment("\n", None, read_only, False))
        self.printed += fragments
        self.lacks_line_end = False

    def print_line(self) -> None:
        self.emit([*self.line.fragments, *self.line_end])
        self.lacks_line_end = not self.line_end

    def flush(self) -> None:
        if self.appended:
            self.emit(self.appended)
        self.appended = []

    def cycle(self) -> str:
        """Runs the program on one line. Gives `d` or `q` where it ends as those do."""
        index, instructions = 0, self.program.instructions
        while index < len(instructions):
            one, index = instructions[index], index + 1
            self.budget.spend(1)
            if self.selects(one) == one.negated:
                index = one.block_end or index
            elif one.name == "s":
                self.substitute(one)
            elif one.name == "y":
                self.transliterate(one)
            elif one.name == "n" and self.is_last:
                return ""
            else:
                self.acted.add(one)
                self.perform(one)
                if one.name in "cdq":
                    return "q" if one.name == "q" else "d"
        return ""

    def perform(self, one: Instruction) -> None:
        if one.name == "a":
            self.appended += one.text
        elif one.name == "i" or (one.name == "c" and one not in self.open_ranges):
            self.emit(one.text)
        elif one.name == "p" or (one.name == "n" and not self.program.is_quiet):
            self.print_line()
        if one.name == "n":
            self.flush()
            self.read_line()

    def selects(self, one: Instruction) -> bool:
        if len(one.addresses) < 2:
            return all(map(self.is_at, one.addresses))
        first, last = one.addresses
        was_open = one in self.open_ranges
        if not was_open:
            is_due = self.number >= first.number and one not in self.closed_ranges
            if not (is_due if first.kind == "line" else self.is_at(first)):
                return False
            self.open_ranges[one] = self.number
        if last.kind in ("line", "following"):
            ends = self.number >= last.number + (self.open_ranges[one] if last.kind == "following" else 0)
        else:
            ends = (was_open or last.kind == "last") and self.is_at(last)
        if ends:
            del self.open_ranges[one]
            self.closed_ranges.add(one)
        return last.kind != "line" or self.number <= last.number or (not was_open and self.is_at(first))

    def is_at(self, address: Address) -> bool:
        if address.kind == "pattern":
            return self.search(address.pattern, 0) is not None
        return self.is_last if address.kind == "last" else self.number == address.number

    def search(self, pattern: Pattern | None, start: int) -> Match | None:
        self.last_pattern = pattern = pattern or self.last_pattern
        if pattern is None:
            raise NotModelled
        self.budget.spend(1 + len(self.line.text) // 100)
        match = pattern.search(self.line.text, start, self.budget)
        for unknown in re.finditer(UNKNOWN_TEXT, self.line.text) if match else ():
            if any(unknown.start() < mark < unknown.end() for mark in match or ()):
                raise NotModelled
        return match

    def matches(self, pattern: Pattern | None) -> Iterator[Match]:
        start, previous_end = 0, -1
        while start <= len(self.line.text) and (match := self.search(pattern, start)):
            if match[1] != previous_end:  # an empty match right after another does not count
                yield match
            previous_end = match[1]
            start = match[1] + (match[0] == match[1])

    def cut(self, start: int, end: int) -> Iterator[Fragment]:
        self.budget.spend(len(self.line.fragments) + (end - start) // _CHARACTERS_PER_STEP)
        return self.line.cut(start, end)

    def substitute(self, one: Instruction) -> None:
        fragments: list[Fragment] = []
        position = count = 0
        for count, match in enumerate(self.matches(one.pattern), 1):
            if count < one.occurrence:
                continue
            fragments += self.cut(position, match[0])
            for part in one.replacement:
                if isinstance(part, Fragment):
                    self.budget.spend(1 + len(part.text) // _CHARACTERS_PER_STEP)
                    fragments.append(part)
                elif 2 * part < len(match):
                    fragments += self.cut(match[2 * part], match[2 * part + 1])
                else:
                    raise NotModelled
            position = match[1]
            if "g" not in one.flags:
                break
        if count >= one.occurrence:
            self.acted.add(one)
            self.line = _Line([*fragments, *self.cut(position, len(self.line.text))])
            if "p" in one.flags:
                self.print_line()

    def transliterate(self, one: Instruction) -> None:
        if UNKNOWN_TEXT in self.line.text:
            raise NotModelled
        fragments: list[Fragment] = []
        position = 0
        self.budget.spend(len(self.line.text) // _CHARACTERS_PER_STEP)
        for index, letter in enumerate(self.line.text):
            if letter in one.letters:
                self.acted.add(one)
                fragments += [*self.cut(position, index), one.letters[letter]]
                position = index + 1
        self.line = _Line([*fragments, *self.cut(position, len(self.line.text))])


def _built(fragments: Sequence[Fragment]) -> Source:
    """Neighbours in the same text become one piece, so that an edit of several lines stays one splice."""
    joined: list[Fragment] = []
    for one in fragments:
        before = joined[-1].origin if joined and joined[-1].is_copy else None
        if before and one.is_copy and one.origin and before.after == one.origin.before:
            joined[-1] = joined[-1]._replace(origin=before.to(one.origin))
        else:
            joined.append(one)
    builder = Builder()
    for one in joined:
        if one.is_copy and one.origin:
            builder.copy(one.origin, one.escape)
        else:
            builder.add(one.text, one.origin, one.escape)
    return builder.build()
