"""Groups the JSON reports of many nodes by their findings, and by the settings in which they differ."""

from __future__ import annotations

from ast import literal_eval
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from nodelint.core.findings import Severity
from nodelint.core.names import squash
from nodelint.core.records import NamedTuple

# What stands in a report's `node`, and is worth comparing.
_NODE_FACTS = ("os", "distribution", "containerd", "kubelet")
_SEVERITIES = {str(severity): severity for severity in Severity}
# Below this many nodes, "each has its own value" cannot be told from "they disagree".
_FEWEST_TO_JUDGE = 5


class FindingGroup(NamedTuple):
    rule: str
    severity: Severity
    nodes: list[str]
    messages: list[tuple[str, list[str]]]  # each with its nodes, the most common first


class Variant(NamedTuple):
    value: Any  # None where it is not set
    nodes: list[str]


class Difference(NamedTuple):
    setting: str
    variants: list[Variant]  # the most common first

    @property
    def outliers(self) -> int:
        return sum(len(variant.nodes) for variant in self.variants[1:])

    @property
    def is_identity(self) -> bool:
        """Whether most nodes have a value of their own, as with providerID."""
        total = self.outliers + len(self.variants[0].nodes)
        return total >= _FEWEST_TO_JUDGE and sum(len(variant.nodes) == 1 for variant in self.variants) > total / 2


class Fleet:
    """Takes one report at a time, and keeps only the groups."""

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self.skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._findings: dict[tuple[str, Severity], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._values: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._unknown_on: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._minors: dict[str, dict[str, str]] = defaultdict(dict)  # by program, of each node that has it

    def add(self, report: Any, origin: str) -> None:
        """Raises ValueError, and adds nothing, for what is no report."""
        if not isinstance(report, dict) or report.get("schema") != 1 or "findings" not in report:
            raise ValueError("it is not the output of `nodelint check --format json`")
        try:
            name = str(report["node"].get("name") or origin)
            findings = {(str(f["rule"]), _SEVERITIES[f["severity"]], str(f["message"])) for f in report["findings"]}
            skipped = {(str(entry["subject"]), str(entry["reason"])) for entry in report.get("skipped", ())}
            sections = {"node": {key: report["node"].get(key) for key in _NODE_FACTS}, **report.get("settings", {})}
            unknown = {(part, key) for part, keys in report.get("unknown_settings", {}).items() for key in keys}
            values = {section: _leaves(settings) for section, settings in sections.items() if settings}
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("its node, findings, settings or skipped do not have the form of a report") from error
        name = self._unused_name(name, origin)
        self.nodes[name] = None
        for rule, severity, message in findings:
            self._findings[rule, severity][message].append(name)
        for entry in skipped:
            self.skipped[entry].append(name)
        for key in unknown:
            self._unknown_on[key].add(name)
        for section, leaves in values.items():
            self._minors[section][name] = ".".join(str(report["node"].get(section)).split(".")[:2])
            for setting, value in leaves.items():
                self._values[section, setting][value].append(name)

    def finding_groups(self) -> list[FindingGroup]:
        groups = []
        for (rule, severity), by_message in self._findings.items():
            messages = sorted(by_message.items(), key=lambda pair: (-len(pair[1]), pair[0]))
            nodes = sorted({node for _, nodes in messages for node in nodes})
            groups.append(FindingGroup(rule, severity, nodes, messages))
        return sorted(groups, key=lambda group: (-group.severity, -len(group.nodes), group.rule))

    def differences(self) -> list[Difference]:
        """Those with the fewest outliers first."""
        differences = []
        for (section, setting), by_value in self._values.items():
            variants = [Variant(_plain(text), nodes) for text, nodes in by_value.items()]
            if lacking := self._lacking(section, setting):
                variants.append(Variant(None, lacking))
            if len(variants) > 1:
                variants.sort(key=lambda variant: -len(variant.nodes))
                differences.append(Difference(f"{section}.{setting}", variants))
        return sorted(_without_aliases(differences), key=lambda difference: (difference.outliers, difference.setting))

    def _lacking(self, section: str, setting: str) -> list[str]:
        """The nodes that could have a setting and do not. Those on which it is unknown have no say."""
        minors, holders = self._minors[section], self._values[section, setting].values()
        if sum(map(len, holders)) == len(minors):
            return []
        having = set().union(*holders)
        accounted = having.union(*(self._unknown_on[section, name] for name in (setting, setting.partition(".")[0])))
        # A field may exist in some versions only, but a runtime or an entry of a map is the owner's choice.
        is_chosen = setting.startswith("runtimes.") or (section == "kubelet" and "." in setting)
        able = set(minors.values()) if is_chosen else {minors[node] for node in having}
        return [node for node, minor in minors.items() if minor in able and node not in accounted]

    def _unused_name(self, name: str, origin: str) -> str:
        """Nodes made from one image may all have one name."""
        if name in self.nodes:
            name = f"{name} ({origin})"
        return f"{name} #{len(self.nodes) + 1}" if name in self.nodes else name


def _without_aliases(differences: list[Difference]) -> Iterator[Difference]:
    """A report has some of containerd's settings twice: under a short name, and under their key in the file."""
    long = "containerd.plugins."
    short = [one for one in differences if one.setting.startswith("containerd.") and not one.setting.startswith(long)]
    for difference in differences:
        key = squash(difference.setting.rpartition(".")[2])
        twins = (one for one in short if squash(one.setting).endswith(key) and one.variants == difference.variants)
        if not difference.setting.startswith(long) or not any(twins):
            yield difference


def _leaves(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """The repr of each value that is set: that can be hashed, tells true from 1, and is quick to make."""
    leaves = {}
    for key, value in settings.items():
        if type(value) is dict:
            leaves.update(_leaves(value, f"{prefix}{key}."))
        elif value is not None:
            leaves[prefix + key] = repr(value)
    return leaves


def _plain(text: str) -> Any:
    try:
        return literal_eval(text)
    except (ValueError, SyntaxError, MemoryError):  # NaN, or very deep nesting
        return text
