"""The files that the entries of `write_files` stand for."""

from __future__ import annotations

import posixpath
import re

from nodelint.core.items import Item, Member, ParseError
from nodelint.core.layers import Encoded, read_only
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import holds_unknown
from nodelint.distributions.boot.cloud_config.fields import facts, is_placeholder, is_true
from nodelint.formats import wrapping

DEFAULT_MODE = 0o644
_LONGEST_STAND_IN = 40  # characters of a text such as "your key here", which is to be replaced by base64


class WrittenFile(NamedTuple):
    entry: Item
    path: str
    span: Span  # of the path
    content: Source | None  # None if it cannot be known
    undecodable: ParseError | None = None

    @property
    def is_deferred(self) -> bool:
        return is_true(self.entry.get("defer"))

    @property
    def appends(self) -> bool:
        return is_true(self.entry.get("append"))

    @property
    def permissions(self) -> Item | None:
        given = self.entry.get("permissions")
        return given if given and given.kind != "null" else None

    @property
    def has_unreadable_permissions(self) -> bool:
        given = self.permissions
        is_readable = given is None or given.kind in ("integer", "boolean") or is_placeholder(given)
        return not is_readable and not re.fullmatch(r"\s*(?:0[oO])?[0-7]+\s*", str(given and given.scalar))

    @property
    def has_decimal_permissions(self) -> bool:
        """Octal digits that YAML reads as decimal. Numbers such as 420 and 493 are meant as decimal."""
        given = self.permissions
        return bool(
            given and given.span and given.kind == "integer" and re.fullmatch("[4-7][04-7]{2}", given.span.text)
        )

    @property
    def mode(self) -> int | None:
        """A number counts as it is, and a string as octal. The mode is set on an append, too."""
        given = self.permissions
        if given is None and not _has_known_keys(self.entry):
            return None
        if given is None or self.has_unreadable_permissions:
            return DEFAULT_MODE
        if is_placeholder(given):
            return None
        return (int(given.scalar, 8) if given.kind == "string" else int(given.scalar)) & 0o7777

    @property
    def has_unknown_encoding(self) -> bool:
        given = self.entry.get("encoding")
        return bool(given and given.kind == "string" and not is_placeholder(given) and _decodings(self.entry) is None)


def written_file(entry: Item) -> WrittenFile | None:
    """None for an entry with no path."""
    path = entry.get("path")
    if path is None or path.kind != "string" or not path.scalar or path.span is None:
        return None
    place = posixpath.normpath(f"/{path.scalar.lstrip('/')}")
    try:
        return WrittenFile(entry, place, path.span, _content(entry))
    except ParseError as error:
        return WrittenFile(entry, place, path.span, None, error)


def _has_known_keys(entry: Item) -> bool:
    """A misspelt key is a fault of its own, and what it was meant to set is unknown."""
    return all(member.key in facts()["types"]["write_files"][0] for member in entry.members)


def _decodings(entry: Item) -> list[str] | None:
    steps: list[str] | None = facts()["encodings"].get(str(entry.value("encoding") or "").lower().strip())
    return steps


def _content(entry: Item) -> Source | None:
    member, steps = entry.member("content"), _decodings(entry)
    if entry.value("source"):
        return None
    if member is None or member.value.kind == "null":
        return Source("") if member is None and _has_known_keys(entry) else None
    given = member.value
    if given.kind != "string" or steps is None or (is_placeholder(given) and not holds_unknown(given.scalar)):
        return None
    steps = ["base64"] * _is_binary(member) + steps
    if steps and holds_unknown(given.scalar):
        return None
    content: Source | None = given.text
    for step in steps:
        if content and content.text:
            content = _from_base64(content) if step == "base64" else _from_gzip(content)
    return content


def _is_binary(member: Member) -> bool:
    key, value = member.key_span, member.value.span
    return bool(key and value and "!!binary" in key.to(value.before).text)


def _from_base64(source: Source) -> Source | None:
    """Python passes over blanks, and over padding that is too long."""
    if exact := wrapping.from_base64(source):
        return exact
    letters = re.sub(r"\s", "", source.text)
    data = wrapping.base64_bytes(letters.rstrip("=") + "=" * min(letters.count("="), -len(letters.rstrip("=")) % 4))
    if data is not None:
        return Encoded(data.decode("utf-8", "surrogateescape"), source.span(), read_only, own_lines=True)
    if len(source.text) <= _LONGEST_STAND_IN:
        return None
    raise ParseError("is not base64", source.span())


def _from_gzip(source: Source) -> Source:
    try:
        unpacked = wrapping.from_gzip(source)
    except ParseError as error:
        raise ParseError("is a broken gzip stream", source.span()) from error
    if unpacked is source:
        raise ParseError("is not gzip", source.span())
    return unpacked
