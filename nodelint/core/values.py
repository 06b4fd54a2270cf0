"""An effective setting: its value, where that was set, and what it overrode."""

from __future__ import annotations

import json
from typing import Any

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import holds_unknown


class Setting(NamedTuple):
    """Known and absent is `Setting(None)`. A default has no span. An unknown value is None, and gives no finding."""

    value: Any = None
    span: Span | None = None
    overrode: tuple[Setting, ...] = ()  # the most recent first
    known: bool = True

    @classmethod
    def of(cls, item: Item | None) -> Setting:
        if item is None:
            return cls()
        earlier, history = item.overrode, []
        while earlier is not None:
            history.append(cls(earlier.plain(), earlier.span))
            earlier = earlier.overrode
        value = item.plain()
        known = not holds_unknown(value)
        return cls(value if known else None, item.span, tuple(history), known)

    def over(self, earlier: Setting) -> Setting:
        """This setting, as the one that wins over `earlier`."""
        return self._replace(overrode=(*self.overrode, earlier._replace(overrode=()), *earlier.overrode))

    def __str__(self) -> str:
        return spell(self.value) if self.known else "unknown"


UNKNOWN = Setting(known=False)


def spell(value: Any) -> str:
    """A value as a message shows it: as config files write it, and a plain word without quotes."""
    if isinstance(value, str) and value and value == value.strip():
        return value
    return json.dumps(value, ensure_ascii=False, default=str)
