"""Whether a running daemon does its job. To its service manager, containerd without CRI is active all the same."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodelint.core.records import NamedTuple
from nodelint.models.live.staleness import ask_containerd
from nodelint.roots.root import reason

if TYPE_CHECKING:
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine
    from nodelint.models.runtimes.containerd.model import Containerd

_PROBE_SECONDS = 10.0
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Complaint(NamedTuple):
    text: str
    is_final: bool = False  # waiting will not help


def of_containerd(machine: Machine, containerd: Containerd) -> Complaint | None:
    if not containerd.address.known:
        return None
    try:
        config = ask_containerd(machine, containerd, _PROBE_SECONDS)
    except OSError as error:
        return Complaint(f"it does not answer CRI calls: {reason(error)}")
    return Complaint("it runs, but does not serve CRI", is_final=True) if config is None else None


def of_kubelet(kubelet: Kubelet) -> Complaint | None:
    from http.client import HTTPConnection, HTTPException

    address, port = (kubelet.setting(name).value for name in ("healthzBindAddress", "healthzPort"))
    if not (isinstance(address, str) and isinstance(port, int) and 0 < port < 1 << 16):
        return None
    try:
        connection = HTTPConnection(_LOOPBACK.get(address, address), port, timeout=_PROBE_SECONDS)
        try:
            connection.request("GET", "/healthz")
            status = connection.getresponse().status
        finally:
            connection.close()
    except (OSError, HTTPException) as error:
        return Complaint(f"/healthz on port {port} does not answer: {error}")
    return None if status == 200 else Complaint(f"/healthz on port {port} answers {status}")
