"""What a runtime's model has found wrong in a file."""

from __future__ import annotations

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple


class Problem(NamedTuple):
    reason: str  # the setting, its value and what is wrong with it
    subject: str
    at: Where
    hint: str = ""
    depends_on_version: bool = False
