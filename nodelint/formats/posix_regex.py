"""POSIX regular expressions as GNU sed reads them.

Python's `re` takes the first alternative and not the longest, and may backtrack without end. This matcher visits each
state once, and stops when its budget of steps is spent.
"""

from __future__ import annotations

import re
from typing import Any

from nodelint.core.records import NamedTuple

_MOST_INSTRUCTIONS = 2_000
_MOST_NESTED_GROUPS = 20
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_ANCHORS = {"b": r"\b", "B": r"(?!\b)", "<": r"\b(?=\w)", ">": r"\b(?<=\w)", "`": r"\A", "'": r"\Z"}
CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "f": "\f", "v": "\v"}
BRACKETS = r"\[\^?\]?(?:\[:[a-z]+:\]|(?!\[[:.=])[^\]])*\]"

# An operation and its argument. Jumps are relative, so that a piece of code can be repeated by copying it.
_Code = list[tuple[str, Any]]
# The start and end of the match, and then of each group; -1 for a group that took no part.
Match = tuple[int, ...]


class NotModelled(Exception):
    """The real program refuses this, or nodelint cannot tell what it would do."""


class Budget:
    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise NotModelled


class _Piece(NamedTuple):
    code: _Code
    may_be_empty: bool


class Pattern:
    """Raises NotModelled."""

    def __init__(self, text: str, is_extended: bool, ignores_case: bool = False) -> None:
        compiler = _Compiler(text, is_extended, ignores_case)
        self._code: _Code = [("save", 0), *compiler.whole().code, ("save", 1), ("match", None)]
        self.groups = compiler.groups
        self._refers_back = any(operation == "reference" for operation, _ in self._code)
        self._fold = str.lower if ignores_case else str
        # What must hold where a match starts. `re` finds such places much faster.
        operation, test = next(one for one in self._code if one[0] != "save")
        self._start: re.Pattern[str] = test if operation == "test" else re.compile("")

    def search(self, text: str, start: int, budget: Budget) -> Match | None:
        """The leftmost match, and there the longest. Raises NotModelled."""
        visited: set[Any] = set()
        for candidate in self._start.finditer(text, start):
            if match := self._longest(text, candidate.start(), visited, budget):
                return match
        return None

    def _longest(self, text: str, start: int, visited: set[Any], budget: Budget) -> Match | None:
        best: Match | None = None
        waiting = [(0, start, (-1,) * (2 * self.groups + 2))]
        while waiting:
            index, position, marks = waiting.pop()
            state = (index, position, marks[2:]) if self._refers_back else (index, position)
            if state in visited:
                continue
            visited.add(state)
            budget.spend(1)
            operation, argument = self._code[index]
            if operation == "test":
                if found := argument.match(text, position):
                    waiting.append((index + 1, found.end(), marks))
            elif operation == "jump":
                waiting += [(index + offset, position, marks) for offset in reversed(argument)]
            elif operation == "save":
                waiting.append((index + 1, position, (*marks[:argument], position, *marks[argument + 1 :])))
            elif operation == "reference":
                first, last = marks[2 * argument : 2 * argument + 2]
                end = position + last - first
                budget.spend((last - first) // 10)
                if first >= 0 and self._fold(text[first:last]) == self._fold(text[position:end]):
                    waiting.append((index + 1, end, marks))
            elif best is None or position > best[1]:
                best = marks
        return best


class _Compiler:
    def __init__(self, text: str, is_extended: bool, ignores_case: bool) -> None:
        self.text = text
        self.position = 0
        self.is_extended = is_extended
        self.mark = "" if is_extended else r"\\"  # what makes an operator of ( ) { } | + ?
        self.flags = re.DOTALL | re.ASCII | (re.IGNORECASE if ignores_case else 0)
        self.groups = 0
        self.closed_groups: set[int] = set()

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL).match(self.text, self.position)

    def take(self, pattern: str) -> re.Match[str] | None:
        match = self.peek(pattern)
        self.position = match.end() if match else self.position
        return match

    def whole(self) -> _Piece:
        piece = self.alternatives()
        if self.position < len(self.text):
            raise NotModelled
        return piece

    def alternatives(self) -> _Piece:
        code, may_be_empty = self.sequence()
        while self.take(rf"{self.mark}\|"):
            other = self.sequence()
            code = _bounded([("jump", (1, len(code) + 2)), *code, ("jump", (len(other.code) + 1,)), *other.code])
            may_be_empty = may_be_empty or other.may_be_empty
        return _Piece(code, may_be_empty)

    def sequence(self) -> _Piece:
        code: _Code = []
        may_be_empty, start = True, self.position
        while not self.peek(rf"{self.mark}[|)]|\Z"):
            if anchor := self.anchor(self.position == start):
                code.append(self.test(anchor))
            else:
                piece = self.repeated(self.atom(self.text[start : self.position] in ("", "^")))
                code += piece.code
                may_be_empty = may_be_empty and piece.may_be_empty
            _bounded(code)
        return _Piece(code, may_be_empty)

    def test(self, pattern: str) -> tuple[str, Any]:
        return "test", re.compile(pattern, self.flags)

    def anchor(self, is_first: bool) -> str:
        if (self.is_extended or is_first) and self.take(r"\^"):
            return r"\A"
        if self.take(r"\$" if self.is_extended else r"\$(?=\\[|)]|\Z)"):
            return r"\Z"
        escape = self.take(r"\\([bB<>`'])")
        return _ANCHORS[escape[1]] if escape else ""

    def atom(self, is_first: bool) -> _Piece:
        if self.take(rf"{self.mark}\("):
            return self.group()
        if reference := self.take(r"\\([1-9])"):
            if int(reference[1]) not in self.closed_groups:
                raise NotModelled
            return _Piece([("reference", int(reference[1]))], True)
        if self.peek(rf"{self.mark}[+?{{]") or (self.peek(r"\*") and (self.is_extended or not is_first)):
            raise NotModelled
        return _Piece([self.test(self.character())], False)

    def character(self) -> str:
        if brackets := self.take(BRACKETS):
            return _character_set(brackets[0][1:-1])
        if shorthand := self.take(r"\.|\\[wWsS]"):
            return shorthand[0]
        if control := self.take(r"\\([ntrafv])"):
            return CONTROLS[control[1]]
        if literal := self.take(r"\\[^a-zA-Z0-9]|[^\\\[]"):
            return re.escape(literal[0][-1])
        raise NotModelled

    def group(self) -> _Piece:
        self.groups = number = self.groups + 1
        if number - len(self.closed_groups) > _MOST_NESTED_GROUPS:
            raise NotModelled
        inner = self.alternatives()
        if not self.take(rf"{self.mark}\)"):
            raise NotModelled
        self.closed_groups.add(number)
        return _Piece([("save", 2 * number), *inner.code, ("save", 2 * number + 1)], inner.may_be_empty)

    def repeated(self, piece: _Piece) -> _Piece:
        if sign := self.take(rf"\*|{self.mark}[+?]"):
            least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}[sign[0][-1]]
        elif count := self.take(rf"{self.mark}\{{(?=[0-9,])([0-9]{{0,3}})(,?)([0-9]{{0,3}}){self.mark}\}}"):
            least = int(count[1] or 0)
            most = int(count[3]) if count[3] else None if count[2] else least
            if (count[3] and not count[2]) or (most is not None and most < least):
                raise NotModelled
        else:
            return piece
        # What a group holds after it has matched nothing again differs between C libraries.
        if piece.may_be_empty and most != 1:
            raise NotModelled
        size, code = len(piece.code), _bounded(piece.code * least)
        if most is None:
            code += [("jump", (1, size + 2)), *piece.code, ("jump", (-size - 1,))]
        for left in range((most or least) - least, 0, -1):
            code = _bounded([*code, ("jump", (1, left * (size + 1))), *piece.code])
        return _Piece(code, piece.may_be_empty or not least)


def _bounded(code: _Code) -> _Code:
    if len(code) > _MOST_INSTRUCTIONS:
        raise NotModelled
    return code


def _character_set(inside: str) -> str:
    """What stands between brackets, for `re`. A backslash is an ordinary character there, but in `\\n` and the like."""
    negation, inside = ("^", inside[1:]) if inside.startswith("^") else ("", inside)
    if not inside or re.search(r"\\[cdox]|\A:.*:\Z", inside):
        raise NotModelled
    inside = re.sub(r"\\(.)", lambda escape: CONTROLS.get(escape[1], escape[0]), inside)
    members = []
    for name, first, last, single in re.findall(r"(?s)\[:([a-z]+):\]|(.)-(.)|(.)", inside):
        if (name and name not in _CLASSES) or first > last:
            raise NotModelled
        members.append(_CLASSES[name] if name else re.escape(single) or f"{re.escape(first)}-{re.escape(last)}")
    return f"[{negation}{''.join(members)}]"
