"""One release's share of the data in rules/kubelet/.

A history there maps each release in which something changed to its new value; null means that it went.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from nodelint.core.data import table
from nodelint.core.releases import Release
from nodelint.formats.decode import Type

Entry = Mapping[str, Any]


class Tables:
    def __init__(self, release: Release, windows: bool) -> None:
        self.release = release
        self.windows = windows
        self.behaviour = table("kubelet/behaviour")
        self.validation = table("kubelet/validation")
        self._histories = table("kubelet/releases")
        releases = self._histories["releases"]
        self._so_far = set(releases[: releases.index(release.table_minor) + 1])

    def has(self, change: str) -> bool:
        """Whether this release behaves in one of the ways that behaviour.json names."""
        return self.release.within(self.behaviour["changes"][change]["in"])

    def current(self, history: Mapping[str, Any]) -> Any:
        reached = [minor for minor in history if minor in self._so_far]
        return history[reached[-1]] if reached else None

    @cached_property
    def flags(self) -> dict[str, Entry]:
        """Each has a `type`, and may have a `field`, a `short` letter and `deprecated`."""
        flags = {**self._section("flags"), **(self.behaviour["windows"]["flags"] if self.windows else {})}
        if self.has("topology-options-flag-takes-one-pair"):
            flags["topology-manager-policy-options"] = {**flags["topology-manager-policy-options"], "type": "one-pair"}
        return flags

    @cached_property
    def gates(self) -> dict[str, Entry]:
        """Each has a `stage` and a `default`, and may have `locked` and `needs`. All components share them."""
        return self._section("gates")

    @cached_property
    def fields(self) -> dict[str, Entry]:
        """By dotted path. Each has a `type` in Go's notation, and may have a `default` and a `go_name`."""
        fields = self._section("fields")
        if self.windows:
            thresholds = self.current(self.behaviour["defaults"]["windows_eviction"])
            fields["evictionHard"] = {**fields["evictionHard"], "default": thresholds}
        return fields

    @cached_property
    def leaves(self) -> dict[str, Entry]:
        """The fields that hold a value. A list, a map and an optional struct are each one value."""
        plain_structs = {"", *(path for path, entry in self.fields.items() if entry["type"] == "struct")}
        inside = (path for path in self.fields if path.rpartition(".")[0] in plain_structs)
        no_leaves = {*plain_structs, "kind", "apiVersion"}
        return {path: self.fields[path] for path in inside if path not in no_leaves}

    def leaves_in(self, struct: str) -> Sequence[str]:
        return self._leaves_by_struct.get(struct, ())

    @cached_property
    def _leaves_by_struct(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for leaf in self.leaves:
            struct = leaf
            while struct := struct.rpartition(".")[0]:
                found.setdefault(struct, []).append(leaf)
        return found

    @cached_property
    def flag_of(self) -> dict[str, str]:
        """The flag that sets each field."""
        return {entry["field"]: name for name, entry in self.flags.items() if "field" in entry}

    @cached_property
    def schema(self) -> Type:
        """KubeletConfiguration, as `formats.decode` wants it."""
        structs: dict[str, dict[str, Type]] = {"": {}}
        for path, entry in self.fields.items():
            parent, _, name = path.rpartition(".")
            structs.setdefault(parent, {})[name] = _decoder_type(entry["type"], structs.setdefault(path, {}))
        return structs[""]

    def zero(self, path: str) -> Any:
        """The value of a field that has no default and is not set."""
        type_ = self.fields[path]["type"] if path in self.fields else "string"
        if type_.startswith(("[]", "map")):
            return [] if type_.startswith("[]") else {}
        if path in self.behaviour["defaults"]["unset"] or (type_.startswith("*") and type_ != "*bool"):
            return None
        zeros = {"string": "", "bool": False, "*bool": False, "quantity": "0"}
        return "0s" if type_.startswith("duration") else zeros.get(type_, 0)

    def added_in(self, section: str, name: str) -> str | None:
        """The later release that brings a flag, field or gate which this one lacks."""
        history = self._histories[section].get(name, {})
        return next((minor for minor, entry in history.items() if entry and minor not in self._so_far), None)

    def removed_flag(self, name: str) -> Entry | None:
        """What retired.json says of a flag that an earlier release had, with the release in which it is `gone`."""
        gone = self._gone("flags", name)
        entry = {**({"gone": gone[0]} if gone else {}), **table("kubelet/retired")["flags"].get(name, {})}
        return entry if "gone" in entry else None

    def may_have_flag(self, name: str) -> bool:
        """Whether a flag that the tables lack may exist all the same, in a release that they do not describe."""
        return self._may_have((self.removed_flag(name) or {}).get("gone"))

    def may_have_gate(self, name: str) -> bool:
        return self._may_have((self.removed_gate(name) or [None])[0])

    def _may_have(self, gone: str | None) -> bool:
        return self.release.beyond_tables and not (gone and self.release.within(f">={gone}"))

    def removed_gate(self, name: str) -> tuple[str, bool] | None:
        """The release that dropped a gate, and its last default."""
        gone = self._gone("gates", name)
        release, last = (
            (gone[0], gone[1]["default"]) if gone else table("kubelet/retired")["gates"].get(name, (None, 0))
        )
        return (release, last) if release else None

    def _gone(self, section: str, name: str) -> tuple[str, Entry] | None:
        past = [change for change in self._histories[section].get(name, {}).items() if change[0] in self._so_far]
        return (past[-1][0], past[-2][1]) if past and past[-1][1] is None else None

    def _section(self, section: str) -> dict[str, Entry]:
        entries = {}
        for name, history in self._histories[section].items():
            for minor, entry in history.items():
                if minor in self._so_far:
                    entries[name] = entry
        return {name: entry for name, entry in entries.items() if entry}


@cache
def tables_for(release: Release, windows: bool) -> Tables:
    return Tables(release, windows)


def _decoder_type(spelling: str, struct: dict[str, Type]) -> Type:
    if spelling.startswith("[]"):
        return [_decoder_type(spelling[2:], struct)]
    if spelling.startswith("map[string]"):
        return {"*": _decoder_type(spelling.removeprefix("map[string]"), struct)}
    return struct if spelling.endswith("struct") else spelling.replace("float64", "float")
