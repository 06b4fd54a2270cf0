"""The layers between a value and its file: unquoted, joined, encoded or predicted text."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from nodelint.core.errors import Unwritable
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Location, Source, Span, Splice, encode_text

# Turns text into what the layer around must hold to yield it. It may raise Unwritable.
Escape = Callable[[str], str]


def verbatim(text: str) -> str:
    return text


def read_only(text: str) -> str:
    raise Unwritable("the value is computed")


class _Piece(NamedTuple):
    start: int
    end: int
    origin: Span | None
    escape: Escape
    is_copy: bool

    def outer(self, start: int, end: int) -> Span | None:
        if self.origin is None or not self.is_copy:
            return self.origin
        return self.origin.sub(max(start, self.start) - self.start, min(end, self.end) - self.start)


class Derived(Source):
    """Text put together from pieces of other text. A Builder makes one."""

    def __init__(self, text: str, pieces: list[_Piece]) -> None:
        super().__init__(text)
        self.pieces = pieces
        self._ends = [piece.end for piece in pieces]

    def _touched(self, start: int, end: int) -> Iterator[_Piece]:
        """The pieces in a stretch; for an empty one, those on either side of it."""
        for index in range(bisect_left(self._ends, start), len(self.pieces)):
            piece = self.pieces[index]
            if piece.start > end:
                return
            if start == end or max(start, piece.start) < min(end, piece.end):
                yield piece

    def outer(self, start: int, end: int) -> Span | None:
        spans = [span for piece in self._touched(start, end) if (span := piece.outer(start, end))]
        if not spans:
            return None
        first = spans[0]
        return first.to(max((span for span in spans if span.source is first.source), key=lambda span: span.end))

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        return [outer for splice in splices for outer in self._write_back(splice)]

    def _write_back(self, splice: Splice) -> Iterator[Splice]:
        # Piece by piece, so that what lies between them (quotes, continued lines) stays.
        _, start, end = splice.span
        pieces = list(self._touched(start, end))
        if start == end:
            pieces = sorted(pieces, key=lambda piece: (piece.origin is None, not piece.is_copy))[:1]
        if not pieces:
            raise Unwritable("the text stands in no file")
        for piece in pieces:
            span, text = piece.outer(start, end), splice.text if piece is pieces[0] else ""
            if span is None:
                raise Unwritable("the text is generated")
            if not piece.is_copy:
                if start == end and start in (piece.start, piece.end):
                    span = span.after if start == piece.end else span.before
                else:
                    text = self.text[piece.start : start] + text + self.text[end : piece.end]
            yield Splice(span, piece.escape(text))


class Builder:
    """Collects the pieces of a Derived text, as a parser unquotes, joins or expands."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._pieces: list[_Piece] = []
        self.length = 0

    def copy(self, span: Span, escape: Escape = verbatim) -> None:
        """Add the span's own text. An empty span marks where an insertion would go, as between two quotes."""
        self._append(span.text, span, escape, is_copy=True)

    def add(self, text: str, origin: Span | None = None, escape: Escape = verbatim) -> None:
        """Add text that `origin` stands for as a whole (an escape sequence), or that nobody wrote."""
        self._append(text, origin, escape, is_copy=False)

    def _append(self, text: str, origin: Span | None, escape: Escape, is_copy: bool) -> None:
        self._parts.append(text)
        self._pieces.append(_Piece(self.length, self.length + len(text), origin, escape, is_copy))
        self.length += len(text)

    def build(self) -> Derived:
        return Derived("".join(self._parts), self._pieces)


def excerpt(span: Span, escape: Escape = verbatim) -> Source:
    """A span as a text of its own, for a parser of the next layer."""
    builder = Builder()
    builder.copy(span, escape)
    return builder.build()


class Shared(Source):
    """The same text, marked as having other users that no proof sees. `what` is such as "local.flags"."""

    def __init__(self, inner: Source, what: str) -> None:
        super().__init__(inner.text)
        self._inner = inner
        self.what = what

    def outer(self, start: int, end: int) -> Span:
        return self._inner.span(start, end)

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        return [Splice(self.outer(span.start, span.end), text) for span, text in splices]


@lru_cache(maxsize=256)
def shared(inner: Source, what: str) -> Shared:
    """The same layer each time, so that its text is parsed once."""
    return Shared(inner, what)


class Encoded(Source):
    """Text that is written back by encoding all of it again: base64, gzip, a quoted scalar.

    With `own_lines`, places count in the decoded text, since a line of base64 tells a person nothing.
    """

    def __init__(self, text: str, origin: Span, encode: Escape, own_lines: bool = False) -> None:
        super().__init__(text)
        self.origin = origin
        self._encode = encode
        self._own_lines = own_lines

    def outer(self, start: int, end: int) -> Span | None:
        offset = self.origin.text.find(self.text)
        return self.origin if offset < 0 else self.origin.sub(offset + start, offset + end)

    def locate(self, start: int, end: int) -> Location | None:
        place = super().locate(start, end)
        return self.own_location(place.path, start, end) if place and self._own_lines else place

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        return [Splice(self.origin, self._encode(self.spliced(splices)))]


class Predicted(File):
    """A file that a bootstrapper or a script will write. Its places lead on to the text that it is made from."""

    def __init__(self, path: str, content: Source) -> None:
        super().__init__(path, encode_text(content.text))
        self._offset = 1 if self.mark else 0
        self.content = content

    def outer(self, start: int, end: int) -> Span | None:
        return self.content.span(start + self._offset, end + self._offset)

    def locate(self, start: int, end: int) -> Location | None:
        return Source.locate(self, start, end) or self.own_location(self.name, start, end)._replace(predicted=True)

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        shift = self._offset
        return [Splice(self.content.span(span.start + shift, span.end + shift), text) for span, text in splices]
