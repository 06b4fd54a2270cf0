"""A list that is made when it is first looked at."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


class Deferred(Sequence[T]):
    """For edits that are costly to work out: a proof runs every rule again, and never looks at their fixes."""

    def __init__(self, make: Callable[[], list[T]]) -> None:
        self._made = cache(make)

    def __getitem__(self, index: Any) -> Any:
        return self._made()[index]

    def __len__(self) -> int:
        return len(self._made())
