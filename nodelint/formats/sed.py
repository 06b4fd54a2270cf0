"""`sed -i s/old/new/`, where both sides are plain text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nodelint.core.layers import Builder, read_only
from nodelint.core.source import Source
from nodelint.core.words import Word


def edited(source: Source, words: Sequence[Word]) -> Source | None:
    """The text after sed with these arguments; None unless they are one plain substitution."""
    operands = [word for word in words if not word.text.startswith("-")]
    if len(operands) != 2 or any(word.text in ("-n", "-f", "-z") for word in words) or not operands[0].known:
        return None
    script = operands[0]
    parts = re.fullmatch(r"s([/|,#@])((?:(?!\1)[^][\\*^$+?(){}|\n])+)\1((?:(?!\1)[^\\&\n])*)\1(g?)", script.text)
    if parts is None:
        return None
    old = re.escape(parts[2]).replace(r"\.", ".")
    builder, position = Builder(), 0
    for match in re.finditer(f"({old})" if parts[4] else f"(?m)^.*?({old})", source.text):
        builder.copy(source.span(position, match.start(1)))
        builder.add(parts[3], script.span.sub(*parts.span(3)), read_only)
        position = match.end(1)
    builder.copy(source.span(position))
    return builder.build()
