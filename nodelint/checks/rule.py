"""The registry of rules. `checks.subjects` lists the modules that hold them."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from functools import cache

from nodelint.checks.subjects import SUBJECTS
from nodelint.core.findings import Finding, Severity
from nodelint.core.records import NamedTuple
from nodelint.models.node import Node

Check = Callable[[Node], Iterator[Finding]]

_REGISTRY: dict[str, Rule] = {}


class Rule(NamedTuple):
    name: str
    severity: Severity  # of its worst finding
    check: Check
    os: str
    hides: bool
    live: bool

    @property
    def subject(self) -> str:
        return self.check.__module__.split(".")[2]

    @property
    def page(self) -> str:
        from inspect import cleandoc

        return cleandoc(self.check.__doc__ or "")

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


def rule(
    name: str, severity: Severity, *, os: str = "any", hides: bool = False, live: bool = False
) -> Callable[[Check], Check]:
    """Registers a check. Its docstring is the rule's page: a summary line, why, `Fix safety:` and `Source:`.

    os: "linux" or "windows" for a rule that holds on only one.
    hides: it is a parse error. A fault that its fix uncovers, in text that the fix did not write, is no veto.
    live: it reads the running system, which no overlay changes, so it takes no part in the proof of a fix.
    """

    def register(check: Check) -> Check:
        if name in _REGISTRY:
            raise ValueError(f"two rules are named {name}")
        _REGISTRY[name] = Rule(name, severity, check, os, hides, live)
        return check

    return register


def is_live(finding: Finding) -> bool:
    return finding.rule in _REGISTRY and _REGISTRY[finding.rule].live


def subject_of(finding: Finding) -> str:
    """Empty for a site's own policy."""
    return _REGISTRY[finding.rule].subject if finding.rule in _REGISTRY else ""


def hides_others(finding: Finding) -> bool:
    return finding.rule in _REGISTRY and _REGISTRY[finding.rule].hides


def all_rules() -> list[Rule]:
    return [one for subject in SUBJECTS for one in _rules_in(subject.name, *subject.modules)]


def rules_for(node: Node) -> Iterator[Rule]:
    """Imports only the subjects that apply to the node."""
    system = "windows" if node.is_windows else "linux"
    for subject in SUBJECTS:
        if subject.applies(node):
            yield from (one for one in _rules_in(subject.name, *subject.modules) if one.os in ("any", system))


@cache
def _rules_in(subject: str, *modules: str) -> list[Rule]:
    names = {importlib.import_module(f"nodelint.checks.{subject}.{module}").__name__ for module in modules}
    own = (one for one in _REGISTRY.values() if one.check.__module__ in names)
    return sorted(own, key=lambda one: one.name)
