"""Finds an edit inside a script's loop, or inside a function or a variable that serves other callers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.edits import Edit, Splice
from nodelint.core.items import ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.formats.powershell.syntax import parse
from nodelint.formats.shell.syntax import split
from nodelint.formats.windows_user_data import scripts

if TYPE_CHECKING:
    from nodelint.formats.powershell.scanner import Syntax

_MAY_HAVE_ONE = r"(?im)\b(?:function|filter|foreach)\b|^\s*(?:for|while)\b|\(\s*\)\s*[{(]|\|\s*%|[$@]\{?\w"
# Comments, and messages with no command in them.
_NO_CODE = r"""<#[\s\S]*?#>|(?<!\S)#.*|\b(?:echo|Write-\w+)[ \t]+(?:'[^'\n]*'|"[^"(`\n]*")"""
# These hand a command line on to the program that it names.
_STARTERS = {"nssm.exe", "sc.exe", "cmd.exe", "powershell.exe", "pwsh.exe"}


class _Body(NamedTuple):
    function: str  # empty for a loop
    span: Span


class _Variable(NamedTuple):
    name: str
    span: Span  # an assignment


class _Script(NamedTuple):
    bodies: list[_Body]
    variables: list[_Variable]
    commands: list[tuple[str, str]]  # each program, with the text that runs it


def shared_code_at(edits: Sequence[Edit], is_windows: bool) -> str:
    """What an edit lies in, such as "the function Add-Daemon"; empty if each serves one caller."""
    edited = [span for edit in edits if isinstance(edit, Splice) for span in edit.span.layers]
    for source in dict.fromkeys(span.source for span in edited):
        if not re.search(_MAY_HAVE_ONE, source.text):
            continue
        with suppress(ParseError):  # Such a layer is no script, or else no model has read it.
            script = _powershell(source) if is_windows else _shell(source)
            for function, body in _shared(script.bodies):
                if _is_edited(body, edited):
                    return f"the function {function}" if function else "a loop"
            for name, assignment in script.variables:
                if _is_edited(assignment, edited) and len(_programs_given(name, script)) > 1:
                    return f"the variable {name}"
    return ""


def _is_edited(code: Span, edited: Sequence[Span]) -> bool:
    return any(_holds(layer, span) for layer in code.layers for span in edited)


def _programs_given(variable: str, script: _Script) -> set[str]:
    """Also through the variables that are made from it."""
    names = {variable.lower()}
    while more := {name.lower() for name, span in script.variables if names & _used_in(span.text)} - names:
        names |= more
    return {program for program, text in script.commands if names & _used_in(text)}


def _used_in(text: str) -> set[str]:
    return set(re.findall(r"[$@]\{?(?:script:|global:)?(\w+)", text.lower()))


def _shared(bodies: list[_Body]) -> list[_Body]:
    """Loops, and functions but for those with exactly one call that is not in shared code itself."""
    shared = [body for body in bodies if not body.function]
    waiting = {body.function: _calls(body) for body in {one.function: one for one in bodies if one.function}.values()}
    while names := [
        name
        for name, calls in waiting.items()
        if len(calls) != 1 or any(_holds(body.span, calls[0]) for body in shared)
    ]:
        shared += [body for body in bodies if body.function in names]
        waiting = {name: calls for name, calls in waiting.items() if name not in names}
    return shared


def _calls(body: _Body) -> list[Span]:
    name, source = re.escape(body.function), body.span.source
    no_call = rf"{_NO_CODE}|\b(?:function|filter)\s+(?:\w+:)?{name}(?![\w-])|(?<![\w-]){name}[ \t]*\([ \t]*\)"
    found = re.finditer(rf"(?im){no_call}|(?<![\w$./\\-])({name})(?![\w./\\=-])", source.text)
    return [source.span(*match.span()) for match in found if match[1]]


def _holds(outer: Span, inner: Span) -> bool:
    return outer.source is inner.source and outer.start <= inner.start and inner.end <= outer.end


def _shell(source: Source) -> _Script:
    script, commands = _Script([], [], []), split(source)
    # What prints, tests or copies a value does not run with it.
    no_programs = {*table("systemd/plain_steps")["programs"], "export", "local", *(one.function for one in commands)}
    for command in commands:
        words = [word.span for word in command.words]
        spans = [*words, *(redirect.target.span for redirect in command.redirects)]
        whole = source.span(min(span.start for span in spans), max(span.end for span in spans))
        if command.loops & {"for", "while"}:
            script.bodies.append(_Body("", whole))
        if command.function:
            script.bodies.append(_Body(command.function, whole))
        assignments = {word: match[1] for word in words if (match := re.match(r"(\w+)\+?=", word.text))}
        script.variables.extend(_Variable(name, word) for word, name in assignments.items())
        called = (word.text.strip("\"'") for word in words if word not in assignments)
        program = next((one.rpartition("/")[2] for one in called if one not in ("sudo", "exec", "nohup")), "")
        if program and program not in no_programs:
            script.commands.append((program, " ".join(word.text for word in words)))
    return script


def _powershell(source: Source) -> _Script:
    script, commands = _Script([], [], []), []
    waiting: list[Syntax] = [parse(one) for one in scripts(source)]
    while waiting:
        syntax = waiting.pop()
        waiting += syntax.parts
        text = syntax.span.text
        if syntax.kind == "function":
            script.bodies.append(_Body(syntax.name, syntax.span))
        elif syntax.kind == "foreach":
            script.bodies.append(_Body("", syntax.parts[-1].span))
        # `while` is left out: start scripts use it to start one daemon again and again.
        elif syntax.kind in ("loop", "command") and re.match(r"(?i)for\s*\(|foreach\b|%\s*\{", text):
            script.bodies.append(_Body("", syntax.span))
        elif syntax.kind == "assignment" and (name := re.search(r"\$(?:\w+:)?(\w+)", syntax.parts[0].span.text)):
            script.variables.append(_Variable(name[1], syntax.span))
        elif syntax.kind == "command":
            commands.append(text)
    values = {name.lower(): span.text for name, span in script.variables}
    for text in commands:
        called = re.match(r"[&.]\s*\$(\w+)", text)
        named = values.get(called[1].lower(), "") if called else text
        programs = set(re.findall(r"[\w-]+\.exe\b", named.lower())) - _STARTERS
        script.commands.extend((program, text) for program in programs if len(programs) == 1)
    return script
