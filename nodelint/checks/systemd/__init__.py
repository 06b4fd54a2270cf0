"""Units: whether the daemons load, in which order they start, and what their environment holds."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.systemd.present
