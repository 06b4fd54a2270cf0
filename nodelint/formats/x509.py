"""The end of a certificate's life. The standard library has no public call that reads one from bytes."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from datetime import datetime, timezone

_VERSION, _UTC_TIME = 0xA0, 0x17


def not_after(pem: str) -> datetime | None:
    """Of the first certificate in PEM text; None if there is none that parses."""
    block = re.search(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END", pem)
    try:
        _, certificate = next(_elements(base64.b64decode(block[1] if block else "")))
        _, signed = next(_elements(certificate))
        _serial, _algorithm, _issuer, validity, *_ = (body for tag, body in _elements(signed) if tag != _VERSION)
        _, (tag, end) = _elements(validity)
        century = (b"20" if end < b"50" else b"19") if tag == _UTC_TIME else b""
        return datetime.strptime((century + end).decode(), "%Y%m%d%H%M%SZ").replace(tzinfo=timezone.utc)
    except (ValueError, StopIteration):
        return None


def _elements(der: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position + 2 <= len(der):
        tag, length = der[position : position + 2]
        position += 2
        if length & 0x80:
            size = length & 0x7F
            length, position = int.from_bytes(der[position : position + size], "big"), position + size
        yield tag, der[position : position + length]
        position += length
