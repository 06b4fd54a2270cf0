"""The known texts of failures, and the causes that each may have. They are data, in rules/signatures/.

A text is matched anywhere in a line, in any letter case and at any depth of quoting. `*` stands for any text.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from nodelint.core.data import table

# A line belongs to the first signature that it matches: by tier, then in the order of these files.
SUBJECTS = ("bootstrap", "systemd", "containerd", "kubelet", "windows", "network", "sandboxes")
# From the nearest to a root cause to the farthest.
TIERS = ("cause", "symptom", "echo")
_SHAPES_KEPT = 50_000

Value = TypeVar("Value")


class Cause(NamedTuple):
    text: str
    rules: tuple[str, ...] = ()  # a finding of one of these confirms it; none where no file shows it
    subject: str = ""  # so does any error of this package of checks; for a program's, only if that does not start
    mentions: str = ""  # for rules that report much else: a regular expression that the finding's message must match


class Signature(NamedTuple):
    name: str
    title: str
    texts: tuple[str, ...]
    causes: tuple[Cause, ...]  # the likeliest first
    tier: str = "cause"
    per: str = "pod"  # what one problem is: a pod, a sandbox, or the node
    ended_by: str = ""  # the event that shows it is over, from rules/signatures/events.json
    passing: bool = False  # normal while a node starts, so no problem once it has ended
    repeats: int = 1  # how often a journal must show it
    advice: str = ""


@cache
def signatures() -> dict[str, Signature]:
    found = [_signature(entry) for subject in SUBJECTS for entry in table(f"signatures/{subject}")]
    return {one.name: one for one in sorted(found, key=lambda one: TIERS.index(one.tier))}


def _signature(entry: dict[str, Any]) -> Signature:
    causes = (Cause(**{**cause, "rules": tuple(cause.get("rules", ()))}) for cause in entry["causes"])
    return Signature(**{**entry, "texts": tuple(entry["texts"]), "causes": tuple(causes)})


def log_lines(rule: str) -> list[str]:
    """What the fault of a rule looks like in a log."""
    own = (one for one in signatures().values() if any(rule in cause.rules for cause in one.causes))
    return [text for one in own if one.tier != "echo" for text in one.texts]


class Matcher(Generic[Value]):
    """Finds which of many texts a line holds.

    A log repeats a few shapes with other times and ids. So the texts that a shape may hold are worked out once, and
    most lines cost one lookup.
    """

    def __init__(self, texts: Iterable[tuple[str, Value]]) -> None:
        self._texts = []
        for text, value in texts:
            parts = _plain(text).split(b"*")
            self._texts.append((max(map(_shape, parts), key=len), parts, value))
        self._candidates: dict[int, tuple[tuple[list[bytes], Value], ...]] = {}

    def matches(self, line: str) -> list[Value]:
        plain = _plain(line)
        shape = _shape(plain)
        candidates = self._candidates.get(key := hash(shape))
        if candidates is None:
            if len(self._candidates) >= _SHAPES_KEPT:
                self._candidates.clear()
            candidates = tuple((parts, value) for piece, parts, value in self._texts if piece in shape)
            self._candidates[key] = candidates
        return [value for parts, value in candidates if _holds(plain, parts)] if candidates else []


def _plain(text: str) -> bytes:
    return text.encode(errors="replace").lower().replace(b"\\", b"")


def _shape(plain: bytes) -> str:
    """As text, since `in` is several times faster there."""
    return plain.translate(None, b"0123456789abcdef").decode("latin-1")


def _holds(line: bytes, parts: list[bytes]) -> bool:
    position = 0
    for part in parts:
        position = line.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True
