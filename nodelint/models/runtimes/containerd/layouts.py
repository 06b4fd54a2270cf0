"""The places of containerd's keys in each config version, and paths through Item trees."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache

from nodelint.core.data import table
from nodelint.core.items import Item, Member
from nodelint.core.source import Span

Path = tuple[str, ...]

OLD = ("plugins", "io.containerd.grpc.v1.cri")
RUNTIME = ("plugins", "io.containerd.cri.v1.runtime")
IMAGES = ("plugins", "io.containerd.cri.v1.images")
CRI_TABLES = (OLD, RUNTIME, IMAGES)
RUNTIMES = (*OLD, "containerd", "runtimes")
RUNC = "io.containerd.runc.v2"


def parse_path(text: str) -> Path:
    """A path as rules/containerd/ writes it."""
    first, *rest = text.split("/")
    return (*{"OLD": OLD, "RUNTIME": RUNTIME, "IMAGES": IMAGES}.get(first, (first,)), *rest)


@cache
def moves(version: int) -> dict[Path, Path]:
    """What went where in that config version. A key comes before the table that holds it."""
    listed = table("containerd/layouts")[f"version_{version}"]["moves"]
    return {parse_path(old): parse_path(new) for old, new in listed.items()}


@lru_cache(maxsize=1024)
def forward(path: Path, version: int) -> Path:
    """Where that config version keeps a key of the version before."""
    return next((new + path[len(old) :] for old, new in moves(version).items() if is_under(path, old)), path)


@lru_cache(maxsize=1024)
def backward(path: Path, version: int) -> Path:
    """Where the version before keeps a key of that config version."""
    return next((old + path[len(new) :] for old, new in moves(version).items() if is_under(path, new)), path)


def full_name(plugin: str) -> str:
    """The name that 2.x gives to a plugin of a version 1 file."""
    if "." in plugin:
        return plugin
    usual = "service.v1" if plugin.endswith("-service") else "grpc.v1"
    return f"io.containerd.{table('containerd/layouts')['short_names']['types'].get(plugin, usual)}.{plugin}"


def is_under(path: Path, top: Path) -> bool:
    return path[: len(top)] == top


def leaves(item: Item, path: Path = ()) -> Iterator[tuple[Path, Item]]:
    """Every value that is no table."""
    if item.kind != "mapping":
        yield path, item
    for member in item.members:
        yield from leaves(member.value, (*path, member.key))


def walk(item: Item, path: Path = ()) -> Iterator[tuple[Path, Item, Span | None]]:
    """Every value below an item, with the span of its key."""
    for key, value, key_span in item.members or _entries(item):
        inner = (*path, key)
        yield inner, value, key_span
        if value.members or value.items:
            yield from walk(value, inner)


def matching(item: Item, pattern: Path, start: Path = ()) -> list[tuple[Path, Item]]:
    """The values at a path in which `*` stands for any key, or any entry of a list."""
    found = [(start, item)]
    for wanted in pattern:
        found = [
            ((*path, member.key), member.value)
            for path, outer in found
            for member in outer.members or _entries(outer)
            if wanted == "*" or member.key == wanted
        ]
    return found


def _entries(item: Item) -> list[Member]:
    """A list's values, with their indexes as keys."""
    return [Member(str(index), inner) for index, inner in enumerate(item.items)]


def replaced(tree: Item, path: Path, value: Item | None) -> Item:
    """The tree with another value at a path, or without that key."""
    member = tree.member(path[0])
    if len(path) > 1:
        if member is None and value is None:
            return tree
        below = member.value if member and member.value.kind == "mapping" else Item.mapping([])
        value = replaced(below, path[1:], value)
    members = {one.key: one for one in tree.members}
    if value is None:
        members.pop(path[0], None)
    else:
        members[path[0]] = Member(path[0], value, member.key_span if member else None)
    return tree.replace(members=list(members.values()))
