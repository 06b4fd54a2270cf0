"""The pod network: CNI configs, plugins, state on disk, and proxies."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return node.has_root or any(given.kind != "manifest" for given in node.options.inputs)
