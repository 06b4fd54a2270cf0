"""Edits YAML and JSON by splices, in the style of the text around them.

Give these the Items that the parser made, not merged or decoded ones.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from nodelint.core.edits import Edit, Manual, Splice
from nodelint.core.items import Item, Member
from nodelint.core.source import Span
from nodelint.core.words import Word
from nodelint.formats import yaml_scalars


def set_value(root: Item, path: Sequence[str], value: Any) -> list[Edit]:
    """Give a key this value, making it and the mappings above it where they are missing."""
    return set_values(root, _nested(path, value), leaves_at=len(path))


def set_values(mapping: Item, values: dict[str, Any], leaves_at: int = -1) -> list[Edit]:
    """Set several keys at once. A dict goes into the mapping that is there, down to the depth `leaves_at`."""
    if mapping.shared or mapping.span is None:
        return _by_hand(values)
    if mapping.kind != "mapping":
        is_document = mapping.span.start == 0 == mapping.span.end
        return [_append_lines(mapping.span.source.span(), dump(values))] if is_document else replace(mapping, values)
    edits: list[Edit] = []
    members = {key: mapping.member(key) for key in values}
    for key, member in members.items():
        if member is None:
            continue
        if member.value.shared:
            return _by_hand(values)
        if isinstance(values[key], dict) and leaves_at != 1 and member.value.members:
            edits += set_values(member.value, values[key], leaves_at - 1)
        else:
            edits += _replace_member(mapping, member, values[key])
    absent = {key: values[key] for key, member in members.items() if member is None}
    return edits + (_add(mapping, mapping.span, absent) if absent else [])


def replace(item: Item, value: Any) -> list[Edit]:
    """Write another value, on one line, where this one stands. Its aliases change with it."""
    if item.span is None:
        return _by_hand(value)
    return [Splice(item.span, ("" if item.span.text else " ") + _inline(value, item.style))]


def rename(member: Member, key: str) -> list[Edit]:
    if member.key_span is None:
        return [Manual(f"rename {member.key} to {key}")]
    return [Splice(member.key_span, _inline(key, {'"': '"', "'": "'"}.get(member.key_span.text[:1], "plain")))]


def remove(parent: Item, *entries: Member | Item) -> list[Edit]:
    """Remove members of a mapping, or items of a list. Comments on lines of their own stay."""
    siblings: list[Member | Item] = [*parent.members, *parent.items]
    spans = [span for span in map(_extent, siblings) if span]
    doomed = {_extent(entry) for entry in entries}
    if parent.span is None or len(spans) < len(siblings) or not doomed <= set(spans):
        return [Manual("remove the entry by hand")]
    kept = [span for span in spans if span not in doomed]
    empty = "{}" if parent.kind == "mapping" else "[]"
    if parent.style != "block":
        return _remove_between_commas(spans, kept) if kept else [Splice(parent.span, empty)]
    source, start = parent.span.source, parent.span.start
    edits: list[Edit] = []
    if not kept:
        colon = re.search(r":(?=[ \t]*(#[^\n]*)?\s*(\n[ \t]*#[^\n]*\s*)*$)", source.text[: spans[0].lines().start])
        if colon is None or source.text[spans[0].lines().start : start].strip(" -"):
            return [Splice(parent.span, empty)]
        edits.append(Splice(source.span(colon.end(), colon.end()), f" {empty}"))
    for span in (span for span in spans if span in doomed):
        if parent.kind == "mapping" and source.text[span.lines().start : span.start].strip():
            # It shares its line with the dash of a list, so the next member moves up.
            following = next((later for later in kept if later.start > span.start), span.after)
            edits.append(Splice(span.to(following.before), ""))
        else:
            edits += _remove_lines(span.lines())
    return edits


def append(sequence: Item, *values: Any, after: Item | None = None) -> list[Edit]:
    """Add items to a list: at its end, or after one of its items."""
    last = (after or sequence.items[-1]).span if sequence.items else None
    if sequence.span is None or sequence.shared:
        return _by_hand(list(values))
    if last is None:
        return replace(sequence, list(values))
    if sequence.style == "block":
        dash = re.match(r"[ -]*?(?=- +(?:[^- ]|-\S))", last.lines().text)
        return [_append_lines(last, dump(list(values)), len(dash[0]) if dash else 0)]
    return [Splice(last.after, "".join(_separator(last) + _inline(value, sequence.style) for value in values))]


def dump(value: Any) -> str:
    """A value as block YAML, for a new file or a snippet."""
    if isinstance(value, dict) and value:
        return "".join(f"{_inline(key)}:{_under_key(inner)}" for key, inner in value.items())
    if isinstance(value, list) and value:
        return "".join("- " + _indented(dump(inner), 2)[2:] for inner in value)
    if isinstance(value, str) and "\n" in value.strip("\n") + value[-1:] and _fits_block(value):
        return ("|\n" if value.endswith("\n") else "|-\n") + _indented(value.rstrip("\n") + "\n", 2)
    return _inline(value) + "\n"


class ListWord(Word):
    """An argument that is one string of a YAML or JSON list."""

    def __init__(self, sequence: Item, item: Item, known: bool = True) -> None:
        super().__init__(item.text.span(), item.span, known)
        self._sequence = sequence
        self._item = item

    def insert_after(self, *words: str) -> list[Edit]:
        return append(self._sequence, *words, after=self._item)

    def remove(self) -> list[Edit]:
        return remove(self._sequence, self._item)


def _by_hand(value: Any) -> list[Edit]:
    return [Manual(f"set this by hand, since the value is shared or stands in no file:\n{dump(value)}")]


def _nested(path: Sequence[str], value: Any) -> dict[str, Any]:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}


def _fits_block(text: str) -> bool:
    return not text[0].isspace() and not text.endswith("\n\n") and re.sub("[\n\t]", "", text).isprintable()


def _under_key(value: Any) -> str:
    if isinstance(value, (dict, list)) and value:
        return "\n" + _indented(dump(value), 2 if isinstance(value, dict) else 0)
    return " " + dump(value)


def _indented(text: str, width: int) -> str:
    return re.sub(r"(?m)^(?=.)", " " * width, text)


def _inline(value: Any, style: str = "plain") -> str:
    if style == "json" or not isinstance(value, (str, list, dict)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(inner)}" for key, inner in value.items()) + "}"
    return yaml_scalars.render(value, style if style in ("'", '"') else "plain")


def _extent(entry: Member | Item) -> Span | None:
    if isinstance(entry, Item):
        return entry.span
    return entry.key_span.to(entry.value.span) if entry.key_span and entry.value.span else None


def _column(span: Span) -> int:
    return span.start - span.lines().start


def _separator(last: Span) -> str:
    """What stands between two entries in brackets: a new line if the last one has its own."""
    lead = last.source.text[last.lines().start : last.start]
    return ", " if lead.strip() else f",{last.source.newline}{lead}"


def _append_lines(after: Span, text: str, indent: int = 0) -> Splice:
    lines, newline = after.lines(), after.source.newline
    text = _indented(text, indent).replace("\n", newline)
    is_ended = lines.text.endswith("\n") or not lines.text
    return Splice(lines.after, text if is_ended else newline + text[: -len(newline)])


def _add(mapping: Item, span: Span, values: dict[str, Any]) -> list[Edit]:
    # Members merged in with << stand elsewhere.
    own = [extent for extent in map(_extent, mapping.members) if extent and extent.start >= span.start]
    if mapping.style == "block":
        return [_append_lines(span, dump(values), _column(own[0] if own else span))]
    if not own:
        return replace(mapping, values) if not mapping.members else _by_hand(values)
    style = mapping.style
    added = (f"{_separator(own[-1])}{_inline(key, style)}: {_inline(value, style)}" for key, value in values.items())
    return [Splice(own[-1].after, "".join(added))]


def _replace_member(mapping: Item, member: Member, value: Any) -> list[Edit]:
    old, key = member.value, member.key_span
    is_tall = "\n" in _under_key(value).rstrip("\n")
    if mapping.style != "block" or key is None or old.span is None:
        return replace(old, value)
    if old.style != "block" and not (is_tall and old.style != "flow"):
        return replace(old, value)
    first, _, rest = _under_key(value).partition("\n")
    colon = key.source.text.index(":", key.end) + 1
    if old.style == "block":
        edits = [Splice(key.source.span(colon, colon), first), *_remove_lines(old.span.lines())]
    else:
        edits = [Splice(key.source.span(colon, max(colon, old.span.end)), first)]
    return edits + ([_append_lines(old.span, rest, _column(key))] if rest else [])


def _remove_lines(lines: Span) -> list[Edit]:
    found = re.finditer(r"[^\n]+\n?|\n", lines.text)
    return [Splice(lines.sub(*line.span()), "") for line in found if not line[0].lstrip().startswith("#")]


def _remove_between_commas(spans: list[Span], kept: list[Span]) -> list[Edit]:
    edits: list[Edit] = []
    for index, span in enumerate(spans):
        if span not in kept:
            has_kept_after = kept[-1].start > span.start
            edits.append(Splice(span.to(spans[index + 1].before) if has_kept_after else kept[-1].after.to(span), ""))
    return edits
