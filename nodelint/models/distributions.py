"""What differs between the ways of building a node: one description each."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from nodelint.models.node import Node


class Generated(NamedTuple):
    """Files that a bootstrapper writes, and writes again."""

    paths: tuple[str, ...]  # a folder stands for all that is in it
    writer: str
    durable_place: str  # where a change to them belongs
    when: str = "at every boot"
    copied_from: str = ""  # the file on the node that it is a copy of


class Distribution(NamedTuple):
    name: str
    markers: tuple[str, ...] = ()  # it is this distribution if any of these exists
    os_release: tuple[tuple[str, str], ...] = ()  # and /etc/os-release says all of this
    bootstrapper: str = ""  # the module of models.bootstrap that knows more: nodeadm, bootstrap_sh, rancher
    joined_markers: tuple[str, ...] = ()  # any of these exists once the node has joined a cluster
    generated: tuple[Generated, ...] = ()
    pending: tuple[str, ...] = ()  # what else joining brings
    unconfigured: tuple[str, ...] = ()  # daemons whose files say nothing until the node has joined
    commands: tuple[tuple[str, str], ...] = ()  # the command line of each daemon that no unit describes
    writer_units: tuple[str, ...] = ()  # units that write the generated files at boot
    starter_units: tuple[str, ...] = ()  # oneshots that start the daemons and wait for them
    daemon_units: tuple[str, ...] = ()  # any one of these runs both daemons, in place of units of their own
    enables_daemons: bool = False  # joining enables them, so an image need not
    cgroup_driver: str | None = None  # what the kubelet's config will say, while it is pending
    tunes_kernel: bool = False  # it sets sysctls and loads modules by itself, or takes them from its host
    has_systemd: bool = True
    data_folder: str = ""  # of a program that holds both daemons
    baked_sandbox_image: str = ""  # is in the image's content store, and in no registry
    shipped: tuple[tuple[str, str], ...] = ()  # harmless faults of the stock node: a rule, and a word of its message


_CONTAINERD_CONFIG = "/etc/containerd/config.toml"
_JOINING = ("/var/lib/kubelet", "/etc/kubernetes", "/etc/cni/net.d")
_KUBEADM_FILES = ("/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/kubelet.conf")
_KUBEADM = "at each `kubeadm upgrade`"
_KUBESPRAY = "at each run of its playbooks"
_NEW_NODE = "on each new node"

EKS_AL2023 = Distribution(
    "eks-al2023",
    markers=("/usr/bin/nodeadm", "/etc/systemd/system/nodeadm-config.service"),
    bootstrapper="nodeadm",
    joined_markers=("/etc/eks/kubelet/environment", "/etc/kubernetes/kubelet/config.json"),
    generated=(
        Generated((_CONTAINERD_CONFIG,), "nodeadm", "spec.containerd.config"),
        Generated(("/etc/containerd/base-runtime-spec.json",), "nodeadm", "spec.containerd.baseRuntimeSpec"),
        Generated(
            (
                "/etc/kubernetes/kubelet/config.json",
                "/etc/kubernetes/kubelet/config.json.d/40-nodeadm.conf",
                "/etc/kubernetes/kubelet/config.json.d/00-nodeadm.conf",
            ),
            "nodeadm",
            "spec.kubelet.config",
        ),
        Generated(("/etc/eks/kubelet/environment",), "nodeadm", "spec.kubelet.flags"),
        Generated(("/var/lib/kubelet/kubeconfig", "/etc/kubernetes/pki/ca.crt"), "nodeadm", "spec.cluster"),
        Generated(
            ("/etc/eks/image-credential-provider/config.json",),
            "nodeadm",
            "another file, named by --image-credential-provider-config in spec.kubelet.flags",
        ),
    ),
    pending=(*_JOINING, "/opt/cni/bin"),
    writer_units=("nodeadm-config.service",),
    starter_units=("nodeadm-run.service",),
    cgroup_driver="systemd",
    baked_sandbox_image="localhost/kubernetes/pause",
)
EKS_AL2 = Distribution(
    "eks-al2",
    markers=("/etc/eks/bootstrap.sh", "/etc/eks/containerd/containerd-config.toml"),
    bootstrapper="bootstrap_sh",
    joined_markers=("/etc/systemd/system/kubelet.service.d/10-kubelet-args.conf",),
    generated=(
        Generated(
            (_CONTAINERD_CONFIG,),
            "bootstrap.sh",
            "/etc/eks/containerd/containerd-config.toml",
            _NEW_NODE,
            copied_from="/etc/eks/containerd/containerd-config.toml",
        ),
        Generated(
            (
                "/etc/systemd/system/kubelet.service.d/10-kubelet-args.conf",
                "/etc/systemd/system/kubelet.service.d/30-kubelet-extra-args.conf",
            ),
            "bootstrap.sh",
            "--kubelet-extra-args in the launch template's user data",
            _NEW_NODE,
        ),
    ),
    pending=(*_JOINING, "/opt/cni/bin", "/etc/eks/image-credential-provider/config.json"),
    enables_daemons=True,
    cgroup_driver="systemd",
)


def _rancher(name: str, programs: tuple[str, ...], units: tuple[str, ...]) -> Distribution:
    data = f"/var/lib/rancher/{name}"
    config, start = f"{data}/agent/etc/containerd/config.toml", "at each start"
    return Distribution(
        name,
        markers=(f"{data}/agent", *programs),
        bootstrapper="rancher",
        joined_markers=(config,),
        generated=(
            Generated((config,), name, "the template beside it (config-v3.toml.tmpl or config.toml.tmpl)", start),
            Generated(
                (f"{data}/agent/etc/cni/net.d/10-flannel.conflist",), name, "a file named by flannel-cni-conf", start
            ),
            Generated((f"{data}/agent/etc/containerd/certs.d",), name, f"/etc/rancher/{name}/registries.yaml", start),
            Generated(
                (f"{data}/agent/etc/kubelet.conf.d/00-{name}-defaults.conf",),
                name,
                f"kubelet-arg in /etc/rancher/{name}/config.yaml",
                start,
            ),
        ),
        pending=(*_JOINING, data, "/opt/cni/bin"),
        daemon_units=units,
        enables_daemons=True,
        tunes_kernel=True,
        data_folder=data,
    )


DISTRIBUTIONS = (
    Distribution(
        "talos",
        os_release=(("ID", "talos"),),
        joined_markers=("/etc/kubernetes/kubelet.yaml",),
        generated=(
            Generated(("/etc/cri",), "machined", "the machine config (/etc/cri/conf.d/20-customization.part)"),
            Generated(
                ("/etc/kubernetes/kubelet.yaml",), "machined", "the machine config (machine.kubelet.extraConfig)"
            ),
            Generated(("/etc/containerd", "/etc/resolv.conf", "/system"), "machined", "the machine config"),
        ),
        pending=(*_JOINING, "/etc/cri/conf.d", "/opt/cni/bin"),
        unconfigured=("kubelet",),
        commands=(
            (
                "containerd",
                "/bin/containerd --address=/run/containerd/containerd.sock --config=/etc/cri/containerd.toml",
            ),
            ("kubelet", "/usr/local/bin/kubelet --config=/etc/kubernetes/kubelet.yaml"),
        ),
        cgroup_driver="cgroupfs",
        tunes_kernel=True,
        has_systemd=False,
    ),
    EKS_AL2023,
    EKS_AL2,
    _rancher(
        "rke2",
        ("/usr/local/bin/rke2", "/usr/bin/rke2", "/opt/rke2/bin/rke2"),
        ("rke2-server.service", "rke2-agent.service"),
    ),
    _rancher("k3s", ("/usr/local/bin/k3s", "/usr/bin/k3s", "/opt/bin/k3s"), ("k3s.service", "k3s-agent.service")),
    Distribution(
        "aks",
        markers=("/opt/azure/containers", "/opt/azure/vhd-install.complete"),
        joined_markers=("/etc/default/kubelet", "/var/lib/kubelet/kubeconfig"),
        generated=(
            Generated(
                (_CONTAINERD_CONFIG, "/etc/default/kubelet", "/etc/default/kubeletconfig.json"),
                "the provisioning script",
                "the node pool's settings",
                _NEW_NODE,
            ),
        ),
        pending=(*_JOINING, "/opt/cni", "/opt/azure", "/opt/bin", "/usr/local/bin", "/etc/containerd"),
        unconfigured=("containerd", "kubelet"),
        shipped=(("cgroup-driver-mismatch", "runtime untrusted"),),
        enables_daemons=True,
    ),
    Distribution(
        "kind",
        markers=("/kind/version", "/kind/bin", "/kind/kubeadm.conf"),
        joined_markers=_KUBEADM_FILES,
        generated=(
            Generated((_CONTAINERD_CONFIG,), "kind", "containerdConfigPatches in the cluster file", _NEW_NODE),
            Generated(_KUBEADM_FILES, "kind", "kubeadmConfigPatches in the cluster file", _NEW_NODE),
        ),
        pending=_JOINING,
        cgroup_driver="systemd",
        tunes_kernel=True,
        shipped=(("containerd-ignored-key", "tolerate_missing_hugepages_controller"),),
    ),
    Distribution(
        "kubespray",
        markers=("/etc/kubernetes/kubelet.env", "/etc/kubernetes/kubelet-config.yaml"),
        joined_markers=("/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/config.yaml"),
        generated=(
            Generated((_CONTAINERD_CONFIG,), "Kubespray", "the inventory's containerd_* variables", _KUBESPRAY),
            Generated(
                ("/etc/kubernetes/kubelet-config.yaml",),
                "Kubespray",
                "the inventory (kubelet_config_extra_args)",
                _KUBESPRAY,
            ),
            Generated(
                ("/etc/kubernetes/kubelet.env",), "Kubespray", "the inventory (kubelet_custom_flags)", _KUBESPRAY
            ),
            Generated(
                ("/etc/systemd/system/containerd.service", "/etc/systemd/system/kubelet.service"),
                "Kubespray",
                "a drop-in of the unit",
                _KUBESPRAY,
            ),
        ),
        pending=_JOINING,
        enables_daemons=True,
        cgroup_driver="systemd",
    ),
    Distribution(
        "kubeadm",
        markers=("/usr/bin/kubeadm", "/usr/local/bin/kubeadm", "/opt/bin/kubeadm", _KUBEADM_FILES[1]),
        joined_markers=_KUBEADM_FILES,
        generated=(
            Generated(_KUBEADM_FILES[:1], "kubeadm", "the kubelet-config ConfigMap in kube-system", _KUBEADM),
            Generated(_KUBEADM_FILES[1:2], "kubeadm", "nodeRegistration in kubeadm's configuration", "at each join"),
        ),
        pending=_JOINING,
        cgroup_driver="systemd",
    ),
)
GENERIC = Distribution("generic", pending=(*_JOINING, "/etc/default/kubelet", "/etc/sysconfig/kubelet"))


def named(name: str) -> Distribution:
    return next(one for one in DISTRIBUTIONS if one.name == name)


def identify(node: Node) -> Distribution:
    """By the files under the root; with no root, by what the user data is written for."""
    if node.is_windows:
        return GENERIC
    if not node.has_root:
        return node.bootstrap.intended_distribution or GENERIC
    return next((one for one in DISTRIBUTIONS if _matches(node, one)), GENERIC)


def _matches(node: Node, distribution: Distribution) -> bool:
    if distribution.markers and not any(map(node.base.exists, distribution.markers)):
        return False
    return all(node.unpredicted.os_release.get(name) == value for name, value in distribution.os_release)
