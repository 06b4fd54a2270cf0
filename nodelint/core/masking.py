"""Keeps passwords and tokens out of every output."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

MASK = "********"

_NAME = (
    r"(?:pas+w[ord]{1,4}|passphrase|secret|token|api[-_]?key|(?:secret|access|private|license|certificate)[-_]?key"
    r"|key-data|secret_key_base|_pass|registry[-_]auth|activation[-_]?(?:code|id)|(?<![a-z_-])(?:auth|(?:proxy-)?authorization))"
)
_QUOTED = r"""\\?"((?:[^"\\\n]|\\[^"\n]|\\"(?![\s,}\]]))*)|'([^'\n]*)"""
# Each is tried only on text that holds one of its cues, which spares most lines the search. The groups are secrets.
_PATTERNS = (
    (("://",), r"://[^\s/:@]{0,200}:(?![0-9]{1,5}(?:[/,\s]|$))([^\s]{1,500})@|://([^\s/:@]{20,500})@"),
    # A blank in a proxy's password, which is itself a fault that gets reported.
    (("proxy",), r"proxy[=:\"' \t]{1,9}\w{1,9}://[^\s/:@]{1,200}:[^\s@]{0,200}[ \t]+([^\s@=:/]{1,200})@"),
    (("proxy",), r"proxy[=:\"' \t]{1,9}\w{1,9}://[^\s/:@]{1,200}:([^\s@]{1,200})[ \t]+[^\s@=:/]{1,200}@"),
    (("proxy",), r"proxy\w{0,9}[ \t]*[=:][ \t]*[\"']?[^\s/:@\"']{1,200}:(?!//)([^\s]{1,500})@"),
    (
        ("pas", "secret", "token", "key", "auth", "activation"),
        rf"{_NAME}\\?[\"']?[ \t]*[=:][ \t]*(?:\[[ \t]*)?(?:{_QUOTED}|((?:bearer |basic )?[^\s\"'{{|>][^\s\"']*))"
        rf"|(?<!\S)--?[\w-]{{0,40}}{_NAME}[ \t]+(?:{_QUOTED}|([^\s\"'-][^\s\"']*))",
    ),
    # A line that sets nothing else: all of its value, whatever quotes and blanks are in it.
    (
        ("pas", "secret", "token"),
        r"^[ \t]*[\w-]{0,40}(?:password|secret|token)(?:[ \t]+=[ \t]*|:[ \t]+)(?![|>{\[\s])"
        r"(?:\"\"\"|'''|[\"'])?([^\r\n]{0,2000}[^\s\"'])",
    ),
    # A value on the line below its name: in a list, a YAML block or a TOML string of several lines.
    (
        ("pas", "secret", "token", "key", "auth"),
        rf"{_NAME}[\"']?[ \t]*[=:][ \t]*(?:(?:[|>][-+]?|\[|\"\"\"|''')\r?\n[ \t]*|\r?\n[ \t]*- )[\"']?([^\r\n\"']+)",
    ),
    (('",', "',"), rf"{_NAME}[\"']?[ \t]*[=:][ \t]*\[[^,\]\n]{{1,2000}},[ \t]*([^\]\n]+)"),  # the rest of a list
    (("pas", "token"), r"(?:password|token):[ \t]*\r?\n[ \t]+[\"']?([^\s\"'#:-][^\s\"':]*)[\"']?\r?$"),
    (("login ",), r"\blogin[ \t]+\S{1,200}\s+password[ \t]+(\S+)"),
    (("securestring",), r"convertto-securestring[ \t]+(?:-string[ \t]+)?[\"']([^\"'\n]+)"),
    (("bearer ", "basic "), r"\b(?:bearer|basic) ((?=[a-z]*[^a-z\s])[\w.~+/=-]{12,})"),
    (("login ",), r"\blogin (?:[^\r\n]{0,200} )?-p[ =][\"']?([^\s\"']+)"),
    (("aws_",), r"\baws_(?:secret_access_key|session_token)[ \t]+[\"']?([^\s\"'=:][^\s\"']*)"),
    (("-u ", "--user", "--creds"), r"(?<!\S)(?:-u|--user|--creds)[ =][\"']?[^\s:]{1,200}:([^\s\"']+)"),
    (("sig", "credential"), r"[?&](?:sig|signature|x-amz-signature|x-amz-credential)=([^\s&\"']+)"),
)
# Base64 may hold anything: a private key, or user data with a password in it. A certificate is public.
_BASE64 = r"(?m)^[-+ \t]*([A-Za-z0-9+/]{60,}=*)\r?$|(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{120,}=*)"
_CERTIFICATE = "LS0tLS1CRUdJTiBDRVJU"


@lru_cache(maxsize=16)
def secrets_in(text: str) -> list[str]:
    """The longest first, so that one which holds another is masked whole."""
    return sorted({text[start:end] for start, end in _spans(text)}, key=len, reverse=True)


def mask(text: str, known: Iterable[str] = (), keep_width: bool = False) -> str:
    """`known` are secrets seen elsewhere, which a message may quote with nothing to mark them."""
    parts, position = [], 0
    for start, end in sorted(_spans(text)):
        if end > position:
            start = max(start, position)
            parts += [text[position:start], "*" * (end - start) if keep_width else MASK]
            position = end
    text = "".join(parts) + text[position:]
    for secret in known:
        text = text.replace(secret, "*" * len(secret) if keep_width else MASK) if len(secret) > 3 else text
    return text


def mask_value(name: str, value: Any) -> Any:
    """A setting's value, which is secret as a whole if its name says so."""
    if isinstance(value, dict):
        return {key: mask_value(key, inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [mask_value(name, inner) for inner in value]
    if not isinstance(value, str) or not value:
        return value
    is_named_secret = re.search(rf"{_NAME}[\"']?$|(?:^|\.)headers?\.", name.lower())
    return MASK if is_named_secret else mask(value)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    lowered = text.lower()
    patterns = [f"(?im){pattern}" for cues, pattern in _PATTERNS if any(cue in lowered for cue in cues)]
    for pattern in patterns + [_BASE64] * (len(text) >= 60):
        for match in re.finditer(pattern, text):
            group = match.lastindex or 0
            if match[group] and match[group] not in ("true", "false") and not match[group].startswith(_CERTIFICATE):
                yield match.span(group)
