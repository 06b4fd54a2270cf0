"""The text that `reg export` writes and `reg import` reads. A changed value is written in that same layout."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable
from functools import cached_property

from nodelint.core.edits import Edit
from nodelint.core.items import ParseError
from nodelint.core.layers import Encoded
from nodelint.core.records import NamedTuple
from nodelint.core.source import Location, Source, Span, Splice

STRING, EXPANDABLE, BINARY, DWORD, STRINGS = 1, 2, 3, 4, 7
TEXT_TYPES = (STRING, EXPANDABLE, STRINGS)
HEADER = "Windows Registry Editor Version 5.00"

_WIDTH = 77
_QUOTED = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_VALUE = rf"(?m)^[ \t]*({_QUOTED}|@)[ \t]*=[ \t]*({_QUOTED}|(?:[^\\\r\n]*\\[ \t]*\r?\n)*[^\r\n;]*)"


class Value(NamedTuple):
    """The data is text for every type: a number in decimal, a multi-string with one string a line, bytes in hex."""

    name: str
    type: int
    data: Span

    @property
    def number(self) -> int | None:
        return int(self.data.text) if self.type == DWORD and re.fullmatch(r"[0-9]{1,10}", self.data.text) else None

    @property
    def strings(self) -> list[Span]:
        found = re.finditer(r"[^\n]+", self.data.text) if self.type in TEXT_TYPES else ()
        return [self.data.sub(*match.span()) for match in found]


class _Data(Encoded):
    """A value's data. Hex tells a person nothing, so a place shows the decoded text on the value's first line."""

    def __init__(self, name: Span, type_: int, text: str, origin: Span, is_wide: bool) -> None:
        def spell(new: str) -> str:
            column, is_hex = origin.start - name.lines().start, not origin.text.startswith('"')
            return _spell(type_, new, column, origin.source.newline, is_wide, is_hex)

        super().__init__(text, origin, spell)
        self._name = name

    def outer(self, start: int, end: int) -> Span:
        return self.origin

    def locate(self, start: int, end: int) -> Location | None:
        place = self._name.locate()
        if place is None:
            return None
        lead = f"{self._name.text}="
        excerpt = lead + self.text.replace("\n", " ")
        return place._replace(column=place.line and len(lead) + start + 1, width=max(1, end - start), excerpt=excerpt)


class Export:
    """Keys are named from the root, as HKEY_LOCAL_MACHINE\\SYSTEM. Keys and values are found in any letter case."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._is_wide = not source.text.startswith("REGEDIT4")
        self._values: dict[str, dict[str, Value]] = {}
        self.faults: list[ParseError] = []  # of values that were asked for and could not be read

    @cached_property
    def _sections(self) -> dict[str, list[tuple[str, Span]]]:
        """The name as written and the text of each section, by key. A later section adds to an earlier one."""
        text = self.source.text
        headers = list(re.finditer(r"\n[ \t]*\[([^\n]*)\]", text))
        sections: dict[str, list[tuple[str, Span]]] = {}
        for header, end in zip(headers, [*(header.start() for header in headers[1:]), len(text)]):
            name = re.sub(r"(?i)^(-?)HKLM\\", r"\1HKEY_LOCAL_MACHINE\\", header[1].rstrip("\\"))
            if name.startswith("-"):
                sections.pop(name[1:].lower(), None)
            else:
                sections.setdefault(name.lower(), []).append((name, self.source.span(header.start() + 1, end)))
        return sections

    @property
    def keys(self) -> list[str]:
        return [sections[0][0] for sections in self._sections.values()]

    def has(self, key: str) -> bool:
        return key.lower() in self._sections

    def text_of(self, key: str) -> str:
        return "".join(section.text for _, section in self._sections.get(key.lower(), ()))

    def header(self, key: str) -> Span:
        section = self._sections[key.lower()][0][1]
        return section.sub(0, section.text.index("]") + 1)

    def values(self, key: str) -> dict[str, Value]:
        """By name in lower case."""
        key = key.lower()
        if key not in self._values:
            self._values[key] = {}
            for _, section in self._sections.get(key, ()):
                for match in re.finditer(_VALUE, section.text):
                    self._read(self._values[key], section.sub(*match.span(1)), section.sub(*match.span(2)))
        return self._values[key]

    def add(self, key: str, name: str, type_: int, text: str) -> list[Edit]:
        """Edits that give a key one more value."""
        section, newline = self._sections[key.lower()][-1][1], self.source.newline
        end = len(section.text.rstrip())
        return [Splice(section.sub(end, end), newline + _line(name, type_, text, newline, self._is_wide))]

    def _read(self, values: dict[str, Value], name: Span, data: Span) -> None:
        data = data.sub(0, len(data.text.rstrip()))
        plain = _unquote(name.text)
        if data.text == "-":
            values.pop(plain.lower(), None)
            return
        try:
            type_, text = _decode(data.text, self._is_wide)
        except ValueError:
            self.faults.append(ParseError(f"the value {name.text} is malformed", name))
            return
        values[plain.lower()] = Value(plain, type_, _Data(name, type_, text, data, self._is_wide).span())


