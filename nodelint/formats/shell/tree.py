"""A shell script as it is written, with nothing expanded yet."""

from __future__ import annotations

from collections.abc import Sequence

from nodelint.core.records import NamedTuple
from nodelint.core.source import Span


class Part(NamedTuple):
    """A piece of a word.

    `kind` is text, escape, variable, array, substitution, arithmetic, or computed (anything else).
    """

    kind: str
    span: Span
    quoting: str  # "", ', ", "here", "literal" (a quoted here-document) or "operand" (inside `${...}`)
    value: str = ""  # the character, or the variable's name
    subscript: str = ""  # of an array's element, or @ or *
    operator: str = ""  # such as `:-`; "length" for `${#NAME}`
    operands: Sequence[RawWord] = ()  # the operator's, or the elements of an array
    block: Block | None = None  # of a substitution


class RawWord(NamedTuple):
    span: Span
    parts: list[Part]


class RawRedirect:
    def __init__(self, descriptor: str, operator: str, target: RawWord) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target  # of a here-document: its body, once that is read


class Statement:
    """A command or a block, and how it is joined to its neighbours."""

    chained = ""  # the `&&` or `||` before it
    negated = False  # after `!`
    piped = False  # after `|`
    feeds_pipe = False  # before `|`
    background = False


class RawCommand(Statement):
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.words: list[RawWord] = []
        self.redirects: list[RawRedirect] = []
        self.loops = {block.keyword for block in blocks} & {"for", "while", "until"}
        self.function = next((block.function for block in reversed(blocks) if block.function), "")


class Block(Statement):
    """A compound command, a substitution, or the whole script."""

    def __init__(self, keyword: str, function: str = "") -> None:
        self.keyword = keyword
        self.function = function  # the one whose body this is
        # The first section always runs. Each of the others is a branch, or the body of a loop.
        self.sections: list[list[Statement]] = [[]]
        self.header: list[RawWord] = []  # what follows `for` or `case`; the words of `[[`; the expression of `((`
        self.patterns: list[list[RawWord]] = []  # of each arm of `case`
        self.falls_through = False  # an arm ends in `;&` or `;;&`
        self.trailer: RawCommand | None = None  # the redirections after its end
