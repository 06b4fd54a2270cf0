"""Edits YAML and JSON by splices, in the style of the text around them.

Give these the Items that the parser made, not merged or decoded ones.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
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
        if mapping.span.text or _lead(mapping.span).strip(" .-") or _lead(mapping.span).strip() == "-":
            return replace(mapping, values)
        # An empty document.
        return [_append_lines(mapping.span.source.span(0, mapping.span.end or None), dump(values))]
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
    if item.style == "block":
        return _replace_block(item, item.span, _inline(value))
    return [Splice(item.span, yaml_scalars.in_place_of(item.span, item.style, _inline(value, item.style)))]


def rename(member: Member, key: str) -> list[Edit]:
    if member.key_span is None:
        return [Manual(f"rename {member.key} to {key}")]
    return [Splice(member.key_span, _inline(key, {'"': '"', "'": "'"}.get(member.key_span.text[:1], "plain")))]


def remove(parent: Item, *entries: Member | Item) -> list[Edit]:
    """Remove members of a mapping, or items of a list. Comments on lines of their own stay."""
    siblings = _entries(parent)
    doomed = {(entry.value if isinstance(entry, Member) else entry).span for entry in entries}
    if parent.span is None or parent.shared or not doomed <= {value.span for _, value in siblings}:
        return [Manual("remove the entry by hand, since it is shared or stands in no file")]
    # A whole document is left blank: with a brace in front, Kubernetes would read it, comments and all, as JSON.
    is_document = parent.style == "block" and parent.kind == "mapping" and not _lead(parent.span)
    if len(doomed) == len(parent.members) + len(parent.items) and not is_document:
        return replace(parent, {} if parent.kind == "mapping" else [])
    gone = [value.span in doomed for _, value in siblings]
    if parent.style != "block":
        return _remove_between_commas([span for span, _ in siblings], gone)
    edits: list[Edit] = []
    follows_block = False
    for index, (span, value) in enumerate(siblings):
        if not gone[index]:
            follows_block = _ends_in_block(value)
        elif index or not _lead(span).strip():
            edits += _remove_lines(span, value, follows_block)
        else:
            # It shares its line with the dash of a list, so the next entry moves up.
            following = siblings[gone.index(False)][0] if False in gone else span.after
            edits.append(Splice(span.to(following.before), ""))
    return edits


def append(sequence: Item, *values: Any, after: Item | None = None) -> list[Edit]:
    """Add items to a list: at its end, or after one of its items."""
    last = (after or sequence.items[-1]).span if sequence.items else None
    if sequence.span is None or sequence.shared:
        return _by_hand(list(values))
    if last is None:
        return replace(sequence, list(values))
    if sequence.style == "block":
        return [_append_lines(last, dump(list(values)), len(_lead(_entries(sequence)[0][0])))]
    return [Splice(last.after, "".join(_separator(last) + _inline(value, sequence.style) for value in values))]


def dump(value: Any) -> str:
    """A value as block YAML, for a new file or a snippet."""
    if isinstance(value, dict) and value:
        return "".join(f"{_inline(key)}:{_under_key(inner)}" for key, inner in value.items())
    if isinstance(value, list) and value:
        return "".join("- " + _indented(dump(inner), 0 if isinstance(inner, str) else 2).lstrip(" ") for inner in value)
    if isinstance(value, str) and "\n" in value and not value.endswith("\n\n") and yaml_scalars.fits_block(value):
        return ("|\n" if value.endswith("\n") else "|-\n") + _indented(value.rstrip("\n") + "\n", 2)
    return _inline(value, "block") + "\n"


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
    return yaml_scalars.render(value, style if style in ("'", '"', "block") else "plain")


def _entries(parent: Item) -> list[tuple[Span, Item]]:
    """Each value with all that is written for it, from its key or its dash. What << merges in stands elsewhere."""
    if parent.span is None:
        return []
    entries: list[tuple[Span, Item]] = []
    for first, value in [
        *((one.key_span, one.value) for one in parent.members),
        *((one.span, one) for one in parent.items),
    ]:
        if first is None or value.span is None or first.start < parent.span.start:
            continue
        if parent.kind == "list" and parent.style == "block":
            gap = first.source.span(entries[-1][0].end if entries else parent.span.start, first.start)
            first = next(
                (gap.sub(*one.span()) for one in re.finditer(r"#.*|[&!]\S*|-", gap.text) if one[0] == "-"), first
            )
        entries.append((first.to(value.span), value))
    return entries


def _lead(span: Span) -> str:
    """What stands before a span on its line."""
    text = span.source.text
    return text[text.rfind("\n", 0, span.start) + 1 : span.start]


def _ends_in_block(item: Item) -> bool:
    while item.style == "block" and (item.members or item.items):
        item = item.members[-1].value if item.members else item.items[-1]
    return item.style in ("|", ">")


def _separator(last: Span) -> str:
    """What stands between two entries in brackets: a new line if the last one has its own."""
    return ", " if _lead(last).strip() else f",{last.source.newline}{_lead(last)}"


def _with_deeper_comments(span: Span, column: int) -> Span:
    """The lines of a span, and the comments after it that are indented beyond a column."""
    lines = span.lines()
    comment = re.compile(rf"(?:[ \t\r\n]*\n)? {{{column + 1},}}#.*\n?")
    while following := comment.match(lines.source.text, lines.end):
        lines = lines._replace(end=following.end())
    return lines


def _append_lines(after: Span, text: str, indent: int = 0) -> Splice:
    # A block that is added would swallow a deeper comment below it, and needs its last line end.
    has_block = re.search(r"(?m)\|-?$|\A  ", text)
    lines, newline = _with_deeper_comments(after, indent) if has_block else after.lines(), after.source.newline
    text = _indented(text, indent).replace("\n", newline)
    if lines.end == 0 or lines.source.text[lines.end - 1] == "\n":
        return Splice(lines.after, text)
    return Splice(lines.after, newline + (text if has_block else text[: -len(newline)]))


def _add(mapping: Item, span: Span, values: dict[str, Any]) -> list[Edit]:
    own = [extent for extent, _ in _entries(mapping)]
    if mapping.style == "block":
        return [_append_lines(span, dump(values), len(_lead(own[0] if own else span)))]
    if not own or not span.text.endswith("}"):
        return replace(mapping, values) if not mapping.members else _by_hand(values)
    style = mapping.style
    added = (f"{_separator(own[-1])}{_inline(key, style)}: {_inline(value, style)}" for key, value in values.items())
    return [Splice(own[-1].after, "".join(added))]


def _replace_member(mapping: Item, member: Member, value: Any) -> list[Edit]:
    old, key = member.value, member.key_span
    first, _, rest = _under_key(value).partition("\n")
    if mapping.style != "block" or key is None or old.span is None or old.style == "flow" or not rest:
        return replace(old, value)
    if first and (old.style == "block" or _with_deeper_comments(old.span, len(_lead(key))) != old.span.lines()):
        return replace(old, value)  # as a block, the string would swallow the comments below its key
    colon = key.source.text.index(":", key.end) + 1
    if old.style == "block":
        edits = _remove_lines(old.span, old)
    else:
        written = yaml_scalars.in_place_of(old.span, old.style, first) if old.style in ("|", ">") else first
        edits = [Splice(key.source.span(colon, max(colon, old.span.end)), written)]
    return [*edits, _append_lines(old.span, rest, len(_lead(key)))]


def _replace_block(item: Item, span: Span, written: str) -> list[Edit]:
    """A block collection gives way to one line, which goes beside the key or dash above it."""
    text, end = span.source.text, span.start - len(_lead(span))
    while end and not _lead(span).strip():
        start = text.rfind("\n", 0, end - 1) + 1
        line = re.match(r"""(?:"[^"]*"|'[^']*'|\S#|[^#\r\n])*""", text[start:end])
        if line and (code := line[0].rstrip()):
            opener = span.source.span(start + len(code), start + len(code))
            if code.endswith((":", "-")) and code != "---":
                return [Splice(opener, f" {written}"), *_remove_lines(span, item)]
            break
        end = start
    return [Splice(span, written + (span.source.newline if span.text.endswith("\n") else ""))]


