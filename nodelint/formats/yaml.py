"""YAML to Items, as Kubernetes' Go libraries read it: YAML 1.1 scalars, and every key a string."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from nodelint.core import limits
from nodelint.core.items import Item, Member, ParseError
from nodelint.core.source import File, Source, Span
from nodelint.core.values import spell
from nodelint.formats import json, yaml_scalars
from nodelint.formats.yaml_survey import refuse_excess

_WORTH_A_SURVEY = 16_384  # characters: the parser itself gets through fewer in well under a second


def parse(source: Source) -> Item:
    """The first document; null if there is none. As in Go, what follows it is not even parsed. Raises ParseError."""
    _survey(source, first_only=True)
    return next(_documents(source), None) or Item.of(None, source.span(0, 0))


def is_json(source: Source) -> bool:
    """Kubernetes reads text that begins with a brace as strict JSON."""
    return source.text.lstrip().startswith("{")


def parse_yaml_or_json(source: Source) -> Item:
    return json.parse(source) if is_json(source) else parse(source)


@lru_cache(maxsize=64)
def parse_config(file: File) -> tuple[Item, ParseError | None]:
    """A kubelet's config or a kubeconfig; null with its error if it has one. Parsed once, whoever asks."""
    try:
        return _parse_config(file), None
    except ParseError as error:
        return Item.of(None), error


def _parse_config(file: File) -> Item:
    try:
        return parse_yaml_or_json(file)
    except ParseError:
        if not (file.mark and is_json(file)):
            raise
        return parse(file)  # behind a byte order mark, Go does not take it for JSON


def further_document(source: Source, first: Item) -> Span | None:
    """The `---` of the next document that holds anything, after the one that `parse` gave."""
    marker = None
    start = first.span.end if first.span else 0
    for line in re.compile(r"^(---(?=\s|$))?[ \t]*([^\s#])?", re.MULTILINE).finditer(source.text, start):
        if line[1] and (marker is None or not line[2]):
            marker = source.span(*line.span(1))
        if marker and line[2]:
            return marker
    return None


def documents(source: Source) -> Iterator[Item]:
    """Each document in turn, empty ones as null. The limit is on the nodes of all together."""
    _survey(source, first_only=False)
    yield from _documents(source)


def _survey(source: Source, first_only: bool) -> None:
    if len(source.text) > _WORTH_A_SURVEY:
        refuse_excess(source.text, source.name, limits.YAML_NODES, first_only)


@cache
def _library() -> tuple[Any, Any]:
    """ruamel's reader and its errors. Left alone, each reader searches the disk for plug-ins."""
    from ruamel import yaml as ruamel

    return type("Reader", (ruamel.YAML,), {"official_plug_ins": lambda _: []}), ruamel.error


def _documents(source: Source) -> Iterator[Item]:
    reader, errors = _library()
    done = 0
    # Go takes a tab for a blank anywhere but in indentation, and ruamel does not. Offsets stay as they are.
    for text in dict.fromkeys([source.text, _without_inner_tabs(source.text)]):
        try:
            events = reader(typ="base", pure=True).parse(text)
            for index, item in enumerate(_Composer(source, text, events).documents()):
                if index >= done:
                    done += 1
                    yield item
            return
        except errors.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            offset, problem = (mark.index if mark else 0), str(error.problem or error.context)
        except errors.YAMLError as error:
            offset, problem = getattr(error, "position", 0), "a control character, or bytes that are no UTF-8"
        except (ValueError, OverflowError, AssertionError):  # an escape beyond Unicode; an odd %YAML line
            offset, problem = 0, "an invalid escape or directive"
        if not source.text.startswith("\t", offset):
            break
        problem = "a tab cannot indent YAML"
    raise ParseError(problem, source.span(offset, min(offset + 1, len(source.text))))


def _without_inner_tabs(text: str) -> str:
    return re.sub(r"\S[^\n]*", lambda rest: rest[0].replace("\t", " "), text) if "\t" in text else text


