"""Every distribution, and the choice of a node's own. A distribution is imported only where it may be that one."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.records import NamedTuple
from nodelint.distributions.boot.scripts import scripts_of
from nodelint.distributions.provisioner import Fit, Provisioner
from nodelint.models.machine import Notes
from nodelint.roots.tree import Tree

if TYPE_CHECKING:
    from nodelint.distributions.boot.user_data import UserData


class Row(NamedTuple):
    name: str
    place: str  # of its class, within this package
    markers: tuple[str, ...] = ()  # a root may be of it only if one of these exists

    @property
    def provisioner(self) -> type[Provisioner]:
        module, _, name = self.place.rpartition(".")
        found: type[Provisioner] = getattr(importlib.import_module(f"nodelint.distributions.{module}"), name)
        return found


def _program(name: str, folder: str = "/opt/bin") -> tuple[str, ...]:
    return f"/usr/bin/{name}", f"/usr/local/bin/{name}", f"{folder}/{name}"


_UNITS = "/etc/systemd/system"
_K0S_UNITS = (f"{_UNITS}/k0sworker.service", f"{_UNITS}/k0scontroller.service")
_MICROK8S = "/var/snap/microk8s/current/args"

# The first that matches wins, so one that is built on another stands before it.
DISTRIBUTIONS = (
    Row("talos", "talos.provisioner.Talos", ("/etc/os-release", "/usr/lib/os-release")),
    Row("eks-al2023", "eks_al2023.provisioner.EksAl2023", ("/usr/bin/nodeadm", f"{_UNITS}/nodeadm-config.service")),
    Row(
        "eks-al2", "eks_al2.provisioner.EksAl2", ("/etc/eks/bootstrap.sh", "/etc/eks/containerd/containerd-config.toml")
    ),
    # Only the configs of these two are modelled. The files of a running node are read as any other's.
    Row("bottlerocket", "bottlerocket.provisioner.Bottlerocket"),
    Row("ignition", "ignition.provisioner.Ignition"),
    Row("rke2", "rancher.provisioner.Rke2", ("/var/lib/rancher/rke2/agent", *_program("rke2", "/opt/rke2/bin"))),
    Row("k3s", "rancher.provisioner.K3s", ("/var/lib/rancher/k3s/agent", *_program("k3s"))),
    Row("k0s", "k0s.K0s", (*_K0S_UNITS, "/var/lib/k0s/bin/kubelet", "/etc/k0s/containerd.toml")),
    Row("microk8s", "snaps.MicroK8s", (f"{_MICROK8S}/kubelet", f"{_MICROK8S}/containerd-template.toml")),
    Row("k8s-snap", "snaps.K8sSnap", ("/var/snap/k8s/common/args", f"{_UNITS}/snap.k8s.kubelet.service")),
    Row("aks", "aks.Aks", ("/opt/azure/containers", "/opt/azure/vhd-install.complete")),
    Row("kind", "kubeadm.Kind", ("/kind/version", "/kind/bin", "/kind/kubeadm.conf")),
    Row("kubespray", "kubeadm.Kubespray", ("/etc/kubernetes/kubelet.env", "/etc/kubernetes/kubelet-config.yaml")),
    Row("kubeadm", "kubeadm.Kubeadm", (*_program("kubeadm"), "/var/lib/kubelet/kubeadm-flags.env")),
)
NAMES = tuple(sorted(row.name for row in DISTRIBUTIONS))


def named(name: str) -> type[Provisioner]:
    return next(row.provisioner for row in DISTRIBUTIONS if row.name == name)


def every() -> list[type[Provisioner]]:
    return [row.provisioner for row in DISTRIBUTIONS]


def detect(tree: Tree, user_data: Sequence[UserData], notes: Notes, asked: str | None = None) -> type[Provisioner]:
    """The one that is asked for; else by the files under the root; with no root, by what the user data is for."""
    if tree.windows:
        is_installed = tree.root is not None and any(map(tree.exists, table("windows/facts")["rke2"]["markers"]))
        return named("rke2") if is_installed or asked in ("k3s", "rke2") else Provisioner
    if asked:
        return named(asked)
    if tree.root is not None:
        return next((row.provisioner for row in DISTRIBUTIONS if _is_of(row, tree)), Provisioner)
    return _intended_by(user_data, notes) if user_data else Provisioner


def _is_of(row: Row, tree: Tree) -> bool:
    is_installed = any(map(tree.exists, row.markers)) and row.provisioner.is_installed(tree)
    return is_installed or _shows_in_excerpt(row, tree)


def _shows_in_excerpt(row: Row, tree: Tree) -> bool:
    """A support bundle lacks the programs that tell a distribution, so a text in its units must."""
    signs = table("bundles/distributions").get(row.name, {}) if tree.is_excerpt else {}
    return any(text in tree.text(path) for pattern, text in signs.items() for path in tree.glob(pattern))


def _intended_by(user_data: Sequence[UserData], notes: Notes) -> type[Provisioner]:
    scripts, name = scripts_of(*user_data), user_data[0].file.name
    for skipped in () if named("bottlerocket").fit(user_data, scripts) else scripts.skipped:
        notes.skip(*skipped)
    if scripts.is_for_hybrid_nodes or any(data.is_for_hybrid_nodes for data in user_data):
        notes.skip(name, "the NodeConfig of EKS hybrid nodes is not checked")
        return Provisioner
    if launcher := next((data.launcher for data in user_data if data.launcher), None):
        return named(launcher.distribution)
    fit, best = max(((one.fit(user_data, scripts), one) for one in every()), key=lambda pair: pair[0])
    if fit > Fit.NONE:
        return best
    if scripts.steps and not scripts.setup.installs_of("containerd", "containerd.io", "crio", "kubelet"):
        notes.skip(name, "nothing in it tells which image it is for; give that with --distribution or --root")
    return Provisioner
