"""The cluster and the user that a kubeconfig's current context names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.formats import yaml

if TYPE_CHECKING:
    from nodelint.models.machine import Machine


class Kubeconfig(NamedTuple):
    cluster: Item | None = None
    user: Item | None = None


def load(machine: Machine, path: str) -> Kubeconfig:
    """Both are None for a file that is absent or not understood."""
    file = machine.tree.read(path)
    root, error = yaml.parse_config(file) if file else (Item.of(None), None)
    if error:
        machine.skip(machine.tree.display(path), f"not understood as a kubeconfig: {error}")
        return Kubeconfig()
    context = _entry(root, "context", root.value("current-context")) or Item.of(None)
    return Kubeconfig(_entry(root, "cluster", context.value("cluster")), _entry(root, "user", context.value("user")))


def _entry(root: Item, kind: str, name: object) -> Item | None:
    entries = (root.get(f"{kind}s") or Item.of(None)).items
    named = [entry for entry in entries if entry.value("name") == name] if name else entries
    return named[0].get(kind) if len(named) == 1 else None
