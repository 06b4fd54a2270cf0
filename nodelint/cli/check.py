"""`nodelint check`"""

from __future__ import annotations

import argparse
import importlib
import sys

from nodelint.checks.run import Analysis
from nodelint.cli import target, verdict
from nodelint.fixes.plan import assess
from nodelint.reports.report import Report
from nodelint.reports.terminal import Paint

FORMATS = ["text", "json"]


def configure(parser: argparse.ArgumentParser) -> None:
    target.add_node_options(parser)
    verdict.add_verdict_options(parser)
    parser.add_argument("--format", choices=FORMATS, default="text", help="the form of the report (default: text)")


def run(arguments: argparse.Namespace) -> int:
    node = target.open_node(arguments)
    analysis = Analysis(node, verdict.selection(arguments, node))
    report = Report(analysis, assess(analysis))
    sys.stdout.write(importlib.import_module(f"nodelint.reports.{arguments.format}").render(report, Paint(sys.stdout)))
    return verdict.exit_status(arguments, report)
