"""Groups matching lines into problems, in bounded memory."""

from __future__ import annotations

import re
from collections import OrderedDict
from functools import cache
from typing import TypeVar

from nodelint.formats.logs import Record
from nodelint.models.logs.signatures import Signature

MOST_PROBLEMS = 1_000  # of one signature; those seen last are kept
_REMEMBERED = 10_000
_EXAMPLE_LENGTH = 2_000
_NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
# Each starts with plain text, which the search skips ahead to.
_POD_FORMS = (
    rf'pod"?[=:]"(?P<namespace>{_NAME})/(?P<name>{_NAME})"',
    rf'object"?[=:]"(?P<namespace>{_NAME})/(?P<name>{_NAME})"',
    rf'ame:"?(?P<name>{_NAME})"?[, ] ?[Uu]id:[^, ]{{0,99}}[, ] ?[Nn]amespace:"?(?P<namespace>{_NAME})',
    rf'"pod":\{{"name":"(?P<name>{_NAME})","namespace":"(?P<namespace>{_NAME})"',
    rf' \(?"(?P<name>{_NAME})_(?P<namespace>{_NAME})\([0-9a-f-]+\)"',
    rf"^(?:(?P<namespace>{_NAME}) +)?\S+ +(?:Warning|Normal) +\w+ +pod/(?P<name>{_NAME})",
)

Key = TypeVar("Key")
Value = TypeVar("Value")


class Problem:
    """The lines of one signature about one pod or sandbox, or about the node."""

    def __init__(self, signature: Signature, record: Record, pod: str = "", sandbox: str = "") -> None:
        self.signature = signature
        self.pod = pod
        self.sandbox = sandbox
        self.example = record.text.strip()[:_EXAMPLE_LENGTH]
        self.first = self.last = record.number
        self.lines = 0
        self.detail = ""
        self.ended = False  # a later line shows that it is over

    def add(self, number: int, lines: int = 1) -> None:
        self.first, self.last = min(self.first, number), max(self.last, number)
        self.lines += lines
        self.ended = False


class Problems:
    def __init__(self) -> None:
        self.groups: dict[str, OrderedDict[str, Problem]] = {}  # by signature, then by sandbox or pod
        self.overflow: dict[str, int] = {}  # lines of further problems, by signature
        self._pods: OrderedDict[str, str] = OrderedDict()  # by sandbox

    def add(self, signature: Signature, record: Record, pod: str = "", sandbox: str = "") -> Problem:
        group = self.groups.setdefault(signature.name, OrderedDict())
        if signature.per == "node":
            pod = sandbox = ""
        if pod and sandbox:
            remember(self._pods, sandbox, pod)
        pod = pod or self._pods.get(sandbox, "")
        key = (sandbox or pod) if signature.per == "sandbox" else (pod or sandbox)
        # Each try makes a new sandbox, and some of its lines name only that.
        earlier = group.pop(sandbox, None) if sandbox and key != sandbox else None
        if key not in group:
            if len(group) >= MOST_PROBLEMS:
                _, oldest = group.popitem(last=False)
                self.overflow[signature.name] = self.overflow.get(signature.name, 0) + oldest.lines
            group[key] = earlier or Problem(signature, record)
        group.move_to_end(key)
        problem = group[key]
        if earlier and earlier is not problem:
            problem.add(earlier.first, earlier.lines)
        problem.pod, problem.sandbox = pod or problem.pod, sandbox or problem.sandbox
        problem.add(record.number)
        return problem

    def end(self, signature: Signature, pod: str = "", sandbox: str = "") -> None:
        group = self.groups[signature.name]
        for key in {"", pod, sandbox}:
            if key in group:
                group[key].ended = True

    def of(self, name: str) -> list[Problem]:
        """Lines that name no pod are repeats of those that do, where there are any."""
        group = self.groups.get(name, OrderedDict())
        return sorted((one for key, one in group.items() if key or len(group) == 1), key=lambda one: one.first)


def remember(memory: OrderedDict[Key, Value], key: Key, value: Value) -> None:
    """Keeps the most recent entries."""
    memory[key] = value
    memory.move_to_end(key)
    if len(memory) > _REMEMBERED:
        memory.popitem(last=False)


def pod_in(text: str) -> str:
    """The pod that a line is about, as `namespace/name` where the line has both."""
    text = text.replace("\\", "")
    for form in _pod_forms():
        if match := form.search(text):
            return "/".join(filter(None, (match["namespace"], match["name"])))
    return ""


@cache
def _pod_forms() -> list[re.Pattern[str]]:
    return [re.compile(form) for form in _POD_FORMS]


def sandbox_in(text: str) -> str:
    match = re.search(r'andbox(?:ID=| for | id | container | )\\{0,15}"([0-9a-f]{12,64})', text)
    return match[1] if match else ""
