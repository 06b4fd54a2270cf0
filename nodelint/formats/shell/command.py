"""A command of a script with its words expanded, and what it prints."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable, Mapping, Sequence

from nodelint.core.layers import excerpt
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.words import Word

SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh")


class _Wrapper(NamedTuple):
    """A program that runs the rest of its arguments."""

    valued_options: Sequence[str] = ()
    own_operands: int = 0


_WRAPPERS = {
    "sudo": _Wrapper(("-u", "-g", "--user", "--group")),
    "env": _Wrapper(("-u",)),
    "exec": _Wrapper(("-a",)),
    "nohup": _Wrapper(),
    "time": _Wrapper(),
    "nice": _Wrapper(("-n",)),
    "timeout": _Wrapper(("-k", "-s"), 1),
    "cloud-init-per": _Wrapper((), 2),
}


class Spread(Word):
    """What may become any number of words: an unknown value without quotes, or a pattern of file names."""


class ContainerdDefault(NamedTuple):
    """What `containerd config default` prints, which depends on the version."""

    span: Span  # of that command


class FileText(NamedTuple):
    """What a file holds when the command runs."""

    path: str


class Stream(NamedTuple):
    """Text on its way through a pipeline."""

    start: Source | ContainerdDefault | FileText
    filters: Sequence[Sequence[Word]] = ()  # the arguments of each sed that it passes, for `sed.apply`
    layers: int = 0  # how often it was put together from other streams


class Redirect(NamedTuple):
    target: Word
    appends: bool
    is_output: bool  # of standard output, and not only of errors


class Question(NamedTuple):
    """What a test asks that only the running script can answer."""

    subject: Hashable  # as it is written
    value: str = ""  # that the subject is compared with; it cannot equal two
    is_choice: bool = False  # between kinds of node; not between versions, nor between success and failure


class Condition(NamedTuple):
    question: Question
    answer: bool
    test: Command | None = None  # the command that asks, which may look at a file
    parts: Sequence[Condition] = ()  # where the question is whether all of these hold

    @property
    def opposite(self) -> Condition:
        return self._replace(answer=not self.answer)

    @property
    def may_be_assumed(self) -> bool:
        """A choice may go either way. Of what the script does not spell out, only that nothing goes wrong."""
        return self.question.is_choice or not (self.answer or self.parts or isinstance(self.question.subject, str))


class Command(NamedTuple):
    words: Sequence[Word]  # without assignments and wrappers such as sudo; none for a bare redirection
    span: Span
    redirects: Sequence[Redirect] = ()
    input: Source | None = None  # a here-document or here-string
    piped_from: Command | None = None
    certain: bool = True  # not under a condition, in a loop over unknown words or after `||`
    in_loop: bool = False  # in a while or until loop, or its condition
    background: bool = False
    folder: str | None = None  # after a `cd`
    assigned: Mapping[str, Source] = {}  # the variables that it sets, or that are set for it alone
    exported: Mapping[str, Source] = {}  # those that it inherits from the script
    printed: Stream | None = None  # its standard output, where that is known
    conditions: Sequence[Condition] = ()  # it runs if all of these hold

    @property
    def name(self) -> str:
        return posixpath.basename(self.words[0].text) if self.words else ""

    @property
    def args(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def operands(self) -> list[Word]:
        """The arguments that are no options."""
        return [word for word in self.words[1:] if not word.text.startswith("-")]

    @property
    def environment(self) -> dict[str, Source]:
        """The variables that the script passes to the program."""
        return {**self.exported, **self.assigned}

    def path(self, text: str) -> str:
        """The absolute path that an argument names; empty where the directory is unknown."""
        if text.startswith("/"):
            return posixpath.normpath(text).replace("//", "/")
        return posixpath.normpath(f"{self.folder}/{text}") if self.folder else ""


def unwrapped(command: Command) -> Command:
    """The command that `sudo`, `env` and their like run, with the variables that they pass on."""
    words, start = command.words, 0
    while start < len(words) and (name := posixpath.basename(words[start].text)) in _WRAPPERS:
        wrapper, first, options, assigned = _WRAPPERS[name], start, "", {}
        start += 1
        while start < len(words) and (own := re.match(r"-|(\w+)=", words[start].text)):
            if own[1]:
                assigned[own[1]] = excerpt(words[start].span.sub(own.end()))
            options += "" if own[1] else f" {words[start].text}"
            start += 2 if words[start].text in wrapper.valued_options else 1
        start += wrapper.own_operands
        command = _with_environment(command, name, options, assigned)
        if name == "sudo" and start >= len(words) and re.search(r" (-[A-Za-z]*[is]|--login|--shell)", options):
            return command._replace(words=[Word(Source("sh").span(), words[first].token)])
    return command._replace(words=words[start:])


def _with_environment(command: Command, wrapper: str, options: str, assigned: Mapping[str, Source]) -> Command:
    is_sudo = wrapper == "sudo"
    if is_sudo and re.search(r" (-[A-Za-z]*i|--login)", options):
        command = command._replace(folder=None)
    preserves = re.search(r" (-[A-Za-z]*E|--preserve-env(?!=))", options)
    clears = (is_sudo and not preserves) or (wrapper == "env" and options)
    if not clears:
        return command._replace(assigned={**command.assigned, **assigned})
    names = ",".join(re.findall(r"--preserve-env=(\S+)", options)).split(",")
    kept = {name: value for name, value in command.environment.items() if name in names}
    return command._replace(assigned=assigned, exported=kept)
