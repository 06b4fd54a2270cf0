import pytest

from tests.support.nodes import Findings

CONFIG = "/var/lib/kubelet/config.yaml"
EXTRA = "/etc/default/kubelet"
FOLDER = "/etc/kubernetes/kubelet.conf.d"
HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"


@pytest.fixture
def given(kubeadm):
    """The kubeadm node, with lines added to its kubelet config, extra flags, and drop-ins by name."""

    def given(config="", flags="", drop_ins=None, header=HEADER):
        kubeadm.append(CONFIG, config)
        for name, text in (drop_ins or {}).items():
            kubeadm.write(f"{FOLDER}/{name}", header + text)
        kubeadm.write(EXTRA, f"KUBELET_EXTRA_ARGS={flags}{f' --config-dir={FOLDER}' if drop_ins else ''}\n")
        return kubeadm

    return given


@pytest.fixture
def loud():
    """The warnings and errors of the kubelet's own rules."""
    from nodelint.checks.rule import all_rules

    own = {rule.name for rule in all_rules() if rule.subject == "kubelet"}
    return lambda node, **options: Findings(one for one in node.check(**options).loud if one["rule"] in own)
