"""Parses PowerShell's statements, commands and expressions to a tree."""

from __future__ import annotations

from functools import lru_cache

from nodelint.core import limits
from nodelint.core.source import Span
from nodelint.formats.powershell.errors import NoCallOperator
from nodelint.formats.powershell.quoting import DOUBLE, SINGLE
from nodelint.formats.powershell.scanner import VARIABLE, WORD_END, Scanner, Syntax

_QUOTE = f"[{SINGLE}{DOUBLE}]"
_NUMBER = r"(?:0x[0-9a-f]+|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)[ld]?(?:[kmgtp]b)?(?!\w)"
_PREFIX = r"-(?:not|bnot|join|split)\b|!|\+\+|--(?=\$)|[-+](?![a-z-])|,"
_EXPRESSION = rf"[$(\[{{]|{_QUOTE}|@[({{]|@{_QUOTE}|{_PREFIX}|{_NUMBER}"
_KEYWORD = r"(if|try|foreach|for|while|do|switch|trap|function|filter|class|enum|begin|process|end|param)(?=[\s({])"
_REDIRECTION = r"[1-6*]?>(?:&[12]|>)?"
_COMMAND_END = r"[\n;|)}]|&&|&\s*$|\Z"
# From the loosest to the tightest.
_OPERATORS = (
    r"\?\?|-(?:and|or|xor|band|bor|bxor)\b",
    r"-(?:[ci]?(?:eq|ne|ge|gt|le|lt|(?:not)?(?:like|match|contains|in)|replace|split)|join|is|isnot|as|shl|shr)\b",
    r"\+(?![+=])|-(?![-=a-z])",
    r"[*/%](?![=>])",
    r"-f\b",
    r"\.\.",
)


@lru_cache(maxsize=16)
def parse(span: Span) -> Syntax:
    """A block of statements. Raises ParseError."""
    parser = _Parser(span)
    try:
        statements = parser.statements()
    except RecursionError as error:
        raise limits.NESTING.passed(span.source.name) from error
    if parser.position < len(parser.text):
        raise parser.error("a bracket is closed that was never opened", is_sure=True)
    return parser.node("block", 0, *statements)


