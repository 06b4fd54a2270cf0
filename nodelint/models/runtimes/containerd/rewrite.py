"""Rewrites config files for another config version. Only keys that the owner wrote move."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodelint.core.edits import Splice
from nodelint.core.errors import Unwritable
from nodelint.core.items import Item
from nodelint.formats.toml_syntax import quote
from nodelint.models.runtimes.containerd import layouts
from nodelint.models.runtimes.containerd.changes import ConfigEdits
from nodelint.models.runtimes.containerd.facts import Facts
from nodelint.models.runtimes.containerd.files import ConfigFile
from nodelint.models.runtimes.containerd.ignored import plugin_tables
from nodelint.models.runtimes.containerd.layouts import IMAGES, OLD, RUNTIME, RUNTIMES, leaves, matching, moves
from nodelint.models.runtimes.containerd.migration import PLUGIN_LISTS, move_server_tables
from nodelint.models.runtimes.containerd.model import Containerd

if TYPE_CHECKING:
    from nodelint.formats.toml_edit import Editor

_ASIDE = ("plugins", "io.containerd.grpc.v1.cri streaming")


def migrate(change: ConfigEdits, containerd: Containerd) -> None:
    """Bring every file to the release's own version. Raises Unwritable if an effective setting would change."""
    for file in containerd.config.files.loaded:
        _bring(change, file, containerd.facts.config_version)
    was, now = _comparable(containerd), _comparable(containerd.after(change))
    if changed := sorted(name for name in was.keys() | now.keys() if was.get(name) != now.get(name)):
        raise Unwritable(f"it would change {', '.join(changed[:3])}, so mend what is ignored first")


def mend_names(change: ConfigEdits, file: ConfigFile) -> None:
    """Give the tables of a file the names under which they are read, and the config a version where it needs one."""
    config, facts = change.containerd.config, change.containerd.facts
    files = config.files.loaded
    has_new_tables = any(one.document.root.get(*table) for one in files for table in (RUNTIME, IMAGES))
    stated = file.version if facts.has("migrates-each-file") else config.version
    version = min(facts.config_version, stated if stated > 1 else 3 if has_new_tables else 2)
    is_one_layout = facts.has("version-picks-plugin-names") or (stated <= 1 and not facts.has("migrates-each-file"))
    for one in files if is_one_layout else [file]:
        _bring(change, one, version)


def _comparable(containerd: Containerd) -> dict[str, object]:
    values = {name: setting.value for name, setting in containerd.settings.items() if setting.value}
    for name in PLUGIN_LISTS:
        values[name] = [containerd.facts.full_name(entry) for entry in containerd.tree.value(name) or ()]
    return {**values, "version": None, "whether it starts": containerd.starts}


def _bring(change: ConfigEdits, file: ConfigFile, version: int) -> None:
    facts, editor = change.containerd.facts, change.editor(file)
    for path, _, name in list(plugin_tables(facts, file)):
        editor.move(path, ("plugins", name))
    unquoted = editor.get(("plugins", "io"))
    if unquoted and not any(leaves(unquoted)):
        editor.remove(("plugins", "io"))
    for key in PLUGIN_LISTS:
        entries = editor.get((key,))
        if short := [(one.span, one.scalar) for one in (entries.items if entries else ()) if _is_short(one)]:
            editor.apply(*(Splice(span, quote(facts.full_name(name))) for span, name in short if span))
    if version >= 3:
        _split_cri(editor, facts)
    elif not facts.has("split-cri"):
        _join_cri(editor)
    if version >= 4:
        _move_server_tables(editor, file, facts)
    is_main = file is change.containerd.config.files.loaded[0]
    if file.version != version and (is_main or editor.get(("version",))):
        editor.set(("version",), version)


def _is_short(name: Item) -> bool:
    return name.kind == "string" and "." not in name.scalar


def _split_cri(editor: Editor, facts: Facts) -> None:
    if facts.has("bin-dirs") and (folder := editor.get((*OLD, "cni", "bin_dir"))) and folder.scalar:
        editor.set((*OLD, "cni", "bin_dir"), [folder.scalar])
        editor.move((*OLD, "cni", "bin_dir"), (*OLD, "cni", "bin_dirs"))
    for path, _ in matching(editor.document.root, (*RUNTIMES, "*", "sandbox_mode")):
        editor.move(path, (*path[:-1], "sandboxer"))
    # The keys that stay are set aside, so that all the others move by a change of their headers alone.
    editor.move_all({old: _ASIDE + old[2:] if old == new else new for old, new in moves(3).items()})
    editor.move(_ASIDE, OLD)


def _join_cri(editor: Editor) -> None:
    folders = editor.get((*RUNTIME, "cni", "bin_dirs"))
    if folders and len(folders.items) == 1:
        editor.remove((*RUNTIME, "cni", "bin_dir"))
        editor.set((*RUNTIME, "cni", "bin_dirs"), folders.items[0].plain())
        editor.move((*RUNTIME, "cni", "bin_dirs"), (*RUNTIME, "cni", "bin_dir"))
    editor.move_all({new: old for old, new in moves(3).items()})
    rest = editor.get(IMAGES)
    if rest and not any(leaves(rest)):
        editor.remove(IMAGES)
    editor.move(IMAGES, OLD)


def _move_server_tables(editor: Editor, file: ConfigFile, facts: Facts) -> None:
    for old in dict.fromkeys(path[:1] for path in moves(4)):
        table = editor.get(old) or Item.mapping([])
        # An empty value meant the default, but in a plugin's table it would count.
        empty = [path for path, item in leaves(table, old) if not item.scalar and layouts.forward(path, 4) != path]
        editor.remove(*([old] if len(empty) == len(table.members) else empty))
    editor.move_all(moves(4))
    for path, item in leaves(move_server_tables(file.top)):
        if item.span is None and editor.get(path) is None and item.scalar != facts.defaults.value(*path):
            editor.set(path, item.scalar)
