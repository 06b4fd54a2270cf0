"""Turns the description of a node into its files and its user data."""

from __future__ import annotations

from functools import lru_cache

from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.distributions.boot.prediction import predicted
from nodelint.distributions.boot.user_data import UserData
from nodelint.inputs.claims import described_in
from nodelint.inputs.kinds import input_of
from nodelint.models.described import Described
from nodelint.models.machine import GivenFile
from nodelint.roots.tree import Changes, Tree

_KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"


class Parts(NamedTuple):
    described: Described
    files: Changes
    user_data: list[UserData]


@lru_cache(maxsize=8)
def parts_of(base: Tree, given: GivenFile) -> Parts:
    """Made once for all versions."""
    described, file = described_in(base, given), base.read(given.path) or File(given.path, b"")
    texts = {**described.files, **({_KUBELET_CONFIG: described.kubelet_config} if described.kubelet_config else {})}
    # With no user data too, the node is yet to boot.
    user_data = input_of(described.kind).user_data_of(described, file) or [UserData(file)]
    return Parts(described, {path: predicted(path, text) for path, text in texts.items()}, user_data)
