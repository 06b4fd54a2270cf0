"""What every format is made from. Secrets are masked here, once; each format escapes for its own medium."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from nodelint.checks.run import Analysis
from nodelint.core.findings import Finding, Fix, Severity, Skipped
from nodelint.core.masking import mask, mask_value, secrets_in
from nodelint.core.releases import PROGRAMS
from nodelint.core.source import Location
from nodelint.host import system


class Shown(NamedTuple):
    """A finding that is fit to be shown."""

    rule: str
    subject: str
    severity: Severity
    message: str
    places: Sequence[tuple[Location, str]]  # with labels; the first is the finding's own
    fix: Fix | None
    hint: str
    new: bool | None

    @classmethod
    def of(cls, finding: Finding) -> Shown:
        places = finding.places
        secrets = [secret for place, _ in places for secret in secrets_in(place.excerpt)]

        def masked(text: str) -> str:
            return mask(text, secrets)

        fix = finding.fix
        return cls(
            finding.rule,
            masked(finding.subject),
            finding.severity,
            masked(finding.message),
            [(place._replace(excerpt=mask(place.excerpt, keep_width=True)), masked(label)) for place, label in places],
            fix._replace(title=masked(fix.title), note=masked(fix.note), advice=masked(fix.advice)) if fix else None,
            masked(finding.hint),
            finding.new,
        )


class Report:
    def __init__(self, analysis: Analysis, findings: Sequence[Finding]) -> None:
        self.analysis = analysis
        self.findings = [Shown.of(finding) for finding in findings]
        self.versions = {program: analysis.version(program) for program in PROGRAMS if analysis.is_present(program)}

    @cached_property
    def node(self) -> dict[str, str | None]:
        node = self.analysis.node
        return {
            "name": node.windows.host_name if node.is_windows else system.host_name(node.tree, node.options.live),
            "os": "windows" if node.is_windows else "linux",
            "distribution": node.distribution.name,
            **{program: self.versions.get(program) for program in PROGRAMS},
        }

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """The effective settings that are known."""
        return {
            program: {name: mask_value(name, one.value) for name, one in settings.items() if one.known}
            for program in PROGRAMS
            for settings in [self.analysis.settings(program)]
        }

    @property
    def skipped(self) -> list[Skipped]:
        return [Skipped(mask(subject), mask(reason)) for subject, reason in self.analysis.node.skipped]

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)
