"""The programs that a CNI config runs: its chain, and those that its plugins call in turn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nodelint.core.data import table
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.models.cni.config import chain_of, field, text

_NOTHING = Item.of({})


class Plugin(NamedTuple):
    type: str  # the program's name
    item: Item  # its settings; empty for a delegate that the file does not spell out
    span: Span | None  # what makes it run
    network: str
    caller: Plugin | None = None  # None if the runtime itself calls it
    certain: bool = True  # False for an IPAM type that its caller may serve by itself


def expand(chain: Iterable[Item], network: str, windows: bool, caller: Plugin | None = None) -> Iterator[Plugin]:
    """Each plugin of a chain, followed by those that it calls."""
    for item in chain:
        if named := _named(item, network, caller):
            yield named
            yield from _called_by(named, windows)


def _called_by(plugin: Plugin, windows: bool) -> Iterator[Plugin]:
    facts, ipam = table("cni"), field(plugin.item, "ipam")
    if plugin.type == "flannel":
        delegate = _named(field(plugin.item, "delegate"), plugin.network, plugin, "win-bridge" if windows else "bridge")
        allocator = _named(None if windows else ipam, plugin.network, plugin, "host-local")
        yield from filter(None, [delegate, allocator])
    elif plugin.type == "multus":
        for network in (field(plugin.item, "delegates") or _NOTHING).items:
            yield from expand(chain_of(network) or [network], text(network, "name"), windows, plugin)
    elif plugin.type not in facts["serves_ipam"] and (allocator := _named(ipam, plugin.network, plugin)):
        yield allocator._replace(certain=plugin.type in facts["calls_ipam"])


def _named(item: Item | None, network: str, caller: Plugin | None, default: str = "") -> Plugin | None:
    named = field(item, "type")
    if item and named and text(named):
        return Plugin(named.scalar, item, named.span, network, caller)
    return Plugin(default, item or _NOTHING, caller.span, network, caller) if default and caller else None
