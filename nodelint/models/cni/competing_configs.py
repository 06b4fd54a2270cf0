"""Two pod networks in one CNI folder: which of them is the leftover."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.records import NamedTuple
from nodelint.models.cni.config import Config

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni


class CompetingConfigs(NamedTuple):
    winner: Config
    hidden: Config  # the config of another pod network, which is never read
    leftover: Config | None  # None if nothing on the node tells
    evidence: str
    names: tuple[str, str]  # of the two pod networks


def provider(cni: Cni, config: Config) -> str:
    """The name of the pod network that a config belongs to; its own name if it is none that is known."""
    known = table("cni")["providers"]
    return next((known[one]["name"] for one in _providers(cni, config)), f"network {config.name}")


def find_competing(cni: Cni) -> CompetingConfigs | None:
    winner = cni.config
    if winner is None or len(cni.configs) < 2 or not cni.is_usable(winner) or cni.settings.default_network:
        return None
    if set(winner.types) & set(table("cni")["multiplexers"]):
        return None
    own = _providers(cni, winner)
    samples = table("cni")["sample_networks"]
    later = [one for one in cni.configs[cni.configs.index(winner) :] if one not in cni.used and one.file]
    # A chained config holds the plugins of the one that it was made from.
    others = [one for one in later if one.name.value not in samples and not set(one.types[:1]) & set(winner.types)]
    hidden = next((one for one in others if cni.is_usable(one) and cni.gives_address(one)), None)
    if hidden is None or set(own) & set(_providers(cni, hidden)):
        return None
    names = provider(cni, winner), provider(cni, hidden)
    if not own:
        is_sample = winner.name.value in samples and _providers(cni, hidden)
        return (
            CompetingConfigs(winner, hidden, winner, "it is a runtime's sample for a single host", names)
            if is_sample
            else None
        )
    found = CompetingConfigs(winner, hidden, *_leftover(cni, winner, hidden), names)
    # Providers are often installed over a platform's plain config, so there it takes evidence.
    return found if _providers(cni, hidden) or found.leftover is winner else None


def wins_as_leftover(cni: Cni) -> bool:
    found = find_competing(cni)
    return found is not None and found.leftover is found.winner


def _leftover(cni: Cni, winner: Config, hidden: Config) -> tuple[Config | None, str]:
    own, others = (_running_signs(cni, config) for config in (winner, hidden))
    seen, seen_of_other = (next(filter(cni.machine.tree.exists, signs), None) for signs in (own, others))
    # What an agent left in /run stays until the next boot, so signs of both tell nothing.
    if seen and not seen_of_other:
        return hidden, f"{seen} shows that {provider(cni, winner)} runs"
    if seen_of_other and not seen:
        return winner, f"{seen_of_other} shows that {provider(cni, hidden)} runs"
    if own and all(map(cni.state.is_gone, own)):
        return winner, f"{own[0]} is missing, so {provider(cni, winner)} does not run"
    has_pods = [cni.state.has_results_of(str(config.name.value)) for config in (winner, hidden)]
    return (hidden, "pods are attached to the first") if has_pods == [True, False] and not seen else (None, "")


def _running_signs(cni: Cni, config: Config) -> list[str]:
    """What its agent makes in /run, also by the older name of that folder."""
    paths = (table("cni")["providers"][one]["running"] for one in _providers(cni, config))
    return [] if cni.machine.is_windows else [name for path in paths if path for name in (path, f"/var{path}")]


def _providers(cni: Cni, config: Config) -> list[str]:
    return [plugin.type for plugin in cni.plugins_of(config) if plugin.type in table("cni")["providers"]]
