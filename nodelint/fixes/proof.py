"""Proves fixes: lays them over the node and runs every rule again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from nodelint.checks.rule import hides_others, is_live
from nodelint.checks.run import Analysis, severities
from nodelint.core.findings import Finding, Severity
from nodelint.core.releases import PROGRAMS
from nodelint.host.tree import Changes
from nodelint.models.node import Node

Identity = tuple[str, str]


class Verdict(NamedTuple):
    veto: str = ""  # why the fix must not be made
    risk: str = ""  # why it is not safe: it holds for the target versions, but not on the way to them


def prove(analysis: Analysis, findings: Sequence[Finding], changes: Changes, cured: Collection[Identity]) -> Verdict:
    """`cured` are the findings of earlier rounds. None may come back, or a second run would change files again."""
    tree = analysis.node.base.laid(changes)
    for node in analysis.candidates:
        before, after = analysis.run(node), analysis.run(node.on(tree), live=False)
        if veto := _still_there(findings, before, after) or _harm(findings, before, after, cured):
            return Verdict(veto=veto)
    for node in analysis.on_the_way:
        if harm := _harm(findings, analysis.run(node), analysis.run(node.on(tree), live=False), cured=()):
            return Verdict(risk=f"with {_versions(node)}, {harm}")
    return Verdict()


def _still_there(fixed: Sequence[Finding], before: list[Finding], after: list[Finding]) -> str:
    was, now = Counter(one.identity for one in before), Counter(one.identity for one in after)
    stays = any(now[one.identity] >= max(was[one.identity], 1) for one in fixed)
    return "the finding would remain" if stays else ""


def _harm(fixed: Sequence[Finding], before: list[Finding], after: list[Finding], cured: Collection[Identity]) -> str:
    was = severities(before)
    uncovers = any(hides_others(one) and one.identity in was for one in fixed)
    for finding in after:
        is_back = finding.identity in cured and finding.identity not in was
        is_worse = finding.severity > was.get(finding.identity, Severity.INFO)
        if not is_live(finding) and (is_back or (is_worse and not uncovers)):
            return f"it would cause {finding.rule}: {finding.message}"
    return ""


def _versions(node: Node) -> str:
    return " and ".join(f"{program} {node.release(program)}" for program in PROGRAMS if node.launch(program))
