"""A value for which a node's first-boot program refuses its config."""

from __future__ import annotations

import re

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import holds_unknown


class Refusal(NamedTuple):
    subject: str
    at: Span | None
    reason: str  # names the setting and its value
    culprit: Item | None = None
    meant: str = ""  # in place of the culprit


def is_final(text: str) -> bool:
    """Whether no script, secret store or reader of an example is yet to put something else there."""
    return not holds_unknown(text) and not re.search(r"\$[\w({]|<.*>|[#{]\{|%[sv(]|^(?:ENC\[|op://|ref\+)", text)
