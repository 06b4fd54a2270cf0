"""Chooses the fixes to make, round by round on one overlay, until none is left."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, groupby

from nodelint.checks.rule import is_live
from nodelint.core.edits import Manual, Splice, by_file
from nodelint.core.effects import SettingChange
from nodelint.core.errors import Unwritable
from nodelint.core.findings import Finding, Fix, Severity
from nodelint.core.records import NamedTuple
from nodelint.engine.analysis import Analysis
from nodelint.fixes.overlay import changes_of
from nodelint.roots.root import Entry
from nodelint.roots.tree import Changes

Identity = tuple[str, str]

# Each proof is a run of every rule. `fix` proves all that it makes, however many.
_MOST_ASSESSED = 20


class Plan(NamedTuple):
    changes: Changes  # against the node as it was read
    fixed: list[Finding]  # each with the fix as it is made; one with no edits still needs its restart
    before: Analysis
    after: Analysis  # the node with the changes laid on it

    @property
    def effect(self) -> list[SettingChange]:
        """Under the oldest versions that the node may have, as the messages are."""
        if not self.changes:
            return []
        from nodelint.fixes.proof import effect_between

        node = self.before.candidates[0]
        after = self.after.node if node is self.before.node else node.on(self.after.node.base)
        return effect_between(node, after, [one.fix for one in self.fixed if one.fix])


class _Proposal(NamedTuple):
    finding: Finding
    fix: Fix
    changes: Changes


def plan(analysis: Analysis, unsafe: bool = False, leave: Collection[Identity] = ()) -> Plan:
    """`leave` names findings that must not be fixed."""
    changes: dict[str, Entry | None] = {}
    fixed: list[Finding] = []
    done, before = set(leave), analysis
    while batch := _next_batch(analysis, unsafe, done, {one.identity for one in fixed if not is_live(one)}):
        from nodelint.fixes.proof import with_changes  # A healthy node does not pay for it.

        step = _joined(analysis, batch)
        changes.update(step)
        fixed += [proposal.finding._replace(fix=proposal.fix) for proposal in batch]
        # No overlay changes what a live rule sees.
        done.update(
            proposal.finding.identity for proposal in batch if is_live(proposal.finding) or not proposal.changes
        )
        analysis = with_changes(analysis, step)
    return Plan(changes, fixed, before, analysis)


def assess(analysis: Analysis, place_advice: bool = True) -> list[Finding]:
    """The findings, each with its fix as `fix` would make it, or with the reason why there is none as its hint.

    A healthy node should not pay for its advice. So the unsafe fixes of advice are not proved here, and without
    `place_advice` it is not even worked out where they would last.
    """

    def needs_proof(finding: Finding) -> bool:
        return finding.severity > Severity.INFO or bool(finding.fix and finding.fix.safe)

    assessed = [_propose(analysis, one) if place_advice or needs_proof(one) else one for one in analysis.findings]
    loud = [one for one in assessed if isinstance(one, _Proposal) and needs_proof(one.finding)]
    proved: dict[int, Finding | _Proposal] = {}
    for batch in _batches(loud)[:_MOST_ASSESSED]:
        proved.update(zip(map(id, batch), chain.from_iterable(_prove(analysis, batch, cured=()))))
    results = (proved.get(id(one), one) for one in assessed)
    return [one.finding._replace(fix=one.fix) if isinstance(one, _Proposal) else one for one in results]


def _next_batch(analysis: Analysis, unsafe: bool, done: set[Identity], cured: set[Identity]) -> list[_Proposal]:
    """Proved fixes of one rule, on different lines. One at a time otherwise, since a fix may make another needless."""

    def is_allowed(one: Finding | _Proposal) -> bool:
        return one.fix is not None and (unsafe or one.fix.safe)

    wanted = [one for one in analysis.findings if is_allowed(one) and one.identity not in done]
    wanted.sort(key=lambda one: (not (one.fix and one.fix.safe), -one.severity))
    for _, findings in groupby(wanted, key=lambda finding: finding.rule):
        proposed = (_propose(analysis, finding) for finding in findings)
        waiting = [one for one in proposed if isinstance(one, _Proposal) and is_allowed(one)]
        for batch in _batches(waiting):
            for outcome in _prove(analysis, batch, cured):
                if passed := [one for one in outcome if isinstance(one, _Proposal) and is_allowed(one)]:
                    return passed
    return []


def _propose(analysis: Analysis, finding: Finding) -> Finding | _Proposal:
    if finding.fix is None:
        return finding
    node, fix = analysis.candidates[0], finding.fix._replace(safe=finding.fix.safe and finding.fix.changes is not None)
    try:
        if fix.edits and not any(isinstance(edit, Manual) for edit in fix.edits):
            from nodelint.fixes.place.placement import place  # A healthy node does not pay for it.

            fix = place(node, fix)
        if finding.fix.edits and not fix.edits:
            raise Unwritable("no place on this node would keep it")
        changes = changes_of(node.base, fix.edits)
    except Unwritable as error:
        return _without_fix(finding, _advice(fix) or f"{fix.title}, by hand: {error}")
    is_volatile = any(path.startswith("/run/") and entry for path, entry in changes.items())
    return _Proposal(finding, fix._replace(lasting=fix.lasting and not is_volatile), changes)


def _advice(fix: Fix) -> str:
    return "\n".join(dict.fromkeys(filter(None, [*(e.advice for e in fix.edits if isinstance(e, Manual)), fix.advice])))


def _without_fix(finding: Finding, hint: str) -> Finding:
    return finding._replace(fix=None, hint=f"{finding.hint}\n{hint}".strip())


def _batches(proposals: Sequence[_Proposal]) -> list[list[_Proposal]]:
    """Groups of one rule's fixes, in which no two touch one line."""
    batches: dict[tuple[str, int], list[_Proposal]] = {}
    taken: dict[tuple[str, int], set[tuple[str, int]]] = {}
    for proposal in proposals:
        lines = _lines_touched(proposal)
        turns = ((proposal.finding.rule, turn) for turn in count())
        turn = next(one for one in turns if lines.isdisjoint(taken.setdefault(one, set())))
        taken[turn] |= lines
        batches.setdefault(turn, []).append(proposal)
    return list(batches.values())


