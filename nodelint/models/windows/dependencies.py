"""What the service manager makes of the services' dependencies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from nodelint.core.data import table
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import traced
from nodelint.models.windows.services import DISABLED, Service


class Unmet(NamedTuple):
    service: Service
    dependency: Span
    reason: str  # "absent", "disabled" or "circular"


def waits_for(services: Mapping[str, Service], service: Service, name: str) -> bool | None:
    """Whether a service depends on another, directly or not."""
    names = [dependency for one in _with_all_needed(services, service) for dependency in one.dependencies]
    if any(one.text.lower() == name.lower() for one in names):
        return True
    return False if all(map(traced.is_known, names)) else None


def unmet(services: Mapping[str, Service], service: Service, lists_all: bool) -> Iterator[Unmet]:
    """Of a service and all that it needs. `lists_all` says that a service which is not listed is not installed."""
    # A list without the one service that Windows cannot boot without has been cut down to those of interest.
    unlisted = () if "rpcss" in services else table("windows/facts")["services"]["of_windows"]
    for one in _with_all_needed(services, service):
        for dependency in filter(traced.is_known, one.dependencies):
            name = dependency.text.lower()
            if name not in services:
                is_group = name.startswith("+")
                if lists_all and name and not is_group and name not in unlisted:
                    yield Unmet(one, dependency, "absent")
            elif services[name].start == DISABLED:
                yield Unmet(one, dependency, "disabled")
            elif waits_for(services, services[name], one.name):
                yield Unmet(one, dependency, "circular")


def _with_all_needed(services: Mapping[str, Service], service: Service) -> Iterator[Service]:
    waiting, seen = [service], {service.name.lower()}
    while waiting:
        yield (one := waiting.pop())
        names = [name for name in dict.fromkeys(other.text.lower() for other in one.dependencies) if name not in seen]
        seen.update(names)
        waiting += [services[name] for name in names if name in services]
