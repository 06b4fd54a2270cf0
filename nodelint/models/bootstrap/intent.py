"""Tells from user data alone which image it is written for."""

from __future__ import annotations

from nodelint.models.bootstrap import Bootstrap, is_below
from nodelint.models.distributions import EKS_AL2, EKS_AL2023, Distribution

_ONLY_ON_AL2023 = ("/etc/eks/nodeadm.d", "/etc/eks/kubelet/environment", "/etc/kubernetes/kubelet/config.json")


def distribution_of(bootstrap: Bootstrap) -> Distribution | None:
    families = [data.family for data in bootstrap.user_data]
    if named := next((one for one in (EKS_AL2023, EKS_AL2) if one.name in families), None):
        return named
    scripts = bootstrap.scripts
    if scripts.is_for_hybrid_nodes or any(data.is_for_hybrid_nodes for data in bootstrap.user_data):
        bootstrap.node.skip(bootstrap.user_data[0].file.name, "the NodeConfig of EKS hybrid nodes is not checked")
        return None
    if (
        any(data.names_node_config for data in bootstrap.user_data)
        or scripts.nodeadm_runs
        or any(is_below(effect.path, _ONLY_ON_AL2023) for effect in scripts.effects)
    ):
        return EKS_AL2023
    return EKS_AL2 if scripts.bootstrap_sh_calls else None
