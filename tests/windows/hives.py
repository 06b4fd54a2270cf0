"""Writes a small registry hive, since no tool that installs here makes one from nothing."""

import struct
from functools import reduce
from operator import xor

from nodelint.formats import reg

_NONE = 0xFFFFFFFF
_FIRST_CELL = 32


def hive_of(export, current=1):
    """The bytes of a SYSTEM hive with the keys of an export, in the control set of that number."""
    root = {"Select": ({}, [("Current", reg.DWORD, str(current))]), "ControlSet009": ({}, [])}
    for key in export.keys:
        children = root
        for name in [f"ControlSet{current:03}", *key.split("\\")[3:]]:
            children, values = children.setdefault(name, ({}, []))
        values += [(value.name, value.type, value.data.text) for value in export.values(key).values()]
    cells = bytearray()
    _key(cells, "ROOT", root, [], _NONE)
    size = -(-(_FIRST_CELL + len(cells) + 8) // 4096) * 4096
    free = size - _FIRST_CELL - len(cells)
    body = struct.pack("<4sII20x", b"hbin", 0, size) + cells + struct.pack("<i", free).ljust(free, b"\0")
    header = struct.pack(
        "<4sII8xIIIIIII64s", b"regf", 1, 1, 1, 5, 0, 1, _FIRST_CELL, size, 1, "SYSTEM".encode("utf-16-le")
    )
    header = header.ljust(508, b"\0")
    return (header + struct.pack("<I", reduce(xor, struct.unpack("<127I", header)))).ljust(4096, b"\0") + body


def _cell(cells, content):
    offset, size = _FIRST_CELL + len(cells), -(-(len(content) + 4) // 8) * 8
    cells += (struct.pack("<i", -size) + content).ljust(size, b"\0")
    return offset


def _key(cells, name, children, values, parent):
    offset = _cell(cells, bytes(76 + len(name)))
    below = [(child, _key(cells, child, *children[child], offset)) for child in sorted(children, key=str.upper)]
    index = struct.pack("<2sH", b"lf", len(below)) + b"".join(struct.pack("<I4s", at, n.encode()) for n, at in below)
    keys_at = _cell(cells, index) if below else _NONE
    listed = b"".join([struct.pack("<I", _value(cells, *value)) for value in values])
    values_at = _cell(cells, listed) if values else _NONE
    flags = 0x2C if parent == _NONE else 0x20
    fields = (parent, len(below), 0, keys_at, _NONE, len(values), values_at, _NONE, _NONE)
    record = struct.pack("<2sH12x9I20xHH", b"nk", flags, *fields, len(name), 0) + name.encode()
    start = offset - _FIRST_CELL + 4
    cells[start : start + len(record)] = record
    return offset


def _value(cells, name, type_, text):
    if type_ == reg.DWORD:
        data = struct.pack("<I", int(text))
    elif type_ in reg.TEXT_TYPES:
        data = (text.replace("\n", "\0") + "\0" * (2 if type_ == reg.STRINGS else 1)).encode("utf-16-le")
    else:
        data = bytes.fromhex(text)
    is_inline = len(data) <= 4
    size, at = (len(data) | 1 << 31, int.from_bytes(data, "little")) if is_inline else (len(data), _cell(cells, data))
    return _cell(cells, struct.pack("<2sHIIIH2x", b"vk", len(name), size, at, type_, 1) + name.encode())
