"""The value types of pflag and of Kubernetes' cli/flag package, under the names that --help shows."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from nodelint.core.items import Item, Member
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import go_values


class BadValue(Exception):
    """The program refuses the value. The message says why."""


class FlagType(NamedTuple):
    read: Callable[[Span], Item]  # raises BadValue
    accumulates: bool = False  # a repeated flag adds to its list or map
    bare: Any = None  # the value of the flag alone; None if it needs one


def split(span: Span, separator: str = ",") -> list[Span]:
    """The parts between separators, empty ones too."""
    parts, start = [], 0
    for text in span.text.split(separator):
        parts.append(span.sub(start, start + len(text)))
        start += len(text) + 1
    return parts


def strip(span: Span) -> Span:
    start = len(span.text) - len(span.text.lstrip())
    return span.sub(start, start + len(span.text.strip()))


def string(span: Span) -> Item:
    return Item.of(span.text, span, "flag")


def scalar(convert: Callable[[str], Any], expected: str) -> Callable[[Span], Item]:
    """A reader for a function that gives None for bad text."""

    def read(span: Span) -> Item:
        value = convert(span.text)
        if value is None:
            raise BadValue(f"it must be {expected}")
        return Item.of(value, span, "flag")

    return read


def pairs(
    separator: str, value: Callable[[Span], Item] = string, needs_value: bool = True, splits: bool = True
) -> Callable[[Span], Item]:
    """A reader for `k=v,k=v`. Unless it `splits`, a comma is part of the one value."""

    def read(span: Span) -> Item:
        members = []
        for pair in [part for part in split(span) if part.text] if splits else [span]:
            key, found, _ = pair.text.partition(separator)
            if needs_value and not found:
                raise BadValue(
                    f"{pair.text or 'an empty value'} is a malformed pair, since each must be key{separator}value"
                )
            key_span = strip(pair.sub(0, len(key)))
            members.append(Member(key_span.text, value(strip(pair.sub(len(key + found)))), key_span))
        return Item.mapping(members, span, "flag")

    return read


def _strings(span: Span) -> Item:
    """One record of CSV."""
    items, position, text = [], 0, span.text
    field = re.compile(r'"([^"]*(?:""[^"]*)*)"(?=,|\Z)|[^",]*(?=,|\Z)')
    while text and position <= len(text):
        match = field.match(text, position)
        if match is None:
            raise BadValue("a quote stands inside an item of the list")
        value = match[0] if match[1] is None else match[1].replace('""', '"')
        items.append(Item.of(value, span.sub(*match.span()), "flag"))
        position = match.end() + 1
    return Item.sequence(items, span, "flag")


def _duration(text: str) -> str | None:
    nanoseconds = go_values.duration(text)
    return None if nanoseconds is None else go_values.format_duration(nanoseconds)


def _float(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", text) else None


_boolean = scalar(go_values.boolean, "true or false")
_level = scalar(lambda text: int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None, "a whole number")


def _vmodule(span: Span) -> Item:
    entries = ({"filePattern": m.key, "verbosity": m.value.scalar} for m in pairs("=", _level)(span).members)
    return Item.of(list(entries), span, "flag")


TYPES = {
    "bool": FlagType(_boolean, bare=True),
    "string": FlagType(string),
    "int": FlagType(scalar(go_values.integer, "a whole number")),
    "int32": FlagType(scalar(lambda text: go_values.integer(text, 32), "a whole number of 32 bits")),
    "uint": FlagType(scalar(lambda text: go_values.integer(text, signed=False), "a whole number, not negative")),
    "float32": FlagType(scalar(_float, "a number")),
    "duration": FlagType(scalar(_duration, "a duration with a unit, such as 30s, 5m or 24h")),
    "quantity": FlagType(scalar(lambda text: None if go_values.quantity(text) is None else text, "a quantity")),
    "ip": FlagType(scalar(lambda text: text if not text or go_values.ip_version(text) else None, "an IP address")),
    "strings": FlagType(_strings, accumulates=True),
    "mapStringString": FlagType(pairs("="), accumulates=True),
    "mapStringBool": FlagType(pairs("=", _boolean), accumulates=True),
    "level": FlagType(_level),
    "vmodule": FlagType(_vmodule, accumulates=True),
    "version": FlagType(
        scalar(
            lambda text: text if text == "raw" or text[:1] == "v" else go_values.boolean(text), "true, false or raw"
        ),
        bare=True,
    ),
}
