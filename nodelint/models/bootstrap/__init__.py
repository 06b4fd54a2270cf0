"""What the node's bootstrapper has written, will write, and will write again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodelint.core.findings import Fix
from nodelint.core.words import Launch
from nodelint.host.tree import Changes
from nodelint.models.distributions import Generated

if TYPE_CHECKING:
    from nodelint.models.node import Node


class Bootstrap:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.predicted: Changes = {}

    @property
    def joined(self) -> bool:
        marker = self.node.distribution.joined_marker
        return not self.node.options.image and (not marker or self.node.base.exists(marker))

    def generated(self, path: str) -> Generated | None:
        """The description of a path that the bootstrapper writes."""
        for files in self.node.distribution.generated:
            if any(f"{path}/".startswith(f"{one}/") for one in files.paths):
                return files
        return None

    def will_write(self, path: str) -> bool:
        """Whether a file is pending: joining the cluster will write it."""
        return not self.joined and self.generated(path) is not None

    def launch(self, program: str) -> Launch | None:
        """How a daemon is started where no unit of its own does it."""
        return None

    def place(self, fix: Fix) -> Fix:
        """The fix with its edits moved, or copied, to where they last; else marked as not lasting, with advice."""
        return fix
