"""What differs between the ways of building a node: one description each."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from nodelint.models.node import Node


class Generated(NamedTuple):
    """Files that a bootstrapper writes."""

    paths: tuple[str, ...]  # a folder stands for all that is in it
    writer: str
    durable_place: str  # where a change to them belongs


class Distribution(NamedTuple):
    name: str
    markers: tuple[str, ...] = ()  # it is this distribution if all of these exist
    joined_marker: str = ""  # exists once the node has joined a cluster
    generated: tuple[Generated, ...] = ()
    writer_units: tuple[str, ...] = ()  # units that write the generated files at boot
    starter_units: tuple[str, ...] = ()  # oneshots that start the daemons and wait for them
    cgroup_driver: str | None = None  # what the kubelet's config will say, while it is pending


DISTRIBUTIONS = (
    Distribution(
        "eks-al2023",
        markers=("/usr/bin/nodeadm",),
        joined_marker="/etc/eks/kubelet/environment",
        generated=(
            Generated(("/etc/containerd/config.toml",), "nodeadm", "spec.containerd.config"),
            Generated(("/etc/containerd/base-runtime-spec.json",), "nodeadm", "spec.containerd.baseRuntimeSpec"),
            Generated(("/etc/kubernetes/kubelet",), "nodeadm", "spec.kubelet.config"),
            Generated(("/etc/eks/kubelet/environment",), "nodeadm", "spec.kubelet.flags"),
            Generated(("/var/lib/kubelet/kubeconfig", "/etc/kubernetes/pki/ca.crt"), "nodeadm", "spec.cluster"),
        ),
        writer_units=("nodeadm-config.service",),
        starter_units=("nodeadm-run.service",),
        cgroup_driver="systemd",
    ),
    Distribution(
        "kubeadm",
        markers=("/usr/bin/kubeadm",),
        joined_marker="/var/lib/kubelet/config.yaml",
        generated=(
            Generated(("/var/lib/kubelet/config.yaml",), "kubeadm", "the kubelet-config ConfigMap"),
            Generated(("/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes"), "kubeadm", "kubeadm's configuration"),
        ),
        cgroup_driver="systemd",
    ),
)
GENERIC = Distribution("generic")


def identify(node: Node) -> Distribution:
    return next((one for one in DISTRIBUTIONS if all(map(node.base.exists, one.markers))), GENERIC)
