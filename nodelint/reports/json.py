"""The JSON report. Fields may be added; none is ever removed. rules/schemas/report.json describes it."""

from __future__ import annotations

import json
from typing import Any

from nodelint.core.source import Location
from nodelint.reports.report import Report, Shown
from nodelint.reports.terminal import Paint

SCHEMA = 1


def render(report: Report, paint: Paint) -> str:
    return dump(fields(report))


def dump(document: dict[str, Any]) -> str:
    return json.dumps({"schema": SCHEMA, **document}, indent=2, default=str) + "\n"


def fields(report: Report) -> dict[str, Any]:
    return {
        "node": report.node,
        "findings": [finding_fields(finding) for finding in report.findings],
        "ignored": [{**finding_fields(one.finding), "reason": one.reason} for one in report.ignored],
        "settings_file": report.site.settings.name,
        "settings": report.settings,
        "unknown_settings": report.unknown_settings,
        "skipped": [skipped._asdict() for skipped in report.skipped],
    }


def finding_fields(finding: Shown) -> dict[str, Any]:
    fix = finding.fix
    return {
        "rule": finding.rule,
        "subject": finding.subject,
        "severity": str(finding.severity),
        "message": finding.message,
        **place_fields(finding.places[0][0] if finding.places else None),
        "related": [{**place_fields(place), "label": label} for place, label in finding.places[1:]],
        "fix": fix
        and {
            "safety": "safe" if fix.safe else "unsafe",
            "title": fix.title,
            "restart": list(fix.restart),
            "lasting": fix.lasting,
            "note": fix.note or None,
            "advice": fix.advice or None,
        },
        "hint": finding.hint or None,
        **({} if finding.new is None else {"new": finding.new}),
    }


def place_fields(place: Location | None) -> dict[str, Any]:
    return {name: getattr(place, name, None) for name in ("path", "line", "column")}
