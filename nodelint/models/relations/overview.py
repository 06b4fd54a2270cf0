"""The boot, cut down to the units that bear on the daemons."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from nodelint.core.records import NamedTuple
from nodelint.models.systemd.edges import Edge

if TYPE_CHECKING:
    from nodelint.models.relations.daemons import Daemons
from nodelint.models.systemd.model import Systemd

_MOST_UNITS = 60


class Order(NamedTuple):
    """`second` waits for `first`, perhaps by way of units that are not shown."""

    first: str
    second: str
    via: list[str]
    edges: list[Edge]


class Overview:
    def __init__(self, systemd: Systemd, daemons: Daemons) -> None:
        self._systemd = systemd
        self.daemons = daemons
        self.boot = systemd.boot_with(*self.daemons.names)

    @cached_property
    def rings(self) -> list[list[str]]:
        return [[name for name, _ in self.boot.ring(group[0], group)] for group in self.boot.cycles]

    @cached_property
    def units(self) -> list[str]:
        """Each after those that it waits for."""
        place = {name: index for index, group in enumerate(self.boot.groups) for name in group}
        return sorted(islice(self._candidates, _MOST_UNITS), key=lambda name: place.get(name, -1))

    @property
    def left_out(self) -> int:
        return len(self._candidates) - len(self.units)

    @cached_property
    def orders(self) -> list[Order]:
        """Only those that do not follow from the others."""
        found, shown = [], set(self.units)
        for second in self.units:
            firsts = [name for name in self.units if name != second and name in self.boot.earlier(second)]
            for first in firsts:
                steps = self.boot.way(first, second)
                via = [name for name, _ in steps[1:]]
                is_implied = any(self._precedes(first, other) and self._precedes(other, second) for other in firsts)
                if shown.isdisjoint(via) and not is_implied:
                    found.append(Order(first, second, via, [edge for _, edge in steps]))
        return found

    def roles(self, name: str) -> list[str]:
        unit = self._systemd.unit(name)
        if not unit.can_start:
            return [unit.state]
        paths = (
            write.path for daemon in self.daemons.names for write in self.daemons.writes(daemon) if write.unit == name
        )
        started = [daemon for daemon, units in self._starters.items() if name in units]
        roles = [f"writes {path}" for path in islice(paths, 1)]
        roles += [f"starts {' and '.join(started)}"] if started else []
        if name in self._starters and not self._systemd.has_job(name):
            roles.append("no boot job" if self._starters[name] else "nothing starts it")
        elif name in self._starters:
            roles.append(f"pulled in by {', '.join(self.pullers(name)[:5])}")
        return roles

    def pullers(self, name: str) -> list[str]:
        return list(dict.fromkeys(edge.unit for edge in self._systemd.boot.pullers(name)))

    @cached_property
    def _starters(self) -> dict[str, list[str]]:
        return {daemon: [start.unit for start in self.daemons.starts(daemon)] for daemon in self.daemons.names}

    @cached_property
    def _candidates(self) -> dict[str, None]:
        return dict.fromkeys(self._by_importance())

    def _by_importance(self) -> Iterator[str]:
        yield from (unit.name for unit in self.daemons.core)
        yield from (name for ring in self.rings for name in ring)
        for daemon in self.daemons.names:
            yield from self._starters[daemon]
            yield from (name for name in self.pullers(daemon) if not name.endswith(".target"))
        yield from (unit.name for unit in self.daemons.neighbours)
        if "multi-user.target" in self.boot.jobs:
            yield "multi-user.target"

    def _precedes(self, first: str, second: str) -> bool:
        return first in self.boot.earlier(second) and second not in self.boot.earlier(first)
