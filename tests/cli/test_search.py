"""Directories as arguments, and the ways in which files become nodes."""

import os
import sys
from pathlib import Path

import pytest

import nodelint as library
from nodelint.api import checking, workers
from nodelint.core.source import File
from nodelint.inputs.claims import kind_of
from tests.support.nodes import Findings, nodelint

VERSIONS = ("--containerd-version=1.7.27", "--kubelet-version=1.31.4")
KUBELET = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
FAULTY = f"{KUBELET}maxpods: 20\n"
RUNC = 'plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc'
CGROUPFS = f'version = 2\n[{RUNC}]\nruntime_type = "io.containerd.runc.v2"\n[{RUNC}.options]\nSystemdCgroup = false\n'
UNIT = "[Unit]\nDescription=kubelet\n[Service]\nExecStart={}\n[Install]\nWantedBy=multi-user.target\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


def check(*words, **options):
    return nodelint("check", *VERSIONS, "--format=json", *words, **options).json


def ids(*words):
    return [node["id"] for node in check(*words)["nodes"]]


def alarms(*words, **options):
    return [(one["rule"], one["path"]) for one in Findings(check(*words, **options)["findings"]).loud]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.md", KUBELET),
        ("config.go.tmpl", "package main\nconst c = `\n[Service]\n`\n"),
        ("values.yaml", "replicas: 1\nimage: a\nmaxPods: 1\n"),
        ("tasks.yml", f"- copy:\n    content: |\n      [{RUNC}]\n"),
        ("site.toml", 'title = "a"\nversion = 7\n[plugins.search]\n'),
        ("app.toml", f"text = '''\n[{RUNC}]\n[Service]\n'''\n"),
        (".eslintrc.json", '{"plugins": ["react"]}'),
        ("apiserver.env", 'KUBE_APISERVER_ARGS="--etcd-servers=a"\n'),
        ("providers.yaml", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: CredentialProviderConfig\n"),
        ("other.yaml", "apiVersion: node.example.com/v1\nkind: NodeConfig\n"),
    ],
)
def test_a_lookalike_has_no_kind(name, text):
    assert kind_of(File(f"/{name}", text.encode())) is None


@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "crlf", "unended"])
@pytest.mark.parametrize(
    ("text", "kind"),
    [(f"# a\n---\n{KUBELET}", "kubelet-config"), (CGROUPFS, "containerd-config"), (UNIT.format("/a/kubelet"), "unit")],
)
def test_a_search_knows_a_file_however_it_was_saved(text, kind, form):
    saved = {"crlf": text.replace("\n", "\r\n").encode(), "unended": text.rstrip().encode()}
    assert kind_of(File("/a", saved.get(form) or text.encode(form)), is_named=False) == kind


def test_ignore_files_count_from_the_top_of_the_checkout_and_the_nearest_wins(write):
    write({".git/HEAD": "", ".gitignore": "*.gen.yaml\r\n[\n\\\nout/\n", "a/b/.gitignore": "!kept.gen.yaml\n"})
    write(dict.fromkeys(["a/x.gen.yaml", "a/b/kept.gen.yaml", "a/out/k.yaml", "a/k.yaml"], KUBELET))
    assert ids("a") == ["a/k.yaml", "a/b/kept.gen.yaml"]
    assert ids("a/out") == ["a/out/k.yaml"]


def test_the_settings_of_the_directory_exclude_and_join(write):
    settings = 'exclude = ["old/"]\n[[node]]\nname = "gpu"\nfiles = ["c.toml", "k.yaml"]\n'
    write({"r/.nodelint.toml": settings, "r/old/k.yaml": FAULTY, "r/c.toml": CGROUPFS})
    write({"r/k.yaml": f"{KUBELET}cgroupDriver: systemd\n"})
    assert ids("r") == ["r/.nodelint.toml#gpu"]
    assert alarms("r") == [("cgroup-driver-mismatch", "r/c.toml")]


