"""TOML files as CRI-O and the containers libraries decode them, and what is wrong with one."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping, Sequence

from nodelint.core.data import table
from nodelint.core.items import Item, Member, ParseError, merge
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.core.source import File
from nodelint.core.values import spell
from nodelint.formats import toml
from nodelint.formats.decode import Decoder, Type, UnknownKey, WrongType, describe
from nodelint.models.machine import Machine
from nodelint.models.runtimes.problem import Problem

_TOLERATED = ("byte-order-mark", "reopened-table")
_OF_TOML_1_1 = ("inline-line-break", "inline-break-before-comma", "inline-trailing-comma", "escape-e", "escape-x")


class Document(NamedTuple):
    path: str  # on the node
    root: Item  # without what is unknown or of a wrong type
    syntax_error: Problem | None
    wrong_types: list[WrongType]
    unknown: list[UnknownKey]

    def type_problem(self, wrong: WrongType) -> Problem:
        name = ".".join(wrong.path)
        is_single = wrong.item.kind == "mapping" and isinstance(wrong.expected, list)
        value = "a table" if wrong.item.kind == "mapping" else spell(wrong.item.plain())
        kind = "the string " if wrong.item.kind == "string" else ""
        return Problem(
            f"{name} is {kind}{value}, but must be {describe(wrong.expected)}",
            f"{self.path} {name}",
            wrong.item.span or self.path,
            f"write its header as [[{wrong.path[-1] if len(wrong.path) == 1 else 'registry.mirror'}]]"
            if is_single and isinstance(wrong.expected[0], dict)
            else "",
        )

    @property
    def problems(self) -> list[Problem]:
        return [self.syntax_error] if self.syntax_error else [self.type_problem(one) for one in self.wrong_types]


class _AnyCaseDecoder(Decoder):
    def field_of(self, key: str, fields: Mapping[str, Type]) -> str | None:
        return key.lower() if key.lower() in fields else None


def decode(path: str, file: File, fields: Type, version: Release) -> Document:
    is_newer = version.within(table("crio/facts")["behaviour"]["reads_toml_1_1"])
    try:
        parsed = _parse(file, is_newer)
    except ParseError as error:
        reason = f"{posixpath.basename(path)} is not valid TOML: {error}"
        problem = Problem(reason, path, error.span, depends_on_version=_parses(file, not is_newer))
        return Document(path, Item.of({}), problem, [], [])
    decoder = _AnyCaseDecoder()
    root = decoder.decode(parsed, fields) or Item.of({})
    return Document(path, root, None, decoder.wrong, decoder.unknown)


def _parse(file: File, is_newer: bool) -> Item:
    """The library before TOML 1.1 lets a list replace an earlier value of its key."""
    if is_newer:
        return toml.parse(file, (*_TOLERATED, *_OF_TOML_1_1))
    document = toml.read(file)
    root, pairs = document.root, {pair.span: pair for section in document.sections for pair in section.pairs}
    for deviation in (one for one in document.deviations if one.kind not in _TOLERATED):
        value = toml.value_of(pairs[deviation.span]) if deviation.kind == "repeated-key" else None
        if value is None or value.kind != "list":
            raise ParseError(toml.describe(deviation), deviation.span)
        for key in reversed(deviation.path):
            value = Item.mapping([Member(key, value, deviation.span)], deviation.span)
        root = merge(root, value) if root.get(*deviation.path) else root
    return root


def _parses(file: File, is_newer: bool) -> bool:
    try:
        _parse(file, is_newer)
    except ParseError:
        return False
    return True


def known_files(machine: Machine, paths: Iterable[str]) -> dict[str, File]:
    """Less those that a script changes in a way that cannot be followed."""
    files = {path: machine.tree.read(path) for path in paths}
    return {path: file for path, file in files.items() if file and not machine.provisioning.will_write(path)}


def is_all_read(machine: Machine, paths: Sequence[str]) -> bool:
    tree = machine.tree
    there = [path for path in paths if (not tree.lacks(path) if machine.has_root else tree.exists(path))]
    return len(known_files(machine, there)) == len(there)


def items_at(holder: Item, *path: str) -> list[Item]:
    found = holder.get(*path)
    return list(found.items) if found else []
