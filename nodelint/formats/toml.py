"""TOML to Items.

A mapping's `style` says how it was made: root, header, implicit (only named in the header of a table below it), dotted
or inline. The span of a header's table is that header; of an implicit or dotted one, the first key that names it.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

from nodelint.core.items import Item, Member, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span
from nodelint.formats.toml_syntax import DEVIATIONS, Deviation, Header, Pair, Path, Scanner, Value, quote


class Section(NamedTuple):
    """A header and the pairs under it. The first section of a document has no header."""

    header: Header | None
    pairs: list[Pair]

    @property
    def path(self) -> Path:
        return self.header.keys if self.header else ()


class Document(NamedTuple):
    root: Item
    sections: list[Section]
    deviations: list[Deviation]


def parse(source: Source, tolerated: Collection[str] = ()) -> Item:
    """Raises ParseError for what is not TOML 1.0, unless it is one of the `tolerated` kinds of DEVIATIONS."""
    document = read(source)
    for deviation in document.deviations:
        if deviation.kind not in tolerated:
            raise ParseError(describe(deviation), deviation.span)
    return document.root


@lru_cache(maxsize=32)
def read(source: Source) -> Document:
    """The document as its writer meant it, with its deviations. Raises ParseError where no meaning is plain."""
    scanner = Scanner(source)
    builder = _Builder(source, scanner.deviations)
    if isinstance(source, File) and source.mark:
        scanner.deviations.append(Deviation("utf-16" if source.is_utf16 else "byte-order-mark", source.span(0, 0)))
    table, sections = builder.root, [Section(None, [])]
    for statement in scanner.statements():
        if isinstance(statement, Header):
            table = builder.open(statement)
            sections.append(Section(statement, []))
        else:
            builder.assign(table, sections[-1].path, statement)
            sections[-1].pairs.append(statement)
    return Document(builder.root, sections, scanner.deviations)


def describe(deviation: Deviation) -> str:
    if deviation.path:
        name = (
            f"table [{dotted(deviation.path)}]" if deviation.kind.endswith("table") else f"key {dotted(deviation.path)}"
        )
        return f"the {name} is defined twice"
    return DEVIATIONS[deviation.kind]


@lru_cache(maxsize=1024)
def dotted(path: Path, mark: str = '"') -> str:
    """A path as a TOML key."""

    def is_bare(key: str) -> bool:
        return key.isascii() and key.replace("-", "a").replace("_", "a").isalnum()

    return ".".join(key if is_bare(key) else quote(key, mark) for key in path)


class _Builder:
    """Builds the tree from statements. Of a key that is defined twice, the first value is kept."""

    def __init__(self, source: Source, deviations: list[Deviation]) -> None:
        self.root = Item.mapping([], source.span(), "root")
        self._oddities = deviations
        self._members: dict[Item, tuple[list[Member], dict[str, Member]]] = {}
        self._arrays: dict[Item, list[Item]] = {}
        self._header_texts: dict[Item, set[str]] = {}

    def open(self, header: Header) -> Item:
        parent = self.root
        for key, span in zip(header.keys[:-1], header.key_spans):
            parent = self._enter(parent, key, span, "implicit")
        key, key_span = header.keys[-1], header.key_spans[-1]
        if header.is_array:
            return self._append_table(parent, header)
        table = self._enter(parent, key, key_span, "implicit")
        texts = self._header_texts.setdefault(table, set())
        if table.style == "implicit":
            table.style, table.span = "header", header.span
        else:
            # go-toml 1 compares the text of headers, so it misses a table that is written in two ways.
            kind = "repeated-table" if header.span.text in texts or table.style == "element" else "reopened-table"
            self._oddities.append(Deviation(kind, header.span, header.keys, table.span))
        texts.add(header.span.text)
        return table

    def assign(self, table: Item, path: Path, pair: Pair, repeat: str = "repeated-key") -> None:
        for depth, (key, span) in enumerate(zip(pair.keys[:-1], pair.key_spans), 1):
            table = self._enter(table, key, span, "dotted")
            if table.style == "header":
                self._oddities.append(Deviation("reopened-table", pair.span, path + pair.keys[:depth], table.span))
        path += pair.keys
        member = Member(pair.keys[-1], self.item(pair.value, path), pair.key_spans[-1])
        if earlier := self._find(table, member.key):
            self._oddities.append(Deviation(repeat, pair.span, path, earlier.key_span))
        else:
            self._add(table, member)

    def item(self, value: Value, path: Path) -> Item:
        if isinstance(value, Item):
            return value
        if value.span.source.text[value.span.start] == "[":
            entries = (self.item(entry, path) for entry in value.entries if not isinstance(entry, Pair))
            return Item.sequence(entries, value.span, "inline")
        table = Item.mapping([], value.span, "inline")
        for entry in value.entries:
            if isinstance(entry, Pair):
                self.assign(table, path, entry, "repeated-inline-key")
        return table

    def _find(self, table: Item, key: str) -> Member | None:
        return self._members[table][1].get(key) if table in self._members else None

    def _add(self, table: Item, member: Member) -> Member:
        in_order, by_key = self._members.setdefault(table, ([], {}))
        in_order.append(member)
        table.members, by_key[member.key] = in_order, member
        return member

    def _enter(self, parent: Item, key: str, span: Span, style: str) -> Item:
        member = self._find(parent, key) or self._add(parent, Member(key, Item.mapping([], span, style), span))
        table = member.value
        if table in self._arrays:
            return table.items[-1]
        if table.style == "inline" and table.kind == "mapping":
            raise ParseError(f"{key} is already defined as an inline table, which cannot be extended", span)
        if table.kind != "mapping":
            raise ParseError(f"{key} is already defined as a value, so it cannot be a table too", span)
        return table

    def _append_table(self, parent: Item, header: Header) -> Item:
        key, span = header.keys[-1], header.key_spans[-1]
        member = self._find(parent, key)
        if member is None:
            member = self._add(parent, Member(key, Item.sequence([], span, "tables"), span))
            member.value.items = self._arrays[member.value] = []
        if member.value not in self._arrays:
            raise ParseError(f"{key} is already defined, and not as an array of tables", span)
        self._arrays[member.value].append(Item.mapping([], header.span, "element"))
        return member.value.items[-1]


def value_of(pair: Pair) -> Item:
    """The value of one pair, which the tree lacks if its key was defined before."""
    return _Builder(pair.span.source, []).item(pair.value, pair.keys)
