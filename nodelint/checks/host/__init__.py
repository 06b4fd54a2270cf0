"""The host round the daemons: swap, kernel settings, mounts, name resolution, certificates, and what starts at boot."""

from nodelint.models.node import Node


def applies(node: Node) -> bool:
    """With no root there is only the stock EKS image, as its user data leaves it."""
    return not node.is_windows and (node.has_root or node.distribution.bootstrapper in ("nodeadm", "bootstrap_sh"))
