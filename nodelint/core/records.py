"""`typing.NamedTuple` at a third of the cost per class.

The real one compiles every field's annotation, which took a tenth of a whole check. mypy sees the real one.
"""

from __future__ import annotations

from collections import namedtuple
from typing import TYPE_CHECKING, Any

__all__ = ["NamedTuple"]


class _NamedTupleMaker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        fields = body["__annotations__"]
        defaults = [body.pop(field) for field in fields if field in body]
        made = namedtuple(name, fields, defaults=defaults, module=body["__module__"])  # type: ignore[misc]
        for key, value in body.items():
            setattr(made, key, value)
        return made


if TYPE_CHECKING:
    from typing import NamedTuple  # noqa: TID251
else:
    NamedTuple = type.__new__(_NamedTupleMaker, "NamedTuple", (), {})
