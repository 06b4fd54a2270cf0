"""The stretches in which a file's text differs before and after a fix."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from nodelint.core import limits
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.roots.tree import Changes, Tree


class Stretch(NamedTuple):
    old: Span
    new: Span


class ChangedFile:
    def __init__(self, old: File, new: File) -> None:
        self.old = old  # empty for a new file
        self.new = new

    @cached_property
    def stretches(self) -> list[Stretch]:
        whole = _trimmed(self.old.span(), self.new.span())
        old, new = whole.old.lines(), whole.new.lines()
        old_lines, new_lines = old.text.splitlines(keepends=True), new.text.splitlines(keepends=True)
        old_at, new_at = _offsets(old_lines), _offsets(new_lines)
        return [
            _trimmed(old.sub(old_at[old_start], old_at[old_end]), new.sub(new_at[new_start], new_at[new_end]))
            for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes()
            if tag != "equal"
        ]


def changed_files(tree: Tree, changes: Changes) -> list[ChangedFile]:
    """A renamed file counts as the same file."""
    files = ((entry.moved_from or path, entry.file) for path, entry in changes.items() if entry and entry.file)
    return [ChangedFile(tree.read(path, limits.REGISTRY_SIZE) or File(path, b""), new) for path, new in files]


def overlap(one: Span, other: Span) -> bool:
    """Whether two spans of one text share a character. An empty span overlaps what lies on both sides of it."""
    return one.source is other.source and one.start < other.end and other.start < one.end


def _offsets(lines: Sequence[str]) -> list[int]:
    return [0, *accumulate(map(len, lines))]


def _shared_length(one: str, other: str) -> int:
    return next((index for index, (a, b) in enumerate(zip(one, other)) if a != b), min(len(one), len(other)))


def _trimmed(old: Span, new: Span) -> Stretch:
    head = _shared_length(old.text, new.text)
    tail = _shared_length(old.text[head:][::-1], new.text[head:][::-1])
    return Stretch(*(span.sub(head, len(span.text) - tail) for span in (old, new)))
