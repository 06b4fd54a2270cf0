import pytest

CONFIG = "/etc/containerd/config.toml"
TABLES = {
    "[OLD": '[plugins."io.containerd.grpc.v1.cri"',
    "[RUNTIME": '[plugins."io.containerd.cri.v1.runtime"',
    "[IMAGES": '[plugins."io.containerd.cri.v1.images"',
}


def spell_out(text):
    for short, table in TABLES.items():
        text = text.replace(short, table)
    return text


@pytest.fixture
def configure(kubeadm):
    """Gives the kubeadm node a config, in which OLD, RUNTIME and IMAGES stand for the names of CRI's tables."""

    def write(text, path=CONFIG):
        kubeadm.write(path, spell_out(text))
        return kubeadm

    kubeadm.replace("/var/lib/kubelet/kubeadm-flags.env", " --pod-infra-container-image=registry.k8s.io/pause:3.10", "")
    return write
