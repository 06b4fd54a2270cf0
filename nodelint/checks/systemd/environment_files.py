from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.checks.rule import rule
from nodelint.core.edits import Edit, Splice, WriteFile
from nodelint.core.findings import Finding, Fix, Severity
from nodelint.formats.env_file import NAME, EnvFile
from nodelint.models.node import Node


def _files(node: Node) -> Iterator[tuple[str, EnvFile]]:
    """Each readable environment file once, with the first unit that takes it."""
    seen = set()
    for unit in node.systemd.daemons.core:
        for parsed in node.systemd.environment(unit.name).files:
            if parsed.is_utf8 and parsed.file not in seen:
                seen.add(parsed.file)
                yield unit.name, parsed


@rule("environment-file-unusable", Severity.ERROR, os="linux")
def environment_file_unusable(node: Node) -> Iterator[Finding]:
    """A daemon's EnvironmentFile= is missing and nothing will write it, or it is not UTF-8.

    The service then fails before its program runs. With a leading `-` it starts, without the variables. A file that
    joining the cluster writes is no fault in an image.

    Source: https://www.freedesktop.org/software/systemd/man/252/systemd.exec.html
    """
    for unit in node.systemd.daemons.core:
        environment = node.systemd.environment(unit.name)
        for named in environment.named if unit.state == "loaded" else ():
            is_needed = not named.is_optional and not unit.conditions
            if named.is_absent and is_needed and "%" not in named.path and node.missing(named.path):
                yield Finding(
                    f"EnvironmentFile={named.path} of {unit.name} is missing and has no leading -, so the service "
                    "fails to start (Failed to load environment files)",
                    subject=f"{unit.name} {named.path}",
                    at=named.directive.span,
                    related=[(named.path, "does not exist")],
                    hint="Create the file, or write EnvironmentFile=-PATH if it may be absent.",
                )
        needed = {node.tree.resolve(named.path) for named in environment.named if not named.is_optional}
        for file in (parsed.file for parsed in environment.files if not parsed.is_utf8):
            yield Finding(
                f"the EnvironmentFile {file.path} of {unit.name} is {'UTF-16' if file.is_utf16 else 'not UTF-8'}, so "
                "systemd ignores all of its variables",
                subject=f"{unit.name} {file.path}",
                at=file.path,
                hint="Save it as UTF-8, with no byte order mark.",
                severity=Severity.ERROR if file.path in needed and not file.is_utf16 else Severity.WARNING,
            )


@rule("environment-file-export", Severity.WARNING, os="linux")
def environment_file_export(node: Node) -> Iterator[Finding]:
    """A line of an environment file starts with `export`, or with a byte order mark, and is ignored.

    The file looks like shell, but systemd takes all before the `=` for the name, and drops an invalid one.

    Fix safety: unsafe, since the variable starts to count.

    Source: https://www.freedesktop.org/software/systemd/man/252/systemd.exec.html
    """
    for unit, parsed in _files(node):
        variables, file = node.systemd.environment(unit).variables, parsed.file
        for assignment in (one for one in parsed.assignments if not one.is_valid):
            match = re.fullmatch(rf"(\ufeff)?((?:export|declare -x|set)\s+)?({NAME})", assignment.name)
            if not match or not assignment.value.text:
                continue
            if match[3] in variables and variables[match[3]].text == assignment.value.text:
                continue
            word = assignment.span.sub(0, len(match[2] or ""))
            cause = "the byte order mark" if match[1] else f"`{word.text.strip()}`"
            edit: Edit = WriteFile(file.path, file.data[len(file.mark) :]) if match[1] else Splice(word, "")
            yield Finding(
                f"{match[3]} in {file.path} is ignored because of {cause} before it, so {unit} never gets it",
                subject=f"{file.path} {match[3]}",
                at=assignment.span,
                fix=Fix(f"remove {cause}", [edit], restart=node.systemd.daemons.to_restart(unit)),
            )


@rule("environment-file-open-quote", Severity.WARNING, os="linux")
def environment_file_open_quote(node: Node) -> Iterator[Finding]:
    """A quote in an environment file is not closed where the value ends.

    A quoted value may span lines, so it takes in the assignments below it, up to the next quote or the file's end.

    Fix safety: unsafe, since the swallowed variables start to count.

    Source: https://www.freedesktop.org/software/systemd/man/252/systemd.exec.html
    """
    for unit, parsed in _files(node):
        for assignment in (one for one in parsed.assignments if one.open_quote or "\n" in one.span.text):
            span, quote = assignment.span, re.match(r"[^=]*=[ \t]*([\"'])", assignment.span.text)
            swallowed = re.search(r"(?<![\\\r])\r?\n([A-Z_][A-Z0-9_]*)=", span.text)
            if not quote or not assignment.is_valid or not (swallowed or assignment.open_quote):
                continue
            end = _end_of_value(span.text[: swallowed.start()] if swallowed else span.text)
            closing = [Splice(span.sub(end, end), quote[1])]
            yield Finding(
                f"the quote of {assignment.name} in {parsed.file.path} is never closed, so its value swallows "
                + (f"the line of {swallowed[1]}, which is lost" if swallowed else "the rest of the file"),
                subject=f"{parsed.file.path} {assignment.name}",
                at=span.sub(*quote.span(1)),
                fix=Fix("close the quote", closing, restart=node.systemd.daemons.to_restart(unit) if swallowed else ()),
            )


def _end_of_value(text: str) -> int:
    """Before the blank lines and comments at the end of the text."""
    lines = text.split("\n")
    while len(lines) > 1 and lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    return len("\n".join(lines).rstrip())


@rule("environment-file-line-lost", Severity.WARNING, os="linux")
def environment_file_line_lost(node: Node) -> Iterator[Finding]:
    """A line of an environment file reaches no variable.

    A value goes on in the next line only inside quotes, or after a backslash that is the line's very last character: a
    blank or a carriage return after it ends the value. Before systemd 254, a comment that ends in a backslash takes in
    the next line.

    Fix safety: unsafe, since the lost line starts to count. Only what follows a backslash is removed.

    Source: https://www.freedesktop.org/software/systemd/man/252/systemd.exec.html
    """
    for unit, parsed in _files(node):
        file, restart = parsed.file, node.systemd.daemons.to_restart(unit)
        lines = [*parsed.stray_lines, *(one.span for one in parsed.assignments if not one.is_valid)]
        flags = sorted((line for line in lines if line.text.lstrip("\"'").startswith("-")), key=lambda line: line.start)
        if flags:
            trims = [Splice(file.span(*end.span(1)), "") for end in re.finditer(r"\\([ \t\r]+)\n", file.text)]
            cause = "has a space or a carriage return after its backslash" if trims else "has no quote or backslash"
            yield Finding(
                f"{' '.join(line.text for line in flags[:3])} in {file.path} is lost and never reaches {unit}: the "
                f"line above {cause}, and so does not continue",
                subject=file.path,
                at=flags[0],
                fix=Fix("end the line at its backslash", trims, restart=restart) if trims else None,
                hint="" if trims else "Put quotes round the whole value.",
            )
        for line in parsed.swallowed:
            if name := re.match(f"({NAME})=", line.text):
                yield Finding(
                    f"{name[1]} in {file.path} is lost and never reaches {unit}: the comment above ends in a "
                    "backslash, and so takes in this line",
                    subject=f"{file.path} {name[1]}",
                    at=line,
                    hint="Remove the backslash from the comment.",
                )
