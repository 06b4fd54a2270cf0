"""Where the scheduler may put a pod. It reads selectors, affinity and taints, and neither `os.name` nor the image."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from nodelint.core.data import table
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.models.workloads.objects import Object, at, entries, labels, pairs, text

SYSTEMS = frozenset({"linux", "windows"})
OS_LABELS = ("kubernetes.io/os", "beta.kubernetes.io/os")
BUILD_LABEL = "node.kubernetes.io/windows-build"
_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
_BUILD = r"10\.0\.[0-9]+"


class Requirement(NamedTuple):
    """One entry of a nodeSelector, or one expression of a required affinity."""

    key: str
    operator: str
    values: Sequence[Item]

    @property
    def span(self) -> Span | None:
        return self.values[0].span if self.values else None

    @property
    def texts(self) -> list[str]:
        """A wrong letter case in an OS has its own finding, so here it counts as what was meant."""
        return [str(one.scalar).lower() if self.key in OS_LABELS else str(one.scalar) for one in self.values]

    @property
    def systems(self) -> frozenset[str]:
        """Those whose nodes can meet it."""
        if self.key in OS_LABELS and self.operator in ("In", "NotIn"):
            return SYSTEMS.intersection(self.texts) if self.operator == "In" else SYSTEMS.difference(self.texts)
        only = table("workloads")["labels_of_one_os"].get(self.key)
        if self.key == BUILD_LABEL and self.operator == "DoesNotExist":
            return frozenset({"linux"})
        return frozenset({only}) if only and self.operator in ("In", "Exists") else SYSTEMS

    @property
    def unmatchable(self) -> list[Item]:
        """The values of an OS or a build that no node has. A placeholder, which a tool fills in, is none."""
        plain = [one for one in self.values if re.fullmatch(r"[\w.-]+", text(one))]
        if self.key in OS_LABELS:
            return [one for one in plain if text(one) not in (*SYSTEMS, "darwin", "freebsd")]
        return [one for one in plain if self.key == BUILD_LABEL and not re.fullmatch(_BUILD, text(one))]

    def admits(self, node_labels: Mapping[str, str]) -> bool:
        value = node_labels.get(self.key)
        verdicts = {"In": value in self.texts, "NotIn": value not in self.texts, "DoesNotExist": value is None}
        return verdicts.get(self.operator, value is not None)


class Placement(NamedTuple):
    selector: Sequence[Requirement] = ()  # all must hold
    terms: Sequence[Sequence[Requirement]] = ()  # and all of one of these
    tolerations: Sequence[Item] = ()

    @classmethod
    def of(cls, spec: Item) -> Placement:
        """From a pod's spec, or a RuntimeClass's `scheduling`."""
        selector = [Requirement(key, "In", [value]) for key, value in pairs(spec, "nodeSelector").items()]
        terms = [
            [Requirement(text(one, "key"), text(one, "operator"), entries(one, "values")) for one in expressions]
            for expressions in (entries(term, "matchExpressions") for term in entries(spec, *_REQUIRED))
        ]
        return cls(selector, terms, entries(spec, "tolerations"))

    def joined(self, other: Placement) -> Placement:
        """With what a RuntimeClass adds on admission."""
        return Placement([*self.selector, *other.selector], self.terms, [*self.tolerations, *other.tolerations])

    @property
    def requirements(self) -> Iterator[Requirement]:
        yield from self.selector
        yield from (requirement for term in self.terms for requirement in term)

    @property
    def systems(self) -> frozenset[str]:
        def meeting(requirements: Sequence[Requirement]) -> frozenset[str]:
            return SYSTEMS.intersection(*(one.systems for one in requirements))

        return meeting(self.selector) & (frozenset().union(*map(meeting, self.terms)) if self.terms else SYSTEMS)

    @property
    def pin(self) -> Requirement | None:
        """A requirement that holds it to one OS; None if it is not held to one."""
        systems = self.systems
        return next((one for one in self.requirements if one.systems == systems), None) if len(systems) == 1 else None

    @property
    def own_labels(self) -> list[str]:
        """The labels that it asks for and that only the cluster's owner knows the meaning of."""
        usual = (*OS_LABELS, "kubernetes.io/arch", "beta.kubernetes.io/arch")
        return [one.key for one in self.requirements if one.operator in ("In", "Exists") and one.key not in usual]

    def admits(self, node_labels: Mapping[str, str], taints: Sequence[Item] = ()) -> bool:
        def meets(requirements: Sequence[Requirement]) -> bool:
            return all(one.admits(node_labels) for one in requirements)

        return meets(self.selector) and (not self.terms or any(map(meets, self.terms))) and all(map(self.bears, taints))

    def bears(self, taint: Item) -> bool:
        # The cluster's own taints, such as not-ready, come and go.
        if text(taint, "effect") == "PreferNoSchedule" or text(taint, "key").startswith("node.kubernetes.io/"):
            return True
        return any(
            text(one, "key") in ("", text(taint, "key"))
            and text(one, "effect") in ("", text(taint, "effect"))
            and (text(one, "operator") == "Exists" or text(one, "value") == text(taint, "value"))
            for one in self.tolerations
        )


class ClusterNode:
    """A Node object."""

    def __init__(self, source: Object) -> None:
        self.source = source
        self.label_items = pairs(source.root, "metadata", "labels")
        self.labels = labels(source.root, "metadata", "labels")
        self.taints = entries(source.root, "spec", "taints")
        self.reported_os = at(source.root, "status", "nodeInfo", "operatingSystem")
        self.kernel = at(source.root, "status", "nodeInfo", "kernelVersion")
        self.os = text(self.reported_os) or self.labels.get(OS_LABELS[0], "").lower()
        build = re.match(_BUILD, text(self.kernel)) if self.os == "windows" else None
        self.build = build[0] if build else ""
