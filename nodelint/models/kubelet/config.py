"""The effective KubeletConfiguration: flags over drop-ins over the main file over the defaults."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from nodelint.core.items import Item, Member, merge, overriding
from nodelint.core.unknown import holds_unknown, may_gain_keys
from nodelint.core.values import UNKNOWN, Setting, spell
from nodelint.formats.decode import WrongType
from nodelint.models.kubelet.arguments import Arguments
from nodelint.models.kubelet.files import ConfigFiles
from nodelint.models.kubelet.gates import Gates
from nodelint.models.kubelet.layering import Layering, nest
from nodelint.models.machine import Machine


class Config:
    """Fields are named by their dotted path."""

    def __init__(self, machine: Machine, arguments: Arguments, files: ConfigFiles) -> None:
        self.tables = arguments.tables
        self._arguments = arguments
        self._files = files
        self._hides_flags = machine.tree.is_excerpt and not arguments.launch.complete
        self._items: dict[str, Item | None] = {}
        flag_gates = arguments.item("feature-gates")
        layering = Layering(self.tables, flag_gates)
        if files.main and files.main.decoded:
            layering.start_with(files.main.decoded, lambda path: _beside(machine, files.config.value, path))
        else:
            layering.start_without_file()
        if files.folder.value:
            layering.apply([drop_in for drop_in in files.drop_ins if drop_in.decoded])
        self.wrong_types: list[WrongType] = [*(files.main.decoder.wrong if files.main else ()), *layering.wrong]
        self.from_files = layering.values
        self._values = dict(layering.values)
        for path in self._values.keys() & self.tables.behaviour["defaults"]["reset_by_flag_parser"]:
            self._values[path] = Item.of(False).replace(overrode=self._values[path])
        for path, flag in self.tables.flag_of.items():
            if (item := arguments.item(flag)) and not (self.tables.flags[flag]["type"] == "ip" and not item.scalar):
                self._values[path] = self._flag_over(path, item)
        self.gates = Gates(self.tables, self._values.get("featureGates"))

    @cached_property
    def is_base_known(self) -> bool:
        """Whether it is known what lies under the drop-ins: the main file, or that there is none."""
        launch = self._arguments.launch
        return not launch.pending and (not self._files.is_main_unseen if self._files.config.value else launch.complete)

    @cached_property
    def are_files_known(self) -> bool:
        """Whether nothing unseen can lie over the files that were read."""
        flags = (name for name in ("config", "config-dir") if name in self.tables.flags)
        return not self._files.are_drop_ins_unseen and all(map(self._arguments.is_known, flags))

    def is_known(self, path: str) -> bool:
        return self._is_settled(path) and not (path in self._values and holds_unknown(self._values[path].plain()))

    def _is_settled(self, path: str) -> bool:
        """Whether every layer that could set a field is in sight."""
        flag = self.tables.flag_of.get(path)
        if flag and not self._arguments.is_known(flag):
            return False
        if flag and self._arguments.uses_of(flag) and path != "featureGates":
            return True
        if not self.are_files_known or path in self._mistyped:
            return False
        item = self._values.get(path)
        if flag and self._hides_flags and not (item and item.span):
            return False
        if not (item and item.span) and self._files.main and may_gain_keys(self._files.main.file.text):
            return False
        return self.is_base_known or bool(item and item.span and item.kind != "mapping")

    def item(self, path: str) -> Item | None:
        """A field's value; None if that is unknown, or if this release has no such field."""
        if path not in self._items:
            self._items[path] = self._find(path)
        return self._items[path]

    def known_entries(self, path: str) -> list[Member]:
        """Of a map, also where others are unknown: a bootstrapper computes the CPU, and the owner sets the memory."""
        item = self._values.get(path) if self._is_settled(path) else None
        return [one for one in (item.members if item else ()) if not holds_unknown([one.key, one.value.plain()])]

    def _find(self, path: str) -> Item | None:
        if path in self.tables.leaves or path in self.tables.flag_of:
            return (self._values.get(path) or Item.of(self.tables.zero(path))) if self.is_known(path) else None
        parent, _, key = path.rpartition(".")
        if parent in self.tables.leaves:
            holder = self.item(parent)
            return holder and holder.get(key)
        inside = {leaf[len(path) + 1 :]: self.item(leaf) for leaf in self.tables.leaves_in(path)}
        known = {leaf: item for leaf, item in inside.items() if item}
        return _struct(known) if inside and len(known) == len(inside) else None

    def value(self, path: str) -> Any:
        """The plain value; None if it is unknown."""
        item = self.item(path)
        return item.plain() if item else None

    def setting(self, *path: str) -> Setting:
        """A field, or an entry of a map. Its value is None if there is none."""
        field, keys = self.split(path)
        if field not in self.tables.fields and field not in self.tables.flag_of:
            return Setting()
        item = self._values.get(field) if keys and self._is_settled(field) else None
        item = item if item and item.get(*keys) else self.item(field)
        return Setting.of(item.get(*keys)) if item else UNKNOWN

    def split(self, path: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
        """The field that a path leads to, and the keys inside it."""
        for length in range(1, len(path)):
            if (field := ".".join(path[:length])) in self.tables.leaves:
                return field, path[length:]
        return ".".join(path), ()

    def gate(self, name: str) -> Setting:
        is_settled = "locked" in self.tables.gates.get(name, {"locked": True})
        member = self.gates.members.get(name)
        is_flagged = member is not None and member.value.style == "flag" and self._arguments.is_known("feature-gates")
        return self.gates.setting(name) if is_settled or is_flagged or self.is_known("featureGates") else UNKNOWN

    def name(self, path: str) -> str:
        """What a message calls a field: with its flag, where that sets it."""
        flag = self.tables.flag_of.get(path)
        return f"{path} (--{flag})" if flag and self._arguments.uses_of(flag) else path

    def shown(self, path: str) -> str:
        """A field with its value, for a message."""
        item = self.item(path) or Item.of(None)
        return f"{self.name(path)} is {spell(item.plain())}{'' if item.span else ' by default'}"

    @cached_property
    def _mistyped(self) -> set[str]:
        """The leaves that hold, or lie in, a value of the wrong type."""
        fields = {self.split(wrong.path)[0] for wrong in self.wrong_types}
        return {leaf for leaf in self.tables.leaves for field in fields if f"{leaf}.".startswith(f"{field}.")}

    def _flag_over(self, path: str, item: Item) -> Item:
        earlier = self._values.get(path)
        if earlier is None:
            return item
        if path == "logging.vmodule":
            return item.replace(items=[*earlier.items, *item.items], overrode=earlier)
        return merge(earlier, item).replace(overrode=earlier) if path == "featureGates" else overriding(item, earlier)


def _beside(machine: Machine, config: str, path: str) -> str:
    # On Windows, resolvConf takes this word in place of a file.
    return path if machine.is_windows and path == "Host" else machine.tree.beside(config, path)


def _struct(leaves: dict[str, Item]) -> Item:
    """A struct stands where a value in it was last set, and overrode what its fields did."""
    written = [item for item in leaves.values() if item.span]
    span = next((item.span for item in written if item.style == "flag"), written[0].span if written else None)
    history = None
    for path, item in leaves.items():
        if item.overrode and item.overrode.plain() != item.plain():
            history = nest({path: item.overrode}).replace(span=item.overrode.span, overrode=history)
    return nest(leaves).replace(span=span, overrode=history)
