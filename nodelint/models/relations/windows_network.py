"""The pod network as Windows has it: overlay or bridge, NAT exceptions, and flanneld's settings."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Union

from nodelint.core.data import table
from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span
from nodelint.core.values import Setting
from nodelint.core.words import Launch
from nodelint.formats import json
from nodelint.models.cni.config import field, text
from nodelint.models.cni.plugins import Plugin
from nodelint.models.relations import flanneld
from nodelint.models.runtimes.docker.runtime import Docker

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni
    from nodelint.models.kube_proxy import KubeProxy
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine
    from nodelint.models.workloads.model import Workloads

Addresses = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]

SOURCE_VIP_FILES = (r"C:\k\SourceVip.json", r"C:\k\SourceVipRequest.json")
_NOTHING = Item.of({})


class Range(NamedTuple):
    addresses: Addresses
    span: Span | None

    def lies_in(self, others: Sequence[Addresses]) -> bool:
        own = self.addresses
        return own in ipaddress.collapse_addresses(  # type: ignore[type-var]
            own if _holds(other, own) else other for other in others if _holds(other, own) or _holds(own, other)
        )

    def __str__(self) -> str:
        return str(self.addresses if self.addresses.num_addresses > 1 else self.addresses.network_address)


def _holds(outer: Addresses, inner: Addresses) -> bool:
    return outer.version == inner.version and outer.prefixlen <= inner.prefixlen and inner.network_address in outer


def ranges(setting: Setting) -> list[Range]:
    """Of a list, or a string with commas. Nothing if any of them is no address or range."""
    texts = setting.value if isinstance(setting.value, list) else str(setting.value).split(",")
    try:
        return [Range(ipaddress.ip_network(str(one).strip(), strict=False), setting.span) for one in texts]
    except ValueError:
        return []


class Nat(NamedTuple):
    plugin: Plugin
    span: Span | None
    exceptions: list[Addresses]


class Network:
    def __init__(
        self,
        machine: Machine,
        cni: Cni,
        kubelet: Kubelet,
        kube_proxy: KubeProxy,
        flanneld_launch: Launch | None,
        workloads: Workloads,
    ) -> None:
        self._cni = cni
        self._kubelet = kubelet
        self._kube_proxy = kube_proxy
        self._flanneld = flanneld_launch
        self._workloads = workloads
        self.machine = machine
        self._facts = table("windows/facts")

    def _plugin(self, kind: str) -> Plugin | None:
        wanted = self._facts["plugins"][kind]
        return next((one for one in self._cni.plugins if one.type.lower().removesuffix(".exe") in wanted), None)

    @cached_property
    def overlay(self) -> Setting:
        """What makes this an overlay network; its value is None if nothing does."""
        if plugin := self._plugin("overlay"):
            return Setting(plugin.type, plugin.span)
        if (calico := self._cni.uses("calico")) and text(calico.item, "mode") == "vxlan":
            return Setting("Calico's vxlan mode", calico.span)
        if self.vxlan and not self._cni.config:
            return Setting("flannel's vxlan backend", self.vxlan.span)
        return Setting()

    @property
    def name(self) -> Setting:
        """The HNS network that pods are attached to; None where the CNI config does not tell."""
        config = self._cni.config
        return config.name if config and self.hns_plugin else Setting()

    @property
    def hns_plugin(self) -> Plugin | None:
        return self._plugin("name_is_the_hns_network")

    @cached_property
    def flannel_file(self) -> File | None:
        """flanneld's net-conf.json, unless it is a leftover beside another CNI."""
        launch = self._flanneld
        if launch is None and self._cni.config and not self._cni.uses("flannel"):
            return None
        return self.machine.tree.read(flanneld.flag(launch, "net-config-path").value or flanneld.USUAL_CONFIG)

    @property
    def flannel_error(self) -> ParseError | None:
        """Of the file on a node. A wrong encoding has a rule of its own."""
        file = self.flannel_file if self.machine.has_root else None
        try:
            if file and not file.mark:
                json.parse(file)
        except ParseError as error:
            return error
        return None

    @cached_property
    def flannel(self) -> Item | None:
        return self._json(self.flannel_file or self._flannel_config_map())

    def _flannel_config_map(self) -> Source | None:
        """The same text among the manifests, which is where a cluster keeps it."""
        objects = self._workloads.objects
        found = (one.root.get("data", "net-conf.json") for one in objects if one.type == "ConfigMap")
        return next((item.text for item in found if item), None)

    def _json(self, source: Source | None) -> Item | None:
        try:
            return json.parse(source) if source else None
        except ParseError as error:
            self.machine.skip(error.span.source.name, f"not JSON: {error}")
            return None

    @property
    def vxlan(self) -> Item | None:
        backend = field(self.flannel, "Backend")
        return backend if text(backend, "Type").lower() == "vxlan" else None

    @property
    def flannel_name(self) -> Setting:
        """The HNS network that flanneld makes."""
        backend = field(self.flannel, "Backend")
        if backend is None or text(backend, "Name"):
            return Setting.of(field(backend, "Name"))
        vni = Setting.of(field(backend, "VNI")).value or self._facts["flannel"]["least_vni"]
        return Setting({"vxlan": f"flannel.{vni}", "host-gw": "cbr0"}.get(text(backend, "Type")), backend.span)

    def _subnet_env(self, name: str) -> Setting:
        file = self._cni.state.subnet_file
        return (file.values or {}).get(name, Setting()) if file else Setting()

    @property
    def node_subnet(self) -> list[Range]:
        return ranges(self._subnet_env("FLANNEL_SUBNET"))

    @property
    def ipam_subnet(self) -> Addresses | None:
        found = (
            one for plugin in self._cni.plugins for one in ranges(Setting.of(field(plugin.item, "ipam", "subnet")))
        )
        return next((one.addresses for one in found), None)

    @property
    def stored_source_vip(self) -> list[Range]:
        """What host-local answered when a start script asked it for the address."""
        stored = self._json(self.machine.tree.read(SOURCE_VIP_FILES[0]))
        listed = (field(stored, "ips") or _NOTHING).items[:1]
        item = field(listed[0], "address") if listed else field(stored, "ip4", "ip")
        return ranges(Setting(str(item.scalar).partition("/")[0], item.span)) if item else []

    @cached_property
    def pod_ranges(self) -> list[Range]:
        from_flannel = [field(self.flannel, "Network")]
        if Setting.of(field(self.flannel, "EnableIPv6")).value is True:
            from_flannel.append(field(self.flannel, "IPv6Network"))
        of_flannel = [one for item in from_flannel for one in ranges(Setting.of(item))]
        return ranges(self._kube_proxy.setting("cluster-cidr")) or of_flannel

    @cached_property
    def service_ranges(self) -> list[Range]:
        """No setting of a node names the range. Its route does, and else the cluster's DNS address lies in it."""
        routes = [policy for _, policy in self._policies() if text(policy, "Type").lower() in ("route", "sdnroute")]
        prefixes = (
            field(route, "DestinationPrefix") or field(route, "Settings", "DestinationPrefix") for route in routes
        )
        routed = [one for prefix in prefixes for one in ranges(Setting.of(prefix)) if one.addresses.num_addresses > 1]
        servers = ranges(self._kubelet.setting("clusterDNS")) if self._kubelet.present else []
        servers = [server for server in servers if not server.addresses.is_link_local]
        with_dns = [one for one in routed if any(server.lies_in([one.addresses]) for server in servers)]
        return with_dns or (routed if len(routed) == 1 else servers[:1])

    def _policies(self) -> Iterator[tuple[Plugin, Item]]:
        for plugin in self._cni.plugins:
            for entry in (item for key in ("policies", "AdditionalArgs") for item in _items(plugin.item, key)):
                if policy := field(entry, "Value"):
                    yield plugin, policy

    @property
    def plugin_on_old_api(self) -> Plugin | None:
        """win-overlay or win-bridge on version 1 of the network API, which works only with Docker."""
        plugin = self._plugin("need_api_version_2")
        version = Setting.of(field(plugin.item, "apiVersion")) if plugin else Setting(2)
        return plugin if version.value in (None, 0, 1) and not isinstance(self._cni.runtime, Docker) else None

    @property
    def settings_of_old_api(self) -> Iterator[tuple[str, Item]]:
        """Version 2 of the network API reads only a policy's Type and Settings."""
        for plugin, policy in self._policies():
            is_new = Setting.of(field(plugin.item, "apiVersion")).value == 2
            if is_new and plugin is self._plugin("need_api_version_2"):
                yield from (
                    (key, item) for key in ("ExceptionList", "DestinationPrefix") if (item := field(policy, key))
                )

    @property
    def bad_policy_addresses(self) -> Iterator[Item]:
        """The entries of policies that are no address range. Outside a root, a placeholder is no fault."""
        for _, policy in self._policies():
            for holder in (policy, field(policy, "Settings") or _NOTHING):
                listed = [item for key in ("ExceptionList", "Exceptions") for item in _items(holder, key)]
                for item in filter(None, [*listed, field(holder, "DestinationPrefix")]):
                    is_placeholder = not re.fullmatch(r"[0-9a-fA-F.:/, ]*", str(item.scalar))
                    if not ranges(Setting.of(item)) and (self.machine.has_root or not is_placeholder):
                        yield item

    @cached_property
    def nat(self) -> Nat | None:
        """None without an OutBoundNAT policy, or if its exceptions are placeholders."""
        found = []
        for plugin, policy in self._policies():
            is_loopback = field(policy, "Destinations") or field(policy, "Settings", "Destinations")
            if text(policy, "Type").lower() == "outboundnat" and not is_loopback:
                listed = field(policy, "ExceptionList") or field(policy, "Settings", "Exceptions")
                found.append((plugin, listed or policy))
        exceptions = [ranges(Setting.of(item)) for _, listed in found for item in listed.items]
        if not found or not all(exceptions):
            return None
        plugin, listed = found[0]
        # win-bridge adds this range itself, and flannel hands it its own.
        added = Setting.of(field(plugin.item, "ipMasqNetwork"))
        if plugin.type == "win-bridge" and self._subnet_env("FLANNEL_IPMASQ").value == "true":
            added = self._subnet_env("FLANNEL_NETWORK")
        return Nat(plugin, listed.span, [one.addresses for some in (*exceptions, ranges(added)) for one in some])


def _items(item: Item, key: str) -> Sequence[Item]:
    return (field(item, key) or _NOTHING).items
