from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.checks.rule import rule
from nodelint.core.findings import Finding, Fix, Severity
from nodelint.core.values import Setting
from nodelint.models.node import Node

_RESOLVED = "systemd-resolved.service"
_RESOLVED_FOLDER = "/run/systemd/resolve/"
_UPLINK = f"{_RESOLVED_FOLDER}resolv.conf"
_STUB_ADDRESS = "127.0.0.53"


def _resolv_conf(node: Node) -> Setting:
    setting = node.kubelet.setting("resolvConf") if node.has_root and node.kubelet.present else Setting()
    return setting if isinstance(setting.value, str) and setting.value.startswith("/") else Setting()


def _servers(node: Node, path: str) -> list[str]:
    if node.tree.resolve(path) == f"{_RESOLVED_FOLDER}stub-resolv.conf":
        return [_STUB_ADDRESS]
    return re.findall(r"(?m)^nameserver[ \t]+(\S+)", node.tree.text(path)) if node.tree.is_file(path) else []


def _are_loopback(servers: list[str]) -> bool:
    return bool(servers) and all(server.startswith("127.") or server == "::1" for server in servers)


def _why_never_written(node: Node, setting: Setting) -> str:
    """Under /run, a file's absence proves nothing on a cold root. The state of its writer does."""
    systemd, path = node.systemd, setting.value
    if node.tree.resolve(path).startswith(_RESOLVED_FOLDER) and systemd.present and not systemd.has_job(_RESOLVED):
        unit = systemd.unit(_RESOLVED)
        is_needed = _RESOLVED in systemd.boot_with(*systemd.daemons.names).jobs
        if unit.state == "masked":
            return "systemd-resolved, which writes it, is masked"
        if unit.exists and not is_needed and not systemd.units.search.aliases(unit.name):
            return "systemd-resolved, which writes it, is not enabled"
        if setting.span and not unit.exists and not node.tree.exists(path) and systemd.has_vendor_units:
            return "systemd-resolved, which writes it, is not installed"
    # An image often has no /etc/resolv.conf until the network comes up.
    is_chosen = path != "/etc/resolv.conf" or node.options.live
    return "the file does not exist" if is_chosen and node.missing(path) else ""


def _point_at(node: Node, path: str) -> Fix:
    return Fix(f"set resolvConf to {path}", node.kubelet.set("resolvConf", path), restart=("kubelet",))


@rule("resolv-conf-missing", Severity.ERROR, os="linux")
def resolv_conf_missing(node: Node) -> Iterator[Finding]:
    """The kubelet's resolvConf names a file that will not be there.

    The kubelet starts, and then fails every sandbox. kubeadm names the file of systemd-resolved if that runs where the
    cluster is made, and all nodes inherit the setting.

    Fix safety: unsafe, since pods get other name servers. Offered where /etc/resolv.conf names usable ones.

    Source: https://github.com/kubernetes-sigs/kubespray/issues/11810
    """
    setting = _resolv_conf(node)
    if setting.value and (cause := _why_never_written(node, setting)):
        usual = "/etc/resolv.conf"
        servers = [] if node.tree.resolve(usual).startswith(_RESOLVED_FOLDER) else _servers(node, usual)
        yield Finding(
            f"the kubelet's resolvConf is {setting.value}, but {cause}, so every sandbox fails: no such file",
            subject="resolvConf",
            at=setting.span or setting.value,
            related=[(node.systemd.unit(_RESOLVED).path if "resolved" in cause else None, "does not start")],
            fix=_point_at(node, usual) if servers and not _are_loopback(servers) else None,
        )


@rule("resolv-conf-loopback", Severity.WARNING, os="linux")
def resolv_conf_loopback(node: Node) -> Iterator[Finding]:
    """The kubelet's resolvConf names only a name server on the loopback address.

    In a pod that address is the pod itself. CoreDNS forwards to it, finds the loop and exits, and pods with
    `dnsPolicy: Default` resolve nothing.

    Fix safety: unsafe, since pods get other name servers. Offered for the stub of systemd-resolved.

    Source: https://github.com/kubernetes/kubernetes/commit/fc28923e712c9f5b48df4b8f79bb6fcb80d2255e
    """
    setting = _resolv_conf(node)
    servers = _servers(node, setting.value) if setting.value else []
    # k3s and RKE2 pass over such a file by themselves.
    is_chosen_anew = bool(node.distribution.daemon_units) and setting.value == "/etc/resolv.conf"
    if _are_loopback(servers) and not is_chosen_anew and not _why_never_written(node, setting):
        yield Finding(
            f"the kubelet's resolvConf is {setting.value}, whose only nameserver is the loopback address "
            f"{', '.join(servers)}: pods cannot reach it, and CoreDNS loops",
            subject="resolvConf",
            at=setting.span or setting.value,
            related=[(setting.value if setting.span else next(iter(node.kubelet.files), None), "")],
            fix=_point_at(node, _UPLINK) if _STUB_ADDRESS in servers else None,
            hint="" if _STUB_ADDRESS in servers else "Name a file that lists the upstream servers.",
        )
