"""What the rules of this subject know of a node's bootstrap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nodelint.core.records import NamedTuple
from nodelint.distributions.boot.scripts import Scripts
from nodelint.distributions.boot.user_data import UserData
from nodelint.distributions.eks_al2023.nodeadm import Nodeadm
from nodelint.distributions.eks_al2023.provisioner import EksAl2023
from nodelint.distributions.provisioner import Provisioner, provisioner_of
from nodelint.distributions.rancher.provisioner import Rancher
from nodelint.models.node import Node

if TYPE_CHECKING:
    from nodelint.distributions.rancher.template import Template


class Bootstrap(NamedTuple):
    provisioner: Provisioner
    user_data: Sequence[UserData]
    scripts: Scripts
    nodeadm: Nodeadm | None  # on EKS AL2023
    containerd_template: Template | None  # on k3s and RKE2, where they run a containerd of their own


def bootstrap_of(node: Node) -> Bootstrap:
    provisioner = provisioner_of(node)
    nodeadm = provisioner.nodeadm if isinstance(provisioner, EksAl2023) else None
    agent = provisioner.agent if isinstance(provisioner, Rancher) else None
    template = agent.template if agent and agent.has_own_runtime else None
    return Bootstrap(provisioner, provisioner.user_data, provisioner.scripts, nodeadm, template)