def _lines_touched(proposal: _Proposal) -> set[tuple[str, int]]:
    """Each as a path and a number. Line 0 stands for a change to a whole file."""
    spliced = by_file((edit for edit in proposal.fix.edits if isinstance(edit, Splice)), through_predictions=True)
    lines = {
        (file.path, line)
        for file, splices in spliced.items()
        for span, _ in splices
        for line in range(file.line_at(span.start), file.line_at(span.end) + 1)
    }
    return lines | {(path, 0) for path in proposal.changes.keys() - {file.path for file in spliced}}


def _joined(analysis: Analysis, batch: Sequence[_Proposal]) -> Changes:
    changes = {path: entry for proposal in batch for path, entry in proposal.changes.items()}
    if len(changes) == sum(len(proposal.changes) for proposal in batch):
        return changes
    return changes_of(analysis.node.base, [edit for proposal in batch for edit in proposal.fix.edits])


def _prove(
    analysis: Analysis, batch: Sequence[_Proposal], cured: Collection[Identity]
) -> Iterator[Sequence[Finding | _Proposal]]:
    """The batch in order, in parts that were each proved as a whole. A vetoed fix is a finding without one."""
    if not any(proposal.fix.edits for proposal in batch):
        yield batch
        return
    from nodelint.fixes.proof import prove  # A healthy node does not pay for it.

    findings = [one.finding._replace(fix=one.fix) for one in batch]
    try:
        veto, risk = prove(analysis, findings, _joined(analysis, batch), cured)
    except Unwritable as error:  # Edits that can each be written may clash.
        veto, risk = str(error), ""
    if not veto and not risk:
        yield batch
    elif len(batch) > 1:
        yield from _prove(analysis, batch[: len(batch) // 2], cured)
        yield from _prove(analysis, batch[len(batch) // 2 :], cured)
    elif veto:
        yield [_without_fix(batch[0].finding, f"nodelint will not {batch[0].fix.title}: {veto}")]
    else:
        fix = batch[0].fix
        yield [batch[0]._replace(fix=fix._replace(safe=False, note=f"{fix.note}\nNot safe: {risk}.".strip()))]
