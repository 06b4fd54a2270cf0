"""Ranks the causes of a log's problems, and holds each against what the rules find on the node."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from nodelint.checks.rule import rules_for
from nodelint.checks.run import Analysis
from nodelint.core.findings import Finding, Severity
from nodelint.models.distributions import DISTRIBUTIONS
from nodelint.models.logs.problems import Problem
from nodelint.models.logs.scan import Scan
from nodelint.models.logs.signatures import TIERS, Cause, Signature
from nodelint.models.node import Node

CONFIRMED, POSSIBLE, RULED_OUT = VERDICTS = ("confirmed", "possible", "ruled out")
# These ask the service manager, which `--root` does not reach.
_HOST_ONLY = ("daemon-config-stale", "daemon-reload-needed")


class Judged(NamedTuple):
    cause: Cause
    verdict: str
    findings: Sequence[Finding] = ()


class Symptom(NamedTuple):
    signature: Signature
    problems: list[Problem]
    further_lines: int  # of problems beyond those that are kept
    causes: list[Judged]  # the likeliest first

    @property
    def ended(self) -> bool:
        return all(problem.ended for problem in self.problems)


def writer_units(node: Node | None) -> set[str]:
    """The units that write containerd's config at boot: those of every distribution, and this node's own."""
    units = {unit for distribution in DISTRIBUTIONS for unit in distribution.writer_units}
    if node and not node.is_windows and node.containerd.present:
        units.update(unit for path in node.containerd.files for unit in node.systemd.writers_of(path))
    return units


def diagnose(scan: Scan, analysis: Analysis | None) -> list[Symptom]:
    """What the node confirms comes first, then what is still going on, then what is nearest to a root cause."""
    found = scan.problems
    findings = analysis.findings if analysis and found else []
    checked = _checked(analysis.node) if analysis and found else {}
    symptoms = []
    for problems in found.values():
        signature = problems[0].signature
        causes = [_judge(cause, problems, findings, checked) for cause in signature.causes]
        causes.sort(key=lambda one: VERDICTS.index(one.verdict))
        symptoms.append(Symptom(signature, problems, scan.overflow(signature), causes))
    return sorted(symptoms, key=_rank)


def _rank(symptom: Symptom) -> tuple[bool, bool, int, int]:
    tier = TIERS.index(symptom.signature.tier)
    is_confirmed = symptom.causes[0].verdict == CONFIRMED
    return not is_confirmed, symptom.ended or symptom.signature.tier == "echo", tier, symptom.problems[0].first


def _checked(node: Node) -> dict[str, bool]:
    """For each rule that applies to the node, whether its silence shows anything."""
    has_unread_files = any(not path.startswith(("/sys/", "/proc/")) for path in node.base.unread)
    return {
        rule.name: not has_unread_files and (node.options.live or rule.name not in _HOST_ONLY)
        for rule in rules_for(node)
    }


def _judge(cause: Cause, problems: list[Problem], findings: list[Finding], checked: dict[str, bool]) -> Judged:
    own = [one for one in findings if one.rule in cause.rules and re.search(cause.mentions, one.message, re.I)]
    if sure := [finding for finding in own if finding.severity > Severity.INFO]:
        return Judged(cause, CONFIRMED, _named_in(sure, [problem.example for problem in problems]) or sure)
    silent = [checked[rule] for rule in cause.rules if rule in checked]
    return Judged(cause, RULED_OUT if silent and all(silent) and not own else POSSIBLE, own)


def _named_in(findings: list[Finding], lines: Collection[str]) -> list[Finding]:
    """Of several unknown flags, say, those that the log complains of."""
    return [finding for finding in findings if any(finding.subject in line for line in lines)]
