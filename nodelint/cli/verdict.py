"""The options that say which findings count, and the exit status that follows."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from nodelint.checks.rule import all_rules
from nodelint.core.errors import NodelintError
from nodelint.core.findings import Severity
from nodelint.core.names import nearest
from nodelint.models.node import Node
from nodelint.reports.report import Report
from nodelint.settings.find import find_settings
from nodelint.settings.site import SiteSelection


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--select", metavar="RULES", type=_names, default=[], help="only these rules, with commas")
    parser.add_argument("--ignore", metavar="RULES", type=_names, default=[], help="not these rules, with commas")
    parser.add_argument(
        "--fail-on",
        choices=[*map(str, Severity), "never"],
        help="the least severity that gives status 1 (default: warning)",
    )
    parser.add_argument("--strict", action="store_true", help="anything skipped gives status 1 too")
    parser.add_argument("--config", metavar="FILE", help="settings, in place of .nodelint.toml or /etc/nodelint.toml")


def selection(arguments: argparse.Namespace, node: Node) -> SiteSelection:
    """Also serves a command that has none of these options."""
    select, ignore = getattr(arguments, "select", []), getattr(arguments, "ignore", [])
    settings = find_settings(node, getattr(arguments, "config", None))
    for name in (*select, *ignore):
        require_rule(name, [policy.rule for policy in settings.policies])
    return SiteSelection(settings, select, ignore)


def exit_status(arguments: argparse.Namespace, report: Report) -> int:
    fail_on = arguments.fail_on or report.site.settings.fail_on
    if fail_on == "never":
        return 0
    least = Severity[fail_on.upper()]
    return int(any(one.severity >= least for one in report.findings) or (arguments.strict and bool(report.skipped)))


def require_rule(name: str, policies: Sequence[str] = ()) -> None:
    known = [*policies, *(rule.name for rule in all_rules())]
    if name not in known:
        meant = nearest(name, known)
        raise NodelintError(f"no rule is named {name}", f"did you mean {meant}?" if meant else "see `nodelint rules`")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()
