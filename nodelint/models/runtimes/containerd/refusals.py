"""What a refusal is, and those that come while containerd loads its files."""

from __future__ import annotations

from collections.abc import Iterator

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.models.runtimes.containerd.config import Config
from nodelint.models.runtimes.containerd.layouts import Path, matching

EXIT, NO_CRI, NO_PODS, NO_PLUGIN, NO_PULLS = "exit", "no CRI", "no pods", "no plugin", "no pulls"


class Reason(NamedTuple):
    flaw: str  # the checks have the words for each
    names: tuple[str, ...] = ()  # the choices, or the key that is needed
    path: str = ""  # the file that is at fault, where the value leads to it and does not name it


UNSURE = Reason("unsure")  # it may stop the daemon, and the files do not tell


class Refusal(NamedTuple):
    cause: str
    outcome: str
    path: Path  # of the key, among the effective settings
    item: Item
    reason: Reason | None = None  # what is wrong with it, where one cause has several
    other: Item | None = None  # what it conflicts with
    plugin: str = ""  # the one that fails to load, if that is not CRI's own


def of_loading(config: Config) -> Iterator[Refusal]:
    """Those that come before any plugin table is read."""
    facts, loaded = config.facts, config.files.loaded
    stated = [version for file in loaded if file.version and (version := file.top.get("version"))]
    if facts.has("refuses-newer-imports"):
        for version in stated[1:]:
            if version.scalar > stated[0].scalar:
                yield Refusal("import-version", EXIT, ("version",), version, other=stated[0])
    if config.version > facts.config_version and not facts.has("ignores-high-version"):
        version = next(one for one in reversed(stated) if one.scalar == config.version)
        if not facts.has("refuses-newer-imports") or stated[0].scalar >= config.version:
            yield Refusal("version", EXIT, ("version",), version)
        return
    for path, table in matching(config.merged, ("plugins", "*")):
        if facts.has("version-picks-plugin-names") and not is_plugin_name(config, path[1]):
            yield Refusal("plugin-key", EXIT, path, table)


def is_plugin_name(config: Config, name: str) -> bool:
    if holds_unknown(name):
        return True
    if not config.facts.has("version-picks-plugin-names"):
        return "." in name
    return config.uses_short_names or (name.startswith("io.containerd.") and name.count(".") >= 3)
