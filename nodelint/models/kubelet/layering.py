"""Lays the main file, the defaults and the drop-ins over each other, as the kubelet does before it applies its flags.

The values are kept by the dotted path of each leaf field. One that is absent has its zero value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from nodelint.core.items import Item, Member, merge, overriding
from nodelint.formats.decode import WrongType
from nodelint.models.kubelet.documents import AnyCaseDecoder, Document
from nodelint.models.kubelet.gates import Gates
from nodelint.models.kubelet.tables import Tables

Values = dict[str, Item]


class Layering:
    def __init__(self, tables: Tables, flag_gates: Item | None) -> None:
        self.tables = tables
        self.values: Values = {}
        self.wrong: list[WrongType] = []  # in the merged drop-ins
        self._flag_gates = flag_gates
        self._defaults = tables.behaviour["defaults"]

    def start_without_file(self) -> None:
        """The flags' own defaults, which are older than the file's and less safe."""
        self.values = {path: Item.of(value) for path, value in self._defaults["without_config"].items()}
        self._fill_defaults(gate_maps=())

    def start_with(self, main: Item, locate: Callable[[str], str]) -> None:
        """`locate` takes a relative path from the file's folder."""
        self.values = dict(self._leaves(main))
        for path, item in self.values.items():
            if (default := self.tables.leaves[path].get("default")) is not None and item.overrode is None:
                self.values[path] = item.replace(overrode=Item.of(default))
        self._fill_defaults(gate_maps=(self._flag_gates, self.values.get("featureGates")))
        for path in self._defaults["relative_to_file"]:
            if (written := self.values.get(path)) and written.span and written.scalar:
                self.values[path] = written.replace(scalar=locate(written.scalar))
        defaults, own = Item.of(self.tables.leaves["evictionHard"]["default"]), self.values.get("evictionHard")
        if own is None or self._value("mergeDefaultEvictionSettings"):
            self.values["evictionHard"] = merge(defaults, own).replace(overrode=None) if own else defaults

    def apply(self, drop_ins: Sequence[Document]) -> None:
        if self.tables.has("drop-ins-get-defaults-again"):
            self._patch_the_document(drop_ins)
        else:
            self._decode_onto_the_struct(drop_ins)

    def _patch_the_document(self, drop_ins: Sequence[Document]) -> None:
        # The config is written out as JSON first, which leaves out what is empty and no pointer.
        before = {path: self.values.get(path) or Item.of(self.tables.zero(path)) for path in self.tables.leaves}
        merged = nest({path: item for path, item in before.items() if not self._is_omitted(path, item)})
        for drop_in in drop_ins:
            merged = _merge_patch(merged, drop_in.root)
        self.values = dict(self._leaves(self._decode(merged, {})))
        self._fill_defaults(gate_maps=(self._flag_gates, self.values.get("featureGates")))
        for path, item in self.values.items():
            if item.span is None and item.overrode is None and before[path].span:
                self.values[path] = item.replace(overrode=before[path])

    def _decode_onto_the_struct(self, drop_ins: Sequence[Document]) -> None:
        patch = Item.mapping([])
        for drop_in in drop_ins:
            patch = _merge_patch(patch, drop_in.root)
        go_names = {path: entry["go_name"] for path, entry in self.tables.fields.items() if "go_name" in entry}
        for path, item in self._leaves(self._decode(patch, go_names)):
            earlier = self.values.get(path)
            self.values[path] = _decoded_onto(earlier, item) if earlier else item

    def _decode(self, merged: Item, go_names: dict[str, str]) -> Item:
        decoder = AnyCaseDecoder(go_names)
        decoded = decoder.decode(merged, self.tables.schema)
        self.wrong = decoder.wrong
        return decoded or Item.mapping([])

    def _is_omitted(self, path: str, item: Item) -> bool:
        type_ = self.tables.leaves[path]["type"]
        is_always_written = type_.startswith(("*", "duration", "quantity")) or path == "logging.verbosity"
        return item.kind == "null" or not (is_always_written or item.plain())

    def _leaves(self, item: Item, prefix: str = "") -> Iterator[tuple[str, Item]]:
        for key, value, _ in item.members:
            if value.kind == "null":
                continue
            if entry := self.tables.leaves.get(prefix + key):
                yield prefix + key, _without_nulls(value, entry["type"])
            elif value.kind == "mapping":
                yield from self._leaves(value, f"{prefix}{key}.")
            else:  # a placeholder for a whole struct
                yield from ((path, value) for path in self.tables.leaves_in(prefix + key))

    def _fill_defaults(self, gate_maps: Sequence[Item | None]) -> None:
        if self._is_unset("nodeStatusReportFrequency") and not self._is_unset("nodeStatusUpdateFrequency"):
            self.values["nodeStatusReportFrequency"] = self.values["nodeStatusUpdateFrequency"].replace(overrode=None)
        if self._is_unset("serializeImagePulls") and self._value("maxParallelImagePulls") > 1:
            self.values["serializeImagePulls"] = Item.of(False)
        defaults = {path: entry["default"] for path, entry in self.tables.leaves.items() if "default" in entry}
        del defaults["evictionHard"]
        gates = Gates(self.tables, *gate_maps)
        for path, default in self._defaults["with_gate"].items():
            if path in self.tables.leaves and not gates.is_off(self.tables.validation["needs_gate"][path]):
                defaults[path] = default
        for path, default in defaults.items():
            if self._is_unset(path) or (path == "podPidsLimit" and self._value(path) < default):
                written, self.values[path] = self.values.get(path), Item.of(default)
                self.values[path].overrode = written and written.replace(overrode=None)

    def _is_unset(self, path: str) -> bool:
        """Go cannot tell a zero from nothing, except behind a pointer."""
        item = self.values.get(path)
        if item is None:
            return True
        return not self.tables.leaves[path]["type"].startswith("*") and item.scalar in (0, "", "0s")

    def _value(self, path: str) -> int:
        scalar = self.values[path].scalar if path in self.values else 0
        return scalar if isinstance(scalar, int) else 0


