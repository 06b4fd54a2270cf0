"""Values that are written down, or are defaults, and that a later layer silently drops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from nodelint.core.findings import locate
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.models.kubelet.config import Config
from nodelint.models.kubelet.flag_values import render


class DroppedValues(NamedTuple):
    flag: str
    field: str
    at: Span | None
    lost: str  # in the flag's syntax
    places: Sequence[Span | None]  # of what is lost
    where: str
    merged: Any  # the flag's value with nothing lost
    is_minor_default: bool


def to_flags(config: Config) -> Iterator[DroppedValues]:
    for field, flag in config.tables.flag_of.items():
        type_ = config.tables.flags[flag]["type"]
        item = config.item(field) if type_ in ("taints", "thresholds", "mapStringString", "one-pair") else None
        # An empty flag is there to clear the value.
        if item is None or item.style != "flag" or not item.plain():
            continue
        kept = _entries(item)
        lost: dict[str, Item] = {}
        earlier, file_value = item.overrode, config.from_files.get(field)
        while earlier is not None and earlier.style == "flag":
            lost |= _entries(earlier)
            earlier = earlier.overrode
        where = "an earlier use of the flag" if lost.keys() - kept.keys() else "the config file"
        lost = {**(_entries(file_value) if file_value else {}), **lost}
        if lost := {key: entry for key, entry in lost.items() if key not in kept and entry.span}:
            text = render(_plain(lost, type_), type_)
            places = [entry.span for entry in lost.values()]
            is_generated = all((place := locate(span)) and place.predicted for span in places)
            is_minor = is_generated and lost.keys() <= {"pid", "ephemeral-storage"}
            yield DroppedValues(flag, field, item.span, text, places, where, _plain({**kept, **lost}, type_), is_minor)


def _entries(item: Item) -> dict[str, Item]:
    taints = {f"{taint.value('key')}:{taint.value('effect')}": taint for taint in item.items}
    return taints or {member.key: member.value for member in item.members}


def _plain(entries: dict[str, Item], type_: str) -> Any:
    values = {key: entry.plain() for key, entry in entries.items()}
    return list(values.values()) if type_ == "taints" else values


def default_thresholds(config: Config) -> dict[str, str]:
    """The defaults that a written evictionHard leaves out, less those that a flag takes from the file."""
    item, in_files = config.item("evictionHard"), config.from_files.get("evictionHard")
    if item is None or item.span is None:
        return {}
    written = {member.key for member in in_files.members if member.value.span} if in_files and item.members else set()
    given = {member.key.lower() for member in item.members} | {key.lower() for key in written}
    # A soft threshold evicts for that signal too.
    given |= {signal.lower() for signal in config.value("evictionSoft") or ()}
    defaults = config.tables.leaves["evictionHard"]["default"]
    return {signal: amount for signal, amount in defaults.items() if signal.lower() not in given}
