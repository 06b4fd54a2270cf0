"""The files that commands plainly write, edit, copy or remove."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.formats.shell import sed_syntax
from nodelint.formats.shell.command import Command, FileText, Stream
from nodelint.formats.shell.output import text_of
from nodelint.formats.shell.script import commands_of_argv

# Options that take the next word as their value.
_VALUED = {
    "install": ("-m", "-o", "-g", "--mode", "--owner", "--group"),
    "mkdir": ("-m", "--mode"),
    "rsync": ("-e", "--exclude"),
}
_DOWNLOAD_OPTIONS = {"curl": r"-[a-zA-Z]*o|--output", "wget": r"-[a-zA-Z]*O|--output-document"}
_UNPACK_OPTIONS = {"tar": r"-[a-zA-Z]*C|--directory", "unzip": "-d"}
_CLASSES = {"u": 0o700, "g": 0o070, "o": 0o007}
_PERMISSIONS = {"r": 0o444, "w": 0o222, "x": 0o111}
_UMASK = 0o022


class Effect(NamedTuple):
    """`kind` is write, append, edit (in place), remove, link, folder, or fill (a folder, with files unknown)."""

    kind: str
    path: str  # absolute; it holds UNKNOWN_TEXT where a part of it is computed
    command: Command
    content: Source | None = None  # of a write or an append; None if the script does not spell it out
    origin: str = ""  # the file that is copied or moved, or a link's target
    stream: Stream | None = None  # where a write or an append gets its text, and the sed programs that it passes
    mode: int | None = None  # that the file is given; None leaves it as it is


class ModeChange(NamedTuple):
    """What `chmod` does to one of its operands."""

    pattern: str  # an absolute path, with `*` where a part of it is computed
    mode: str  # as written, such as `755` or `u+x`
    is_recursive: bool
    is_certain: bool  # whether it surely runs, and on this very path

    def applied_to(self, mode: int) -> int:
        """What cannot be known may make a file executable, and takes nothing away."""
        if re.fullmatch(r"[0-7]{1,5}", self.mode):
            return int(self.mode, 8) | (0 if self.is_certain else mode)
        for clause in self.mode.split(","):
            match = re.fullmatch(r"([ugoa]*)([-+=])([rwx]*)", clause)
            if match is None:
                return mode | 0o111
            classes = sum(_CLASSES[letter] for letter in set(match[1].replace("a", "ugo") or "ugo"))
            bits = classes & sum(_PERMISSIONS[letter] for letter in set(match[3])) & ~(0 if match[1] else _UMASK)
            removed = {"+": 0, "-": bits, "=": classes}[match[2]] if self.is_certain else 0
            mode = mode & ~removed | (0 if match[2] == "-" else bits)
        return mode


def effects(commands: Iterable[Command]) -> list[Effect]:
    found = (effect for command in commands for effect in (*_redirected(command), *_by_program(command)))
    return [effect for effect in found if effect.path and not effect.path.startswith("/dev/")]


def effects_of_argv(words: Sequence[Word]) -> list[Effect]:
    """Of a program with its arguments, such as an `ExecStart=`. Raises ParseError for a broken `sh -c`."""
    return effects(commands_of_argv(words))


def mode_changes(commands: Iterable[Command]) -> Iterator[ModeChange]:
    for command in (one for one in commands if one.name == "chmod"):
        mode, *paths = [arg for arg in command.args if not re.fullmatch(r"-[Rcfv]+|--.*", arg)] or [""]
        is_recursive = _has_option(command, r"-[cfv]*R[cfv]*|--recursive")
        for path in paths:
            absolute = command.path(path)
            pattern = (absolute or f"*/{posixpath.basename(path)}").replace(UNKNOWN_TEXT, "*")
            yield ModeChange(pattern, mode, is_recursive, command.certain and pattern == absolute)


def _redirected(command: Command) -> Iterator[Effect]:
    last = next((one for one in reversed(command.redirects) if one.is_output), None)
    for one in command.redirects:
        effect = Effect("append" if one.appends else "write", command.path(one.target.text), command)
        yield _with_output(effect) if one is last else effect


def _with_output(effect: Effect) -> Effect:
    stream = effect.command.printed
    # The shell empties the file while the pipeline may still be reading it.
    if stream and isinstance(stream.start, FileText) and stream.start.path == effect.path:
        return effect
    return effect._replace(content=text_of(stream), stream=stream)


def _operands(command: Command) -> list[str]:
    valued, args = _VALUED.get(command.name, ()), command.args
    return [arg for before, arg in zip(["", *args], args) if not arg.startswith("-") and before not in valued]


def _has_option(command: Command, pattern: str) -> bool:
    return any(re.fullmatch(pattern, arg) for arg in command.args)


def _option_values(command: Command, pattern: str) -> list[str]:
    args = command.args
    joined = (match[1] for arg in args if (match := re.fullmatch(f"(?:{pattern})=(.*)", arg)))
    return [*(value for option, value in zip(args, args[1:]) if re.fullmatch(pattern, option)), *joined]


def _by_program(command: Command) -> Iterator[Effect]:
    name = command.name
    if name in ("cp", "mv", "install", "rsync", "ln") and not (name == "install" and _has_option(command, r"-\w*d")):
        yield from _copied(command)
        return
    if name == "sed":
        yield from _edited_by_sed(command)
        return
    kind, paths = _touched(command)
    for path in paths:
        effect = Effect(kind, command.path(path), command, Source("") if name == "touch" else None)
        yield _with_output(effect) if name == "tee" else effect


def _edited_by_sed(command: Command) -> Iterator[Effect]:
    call = sed_syntax.invocation(command.words[1:])
    for path in (command.path(word.text) for word in call.files if call.in_place):
        if path and call.backup_suffix and not re.search(r"[*/]", call.backup_suffix):
            yield Effect("write", path + call.backup_suffix, command, origin=path)
        yield Effect("edit", path, command)


def _touched(command: Command) -> tuple[str, list[str]]:
    name, operands = command.name, _operands(command)
    if name == "tee":
        return "append" if _has_option(command, r"-\w*a\w*|--append") else "write", operands
    if name in ("perl", "yq") and _has_option(command, r"-[a-zA-Z]*i.*|--in-?place.*"):
        return "edit", operands[1:]
    if name in _DOWNLOAD_OPTIONS:
        return "write", _option_values(command, _DOWNLOAD_OPTIONS[name])
    if name in _UNPACK_OPTIONS:
        return "fill", _option_values(command, _UNPACK_OPTIONS[name])
    if name == "aws" and operands[:2] in (["s3", "cp"], ["s3", "sync"]):
        return "write" if operands[1] == "cp" else "fill", operands[3:4]
    if name == "nvidia-ctk" and operands[:2] == ["runtime", "configure"] and "containerd" in " ".join(command.args):
        return "edit", _option_values(command, "--config") or ["/etc/containerd/config.toml"]
    kind = {"rm": "remove", "mkdir": "folder", "install": "folder", "touch": "append", "sponge": "write"}.get(name)
    return (kind, operands) if kind else ("", [])


def _copied(command: Command) -> Iterator[Effect]:
    *origins, target = _operands(command) or [""]
    is_tree = command.name == "rsync" or (command.name == "cp" and _has_option(command, r"-\w*[arR]\w*|--recursive"))
    for origin in origins:
        is_into = target.endswith("/") or len(origins) > 1
        path = command.path(f"{target}/{posixpath.basename(origin)}" if is_into and not is_tree else target)
        if command.name == "ln":
            yield Effect("link", path, command, origin=origin)
            continue
        yield Effect(
            "fill" if is_tree else "write", path, command, origin=command.path(origin), mode=_installed_mode(command)
        )
        if command.name == "mv":
            yield Effect("remove", command.path(origin), command)


def _installed_mode(command: Command) -> int | None:
    if command.name != "install":
        return None
    given = "".join(_option_values(command, r"-[a-zA-Z]*m|--mode")[-1:])
    return int(given, 8) if re.fullmatch(r"[0-7]{1,5}", given) else 0o755
