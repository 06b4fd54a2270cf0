"""A command line as a program receives it, with the way back to where each word was written."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from nodelint.core.edits import Edit, Manual, Splice
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.values import Setting


def quote_blanks(word: str) -> str:
    if word and not re.search(r"""[\s"'\\]""", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Word:
    """One argument. This class edits words that stand between blanks; a word in a list overrides the edits.

    `span` is exactly the argument's text, so `Splice(word.span.sub(...), ...)` changes a part of it through any
    quoting. `token` is the word as it was written, quotes included.
    """

    conditional = False  # written in a branch that may not run; such a word is also unknown

    def __init__(
        self, span: Span, token: Span | None = None, known: bool = True, quote: Callable[[str], str] = quote_blanks
    ) -> None:
        self.text = span.text
        self.span = span
        self.token = token or span
        # If not known, `text` is what was written, such as `--node-ip=$(hostname -i)` or `$FLAGS`.
        self.known = known and UNKNOWN_TEXT not in self.text
        self.quote = quote

    @classmethod
    def implied(cls, text: str) -> Word:
        """A word that a program passes by itself, and that no file holds."""
        return cls(Source(text).span())

    def replace(self, text: str) -> list[Edit]:
        return [Splice(self.span, text)]

    def insert_after(self, *words: str) -> list[Edit]:
        return [Splice(self.token.after, "".join(f" {self.quote(word)}" for word in words))]

    def remove(self) -> list[Edit]:
        source, start, end = self.token
        before, after = source.text[:start].rstrip(" \t"), source.text[end:].lstrip(" \t")
        if before and not before.endswith("\n") and len(before) < start:
            return [Splice(source.span(len(before), end), "")]
        return [Splice(source.span(start, len(source.text) - len(after)), "")]

    def __repr__(self) -> str:
        return f"Word({self.text!r})"


class Launch(NamedTuple):
    """How a daemon is started: by a unit, a Windows service, a script or a parent program."""

    program: str  # its path on the node
    words: Sequence[Word] = ()  # the arguments, without the program
    environment: Mapping[str, Setting] = {}
    service: str = ""  # the unit or service that runs it
    span: Span | None = None  # the command
    # False where flags may be added that nodelint cannot see, as for a config given alone. What is there is judged
    # as it stands, but nothing is concluded from a flag's absence.
    complete: bool = True
    # True where its arguments are in a file that is not written yet: the program starts once the node has joined.
    pending: bool = False
    add_words: Callable[[Sequence[str]], list[Edit]] | None = None  # where further flags belong, if not at the end
    image: str = ""  # of the container that it runs in
    host_folders: Sequence[str] | None = None  # in a container: those that it has at the same path as the host

    def append(self, *words: str) -> list[Edit]:
        """Edits that pass further arguments."""
        if self.add_words:
            return self.add_words(words)
        if self.words:
            return self.words[-1].insert_after(*words)
        return [Manual(f"add to the command line of {self.program}: {' '.join(words)}")]
