"""Ranks the causes of a log's problems, and holds each against what the rules find on the node."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from nodelint.checks.rule import rules_for
from nodelint.core.findings import Finding, Severity
from nodelint.core.records import NamedTuple
from nodelint.core.releases import PROGRAMS
from nodelint.distributions.table import every
from nodelint.engine.analysis import Analysis
from nodelint.engine.sight import would_show
from nodelint.models.logs.problems import Problem
from nodelint.models.logs.scan import Scan
from nodelint.models.logs.sequences import CHURN
from nodelint.models.logs.signatures import TIERS, Cause, Signature
from nodelint.models.logs.unknown import UnknownError
from nodelint.models.logs.writers import UNKNOWN
from nodelint.models.node import Node

CONFIRMED, POSSIBLE, RULED_OUT = VERDICTS = ("confirmed", "possible", "ruled out")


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
    def title(self) -> str:
        programs = {problem.program for problem in self.problems}
        return self.signature.title.replace("{program}", programs.pop() if len(programs) == 1 else UNKNOWN)

    @property
    def ended(self) -> bool:
        return all(problem.ended for problem in self.problems)


def writer_units(node: Node | None) -> set[str]:
    """The units that write containerd's config at boot: those of every distribution, and this node's own."""
    units = {unit for one in every() for unit in one.distribution.writer_units}
    if node and not node.is_windows and node.containerd.present:
        units.update(unit for path in node.containerd.files for unit in node.systemd.writers_of(path))
    return units


def diagnose(scans: Sequence[Scan], analysis: Analysis | None) -> list[Symptom]:
    """What the node confirms comes first, then what is still going on, then what is nearest to a root cause."""
    found = _by_signature(scans)
    witness = _Witness(analysis) if analysis and found else None
    symptoms = []
    for problems in found.values():
        signature = problems[0].signature
        causes = [witness.judge(one, problems) if witness else Judged(one, POSSIBLE) for one in signature.causes]
        causes.sort(key=lambda one: VERDICTS.index(one.verdict))
        symptoms.append(Symptom(signature, problems, sum(scan.overflow(signature) for scan in scans), causes))
    return sorted(symptoms, key=_rank)


def unknown_errors(scans: Sequence[Scan]) -> list[UnknownError]:
    """The repeated errors that no signature knows, the most frequent first."""
    return sorted((error for scan in scans for error in scan.unknown.repeated), key=lambda error: -error.times)


def _by_signature(scans: Sequence[Scan]) -> dict[str, list[Problem]]:
    """What only follows from another problem is left out."""
    found = [problem for scan in scans for problem in scan.problems]
    explained = {one.pod for one in found if one.signature.tier == "cause" and one.lines > 1} - {""}
    found = [one for one in found if one.signature.name != CHURN or one.pod not in explained]
    specific = [one for one in found if not one.signature.is_vague]
    if not all(one.ended for one in specific):
        known = {"", *(one.pod for one in specific)}
        found = [one for one in found if not one.signature.is_vague or one.pod not in known]
    grouped: dict[str, list[Problem]] = {}
    for problem in found:
        grouped.setdefault(problem.signature.name, []).append(problem)
    return grouped


def _rank(symptom: Symptom) -> tuple[bool, bool, bool, int, int]:
    tier = TIERS.index(symptom.signature.tier)
    is_confirmed = symptom.causes[0].verdict == CONFIRMED
    return symptom.signature.is_vague, not is_confirmed, symptom.ended, tier, symptom.problems[0].first


class _Witness:
    """What the node has to say of each cause."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._findings = analysis.findings
        self._subjects = {rule.name: rule.subject for rule in rules_for(analysis.node)}  # of the rules that apply

    def judge(self, cause: Cause, problems: list[Problem]) -> Judged:
        own = [one for one in self._findings if self._bears_on(one, cause)]
        # The log shows that a file which is harmless by itself is this very sandbox's trouble.
        sandboxes = [problem.sandbox for problem in problems if problem.sandbox]
        if sure := [one for one in own if one.severity > Severity.INFO or any(it in one.message for it in sandboxes)]:
            return Judged(cause, CONFIRMED, _named_in(sure, [problem.example for problem in problems]) or sure)
        return Judged(cause, RULED_OUT if not own and would_show(cause, self._analysis) else POSSIBLE, own)

    def _bears_on(self, finding: Finding, cause: Cause) -> bool:
        if finding.rule in cause.rules:
            return bool(re.search(cause.mentions, finding.message, re.IGNORECASE))
        is_its_error = finding.severity == Severity.ERROR and self._subjects.get(finding.rule) == cause.subject
        return is_its_error and (cause.subject not in PROGRAMS or self._analysis.starts(cause.subject) is False)


def _named_in(findings: list[Finding], lines: Collection[str]) -> list[Finding]:
    """Of several unknown flags, say, those that the log complains of."""
    return [finding for finding in findings if any(finding.subject in line for line in lines)]
