"""YAML scalars as go-yaml resolves them, and the way to write one back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from nodelint.core.errors import Unwritable
from nodelint.core.items import Item, ParseError
from nodelint.core.layers import Builder, Encoded
from nodelint.core.source import Source, Span, Splice
from nodelint.formats import json

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}


def resolve(text: str) -> Any:
    """What a scalar without quotes means."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > 100:
        return text
    number = text.replace("_", "")
    if re.fullmatch(r"[-+]?0[0-7]+", number):
        return int(number, 8)
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+)", number):
        return int(number, 0)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", number):
        # Kubernetes turns YAML into JSON first, where 50.0 is written 50.
        value = float(number)
        return int(value) if value.is_integer() and abs(value) < 1e21 else text if abs(value) > 1e308 else value
    return text


def scalar(event: Any, span: Span) -> Item:
    """The Item for one of ruamel's scalar events."""
    style, tag = event.style or "plain", str(event.tag or "").rpartition(":")[2]
    if event.anchor or event.tag:
        span = span.sub(len(span.text) - len(re.sub(r"^([&!]\S*\s*)+", "", span.text)))
    if style in "|>":
        span = span.sub(0, len(span.text.rstrip()))
    if style == "plain" and re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", event.value):
        raise ParseError(f"{event.value} has no form in JSON, which Kubernetes turns YAML into", span)
    is_resolved = tag in ("int", "bool", "float", "null") or (style == "plain" and not event.tag)
    value = resolve(event.value) if is_resolved else event.value.replace("\a", "")
    if isinstance(value, str):
        return Item.string(value, span, style, lambda item: _content(item.scalar, span, style))
    return Item.of(value, span, style)


def render(text: str, style: str = "plain") -> str:
    """A string on one line, in the given style if that can hold it."""
    is_plain = re.fullmatch(r"(?:[\w/.$]|--?\w)[^\n\t,\[\]{}]*", text) and not re.search(r": | #|[: ]$", text)
    if style == "plain" and is_plain and text.isprintable() and resolve(text) == text:
        return text
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return json.quote(text)


def _content(value: str, span: Span, style: str) -> Source:
    if style == "|" and (block := _literal_block(value, span)):
        return block
    if style == "plain" and "," in value:
        # It stands outside brackets, then, where a comma needs no quotes.
        return Encoded(value, span, lambda text: text if render(text.replace(",", "a"))[0] != '"' else json.quote(text))
    return Encoded(value, span, lambda text: render(text, style))


def _literal_block(value: str, span: Span) -> Source | None:
    """The text under a `|`, line by line."""
    raw_lines = list(re.compile(r"(\r?\n)([^\r\n]*)").finditer(span.source.text, span.start, span.lines().end))
    lines = value.rstrip("\n").split("\n")
    if not value.strip() or len(raw_lines) < len(lines):
        return None
    indent = next(" " * (len(raw[2]) - len(line)) for raw, line in zip(raw_lines, lines) if line.strip())
    newline = raw_lines[0][1]

    def escape(text: str) -> str:
        if not text.replace("\n", "").replace("\t", "").isprintable():
            raise Unwritable("a YAML block cannot hold a control character")
        return re.sub(r"\n(?!\n)", f"\n{indent}", text).replace("\n", newline)

    builder = Builder()
    for raw, line in zip(raw_lines, lines):
        start = raw.end() - len(line)
        if raw is not raw_lines[0]:
            builder.add("\n", span.source.span(raw.start(), start), escape)
        builder.copy(span.source.span(start, raw.end()), escape)
    return _Block(value, builder.build())


class _Block(Source):
    """A block's text. Its `body` lacks the final line ends, which belong to the YAML around it."""

    def __init__(self, text: str, body: Source) -> None:
        super().__init__(text)
        self.body = body

    def outer(self, start: int, end: int) -> Span | None:
        length = len(self.body.text)
        return self.body.span(min(start, length), min(end, length))

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        moved, length = [], len(self.body.text)
        for (_, start, end), text in splices:
            # Whole lines hang on the end of the line before them, where no indentation is in the way.
            if start and self.text[start - 1] == self.text[end - 1] == "\n" and text[-1:] in ("", "\n"):
                start, end, text = start - 1, end - 1, f"\n{text}"[:-1]
            elif end > length:
                text = ("\n" if start > length else "") + text.rstrip("\n")
            moved.append(Splice(self.body.span(min(start, length), min(end, length)), text))
        return moved
