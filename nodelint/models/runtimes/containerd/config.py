"""Merges, migrates and decodes the files into the configuration that containerd runs on."""

from __future__ import annotations

from functools import cached_property

from nodelint.core.items import Item, merge
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats.decode import WrongType
from nodelint.models.runtimes.containerd import migration
from nodelint.models.runtimes.containerd.decoders import decoder_for, over_defaults
from nodelint.models.runtimes.containerd.facts import Facts
from nodelint.models.runtimes.containerd.files import ConfigFile, Files
from nodelint.models.runtimes.containerd.layouts import CRI_TABLES, Path, forward, leaves, replaced, walk

_MAPS = ("proxy_plugins", "stream_processors", "timeouts")


class Written(NamedTuple):
    """Where a value stands in a file, which may not be where it takes effect."""

    file: ConfigFile
    path: Path
    key_span: Span | None


class Config:
    def __init__(self, files: Files, facts: Facts) -> None:
        self.files, self.facts = files, facts
        self.decoder = decoder_for(facts)
        self.version = 0  # of the last file that states one
        self.version_file: ConfigFile | None = None
        self.migrated: set[ConfigFile] = set()  # the files whose old CRI table is read
        self.dropped: set[Span | None] = set()  # the values that migration loses
        self.merged = self._merge()
        self.tree = self._decode()

    @property
    def uses_short_names(self) -> bool:
        return self.facts.has("version-picks-plugin-names") and self.version <= 1

    @property
    def wrong(self) -> list[WrongType]:
        return [*self.files.decoder.wrong, *self.decoder.wrong]

    def key_of(self, plugin: str) -> str:
        """The name under which a plugin is looked up in `plugins` and in the lists of plugins."""
        return plugin.rpartition(".")[2] if self.uses_short_names else plugin

    def disables(self, plugin: str) -> Item | None:
        return self._disabled.get(self.key_of(plugin))

    def written(self, item: Item | None) -> Written | None:
        return self._written.get(item.span) if item and item.span else None

    @cached_property
    def _disabled(self) -> dict[str, Item]:
        return {entry.scalar: entry for entry in (self.merged.get("disabled_plugins") or Item("list")).items}

    @cached_property
    def _written(self) -> dict[Span | None, Written]:
        return {
            item.span: Written(file, path, key_span)
            for file in self.files.loaded
            for path, item, key_span in walk(file.document.root)
        }

    def _merge(self) -> Item:
        facts, merged = self.facts, Item.mapping([])
        for file in self.files.loaded:
            top = file.top
            if file.version <= 1 and not facts.has("version-picks-plugin-names"):
                top = migration.expand_short_names(top)
            elif file.version:
                self.version, self.version_file = file.version, file
            if facts.has("migrates-each-file") and file.version < facts.config_version:
                top = migration.move_server_tables(self._split_cri(top))
                self.migrated.add(file)
            merged = self._merge_file(merged, top)
        if facts.has("split-cri") and not facts.has("migrates-each-file") and self.version == 2:
            self.migrated.update(self.files.loaded)
            return self._split_cri(merged)
        return merged

    def _split_cri(self, top: Item) -> Item:
        migrated = migration.split_cri(top, self.facts)
        self.dropped |= {item.span for _, item in leaves(top)} - {item.span for _, item in leaves(migrated)}
        return migrated

    def _merge_file(self, merged: Item, top: Item) -> Item:
        for key, value, _ in top.members:
            earlier = merged.get(key)
            if key == "plugins" and not self.facts.has("imports-replace-tables"):
                value = merge(earlier, value) if earlier else value
            elif key == "plugins" or key in _MAPS:
                value = _with_history(value, earlier)
                members = {one.key: one for one in (*(earlier.members if earlier else ()), *value.members)}
                value = value.replace(members=list(members.values()))
            elif value.kind == "list":
                value = value.replace(items=[*(earlier.items if earlier else ()), *value.items])
            elif value.kind == "mapping":
                value = self._merge_file(earlier or value.replace(members=[]), value)
            elif value.scalar:
                value = value.replace(overrode=earlier)
            else:
                continue
            merged = replaced(merged, (key,), value)
        return merged

    def _decode(self) -> Item:
        fields, defaults, merges_maps = self.facts.fields, self.facts.defaults, self.decoder.merges_maps
        top = replaced(self.merged, ("plugins",), None)
        if self.facts.has("server-plugins"):
            top = top.replace(members=[one for one in top.members if forward((one.key,), 4) == (one.key,)])
        tree = over_defaults(defaults, top, fields, merges_maps=True)
        for name, expected in fields["plugins"].items():
            path, given = ("plugins", name), self.merged.get("plugins", self.key_of(name))
            # A disabled plugin's table is not read. That of CRI is still shown, as it will count once CRI is on.
            is_read = given and (path in CRI_TABLES or not self.disables(name))
            if given and is_read and (decoded := self.decoder.decode(given, expected, path)):
                tree = replaced(tree, path, over_defaults(defaults.get(*path), decoded, expected, merges_maps))
        return tree


def _with_history(later: Item, earlier: Item | None) -> Item:
    """A table that replaces another whole. Each of its values still remembers the one that stood at its key."""
    if earlier is None:
        return later
    if later.kind != "mapping":
        return later.replace(overrode=earlier)
    before = {member.key: member.value for member in earlier.members}
    return later.replace(
        members=[one._replace(value=_with_history(one.value, before.get(one.key))) for one in later.members]
    )
