"""The documents of kubeadm, kind and Cluster API, each decoded against the fields that its reader knows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from nodelint.core.data import table
from nodelint.core.items import Item
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.distributions.kubeadm_config import config, kind_cluster
from nodelint.formats.decode import Decoder, Type, UnknownKey
from nodelint.models.kubelet.documents import KubernetesDecoder


class Decoded(NamedTuple):
    reader: str  # kubeadm, kind or Cluster API
    api_version: str
    document: Item
    decoder: Decoder
    is_patch: bool = False


def facts() -> Any:
    return table("kubeadm/facts")


@lru_cache(maxsize=64)
def of_kubeadm(document: Item, api_version: str, is_patch: bool = False) -> Decoded | None:
    """None for a KubeletConfiguration, which the kubelet's model decodes, and for what the tables lack."""
    fields = table("kubeadm/fields").get(f"{api_version} {document.value('kind')}")
    if fields is None:
        return None
    return _decoded("kubeadm", api_version, document, {**fields, "metadata": "any"} if is_patch else fields, is_patch)


def of_kind(node: kind_cluster.KindNode, release: Release) -> Iterator[Decoded | None]:
    if node.cluster.value("apiVersion") == kind_cluster.facts()["api_version"]:
        yield _decoded("kind", "", node.cluster, kind_cluster.facts()["fields"])
    written = kind_cluster.kubeadm_api_version(release)
    for patch in node.applied_patches:
        own = next((name for name in versions_of(str(patch.value("kind"))) if not name.startswith(config.GROUP)), None)
        yield of_kubeadm(patch, patch.value("apiVersion") or own or written, is_patch=True)


@lru_cache(maxsize=64)
def of_cluster_api(document: Item, spec: Item) -> Decoded | None:
    """Only the parts that reach the node."""
    known, api_version = table("kubeadm/cluster_api"), str(document.value("apiVersion"))
    arguments = known["arguments"].get(api_version.partition("/")[2])
    if arguments is None:
        return None
    registration = {**known["nodeRegistration"], "kubeletExtraArgs": arguments}
    configurations = {
        name: {**dict.fromkeys(keys, "any"), "nodeRegistration": registration}
        for name, keys in known["configurations"].items()
    }
    return _decoded("Cluster API", api_version, spec, {**known["spec"], **configurations})


def _decoded(reader: str, api_version: str, document: Item, fields: Type, is_patch: bool = False) -> Decoded:
    decoder = KubernetesDecoder()
    decoder.decode(document, fields)
    return Decoded(reader, api_version, document, decoder, is_patch)


def versions_of(kind: str) -> list[str]:
    """The API versions that have a kind."""
    return [name for name, entry in facts()["api_versions"].items() if kind in entry.get("kinds", ())]


def all_kinds() -> set[str]:
    return {kind for entry in facts()["api_versions"].values() for kind in entry.get("kinds", ())}


def is_surely_unknown(decoded: Decoded, key: UnknownKey, release: Release) -> bool:
    """A reader that is newer than its table may have further fields. None of those looks like an older one."""
    is_measured = decoded.reader == "kubeadm" and release.within(f"<={facts()['measured_on']}.999")
    return is_measured or key.member.key in _all_names() or nearest(key.member.key, key.fields) is not None


@cache
def _all_names() -> frozenset[str]:
    return frozenset(
        _names([table("kubeadm/fields"), kind_cluster.facts()["fields"], table("kubeadm/cluster_api")["spec"]])
    )


def _names(fields: Type) -> Iterator[str]:
    if isinstance(fields, dict):
        yield from fields
    for inner in fields.values() if isinstance(fields, dict) else fields if isinstance(fields, list) else ():
        yield from _names(inner)
