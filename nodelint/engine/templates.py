"""Which findings hold in a template: on every way through it that shows their place, whatever is filled in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Protocol

from nodelint.checks.rule import subject_of
from nodelint.core.data import table
from nodelint.core.findings import Finding, Severity, Where, layers_of, locate
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span, Splice
from nodelint.core.unknown import GAP, UNKNOWN_TEXT, holds_unknown, may_gain_keys
from nodelint.formats.placeholders import FileOnWay, template_of
from nodelint.formats.templates.branches import Branch, Way, is_about_a_version
from nodelint.formats.templates.template import Rendering, Template
from nodelint.models.node import Node
from nodelint.roots.tree import CALLER, file_entry

# For each template. Each costs a run of every rule.
_MOST_WAYS = 12

Ways = Mapping[str, Way]  # by the template's path; one that is not named takes its first way


class Checked(Protocol):
    """A node on one way through each of its templates."""

    node: Node

    @property
    def unreviewed_findings(self) -> list[Finding]: ...

    def under_every_version(self, with_older: bool) -> Iterator[list[Finding]]: ...


class _Place(NamedTuple):
    rendered: Span
    rendering: Rendering
    branches: tuple[Branch, ...]  # those of the template that it lies in

    @property
    def path(self) -> str:
        file = self.rendering.template.source.span().file
        return file.path if file else ""

    @property
    def may_be_for_other_versions(self) -> bool:
        conditions = self.rendering.template.branches.conditions(self.branches)
        return any(is_about_a_version(condition.expression) for condition in conditions)


class Templates:
    def __init__(self, first: Checked, check: Callable[[Node], Checked]) -> None:
        self._node = first.node
        self._check = check
        self._checked: dict[tuple[tuple[str, Way], ...], Checked] = {(): first}
        self._clashing: set[str] = set()  # the templates in which two branches do not parse together

    def findings(self) -> list[Finding]:
        found: dict[object, Finding] = {}
        for ways in chain(self._covering_ways, self._narrow_ways()):
            checked, earlier = self._on(ways), set(found)
            for index, one in enumerate(checked.unreviewed_findings):
                key = (*one.identity, locate(one.at))
                if key not in earlier and self._holds(one, checked):
                    found[(key, index) if key in found else key] = self._weighed(one, checked)
            for skipped in checked.node.skipped if ways else ():
                self._node.skip(*skipped)
        self._note_gaps()
        return list(found.values())

    def _note_gaps(self) -> None:
        for file, template in self._templates.items():
            if any(GAP in template.render(ways.get(file.path, Way())).text for ways in self._covering_ways):
                self._node.skip(file.name, "a template: lines that only rendering will add are not checked")

    @cached_property
    def _templates(self) -> dict[File, Template]:
        node = self._node
        if node.described and node.described.is_evaluated:
            return {}
        paths = [given.path for given in node.options.inputs if given.kind != "manifest"]
        paths += [file.path for file in node.described.linked] if node.described else []
        files = (node.base.read(path) for path in paths if path.startswith(CALLER))
        return {file: template for file in files if file and (template := template_of(file))}

    @cached_property
    def _covering_ways(self) -> list[Ways]:
        ways = (self._capped(file, islice(one.ways(), 1, None)) for file, one in self._templates.items())
        return [{}, *chain.from_iterable(ways)]

    def _narrow_ways(self) -> Iterator[Ways]:
        """Where branches clash, each is checked apart from the others."""
        for file, template in self._templates.items():
            if file.path in self._clashing:
                yield from self._capped(file, template.narrow_ways())

    def _capped(self, file: File, ways: Iterator[Way]) -> Iterator[Ways]:
        yield from ({file.path: way} for way in islice(ways, _MOST_WAYS))
        if next(ways, None):
            self._node.skip(file.name, f"only {_MOST_WAYS} ways through the template's conditions are checked")

    def _on(self, ways: Ways) -> Checked:
        key = tuple(ways.items())
        if key not in self._checked:
            files = (FileOnWay(file, ways[file.path]) for file in self._templates if file.path in ways)
            base = self._node.base.laid({file.path: file_entry(file) for file in files})
            self._checked[key] = self._check(self._node.on(base))
        return self._checked[key]

    def _holds(self, finding: Finding, checked: Checked) -> bool:
        place = _place_of(finding.at)
        if place and place.may_be_for_other_versions and _depends_on_version(finding, checked):
            return False
        if _may_be_supplied(finding, checked.node):
            return False
        if place and _may_render_away(finding, place):
            if _hides_others(finding):
                self._node.skip(str(locate(finding.at)), "the template may parse only once it is rendered")
            return False
        others = (self._on(ways).unreviewed_findings for ways in self._ways_that_show(finding, place))
        is_gone = _is_gone_in_any(finding, others)
        if is_gone and place and _is_parse_error(finding):
            self._clashing.add(place.path)
        return not is_gone

    def _weighed(self, finding: Finding, checked: Checked) -> Finding:
        """A fault is only advice where the text may never reach a node of today as it stands."""
        doubt = self._doubt(finding, checked) if finding.severity > Severity.INFO else None
        if doubt is None:
            return finding
        return finding._replace(message=f"{doubt}, {finding.message}", severity=Severity.INFO, fix=None)

    def _doubt(self, finding: Finding, checked: Checked) -> str | None:
        if not checked.node.has_root and _is_at_bare_placeholder(finding):
            return "unless the placeholder is replaced"
        if subject_of(finding) not in ("kubelet", "kubeadm") or not checked.node.release("kubelet").guessed:
            return None
        if _is_in_file_for_old_versions(finding) and _depends_on_version(finding, checked):
            return "in a file for an old version"
        return "in an optional branch" if self._is_old_option(finding, checked) else None

    def _is_old_option(self, finding: Finding, checked: Checked) -> bool:
        """Templates keep options for older kubelets, and nobody may take such a branch any more."""
        place = _place_of(finding.at)
        if not (place and place.branches and finding.fix and _depends_on_version(finding, checked)):
            return False
        others = (self._on(ways).unreviewed_findings for ways in ({}, {place.path: Way(prefers_last=True)}))
        return not all(finding.identity in {one.identity for one in run} for run in others)

    def _ways_that_show(self, finding: Finding, place: _Place | None) -> Iterator[Ways]:
        """The last of them takes as few other branches as it can, so two that exclude each other make no finding."""
        own = {file.path: one for file, one in self._templates.items() if place and file.path == place.path}
        needed = place.branches if place else ()
        for ways in self._covering_ways:
            if all(one.branches.taken(ways.get(path, Way())).issuperset(needed) for path, one in own.items()):
                yield ways
        branching = [file.path for file, template in self._templates.items() if template.branches.blocks]
        if finding.severity > Severity.INFO and branching:
            yield {path: Way(needed if path in own else (), prefers_last=True) for path in branching}


def _place_of(where: Where) -> _Place | None:
    for span in layers_of(where):
        if isinstance(rendering := span.source, Rendering) and (written := rendering.outer(span.start, span.end)):
            return _Place(span, rendering, rendering.template.branches_at(written.start))
    return None


def _is_at_bare_placeholder(finding: Finding) -> bool:
    """A whole value such as SUBNET, which a script or a reader is to replace. A fix would know a better spelling."""
    at = finding.at
    word = re.fullmatch(r"[\"']?([A-Z][A-Z0-9_]*)[\"']?", at.text) if isinstance(at, Span) else None
    if word is None or not isinstance(at, Span) or re.match(r" *[=:]", at.source.text[at.end : at.end + 9]):
        return False
    return not finding.fix and not set(word[1].split("_")).isdisjoint(table("templates")["placeholder_words"])


def _is_in_file_for_old_versions(finding: Finding) -> bool:
    """By its name, or that of its directory."""
    place = locate(finding.at)
    name = "/".join(place.path.split("/")[-2:]) if place else ""
    return re.search(table("templates")["named_for_old_versions"], name) is not None


def _is_parse_error(finding: Finding) -> bool:
    return finding.rule in table("templates")["parsing"]


def _hides_others(finding: Finding) -> bool:
    return _is_parse_error(finding) or finding.rule in table("templates")["hiding"]


def _depends_on_version(finding: Finding, checked: Checked) -> bool:
    """A name that no version of the tables has may be an older kubelet's, unless its fix only respells it."""
    is_misspelt = bool(finding.fix and finding.fix.changes)
    return _is_gone_in_any(finding, checked.under_every_version(with_older=not is_misspelt))


