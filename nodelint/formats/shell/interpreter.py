"""Goes through a script statement by statement, into its functions, loops and inner shells."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile

from nodelint.core import limits
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.core.words import Word
from nodelint.formats.shell import assignments, conditions
from nodelint.formats.shell.command import Command, Condition, Spread, unwrapped
from nodelint.formats.shell.conditions import PRESUMED, Status
from nodelint.formats.shell.expansion import Allowance, Expander
from nodelint.formats.shell.flow import Flow, Jump
from nodelint.formats.shell.output import NOTHING, concatenated, leaves_input, printed, text_of
from nodelint.formats.shell.streams import InnerScript, Input, inner_script, redirected
from nodelint.formats.shell.syntax import parse
from nodelint.formats.shell.tree import Block, RawCommand, RawWord, Statement
from nodelint.formats.shell.variables import ARGUMENTS, UNKNOWN, Variable, Variables

# How many commands loops and repeated calls may add. Beyond that, each is read once more, with unknown values.
_MOST_REPEATS = 5_000
_CHARACTERS_PER_REPEAT = 200
# A variable with a default is a parameter of the script, and its other values count too.
_PARAMETER = r"""(?<!\w)(\w+)=["']?\$\{\w+:?-|\$\{(\w+):?="""


def read_script(source: Source, arguments: Sequence[Word] | None, takes_defaults: bool) -> list[Command]:
    reading = _Reading(source.text)
    shell = _Shell(reading, Variables({}, takes_defaults))
    shell.read(source, UNKNOWN.words if arguments is None else arguments, _Context(Command((), source.span()), Input()))
    return reading.commands


def read_command(command: Command) -> list[Command]:
    """The command, and those of the script that it is given."""
    reading = _Reading(" ".join(word.text for word in command.words))
    _Shell(reading, Variables({}, False)).execute(command, _Context(command, Input()), 0)
    return reading.commands


class _Reading:
    """What a script and the shells that it starts have in common."""

    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self.allowance = Allowance()
        # Enough to read each statement once, and then the repeats.
        self.repeats_left = sum(map(text.count, "\n;|&(`")) + len(text) // _CHARACTERS_PER_REPEAT + _MOST_REPEATS


class _Context(NamedTuple):
    caller: Command  # says whether what runs here is certain, in a loop, or in the background
    input: Input
    depth: int = 0

    def within(self, levels: int = 1) -> _Context:
        if self.depth + levels > limits.NESTING.most:  # The name of a derived text is slow to find.
            limits.NESTING.check(self.depth + levels, self.caller.span.source.name)
        return self._replace(depth=self.depth + levels)

    def under(self, needed: Sequence[Condition], is_certain: bool = False) -> _Context:
        caller = self.caller
        known = set(map(id, caller.conditions))
        joined = (*caller.conditions, *(one for one in needed if id(one) not in known))
        joined = joined if len(joined) <= conditions.MOST_CONDITIONS else conditions.doubt()
        return self._replace(caller=caller._replace(certain=caller.certain and is_certain, conditions=joined))

    @property
    def in_doubt(self) -> _Context:
        return self.under(conditions.doubt())


class _Shell(Flow):
    def __init__(self, reading: _Reading, variables: Variables) -> None:
        super().__init__(variables)
        self.reading = reading
        self.functions: dict[str, list[Block]] = {}  # several where branches define one
        self.running: list[str] = []
        self.read_blindly: set[str] = set()
        self.parameters: set[str] = set()

    def read(self, source: Source, arguments: Sequence[Word], context: _Context) -> None:
        self.variables.assign(ARGUMENTS, arguments)
        self.parameters = {name for names in re.findall(_PARAMETER, source.text) for name in names}
        with suppress(Jump):
            self.run(parse(source).sections[0], context)

    def run(self, statements: Sequence[Statement], context: _Context, is_asked: bool = False) -> Status:
        """`is_asked` for the condition of an `if`, where no command is presumed to succeed."""
        status = PRESUMED
        for pipeline in _pipelines(statements):
            chained = pipeline[0].chained
            needed = {"&&": status, "||": conditions.negated(status)}.get(chained, True)
            if needed is False:
                continue
            # An assignment after `&&` shows that the command before it is a test.
            needed = conditions.doubt() if needed == PRESUMED and _only_assigns(pipeline[0]) else needed
            result = PRESUMED
            with ExitStack() as stack:
                own = self.enter(() if needed is True else needed, context, stack)
                if chained:
                    stack.enter_context(self.possibly_jumping())
                result = self.run_pipeline(pipeline, own, is_asked)
            combine = conditions.both if chained == "&&" else conditions.either
            status = combine(status, result) if chained else result
        return status

    def enter(self, needed: Sequence[Condition], context: _Context, stack: ExitStack) -> _Context:
        """What follows an `exit` that may be taken is certain on a node that gets that far."""
        left = [one for ones in self.possible_jumps.values() for one in ones]
        is_certain = not needed and self.possible_jumps.keys() <= {"exit"}
        if not is_certain:
            stack.enter_context(self.branch())
        return context.under([*left, *needed], is_certain) if left or needed else context

    def run_pipeline(self, pipeline: Sequence[Statement], context: _Context, is_asked: bool) -> Status:
        previous, pipe, status = None, context.input, PRESUMED
        for statement in pipeline:
            self.reading.repeats_left -= 1
            own = context._replace(input=pipe)
            with ExitStack() as stack:
                output = stack.enter_context(self.capturing()) if statement.feeds_pipe else []
                if statement.piped or statement.feeds_pipe or statement.background:
                    stack.enter_context(self.subshell())
                if statement.background:
                    own = own._replace(caller=own.caller._replace(background=True))
                if isinstance(statement, RawCommand):
                    previous = self.run_command(statement, own, previous)
                    is_trusted = self.trusts(statement.words) and previous.name not in self.functions
                    status = conditions.of_command(previous, statement.words, is_trusted, is_asked)
                elif isinstance(statement, Block) and statement.function:
                    others = [] if own.caller.certain else self.functions.get(statement.function, [])
                    self.functions[statement.function] = [*(one for one in others if one is not statement), statement]
                elif isinstance(statement, Block) and statement.keyword in ("[[", "(("):
                    status = self.test(statement, own)
                elif isinstance(statement, Block):
                    previous, status = self.run_block(statement, own), PRESUMED
            pipe = Input(concatenated(output))
        return conditions.negated(status) if pipeline[0].negated else status

    def expander(self, context: _Context) -> Expander:
        def substitute(block: Block) -> Source | None:
            with self.capturing() as output, self.subshell():
                self.run(block.sections[0], context.within(2))
            return text_of(concatenated(output))

        return Expander(self.variables, self.reading.allowance, substitute)

    def new_command(self, raw: RawCommand, context: _Context) -> Command:
        spans = [word.span for word in raw.words or [redirect.target for redirect in raw.redirects[:1]]]
        written = sum(one.end - one.start for one in (*spans, *(redirect.target.span for redirect in raw.redirects)))
        self.reading.repeats_left -= written // _CHARACTERS_PER_REPEAT
        caller, directory = context.caller, (self.variables.get("PWD") or UNKNOWN).words
        folder = directory[0].text if directory and directory[0].text.startswith("/") else None
        return Command(
            (),
            spans[0].to(spans[-1]) if spans else caller.span,
            certain=caller.certain,
            in_loop=caller.in_loop,
            background=caller.background,
            folder=folder,
            exported=self.variables.exports,
            conditions=caller.conditions,
        )

    def run_command(self, raw: RawCommand, context: _Context, piped_from: Command | None) -> Command:
        expander, command = self.expander(context), self.new_command(raw, context)
        prefix = list(takewhile(lambda word: re.match(assignments.ASSIGNMENT, word.span.text), raw.words))
        rest, words = raw.words[len(prefix) :], []
        if rest[1:] and rest[0].span.text == "time" and rest[1].span.text in self.functions:
            rest = rest[1:]
        if rest and rest[0].span.text in assignments.DECLARERS:
            assigned = assignments.declare(expander, rest[0].span.text, rest[1:])
        elif words := expander.words(rest):
            with self.variables.subshell():
                assigned = assignments.assign(expander, prefix)
        else:
            assigned = assignments.assign(expander, prefix)
        command = command._replace(words=words, assigned=assigned, piped_from=piped_from)
        streams = redirected(command, raw.redirects, expander, context.input)
        command, context = streams.command, context._replace(input=streams.input)
        with self.diverted(streams):
            if not words:
                self.reading.commands.append(command._replace(printed=NOTHING))
            elif words[0].text in self.functions:
                with self.recording(command):
                    self.call(command, context, expander.chain)
            else:
                command = unwrapped(command)
                self.execute(command, context, expander.chain)
        return command

    @contextmanager
    def recording(self, command: Command) -> Iterator[None]:
        """Lists a command before those that it runs. It prints what they print."""
        index = len(self.reading.commands)
        self.reading.commands.append(command)
        try:
            yield
        finally:
            self.reading.commands[index] = command._replace(printed=concatenated(self.output))

    def execute(self, command: Command, context: _Context, chain: int) -> None:
        with self.recording(command):
            if script := inner_script(command, context.input):
                self.start_shell(command, script, context)
                return
            self.output.append(printed(command, None if leaves_input(command) else context.input.take()))
        assignments.follow_builtin(command, self.variables, chain)
        if command.name in ("break", "continue") and command.args not in ([], ["1"]):
            self.may_jump("return", conditions.doubt())  # It leaves several loops.
        if command.name in ("exit", "return", "break", "continue"):
            has_status = bool(re.fullmatch(r"[1-9][0-9]*", "".join(command.args)))
            is_failure = command.args != ["0"] if command.name == "exit" else command.name == "return" and has_status
            raise Jump(command.name, is_failure, None if command.certain else next(reversed(command.conditions), None))

    def start_shell(self, command: Command, script: InnerScript, context: _Context) -> None:
        shell = _Shell(self.reading, Variables({} if script.is_login else command.environment, False))
        if command.folder and not script.is_login:
            shell.variables.assign("PWD", [Word.implied(command.folder)])
        shell.output, shell.functions = self.output, dict(self.functions)  # as after `export -f`
        shell.read(script.text, script.arguments, context.within(2))

    def call(self, command: Command, context: _Context, chain: int) -> None:
        name, arguments = command.words[0].text, command.words[1:]
        is_blind = self.reading.repeats_left < 0 or name in self.running
        if is_blind:
            self.variables.forget_all()
            self.output.append(None)
            if name in self.read_blindly:
                return
            self.read_blindly.add(name)
        bodies = self.functions[name]
        for body in bodies:
            with ExitStack() as stack:
                if is_blind or len(bodies) > 1:
                    stack.enter_context(self.branch())
                    context = context.in_doubt
                stack.enter_context(self.variables.function(UNKNOWN.words if is_blind else arguments, chain))
                stack.enter_context(self.catching("return"))
                for variable, value in command.assigned.items():
                    self.variables.make_local(variable)
                    self.variables.store(variable, Variable([Word(value.span())], chain, exported=True))
                self.running.append(name)
                stack.callback(self.running.pop)
                self.run_block(body, context)

    def run_block(self, block: Block, context: _Context) -> Command | None:
        if block.trailer is None:
            self.run_sections(block, context.within())
            return None
        command = self.new_command(block.trailer, context)
        streams = redirected(command, block.trailer.redirects, self.expander(context), context.input)
        with self.diverted(streams) as output:
            try:
                self.run_sections(block, context.within()._replace(input=streams.input))
            finally:
                self.reading.commands.append(streams.command._replace(printed=concatenated(output)))
        return streams.command

    def run_sections(self, block: Block, context: _Context) -> None:
        if block.keyword in ("for", "select"):
            self.run_for(block, context._replace(input=Input()))
        elif block.keyword in ("while", "until"):
            self.run_loop(block, _Context(context.caller._replace(in_loop=True), Input(), context.depth))
        elif block.keyword in ("if", "case"):
            self.run_arms(block, context)
        else:
            self.expander(context).words(block.header)
            with self.subshell() if block.keyword == "(" else ExitStack():
                self.run([statement for section in block.sections for statement in section], context)

    def run_arms(self, block: Block, context: _Context) -> None:
        """Each arm starts from the variables as they were before any."""
        passed: Status = True  # that no earlier arm was taken
        self.expander(context).words(block.header)
        sections = block.sections
        has_else = len(sections) > 1 and len(sections) % 2 == 1
        arms = sections[1:] if block.keyword == "case" else [*sections[1::2], *(sections[-1:] if has_else else ())]
        changes: list[dict[str, Variable]] = []
        try:
            for index, statements in enumerate(arms):
                status = self.arm_status(block, index, context if isinstance(passed, bool) else context.under(passed))
                needed = conditions.both(passed, status)
                if needed is True:
                    self.run_decided(statements, context)
                elif needed is not False:
                    with self.arm(changes):
                        self.run(statements, context.under(needed))
                if status is True:
                    break
                passed = conditions.both(passed, conditions.negated(status))
        finally:
            for changed in changes:
                self.variables.merge(changed)

    def arm_status(self, block: Block, index: int, context: _Context) -> Status:
        if block.keyword == "if":
            if 2 * index + 1 >= len(block.sections):
                return True
            with ExitStack() if context.caller.certain or not index else self.branch():
                status = self.run(block.sections[2 * index], context, is_asked=True)
                return conditions.negated(conditions.doubt()) if status == PRESUMED else status
            return conditions.doubt()
        if block.falls_through or index >= len(block.patterns):
            return conditions.doubt()
        subject, alternatives = block.header[0], block.patterns[index]
        is_trusted = self.trusts([subject, *alternatives])
        return conditions.of_patterns(subject, alternatives, self.expander(context), is_trusted)

    def run_decided(self, statements: Sequence[Statement], context: _Context) -> None:
        """A script that gives up for want of a value is meant to be filled in, so the rest of it is read."""
        try:
            self.run(statements, context)
        except Jump as jump:
            if not jump.is_failure or jump.name != "exit":
                raise

    def trusts(self, words: Sequence[RawWord]) -> bool:
        """Whether the values in these words are the only ones that they can have."""
        written = " ".join(word.span.text for word in words)
        has_default = re.search(r"\$\{\w+:?[-=+]", written)
        names = re.findall(r"\$\{?(\w+)", written)
        return not has_default and not self.variables.may_be_stale and self.parameters.isdisjoint(names)

    def test(self, block: Block, context: _Context) -> Status:
        """`[[ ... ]]` or `(( ... ))`."""
        expander, raw, is_trusted = self.expander(context), block.header, self.trusts(block.header)
        written = [word.span.text for word in raw]
        if len(raw) == 3 and written[1] in ("=", "==", "!="):
            matches = conditions.of_patterns(raw[0], raw[2:], expander, is_trusted)
            return conditions.negated(matches) if written[1] == "!=" else matches
        words = [Word(expander.joined(word.parts).span()) for word in raw]
        if block.keyword == "((":
            return conditions.unknown(written)
        return conditions.of_test(words, written, is_trusted and not {"=", "==", "!="} & set(written))

    def run_for(self, loop: Block, context: _Context) -> None:
        expander, name = self.expander(context), loop.header[0].span.text
        words = expander.words(loop.header[2:]) if loop.header[1:] else (self.variables.get(ARGUMENTS) or UNKNOWN).words
        if loop.keyword == "select" or not name.isidentifier():
            expander.words(loop.header[:1])
            words = UNKNOWN.words
        with self.catching("break"):
            for word in words:
                if isinstance(word, Spread) or self.reading.repeats_left < 0:
                    self.variables.forget([name])
                    self.run_loop(loop, context)
                    break
                self.variables.assign(name, [word], expander.chain)
                with self.catching("continue"):
                    for section in loop.sections:
                        self.run(section, context)

    def run_loop(self, loop: Block, context: _Context) -> None:
        """Reads the body once, for any round: what the loop changes is unknown from its start."""
        first_command = len(self.reading.commands)
        while True:
            if is_last := self.reading.repeats_left < 0:
                self.variables.forget_all()
            with self.catching("break", "continue"), self.branch() as lost:
                self.run(loop.sections[0], context)
                for section in loop.sections[1:]:
                    self.run(section, context.under(conditions.choice()))
            if is_last or not lost:
                return
            del self.reading.commands[first_command:]


def _pipelines(statements: Sequence[Statement]) -> list[list[Statement]]:
    pipelines: list[list[Statement]] = []
    for statement in statements:
        if not statement.piped or not pipelines:
            pipelines.append([])
        pipelines[-1].append(statement)
    return pipelines


def _only_assigns(statement: Statement) -> bool:
    words = statement.words if isinstance(statement, RawCommand) else []
    return bool(words) and all(re.match(assignments.ASSIGNMENT, word.span.text) for word in words)
