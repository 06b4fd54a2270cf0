"""The record of applied fixes: one JSON file each, whose suffix is its state.

A state changes by a rename, which needs no free space:

    pending -> applied -> undoing -> undone
    pending -> abandoned, where a file changed between an interruption and its recovery
"""

from __future__ import annotations

import base64
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from nodelint.core.errors import NodelintError
from nodelint.host.disk import Disk, reason
from nodelint.host.tree import Tree
from nodelint.host.writer import Metadata, Stored

FORMAT = 1
UNFINISHED = ("pending", "undoing")
_ENTRY = r"([0-9]{6})\.(pending|applied|undoing|undone|abandoned)"


class Step(NamedTuple):
    path: str
    before: Stored | None
    after: Stored | None


class Cure(NamedTuple):
    rule: str
    subject: str
    title: str


class Record(NamedTuple):
    number: int
    state: str
    time: str
    cures: Sequence[Cure]
    restart: Sequence[str]
    steps: Sequence[Step]


class Journal:
    def __init__(self, disk: Disk, windows: bool) -> None:
        self.disk = disk
        self.writer = disk.writer()
        self.tree = Tree(disk, windows)
        self.folder = self.tree.resolve("/ProgramData/nodelint" if windows else "/var/lib/nodelint")
        self._made: list[str] = []

    def states(self) -> dict[int, str]:
        """By number, oldest first. Read afresh, as another run may have been at work."""
        entry = self.disk.stat(self.folder)
        names = self.disk.list(self.folder) if entry and entry.kind == "folder" else []
        matches = (re.fullmatch(_ENTRY, name) for name in sorted(names))
        return {int(match[1]): match[2] for match in matches if match}

    def records(self, *states: str) -> list[Record]:
        return [self.read(number, state) for number, state in self.states().items() if state in states]

    def undone(self) -> set[tuple[str, str]]:
        """The findings whose latest fix someone took back."""
        latest = {cure[:2]: record.state for record in self.records("applied", "undone") for cure in record.cures}
        return {identity for identity, state in latest.items() if state == "undone"}

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._make_folder(self.folder, 0o700)
        with ExitStack() as stack:
            try:
                stack.enter_context(self.writer.lock(f"{self.folder}/lock"))
            except BlockingIOError as error:
                raise NodelintError("another nodelint is changing this node", "try again when it has ended") from error
            yield

    def read(self, number: int, state: str) -> Record:
        path = self.path(number, state)
        try:
            stored = self.writer.inspect(path)
            fields = json.loads(stored.content if stored else b"")
            if fields["format"] != FORMAT:
                raise NodelintError(f"{path} has format {fields['format']}", "undo it with the nodelint that wrote it")
            cures = [Cure(str(cure["rule"]), str(cure["subject"]), str(cure["title"])) for cure in fields["fixes"]]
            steps = [Step(str(one["path"]), _stored(one["before"]), _stored(one["after"])) for one in fields["files"]]
            return Record(number, state, str(fields["time"]), cures, list(map(str, fields["restart"])), steps)
        except OSError as error:
            raise NodelintError(f"cannot read {path}: {reason(error)}") from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise NodelintError(f"the journal entry {path} is damaged", "move it out of that folder") from error

    def write(self, record: Record) -> None:
        fields = {
            "format": FORMAT,
            "time": record.time,
            "fixes": [cure._asdict() for cure in record.cures],
            "restart": record.restart,
            "files": [{"path": s.path, "before": _fields(s.before), "after": _fields(s.after)} for s in record.steps],
        }
        path = self.path(record.number, record.state)
        try:
            self.writer.stage(path, Stored("file", json.dumps(fields, indent=1).encode() + b"\n", Metadata(0o600)))
            self.writer.commit(path)
        finally:
            self.writer.discard(path)

    def move(self, record: Record, state: str) -> Record:
        self.writer.rename(self.path(record.number, record.state), self.path(record.number, state))
        return record._replace(state=state)

    def drop(self, record: Record) -> None:
        self.writer.remove(self.path(record.number, record.state))

    def remove_if_unused(self) -> None:
        """Leaves no trace in an image."""
        if not self.states():
            self.writer.remove(f"{self.folder}/lock")
            for folder in [self.folder, *reversed(self._made)]:
                self.writer.remove_folder_if_empty(folder)

    def path(self, number: int, state: str) -> str:
        return f"{self.folder}/{number:06}.{state}"

    def _make_folder(self, folder: str, mode: int) -> None:
        if self.disk.stat(folder) is None:
            self._make_folder(posixpath.dirname(folder), 0o755)
            self.writer.make_folder(folder, mode)
            self._made.append(folder)


def _fields(stored: Stored | None) -> dict[str, Any] | None:
    if stored is None:
        return None
    mode, owner, attributes = stored.metadata
    encoded = {name: base64.b64encode(value).decode() for name, value in attributes.items()}
    content = base64.b64encode(stored.content).decode()
    return {"kind": stored.kind, "content": content, "mode": mode, "owner": owner, "attributes": encoded}


def _stored(fields: dict[str, Any] | None) -> Stored | None:
    if fields is None:
        return None
    owner = (int(fields["owner"][0]), int(fields["owner"][1])) if fields["owner"] else None
    attributes = {name: base64.b64decode(value, validate=True) for name, value in fields["attributes"].items()}
    content = base64.b64decode(fields["content"], validate=True)
    return Stored(fields["kind"], content, Metadata(int(fields["mode"]) & 0o7777, owner, attributes))
