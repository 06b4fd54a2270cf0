"""Works out HCL's expressions. Nothing is run, and what only `apply` can know is unknown."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from nodelint.core import limits
from nodelint.core.items import Item, Member, ParseError
from nodelint.core.layers import Shared, excerpt, read_only, shared
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats.hcl import functions, strings, values
from nodelint.formats.hcl.expressions import Expression
from nodelint.formats.hcl.strings import Assembled, Piece
from nodelint.formats.hcl.syntax import parse_template
from nodelint.formats.hcl.values import LITERAL, OPEN, Invalid, is_open, is_unknown, text_of, unknown
from nodelint.formats.traced import computed

_CONSTANTS = {"true": True, "false": False, "null": None}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Scope(NamedTuple):
    names: Mapping[str, Item]
    others: Item | None = None  # holds the names that are not in `names`; a template file has none

    def adding(self, names: Mapping[str, Item]) -> Scope:
        return self._replace(names={**self.names, **names})


class Evaluator:
    """`read` gives the file at a path, or None. What could not be read is collected in `unread`.

    Of a `%{ if }` with an unknown condition and two branches it reads the first, or with `takes_else` the second.
    """

    def __init__(self, read: Callable[[str], Source | None], takes_else: bool = False) -> None:
        self._read = read
        self._takes_else = takes_else
        self.has_chosen = False  # between two such branches
        self.unread: dict[Span, str] = {}
        self._assumed: dict[str, tuple[str, bool]] = {}
        self._steps = self._depth = 0

    def value(self, expression: Expression, scope: Scope) -> Item:
        """Unknown where Terraform would refuse the expression, since other inputs may make it valid."""
        try:
            return self._value(expression, scope)
        except Invalid:
            return unknown(expression.span)

    def _value(self, expression: Expression, scope: Scope) -> Item:
        if self._depth >= limits.NESTING.most:
            return unknown(expression.span)
        self._depth += 1
        try:
            item: Item = getattr(self, f"_{expression.kind}")(expression, scope)
        finally:
            self._depth -= 1
        self.spend(1, expression.span)
        if expression.kind not in ("variable", "index"):
            self._weigh(item, 0, expression.span)
        return unknown(expression.span) if is_unknown(item) and type(item) is Item and not item.overrode else item

    def spend(self, steps: int, span: Span) -> None:
        self._steps += steps
        if self._steps > limits.HCL_STEPS.most:
            raise limits.HCL_STEPS.passed(span.source.name)

    def _weigh(self, item: Item, depth: int, span: Span) -> None:
        """Values can double at each step, so their size counts as work."""
        self.spend(1 + (len(item.scalar) // 64 if item.kind == "string" else 0), span)
        if depth > limits.NESTING.most:
            raise limits.NESTING.passed(span.source.name)
        for inner in (*item.items, *(member.value for member in item.members)):
            self._weigh(inner, depth + 1, span)

    def _constant(self, expression: Expression, scope: Scope) -> Item:
        text = expression.span.text
        value = _CONSTANTS[text] if text in _CONSTANTS else values.number(text)
        return unknown() if value is None and text != "null" else Item.of(value, expression.span, LITERAL)

    def _key(self, expression: Expression, scope: Scope) -> Item:
        return Item.of(expression.span.text, expression.span)

    def _variable(self, expression: Expression, scope: Scope) -> Item:
        name = expression.names[0]
        return scope.names.get(name) or values.element(scope.others or unknown(), Item.of(name))

    def _index(self, expression: Expression, scope: Scope) -> Item:
        return values.element(*(self._value(part, scope) for part in expression.parts))

    def _splat(self, expression: Expression, scope: Scope) -> Item:
        source = self._value(expression.parts[0], scope)
        items = source.items if source.kind in ("list", "null") else [source]
        results = (self._value(expression.parts[1], scope.adding({"*": item})) for item in items)
        return Item.sequence(results, expression.span, OPEN if is_open(source) else "")

    def _tuple(self, expression: Expression, scope: Scope) -> Item:
        items = (self.value(part, scope) for part in expression.parts)
        return Item.sequence(items, expression.span, LITERAL)

    def _object(self, expression: Expression, scope: Scope) -> Item:
        members = (
            Member(text_of(self._value(key, scope)).text, self.value(value, scope), key.span)
            for key, value in zip(expression.parts[::2], expression.parts[1::2])
        )
        return values.mapping(members, expression.span, LITERAL)

    def _operation(self, expression: Expression, scope: Scope) -> Item:
        symbol = expression.names[0]
        result: Any
        if symbol in ("!", "&&", "||"):
            result = _logic(symbol, [values.truth(self.value(part, scope)) for part in expression.parts])
        elif symbol in ("==", "!="):
            result = values.equal(*(self._value(part, scope) for part in expression.parts))
            result = result if result is None else result == (symbol == "==")
        else:
            numbers = [values.number(text_of(self._value(part, scope)).text) for part in expression.parts]
            left, right = [0, *numbers][-2:]
            is_defined = None not in numbers and (right != 0 or symbol not in "/%")
            result = _ARITHMETIC[symbol](left, right) if is_defined else None
            result = result if isinstance(result, bool) else values.number(str(result))
        return unknown() if result is None else Item.of(result, expression.span)

    def _conditional(self, expression: Expression, scope: Scope) -> Item:
        """With an unknown condition, the result that is not empty. Of two documents, the first overrides the other."""
        condition, *results = expression.parts
        holds = values.truth(self._value(condition, scope))
        if holds is not None:
            return self._value(results[not holds], scope)
        first, second = (self.value(result, scope) for result in results)
        if values.equal(first, second):
            return first
        if _is_about_versions(condition):
            return unknown()
        if values.is_empty(first) or values.is_empty(second):
            return first if self._assume(condition, scope, wanted=values.is_empty(second)) else second
        if not all(map(functions.is_document, (first, second))):
            return unknown()
        taken, other = (first, second) if self._assume(condition, scope, wanted=True) else (second, first)
        return taken.replace(overrode=other)

    def _assume(self, condition: Expression, scope: Scope, wanted: bool) -> bool:
        """Settles an unknown condition, in keeping with those before it: `x` and `!x` are never both true."""
        known = values.truth(self.value(condition, scope))
        if known is not None:
            return known
        symbol = condition.names[0] if condition.kind == "operation" else ""
        if symbol == "!":
            return not self._assume(condition.parts[0], scope, not wanted)
        if symbol in ("&&", "||"):
            return (all if symbol == "&&" else any)(self._assume(part, scope, wanted) for part in condition.parts)
        subject, compared = condition.span.text, "true"
        if symbol in ("==", "!="):
            subject, compared = (part.span.text for part in condition.parts)
        is_negated = (symbol == "!=") != (compared == "false")
        compared = "true" if compared == "false" else compared
        earlier, is_equal = self._assumed.setdefault(subject, (compared, wanted != is_negated))
        if earlier != compared and not is_equal:
            earlier, is_equal = self._assumed.setdefault(f"{subject} {compared}", (compared, wanted != is_negated))
        return (is_equal and earlier == compared) != is_negated

    def _each(self, expression: Expression, collection: Item, scope: Scope) -> Iterator[Scope]:
        return (scope.adding(dict(zip(expression.names, entry))) for entry in values.entries(collection))

    def _for(self, expression: Expression, scope: Scope) -> Item:
        source, condition, *results = expression.parts
        collection = self._value(source, scope)
        rows, is_complete = [], not is_open(collection)
        for inner in self._each(expression, collection, scope):
            holds = values.truth(self._value(condition, inner))
            is_complete = is_complete and holds is not None
            if holds is not False:
                rows.append([self._value(result, inner) for result in results])
        if len(results) == 1:
            return Item.sequence((row[0] for row in rows), expression.span, "" if is_complete else OPEN)
        if "..." in expression.names:
            return unknown()
        members = [Member(text_of(key).text, value, key.span) for key, value in rows]
        is_marked = is_complete or any(UNKNOWN_TEXT in member.key for member in members)
        return values.mapping(members if is_marked else [*members, Member(UNKNOWN_TEXT, unknown())], expression.span)

    def _template(self, expression: Expression, scope: Scope) -> Item:
        first = expression.parts[0]
        if len(expression.parts) == 1 and first.kind == "interpolation":
            return self._value(first.parts[0], scope)
        opener, indentation = expression.names
        pieces = list(self._pieces(expression.parts, scope, opener))
        limits.USER_DATA_SIZE.check(sum(one.text.end - one.text.start for one in pieces), "a string")
        is_literal = all(part.kind == "text" for part in expression.parts)
        return values.string(Assembled(pieces, opener, indentation), expression.span, LITERAL if is_literal else "")

    def _pieces(self, parts: Sequence[Expression], scope: Scope, opener: str) -> Iterator[Piece]:
        for part in parts:
            self.spend(1, part.span)
            if part.kind == "text":
                yield from strings.literal(part.span, opener, len(part.names[0]))
            elif part.kind == "interpolation":
                item = self.value(part.parts[0], scope)
                is_text = item.kind not in ("mapping", "list", "null") and not is_unknown(item)
                yield Piece(text_of(item if is_text else unknown(part.span)), part.span)
            elif part.kind == "if":
                yield from self._branch(part, scope, opener)
            else:
                collection = self.value(part.parts[0], scope)
                for inner in self._each(part, collection if collection.kind != "null" else unknown(), scope):
                    # An edit of the loop's own text would change every round.
                    for piece in self._pieces(part.parts[1].parts, inner, opener):
                        yield Piece(piece.text if piece.is_value else _fixed(piece))

    def _branch(self, part: Expression, scope: Scope, opener: str) -> Iterator[Piece]:
        condition, *bodies = part.parts
        holds = values.truth(self.value(condition, scope))
        if holds is None and _is_about_versions(condition):
            texts = "".join(piece.text.text for piece in self._pieces(bodies[0].parts, scope, opener))
            yield Piece(computed(UNKNOWN_TEXT + "\n" * texts.endswith("\n"), part.span))
        else:
            is_choice = holds is None and bool(bodies[1].parts)
            self.has_chosen = self.has_chosen or is_choice
            holds = self._assume(condition, scope, wanted=not (is_choice and self._takes_else))
            yield from self._pieces(bodies[not holds].parts, scope, opener)

    def _call(self, expression: Expression, scope: Scope) -> Item:
        name, span = expression.names[0], expression.span
        if name in ("try", "can"):
            found = self._first_valid(expression.parts, scope)
            if name == "can":
                return unknown() if found and not values.is_known(found) else Item.of(found is not None, span)
            if found is None:
                raise Invalid
            return found
        arguments = [self._value(part, scope) for part in expression.parts]
        if "..." in expression.names:
            spread = arguments.pop()
            arguments += [*spread.items, *([unknown()] if is_open(spread) else [])]
        if name == "file" and len(arguments) == 1:
            return self.file(arguments[0], span)
        if name == "filebase64" and len(arguments) == 1:
            return functions.call("base64encode", [self.file(arguments[0], span)], span)
        if name in ("templatefile", "templatestring") and len(arguments) == 2:
            return self.render(self.file(arguments[0], span) if name == "templatefile" else arguments[0], arguments[1])
        return functions.call(name, arguments, span)

    def _first_valid(self, expressions: Sequence[Expression], scope: Scope) -> Item | None:
        for expression in expressions:
            try:
                return self._value(expression, scope)
            except Invalid:
                continue
        return None

    def file(self, path: Item, span: Span) -> Item:
        is_known = path.kind == "string" and values.is_known(path)
        source = self._read(path.scalar) if is_known else None
        is_key = is_known and re.search(r"\.(?:pub|pem|crt|key)$|\.ssh/", path.scalar)  # They hold no settings.
        if source is None and not is_key:
            self.unread[span] = f"{path.scalar} cannot be read" if is_known else "the file's name is not known"
        named_in = (path.span or span).source
        if source and isinstance(named_in, Shared) and not isinstance(source, Shared):
            source = shared(source, named_in.what)  # Whoever gets the name gets the file.
        return values.string(source) if source else unknown(span)

    def render(self, template: Item, variables: Item) -> Item:
        """A string as a template that sees these variables and no others."""
        if template.kind != "string" or is_unknown(template):
            return unknown()
        try:
            expression = parse_template(text_of(template).source)
        except ParseError as error:
            self.unread[error.span] = "it is not a valid template"
            return unknown()
        return self.value(expression, Scope({member.key: member.value for member in variables.members}))


def _fixed(literal: Piece) -> Span:
    is_copy = literal.text == literal.written
    return excerpt(literal.text, read_only).span() if is_copy else computed(literal.text.text, literal.written)


def _logic(symbol: str, operands: Sequence[bool | None]) -> bool | None:
    if symbol == "!":
        return None if operands[0] is None else not operands[0]
    decisive = symbol == "||"
    return decisive if decisive in operands else None if None in operands else not decisive


def _is_about_versions(condition: Expression) -> bool:
    """Either branch may then be right for its own versions, and wrong for the others."""
    return re.search(r"(?i)version|minor|\b1\.\d\d\b", condition.span.text) is not None
