"""Why flanneld does not start on Windows, or makes a network that the CNI plugin cannot use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.core.values import Setting
from nodelint.core.words import Launch
from nodelint.models.cni.config import field

if TYPE_CHECKING:
    from nodelint.models.relations.windows_network import Network
    from nodelint.models.windows.model import Windows

USUAL_CONFIG = "/etc/kube-flannel/net-conf.json"


class Fault(NamedTuple):
    subject: str
    message: str
    at: Where
    is_sure: bool = True


def flag(launch: Launch | None, name: str) -> Setting:
    """Go's flag package takes one dash or two."""
    words = launch.words if launch else ()
    for word, following in reversed(list(zip(words, [*words[1:], None]))):
        if match := re.match(rf"--?{name}(=|\Z)", word.text):
            value = word.span.sub(match.end()) if match[1] else following.span if following else None
            is_known = word.known and (match[1] or (following and following.known))
            return Setting(value.text, value) if value and is_known else Setting()
    return Setting()


def faults(network: Network, launch: Launch | None, windows: Windows) -> Iterator[Fault]:
    yield from _backend_faults(network)
    if launch is None or not all(word.known for word in launch.words):
        return
    if not any(re.fullmatch(r"--?kube-subnet-mgr(=(1|true))?", word.text) for word in launch.words):
        return
    config = flag(launch, "net-config-path")
    for path in (flag(launch, "kubeconfig-file"), config if config.value else Setting(USUAL_CONFIG, launch.span)):
        is_absent = path.value and windows.machine.tree.is_absolute(path.value) and windows.machine.missing(path.value)
        if is_absent and not windows.may_write(path.value):
            yield Fault(path.value, f"flanneld needs {path}, which does not exist; it exits", path.span)
    service = windows.service("flanneld")
    if service and windows.is_registered(service) and not launch.environment.keys() & {"NODE_NAME", "POD_NAME"}:
        is_sure = windows.knows_machine_environment
        unless = "" if is_sure else "unless it is set machine-wide, "
        yield Fault("NODE_NAME", f"flanneld has no variable NODE_NAME: {unless}it exits", launch.span, is_sure)


def _backend_faults(network: Network) -> Iterator[Fault]:
    if error := network.flannel_error:
        yield Fault("syntax", f"flannel's net-conf.json is not JSON: {error}; flanneld exits", error.span)
    backend, facts = Setting.of(field(network.flannel, "Backend", "Type")), table("windows/facts")["flannel"]
    if not isinstance(backend.value, str) or holds_unknown(backend.value):
        return
    name, plugin = backend.value.lower(), network.hns_plugin
    if name in facts["linux_only_backends"]:
        yield Fault("backend", f"flannel's backend is {backend}, which Windows lacks; flanneld exits", backend.span)
    elif plugin and plugin.caller and plugin.type in facts["unfit_plugins"].get(name, ()):
        message = (
            f"the CNI plugin {plugin.type} refuses the network of flannel's {backend} backend, so no sandbox starts"
        )
        yield Fault("plugin", message, plugin.span)
