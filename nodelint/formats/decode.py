"""Decodes an Item tree against a field table, as Go decodes a document into a struct.

A type in a table is JSON:

    "string", "bool", "float", "any", "int32", "uint16" and so on    a scalar; a leading * marks a Go pointer
    [TYPE]                                                           a list
    {"*": TYPE}                                                      a map
    {"name": TYPE, ...}                                              a struct

`Decoder` follows Kubernetes' JSON decoder. A subclass gives another library's way of matching keys (`field_of`,
`pick`), of treating repeated keys (`repeat`) and of converting scalars (`convert`), with its own scalar types.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from nodelint.core.items import Item, Member
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import holds_unknown

Type = Any
Path = tuple[str, ...]


class UnknownKey(NamedTuple):
    path: Path  # of the table that holds it
    member: Member
    fields: Sequence[str]  # the keys that this table does have


class WrongType(NamedTuple):
    path: Path  # a list's index is a component too
    item: Item
    expected: Type


class RepeatedKey(NamedTuple):
    path: Path
    lost: Member
    winner: Member


class Decoder:
    """Collects what is wrong over any number of `decode` calls."""

    def __init__(self) -> None:
        self.unknown: list[UnknownKey] = []
        self.wrong: list[WrongType] = []
        self.repeated: list[RepeatedKey] = []

    def decode(self, item: Item, expected: Type, path: Path = ()) -> Item | None:
        """The item with its fields under their real names, and without what is unknown or wrong. Null stays null."""
        decoded: Item | None
        if item.kind == "null" or expected == "any" or holds_unknown(item.scalar):
            return item
        if isinstance(expected, str):
            decoded = self.convert(item, expected.lstrip("*"))
        elif isinstance(expected, list):
            decoded = self._decode_list(item, expected[0], path) if item.kind == "list" else None
        else:
            decoded = self._decode_mapping(item, expected, path) if item.kind == "mapping" else None
        if decoded is None:
            self.wrong.append(WrongType(path, item, expected))
        return decoded

    def field_of(self, key: str, fields: Mapping[str, Type]) -> str | None:
        """The field of a struct that a key fills."""
        return key if key in fields else None

    def pick(self, field: str, members: list[Member]) -> list[Member]:
        """Several keys fill one field: put them in the order in which they are applied."""
        return members

    def repeat(self, earlier: Item, later: Item) -> Item:
        """The value of a field that is filled twice. `items.merge` would be that of Go's encoding/json."""
        return later

    def convert(self, item: Item, scalar_type: str) -> Item | None:
        """The item as that scalar type; None if it cannot be."""
        if integer := re.fullmatch(r"(u?)int(\d*)", scalar_type):
            bits = int(integer[2] or 64)
            least, bound = (0, 2**bits) if integer[1] else (-(2 ** (bits - 1)), 2 ** (bits - 1))
            return item if item.kind == "integer" and least <= item.scalar < bound else None
        kinds = {"string": ("string",), "bool": ("boolean",), "float": ("float", "integer")}[scalar_type]
        return item if item.kind in kinds else None

    def _decode_list(self, item: Item, element: Type, path: Path) -> Item:
        decoded = [self.decode(inner, element, (*path, str(index))) for index, inner in enumerate(item.items)]
        return item.replace(items=[inner for inner in decoded if inner])

    def _decode_mapping(self, item: Item, fields: Mapping[str, Type], path: Path) -> Item:
        by_field: dict[str, list[Member]] = {}
        for member in item.members:
            field = member.key if "*" in fields else self.field_of(member.key, fields)
            if field is not None:
                by_field.setdefault(field, []).append(member)
            elif not holds_unknown(member.key):
                self.unknown.append(UnknownKey(path, member, list(fields)))
        members = []
        for field, candidates in by_field.items():
            value, key_span = self._resolve_repeats(candidates, (*path, field))
            decoded = self.decode(value, fields["*" if "*" in fields else field], (*path, field))
            if decoded:
                members.append(Member(field, decoded, key_span))
        return item.replace(members=members)

    def _resolve_repeats(self, members: list[Member], path: Path) -> tuple[Item, Span | None]:
        first, *later = self.pick(path[-1], members) if len(members) > 1 else members
        value, last = first.value, first
        for member in later:
            self.repeated.append(RepeatedKey(path, last, member))
            value, last = self.repeat(value, member.value), member
        return value, last.key_span


def describe(expected: Type) -> str:
    """A type in words, for a message."""
    if not isinstance(expected, str):
        return "a list" if isinstance(expected, list) else "a mapping"
    name = expected.lstrip("*")
    if re.fullmatch(r"u?int\d*", name):
        return f"an integer ({name})"
    return {"bool": "a boolean", "float": "a number"}.get(name, f"a {name}")
