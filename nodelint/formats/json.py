"""Strict JSON, as Go reads it, to Items."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from nodelint.core import limits
from nodelint.core.items import Item, Member, ParseError
from nodelint.core.layers import Encoded
from nodelint.core.source import Source
from nodelint.core.unknown import GAP, UNKNOWN_TEXT

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_TOKEN = r'"[^"]*"|[{}\[\]]|[^\s,:{}\[\]"]+'
_DEPTH_STEPS = {"{": 1, "[": 1, "}": -1, "]": -1}


def parse(source: Source) -> Item:
    """Raises ParseError. A byte order mark is not in a File's text: a reader that refuses one asks `file.mark`."""
    return _parse(source, limits.YAML_NODES, is_stream=False)[0]


def documents(source: Source) -> list[Item]:
    """Values that follow one another, as jq prints them and kubectl reads them. Raises ParseError."""
    return _parse(source, limits.MANIFEST_VALUES, is_stream=True)


def _parse(source: Source, limit: limits.Limit, is_stream: bool) -> list[Item]:
    text = _with_known_values(source.text) if _has_bare_unknown(source.text) else source.text
    # With its escapes blanked out, a string ends at the next quote.
    blanked = text.replace("\\\\", "__").replace('\\"', "__")
    _refuse_excess(source, blanked, limit)
    # The library judges the syntax, so the walk below only has to find the spans.
    decoder, end = json.JSONDecoder(parse_int=str), 0
    try:
        while is_stream and (following := re.compile(r"[^ \t\r\n]").search(text, end)):
            end = decoder.raw_decode(text, following.start())[1]
        if not is_stream:
            decoder.decode(text)
    except json.JSONDecodeError as error:
        raise _explain(source, error) from error
    tokens = re.finditer(_TOKEN, blanked)
    return [_value(source, token, tokens) for token in tokens]


def _has_bare_unknown(text: str) -> bool:
    """Whether an unknown value stands outside any string."""
    return UNKNOWN_TEXT in text and (GAP in text or UNKNOWN_TEXT in re.sub(_STRING, " ", text))


def _with_known_values(text: str) -> str:
    """The same length of text, with a number for each unknown value that has no quotes, and blanks for each gap."""

    def known(token: re.Match[str]) -> str:
        filler = " " if token["gap"] else "1" if UNKNOWN_TEXT in (token["word"] or "") else ""
        return re.sub(r".", filler, token[0]) if filler else token[0]

    gaps = rf"(?:\s*{GAP}.*)+"
    return re.sub(rf"{_STRING}|(?P<gap>,{gaps}(?=\s*[}}\]])|{GAP}.*)|(?P<word>[\w.+-]+)", known, text)


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _content(item: Item) -> Source:
    return Encoded(item.scalar, item.span, quote) if item.span else Source(item.scalar)


def _refuse_excess(source: Source, blanked: str, limit: limits.Limit) -> None:
    nodes = depth = 0
    for token in re.finditer(_TOKEN, blanked):
        step = _DEPTH_STEPS.get(token[0], 0)
        if depth + step < 0:
            return
        nodes, depth = nodes + (step >= 0), depth + step
        if nodes > limit.most or depth > limits.NESTING.most:
            raise (limit if nodes > limit.most else limits.NESTING).passed(source.name)


def _explain(source: Source, error: json.JSONDecodeError) -> ParseError:
    before = source.text[: error.pos + 1]
    comma = len(before[:-1].rstrip()) - 1 if before.endswith(("}", "]")) else error.pos
    if re.match(r",\s*[}\]]", source.text[comma:]):
        return ParseError("a trailing comma is not JSON", source.span(comma, comma + 1))
    message = error.msg[:1].lower() + re.sub(r"( starting)? at$", "", error.msg[1:])
    return ParseError(message, source.span(error.pos, min(error.pos + 1, len(source.text))))


def _value(source: Source, token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Item:
    span = source.span(*token.span())
    text = span.text
    if text in ("{", "["):
        children = []
        while (inner := next(tokens))[0] not in ("}", "]"):
            children.append(_value(source, inner, tokens))
        span = source.span(token.start(), inner.end())
        if text == "[":
            return Item.sequence(children, span, "json")
        pairs = zip(children[::2], children[1::2])
        return Item.mapping((Member(key.scalar, value, key.span) for key, value in pairs), span, "json")
    if text.startswith('"'):
        return Item.string(json.loads(text) if "\\" in text else text[1:-1], span, "json", _content)
    if UNKNOWN_TEXT in text:
        return Item.of(text, span, "json")
    if text.lstrip("-") in ("NaN", "Infinity"):
        raise ParseError(f"{text} is not JSON", span)
    try:
        return Item.of(float(text) if len(text) > 100 else json.loads(text), span, "json")
    except ValueError:  # two values of a stream with nothing between them, such as 1true
        raise ParseError("values must stand apart", span) from None
