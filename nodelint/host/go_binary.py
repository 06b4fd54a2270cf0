"""Reads the build information that Go's linker leaves in a program, by seeking: a kubelet is over 100 MB."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from nodelint.host.tree import Tree

_MAGIC = b"\xff Go buildinf:"
_MOST = 256 * 1024
_VERSIONS = {
    "kubelet": (
        r"/version\.gitVersion=(v[0-9][^\s'\"]*)",
        r"\n(?:mod|dep)\tk8s\.io/kubernetes\t\S+\t?\S*\n=>\t\S+\t(v1\.[0-9]\S*)",
        r"\nmod\tk8s\.io/kubernetes\t(v1\.[0-9]\S*)",
    ),
    "containerd": (
        r"/containerd(?:/v2)?/version\.Version=(v?[0-9][^\s'\"]*)",
        r"\ndep\tgithub\.com/containerd/containerd(?:/v2)?\t\S+\t?\S*\n=>\t\S+\t(v[12]\.[0-9]\S*)",
        r"\nmod\tgithub\.com/containerd/containerd(?:/v2)?\t(v[12]\.[0-9]+\.[0-9]+)[\t+]",
    ),
}


def version_of(tree: Tree, binary: str, program: str) -> str | None:
    """The version that was stamped into the binary, or that of the module which k3s and its like embed."""
    text = build_information(tree, binary)
    matches = (re.search(pattern, text) for pattern in _VERSIONS[program] if text)
    return next((match[1] for match in matches if match), None)


def is_program(tree: Tree, path: str) -> bool:
    stream = tree.open(path)
    if stream is None:
        return False
    with stream:
        return stream.read(4).startswith((b"\x7fELF", b"MZ"))


def build_information(tree: Tree, binary: str) -> str:
    """The modules and build settings, as `go version -m` prints them; empty if there are none."""
    stream = tree.open(binary)
    if stream is None:
        return ""
    with stream:
        try:
            for offset in list(_candidates(stream)):
                block = _read(stream, offset, _MOST)
                if _MAGIC in block:
                    return block[block.index(_MAGIC) :].decode("latin-1")
        except (struct.error, OSError, OverflowError, ValueError):
            pass  # A damaged header: the other sources of a version remain.
    return ""


def _candidates(stream: BinaryIO) -> Iterator[int]:
    """The offsets at which the information may begin."""
    header = _read(stream, 0, 64)
    if header.startswith(b"\x7fELF\x02"):
        yield from _elf_section(stream, header, b".go.buildinfo\0")
    elif header.startswith(b"MZ"):
        (pe,) = struct.unpack_from("<I", header, 60)
        count, optional_size = struct.unpack("<6xH12xH", _read(stream, pe, 22))
        sections = struct.iter_unpack("<8s12xI16x", _read(stream, pe + 24 + optional_size, 40 * count))
        yield from (offset for name, offset in sections if name.rstrip(b"\0") == b".data")


def _elf_section(stream: BinaryIO, header: bytes, wanted: bytes) -> Iterator[int]:
    order = "<" if header[5:6] == b"\x01" else ">"
    table, count, names_index = struct.unpack(f"{order}40xQ12xHH", header)
    sections = list(struct.iter_unpack(f"{order}I20xQ32x", _read(stream, table, 64 * count)))
    if names_index < len(sections):
        names = _read(stream, sections[names_index][1], 4096)
        yield from [offset for name, offset in sections if names.startswith(wanted, name)][:1]


def _read(stream: BinaryIO, offset: int, size: int) -> bytes:
    stream.seek(offset)
    return stream.read(size)
