"""Manifests whose pods would fail on a node of the other OS."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return any(given.kind == "manifest" for given in node.options.inputs)
