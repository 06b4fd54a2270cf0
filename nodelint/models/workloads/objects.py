"""The Kubernetes objects in a manifest: several documents, lists and the output of `kubectl get` alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.formats import json, yaml

NOTHING = Item.of(None)


class Object(NamedTuple):
    kind: str
    group: str  # empty for the core API
    root: Item
    file: File

    @property
    def type(self) -> str:
        return f"{self.group}/{self.kind}" if self.group else self.kind

    @property
    def name(self) -> str:
        return text(self.root, "metadata", "name") or text(self.root, "metadata", "generateName")

    @property
    def namespace(self) -> str:
        return text(self.root, "metadata", "namespace")

    @property
    def span(self) -> Span | None:
        return (at(self.root, "metadata", "name") if self.name else self.root).span or self.root.span

    @property
    def subject(self) -> str:
        return f"{self.file.name}: {self}"

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def at(item: Item, *path: str) -> Item:
    """The value at a path; null if there is none."""
    return item.get(*path) or NOTHING


def text(item: Item, *path: str) -> str:
    found = at(item, *path)
    return found.scalar if found.kind == "string" else ""


def entries(item: Item, *path: str) -> Sequence[Item]:
    return at(item, *path).items


def pairs(item: Item, *path: str) -> dict[str, Item]:
    return {member.key: member.value for member in at(item, *path).members}


def labels(item: Item, *path: str) -> dict[str, str]:
    return {key: str(value.scalar) for key, value in pairs(item, *path).items()}


def read(file: File) -> Iterator[Object]:
    """Raises ParseError, after the objects that come before the fault."""
    for document in _documents(file):
        yield from _objects(document, file)


def _documents(file: File) -> Iterator[Item]:
    if not yaml.is_json(file):
        return yaml.documents(file)
    try:
        return iter(json.documents(file))
    except ParseError as error:
        # kubectl reads YAML in brackets too.
        try:
            return iter(list(yaml.documents(file)))
        except ParseError:
            raise error from None


def _objects(root: Item, file: File, kind: str = "", version: str = "") -> Iterator[Object]:
    """The items of a typed list, such as a PodList, do not repeat their kind."""
    kind, version = text(root, "kind") or kind, text(root, "apiVersion") or version
    if kind.endswith("List") and root.get("items"):
        for item in entries(root, "items"):
            yield from _objects(item, file, kind.removesuffix("List"), version)
    elif kind:
        yield Object(kind, version.rpartition("/")[0], root, file)
