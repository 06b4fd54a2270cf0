"""Parses HCL with tree-sitter. An attribute's expression is converted only when it is asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser

from nodelint.core import limits
from nodelint.core.items import ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.formats.hcl.expressions import Expression
from nodelint.formats.hcl.template_syntax import template

_LANGUAGE = Language(tree_sitter_hcl.language())
_STEPS = ("get_attr", "index", "splat")
_WRAPPERS = ("literal_value", "template_expr", "collection_value", "operation", "for_expr")
_MARKERS = {
    "template_interpolation": "interpolation",
    "template_if_intro": "if",
    "template_for_start": "loop",
    "template_else_intro": "else",
    "template_if_end": "end",
    "template_for_end": "end",
}
# The grammar has no entry for a template by itself, so a template file is parsed as a heredoc.
_END = "END_OF_THE_TEMPLATE_FILE"
_START = f"x = <<{_END}\n"


class Attribute(NamedTuple):
    key_span: Span
    node: Node

    @property
    def span(self) -> Span:
        return self.key_span.source.span(self.node.start_byte, self.node.end_byte)

    def expression(self, source: Source | None = None) -> Expression:
        """`source` is another layer with the file's text, in which the spans are to lie."""
        return _converted(source or self.key_span.source, self.node)


@lru_cache(maxsize=1024)
def _converted(source: Source, node: Node) -> Expression:
    return _Converter(source).convert(node)


class Block(NamedTuple):
    """A block, or with no type a whole file."""

    type: str
    labels: Sequence[str]
    span: Span  # of its header
    attributes: dict[str, Attribute]
    blocks: Sequence[Block]

    def of_type(self, name: str) -> list[Block]:
        return [block for block in self.blocks if block.type == name]


@lru_cache(maxsize=128)
def parse(source: Source) -> Block:
    """Raises ParseError."""
    return _block(_tree(source), source, 0)


@lru_cache(maxsize=32)
def parse_template(source: Source) -> Expression:
    """All of a text as one template, as `templatefile` reads it. Raises ParseError."""
    root = _tree(source, _START, f"\n{_END}\n")
    return template(source.span(), source.span(), "", list(_Converter(source, len(_START)).markers(root)))


def _tree(source: Source, before: str = "", after: str = "\n") -> Node:
    # With a letter in place of all that is not ASCII, the offsets of bytes are those of characters.
    text = re.sub(r"[^\x01-\x7f]", "x", source.text)
    root = node = Parser(_LANGUAGE).parse(f"{before}{text}{after}".encode()).root_node
    if not root.has_error:
        return root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    start = min(max(0, node.start_byte - len(before)), len(text))
    raise ParseError("it is not valid HCL", source.span(start, min(start + 1, len(text))))


def _named(node: Node, *types: str) -> list[Node]:
    return [child for child in node.named_children if (child.type in types if types else child.type != "comment")]


def _block(node: Node, source: Source, depth: int) -> Block:
    limits.NESTING.check(depth, source.name)
    words = [source.span(word.start_byte, word.end_byte) for word in _named(node, "identifier", "string_lit")]
    attributes, blocks = {}, []
    for child in (child for body in _named(node, "body") for child in _named(body)):
        if child.type == "block":
            blocks.append(_block(child, source, depth + 1))
        else:
            key, value = _named(child)
            key_span = source.span(key.start_byte, key.end_byte)
            attributes[key_span.text] = Attribute(key_span, value)
    name, *labels = [word.text.strip('"') for word in words] or [""]
    return Block(name, labels, words[0].to(words[-1]) if words else source.span(0, 0), attributes, blocks)


