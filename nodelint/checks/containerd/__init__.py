"""containerd, its runtimes, and how it fits the kubelet."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.launch("containerd") is not None and node.containerd.serves_kubelet
