"""The certificate with which the kubelet signs in to the API server."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from nodelint.core.findings import Where
from nodelint.core.items import Item, ParseError

if TYPE_CHECKING:
    from datetime import datetime

    from nodelint.models.node import Node


class Certificate(NamedTuple):
    not_after: datetime
    days_left: float
    where: Where
    path: str
    is_embedded: bool = False


def of_kubeconfig(node: Node, path: str) -> Certificate | None:
    file = node.tree.read(path)
    if file is None or "client-certificate" not in file.text:
        return None
    import base64

    from nodelint.formats import yaml

    try:
        user = _current_user(yaml.parse(file))
        data = user.member("client-certificate-data") if user else None
        if data:
            found = _read(base64.b64decode(str(data.value.scalar)).decode("latin-1"), data.key_span, path)
            return found and found._replace(is_embedded=True)
    except (ParseError, ValueError) as error:
        node.skip(path, f"the kubelet's certificate could not be read from it: {error}")
        return None
    named = user.value("client-certificate") if user else None
    return of_file(node, node.tree.beside(path, named)) if named and isinstance(named, str) else None


def of_file(node: Node, path: str) -> Certificate | None:
    return _read(node.tree.text(path), path, path)


def _current_user(config: Item) -> Item | None:
    def entry(key: str, name: object) -> Item | None:
        entries = listed.items if (listed := config.get(key)) else ()
        return next((one for one in entries if one.value("name") == name), entries[0] if len(entries) == 1 else None)

    context = entry("contexts", config.value("current-context"))
    user = entry("users", context.value("context", "user") if context else None)
    return user.get("user") if user else None


def _read(pem: str, where: Where, path: str) -> Certificate | None:
    if "BEGIN CERTIFICATE" not in pem:
        return None
    import time

    from nodelint.formats import x509

    end = x509.not_after(pem)
    return Certificate(end, (end.timestamp() - time.time()) / 86_400, where, path) if end else None
