"""What libcni and flannel keep on disk for each sandbox, and flannel's subnet file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from nodelint.core.data import table
from nodelint.core.limits import MIB
from nodelint.core.records import NamedTuple
from nodelint.core.values import Setting
from nodelint.models.cni.config import text
from nodelint.models.cni.plugins import Plugin
from nodelint.roots.root import Entry, Root
from nodelint.roots.tree import Tree

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni

RESULTS = "/var/lib/cni/results"
_FLANNEL_STATE = "/var/lib/cni/flannel"
_SANDBOX_ID = r"[0-9a-f]{64}"

# Every proof of a fix looks at the same files again. Only the verdict is kept, since there may be 50,000 of them.
_DAMAGE: WeakKeyDictionary[Root, dict[tuple[str, Entry], str]] = WeakKeyDictionary()


class Broken(NamedTuple):
    path: str
    damage: str  # empty or corrupt
    blocks_teardown: bool = True


class SubnetFile(NamedTuple):
    """What flanneld writes for its plugin."""

    path: str
    plugin: Plugin
    values: dict[str, Setting] | None  # None if it is not there to be read

    @property
    def lacking(self) -> list[str]:
        needed = ("FLANNEL_NETWORK", "FLANNEL_SUBNET", "FLANNEL_MTU", "FLANNEL_IPMASQ")
        given = {name.replace("_IPV6", "") for name in self.values or ()}
        return [] if self.values is None else [name for name in needed if name not in given]


class State:
    def __init__(self, cni: Cni) -> None:
        self._cni = cni
        self._tree = cni.machine.tree

    @cached_property
    def result_names(self) -> list[str]:
        """Each is NETWORK-SANDBOX-INTERFACE."""
        return self._tree.names(RESULTS)

    @cached_property
    def attached_sandboxes(self) -> set[str] | None:
        """Those with a cached result; None if the cache is out of sight."""
        found = (re.search(rf"-({_SANDBOX_ID})-", name) for name in self.result_names)
        sandboxes = {match[1] for match in found if match}
        return None if self._tree.resolve(RESULTS) in self._tree.unread else sandboxes

    def has_results_of(self, network: str) -> bool:
        return any(network == _network_of(name) for name in self.result_names)

    @cached_property
    def broken_results(self) -> list[Broken]:
        fails = self._cni.containerd_is("fails_on_broken_result")
        specifications = table("cni")["specifications"]
        cached = specifications[specifications.index(table("cni")["first_with_cached_teardown"]) :]
        # Teardown goes by today's config. While there is none, any network but loopback may come back.
        read = {str(config.name.value) for config in self._cni.loaded if config.version.value in cached}
        broken = []
        for path, damage in self._damaged(RESULTS):
            network = _network_of(path.rpartition("/")[2])
            is_read = network in read if self._cni.loaded else network != "cni-loopback"
            broken.append(Broken(path, damage, fails and is_read))
        return broken

    @cached_property
    def broken_flannel_state(self) -> list[Broken]:
        flannel = self._cni.uses("flannel")
        folder = (text(flannel.item, "dataDir") if flannel else "") or _FLANNEL_STATE
        is_read = bool(flannel) or not self._cni.loaded
        # Another dataDir may hold anything else besides.
        own = (
            one for one in self._damaged(folder) if folder == _FLANNEL_STATE or re.search(f"/{_SANDBOX_ID}$", one[0])
        )
        return [Broken(path, damage, is_read) for path, damage in own]

    @cached_property
    def subnet_file(self) -> SubnetFile | None:
        """None unless flannel's plugin is in use."""
        flannel = self._cni.uses("flannel")
        if flannel is None:
            return None
        path = text(flannel.item, "subnetFile") or "/run/flannel/subnet.env"
        file = self._tree.read(path)
        if file is None:
            return SubnetFile(path, flannel, None)
        lines = re.finditer(r"(?m)^(FLANNEL_\w+)=([^\r\n]*)", file.text)
        return SubnetFile(path, flannel, {line[1]: Setting(line[2], file.span(*line.span(2))) for line in lines})

    def is_gone(self, path: str) -> bool:
        """Whether a file that an agent writes at run time is absent on a node that is running, as seen from /host."""
        machine = self._cni.machine
        if machine.is_windows or machine.options.live:
            return machine.missing(path)
        sockets = (
            f"/run/{name}"
            for name in ("containerd/containerd.sock", "k3s/containerd/containerd.sock", "crio/crio.sock")
        )
        return not machine.options.image and any(map(machine.tree.exists, sockets)) and machine.tree.lacks(path)

    def _damaged(self, folder: str) -> Iterator[tuple[str, str]]:
        known = _DAMAGE.setdefault(self._tree.root, {}) if self._tree.root else {}
        for name in self._tree.names(folder):
            path = f"{folder.rstrip('/')}/{name}"
            entry = self._tree.entry(path, follow=False)
            if entry is None or entry.kind != "file":
                continue
            if (path, entry) not in known:
                known[path, entry] = _damage(content(self._tree, path)) if entry.size else "empty"
            if known[path, entry]:
                yield path, known[path, entry]


def lease_folder(host_local: Plugin) -> str:
    return f"{text(host_local.item, 'dataDir').rstrip('/') or '/var/lib/cni/networks'}/{host_local.network}"


def content(tree: Tree, path: str) -> bytes | None:
    """A state file's bytes, which the tree does not keep. None if it is unreadable, or far too large for one."""
    stream = tree.open(path)
    if stream is None:
        entry = tree.entry(path)
        return entry.file.data if entry and entry.file else None
    with stream:
        data = stream.read(4096)
        data += stream.read(MIB) if len(data) == 4096 else b""
    return data if len(data) <= MIB else None


def _damage(data: bytes | None) -> str:
    if data is None:
        return ""
    if not data.strip(b"\0 \r\n"):
        return "empty"  # after a power cut, some file systems leave the length and fill it with zeros
    try:
        return "" if isinstance(json.loads(data.decode(errors="replace")), dict) else "corrupt"
    except (ValueError, RecursionError):
        return "corrupt"


def _network_of(result_name: str) -> str:
    match = re.match(rf"(.*?)-{_SANDBOX_ID}-", result_name)
    return match[1] if match else result_name.rsplit("-", 2)[0]
