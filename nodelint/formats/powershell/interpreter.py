"""Follows a script's statements. Where a condition is unknown, both ways are followed."""

from __future__ import annotations

import ntpath
import re
from collections.abc import Sequence
from functools import partial

from nodelint.core.items import ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import traced
from nodelint.formats.powershell import arguments, syntax, values
from nodelint.formats.powershell.arguments import Argument
from nodelint.formats.powershell.commands import Commands
from nodelint.formats.powershell.errors import NoCallOperator
from nodelint.formats.powershell.scanner import Syntax
from nodelint.formats.powershell.state import UNCALLED, Call, Save, Slip, State, Surroundings, TooLong
from nodelint.formats.powershell.values import Value

_DEEPEST_CALL = 12
# Such a script is for PowerShell 7, or does not have the encodings and aliases that Windows PowerShell starts with.
_CHANGES_DEFAULTS = (
    r"(?i)\A#!.*pwsh|#requires +-(?:version +[6-9]|psedition +core)|PSDefaultParameterValues|alias\b.{0,40}\bsc\b"
)
# Its default is the release that was new when the script was written, and every caller gives its own.
_VERSION_PARAMETER = r"(kube\w*|k8s_?)(version|release)"


class Reading(NamedTuple):
    calls: list[Call]
    written: dict[str, Span]  # the files that the script writes, by `state.file_key`
    faults: list[ParseError]  # what could not be read
    saves: Sequence[Save] = ()
    slips: Sequence[Slip] = ()


def read(text: Span, surroundings: Surroundings, path: str = "", words: Sequence[Span] | None = None) -> Reading:
    """`words` are the script's arguments. Without them any caller is possible, and so is a call of any function."""
    reader = _Interpreter(State(surroundings))
    given = [Argument(word, word, word.text[1:].lower() if _is_parameter(word) else "") for word in words or ()]
    try:
        reader.is_caller_known = words is not None
        reader.run_script(text, path, given, shares_scope=True)
        if words is None:
            reader.run_uncalled_functions()
    except (TooLong, RecursionError):
        return Reading([], {}, [ParseError("the script does too much to be followed", text.before)])
    state = reader.state
    if re.search(_CHANGES_DEFAULTS, text.text):
        return Reading(state.calls, state.texts("file:"), reader.faults)
    return Reading(state.calls, state.texts("file:"), reader.faults, state.saves, state.slips)


def _is_parameter(word: Span) -> bool:
    return word.text.startswith("-") and word.text[1:].isidentifier()


