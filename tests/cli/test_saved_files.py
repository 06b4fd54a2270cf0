"""Each kind of file in a repository, as editors save it."""

import sys

import pytest

from tests.support import cases
from tests.support.nodes import LaidNode

ONE_OF_EACH_KIND = [
    "ansible-containerd-misspelt-key",
    "bottlerocket-forbidden-label",
    "butane-inline-file-misspelt-field",
    "capi-files-cgroup",
    "cloudformation-second-template-sub",
    "configmap-list-version-in-kubeadm-config",
    "configz-gate-before-upgrade",
    "eksctl-override-bootstrap-flag",
    "helm-node-class-misspelt-field",
    "ignition-gzip-cri-disabled",
    "k3s-kubelet-arg-gate",
    "karpenter-second-class-bootstrap-sh",
    "kind-containerd-patch-cgroup",
    "kubeadm-v1beta4-join-label",
    "repo-packer-inline-shell",
    "talos-machine-config-gate",
    "terraform-eks-v21-heredoc-removed-gate",
    "tfplan-child-module-upgrade",
]
RUNNABLE = {name.removeprefix("repos/") for name in cases.runnable_cases()}


def as_on_windows(text):
    return "\ufeff" + text.rstrip("\n").replace("\n", "\r\n")


def laid(folder, name, saved=str):
    stack = cases.layers(f"repos/{name}")
    node = LaidNode(folder, stack)
    for path in stack[-1]["files"]:
        node.write(path, saved(node.read(path)))
    return node


def faults_of(node):
    return [(finding["rule"], finding["subject"], finding["severity"]) for finding in node.check().loud]


@pytest.mark.parametrize("name", sorted(RUNNABLE.intersection(ONE_OF_EACH_KIND)))
def test_a_byte_order_mark_crlf_and_no_final_newline_change_no_finding(tmp_path, name):
    clean = faults_of(laid(tmp_path, name))
    assert clean
    assert faults_of(laid(tmp_path, name, as_on_windows)) == clean


@pytest.mark.parametrize(
    "name",
    [
        "capi-files-cgroup",
        "kubeadm-config-written-by-script",
        pytest.param(
            "terraform-eks-v21-heredoc-removed-gate",
            marks=pytest.mark.skipif(sys.version_info < (3, 10), reason="no parser for HCL"),
        ),
    ],
)
def test_bare_carriage_returns_are_named_as_the_cause(tmp_path, name):
    run = laid(tmp_path, name, lambda text: text.replace("\n", "\r")).run("check")
    assert "its lines end in a carriage return alone" in run.out + run.err
