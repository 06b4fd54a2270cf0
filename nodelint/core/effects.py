"""The effect of a fix: which settings it means to change, and which it does change.

A setting has one dotted name in every version, such as `kubelet.maxPods`. A name also stands for all that is below it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Union

from nodelint.core.records import NamedTuple

# Names, or names with the value that each must have afterwards.
Declaration = Union[Collection[str], Mapping[str, Any]]
# In a declaration with values: the setting may change, to any value.
ANY_VALUE = object()


class SettingChange(NamedTuple):
    """None stands for a setting that is absent, or that was unknown because its file did not load."""

    setting: str
    before: Any
    after: Any


def names_above(name: str) -> Iterator[str]:
    """The name itself, then each shorter one that stands for it."""
    while name:
        yield name
        name = name.rpartition(".")[0]


def is_declared(name: str, declared: Collection[str]) -> bool:
    return any(one in declared for one in names_above(name))


def promised_values(declaration: Declaration) -> Iterator[tuple[str, Any]]:
    """Each value that a declaration states. A map gives one for each of its entries."""
    for name, value in declaration.items() if isinstance(declaration, Mapping) else ():
        if isinstance(value, dict):
            yield from promised_values({f"{name}.{key}": inner for key, inner in value.items()})
        elif value is not ANY_VALUE:
            yield name, value
