"""`nodelint undo`"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator

from nodelint.cli import target
from nodelint.cli.main import CANNOT_RUN
from nodelint.core.errors import NodelintError
from nodelint.core.masking import mask
from nodelint.fixes import apply
from nodelint.fixes.journal import UNFINISHED, Journal, Record
from nodelint.reports.fixed import steps_by_hand
from nodelint.reports.terminal import printable

_STATES = {"pending": "interrupted", "undoing": "interrupted while being undone"}


def configure(parser: argparse.ArgumentParser) -> None:
    target.add_root_options(parser)
    parser.add_argument("--list", action="store_true", help="list the fixes in the journal, and change nothing")


def run(arguments: argparse.Namespace) -> int:
    disk = target.open_disk(arguments)
    assert disk is not None  # this command takes no FILEs
    journal = Journal(disk, target.is_windows(arguments, disk))
    with apply.explained("read the journal"):
        states = journal.states()
        if arguments.list:
            records = journal.records("applied", "undone", "abandoned", *UNFINISHED)
            lines = [line for record in reversed(records) for line in _describe(journal, record)]
            print("\n".join(lines) or "The journal is empty.")
            return 0
    # What was interrupted is the last fix, so taking it back is the whole job.
    if recoveries := apply.recover(journal):
        report_recovery(recoveries)
        return CANNOT_RUN if any(one.left for one in recoveries) else 0
    applied = [number for number, state in states.items() if state == "applied"]
    if not applied:
        raise NodelintError(f"there is no fix to undo in {disk.real(journal.folder)}")
    record = journal.read(applied[-1], "applied")
    apply.undo(journal, record)
    print("\n".join(_describe(journal, record._replace(state="undone"))))
    if steps := steps_by_hand([step.path for step in record.steps], record.restart):
        print(steps)
    return 0


def report_recovery(recoveries: list[apply.Recovery]) -> None:
    for record, left, kept_in in recoveries:
        but = f", but for {', '.join(left)}, which changed since; the old content stays in {kept_in}" if left else ""
        line = f"nodelint: fix {record.number} was {_STATES[record.state]}, and is now taken back{but}"
        print(printable(line), file=sys.stderr)


def _describe(journal: Journal, record: Record) -> Iterator[str]:
    yield printable(f"Fix {record.number} of {record.time}: {_STATES.get(record.state, record.state)}")
    yield from (printable(mask(f"  {cure.rule}: {cure.title}")) for cure in record.cures)
    yield from (printable(f"    {journal.tree.display(step.path)}") for step in record.steps)
