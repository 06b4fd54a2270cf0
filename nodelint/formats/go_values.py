"""Scalars as Go and Kubernetes read them from text. Each reader gives None for text that they refuse."""

from __future__ import annotations

import re
from ipaddress import IPv6Address

SECOND = 10**9
_NANOSECONDS = {
    "ns": 1,
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs"), 10**3),
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
_QUANTITY_UNITS = {
    **{unit: 1000.0**power for power, unit in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", 1)},
}
# No number that Go can hold is longer, and Python refuses to convert very long ones.
_LONGEST_NUMBER = 200


def boolean(text: str) -> bool | None:
    if text in ("1", "t", "T", "TRUE", "true", "True"):
        return True
    return False if text in ("0", "f", "F", "FALSE", "false", "False") else None


def integer(text: str, bits: int = 64, signed: bool = True) -> int | None:
    """strconv.ParseInt with the base taken from the prefix: 0100 is 64."""
    if not re.fullmatch(r"[-+]?\w+" if signed else r"\w+", text, re.ASCII) or len(text) > _LONGEST_NUMBER:
        return None
    try:
        value = int(text, 8 if re.match(r"[-+]?0[0-9_]", text) else 0)
    except ValueError:
        return None
    least, bound = (-(2 ** (bits - 1)), 2 ** (bits - 1)) if signed else (0, 2**bits)
    return value if least <= value < bound else None


def duration(text: str) -> int | None:
    """time.ParseDuration, in nanoseconds."""
    body = text[1:] if text.startswith(("-", "+")) else text
    if body == "0":
        return 0
    if not body or len(body) > _LONGEST_NUMBER:
        return None
    total = 0
    for whole, fraction, unit in re.findall(r"(?=.)([0-9]*)(?:\.([0-9]*))?([^0-9.]*)", body, re.DOTALL):
        if unit not in _NANOSECONDS or not (whole or fraction):
            return None
        total += int(whole + fraction) * _NANOSECONDS[unit] // 10 ** len(fraction)
    if total >= 2**63:
        return None
    return -total if text.startswith("-") else total


def format_duration(nanoseconds: int) -> str:
    """As Go prints one: 1h0m0s, 1.5s, 100ms."""
    if nanoseconds <= 0:
        return f"-{format_duration(-nanoseconds)}" if nanoseconds else "0s"
    if nanoseconds < SECOND:
        unit = next(unit for unit in ("ms", "\u00b5s", "ns") if nanoseconds >= _NANOSECONDS[unit])
        return _decimal(nanoseconds, _NANOSECONDS[unit]) + unit
    minutes, rest = divmod(nanoseconds, _NANOSECONDS["m"])
    lead = f"{minutes // 60}h{minutes % 60}m" if minutes >= 60 else f"{minutes}m" if minutes else ""
    return f"{lead}{_decimal(rest, SECOND)}s"


def _decimal(amount: int, unit: int) -> str:
    whole, rest = divmod(amount, unit)
    return f"{whole}.{str(unit + rest)[1:]}".rstrip("0").rstrip(".")


def quantity(text: str) -> float | None:
    """A Kubernetes quantity in its base unit: `500m` is 0.5 and `1Ki` is 1024."""
    match = re.fullmatch(r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]+)|([a-zA-Z]*))", text[:_LONGEST_NUMBER])
    unit = _QUANTITY_UNITS.get(match[5] or "") if match and text else None
    if match is None or unit is None:
        return None
    return float(f"{match[1]}0{match[2]}.{match[3] or 0}e{match[4] or 0}") * unit


def ip_version(text: str) -> int | None:
    """4 or 6. Kubernetes still takes leading zeros in an IPv4 address."""
    if re.fullmatch(r"([0-9]{1,9}\.){3}[0-9]{1,9}", text):
        return 4 if all(int(part) < 256 for part in text.split(".")) else None
    if ":" not in text or "%" in text:
        return None

    try:
        return 4 if IPv6Address(text).ipv4_mapped else 6
    except ValueError:
        return None


def cpu_set(text: str) -> list[range] | None:
    """A Linux CPU list such as `0-3,8`."""
    found = [re.fullmatch(r"\+?([0-9]{1,9})(?:-\+?([0-9]{1,9}))?", part) for part in text.split(",")] if text else []
    ranges = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in found if match]
    return ranges if len(ranges) == len(found) and all(ranges) else None
