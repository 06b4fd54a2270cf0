"""Where a command's input comes from and its output goes: redirections, and the script that a shell is given."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nodelint.core.layers import Builder, excerpt
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.core.words import Word
from nodelint.formats.shell.command import SHELLS, Command, Redirect, Stream
from nodelint.formats.shell.expansion import Expander
from nodelint.formats.shell.output import NOTHING, file_stream, text_of
from nodelint.formats.shell.quoting import quote
from nodelint.formats.shell.tree import RawRedirect


class Input:
    """Standard input, which only its first reader gets."""

    def __init__(self, stream: Stream | None = None) -> None:
        self._stream = stream

    def take(self) -> Stream | None:
        stream, self._stream = self._stream, None
        return stream


class Redirected(NamedTuple):
    command: Command
    input: Input
    is_diverted: bool  # its standard output goes elsewhere

    def passes_on(self, printed: Stream | None) -> Stream | None:
        """What reaches the next command of the pipeline, or the block around."""
        if any(re.match(r"/dev/(stdout|fd/)|/proc/", one.target.text) for one in self.command.redirects):
            return None
        return NOTHING if self.is_diverted else printed


def redirected(command: Command, raw: Sequence[RawRedirect], expander: Expander, given: Input) -> Redirected:
    redirects, document, is_diverted = [], None, False
    for one in raw:
        operator, text = one.operator, expander.joined(one.target.parts)
        target, is_output = Word(text.span(), one.target.span, True, quote), one.descriptor in ("", "1")
        if operator.startswith("<") and one.descriptor not in ("", "0"):
            continue
        if operator.startswith("<<"):
            document = _without_tabs(text) if operator == "<<-" else _ended(text) if operator == "<<<" else text
            given = Input(Stream(document))
        elif operator.startswith("<"):
            given = Input(file_stream(command, target) if operator == "<" else None)
        else:
            is_diverted = is_diverted or (is_output and (operator, text.text) != (">&", "1"))
            if operator != ">&":
                redirects.append(Redirect(target, operator.endswith(">>"), is_output))
    return Redirected(command._replace(redirects=redirects, input=document), given, is_diverted)


class InnerScript(NamedTuple):
    text: Source
    arguments: Sequence[Word] = ()
    is_login: bool = False  # so it starts elsewhere, and inherits nothing


def inner_script(command: Command, given: Input) -> InnerScript | None:
    """What `sh` or `su` is told to run, by `-c` or on its standard input."""
    if command.name == "su":
        is_login = bool({"-", "-l", "--login"} & set(command.args))
        after = (word for before, word in zip(command.args, command.words[2:]) if before in ("-c", "--command"))
        word = next(after, None)
        text = excerpt(word.span) if word else text_of(given.take())
        return InnerScript(text, (), is_login) if text else None
    if command.name not in SHELLS:
        return None
    words, letters = list(command.words[1:]), ""
    while words and words[0].text.startswith(("-", "+")):
        option = words.pop(0).text
        if option in ("-", "--"):
            break
        letters += "" if option.startswith("--") else option
        words = words[1:] if re.fullmatch(r"[-+][a-zA-Z]*[oO]", option) else words
    if "c" in letters:
        return InnerScript(excerpt(words[0].span), words[2:]) if words else None
    text = text_of(given.take()) if "s" in letters or not words else None
    return InnerScript(text, words) if text else None


def _without_tabs(text: Source) -> Source:
    builder = Builder()
    for line in re.finditer(r"\t*([^\n]*\n?)", text.text):
        builder.copy(text.span(*line.span(1)))
    return builder.build()


def _ended(text: Source) -> Source:
    builder = Builder()
    builder.copy(text.span())
    builder.add("\n")
    return builder.build()
