"""What stops a run gets one line and status 2. What would stop the real program is a finding."""

import os
import subprocess
import sys

import pytest

from nodelint.host.disk import Disk
from tests.support.nodes import nodelint

CONFIG = "/etc/containerd/config.toml"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"


def assert_refused(run, *causes):
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1), run
    assert all(cause in run.err for cause in causes), run.err


def deny(monkeypatch, method, denied):
    """Tests may run as root, whom no mode stops."""
    real = getattr(Disk, method)

    def guarded(disk, path):
        if path == denied:
            raise PermissionError(13, "Permission denied")
        return real(disk, path)

    monkeypatch.setattr(Disk, method, guarded)


@pytest.mark.parametrize("command", ["check", "fix", "undo"])
def test_a_missing_root(tmp_path, command):
    assert_refused(nodelint(command, "--root", tmp_path / "nowhere"), "nowhere is missing")


def test_a_root_with_no_node(tmp_path):
    assert_refused(nodelint("check", "--root", tmp_path, "--kubelet-version=1.31"), "no Kubernetes node")


def test_a_missing_file(tmp_path):
    assert_refused(nodelint("check", tmp_path / "config.toml"), "config.toml: no such file")


def test_a_file_of_no_known_kind(tmp_path):
    (tmp_path / "notes").write_text("Buy milk.\n")
    assert_refused(nodelint("check", tmp_path / "notes"), "notes: not a config")


def test_an_unknown_rule(kubeadm):
    assert_refused(kubeadm.run("check", select="cgroup-driver-missmatch"), "did you mean cgroup-driver-mismatch")


def test_a_version_that_is_none(kubeadm):
    run = kubeadm.run("check", kubelet="latest")
    assert run.status == 2
    assert "'latest' is no version" in run.err


@pytest.mark.parametrize("path", [CONFIG, KUBELET_CONFIG])
def test_a_main_config_that_may_not_be_read(kubeadm, monkeypatch, path):
    deny(monkeypatch, "open", path)
    assert_refused(kubeadm.run("check"), f"{path}: permission denied")


def test_what_else_may_not_be_read_is_skipped_and_fails_a_strict_run(kubeadm, monkeypatch):
    kubeadm.write("/var/lib/cni/results/cbr0-1-eth0", "")
    deny(monkeypatch, "list", "/var/lib/cni/results")
    run = kubeadm.run("check", format="json")
    assert (run.status, run.json["skipped"]) == (
        0,
        [{"subject": "/var/lib/cni/results", "reason": "permission denied"}],
    )
    assert "skipped: /var/lib/cni/results: permission denied" in kubeadm.run("check").out
    assert kubeadm.run("check", "--strict").status == 1


def test_a_broken_config_is_a_finding_and_the_other_checks_still_run(kubeadm):
    kubeadm.replace(CONFIG, "= true", "= True")
    kubeadm.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--no-such-flag\n")
    places = {(finding["path"], finding["line"]) for finding in kubeadm.check().loud}
    assert places == {(CONFIG, 10), ("/etc/default/kubelet", 1)}


def test_a_fifo_in_place_of_any_file_does_not_hang(lay):
    for name in (name for name, (_, content) in lay("kubeadm").snapshot().items() if isinstance(content, bytes)):
        node = lay("kubeadm")
        node.remove(name)
        os.mkfifo(node.path(name))
        run = node.run("check")
        assert run.status in (0, 1) or "not a regular file" in run.err, name


def test_an_import_or_a_config_flag_cannot_lead_out_of_the_root(kubeadm, tmp_path):
    (tmp_path / "outside.toml").write_text("version = 2\nOUTSIDE = 1\n")
    kubeadm.replace(CONFIG, "version = 2", f'version = 2\nimports = ["../../../*.toml", "{tmp_path}/*.toml"]')
    kubeadm.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--config=/../outside.toml\n")
    assert "OUTSIDE" not in kubeadm.run("check").out + kubeadm.run("show containerd").out + kubeadm.run("fix").out


def run_process(node, *words, **options):
    command = [sys.executable, "-m", "nodelint", *words, *node.words()]
    return subprocess.run(command, stderr=subprocess.PIPE, **options)


def test_a_closed_pipe_ends_the_run_quietly(kubeadm):
    reading, writing = os.pipe()
    os.close(reading)
    done = run_process(kubeadm, "show", "kubelet", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")


def test_accents_in_the_c_locale(kubeadm):
    kubeadm.replace(CONFIG, "version = 2", 'version = 2\nimports = ["/etc/containerd/dépôt/*.toml"]')
    kubeadm.write("/etc/containerd/dépôt/é.toml", kubeadm.read(CONFIG).replace("= true", "= false # géré"))
    environment = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = run_process(kubeadm, "fix", "--apply", stdout=subprocess.PIPE, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "SystemdCgroup = true # géré" in kubeadm.read("/etc/containerd/dépôt/é.toml")
