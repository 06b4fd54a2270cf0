"""`nodelint check`"""

from __future__ import annotations

import argparse
import importlib
import sys

from nodelint.api.checking import run_check
from nodelint.cli import options
from nodelint.cli.progress import Progress
from nodelint.core.errors import NodelintError
from nodelint.core.masking import mask
from nodelint.reports.terminal import Paint

# Each is a module of reports/ with `render(report, paint)`.
FORMATS = ["text", "concise", "json", "sarif", "junit", "github", "prometheus", "npd"]
_FORMATS_OF_ONE_NODE = ("prometheus", "npd")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_node_options(parser)
    options.add_search_options(parser)
    options.add_verdict_options(parser)
    parser.add_argument("--each", action="store_true", help="check each FILE as a separate node")
    parser.add_argument("--format", choices=FORMATS, default="text", help="the output format (default: text)")
    parser.add_argument("--output", metavar="FILE", help="write the report to this file, atomically")
    parser.add_argument(
        "--update-baseline", action="store_true", help="record the current findings in the --baseline file"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="omit info findings, skipped items and the summary")


def run(arguments: argparse.Namespace) -> int:
    request = options.request_of(arguments)
    if arguments.each and arguments.format in _FORMATS_OF_ONE_NODE:
        raise NodelintError(f"--format {arguments.format} is about one node, so it does not go with --each")
    with Progress() as progress:
        report = run_check(request, arguments.format != "text", progress.say, is_command=True)
    if len(report.nodes) != 1 and not report.errors and arguments.format in _FORMATS_OF_ONE_NODE:
        raise NodelintError(f"--format {arguments.format} is about one node, but there are {len(report.nodes)}")
    form = "quiet" if arguments.quiet and arguments.format == "text" else arguments.format
    module = importlib.import_module(f"nodelint.reports.{form}")
    if report.errors and arguments.format == "npd":  # It shows nothing of standard error.
        sys.stdout.write(module.line(mask(str(report.errors[0]))))
    has_report = report.nodes or not report.errors
    if has_report and arguments.output in (None, "-"):
        sys.stdout.write(module.render(report, Paint(sys.stdout)))
    elif has_report:
        from nodelint.roots.output import write_atomically

        write_atomically(arguments.output, module.render(report, Paint()))
    report.raise_errors()
    return 0 if report.passed else 1
