"""What a site has decided: which findings count, how much, and which policies hold."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from nodelint.checks.rule import all_rules
from nodelint.core.findings import Finding, Severity
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.core.source import Location
from nodelint.engine.analysis import Analysis, Selection
from nodelint.models.node import Node
from nodelint.settings.inline import reason_in_comments
from nodelint.settings.paths import callers_path, relative_to

if TYPE_CHECKING:
    from nodelint.settings.baseline import NodeBaseline
    from nodelint.settings.baseline_file import Extent, Key
    from nodelint.settings.layout import Layout
    from nodelint.settings.policies import Policy

# Stands where a rule's name would, for a finding about the settings and not about a node.
UNUSED_IGNORE = "unused-ignore"


class Ignore(NamedTuple):
    rule: str
    path: str  # a pattern; empty for any
    reason: str
    subject: str = ""  # a pattern; empty for any
    place: Location | None = None  # in the settings file

    def covers(self, finding: Finding, node: Node, directory: str | None) -> bool:
        """`directory` is that of the settings file, unless that lies on the node."""
        if self.rule not in ("*", finding.rule):
            return False
        if self.subject not in ("", finding.subject) and not fnmatchcase(finding.subject, self.subject):
            return False
        if not self.path:
            return True
        paths = [place.path for place, _ in finding.places]
        if directory is not None:
            paths += [relative_to(directory, callers_path(node, place)) for place, _ in finding.places]
        return any(self.names(path, node.is_windows) for path in paths)

    def names(self, path: str, windows: bool = False) -> bool:
        def plain(path: str) -> str:
            path = path.replace("\\", "/").removeprefix("./")
            return path.lower() if windows else path

        return fnmatchcase(plain(path), plain(self.path) + "*" * self.path.endswith("/"))


class Settings(NamedTuple):
    name: str | None = None  # of the file
    select: Sequence[str] = ()
    ignores: Sequence[Ignore] = ()
    severities: Mapping[str, Severity] = {}
    fail_on: str = "warning"
    policies: Sequence[Policy] = ()
    releases: Mapping[str, Release] = {}  # for a node that does not tell its own
    directory: str | None = None  # of the file, unless that lies on the node
    layout: Layout | None = None  # likewise


class IgnoredFinding(NamedTuple):
    finding: Finding
    reason: str
    is_inline: bool


class SiteUse(NamedTuple):
    """What one node made of the ignores and the baseline."""

    usable: Sequence[Ignore] = ()  # those whose rule was run
    used: Collection[Ignore] = ()
    directory: str | None = None  # of the settings
    name_in_baseline: str = ""
    entries: Mapping[Key, Extent] = {}  # what a new baseline would hold
    outdated: Sequence[Key] = ()  # what the baseline holds in vain
    severity_of_unused: Severity | None = None  # None where they are not to be reported


class SiteSelection(Selection):
    """The settings and the baseline, under the options of the command line."""

    def __init__(
        self,
        settings: Settings,
        select: Collection[str] = (),
        ignore: Collection[str] = (),
        baseline: NodeBaseline | None = None,
    ) -> None:
        super().__init__(select or settings.select, ignore)
        self.settings = settings
        self.ignored: dict[Node, list[IgnoredFinding]] = {}
        self.uses: dict[Node, SiteUse] = {}
        self._is_narrowed = bool(select)
        self._baseline = baseline

    def analysis_of(self, node: Node) -> Analysis:
        releases = self.settings.releases
        return Analysis(node.defaulting_to(releases) if releases else node, self)

    def further_findings(self, node: Node) -> list[Finding]:
        return [finding for policy in self.settings.policies for finding in policy.check(node)]

    def review(self, node: Node, findings: list[Finding]) -> list[Finding]:
        kept, ignored, used = [], [], set()
        for found in super().review(node, findings):
            finding = found._replace(severity=self.settings.severities.get(found.rule, found.severity))
            covering = [one for one in self.settings.ignores if one.covers(finding, node, self.settings.directory)]
            used.update(covering)
            if (reason := reason_in_comments(node, finding)) is not None:
                ignored.append(IgnoredFinding(finding, reason, is_inline=True))
            elif covering:
                ignored.append(IgnoredFinding(finding, covering[0].reason, is_inline=False))
            else:
                kept.append(finding)
        use = SiteUse(self._usable(node), used, self.settings.directory, severity_of_unused=self._severity_of_unused)
        if self._baseline:
            kept, accepted, entries = self._baseline.review(node, kept)
            ignored += [IgnoredFinding(one, f"in the baseline {self._baseline.path}", False) for one in accepted]
            outdated = [key for key in self._baseline.absent_from(entries) if self._is_run(node, key.rule)]
            use = use._replace(name_in_baseline=self._baseline.name, entries=entries, outdated=outdated)
        self.ignored[node], self.uses[node] = ignored, use
        return kept

    def _usable(self, node: Node) -> list[Ignore]:
        def is_usable(rule: str) -> bool:
            return not self.ignore if rule == "*" else self._is_run(node, rule)

        return [one for one in self.settings.ignores if is_usable(one.rule)]

    def _is_run(self, node: Node, rule: str) -> bool:
        if rule in self.ignore or (self.select and rule not in self.select):
            return False
        return node.options.live or not any(one.live and one.name == rule for one in all_rules())

    @property
    def _severity_of_unused(self) -> Severity | None:
        if self._is_narrowed or UNUSED_IGNORE in (*self.ignore, *(one.rule for one in self.settings.ignores)):
            return None
        return self.settings.severities.get(UNUSED_IGNORE, Severity.INFO)
