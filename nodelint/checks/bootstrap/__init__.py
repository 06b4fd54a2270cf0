"""User data, nodeadm, and the templates of k3s and RKE2."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return not node.is_windows and bool(node.distribution.bootstrapper or node.bootstrap.user_data)
