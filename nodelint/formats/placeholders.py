"""Terraform, Jinja, Go and CloudFormation templates, read as the text that they will most plainly become."""

from __future__ import annotations

import re
from typing import NamedTuple

from nodelint.core.layers import Builder, read_only
from nodelint.core.source import Source
from nodelint.core.unknown import UNKNOWN_TEXT

_BRACES = r"\{(?:[^{}]|\{[^{}]{0,500}\}){0,2000}\}"
_GO = r"\{\{(?:[^{}]|\{[^{}]{0,500}\}){1,2000}\}\}"
_TERRAFORM = r"\$\$(?=\{)|%%(?=\{)|%\{~?\s*(?:if|else|endif|for|endfor)\b[^}]{0,2000}\}|\$" + _BRACES
_ANY = _TERRAFORM + r"|\{%[^%]{1,2000}%\}|" + _GO
_DIRECTIVE = r"(?:%\{~?|\{%[-+]?|\{\{-?)\s*(if|for|range|with|else|elif|endif|endfor|end|set)\b"


class Rendered(NamedTuple):
    text: Source  # with UNKNOWN_TEXT for each value, the first branch of each condition, and each loop once
    partial: bool  # whole lines may be there, or not, that this text does not show


def render(source: Source, go_only: bool = False) -> Rendered:
    text = source.text
    found = list(re.finditer(_GO if go_only else _ANY, text))
    if not found:
        return Rendered(source, False)
    shell_variables = set(re.findall(r"(?m)(?:^[ \t]*|export )(\w+)=", text))
    builder, branches = Builder(), _Branches()
    position, partial = 0, False
    for match in found:
        start, end = match.span()
        if match[0].startswith("${") and match[0][2:-1] in shell_variables and not _assigns_itself(match):
            continue
        directive, line = re.match(_DIRECTIVE, match[0]), _line_of(match)
        if branches.is_taken:
            builder.copy(source.span(position, max(position, line[0] if line else start)))
            if match[0] in ("$$", "%%"):
                builder.add(match[0][0], source.span(start, end), read_only)
            elif not directive and not line:
                builder.add(UNKNOWN_TEXT, source.span(start, end), read_only)
        if directive:
            branches.follow(directive[1])
        position, partial = line[1] if line else end, partial or bool(directive or line)
    builder.copy(source.span(position))
    return Rendered(builder.build(), partial)


def quote_unknown(source: Source) -> Source:
    """TOML or JSON with quotes around each unknown value that has none, so that it parses."""
    if UNKNOWN_TEXT not in source.text:
        return source
    builder, position = Builder(), 0
    kept = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#.*|^[ \t]*\[.*|^[ \t]*[\w.-]+(?=[ \t]*=)"""
    for token in re.finditer(rf"(?m){kept}|([\w.+-]+)", source.text):
        if token[1] and UNKNOWN_TEXT in token[1]:
            builder.copy(source.span(position, token.start()))
            builder.add(f'"{token[1]}"', source.span(*token.span()), read_only)
            position = token.end()
    builder.copy(source.span(position))
    return builder.build()


def _assigns_itself(match: re.Match[str]) -> bool:
    """`NAME=${NAME}` hands a template's value to the shell."""
    return (
        match.string[max(0, match.start() - len(match[0])) : match.start()].rstrip("\"'").endswith(f"{match[0][2:-1]}=")
    )


def _line_of(match: re.Match[str]) -> tuple[int, int] | None:
    """The bounds of the line, if nothing else stands on it."""
    after = re.compile(r"[ \t]*(?:\r?\n|\Z)").match(match.string, match.end())
    start = match.string.rfind("\n", 0, match.start()) + 1 if after else 0
    return (start, after.end()) if after and not match.string[start : match.start()].strip() else None


class _Branches:
    def __init__(self) -> None:
        self._depth = 0
        self._left_at: int | None = None  # the depth of the outermost `else` that is open

    @property
    def is_taken(self) -> bool:
        return self._left_at is None

    def follow(self, keyword: str) -> None:
        if keyword in ("else", "elif"):
            self._left_at = self._depth if self._left_at is None else self._left_at
        elif keyword.startswith("end"):
            self._left_at = None if self._left_at == self._depth else self._left_at
            self._depth -= 1
        elif keyword != "set":
            self._depth += 1
