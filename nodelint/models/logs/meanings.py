"""What one line is, whatever came before it: who wrote it, and which events and signatures it holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from nodelint.core.data import table
from nodelint.core.records import NamedTuple
from nodelint.formats.logs import journal_prefix
from nodelint.models.logs.matcher import Matcher
from nodelint.models.logs.signatures import Signature, signatures
from nodelint.models.logs.unknown import is_error


class Meaning(NamedTuple):
    program: str  # as a journal names it
    events: Sequence[str]
    signatures: Sequence[Signature]  # the nearest to a cause first; with none and no event, it is an unknown error


@cache
def matcher() -> Matcher[str]:
    """Gives the names of events and signatures."""
    texts = {**table("signatures/events")["events"], **{name: one.texts for name, one in signatures().items()}}
    return Matcher((text, name) for name, own in texts.items() for text in own)


def meaning_of(line: str, names: list[str], is_chosen: bool = False) -> Meaning | None:
    """None for a line of no interest. Of a journal only the node's programs count, unless someone chose the line."""
    if not (names or is_error(line)) or line.startswith("# "):  # a comment of a file that was printed
        return None
    match = journal_prefix().match(line)
    return _meaning(match[2] if match else "", is_chosen, *names)


@lru_cache(maxsize=1024)
def _meaning(program: str, is_chosen: bool, *names: str) -> Meaning | None:
    is_heard = not program or is_chosen or re.search(table("signatures/events")["programs"], program)
    if "noise" in names or program == "nodelint" or not is_heard:
        return None
    known, once = signatures(), dict.fromkeys(names)
    return Meaning(
        program, [name for name in once if name not in known], [known[name] for name in once if name in known]
    )
