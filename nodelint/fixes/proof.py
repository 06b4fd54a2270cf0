"""Proves fixes: lays them over the node, runs every rule again, and compares what the node does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from nodelint.checks.rule import hides_others, is_live
from nodelint.core.effects import SettingChange, is_declared, promised_values
from nodelint.core.findings import Finding, Fix, Severity, layers_of, path_of
from nodelint.core.records import NamedTuple
from nodelint.core.releases import OLDER_KUBELET, PROGRAMS
from nodelint.core.values import spell
from nodelint.engine.analysis import Analysis, severities
from nodelint.fixes import safety, templates
from nodelint.fixes.state import state_of
from nodelint.fixes.stretches import changed_files, overlap
from nodelint.models.node import Node
from nodelint.roots.root import Entry
from nodelint.roots.tree import Changes

Identity = tuple[str, str]

# Each costs two runs of every rule.
_MOST_BRANCHES = 40


class Verdict(NamedTuple):
    veto: str = ""  # why the fix must not be made
    risk: str = ""  # why it is not safe


def prove(analysis: Analysis, findings: Sequence[Finding], changes: Changes, cured: Collection[Identity]) -> Verdict:
    """`cured` are the findings of earlier rounds. None may come back, or a second run would change files again."""
    proof = _Proof(analysis, findings, changes, cured)
    veto = next(proof.vetoes(), "")
    return Verdict(veto=veto) if veto else Verdict(risk=next(proof.risks(), ""))


def with_changes(analysis: Analysis, changes: Changes) -> Analysis:
    """The last one is kept, since a fix that was just proved is usually made next."""
    return _with_changes(analysis, tuple(changes.items()))


@lru_cache(maxsize=1)
def _with_changes(analysis: Analysis, changes: tuple[tuple[str, Entry | None], ...]) -> Analysis:
    return Analysis(analysis.node.on(analysis.node.base.laid(dict(changes))), analysis.selection)


def effect_between(before: Node, after: Node, fixes: Sequence[Fix]) -> list[SettingChange]:
    """What a reviewer needs: each change, and the declared settings that were unknown before."""
    old, new = state_of(before), state_of(after)
    declared = {name for fix in fixes for name in fix.changes or () if "." in name}
    revealed = [one for one in old.revealed(new) if is_declared(one.setting, declared)]
    changes = old.changes(new)
    new_jobs = {one.setting.removeprefix("boot.jobs.") for one in changes if one.after and "boot.jobs." in one.setting}

    def is_noise(change: SettingChange) -> bool:
        """That a daemon may start now, for all that is known, and the order that a new job has always had."""
        if change.setting.startswith("boot.order."):
            units = change.setting.removeprefix("boot.order.").split(".after.")
            return not new_jobs.isdisjoint(units) and change.setting not in declared
        return change.setting.endswith(".starts") and change.before is False and change.after is None

    return sorted((one for one in (*changes, *revealed) if not is_noise(one)), key=lambda change: change.setting)


def undeclared(changes: Sequence[SettingChange], fixes: Sequence[Fix]) -> list[SettingChange]:
    """No fix needs to declare that a daemon starts again, or that fewer of its arguments are refused."""

    def is_recovery(change: SettingChange) -> bool:
        if change.setting.endswith(".refused_arguments"):
            return set(change.after or ()) <= set(change.before or ())
        return change.setting.endswith(".starts") and change.before is False

    declared = {name for fix in fixes for name in fix.changes or ()}
    return [one for one in changes if not is_recovery(one) and not is_declared(one.setting, declared)]


class _Proof:
    def __init__(
        self, analysis: Analysis, findings: Sequence[Finding], changes: Changes, cured: Collection[Identity]
    ) -> None:
        self._analysis = analysis
        self._findings = findings
        self._fixes = [finding.fix for finding in findings if finding.fix]
        self._cured = cured
        self._after = with_changes(analysis, changes)
        self._tree = self._after.node.base
        self._files = changed_files(analysis.node.base, changes)
        self._pairs = [
            (node, self._after.node if node is analysis.node else node.on(self._tree)) for node in analysis.candidates
        ]
        self._has_unproved_branches = False
        self._edits_template = any(map(templates.is_template, self._files))
        self._wakes_placeholder = False

    def vetoes(self) -> Iterator[str]:
        """What rules out any fix, safe or not."""
        for file in self._files:
            if placeholder := templates.damaged_placeholder(self._analysis.node, file):
                yield f"it would change the template at {placeholder.text}"
        for before, after in self._pairs:
            old, new = self._analysis.run(before), self._after.run(after, live=False)
            yield from self._failures(old, new, after)
            yield from self._new_findings(old, new, self._cured)
            yield from _stopped_daemons(before, after)
            yield from _lost_jobs(before, after)
            yield from self._other_changes(before, after)
        for node in self._analysis.upgrade_steps[:1]:
            yield from (
                f"with {_versions(node)}, as installed, {why}" for why in _stopped_daemons(node, node.on(self._tree))
            )
        yield from (f"in another branch of the template, {why}" for why in self._harm_in_branches())

    def risks(self) -> Iterator[str]:
        """What keeps a fix from being safe."""
        for before in self._analysis.upgrade_steps:
            after = before.on(self._tree)
            harm = self._new_findings(self._analysis.run(before), self._analysis.run(after, live=False))
            yield from (f"with {_versions(before)}, {why}" for why in chain(harm, self._other_changes(before, after)))
        if not any(fix.safe for fix in self._fixes):
            return
        if self._wakes_placeholder:
            yield "it gives effect to a placeholder, whose value is unknown"
        if self._has_unproved_branches:
            yield f"the template has more than {_MOST_BRANCHES} branches, and the others were not tried"
        for finding, fix in zip(self._findings, self._fixes):
            yield from safety.risks_of_edits(self._pairs[0][0], finding, fix, self._files)
        for before, after in self._pairs:
            yield from safety.risks_of_effect(before, after, self._findings)
        yield from safety.changed_other_nodes(*self._pairs[0])
        yield from safety.reversed_orders(*self._pairs[0], self._analysis.run(self._pairs[0][0]))
        yield from self._losses_on_an_older_kubelet()

    def _losses_on_an_older_kubelet(self) -> Iterator[str]:
        """A flag or a gate that no version of the tables has is a sign that a kubelet of unknown version is older."""
        node = self._analysis.node
        # A fix that declares a setting respells a name, and removes none.
        if not node.launch("kubelet") or not node.release("kubelet").guessed or all(fix.changes for fix in self._fixes):
            return
        before = self._pairs[0][0].assuming({"kubelet": OLDER_KUBELET})
        for name, _, value in undeclared(state_of(before).changes(state_of(before.on(self._tree))), self._fixes):
            if value is None and is_declared(name, ["kubelet.flags", "kubelet.featureGates"]):
                yield f"the kubelet's version is unknown, and an older one may still use {name}"

    def _new_findings(self, old: list[Finding], new: list[Finding], cured: Collection[Identity] = ()) -> Iterator[str]:
        was = severities(old)
        uncovers = any(hides_others(one) and was.get(one.identity) == Severity.ERROR for one in self._findings)
        for finding in new:
            is_back = finding.identity in cured and finding.identity not in was
            is_worse = finding.severity > was.get(finding.identity, Severity.INFO)
            if not is_live(finding) and (is_back or (is_worse and (not uncovers or self._wrote(finding)))):
                yield f"it would cause {finding.rule}: {finding.message}"

    def _wrote(self, finding: Finding) -> bool:
        """Whether a finding lies in text that the fix wrote."""
        if any(not file.old.data and file.new.path == path_of(finding.at) for file in self._files):
            return True
        written = [new for file in self._files for _, new in file.stretches if new.text]
        # A place with blanks in it is a whole command or table, of which the fix wrote only a part.
        places = [span for span in layers_of(finding.at) for new in written if overlap(span, new)]
        return any(len(span.text.split()) == 1 or any(span.text in new.text for new in written) for span in places)

    def _other_changes(self, before: Node, after: Node) -> Iterator[str]:
        if self._fixes and all(fix.changes is not None for fix in self._fixes):
            for name, old, new in undeclared(state_of(before).changes(state_of(after)), self._fixes):
                if self._edits_template and name.endswith(".starts") and new is None:
                    self._wakes_placeholder = True
                else:
                    yield f"it would also change {name} from {spell(old)} to {spell(new)}"

    def _failures(self, old: list[Finding], new: list[Finding], after: Node) -> Iterator[str]:
        """In a template, a fix has a job to do only on the ways that show its finding."""
        shown = [one for one in self._findings if not self._edits_template or one.identity in severities(old)]
        if _remains(shown, old, new):
            yield "the finding would remain"
        fixes = (one.fix for one in shown if one.fix)
        for name, value in (promise for fix in fixes for promise in promised_values(fix.changes or ())):
            setting = state_of(after)[name]
            if setting.known and setting.value != value and (value or setting.value is not None):
                yield f"{name} would be {setting}, and not {spell(value)}"

    def _harm_in_branches(self) -> Iterator[str]:
        node, analysis = self._pairs[0][0], self._analysis
        branches = templates.branches(node.base, self._files)
        for old_tree, new_tree in islice(branches, _MOST_BRANCHES):
            before, after = node.on(old_tree), node.on(new_tree)
            old, new = analysis.run(before, live=False), analysis.run(after, live=False)
            yield from self._failures(old, new, after)
            yield from self._new_findings(old, new)
            yield from _stopped_daemons(before, after)
            yield from self._other_changes(before, after)
            if len(after.skipped) > len(before.skipped):
                yield f"{after.skipped[-1].subject} could no longer be read"
            if severities(old).keys().isdisjoint(one.identity for one in self._findings):
                changes = state_of(before).changes(state_of(after))
                yield from (f"where nothing is wrong, it would change {one.setting}" for one in changes)
        self._has_unproved_branches = next(branches, None) is not None


def _remains(fixed: Sequence[Finding], before: list[Finding], after: list[Finding]) -> bool:
    was, now = Counter(one.identity for one in before), Counter(one.identity for one in after)
    return any(now[one.identity] >= max(was[one.identity], 1) for one in fixed)


def _stopped_daemons(before: Node, after: Node) -> Iterator[str]:
    for program in PROGRAMS:
        old, new = (state_of(node)[f"{program}.starts"] for node in (before, after))
        if old.value and new.known and not new.value:
            yield f"{program} would no longer start"


def _lost_jobs(before: Node, after: Node) -> Iterator[str]:
    """A unit that a fix brings into the boot brings its conflicts and its order too."""
    old, new = before.systemd.boot, after.systemd.boot
    for name, cause in new.dropped.items():
        if name in old.jobs:
            yield f"{name} would no longer start at boot, because {cause}"
    rivals = {(edge.unit, edge.other) for edge in old.conflicts}
    for edge in new.conflicts:
        if (edge.unit, edge.other) not in rivals:
            yield f"the boot would pull in both units of a conflict, and either can lose its job: {edge}"
    on_cycles = {name for cycle in old.cycles for name in cycle}
    for cycle in new.cycles:
        if not on_cycles.issuperset(cycle):
            yield f"the boot would have an ordering cycle of {', '.join(cycle)}"


def _versions(node: Node) -> str:
    return " and ".join(f"{program} {node.release(program)}" for program in PROGRAMS if node.launch(program))
