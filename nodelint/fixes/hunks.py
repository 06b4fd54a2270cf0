"""The hunks of a unified diff, with only as much context as may be shown."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from nodelint.core.records import NamedTuple

_CONTEXT = 3


class _Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unified(old: Sequence[str], new: Sequence[str], may_show: Callable[[str], bool]) -> Iterator[str]:
    """Lines keep their ends. An unchanged line appears only if `may_show` accepts it."""
    groups: list[list[_Change]] = []
    for tag, *bounds in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        change = _Change(*bounds)
        gap = old[groups[-1][-1].old_end : change.old_start] if groups else ()
        if groups and len(gap) <= 2 * _CONTEXT and all(map(may_show, gap)):
            groups[-1].append(change)
        else:
            groups.append([change])
    for group in groups:
        yield from _hunk(old, new, group, *_context(old, group[0].old_start, group[-1].old_end, may_show))


def _context(old: Sequence[str], start: int, end: int, may_show: Callable[[str], bool]) -> tuple[int, int]:
    """As many lines above as below: `patch` takes a shorter side to mean that the file ends there."""
    sides = old[max(0, start - _CONTEXT) : start][::-1], old[end : end + _CONTEXT]
    shown = [len(list(takewhile(may_show, side))) for side in sides]
    width = min(_CONTEXT if count == len(side) else count for count, side in zip(shown, sides))
    return min(width, shown[0]), min(width, shown[1])


def _hunk(old: Sequence[str], new: Sequence[str], group: Sequence[_Change], above: int, below: int) -> Iterator[str]:
    first, last = group[0], group[-1]
    position, end = first.old_start - above, last.old_end + below
    yield f"@@ -{_range(position, end)} +{_range(first.new_start - above, last.new_end + below)} @@\n"
    for change in group:
        yield from (f" {line}" for line in old[position : change.old_start])
        yield from (f"-{line}" for line in old[change.old_start : change.old_end])
        yield from (f"+{line}" for line in new[change.new_start : change.new_end])
        position = change.old_end
    yield from (f" {line}" for line in old[position:end])


def _range(start: int, end: int) -> str:
    """An empty range names the line before it."""
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"
