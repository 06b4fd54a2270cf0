"""The boot transaction: which units get a job, and in which order the jobs run."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from nodelint.models.systemd.edges import NEEDING, PULLING, Edge, edges_of
from nodelint.models.systemd.units import Units

DEFAULT_TARGET = "default.target"
_ALWAYS_ACTIVE = ("-.mount", "-.slice", "system.slice", "init.scope")


class Graph:
    """The edges of every unit that has been looked at."""

    def __init__(self, units: Units) -> None:
        self.units = units
        self._edges: dict[str, list[Edge]] = {}
        self._transactions: dict[tuple[str, ...], Transaction] = {}

    def edges(self, name: str, kinds: Collection[str]) -> list[Edge]:
        if name not in self._edges:
            self._edges[name] = edges_of(self.units, self.units[name])
        return [edge for edge in self._edges[name] if edge.kind in kinds]

    def unmet(self, name: str) -> list[Edge]:
        """The unit's requirements on units that cannot start."""
        needs = self.edges(name, (*NEEDING, "Requisite"))
        return [edge for edge in needs if not edge.implied and not self.units[edge.other].can_start]

    def transaction(self, *roots: str) -> Transaction:
        """The jobs that starting these units makes."""
        if roots not in self._transactions:
            self._transactions[roots] = Transaction(self, roots)
        return self._transactions[roots]

    def required_by(self, roots: Iterable[str]) -> dict[str, Edge | None]:
        """The units without which the roots cannot start, each with the edge that asks for it."""
        found: dict[str, Edge | None] = dict.fromkeys(roots)
        waiting = deque(found)
        while waiting:
            for edge in self.edges(waiting.popleft(), NEEDING):
                if edge.other not in found and self.units[edge.other].can_start:
                    found[edge.other] = edge
                    waiting.append(edge.other)
        return found


class Transaction:
    def __init__(self, graph: Graph, roots: Iterable[str]) -> None:
        self.graph = graph
        units = graph.units
        # Each job, with the edge that first pulls it in.
        self.jobs: dict[str, Edge | None] = {units[root].name: None for root in roots if units[root].can_start}
        self._pullers: dict[str, list[Edge]] = {}
        waiting = deque(self.jobs)
        while waiting:
            for edge in self._pulls(waiting.popleft()):
                self._pullers.setdefault(edge.other, []).append(edge)
                if edge.other not in self.jobs:
                    self.jobs[edge.other] = edge
                    waiting.append(edge.other)
        self._reached: dict[str, dict[str, str]] = {}
        self._later: dict[str, set[str] | None] = {}

    def pulled_in_by(self, name: str) -> list[Edge]:
        """The shortest chain of edges that gives a unit its job, starting at the unit."""
        chain = []
        while edge := self.jobs.get(name):
            chain.append(edge)
            name = edge.unit
        return chain

    def pullers(self, name: str) -> list[Edge]:
        return self._pullers.get(name, [])

    @cached_property
    def waits_for(self) -> dict[str, dict[str, Edge]]:
        """Each job, with the jobs that it directly follows. An edge counts only if both of its ends have a job."""
        order: dict[str, dict[str, Edge]] = {name: {} for name in self.jobs}
        for name in self.jobs:
            for edge in self.graph.edges(name, ("After", "Before")):
                if edge.other in order:
                    first, second = (edge.other, name) if edge.kind == "After" else (name, edge.other)
                    order[second].setdefault(first, edge)
        for name in self.jobs:
            for edge in self._of_target(name):
                if edge.other in order and name not in order[edge.other]:
                    order[name].setdefault(edge.other, edge)
        return order

    def earlier(self, name: str) -> dict[str, str]:
        """Every job that a job waits for, each with the next job on the shortest way from it."""
        if name not in self._reached:
            self._reached[name] = self._search_back(name, self.jobs)
        return self._reached[name]

    def is_ordered(self, first: str, second: str) -> bool:
        """Searches from whichever end is asked about again, so that one job against all others stays linear."""
        if first not in self.jobs or second in self._reached or first not in self._later:
            self._later.setdefault(first, None)
            return first in self.earlier(second)
        later = self._later[first]
        if later is None:
            seen: set[str] = set()
            reached = (job for one in self._followers[first] for job in _depth_first(one, self._followers, seen))
            later = self._later[first] = set(reached)
        return second in later

    def way(self, first: str, second: str) -> list[tuple[str, Edge]]:
        """The jobs from `first` to just before `second`, each with the edge to the next. Empty if unordered."""
        return self._steps(first, second, self.earlier(second))

    def ring(self, first: str, group: Collection[str]) -> list[tuple[str, Edge]]:
        """The shortest way from a job of a cycle round to itself."""
        return self._steps(first, first, self._search_back(first, set(group)))

    @cached_property
    def groups(self) -> list[list[str]]:
        """The jobs in an order in which they can run. Jobs that wait for each other form one group."""
        seen: set[str] = set()
        finished = [job for name in self.jobs for job in _depth_first(name, self._followers, seen)]
        seen.clear()
        groups = (list(_depth_first(name, self.waits_for, seen)) for name in reversed(finished))
        return [group for group in groups if group]

    @property
    def cycles(self) -> list[list[str]]:
        """Each group of jobs that wait for each other."""
        return [sorted(group) for group in self.groups if len(group) > 1]

    @cached_property
    def _followers(self) -> dict[str, list[str]]:
        followers: dict[str, list[str]] = {name: [] for name in self.jobs}
        for name, firsts in self.waits_for.items():
            for first in firsts:
                followers[first].append(name)
        return followers

    def _search_back(self, name: str, within: Collection[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        waiting = deque([name] if name in within else [])
        while waiting:
            later = waiting.popleft()
            for first in self.waits_for[later]:
                if first not in found and first in within:
                    found[first] = later
                    waiting.append(first)
        return found

    def _steps(self, first: str, second: str, following: dict[str, str]) -> list[tuple[str, Edge]]:
        steps: list[tuple[str, Edge]] = []
        while first in following and not (steps and first == second):
            steps.append((first, self.waits_for[following[first]][first]))
            first = following[first]
        return steps

    def _pulls(self, name: str) -> list[Edge]:
        # systemd gives up on a unit at a requirement that it cannot meet: the job stays, but what it wants is left out.
        gives_up = any(edge.kind in NEEDING for edge in self.graph.unmet(name))
        edges = self.graph.edges(name, NEEDING if gives_up else PULLING)
        return [edge for edge in edges if edge.other not in _ALWAYS_ACTIVE and self.graph.units[edge.other].can_start]

    def _of_target(self, name: str) -> Iterator[Edge]:
        units = self.graph.units
        if units[name].type == "target" and units[name].has_default_dependencies:
            for edge in self.graph.edges(name, (*PULLING, "Requisite")):
                if edge.other in self.jobs and units[edge.other].has_default_dependencies:
                    yield edge._replace(kind="After", implied="since a target follows what it pulls in")


def _depth_first(start: str, successors: Mapping[str, Iterable[str]], seen: set[str]) -> Iterator[str]:
    """What is newly reached from `start`, each after its successors."""
    if start in seen:
        return
    seen.add(start)
    stack = [(start, iter(successors[start]))]
    while stack:
        name, rest = stack[-1]
        following = next((one for one in rest if one not in seen), None)
        if following is None:
            stack.pop()
            yield name
        else:
            seen.add(following)
            stack.append((following, iter(successors[following])))


@lru_cache(maxsize=4)
def graph_of(units: Units) -> Graph:
    return Graph(units)
