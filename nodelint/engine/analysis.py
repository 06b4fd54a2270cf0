"""Runs the rules, under every version that the node may have."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import product

from nodelint.checks.rule import Rule, rules_for
from nodelint.core.findings import Finding, Severity
from nodelint.core.releases import OLDER_KUBELET, PROGRAMS, Release, guesses
from nodelint.core.values import UNKNOWN, Setting
from nodelint.distributions.provisioner import provisioner_of
from nodelint.engine import version_ranges
from nodelint.engine.review import review
from nodelint.models.node import Node


class Selection:
    """Which findings the user wants to see. The proof of a fix always heeds them all."""

    def __init__(self, select: Collection[str] = (), ignore: Collection[str] = ()) -> None:
        self.select = select
        self.ignore = ignore

    def further_findings(self, node: Node) -> list[Finding]:
        """Findings of the user's own rules, each with its `rule` filled in."""
        return []

    def review(self, node: Node, findings: list[Finding]) -> list[Finding]:
        return [one for one in findings if one.rule not in self.ignore and (not self.select or one.rule in self.select)]


class Analysis:
    """What holds for a node, whichever version it has where that is unknown."""

    def __init__(self, node: Node, selection: Selection | None = None) -> None:
        self.node = node
        self.selection = selection or Selection()
        self._runs: dict[Node, list[Finding]] = {}
        self._own_by_rule: dict[str, list[Finding]] = {}  # so a run after a proof adds only the live rules

    def run(self, node: Node, live: bool = True) -> list[Finding]:
        """Every finding under one pair of versions."""
        if node in self._runs:
            return self._runs[node]
        by_rule = self._own_by_rule if node is self.node else {}
        findings = []
        for rule in rules_for(node):
            if live or not rule.live:
                if rule.name not in by_rule:
                    by_rule[rule.name] = _findings_of(node, rule)
                findings += by_rule[rule.name]
        findings += self.selection.further_findings(node)
        if live:
            self._runs[node] = findings
        return findings

    @cached_property
    def candidates(self) -> list[Node]:
        """The node under each pair of versions that it may have, oldest first. Just itself if both are known."""
        return self._versions.candidates()

    @cached_property
    def upgrade_steps(self) -> list[Node]:
        """The installed pair, then the mixed ones, since the programs are upgraded one after the other."""
        installed = {program: self.node.installed(program) for program in self.node.options.releases}
        steps = [[found, self.node.release(program)] for program, found in installed.items() if found]
        pairs = list(dict.fromkeys(product(*steps)))[:-1]
        return [self.candidates[0].assuming({release.program: release for release in pair}) for pair in pairs]

    @cached_property
    def findings(self) -> list[Finding]:
        """The worst first. Messages and fixes are those of the oldest candidate, whose configs the later ones read."""
        findings = self.unreviewed_findings
        if self.node.options.inputs:
            from nodelint.engine.templates import Templates  # A plain node does not pay for it.

            findings = Templates(self, lambda node: Analysis(node, self.selection)).findings()
        return sorted(self.selection.review(self.node, findings), key=lambda finding: -finding.severity)

    @cached_property
    def unreviewed_findings(self) -> list[Finding]:
        """On the one way that this node takes through its templates, and before the user's selection."""
        findings = reduce(version_ranges.common, map(self.run, self.candidates))
        if unknown := self._versions.unknown:
            runs = {node: self.run(node) for node in self._versions.tried}
            findings = [*findings, *version_ranges.in_some_versions(runs, unknown, findings)]
        for program in PROGRAMS:
            if self.is_present(program) and self.node.release(program).predates_tables:
                later = (self.candidates[0].assuming({program: one}) for one in guesses(program))
                findings = version_ranges.before_the_tables(findings, list(map(self.run, later)))
        if any(map(self.node.installed, self.node.options.releases)):
            before = severities(self.run(self.upgrade_steps[0]) if self.upgrade_steps else findings)
            findings = [finding._replace(new=finding.identity not in before) for finding in findings]
        return [*findings, *self._on_other_script_ways(findings)]

    def under_every_version(self, with_older: bool) -> Iterator[list[Finding]]:
        """The findings with each version of each program in turn, whichever the node has."""
        for program in filter(self.is_present, PROGRAMS):
            older = [OLDER_KUBELET] if program == "kubelet" and with_older else []
            for release in (*older, *guesses(program)):
                yield self.run(self.candidates[-1].assuming({program: release}))

    def _on_other_script_ways(self, known: list[Finding]) -> Iterator[Finding]:
        """Faults in the other branches of the scripts. A fix is proved on the first way, so they get none."""
        seen = {one.identity for one in known if one.severity > Severity.INFO}
        for way in range(1, 1 if self.node.options.script_way else provisioner_of(self.node).way_count):
            for finding in Analysis(self.node.on_script_way(way)).findings:
                if finding.severity > Severity.INFO and finding.identity not in seen:
                    seen.add(finding.identity)
                    yield finding._replace(fix=None)

    def is_present(self, program: str) -> bool:
        return self.node.launch(program) is not None

    def version(self, program: str) -> str | None:
        return str(self.node.release(program)) if self.is_present(program) and not self._is_unknown(program) else None

    def starts(self, program: str) -> bool | None:
        verdicts = {_starts(node, program) for node in self.candidates}
        return verdicts.pop() if len(verdicts) == 1 else None

    def settings(self, program: str) -> dict[str, Setting]:
        """The effective settings. One that depends on an unknown version is unknown."""
        if not self.is_present(program):
            return {}
        *others, newest = (getattr(node, program).settings for node in self.candidates)
        return {
            name: setting if all(other.get(name, UNKNOWN).value == setting.value for other in others) else UNKNOWN
            for name, setting in newest.items()
        }

    def _is_unknown(self, program: str) -> bool:
        return self.is_present(program) and self.node.release(program).guessed

    @cached_property
    def _versions(self) -> _EveryVersion:
        search = _VersionsAroundChanges if self.node.options.is_one_of_many else _EveryVersion
        return search(self.node, list(filter(self._is_unknown, PROGRAMS)), self.run)


