"""Two pod networks in one CNI folder: which of them is the leftover."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from nodelint.core.data import table
from nodelint.models.cni.config import Config

if TYPE_CHECKING:
    from nodelint.models.cni import Cni


class Rivalry(NamedTuple):
    winner: Config
    hidden: Config  # the config of another pod network, which is never read
    leftover: Config | None  # None if nothing on the node tells
    evidence: str = ""


def provider(cni: Cni, config: Config) -> str:
    """The name of the pod network that a config belongs to; its own name if it is none that is known."""
    known = table("cni")["providers"]
    return next((known[one]["name"] for one in _providers(cni, config)), f"network {config.name}")


def rivalry(cni: Cni) -> Rivalry | None:
    winner = cni.config
    if winner is None or not cni.is_usable(winner) or cni.runtime.default_network:
        return None
    if set(winner.types) & set(table("cni")["multiplexers"]):
        return None
    own = _providers(cni, winner)
    samples = table("cni")["sample_networks"]
    later = [one for one in cni.configs[cni.configs.index(winner) :] if one not in cni.used and one.file]
    # A chained config holds the plugins of the one that it was made from.
    others = [one for one in later if one.name.value not in samples and not set(one.types[:1]) & set(winner.types)]
    hidden = next(filter(cni.is_usable, others), None)
    if hidden is None or set(own) & set(_providers(cni, hidden)):
        return None
    if not own:
        is_sample = winner.name.value in samples and _providers(cni, hidden)
        return Rivalry(winner, hidden, winner, "it is a runtime's sample for a single host") if is_sample else None
    found = Rivalry(winner, hidden, *_leftover(cni, winner, hidden))
    # Providers are often installed over a platform's plain config, so there it takes evidence.
    return found if _providers(cni, hidden) or found.leftover is winner else None


def _leftover(cni: Cni, winner: Config, hidden: Config) -> tuple[Config | None, str]:
    signs = {config.path: _running_signs(cni, config) for config in (winner, hidden)}
    for running, other in ((winner, hidden), (hidden, winner)):
        if sign := next(filter(cni.node.tree.exists, signs[running.path]), None):
            return other, f"{sign} shows that {provider(cni, running)} runs"
    if signs[winner.path] and all(map(cni.state.is_gone, signs[winner.path])):
        return winner, f"{signs[winner.path][0]} is missing, so {provider(cni, winner)} does not run"
    has_pods = [cni.state.has_results_of(str(config.name.value)) for config in (winner, hidden)]
    return (hidden, "pods are attached to the first") if has_pods == [True, False] else (None, "")


def _running_signs(cni: Cni, config: Config) -> list[str]:
    known = table("cni")["providers"]
    return (
        []
        if cni.node.is_windows
        else [known[one]["running"] for one in _providers(cni, config) if known[one]["running"]]
    )


def _providers(cni: Cni, config: Config) -> list[str]:
    return [plugin.type for plugin in cni.plugins_of(config) if plugin.type in table("cni")["providers"]]
