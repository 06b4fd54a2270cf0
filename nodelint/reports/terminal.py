"""Text for a terminal or a serial console: nothing from a node may act on it."""

from __future__ import annotations

import os
import re
from typing import TextIO

_CODES = {"error": "1;31", "warning": "1;33", "info": "1;36", "bold": "1", "frame": "1;34", "old": "31", "new": "32"}


def printable(text: str, ascii_only: bool = True) -> str:
    """One line, with every other character as an escape. That also shows up a dash or a blank that only looks right."""
    if text.isascii() and text.isprintable():
        return text
    return re.sub(r"[^ -~]", lambda match: _escaped(match[0], ascii_only), text)


def _escaped(character: str, ascii_only: bool) -> str:
    if not ascii_only and (character.isprintable() or character == "\t"):
        return character
    if "\udc80" <= character <= "\udcff":  # a byte that is no UTF-8
        return f"\\x{ord(character) - 0xDC00:02x}"
    return ascii(character)[1:-1]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


class Paint:
    """Colours text on a terminal, and leaves it alone elsewhere."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.is_terminal = stream is not None and stream.isatty()
        self._on = self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._on and text else text
