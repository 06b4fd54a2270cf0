"""Writes docs/rules.md from the rules' docstrings. A test fails when that page is stale."""

from __future__ import annotations

import importlib
import re
from itertools import groupby
from pathlib import Path

from nodelint.checks.rule import all_rules

PAGE = Path(__file__).parents[1] / "docs" / "rules.md"
HEAD = """\
# Rules

`make docs` writes this page from the rules' docstrings, and `nodelint explain RULE` prints one entry.

| Severity | Means |
| --- | --- |
| error | The node, a daemon or pod sandboxes will fail |
| warning | A race, a setting that is silently ignored, or a break with the vendor's guidance |
| info | Advice |

The severity given is that of the rule's worst finding.
"""


def render() -> str:
    index, entries = [HEAD], []
    for subject, group in groupby(all_rules(), key=lambda rule: rule.subject):
        rules = list(group)
        about = (importlib.import_module(f"nodelint.checks.{subject}").__doc__ or "").strip().partition("\n")[0]
        rows = [f"| [{rule.name}](#{rule.name}) | {rule.severity} | {_escaped(rule.summary)} |\n" for rule in rules]
        index.append(f"## {subject}\n\n{about}\n\n| Rule | Severity | Finds |\n| --- | --- | --- |\n{''.join(rows)}")
        entries += [f"### {rule.name}\n\n{rule.page}\n" for rule in rules]
    return "\n".join([*index, "## Each rule\n", *entries])


def _escaped(cell: str) -> str:
    return re.sub(r"\|", r"\\|", cell)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
