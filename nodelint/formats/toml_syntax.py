"""Splits TOML into headers and pairs, with spans. tomlkit gives no positions, and knows one dialect only.

Whatever some parser accepts, or whose meaning is plain, is read and noted as an Deviation. A dialect is the set of
deviations that it tolerates.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any, Union

from nodelint.core import limits
from nodelint.core.items import Item, ParseError
from nodelint.core.layers import Encoded
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT

Path = tuple[str, ...]

DEVIATIONS = {
    "utf-16": "the file is encoded as UTF-16",
    "byte-order-mark": "the file starts with a UTF-8 byte order mark (BOM)",
    "repeated-table": "a table is defined twice",
    "reopened-table": "a table is defined twice",
    "repeated-key": "a key is defined twice",
    "repeated-inline-key": "a key is defined twice",
    "after-header": "a table header is not alone on its line",
    "inline-line-break": "an inline table has a line break",
    "inline-break-before-comma": "an inline table has a line break before a comma",
    "inline-trailing-comma": "an inline table ends with a comma",
    "escape-e": "a backslash in double quotes starts the invalid escape \\e",
    "escape-x": "a backslash in double quotes starts the invalid escape \\x",
    "escape-loose": "a backslash in double quotes starts an invalid escape",
    "escape-unknown": "a backslash in double quotes starts an invalid escape",
    "stray-byte": "there is a control character, or a byte that is not UTF-8",
    "literal-line-break": "a string in single quotes has a line break",
}

_PLAIN_STRING = r'"[^"\\\n]+"'  # by far the commonest kind, and far cheaper to compile than all of them
_STRING = r'''(?s)"""(?:[^"\\]|\\.|"{1,2}(?!"))*"{3,5}|\'\'\'.*?\'{3,5}|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^']*\''''
_WINDOWS_FOLDER = r'"[A-Za-z]:\\[^"\n]*\\"(?=[ \t]*(?:#[^"\n]*)?\r?(?:\n|\Z))'
_KEY = r"""[ \t]*([A-Za-z0-9_-]+|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\n]*')[ \t]*(\.)?"""
_ESCAPE = r"(?s)\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|x[0-9a-fA-F]{2}|[ \t]*\r?\n\s*|.)"


class Deviation(NamedTuple):
    kind: str  # a key of DEVIATIONS
    span: Span
    path: Path = ()  # of the table or key that is defined twice
    earlier: Span | None = None  # its first definition


class Header(NamedTuple):
    keys: Path
    key_spans: list[Span]
    span: Span
    is_array: bool


class Pair(NamedTuple):
    keys: Path
    key_spans: list[Span]
    span: Span
    value: Value


class Inline(NamedTuple):
    """An array or an inline table, as written."""

    span: Span
    entries: list[Value] | list[Pair]


Value = Union[Item, Inline]


def load_tomlkit() -> ModuleType:
    """Its import is slow, and only unusual values need it."""
    import tomlkit

    return tomlkit


def quote(text: str, mark: str = '"') -> str:
    """A string in the quotes `mark`, or in the other kind where that spares escapes."""
    if text.isprintable() and "\\" not in text and mark not in text:
        return mark + text + mark
    if text.isprintable() and "'" not in text:
        return f"'{text}'"
    # tomlkit writes ESC as \e, which is not TOML 1.0.
    return '"' + "\\u001b".join(load_tomlkit().string(part).as_string()[1:-1] for part in text.split("\x1b")) + '"'


class Scanner:
    def __init__(self, source: Source) -> None:
        self.deviations: list[Deviation] = []
        self._source = source
        self._text = source.text
        self._at = 0
        self._count = 0

    def statements(self) -> Iterator[Header | Pair]:
        self._skip_lines()
        while self._at < len(self._text):
            statement = self._header() if self._text[self._at] == "[" else self._pair(1)
            yield statement
            if not self._skip_lines() and self._at < len(self._text):
                if isinstance(statement, Pair):
                    raise self._error(f"the line goes on after the value of {statement.keys[-1]}")
                self.deviations.append(
                    Deviation("after-header", statement.span.to(self._source.span(self._at, self._at)))
                )

    def _match(self, pattern: str) -> re.Match[str] | None:
        match = _compiled(pattern).match(self._text, self._at)
        if match:
            self._at = match.end()
        return match

    def _take(self, pattern: str) -> Span | None:
        match = self._match(pattern)
        return Span(self._source, *match.span()) if match else None

    def _expect(self, pattern: str, complaint: str) -> Span:
        span = self._take(pattern)
        if span is None:
            raise self._error(complaint)
        return span

    def _error(self, message: str) -> ParseError:
        self._take(r"[ \t]*")
        character = self._text[self._at : self._at + 1]
        if not character.isascii() or (character not in "\r\n" and not character.isprintable()):
            message += f" (found U+{ord(character):04X})"
        return ParseError(message, self._source.span(self._at, self._at + len(character)))

    def _skip_lines(self) -> bool:
        """Pass blanks, comments and line ends; whether there was a line end."""
        if self._match(r"\r?\n[ \t\n]*(?![ \t\r\n#])"):
            return True
        span = self._expect(r"(?:[ \t\r\n]+|#[^\n]*)*", "")
        self._note_stray_bytes(span)
        return "\n" in span.text or "\r" in span.text

    def _note_stray_bytes(self, span: Span) -> None:
        text = span.text
        if not text.replace("\r\n", "").replace("\n", "").replace("\t", "").isprintable():
            stray = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]|\r(?!\n)", text)
            self.deviations += [Deviation("stray-byte", span.sub(*stray.span()))] if stray else []

    def _header(self) -> Header:
        opening = self._expect(r"\[\[?", "")
        keys, spans = self._key()
        closing = self._expect(r"\]" * len(opening.text), "a table header lacks its ], or a name its quotes")
        return Header(keys, spans, opening.to(closing), opening.text == "[[")

    def _key(self) -> tuple[Path, list[Span]]:
        keys, spans = [], []
        while match := self._match(_KEY):
            self._count_one()
            spans.append(Span(self._source, *match.span(1)))
            keys.append(self._unquote(spans[-1]) if match[1][0] in "\"'" else match[1])
            if not match[2]:
                return tuple(keys), spans
            self._check_depth(len(keys))
        raise self._error("a key was expected")

    def _pair(self, depth: int) -> Pair:
        keys, spans = self._key()
        if not self._match(r"=[ \t]*"):
            raise self._error(f"= was expected after the key {keys[-1]}")
        value = self._value(depth + len(keys))
        return Pair(keys, spans, self._source.span(spans[0].start, self._at), value)

    def _check_depth(self, depth: int) -> None:
        if depth > limits.NESTING.most:
            raise limits.NESTING.passed(self._source.name)

    def _count_one(self) -> None:
        self._count += 1
        limits.TOML_VALUES.check(self._count, self._source.name)

    def _value(self, depth: int) -> Value:
        self._check_depth(depth)
        self._count_one()
        first = self._text[self._at : self._at + 1]
        if first == "[":
            return self._array(depth)
        if first == "{":
            return self._inline_table(depth)
        if first in ('"', "'"):
            return self._string()
        span = self._expect(r"\d{4}-\d\d-\d\d \d\d:[^\s,\]}#]+|[^\s,\]}#]+", "a value was expected")
        return Item.of(_bare_value(span), span)

    def _array(self, depth: int) -> Inline:
        opening, values = self._expect(r"\[", ""), []
        self._skip_lines()
        while not (closing := self._take(r"\]")):
            values.append(self._value(depth + 1))
            self._skip_lines()
            self._expect(r",|(?=\])", "a comma or the ] of the array was expected")
            self._skip_lines()
        return Inline(opening.to(closing), values)

    def _inline_table(self, depth: int) -> Inline:
        opening, pairs, comma = self._expect(r"\{", ""), [], None
        is_broken = self._skip_lines()
        while not (closing := self._take(r"\}")):
            pairs.append(self._pair(depth))
            ends_line = self._skip_lines()
            comma = self._expect(r",|(?=\})", "a comma or the } of the inline table was expected")
            if ends_line and comma.text:
                self.deviations.append(Deviation("inline-break-before-comma", comma))
            is_broken = self._skip_lines() or ends_line or is_broken
        if comma and comma.text:
            self.deviations.append(Deviation("inline-trailing-comma", comma))
        if is_broken:
            self.deviations.append(Deviation("inline-line-break", opening.to(closing)))
        return Inline(opening.to(closing), pairs)

    def _string(self) -> Item:
        span = self._take(_PLAIN_STRING) or self._take(_STRING)
        if span is None:
            span = self._expect(_WINDOWS_FOLDER, "a string is not closed")
            self.deviations.append(Deviation("escape-unknown", span))
            value = span.text[1:-1]
        else:
            value = self._unquote(span)
        origin, mark = span, span.text[0]
        return Item.string(value, span, mark, lambda item: Encoded(item.scalar, origin, lambda new: quote(new, mark)))

    def _unquote(self, span: Span) -> str:
        self._note_stray_bytes(span)
        text = span.text
        is_long = len(text) >= 6 and text[:3] in ('"""', "'''")
        body = re.sub(r"\A\r?\n", "", text[3:-3]) if is_long else text[1:-1]
        if text[0] == "'":
            self.deviations += [Deviation("literal-line-break", span)] if "\n" in body and not is_long else []
            return body
        if "\\" not in body:
            return body
        kinds = {_escape_kind(escape, is_long) for escape in re.findall(_ESCAPE, body)} - {""}
        self.deviations += [Deviation(kind, span) for kind in sorted(kinds)]
        # An escape that no parser knows shows that the writer meant backslashes.
        return body if "escape-unknown" in kinds else re.sub(_ESCAPE, lambda match: _unescape(match[0]), body)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _escape_kind(escape: str, is_long: bool) -> str:
    letter = escape[1]
    if letter in "uU" and len(escape) > 2:
        code = int(escape[2:], 16)
        return "escape-loose" if 0xD800 <= code < 0xE000 or code > 0x10FFFF else ""
    if letter in 'btnfr"\\' or (is_long and "\n" in escape):
        return ""
    if letter == "e" or (letter == "x" and len(escape) > 2):
        return f"escape-{letter}"
    return "escape-loose" if letter in "/ \t\r\n" else "escape-unknown"


def _unescape(escape: str) -> str:
    letter = escape[1]
    if letter in "uUx":
        return "\ufffd" if _escape_kind(escape, False) == "escape-loose" else chr(int(escape[2:], 16))
    return "" if letter.isspace() else dict(zip("btnfre", "\b\t\n\f\r\x1b")).get(letter, letter)


def _bare_value(span: Span) -> Any:
    text = span.text
    if text in ("true", "false"):
        return text == "true"
    if UNKNOWN_TEXT in text:
        return text
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
        return int(text)
    tomlkit = load_tomlkit()
    try:
        return tomlkit.parse(f"value = {text[:100]}").unwrap()["value"]
    except (tomlkit.exceptions.TOMLKitError, ValueError) as error:
        # The text may be a password, so only a boolean is repeated.
        is_boolean = text.lower() in ("true", "false")
        reason = f"{text} must be in lower case" if is_boolean else "a value is not a number, and a string needs quotes"
        raise ParseError(reason, span) from error
