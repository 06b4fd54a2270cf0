"""Splits text into words as systemd does, in a directive's value or in a variable."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from nodelint.core.layers import Builder, Encoded, Escape
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span, Splice
from nodelint.core.words import quote_blanks

_LETTER_ESCAPES = dict(zip("abfnrtvs\\\"'", "\a\b\f\n\r\t\v \\\"'"))
_ANY_ESCAPE = r"(?s)\\.?"
_C_ESCAPE = r"(?s)\\(?:x(?!00)[0-9a-fA-F]{2}|u(?!0000)[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|(?!000)[0-3][0-7]{2}|.?)"
# By the quote that is open: a stretch of text, or a quote.
_UNESCAPED = {"": r"""[^\\"' \t\r\n]+|["']""", '"': r'[^\\"]+|"', "'": r"[^\\']+|'"}
_PLAIN_WORD = r"""[^ \t\r\n"'\\]+(?![^ \t\r\n])"""


class Token(NamedTuple):
    span: Span  # the word, unquoted
    written: Span
    open_quote: bool = False  # a quote is never closed, so the word runs to the end
    bad_escape: bool = False  # an unknown escape sequence, which is kept as it stands

    @property
    def text(self) -> str:
        return self.span.text


def split(span: Span, c_escapes: bool = True) -> Iterator[Token]:
    """With `c_escapes`, as in a directive. Without, as in a variable: a backslash only protects what follows."""
    word_start, plain_word = re.compile(r"[^ \t\r\n]"), re.compile(_PLAIN_WORD)
    source, position = span.source, span.start
    while start := word_start.search(source.text, position, span.end):
        if plain := plain_word.match(source.text, start.start(), span.end):
            written = source.span(*plain.span())
            token = Token(_Plain(plain[0], written, quote_blanks).span(), written)
        else:
            token = _unquote(source.span(start.start(), span.end), c_escapes)
        position = token.written.end
        yield token


def quote(word: str) -> str:
    """A word as a directive must hold it: quoted if need be, and safe from specifiers."""
    return quote_blanks(word).replace("%", "%%").replace("\n", "\\n").replace("\r", "\\r")


class _Plain(Encoded):
    """A word without quotes, which gets them as a whole when a change needs them."""

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        changed = self.spliced(splices)
        if quote_blanks(changed) != changed:
            return super().write_back(splices)
        return [Splice(self.origin.sub(span.start, span.end), text) for span, text in splices]


def _unquote(rest: Span, c_escapes: bool) -> Token:
    source, position, end = rest
    escape = _C_ESCAPE if c_escapes else _ANY_ESCAPE
    builder, mark, bad_escape = Builder(), "", False
    while True:
        pattern = escape if source.text.startswith("\\", position) else _UNESCAPED[mark]
        if not (match := re.compile(pattern).match(source.text, position, end)):
            break
        part, position = source.span(*match.span()), match.end()
        if match[0] in ((mark,) if mark else ('"', "'")):
            mark = "" if mark else match[0]
            if mark:
                builder.copy(part.after, _escape_for(mark))
        elif match[0].startswith("\\"):
            meaning = _unescape(match[0]) if c_escapes else match[0][1:]
            bad_escape |= meaning is None
            builder.add(match[0] if meaning is None else meaning, part, _escape_for(mark))
        else:
            builder.copy(part, _escape_for(mark))
    return Token(builder.build().span(), source.span(rest.start, position), bool(mark), bad_escape)


def _unescape(sequence: str) -> str | None:
    if len(sequence) <= 2:
        return _LETTER_ESCAPES.get(sequence[1:])
    return chr(int(sequence[1:], 8) if sequence[1].isdigit() else int(sequence[2:], 16))


def _escape_for(mark: str) -> Escape:
    if not mark:
        return lambda text: text and quote_blanks(text)
    return lambda text: text.replace("\\", "\\\\").replace(mark, f"\\{mark}")
