"""Reads struct definitions from the type information that the Go runtime keeps in every x86-64 ELF program."""

from __future__ import annotations

import re
import struct
from pathlib import Path
from typing import NamedTuple

SCALARS = {
    1: "bool",
    2: "int64",
    5: "int32",
    6: "int64",
    9: "uint16",
    10: "uint32",
    11: "uint64",
    14: "float64",
    24: "string",
}
MAP, POINTER, SLICE, STRUCT = 21, 22, 23, 25
# Offsets in internal/abi.Type, and of what follows it for a composite type.
KIND, NAME, EXTRA = 23, 40, 48
HAS_LEADING_STAR = 2


class Field(NamedTuple):
    go_name: str
    tag: str
    type: int


class GoProgram:
    """Types are named by their address."""

    def __init__(self, path: Path) -> None:
        self.data = bytearray(path.read_bytes())
        (table,), (size, count, names) = self._unpack("Q", 0x28), self._unpack("3H", 0x3A)
        headers = [self._unpack("2I4Q", table + size * index) for index in range(count)]
        self.sections = {self._text(headers[names][4] + header[0]): header[3:] for header in headers}
        # In a position-independent program the pointers stand in relocations.
        for name in (".rela", ".rela.dyn"):
            _, start, size = self.sections.get(name, (0, 0, 0))
            for address, _, value in struct.iter_unpack("<3Q", bytes(self.data[start : start + size])):
                struct.pack_into("<Q", self.data, self._offset(address), value)
        address, start, size = self.sections.get(".typelink") or self.sections[".data.rel.ro.typelink"]
        # runtime.moduledata holds the start of the types seven words before its slice of that section.
        (self.base,) = self._unpack("Q", self.data.index(struct.pack("<3Q", address, size // 4, size // 4)) - 56)
        self.pointers = [self.base + offset for offset in self._unpack(f"{size // 4}i", start)]

    def find(self, name: str) -> int:
        return next(self.element(t) for t in self.pointers if self.kind(t) == POINTER and self.name(t) == f"*{name}")

    def kind(self, type_: int) -> int:
        return self.data[self._offset(type_) + KIND] & 31

    def name(self, type_: int) -> str:
        place = self._offset(type_)
        name, _ = self._name(self.base + self._unpack("i", place + NAME)[0])
        return name[1:] if self.data[place + 20] & HAS_LEADING_STAR else name

    def element(self, type_: int) -> int:
        return self._unpack("Q", self._offset(type_) + EXTRA + (8 if self.kind(type_) == MAP else 0))[0]

    def fields(self, type_: int) -> list[Field]:
        first, count = self._unpack("2Q", self._offset(type_) + EXTRA + 8)
        entries = (self._unpack("2Q", self._offset(first) + 24 * index) for index in range(count))
        return [Field(*self._name(name), field_type) for name, field_type in entries]

    def _name(self, address: int) -> tuple[str, str]:
        """A name and its JSON tag."""
        place = self._offset(address)
        name, after = self._counted(place + 1)
        tag = re.search(r'json:"([^"]*)"', self._counted(after)[0]) if self.data[place] & 2 else None
        return name, tag[1] if tag else ""

    def _counted(self, place: int) -> tuple[str, int]:
        length = self.data[place]
        if length > 127:
            place += 1
            length = length - 128 + (self.data[place] << 7)
        return self.data[place + 1 : place + 1 + length].decode(), place + 1 + length

    def _offset(self, address: int) -> int:
        return next(
            at + address - start for start, at, size in self.sections.values() if 0 < start <= address < start + size
        )

    def _text(self, place: int) -> str:
        return self.data[place : self.data.index(0, place)].decode()

    def _unpack(self, layout: str, place: int) -> tuple[int, ...]:
        return struct.unpack_from("<" + layout, self.data, place)
