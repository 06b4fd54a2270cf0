"""The name under which the kubelet registers, and the one that its credentials are for."""

from __future__ import annotations

import base64
import re
from typing import TYPE_CHECKING

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.formats import x509
from nodelint.models import kubeconfig
from nodelint.roots import installed, system

if TYPE_CHECKING:
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine

_NODE_USER = "system:node:"
_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_LONGEST_LABEL_VALUE = 63


class Name(NamedTuple):
    text: str
    source: str  # as a message names it
    where: Where
    is_certain: bool = True

    @property
    def fault(self) -> str:
        """Why the API server refuses it."""
        if len(self.text) > _LONGEST_LABEL_VALUE:
            return f"has more than {_LONGEST_LABEL_VALUE} characters"
        return "" if re.fullmatch(rf"{_LABEL}(?:\.{_LABEL})*", self.text) else "is not a DNS name (RFC 1123)"

    @property
    def is_of_ec2(self) -> bool:
        return bool(re.fullmatch(r"ip(?:-[0-9]+){4}\.(?:ec2|.+\.compute)\.internal|i-[0-9a-f]+(?:\..+)?", self.text))


def node_name(machine: Machine, kubelet: Kubelet) -> Name | None:
    """None where a cloud provider chooses it, for an image, and for a name with the signs of a variable in it."""
    name = _given_name(machine, kubelet)
    return name if name and re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name.text) else None


def _given_name(machine: Machine, kubelet: Kubelet) -> Name | None:
    override, provider = kubelet.flag("hostname-override"), kubelet.flag("cloud-provider")
    if not override.known or provider.value not in (None, "", "external"):
        return None
    if override.value:
        return Name(override.value.strip().lower(), "--hostname-override", override.span)
    is_live = machine.options.live
    name = system.host_name(machine.tree, is_live) if machine.provisioning.joined else None
    # k3s and its like pass the flag themselves.
    if not name or machine.options.image or machine.distribution.daemon_units:
        return None
    return Name(name.lower(), "the host name", "/etc/hostname", is_live)


def certified_name(machine: Machine, kubelet: Kubelet) -> Name | None:
    """From the client certificate. Failing that, from the name of the kubeconfig's user, which is only a label."""
    path = kubelet.flag("kubeconfig").value
    file = machine.tree.read(path) if path and machine.tree.is_file(path) else None
    user = kubeconfig.load(machine, path).user if file else None
    if file is None or user is None:
        return None
    named, data = user.value("client-certificate"), user.value("client-certificate-data")
    place = machine.tree.beside(path, named) if named and isinstance(named, str) else path
    subject = x509.common_name(_decoded(data) if data else machine.tree.text(place)) or ""
    if subject.startswith(_NODE_USER):
        return Name(subject.removeprefix(_NODE_USER), "its client certificate", place)
    labels = list(re.finditer(rf"(?m)^[ \t-]*name: *[\"']?{_NODE_USER}([\w.-]+)[\"'\s]*$", file.text))
    return Name(labels[0][1], "its kubeconfig", file.span(*labels[0].span(1)), False) if len(labels) == 1 else None


def kubeadm_release(machine: Machine) -> Release | None:
    is_there = machine.distribution.name == "kubeadm"
    return installed.detect(machine.base, "kubeadm", "", live=False) if is_there else None


def _decoded(data: object) -> str:
    try:
        return base64.b64decode(str(data)).decode("latin-1")
    except ValueError:
        return ""
