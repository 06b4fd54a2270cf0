"""Changes TOML by splices, so that comments, order, indentation and line ends stay."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nodelint.core.draft import Draft
from nodelint.core.edits import Edit, Manual, Splice
from nodelint.core.errors import Unwritable
from nodelint.core.items import Item
from nodelint.core.source import Source, Span
from nodelint.formats import toml
from nodelint.formats.toml import Section, dotted
from nodelint.formats.toml_syntax import Inline, Pair, Path, quote

# Each step parses the text again, so a bound on their sum keeps the work linear.
_MOST_CHARACTERS = 2_000_000


def render(value: Any, mark: str = '"') -> str:
    """A value on one line."""
    if isinstance(value, str):
        return quote(value, mark)
    if isinstance(value, (bool, int)):
        return str(value).lower()
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(render(item, mark) for item in value) + "]"
    if isinstance(value, dict):
        pairs = ", ".join(f"{dotted((key,), mark)} = {render(item, mark)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    import tomlkit

    return str(tomlkit.item(value).as_string())


def dump(table: dict[str, Any], path: Path = ()) -> str:
    """A document for a new file or a snippet."""
    pairs = [f"{dotted((key,))} = {render(value)}\n" for key, value in table.items() if not isinstance(value, dict)]
    header = f"[{dotted(path)}]\n" if path and (pairs or not table) else ""
    below = [dump(value, (*path, key)) for key, value in table.items() if isinstance(value, dict)]
    return "\n".join(filter(None, [header + "".join(("  " if path else "") + pair for pair in pairs), *below]))


def replace(item: Item, value: Any) -> list[Edit]:
    """Write another value where a scalar, an array or an inline table stands."""
    if item.span is None:
        return [Manual(f"change {render(item.plain())} to {render(value)}")]
    return [Splice(item.span, render(value, "'" if item.style == "'" else '"'))]


def set_value(source: Source, path: Sequence[str], value: Any) -> list[Edit]:
    """Give a key this value, making it and the tables above it where they are missing."""
    editor = Editor(source)
    try:
        editor.set(tuple(path), value)
    except Unwritable as error:
        return [Manual(f"set {dotted(tuple(path))} = {render(value)} by hand: {error}")]
    return editor.edits()


def remove_entry(span: Span) -> Splice:
    """Remove an item of an array or a pair of an inline table, with one comma."""
    source, start, end = span
    if after := re.compile(r"[ \t]*,[ \t]*").match(source.text, end):
        return _remove_line(source.span(start, after.end()))
    before = source.text[span.lines().start : start].rstrip(" \t")
    return (
        Splice(source.span(span.lines().start + len(before) - 1, end), "") if before[-1:] == "," else _remove_line(span)
    )


class _Text(NamedTuple):
    """A value as written, with the comments that go where it goes."""

    value: str
    above: str = ""
    beside: str = ""


class Editor:
    """Makes any number of changes, each on the result of the last. Raises Unwritable for one that it cannot make."""

    def __init__(self, source: Source) -> None:
        self._draft = Draft(source)
        self._newline = source.newline
        self._mark = "'" if source.text.count("'") > source.text.count('"') else '"'
        self._budget = _MOST_CHARACTERS

    @property
    def source(self) -> Source:
        return self._draft.source

    @property
    def document(self) -> toml.Document:
        return toml.read(self.source)

    def edits(self) -> list[Edit]:
        return list(self._draft.splices())

    def get(self, path: Path) -> Item | None:
        return self.document.root.get(*path)

    def apply(self, *splices: Splice) -> None:
        if self._budget < 0:
            raise Unwritable("the file is too large for so many changes")
        self._draft.apply(splices)
        self._budget -= len(self.source.text)

    def set(self, path: Path, value: Any) -> None:
        """A dict is set key by key."""
        item = self.get(path)
        if isinstance(value, dict) and value:
            for key, inner in value.items():
                self.set((*path, key), inner)
        elif item is None:
            self._put(path, _Text(render(value, self._mark)))
        elif _is_written_as_value(item) and item.span:
            self.apply(Splice(item.span, render(value, item.style if item.kind == "string" else self._mark)))
        elif value != {}:
            raise Unwritable(f"{dotted(path)} is a table")

    def remove(self, path: Path) -> None:
        """Remove a key or a table with all below it. Comments stay."""
        headers = [s.header.span for s in self.document.sections if s.header and _is_under(s.path, path)]
        pairs = [pair.span for _, pair, is_inline in self._pairs_under(path) if not is_inline]
        if headers or pairs:
            self.apply(*map(_remove_line, headers + pairs))
        while found := next(self._pairs_under(path), None):
            self.apply(remove_entry(found[1].span))

    def move(self, old: Path, new: Path) -> None:
        """Move a key or a table, with its comments. It merges with what is there, unless a value conflicts."""
        item, target = self.get(old), self.get(new)
        if item is None or old == new:
            return
        if target is not None and not item.kind == target.kind == "mapping":
            if not _equal(item, target):
                raise Unwritable(f"{dotted(new)} already has another value")
            self.remove(old)
        elif target is None and _is_written_as_value(item):
            self._move_pair(old, new)
        else:
            if target is None and not self._inline_above(new):
                self._rename_headers(old, new)
            rest = self.get(old)
            for member in rest.members if rest else ():
                self.move((*old, member.key), (*new, member.key))
            if not _is_under(new, old):
                self.remove(old)

    def merge_repeats(self) -> None:
        """Join the tables that are defined twice, and drop the keys that repeat a value."""
        repeats = {oddity.span: oddity.path for oddity in self.document.oddities if oddity.kind == "repeated-key"}
        for pair in (pair for section in self.document.sections for pair in section.pairs if pair.span in repeats):
            if not _equal(toml.value_of(pair), self.get(repeats[pair.span])):
                raise Unwritable(f"{dotted(repeats[pair.span])} has two values")
        self.apply(*map(_remove_line, repeats))
        headers = {oddity.span for oddity in self.document.oddities if oddity.kind.endswith("-table")}
        sections = [section for section in self.document.sections if section.header and section.header.span in headers]
        cuts = [(section.path + pair.keys, *_cut(pair)) for section in sections for pair in section.pairs]
        self.apply(*(_remove_line(s.header.span) for s in sections if s.header), *(splice for _, splice, _ in cuts))
        for path, _, text in cuts:
            self._put(path, text)

    def _pairs(self) -> Iterator[tuple[Path, Pair, bool]]:
        """Each pair with its whole path, and whether it stands in an inline table. Outer pairs come first."""
        waiting = [
            (section.path + pair.keys, pair, False) for section in self.document.sections for pair in section.pairs
        ]
        for path, pair, is_inline in waiting:
            yield path, pair, is_inline
            entries = pair.value.entries if isinstance(pair.value, Inline) else []
            waiting += [(path + entry.keys, entry, True) for entry in entries if isinstance(entry, Pair)]

    def _pairs_under(self, path: Path) -> Iterator[tuple[Path, Pair, bool]]:
        return (found for found in self._pairs() if _is_under(found[0], path))

    def _inline_above(self, path: Path) -> tuple[Path, Item] | None:
        """The innermost inline table that a new key would be in."""
        for length in range(len(path) - 1, 0, -1):
            item = self.get(path[:length])
            if item and item.kind != "mapping":
                raise Unwritable(f"{dotted(path[:length])} is no table")
            if item and item.style == "inline":
                return path[:length], item
        return None

    def _rename_headers(self, old: Path, new: Path) -> None:
        shared = _shared_length(old[:-1], new[:-1])
        self.apply(
            *(
                Splice(header.key_spans[shared].to(header.key_spans[len(old) - 1]), dotted(new[shared:], self._mark))
                for header, _ in self.document.sections
                if header and _is_under(header.keys, old)
            )
        )

    def _move_pair(self, old: Path, new: Path) -> None:
        _, pair, is_inline = next(self._pairs_under(old))
        rename = Splice(pair.key_spans[-1], dotted(new[-1:], self._mark))
        if old[:-1] == new[:-1]:
            self.apply(rename)
        elif is_inline:
            self.apply(remove_entry(pair.span))
            self._put(new, _cut(pair)[1]._replace(above="", beside=""))
        else:
            header = next((s.header for s in self.document.sections if s.pairs == [pair] and len(pair.keys) == 1), None)
            if header and new[:-1] and self.get(new[:-1]) is None and not self._inline_above(new):
                self.apply(Splice(header.span, f"[{dotted(new[:-1], self._mark)}]"), rename)
                return
            removal, text = _cut(pair)
            self.apply(removal, *([_remove_line(header.span)] if header and not header.is_array else []))
            self._put(new, text)

    def _put(self, path: Path, text: _Text) -> None:
        inline = self._inline_above(path)
        if inline:
            self._put_inline(inline[1], f"{dotted(path[len(inline[0]) :], self._mark)} = {text.value}", text)
            return
        parent = path[:-1]
        for section in self.document.sections:
            depth = len(section.path)
            if _is_under(parent, section.path):
                peers = [pair for pair in section.pairs if _is_under(section.path + pair.keys[:-1], parent)]
                if peers or section.path == parent:
                    self._put_in_section(section, peers, path[depth:], text)
                    return
        self._put_in_new_section(path, text)

    def _put_inline(self, table: Item, pair: str, text: _Text) -> None:
        assert table.span
        inside = next(found[1].value for found in self._pairs() if found[1].value.span == table.span)
        entries = inside.entries if isinstance(inside, Inline) else []
        last = entries[-1].span if entries else None
        comments = text.above + (text.beside.strip() + self._newline if text.beside else "")
        self.apply(
            Splice(table.span.lines().before, comments),
            Splice(last.after, f", {pair}") if last else Splice(table.span.sub(1, 1), f" {pair} "),
        )

    def _put_in_section(self, section: Section, peers: list[Pair], keys: Path, text: _Text) -> None:
        if keys == ("version",) and peers:
            place, indent = _comments_above(peers[0].span).before, _indent(peers[0].span)
        elif peers:
            place, indent = peers[-1].span.lines().after, _indent(peers[-1].span)
        elif section.header:
            place, indent = section.header.span.lines().after, _indent(section.header.span) + self._pair_indent()
        else:
            place, indent = self._end_of(0), ""
        self._insert(place, self._line(indent, keys, text))

    def _put_in_new_section(self, path: Path, text: _Text) -> None:
        sections, table = self.document.sections, path[:-1]
        index = max(range(len(sections)), key=lambda index: (_shared_length(sections[index].path, table), index))
        neighbour = sections[index].header
        indent = ""
        if neighbour and _shared_length(neighbour.keys, table):
            # Where headers are indented by their depth, the new one is too.
            step = _indent(neighbour.span)[: len(_indent(neighbour.span)) // max(1, len(neighbour.keys) - 1)]
            indent = step * (len(table) - 1)
        is_spaced = re.search(r"\n\r?\n[ \t]*[\[#]", self.source.text) or (len(sections) == 1 and self.source.text)
        header = f"{self._newline if is_spaced else ''}{indent}[{dotted(table, self._mark)}]{self._newline}"
        self._insert(self._end_of(index), header + self._line(indent + self._pair_indent(), path[-1:], text))

    def _line(self, indent: str, keys: Path, text: _Text) -> str:
        return f"{text.above}{indent}{dotted(keys, self._mark)} = {text.value}{text.beside}{self._newline}"

    def _insert(self, place: Span, lines: str) -> None:
        if place.start and self.source.text[place.start - 1] != "\n":
            lines = self._newline + lines[: -len(self._newline)]
        self.apply(Splice(place, lines))

    def _end_of(self, index: int) -> Span:
        """Where a section ends: before the next header, its comments, and the blank lines above them."""
        following = self.document.sections[index + 1 : index + 2]
        if not following or not following[0].header:
            return self.source.span().after
        limit = _comments_above(following[0].header.span).start
        end = len(self.source.text[:limit].rstrip())
        return self.source.span(end, end).lines().after if end else self.source.span(0, 0)

    def _pair_indent(self) -> str:
        """How much deeper than its header a pair stands in this file."""
        for header, pairs in self.document.sections:
            if header and pairs:
                return _indent(pairs[0].span)[len(_indent(header.span)) :]
        return "  "


def _is_under(path: Path, top: Path) -> bool:
    return path[: len(top)] == top


def _shared_length(one: Path, other: Path) -> int:
    return next((index for index, (a, b) in enumerate(zip(one, other)) if a != b), min(len(one), len(other)))


def _is_written_as_value(item: Item) -> bool:
    return item.style == "inline" or item.kind not in ("mapping", "list")


def _equal(one: Item, other: Item | None) -> bool:
    return other is not None and one.kind == other.kind and one.plain() == other.plain()


def _indent(span: Span) -> str:
    line = span.before.lines().text
    return line[: len(line) - len(line.lstrip(" \t"))]


def _comments_above(span: Span) -> Span:
    """The comment lines that stand right above a statement, and are indented as it is."""
    source, end, prefix = span.source, span.lines().start, _indent(span) + "#"
    start = end
    while start and source.text.startswith(prefix, previous := source.text.rfind("\n", 0, start - 1) + 1):
        start = previous
    # Comments at the very top are about the file.
    return source.span(start or end, end)


def _remove_line(span: Span) -> Splice:
    """Remove a span, and its line if nothing else is on it."""
    line, text = span.lines(), span.source.text
    rest = text[span.end : line.end]
    if text[line.start : span.start].strip() or rest.strip():
        return Splice(span._replace(end=line.end - len(rest.lstrip(" \t"))) if rest.lstrip()[:1] == "#" else span, "")
    return Splice(line, "")


def _cut(pair: Pair) -> tuple[Splice, _Text]:
    """The removal of a pair together with its comments, and its text."""
    assert pair.value.span
    line, text = pair.span.lines(), pair.span.source.text
    if text[line.start : pair.span.start].strip():
        return _remove_line(pair.span), _Text(pair.value.span.text)
    above = _comments_above(pair.span)
    return Splice(above.to(line), ""), _Text(pair.value.span.text, above.text, text[pair.span.end : line.end].rstrip())
