"""The files that nodeadm writes from the merged NodeConfig."""

from __future__ import annotations

from functools import cache, reduce

from nodelint.core.items import Item, merge
from nodelint.core.layers import Builder, read_only
from nodelint.core.source import Source
from nodelint.distributions.boot import stock
from nodelint.distributions.boot.prediction import predicted
from nodelint.distributions.boot.rendering import as_json, as_toml
from nodelint.distributions.eks_al2023.node_config import facts
from nodelint.distributions.eks_al2023.nodeadm import KUBELET_DROP_INS, Nodeadm, is_cidr
from nodelint.formats import json
from nodelint.models.distributions import CONTAINERD_CONFIG
from nodelint.roots.root import Entry

RUNTIME_SPEC = "/etc/containerd/base-runtime-spec.json"
KUBELET_CONFIG = "/etc/kubernetes/kubelet/config.json"
KUBELET_ENVIRONMENT = "/etc/eks/kubelet/environment"
_PROVIDER_CONFIG = "/etc/eks/image-credential-provider/config.json"
ARGUMENTS = "NODEADM_KUBELET_ARGS="


def files_of(nodeadm: Nodeadm) -> dict[str, Entry | None]:
    own, given = own_kubelet_config(nodeadm), _mapping(nodeadm.spec.get("kubelet", "config"))
    header = Item.of({name: own.value(name) for name in ("apiVersion", "kind")})
    has_drop_in = bool(given.members) and nodeadm.image.release("kubelet").within(facts()["kubelet"]["gets_drop_in"])
    has_own_spec = nodeadm.spec.get("containerd", "baseRuntimeSpec") is not None
    contents = {
        CONTAINERD_CONFIG: as_toml(containerd_config(nodeadm)),
        RUNTIME_SPEC: as_json(runtime_spec(nodeadm)) if has_own_spec else _default_runtime_spec(),
        KUBELET_CONFIG: as_json(own if has_drop_in else merge(own, given)),
        KUBELET_ENVIRONMENT: _environment(nodeadm, has_drop_in),
        **({f"{KUBELET_DROP_INS}/40-nodeadm.conf": as_json(merge(header, given))} if has_drop_in else {}),
        **{path: _variables(path, variables) for path, variables in nodeadm.environment_files.items()},
    }
    stale = dict.fromkeys(nodeadm.tree.glob(f"{KUBELET_DROP_INS}/[04]0-nodeadm.conf"))
    providers = {_PROVIDER_CONFIG: stock.image("eks-al2023")[_PROVIDER_CONFIG]}
    return {**stale, **providers, **{path: predicted(path, content) for path, content in contents.items()}}


def containerd_config(nodeadm: Nodeadm) -> Item:
    return nodeadm.toml.merged(fast_image_pull=nodeadm.pulls_with_soci)


def runtime_spec(nodeadm: Nodeadm) -> Item:
    own = Item.of(facts()["containerd"]["base_runtime_spec"])
    return merge(own, _mapping(nodeadm.spec.get("containerd", "baseRuntimeSpec")))


@cache
def _default_runtime_spec() -> Source:
    return as_json(Item.of(facts()["containerd"]["base_runtime_spec"]))


def own_kubelet_config(nodeadm: Nodeadm) -> Item:
    kubelet, release = facts()["kubelet"], nodeadm.image.release("kubelet")
    layers = [kubelet["config"], *(more for when, more in kubelet["config_by_version"].items() if release.within(when))]
    cidr = nodeadm.spec.value("cluster", "cidr")
    if isinstance(cidr, str) and is_cidr(cidr):
        address = cidr.partition("/")[0]
        layers.append({"clusterDNS": [f"{address}a" if ":" in address else f"{address.rpartition('.')[0]}.10"]})
    if nodeadm.pulls_with_soci:
        layers.append(kubelet["config_with_fast_image_pull"])
    return reduce(merge, map(Item.of, layers))


def _mapping(item: Item | None) -> Item:
    return item if item and item.kind == "mapping" else Item.mapping([])


def _environment(nodeadm: Nodeadm, has_drop_in: bool) -> Source:
    """The flags are joined by blanks and not quoted, so one with a blank in it falls apart."""
    kubelet, release, builder = facts()["kubelet"], nodeadm.image.release("kubelet"), Builder()
    further = [flag for when, flags in kubelet["flags_by_version"].items() if release.within(when) for flag in flags]
    further += [flag for first, flag in kubelet["flags_by_release"].items() if not nodeadm.predates(first)]
    if has_drop_in and release.within(kubelet["needs_drop_in_switch"]):
        builder.add("KUBELET_CONFIG_DROPIN_DIR_ALPHA=on\n")
    builder.add(
        ARGUMENTS + " ".join([*kubelet["flags"], *further, *([f"--config-dir={KUBELET_DROP_INS}"] * has_drop_in)])
    )
    for flag in nodeadm.flags:
        builder.add(" ")
        builder.copy(flag.text.span(), read_only)
    return builder.build()


def _variables(path: str, variables: Item) -> Source:
    section, key = ("Manager", "DefaultEnvironment") if "/system.conf.d/" in path else ("Service", "Environment")
    builder = Builder()
    builder.add(f"[{section}]\n")
    for name, value, name_span in variables.members:
        builder.add(f'{key}="')
        builder.add(f"{name}=", name_span, read_only)
        written = json.quote(value.scalar)[1:-1].replace("%", "%%")
        if written == value.scalar:
            builder.copy(value.text.span())
        else:
            builder.add(written, value.span, read_only)
        builder.add('"\n')
    return builder.build()
