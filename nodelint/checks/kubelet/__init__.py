"""The kubelet: its command line, its config files, its feature gates and the values that it refuses."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.kubelet.present
