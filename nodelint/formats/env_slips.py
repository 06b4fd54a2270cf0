"""What is written in an environment file as if for a shell, and is lost on systemd."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats.env_file import NAME, Assignment, EnvFile


class Prefixed(NamedTuple):
    """An assignment that is dropped for what stands before its name."""

    name: str
    assignment: Assignment
    keyword: Span | None  # with the blanks after it; None where a byte order mark is at fault


class OpenQuote(NamedTuple):
    assignment: Assignment
    quote: Span
    end: Span  # where it was meant to close
    swallowed: str  # the first variable that it takes in, if any


def prefixed(parsed: EnvFile) -> Iterator[Prefixed]:
    for one in (one for one in parsed.assignments if not one.is_valid and one.value.text):
        if match := re.fullmatch(rf"(\ufeff)?((?:export|declare -x|set)\s+)?({NAME})", one.name):
            yield Prefixed(match[3], one, None if match[1] else one.span.sub(0, len(match[2])))


def open_quotes(parsed: EnvFile) -> Iterator[OpenQuote]:
    for one in (one for one in parsed.assignments if one.is_valid and (one.open_quote or "\n" in one.span.text)):
        span, quote = one.span, re.match(r"[^=]*=[ \t]*([\"'])", one.span.text)
        swallowed = re.search(r"(?<![\\\r])\r?\n([A-Z_][A-Z0-9_]*)=", span.text)
        if quote and (swallowed or one.open_quote):
            end = _end_of_value(span.text[: swallowed.start()] if swallowed else span.text)
            yield OpenQuote(one, span.sub(*quote.span(1)), span.sub(end, end), swallowed[1] if swallowed else "")


def lost_flags(parsed: EnvFile) -> list[Span]:
    """Lines of flags that were meant to continue a value."""
    lines = [*parsed.stray_lines, *(one.span for one in parsed.assignments if not one.is_valid)]
    return sorted((line for line in lines if line.text.lstrip("\"'").startswith("-")), key=lambda line: line.start)


def blanks_after_backslash(parsed: EnvFile) -> list[Span]:
    return [parsed.file.span(*end.span(1)) for end in re.finditer(r"\\([ \t\r]+)\n", parsed.file.text)]


def commented_out(parsed: EnvFile) -> list[tuple[str, Span]]:
    """The name and line of each assignment that a comment takes in."""
    return [(name[1], line) for line in parsed.swallowed if (name := re.match(f"({NAME})=", line.text))]


def _end_of_value(text: str) -> int:
    """Before the blank lines and comments at the end of the text."""
    lines = text.split("\n")
    while len(lines) > 1 and lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    return len("\n".join(lines).rstrip())
