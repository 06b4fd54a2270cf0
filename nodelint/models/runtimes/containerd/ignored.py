"""Finds what the config files say that containerd passes over in silence."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from nodelint.core.items import Item
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import holds_unknown
from nodelint.models.runtimes.containerd import layouts
from nodelint.models.runtimes.containerd.decoders import outspelt
from nodelint.models.runtimes.containerd.effective import EffectiveConfig
from nodelint.models.runtimes.containerd.facts import Facts
from nodelint.models.runtimes.containerd.files import ConfigFile
from nodelint.models.runtimes.containerd.layouts import CRI_TABLES, OLD, Path, leaves
from nodelint.models.runtimes.containerd.suggestions import suggest

_DROP_IN_FOLDERS = ("conf.d", "config.d")
_MOST_KEYS = 200


class Lost(NamedTuple):
    """A value without effect."""

    written: Path
    item: Item
    meant: Path | None  # the effective setting that it was meant to be


class IgnoredSetting(NamedTuple):
    cause: str  # table, replaced (by an import), migration, or key
    file: ConfigFile
    path: Path  # as written
    item: Item
    span: Span | None
    values: list[Lost]
    meant: Path | None = None
    by: Item | None = None  # what displaces it
    is_of_other_release: bool = False
    is_harmless: bool = False


def find(containerd: EffectiveConfig) -> list[IgnoredSetting]:
    return [*_tables(containerd), *_replaced(containerd), *_lost_in_migration(containerd), *_keys(containerd)]


def plugin_tables(facts: Facts, file: ConfigFile) -> Iterator[tuple[Path, Item, str]]:
    """Each plugin table with its path as written, and the full name that it was meant to have."""
    known = [*facts.fields["plugins"], *(name for _, name in CRI_TABLES)]
    for path, table in layouts.matching(file.document.root, ("plugins", "*")):
        if path[1] not in known and any(name.startswith(f"{path[1]}.") for name in known):
            for depth in range(1, 6):
                unquoted = layouts.matching(table, ("*",) * depth, path)
                yield from ((at, item, name) for at, item in unquoted if (name := ".".join(at[1:])) in known)
        elif (name := facts.full_name(path[1])) in known or facts.place(("plugins", name))[1] in known:
            yield path, table, name
        else:
            yield path, table, _misspelt_cri(path[1]) or name


def unimported(containerd: EffectiveConfig) -> list[str]:
    """The drop-ins beside the main config that nothing imports."""
    tree, files = containerd.machine.tree, containerd.config.files
    if not containerd.is_loaded or containerd.is_partial:
        return []
    meant = [path for _, pattern in files.misplaced_globs for path in tree.glob(pattern)]
    read = set(map(tree.resolve, [*files.paths, *meant]))
    folder = posixpath.dirname(files.main_path.replace("\\", "/"))
    found = (path for name in _DROP_IN_FOLDERS for path in tree.glob(f"{folder}/{name}/*.toml"))
    return [path for path in found if tree.resolve(path) not in read and "=" in tree.text(path)]


def _misspelt_cri(name: str) -> str | None:
    is_close = "cri" in name.lower() and name.count(".") >= 2
    return nearest(name, (name for _, name in CRI_TABLES)) if is_close else None


def _values(containerd: EffectiveConfig, item: Item, written: Path, meant: Path | None) -> list[Lost]:
    place = containerd.facts.place
    return [Lost(written + path, leaf, place(meant + path) if meant else None) for path, leaf in leaves(item)]


def _differing(containerd: EffectiveConfig, values: list[Lost]) -> list[Lost]:
    """Those that would change something."""

    def differs(lost: Lost) -> bool:
        value, effective = lost.item.plain(), containerd.effective(lost.meant) if lost.meant else None
        if lost.meant and lost.meant[-2:] == ("cni", "bin_dir"):
            return bool(value) and containerd.cni_bin_dirs.value != [value]
        return bool(value if effective is None else value != effective.plain())

    return list(filter(differs, values))


def _tables(containerd: EffectiveConfig) -> Iterator[IgnoredSetting]:
    facts = containerd.facts
    for file in containerd.config.files.loaded:
        found: list[tuple[Path, Item, Path]] = [
            (at, one, ("plugins", name)) for at, one, name in plugin_tables(facts, file)
        ]
        if facts.has("server-plugins") and file not in containerd.config.migrated:
            found += [((key,), table, (key,)) for key, table, _ in file.top.members if key != "plugins"]
        for path, table, meant in found:
            values = _values(containerd, table, path, meant)
            values = [lost for lost in values if _is_passed_over(containerd, file, path, meant, lost)]
            if values:
                changing = _differing(containerd, values)
                yield IgnoredSetting(
                    "table", file, path, table, table.span, changing or values, meant, None, False, not changing
                )


def _is_passed_over(containerd: EffectiveConfig, file: ConfigFile, path: Path, meant: Path, lost: Lost) -> bool:
    config, facts = containerd.config, containerd.facts
    is_in_place = lost.meant == meant + lost.written[len(path) :]
    if path[0] != "plugins":
        return not is_in_place
    if lost.meant is None or facts.field(lost.meant[:2]) is None:
        return False
    if facts.has("version-picks-plugin-names"):
        return path[1:] != (config.key_of(lost.meant[1]),)
    name = layouts.full_name(path[1]) if file.version <= 1 else path[1]
    return name != meant[1] or not (is_in_place or file in config.migrated)


def _replaced(containerd: EffectiveConfig) -> Iterator[IgnoredSetting]:
    config = containerd.config
    for file in config.files.loaded if containerd.facts.has("imports-replace-tables") else ():
        for path, table, name in plugin_tables(containerd.facts, file):
            winner = config.merged.get(*path)
            if winner and winner.span != table.span and path[1] == config.key_of(name):
                values = _values(containerd, table, path, ("plugins", name))
                unsaid = [lost for lost in values if winner.get(*lost.written[2:]) is None]
                if changing := _differing(containerd, unsaid):
                    yield IgnoredSetting("replaced", file, path, table, table.span, changing, by=winner)


def _lost_in_migration(containerd: EffectiveConfig) -> Iterator[IgnoredSetting]:
    config, files = containerd.config, containerd.config.files.loaded

    def is_lost(lost: Lost, file: ConfigFile) -> bool:
        """A value that a later file sets again is merely overridden."""
        if lost.item.span not in config.dropped or lost.meant is None:
            return False
        winner = config.written(containerd.effective(lost.meant))
        return winner is None or files.index(winner.file) <= files.index(file)

    for file in files if config.dropped else ():
        for path, table, name in plugin_tables(containerd.facts, file):
            values = [lost for lost in _values(containerd, table, path, ("plugins", name)) if is_lost(lost, file)]
            if changing := _differing(containerd, values):
                yield IgnoredSetting("migration", file, path, table, changing[0].item.span, changing)


def _keys(containerd: EffectiveConfig) -> Iterator[IgnoredSetting]:
    config, facts = containerd.config, containerd.facts
    unknown = [*config.files.decoder.unknown, *config.decoder.unknown, *outspelt(config.decoder)]
    unknown += [key for runtime in containerd.runtimes.values() for key in runtime.unknown_options]
    if unknown[_MOST_KEYS:]:
        containerd.machine.skip("containerd's config", f"only the first {_MOST_KEYS} of its unknown keys are reported")
    for key in unknown[:_MOST_KEYS]:
        path, item = (*key.path, key.member.key), key.member.value
        written = config.written(item)
        if (
            written is None
            or holds_unknown([*path[:2], path[-1]])
            or (path[:2] == OLD and facts.place(path)[:2] != OLD)
        ):
            continue
        defaults = _defaults_in_other_releases(facts, path)
        if defaults and not any(leaf.plain() for _, leaf in leaves(item)):
            continue
        meant = suggest(containerd, key, may_be_misspelt=not defaults)
        is_outside_cri = path[0] == "plugins" and path[:2] not in CRI_TABLES
        is_harmless = bool(defaults) and (is_outside_cri or (not meant and item.plain() in defaults))
        values = _values(containerd, item, written.path, meant)
        # Copies of Flatcar's config have `subreaper`, which no release reads and nothing replaces.
        is_harmless = is_harmless or facts.release.beyond_tables or path == ("subreaper",)
        yield IgnoredSetting(
            "key", written.file, written.path, item, written.key_span, values, meant, None, bool(defaults), is_harmless
        )


def _defaults_in_other_releases(facts: Facts, path: Path) -> list[object]:
    """One entry for each release that has this key."""
    defaults: list[object] = []
    for other in facts.of_other_releases():
        place = other.place(path)
        if "options" in path[:-1]:
            defaults += [None] if path[-1] in other.option_fields(layouts.RUNC) else []
        elif other.field(place) is not None:
            built_in = [*place[:4], "runc", *place[5:]] if place[3:4] == ("runtimes",) else place
            defaults.append(other.defaults.value(*built_in))
    return defaults
