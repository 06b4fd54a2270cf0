"""The `%` specifiers of a directive's value."""

from __future__ import annotations

import re

from nodelint.core.layers import Builder
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.models.systemd import names
from nodelint.models.systemd.version import Version

SPECIFIER = r"%([A-Za-z0-9%])"

_FOLDERS = {"t": "/run", "E": "/etc", "S": "/var/lib", "C": "/var/cache", "L": "/var/log", "D": "/usr/share"}
_FIXED = {"%": "%", "T": "/tmp", "V": "/var/tmp", "h": "/root", "u": "root", "U": "0", "g": "root", "G": "0"}
# Known only on the running host: its name, its boot, its kernel and the like.
_OF_THE_HOST = "aAbBcdHlmMoqrRsvwWyY"


class Expanded(NamedTuple):
    span: Span
    opaque: tuple[str, ...] = ()  # specifiers whose value is not known; they stay in the text
    invalid: tuple[Span, ...] = ()  # systemd then drops the whole word

    def is_known(self, part: str) -> bool:
        return not any(specifier in part for specifier in self.opaque)


def expand(span: Span, unit: str, version: Version) -> Expanded:
    builder, position = Builder(), 0
    opaque: dict[str, None] = {}
    invalid = []
    for match in re.finditer(SPECIFIER, span.text) if "%" in span.text else ():
        written, is_known = span.sub(*match.span()), version.knows_specifier(match[1])
        value = _value(match[1], unit) if is_known else None
        if value is None and is_known and match[1] in _OF_THE_HOST:
            opaque[match[0]] = None
        elif value is None and version.has("unknown-specifiers-refused"):
            invalid.append(written)
        builder.copy(span.sub(position, match.start()), _doubled)
        builder.add(match[0] if value is None else value, written, _doubled)
        position = match.end()
    builder.copy(span.sub(position), _doubled)
    return Expanded(builder.build().span(), tuple(opaque), tuple(invalid))


def is_taken(letter: str, version: Version) -> bool:
    """Whether a % before this letter or digit does not stay as it is."""
    is_specifier = letter in _OF_THE_HOST or _value(letter, "a.service") is not None
    return version.has("unknown-specifiers-refused") or (is_specifier and version.knows_specifier(letter))


def expand_text(text: str, unit: str) -> str:
    """A specifier that is invalid or not known stays as it is."""
    if "%" not in text:
        return text
    return re.sub(SPECIFIER, lambda match: match[0] if (value := _value(match[1], unit)) is None else value, text)


def _value(letter: str, unit: str) -> str | None:
    parts = {"i": names.instance(unit), "p": names.prefix(unit), "j": names.prefix(unit).rpartition("-")[2]}
    if letter.lower() in parts:
        return parts[letter] if letter.islower() else names.unescape(parts[letter.lower()])
    return {"n": unit, "N": names.stem(unit), "f": names.path_of(unit), **_FOLDERS, **_FIXED}.get(letter)


def _doubled(text: str) -> str:
    return re.sub(r"%(?=[A-Za-z0-9%])", "%%", text)
