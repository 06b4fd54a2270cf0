"""Text that knows where it came from.

A value may lie several layers deep: a flag in a variable in an environment file, or TOML in YAML in MIME. Each
layer is a Source that can say where a stretch of its text shows in the layer around it, and can write a change back
to that layer. The outermost one is a File. The layers in between are in `layers`.
"""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from nodelint.core.errors import Unwritable
from nodelint.core.records import NamedTuple


class Location(NamedTuple):
    """A place as a person finds it. Lines and columns count from 1."""

    path: str
    line: int | None = None
    column: int | None = None
    width: int = 0
    excerpt: str = ""
    predicted: bool = False  # the file does not exist yet, or not with this text

    def __str__(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}:{self.column}"


class Span(NamedTuple):
    """A stretch of a Source, in characters."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def before(self) -> Span:
        return Span(self.source, self.start, self.start)

    @property
    def after(self) -> Span:
        return Span(self.source, self.end, self.end)

    @property
    def layers(self) -> Iterator[Span]:
        """This stretch as it shows in each layer of text, from the innermost out."""
        span: Span | None = self
        while span is not None:
            yield span
            span = span.source.outer(span.start, span.end)

    @property
    def file(self) -> File | None:
        """The file in which a program reads this text."""
        return next((span.source for span in self.layers if isinstance(span.source, File)), None)

    def sub(self, start: int, end: int | None = None) -> Span:
        """A part of this span, by offsets into its own text."""
        return Span(self.source, self.start + start, self.end if end is None else self.start + end)

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def lines(self) -> Span:
        """The whole lines that this span touches, with the last one's line end."""
        text = self.source.text
        line_end = text.find("\n", max(self.start, self.end - 1))
        return Span(self.source, text.rfind("\n", 0, self.start) + 1, len(text) if line_end < 0 else line_end + 1)

    def locate(self) -> Location | None:
        """Where a person wrote this text; None if nobody did."""
        return self.source.locate(self.start, self.end)


class Splice(NamedTuple):
    """Replace a span by other text."""

    span: Span
    text: str


class Source:
    """One layer of text. Used as it is, it is text that stands in no file."""

    def __init__(self, text: str) -> None:
        self.text = text

    def span(self, start: int = 0, end: int | None = None) -> Span:
        return Span(self, start, len(self.text) if end is None else end)

    @property
    def name(self) -> str:
        """What messages call this text."""
        place = self.locate(0, len(self.text))
        return place.path if place else "generated text"

    @cached_property
    def newline(self) -> str:
        """The line end that added lines should have."""
        return "\r\n" if self.text.partition("\n")[0].endswith("\r") else "\n"

    def outer(self, start: int, end: int) -> Span | None:
        """Where this stretch shows in the layer around this one."""
        return None

    def locate(self, start: int, end: int) -> Location | None:
        outer = self.outer(start, end)
        return outer.locate() if outer else None

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        """The splices of the layer around this one that make these, which are in order and do not overlap."""
        raise Unwritable("the text stands in no file")

    def spliced(self, splices: Sequence[Splice]) -> str:
        parts, position = [], 0
        for span, text in splices:
            parts += [self.text[position : span.start], text]
            position = span.end
        return "".join(parts) + self.text[position:]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def own_location(self, path: str, start: int, end: int) -> Location:
        """The line and column in this very text, under the name `path`."""
        starts, line = self._line_starts, self.line_at(start)
        excerpt = self.text[starts[line - 1] : starts[line] if line < len(starts) else None].rstrip("\r\n")
        column = start - starts[line - 1]
        return Location(path, line, column + 1, max(1, min(end - start, len(excerpt) - column)), excerpt)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class File(Source):
    """A file's bytes as text. `encode(text)` always gives the same bytes again, whatever they were.

    The byte order mark is in `mark` and not in the text. Bytes that are no UTF-8 are lone surrogates there.
    """

    def __init__(self, path: str, data: bytes, name: str | None = None) -> None:
        self.path = path  # in the tree, links resolved
        self.data = data
        self._name = name or path
        self.mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        self.encoding = _MARKS.get(self.mark, "utf-8")
        try:
            text = data[len(self.mark) :].decode(self.encoding, self._errors)
        except UnicodeDecodeError:
            self.mark, self.encoding = b"", "utf-8"
            text = data.decode(self.encoding, self._errors)
        super().__init__(text)

    @property
    def name(self) -> str:
        return self._name

    @property
    def is_utf16(self) -> bool:
        return self.encoding != "utf-8"

    @property
    def line_end_fault(self) -> str:
        """Why most programs see the whole text as one line; empty if they do not."""
        is_one_line = "\r" in self.text.rstrip() and "\n" not in self.text and "\0" not in self.text
        return "its lines end in a carriage return alone, so save it with LF line endings" if is_one_line else ""

    @property
    def past_mark(self) -> Span:
        """The lines that still make sense to a program which reads line by line, and knows no byte order mark."""
        first_line = self.text.find("\n") + 1 or len(self.text)
        return self.span(len(self.text) if self.is_utf16 else first_line if self.mark else 0)

    @property
    def mark_in_words(self) -> str:
        """What a message says of a file that has a mark, after "the file"."""
        return "is UTF-16" if self.is_utf16 else "starts with a byte order mark"

    @property
    def _errors(self) -> str:
        return "surrogatepass" if self.is_utf16 else "surrogateescape"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding, self._errors)

    def locate(self, start: int, end: int) -> Location | None:
        return self.own_location(self.name, start, end)


def encode_text(text: str) -> bytes:
    """Text as plain UTF-8, with the bytes that were no UTF-8 put back."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")
