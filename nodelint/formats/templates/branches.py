"""The conditions and loops of a template, and the ways through them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from nodelint.core import limits
from nodelint.core.records import NamedTuple
from nodelint.formats.templates.tags import Tag

_ABOUT_A_VERSION = (
    r"(?i:version|semver|minor|legacy|(?<![a-z])(?:ver|old|older|newer|v\d+)(?![a-z]))|"
    r"(?<=[a-z])V\d|(?<![\d.])v?[12]\.\d\d?(?:\.\d+)?(?![\d.])"
)


class Branch(NamedTuple):
    block: int  # blocks are numbered as they open
    number: int  # the one after the last that is written stands for "none of them"


class Way(NamedTuple):
    """A way through a template. A condition that it leaves open takes its first branch, or else its last."""

    taken: tuple[Branch, ...] = ()
    prefers_last: bool = False


class Block(NamedTuple):
    heads: list[Tag]  # the tag that opens it, then each elif and else
    around: tuple[Branch, ...]


def is_about_a_version(condition: str) -> bool:
    return re.search(_ABOUT_A_VERSION, condition) is not None


class Branches:
    def __init__(self, tags: Sequence[Tag]) -> None:
        self.blocks: list[Block] = []
        self.after: list[tuple[Branch, ...]] = []  # for each tag, the branches that hold the text after it
        self.owners: list[int | None] = []  # for each tag, the block that it opens, continues or ends
        around: tuple[Branch, ...] = ()
        for tag in tags:
            owner = None
            if tag.role in ("if", "loop", "definition", "section"):
                limits.NESTING.check(len(around), tag.span.source.name)
                owner = len(self.blocks)
                self.blocks.append(Block([tag], around))
                around = (*around, Branch(owner, 0))
            elif tag.role in ("elif", "else", "end") and around:
                owner, number = around[-1]
                around = around[:-1]
                if tag.role != "end":
                    self.blocks[owner].heads.append(tag)
                    around = (*around, Branch(owner, number + 1))
            self.after.append(around)
            self.owners.append(owner)

    def taken(self, way: Way) -> set[Branch]:
        """Conditions that are written alike come out alike."""
        facts, forced = _Facts(), dict(way.taken)
        for branch in way.taken:
            facts.assume(self._outcomes(branch))
        taken: set[Branch] = set()
        for index, block in enumerate(self.blocks):
            if taken.issuperset(block.around[-1:]):
                open_ = [Branch(index, number) for number in _numbers(block)[:: -1 if way.prefers_last else 1]]
                possible = (one for one in open_ if facts.assume(self._outcomes(one)))
                taken.add(Branch(index, forced[index]) if index in forced else next(possible, open_[0]))
        return taken

    def ways_to(self, wanted: Sequence[tuple[Branch, ...]]) -> Iterator[Way]:
        """The first way, and then few others that between them pass through each wanted chain of branches."""
        way, left = Way(), wanted
        while True:
            yield way
            taken = self.taken(way)
            if not (left := [chain for chain in left if chain[-1] not in taken]):
                return
            facts, forced = _Facts(), dict[int, int]()
            for chain in left:
                if all(forced.get(block, own) == own for block, own in chain) and self.is_possible(chain, facts):
                    forced.update(chain)
            way = Way(tuple(Branch(*pair) for pair in forced.items()))

    def every_way(self) -> Iterator[Way]:
        """The first way, then one for each other branch. Here a loop may also run no time at all."""
        yield from [Way()] if self.blocks else []
        for index, (heads, around) in enumerate(self.blocks):
            count = len(heads) + (heads[0].role in ("if", "loop") and heads[-1].role != "else")
            yield from (Way((*around, Branch(index, number))) for number in range(1, count))

    def conditions(self, chain: Iterable[Branch]) -> list[Tag]:
        """Each condition that decides whether these branches are taken."""
        return [head for block, number in chain for head in self.blocks[block].heads[: number + 1]]

    def is_possible(self, chain: Sequence[Branch], facts: _Facts | None = None) -> bool:
        facts = facts or _Facts()
        is_offered = all(number in _numbers(self.blocks[block]) for block, number in chain)
        return is_offered and facts.assume(outcome for branch in chain for outcome in self._outcomes(branch))

    def _outcomes(self, branch: Branch) -> list[tuple[str, bool]]:
        heads = enumerate(self.blocks[branch.block].heads[: branch.number + 1])
        return [(head.expression, number == branch.number) for number, head in heads if head.role in ("if", "elif")]


def _numbers(block: Block) -> range:
    """A loop runs once, and what a template defines for later use gives no text where it stands."""
    first, count = block.heads[0], len(block.heads)
    if first.role == "definition":
        return range(count, count + 1)
    return range(count + (first.role == "if" and block.heads[-1].role != "else"))


class _Facts:
    """What is known of the conditions so far. The one turn of a loop is both its first and its last."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, bool]] = {
            "loop.first": {"": True},
            "loop.last": {"": True},
            **{name: {"": False} for name in ("loop.index0", "$i", "$idx", "$index")},
        }

    def assume(self, outcomes: Iterable[tuple[str, bool]]) -> bool:
        """False, and nothing is learnt, if they contradict what is known."""
        learnt: dict[str, dict[str, bool]] = {}
        for condition, outcome in outcomes:
            subject, value, is_plain = _comparison(condition)
            known = learnt.setdefault(subject, dict(self._known.get(subject, {})))
            if _contradicts(known, value, outcome == is_plain):
                return False
            known[value] = outcome == is_plain
        self._known.update(learnt)
        return True


def _contradicts(known: Mapping[str, bool], value: str, holds: bool) -> bool:
    equals_another = value and holds and any(is_so and other not in ("", value) for other, is_so in known.items())
    return bool(equals_another) or known.get(value, holds) != holds


def _comparison(condition: str) -> tuple[str, str, bool]:
    """What is tested, the string that it is compared with if any, and False where the test is negated."""
    text = " ".join(re.sub(r"\|\s*bool\b", "", condition).replace("'", '"').split())
    if re.search(r"\b(?:and|or)\b|&&|\|\|", text):
        return text, "", True
    if match := re.fullmatch(r'(\S+) ?([=!])= ?("[^"]*")', text):
        return match[1], match[3], match[2] == "="
    if match := re.fullmatch(r'(eq|ne) (\S+) ("[^"]*")', text):
        return match[2], match[3], match[1] == "eq"
    plain = re.sub(r"^(?:not |! ?)|(?<= is )not ", "", text, count=1)
    return plain, "", plain == text