def _is_gone_in_any(finding: Finding, runs: Iterator[Sequence[Finding]]) -> bool:
    """A run in which another fault keeps a file from being read says nothing."""
    place = locate(finding.at)

    def is_same(other: Finding) -> bool:
        is_alike = other.rule == finding.rule or other.subject == finding.subject
        return is_alike and other.severity >= min(finding.severity, Severity.WARNING) and locate(other.at) == place

    def hides(other: Finding) -> bool:
        return _hides_others(other) and not _hides_others(finding)

    return any(not any(is_same(other) or hides(other) for other in run) for run in runs)


def _may_render_away(finding: Finding, place: _Place) -> bool:
    """A finding at a placeholder, or a parse error on its line or next to a gap."""
    if re.fullmatch(rf"[\"']?{UNKNOWN_TEXT}\d*[\"']?", place.rendered.text):
        return True
    line, text = place.rendered.lines(), place.rendering.text
    neighbours = text[: line.start].rstrip().rpartition("\n")[2] + text[line.end :].lstrip().partition("\n")[0]
    return _is_parse_error(finding) and (holds_unknown(line.text) or GAP in neighbours)


def _may_be_supplied(finding: Finding, node: Node) -> bool:
    """Whether it is about something that a template lacks, and that one of its placeholders may add."""
    if finding.rule in table("templates")["aware_of_gaps"]:
        return False
    places = [node.tree.read(at) if isinstance(at, str) else at for at in (finding.at, *dict(finding.related))]
    found = (_place_of(one.span() if isinstance(one, File) else one) for one in places)
    if not any(place and may_gain_keys(place.rendering.text) for place in found):
        return False
    return finding.rule in table("templates")["absence"] or _only_adds_lines(finding)


def _only_adds_lines(finding: Finding) -> bool:
    edits = finding.fix.edits if finding.fix else ()
    return bool(edits) and all(isinstance(one, Splice) and not one.span.text and "\n" in one.text for one in edits)
