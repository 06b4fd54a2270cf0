"""The record of applied fixes: one JSON file each, whose suffix is its state.

A state changes by a rename, which needs no free space:

    pending -> applied -> undoing -> undone
    pending -> abandoned, where the entry is damaged, or a file changed between an interruption and its recovery
    applied -> skipped, by `undo --skip`
"""

from __future__ import annotations

import base64
import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

from nodelint.core.errors import NodelintError
from nodelint.core.records import NamedTuple
from nodelint.fixes.journal_index import JournalIndex
from nodelint.roots.directory import writable
from nodelint.roots.root import Root, reason
from nodelint.roots.writer import Metadata, Stored, Writer

FORMAT = 1
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class FileChange(NamedTuple):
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
    steps: Sequence[FileChange]
    damage: str = ""  # why the entry cannot be used. It then has no steps, and only the cures that are still legible


def content_of(stored: Stored | None) -> tuple[str, bytes] | None:
    return (stored.kind, stored.content) if stored else None


def latest_by_finding(records: Sequence[Record]) -> dict[tuple[str, str], Record]:
    """The last entry that says whether the fix of each finding was made or taken back."""
    settled = (record for record in records if record.state in ("applied", "skipped", "undone"))
    return {(cure.rule, cure.subject): record for record in settled for cure in record.cures}


class Journal(JournalIndex):
    def __init__(self, root: Root, windows: bool) -> None:
        super().__init__(root, windows)
        self._made: list[str] = []

    @cached_property
    def writer(self) -> Writer:
        return writable(self.root).writer()

    def records(self) -> list[Record]:
        return [self.read(number, state) for number, state in self.states().items()]

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._make_folder(self.folder, 0o700)
        with ExitStack() as stack:
            try:
                stack.enter_context(self.writer.lock(f"{self.folder}/lock"))
            except BlockingIOError as error:
                raise NodelintError("another nodelint is changing this node", "try again when it has ended") from error
            with suppress(OSError):  # A full disk must not stop a recovery.
                self.writer.make_folder(self.marker, 0o755)
            try:
                yield
            finally:
                if not self.unfinished():
                    self.writer.remove_folder_if_empty(self.marker)

    def read(self, number: int, state: str) -> Record:
        """An entry that cannot be used says why in `damage`, so that it does not stop work on the others."""
        path = self.path(number, state)
        try:
            stored = self.writer.inspect(path)
        except PermissionError:
            raise
        except OSError as error:
            return Record(number, state, "", [], [], [], f"cannot read {self.tree.display(path)}: {reason(error)}")
        content = stored.content if stored else b""
        try:
            fields = json.loads(content)
            if fields["format"] == FORMAT:
                steps = [_step(one) for one in fields["files"]]
                restart = list(map(str, fields["restart"]))
                return Record(number, state, str(fields["time"]), _cures(fields["fixes"]), restart, steps)
            fault = f"has format {int(fields['format'])}, which only the nodelint that wrote it can undo"
        except _MALFORMED:
            fault = "is damaged"
        damage = f"the journal entry {self.tree.display(path)} {fault}"
        return Record(number, state, "", _legible_cures(content), [], [], damage)

    def write(self, record: Record) -> None:
        fields = {
            "format": FORMAT,
            "time": record.time,
            "fixes": [cure._asdict() for cure in record.cures],
            "restart": record.restart,
            "files": [{"path": s.path, "before": _fields(s.before), "after": _fields(s.after)} for s in record.steps],
        }
        self._put(self.path(record.number, record.state), json.dumps(fields, indent=1).encode() + b"\n")

    def save_copies(self, record: Record, label: str, files: Mapping[str, Stored | None]) -> dict[str, str]:
        """Plain copies for a person to read; that of a link holds its target. Gives the real path of each."""
        copies = {}
        for position, (path, stored) in enumerate(files.items(), 1):
            if stored and stored.kind != "folder":
                name = re.sub(r"[^A-Za-z0-9._-]", "_", posixpath.basename(path))[-100:]
                copy = self.path(record.number, f"{label}-{position}-{name}")
                self._put(copy, stored.content)
                copies[path] = self.writer.root.real(copy)
        return copies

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

    def _put(self, path: str, content: bytes) -> None:
        try:
            self.writer.stage(path, Stored("file", content, Metadata(0o600)))
            self.writer.commit(path)
        finally:
            self.writer.discard(path)

    def _make_folder(self, folder: str, mode: int) -> None:
        if self.root.stat(folder) is None:
            self._make_folder(posixpath.dirname(folder), 0o755)
            self.writer.make_folder(folder, mode)
            self._made.append(folder)


def _cures(fixes: Any) -> list[Cure]:
    return [Cure(str(cure["rule"]), str(cure["subject"]), str(cure["title"])) for cure in fixes]


def _legible_cures(content: bytes) -> list[Cure]:
    """They come before the files, so an entry that was cut short usually still says which findings it was about."""
    try:
        rest = content.decode(errors="replace").partition('"fixes":')[2]
        return _cures(json.JSONDecoder().raw_decode(rest.lstrip())[0])
    except _MALFORMED:
        return []


def _step(fields: dict[str, Any]) -> FileChange:
    path = fields["path"]
    if not path.startswith("/") or "\0" in path or {"", ".", ".."} & set(path.split("/")[1:]):
        raise ValueError("not a plain path")
    return FileChange(path, _stored(fields["before"]), _stored(fields["after"]))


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
    if not isinstance(fields["kind"], str):
        raise TypeError("not a kind of file")
    owner = (int(fields["owner"][0]), int(fields["owner"][1])) if fields["owner"] else None
    attributes = {name: base64.b64decode(value, validate=True) for name, value in fields["attributes"].items()}
    content = base64.b64decode(fields["content"], validate=True)
    return Stored(fields["kind"], content, Metadata(int(fields["mode"]) & 0o7777, owner, attributes))
