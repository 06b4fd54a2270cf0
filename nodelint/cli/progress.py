"""What the commands that take a while share: a line of progress, and a length of time as an option."""

from __future__ import annotations

import argparse
import re
import sys

from nodelint.reports.terminal import Paint, printable

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


class Progress:
    """One line on standard error that is written over, and only on a terminal."""

    def __init__(self) -> None:
        self._is_terminal = Paint(sys.stderr).is_terminal
        self._width = 0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def say(self, text: str) -> None:
        if self._is_terminal:
            text = printable(text)[:79]
            print(f"\r{text:<{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(text)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':<{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = 0


def seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?)([smh]?)", text)
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is no length of time such as 90, 90s or 5m")
    return float(match[1]) * _UNITS[match[2]]
