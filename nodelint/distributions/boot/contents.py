"""The text that a script's write, append or edit leaves in a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from nodelint.core.data import table
from nodelint.core.layers import Builder
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.distributions.boot import default_config
from nodelint.distributions.boot.default_config import History, SedRun, Supplied
from nodelint.formats.shell import sed
from nodelint.formats.shell.command import Command, ContainerdDefault, FileText
from nodelint.formats.shell.effects import Effect
from nodelint.formats.templates.template import Rendering
from nodelint.models.machine import Machine

# Lines that are added to one of these mean nothing without the lines before them.
_NEEDS_ITS_START = r"\.(?:toml|service)\Z|/10-kubeadm\.conf\Z|/kubelet/[^/]*\.(?:yaml|env)\Z"


class Content(NamedTuple):
    text: Source
    is_exact: bool = True  # False where it is made from a description of the image's file
    history: History | None = None


# Gives None where the file's text is unknown.
Reader = Callable[[str], "Content | None"]


def after(effect: Effect, path: str, machine: Machine, read: Reader, is_unseen: bool) -> Content | None:
    """None where that cannot be known. `is_unseen` for a file that may be there, and is not described."""
    command = effect.command
    if effect.kind == "write":
        return read(effect.origin) if effect.origin else _written(effect, machine, read)
    before = read(path)
    if effect.kind == "edit":
        abridged = table("bootstrap/installs")["abridged_files"].get(path) if is_unseen else None
        before = Content(Supplied(abridged, command.span), is_exact=False) if abridged else before
        edited = _filtered(before, command.words[1:], command) if command.name == "sed" else None
        return None if abridged and edited and edited.text.text == abridged else edited
    added = _written(effect, machine, read)
    if added is None or (before is None and is_unseen and re.search(_NEEDS_ITS_START, path)):
        return None
    if before is None:
        return added._replace(is_exact=not is_unseen)
    builder = Builder()
    builder.copy(before.text.span())
    builder.copy(added.text.span())
    history = before.history and before.history._replace(last=command)
    return Content(builder.build(), before.is_exact, history)


def has_unknown_lines(content: Content) -> bool:
    """The gaps of a template do not count, since the findings in a template are reviewed for them."""
    for line in re.finditer(rf"(?m)^[ \t]*(# )?({UNKNOWN_TEXT})[ \t\r]*$", content.text.text):
        layers = content.text.span(*line.span(2)).layers
        if content.history or not (line[1] and any(isinstance(one.source, Rendering) for one in layers)):
            return True
    return False


def _written(effect: Effect, machine: Machine, read: Reader) -> Content | None:
    stream, content = effect.stream, None
    if effect.content or stream is None:
        return Content(effect.content) if effect.content else None
    if isinstance(stream.start, FileText):
        content = read(stream.start.path)
    elif isinstance(stream.start, ContainerdDefault):
        text = default_config.printed(machine.release("containerd"), stream.start.span)
        content = Content(text, history=History(text, "printed", effect.command, effect.command)) if text else None
    for arguments in stream.filters:
        content = _filtered(content, arguments, effect.command)
    return content


def _filtered(content: Content | None, arguments: Sequence[Word], command: Command) -> Content | None:
    if content and not content.history and _fills_in(content.text, arguments):
        return content
    result = sed.apply(content.text, arguments) if content else None
    if content is None or result is None:
        return None
    history = content.history
    # The package's real file has comments too, which a sed may count or turn into settings.
    needs_comments = any(re.match(r"[0-9]|s.\^?#", one.span.text) for one in result.outcomes)
    if history and history.kind == "packaged" and needs_comments:
        return None
    run = SedRun(command, arguments, result.outcomes)
    history = history and history._replace(last=command, runs=(*history.runs, run))
    return Content(result.text, content.is_exact, history)


def _fills_in(text: Source, arguments: Sequence[Word]) -> bool:
    """Whether sed only puts values for the text's placeholders, as in `s|{{NODE_IP}}|$ip|g`. They stay unknown."""
    scripts = [word.text for word in arguments if not word.text.startswith(("-", "/"))]
    is_filling = all(re.fullmatch(rf"s(\W){UNKNOWN_TEXT}\d*\1[^;\n]*\1g?", script) for script in scripts)
    addresses = any(re.match(r"/.*/[acdis]\b", word.text) for word in arguments)
    return bool(scripts) and is_filling and not addresses and UNKNOWN_TEXT in text.text
