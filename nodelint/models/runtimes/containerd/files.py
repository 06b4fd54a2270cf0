"""Finds and parses the main config and its imports, in containerd's order."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Mapping

from nodelint.core import limits
from nodelint.core.items import Item, ParseError, merge
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.core.unknown import UNKNOWN_TEXT, holds_unknown
from nodelint.core.values import Setting
from nodelint.formats import toml
from nodelint.formats.toml_syntax import Deviation
from nodelint.models.machine import Machine
from nodelint.models.runtimes.containerd.decoders import decoder_for
from nodelint.models.runtimes.containerd.facts import Facts
from nodelint.models.runtimes.containerd.layouts import leaves
from nodelint.models.runtimes.containerd.migration import PLUGIN_LISTS


class ConfigFile:
    def __init__(self, file: File, document: toml.Document, top: Item) -> None:
        self.file = file
        self.document = document
        self.top = top  # decoded, but for the plugin tables, which are decoded after merging
        version = top.value("version")
        self.version = version if isinstance(version, int) else 0  # 0 if it states none
        if placeholder := self._version_placeholder():
            # It surely gives the version that the rest is written for.
            has_new_names = any(name.startswith("io.containerd.cri.v1.") for name in top.value("plugins") or ())
            self.version = 3 if has_new_names else 1 if self.uses_short_names() else 2
            self.top = merge(top, Item.of({"version": self.version}, placeholder))

    def _version_placeholder(self) -> Span | None:
        """An unknown version, or a gap before the first table of a file that states none."""
        if stated := self.document.root.get("version"):
            return stated.span if holds_unknown(stated.scalar) else None
        gap = re.search(rf"(?m)^[ \t]*(?:\[|# ({UNKNOWN_TEXT}))", self.file.text)
        return self.file.span(*gap.span(1)) if gap and gap[1] else None

    def uses_short_names(self) -> bool:
        """Whether it names a plugin as version 1 does."""
        names = (name for key in ("plugins", *PLUGIN_LISTS) for name in self.top.value(key) or ())
        return any("." not in name and not holds_unknown(name) for name in names)

    def mangled_paths(self) -> list[Span]:
        """The Windows paths in which a backslash has made a control character."""
        if "\\" not in self.file.text:
            return []
        values = (one for _, leaf in leaves(self.document.root) for one in (leaf, *leaf.items) if one.style == '"')
        paths = (one for one in values if not one.scalar.isprintable() and re.match(r"[A-Za-z]:|\\", one.scalar))
        return [one.span for one in paths if one.span]


class Absent(NamedTuple):
    path: str
    named_at: Span | None
    is_import: bool
    is_folder: bool = False


class Files:
    """`instead` gives other text for some files, by their resolved paths: the way a rewrite is tried."""

    def __init__(
        self, machine: Machine, facts: Facts, named: Setting, is_pending: bool, instead: Mapping[str, File]
    ) -> None:
        self._machine, self._tree, self._facts, self._instead = machine, machine.tree, facts, instead
        self._is_pending = is_pending  # whether joining the cluster will write all of the config anew
        self.main_path: str = named.value or facts.data["config_file"][facts.os]
        self.paths: list[str] = []  # all that it opens, or would open
        self.loaded: list[ConfigFile] = []
        self.absent: list[Absent] = []
        self.unparsed: list[ParseError] = []
        self.refused: list[Deviation] = []
        self.misplaced_globs: list[tuple[Item, str]] = []  # with the pattern that was meant
        self.unseen: list[str] = []  # files and patterns whose content nodelint cannot know
        self.decoder = decoder_for(facts)
        self._load(named)

    def _load(self, named: Setting) -> None:
        waiting, seen = deque([(self.main_path, named.span)]), {self.main_path}
        while waiting:
            path, named_at = waiting.popleft()
            is_import = bool(self.paths)
            self.paths.append(path)
            file = self._open(path, named_at, is_import, is_needed=is_import or bool(named.value))
            config = self._parse(file) if file else None
            for entry in (config.top.get("imports") or Item("list")).items if config else ():
                for found in self._resolve(path, entry):
                    if found not in seen:
                        seen.add(found)
                        waiting.append((found, entry.span))
                limits.IMPORTS.check(len(seen) - 1, self.main_path)

    def _open(self, path: str, named_at: Span | None, is_import: bool, is_needed: bool) -> File | None:
        resolved = self._tree.resolve(path)
        if resolved not in self._tree.overlay and (self._is_pending or self._machine.provisioning.will_write(resolved)):
            self.unseen.append(path)
            return None
        if self._tree.is_folder(path):
            self.absent.append(Absent(path, named_at, is_import, is_folder=True))
            return None
        file = self._instead.get(resolved) or (self._tree.read if is_import else self._tree.require)(path)
        if file is None and not self._machine.missing(path):
            self.unseen.append(path)
        elif file is None and is_needed:
            self.absent.append(Absent(path, named_at, is_import))
        return file

    def _parse(self, file: File) -> ConfigFile | None:
        try:
            document = toml.read(file)
        except ParseError as error:
            self.unparsed.append(error)
            return None
        self.refused += [
            deviation for deviation in document.deviations if deviation.kind not in self._facts.tolerated_toml
        ]
        plugins = {"*": {"*": "any"} if self._facts.has("go-toml-1") else "any"}
        top = self.decoder.decode(document.root, {**self._facts.fields, "plugins": plugins})
        self.loaded.append(ConfigFile(file, document, top or Item.mapping([])))
        return self.loaded[-1]

    def _resolve(self, importer: str, entry: Item) -> list[str]:
        tree = self._tree
        if holds_unknown(entry.scalar):
            self.unseen.append(entry.scalar)
            return []
        if tree.is_absolute(entry.scalar):
            path = posixpath.normpath(entry.scalar)
        else:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(importer.replace("\\", "/")), entry.scalar))
        if "*" not in entry.scalar:
            return [path]
        if not tree.is_absolute(entry.scalar) and self._facts.has("globs-from-working-directory"):
            self.misplaced_globs.append((entry, path))
            path = entry.scalar
        if not self._machine.has_root:
            self.unseen.append(path)
        return tree.glob(path)
