"""Whether the service manager gets as far as running a daemon."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nodelint.models.node import Node


def is_never_run(node: Node, program: str) -> bool:
    """Whether systemd refuses or masks the daemon's unit."""
    launch = node.launch(program)
    if launch is None or node.is_windows or (launch.complete and not launch.service):
        return False
    # A masked unit gives no command, so the daemon is then known only by its config file.
    unit = node.systemd.unit(launch.service or f"{program}.service")
    return unit.exists and not unit.can_start