class _Converter:
    def __init__(self, source: Source, shift: int = 0) -> None:
        self._source = source
        self._shift = shift
        self._depth = 0

    def _span(self, node: Node) -> Span:
        return self._source.span(node.start_byte - self._shift, node.end_byte - self._shift)

    def convert(self, node: Node) -> Expression:
        while node.type in _WRAPPERS:
            node = _named(node)[0]
        if node.type != "expression":
            return self._term(node)
        self._depth += 1
        limits.NESTING.check(self._depth, self._source.name)
        (expression,) = self._operands(node)
        self._depth -= 1
        return expression

    def _term(self, node: Node) -> Expression:
        span, kind = self._span(node), node.type
        if kind in ("string_lit", "quoted_template", "heredoc_template"):
            return self._template(node)
        if kind in ("for_tuple_expr", "for_object_expr"):
            return self._for(node)
        if kind == "conditional":
            return self._conditional(node)
        if kind == "tuple":
            return Expression(kind, span, self._expressions(node))
        if kind == "object":
            pairs = map(self._expressions, _named(node, "object_elem"))
            return Expression(kind, span, [one for key, value in pairs for one in (self._key(key), value)])
        if kind == "function_call":
            name, *arguments = _named(node)
            names = [self._span(name).text, *("..." for one in arguments if _named(one, "ellipsis"))]
            return Expression("call", span, [one for inner in arguments for one in self._expressions(inner)], names)
        if kind in ("unary_operation", "binary_operation"):
            self._depth += 1
            limits.NESTING.check(self._depth, self._source.name)
            operator = next(child.type for child in node.children if not child.is_named and child.type not in "()")
            operands = self._operands(node)
            self._depth -= 1
            return Expression("operation", span, operands, (operator,))
        return (
            Expression("variable", span, names=(span.text,))
            if kind == "variable_expr"
            else Expression("constant", span)
        )

    def _conditional(self, node: Node) -> Expression:
        """The grammar groups `a ? b : c ? d : e` from the left, and HCL from the right."""
        chain = _named(node, "expression")
        while chain[0].children[0].type == "conditional":
            chain[:1] = _named(chain[0].children[0], "expression")
            limits.NESTING.check(len(chain), self._source.name)
        parts = [self.convert(one) for one in chain]
        while len(parts) > 1:
            parts[-3:] = [Expression("conditional", parts[-3].span.to(parts[-1].span), parts[-3:])]
        return parts[0]

    def _expressions(self, node: Node) -> list[Expression]:
        return [self.convert(child) for child in _named(node, "expression")]

    def _key(self, key: Expression) -> Expression:
        """A bare name is a string, unless it is in parentheses."""
        is_bare = key.kind == "variable" and not re.match(r"\s*\)", self._source.text[key.span.end : key.span.end + 80])
        return key._replace(kind="key") if is_bare else key

    def _operands(self, node: Node) -> list[Expression]:
        """The grammar lists the steps of a path, such as `.name`, beside the term that they follow."""
        paths: list[list[Node]] = []
        for child in _named(node):
            if child.type in _STEPS:
                paths[-1].append(child)
            else:
                paths.append([child])
        return [self._path(self.convert(term), steps) for term, *steps in paths]

    def _path(self, value: Expression, steps: Sequence[Node]) -> Expression:
        limits.NESTING.check(len(steps), self._source.name)
        waiting = list(steps)
        while waiting:
            step = waiting.pop(0)
            inner, span = _named(step)[0], value.span.to(self._span(step))
            if step.type != "splat":
                value = Expression("index", span, (value, self._step_key(inner)))
                continue
            # `[*]` takes all the steps that follow it, and `.*` those that are written with a dot.
            own = [*_named(inner)]
            waiting, own = [*own, *waiting], []
            while waiting and (inner.type == "full_splat" or self._span(waiting[0]).text.startswith(".")):
                own.append(waiting.pop(0))
            path = self._path(Expression("variable", self._span(step), names=("*",)), own)
            value = Expression("splat", value.span.to(path.span), (value, path))
        return value

    def _step_key(self, node: Node) -> Expression:
        if node.type == "new_index":
            return self._expressions(node)[0]
        span = self._span(node)
        return Expression("constant", span.sub(1)) if node.type == "legacy_index" else Expression("key", span)

    def _loop_names(self, node: Node) -> list[str]:
        return ["", *(self._span(name).text for name in _named(node, "identifier"))][-2:]

    def _for(self, node: Node) -> Expression:
        (intro,), span = _named(node, "for_intro"), self._span(node)
        conditions = [one for inner in _named(node, "for_cond") for one in self._expressions(inner)]
        condition = conditions[0] if conditions else Expression("constant", Source("true").span())
        names = [*self._loop_names(intro), *("..." for _ in _named(node, "ellipsis"))]
        return Expression("for", span, [*self._expressions(intro), condition, *self._expressions(node)], names)

    def _template(self, node: Node) -> Expression:
        span, markers = self._span(node), list(self.markers(node))
        if node.type != "heredoc_template":
            opening = span.text.index('"')
            return template(span.sub(opening), span.sub(opening + 1, len(span.text) - 1), '"', markers)
        opener = span.text.partition("\n")[0]
        content = span.sub(len(opener) + 1, max(len(opener), span.text.rfind("\n")) + 1)
        return template(span, content, opener.strip(), markers)

    def markers(self, node: Node) -> Iterator[Expression]:
        """Each `${...}` and `%{...}` of one template."""
        waiting, depth = [node], 0
        while waiting:
            node = waiting.pop()
            kind = _MARKERS.get(node.type)
            if kind is None:
                waiting += reversed(node.named_children)
                continue
            depth += {"if": 1, "loop": 1, "end": -1}.get(kind, 0)
            limits.NESTING.check(depth, self._source.name)
            span, parts = self._span(node), self._expressions(node)
            if kind == "interpolation" and not parts:
                raise ParseError("${} holds no expression", span)
            yield Expression(kind, span, parts, self._loop_names(node))
