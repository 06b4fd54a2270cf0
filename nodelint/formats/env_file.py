"""The files that `EnvironmentFile=` names. They look like shell, but systemd expands nothing and knows no `export`."""

from __future__ import annotations

import re

from nodelint.core.layers import Builder, Encoded, Escape
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span

NAME = r"[A-Za-z_][A-Za-z0-9_]*"


class Assignment(NamedTuple):
    name: str  # all that stands before the `=`, so perhaps `export A`
    value: Span  # unquoted
    span: Span  # all of it
    open_quote: Span | None = None  # never closed, so the value takes the rest of the file

    @property
    def is_valid(self) -> bool:
        return self.name.isascii() and self.name.isidentifier()


class EnvFile(NamedTuple):
    file: File
    assignments: list[Assignment]  # the invalid ones too
    stray_lines: list[Span]  # with no `=`
    swallowed: list[Span]  # lines that a comment takes in, because it ends in a backslash

    @property
    def is_utf8(self) -> bool:
        """If not, systemd takes nothing from the file."""
        texts = (assignment.span.text for assignment in self.assignments)
        return not self.file.is_utf16 and not any(re.search("[\udc80-\udcff]", text) for text in texts)


def parse(file: File, comments_continue: bool = True) -> EnvFile:
    """`comments_continue` holds before systemd 254."""
    parsed = EnvFile(file, [], [], [])
    line_start, key = re.compile(r"[^ \t\r\n]"), re.compile(r".[^=\r\n]*")
    comment = r"(?s)(?:[^\\\r\n]+|\\.?)*" if comments_continue else r"[^\r\n]*"
    text, position = file.text, 0
    while first := line_start.search(text, position):
        # systemd does not know the byte order mark here, and takes it for a part of the first name.
        mark = "\ufeff" if file.mark and "\n" not in text[: first.start()] and position == 0 else ""
        is_comment = first[0] in "#;"
        match = (re.compile(comment) if is_comment else key).match(text, first.start())
        assert match
        position = match.end()
        if is_comment:
            lines = re.finditer(r"\n[ \t]*([^\s#;][^\r\n]*)", match[0])
            parsed.swallowed.extend(file.span(*match.span()).sub(*line.span(1)) for line in lines)
        elif text.startswith("=", position):
            value, position, open_quote = _value(file, position + 1)
            span = file.span(match.start(), position)
            parsed.assignments.append(Assignment(mark + match[0].rstrip(" \t"), value, span, open_quote))
        else:
            parsed.stray_lines.append(file.span(*match.span()))
    return parsed


def quote(value: str) -> str:
    """A value as it must stand after the `=`, in a form that a shell reads the same way."""
    return f'"{_in_double_quotes(value)}"' if re.search(r"""[\s"'\\$`]""", value) else value


def _value(file: File, position: int) -> tuple[Span, int, Span | None]:
    """The value, where it ends, and its open quote."""
    text = file.text
    if plain := re.compile(r"""[^\s"'\\]*(?=[\r\n]|\Z)""").match(text, position):
        return Encoded(plain[0], file.span(*plain.span()), quote).span(), plain.end(), None
    builder = Builder()
    quoted = re.compile(r"""(?s)[ \t]*(?:'([^']*)('?)|"((?:[^"\\]+|\\.?)*)("?))""")
    while match := quoted.match(text, position):
        position, group = match.end(), 1 if match[1] is not None else 3
        inside = file.span(*match.span(group))
        if group == 1:
            builder.copy(inside, lambda text: text.replace("'", "'\"'\"'"))
        else:
            _add_unescaped(builder, inside, r'\\["\\`$\n]|\\\Z', _in_double_quotes)
        if not match[group + 1]:
            return builder.build().span(), position, file.span(inside.start - 1, inside.start)
    rest = re.compile(r"(?s)[ \t]*((?:[^\\\r\n]+|\\.?)*)").match(text, position)
    assert rest
    bare = rest[1].rstrip(" \t")
    if bare != rest[1] and (len(bare) - len(bare.rstrip("\\"))) % 2:
        bare = rest[1][: len(bare) + 1]
    if bare or not builder.length:
        _add_unescaped(builder, file.span(rest.start(1), rest.start(1) + len(bare)), r"(?s)\\.?", _unquoted)
    return builder.build().span(), rest.end(), None


def _add_unescaped(builder: Builder, span: Span, sequences: str, escape: Escape) -> None:
    position = 0
    for match in re.finditer(sequences, span.text):
        builder.copy(span.sub(position, match.start()), escape)
        if match[0][1:] not in ("", "\n", "\r"):
            builder.add(match[0][1:], span.sub(*match.span()), escape)
        position = match.end()
    builder.copy(span.sub(position), escape)


def _in_double_quotes(text: str) -> str:
    return re.sub(r'["\\`$]', r"\\\g<0>", text)


def _unquoted(text: str) -> str:
    return text.replace("\\", "\\\\")
