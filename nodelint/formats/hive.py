"""Reads the keys that matter from an offline SYSTEM hive, through regipy."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from nodelint.core.errors import Unreadable
from nodelint.core.source import File
from nodelint.formats import reg

Values = list[tuple[str, int, str]]

_TYPES = {"REG_SZ": reg.STRING, "REG_EXPAND_SZ": reg.EXPANDABLE, "REG_DWORD": reg.DWORD, "REG_MULTI_SZ": reg.STRINGS}
_MOST_SUBKEYS = 50_000


def is_hive(file: File) -> bool:
    return file.data.startswith(b"regf")


def has_unwritten_changes(file: File) -> bool:
    """Its two sequence numbers differ while changes are in its log files alone."""
    return file.data[4:8] != file.data[8:12]


def read(file: File, keys: Sequence[str]) -> dict[str, Values]:
    """The values of these keys of the current control set. A `*` stands for any name. Raises Unreadable."""
    try:
        from regipy.registry import RegistryHive
    except ImportError as error:
        raise Unreadable(file.name, "a hive needs regipy: pip install regipy, or give an export") from error
    logging.getLogger("regipy").addHandler(logging.NullHandler())
    try:
        # regipy takes only a path, and the file may come from standard input.
        with tempfile.TemporaryDirectory() as folder:
            with open(os.path.join(folder, "SYSTEM"), "wb") as stream:
                stream.write(file.data)
            root = RegistryHive(stream.name).root  # type: ignore[no-untyped-call, unused-ignore]
        select = {name.lower(): data for _, key in _find(root, ["Select"]) for name, _, data in _values(key)}
        if "current" in select:
            control_set = f"ControlSet{int(select['current']):03}"
            found = (one for key in keys for one in _find(root, [control_set, *key.split("\\")]))
            return {"\\".join(path[1:]): _values(key) for path, key in found}
    except Exception as error:  # regipy has no one type for a damaged hive
        raise Unreadable(file.name, f"the hive is damaged ({type(error).__name__})") from error
    raise Unreadable(file.name, "it is not the SYSTEM hive")


def _find(key: Any, path: Sequence[str]) -> Iterator[tuple[list[str], Any]]:
    if not path:
        yield [], key
        return
    for _, subkey in zip(range(_MOST_SUBKEYS), key.iter_subkeys() if key.subkey_count else ()):
        if path[0].lower() in ("*", subkey.name.lower()):
            yield from (([subkey.name, *rest], found) for rest, found in _find(subkey, path[1:]))


def _values(key: Any) -> Values:
    return [
        (value.name, _TYPES[value.value_type], "\n".join(data) if isinstance(data, list) else str(data))
        for value in key.iter_values(trim_values=False)
        if value.value_type in _TYPES and not isinstance(data := value.value, bytes)
    ]
