"""Checks the nodes of a request."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from nodelint.api.nodes import Target, Targets, node_of
from nodelint.api.report import NodeReport, Report
from nodelint.api.request import Request
from nodelint.api.review import conclude, require_baseline
from nodelint.api.targets import find_targets, nothing_found
from nodelint.checks.rule import all_rules
from nodelint.core.errors import LimitPassed, NodelintError
from nodelint.core.findings import Skipped
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.engine.analysis import Analysis
from nodelint.fixes.journal_index import UNFINISHED, JournalIndex
from nodelint.fixes.plan import assess
from nodelint.models.node import Node
from nodelint.roots.tree import Changes
from nodelint.settings.find import find_settings, open_baseline
from nodelint.settings.site import UNUSED_IGNORE, Settings, SiteSelection


def run_check(
    request: Request,
    place_advice: bool = True,
    progress: Callable[[str], None] | None = None,
    is_command: bool = False,
) -> Report:
    """A node that cannot be checked does not stop the others. `fixes.plan.assess` explains `place_advice`.

    The command owns its process, so it uses all cores. Its nodes have `settings` only where a format shows them.
    """
    require_baseline(request)
    targets = find_targets(request)
    count = len(targets.nodes)
    if is_command and count > 1 and not request.has_root:
        outcomes = _on_all_cores(targets.nodes, place_advice, request.each)
    else:
        outcomes = (_outcome(targets.nodes, place_advice, index) for index in range(count))
    nodes = []
    for number, (own, outcome) in enumerate(zip(targets.nodes, outcomes), 1):
        if progress and count > 1:
            progress(f"{number} of {count}: {own.request.node_id}")
        nodes += outcome.nodes
        targets.errors.extend(outcome.errors)
        targets.skipped.extend(outcome.skipped)
    return conclude(request, report_of(request, nodes, targets))


class _Outcome(NamedTuple):
    nodes: list[NodeReport]
    errors: list[NodelintError]
    skipped: list[Skipped]


def _on_all_cores(targets: Sequence[Target], place_advice: bool, is_each: bool) -> Iterator[_Outcome]:
    """A report shows the settings of its first node alone, and under --each every node has its own report."""
    from nodelint.api import workers  # One node does not pay for it.

    job = partial(_outcome, targets, place_advice)
    waiting = iter(range(len(targets)))
    for outcome in map(job, waiting):
        yield outcome
        if outcome.nodes:
            break
    yield from workers.results(partial(job, keeps_settings=is_each), list(waiting))


def _outcome(targets: Sequence[Target], place_advice: bool, index: int, keeps_settings: bool = True) -> _Outcome:
    target, failures = targets[index], Targets([], [], [])
    try:
        analysis = analysis_of(target)
        report = NodeReport(target.request, analysis, assess(analysis, place_advice))
        if len(targets) > 1 and not target.request.has_root:
            report.detach(keeps_settings)
    except Exception as error:
        if len(targets) == 1 and not target.is_found and not isinstance(error, NodelintError):
            raise
        failures.note_failure(target.request.node_id, error, target.is_found)
        return _Outcome([], failures.errors, failures.skipped)
    if target.is_found and not report.has_checked:
        return _Outcome([], [], report.skipped[:1])
    return _Outcome([report], [], [])


def report_of(request: Request, nodes: Sequence[NodeReport], targets: Targets) -> Report:
    """What was skipped outside any node stands with the first. A search must find something."""
    if nodes:
        nodes[0].skipped += targets.skipped
    elif not targets.errors and not request.ignore_unknown and any(map(os.path.isdir, request.files)):
        raise nothing_found(request, targets.skipped)
    return Report(nodes, targets.errors, request.commands)


def analysis_of(target: Target, edits: Changes | None = None) -> Analysis:
    node = node_of(target, edits)
    note_interrupted_fixes(target.request, node)
    return selection(target.request, node, target.settings).analysis_of(node)


def selection(request: Request, node: Node, settings: Settings | None = None) -> SiteSelection:
    settings = settings or find_settings(node, request.config)
    for name in (*request.select, *request.ignore):
        require_rule(name, [UNUSED_IGNORE, *(policy.rule for policy in settings.policies)])
    baseline = None
    if request.baseline:
        has_files = request.files and request.node_id != request.root
        paths = [request.label] if request.label else request.files if has_files else [request.node_id]
        baseline = open_baseline(request.baseline, request.update_baseline).of_node(paths, request.group)
    return SiteSelection(settings, request.select, request.ignore, baseline)


def require_rule(name: str, policies: Sequence[str] = ()) -> None:
    known = [*policies, *(rule.name for rule in all_rules())]
    if name not in known:
        meant = nearest(name, known)
        raise NodelintError(f"no rule is named {name}", f"did you mean {meant}?" if meant else "see `nodelint rules`")


def note_interrupted_fixes(request: Request, node: Node) -> None:
    """They are listed as skipped: every format shows that, no --select hides it, and --strict fails on it."""
    if node.base.root is None:
        return
    with suppress(LimitPassed):  # A loop of links holds no journal.
        index = JournalIndex(node.base.root, node.base.windows)
        for path, what in _interruptions(index).items():
            undo = request.commands.undo(ascii_only=True)
            node.skip(index.tree.display(path), f"{what}, so the node may be half changed; {undo} takes it back")


def _interruptions(index: JournalIndex) -> dict[str, str]:
    try:
        unfinished = index.unfinished()
    except OSError:
        return {index.folder: "a fix or an undo was interrupted"} if index.tree.exists(index.marker) else {}
    return {index.path(number, state): f"fix {number} was {UNFINISHED[state]}" for number, state in unfinished.items()}
