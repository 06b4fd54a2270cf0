"""The host round the daemons: swap, kernel settings, mounts, name resolution, certificates, and what starts at boot."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.has_root and not node.is_windows
