"""The conditions under which a fix that its rule proposes as safe is safe. Each gives the reason why it is not."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from nodelint.core.edits import MakeFolder, Splice
from nodelint.core.effects import SettingChange, is_declared
from nodelint.core.findings import Finding, Fix, Severity, layers_of
from nodelint.fixes import templates
from nodelint.fixes.conditions import version_condition_at
from nodelint.fixes.shared_code import shared_code_at
from nodelint.fixes.state import state_of
from nodelint.fixes.stretches import ChangedFile
from nodelint.models.node import Node
from nodelint.models.relations.plain_steps import first_unclear_step

# An entry below one of these is something that the node uses.
_IN_USE = {
    "boot.jobs": "starts {} at boot",
    "containerd.imports": "makes containerd read {}",
    "containerd.registry_hosts": "makes containerd read {}",
}


def risks_of_edits(node: Node, finding: Finding, fix: Fix, files: Sequence[ChangedFile]) -> Iterator[str]:
    """What does not depend on the version."""
    for edit in fix.edits:
        if isinstance(edit, MakeFolder) and (near := _near_directory(node, edit.path)):
            yield f"{edit.path} may be a misspelling of {near}, which exists"
        if isinstance(edit, Splice) and (condition := version_condition_at(edit.span)):
            yield f"it edits a branch of `{condition}`, which may be meant for other versions"
    if code := fix.shared_text or shared_code_at(fix.edits, node.is_windows):
        yield f"it edits {code}, which may serve other callers"
    for file in files:
        if placeholder := templates.deleted_placeholder(node, file):
            yield f"it removes the placeholder {placeholder.text}"
    for span in list(layers_of(finding.at))[:1]:
        if templates.is_filled_in_later(span):
            yield f"{span.text} is filled in later, so the fault is not certain"


def risks_of_effect(before: Node, after: Node, findings: Sequence[Finding]) -> Iterator[str]:
    old = state_of(before)
    changes = old.changes(state_of(after))
    may_override = all(one.severity == Severity.ERROR and one.fix and one.fix.is_sole_remedy for one in findings)
    daemons = before.daemons.names if before.systemd.present else []
    was_refused = any(before.systemd.unit(name).state == "refused" for name in daemons)
    for change in changes:
        if old[change.setting].span and not may_override:
            yield f"it overrides {change.setting}, which was written out"
        # A daemon that was enabled all along gets its job back, with all that it pulls in.
        if not (was_refused and is_declared(change.setting, ["boot.jobs"])):
            yield from _wakes(after, change)
    if not was_refused and any(is_declared(change.setting, ["boot"]) for change in changes):
        yield from _waits(before, after)


def changed_other_nodes(before: Node, after: Node) -> Iterator[str]:
    """A loop may hand one text to several nodes."""
    if before.described and after.described:
        old, new = before.described.other_texts(), after.described.other_texts()
        yield from (f"it also changes {name}" for name in {**old, **new} if old.get(name) != new.get(name))


def reversed_orders(before: Node, after: Node, others: Sequence[Finding]) -> Iterator[str]:
    """Where two units need each other first, an order in one direction makes the other race certain to be lost."""
    if not before.systemd.present:
        return
    for finding in others:
        for name in (finding.fix and finding.fix.changes) or ():
            later, is_order, first = name.removeprefix("boot.order.").partition(".after.")
            if is_order and after.systemd.is_ordered(later, first) and not before.systemd.is_ordered(later, first):
                yield f"{first} would always start after {later}, and {finding.rule} asks for the opposite"


def _near_directory(node: Node, path: str) -> str | None:
    """A directory beside the first one of the path that is absent, with nearly its name."""
    parent, name = posixpath.split(node.tree.resolve(path))
    while not node.tree.is_folder(parent):
        parent, name = posixpath.split(parent)
    others = [other for other in node.tree.names(parent) if node.tree.is_folder(posixpath.join(parent, other))]
    by_letters = {other.lower(): other for other in others}
    near = get_close_matches(name.lower(), by_letters, n=1, cutoff=0.75)
    return posixpath.join(parent, by_letters[near[0]]) if near else None


def _wakes(after: Node, change: SettingChange) -> Iterator[str]:
    for prefix, effect in _IN_USE.items():
        if change.after and is_declared(change.setting, [prefix]):
            yield f"it {effect.format(change.setting.removeprefix(f'{prefix}.'))}, which the node does not use now"
    if change.setting == "cni.config" and len(after.cni.configs) > 1:
        yield f"it puts {change.after} to use, and that may be a leftover beside the other CNI configs"


def _waits(before: Node, after: Node) -> Iterator[str]:
    """A unit that waits for another one hangs the boot, if that one starts it or waits for it in turn."""
    old, new = (node.systemd.boot_with(*node.daemons.names) for node in (before, after))
    later = [name for name, firsts in new.waits_for.items() if firsts.keys() - old.waits_for.get(name, {}).keys()]
    for name in later:
        for first in sorted(new.earlier(name).keys() - old.earlier(name).keys()):
            if step := first_unclear_step(after, after.systemd, after.daemons.names, first):
                yield f"{name} would wait for {first}, and that {step}, which may start it or wait for it"
