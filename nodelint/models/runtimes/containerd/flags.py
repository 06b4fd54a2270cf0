"""containerd's command line, which Go's flag package parses: one dash or two, and no flag after another word."""

from __future__ import annotations

from nodelint.core.records import NamedTuple
from nodelint.core.values import UNKNOWN, Setting
from nodelint.core.words import Launch, Word
from nodelint.models.runtimes.containerd.facts import Facts

_SHORT = {"c": "config", "l": "log-level", "a": "address", "h": "help", "v": "version"}


class Flags(NamedTuple):
    values: dict[str, Setting]
    undefined: list[Word]
    opaque: list[Word]  # words that only the running node can expand, and that may be any flag


def parse(launch: Launch, facts: Facts) -> Flags:
    types = {name: kind for entry in facts.entries("flags") for name, kind in entry["names"].items()}
    flags, words = Flags({}, [], []), iter(launch.words)
    for word in words:
        if not word.text.startswith("-") or word.text in ("-", "--"):
            flags.opaque.extend([] if word.known else [word])
            break
        name, equals, _ = word.text.lstrip("-").partition("=")
        name = _SHORT.get(name, name)
        if name not in types:
            (flags.undefined if word.known else flags.opaque).append(word)
        elif equals:
            span = word.span.sub(word.text.index("=") + 1)
            flags.values[name] = Setting(span.text, span) if word.known else UNKNOWN
        elif types[name] != "bool" and (value := next(words, None)):
            flags.values[name] = Setting(value.text, value.span) if value.known else UNKNOWN
    return flags
