"""The tree of values that TOML, YAML and JSON all parse to, each value with its span."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span


class ParseError(Exception):
    """Text that the real program would refuse to parse."""

    def __init__(self, message: str, span: Span) -> None:
        super().__init__(message)
        self.span = span


class Member(NamedTuple):
    key: str
    value: Item
    key_span: Span | None = None


class Item:
    """A mapping, a list or a scalar. It has no span if no file holds it, as with a default.

    `members` and `items` are empty for other kinds, so a walk needs no test of kind. Duplicate keys are kept.
    """

    __slots__ = ("_decode", "_text", "items", "kind", "members", "overrode", "scalar", "shared", "span", "style", "tag")

    def __init__(self, kind: str, span: Span | None = None, style: str = "") -> None:
        self.kind = kind  # mapping, list, string, integer, float, boolean, null; in TOML also datetime
        self.span = span
        self.style = style  # how it is written; each format has its own names
        self.tag = ""  # a local tag of YAML, without its mark: Sub
        self.scalar: Any = None
        self.members: Sequence[Member] = ()
        self.items: Sequence[Item] = ()
        self.shared = False  # a YAML anchor or alias: an edit here changes other values too
        self.overrode: Item | None = None
        self._decode: Callable[[Item], Source] | None = None
        self._text: Source | None = None

    @classmethod
    def of(cls, value: Any, span: Span | None = None, style: str = "") -> Item:
        """The item for a plain value. All that is in it gets the one span."""
        if isinstance(value, dict):
            return cls.mapping((Member(key, cls.of(inner, span), span) for key, inner in value.items()), span, style)
        if isinstance(value, (list, tuple)):
            return cls.sequence((cls.of(inner, span) for inner in value), span, style)
        item = cls(_KINDS.get(type(value), "datetime"), span, style)
        item.scalar = value
        return item

    @classmethod
    def string(cls, value: str, span: Span, style: str, decode: Callable[[Item], Source]) -> Item:
        """A string that can be the text of a further layer; `decode` makes that layer when it is asked for."""
        item = cls.of(value, span, style)
        item._decode = decode
        return item

    @classmethod
    def mapping(cls, members: Iterable[Member], span: Span | None = None, style: str = "") -> Item:
        item = cls("mapping", span, style)
        item.members = list(members)
        return item

    @classmethod
    def sequence(cls, items: Iterable[Item], span: Span | None = None, style: str = "") -> Item:
        item = cls("list", span, style)
        item.items = list(items)
        return item

    def replace(self, **changes: Any) -> Item:
        """A copy with some attributes changed."""
        item = Item(self.kind, self.span, self.style)
        item.scalar, item.members, item.items = self.scalar, self.members, self.items
        item.shared, item.overrode, item._decode, item._text = self.shared, self.overrode, self._decode, self._text
        item.tag = self.tag
        for name, value in changes.items():
            setattr(item, name, value)
        return item

    @property
    def text(self) -> Source:
        """A string's content as a layer of its own: a script, a flag, TOML inside YAML."""
        if self._text is None:
            self._text = self._decode(self) if self._decode else Source(str(self.scalar))
        return self._text

    def member(self, key: str) -> Member | None:
        """The last member of that name."""
        for member in reversed(self.members):
            if member.key == key:
                return member
        return None

    def get(self, *path: str) -> Item | None:
        item = self
        for key in path:
            member = item.member(key)
            if member is None:
                return None
            item = member.value
        return item

    def value(self, *path: str) -> Any:
        """The plain value at a path; None if there is none."""
        item = self.get(*path)
        return None if item is None else item.plain()

    def plain(self) -> Any:
        if self.kind == "mapping":
            return {member.key: member.value.plain() for member in self.members}
        return [item.plain() for item in self.items] if self.kind == "list" else self.scalar

    def __repr__(self) -> str:
        return f"Item({self.plain()!r})"


_KINDS = {str: "string", bool: "boolean", int: "integer", float: "float", type(None): "null"}


def merge(base: Item, over: Item) -> Item:
    """Mappings merge key by key; anything else in `over` replaces, and remembers what it overrode."""
    if base.kind != "mapping" or over.kind != "mapping":
        return over.replace(overrode=base)
    members = {member.key: member for member in base.members}
    for member in over.members:
        earlier = members.get(member.key)
        members[member.key] = member._replace(value=merge(earlier.value, member.value)) if earlier else member
    return over.replace(members=list(members.values()), span=over.span or base.span)


def overriding(item: Item, oldest: Item) -> Item:
    """The item, with one more value at the far end of those that it overrode."""
    history = [item]
    while history[-1].overrode:
        history.append(history[-1].overrode)
    for later in reversed(history):
        oldest = later.replace(overrode=oldest)
    return oldest
