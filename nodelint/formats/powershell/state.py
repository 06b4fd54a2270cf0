"""What a script has done so far: its variables, and the programs that it has started."""

from __future__ import annotations

import ntpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from nodelint.core import limits
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import traced
from nodelint.formats.powershell import values
from nodelint.formats.powershell.values import Value

UNCALLED = 0  # the first branch of what a function does that the script only defines

_MOST_STEPS = 50_000
_LONGEST_VALUE = 1 << 17


class Surroundings(NamedTuple):
    """What a script can see of the node."""

    read: Callable[[str], Span | None]  # a file's text
    exists: Callable[[str], bool | None]
    environment: Mapping[str, Span]  # by name in upper case
    host_name: Span | None = None
    folder: str = ""
    is_legacy: bool = True  # passes arguments as Windows PowerShell 5.1 does


class Call(NamedTuple):
    """The start of a program, or of a script or cmdlet whose text is not known."""

    program: Span
    words: Sequence[Span]
    span: Span
    environment: Mapping[str, Span] = {}
    branch: tuple[int, ...] = ()  # the conditions that it depends on and that could not be evaluated
    folder: str = ""


class Save(NamedTuple):
    """The writing of a file."""

    path: str  # may hold holes
    encoding: str  # as -Encoding names it, in lower case; empty if that is unknown
    span: Span
    appends: bool


class Slip(NamedTuple):
    kind: str  # as `slips.slip_in` names it
    program: Span  # as written


class TooLong(Exception):
    """The script does more work than any start script."""


def file_key(path: str) -> str:
    return "file:" + ntpath.normpath(ntpath.splitdrive(path)[1]).lower()


class State:
    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.calls: list[Call] = []
        self.saves: list[Save] = []
        self.slips: list[Slip] = []
        self.branch: tuple[int, ...] = ()
        self.leaving = ""  # the keyword that is ending the current block
        # By scope and name. The environment, written files and the current folder are names of scope 0.
        self._variables: dict[tuple[int, str], Value] = {
            (0, f"env:{name.lower()}"): value for name, value in surroundings.environment.items()
        }
        self._variables[0, "folder:"] = traced.computed(surroundings.folder)
        self._scope = 0
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooLong

    def bounded(self, value: Value, origin: Span) -> Value:
        """The value, unless it has grown beyond any command line, or has more layers than can be traced back."""
        size = value.end - value.start if isinstance(value, Span) else len(value) if isinstance(value, list) else 0
        self.spend(size // (1000 if isinstance(value, Span) else 20))
        is_deep = isinstance(value, Span) and traced.depth(value) > limits.NESTING.most
        return traced.hole(origin) if size > _LONGEST_VALUE or is_deep else value

    def _key(self, name: str) -> tuple[int, str]:
        prefix, _, rest = name.partition(":")
        if prefix in ("global", "script", "local", "private", "using"):
            return 0 if prefix in ("global", "script") else self._scope, rest
        return 0 if ":" in name else self._scope, name

    def get(self, name: str, origin: Span) -> Value:
        """A variable that the script has not set is unknown: a module or the caller may have."""
        scope, plain = self._key(name)
        found = ((outer, plain) for outer in range(scope, -1, -1) if (outer, plain) in self._variables)
        key = next(found, None)
        return self._variables[key] if key else traced.hole(origin)

    def set(self, name: str, value: Value) -> None:
        self._variables[self._key(name)] = value

    def texts(self, prefix: str) -> dict[str, Span]:
        """The strings whose names begin with `env:` or `file:`."""
        self.spend(len(self._variables) // 20)
        found = self._variables.items()
        return {name: value for (_, name), value in found if name.startswith(prefix) and isinstance(value, Span)}

    @property
    def folder(self) -> str:
        return values.plain(self._variables[0, "folder:"]) or ""

    def path(self, written: str) -> str:
        return ntpath.normpath(ntpath.join(self.folder, written))

    def read(self, path: Value) -> Span | None:
        written = values.plain(path)
        if not written:
            return None
        own = self._variables.get((0, file_key(self.path(written))))
        return own if isinstance(own, Span) else self.surroundings.read(self.path(written))

    def record(self, program: Span, words: Sequence[Span], span: Span) -> None:
        environment = {name[4:].upper(): value for name, value in self.texts("env:").items()}
        self.calls.append(Call(program, words, span, environment, self.branch, self.folder))

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scope += 1
        yield
        self.spend(len(self._variables) // 20)
        self._variables = {key: value for key, value in self._variables.items() if key[0] < self._scope}
        self._scope -= 1

    def fork(self, first: Callable[[], list[Value]], second: Callable[[], list[Value]], origin: Span) -> list[Value]:
        """Follows both ways of a condition that is unknown, and keeps what holds after either."""
        self.spend(1 + len(self._variables) // 10)
        before, branch = self._variables, self.branch
        ends = []
        for way in (first, second):
            self.spend()
            self._variables, self.branch, self.leaving = dict(before), (*branch, self._steps), ""
            ends.append((way(), self._variables, self.leaving))
        self.branch = branch
        # A way that gives up starts no daemon later.
        going_on = [end for end in ends if end[2] not in ("exit", "throw")] or ends
        (output, ours, leaving), (other_output, theirs, other_leaving) = going_on[0], going_on[-1]
        self._variables = {key: _merged(key, ours, theirs, origin) for key in {**ours, **theirs}}
        self.leaving = leaving if leaving == other_leaving else ""
        if leaving != other_leaving:
            # What follows runs on one way only.
            self.leaving = "maybe " + (leaving or other_leaving).removeprefix("maybe ")
        return values.items(values.either(values.collapse(output), values.collapse(other_output), origin))


def _merged(
    key: tuple[int, str], ours: dict[tuple[int, str], Value], theirs: dict[tuple[int, str], Value], origin: Span
) -> Value:
    if key in ours and key in theirs:
        return values.either(ours[key], theirs[key], origin)
    return ours.get(key) or theirs.get(key) if key[1].startswith("file:") else traced.hole(origin)
