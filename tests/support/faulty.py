"""One fault with a safe fix and two places, for tests of what surrounds the rules."""

CONFIG = "/etc/containerd/config.toml"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
MISMATCH = "cgroup-driver-mismatch"


def mismatch_drivers(node):
    node.replace(CONFIG, "SystemdCgroup = true", "SystemdCgroup = false")
    return node
