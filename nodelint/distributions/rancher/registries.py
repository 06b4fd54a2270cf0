"""registries.yaml, from which k3s and RKE2 write containerd's hosts.toml files at each start.

Source: https://github.com/k3s-io/k3s/blob/main/pkg/agent/containerd/config.go
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.data import table
from nodelint.core.items import Item, Member
from nodelint.core.records import NamedTuple
from nodelint.distributions.rancher.options import Options, read
from nodelint.distributions.refusal import is_final
from nodelint.formats.container_values import is_url
from nodelint.formats.go_yaml import YamlDecoder

_DOCKER_HUB = ("docker.io", "registry-1.docker.io", "index.docker.io")
PUBLIC = (*_DOCKER_HUB, "gcr.io", "ghcr.io", "public.ecr.aws", "quay.io", "registry.k8s.io")


class Endpoint(NamedTuple):
    registry: str  # that it mirrors
    item: Item
    scheme: str  # empty where none is written
    host: str  # with its port
    path: str

    @property
    def is_valid(self) -> bool:
        is_web = self.scheme.lower() in ("", "http", "https")
        return is_web and bool(self.host) and " " not in self.host and is_url(f"//{self.host}")

    @property
    def name(self) -> str:
        return self.host.partition(":")[0]

    @property
    def is_service(self) -> bool:
        return self.name.endswith((".svc", ".svc.cluster.local"))

    @property
    def is_default(self) -> bool:
        """Whether it is where containerd would pull from anyway."""
        return self.host == self.registry and self.scheme == "https" and self.path in ("", "/", "/v2")


def same_registry(one: str, other: str) -> bool:
    return one == other or {one, other} <= {*_DOCKER_HUB}


class Registries:
    def __init__(self, options: Options) -> None:
        self.named_by = options.last("private-registry")
        self.path = self.named_by.text if self.named_by else f"/etc/rancher/{options.program}/registries.yaml"
        tree = options.machine.tree
        file = tree.read(self.path) if tree.is_file(self.path) else None
        self.document = read(file) if file else None
        self.decoder = YamlDecoder({})
        facts = table("rancher/registries")
        self._root = self.decoder.decode(self.document.root, facts["fields"]) if self.document else None
        self.writes_hosts_files = options.release.within(facts["writes_hosts_files"])
        self.wildcard_has_no_fallback = options.release.within(facts["wildcard_has_no_fallback"])

    def section(self, name: str) -> list[Member]:
        """`mirrors` or `configs`, by registry."""
        section = self._root.get(name) if self._root else None
        return list(section.members) if section else []

    @property
    def endpoints(self) -> list[Endpoint]:
        """Those that are known."""
        found = []
        for registry, item in self._written_endpoints():
            parts = re.fullmatch(r"(?s)(?:([^/]*)://)?([^/]*)(.*)", str(item.scalar))
            if parts and item.kind == "string" and is_final(item.scalar):
                found.append(Endpoint(registry, item, *parts.groups("")))
        return found

    @property
    def are_endpoints_known(self) -> bool:
        is_whole = self.document is not None and not self.decoder.wrong and not self.decoder.unknown
        return is_whole and len(self.endpoints) == len(list(self._written_endpoints()))

    def _written_endpoints(self) -> Iterator[tuple[str, Item]]:
        for registry, mirror, _ in self.section("mirrors"):
            listed = mirror.get("endpoint")
            for item in (listed.items if listed.kind == "list" else [listed]) if listed else ():
                yield registry, item
