"""The files that commands plainly write, edit, copy or remove."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nodelint.core.layers import Builder, read_only
from nodelint.core.source import Source
from nodelint.core.words import Word
from nodelint.formats.shell import Command, commands_of_argv

# Options that take the next word as their value.
_VALUED = {
    "sed": ("-e", "-f", "--expression", "--file"),
    "install": ("-m", "-o", "-g", "--mode", "--owner", "--group"),
    "mkdir": ("-m", "--mode"),
    "rsync": ("-e", "--exclude"),
}
_DOWNLOAD_OPTIONS = {"curl": r"-[a-zA-Z]*o|--output", "wget": r"-[a-zA-Z]*O|--output-document"}
_UNPACK_OPTIONS = {"tar": r"-[a-zA-Z]*C|--directory", "unzip": "-d"}
_CHARACTERS = {"n": "\n", "t": "\t", "\\": "\\", '"': '"'}


class Effect(NamedTuple):
    """`kind` is write, append, edit (in place), remove, link, folder, or fill (a folder, with files unknown)."""

    kind: str
    path: str  # absolute; it holds UNKNOWN_TEXT where a part of it is computed
    command: Command
    content: Source | None = None  # of a write or an append; None if the script does not spell it out
    origin: str = ""  # the file that is copied or moved, or a link's target


def effects(commands: Iterable[Command]) -> list[Effect]:
    found = (effect for command in commands for effect in (*_redirected(command), *_by_program(command)))
    return [effect for effect in found if effect.path and not effect.path.startswith("/dev/")]


def effects_of_argv(words: Sequence[Word]) -> list[Effect]:
    """Of a program with its arguments, such as an `ExecStart=`. Raises ParseError for a broken `sh -c`."""
    return effects(commands_of_argv(words))


def output(command: Command) -> Source | None:
    """What a command prints, where its own text says so."""
    while command.name == "tee" or (command.name == "cat" and not command.operands):
        if command.input or not command.piped_from:
            return command.input
        command = command.piped_from
    if command.name == "echo":
        return _echoed(command.words[1:])
    return _printed(command.words[1:]) if command.name == "printf" else None


def _path(command: Command, text: str) -> str:
    if text.startswith("/"):
        return posixpath.normpath(text).replace("//", "/")
    return posixpath.normpath(f"{command.folder}/{text}") if command.folder else ""


def _redirected(command: Command) -> Iterator[Effect]:
    for target, appends, is_output in command.redirects:
        content = output(command) if is_output else None
        yield Effect("append" if appends else "write", _path(command, target.text), command, content)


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
    kind, paths = _touched(command)
    content = output(command) if name == "tee" else Source("") if name == "touch" else None
    yield from (Effect(kind, _path(command, path), command, content) for path in paths)


def _touched(command: Command) -> tuple[str, list[str]]:
    name, operands = command.name, _operands(command)
    if name == "tee":
        return "append" if _has_option(command, r"-\w*a\w*|--append") else "write", operands
    if name in ("sed", "perl", "yq") and _has_option(command, r"-[a-zA-Z]*i.*|--in-?place.*"):
        has_script = name != "sed" or not _has_option(command, "|".join(_VALUED["sed"]))
        return "edit", operands[1:] if has_script else operands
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
        path = _path(command, f"{target}/{posixpath.basename(origin)}" if is_into and not is_tree else target)
        if command.name == "ln":
            yield Effect("link", path, command, origin=origin)
            continue
        yield Effect("fill" if is_tree else "write", path, command, origin=_path(command, origin))
        if command.name == "mv":
            yield Effect("remove", _path(command, origin), command)


def _echoed(words: Sequence[Word]) -> Source:
    options = ""
    while words and re.fullmatch(r"-[neE]+", words[0].text):
        options, words = options + words[0].text, words[1:]
    builder = Builder()
    for index, word in enumerate(words):
        if index:
            builder.add(" ")
        if "e" in options:
            _format(builder, word, None)
        else:
            builder.copy(word.span)
    if "n" not in options:
        builder.add("\n")
    return builder.build()


def _printed(words: Sequence[Word]) -> Source | None:
    if not words or words[0].text.startswith("-") or re.search(r"%[^s]", words[0].text):
        return None
    builder, values = Builder(), list(words[:0:-1])
    _format(builder, words[0], values)
    while values and "%s" in words[0].text:
        _format(builder, words[0], values)
    return builder.build()


def _format(builder: Builder, word: Word, values: list[Word] | None) -> None:
    """Backslash escapes, and with `values`, last first, each %s."""
    for piece in re.finditer(r'\\([nt\\"])|%s|[^\\%]+|[\\%]', word.text):
        span = word.span.sub(*piece.span())
        if piece[1]:
            builder.add(_CHARACTERS[piece[1]], span, read_only)
        elif piece[0] != "%s" or values is None:
            builder.copy(span)
        elif values:
            builder.copy(values.pop().span)