def nest(values: Values) -> Item:
    """The leaves as one tree."""
    groups: dict[str, Values] = {}
    members = []
    for path, item in values.items():
        key, dot, rest = path.partition(".")
        if dot:
            groups.setdefault(key, {})[rest] = item
        else:
            members.append(Member(key, item))
    return Item.mapping([*members, *(Member(key, nest(inner)) for key, inner in groups.items())])


def _merge_patch(base: Item | None, patch: Item) -> Item:
    """RFC 7386. The patch has passed through Go's untyped JSON, where 5.0 has become 5."""
    if patch.kind == "float" and patch.scalar.is_integer():
        patch = patch.replace(kind="integer", scalar=int(patch.scalar))
    if patch.kind != "mapping":
        return patch.replace(overrode=base)
    members = {member.key: member for member in base.members} if base else {}
    for member in patch.members:
        earlier = members.pop(member.key, None)
        if member.value.kind != "null":
            members[member.key] = member._replace(value=_merge_patch(earlier and earlier.value, member.value))
    return patch.replace(members=list(members.values()), overrode=base)


def _decoded_onto(earlier: Item, later: Item) -> Item:
    """Go's decoder keeps a map's other keys, and decodes a list's structs onto those that were at their index."""
    if later.kind == "list":
        reused = [merge(old, new) if new.kind == "mapping" else new for old, new in zip(earlier.items, later.items)]
        later = later.replace(items=[*reused, *later.items[len(reused) :]])
    result = merge(earlier, later) if later.kind == "mapping" else later
    return overriding(result.replace(overrode=later.overrode), earlier)


def _without_nulls(item: Item, type_: str) -> Item:
    """In a list or a map, null gives the element's zero value."""
    if not type_.startswith(("[]", "map")):
        return item
    zero = {"bool": False, "struct": {}, "int32": 0}.get(type_.rpartition("]")[2], "")

    def filled(inner: Item) -> Item:
        return Item.of(zero, inner.span, inner.style) if inner.kind == "null" else inner

    members = [member._replace(value=filled(member.value)) for member in item.members]
    return item.replace(members=members, items=[filled(inner) for inner in item.items])
