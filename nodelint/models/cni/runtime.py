"""Where the kubelet's runtime looks for CNI configs and plugins."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from nodelint.core.items import Item, ParseError, merge
from nodelint.core.values import UNKNOWN, Setting
from nodelint.core.words import Launch

if TYPE_CHECKING:
    from nodelint.models.node import Node

CONTAINERD, CRIO, OTHER = "containerd", "CRI-O", "the runtime"
_USUAL_FOLDER = Setting("/etc/cni/net.d")


class Runtime(NamedTuple):
    name: str
    launch: Launch | None
    folder: Setting
    bin_dirs: Setting
    most_configs: int = 1  # no limit if it is below 1
    needs_loopback: bool = False
    default_network: str = ""  # CRI-O can pick a config by its network's name


def find(node: Node) -> Runtime:
    endpoint = str(node.kubelet.setting("containerRuntimeEndpoint").value) if node.launch("kubelet") else ""
    containerd = node.launch("containerd")
    if not node.is_windows and ("crio" in endpoint or not containerd) and (crio := node.launch("crio")):
        return _crio(node, crio)
    if containerd and "dockershim" not in endpoint and "cri-dockerd" not in endpoint:
        return _containerd(node, containerd)
    return Runtime(OTHER, None, _USUAL_FOLDER, UNKNOWN)


def _containerd(node: Node, launch: Launch) -> Runtime:
    containerd = node.containerd
    if containerd.starts is False:
        # Its own finding is the cause, and what its settings will be once that is mended is open.
        return Runtime(CONTAINERD, launch, containerd.cni_conf_dir if node.inputs("cni-config") else UNKNOWN, UNKNOWN)
    most = containerd.cni_max_conf_num.value
    loopback = containerd.use_internal_loopback
    needs_loopback = not node.is_windows and loopback.known and not loopback.value
    folder, bin_dirs = _unless_garbled(containerd.cni_conf_dir), _unless_garbled(containerd.cni_bin_dirs)
    return Runtime(CONTAINERD, launch, folder, bin_dirs, most if isinstance(most, int) else 1, needs_loopback)


def _unless_garbled(setting: Setting) -> Setting:
    """A backslash escape in a Windows path has its own finding."""
    paths = setting.value if isinstance(setting.value, list) else [setting.value]
    return setting if all(str(path).isprintable() for path in paths) else UNKNOWN


def _crio(node: Node, launch: Launch) -> Runtime:
    overriding = ("--cni", "--config", "-c", "-d", "CONTAINER_CNI_", "CONTAINER_CONFIG")
    given = [*(word.text for word in launch.words), *launch.environment]
    network = None if any(word.startswith(overriding) for word in given) else _crio_network(node)
    if network is None:
        node.skip("CRI-O's CNI settings", "set on its command line, or in a config that could not be read")
        return Runtime(CRIO, launch, UNKNOWN, UNKNOWN)
    folder, bin_dirs = network.get("network_dir"), network.get("plugin_dirs")
    return Runtime(
        CRIO,
        launch,
        Setting.of(folder) if folder and folder.kind == "string" else _USUAL_FOLDER,
        Setting.of(bin_dirs) if bin_dirs and bin_dirs.items else Setting(["/opt/cni/bin"]),
        default_network=str(network.value("cni_default_network") or ""),
    )


def _crio_network(node: Node) -> Item | None:
    from nodelint.formats import toml

    network = Item.of({})
    for path in ["/etc/crio/crio.conf", *node.tree.walk("/etc/crio/crio.conf.d")]:
        file = node.tree.read(path)
        if file is None and not node.tree.lacks(path):
            return None
        try:
            own = toml.parse(file).get("crio", "network") if file else None
        except ParseError:
            return None
        network = merge(network, own) if own else network
    return network
