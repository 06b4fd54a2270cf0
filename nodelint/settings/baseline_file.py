"""Reads and writes a baseline: JSON with one finding on each line, sorted, so that its diff is easy to review."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from nodelint.core.errors import NodelintError
from nodelint.core.findings import Severity
from nodelint.core.records import NamedTuple
from nodelint.roots.output import write_atomically
from nodelint.roots.root import reason

VERSION = 1
_SEVERITIES = {str(severity): severity for severity in Severity}
_FIELDS = {"node": str, "rule": str, "subject": str, "severity": str, "count": int}


class Key(NamedTuple):
    node: str
    rule: str
    subject: str


class Extent(NamedTuple):
    severity: Severity  # the worst
    findings: int
    file: str = ""  # where the finding lies, if the node is not named after that file


Entries = Mapping[Key, Extent]


def read_baseline(path: str, may_be_absent: bool = False) -> Entries:
    try:
        with open(path, "rb") as stream:
            return _parse(stream.read())
    except FileNotFoundError as error:
        if may_be_absent:
            return {}
        raise NodelintError(f"the baseline {path} does not exist", "create it with --update-baseline") from error
    except OSError as error:
        raise NodelintError(f"cannot read the baseline {path}: {reason(error)}") from error
    except (ValueError, RecursionError) as error:
        hint = "restore it from version control, or delete it and run `nodelint check` with --update-baseline"
        raise NodelintError(f"cannot use {path} as a baseline: {error}", hint) from error


def write_baseline(path: str, entries: Entries) -> None:
    findings = ",".join(f"\n    {json.dumps(_fields(*entry))}" for entry in sorted(entries.items()))
    write_atomically(path, f'{{\n  "nodelint_baseline": {VERSION},\n  "findings": [{findings}\n  ]\n}}\n')


def _fields(key: Key, extent: Extent) -> dict[str, object]:
    file = {"file": extent.file} if extent.file else {}
    return {**key._asdict(), "severity": str(extent.severity), "count": extent.findings, **file}


@lru_cache(maxsize=1)  # Each node of a run asks for it.
def _parse(data: bytes) -> Entries:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        problem = "a merge conflict" if b"\n<<<<<<< " in data else f"no valid JSON ({error.msg})"
        raise ValueError(f"line {error.lineno} has {problem}") from error
    if not isinstance(document, dict) or "nodelint_baseline" not in document:
        raise ValueError("it has no key nodelint_baseline, so --update-baseline did not write it")
    if (version := document["nodelint_baseline"]) != VERSION:
        raise ValueError(f"it has version {version!r}, and this release of nodelint reads version {VERSION}")
    if not isinstance(document.get("findings"), list):
        raise ValueError("it has no list of findings")
    return dict(_entry(number, fields) for number, fields in enumerate(document["findings"], 1))


def _entry(number: int, fields: Any) -> tuple[Key, Extent]:
    for name, kind in _FIELDS.items():
        value = fields.get(name) if isinstance(fields, dict) else None
        if type(value) is not kind or (name == "severity" and value not in _SEVERITIES):
            raise ValueError(f"finding {number} has no valid {name}")
    extent = Extent(_SEVERITIES[fields["severity"]], fields["count"], str(fields.get("file", "")))
    return Key(fields["node"], fields["rule"], fields["subject"]), extent
