"""Loads the units of a tree, each once and only when it is asked for."""

from __future__ import annotations

from functools import lru_cache

from nodelint.core import limits
from nodelint.core.source import File
from nodelint.models.systemd import generators, names, refusals
from nodelint.models.systemd.search import Search
from nodelint.models.systemd.unit import Unit
from nodelint.models.systemd.version import Version, version_of
from nodelint.roots.tree import Tree

# Every systemd ships these. A root that holds only some of a node's files is read as if it had them.
_STANDARD_TARGETS = {
    "default.target": "Requires=multi-user.target\nAfter=multi-user.target",
    "multi-user.target": "Requires=basic.target\nAfter=basic.target",
    "basic.target": "Requires=sysinit.target\nAfter=sysinit.target sockets.target paths.target",
    "sysinit.target": "Wants=local-fs.target\nAfter=local-fs.target swap.target",
    "network-online.target": "After=network.target",
    **dict.fromkeys(("local-fs.target", "remote-fs.target", "timers.target"), "DefaultDependencies=no"),
    **dict.fromkeys(("swap.target", "sockets.target", "paths.target", "network.target"), ""),
}


class Units:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.version = version_of(tree)
        self.search = Search(tree, self.version)
        self._units: dict[str, Unit] = {}

    def __getitem__(self, name: str) -> Unit:
        """The unit that a name or an alias stands for."""
        if name not in self._units:
            own, path = self.search.resolve(name)
            if own not in self._units:
                limits.UNITS.check(len(self._units), "the node")
                self._units[own] = self._load(own, path)
            self._units[name] = self._units[own]
        return self._units[name]

    def _load(self, name: str, path: str | None) -> Unit:
        if path and self.search.is_masked(path):
            return Unit(name, self.version, path, "masked")
        if path is None:
            text = self._implied_text(name)
            if text is None:
                return Unit(name, self.version, None, "not-found")
            file = _stand_in(name, text)
        elif path.startswith(f"{generators.FOLDER}/") and name in self.search.generated.units:
            file = self.search.generated.units[name]
        elif found := self.tree.read(path):
            file = found
        else:
            return Unit(name, self.version, path, "not-found" if self.tree.lacks(path) else "unknown")
        drop_ins, state = self._drop_ins(name)
        return _unit_of(name, self.version, path, state, file, *drop_ins)

    def _drop_ins(self, name: str) -> tuple[list[File], str]:
        """With the unit's state, which is unknown if one of them cannot be read."""
        files, state = [], "loaded"
        for path in self.search.drop_ins(name):
            if file := self.tree.read(path):
                files.append(file)
            elif not self.tree.lacks(path) and not self.tree.is_folder(path):
                state = "unknown"
        if any(self.tree.resolve(folder) in self.tree.unread for folder in self.search.subfolders(name, ".d")):
            state = "unknown"
        return files, state

    def _implied_text(self, name: str) -> str | None:
        """The text of a unit that exists without a file."""
        if names.type_of(name) in ("slice", "device") or name in ("-.mount", "init.scope"):
            return ""
        if name in _STANDARD_TARGETS:
            return f"[Unit]\n{_STANDARD_TARGETS[name]}\n"
        script = f"/etc/init.d/{names.stem(name)}"
        if name.endswith(".service") and self.tree.is_executable(script):
            return f"[Service]\nType=forking\nExecStart={script} start\n"
        return None


_stand_in = lru_cache(maxsize=64)(generators.stand_in)


@lru_cache(maxsize=256)
def _unit_of(name: str, version: Version, path: str | None, state: str, file: File, *drop_ins: File) -> Unit:
    """Trees that hold the same files share the unit, as do all nodes on one stock image."""
    unit = Unit(name, version, path, state)
    unit.read(file, is_drop_in=False)
    for drop_in in drop_ins:
        unit.read(drop_in, is_drop_in=True)
    refusals.verify(unit)
    return unit


@lru_cache(maxsize=4)
def units_of(tree: Tree) -> Units:
    """Units do not depend on the versions that are tried, so all nodes on one tree share them."""
    return Units(tree)
