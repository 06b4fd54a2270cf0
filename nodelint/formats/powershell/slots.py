"""Adding a word to a script's list, and taking one out, in the style that the list is written in."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nodelint.core.edits import Edit
from nodelint.core.items import Item
from nodelint.core.source import Span, Splice
from nodelint.formats import yaml_edit
from nodelint.formats.powershell import quoting
from nodelint.formats.traced import Slot


def _like(model: Span, text: str) -> str:
    return f'"{quoting.in_double_quotes(text)}"' if model.text.startswith('"') else quoting.quote(text)


def _around(span: Span) -> tuple[Span, Span]:
    """The rest of its first line before a span, and of its last line after it, without the line end."""
    lines = span.lines()
    return lines.before.to(span.before), span.after.to(lines.sub(0, len(lines.text.rstrip("\r\n"))))


def _erase(span: Span) -> Splice:
    """Takes the line too if nothing else is on it. A comment stays."""
    before, after = _around(span)
    if not before.text.strip() and after.text.strip() in ("", "`"):
        return Splice(span.lines(), "")
    return Splice(span.to(after.sub(0, len(after.text) - len(after.text.lstrip()))), "")


class InList(Slot):
    """One of several values with commas between them."""

    def __init__(self, elements: Sequence[Span], index: int) -> None:
        self._elements = elements
        self._index = index

    def _comma_after(self, index: int) -> Span:
        gap = self._elements[index].after.to(self._elements[index + 1].before)
        return gap.sub(gap.text.find(","), gap.text.find(",") + 1)

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        own = self._elements[self._index]
        before, after = _around(own)
        new = [_like(own, text) for text in texts]
        if not re.fullmatch(r"\s*|\s*\$[\w:]+\s*\+?=\s*(@\()?", before.text) or "\n" not in self._whole.text:
            return [Splice(own.after, "".join(f", {text}" for text in new))]
        lead = own.source.newline + re.sub(r"\S", " ", before.text)
        if not re.fullmatch(r"\s*,?\s*#.*", after.text):
            return [Splice(own.after, "".join(f",{lead}{text}" for text in new))]
        if self._index < len(self._elements) - 1:
            return [Splice(after.after, "".join(f"{lead}{text}," for text in new))]
        return [Splice(own.after, ","), Splice(after.after, ",".join(lead + text for text in new))]

    @property
    def _whole(self) -> Span:
        return self._elements[0].to(self._elements[-1])

    def remove(self) -> list[Edit]:
        own, index = self._elements[self._index], self._index
        # A flag and its value go together, and must not both take the comma between them.
        is_first_value = index == 1 and re.fullmatch(r".--[\w-]+.", self._elements[0].text) and own.text[1:2] != "-"
        if index < len(self._elements) - 1 and (index == 0 or is_first_value):
            return [_erase(own.to(self._comma_after(index)))]
        comma = self._comma_after(index - 1)
        if "\n" not in comma.to(own).text:
            return [Splice(comma.to(own), "")]
        if "#" not in comma.to(own.before).text + _around(own)[1].text:
            return [Splice(comma.to(own), "")]
        if index < len(self._elements) - 1:
            return [_erase(own.to(self._comma_after(index)))]
        return [Splice(comma, ""), _erase(own)]


class InArray(Slot):
    """A statement of its own between `@(` and `)`."""

    def __init__(self, statement: Span, is_string: bool) -> None:
        self._statement = statement
        self._is_string = is_string

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        own = self._statement
        before, after = _around(own)
        if not before.text.strip() and re.fullmatch(r"\s*(#.*)?", after.text):
            return [Splice(after.after, "".join(own.source.newline + before.text + _like(own, t) for t in texts))]
        # A comma binds tighter than any operator.
        separator = ", " if self._is_string else "; "
        return [Splice(own.after, "".join(separator + _like(own, text) for text in texts))]

    def remove(self) -> list[Edit]:
        return [_erase(self._statement)]


class Appended(Slot):
    """The value of a statement such as `$list += VALUE` or `$list.Add(VALUE)`."""

    def __init__(self, statement: Span, value: Span) -> None:
        self._statement = statement
        self._value = value

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        statement, value = self._statement, self._value
        head, tail = statement.before.to(value.before).text, value.after.to(statement.after).text
        new = [head + _like(value, text) + tail for text in texts]
        before, after = _around(statement)
        if re.fullmatch(r"\s*(\[void\]\s*|\$null\s*=\s*)?", before.text) and re.fullmatch(r"\s*(#.*)?", after.text):
            return [Splice(after.after, "".join(statement.source.newline + before.text + text for text in new))]
        return [Splice(statement.after, "".join(f"; {text}" for text in new))]

    def remove(self) -> list[Edit]:
        before, _ = _around(self._statement)
        discard = re.search(r"(?i)(\[void\]|\$null\s*=)\s*$", before.text)
        return [_erase(before.sub(discard.start()).to(self._statement) if discard else self._statement)]


class InJson(Slot):
    def __init__(self, sequence: Item, item: Item) -> None:
        self._sequence = sequence
        self._item = item

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        return yaml_edit.append(self._sequence, *texts, after=self._item)

    def remove(self) -> list[Edit]:
        return yaml_edit.remove(self._sequence, self._item)
