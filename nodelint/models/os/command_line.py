"""The kernel's command line, and the options that were written where the boot loader does not look."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.roots.tree import Tree

_RASPBERRY_PI = ("/boot/firmware/cmdline.txt", "/boot/cmdline.txt")
_GRUB_ASSIGNMENT = r"(?m)^(?:export +)?(GRUB_CMDLINE_LINUX(?:_DEFAULT)?)(\+?)=(.*)"


class CommandLine(NamedTuple):
    used: Sequence[Span] = ()
    lost: Sequence[tuple[Span, str]] = ()  # each with the reason

    def last(self, pattern: str) -> Span | None:
        return next((option for option in reversed(self.used) if re.fullmatch(pattern, option.text)), None)


def read(tree: Tree) -> CommandLine:
    """That of the running kernel, else what the boot loader's files say."""
    written = _of_raspberry_pi(tree) or _of_grub(tree)
    files = (tree.read(path) for path in ("/proc/cmdline", "/etc/kernel/cmdline"))
    whole = next((file for file in files if file and file.text), None)
    return written._replace(used=_options(whole.span())) if whole else written


def _options(text: Span) -> list[Span]:
    return [text.sub(*word.span()) for word in re.finditer(r"""[^\s"']+""", text.text.partition(" #")[0])]


def _of_raspberry_pi(tree: Tree) -> CommandLine | None:
    files: list[File] = list(dict.fromkeys(filter(None, map(tree.read, _RASPBERRY_PI))))
    if not files:
        return None
    file, *former = files
    end = len(file.text.partition("\n")[0])
    lines = re.compile(r"(?m)^[^#\n].*").finditer(file.text, end)
    lost = [(one, "only the first line is read") for line in lines for one in _options(file.span(*line.span()))]
    lost += [(one, f"the firmware reads {file.path}") for other in former for one in _options(other.span())]
    return CommandLine(_options(file.span(0, end)), lost)


def _of_grub(tree: Tree) -> CommandLine:
    values: dict[str, list[Span]] = {"GRUB_CMDLINE_LINUX": [], "GRUB_CMDLINE_LINUX_DEFAULT": []}
    lost: list[tuple[Span, str]] = []
    for file in filter(None, map(tree.read, ["/etc/default/grub", *tree.glob("/etc/default/grub.d/*.cfg")])):
        for line in re.finditer(_GRUB_ASSIGNMENT, file.text):
            name, is_appended, value = line.groups()
            if not is_appended and "$" not in value:
                lost += [(option, f"{file.path} sets {name} again") for option in values[name]]
                values[name] = []
            values[name] += _options(file.span(*line.span(3)))
    return CommandLine([option for options in values.values() for option in options], lost)