def render(keys: Iterable[tuple[str, Iterable[tuple[str, int, str]]]]) -> str:
    """The text of a file with these keys, each with the name, type and data of its values."""
    lines = [HEADER, ""]
    for key, values in keys:
        lines += [f"[{key}]", *(_line(name, type_, text, "\r\n", True) for name, type_, text in values), ""]
    return "\r\n".join([*lines, ""])


def readable(text: str) -> str:
    """An export with its hex strings spelt out, for a person to compare. It cannot be imported."""

    def spell_out(match: re.Match[str]) -> str:
        try:
            type_, data = _decode(match[2].rstrip(), not text.startswith("REGEDIT4"))
        except ValueError:
            return match[0]
        is_hex_text = type_ in TEXT_TYPES and not match[2].startswith('"')
        return f"{match[1]}=({' | '.join(data.splitlines())})" if is_hex_text else match[0]

    return re.sub(_VALUE, spell_out, text)


def encode(text: str) -> bytes:
    return codecs.BOM_UTF16_LE + text.encode("utf-16-le", "surrogatepass")


def _unquote(text: str) -> str:
    return re.sub(r'\\([\\"])', r"\1", text[1:-1])


def _quote(text: str) -> str:
    return '"' + re.sub(r'([\\"])', r"\\\1", text) + '"'


def _decode(written: str, is_wide: bool) -> tuple[int, str]:
    if re.fullmatch(_QUOTED, written):
        return STRING, _unquote(written)
    if number := re.fullmatch(r"(?i)dword:([0-9a-f]{1,8})", written):
        return DWORD, str(int(number[1], 16))
    lead = re.match(r"(?i)hex(?:\(([0-9a-f]{1,8})\))?:", written)
    if lead is None:
        raise ValueError(written)
    type_ = int(lead[1], 16) if lead[1] else BINARY
    data = bytes.fromhex(written[lead.end() :].replace("\\", " ").replace(",", " "))
    if type_ == DWORD:
        return DWORD, str(int.from_bytes(data[:4], "little"))
    if type_ not in TEXT_TYPES:
        return type_, data.hex()
    text = data.decode("utf-16-le", "surrogatepass") if is_wide else data.decode("latin-1")
    if type_ == STRINGS:
        return type_, text.partition("\0\0")[0].rstrip("\0").replace("\0", "\n")
    return type_, text.partition("\0")[0]


def _line(name: str, type_: int, text: str, newline: str, is_wide: bool) -> str:
    lead = f"{_quote(name) if name else '@'}="
    return lead + _spell(type_, text, len(lead), newline, is_wide, type_ != STRING)


def _spell(type_: int, text: str, column: int, newline: str, is_wide: bool, is_hex: bool) -> str:
    if type_ == DWORD:
        return f"dword:{int(text):08x}"
    if not is_hex and not re.search(r"[\r\n]", text):
        return _quote(text)
    if type_ == STRINGS:
        text = "".join(f"{line}\0" for line in text.split("\n") if line)
    if type_ in TEXT_TYPES:
        data = f"{text}\0".encode("utf-16-le", "surrogatepass") if is_wide else f"{text}\0".encode("latin-1", "replace")
    else:
        data = bytes.fromhex(text)
    parts = ["hex:" if type_ == BINARY else f"hex({type_:x}):"]
    column += len(parts[0])
    for byte in data[:-1]:
        column += 3
        parts.append(f"{byte:02x},")
        if column >= _WIDTH:
            parts.append(f"\\{newline}  ")
            column = 2
    return "".join(parts) + data[-1:].hex()
