"""One file of the CNI folder, read as libcni reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from nodelint.core.edits import Edit
from nodelint.core.findings import Where
from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.core.values import Setting
from nodelint.formats import json
from nodelint.formats.decode import Decoder, Type, describe

SUFFIXES = (".conf", ".conflist", ".json")

_LIST = {"name": "string", "cniVersion": "string", "plugins": [{}]}
_PLUGIN = {
    "cniversion": "string",
    "name": "string",
    "type": "string",
    "capabilities": {"*": "bool"},
    "ipam": {"type": "string"},
    "dns": {"nameservers": ["string"], "domain": "string", "search": ["string"], "options": ["string"]},
}


class Fault(NamedTuple):
    """Why the runtime cannot load a file."""

    kind: str  # encoding, list-as-single, single-as-list or content
    reason: str
    at: Where


class Config(NamedTuple):
    path: str  # in the CNI folder
    file: File | None = None  # None if it is out of sight, and then nothing is known of it
    root: Item = Item.of(None)
    chain: Sequence[Item] = ()  # the plugins that the runtime itself calls, in order
    fault: Fault | None = None

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def name(self) -> Setting:
        """The network's name."""
        return self._top("name")

    @property
    def has_valid_name(self) -> bool:
        return re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*", str(self.name.value or "")) is not None

    @property
    def version(self) -> Setting:
        return self._top("cniVersion")

    @property
    def types(self) -> list[str]:
        return [text(plugin, "type") for plugin in self.chain]

    def set_version(self, version: str) -> list[Edit]:
        from nodelint.formats import yaml_edit

        if written := field(self.root, "cniVersion"):
            return yaml_edit.replace(written, version)
        return yaml_edit.set_value(self.root, ["cniVersion"], version)

    def _top(self, key: str) -> Setting:
        return Setting.of(self.root.get(key) if self.path.endswith(".conflist") else field(self.root, key))


def field(item: Item | None, *path: str) -> Item | None:
    """The value at a path as Go finds it: keys match in any letter case, and null is as good as absent."""
    for key in map(str.lower, path):
        members = reversed(item.members) if item else ()
        item = next((one.value for one in members if one.key.lower() == key and one.value.kind != "null"), None)
    return item


def text(item: Item | None, *path: str) -> str:
    """The string at a path; empty if there is none."""
    found = field(item, *path)
    return found.scalar if found and found.kind == "string" else ""


def load(path: str, file: File, quoted_booleans: bool = True, version_lists: bool = False) -> Config:
    """The extension alone picks the parser. A list without "plugins" has an empty chain, as other files may fill it."""
    if file.mark or file.data[1:2] == b"\0" != file.data[:1]:
        encoding = "UTF-8 with a byte order mark" if file.mark and not file.is_utf16 else "UTF-16"
        return Config(path, file, fault=Fault("encoding", f"it is saved as {encoding}", file.span(0, 1)))
    if not file.text.strip("\0 \t\r\n"):
        return Config(path, file, fault=Fault("content", "it is empty, which is invalid JSON", file.name))
    try:
        root = json.parse(file)
    except ParseError as error:
        return Config(path, file, fault=Fault("content", f"it is invalid JSON ({error})", error.span))
    is_list = path.endswith(".conflist")
    faults = _list_faults(root, quoted_booleans, version_lists) if is_list else _single_faults(root)
    if fault := next(faults, None):
        return Config(path, file, root, fault=fault)
    return Config(path, file, root, chain_of(root) if is_list else [root])


def chain_of(root: Item) -> Sequence[Item]:
    plugins = root.get("plugins")
    return plugins.items if plugins else ()


def _single_faults(root: Item) -> Iterator[Fault]:
    if not text(root, "type") and (plugins := root.member("plugins")) and plugins.value.items:
        reason = (
            "it is a list of plugins, which needs the extension .conflist. With any other extension it "
            'must have a "type"'
        )
        yield Fault("list-as-single", reason, plugins.key_span)
    yield from _plugin_faults(root)


def _list_faults(root: Item, quoted_booleans: bool, version_lists: bool) -> Iterator[Fault]:
    if text(root, "type") and not root.get("plugins"):
        reason = 'it is a single plugin, which needs the extension .conf: a .conflist must have "plugins"'
        yield Fault("single-as-list", reason, root.span)
    fields = {**_LIST, "cniVersions": ["string"]} if version_lists else _LIST
    yield from _type_faults(Decoder(), root, fields)
    for member in root.members:
        if member.key in fields and member.value.kind == "null":
            yield Fault("content", f'"{member.key}" is null', member.value.span)
    if not root.get("name"):
        yield Fault("content", 'it has no "name"', root.span)
    check = root.get("disableCheck")
    is_quoted = check is not None and quoted_booleans and str(check.scalar).lower() in ("true", "false")
    if check and check.kind != "boolean" and not is_quoted:
        yield Fault("content", '"disableCheck" must be a boolean', check.span)
    if not chain_of(root) and root.get("plugins"):
        yield Fault("content", 'it has no entry under "plugins"', root.span)
    for plugin in chain_of(root):
        yield from _plugin_faults(plugin)


def _plugin_faults(plugin: Item) -> Iterator[Fault]:
    yield from _type_faults(_AnyCase(), plugin, _PLUGIN)
    if not text(plugin, "type"):
        yield Fault("content", 'a plugin has no "type"', plugin.span)


def _type_faults(decoder: Decoder, item: Item, fields: Type) -> Iterator[Fault]:
    decoder.decode(item, fields)
    for path, wrong, expected in decoder.wrong:
        name = f'"{".".join(path)}"' if path else "its JSON"
        yield Fault("content", f"{name} must be {describe(expected)}", wrong.span)


class _AnyCase(Decoder):
    def field_of(self, key: str, fields: Mapping[str, Type]) -> str | None:
        return key.lower() if key.lower() in fields else None