class _Parser(Scanner):
    def statements(self) -> list[Syntax]:
        found: list[Syntax] = []
        while True:
            self.skip(over_lines=True)
            if self.peek(r"[)}]|\Z"):
                return found
            if not self.take(";"):
                found.append(self._statement())

    def subexpression(self) -> Syntax:
        return self._bracketed("subexpression", "$(", ")")

    def _bracketed(self, kind: str, opening: str, closing: str) -> Syntax:
        self.expect(opening)
        start = self.position - len(opening)
        statements = self.statements()
        self.expect(closing)
        return self.node(kind, start, *statements)

    def _block(self) -> Syntax:
        return self._bracketed("block", "{", "}")

    def _group(self) -> Syntax:
        return self._bracketed("group", "(", ")")

    def _statement(self) -> Syntax:
        self.skip(over_lines=True)
        self.take(r":\w+\s+")
        start = self.position
        if self.peek(r"\[[\w.]+\("):
            self._type()
            return self.node("nothing", start)
        if keyword := self.take(_KEYWORD):
            return self._compound(keyword[1].lower(), start)
        if keyword := self.take(r"(return|exit|throw|break|continue)(?![\w.-])"):
            value = () if self.sees_next(_COMMAND_END) else (self._statement(),)
            return self.node("leave", start, *value, name=keyword[1])
        first = self._pipeline()
        while self.take_next(r"&&|\|\|"):
            first = self.node("chain", start, first, self._statement())
        return first

    def _compound(self, keyword: str, start: int) -> Syntax:
        if keyword == "if":
            return self._if(start)
        if keyword == "param":
            return self._parameters(start)
        if keyword in ("function", "filter"):
            return self._function(start)
        if keyword == "try":
            return self._try(start)
        if keyword == "switch":
            return self._switch(start)
        if keyword == "foreach":
            self.expect("(")
            variable = self._unary(in_list=False)
            self.expect("in")
            items = self._statement()
            self.expect(")")
            return self.node("foreach", start, variable, items, self._block())
        if keyword in ("for", "while"):
            return self.node("loop", start, self._group(), self._block())
        self.take(r"[^{]*")
        body = self._skip_balanced("{", "}") if keyword in ("class", "enum") else self._block()
        if keyword == "do" and self.take_next("while|until", over_lines=True):
            return self.node("loop", start, self._group(), body)
        return self.node("try" if keyword in ("begin", "process", "end") else "nothing", start, body)

    def _if(self, start: int) -> Syntax:
        parts = [self._group(), self._block()]
        while self.take_next(r"elseif\b", over_lines=True):
            parts += [self._group(), self._block()]
        if self.take_next(r"else\b", over_lines=True):
            parts.append(self._block())
        return self.node("if", start, *parts)

    def _try(self, start: int) -> Syntax:
        parts = [self._block()]
        while clause := self.take_next(r"(catch|finally)\b[^{#]*", over_lines=True):
            parts.append(self._block()._replace(name=clause[1].lower()))
        return self.node("try", start, *parts)

    def _switch(self, start: int) -> Syntax:
        options = self.take(r"[^({]*")
        parts = [self._group()] if self.peek(r"\(") else [self.node("nothing", start)]
        self.expect("{")
        while not self.take_next(r"\}", over_lines=True):
            self.skip(over_lines=True)
            if not self.take(";"):
                parts += [self._argument(), self._block()]
        return self.node("switch", start, *parts, name=options[0].strip() if options else "")

    def _function(self, start: int) -> Syntax:
        name = self.take_next(r"(?:\w+:)?([^\s({]+)", over_lines=True)
        if name is None:
            raise self.error("a function has no name")
        parameters = [self._parameters(start)] if self.sees_next(r"\(", over_lines=True) else []
        body = self._block()
        return self.node("function", start, body._replace(parts=(*parameters, *body.parts)), name=name[1])

    def _parameters(self, start: int) -> Syntax:
        """Each is its variable, named by its type, and then its default."""
        self.expect("(")
        found = []
        while not self.take_next(r"\)", over_lines=True):
            type_ = ""
            while self.sees_next(r"\[", over_lines=True):
                self.skip(over_lines=True)
                name = self._type().name
                type_ = type_ if "(" in name else name
            self.skip(over_lines=True)
            variable = self.variable()
            if variable is None:
                raise self.error("a parameter has no name")
            default = [self._expression(in_list=False)] if self.take_next("=", over_lines=True) else []
            found.append(self.node("declaration", self.start_of(variable), variable, *default, name=type_))
            self.take_next(",", over_lines=True)
        return self.node("param", start, *found)

    def _pipeline(self) -> Syntax:
        start = self.position
        if self.peek(r"--[a-z]"):
            raise self.error("a line begins with a flag; the line before must end in a backtick", is_sure=True)
        first = self._expression() if self.peek(_EXPRESSION) else self._command()
        if first.kind in ("string", "variable") and self.sees_next(r"--?[a-z]|\\"):
            raise NoCallOperator("a string or a variable is run as a command, which takes & before it", first.span)
        if first.kind != "command" and (operator := self.take_next(r"([-+*/%]|\?\?)?=")):
            return self.node("assignment", start, first, self._statement(), name=operator[0])
        if first.kind != "command" and (operator := self.take_next(r"\+\+|--")):
            return self.node("unary", start, first, name=operator[0])
        stages = [first]
        while redirection := self._redirection():
            stages.append(redirection)
        while self.take_next(r"\|(?!\|)", over_lines=True):
            self.skip(over_lines=True)
            stages.append(self._command())
        return self.node("pipeline", start, *stages) if len(stages) > 1 else first

    def _redirection(self) -> Syntax | None:
        match = self.take_next(_REDIRECTION)
        if match is None:
            return None
        target = () if "&" in match[0] else (self._argument(),)
        return self.node("redirection", match.start(), *target, name=match[0])

    def _command(self) -> Syntax:
        start = self.position
        operator = self.take(rf"&|\.(?=[\s$({{]|{_QUOTE})")
        parts = [self._argument()]
        while not self.sees_next(_COMMAND_END):
            if verbatim := self.take_next(r"--%[ \t]([^\r\n|]*)"):
                parts.append(self.node("verbatim", verbatim.start(1)))
            elif not self.take_next("&"):
                parts.append(self._redirection() or self._parameter() or self._arguments())
        return self.node("command", start, *parts, name=operator[0] if operator else "")

    def _parameter(self) -> Syntax | None:
        match = self.take_next(rf"[-\u2013\u2014]([a-z_][\w-]*)(?:(:)|{WORD_END}|(?=`\r?\n))")
        if match is None:
            return None
        value = (self._arguments(),) if match[2] else ()
        return self.node("parameter", match.start(), *value, name=match[1])

    def _arguments(self) -> Syntax:
        self.take_next(",")
        items = [self._argument()]
        while self.take_next(","):
            self.skip(over_lines=True)
            items.append(self._argument())
        return self.node("list", self.start_of(items[0]), *items) if len(items) > 1 else items[0]

    def _argument(self) -> Syntax:
        self.skip()
        start = self.position
        if splat := self.take(r"@(\w+(?::\w+)?)"):
            return self.node("splat", start, name=splat[1])
        is_variable = self.peek(rf"{VARIABLE}(?![\w:])(?:{WORD_END}|[.\[]|`\r?\n)|{VARIABLE}::")
        if is_variable or self.peek(rf"[({{]|\$\(|@?{_QUOTE}|@[({{]"):
            return self._postfix(self._primary())
        return self.word()

    def _expression(self, in_list: bool = True, level: int = 0) -> Syntax:
        """`in_list` says whether a comma makes a list here, or ends the expression."""
        left = self._list() if in_list else self._unary(in_list)
        while self.sees_next(r"[-+*/%?.]"):
            found = ((rank, self.take_next(_OPERATORS[rank])) for rank in range(level, len(_OPERATORS)))
            rank, operator = next(((rank, match) for rank, match in found if match), (0, None))
            if operator is None:
                break
            right = self._expression(in_list, rank + 1)
            left = self.node("binary", self.start_of(left), left, right, name=operator[0])
        if level == 0 and self.take_next(r"\?\s"):
            chosen = self._expression(in_list)
            self.expect(":")
            return self.node("if", self.start_of(left), left, chosen, self._expression(in_list))
        return left

    def _list(self) -> Syntax:
        items = [self._unary(in_list=True)]
        while comma := self.take_next(","):
            if self.sees_next(r"[)}]|\Z", over_lines=True):
                raise self.error("no value follows a comma", comma.start(), is_sure=True)
            items.append(self._unary(in_list=True))
        return self.node("list", self.start_of(items[0]), *items) if len(items) > 1 else items[0]

    def _unary(self, in_list: bool) -> Syntax:
        self.skip(over_lines=True)
        start = self.position
        if operator := self.take(_PREFIX):
            return self.node("unary", start, self._unary(in_list), name=operator[0])
        if not self.peek(r"\["):
            return self._postfix(self._primary())
        type_ = self._type()
        if self.sees_next(rf"[$(\[{{@!0-9]|-[0-9$]|{_QUOTE}"):
            return self.node("cast", start, self._unary(in_list), name=type_.name)
        return self._postfix(type_)

    def _type(self) -> Syntax:
        node = self._skip_balanced("[", "]")
        return node._replace(kind="type", name=node.span.text[1:-1].strip().lower().removeprefix("system."))

    def _skip_balanced(self, opening: str, closing: str) -> Syntax:
        start, depth = self.position, 0
        while self.position < len(self.text):
            self.skip(over_lines=True)
            if not self.string() and (match := self.take(r"\w+|.")):
                depth += (match[0] == opening) - (match[0] == closing)
                if depth == 0:
                    return self.node("nothing", start)
        raise self.error(f"{closing} is missing", start)

    def _primary(self) -> Syntax:
        start = self.position
        for opening, kind, closing in (("(", "group", ")"), ("$(", "subexpression", ")"), ("@(", "array", ")")):
            if self.text.startswith(opening, start):
                return self._bracketed(kind, opening, closing)
        if self.peek(r"\{"):
            return self._block()._replace(kind="scriptblock")
        if self.take(r"@\{"):
            return self._table(start)
        if self.take(_NUMBER):
            return self.node("number", start)
        found = self.variable() or self.string()
        if found is None:
            raise self.error("a value is missing")
        return found

    def _table(self, start: int) -> Syntax:
        parts = []
        while not self.take_next(r"\}", over_lines=True):
            self.skip(over_lines=True)
            if not self.take(";"):
                parts.append(self._name(r"[\w.-]+"))
                self.expect("=")
                parts.append(self._statement())
        return self.node("table", start, *parts)

    def _name(self, pattern: str) -> Syntax:
        start = self.position
        if not self.take(pattern):
            return self._unary(in_list=False) if self.peek(r"\[") or "." in pattern else self._primary()
        return self.node("word", start, self.node("literal", start, name="word"))

    def _postfix(self, node: Syntax) -> Syntax:
        start = self.start_of(node)
        while match := self.take(rf"(?:\??\.(?!\.)|::)(?:\r?\n\s*)?(?=[\w$(]|{_QUOTE})|\[|\+\+|--(?![\w-])"):
            if match[0] == "[":
                index = self._expression()
                self.expect("]")
                node = self.node("index", start, node, index)
            elif match[0] in ("++", "--"):
                node = self.node("unary", start, node, name=match[0])
            else:
                node = self._member(start, node)
        return node

    def _member(self, start: int, owner: Syntax) -> Syntax:
        name = self._name(r"\w+")
        if self.peek(r"\{"):
            return self.node("method", start, owner, name, self._primary())
        if not self.take(r"\("):
            return self.node("member", start, owner, name)
        arguments = []
        while not self.take_next(r"\)", over_lines=True):
            arguments.append(self._expression(in_list=False))
            self.take_next(",", over_lines=True)
        return self.node("method", start, owner, name, *arguments)
