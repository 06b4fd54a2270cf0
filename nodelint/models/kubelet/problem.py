"""A reason for which the kubelet exits."""

from __future__ import annotations

from collections.abc import Sequence

from nodelint.core.findings import Where
from nodelint.core.items import Item, Member
from nodelint.core.records import NamedTuple


class Problem(NamedTuple):
    kind: str  # groups those that one rule reports
    subject: str
    reason: str  # names the setting and its value
    at: Where = None
    related: Sequence[Where] = ()
    culprit: Item | Member | None = None  # the value or key at fault
    meant: str | None = None  # what it was most likely meant to be
    is_of_name: bool = False  # the tables lack a name, which a release beyond them may have
    effect: str = ""  # what follows, where the kubelet does get as far as `Started kubelet`
    is_doubtful: bool = False  # the file may have other content by the time that the kubelet reads it


LATE_EXIT = "the kubelet exits just after it has started"
# Stands for something that could stop the kubelet, and is out of sight or not modelled.
UNKNOWN_START = Problem("unknown", "", "")


def other_case(text: str, choices: Sequence[str]) -> str | None:
    """The choice that differs from `text` only in letter case."""
    return next((choice for choice in choices if choice.lower() == text.lower()), None)