class _Composer:
    """Builds from the parser's events, not from `compose`, so that a limit stops the parse where it is passed."""

    def __init__(self, source: Source, text: str, events: Iterator[Any]) -> None:
        self.source = source
        self.text = text
        self.events = events
        self.anchors: dict[str, tuple[Item, int, int]] = {}  # with the number of nodes in it, and its height
        self.nodes = self.deepest = 0

    def documents(self) -> Iterator[Item]:
        for event in self.events:
            if type(event).__name__ == "DocumentStartEvent":
                self.anchors = {}
                item = self._node(next(self.events), 1)
                next(self.events)
                yield item

    def _count(self, nodes: int, depth: int) -> None:
        self.nodes += nodes
        self.deepest = max(self.deepest, depth)
        if self.nodes > limits.YAML_NODES.most:
            raise limits.YAML_NODES.passed(self.source.name)
        if depth > limits.NESTING.most:
            raise limits.NESTING.passed(self.source.name)

    def _node(self, event: Any, depth: int) -> Item:
        kind = type(event).__name__
        span = self.source.span(event.start_mark.index, event.end_mark.index)
        if kind == "AliasEvent":
            if event.anchor not in self.anchors:
                raise ParseError(f"unknown anchor {event.anchor}", span)
            item, nodes, height = self.anchors[event.anchor]
            self._count(nodes, depth + height)
            return item.replace(span=span, style="alias")
        nodes_before, deepest_before, self.deepest = self.nodes, self.deepest, 0
        self._count(1, depth - (kind == "ScalarEvent"))
        item = yaml_scalars.scalar(event, span) if kind == "ScalarEvent" else self._collection(event, span, depth)
        if str(event.tag).startswith("!"):
            item.tag = str(event.tag)[1:]
        if event.anchor:
            _share(item)
            self.anchors[event.anchor] = item, self.nodes - nodes_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return item

    def _collection(self, start: Any, span: Span, depth: int) -> Item:
        children: list[Item] = []
        is_mapping = type(start).__name__ == "MappingStartEvent"
        while not type(event := next(self.events)).__name__.endswith("EndEvent"):
            child = self._node(event, depth + 1)
            if (
                is_mapping
                and len(children) % 2
                and child.kind == "null"
                and event.start_mark.index == event.end_mark.index
            ):
                child.span = _after_colon(children[-1])
            children.append(child)
        if start.flow_style:
            span = span._replace(end=event.end_mark.index)
        else:
            span = span.to(next((child.span for child in reversed(children) if child.span), span))
        style = "flow" if start.flow_style else "block"
        if not is_mapping:
            return Item.sequence(children, span, style)
        pairs = zip(children[::2], children[1::2])
        return Item.mapping((member for key, value in pairs for member in _members(key, value, span)), span, style)


def _after_colon(key: Item) -> Span | None:
    """Where a value that was left out would stand. The parser puts it at whatever comes next."""
    colon = key.span and re.compile(r"\s*:").match(key.span.source.text, key.span.end)
    return key.span.source.span(colon.end(), colon.end()) if key.span and colon else None


def _members(key: Item, value: Item, mapping: Span) -> list[Member]:
    if key.scalar == "<<" and key.style == "plain":
        merged = value.items[::-1] if value.kind == "list" else [value]
        if any(item.kind != "mapping" for item in merged):
            raise ParseError("<< merges only mappings", value.span or mapping)
        return [member for item in merged for member in item.members]
    if key.kind in ("mapping", "list", "null"):
        raise ParseError("a key must be a string, a number or a boolean", key.span or mapping)
    return [Member(key.scalar if key.kind == "string" else spell(key.scalar), value, key.span)]


def _share(item: Item) -> None:
    if not item.shared:
        item.shared = True
        for inner in (*item.items, *(member.value for member in item.members)):
            _share(inner)
