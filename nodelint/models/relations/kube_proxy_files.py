"""The config and the kubeconfig that kube-proxy opens as it starts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.findings import Where
from nodelint.core.items import Item
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.formats.decode import describe
from nodelint.models.kubelet.documents import KubernetesDecoder

if TYPE_CHECKING:
    from nodelint.models.kube_proxy import KubeProxy
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.windows.model import Windows

_HEADER = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}


class Fault(NamedTuple):
    subject: str
    reason: str
    at: Where
    is_fatal: bool = True


def faults(proxy: KubeProxy, kubelet: Kubelet, windows: Windows) -> Iterator[Fault]:
    if error := proxy.config_error:
        yield Fault("config", f"kube-proxy's config cannot be parsed: {error}", error.span)
    elif proxy.config:
        yield from _content_faults(proxy.config, proxy.tables.has_all_flags)
    machine, kubeconfig = windows.machine, proxy.setting("kubeconfig")
    # The kubelet writes its own kubeconfig once it has joined, and kube-proxy may share that.
    bootstrapped = kubelet.flag("kubeconfig").value if kubelet.arguments.uses_of("bootstrap-kubeconfig") else None
    for name, path in (("config", proxy.flag("config")), ("kubeconfig", kubeconfig)):
        if not path.value or not machine.tree.is_absolute(path.value) or windows.may_write(path.value):
            continue
        is_awaited = bootstrapped and machine.tree.resolve(bootstrapped) == machine.tree.resolve(path.value)
        if machine.missing(path.value) and not is_awaited:
            yield Fault(name, f"kube-proxy's {name} is {path}, which does not exist", path.span)


def _content_faults(root: Item, has_all_fields: bool) -> Iterator[Fault]:
    for key, wanted in _HEADER.items():
        item = next((one.value for one in root.members if one.key.lower() == key.lower()), None)
        if item is None or (item.scalar != wanted and not holds_unknown(item.scalar)):
            yield Fault(key, f"kube-proxy's config lacks {key}: {wanted}", (item or root).span)
            return
    decoder = KubernetesDecoder()
    decoder.decode(root, table("kubeadm/fields")[" ".join(_HEADER.values())])
    for path, item, expected in decoder.wrong:
        if not holds_unknown(item.plain()):
            name = ".".join(path)
            yield Fault(name, f"{name} in kube-proxy's config must be {describe(expected)}", item.span)
    for path, member, fields in decoder.unknown:
        meant = next((one for one in fields if one.lower() == member.key.lower()), nearest(member.key, fields))
        if meant and has_all_fields:
            name = ".".join((*path, member.key))
            yield Fault(
                name, f"kube-proxy's config has no field {name} (the nearest is {meant})", member.key_span, False
            )
