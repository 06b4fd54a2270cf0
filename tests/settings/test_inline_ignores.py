import pytest

from tests.support.faulty import CONFIG, KUBELET_CONFIG, MISMATCH, mismatch_drivers
from tests.support.nodes import nodelint

MARK = f"# nodelint: ignore[{MISMATCH}]"
FAULT = "SystemdCgroup = false"
DROP_IN = "/etc/systemd/system/kubelet.service.d/20-own.conf"


@pytest.mark.parametrize(
    ("lines", "is_ignored"),
    [
        (f"{FAULT}  {MARK}", True),
        (f"{MARK}\n{FAULT}", True),
        (f"{MARK}\r\n# more words\r\n{FAULT}\r", True),
        (f"{FAULT} #nodelint:ignore[daemon-reload-needed, {MISMATCH}]", True),
        (f"{MARK}\n\n{FAULT}", False),
        (f"NoPivotRoot = false {MARK}\n{FAULT}", False),
        (f"{FAULT}\n{MARK}", False),
        (f"{FAULT} # nodelint: ignore[daemon-reload-needed]", False),
        (f"{FAULT} # nodelint: ignore", False),
    ],
)
def test_where_a_comment_counts(kubeadm, lines, is_ignored):
    kubeadm.replace(CONFIG, "SystemdCgroup = true", lines)
    assert (MISMATCH not in kubeadm.check().rules) == is_ignored
    kubeadm.run("fix", "--apply")
    assert (FAULT in kubeadm.read(CONFIG)) == is_ignored


def test_a_comment_at_the_other_place_counts_and_gives_its_reason(kubeadm):
    mismatch_drivers(kubeadm).replace(KUBELET_CONFIG, "cgroupDriver: systemd", f"cgroupDriver: systemd {MARK} - a lab")
    assert [one["reason"] for one in kubeadm.run("check", format="json").json["ignored"]] == ["a lab"]


def test_a_misspelt_name_is_pointed_out(kubeadm):
    kubeadm.replace(CONFIG, "SystemdCgroup = true", f"{FAULT} # nodelint: ignore[cgroup-drivers-mismatch]")
    run = kubeadm.run("check")
    assert run.status == 1
    assert f"no rule has that name; did you mean {MISMATCH}?" in run.out


def test_in_a_unit_it_stands_above_the_directive(kubeadm):
    directive = "Environment=A=b \\\n  KUBELET_OWN=--no-such-flag"
    command = "ExecStart=\nExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBECONFIG_ARGS $KUBELET_OWN"
    kubeadm.write(DROP_IN, f"[Service]\n{directive}\n{command}\n")
    (finding,) = kubeadm.check().loud
    mark = f"# nodelint: ignore[{finding['rule']}]"
    kubeadm.write(DROP_IN, f"[Service]\n{directive} {mark}\n{command}\n")
    assert finding["rule"] in kubeadm.check().rules
    kubeadm.write(DROP_IN, f"[Service]\n{mark}\n{directive}\n{command}\n")
    assert not kubeadm.check().loud


def test_in_an_environment_file_too(kubeadm):
    line, mark = "KUBELET_EXTRA_ARGS=--no-such-flag", "# nodelint: ignore[kubelet-unknown-flag]"
    for text, is_found in [(f"{line} {mark}\n", True), (f"{mark}\n{line}\n", False)]:
        kubeadm.write("/etc/default/kubelet", text)
        assert ("kubelet-unknown-flag" in kubeadm.check().rules) == is_found


def test_inside_the_toml_of_a_node_config(al2023):
    user_data = "/var/lib/cloud/instances/i-0123456789abcdef0/user-data.txt"
    table = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]'
    spec = f"  containerd:\n    config: |\n      {table}\n      {FAULT}\n  kubelet:"
    al2023.replace(user_data, "  kubelet:", spec)
    alone = ["check", al2023.path(user_data), "--containerd-version=1.7", "--kubelet-version=1.31", "--cgroup=v2"]
    assert MISMATCH in nodelint(*alone).out
    al2023.replace(user_data, FAULT, f"{FAULT} {MARK}")
    assert "1 ignored" in nodelint(*alone).out


def test_a_finding_about_a_whole_file_takes_a_comment_anywhere_in_it(kubeadm):
    unread = DROP_IN.removesuffix(".conf")
    kubeadm.write(unread, "[Service]\nNice=1\n")
    (finding,) = kubeadm.check().loud
    kubeadm.append(unread, f"# nodelint: ignore[{finding['rule']}]\n")
    assert (finding["line"], kubeadm.check().loud) == (None, [])