def test_the_files_of_a_mirror_keep_their_places(write):
    main = 'version = 2\nimports = ["/etc/containerd/conf.d/*.toml"]\n'
    write({"m/etc/containerd/config.toml": main, "m/etc/containerd/conf.d/a.toml": CGROUPFS})
    write({"m/var/lib/kubelet/config.yaml": f"{KUBELET}cgroupDriver: systemd\n"})
    assert ids(".") == ["m"]
    assert alarms(".") == [("cgroup-driver-mismatch", "m/etc/containerd/conf.d/a.toml")]


def test_links_pipes_and_binary_files_are_not_read(write):
    write({"out/k.yaml": FAULTY, "r/k.yaml": KUBELET, "r/kubelet": b"\0" + FAULTY.encode()})
    os.symlink("../out", "r/folder")
    os.symlink("../out/k.yaml", "r/link.yaml")
    os.mkfifo("r/pipe.yaml")
    assert ids("r") == ["r/k.yaml"]


def test_a_file_beyond_a_limit_is_skipped_and_the_rest_is_checked(write):
    write({"a.yaml": f"{KUBELET}a: {'[' * 200}", "b.yaml": FAULTY})
    report = check(".")
    assert [one["subject"] for one in report["skipped"] if "limit" in one["reason"]] == ["a.yaml"]
    assert [node["id"] for node in report["nodes"]] == ["b.yaml"]


def test_an_internal_error_does_not_stop_the_rest(write, monkeypatch):
    write({"a.yaml": KUBELET, "b.yaml": KUBELET})
    made = checking.node_of
    monkeypatch.delenv("NODELINT_DEBUG", raising=False)
    monkeypatch.setattr(checking, "node_of", lambda one, edits: made(one) if "b.yaml" in one.request.files else 1 / 0)
    report = checking.run_check(checking.Request(["."]))
    assert [node.id for node in report.nodes] == ["b.yaml"]
    assert [str(error).partition(",")[0] for error in report.errors] == ["a.yaml: internal error"]


def test_finding_nothing_is_a_refusal_unless_unknown_files_are_ignored(write):
    write({"hello.sh": "#!/bin/sh\necho hello\n", "a.txt": "a"})
    assert nodelint("check", ".").status == nodelint("fix", ".").status == 2
    assert nodelint("fix", "--ignore-unknown", "a.txt").status == 0
    for form in ("text", "json", "sarif", "junit", "github", "concise"):
        assert nodelint("check", "--ignore-unknown", f"--format={form}", "a.txt", "hello.sh").status == 0


def test_a_file_with_nothing_to_check_is_not_called_clean(write):
    write({"hello.sh": "#!/bin/sh\necho hello\n"})
    run = nodelint("check", "--strict", "hello.sh")
    assert (run.status, run.out.splitlines()[-1]) == (1, "Nothing was checked: 1 skipped.")


def test_two_files_for_one_place_are_two_nodes(write):
    write({"a/k.yaml": FAULTY, "a/c.toml": CGROUPFS, "b/k.yaml": KUBELET, "b/l.yaml": KUBELET})
    assert ids("a/k.yaml", "a/c.toml") == ["a/k.yaml"]
    assert ids("a/k.yaml", "a/c.toml", "b/k.yaml", "b/l.yaml") == ["a/k.yaml", "b/k.yaml", "b/l.yaml"]


@pytest.mark.parametrize(
    "other",
    [
        pytest.param("KUBELET_KUBEADM_ARGS=--v=2\n", id="kubeadm's flags"),
        pytest.param("[Service]\nRestart=always\n# kubelet\n", id="a drop-in"),
        pytest.param(
            UNIT.format("/a/kubelet $KUBELET_EXTRA_ARGS").replace("Exec", "EnvironmentFile=/e\nExec"), id="a unit"
        ),
        pytest.param(UNIT.format("/a/kubelet"), id="a unit that reads neither"),
    ],
)
@pytest.mark.parametrize("faulty", ["KUBELET_EXTRA_ARGS=--nope\n", FAULTY], ids=["flags", "config"])
def test_no_file_is_lost_beside_another(write, other, faulty):
    write({"faulty": faulty, "other": other})
    for words in (("faulty", "other"), ("other", "faulty")):
        report = check(*words)
        assert "faulty" in [one["path"] for one in report["findings"]] + [one["subject"] for one in report["skipped"]]


