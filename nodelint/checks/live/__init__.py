"""The running node."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    if node.is_windows or node.options.image:
        return False
    return node.options.live or bool(node.base.names("/sys/fs/cgroup"))
