"""Strict JSON, as Go reads it, to Items."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from nodelint.core import limits
from nodelint.core.items import Item, Member, ParseError
from nodelint.core.layers import Encoded
from nodelint.core.source import Source

_TOKEN = r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\]]|[^\s,:{}\[\]"]+'


def parse(source: Source) -> Item:
    """Raises ParseError. A byte order mark is not in a File's text: a reader that refuses one asks `file.mark`."""
    try:
        # The library judges the syntax, so the walk below only has to find the spans.
        json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        raise _explain(source, error) from error
    except RecursionError as error:
        raise limits.NESTING.passed(source.name) from error
    tokens = re.finditer(_TOKEN, source.text)
    return _value(source, next(tokens), tokens, 1)


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _explain(source: Source, error: json.JSONDecodeError) -> ParseError:
    before = source.text[: error.pos + 1]
    comma = len(before[:-1].rstrip()) - 1 if before.endswith(("}", "]")) else error.pos
    if re.match(r",\s*[}\]]", source.text[comma:]):
        return ParseError("a trailing comma is not JSON", source.span(comma, comma + 1))
    message = error.msg[:1].lower() + re.sub(r"( starting)? at$", "", error.msg[1:])
    return ParseError(message, source.span(error.pos, min(error.pos + 1, len(source.text))))


def _value(source: Source, token: re.Match[str], tokens: Iterator[re.Match[str]], depth: int) -> Item:
    text, span = token[0], source.span(*token.span())
    if text in ("{", "["):
        if depth > limits.NESTING.most:
            raise limits.NESTING.passed(source.name)
        children = []
        while (inner := next(tokens))[0] not in ("}", "]"):
            children.append(_value(source, inner, tokens, depth + 1))
        span = source.span(token.start(), inner.end())
        if text == "[":
            return Item.sequence(children, span, "json")
        pairs = zip(children[::2], children[1::2])
        return Item.mapping((Member(key.scalar, value, key.span) for key, value in pairs), span, "json")
    if text.startswith('"'):
        return Item.string(json.loads(text), span, "json", lambda item: Encoded(item.scalar, span, quote))
    if text.lstrip("-") in ("NaN", "Infinity"):
        raise ParseError(f"{text} is not JSON", span)
    return Item.of(float(text) if len(text) > 100 else json.loads(text), span, "json")
