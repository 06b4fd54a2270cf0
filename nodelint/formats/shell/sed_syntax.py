"""GNU sed's options and its program, with spans."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Union

from nodelint.core.layers import Builder, Escape, read_only
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.formats.posix_regex import BRACKETS, CONTROLS, NotModelled, Pattern

_LONGEST_PROGRAM = 65_536
_LONG_OPTIONS = {
    "--expression": "e",
    "--file": "f",
    "--in-place": "i",
    "--quiet": "n",
    "--silent": "n",
    "--regexp-extended": "E",
    "--follow-symlinks": "u",
    "--unbuffered": "u",
}
_MODELLED_OPTIONS = set("einEru")


class Invocation(NamedTuple):
    scripts: Sequence[Span]
    files: Sequence[Word]
    options: frozenset[str]  # by their letters, where they have one
    backup_suffix: str = ""

    @property
    def in_place(self) -> bool:
        return "i" in self.options


def invocation(arguments: Sequence[Word]) -> Invocation:
    """Options may stand anywhere. As in GNU sed, `-ie` is `-i` with the suffix `e`."""
    files: list[Word] = []
    scripts, options, suffix = [], set(), ""
    words = iter(arguments)
    for word in words:
        if word.text == "--":
            files += words
        elif option := re.match(r"(--[^=]+)=?|-(?=.)([^efil]*)([efil]?)", word.text):
            letter = _LONG_OPTIONS.get(option[1], option[1]) if option[1] else option[3]
            options |= {*(option[2] or ""), letter} - {""}
            value = word.span.sub(option.end())
            if letter in ("e", "f", "l") and not value.text:
                value = next(words, Word(value)).span
            scripts += [value] if letter == "e" else []
            suffix = value.text if letter == "i" else suffix
        else:
            files.append(word)
    if files and not options & {"e", "f"}:
        scripts.append(files.pop(0).span)
    return Invocation(scripts, files, frozenset(options), suffix)


class Fragment(NamedTuple):
    """Text, and where it was written."""

    text: str
    origin: Span | None
    escape: Escape
    is_copy: bool = True  # of the origin's own text, and not of what an escape sequence stands for


class Address(NamedTuple):
    kind: str  # line, last, pattern, or following (`+N`)
    number: int = 0
    pattern: Pattern | None = None  # None also for `//`, which is the last one used


Replacement = list[Union[Fragment, int]]  # a number stands for that group


class Instruction:
    def __init__(self, name: str, span: Span, addresses: Sequence[Address], negated: bool) -> None:
        self.name = name
        self.span = span
        self.addresses = addresses
        self.negated = negated
        self.pattern: Pattern | None = None  # of s
        self.replacement: Replacement = []  # of s
        self.flags = ""  # of s: g and p
        self.occurrence = 1  # of s
        self.text: list[Fragment] = []  # of a, i and c, with its line end
        self.letters: dict[str, Fragment] = {}  # of y
        self.block_end = 0  # of {: the index of what follows the block


class Program(NamedTuple):
    instructions: Sequence[Instruction]
    is_quiet: bool


def program(call: Invocation) -> Program:
    """An unknown value may stand in the text that the program puts in. Raises NotModelled."""
    if not call.scripts or not call.options <= _MODELLED_OPTIONS:
        raise NotModelled
    builder = Builder()
    for script in call.scripts:
        builder.copy(script)
        builder.add("\n")
    if builder.length > _LONGEST_PROGRAM:
        raise NotModelled
    source = builder.build()
    instructions = _Parser(source, bool(call.options & {"E", "r"})).instructions()
    return Program(instructions, "n" in call.options or source.text.startswith("#n\n"))


def _escaper(specials: str) -> Escape:
    return lambda text: re.sub(f"[{re.escape(specials)}]", r"\\\g<0>", text.replace("\\", "\\\\")).replace("\n", r"\n")


def _in_added_text(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", r"\n")


class _Parser:
    def __init__(self, source: Source, is_extended: bool) -> None:
        self.source = source
        self.position = 0
        self.is_extended = is_extended

    def take(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern).match(self.source.text, self.position)
        self.position = match.end() if match else self.position
        return match

    def need(self, pattern: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise NotModelled

    def instructions(self) -> list[Instruction]:
        found: list[Instruction] = []
        blocks: list[Instruction] = []
        while self.take(r"(?:[\s;]|#.*)*") and self.position < len(self.source.text):
            if blocks and self.take(r"\}"):
                blocks.pop().block_end = len(found)
                self.end_command()
                continue
            found.append(self.instruction())
            blocks += found[-1:] if found[-1].name == "{" else []
        if blocks:
            raise NotModelled
        return found

    def end_command(self) -> None:
        self.need(r"(?=[ \t]*[;\n}#])")

    def instruction(self) -> Instruction:
        start, addresses = self.position, self.addresses()
        head = self.need(r"[ \t]*(!?)[ \t]*([{saicdypnq])")
        one = Instruction(head[2], self.source.span(start, self.position), addresses, bool(head[1]))
        readers: dict[str, Callable[[Instruction], None]] = {"s": self.substitution, "y": self.transliteration}
        if one.name in "aic":
            self.added_text(one)
        elif one.name in readers:
            readers[one.name](one)
        if one.name == "q" and len(addresses) > 1:
            raise NotModelled
        if one.name not in "{aic":
            self.end_command()
        one.span = self.source.span(start, self.position)
        return one

    def addresses(self) -> list[Address]:
        first = self.address()
        if first is None:
            return []
        found = [first]
        if self.take(r"[ \t]*,[ \t]*"):
            following = self.take(r"\+([1-9][0-9]{0,8})")
            second = Address("following", int(following[1])) if following else self.address()
            if second is None:
                raise NotModelled
            found.append(second)
        if first == Address("line", 0) and found[-1].kind != "pattern":
            raise NotModelled
        return found

    def address(self) -> Address | None:
        if line := self.take(r"[0-9]{1,9}"):
            return Address("line", int(line[0]))
        if self.take(r"\$"):
            return Address("last")
        if opening := self.take(r"/|\\[^\\\n]"):
            text = self.pattern_text(opening[0][-1])
            return Address("pattern", pattern=self.pattern(text, bool(self.take(r"[ \t]*I"))))
        return None

    def pattern_text(self, delimiter: str) -> str:
        text = ""
        while not self.take(re.escape(delimiter)):
            piece = self.need(rf"{BRACKETS}|\\.|[^\\\n\[]")[0]
            if piece == "\\" + delimiter:
                # Versions of sed differ on whether an escaped delimiter is still an operator.
                if delimiter in ".*[]^$" + ("|+?(){}" if self.is_extended else ""):
                    raise NotModelled
                piece = delimiter
            text += piece
        return text

    def pattern(self, text: str, ignores_case: bool) -> Pattern | None:
        if "\n" in text or UNKNOWN_TEXT in text or (ignores_case and not text):
            raise NotModelled
        return Pattern(text, self.is_extended, ignores_case) if text else None

    def substitution(self, one: Instruction) -> None:
        delimiter = self.need(r"[^\\\n]")[0]
        text, escape = self.pattern_text(delimiter), _escaper(f"&{delimiter}")
        while not self.take(re.escape(delimiter)):
            if group := self.take(rf"&|\\(?!{re.escape(delimiter)})([0-9])"):
                one.replacement.append(int(group[1] or 0))
            else:
                one.replacement.append(self.fragment(delimiter, "&", escape))
        flags = self.need(r"([gpiI]*)([1-9][0-9]{0,5})?([gpiI]*)")
        one.flags, one.occurrence = flags[1] + flags[3], int(flags[2] or 1)
        one.pattern = self.pattern(text, "i" in one.flags.lower())
        groups = one.pattern.groups if one.pattern else 9
        is_repeated = one.flags.count("g") > 1 or one.flags.count("p") > 1
        if is_repeated or any(isinstance(part, int) and part > groups for part in one.replacement):
            raise NotModelled

    def fragment(self, delimiter: str, specials: str, escape: Escape) -> Fragment:
        """A run of plain text, or one escape sequence."""
        match = self.need(rf"[^\\\n{re.escape(delimiter + specials)}]+|\\([\s\S])")
        span, letter = self.source.span(*match.span()), match[1]
        if letter is None:
            return Fragment(span.text, span, escape)
        if letter != delimiter and letter in "cdoxLUluE":
            raise NotModelled
        return Fragment(letter if letter == delimiter else CONTROLS.get(letter, letter), span, escape, False)

    def added_text(self, one: Instruction) -> None:
        self.need(r"[ \t]*(?:\\\n|\\(?!\\)|(?=[^\s\\]))(?!\Z)")
        while not self.source.text.startswith("\n", self.position):
            one.text.append(self.fragment("\n", "", _in_added_text))
        one.text.append(Fragment("\n", self.source.span(self.position, self.position), read_only, False))

    def transliteration(self, one: Instruction) -> None:
        delimiter = self.need(r"[^\\\n]")[0]
        sides: list[list[Fragment]] = [[], []]
        for side in sides:
            while not self.take(re.escape(delimiter)):
                match = self.need(rf"[^\\\n]|\\[nt\\{re.escape(delimiter)}]")
                letter = CONTROLS.get(match[0][1:], match[0][-1])
                side.append(Fragment(letter, self.source.span(*match.span()), read_only, False))
        one.letters = {old.text: new for old, new in zip(*sides)}
        if not len(sides[0]) == len(sides[1]) == len(one.letters):
            raise NotModelled
