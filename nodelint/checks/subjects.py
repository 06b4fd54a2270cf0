"""The subjects of the rules. A subject's modules are imported only for a node to which it applies."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nodelint.core.records import NamedTuple
from nodelint.models.node import Node
from nodelint.models.relations import endpoint


class Subject(NamedTuple):
    name: str  # of its package in nodelint.checks
    applies: Callable[[Node], bool]
    modules: Sequence[str]  # those that hold rules


def _is_bootstrapped(node: Node) -> bool:
    return not node.is_windows and bool(node.distribution.bootstrapper or node.provisioning.given_user_data_files)


def _is_on_eks(node: Node) -> bool:
    is_launched = node.described is not None and node.described.kind in ("karpenter", "eksctl", "cloudformation")
    return is_launched or node.distribution.name.startswith(("eks-", "bottlerocket"))


def _misuses_eks_module(node: Node) -> bool:
    return bool(node.described and (node.described.unused_arguments or node.described.unjoined_image))


def _has_cluster_config(node: Node) -> bool:
    is_described = node.described is not None and node.described.kind in ("kubeadm", "kind", "cluster-api")
    return is_described or node.provisioning.user_data_mentions("kubeadm.k8s.io/")


def _has_pod_network(node: Node) -> bool:
    return node.has_root or any(given.kind != "manifest" for given in node.options.inputs)


def _has_proxy(node: Node) -> bool:
    launches = filter(None, [node.runtime.launch, node.launch("kubelet")])
    return any(name.upper() == "HTTPS_PROXY" for launch in launches for name in launch.environment)


def _has_containerd(node: Node) -> bool:
    if not node.launch("containerd"):
        return bool(node.inputs("registry-hosts"))
    return endpoint.serves_kubelet(node.containerd, node.kubelet, node.launch)


def _has_inline_registries(node: Node) -> bool:
    """Those of k3s and RKE2 come from registries.yaml, which has rules of its own."""
    if not _has_containerd(node) or node.distribution.bootstrapper == "rancher":
        return False
    return any(map(node.containerd.registries.table.value, ("mirrors", "configs")))


def _has_crio(node: Node) -> bool:
    return node.runtime.unit == "crio.service" and node.runtime.launch is not None


def _has_linux_host(node: Node) -> bool:
    """With no root there is only the stock EKS image, as its user data leaves it."""
    return not node.is_windows and (node.has_root or node.distribution.has_stock_image)


def _has_static_pods(node: Node) -> bool:
    return _has_linux_host(node) and bool(node.static_pods.manifests or node.static_pods.unread)


def _is_running(node: Node) -> bool:
    if node.is_windows or node.options.image:
        return False
    return node.options.live or bool(node.base.names("/sys/fs/cgroup"))


def _has_machine_config(node: Node) -> bool:
    return node.described is not None and node.described.kind in ("ignition", "talos")


def _has_manifests(node: Node) -> bool:
    return any(given.kind == "manifest" for given in node.options.inputs)


SUBJECTS = (
    Subject(
        "bootstrap",
        _is_bootstrapped,
        ["cloud_config", "node_config", "plugin_names", "scripts", "templates", "user_data"],
    ),
    Subject("bootstrap", lambda node: node.provisioning.has_given_user_data, ["default_config"]),
    Subject("cni", _has_pod_network, ["configs", "plugins", "proxies", "state"]),
    Subject("cni", _has_proxy, ["proxy_urls"]),
    Subject(
        "containerd",
        _has_containerd,
        ["advice", "drivers", "gvisor", "ignored", "kubelet", "loading", "registries", "runtimes", "syntax", "values"],
    ),
    Subject("containerd", _has_inline_registries, ["inline_registries"]),
    Subject("crio", _has_crio, ["config", "images"]),
    Subject("crio", lambda node: _has_crio(node) and node.kubelet.present, ["kubelet"]),
    Subject("distributions", lambda node: node.distribution.name in ("microk8s", "k8s-snap"), ["snaps"]),
    Subject("distributions", lambda node: node.distribution.name == "k0s", ["k0s"]),
    Subject("docker", lambda node: node.runtime.unit == "cri-docker.service", ["daemons"]),
    Subject("docker", lambda node: node.provisioning.installs("cri-dockerd"), ["joining"]),
    Subject("eks", _is_on_eks, ["bootstrap_sh", "bottlerocket", "images", "karpenter", "node_groups"]),
    Subject("eks", _misuses_eks_module, ["terraform_module"]),
    Subject("host", _has_linux_host, ["certificates", "kernel", "mounts", "resolver", "startup"]),
    Subject("host", _has_linux_host, ["conflicts", "facilities"]),
    Subject("host", lambda node: _has_linux_host(node) or _is_bootstrapped(node), ["unread_files"]),
    Subject("host", lambda node: node.kubelet.present and not node.is_windows, ["addresses", "identity"]),
    Subject("host", _has_static_pods, ["static_pods"]),
    Subject("kubeadm", _has_cluster_config, ["documents", "fields"]),
    Subject(
        "kubelet",
        lambda node: node.kubelet.present,
        ["access", "files", "flags", "gates", "resources", "values", "words"],
    ),
    Subject("live", _is_running, ["cgroups", "daemons"]),
    Subject("machine_configs", _has_machine_config, ["fields", "ignition", "talos"]),
    Subject(
        "rancher",
        lambda node: node.distribution.bootstrapper == "rancher",
        ["host", "joining", "names", "network", "options", "registries", "selinux"],
    ),
    Subject(
        "systemd",
        lambda node: node.systemd.present,
        ["environment", "environment_files", "loading", "order", "starting", "syntax"],
    ),
    Subject("versions", lambda node: True, ["coverage"]),
    Subject(
        "windows",
        lambda node: node.is_windows,
        ["images", "kube_proxy", "kubelet", "network", "resources", "scripts", "services"],
    ),
    Subject("workloads", _has_manifests, ["fields", "runtime_classes", "scheduling", "services"]),
)
