"""Refuses a large YAML text that is surely beyond a limit, long before the parser would get that far.

It only counts, and never counts too many: the parser stays the judge of whatever passes here.
"""

from __future__ import annotations

import re
from functools import lru_cache

from nodelint.core import limits
from nodelint.core.records import NamedTuple

# Repeats of groups are bounded, since each one costs the regex engine memory.
_SHARED = r"""(?:[ \t]+|\#.*)?(?:(?P<blank>(?:\s+|\#.*){1,500})|(?P<open>[\[{])|(?P<quoted>"[^"]*"|(?:'[^']*'){1,500})
    |&(?P<anchor>[^\s,\[\]{}]+)|\*(?P<alias>[^\s,\[\]{}]+)|(?P<tag>![^\s,\[\]{}]*)|"""
_BLOCK = r"""(?P<marker>^(?:---|\.\.\.)(?!\S))|(?P<entry>[-?](?!\S))|(?P<colon>:(?!\S))|(?P<directive>^%.*)
    |(?P<literal>[|>].*)|(?P<plain>\S.*?(?=:(?!\S)|[ \t]\#|$)))"""
_FLOW = r"(?P<close>[\]}])|(?P<comma>,)|(?P<sign>[:?])|(?P<word>\S[^,\[\]{}]*?(?=:\s|\s\#|[,\[\]{}]|\Z)))"


class _Anchor(NamedTuple):
    name: str
    position: int
    nodes_before: int
    column: int
    brackets: int


def refuse_excess(text: str, name: str, limit: limits.Limit, first_only: bool) -> None:
    """Raises LimitPassed."""
    _Survey(text.replace("\\\\", "__").replace('\\"', "__"), name, limit).run(first_only)


class _Survey:
    def __init__(self, text: str, name: str, limit: limits.Limit) -> None:
        self.text, self.name, self.limit = text, name, limit
        self.position = self.line_start = self.nodes = self.brackets = 0
        self.key_start: int | None = None
        self.columns = [-1]  # of the block collections that are open
        self.anchors: list[_Anchor] = []  # on the values that are open
        self.sizes: dict[str, int] = {}

    def run(self, first_only: bool) -> None:
        block, flow = (re.compile(_SHARED + own, re.MULTILINE | re.VERBOSE) for own in (_BLOCK, _FLOW))
        has_begun, most, deepest = False, self.limit.most, limits.NESTING.most + 1
        while token := (flow if self.brackets else block).match(self.text, self.position):
            self.position, kind = token.end(), str(token.lastgroup)
            if kind == "marker" and first_only and has_begun:
                return
            has_begun = has_begun or kind not in ("blank", "directive")
            (self._in_brackets if self.brackets else self._in_block)(kind, token)
            if kind == "anchor":
                self.anchors.append(
                    _Anchor(token[kind], token.start(kind), self.nodes, self.columns[-1], self.brackets)
                )
            elif kind == "alias":
                self.nodes += self.sizes.get(token[kind], 0)
            if self.nodes > most or len(self.columns) + self.brackets > deepest:
                raise (self.limit if self.nodes > most else limits.NESTING).passed(self.name)

    def _in_block(self, kind: str, token: re.Match[str]) -> None:
        start = token.start(kind)
        if kind == "blank":
            self.line_start = self.text.rfind("\n", start, self.position) + 1 or self.line_start
            self.key_start = None
        elif kind == "marker":
            self.columns, self.anchors, self.sizes = [-1], [], {}
        elif kind in ("entry", "colon"):
            self._begin_entry(start if self.key_start is None else self.key_start)
            self.nodes += 1 if self.key_start is None else 2
            self.key_start = None
        elif kind == "literal" or (kind == "plain" and not self.text.startswith(":", self.position)):
            # Whatever is indented further belongs to this scalar.
            following = _line_within(self.columns[-1]).search(self.text, self.position)
            self.position = following.end() if following else len(self.text)
            self.line_start, self.key_start = following.start() + 1 if following else 0, None
        else:
            self.key_start = start if self.key_start is None else self.key_start
            self.brackets = int(kind == "open")

    def _in_brackets(self, kind: str, token: re.Match[str]) -> None:
        if kind in ("close", "comma", "sign"):
            while self.anchors and self.anchors[-1].brackets >= self.brackets:
                self._close_anchor()
        is_continued = kind == "quoted" and self.text[token.start(kind) - 1] == "'"
        self.nodes += kind in ("open", "quoted", "word", "alias") and not is_continued
        self.brackets += (kind == "open") - (kind == "close")

    def _begin_entry(self, start: int) -> None:
        column = start - self.line_start
        while self.anchors and (column <= self.anchors[-1].column or start < self.anchors[-1].position):
            self._close_anchor()
        while self.columns[-1] > column:
            self.columns.pop()
        if self.columns[-1] < column:
            self.columns.append(column)

    def _close_anchor(self) -> None:
        anchor = self.anchors.pop()
        self.sizes[anchor.name] = max(0, self.nodes - anchor.nodes_before - bool(anchor.brackets))


@lru_cache(maxsize=128)
def _line_within(column: int) -> re.Pattern[str]:
    return re.compile(rf"\n {{0,{column}}}(?=\S)" if column >= 0 else r"\n(?=(?:---|\.\.\.)(?!\S))")
