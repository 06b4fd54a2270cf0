"""The pod network: which CNI config the runtime takes, the programs that it needs, and its state on disk."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.items import Item
from nodelint.core.releases import Release
from nodelint.models.cni.config import SUFFIXES, Config, Fault, load, text
from nodelint.models.cni.plugins import Plugin, expand
from nodelint.models.cni.state import State, lease_folder
from nodelint.roots import go_binary

if TYPE_CHECKING:
    from nodelint.models.cni.host_local import HostLocal
    from nodelint.models.machine import Machine
    from nodelint.models.runtimes.interface import Runtime


class Cni:
    def __init__(self, machine: Machine, runtime: Runtime) -> None:
        self.machine = machine
        self.runtime = runtime
        self.settings = runtime.cni

    @cached_property
    def configs(self) -> list[Config]:
        """Every config in the CNI folder, in the order in which the runtime takes them."""
        folder = self.settings.folder.value
        return self.configs_in(folder) if isinstance(folder, str) and folder else []

    @cached_property
    def used(self) -> list[Config]:
        """The configs that the runtime settles on. Unless it validates them, it stops at a broken one."""
        if self.runtime.validates_cni_configs:
            wanted = self.settings.default_network
            eligible = [one for one in self.configs if not wanted or one.name.value == wanted]
            return [one for one in eligible if self.is_usable(one)][:1] or eligible[:1]
        used = []
        for config in self.configs:
            used.append(config)
            if config.fault or len(used) == self.settings.most_configs:
                break
        return used

    @property
    def loaded(self) -> list[Config]:
        """The configs that pods are attached to: none if one of those used is broken."""
        return [] if any(one.fault for one in self.used) else [one for one in self.used if one.file]

    @property
    def config(self) -> Config | None:
        """The config of a pod's first interface. None before the CNI's pod has written one, or if it is broken."""
        return self.used[0] if self.loaded and self.used[0].file else None

    @cached_property
    def plugins(self) -> list[Plugin]:
        """All that the loaded configs run, delegates and IPAM plugins included."""
        return [plugin for config in self.loaded for plugin in self.plugins_of(config)]

    @cached_property
    def state(self) -> State:
        return State(self)

    @cached_property
    def host_local(self) -> HostLocal | None:
        """None where there is nothing to judge: flannel hands over sound ranges, so there only leases matter."""
        called = (plugin for plugin in self.plugins if plugin.type == "host-local")
        plugins = [
            plugin
            for plugin in called
            if plugin.caller and (plugin.caller.type != "flannel" or self.machine.tree.names(lease_folder(plugin)))
        ]
        if not plugins:
            return None
        from nodelint.models.cni.host_local import HostLocal  # Most nodes do not pay for it.

        return HostLocal(self, plugins)

    def successor(self, config: Config) -> Config | None:
        """The working config that would take over from one that is used, if that were gone."""
        following = next((one for one in self.configs if one.path > config.path and one not in self.used), None)
        return following if following and following.file and self.is_usable(following) else None

    def uses(self, *types: str) -> Plugin | None:
        return next((plugin for plugin in self.plugins if plugin.type in types), None)

    def plugins_of(self, config: Config) -> list[Plugin]:
        return list(expand(config.chain, str(config.name.value or ""), self.machine.is_windows))

    def configs_in(self, folder: str) -> list[Config]:
        tree, folder = self.machine.tree, folder.rstrip("/\\")
        paths = (f"{folder}/{name}" for name in tree.names(folder) if name.endswith(SUFFIXES))
        return [self._load(path) for path in paths if tree.link_target(path) or not tree.is_folder(path)]

    def containerd_is(self, fact: str) -> bool:
        """Whether the runtime is a containerd of which this fact in rules/cni.json holds."""
        ranges = table("cni")["containerd"][fact]
        return self.runtime.release is not None and self.runtime.release.within(ranges)

    def gives_address(self, config: Config) -> bool:
        return not set(config.types) <= set(table("cni")["gives_no_address"])

    def is_usable(self, config: Config) -> bool:
        return not config.fault and not any(plugin.certain for plugin in self.missing_plugins(config))

    def missing_plugins(self, config: Config) -> list[Plugin]:
        """One entry for each program that the config needs and that is surely in none of the folders."""
        missing: dict[str, Plugin] = {}
        for plugin in sorted(self.needs(config), key=lambda plugin: not plugin.certain):
            places = list(self._places(plugin))
            if places and all(self.machine.tree.is_folder(path) or self.machine.missing(path) for path in places):
                missing.setdefault(plugin.type, plugin)
        return list(missing.values())

    def program(self, plugin: Plugin, bin_dirs: Sequence[str] | None = None) -> str | None:
        """The file that is run for a plugin."""
        return next(filter(self.machine.tree.is_file, self._places(plugin, bin_dirs)), None)

    def folder_with_all(self, config: Config) -> str | None:
        """A usual folder of CNI plugins that holds every program of a config."""
        needed = [plugin for plugin in self.needs(config) if plugin.certain]
        folders = table("cni")["usual_bin_dirs"]
        return next((one for one in folders if all(self.program(plugin, [one]) for plugin in needed)), None)

    def needs(self, config: Config) -> list[Plugin]:
        loopback = [Plugin("loopback", Item.of({}), None, "cni-loopback")] if self.settings.needs_loopback else []
        return [*self.plugins_of(config), *loopback]

    def unrunnable(self, config: Config) -> list[tuple[Plugin, str]]:
        """The programs that are found, but that nobody may execute."""
        programs = {path: plugin for plugin in self.needs(config) if plugin.certain and (path := self.program(plugin))}
        return [(plugin, path) for path, plugin in programs.items() if not self.machine.tree.is_executable(path)]

    def version_bounds(self, config: Config) -> Iterator[tuple[str, str]]:
        """Each party that is known to stop at some version of the specification, with that version."""
        facts = table("cni")
        for ranges, newest in facts["newest_by_containerd"].items():
            if self.runtime.release and self.runtime.release.within(ranges):
                yield f"{self.runtime.name} {self.runtime.release}", newest
        for path in dict.fromkeys(filter(None, map(self.program, self.plugins_of(config)))):
            modules = go_binary.build_information(self.machine.tree, path)
            found = re.search(r"\ndep\tgithub\.com/containernetworking/cni\t(\S+).*\n(?!=>)", modules)
            library = Release.parse("libcni", found[1]) if found else None
            for ranges, newest in facts["newest_by_library"].items():
                if library and library.within(ranges):
                    yield f"the plugin {self.machine.tree.display(path)}", newest

    @cached_property
    def elsewhere(self) -> Config | None:
        """A pod network's config in another usual folder, while the runtime's own holds none."""
        if self.configs or not self.settings.folder.value or not self.runtime.launch:
            return None
        if self.machine.tree.resolve(self.settings.folder.value) in self.machine.tree.unread:
            return None
        others = (config for folder in table("cni")["usual_conf_dirs"] for config in self.configs_in(folder))
        networks = {*table("cni")["providers"], *table("cni")["windows_networks"]}
        return next((one for one in others if networks.intersection(one.types)), None)

    @property
    def set_aside_by_cilium(self) -> list[str]:
        """Cilium renames the configs of others, and leaves them so when it is uninstalled."""
        folder = str(self.settings.folder.value or "").rstrip("/")
        names = self.machine.tree.names(folder) if folder and not self.configs else []
        return [f"{folder}/{name}" for name in names if name.endswith(".cilium_bak")]

    def _places(self, plugin: Plugin, bin_dirs: Sequence[str] | None = None) -> Iterator[str]:
        folders = [str(folder) for folder in bin_dirs or self.settings.bin_dirs.value or ()]
        caller = plugin.caller
        while caller and folders:
            if caller.type == "multus":
                folders.append(text(caller.item, "binDir") or "/opt/cni/bin")
            caller = caller.caller
        for folder in folders:
            # Go runs no file without an extension on Windows.
            for suffix in (".exe", *([""] if "." in plugin.type else [])) if self.machine.is_windows else ("",):
                yield f"{folder.rstrip('/')}/{plugin.type}{suffix}"

    def _load(self, path: str) -> Config:
        tree = self.machine.tree
        if tree.lacks(path) and tree.link_target(path):
            fault = Fault("content", f"it is a link to {tree.link_target(path)}, which does not exist", path)
            return Config(path, fault=fault if self.machine.missing(path) else None)
        file = tree.read(path)
        if file is None:
            return Config(path)
        is_other = self.runtime.release is None
        version_lists = not is_other and not self.containerd_is("ignores_version_list")
        config = load(path, file, is_other or self.containerd_is("takes_quoted_booleans"), version_lists)
        if (
            path.endswith(".conflist")
            and config.name.value
            and (is_other or self.containerd_is("reads_plugin_folders"))
        ):
            config = self._with_plugin_folder(config)
        if config.fault or config.chain:
            return config
        return config._replace(fault=Fault("content", 'it has no "plugins"', config.root.span))

    def _with_plugin_folder(self, config: Config) -> Config:
        """Newer libraries append each NETWORK/*.conf beside a list to its chain."""
        if config.fault or str(config.root.value("loadOnlyInlinedPlugins")).lower() == "true":
            return config
        tree = self.machine.tree
        folder = tree.beside(config.path, str(config.name.value))
        files = (tree.read(f"{folder}/{name}") for name in tree.names(folder) if name.endswith(".conf"))
        parts = [load(".conf", file) for file in files if file]
        fault = next((part.fault._replace(kind="content") for part in parts if part.fault), None)
        return config._replace(chain=[*config.chain, *(part.root for part in parts)], fault=fault)
