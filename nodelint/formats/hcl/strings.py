"""The text of an HCL string, which leads back to its literals and to the values that it interpolates."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from nodelint.core.errors import Unwritable
from nodelint.core.layers import Shared
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span, Splice
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats.yaml_scalars import narrowed

QUOTE = '"'
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_IN_QUOTES = str.maketrans({meaning: f"\\{letter}" for letter, meaning in _ESCAPES.items()})
_DOUBLED = r"\$\$(?=\{)|%%(?=\{)"
_BACKSLASHED = r'\\(?:[nrt"\\]|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})'


class Piece(NamedTuple):
    """A stretch of a string. With `text` alone, it is a part of another string that a function took over."""

    text: Span
    written: Span | None = None  # the literal, the escape sequence or the `${...}`
    is_value: bool = True  # a change within it is made where the value comes from
    lead: int = 0  # the indentation that `<<-` cut from before it


def generated(text: str) -> Piece:
    """Text that the user did not write."""
    return Piece(Source(text).span())


def literal(span: Span, opener: str, lead: int) -> Iterator[Piece]:
    position = 0
    for match in re.finditer(f"{_DOUBLED}|{_BACKSLASHED}" if opener == QUOTE else _DOUBLED, span.text):
        plain, found = span.sub(position, match.start()), match[0]
        meaning = found[0] if found[0] != "\\" else _ESCAPES.get(found[1]) or chr(int(found[2:], 16))
        yield Piece(plain, plain, False, 0 if position else lead)
        yield Piece(Source(meaning).span(), span.sub(*match.span()), False)
        position = match.end()
    yield Piece(span.sub(position), span.sub(position), False, 0 if position else lead)


def escape(text: str, opener: str = QUOTE) -> str:
    """Text as a template must hold it."""
    if UNKNOWN_TEXT in text:
        raise Unwritable("the change moves a value that is not known")
    if opener.startswith("<<") and opener.lstrip("<-") in map(str.strip, text.split("\n")):
        raise Unwritable("the new text would end the heredoc")
    return re.sub(r"([$%])\{", r"\1\1{", text.translate(_IN_QUOTES) if opener == QUOTE else text)


class Assembled(Source):
    """Pieces in a row. `opener` and `indentation` are those of the template in which the written ones stand."""

    def __init__(self, pieces: Sequence[Piece], opener: str = QUOTE, indentation: str = "") -> None:
        super().__init__("".join(piece.text.text for piece in pieces))
        self._pieces = pieces
        self._opener = opener
        self._indentation = indentation
        self._ends = list(accumulate(piece.text.end - piece.text.start for piece in pieces))

    def _shares(self, start: int, end: int) -> list[tuple[Piece, Span]]:
        """The pieces in a stretch, each with its share of it; for an empty stretch, those that it borders."""
        found = []
        for index in range(bisect_left(self._ends, start), len(self._pieces)):
            piece, first, last = self._pieces[index], self._ends[index - 1] if index else 0, self._ends[index]
            if first > end or first == end > start:
                break
            if start == end or last > start or (first == last and piece.lead):
                found.append((piece, piece.text.sub(max(start, first) - first, min(end, last) - first)))
        return found

    def outer(self, start: int, end: int) -> Span | None:
        shares = [(piece, share) for piece, share in self._shares(start, end) if share.text or start == end]
        if len(shares) == 1 and shares[0][0].is_value and shares[0][1].locate():
            return shares[0][1]
        places = (_written(piece, share) or share for piece, share in shares)
        first = next((span for span in places if span.locate()), None)
        if first is None:
            return None
        return first.to(max((first, *(one for one in places if one.source is first.source)), key=lambda one: one.end))

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        changes = (narrowed(*part) for splice in splices for part in self._around_values(splice))
        return [outer for span, text in changes if span.text != text for outer in self._write_back(span, text)]

    def _around_values(self, splice: Splice) -> Iterator[Splice]:
        """Splits a change at each value that the new text still has, so that the `${...}` stays."""
        span, text = splice
        start = position = span.start
        for piece, share in self._shares(span.start, span.end):
            is_whole_value = piece.is_value and share == piece.text and share.text
            edge = "" if UNKNOWN_TEXT in share.text else r"[\w.]"
            pattern = f"(?<!{edge}){re.escape(share.text)}(?!{edge})" if edge else re.escape(share.text)
            if is_whole_value and (kept := re.search(pattern, text)):
                yield Splice(self.span(start, position), text[: kept.start()])
                start, text = position + len(share.text), text[kept.end() :]
            position += len(share.text)
        yield Splice(self.span(start, span.end), text)

    def _write_back(self, span: Span, text: str) -> Iterator[Splice]:
        starts_line, ends_line = (self.text[offset - 1 : offset] in ("", "\n") for offset in (span.start, span.end))
        is_lines = starts_line and ends_line and text[-1:] in ("", "\n")
        shares = self._shares(span.start, span.end)
        if not span.text:
            shares = sorted(shares if is_lines else shares[::-1], key=lambda pair: _distance(*pair))[:1]
        if not shares:
            raise Unwritable("the text stands in no file")
        shared = [(piece, share) for piece, share in shares if _is_shared_reference(piece) and share == piece.text]
        if shared and len(shares) > 1:
            # The template's other callers need the `${...}`, so only this caller's value can go.
            if text:
                raise Unwritable("the template has other callers, which give it other values")
            yield from (Splice(share, "") for _, share in shared)
            return
        joins_lines = (
            ends_line and not is_lines and not text.endswith("\n") and (span.text or span == self.span().after)
        )
        # The line after the change keeps its own indentation. The rest of a line that is split needs one.
        following = "" if is_lines or (ends_line and span.text) else self.text[span.end : span.end + 1]
        for index, (piece, share) in enumerate(shares):
            written, own = _written(piece, share), "" if index else text
            if written is None or (piece.is_value and (len(shares) == 1 or share != piece.text)):
                yield Splice(share, own)
                continue
            if joins_lines and self._opener.startswith("<<"):
                raise Unwritable("the change would join the lines of a heredoc")
            if not span.text and piece.text != piece.written:
                written = written.after if share.start > piece.text.start else written.before
            if share.start == piece.text.start and piece.lead:
                lead = written._replace(start=written.start - piece.lead)
                written = lead.before if is_lines and not span.text else lead
            yield Splice(written, "" if index else self._indented(written, text, following))

    def _indented(self, place: Span, text: str, following: str) -> str:
        """A blank line gets no indentation, since `<<-` would not cut it."""
        before = place.source.text[place.start - 1 : place.start]
        lines = re.sub(r"\n(?=[^\r\n])", f"\n{self._indentation}", before + escape(text, self._opener) + following)
        return lines[len(before) : len(lines) - len(following)]


def _is_shared_reference(piece: Piece) -> bool:
    return piece.is_value and piece.written is not None and isinstance(piece.written.source, Shared)


def _written(piece: Piece, share: Span) -> Span | None:
    return share if piece.text == piece.written else piece.written


def _distance(piece: Piece, share: Span) -> int:
    """Where an insertion could go into either of two pieces, a literal comes first, and generated text last."""
    return 0 if not piece.is_value else 1 if share.locate() and UNKNOWN_TEXT not in piece.text.text else 2
