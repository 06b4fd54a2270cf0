"""The values that kubeadm refuses. Only one that has the form of its field is judged: any other may be a placeholder.

Source: https://github.com/kubernetes/kubernetes/blob/master/cmd/kubeadm/app/apis/kubeadm/validation/validation.go
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_network

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.distributions.kubeadm_config import config

_NODE_MASKS = {4: 24, 6: 64}
_MOST_NODE_BITS = 16
_MOST_SERVICE_BITS = 20
_FORMS = (
    (config.CLUSTER, "kubernetesVersion", r"v?1\.\d+", "it needs a patch version, or the form stable-1.N"),
    (config.CLUSTER, "controlPlaneEndpoint", r"https?://.*", "it must be a host and a port, and no URL"),
    (config.JOIN, "discovery.bootstrapToken.apiServerEndpoint", r"https?://.*", "it must be a host and a port"),
    (config.JOIN, "discovery.bootstrapToken.apiServerEndpoint", r"[a-z\d-]+(?:\.[a-z\d-]+)+", "it needs a port"),
    (config.INIT, "localAPIEndpoint.advertiseAddress", r"(?:\d+\.){3}\d+[:/]\d+", "it must be an address alone"),
    (config.INIT, "nodeRegistration.name", r"[a-z\d.-]+_[a-z\d._-]+", "a node's name cannot have an underscore"),
    (config.JOIN, "nodeRegistration.name", r"[a-z\d.-]+_[a-z\d._-]+", "a node's name cannot have an underscore"),
)


class Refusal(NamedTuple):
    field: str
    item: Item
    reason: str


def refusals(document: Item) -> Iterator[Refusal]:
    for kind, field, pattern, reason in _FORMS:
        item = document.get(*field.split(".")) if document.value("kind") == kind else None
        if item and item.kind == "string" and re.fullmatch(pattern, item.scalar):
            yield Refusal(field, item, reason)
    for name in ("podSubnet", "serviceSubnet") if document.value("kind") == config.CLUSTER else ():
        item = document.get("networking", name)
        if item and item.kind == "string" and re.fullmatch(r"[\da-f]+[.:][\da-f.:/, ]+", item.scalar):
            reasons = (_subnet_fault(document, name, subnet) for subnet in item.scalar.split(","))
            yield from [Refusal(f"networking.{name}", item, reason) for reason in reasons if reason][:1]


def _subnet_fault(document: Item, name: str, subnet: str) -> str:
    try:
        # Go takes leading zeros here.
        network = ip_network(re.sub(r"\b0+(?=\d)", "", subnet), strict=False)
    except ValueError:
        network = None
    if network is None or "/" not in subnet:
        return "it must be one or two subnets with their prefix lengths, and no blank"
    if name == "serviceSubnet":
        least = network.max_prefixlen - _MOST_SERVICE_BITS
        return f"it is larger than a /{least}" if network.prefixlen < least else ""
    mask = _NODE_MASKS[network.version]
    if "node-cidr" in str(document.value("controllerManager")):
        return ""
    if network.prefixlen > mask:
        return f"it is smaller than the /{mask} that each node gets"
    return f"it is larger than a /{mask - _MOST_NODE_BITS}" if network.prefixlen < mask - _MOST_NODE_BITS else ""
