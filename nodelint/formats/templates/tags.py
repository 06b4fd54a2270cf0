"""Finds the tags of a template, in every syntax at once, since a file seldom says which program renders it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Flag, auto

from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span


class Syntax(Flag):
    BRACES = auto()  # Jinja and Go
    DOLLARS = auto()  # Terraform, CloudFormation, envsubst and clusterctl
    MARKS = auto()  # @@NAME@@, __NAME__, <NAME>, and $NAME as a whole value


class Tag(NamedTuple):
    """`role` is value, escape, silent, if, loop, definition, section, elif, else or end."""

    span: Span
    role: str
    expression: str = ""  # without the keyword

    @property
    def is_directive(self) -> bool:
        return self.role not in ("value", "escape")


_STRING = r'"(?:[^"\\\n]|\\.){0,500}"'
_NESTED = r"\{(?:[^{}]|\{[^{}]{0,500}\}){0,500}\}"
_JINJA_KEYWORDS = (
    r"(?:end)?(?:if|for|set|macro|call|filter|block|with|raw|autoescape)|elif|else|"
    r"include|import|from|extends|do|break|continue"
)
_PATTERNS = {
    Syntax.BRACES: (
        r"\{\{-? ?/\*(?:(?!\{\{-? ?/\*)[\s\S]){0,20000}?\*/ ?-?\}\}",
        r"(?<![$\\])\{#(?:(?!\{#)[\s\S]){0,20000}?#\}",
        # A filter may make anything of the text in it.
        r"\{%[-+]?\s*filter\b(?:(?!\{%[-+]?\s*filter\b)[\s\S]){0,20000}?\{%[-+]?\s*endfilter\s*[-+]?%\}",
        rf"\{{%[-+]?\s*(?:{_JINJA_KEYWORDS})\b(?:(?!\{{%)[\s\S]){{0,4000}}?%\}}",
        r"\{\{-?\s*`[^`]{0,20000}`\s*-?\}\}",
        r"""\{\{-?\s*(?:"[^"\n]{0,200}"|'[^'\n]{0,200}')\s*-?\}\}""",
        rf"\{{\{{(?!\{{)(?:[^{{}}]|{_NESTED}){{1,2000}}\}}\}}",
        rf'\{{\{{(?:[^{{}}"]|{_STRING}){{1,2000}}\}}\}}',
    ),
    Syntax.DOLLARS: (
        r"\$\$(?=\{)|%%(?=\{)",
        rf"%\{{~?\s*(?:if|else|endif|for|endfor)\b(?:[^{{}}]|{_NESTED}){{0,2000}}\}}",
        rf"\$\{{(?![#!@*?\d])(?:[^{{}}]|{_NESTED}){{1,2000}}\}}",
    ),
    Syntax.MARKS: (
        r"@@\w{1,80}@@|%%\w{1,80}%%|(?<!\w)@[A-Z][A-Z0-9_]{1,80}@|(?<![A-Za-z0-9])__[A-Z][A-Z0-9_]{0,80}__",
        r"""(?<=[\s"'=:/,\[])<[A-Za-z][\w.-]{1,60}(?: [\w.-]{1,30}){0,5}>""",
        r"""(?:(?<=[:=] )|(?<=[:=] ["']))\$[A-Z][A-Z0-9_]{1,80}(?=["']?,?[ \t]*\r?$)""",
    ),
}
_ROLES = {
    **dict.fromkeys(("if", "with"), "if"),
    **dict.fromkeys(("for", "range"), "loop"),
    **dict.fromkeys(("define", "macro", "call"), "definition"),
    **dict.fromkeys(("block", "filter", "raw", "autoescape"), "section"),
    **dict.fromkeys(("import", "from", "extends", "do", "break", "continue", "fail"), "silent"),
    "elif": "elif",
    "else": "else",
    "end": "end",
}


def tags_of(source: Source, syntax: Syntax) -> Iterator[Tag]:
    pattern = "|".join(one for family, patterns in _PATTERNS.items() if family & syntax for one in patterns)
    for match in re.finditer(pattern, source.text, re.MULTILINE):
        yield Tag(source.span(*match.span()), *_meaning(match[0]))


def _meaning(text: str) -> tuple[str, str]:
    if text in ("$$", "%%"):
        return "escape", ""
    if not text.startswith(("{", "%{")):
        return "value", text
    inside = text[2 : -1 if text.startswith("%{") else -2].strip("-+~").strip()
    if text.startswith("{#") or inside.startswith("/*"):
        return "silent", ""
    keyword = re.split(r"(?![a-z])", inside, maxsplit=1)[0]
    rest = inside[len(keyword) :].strip()
    if keyword == "else" and (further := re.match(r"(?:if|with)\b", rest)):
        return "elif", rest[further.end() :].strip()
    if text.startswith("{{"):
        return _meaning_in_go(inside, keyword, rest)
    if keyword == "set":
        return "silent" if "=" in rest.partition("|")[0] else "definition", rest
    if keyword == "filter" and rest.endswith("endfilter"):
        return "value", rest
    if keyword == "with":
        return "section", rest
    return "end" if keyword.startswith("end") else _ROLES.get(keyword, "value"), rest


def _meaning_in_go(inside: str, keyword: str, rest: str) -> tuple[str, str]:
    """Or in Jinja, where `{{ block }}` and `{{ range(3) | list }}` are values."""
    if re.match(r"\$\w*\s*:?=", inside) or re.fullmatch(r"""(["']),\s?\1 if not loop\.last(?: else \W+)?""", inside):
        return "silent", ""
    takes_argument = keyword in ("if", "with", "range", "define", "block", "fail")
    if inside in ("else", "end", "break", "continue") or (takes_argument and re.match(r"[a-z]+\s+[^|~+\s]", inside)):
        return _ROLES[keyword], rest
    return ("if", rest) if inside.startswith("if(") else ("value", inside)
