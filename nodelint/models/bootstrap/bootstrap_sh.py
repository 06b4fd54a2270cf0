"""/etc/eks/bootstrap.sh of EKS on Amazon Linux 2: what it writes, and the NodeConfig that says the same."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nodelint.core.items import Item, ParseError, merge
from nodelint.core.layers import Builder, read_only
from nodelint.core.source import Source
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.formats import json
from nodelint.models.bootstrap.node_config import document
from nodelint.models.bootstrap.rendering import as_json

if TYPE_CHECKING:
    from nodelint.formats.shell import Command
    from nodelint.models.bootstrap.first_boot import FirstBoot

_OWN_FOLDER = "/etc/eks/containerd"
_KUBELET_CONFIG = "/etc/kubernetes/kubelet/kubelet-config.json"
_DROP_INS = "/etc/systemd/system/kubelet.service.d"
_CLUSTER_FIELDS = {
    "--apiserver-endpoint": "apiServerEndpoint",
    "--b64-cluster-ca": "certificateAuthority",
    "--service-ipv4-cidr": "cidr",
    "--service-ipv6-cidr": "cidr",
    "--cluster-id": "id",
}
_QUERIES = {
    "name": "name",
    "apiServerEndpoint": "endpoint",
    "certificateAuthority": "certificateAuthority.data",
    "cidr": "kubernetesNetworkConfig.serviceIpv4Cidr",
}
_STRATEGIES = {"raid0": "RAID0", "raid10": "RAID10", "mount": "Mount"}


def arguments(call: Command | None) -> dict[str, Word]:
    """Each option takes a value. The cluster's name stands under the empty key."""
    found: dict[str, Word] = {}
    words = iter(call.words[1:] if call else ())
    for word in words:
        if not word.text.startswith("--"):
            found.setdefault("", word)
        elif value := next(words, None):
            found[word.text] = value
    return found


def run(boot: FirstBoot, call: Command | None, kubelet_config: Item | None = None) -> None:
    """`kubelet_config` is what Karpenter passes as flags."""
    given = arguments(call)
    custom = given.get("--containerd-config-file")
    origin = custom.text if custom else f"{_OWN_FOLDER}/containerd-config.toml"
    config = boot.tree.read(origin)
    if config and config.path not in boot.uncertain:
        boot.write("/etc/containerd/config.toml", _with_sandbox_image(config))
    elif where := boot.uncertain.get(origin) or (custom.span if custom else None):
        boot.write("/etc/containerd/config.toml", "")
        boot.uncertain["/etc/containerd/config.toml"] = where
    if unit := boot.tree.read(f"{_OWN_FOLDER}/kubelet-containerd.service"):
        boot.write("/etc/systemd/system/kubelet.service", unit)
    _complete_kubelet_config(boot, kubelet_config)
    own = f"--node-ip={UNKNOWN_TEXT} --hostname-override={UNKNOWN_TEXT} --cloud-provider=external"
    boot.write(f"{_DROP_INS}/10-kubelet-args.conf", f"[Service]\nEnvironment='KUBELET_ARGS={own}'\n")
    if extra := given.get("--kubelet-extra-args"):
        builder = Builder()
        builder.add("[Service]\nEnvironment='KUBELET_EXTRA_ARGS=")
        builder.copy(extra.span)
        builder.add("'\n")
        boot.write(f"{_DROP_INS}/30-kubelet-extra-args.conf", builder.build())
    boot.enable("containerd.service")
    boot.enable("kubelet.service")


def _with_sandbox_image(config: Source) -> Source:
    builder = Builder()
    before, marker, _ = config.text.partition("SANDBOX_IMAGE")
    builder.copy(config.span(0, len(before)))
    if marker:
        builder.add(UNKNOWN_TEXT, config.span(len(before), len(before + marker)), read_only)
        builder.copy(config.span(len(before + marker)))
    return builder.build()


def _complete_kubelet_config(boot: FirstBoot, further: Item | None) -> None:
    file = boot.tree.read(_KUBELET_CONFIG)
    try:
        config = json.parse(file) if file else None
    except ParseError:
        return
    if config is None or config.kind != "mapping":
        return
    own = {
        "cgroupDriver": "systemd",
        "clusterDNS": [UNKNOWN_TEXT],
        "evictionHard": {"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
        "kubeReserved": dict.fromkeys(("cpu", "memory", "ephemeral-storage"), UNKNOWN_TEXT),
        "maxPods": UNKNOWN_TEXT,
        "systemReservedCgroup": "/system",
        "kubeReservedCgroup": "/runtime",
    }
    doubt = boot.uncertain.get(_KUBELET_CONFIG)
    boot.write(_KUBELET_CONFIG, as_json(merge(merge(config, Item.of(own)), further or Item.mapping([]))))
    if doubt:
        boot.uncertain[_KUBELET_CONFIG] = doubt


def as_node_config(call: Command) -> str:
    """What the call does not say, or only computes, stands in angle brackets."""
    given = {name: word.text for name, word in arguments(call).items()}
    values = {"name": given.get(""), **{field: given[name] for name, field in _CLUSTER_FIELDS.items() if name in given}}
    cluster: dict[str, Any] = {
        field: f"<cluster.{query} of `aws eks describe-cluster`>" for field, query in _QUERIES.items()
    }
    cluster.update({field: value for field, value in values.items() if value and UNKNOWN_TEXT not in value})
    if given.get("--enable-local-outpost") == "true":
        cluster["enableOutpost"] = True
    kubelet: dict[str, Any] = {}
    if "--dns-cluster-ip" in given:
        kubelet["config"] = {"clusterDNS": given["--dns-cluster-ip"].split(",")}
    if flags := given.get("--kubelet-extra-args", "").split():
        kubelet["flags"] = flags
    spec = {"cluster": cluster, **({"kubelet": kubelet} if kubelet else {})}
    if strategy := _STRATEGIES.get(given.get("--local-disks", "")):
        spec["instance"] = {"localStorage": {"strategy": strategy}}
    return document(spec).replace(UNKNOWN_TEXT, "<value>")
