"""The known texts of failures, and the causes that each may have. They are data, in rules/signatures/.

`matcher` says how a text is matched.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from nodelint.core.data import table
from nodelint.core.records import NamedTuple

# A line belongs to the first signature that it matches: by tier, then in the order of these files.
SUBJECTS = (
    *("bootstrap", "cloud_init", "kubeadm", "rancher", "talos", "bottlerocket", "etcd", "systemd", "nvidia", "crio"),
    *("containerd", "kubelet", "windows", "cni_plugins", "network", "sandboxes", "images", "registration", "node"),
    "general",
)
# From the nearest to a root cause to the farthest. A general one knows only the end of an error, such as a refused
# connection, and is tried on pasted lines alone.
TIERS = ("cause", "symptom", "general", "echo")


class Cause(NamedTuple):
    text: str
    rules: tuple[str, ...] = ()  # a finding of one of these confirms it; none where no file shows it
    subject: str = ""  # so does any error of this package of checks; for a program's, only if that does not start
    mentions: str = ""  # for rules that report much else: a regular expression that the finding's message must match
    partly: bool = False  # the rules see only some of its forms, so they never rule it out


class Signature(NamedTuple):
    name: str
    title: str  # {program} stands for the one that wrote the line
    texts: tuple[str, ...]
    causes: tuple[Cause, ...]  # the likeliest first
    tier: str = "cause"
    per: str = "pod"  # what one problem is: a pod, a sandbox, or the node
    ended_by: tuple[str, ...] = ()  # the events that show it is over, from rules/signatures/events.json
    passing: bool = False  # normal while a node starts, so no problem once it has ended
    repeats: int = 1  # how often a daemon's log must show it
    advice: str = ""

    @property
    def is_vague(self) -> bool:
        """Any other problem of the same pod, or of the node, says more."""
        return self.tier in ("general", "echo")


@cache
def signatures() -> dict[str, Signature]:
    found = [_signature(entry) for subject in SUBJECTS for entry in table(f"signatures/{subject}")]
    return {one.name: one for one in sorted(found, key=lambda one: TIERS.index(one.tier))}


def _signature(entry: dict[str, Any]) -> Signature:
    causes = (Cause(**{**cause, "rules": tuple(cause.get("rules", ()))}) for cause in entry["causes"])
    texts = tuple(one for text in entry["texts"] for one in _with_each_phrase(text))
    lists = {"texts": texts, "causes": tuple(causes), "ended_by": tuple(entry.get("ended_by", ()))}
    return Signature(**{**entry, **lists})


def _with_each_phrase(text: str) -> list[str]:
    """A text may begin with the name of a list of phrases, in braces: the ways of saying that a pull failed."""
    name, _, rest = text[1:].partition("}")
    return [phrase + rest for phrase in table("signatures/events")["phrases"][name]] if text[0] == "{" else [text]


def log_lines(rule: str) -> list[str]:
    """What the fault of a rule looks like in a log."""
    own = (one for one in signatures().values() if any(rule in cause.rules for cause in one.causes))
    return [text for one in own if not one.is_vague for text in one.texts]
