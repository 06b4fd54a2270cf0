"""`# nodelint: ignore[rule] reason`, at the end of a line that a finding points at or in the comments above it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from nodelint.checks.rule import all_rules
from nodelint.core.findings import Finding, Where, layers_of
from nodelint.core.names import nearest
from nodelint.core.source import Source, Span
from nodelint.models.node import Node

_MARK = r"(?<!\S)[#;][ \t]*nodelint:[ \t]*ignore\[([\w:, \t-]*)\][-: \t]*(.*)"
_SECTION_OF_A_UNIT = r"(?m)\A(?:[ \t]*(?:[#;].*|\r)?\n)*[ \t]*\[(?:Unit|Service|Socket|Mount|Install)\]"


def reason_in_comments(node: Node, finding: Finding) -> str | None:
    """The reason, perhaps empty, in a comment that ignores this finding; None if there is no such comment."""
    for where in (finding.at, *(where for where, _ in finding.related)):
        for line in _lines_that_count(node, where):
            if mark := re.search(_MARK, line):
                names = mark[1].replace(",", " ").split()
                if finding.rule in names:
                    return mark[2].strip()
                _report_misspelling(node, finding, names)
    return None


def _lines_that_count(node: Node, where: Where) -> Iterator[str]:
    """In each layer of text round a span. For a whole file, each of its comments that has a line to itself."""
    if isinstance(where, str) and (entry := node.tree.entry(where)) and entry.kind == "file" and entry.size < 1 << 20:
        file = node.tree.read(where)
        yield from filter(_is_comment, file.text.split("\n") if file and _has_marks(file) else ())
    lines = [span.before.lines() for span in layers_of(where) if _has_marks(span.source)]
    if not any(map(_is_for_systemd, lines)):
        yield from (line.text for line in lines)
    for line in lines:
        yield from _comments_above(line)


def _is_for_systemd(line: Span) -> bool:
    """In a unit and in an environment file, what follows a # inside a line is part of the value."""
    return bool(re.match(_SECTION_OF_A_UNIT, line.source.text) or re.match(r"[A-Z][A-Z0-9_]*=", line.text))


def _comments_above(own: Span) -> Iterator[str]:
    text, end = own.source.text, own.start - 1
    while end >= 0:
        start = text.rfind("\n", 0, end) + 1
        line = text[start:end]
        if _is_comment(line):
            yield line
        elif not line.rstrip().endswith(("\\", "`")):  # The statement may have begun further up.
            return
        end = start - 1


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", ";"))


@lru_cache(maxsize=64)
def _has_marks(source: Source) -> bool:
    return "nodelint:" in source.text


def _report_misspelling(node: Node, finding: Finding, names: list[str]) -> None:
    for name in names:
        if nearest(name, [finding.rule]) and all(rule.name != name for rule in all_rules()):
            node.skip(f"the comment nodelint: ignore[{name}]", f"no rule has that name; did you mean {finding.rule}?")
