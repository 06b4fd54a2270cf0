"""Windows nodes: the kubelet's settings there, services and their scripts, kube-proxy and the network."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.is_windows
