"""Sorts the FILEs and the directories of a run into nodes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from nodelint.api import files, joining
from nodelint.api.claiming import Claimed, claim, claim_registry, workloads_of
from nodelint.api.joining import Joined
from nodelint.api.neighbours import RunFiles
from nodelint.api.nodes import Target, Targets
from nodelint.api.request import Request
from nodelint.api.search import Search
from nodelint.core.errors import NodelintError
from nodelint.core.records import NamedTuple
from nodelint.models.machine import GivenFile
from nodelint.roots.root import Root
from nodelint.settings.find import project_file, read_settings
from nodelint.settings.site import Settings


class _Batch(NamedTuple):
    """The named FILEs, or the files of one directory."""

    names: Sequence[str]
    settings: Settings | None
    is_searched: bool


def targets_among(request: Request, root: Root | None) -> Targets:
    return _Sorter(request, root).found


class _Sorter:
    def __init__(self, request: Request, root: Root | None) -> None:
        self._request = request
        self._root = root
        self.found = Targets([], [], [])
        batches = list(self._batches())
        names = [name for batch in batches for name in batch.names]
        self._run = RunFiles(names, list(filter(os.path.isdir, request.files)))
        self._taken: set[str] = set()
        claimed = [list(self._claimed(batch)) for batch in batches]
        linked = {path for own in claimed for one in own for path in one.linked}
        for batch, own in zip(batches, claimed):
            self._add(batch, [one for one in own if one.file.path not in linked or one.kind == "manifest"])

    def _batches(self) -> Iterator[_Batch]:
        request = self._request
        paths = list(dict.fromkeys(request.files))
        directories = [path for path in paths if path != "-" and os.path.isdir(path)]
        if directories and request.has_root:
            raise NodelintError(f"{directories[0]} is a directory", "a search does not go with --root or --image")
        if len(directories) < len(paths) or not paths:
            settings = self._settings(".")
            named = (path for path in paths if path not in directories)
            taken = [one for one in named if not (request.ignore_unknown and _excludes(settings, one))]
            yield _Batch(taken, settings, is_searched=False)
        for directory in directories:
            yield self._search(directory, self._settings(directory) or self._settings("."))

    def _search(self, directory: str, settings: Settings | None) -> _Batch:
        search = Search(directory, lambda path: _excludes(settings, path))
        self.found.skipped.extend(search.skipped)
        return _Batch(search.files, settings, is_searched=True)

    def _settings(self, directory: str) -> Settings | None:
        path = self._request.config or project_file(directory)
        return read_settings(path) if path else None

    def _claimed(self, batch: _Batch) -> Iterator[Claimed]:
        is_named = not batch.is_searched and not self._request.ignore_unknown
        names = list(batch.names)
        for name in names:
            try:
                read = files.read(name, self._root, self._request.stdin_filename)
                one = claim(read, name, self._run, is_named) if read.file.path not in self._taken else None
            except Exception as error:
                if not batch.is_searched and not self._request.each:
                    raise
                self.found.note_failure(name, error, batch.is_searched)
                continue
            if one and (one.kind or is_named):
                self._taken.add(one.file.path)
                if not batch.is_searched:
                    names += [user for user in one.users if user not in names and not _excludes(batch.settings, user)]
                yield one
                yield from workloads_of(one)

    def _add(self, batch: _Batch, claimed: Sequence[Claimed]) -> None:
        request = self._request
        parts = [one for one in claimed if one.groups is None]
        if batch.is_searched or request.each:
            groups = list(self._groups_of_settings(batch))
            grouped = {one.file.path for group in groups for one in group.parts}
            parts = [one for one in parts if one.file.path not in grouped]
            groups += joining.found_together(parts) if batch.is_searched else (Joined([one]) for one in parts)
        else:
            groups = joining.named_together(parts)
        if not claimed and (request.has_root or request.registry):
            groups = [Joined([])]
        targets = [target for one in claimed for target in self._of_described(one)]
        targets += map(self._of_parts, groups)
        order = {name: index for index, name in enumerate(batch.names)}
        targets.sort(key=lambda target: min((order.get(name, len(order)) for name in target.request.files), default=0))
        is_found = batch.is_searched or request.ignore_unknown
        is_one_of_many = is_found or len(targets) > 1
        self.found.nodes.extend(
            target._replace(settings=batch.settings, is_found=is_found, is_one_of_many=is_one_of_many)
            for target in targets
        )

    def _groups_of_settings(self, batch: _Batch) -> Iterator[Joined]:
        """Each `[[node]]` that has a file in this batch, with all its files."""
        layout = batch.settings.layout if batch.settings else None
        in_batch = set(map(os.path.realpath, batch.names)) if layout else set()
        for name, paths in layout.groups().items() if layout else ():
            if not in_batch.isdisjoint(map(os.path.realpath, paths)):
                parts = (claim(files.read(path, self._root), path, self._run, is_named=True) for path in paths)
                label = f"{batch.settings and batch.settings.name}#{name}"
                yield Joined([one for one in parts if one.groups is None], label)

    def _of_described(self, one: Claimed) -> Iterator[Target]:
        for group in one.groups or ():
            request = self._request._replace(files=[one.name], group=group.name)
            given = GivenFile(one.file.path, str(one.kind), group.name, description=group.description)
            yield Target(request, self._root, one.entries, (given,), group.is_windows)

    def _of_parts(self, joined: Joined) -> Target:
        request = self._request
        parts = [*joined.parts, *([claim_registry(request.registry, self._root)] if request.registry else [])]
        has_places = len(joined.parts) > 1 and self._root is None
        inputs = {
            one.file.path: GivenFile(one.file.path, one.kind, place=joining.place_of(one) if has_places else "")
            for one in parts
            if one.kind
        }
        return Target(
            request._replace(files=[one.name for one in joined.parts], label=joined.label),
            self._root,
            {path: entry for one in parts for path, entry in one.entries.items()},
            tuple(inputs.values()),
            any(one.is_for_windows for one in parts),
            [one.file for one in parts if one.kind is None],
        )


def _excludes(settings: Settings | None, path: str) -> bool:
    return bool(settings and settings.layout and settings.layout.excludes(path))
