"""The commands that a report suggests. Each is about the same node as the report, and works as it is printed."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Sequence

from nodelint.core.records import NamedTuple


class Commands(NamedTuple):
    root: Sequence[str] = ()  # --root and --os, which `undo` takes too
    options: Sequence[str] = ()  # the others that choose the node and its rules
    files: Sequence[str] = ()

    def check(self, ascii_only: bool = False) -> str:
        return _line(["check", *self.root, *self.options, *self.files], ascii_only)

    def fix(self, *flags: str) -> str:
        return _line(["fix", *flags, *self.root, *self.options, *self.files], ascii_only=False)

    def undo(self, *flags: str, ascii_only: bool = False) -> str:
        """`ascii_only` is for a message whose other characters will be shown as escapes, which no shell reads."""
        return _line(["undo", *flags, *self.root], ascii_only)


def _line(words: Sequence[str], ascii_only: bool) -> str:
    return f"`nodelint {' '.join(_quoted(word, ascii_only) for word in words)}`"


def _quoted(word: str, ascii_only: bool) -> str:
    if sys.platform == "win32":
        return _for_powershell(word)
    # A backquote would seem to end the command.
    if word.isprintable() and "`" not in word and (word.isascii() or not ascii_only):
        return shlex.quote(word)
    escaped = re.sub(rb"[^ -~]|['\\`]", lambda match: b"\\%03o" % match[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w:\\/.][\w:\\/.-]*|-[a-z-]*(=\w+)?", word, re.ASCII):
        return word
    escaped = re.sub(r'[`$"]', r"`\g<0>", word)
    return '"' + re.sub(r"[^ -~]", lambda match: f"$([char]::ConvertFromUtf32({ord(match[0])}))", escaped) + '"'
