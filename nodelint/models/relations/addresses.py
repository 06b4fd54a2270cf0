"""The node's addresses and the cluster's ranges, from every file that states one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Interface, IPv6Interface, ip_interface
from itertools import product
from typing import TYPE_CHECKING

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.values import Setting
from nodelint.formats.go_values import ip_version
from nodelint.models.cni.proxy import kubelet_server, plugin_servers
from nodelint.models.os.interfaces import Interfaces

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine
    from nodelint.models.relations.static_pods import StaticPods

_NEARLY_AN_ADDRESS = r"(?:[0-9]+\.){2,4}[0-9]+(?:[:/][0-9]+)?"
_LARGEST_SERVICE_BITS = 20


class Stated(NamedTuple):
    """An address or a range."""

    what: str  # the setting, as a message names it
    value: IPv4Interface | IPv6Interface
    where: Where

    def holds(self, other: Stated) -> bool:
        return other.value.ip in self.value.network

    def __str__(self) -> str:
        return f"{self.what} {self.value.ip if self.value.network.num_addresses == 1 else self.value}"


def _entries(setting: Setting) -> list[str]:
    """Of a list, or of a string with commas."""
    texts = setting.value if isinstance(setting.value, list) else str(setting.value or "").split(",")
    return [text for one in texts if (text := str(one).strip())]


def near_addresses(setting: Setting) -> list[str]:
    """Entries with a port or a prefix length, or with a part too many or too few. Other text may be a placeholder."""
    return [text for text in _entries(setting) if re.fullmatch(_NEARLY_AN_ADDRESS, text) and not ip_version(text)]


def stated(what: str, setting: Setting) -> list[Stated]:
    """Leaves out what is no address or range."""
    found = []
    for text in _entries(setting):
        try:
            found.append(Stated(what, ip_interface(text), setting.span))
        except ValueError:
            continue
    return found


class Addresses:
    def __init__(self, machine: Machine, kubelet: Kubelet, cni: Cni, static_pods: StaticPods) -> None:
        self._machine = machine
        self._kubelet = kubelet
        self._cni = cni
        self._flag_of = static_pods.flag
        self.interfaces = Interfaces(machine.tree)

    @cached_property
    def node_ips(self) -> list[Stated]:
        flag = self._kubelet.flag("node-ip")
        given = [] if "/" in str(flag.value) else stated("--node-ip", flag)  # the kubelet ignores one with a prefix
        return [one for one in given if not one.value.ip.is_unspecified]

    @cached_property
    def static(self) -> list[Stated]:
        """The IPv4 addresses that the network's configuration gives to interfaces."""
        return [one for setting in self.interfaces.addresses for one in stated("the host's address", setting)]

    @property
    def advertised(self) -> list[Stated]:
        given = self._machine.provisioning.cluster.own_address
        setting = given if given.value else self._flag_of("kube-apiserver", "advertise-address")
        return [one for one in stated("the API server's advertised address", setting) if int(one.value.ip)]

    @cached_property
    def server(self) -> list[Stated]:
        server = kubelet_server(self._machine, self._kubelet)
        return stated("the API server's address", Setting(server.host, server.url.span)) if server else []

    @property
    def own(self) -> list[Stated]:
        return [*self.node_ips, *self.advertised]

    @property
    def of_hosts(self) -> list[Stated]:
        """Static addresses are left out, since one may be that of a bridge for pods."""
        return [*self.own, *self.server]

    def instead_of(self, address: Stated) -> Stated | None:
        """The host's static address in the network of this one, if the host does not have this one too."""
        near = [other for other in self.static if other.holds(address)]
        return near[0] if near and all(other.value.ip != address.value.ip for other in near) else None

    def in_hosts_file(self, name: str) -> list[Stated]:
        return [one for setting in self.interfaces.in_hosts_file(name) for one in stated("/etc/hosts", setting)]

    def passed_over(self, name: str) -> Stated | None:
        """The host's address in the API server's network, if the kubelet registers that of the default route."""
        flags = map(self._kubelet.flag, ("node-ip", "cloud-provider"))
        if any(flag.value or not flag.known for flag in flags) or not self.static or self._machine.tree.is_excerpt:
            return None
        inside = next((one for one, server in product(self.static, self.server) if one.holds(server)), None)
        gateways = [one for setting in self.interfaces.gateways for one in stated("", setting)]
        if inside is None or any(map(inside.holds, (*gateways, *self.in_hosts_file(name)))):
            return None
        return inside if gateways or self.interfaces.uses_dhcp else None

    @cached_property
    def services(self) -> list[Stated]:
        served = self._flag_of("kube-apiserver", "service-cluster-ip-range")
        return _ranges(
            "the service range", served if served.value else self._machine.provisioning.cluster.service_range
        )

    @property
    def allocated(self) -> list[Stated]:
        """The range from which the controller manager gives each node its own."""
        is_allocating = self._flag_of("kube-controller-manager", "allocate-node-cidrs").value == "true"
        given = self._flag_of("kube-controller-manager", "cluster-cidr") if is_allocating else Setting()
        return _ranges("the pod range", given if given.value else self._machine.provisioning.cluster.pod_range)

    def of_flannel(self, variable: str) -> list[Stated]:
        subnet_file = self._cni.state.subnet_file
        return _ranges(variable, (subnet_file.values or {}).get(variable, Setting())) if subnet_file else []

    @property
    def pods(self) -> list[Stated]:
        """Only those that must be apart from the hosts' network, which the range of a macvlan need not be."""
        return self.allocated or self.of_flannel("FLANNEL_NETWORK")

    @property
    def widest_services(self) -> Iterator[Stated]:
        """On a worker: a CNI plugin calls the API server at the first address of the range, which bounds it."""
        for plugin, server in plugin_servers(self._machine, self._cni.plugins):
            for one in stated("", Setting(server.host)) if server.port == "443" and plugin == "calico" else ():
                if one.value.version == 4 and int(one.value.ip) % 256 == 1:
                    widest = IPv4Interface((int(one.value.ip), 32 - _LARGEST_SERVICE_BITS))
                    yield Stated(f"the service range that starts at {server.host}", widest, server.url.span)


def _ranges(what: str, setting: Setting) -> list[Stated]:
    return [one for one in stated(what, setting) if one.value.network.num_addresses > 1]
