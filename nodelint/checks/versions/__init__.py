"""Versions."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    return True
