"""`typing.NamedTuple` without compiling anything.

The real one compiles each class's constructor and each field's annotation, which took a tenth of a whole check.
mypy sees the real one.
"""

from __future__ import annotations

from collections import namedtuple
from functools import cache
from types import FunctionType
from typing import TYPE_CHECKING, Any

__all__ = ["NamedTuple"]


@cache
def _pattern(size: int) -> Any:
    """A real named tuple, which lends its code to all classes with as many fields."""
    return namedtuple("Pattern", [f"field_{index}" for index in range(size)])


def _replace(self: Any, /, **changes: Any) -> Any:
    changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
    if changes:
        raise ValueError(f"{type(self).__name__} has no field {', '.join(changes)}")
    return changed


def _repr(self: Any) -> str:
    return f"{type(self).__name__}({', '.join(f'{field}={value!r}' for field, value in self._asdict().items())})"


class _NamedTupleMaker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        fields = tuple(body["__annotations__"])
        defaults = {field: body.pop(field) for field in fields if field in body}
        pattern = vars(_pattern(len(fields)))
        make = pattern["__new__"].__func__
        code = make.__code__.replace(co_varnames=("_cls", *fields))
        members = {
            "__slots__": (),
            "__new__": FunctionType(code, make.__globals__, name, tuple(defaults.values())),
            "__repr__": _repr,
            "__match_args__": fields,
            "_fields": fields,
            "_field_defaults": defaults,
            "_replace": _replace,
            "__replace__": _replace,
            **{method: pattern[method] for method in ("_make", "_asdict", "__getnewargs__")},
            **{field: pattern[f"field_{index}"] for index, field in enumerate(fields)},
        }
        return type(name, (tuple,), {**members, **body})


if TYPE_CHECKING:
    from typing import NamedTuple  # noqa: TID251
else:
    NamedTuple = type.__new__(_NamedTupleMaker, "NamedTuple", (), {})
