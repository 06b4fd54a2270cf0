"""The lines of a TOML text: what stands on them, and how to take a statement out without harming its neighbours."""

from __future__ import annotations

import re

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span, Splice
from nodelint.formats.toml_syntax import Pair


class Text(NamedTuple):
    """A value as written, with the comments that go where it goes."""

    value: str
    above: str = ""
    beside: str = ""


def indent_of(span: Span) -> str:
    line = span.before.lines().text
    return line[: len(line) - len(line.lstrip(" \t"))]


def comments_above(span: Span) -> Span:
    """The comment lines that stand right above a statement, and are indented as it is."""
    source, end, prefix = span.source, span.lines().start, indent_of(span) + "#"
    start = end
    while start and source.text.startswith(prefix, previous := source.text.rfind("\n", 0, start - 1) + 1):
        start = previous
    # Comments at the very top are about the file.
    return source.span(start or end, end)


def remove_line(span: Span) -> Splice:
    """Remove a span, and its line if nothing else is on it."""
    line, text = span.lines(), span.source.text
    rest = text[span.end : line.end]
    if text[line.start : span.start].strip() or rest.strip():
        return Splice(span._replace(end=line.end - len(rest.lstrip(" \t"))) if rest.lstrip()[:1] == "#" else span, "")
    return Splice(line, "")


def cut(pair: Pair) -> tuple[Splice, Text]:
    """The removal of a pair together with its comments, and its text."""
    assert pair.value.span
    line, text = pair.span.lines(), pair.span.source.text
    if text[line.start : pair.span.start].strip():
        return remove_line(pair.span), Text(pair.value.span.text)
    above = comments_above(pair.span)
    return Splice(above.to(line), ""), Text(pair.value.span.text, above.text, text[pair.span.end : line.end].rstrip())


def remove_entry(span: Span) -> Splice:
    """Remove an item of an array or a pair of an inline table, with one comma."""
    source, start, end = span
    if after := re.compile(r"[ \t]*,[ \t]*").match(source.text, end):
        return remove_line(source.span(start, after.end()))
    before = source.text[span.lines().start : start].rstrip(" \t")
    return (
        Splice(source.span(span.lines().start + len(before) - 1, end), "") if before[-1:] == "," else remove_line(span)
    )
