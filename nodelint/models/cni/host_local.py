"""The address ranges of the host-local IPAM plugin, and the leases that it keeps for them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface
from typing import TYPE_CHECKING, Union

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.models.cni.config import field, text
from nodelint.models.cni.plugins import Plugin
from nodelint.models.cni.state import RESULTS, content, lease_folder

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni

Address = Union[IPv4Address, IPv6Address]


class Refused(Exception):
    """host-local refuses its settings."""

    def __init__(self, reason: str, span: Span | None) -> None:
        super().__init__(reason)
        self.span = span


class Range(NamedTuple):
    subnet: str
    first: Address
    last: Address
    gateway: Address
    span: Span | None

    def holds(self, address: Address) -> bool:
        return address.version == self.first.version and int(self.first) <= int(address) <= int(self.last)

    @property
    def size(self) -> int:
        return max(0, int(self.last) - int(self.first) + 1 - self.holds(self.gateway))


class Pool(NamedTuple):
    """A range set: each pod takes one address from it."""

    ranges: Sequence[Range]
    folder: str
    leases: Sequence[str]  # the addresses, which name the files

    @property
    def size(self) -> int:
        return sum(one.size for one in self.ranges)

    @property
    def name(self) -> str:
        return ", ".join(one.subnet for one in self.ranges)


class HostLocal:
    def __init__(self, cni: Cni, plugins: Sequence[Plugin]) -> None:
        self._cni = cni
        self.pools: list[Pool] = []  # those with leases
        self.refusals: list[Refused] = []
        for plugin in plugins:
            try:
                self.pools += _pools(cni, plugin)
            except Refused as refusal:
                self.refusals.append(refusal)

    def stale_leases(self, pool: Pool) -> list[str]:
        """The paths of the leases whose sandbox has no cached result, as far as both can be seen."""
        attached = self._cni.state.attached_sandboxes
        if attached is None:
            return []
        paths = (f"{pool.folder}/{name}" for name in pool.leases)
        leases = ((path, content(self._cni.machine.tree, path)) for path in paths)
        return [path for path, data in leases if data is not None and _sandbox_of(data) not in attached]


def _sandbox_of(lease: bytes) -> str:
    return lease.partition(b"\n")[0].strip().decode(errors="replace")


def _pools(cni: Cni, plugin: Plugin) -> Iterator[Pool]:
    folder = lease_folder(plugin)
    leases, range_sets = list(_leases(cni, folder)), _range_sets(cni, plugin)
    if leases and not range_sets:
        cni.machine.skip(cni.machine.tree.display(folder), "no file gives the range of these host-local leases")
    for ranges in range_sets if leases else ():
        yield Pool(
            ranges, folder, [name for name, at in leases if any(one.holds(at) and at != one.gateway for one in ranges)]
        )


def _leases(cni: Cni, folder: str) -> Iterator[tuple[str, Address]]:
    for name in cni.machine.tree.names(folder):
        with suppress(ValueError):
            yield name, ip_address(name.replace("_", ":") if cni.machine.is_windows else name)


def _range_sets(cni: Cni, plugin: Plugin) -> list[list[Range]]:
    """Empty where the ranges are only known at run time. Raises Refused."""
    caller = plugin.caller or plugin
    if caller.type == "flannel":
        return _flannel_ranges(cni, plugin)
    ranges = field(plugin.item, "ranges")
    written = [one.items for one in ranges.items] if ranges else []
    if ranges and (ranges.kind != "list" or not all(written)):
        raise Refused('"ranges" must be a list of lists, none of them empty', ranges.span)
    written += [[plugin.item]] if field(plugin.item, "subnet") else []
    # Calico puts the node's own range in place of usePodCidr, and others fill in more.
    if any(text(one, "subnet").lower().startswith("usepodcidr") for each in written for one in each):
        return []
    if not written and plugin.certain and not field(caller.item, "capabilities", "ipRanges"):
        if not cni.machine.has_root:
            return []  # a file that is not on a node yet: kube-router, for one, adds the subnet there
        raise Refused('it has neither "subnet" nor "ranges"', plugin.span)
    try:
        return [[_range(one) for one in each] for each in written]
    except Refused:
        if plugin.certain:
            raise
        return []


def _flannel_ranges(cni: Cni, plugin: Plugin) -> list[list[Range]]:
    values = (cni.state.subnet_file.values if cni.state.subnet_file else None) or {}
    subnets = [
        (values[name].value, values[name].span) for name in ("FLANNEL_SUBNET", "FLANNEL_IPV6_SUBNET") if name in values
    ]
    if not subnets:
        # /run is empty on a disk that is not running, but a cached result has the address with its prefix.
        name = next((name for name in cni.state.result_names if name.startswith(f"{plugin.network}-")), None)
        data = content(cni.machine.tree, f"{RESULTS}/{name}") if name else None
        found = re.findall(rb'"address": ?"([0-9a-f.:]+/[0-9]+)"', data or b"")
        subnets = [(address.decode(), plugin.span) for address in found]
    try:
        return [[_range(Item.of({"subnet": str(ip_interface(subnet).network)}, span))] for subnet, span in subnets]
    except (ValueError, Refused):
        return []


def _range(item: Item) -> Range:
    subnet, span = text(item, "subnet"), (field(item, "subnet") or item).span
    try:
        written = ip_interface(subnet if re.search("/[0-9]+$", subnet) else "")
    except ValueError:
        raise Refused(f'the subnet "{subnet}" is not a CIDR', span) from None
    network = written.network
    if network.num_addresses < 4:
        raise Refused(f"the subnet {subnet} is too small to allocate from", span)
    if written.ip != network.network_address:
        raise Refused(f"the subnet {subnet} has host bits set, and must be written {network}", span)

    def address(key: str, default: Address) -> Address:
        given = field(item, key)
        try:
            found = ip_address(str(given.scalar)) if given and given.scalar != "" else default
        except ValueError:
            raise Refused(f'"{key}" is not an address', given.span if given else span) from None
        if given and key != "gateway" and (found not in network or found == network[0]):
            raise Refused(f'"{key}" {found} is not in the subnet {subnet}', given.span)
        return found

    first, last = network[1], network[-2 if network.version == 4 else -1]
    return Range(subnet, address("rangeStart", first), address("rangeEnd", last), address("gateway", first), span)
