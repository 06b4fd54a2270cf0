"""Reads a batch file of cmd.exe for its `set` lines and plain commands. Nothing is ever run."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core import limits
from nodelint.core.source import Span
from nodelint.formats import traced, windows_line
from nodelint.formats.powershell.state import Call

_LONGEST_LINE = 8191  # cmd.exe's own limit


def read(text: Span, caller: Call, folder: str = "") -> list[Call]:
    """The programs that the text starts. Whatever stands under an `if` or a `for`, or after a `goto`, is uncertain."""
    variables, calls = dict(caller.environment), []
    depth, has_jumped = 0, False
    for number, line in enumerate(_lines(text)):
        is_conditional = bool(re.match(r"(?i)\s*@?(?:if|for)\b|\s*\)", line.text))
        is_certain = not (depth or has_jumped or is_conditional)
        has_jumped = has_jumped or bool(re.search(r"(?i)\bgoto\b", line.text))
        depth = max(0, depth + line.text.rstrip().endswith("(") - line.text.lstrip().startswith(")"))
        line = _expanded(line, variables, folder)
        assignment = re.search(r'(?i)(?:^|[\s(@])set\s+(/[ap]\s+)?(?:"(\w+)=(.*)"|(\w+)=(.*))', line.text)
        if assignment:
            value = line.sub(*assignment.span(3 if assignment[2] else 5))
            is_known = is_certain and not assignment[1]
            variables[(assignment[2] or assignment[4]).upper()] = value if is_known else traced.hole(line)
        elif not is_conditional and (words := _command(line)):
            branch = caller.branch if is_certain else (*caller.branch, -number)
            calls.append(Call(words[0], words[1:], line, dict(variables), branch, caller.folder))
    return calls


def _lines(text: Span) -> Iterator[Span]:
    for match in re.finditer(r"(?:[^\r\n]*\^\r?\n)*[^\r\n]+", text.text):
        line = text.sub(*match.span())
        if not re.match(r"(?i)\s*(?:@?rem\b|:|@?echo\b)", line.text):
            yield line


def _expanded(line: Span, variables: dict[str, Span], folder: str) -> Span:
    parts, position = [], 0
    for match in re.finditer(r"\^\r?\n|%~dp0|%[*1-9](?![\w%])|(?<=%)%", line.text):
        own = line.sub(*match.span())
        meant = {"%~dp0": f"{folder}\\", "%": ""}.get(match[0], "" if match[0].startswith("^") else traced.HOLE)
        parts += [traced.Part(line.sub(position, match.start())), traced.Part(traced.computed(meant, own))]
        position = match.end()
    result = windows_line.expand(traced.compose([*parts, traced.Part(line.sub(position))]), variables.get)
    is_traceable = len(result.text) <= _LONGEST_LINE and traced.depth(result) < limits.NESTING.most
    return result if is_traceable else traced.hole(line)


def _command(line: Span) -> list[Span]:
    """Up to the first redirection or further command, and without the carets that escape a character."""
    match = re.match(r'(?i)\s*@?(?:call\s+)?((?:"[^"]*"|\^.|(?! [12]>)[^<>|&^])*)', line.text)
    command = line.sub(*match.span(1)) if match else line
    pieces = (piece.span(1 if piece[1] else 0) for piece in re.finditer(r'"[^"]*"|\^(.)|[^^"]+|"', command.text))
    return windows_line.split_command(traced.compose([traced.Part(command.sub(*piece)) for piece in pieces]))