class _EveryVersion:
    """Tries the node under each version of the programs whose version is unknown."""

    def __init__(self, node: Node, unknown: Sequence[str], run: Callable[[Node], list[Finding]]) -> None:
        self.unknown = unknown
        self._node = node
        self._run = run
        self._every = {program: guesses(program, node.distribution.name) for program in unknown}
        self._variants: dict[tuple[Release, ...], Node] = {}

    @cached_property
    def tried(self) -> list[Node]:
        """The node under each pair of versions, oldest first."""
        return list(map(self._under, _paired(self._every)))

    def candidates(self) -> list[Node]:
        possible = {program: self._possible(program) for program in self.unknown}
        return self._among(possible) if possible else [self._node]

    def _among(self, possible: Mapping[str, Sequence[Release]]) -> list[Node]:
        return list(map(self._under, _paired(possible)))

    def _varying(self, program: str) -> list[Node]:
        return [self._under({program: one}) for one in self._every[program]]

    def _possible(self, program: str) -> Sequence[Release]:
        """A config that only some versions start on, such as `version = 3`, says that the node has one of those.

        If none of those is recent, the config is more likely at fault.
        """
        self._node.skip(
            f"the version of {program}",
            f"unknown, so a fault that depends on it is reported with its range; give --{program}-version",
        )
        every, nodes = self._every[program], self._varying(program)
        starting = [*dict.fromkeys(node.release(program) for node in nodes if _starts(node, program) is not False)]
        return starting if any(one in starting for one in every[-version_ranges.RECENT_VERSIONS :]) else every

    def _under(self, releases: Mapping[str, Release]) -> Node:
        key = tuple(releases.get(program) or self._node.release(program) for program in PROGRAMS)
        if key not in self._variants:
            self._variants[key] = self._node.assuming(releases)
        return self._variants[key]


class _VersionsAroundChanges(_EveryVersion):
    """For one node of many. It passes over the versions that tell nothing new."""

    @cached_property
    def tried(self) -> list[Node]:
        pairs = version_ranges.around_changes(_paired(self._every), lambda pair: self._run(self._under(pair)))
        return list(map(self._under, pairs))

    def _among(self, possible: Mapping[str, Sequence[Release]]) -> list[Node]:
        pairs = _paired(possible)
        between = (node for node in self.tried[1:-1] if all(node.release(one) in possible[one] for one in possible))
        return list(dict.fromkeys([self._under(pairs[0]), *between, self._under(pairs[-1])]))

    def _varying(self, program: str) -> list[Node]:
        return self.tried


def _paired(choices: Mapping[str, Sequence[Release]]) -> list[dict[str, Release]]:
    """Old versions go with old ones, and each is tried at least once."""
    steps = max(map(len, choices.values()), default=0)
    return [{name: ones[step * len(ones) // steps] for name, ones in choices.items()} for step in range(steps)]


def _findings_of(node: Node, rule: Rule) -> list[Finding]:
    return [reviewed for finding in rule.check(node) if (reviewed := review(node, _of_rule(node, rule, finding)))]


def _of_rule(node: Node, rule: Rule, finding: Finding) -> Finding:
    """The finding as its rule's, with no safe fix if the version made it mere advice."""
    fix = finding.fix
    if fix and finding.severity == Severity.INFO < rule.severity:
        # kube-proxy is taken to have the kubelet's version.
        programs = {"kubelet" if name == "kube-proxy" else name for name in fix.restart} & set(PROGRAMS)
        releases = [node.release(program) for program in programs]
        if any(release.predates_tables for release in releases):
            fix = None
        elif any(release.beyond_tables or release.guessed for release in releases):
            fix = fix._replace(safe=False)
    return finding._replace(rule=rule.name, severity=min(finding.severity, rule.severity), fix=fix)


def _starts(node: Node, program: str) -> bool | None:
    return node.containerd.starts if program == "containerd" else node.kubelet.starts


def severities(findings: Iterable[Finding]) -> dict[tuple[str, str], Severity]:
    """The worst severity of each identity."""
    return {finding.identity: finding.severity for finding in sorted(findings, key=lambda finding: finding.severity)}
