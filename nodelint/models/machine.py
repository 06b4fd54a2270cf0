"""What every model may ask about a node: its files, its versions, and what cannot be known."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from nodelint.core.findings import Skipped
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release, guesses
from nodelint.core.source import File
from nodelint.core.unknown import in_words
from nodelint.models.described import Described, Description
from nodelint.models.distributions import Distribution
from nodelint.models.provisioning import Provisioning
from nodelint.roots import system
from nodelint.roots.tree import CALLER, Tree

STANDARD_INPUT = f"{CALLER}/-"
LOOPBACK_METRICS = "127.0.0.1:1338"
_FILLED_AT_BOOT = ("/run/", "/tmp/", "/proc/", "/sys/", "/dev/")


class GivenFile(NamedTuple):
    path: str  # in the base tree
    kind: str  # of the input that claimed it
    group: str | None = None  # of a file that describes nodes of its own: the name of this one
    place: str = ""  # of a file in a directory that mirrors the node's root: its path on the node
    description: Description | None = None  # of the group, if it was kept when the file was claimed


class Options(NamedTuple):
    inputs: tuple[GivenFile, ...] = ()  # the FILE arguments, and the registry export
    releases: Mapping[str, Release] = {}  # "what if" versions, by program
    default_releases: Mapping[str, Release] = {}  # those of the settings file, for a node that tells none
    cgroup_version: int | None = None
    windows_build: int | None = None
    image: bool = False
    metrics_address: str = LOOPBACK_METRICS  # where a fix makes containerd serve its metrics
    distribution: str | None = None  # "what if" the node were built this way
    is_one_of_many: bool = False  # of a search or a batch of FILEs, where not every version is tried
    script_way: int = 0  # which of the ways through the branches of the scripts is taken
    live: bool = False  # this very host, so the probes may run


class Notes(NamedTuple):
    """What is found out along the way, and is shared between the stages of a node."""

    installed: dict[str, Release | None]
    skipped: dict[Skipped, None]
    described: Described | None = None

    def skip(self, subject: str, reason: str) -> None:
        self.skipped[Skipped(in_words(subject), in_words(reason))] = None


class Machine:
    """One node under one pair of versions.

    `base` is what exists. `tree` adds each FILE where the node would read it, and what is predicted.
    """

    def __init__(self, base: Tree, options: Options, tree: Tree, provisioning: Provisioning, notes: Notes) -> None:
        self.base = base
        self.options = options
        self.tree = tree
        self.provisioning = provisioning
        self._notes = notes

    @property
    def is_windows(self) -> bool:
        return self.base.windows

    @property
    def has_root(self) -> bool:
        """False for FILEs alone, where nothing is known to be absent."""
        return self.base.root is not None

    @property
    def shows_running_state(self) -> bool:
        """Whether /proc tells of the node as it runs: on the live host, or as a support bundle recorded it."""
        return (self.options.live or self.base.recording is not None) and not self.options.image

    @cached_property
    def os_release(self) -> dict[str, str]:
        return system.os_release(self.tree)

    @cached_property
    def cgroup_version(self) -> int | None:
        return None if self.is_windows else self.options.cgroup_version or system.cgroup_version(self.tree)

    @property
    def distribution(self) -> Distribution:
        return self.provisioning.distribution

    @property
    def described(self) -> Described | None:
        """The node as its FILE describes it; None for one that is made of its own files."""
        return self._notes.described

    def inputs(self, *kinds: str) -> list[File]:
        """The FILE arguments of these kinds; `nodelint.inputs.table` lists them."""
        files = (self.base.read(given.path) for given in self.options.inputs if given.kind in kinds)
        return [file for file in files if file]

    @property
    def given_files(self) -> list[File]:
        """The FILE arguments, and the files that they link to."""
        files = (self.base.read(given.path) for given in self.options.inputs)
        return [*filter(None, files), *(self.described.linked if self.described else ())]

    def installed(self, program: str) -> Release | None:
        """The version of containerd or the kubelet that is on the node; None if nothing tells."""
        if program not in self._notes.installed:
            self._notes.installed[program] = self._stated(program) or self.provisioning.installed(program)
        return self._notes.installed[program]

    def _stated(self, program: str) -> Release | None:
        return Release.parse(program, self.described.versions.get(program, "")) if self.described else None

    def release(self, program: str) -> Release:
        """The version to model. There always is one: where it is unknown, the runner tries each in turn."""
        found, asked = self.installed(program), self.options.releases.get(program)
        if asked and found and not asked.vendor:
            return asked._replace(vendor=found.vendor)
        return asked or found or self.options.default_releases.get(program) or guesses(program)[-1]

    def missing(self, path: str) -> bool:
        """Whether a path is surely absent, and nothing is known that will make it. Ask this before you report one."""
        if not self.tree.lacks(path):
            return False
        if self.is_windows:
            return not self.options.image
        if not self.options.live and self.tree.resolve(path).startswith(_FILLED_AT_BOOT):
            return False
        return not self.provisioning.will_write(path)

    def skip(self, subject: str, reason: str) -> None:
        """Say that something was not read or not understood."""
        self._notes.skip(subject, reason)

    @property
    def skipped(self) -> list[Skipped]:
        unread = [Skipped(self.base.display(path), reason) for path, reason in self.base.unread.items()]
        return [*unread, *self._notes.skipped]
