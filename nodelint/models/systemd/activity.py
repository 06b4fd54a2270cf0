"""What a service plainly does as it starts: the files that it writes and the units that it starts."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from nodelint.core.items import ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.releases import PROGRAMS
from nodelint.core.source import File, Span
from nodelint.core.words import Word
from nodelint.formats.systemctl import unit_commands
from nodelint.models.systemd import argv, commands, names, specifiers
from nodelint.models.systemd.environment import Environment
from nodelint.models.systemd.unit import Unit
from nodelint.models.systemd.units import Units
from nodelint.roots.tree import Tree

if TYPE_CHECKING:
    from nodelint.formats.shell import script as shell
    from nodelint.formats.shell.effects import Effect

_LARGEST_SCRIPT = 512 * 1024
_MOST_SCRIPTS = 16
_SHELL_SCRIPT = r"#![ \t]*\S*/(?:env +)?(?:ba|da|a|z|k)?sh\b"
_CALLED_PATH = r"""(?m)(?:^|[;&|]|\b(?:source|exec|sh|bash|then|do) |(?<!\S)\. )[ \t]{0,80}["']?(/[\w./+-]+)"""
_UNORDERED = {"--job-mode=ignore-dependencies", "--ignore-dependencies"}
_RESTARTING = ("restart", "try-restart", "condrestart", "reload-or-restart", "try-reload-or-restart", "stop", "kill")


class UnitStep(NamedTuple):
    """A command that runs, be it in a script."""

    key: str  # the directive that leads to it
    command: shell.Command
    directive: Span
    is_directive: bool  # it is that directive's own command, which no shell has read

    @property
    def joins_cluster(self) -> bool:
        args = self.command.args
        return self.command.name == "kubeadm" and args[:1] in (["init"], ["join"]) and "phase" not in args


class Write(NamedTuple):
    unit: str
    path: str
    key: str = "ExecStart"
    span: Span | None = None  # None where only the distribution says so
    only_touches: bool = False  # it makes the file, but changes nothing in one that is there


class Request(NamedTuple):
    """A `systemctl` call on one unit, or kubeadm's own on the kubelet."""

    step: UnitStep
    starts: bool
    restarts: bool  # it ends the process that runs, so the next one reads its files anew
    waits: bool


class Activity:
    def __init__(self, units: Units, unit: Unit) -> None:
        self._units = units
        self._unit = unit
        self.unparsed: list[ParseError] = []

    def mentions(self, text: str) -> bool:
        """A cheap test that spares most units the reading of their commands."""
        return text in self._text

    def may_write(self, folder: str, name: str) -> bool:
        """Whether it names a file in any way, other than as a daemon's config."""
        return self.mentions(name) and self.mentions(folder) and not self._only_runs_a_daemon

    def uses_variable(self, name: str) -> bool:
        return re.search(rf"\$\{{?{name}\b", self._text) is not None

    @cached_property
    def steps(self) -> list[UnitStep]:
        environment = Environment(self._units, self._unit)
        found: list[UnitStep] = []
        for command in self._unit.commands(*commands.START_KEYS):
            program = Word(command.program.value.span, command.program.written)
            ran = enumerate(self._run([program, *argv.words_of(command, environment)]))
            found += (UnitStep(command.directive.key, one, command.directive.span, index == 0) for index, one in ran)
        return found

    def writes(self, path: str) -> Write | None:
        """The first command that writes a file. Its name may be a pattern, as in /etc/containerd/conf.d/*.toml."""
        tree = self._units.tree
        folder, name = posixpath.split(path)
        if self._output and self._is_same_file(self._output, path):
            directive = self._unit.last("StandardOutput")
            return Write(self._unit.name, self._output, span=directive.span if directive else None)
        is_named = self.mentions(posixpath.basename(folder) if "*" in name else name) or self.mentions("nvidia-ctk")
        if not is_named or self._only_runs_a_daemon:
            return None
        for step, effect in sorted(self._effects, key=lambda pair: pair[0].command.name == "touch"):
            into_folder = effect.origin and tree.is_folder(effect.path)
            target = f"{effect.path}/{posixpath.basename(effect.origin)}" if into_folder else effect.path
            if effect.kind not in ("remove", "fill") and self._is_same_file(target, path):
                written = target if "*" in name else path
                return Write(self._unit.name, written, step.key, step.command.span, step.command.name == "touch")
        return None

    def requests(self, unit: str) -> list[Request]:
        steps = self.steps if unit == "kubelet.service" and self.mentions("kubeadm ") else ()
        joins = (Request(step, True, True, not step.command.background) for step in steps if step.joins_cluster)
        return [*self._systemctl_requests(unit), *joins]

    def _systemctl_requests(self, unit: str) -> list[Request]:
        if not self.mentions(names.stem(unit)) or not (self.mentions("systemctl") or self.mentions("service ")):
            return []
        calls = ((step, call) for step in self.steps for call in unit_commands([step.command]))
        return [
            Request(
                step, call.starts, call.verb in _RESTARTING, call.blocks and _UNORDERED.isdisjoint(step.command.args)
            )
            for step, call in calls
            if self._units.search.resolve(call.unit)[0] == unit and "--user" not in step.command.args
        ]

    def _is_same_file(self, target: str, path: str) -> bool:
        resolve = self._units.tree.resolve
        if "*" not in path:
            return resolve(target) == resolve(path)
        (folder, name), (wanted, pattern) = posixpath.split(target), posixpath.split(path)
        return resolve(folder) == resolve(wanted) and fnmatchcase(name, pattern)

    @cached_property
    def _output(self) -> str:
        """The file that StandardOutput= names."""
        mode, _, path = self._unit.value("StandardOutput").partition(":")
        return path if mode in ("file", "append", "truncate") and path.startswith("/") else ""

    @cached_property
    def _only_runs_a_daemon(self) -> bool:
        """Its unit names its own config, but writes none."""
        programs = {posixpath.basename(line.partition(" ")[0]) for line in self._lines}
        return programs <= {*PROGRAMS, "modprobe"} and not self._scripts

    @cached_property
    def _lines(self) -> list[str]:
        directives = (one for key in commands.START_KEYS for one in self._unit.listed(key))
        return [specifiers.expand_text(directive.value, self._unit.name) for directive in directives]

    @cached_property
    def _text(self) -> str:
        return "\n".join([*self._lines, *(one.value for one in self._unit.listed("Environment")), *self._scripts])

    @cached_property
    def _scripts(self) -> list[str]:
        """The text of those that its commands name, and of those that they call."""
        waiting = deque(path for line in self._lines for path in re.findall(r"/[^\s\"';]+", line))
        scripts: dict[File, str] = {}
        while waiting and len(scripts) < _MOST_SCRIPTS:
            path = waiting.popleft()
            script = script_at(self._units.tree, path, path.endswith(".sh"))
            if script and script not in scripts:
                scripts[script] = without_comments(script.text)
                waiting += re.findall(_CALLED_PATH, scripts[script])
        return list(scripts.values())

    @cached_property
    def _effects(self) -> list[tuple[UnitStep, Effect]]:
        from nodelint.formats.shell.effects import effects

        return [(step, effect) for step in self.steps for effect in effects([step.command])]

    def _run(self, words: list[Word]) -> Iterator[shell.Command]:
        """A command, and those of the scripts that it calls."""
        from nodelint.formats.shell import script as shell

        seen: set[File] = set()
        try:
            waiting = shell.commands_of_argv(words)[::-1]
            while waiting:
                yield (command := waiting.pop())
                is_sourced = command.name in (*shell.SHELLS, ".", "source")
                called = (command.operands if is_sourced else command.words)[:1]
                script = script_at(self._units.tree, called[0].text, is_sourced) if called else None
                if script and script not in seen and len(seen) < _MOST_SCRIPTS:
                    seen.add(script)
                    waiting += (
                        one._replace(
                            certain=one.certain and command.certain, background=one.background or command.background
                        )
                        for one in reversed(shell.commands(script))
                    )
        except ParseError as error:
            self.unparsed.append(error)


@lru_cache(maxsize=16)
def without_comments(script: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", script)


def script_at(tree: Tree, path: str, any_text: bool = False) -> File | None:
    """The shell script at a path. With `any_text`, one that a shell is given, and so needs no `#!` line."""
    entry = tree.entry(path) if path.startswith("/") and not path.startswith(("/proc/", "/sys/", "/dev/")) else None
    if entry is None or entry.kind != "file" or entry.size > _LARGEST_SCRIPT or not (any_text or entry.mode & 0o111):
        return None
    if stream := tree.open(path):
        with stream:
            head = stream.read(80)
        if b"\0" in head or not (any_text or head.startswith(b"#!")):
            return None
    file = tree.read(path)
    return file if file and (any_text or re.match(_SHELL_SCRIPT, file.text)) else None


def activity_of(units: Units, name: str) -> Activity:
    known = _activities_of(units)
    if name not in known:
        known[name] = Activity(units, units[name])
    return known[name]


@lru_cache(maxsize=4)
def _activities_of(units: Units) -> dict[str, Activity]:
    """Where all nodes on one tree keep them, by unit."""
    return {}
