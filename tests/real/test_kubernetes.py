"""The DaemonSet, before a real kube-apiserver."""

import json
from pathlib import Path

import pytest

from tests.real.apiserver import run_with_api_server

MANIFEST = Path(__file__).parents[2] / "deploy/kubernetes/daemonset.yaml"
QUESTIONS = """
kubectl apply --validate=strict --warnings-as-errors -f manifest.yaml -o json >stored.json
sed s/readOnly:/readonly:/ manifest.yaml | kubectl create --validate=strict -f - 2>refusal.txt || true
kubectl label namespace nodelint pod-security.kubernetes.io/warn=baseline
kubectl -n nodelint set env daemonset/nodelint ANY=change 2>baseline.txt
"""


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apiserver")
    (folder / "manifest.yaml").write_text(MANIFEST.read_text())
    run_with_api_server(QUESTIONS, folder)
    return folder


def test_the_server_accepts_the_manifest_and_refuses_a_misspelt_copy(answers):
    stored = json.loads((answers / "stored.json").read_text())["items"]
    assert [item["kind"] for item in stored] == ["Namespace", "DaemonSet"]
    assert 'unknown field "spec.template.spec.containers[0].volumeMounts[0].readonly"' in (
        (answers / "refusal.txt").read_text()
    )


def test_only_the_host_volume_goes_beyond_the_baseline_policy(answers):
    violations = (answers / "baseline.txt").read_text().strip().partition('"baseline:latest": ')[2]
    assert violations == 'hostPath volumes (volume "host")'


def test_the_host_is_read_only_and_hidden_from_the_container_that_listens(answers):
    pod = json.loads((answers / "stored.json").read_text())["items"][1]["spec"]["template"]["spec"]
    mounts = [(container, mount) for container in pod["containers"] for mount in container["volumeMounts"]]
    ((container, mount),) = [pair for pair in mounts if pair[1]["name"] == "host"]
    assert (mount["readOnly"], mount["recursiveReadOnly"]) == (True, "IfPossible")
    assert "ports" not in container
