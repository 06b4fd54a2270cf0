"""A length of time as an option."""

from __future__ import annotations

import argparse
import re

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


def seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?)([smh]?)", text)
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is no length of time such as 90, 90s or 5m")
    return float(match[1]) * _UNITS[match[2]]