@pytest.mark.parametrize("name", ["kubelet-gpu.service", "kubelet.service.j2", "unit.tpl"])
def test_a_unit_that_runs_the_kubelet_is_checked_under_any_name(write, name):
    write({name: UNIT.format("/opt/bin/kubelet --nope")})
    assert alarms(".") == [("kubelet-unknown-flag", name)]


def test_a_config_with_windows_paths_is_for_windows(write):
    write({"config.toml": 'version = 2\nroot = "C:\\\\ProgramData\\\\containerd\\\\root"\n'})
    assert check(".")["node"]["os"] == "windows"


def test_standard_input_stands_for_the_named_file(write):
    write({"k.yaml": KUBELET})
    words = ("--stdin-filename", "k.yaml", "-")
    assert [path for _, path in alarms(*words, stdin=FAULTY.encode())] == ["k.yaml"]
    assert nodelint("fix", "--apply", "--unsafe", *words, stdin=FAULTY.encode()).status == 2
    assert Path("k.yaml").read_text() == KUBELET


def test_fix_mends_every_node_of_a_directory(write):
    write({"a/k.yaml": FAULTY, "b/k.yaml": FAULTY})
    result = library.fix(".", apply=True, unsafe=True, kubelet_version="1.31")
    assert [one.node for one in result.fixed] == ["a/k.yaml", "b/k.yaml"]
    assert Path("a/k.yaml").read_text() == Path("b/k.yaml").read_text() == FAULTY.replace("maxpods", "maxPods")


def test_a_fix_that_would_harm_another_node_is_left_out(write):
    nodes = (f'[[node]]\nname = "{name}"\nfiles = ["c.toml", "{name}.yaml"]\n' for name in ("systemd", "cgroupfs"))
    write({f"{name}.yaml": f"{KUBELET}cgroupDriver: {name}\n" for name in ("systemd", "cgroupfs")})
    write({".nodelint.toml": "".join(nodes), "c.toml": CGROUPFS})
    run = nodelint("fix", "--apply", "--unsafe", "--select=cgroup-driver-mismatch", *VERSIONS, ".")
    assert "would harm that node" in run.out
    assert Path("c.toml").read_text() == CGROUPFS


def test_a_search_with_no_version_reports_what_a_check_of_the_file_does(write):
    write({"a.env": "KUBELET_EXTRA_ARGS=--container-runtime=remote\n", "b.env": "KUBELET_EXTRA_ARGS=--v=2\n"})
    searched, named = (library.check(*paths).findings for paths in (["."], ["a.env"]))
    assert [one.message for one in searched] == [one.message for one in named] != []


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
def test_workers_give_the_same_report(write, monkeypatch):
    write({f"{name}.yaml": FAULTY for name in "abcd"})
    write({".nodelint.toml": '[[ignore]]\nrule = "*"\npath = "c.yaml"\nreason = "old"\n'})
    alone = check(".")
    monkeypatch.setattr(workers, "_NODES_FOR_A_WORKER", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    assert check(".") == alone
    assert alone["ignored"]


def test_every_node_of_a_library_call_has_its_settings(write):
    write({f"{name}.yaml": FAULTY for name in "ab"})
    first, second = library.check(".").nodes
    assert first.settings["kubelet"]
    assert second.settings == first.settings


def test_a_node_that_is_yet_to_boot_has_predicted_places_and_nothing_to_restart(lay):
    findings = lay("eks-al2023-image").check("--image")
    assert any(one["predicted"] for one in findings)
    assert [one["fix"]["restart"] for one in findings if one["fix"]] == [[]] * sum(bool(one["fix"]) for one in findings)
