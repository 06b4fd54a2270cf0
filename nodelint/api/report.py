"""The result of a check, from which every format is made. Secrets are masked here; each format escapes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from nodelint.api.commands import Commands
from nodelint.api.request import Request
from nodelint.core.errors import NodelintError
from nodelint.core.findings import Finding, Severity, Skipped
from nodelint.core.layers import Predicted
from nodelint.core.masking import mask, mask_name, mask_value
from nodelint.core.records import NamedTuple
from nodelint.core.releases import PROGRAMS
from nodelint.core.shown import ShownFinding
from nodelint.core.source import Location
from nodelint.engine.analysis import Analysis
from nodelint.models.node import Node
from nodelint.roots import system
from nodelint.settings.paths import callers_path, checkout_top, path_below
from nodelint.settings.site import Settings, SiteSelection, SiteUse

_MAY_BE_ABOUT_ANYTHING = {"user-data", "powershell", "registry", "manifest", "kube-proxy-config"}
_NOTHING_TO_CHECK = "no configuration of the kubelet, containerd or a workload was found in it"


def _is_predicted(node: Node, place: Location) -> bool:
    """A place with no line is only a path, which does not know where it leads."""
    if place.line is not None or not node.tree.is_absolute(place.path):
        return False
    entry = node.tree.entry(place.path)
    return bool(entry and isinstance(entry.file, Predicted) and not node.base.exists(place.path))


def skipped_on(node: Node) -> list[Skipped]:
    return [Skipped(mask(subject), mask(reason)) for subject, reason in node.skipped]


class ShownIgnored(NamedTuple):
    finding: ShownFinding
    reason: str
    is_inline: bool


class NodeReport:
    """What was found on one node."""

    def __init__(self, request: Request, analysis: Analysis, findings: Sequence[Finding]) -> None:
        self.request = request
        self.analysis = analysis
        self.id = mask(request.node_id)
        self.findings = list(map(self.shown, findings))
        self.versions = {program: analysis.version(program) for program in PROGRAMS if analysis.is_present(program)}

    def shown(self, finding: Finding) -> ShownFinding:
        node = self.analysis.node
        shown = ShownFinding.of(finding, self.id)
        places = [(at._replace(predicted=True) if _is_predicted(node, at) else at, label) for at, label in shown.places]
        fix = shown.fix._replace(restart=()) if shown.fix and self.is_yet_to_boot else shown.fix
        return shown._replace(places=places, fix=fix)

    def detach(self, keeps_settings: bool) -> None:
        """Lets go of the models, which are large and cannot be pickled. All that a format needs is kept."""
        dropped = () if keeps_settings else ("settings", "unknown_settings")
        for name, attribute in vars(NodeReport).items():
            if isinstance(attribute, cached_property) and name not in dropped:
                getattr(self, name)
        del self.analysis

    @cached_property
    def is_yet_to_boot(self) -> bool:
        """So it has no daemon to restart."""
        node = self.analysis.node
        if node.is_windows and not node.has_root and node.windows.eks:
            return True
        return node.options.image or node.described is not None or node.provisioning.has_given_user_data

    @cached_property
    def has_checked(self) -> bool:
        """Whether the FILEs hold anything that a rule is about."""
        node = self.analysis.node
        if node.has_root or self.versions or self.findings or self.ignored:
            return True
        if node.described:
            return node.described.document is not None or bool(node.described.related)
        kinds = {given.kind for given in node.options.inputs}
        if node.is_windows and (node.launch("kube-proxy") or node.workloads.objects):  # Its network is in ConfigMaps.
            return True
        return bool(kinds - _MAY_BE_ABOUT_ANYTHING) or ("manifest" in kinds and node.workloads.has_subjects)

    @cached_property
    def file_count(self) -> int:
        return len(self.analysis.node.options.inputs)

    @cached_property
    def settings_file(self) -> str | None:
        return self.site.settings.name

    @cached_property
    def name(self) -> str | None:
        node = self.analysis.node
        return node.windows.host_name if node.is_windows else system.host_name(node.tree, node.options.live)

    @cached_property
    def os(self) -> str:
        return "windows" if self.analysis.node.is_windows else "linux"

    @cached_property
    def distribution(self) -> str:
        return self.analysis.node.distribution.name

    @property
    def passed(self) -> bool:
        """Whether nothing is at or above --fail-on; under --strict, also whether nothing was skipped."""
        is_incomplete = self.request.strict and self.skipped and self.fail_on != "never"
        return not is_incomplete and not any(map(self.fails_on, self.findings))

    @cached_property
    def fail_on(self) -> str:
        return self.request.fail_on or self.site.settings.fail_on

    def fails_on(self, finding: ShownFinding) -> bool:
        return self.fail_on != "never" and finding.severity >= Severity[self.fail_on.upper()]

    @cached_property
    def site_use(self) -> SiteUse:
        return self.site.uses.get(self.analysis.node, SiteUse())

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """The effective settings that are known."""
        return {
            program: {mask_name(name): mask_value(name, one.value) for name, one in settings.items() if one.known}
            for program in PROGRAMS
            for settings in [self.analysis.settings(program)]
        }

    @cached_property
    def unknown_settings(self) -> dict[str, list[str]]:
        return {
            program: [mask_name(name) for name, one in self.analysis.settings(program).items() if not one.known]
            for program in PROGRAMS
        }

    @property
    def site(self) -> SiteSelection:
        selection = self.analysis.selection
        return selection if isinstance(selection, SiteSelection) else SiteSelection(Settings())

    @cached_property
    def ignored(self) -> list[ShownIgnored]:
        ignored = self.site.ignored.get(self.analysis.node, [])
        return [ShownIgnored(self.shown(finding), mask(reason), is_inline) for finding, reason, is_inline in ignored]

    @cached_property
    def skipped(self) -> list[Skipped]:
        node = self.analysis.node
        if self.has_checked:
            return skipped_on(node)
        files = filter(None, (node.base.read(given.path) for given in node.options.inputs))
        causes = [Skipped(mask(file.name), file.line_end_fault) for file in files if file.line_end_fault]
        return causes or skipped_on(node) or [Skipped(self.id, _NOTHING_TO_CHECK)]

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def checkout_path(self, place: Location) -> str:
        """The path for a CI system to link to: from the top of the checkout if the file lies in it, else as shown."""
        path = callers_path(self.analysis.node, place) if self.request.has_root else place.path
        return next(filter(None, (path_below(top, path) for top in self._checkout_tops)), place.path)

    @cached_property
    def _checkout_tops(self) -> list[str]:
        """That of the current directory, which outside Git is itself; then that of the FILEs."""
        of_files = (checkout_top(os.path.dirname(name)) for name in self.request.files[:1])
        return [checkout_top(".") or os.getcwd(), *filter(None, of_files)]


class Report(NamedTuple):
    """What one run found on all its nodes."""

    nodes: Sequence[NodeReport]
    errors: Sequence[NodelintError] = ()  # one for each node that could not be checked
    commands: Commands = Commands()  # about the whole run

    @property
    def findings(self) -> list[ShownFinding]:
        return [finding for node in self.nodes for finding in node.findings]

    @property
    def skipped(self) -> list[Skipped]:
        return [one for node in self.nodes for one in node.skipped]

    @property
    def passed(self) -> bool:
        return not self.errors and all(node.passed for node in self.nodes)

    def raise_errors(self) -> None:
        if self.errors:
            raise NodelintError("; ".join(dict.fromkeys(map(str, self.errors))), self.errors[-1].hint)
