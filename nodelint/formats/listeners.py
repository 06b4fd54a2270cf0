"""TCP addresses as Go's `net.Listen` reads them."""

from __future__ import annotations

import re

from nodelint.core.records import NamedTuple
from nodelint.formats.go_values import ip_version

_EVERY_ADDRESS = ("", "0.0.0.0", "::")


class Listener(NamedTuple):
    host: str
    port: str

    @property
    def has_valid_host(self) -> bool:
        if ip_version(self.host.partition("%")[0]):
            return True
        return bool(re.fullmatch(r"[\w.-]*", self.host, re.ASCII)) and not re.fullmatch(r"[0-9.]+", self.host)

    @property
    def has_valid_port(self) -> bool:
        """A number, nothing (any free port), or what may be the name of a service."""
        if self._number is not None:
            return self._number < 65536
        return bool(re.fullmatch(r"[A-Za-z][\w-]*", self.port))

    @property
    def binds_on_any_node(self) -> bool:
        """False where that depends on the node's addresses or on a name's lookup."""
        is_loopback = self.host in ("localhost", "::1") or (self.host.startswith("127.") and ip_version(self.host) == 4)
        return (is_loopback or self.host in _EVERY_ADDRESS) and self._number is not None

    def clashes(self, other: Listener) -> bool:
        """Whether the second of the two fails with `address already in use`."""
        hosts = {"127.0.0.1" if one.host == "localhost" else one.host for one in (self, other)}
        is_same_port = bool(self._number) and self._number == other._number
        return is_same_port and (len(hosts) == 1 or not hosts.isdisjoint(_EVERY_ADDRESS))

    @property
    def _number(self) -> int | None:
        return int(self.port or 0) if re.fullmatch(r"(\+?[0-9]{1,18})?", self.port) else None


def parse(address: str) -> Listener | None:
    """None if it is no HOST:PORT on which a program can listen."""
    match = re.fullmatch(r"(?:\[([^\[\]]*)\]|([^:\[\]]*)):([^:]*)", address)
    listener = Listener(match[1] or match[2] or "", match[3]) if match else None
    return listener if listener and listener.has_valid_host and listener.has_valid_port else None