def _remove_lines(span: Span, value: Item, is_risky: bool = False) -> list[Edit]:
    """`is_risky`: a block scalar ends above, and would take an indented comment for its own text."""
    lines = _with_deeper_comments(span, len(_lead(span))) if is_risky else span.lines()
    texts = list(_scalar_spans(value))
    starts = [text.start for text in texts]
    edits: list[Edit] = []
    for found in re.finditer(r"( *)(#?)[^\n]*\n?", lines.text):
        line = lines.sub(*found.span())
        index = bisect_left(starts, line.start)
        if not found[2] or (index and line.start < texts[index - 1].end):
            edits.append(Splice(line, ""))
        elif is_risky:
            edits.append(Splice(lines.sub(*found.span(1)), ""))
    return [edit for edit in edits if isinstance(edit, Splice) and edit.span.text]


def _scalar_spans(item: Item) -> Iterator[Span]:
    if item.kind == "string" and item.span:
        yield item.span
    elif item.style != "alias":
        for _, inner in _entries(item):
            yield from _scalar_spans(inner)


def _remove_between_commas(spans: list[Span], gone: list[bool]) -> list[Edit]:
    last_kept = max((index for index, is_gone in enumerate(gone) if not is_gone), default=0)
    text = spans[0].source.text
    has_comments = any("#" in text[one.end : other.start] for one, other in zip(spans, spans[1:]))
    edits: list[Edit] = []
    for index, span in enumerate(spans):
        if not gone[index]:
            continue
        if has_comments:
            edits += _remove_with_comma(span)
        else:
            edits.append(
                Splice(span.to(spans[index + 1].before) if index < last_kept else spans[last_kept].after.to(span), "")
            )
    return edits


def _remove_with_comma(span: Span) -> list[Edit]:
    """Among comments the text is YAML, where a comma may trail."""
    text = span.source.text
    rest = re.compile(r" *,? *(?:#.*)?\r?\n").match(text, span.end)
    comma = re.compile(r"(?:\s|#.*\n)*(,)").match(text, span.end)
    edits: list[Edit] = [Splice(span.lines() if rest and not _lead(span).strip() else span, "")]
    return edits + ([Splice(span.source.span(*comma.span(1)), "")] if comma else [])
