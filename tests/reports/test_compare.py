import json

import pytest

from tests.support.faulty import KUBELET_CONFIG, MISMATCH, mismatch_drivers
from tests.support.nodes import nodelint


def report(name, kubelet=None, **more):
    return {"schema": 1, "node": {"name": name}, "findings": [], "settings": {"kubelet": kubelet or {}}, **more}


def compare(*reports, form="json"):
    return nodelint("compare", "-", f"--format={form}", stdin="\n".join(map(json.dumps, reports)).encode())


def differences(*reports):
    settings = compare(*reports).json["settings"]
    return {one["setting"]: [(value["value"], value["nodes"]) for value in one["values"]] for one in settings}


def test_real_reports_in_a_folder(lay, tmp_path):
    folder = tmp_path / "reports"
    folder.mkdir()
    nodes = {name: lay("kubeadm") for name in "abcde"}
    mismatch_drivers(nodes["b"])
    nodes["d"].append(KUBELET_CONFIG, "maxPods: 50\n")
    for name, node in nodes.items():
        node.write("/etc/hostname", f"{name}\n")
        node.append(KUBELET_CONFIG, f"providerID: own://{name}\n")
        node.run("check", format="json", output=folder / f"{name}.json")
    run = nodelint("compare", folder)
    assert run.status == 0
    assert run.out.startswith(f"error[{MISMATCH}] on 1 node: b\n")
    assert "kubelet.maxPods is 110 on 4 nodes, but\n  50 on 1 node: d\n" in run.out
    assert "containerd.runtimes.runc.systemd_cgroup is true on 4 nodes, but\n  false on 1 node: b\n" in run.out
    assert "Most nodes have a value of their own for: kubelet.providerID\n" in run.out
    assert "Compared 5 nodes: 1 with errors or warnings; 2 settings differ." in run.out


def test_nested_absent_and_lookalike_values():
    usual = {"gates": {"A": True}, "dns": ["x"], "port": 1}
    odd = {"gates": {}, "dns": ["x", "y"], "port": True}
    assert differences(report("a", usual), report("b", usual), report("c", odd)) == {
        "kubelet.gates.A": [(True, ["a", "b"]), (None, ["c"])],
        "kubelet.dns": [(["x"], ["a", "b"]), (["x", "y"], ["c"])],
        "kubelet.port": [(1, ["a", "b"]), (True, ["c"])],
    }


def test_an_unknown_value_or_an_absent_program_is_no_difference():
    unsure = report("b", {"port": 1}, unknown_settings={"kubelet": ["gates"]})
    assert differences(report("a", {"port": 1, "gates": {"A": True}}), unsure, report("c")) == {}


def test_a_field_that_another_version_lacks_is_no_difference():
    old, new = report("a", {"port": 1}), report("b", {"port": 1, "newField": 1, "gates": {"A": True}})
    old["node"]["kubelet"], new["node"]["kubelet"] = "1.30.2", "1.31.4"
    assert differences(old, new).keys() == {"node.kubelet", "kubelet.gates.A"}


def test_nodes_of_one_name_stay_apart():
    assert len(set(compare(*[report("localhost")] * 3).json["nodes"])) == 3


def test_a_name_cannot_act_on_the_terminal():
    run = compare(report("a\x1b[2J", {"port": 1}), report("b", {"port": "\x07"}), form="text")
    assert r"a\x1b[2J" in run.out
    assert not {"\x1b", "\x07"} & set(run.out)


def test_a_report_redirected_by_windows_powershell(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(report("a")), encoding="utf-16")
    assert nodelint("compare", tmp_path / "a.json", "--format=json").json["nodes"] == ["a"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "it is empty"),
        ('{"schema": 1,\n', "it is not JSON at line 1"),
        ("[]", "it is not the output of"),
        (json.dumps(report("b", findings=[1])), "do not have the form of a report"),
        (json.dumps({**report("b"), "settings": {"kubelet": [1]}}), "do not have the form of a report"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_report_is_named_and_the_rest_are_compared(tmp_path, text, reason):
    (tmp_path / "a.json").write_text(json.dumps(report("a")))
    (tmp_path / "b.json").write_text(text)
    run = nodelint("compare", tmp_path)
    assert run.status == 2
    assert "Compared 1 node:" in run.out
    assert f"{tmp_path}/b.json" in run.err
    assert reason in run.err
