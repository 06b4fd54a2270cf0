"""containerd, its runtimes, and how it fits the kubelet."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.containerd.serves_kubelet if node.launch("containerd") else bool(node.inputs("registry-hosts"))
