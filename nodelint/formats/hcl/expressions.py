"""The tree that HCL's expressions and templates parse to."""

from __future__ import annotations

from collections.abc import Sequence

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span


class Expression(NamedTuple):
    """One node. Its kind says what `parts` and `names` hold.

    | Kind               | parts                                | names                        |
    | ------------------ | ------------------------------------ | ---------------------------- |
    | constant           |                                      |                              |
    | variable           |                                      | its name                     |
    | index              | the collection, the key              |                              |
    | key                |                                      | a bare word used as a string |
    | splat              | the list, the path from `*`          |                              |
    | call               | the arguments                        | the function; perhaps `...`  |
    | operation          | one or two operands                  | the operator                 |
    | conditional, if    | the condition, two results           |                              |
    | tuple              | the elements                         |                              |
    | object             | keys and values in turn              |                              |
    | for                | the collection, condition, results   | key, value; perhaps `...`    |
    | template           | text, interpolation, if and loop     | the opener, the indentation  |
    | text               |                                      | the indentation cut from it  |
    | interpolation      | the expression                       |                              |
    | loop               | the collection, the body             | key, value                   |
    | body               | as in a template                     |                              |
    """

    kind: str
    span: Span
    parts: Sequence[Expression] = ()
    names: Sequence[str] = ()
