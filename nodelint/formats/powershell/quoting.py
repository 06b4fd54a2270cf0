"""PowerShell's literal text: reading it through its quotes and escapes, and writing it back."""

from __future__ import annotations

import re

from nodelint.core.errors import Unwritable
from nodelint.core.layers import Builder, Escape
from nodelint.core.source import Span

# PowerShell takes typographic quotes for plain ones.
SINGLE = "'\u2018\u2019\u201a\u201b"
DOUBLE = '"\u201c\u201d\u201e'

_CONTROLS = {"0": "\0", "a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_SPECIAL = rf"\s`$;|&(){{}}{SINGLE}{DOUBLE}"


def in_single_quotes(text: str) -> str:
    return re.sub(f"([{SINGLE}])", r"\1\1", text)


def in_double_quotes(text: str) -> str:
    return re.sub(f"([`${DOUBLE}])", r"`\1", text)


def _on_one_line(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise Unwritable("a line end cannot stand there")
    return text


def in_native_word(text: str) -> str:
    """For an unquoted argument of a program, which gets its commas back."""
    return re.sub(rf"([{_SPECIAL}]|^[@#<>]|^,|,$)", r"`\1", _on_one_line(text))


def in_word(text: str) -> str:
    return re.sub(rf"([{_SPECIAL},]|^[@#<>])", r"`\1", _on_one_line(text))


def quote(text: str) -> str:
    return f"'{in_single_quotes(text)}'"


def argument(text: str) -> str:
    """One more argument of a command: quoted unless it is plain."""
    return text if re.fullmatch(r"(?:--)?[A-Za-z][\w=:./\\-]*|-[A-Za-z]+", text, re.ASCII) else quote(text)


ESCAPES: dict[str, Escape] = {
    "single": in_single_quotes,
    "double": in_double_quotes,
    "single-here": _on_one_line,
    "double-here": lambda text: re.sub("([`$])", r"`\1", text),
    "word": in_word,
    "native-word": in_native_word,
}
_SEQUENCES = {"single": f"[{SINGLE}]{{2}}", "single-here": "(?!)", "double": f"`.|[{DOUBLE}]{{2}}"}


def literal(span: Span, style: str) -> Span:
    """The text that a literal of one of the styles in ESCAPES stands for."""
    builder, escape, position = Builder(), ESCAPES[style], 0
    for match in re.finditer(_SEQUENCES.get(style, "`."), span.text, re.DOTALL):
        builder.copy(span.sub(position, match.start()), escape)
        lead, character = match[0][0], match[0][1]
        meant = _CONTROLS.get(character, character) if lead == "`" else character
        builder.add(meant, span.sub(*match.span()), escape)
        position = match.end()
    builder.copy(span.sub(position), escape)
    return builder.build().span()
