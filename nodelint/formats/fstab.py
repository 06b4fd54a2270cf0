"""/etc/fstab, and /proc/mounts, which has the same form."""

from __future__ import annotations

import re

from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span


class FstabEntry(NamedTuple):
    what: str
    where: str
    type: str
    options: tuple[str, ...]
    span: Span

    def values(self, option: str) -> list[str]:
        """The value of each `option=value`."""
        return [one.partition("=")[2] for one in self.options if one.startswith(f"{option}=")]


def parse(file: File) -> list[FstabEntry]:
    entries = []
    for line in re.compile(r"(?m)^[ \t]*([^\s#][^\r\n]*)").finditer(file.text, file.past_mark.start):
        fields = [_unescaped(one) if "\\" in one else one for one in line[1].split()[:4]]
        if len(fields) >= 2:
            what, where, kind, options = fields + ["auto", "defaults"][len(fields) - 2 :]
            entries.append(FstabEntry(what, where, kind, tuple(options.split(",")), file.span(*line.span(1))))
    return entries


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-3][0-7]{2})", lambda code: chr(int(code[1], 8)), field)
