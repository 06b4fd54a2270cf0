"""One pass over a log, from its records to its problems."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Union

from nodelint.core.data import table
from nodelint.formats.logs import Record
from nodelint.models.logs.problems import Problem, Problems, pod_in, sandbox_in
from nodelint.models.logs.sequences import CHURN, Churn, Race
from nodelint.models.logs.signatures import Matcher, Signature, signatures

_EXCERPT_LINES = 20  # whoever pastes this few has chosen them, so a single line counts
_MOST_HOSTS = 10

Meaning = Union[Signature, str]  # or the name of an event


class Scan:
    def __init__(self, writers: Collection[str]) -> None:
        """`writers` are the units that write containerd's config at boot."""
        self.lines = 0
        self.hosts: set[str] = set()
        self._is_journal = False
        self._problems = Problems()
        self._churn = Churn(self._problems)
        self._race = Race(self._problems, writers)
        self._described = {"Namespace": "", "Name": ""}  # the object that `kubectl describe` is at
        self._ended_by: dict[str, list[Signature]] = {}
        for signature in signatures().values():
            self._ended_by.setdefault(signature.ended_by, []).append(signature)
        events = table("signatures/events")["events"]
        texts: list[tuple[str, Meaning]] = [(text, name) for name, own in events.items() for text in own]
        self._matches = Matcher([*texts, *((text, one) for one in signatures().values() for text in one.texts)]).matches

    def read(self, records: Iterable[Record]) -> None:
        excerpt: list[Record] = []
        is_relevant = re.compile(table("signatures/events")["programs"]).search
        for record in records:
            self.lines = record.number
            if record.program:
                self._is_journal = True
                if len(self.hosts) < _MOST_HOSTS:
                    self.hosts.add(record.host)
                if not is_relevant(record.program):
                    continue
            elif record.text.startswith("Name"):
                self._describe(record.text)
            if meanings := self._matches(record.text):
                self._take(record, meanings)
            if len(excerpt) < _EXCERPT_LINES:
                excerpt.append(record)
        if self.lines <= _EXCERPT_LINES and all(found[0].signature.tier == "echo" for found in self.problems.values()):
            self._take_wrapped(excerpt)

    @property
    def problems(self) -> dict[str, list[Problem]]:
        """By signature. What is normal, and what only follows from another problem, is left out."""
        found = [one for name in signatures() for one in self._problems.of(name) if not self._is_normal(one)]
        explained = {one.pod for one in found if one.signature.tier == "cause" and one.lines > 1} - {""}
        found = [one for one in found if one.signature.name != CHURN or one.pod not in explained]
        if any(one.signature.tier != "echo" and not one.ended for one in found):
            known = {one.pod for one in found if one.signature.tier != "echo"}
            found = [one for one in found if one.signature.tier != "echo" or (one.pod and one.pod not in known)]
        grouped: dict[str, list[Problem]] = {}
        for problem in found:
            grouped.setdefault(problem.signature.name, []).append(problem)
        return grouped

    def overflow(self, signature: Signature) -> int:
        """How many lines belong to problems beyond those that are kept."""
        return self._problems.overflow.get(signature.name, 0)

    def _is_normal(self, problem: Problem) -> bool:
        signature = problem.signature
        if signature.passing and problem.ended:
            return True
        return self._is_journal and self.lines > _EXCERPT_LINES and problem.lines < signature.repeats

    def _describe(self, line: str) -> None:
        if match := re.match(r"(Name|Namespace): +(\S+)", line):
            self._described.update({"Namespace": "", match[1]: match[2]})

    def _take(self, record: Record, meanings: list[Meaning]) -> None:
        events = [meaning for meaning in meanings if isinstance(meaning, str)]
        if "noise" in events:
            return
        for event in dict.fromkeys(events):
            self._event(event, record)
        if signature := next((meaning for meaning in meanings if isinstance(meaning, Signature)), None):
            described = "/".join(self._described.values()) if self._described["Namespace"] else ""
            problem = self._problems.add(signature, record, pod_in(record.text) or described, sandbox_in(record.text))
            if repeated := re.search(r"\(x(\d{1,9}) over [\w<>]{1,20}\)", record.text):
                problem.detail = f"{repeated[1]} times"

    def _take_wrapped(self, excerpt: list[Record]) -> None:
        """A pasted error may have been wrapped, by a terminal inside a word or by an editor between two."""
        for start, record in enumerate(excerpt):
            rest = list(takewhile(lambda one: not one.program, excerpt[start + 1 :]))
            for joint in ("", " ") if rest and (record.program or not start) else ():
                text = joint.join(one.text.strip() if joint else one.text.rstrip("\n") for one in [record, *rest])
                meanings = self._matches(text)
                if any(isinstance(one, Signature) and one.tier != "echo" for one in meanings):
                    self._take(record._replace(text=text), meanings)
                    return

    def _event(self, event: str, record: Record) -> None:
        if event == "boot":
            self._churn.boot()
            self._race.boot()
        elif event == "sandbox-asked":
            self._churn.run_sandbox(record)
        elif event == "containerd-starts":
            self._race.containerd_starts(record)
        elif event == "containerd-stops":
            self._race.containerd_stops()
        elif event == "unit-finished":
            self._race.unit_finished(record)
        if ended := [one for one in self._ended_by.get(event, ()) if one.name in self._problems.groups]:
            pod, sandbox = pod_in(record.text), sandbox_in(record.text)
            for signature in ended:
                self._problems.end(signature, pod, sandbox)
