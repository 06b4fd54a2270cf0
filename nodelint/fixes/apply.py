"""Writes all the files of a fix or none, and takes them back."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from nodelint.core import limits
from nodelint.core.errors import NodelintError
from nodelint.core.findings import Finding
from nodelint.core.records import NamedTuple
from nodelint.core.source import encode_text
from nodelint.fixes.journal import Cure, FileChange, Journal, Record, content_of
from nodelint.fixes.retention import needless
from nodelint.models.machine import STANDARD_INPUT
from nodelint.roots.directory import Directory, to_system
from nodelint.roots.root import Entry, reason
from nodelint.roots.tree import CALLER, Changes, Tree
from nodelint.roots.writer import Metadata, Stored, Writer


class _Write(NamedTuple):
    writer: Writer
    step: FileChange

    def backwards(self) -> _Write:
        return _Write(self.writer, FileChange(self.step.path, self.step.after, self.step.before))


class Recovery(NamedTuple):
    record: Record  # in the state in which it was found
    left: list[str]  # files that someone has changed since, and that are theirs now
    kept_in: str  # the entry that still holds their old content


class ChangedSince(NodelintError):
    """An undo would overwrite what someone else has written."""

    def __init__(self, message: str, can_force: bool) -> None:
        super().__init__(message)
        self.can_force = can_force


def apply(tree: Tree, changes: Changes, fixed: Sequence[Finding], keep_journal: bool = True) -> Record | None:
    """Make `changes` to the tree that they were planned on. Gives the journal's record, if one stays."""
    laid = tree.laid(changes).overlay
    # The overlay also has the folders that new files need.
    paths = sorted(path for path, entry in laid.items() if path in changes or (entry and path not in tree.overlay))
    with explained("write the fix"):
        outside = [write for path in paths if path.startswith(CALLER) for write in _outside(tree, path, laid[path])]
        inside = [path for path in paths if not path.startswith(CALLER)]
        if tree.root is None or not inside:
            _make_all_or_none(outside)
            return None
        journal = Journal(tree.root, tree.windows)
        with journal.locked():
            _roll_back_unfinished(journal)
            steps = [step for path in inside for step in _step(tree, journal.writer, path, path, laid[path])]
            record = _write_under_journal(journal, steps, outside, fixed)
            if not keep_journal:
                journal.drop(record)
            else:
                _drop_needless(journal)
        if not keep_journal:
            journal.remove_if_unused()
        return record if keep_journal else None


def recover(journal: Journal) -> list[Recovery]:
    """Take back what an interrupted `fix --apply` or `undo` left half done. Call it before the node is read."""
    with explained("read the journal"):
        if not journal.unfinished() and not journal.root.stat(journal.marker):
            return []
    with explained("recover from an interrupted run"), journal.locked():
        return _roll_back_unfinished(journal)


def undo(journal: Journal, record: Record, force: bool = False) -> dict[str, str]:
    """`force` also restores the files that changed since. Gives the place where each of those was saved first."""
    with explained("undo the fix"), journal.locked():
        _require_applied(journal, record)
        writes = [_Write(journal.writer, step).backwards() for step in reversed(record.steps)]
        newer = {one.step.path: journal.writer.inspect(one.step.path) for one in writes if not _is_before_or_after(one)}
        can_force = not any(now and now.kind in ("folder", "other") for now in newer.values())
        if newer and not (force and can_force):
            names = ", ".join(map(journal.tree.display, newer))
            raise ChangedSince(f"{names} changed since fix {record.number}", can_force)
        copies = journal.save_copies(record, "newer", newer)
        writes = [_Write(writer, step._replace(before=newer.get(step.path, step.before))) for writer, step in writes]
        undoing = journal.move(record, "undoing")
        try:
            _make_all_or_none(writes)
        except OSError:
            if all(map(_is_before, writes)):
                journal.move(undoing, "applied")
            raise
        journal.move(undoing, "undone")
        return copies


def skip(journal: Journal, record: Record) -> dict[str, str]:
    """Takes a fix off the list for `undo`, and leaves its files. Gives the place where each old content is saved."""
    with explained("skip the fix"), journal.locked():
        _require_applied(journal, record)
        copies = journal.save_copies(record, "old", {step.path: step.before for step in record.steps})
        journal.move(record, "skipped")
        return copies


@contextmanager
def explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = error.filename2 or error.filename
        hint = "that takes root" if isinstance(error, PermissionError) and getattr(os, "geteuid", int)() else ""
        raise NodelintError(f"cannot {action}: {f'{path}: ' if path else ''}{reason(error)}", hint) from error


def _require_applied(journal: Journal, record: Record) -> None:
    if journal.states().get(record.number) != "applied":
        raise NodelintError(f"fix {record.number} is no longer applied")


def _drop_needless(journal: Journal) -> None:
    with suppress(OSError):  # The fix is written, and the next one tries again.
        for record in needless(journal.records()):
            journal.drop(record)


