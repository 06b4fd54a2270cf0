"""A block with the scope that it is evaluated in: one instance of a resource, a module call, or a nested block."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nodelint.core.items import Item, Member
from nodelint.core.layers import shared
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats.hcl import values
from nodelint.formats.hcl.evaluator import Evaluator, Scope
from nodelint.formats.hcl.syntax import Block


class Body(NamedTuple):
    block: Block
    scope: Scope
    evaluator: Evaluator
    names_for: Callable[[str], Item]  # the module's names, as a block that is shared in this way sees them
    in_module: str = ""  # the called module that it stands in. Other callers share its text, but not its arguments
    shared_as: str = ""  # what it is, if it has several users. They also share every value that it refers to
    key: str | None = None  # among those of `for_each`

    @property
    def address(self) -> str:
        """As Terraform writes it."""
        words = self.block.labels if self.block.type == "resource" else [self.block.type, *self.block.labels]
        return ".".join(words) + (f'["{self.key}"]' if self.key and UNKNOWN_TEXT not in self.key else "")

    def sharing(self, what: str) -> Body:
        """With several users, unless `what` is empty."""
        if self.shared_as or not what:
            return self
        return self._replace(shared_as=what, scope=self.scope._replace(others=self.names_for(what)))

    def get(self, name: str) -> Item | None:
        """An attribute's value; None if it is not written, or null."""
        attribute = self.block.attributes.get(name)
        if attribute is None:
            return None
        what = self.in_module or self.shared_as
        source = shared(attribute.key_span.source, what) if what else None
        item = self.evaluator.value(attribute.expression(source), self.scope)
        return None if item.kind == "null" else item

    def text(self, name: str) -> str:
        """An attribute that is a known scalar; else the empty string."""
        return values.known_text(self.get(name))

    def written(self, name: str) -> str:
        """An attribute's expression as it stands in the file."""
        attribute = self.block.attributes.get(name)
        return attribute.span.text if attribute else ""

    def mapping(self, *names: str) -> Item:
        """Those of these attributes that are set."""
        found = ((name, self.get(name)) for name in names)
        return Item.mapping(Member(name, item, self.block.attributes[name].key_span) for name, item in found if item)

    def nested(self, name: str | None = None) -> Iterator[Body]:
        """The blocks of one type, or of any, with those that `dynamic` makes."""
        for block in self.block.blocks:
            is_dynamic = block.type == "dynamic" and block.labels
            if name not in (None, block.labels[0] if is_dynamic else block.type):
                continue
            inner = self._replace(block=block)
            if not is_dynamic:
                yield inner
                continue
            for instance in inner.instances(inner.written("iterator") or block.labels[0]):
                contents = (
                    one._replace(type=block.labels[0], labels=block.labels[1:]) for one in block.of_type("content")
                )
                yield from (instance._replace(block=content) for content in contents)

    def instances(self, iterator: str = "each") -> list[Body]:
        """One for each key of `for_each`. A block with `count` has one, whose index is unknown, or none."""
        if "for_each" not in self.block.attributes:
            is_off = self.text("count") == "0" and not self.written("count").startswith("var.")
            return [] if is_off else [self]
        collection = self.get("for_each") or Item.sequence([])
        is_left_to_callers = iterator == "each" and self.written("for_each").startswith("var.")
        if collection.kind not in ("mapping", "list") or (values.is_empty(collection) and is_left_to_callers):
            collection = values.unknown()
        entries = values.entries(collection)
        body = self.sharing("a block with for_each" if len(entries) > 1 else "")
        return [
            body._replace(
                scope=body.scope.adding({iterator: Item.mapping([Member("key", key), Member("value", value)])}),
                key=str(key.scalar),
            )
            for key, value in entries
        ]
