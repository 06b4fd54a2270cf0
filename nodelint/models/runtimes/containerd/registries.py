"""How images are pulled, and which hosts.toml files count."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.core.unknown import holds_unknown
from nodelint.formats import toml
from nodelint.formats.decode import describe
from nodelint.models.runtimes.containerd.decoders import decoder_for
from nodelint.models.runtimes.containerd.effective import EffectiveConfig
from nodelint.models.runtimes.containerd.layouts import IMAGES, OLD, matching

_HOST = {
    "capabilities": ["string"],
    "ca": "any",
    "client": "any",
    "skip_verify": "bool",
    "header": {"*": "any"},
    "override_path": "bool",
    "dial_timeout": "string",
}
_HOSTS_FILE = {**_HOST, "server": "string", "host": {"*": _HOST}}
# Any of these away from its default makes CRI pull by itself.
_LOCAL_PULL_KEYS = (
    "use_local_image_pull",
    "disable_snapshot_annotations",
    "discard_unpacked_layers",
    "max_concurrent_downloads",
    "image_pull_with_sync_fs",
)
_NEAR_NAMES = ("host.toml", "hosts.yaml", "hosts.yml", "hosts.conf", "config.toml")
_HUB_ALIASES = ("registry-1.docker.io", "index.docker.io", "hub.docker.com")
LEGACY_KEYS = ("mirrors", "configs", "auths")
HostsFlaw = Literal["syntax", "wrong-type", "unknown-capability", "unknown-key", "no-host-table", "no-certificate"]


class HostsFault(NamedTuple):
    file: File
    flaw: HostsFlaw
    span: Span | None = None
    key: str = ""
    value: str = ""
    expected: str = ""  # a type, the choices, or the parser's complaint


class Registries:
    def __init__(self, containerd: EffectiveConfig) -> None:
        self._containerd, self._facts, self._tree = containerd, containerd.facts, containerd.machine.tree
        self.table = containerd.tree.get(*containerd.facts.place((*OLD, "registry"))) or Item.mapping([])

    @cached_property
    def uses_transfer_service(self) -> bool:
        containerd, defaults = self._containerd, self._facts.defaults
        if not self._facts.has("transfer-pulls") or not containerd.is_loaded or containerd.is_partial:
            return False
        is_changed = any(
            containerd.tree.value(*IMAGES, key) != defaults.value(*IMAGES, key) for key in _LOCAL_PULL_KEYS
        )
        return not is_changed and not any(map(self.table.value, LEGACY_KEYS))

    def can_unpack_for(self, snapshotter: str) -> bool:
        listed = self._containerd.tree.value("plugins", "io.containerd.transfer.v1.local", "unpack_config")
        if not self.uses_transfer_service or holds_unknown(listed):
            return True
        if listed:
            return any(entry.get("snapshotter") == snapshotter for entry in listed)
        built_in = ["erofs"] if self._facts.has("transfer-unpacks-erofs") else []
        return self._facts.os == "windows" or snapshotter in (
            self._facts.defaults.value(*IMAGES, "snapshotter"),
            *built_in,
        )

    @cached_property
    def listed_folders(self) -> list[str]:
        text = str(self._containerd.registry_config_path.value or "")
        return [folder for folder in text.split(";" if self._facts.os == "windows" else ":") if folder]

    @cached_property
    def read_folders(self) -> list[str]:
        """The transfer service takes a list as the name of one folder."""
        return [] if self.uses_transfer_service and len(self.listed_folders) > 1 else self.listed_folders

    @cached_property
    def read_files(self) -> list[str]:
        return [path for folder in self.read_folders for path in self._files_in(folder)]

    @cached_property
    def unread(self) -> dict[str, list[str]]:
        """The hosts.toml files that no pull consults, by the folder that config_path would have to name."""
        if not self._containerd.registry_config_path.known:
            return {}
        main = self._containerd.config.files.main_path
        usual = main[: max(main.rfind("/"), main.rfind("\\")) + 1] + "certs.d"
        read = set(map(self._tree.resolve, self.read_files))
        folders = {self._tree.resolve(folder): folder for folder in (usual, *self.listed_folders)}.values()
        found = {one: [path for path in self._files_in(one) if self._tree.resolve(path) not in read] for one in folders}
        return {folder: paths for folder, paths in found.items() if paths}

    @cached_property
    def misplaced(self) -> list[str]:
        """What was meant as a hosts.toml: in config_path itself, or under a near name in a registry's folder."""
        tree, found = self._tree, []
        for folder in self.read_folders:
            registries = (f"{folder}/{name}" for name in tree.names(folder))
            bare = (one for one in registries if tree.is_folder(one) and not tree.exists(f"{one}/hosts.toml"))
            found += [f"{folder}/hosts.toml", *(f"{one}/{name}" for one in bare for name in _NEAR_NAMES)]
        return list(filter(tree.is_file, found))

    @property
    def misnamed(self) -> Iterator[tuple[str, str, bool]]:
        """Each folder that is not named as images name their registry, with that name, and whether that is certain."""
        tree = self._tree
        for folder in self.read_folders if self._facts.os != "windows" else ():
            names = tree.names(folder)
            for name in names:
                path = f"{folder}/{name}"
                url = rf"""(?m)^(?:server *= *|\[host\.)["']\w+://{re.escape(name)}:(?!443\b|80\b)([0-9]+)"""
                port = re.search(url, tree.text(f"{path}/hosts.toml")) if tree.is_folder(path) else None
                if name in ("http:", "https:"):
                    yield from ((f"{path}/{inner}", inner, True) for inner in tree.names(path) if inner not in names)
                elif name in _HUB_ALIASES and "docker.io" not in names and "_default" not in names:
                    yield path, "docker.io", True
                elif port and not {f"{name}:{port[1]}", f"{name}_{port[1]}_"} & set(names):
                    yield path, f"{name}:{port[1]}", False

    @property
    def unread_authorities(self) -> list[str]:
        """Certificates that are laid out as for Docker, which count only in config_path."""
        if self.listed_folders or not self._containerd.registry_config_path.known or self.unread:
            return []
        inline = str(self.table.plain())
        return [path for path in self._tree.glob("/etc/containerd/certs.d/*/*.crt") if path not in inline]

    @cached_property
    def faults(self) -> list[HostsFault]:
        files = [self._tree.read(path) for path in self.read_files]
        if not self._containerd.machine.has_root and not files:
            from nodelint.formats import placeholders  # A root has no templates.

            files += map(placeholders.rendered_file, self._containerd.machine.inputs("registry-hosts"))
        return [fault for file in files if file and file.data for fault in self._faults_of(file)]

    def _files_in(self, folder: str) -> list[str]:
        paths = (f"{folder}/{name}/hosts.toml" for name in self._tree.names(folder))
        return list(filter(self._tree.is_file, paths))

    def _faults_of(self, file: File) -> Iterator[HostsFault]:
        try:
            root = toml.parse(file, self._facts.tolerated_toml)
        except ParseError as error:
            yield HostsFault(file, "syntax", error.span, expected=str(error))
            return
        decoder = decoder_for(self._facts)
        decoded = decoder.decode(root, _HOSTS_FILE) or root
        hosts = [decoded, *(host for _, host in matching(decoded, ("host", "*")))]
        fatal = [
            HostsFault(file, "wrong-type", one.item.span, toml.dotted(one.path), expected=describe(one.expected))
            for one in decoder.wrong
        ]
        fatal += self._unknown_capabilities(file, hosts)
        # k3s and RKE2 have a build of their own, which rewrites the names of images.
        own_keys = ("rewrite",) if self._containerd.machine.distribution.bootstrapper == "rancher" else ()
        unknown = [one.member for one in decoder.unknown if one.member.key not in own_keys]
        if fatal:
            yield fatal[0]
        elif unknown:
            yield from (HostsFault(file, "unknown-key", member.key_span, member.key) for member in unknown)
        elif (
            self._facts.has("hosts-need-host-table")
            and not decoded.get("host")
            and _says_more_than_its_name(file, decoded)
        ):
            yield HostsFault(file, "no-host-table")
        else:
            yield from self._missing_certificates(file, hosts)

    def _unknown_capabilities(self, file: File, hosts: list[Item]) -> Iterator[HostsFault]:
        known = ["pull", "resolve", "push", *(["referrers"] if self._facts.has("hosts-referrers") else [])]
        for entry in (entry for host in hosts for entry in (host.get("capabilities") or Item("list")).items):
            if entry.scalar.lower() not in known and not holds_unknown(entry.scalar):
                yield HostsFault(file, "unknown-capability", entry.span, value=entry.scalar, expected=", ".join(known))

    def _missing_certificates(self, file: File, hosts: list[Item]) -> Iterator[HostsFault]:
        waiting = [(key, item) for host in hosts for key, item, _ in host.members if key in ("ca", "client")]
        for key, item in waiting:
            waiting += [(key, inner) for inner in item.items]
            is_named = item.kind == "string" and item.scalar and not holds_unknown(item.scalar)
            if is_named and self._containerd.machine.missing(self._tree.beside(file.path, item.scalar)):
                yield HostsFault(file, "no-certificate", item.span, key, item.scalar)


def _says_more_than_its_name(file: File, root: Item) -> bool:
    registry = file.path.split("/")[-2]
    plain = [[], [("server", f"https://{registry}")]]
    return list(root.plain().items()) not in plain
