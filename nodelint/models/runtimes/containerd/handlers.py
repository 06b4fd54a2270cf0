"""The runtime handlers that CRI offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Optional

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.values import UNKNOWN, Setting
from nodelint.formats.decode import UnknownKey, WrongType
from nodelint.models.runtimes.containerd.config import Config
from nodelint.models.runtimes.containerd.decoders import decoder_for, outspelt
from nodelint.models.runtimes.containerd.layouts import OLD, RUNC, RUNTIMES, Path

LINUX_V1 = "io.containerd.runtime.v1.linux"
_GENERIC_OPTIONS = {"TypeUrl": "string", "ConfigPath": "string"}
_LEGACY_TABLES = {"untrusted": "untrusted_workload_runtime", "default": "default_runtime"}
# Makes a setting of a value, its path, and what stands for an absent one.
Judge = Callable[[Optional[Item], Path, object], Setting]


class Handler(NamedTuple):
    name: str
    path: Path  # of its table, among the effective settings
    table: Item
    options: Item  # under their real names
    runtime_type: Setting
    systemd_cgroup: Setting
    binary_name: Setting
    unknown_options: list[UnknownKey]
    wrong_options: list[WrongType]
    shim_path: Item | None  # its runtime_path, if that is set and the release heeds it

    @property
    def span(self) -> Span | None:
        """None for a built-in runtime that no file names."""
        return self.table.span

    @property
    def is_runc(self) -> bool:
        """Whether runc's shim runs it, and so takes its cgroup driver from SystemdCgroup."""
        return self.runtime_type.value in (RUNC, "io.containerd.runc.v1")

    @property
    def is_gvisor(self) -> bool:
        return bool(self.runtime_type.value == "io.containerd.runsc.v1")

    @property
    def is_kata(self) -> bool:
        return str(self.runtime_type.value).startswith("io.containerd.kata")

    @property
    def is_for_windows(self) -> bool:
        return ".runhcs." in str(self.runtime_type.value)


def legacy_table(config: Config, name: str) -> Item | None:
    """The table of 1.x that defines the runtime `default` or `untrusted`, if it is in use."""
    table = config.tree.get(*OLD, "containerd", _LEGACY_TABLES[name])
    return table if table and table.value("runtime_type") else None


def load(config: Config, judged: Judge) -> dict[str, Handler]:
    path = config.facts.place(RUNTIMES)
    declared = config.tree.get(*path) or Item.mapping([])
    tables = {member.key: ((*path, member.key), member.value) for member in declared.members}
    for name, key in _LEGACY_TABLES.items():
        if table := legacy_table(config, name):
            tables[name] = ((*OLD, "containerd", key), table)
    return {name: _runtime(config, judged, name, *found) for name, found in tables.items()}


def _runtime(config: Config, judged: Judge, name: str, path: Path, table: Item) -> Handler:
    facts, decoder = config.facts, decoder_for(config.facts)
    runtime_type = judged(table.get("runtime_type"), (*path, "runtime_type"), "")
    # Without a type, runc's options are the ones that were meant.
    fields = facts.option_fields(table.value("runtime_type") or RUNC)
    given, place = table.get("options") or Item.mapping([]), (*path, "options")
    options = decoder.decode(given, fields or _GENERIC_OPTIONS, place) or Item.mapping([])
    unknown = [key for key in decoder.unknown if fields or key.member.key in facts.fields]
    if decoder.merges_maps:
        for repeated in decoder.repeated:
            decoder.decode(repeated.lost.value, (fields or _GENERIC_OPTIONS)[repeated.path[-1]], repeated.path)

    def option(key: str, zero: object) -> Setting:
        is_wrong = any(wrong.path[-1] == key for wrong in decoder.wrong)
        return UNKNOWN if is_wrong else judged(options.get(key), place, zero)

    systemd_cgroup = option("SystemdCgroup", False)
    if runtime_type.value == LINUX_V1 and table.get("options") is None:
        systemd_cgroup = judged(config.tree.get(*OLD, "systemd_cgroup"), (*OLD, "systemd_cgroup"), False)
    binary_name, unknown = option("BinaryName", ""), unknown + outspelt(decoder)
    has_shim_path = table.value("runtime_path") and not facts.has("ignores-runtime-path")
    shim_path = table.get("runtime_path") if has_shim_path else None
    return Handler(
        name, path, table, options, runtime_type, systemd_cgroup, binary_name, unknown, decoder.wrong, shim_path
    )
