"""What a rule reports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Union

from nodelint.core.edits import Edit
from nodelint.core.effects import Declaration
from nodelint.core.records import NamedTuple
from nodelint.core.source import Location, Span

# A span, or the path of a whole file as on the node, or nowhere.
Where = Union[Span, str, None]


class Severity(IntEnum):
    INFO = 0  # advice
    WARNING = 1  # a race, a setting that is silently ignored, or a break with the vendor's guidance
    ERROR = 2  # the node, a daemon or pod sandboxes will fail

    def __str__(self) -> str:
        return self.name.lower()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


class Fix(NamedTuple):
    """A rule proposes that its fix is safe, and the proof decides. A fix that declares no `changes` is unsafe."""

    title: str  # imperative, in lower case: "set SystemdCgroup = true"
    edits: Sequence[Edit]  # none where a restart alone is the cure
    safe: bool = False
    restart: tuple[str, ...] = ()  # the services that must restart before it counts
    note: str = ""  # what else a person must do
    lasting: bool = True  # the fix engine works this out
    advice: str = ""  # and this: the change that belongs where nodelint cannot write
    shared_text: str = ""  # and this: what it edits that has other users, such as "local.flags"
    changes: Declaration | None = None  # the settings that it means to change; any other change is a veto
    is_sole_remedy: bool = False  # the error has no other accepted cure, so a value that was written out may go


class Finding(NamedTuple):
    message: str  # the setting, its value and the consequence; further sentences are shown as notes
    subject: str  # with the rule, the finding's identity: a key, flag, unit or path; never a line or a version
    at: Where = None
    label: str = ""  # a few words under the excerpt
    related: Sequence[tuple[Where, str]] = ()  # further places with their labels; those that are nowhere are dropped
    fix: Fix | None = None
    hint: str = ""  # the next step where there is no fix; may be a snippet of several lines
    severity: Severity = Severity.ERROR  # a ceiling: the rule's own severity applies if it is lower
    rule: str = ""  # the runner fills this in
    new: bool | None = None  # and this, under a version option: whether the installed version is free of it

    @property
    def identity(self) -> tuple[str, str]:
        return self.rule, self.subject

    @property
    def places(self) -> list[tuple[Location, str]]:
        """Each place that exists, with its label. The first is the finding's own."""
        located = [(locate(where), label) for where, label in [(self.at, self.label), *self.related]]
        return [(place, label) for place, label in located if place]


class Skipped(NamedTuple):
    """Something that was not read or not understood."""

    subject: str
    reason: str


def locate(where: Where) -> Location | None:
    if isinstance(where, Span):
        return where.locate()
    return Location(where) if where else None


def layers_of(where: Where) -> Iterable[Span]:
    return where.layers if isinstance(where, Span) else ()


def path_of(where: Where) -> str:
    """The path at which a program reads a place; empty if there is none."""
    if not isinstance(where, Span):
        return where or ""
    file = where.file
    return file.path if file else ""
