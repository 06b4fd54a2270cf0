"""A pod or a pod template, and all that says which OS it is for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from nodelint.core.data import table
from nodelint.core.items import Item, Member
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.models.windows.pause import build_in_tag
from nodelint.models.workloads.objects import Object, at, entries, labels, text
from nodelint.models.workloads.placement import SYSTEMS, Placement


class Claim(NamedTuple):
    """One statement about a pod's OS."""

    os: str
    words: str  # the statement, for a message
    span: Span | None
    by_class: bool = False
    by_tag: bool = False  # only a hint: a Windows build may keep the name of the Linux tag


class RuntimeClass:
    def __init__(self, source: Object) -> None:
        self.source = source
        self.handler = at(source.root, "handler")
        self.placement = Placement.of(at(source.root, "scheduling"))

    @cached_property
    def claims(self) -> list[Claim]:
        claims = []
        if pin := self.placement.pin:
            (os,) = pin.systems
            claims.append(Claim(os, f"{self.source} selects {os} nodes", pin.span, by_class=True))
        if os_of_handler := _matching("handlers", text(self.handler)):
            words = f"{self.source} has the {os_of_handler} handler {text(self.handler)}"
            claims.append(Claim(os_of_handler, words, self.handler.span, by_class=True))
        return claims


class Container(NamedTuple):
    item: Item
    pod: Item  # the spec

    @property
    def name(self) -> str:
        return text(self.item, "name")

    @property
    def image(self) -> Item:
        return at(self.item, "image")

    @property
    def image_os(self) -> str:
        """linux, windows or either, where the name tells; else empty."""
        return _matching("images", text(self.image).lower()) or _matching("tags", text(self.image).lower())

    @property
    def is_told_by_tag(self) -> bool:
        return not _matching("images", text(self.image).lower())

    @property
    def image_build(self) -> int | None:
        return build_in_tag(text(self.image)) if self.image_os == "windows" else None

    def security(self, *path: str) -> Item:
        """A field of the securityContext: the container's own, else the pod's."""
        own = at(self.item, "securityContext", *path)
        return at(self.pod, "securityContext", *path) if own.kind == "null" else own

    @property
    def is_host_process(self) -> bool:
        return self.security("windowsOptions", "hostProcess").scalar is True


class Pod:
    def __init__(self, source: Object, template: Item, classes: Mapping[str, RuntimeClass]) -> None:
        self.source = source
        self.spec = at(template, "spec")
        self.labels = labels(template, "metadata", "labels")
        self.os_name = at(self.spec, "os", "name")
        self.class_name = at(self.spec, "runtimeClassName")
        self.runtime_class = classes.get(text(self.class_name))
        self.own_placement = Placement.of(self.spec)
        self.placement = self.own_placement.joined(self.runtime_class.placement if self.runtime_class else Placement())
        lists = ("initContainers", "containers", "ephemeralContainers")
        self.containers = [Container(one, self.spec) for key in lists for one in entries(self.spec, key)]

    @property
    def declared_os(self) -> str:
        return text(self.os_name).lower()

    @cached_property
    def claims(self) -> list[Claim]:
        """What the pod is comes first, then where it is sent."""
        claims = []
        if self.declared_os in SYSTEMS:
            claims.append(Claim(self.declared_os, f"os.name is {self.declared_os}", self.os_name.span))
        for one in self.containers:
            if (os := one.image_os) in SYSTEMS:
                words = f"the image {text(one.image)} {'seems to be' if one.is_told_by_tag else 'is'} for {os}"
                claims.append(Claim(os, words, one.image.span, by_tag=one.is_told_by_tag))
            if one.is_host_process and self.declared_os != "linux":
                span = one.security("windowsOptions", "hostProcess").span
                claims.append(Claim("windows", "hostProcess needs windows", span))
        if pin := self.own_placement.pin:
            (os,) = pin.systems
            where = "nodeSelector" if pin in self.own_placement.selector else "node affinity"
            claims.append(Claim(os, f"its {where} on {pin.key} selects {os} nodes", pin.span))
        return [*claims, *(self.runtime_class.claims if self.runtime_class else ())]

    @cached_property
    def contradiction(self) -> tuple[Claim, Claim] | None:
        """Two claims that differ. Those of a RuntimeClass that differ among themselves are its own fault."""
        for claims in ([one for one in self.claims if not one.by_tag], self.claims):
            other = next((one for one in claims if one.os != claims[0].os), None)
            if other and not claims[0].by_class:
                return claims[0], other
        return None

    @property
    def is_contradicted_by_tag(self) -> bool:
        return any(claim.by_tag for claim in self.contradiction or ())

    @property
    def os(self) -> str:
        """The OS that it is for; empty if nothing says, or if the claims differ."""
        return self.claims[0].os if len({claim.os for claim in self.claims}) == 1 else ""

    @property
    def has_placeholder(self) -> bool:
        """Whether a tool has yet to fill in a part of where it may run."""
        texts = (str(one.plain()) for one in self.placement.tolerations)
        values = (value for one in self.placement.requirements for value in one.texts)
        return any(re.search(rf"[$<]|{{{{|{UNKNOWN_TEXT}", one) for one in (*texts, *values))

    @property
    def is_host_process(self) -> bool:
        return any(one.is_host_process for one in self.containers)

    @property
    def has_process_isolation(self) -> bool:
        """False where its handler may be one with Hyper-V isolation, or it runs on the host itself."""
        handler = text(self.runtime_class.handler) if self.runtime_class else ""
        return not self.is_host_process and (not text(self.class_name) or handler.endswith("-process"))

    @cached_property
    def selector_clash(self) -> tuple[str, Item, Item] | None:
        """A label for which the pod and its RuntimeClass ask for different values, which admission refuses."""
        others = {one.key: one.values[0] for one in self.runtime_class.placement.selector} if self.runtime_class else {}
        own = ((one.key, one.values[0]) for one in self.own_placement.selector if one.key in others)
        return next(((key, value, others[key]) for key, value in own if value.scalar != others[key].scalar), None)

    def linux_fields(self) -> Iterator[tuple[str, Member]]:
        """Each field that the API server refuses beside `os.name: windows`, with its name for a message."""
        fields = table("workloads")["linux_only"]
        places = [(self.spec, path, "") for path in (*fields["pod"], *fields["pod_if_true"])]
        places += [
            (one.item, path, f" of container {one.name}") for one in self.containers for path in fields["container"]
        ]
        for item, path, owner in places:
            *above, key = path.split(".")
            member = at(item, *above).member(key)
            if member and member.value.kind != "null" and (path not in fields["pod_if_true"] or member.value.plain()):
                yield path + owner, member


def _matching(kind: str, name: str) -> str:
    patterns: Mapping[str, str] = table("workloads")[kind]
    return next((os for os, pattern in patterns.items() if re.search(pattern, name[:512])), "")