def _write_under_journal(
    journal: Journal, steps: list[FileChange], outside: list[_Write], fixed: Sequence[Finding]
) -> Record:
    fixes = [(finding, finding.fix) for finding in fixed if finding.fix and finding.fix.edits]
    record = Record(
        number=max(journal.states(), default=0) + 1,
        state="pending",
        time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        cures=[Cure(*finding.identity, fix.title) for finding, fix in fixes],
        restart=list(dict.fromkeys(service for _, fix in fixes for service in fix.restart)),
        steps=steps,
    )
    try:
        journal.write(record)
        _make_all_or_none([*(_Write(journal.writer, step) for step in steps), *outside])
        return journal.move(record, "applied")
    except OSError:
        with suppress(OSError):  # The entry then stays, and the next run tries again.
            _roll_back_unfinished(journal)
        raise


def _roll_back_unfinished(journal: Journal) -> list[Recovery]:
    recoveries = [_roll_back(journal, journal.read(*entry)) for entry in reversed(journal.unfinished().items())]
    if recoveries:
        journal.root.forget()
    return recoveries


def _roll_back(journal: Journal, record: Record) -> Recovery:
    writes = [_Write(journal.writer, step) for step in record.steps]
    left = [journal.tree.display(write.step.path) for write in writes if not _is_before_or_after(write)]
    _take_back(writes)
    if record.state == "pending" and not left and not record.damage:
        journal.drop(record)
        return Recovery(record, [], "")
    kept = journal.move(record, "abandoned" if record.state == "pending" else "undone")
    return Recovery(record, left, journal.tree.display(journal.path(kept.number, kept.state)))


def _outside(tree: Tree, path: str, entry: Entry | None) -> list[_Write]:
    if path == STANDARD_INPUT:
        raise NodelintError("standard input cannot be fixed in place", "save it to a file first")
    folder, name = os.path.split(path.removeprefix(f"{CALLER}/") if os.name == "nt" else path.removeprefix(CALLER))
    writer = Directory(to_system(folder)).writer()
    return [_Write(writer, step) for step in _step(tree, writer, path, f"/{name}", entry)]


def _step(tree: Tree, writer: Writer, path: str, on_disk: str, entry: Entry | None) -> list[FileChange]:
    """Refuses a file that is no longer what the fix was proved on."""
    seen = tree.entry(path, follow=False)
    now, read = writer.inspect(on_disk), _content(tree, path, seen)
    # Of a file that is removed, a rule may have looked at the size alone.
    has_grown = entry is None and now and seen and seen.kind == "file" and seen.size != len(now.content)
    if has_grown or content_of(now) != read:
        raise NodelintError(f"{tree.display(path).removeprefix(CALLER)} changed since it was read", "run the fix again")
    content = _content(tree, path, entry)
    if entry is None or content is None:
        return [FileChange(on_disk, now, None)] if now else []
    model = writer.inspect(entry.moved_from) if entry.moved_from and on_disk == path else now
    metadata = model.metadata if model and model.kind == entry.kind else Metadata(entry.mode)
    return [FileChange(on_disk, now, Stored(*content, metadata))] if content != read else []


def _content(tree: Tree, path: str, entry: Entry | None) -> tuple[str, bytes] | None:
    if entry is None or entry.kind != "file":
        return (entry.kind, encode_text(entry.target)) if entry else None
    file = entry.file or tree.require(path, limits.REGISTRY_SIZE)
    return "file", file.data if file else b""


def _is_before(write: _Write) -> bool:
    now, before = write.writer.inspect(write.step.path), write.step.before
    is_folder = "folder" in {stored.kind for stored in (before, write.step.after) if stored}
    return is_folder or content_of(now) == content_of(before)


def _is_before_or_after(write: _Write) -> bool:
    return _is_before(write) or _is_before(write.backwards())


def _make_all_or_none(writes: Sequence[_Write]) -> None:
    writes = [write for write in writes if _is_before(write)]
    try:
        _make(writes)
    except OSError:
        _take_back(writes)
        raise


def _take_back(writes: Sequence[_Write]) -> None:
    """Whatever of these was made. A file that someone has changed since is theirs, and is left."""
    for writer, step in writes:
        writer.discard(step.path)
    _make([write for write in map(_Write.backwards, reversed(writes)) if _is_before(write)])


def _make(writes: Sequence[_Write]) -> None:
    """Everything that needs space comes first, so that a full disk changes nothing."""
    with ExitStack() as staged:
        for writer, (path, _, after) in sorted(writes, key=lambda write: write.step.path):
            if after:
                staged.callback(writer.discard, path)
                with _naming(writer, path):
                    now = writer.inspect(path)
                    writer.stage(
                        path, after._replace(metadata=now.metadata) if now and now.kind == after.kind else after
                    )
        for writer, (path, _, after) in writes:
            if after and after.kind != "folder":
                with _naming(writer, path):
                    writer.commit(path)
    for writer, (path, before, after) in sorted(writes, key=lambda write: write.step.path, reverse=True):
        if before and not after:
            (writer.remove_folder_if_empty if before.kind == "folder" else writer.remove)(path)


@contextmanager
def _naming(writer: Writer, path: str) -> Iterator[None]:
    """An error names the file that is being changed, not its staged copy."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, writer.root.real(path)) from error
