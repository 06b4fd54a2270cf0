"""What a caller asks for, be it the command line or another program."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from nodelint.api.commands import Commands
from nodelint.core.records import NamedTuple
from nodelint.core.releases import PROGRAMS, Release
from nodelint.models.machine import LOOPBACK_METRICS

SYSTEMS = ("linux", "windows")
CGROUP_VERSIONS = ("v1", "v2")
FAIL_ON = ("info", "warning", "error", "never")
RESTART_SECONDS = 300.0

_OF_THE_ROOT = ("--root", "--os")
_OF_THE_NODE = (
    *(f"--{program}-version" for program in PROGRAMS),
    *("--distribution", "--baseline"),
    *("--cgroup", "--windows-build", "--registry", "--metrics-address", "--select", "--ignore", "--config"),
)


class Request(NamedTuple):
    """Which nodes to look at, and which of their findings count. A field is named as its option is."""

    files: Sequence[str] = ()
    root: str | None = None
    each: bool = False
    ignore_unknown: bool = False
    stdin_filename: str | None = None
    os: str | None = None
    releases: Mapping[str, Release] = {}  # the version options, by program
    distribution: str | None = None
    cgroup: str | None = None
    windows_build: int | None = None
    registry: str | None = None
    image: bool = False
    metrics_address: str = LOOPBACK_METRICS
    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    config: str | None = None
    baseline: str | None = None
    update_baseline: bool = False
    quiet: bool = False
    fail_on: str | None = None
    strict: bool = False
    group: str = ""  # no option: the name of one node among those that its FILE describes
    label: str = ""  # no option: what names a node of several files, such as the directory that mirrors its root
    typed: Sequence[str] = ()  # the options as the user typed them, for the commands that nodelint suggests

    @property
    def has_root(self) -> bool:
        """Whether it is about a whole node or image, and not about FILEs alone."""
        return self.root is not None or self.image or not self.files

    @property
    def node_id(self) -> str:
        """What names the node, for a request that is about one."""
        if self.files and (self.each or self.group or self.root is None):
            path = self.label or (self.stdin_filename if self.files[0] == "-" else None) or self.files[0]
            return f"{path}#{self.group}" if self.group else path
        return self.root or self.registry or "/"

    @property
    def commands(self) -> Commands:
        root = _as_typed(self.typed, _OF_THE_ROOT)
        # `undo` has neither option, but must look for the journal in the same place.
        if self.root is not None and not self.os and (self.registry or self.windows_build):
            root += ["--os", "windows"]
        options = _as_typed(self.typed, _OF_THE_NODE) + ["--image"] * self.image
        options += ["--ignore-unknown"] * self.ignore_unknown
        files = [f"./{name}" if name.startswith("-") and name != "-" else name for name in self.files]
        return Commands(root, options, files)


class FixRequest(NamedTuple):
    """What to do with the fixes."""

    apply: bool = False
    unsafe: bool = False
    skip_undone: bool = False
    restart: bool = False
    restart_no_block: bool = False
    restart_timeout: float = RESTART_SECONDS


def rule_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _as_typed(words: Sequence[str], names: Collection[str]) -> list[str]:
    """Those options with their values. A parsed value would not do: 1.35 has become its latest patch."""
    kept: list[str] = []
    remaining = takewhile(lambda word: word != "--", words)
    for word in remaining:
        if word in names:
            kept += [word, next(remaining)]
        elif word.partition("=")[0] in names:
            kept.append(word)
    return kept
