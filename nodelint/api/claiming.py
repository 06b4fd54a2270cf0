"""Reads the files of a run, and finds the kind of each and the nodes that it describes."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence

from nodelint.api import files
from nodelint.api.neighbours import DiskNeighbours, RunFiles
from nodelint.core.errors import NodelintError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.formats import placeholders
from nodelint.inputs.candidate import Candidate
from nodelint.inputs.claims import kind_of, nodes_in
from nodelint.inputs.kinds import input_of, size_limit
from nodelint.models.described import Described, Description
from nodelint.roots import signs
from nodelint.roots.root import Root
from nodelint.roots.tree import Changes


class Group(NamedTuple):
    """What is kept of a described node until its turn comes."""

    name: str
    is_windows: bool
    description: Description | None  # None in a run that has kept enough of them


class Claimed(NamedTuple):
    name: str  # as it was given or found
    file: File
    kind: str | None
    entries: Changes  # the file, and those that its input has looked at
    groups: Sequence[Group] | None = None  # None for a part of a node
    linked: Sequence[str] = ()  # the paths of the other files that are parts of those nodes
    users: Sequence[str] = ()  # of a file with no node: the names of the files whose nodes may depend on it

    @property
    def is_for_windows(self) -> bool:
        """A template that has branches for Windows is mostly rendered for Linux."""
        sign = input_of(self.kind).sign_of_windows if self.kind else None
        if not sign:
            return sign is not None
        return Candidate(self.file, source=placeholders.render(self.file).text).has(sign)


def claim(one: files.Read, name: str, run: RunFiles, is_named: bool) -> Claimed:
    one = run.known(one)
    neighbours = DiskNeighbours(run, one.file.name if name == "-" else name)
    is_archive = signs.is_archive(name, io.BytesIO(one.file.data))
    if is_archive and is_named:
        raise NodelintError(f"{one.file.name} is an archive", "name it with --root to check the node in it")
    kind = None if is_archive else kind_of(one.file, neighbours, is_named)
    if kind is None:
        return Claimed(name, one.file, None, {one.file.path: one.entry})
    file, entry = run.keep(one)
    size_limit(kind).check(len(file.data), file.name)
    nodes = nodes_in(kind, Candidate(file, neighbours))
    if nodes is None:
        return Claimed(name, file, kind, {file.path: entry})
    entries = {**neighbours.seen, file.path: entry}
    is_kept = bool(nodes) and run.has_room_for(len(file.data) + sum(map(_size_of, nodes)))
    groups = [Group(node.name, node.os == "windows", Description(node, entries) if is_kept else None) for node in nodes]
    linked = [other.path for node in nodes for other in node.linked if other.path != file.path]
    users = [] if nodes else [one.file.name for one in input_of(kind).users_of(Candidate(file, neighbours))]
    return Claimed(name, file, kind, entries, groups, linked, users)


def _size_of(node: Described) -> int:
    return sum(len(source.text) for source in (*node.user_data, *node.files.values(), *node.linked))


def workloads_of(one: Claimed) -> Iterator[Claimed]:
    """A file of objects that describe nodes may hold workloads too."""
    manifest = input_of("manifest")
    if one.groups is not None and manifest.is_about_nodes(Candidate(one.file)):
        yield Claimed(one.name, one.file, manifest.kind, {one.file.path: one.entries[one.file.path]})


def claim_registry(name: str, root: Root | None) -> Claimed:
    file, entry = files.read(name, root)
    size_limit("registry").check(len(file.data), file.name)
    return Claimed(name, file, "registry", {file.path: entry})
