"""Reads the version that was built into a Go program, by seeking: a kubelet is over 100 MB."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import BinaryIO, TypeVar

from nodelint.core.records import NamedTuple
from nodelint.roots.tree import Tree

T = TypeVar("T")

_MAGIC = b"\xff Go buildinf:"
_CHUNK = 256 * 1024
_MOST_CHUNKS = 192


class _Marks(NamedTuple):
    command: str  # in the build information of the program itself
    stated: tuple[str, ...]  # there too: a linker flag, or the version of the module that k3s and its like embed
    stamp: bytes  # a string that the linker's -X added, which ends in a NUL as the compiler's strings do not


_MARKS = {
    "kubelet": _Marks(
        r"path\tk8s\.io/kubernetes/cmd/kubelet\n",
        (
            r"component-base/version\.gitVersion=(v[0-9][^\s'\"]*)",
            r"\ndep\tk8s\.io/kubernetes\t.*\n=>\t\S+\t(v1\.[0-9]\S*)",
        ),
        rb"v1\.[0-9]{2}\.[0-9]{1,2}(?:[-+][\w.+-]{1,60})?\0",
    ),
    "containerd": _Marks(
        r"path\tgithub\.com/containerd/containerd(/v2)?/cmd/containerd\n",
        (
            r"/containerd(?:/v2)?/version\.Version=(v?[0-9][^\s'\"]*)",
            r"\ndep\tgithub\.com/containerd/containerd/v2\t.*\n=>\t\S+\t(v2\.[0-9]\S*)",
            r"\ndep\tgithub\.com/containerd/containerd\t.*\n=>\t\S+\t(v1\.[0-9]\S*)",
        ),
        rb"v?[12]\.[0-9]{1,2}\.[0-9]{1,2}(?:[-+~][\w.+~-]{1,60})?\0",
    ),
}
_MARKS["kubeadm"] = _MARKS["kubelet"]._replace(command=r"path\tk8s\.io/kubernetes/cmd/kubeadm\n")


def version_of(tree: Tree, binary: str, program: str) -> str | None:
    return _ask(tree, binary, lambda stream: _version(stream, _MARKS[program])) if program in _MARKS else None


def build_information(tree: Tree, binary: str) -> str:
    """The modules and build settings, as `go version -m` prints them; empty if there are none."""
    return _ask(tree, binary, _information) or ""


def is_program(tree: Tree, path: str) -> bool:
    return bool(_ask(tree, path, lambda stream: stream.read(4).startswith((b"\x7fELF", b"MZ"))))


def _ask(tree: Tree, binary: str, question: Callable[[BinaryIO], T]) -> T | None:
    stream = tree.open(binary)
    if stream is None:
        return None
    with stream:
        try:
            return question(stream)
        except (struct.error, OSError, OverflowError, ValueError):
            return None  # A damaged header tells nothing.


def _information(stream: BinaryIO) -> str:
    sections = _sections(stream)
    start = sections.get(b".go.buildinfo") or sections.get(b".data")
    return _read(stream, start[0], _CHUNK).partition(_MAGIC)[2].decode("latin-1") if start else ""


def _version(stream: BinaryIO, marks: _Marks) -> str | None:
    information, sections = _information(stream), _sections(stream)
    if not information:
        return None
    for pattern in marks.stated:
        if stated := re.search(pattern, information):
            return stated[1]
    # A build with -trimpath leaves the linker's flags out of that information.
    constants = sections.get(b".rodata") or sections.get(b".rdata")
    return _stamp(stream, *constants, marks.stamp) if constants and re.search(marks.command, information) else None


def _stamp(stream: BinaryIO, start: int, size: int, pattern: bytes) -> str | None:
    """Such strings are aligned, and lie together near the section's end. Two that disagree mean none."""
    for offset in range(start, start + size, _CHUNK)[::-1][:_MOST_CHUNKS]:
        block = _read(stream, offset, _CHUNK + 128)
        found = [match for match in re.finditer(pattern, block) if match.start() % 8 == 0]
        stamps = [match[0][:-1].decode() for match in found if not block[: match.start()][-1:].strip(b"\0")]
        if stamps:
            numbers = {tuple(re.findall(r"[0-9]+", stamp)[:3]) for stamp in stamps}
            return stamps[0] if len(numbers) == 1 else None
    return None


def _sections(stream: BinaryIO) -> dict[bytes, tuple[int, int]]:
    """The offset and size of each section of a 64-bit ELF file or a Windows program."""
    header = _read(stream, 0, 64)
    if header.startswith(b"MZ"):
        (pe,) = struct.unpack_from("<I", header, 60)
        count, optional_size = struct.unpack("<6xH12xH", _read(stream, pe, 22))
        rows = struct.iter_unpack("<8s8xII16x", _read(stream, pe + 24 + optional_size, 40 * count))
        return {name.rstrip(b"\0"): (offset, size) for name, size, offset in rows}
    if not header.startswith(b"\x7fELF\x02"):
        return {}
    order = "<" if header[5:6] == b"\x01" else ">"
    table, count, names_index = struct.unpack(f"{order}40xQ12xHH", header)
    entries = list(struct.iter_unpack(f"{order}I20xQQ24x", _read(stream, table, 64 * count)))
    names = _read(stream, entries[names_index][1], 4096) if names_index < len(entries) else b""
    return {names[name : name + 64].partition(b"\0")[0]: (offset, size) for name, offset, size in entries}


def _read(stream: BinaryIO, offset: int, size: int) -> bytes:
    stream.seek(offset)
    return stream.read(size)
