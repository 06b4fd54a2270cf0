"""Reads a log as a stream of blocks: a journal in any form, the output of kubectl, or pasted text."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import cast

from nodelint.core.errors import Unreadable
from nodelint.core.records import NamedTuple

BLOCK_SIZE = 1 << 16  # a longer line may be read in pieces
_JSON_WITHIN = 4096  # what a shell or journalctl prints may stand before the first entry
# The journal's short forms and syslog: a time in any locale, the host, and the program with its process id.
_PREFIX = (
    r"\s*(?:\S{1,6} +\d\d? [\d:.]{8,15}|\d{4}-\d\d-\d\dT\S+|\w{3} \d{4}-\d\d-\d\d \S+ \S+|\[ *\d+\.\d+\]|\d+\.\d{6})"
    r" ([\w.-]+) ([^\s\[\]]+?)(?:\[\d+\])?: "
)
_ARCHIVE = "it is an archive; name its file, so that the logs in it are found"
_BINARY = {
    b"LPKSHHRH": "it is a binary journal; pipe in the output of `journalctl --file`",
    b"ElfFile\0": "it is a binary event log; export it as text",
    b"PK\x03\x04": _ARCHIVE,
    b"\x28\xb5\x2f\xfd": "it is packed with zstd; unpack it",
    b"\xfd7zXZ\0": "it is packed with xz; unpack it",
}


class Block(NamedTuple):
    """Whole lines, in UTF-8."""

    number: int  # of its first line
    data: bytes
    lines: list[bytes]

    @property
    def last(self) -> int:
        return self.number + len(self.lines) - 1

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def blocks(stream: io.BufferedReader, name: str) -> Iterator[Block]:
    """The entries of a journal in JSON are given in its short form. Raises Unreadable."""
    number = 1
    try:
        for data in _pieces(stream, name):
            block = _block(number, data)
            yield block
            number = block.last + data.endswith(b"\n")
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(name, f"at line {number}: {error}") from error


def lines_of(data: bytes) -> list[bytes]:
    """Several times as fast as `split`."""
    return io.BytesIO(data).readlines()


@cache
def journal_prefix() -> re.Pattern[str]:
    """Its groups are the host and the program."""
    return re.compile(_PREFIX)


def without_prefix(line: str) -> str:
    match = journal_prefix().match(line)
    return line[match.end() :] if match else line


def _pieces(stream: io.BufferedReader, name: str) -> Iterator[bytes]:
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = cast("io.BufferedReader", gzip.GzipFile(fileobj=stream))
    start = stream.peek(512)
    if start[257:262] == b"ustar" and b"\0" in start[:257]:
        raise Unreadable(name, _ARCHIVE)
    for magic, why in _BINARY.items():
        if start.startswith(magic):
            raise Unreadable(name, why)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's `>` writes
        decoded = io.TextIOWrapper(stream, "utf-16", errors="replace")
        while text := decoded.read(BLOCK_SIZE):
            yield (text + decoded.readline(BLOCK_SIZE)).encode(errors="replace")
    else:
        stream.read(len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8))
        while data := stream.read(BLOCK_SIZE):
            yield data + stream.readline(BLOCK_SIZE)


def _block(number: int, data: bytes) -> Block:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b" ")
    if b"\x1b" in data:
        data = re.sub(rb"\x1b\[[0-9;]*[mK]", b"", data)
    if (data[:1] == b"{" or b"\n{" in data[:_JSON_WITHIN]) and b'"MESSAGE"' in data:
        data = "\n".join(map(_from_json, data.decode(errors="replace").split("\n"))).encode(errors="replace")
    return Block(number, data, lines_of(data))


def _from_json(line: str) -> str:
    try:
        entry = json.loads(line)
        message = entry["MESSAGE"]
        if isinstance(message, list):  # the journal's form for text with control characters
            message = bytes(message).decode(errors="replace")
    except (ValueError, TypeError, KeyError, RecursionError):
        return line
    program = entry.get("SYSLOG_IDENTIFIER")
    prefix = f"0.000000 {entry.get('_HOSTNAME') or 'localhost'} {program}: " if program else ""
    return f"{prefix}{message}".replace("\n", " ")
