"""Which of a daemon's requests go to a proxy, as Go decides it from the environment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from nodelint.core.records import NamedTuple
from nodelint.core.values import Setting
from nodelint.core.words import Launch
from nodelint.models import kubeconfig
from nodelint.models.cni.config import field, text

if TYPE_CHECKING:
    from nodelint.models.cni.plugins import Plugin
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine

_OTHER_PROXY_FILES = ("/etc/systemd/system/docker.service.d/*.conf", "/etc/environment", "/etc/profile.d/*prox*")
_INTERNAL_SUFFIXES = (".local", ".internal", ".svc", ".lan", ".localdomain", ".home.arpa")


class Variable(NamedTuple):
    name: str
    setting: Setting


class Server(NamedTuple):
    """The API server as a client names it."""

    scheme: str
    host: str
    port: str
    url: Setting

    @classmethod
    def parse(cls, url: Setting) -> Server | None:
        # Calico and Multus write an IPv4 address in brackets too.
        match = re.match(r"(https?)://(?:[^/@]*@)?(?:\[([^\]]+)\]|([^/:]+))(?::([0-9]+))?", str(url.value).lower())
        port = match and (match[4] or ("443" if match[1] == "https" else "80"))
        return cls(match[1], match[2] or match[3], port, url) if match and port else None

    @property
    def is_internal(self) -> bool:
        """Whether it is plainly out of the reach of a proxy to the internet."""
        address = _address(self.host)
        return not address.is_global if address else "." not in self.host or self.host.endswith(_INTERNAL_SUFFIXES)


class Proxy:
    """The proxy variables of one daemon, which its children inherit."""

    def __init__(self, launch: Launch | None, is_whole: bool) -> None:
        """`is_whole`: no variable can come from a place that was not read."""
        self.launch = launch
        self._environment = launch.environment if launch else {}
        self.knows_absence = bool(launch and launch.complete and is_whole)

    def variable(self, name: str) -> Variable | None:
        """Capitals win, unless that variable is empty."""
        found = (Variable(one, self._environment[one]) for one in (name, name.lower()) if one in self._environment)
        return next((one for one in found if one.setting.value or not one.setting.known), None)

    @property
    def is_set(self) -> bool:
        return bool(self.variable("HTTPS_PROXY") or self.variable("HTTP_PROXY"))

    def catching(self, server: Server) -> Variable | None:
        """The variable that surely sends requests for this server to a proxy."""
        proxy, exceptions = self.variable(f"{server.scheme.upper()}_PROXY"), self.variable("NO_PROXY")
        if (
            proxy is None
            or not proxy.setting.known
            or not (exceptions.setting.known if exceptions else self.knows_absence)
        ):
            return None
        address = _address(server.host)
        if server.host == "localhost" or (address and address.is_loopback):
            return None
        return None if any(_matches(entry, server) for entry in self._entries) else proxy

    @property
    def ignored_entries(self) -> list[str]:
        """The entries of NO_PROXY that other programs understand and Go does not."""
        return [one for one in self._entries if re.search(r"[\s;<\"']|://|.\*|^\*[^.]|^[0-9.]+\.$|[0-9]\.x\b", one)]

    @property
    def _entries(self) -> list[str]:
        exceptions = self.variable("NO_PROXY")
        return [one.strip() for one in str(exceptions.setting.value or "").lower().split(",")] if exceptions else []


def proxy_elsewhere(machine: Machine) -> tuple[str, Variable] | None:
    """A proxy for HTTPS in a file that no daemon of the node reads, with that file's name."""
    paths = (path for pattern in _OTHER_PROXY_FILES for path in machine.tree.glob(pattern))
    for file in filter(None, map(machine.tree.read, paths)):
        if line := re.search(r"""(?mi)^[^#\n]*?\b(https_proxy)=["']?(\w[^\s"']*)""", file.text):
            return file.path, Variable(line[1], Setting(line[2], file.span(*line.span(1))))
    return None


def plugin_servers(machine: Machine, plugins: Sequence[Plugin]) -> Iterator[tuple[str, Server]]:
    """Each CNI plugin that calls the API server itself, with the address that it uses."""
    for plugin in plugins:
        paths = [text(plugin.item, "kubernetes", "kubeconfig"), text(plugin.item, "kubeconfig")]
        override = field(plugin.item, "policy", "k8s_api_root") or field(plugin.item, "kubernetes", "k8s_api_root")
        server = Server.parse(Setting.of(override)) or _server_in(machine, next(filter(None, paths), ""))
        if server:
            yield plugin.type, server


def kubelet_server(machine: Machine, kubelet: Kubelet) -> Server | None:
    paths = (kubelet.flag(name).value for name in ("kubeconfig", "bootstrap-kubeconfig"))
    return next(filter(None, (_server_in(machine, path) for path in paths if isinstance(path, str))), None)


def _server_in(machine: Machine, path: str) -> Server | None:
    cluster = kubeconfig.load(machine, path).cluster if path else None
    # A proxy-url in the kubeconfig is used whatever the environment says.
    return Server.parse(Setting.of(cluster.get("server"))) if cluster and not cluster.value("proxy-url") else None


def _matches(entry: str, server: Server) -> bool:
    address = _address(server.host)
    if "/" in entry:
        try:
            return address is not None and address in ip_network(entry, strict=False)
        except ValueError:
            return False
    with_port = re.fullmatch(r"(?:\[(.*)\]|([^:]*)):([0-9]*)", entry)
    host, port = (with_port[1] or with_port[2], with_port[3]) if with_port else (entry, "")
    if entry == "*" or not host or port not in ("", server.port):
        return entry == "*"
    if address or _address(host):
        return address == _address(host)
    host = host[1:] if host.startswith("*.") else host
    return server.host.endswith(host) if host.startswith(".") else f".{server.host}".endswith(f".{host}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
