"""systemd's unit files, line by line. What a directive means is the model's business."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from nodelint.core.layers import Builder
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span

BLANKS = " \t\r\n"

# Where each physical line of a logical one starts and ends. All but the last end in a backslash.
_Lines = list[tuple[int, int]]


class Directive:
    """One `key=value`. Spans are made on request, since most directives of a node are never pointed at."""

    __slots__ = ("_lines", "_offset", "_text", "file", "key", "section", "value")

    def __init__(self, file: File, section: str, line: str, lines: _Lines) -> None:
        key, _, value = line.partition("=")
        self.file = file
        self.section = section  # empty before the first header
        self.key = key.strip(BLANKS)
        self.value = value.strip(BLANKS)
        self._offset = len(line) - len(value.lstrip(BLANKS))
        self._lines = lines
        self._text: Source | None = None

    @property
    def span(self) -> Span:
        """All of it, over every line that it takes."""
        return _stripped(self.file.span(self._lines[0][0], self._lines[-1][1]))

    @property
    def key_span(self) -> Span:
        return self.span.sub(0, len(self.key))

    @property
    def value_span(self) -> Span:
        """The value with its continued lines joined."""
        if self._text is None:
            self._text = _joined(self.file, self._lines)
        return self._text.span(self._offset, self._offset + len(self.value))

    @property
    def continued_lines(self) -> list[Span]:
        return [_stripped(self.file.span(start, end)) for start, end in self._lines[1:]]

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


class UnitText(NamedTuple):
    directives: list[Directive]
    stray_lines: list[Span]  # with no `=`, so ignored
    fatal: tuple[Span, str] | None  # the line at which systemd stops reading the file, and why


@lru_cache(maxsize=8192)
def parse(file: File, comments_continue: bool = False) -> UnitText:
    """The result is shared between a run and the proofs of its fixes: do not change it.

    With `comments_continue`, as before systemd 240, lines are joined first and comments are found afterwards.
    """
    directives: list[Directive] = []
    stray: list[Span] = []
    if file.is_utf16:
        return UnitText(directives, stray, (file.span(0, 1), "the file is UTF-16, and systemd reads only UTF-8"))
    section = ""
    for line, lines in _logical_lines(file.text, comments_continue):
        bare = line.strip(BLANKS)
        if bare.startswith(("#", ";")):
            continue
        if reason := _why_fatal(bare):
            return UnitText(directives, stray, (_stripped(file.span(*lines[0])), reason))
        if bare.startswith("["):
            section = bare[1:-1]
        elif bare.find("=") > 0:
            directives.append(Directive(file, section, line, lines))
        elif bare and not section.startswith("X-"):
            stray.append(_stripped(file.span(*lines[0])))
    return UnitText(directives, stray, None)


def after_last_reset(directives: list[Directive]) -> list[Directive]:
    """What is left of a list that an empty value clears."""
    resets = [index for index, directive in enumerate(directives) if not directive.value]
    return directives[resets[-1] + 1 :] if resets else directives


def is_true(value: str) -> bool | None:
    """None for what systemd does not take as a boolean."""
    value = value.lower()
    if value in ("1", "yes", "y", "true", "t", "on"):
        return True
    return False if value in ("0", "no", "n", "false", "f", "off") else None


def _why_fatal(line: str) -> str:
    if not line.isascii() and re.search("[\udc80-\udcff]", line):
        return "a line holds bytes that are not UTF-8"
    if line.startswith("[") and (not line.endswith("]") or re.search(r"""["'\\\x00-\x1f\x7f]""", line)):
        return f"{line[:60]} is no valid section header"
    return ""


def _logical_lines(text: str, comments_continue: bool) -> Iterator[tuple[str, _Lines]]:
    parts: list[str] = []
    lines: _Lines = []
    for match in re.finditer(r"([^\r\n\0]*)(?:\r\n|\n\r|[\r\n\0]|\Z)", text):
        line = match[1]
        if (line.lstrip(" \t").startswith(("#", ";")) and not comments_continue) or not (line or parts):
            continue
        lines.append(match.span(1))
        if line.endswith("\\") and (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1] + " ")
            continue
        yield "".join(parts) + line, lines
        parts, lines = [], []


def _joined(file: File, lines: _Lines) -> Source:
    builder = Builder()
    for (start, end), (following, _) in zip(lines, lines[1:]):
        builder.copy(file.span(start, end - 1), _one_line)
        if file.text[end:following].strip("\r\n"):
            # Without its backslash, this line would end the value or run into the comment below.
            builder.add(" ", file.span(end - 1, end), lambda text: _one_line(text) + "\\")
        else:
            builder.add(" ", file.span(end - 1, following), _one_line)
    builder.copy(file.span(*lines[-1]), _one_line)
    return builder.build()


def _one_line(text: str) -> str:
    return text.replace("\n", "\\n").replace("\r", "\\r")


def _stripped(span: Span) -> Span:
    text = span.text
    start = len(text) - len(text.lstrip(BLANKS))
    return span.sub(start, max(start, len(text.rstrip(BLANKS))))
