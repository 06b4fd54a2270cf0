"""The lowest level of the parser: blanks, strings, variables and unquoted words."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from functools import cache

from nodelint.core.items import ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats.powershell.errors import Refused
from nodelint.formats.powershell.quoting import DOUBLE, SINGLE

VARIABLE = r"\$(?:\{([^}]*)\}|((?:\w+:(?=\w))?\w+|[?$^]))"
WORD_END = r"(?![^\s;|&(){},])"

_BLANK = r"[^\S\n]+|`\r?\n|`[ \t]|<#(?s:.*?)#>|#[^\n]*"


class Syntax(NamedTuple):
    """A node of the syntax tree. `name` is its operator, keyword, variable or type in lower case, or its style."""

    kind: str
    span: Span
    parts: tuple[Syntax, ...] = ()
    name: str = ""


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


class Scanner(ABC):
    def __init__(self, span: Span) -> None:
        self.span = span
        self.text = re.sub(r"\r(?!\n)", "\n", span.text)  # a lone carriage return ends a line too
        self.position = 0

    @abstractmethod
    def subexpression(self) -> Syntax:
        """Parses `$(...)`."""

    def peek(self, pattern: str) -> re.Match[str] | None:
        return _pattern(pattern).match(self.text, self.position)

    def take(self, pattern: str) -> re.Match[str] | None:
        match = self.peek(pattern)
        if match:
            self.position = match.end()
        return match

    def take_next(self, pattern: str, over_lines: bool = False) -> re.Match[str] | None:
        """Takes what follows the blanks, and moves only if it matches. So no node's span ends in blanks."""
        before = self.position
        self.skip(over_lines)
        match = self.take(pattern)
        if match is None:
            self.position = before
        return match

    def sees_next(self, pattern: str, over_lines: bool = False) -> bool:
        before = self.position
        match, self.position = self.take_next(pattern, over_lines), before
        return match is not None

    def expect(self, text: str) -> None:
        if not self.take_next(re.escape(text), over_lines=True):
            self.skip(over_lines=True)
            raise self.error(f"{text} is missing", is_sure=self.position == len(self.text))

    def skip(self, over_lines: bool = False) -> None:
        self.take(rf"(?:{_BLANK}|\n)*" if over_lines else rf"(?:{_BLANK})*")

    def error(self, message: str, at: int | None = None, is_sure: bool = False) -> ParseError:
        at = max(0, min(self.position if at is None else at, len(self.text.rstrip()) - 1))
        return (Refused if is_sure else ParseError)(message, self.span.sub(at, min(at + 1, len(self.text))))

    def node(self, kind: str, start: int, *parts: Syntax, name: str = "") -> Syntax:
        return Syntax(kind, self.span.sub(start, self.position), parts, name.lower())

    def start_of(self, node: Syntax) -> int:
        return node.span.start - self.span.start

    def variable(self) -> Syntax | None:
        match = self.take(VARIABLE)
        return self.node("variable", match.start(), name=match[1] or match[2] or "") if match else None

    def string(self) -> Syntax | None:
        start = self.position
        if opening := self.take(rf"@([{SINGLE}{DOUBLE}])[ \t]*\r?(?=\n)"):
            return self._here_string(start, opening[1] in SINGLE)
        if self.take(f"[{SINGLE}]"):
            self.take(f"(?:[^{SINGLE}]+|[{SINGLE}]{{2}})*")
            parts, closing = [self.node("literal", start + 1, name="single")], f"[{SINGLE}]"
        elif self.take(f"[{DOUBLE}]"):
            parts = self._expandable("double", rf"(?:[^`${DOUBLE}]+|`[\s\S]|[{DOUBLE}]{{2}}|\$(?![\w{{(?$^]))*")
            closing = f"[{DOUBLE}]"
        else:
            return None
        if not self.take(closing):
            raise self.error("a string has no closing quote", start, is_sure=True)
        return self.node("string", start, *parts)

    def word(self) -> Syntax:
        """An unquoted word, which may hold variables and quoted stretches."""
        start = self.position
        parts: list[Syntax] = []
        while True:
            parts += self._expandable("word", rf"(?:[^\s`$;|&(){{}},{SINGLE}{DOUBLE}]+|`[^\r\n]|\$(?![\w{{(?$^]))*")
            quoted = self.string() if self.peek(f"[{SINGLE}{DOUBLE}]") else None
            if quoted is None:
                break
            parts += quoted.parts
        if self.position == start:
            raise self.error("this is not understood")
        return self.node("word", start, *parts)

    def _here_string(self, start: int, is_single: bool) -> Syntax:
        closing = rf"\r?\n[{SINGLE if is_single else DOUBLE}]@"
        if not self.peek(closing):
            self.position += 1
        if is_single:
            first = self.position
            self.take(rf"(?:[^\r\n]+|(?!{closing})[\r\n])*")
            parts = [self.node("literal", first, name="single-here")]
        else:
            plain = rf"(?:[^`$\r\n]+|`[^\r\n]?|(?!{closing})[\r\n]|\$(?![\w{{(?$^]))*"
            parts = self._expandable("double-here", plain)
        if not self.take(closing):
            raise self.error("a here-string has no closing line", start, is_sure=True)
        return self.node("string", start, *parts)

    def _expandable(self, style: str, plain: str) -> list[Syntax]:
        parts = []
        while True:
            start = self.position
            self.take(plain)
            parts.append(self.node("literal", start, name=style))
            inner = self.subexpression() if self.peek(r"\$\(") else self.variable()
            if inner is None:
                return parts
            parts.append(inner)
