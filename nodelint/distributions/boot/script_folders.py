"""cloud-init saves scripts in four directories, and runs each directory in the order of the file names."""

from __future__ import annotations

import posixpath
import re

from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.distributions.boot.parts import Part
from nodelint.formats import mime

PER_BOOT = "/var/lib/cloud/scripts/per-boot"
USER = "/var/lib/cloud/instance/scripts"
FOLDERS = ("/var/lib/cloud/scripts/per-once", PER_BOOT, "/var/lib/cloud/scripts/per-instance", USER)  # as they run


class Overwritten(NamedTuple):
    name: str
    lost: Span
    winner: Span


class ScriptFolders:
    def __init__(self, parts: list[Part]) -> None:
        self.scripts: dict[str, Source] = {}  # by path
        self.overwritten: list[Overwritten] = []
        self._places: dict[str, Span] = {}
        for number, part in enumerate(parts, 1):
            if part.kind.endswith("script"):
                self.save(_path_of(part, number), part.body, part.place)

    def save(self, path: str, script: Source, place: Span) -> None:
        if path in self.scripts and self.scripts[path].text.strip() not in ("", script.text.strip()):
            self.overwritten.append(Overwritten(posixpath.basename(path), self._places[path], place))
        self.scripts[path], self._places[path] = script, place


def _path_of(part: Part, number: int) -> str:
    frequency = part.media_type.partition("x-shellscript-")[2]
    given = mime.filename(part.headers)
    name = posixpath.basename(given) if frequency else given.replace("/", "_")
    name = re.sub(r"[^A-Za-z0-9_.()-]", "", name)
    if not name or UNKNOWN_TEXT in name:
        name = f"part-{number:03}"
    return f"/var/lib/cloud/scripts/{frequency}/{name}" if frequency else f"{USER}/{name}"
