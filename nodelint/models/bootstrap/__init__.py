"""What the node's bootstrapper has written, will write, and will write again."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from nodelint.core.findings import Finding, Fix
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Launch, Word
from nodelint.host.tree import Changes
from nodelint.models.distributions import Distribution, Generated

if TYPE_CHECKING:
    from nodelint.models.bootstrap.rancher import Rancher
    from nodelint.models.node import Node


def is_below(path: str, folders: Iterable[str]) -> bool:
    """Whether a path is one of these, or lies in one."""
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


class Bootstrap:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.predicted: Changes = {}
        self.intended_distribution: Distribution | None = None

    @cached_property
    def joined(self) -> bool:
        """False for an image, where what joining writes is pending."""
        markers = self.node.distribution.joined_markers
        return not self.node.options.image and (not markers or any(map(self.node.base.exists, markers)))

    @cached_property
    def rancher(self) -> Rancher | None:
        if self.node.distribution.bootstrapper != "rancher":
            return None
        from nodelint.models.bootstrap.rancher import Rancher

        return Rancher(self.node.unpredicted)

    def generated(self, path: str) -> Generated | None:
        """The description of a path that the bootstrapper writes."""
        return next((files for files in self.node.distribution.generated if is_below(path, files.paths)), None)

    def will_write(self, path: str) -> bool:
        """Whether a file is pending: joining the cluster will write it."""
        return not self.joined and (self.generated(path) is not None or is_below(path, self.node.distribution.pending))

    def launch(self, program: str) -> Launch | None:
        """How a daemon is started, where its unit alone does not tell."""
        distribution = self.node.distribution
        if self.rancher:
            return self.rancher.launch(program)
        is_pending = program in distribution.unconfigured and not self._is_configured
        if command := dict(distribution.commands).get(program):
            path, *words = command.split()
            return Launch(path, [Word.implied(word) for word in words], complete=False, pending=is_pending)
        launch = self.node.systemd.launch(f"{program}.service") if is_pending else None
        return launch._replace(pending=True) if launch else None

    @property
    def _is_configured(self) -> bool:
        return any(map(self.node.base.exists, self.node.distribution.joined_markers))

    def doubts(self, finding: Finding) -> bool:
        """Whether a finding rests on something that only the booting node will know."""
        return UNKNOWN_TEXT in finding.message

    def place(self, fix: Fix) -> Fix:
        """The fix with its edits moved, or copied, to where they last; else marked as not lasting, with advice."""
        return fix
