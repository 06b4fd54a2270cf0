"""Parses a shell script into commands and blocks."""

from __future__ import annotations

import re
from typing import TypeVar

from nodelint.core.source import Source, Span
from nodelint.formats.shell.scanner import BLANKS, Scanner
from nodelint.formats.shell.tree import Block, Part, RawCommand, RawRedirect, RawWord, Statement

_OPERATOR = r"\n|;;&|;;|;&|;|&&|\|\||\|&|\||&(?!>)|\(|\)"
_REDIRECT = r"([0-9]*)(<<<|<<-|<<|&>>|&>|>>|>\||>&|<&|<>|>|<)(?!\()"
_KEYWORD = r"(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|\[\[|[{}!])(?=[\s;&|()<>]|\Z)"

_S = TypeVar("_S", bound=Statement)


def parse(source: Source) -> Block:
    """Raises ParseError."""
    reader = _Reader(source)
    reader.read_list()
    return reader.script


def split(source: Source) -> list[RawCommand]:
    """Every simple command, wherever it stands. Raises ParseError."""
    reader = _Reader(source)
    reader.read_list()
    return reader.commands


class _Reader(Scanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.script = Block("{")
        self.commands: list[RawCommand] = []
        self.blocks: list[Block] = []
        self.here_documents: list[RawRedirect] = []
        self.function = ""  # whose body the next block is
        self.joint = Statement()  # how the next statement is joined to the last
        self.chain: list[Statement] = []  # what a `&` would put in the background
        self.outer_chains: list[tuple[Statement, list[Statement]]] = []

    def read_list(self, inside: Block | None = None) -> None:
        """Up to the end of the text, or of the block `inside`."""
        while (inside is None or inside in self.blocks) and self.take(BLANKS) and self.position < len(self.text):
            if keyword := self.take(_KEYWORD):
                self.read_keyword(keyword[0])
            elif self.text.startswith("((", self.position):
                self.add(Block("((")).header.append(self.read_arithmetic())
            elif operator := self.take(_OPERATOR):
                self.read_operator(operator[0])
            elif definition := self.take(r"([\w:.-]+)[ \t]*\([ \t]*\)"):
                self.function = definition[1]
            else:
                self.add(self.read_command())

    def add(self, statement: _S) -> _S:
        joint = self.joint
        statement.chained, statement.negated, statement.piped = joint.chained, joint.negated, joint.piped
        joint.piped = joint.negated = False
        (self.blocks[-1] if self.blocks else self.script).sections[-1].append(statement)
        self.chain.append(statement)
        return statement

    def open(self, block: Block) -> Block:
        self.nest(1)
        self.blocks.append(block)
        self.outer_chains.append((self.joint, self.chain))
        self.function, self.joint, self.chain = "", Statement(), []
        return block

    def open_statement(self, keyword: str) -> Block:
        return self.open(self.add(Block(keyword, self.function)))

    def close(self) -> None:
        if not self.blocks:
            raise self.fail("this ends a block, but none is open", self.position - 1)
        self.nest(-1)
        block = self.blocks.pop()
        self.joint, self.chain = self.outer_chains.pop()
        if block.keyword != "$(" and self.take(rf"[ \t]*(?:\\\n[ \t]*)*(?={_REDIRECT})"):
            block.trailer = self.read_command()

    def read_keyword(self, keyword: str) -> None:
        if keyword in ("if", "while", "until", "{"):
            self.open_statement(keyword)
        elif keyword in ("then", "elif", "else", "do") and self.blocks:
            self.blocks[-1].sections.append([])
        elif keyword in ("fi", "done", "esac", "}"):
            self.close()
        elif keyword in ("for", "select"):
            self.read_loop_header(self.open_statement(keyword))
        elif keyword == "case":
            block = self.open_statement(keyword)
            self.take(BLANKS)
            block.header.append(self.read_word())
            self.take(r"\s*in\b")
            self.read_case_pattern()
        elif keyword == "function":
            name = self.take(r"[ \t]+([^\s({]+)[ \t]*(?:\([ \t]*\))?")
            self.function = name[1] if name else ""
        elif keyword == "[[":
            self.read_test(self.add(Block(keyword)))
        elif keyword == "!":
            self.joint.negated = not self.joint.negated

    def read_test(self, test: Block) -> None:
        """One that is more than a row of plain words stays a single word of unknown value."""
        start = self.position
        self.take(r"(?s).*?(?:\s\]\]|\Z)")
        whole = self.since(start)
        if not re.fullmatch(r"""(?:[^"'()|&<>;`\\\n#]|"[^"(`\\]*"|'[^']*')*""", whole.text):
            test.header.append(RawWord(whole, [Part("computed", whole, "")]))
            return
        self.position = start
        while self.take(BLANKS) and self.position < whole.end - 2 and (word := self.read_word()).parts:
            test.header.append(word)
        self.position = max(self.position, whole.end)

    def read_arithmetic(self) -> RawWord:
        start = self.position
        self.skip_brackets("(", ")")
        return RawWord(self.since(start), [Part("arithmetic", self.since(start), "")])

    def read_loop_header(self, loop: Block) -> None:
        self.take(BLANKS)
        loop.header.append(self.read_arithmetic() if self.text.startswith("((", self.position) else self.read_word())
        if self.take(r"\s+(?=in\b)"):
            while self.take(BLANKS) and (word := self.read_word()).parts:
                loop.header.append(word)

    def read_case_pattern(self) -> None:
        self.take(r"(?:\s|#[^\n]*)*")
        if self.blocks and not self.text.startswith("esac", self.position):
            self.blocks[-1].sections.append([])
            alternatives: list[RawWord] = []
            self.blocks[-1].patterns.append(alternatives)
            while self.take(r"(?:[ \t|(]|\\\n)*") and (word := self.read_word()).parts:
                alternatives.append(word)
            self.take(r"\)")

    def read_operator(self, operator: str) -> None:
        if operator == "(":
            self.open_statement(operator)
        elif operator == ")":
            self.close()
        elif operator in ("&&", "||"):
            self.joint.chained = operator
            self.skip_line_ends()
        elif operator in ("|", "|&"):
            self.joint.piped = True
            for statement in self.chain[-1:]:
                statement.feeds_pipe = True
            self.skip_line_ends()
        else:
            self.end_list(operator)

    def end_list(self, operator: str) -> None:
        for statement in self.chain:
            statement.background = operator == "&"
        self.joint, self.chain = Statement(), []
        if operator == "\n":
            self.read_here_documents()
        elif operator.startswith((";;", ";&")):
            for block in self.blocks[-1:]:
                block.falls_through |= operator != ";;"
            self.read_case_pattern()

    def skip_line_ends(self) -> None:
        while self.take(BLANKS) and self.take("\n"):
            self.read_here_documents()

    def read_command(self) -> RawCommand:
        command, start = RawCommand(self.blocks), self.position
        while self.take(BLANKS):
            if redirect := self.take(_REDIRECT):
                self.take(BLANKS)
                command.redirects.append(RawRedirect(redirect[1], redirect[2], self.read_word()))
                if redirect[2] in ("<<", "<<-"):
                    self.here_documents.append(command.redirects[-1])
            elif (word := self.read_word()).parts:
                command.words.append(word)
            else:
                break
        if self.position == start:
            raise self.fail("this is no shell syntax", start)
        self.commands.append(command)
        return command

    def read_here_documents(self) -> None:
        waiting, self.here_documents = self.here_documents, []
        for redirect in waiting:
            written, start = redirect.target.span.text, self.position
            end_word, tabs = re.sub(r"""['"\\]""", "", written), "\t*" if redirect.operator == "<<-" else ""
            last = re.compile(rf"(?m)^{tabs}{re.escape(end_word)}$\n?").search(self.text, start)
            body = self.source.span(start, last.start() if last else None)
            parts = [Part("text", body, "literal")] if end_word != written else self.read_here_parts(body)
            redirect.target = RawWord(body, parts)
            self.position = last.end() if last else len(self.text)

    def read_here_parts(self, body: Span) -> list[Part]:
        parts = [Part("text", body.before, "here")]
        while self.position < body.end:
            parts += self.read_part("here", body.end)
        return parts

    def read_substitution(self, start: int, quoting: str) -> Part:
        self.nest(1)  # reading one takes much more of Python's stack than a block does
        block = self.open(Block("$("))
        self.read_list(block)
        if block in self.blocks:
            raise self.fail("$( is never closed", start)
        self.nest(-1)
        return Part("substitution", self.since(start), quoting, block=block)
