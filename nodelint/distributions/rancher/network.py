"""The ranges and addresses with which a server of k3s or RKE2 does not come up.

Source: https://github.com/k3s-io/k3s/blob/main/pkg/agent/run.go
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.distributions.rancher.option_table import facts
from nodelint.distributions.rancher.options import Options
from nodelint.distributions.rancher.values import Network, entries, network
from nodelint.distributions.refusal import Refusal

_NODE_MASKS = {4: 24, 6: 64}
_MOST_NODE_BITS = 16  # of IPv6
_MOST_SERVICE_BITS = 20


class Ranges(NamedTuple):
    """The value of an option. An address is a range of one."""

    name: str
    networks: list[Network]
    span: Span | None

    @property
    def families(self) -> list[int]:
        return list(dict.fromkeys(one.version for one in self.networks))

    def __str__(self) -> str:
        return f"{self.name} is {' and '.join(f'IPv{family}' for family in self.families)}"


def ranges(options: Options, name: str) -> Ranges | None:
    """None unless it is set, and all of it is known and valid."""
    given = entries(options, name)
    parsed = [network(text if "/" in text else f"{text}/{128 if ':' in text else 32}") for text, _ in given]
    valid = [one for one in parsed if one is not None]
    return Ranges(name, valid, given[0][1].span) if valid and len(valid) == len(parsed) else None


def in_effect(options: Options, name: str) -> Ranges | None:
    """With the default, where that is sure. It depends on the family of the node's first address."""
    if options.values(name) or not options.are_all_seen or not options.has(name):
        return ranges(options, name)
    others = [ranges(options, one) for one in ("node-ip", "cluster-cidr", "service-cidr") if options.values(one)]
    default = network(facts()["default_ranges"][name])
    is_ipv4 = all(one and one.families[0] == 4 for one in others)
    return Ranges(f"the default {name}", [default], None) if default and is_ipv4 else None


def refusals(options: Options) -> Iterator[Refusal]:
    pods, services = in_effect(options, "cluster-cidr"), in_effect(options, "service-cidr")
    if pods and services and _differ(options, pods, services):
        yield Refusal("service-cidr", services.span or pods.span, f"{pods}, but {services}, and they must be alike")
    node = None if options.is_on("vpn-auth") or options.is_on("vpn-auth-file") else ranges(options, "node-ip")
    if pods and node and not {*pods.families} <= {*node.families} and not options.is_on("disable-agent"):
        yield Refusal("node-ip", node.span, f"{pods}, but {node} only, and it needs an address of each IP version")
    if pods:
        yield from _of_node_masks(options, pods)
    for one in services.networks if services and options.release.within(facts()["limits_service_range"]) else ():
        if services and one.max_prefixlen - one.prefixlen > _MOST_SERVICE_BITS:
            widest = one.max_prefixlen - _MOST_SERVICE_BITS
            yield Refusal("service-cidr size", services.span, f"service-cidr {one} is larger than /{widest}")


def _differ(options: Options, pods: Ranges, services: Ranges) -> bool:
    if options.release.within(facts()["first_family_is_primary"]):
        return pods.families != services.families
    return {*pods.families} != {*services.families}


def _of_node_masks(options: Options, pods: Ranges) -> Iterator[Refusal]:
    """The controller manager cuts a range for each node from the pods' range, and k3s exits with it."""
    given = [word for name in ("kube-controller-manager-arg", "kube-controller-arg") for word in options.values(name)]
    is_changed = any(not word.known or re.search("node-cidr|allocate-node", word.text) for word in given)
    for one in pods.networks if not is_changed and not options.is_on("disable-controller-manager") else ():
        mask = _NODE_MASKS[one.version]
        if one.prefixlen > mask:
            yield Refusal("cluster-cidr size", pods.span, f"cluster-cidr {one} is smaller than one node's /{mask}")
        elif one.version == 6 and mask - one.prefixlen > _MOST_NODE_BITS:
            widest = mask - _MOST_NODE_BITS
            yield Refusal("cluster-cidr size", pods.span, f"cluster-cidr {one} is larger than /{widest}")
