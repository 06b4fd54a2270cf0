"""`nodelint fix`"""

from __future__ import annotations

import argparse
import sys

from nodelint.checks.run import Analysis
from nodelint.cli import target, verdict
from nodelint.cli.undo import report_recovery
from nodelint.fixes import apply
from nodelint.fixes.journal import Journal
from nodelint.fixes.plan import assess, plan
from nodelint.reports import fixed
from nodelint.reports.report import Report
from nodelint.reports.terminal import Paint


def configure(parser: argparse.ArgumentParser) -> None:
    target.add_node_options(parser)
    verdict.add_verdict_options(parser)
    parser.add_argument("--apply", action="store_true", help="write the fixes")
    parser.add_argument("--unsafe", action="store_true", help="also those that may change what the owner meant")
    parser.add_argument("--format", choices=["text", "json"], default="text", help="the form of the report")


def run(arguments: argparse.Namespace) -> int:
    disk = target.open_disk(arguments)
    if arguments.apply and disk:
        report_recovery(apply.recover(Journal(disk, target.is_windows(arguments, disk))))
    node = target.open_node(arguments, disk)
    before = Analysis(node, verdict.selection(arguments, node))
    changes, findings, after = plan(before, unsafe=arguments.unsafe)
    # Made first: all that it needs is read before anything is written.
    outcome = fixed.Outcome(node.base, changes, findings, Report(after, assess(after)), Paint(sys.stdout))
    if arguments.apply:
        record = apply.apply(node.base, changes, findings, keep_journal=not arguments.image) if changes else None
        outcome.mark_applied(record.number if record else None)
    sys.stdout.write(outcome.as_json() if arguments.format == "json" else outcome.as_text())
    return verdict.exit_status(arguments, outcome.left if arguments.apply else Report(before, before.findings))
