"""A text that is changed in several steps, and then gives the splices that make all of them at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nodelint.core.source import Source, Splice


class Draft:
    def __init__(self, source: Source) -> None:
        self.original = source
        self.source = source  # the text so far: the spans of the next step lie in it
        self._pieces: list[range | str] = [range(len(source.text))]  # kept stretches of the original, and new text

    def apply(self, splices: Iterable[Splice]) -> None:
        pieces: list[range | str] = []
        position = 0
        for span, text in sorted(splices, key=lambda splice: (splice.span.start, splice.span.end)):
            pieces += [*self._between(position, span.start), text]
            position = max(position, span.end)
        self._pieces = [piece for piece in (*pieces, *self._between(position, len(self.source.text))) if piece]
        text = self.original.text
        self.source = Source("".join(p if isinstance(p, str) else text[p.start : p.stop] for p in self._pieces))

    def splices(self) -> list[Splice]:
        """The changes so far, as splices of the original."""
        splices, position, added = [], 0, ""
        end = len(self.original.text)
        for piece in (*self._pieces, range(end, end)):
            if isinstance(piece, str):
                added += piece
                continue
            if added != self.original.text[position : piece.start]:
                splices.append(Splice(self.original.span(position, piece.start), added))
            position, added = piece.stop, ""
        return splices

    def _between(self, start: int, end: int) -> Iterator[range | str]:
        offset = 0
        for piece in self._pieces:
            if offset >= end:
                return
            if offset + len(piece) > start:
                yield piece[max(0, start - offset) : end - offset]
            offset += len(piece)