class _Interpreter(Commands):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.faults: list[ParseError] = []
        self.is_caller_known = True
        self._running: list[Span] = []
        self._called: set[Span] = set()

    def run_script(self, text: Span, path: str, given: Sequence[Argument], shares_scope: bool) -> list[Value]:
        self.state.spend(len(text.text) // 20)
        try:
            body = syntax.parse(text)
        except ParseError as error:
            is_sure = traced.is_known(text) or isinstance(error, NoCallOperator)
            self.faults.append(error if is_sure else ParseError(str(error), error.span))
            return [traced.hole(text)]
        outer_root = self.state.get("psscriptroot", text)
        if path:
            self.state.set("psscriptroot", traced.computed(ntpath.dirname(path)))
        output = self.run_body(body, given, shares_scope)
        self.state.set("psscriptroot", outer_root)
        if path:
            self.state.leaving = ""
        return output

    def run_uncalled_functions(self) -> None:
        self.state.branch = (UNCALLED,)
        for body in list(self.functions.values()):
            if body.span not in self._called:
                self.is_caller_known = False
                self.state.fork(partial(self.run_body, body, ()), list, body.span)

    def run_body(self, body: Syntax, given: Sequence[Argument], shares_scope: bool = False) -> list[Value]:
        if body.span in self._running or len(self._running) > _DEEPEST_CALL:
            return [traced.hole(body.span)]
        self._running.append(body.span)
        self._called.add(body.span)
        if shares_scope:
            output = self._run_with(body, given)
        else:
            with self.state.scope():
                output = self._run_with(body, given)
        self._running.pop()
        if self.state.leaving not in ("exit", "throw"):
            self.state.leaving = ""
        return output

    def _run_with(self, body: Syntax, given: Sequence[Argument]) -> list[Value]:
        declared = [one for statement in body.parts if statement.kind == "param" for one in statement.parts]
        names = [one.parts[0].name for one in declared if one.name != "switch"]
        bound = arguments.bind(given, names, [one.parts[0].name for one in declared if one.name == "switch"])
        is_caller_known, self.is_caller_known = self.is_caller_known, True
        if given or not self._running[1:]:
            self.state.set("args", bound["args"] if declared else [word for one in given for word in one.words])
        for one in declared:
            name = one.parts[0].name
            absent = None if is_caller_known else traced.hole(one.span)
            has_default = one.parts[1:] and (is_caller_known or not re.fullmatch(_VERSION_PARAMETER, name))
            value = bound[name] if name in bound else self.value(one.parts[1]) if has_default else absent
            self.state.set(name, self.converted(one.name, value, one.span))
        return self.run_block(body)

    def run_block(self, block: Syntax) -> list[Value]:
        return self._run_statements(block.parts)

    def _run_statements(self, statements: Sequence[Syntax]) -> list[Value]:
        output: list[Value] = []
        for index, statement in enumerate(statements):
            output += self.output(statement)
            leaving = self.state.leaving
            if leaving.startswith("maybe "):
                rest = self.state.fork(partial(self._run_statements, statements[index + 1 :]), list, statement.span)
                self.state.leaving = leaving
                return output + rest
            if leaving:
                break
        return output

    def output(self, statement: Syntax) -> list[Value]:
        self.state.spend()
        if self.is_expression(statement):
            value = self.value(statement)
            return [] if statement.kind == "assignment" else values.items(value)
        run = getattr(self, f"_run_{statement.kind}", None)
        output: list[Value] = run(statement) if run else []
        return output

    def _run_block(self, node: Syntax) -> list[Value]:
        return self.run_block(node)

    def _run_command(self, node: Syntax) -> list[Value]:
        return self.pipeline([node])

    def _run_pipeline(self, node: Syntax) -> list[Value]:
        return self.pipeline(node.parts)

    def _run_chain(self, node: Syntax) -> list[Value]:
        return self.output(node.parts[0]) + self._maybe(node.parts[1])

    def _run_function(self, node: Syntax) -> list[Value]:
        self.functions[node.name] = node.parts[0]
        return []

    def _run_leave(self, node: Syntax) -> list[Value]:
        output = self.output(node.parts[0]) if node.parts else []
        self.state.leaving = node.name
        return output if node.name == "return" else []

    def _run_if(self, node: Syntax) -> list[Value]:
        if len(node.parts) < 2:
            return self.output(node.parts[0]) if node.parts else []
        taken, other = partial(self.output, node.parts[1]), partial(self._run_if, node._replace(parts=node.parts[2:]))
        holds = values.truth(self.value(node.parts[0]))
        if holds is None:
            return self.state.fork(taken, other, node.parts[0].span)
        return taken() if holds else other()

    def _run_try(self, node: Syntax) -> list[Value]:
        """A handler is not followed: it says what happens when the start has failed."""
        output = self.output(node.parts[0])
        leaving, self.state.leaving = self.state.leaving, ""
        for block in (part for part in node.parts[1:] if part.name == "finally"):
            output += self.run_block(block)
        self.state.leaving = self.state.leaving or leaving
        return output

    def _run_loop(self, node: Syntax) -> list[Value]:
        header = node.parts[0]
        condition = values.truth(self.value(header)) if len(header.parts) == 1 else None
        if len(header.parts) > 1:
            self._value_of_subexpression(header)
        if condition is False and not node.span.text.lower().startswith("do"):
            return []
        is_endless = condition and header.parts[0].name == "true"
        output = self.output(node.parts[1]) if is_endless else self._maybe(node.parts[1])
        self._end_loop()
        return output

    def _run_foreach(self, node: Syntax) -> list[Value]:
        variable, source, body = node.parts
        output: list[Value] = []
        is_certain = True
        for item in values.items(self.value(source)):
            self._store(variable, item)
            output += self.output(body) if is_certain and not values.is_opaque(item) else self._maybe(body)
            leaving = self.state.leaving
            if leaving and not leaving.startswith("maybe ") and leaving != "continue":
                break
            is_certain = is_certain and (not leaving or leaving.endswith("continue"))
            self._end_loop()
        self._end_loop()
        return output

    def _run_switch(self, node: Syntax) -> list[Value]:
        subject, labels, blocks = values.plain(self.value(node.parts[0])), node.parts[1::2], node.parts[2::2]
        names = [values.plain(self.value(label)) for label in labels]
        if subject is None or None in names or node.name:
            output = [value for block in blocks for value in self._maybe(block)]
        else:
            by_label = {(name or "").lower(): block for name, block in zip(names, blocks)}
            chosen = by_label.get(subject.lower()) or by_label.get("default")
            output = self.output(chosen) if chosen else []
        self._end_loop()
        return output

    def _maybe(self, node: Syntax) -> list[Value]:
        return self.state.fork(partial(self.output, node), list, node.span)

    def _end_loop(self) -> None:
        if self.state.leaving.endswith(("break", "continue")):
            self.state.leaving = ""
