"""The changes that a fix may ask for. Rules describe them; only `nodelint.fixes` makes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Union

from nodelint.core.errors import Unwritable
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Splice, encode_text

__all__ = [
    "Edit",
    "MakeFolder",
    "MakeLink",
    "Manual",
    "Remove",
    "Rename",
    "Splice",
    "WriteFile",
    "as_plain_utf8",
    "by_file",
]


class WriteFile(NamedTuple):
    """Create a file, or replace all of one. A file that exists keeps its own mode."""

    path: str
    data: bytes
    mode: int = 0o644


class Remove(NamedTuple):
    """Remove a file or a link."""

    path: str


class Rename(NamedTuple):
    path: str
    to: str


class MakeLink(NamedTuple):
    path: str
    target: str


class MakeFolder(NamedTuple):
    path: str


class Manual(NamedTuple):
    """A change that only a person can make. A fix that holds one is never applied; its advice is printed."""

    advice: str


Edit = Union[Splice, WriteFile, Remove, Rename, MakeLink, MakeFolder, Manual]


def as_plain_utf8(file: File) -> WriteFile:
    """The same text with no byte order mark."""
    return WriteFile(file.path, encode_text(file.text))


def by_file(splices: Iterable[Splice], through_predictions: bool = False) -> dict[File, list[Splice]]:
    """Carry splices out through their layers, to the files that hold them. Raises Unwritable.

    `file.spliced(splices)` is then each file's new text. A predicted file is the end of the way, unless
    `through_predictions` asks to go on to the text that it is made from.
    """
    files: dict[File, list[Splice]] = {}
    for source, own in by_layer(splices, through_predictions):
        if isinstance(source, File) and _is_last_layer(source, through_predictions):
            files[source] = _in_order([*files.get(source, []), *own])
    return files


def by_layer(splices: Iterable[Splice], through_predictions: bool) -> Iterator[tuple[Source, list[Splice]]]:
    """Every layer that the splices change on the way to their files. Raises Unwritable."""
    waiting: dict[Source, list[Splice]] = {}
    for splice in splices:
        waiting.setdefault(splice.span.source, []).append(splice)
    while waiting:
        # Innermost first, so that a layer which is encoded as a whole gets all of its splices at once.
        source = max(waiting, key=lambda source: len(list(waiting[source][0].span.layers)))
        own = waiting.pop(source)
        yield source, own
        if not _is_last_layer(source, through_predictions):
            for splice in source.write_back(_in_order(own)):
                waiting.setdefault(splice.span.source, []).append(splice)


def _is_last_layer(source: Source, through_predictions: bool) -> bool:
    return isinstance(source, File) and not (through_predictions and source.outer(0, 0))


def _in_order(splices: list[Splice]) -> list[Splice]:
    """Sorted, with overlapping deletions joined. Insertions at one place keep their order."""
    ordered: list[Splice] = []
    for splice in sorted(dict.fromkeys(splices), key=lambda splice: (splice.span.start, splice.span.end)):
        last = ordered[-1] if ordered else None
        if last is None or last.span.end <= splice.span.start:
            ordered.append(splice)
        elif not last.text and not splice.text:
            ordered[-1] = Splice(last.span._replace(end=max(last.span.end, splice.span.end)), "")
        else:
            raise Unwritable("two of its edits overlap")
    return ordered
