"""The certificate with which the kubelet signs in to the API server."""

from __future__ import annotations

import base64
import time
from typing import TYPE_CHECKING

from nodelint.core.findings import Where
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.formats import x509
from nodelint.models import kubeconfig

if TYPE_CHECKING:
    from datetime import datetime

    from nodelint.models.machine import Machine


class Certificate(NamedTuple):
    not_after: datetime
    days_left: float
    where: Where
    path: str
    is_embedded: bool = False


def of_kubeconfig(machine: Machine, path: str) -> Certificate | None:
    if "client-certificate" not in machine.tree.text(path):
        return None
    user = kubeconfig.load(machine, path).user or Item.of({})
    data, named = user.member("client-certificate-data"), user.value("client-certificate")
    if data is None:
        return of_file(machine, machine.tree.beside(path, named)) if named and isinstance(named, str) else None
    try:
        found = _read(base64.b64decode(str(data.value.scalar)).decode("latin-1"), data.key_span, path)
    except ValueError:
        machine.skip(path, "its client-certificate-data is not base64")
        return None
    return found and found._replace(is_embedded=True)


def of_file(machine: Machine, path: str) -> Certificate | None:
    return _read(machine.tree.text(path), path, path)


def _read(pem: str, where: Where, path: str) -> Certificate | None:
    if "BEGIN CERTIFICATE" not in pem:
        return None
    end = x509.not_after(pem)
    return Certificate(end, (end.timestamp() - time.time()) / 86_400, where, path) if end else None
