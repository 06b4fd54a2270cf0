"""The commands that nodelint suggests, as a shell reads them."""

import os
import re
import subprocess

import pytest

from nodelint.api.commands import Commands
from tests.support.faulty import CONFIG, MISMATCH, mismatch_drivers
from tests.support.nodes import nodelint


def suggested(text):
    """The arguments of each command in the text."""
    lines = re.findall(r"`nodelint (?!explain RULE)([^`]*)`", text)
    printed = (subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"]) for line in lines)
    return [os.fsdecode(words).split("\0")[:-1] for words in printed]


@pytest.mark.parametrize("name", ["a node", "it's $HOME; `x` \\", "nœud", "line\nbreak\x1b"])
def test_fix_and_undo_work_as_printed(kubeadm, tmp_path, name):
    faulty = mismatch_drivers(kubeadm).read(CONFIG)
    root = kubeadm.root = kubeadm.root.rename(tmp_path / name)
    (fix,) = suggested(nodelint("check", "--root", root, "--kubelet-version=1.31", "--containerd-version=1.7").out)
    (undo,) = suggested(nodelint(*fix, "--apply").out)
    assert undo == ["undo", "--root", str(root)]
    kubeadm.append(CONFIG, "# theirs\n")
    _, force = suggested(nodelint(*undo).err)
    assert (nodelint(*force).status, kubeadm.read(CONFIG)) == (0, faulty)


def test_what_chooses_the_node_and_its_rules_is_kept_as_typed(kubeadm, tmp_path):
    (tmp_path / "site.toml").write_text("")
    kept = ["--root", str(mismatch_drivers(kubeadm).root), "--os", "linux", "--kubelet-version", "1.31"]
    kept += ["--containerd-version=1.7", "--cgroup=v2", "--select", f"{MISMATCH}, containerd-metrics-off"]
    kept += ["--ignore=containerd-metrics-off", "--config", str(tmp_path / "site.toml"), "--image"]
    assert suggested(nodelint("check", "--format", "text", *kept, "--output=-").out) == [["fix", *kept]]


def test_each_file_gets_its_own_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a b.yaml", "-c.yaml"):
        (tmp_path / name).write_text(
            'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: "50"\n'
        )
    commands = suggested(nodelint("check", "--each", "--kubelet-version=1.31", "--", "a b.yaml", "-c.yaml").out)
    assert [command[-1] for command in commands] == ["a b.yaml", "./-c.yaml"]
    assert all("+maxPods: 50" in nodelint(*command).out for command in commands)


def test_the_units_are_removed_from_the_same_root(kubeadm):
    before = kubeadm.snapshot()
    (undo,) = suggested(kubeadm.run("install-units").out)
    assert undo == ["undo", f"--root={kubeadm.root}"]
    assert (nodelint(*undo).status, kubeadm.snapshot()) == (0, before)


@pytest.mark.parametrize("command", [["show", "kubelet"], ["diagnose", "all is well"]], ids=["show", "diagnose"])
def test_the_check_that_is_suggested_is_about_the_same_node(kubeadm, tmp_path, command):
    config = tmp_path / "kubelet config.yaml"
    config.write_text('apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: "50"\n')
    node = ["--root", str(kubeadm.root), "--kubelet-version=1.31", "--containerd-version=1.7", str(config)]
    assert suggested(nodelint(*command, *node).out) == [["check", *node]]
    assert nodelint("check", *node).status == 1


def test_windows_gets_the_quotes_of_powershell(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    commands = Commands(["--root", "D:\\"], ["--kubelet-version=1.31"], ["C:\\Program Files\\a.toml"])
    assert commands.fix() == '`nodelint fix --root D:\\ "--kubelet-version=1.31" "C:\\Program Files\\a.toml"`'
