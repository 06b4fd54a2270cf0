"""Each scenario first sees the failure, then nodelint's finding, then the cure."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.faulty import CONFIG, MISMATCH
from tests.vm import container, faults
from tests.vm.guest import DEADLINE, wait_until
from tests.vm.node import NODELINT

DEPLOY = Path(__file__).parents[2] / "deploy"
METRICS = "/var/lib/node_exporter/textfile_collector/nodelint.prom"
FIRST_POD_ADDRESS = "198.51.100.2"
# Each leaves nodelint one way to ask systemd.
WITHOUT_PYDBUS = "python3 -S"
WITHOUT_SYSTEMCTL = "PATH=/nowhere /usr/bin/python3"


def rules(findings):
    return {finding["rule"] for finding in findings}


def test_driver_mismatch(node):
    assert node.findings() == []
    faults.mismatch_drivers(node)

    assert MISMATCH in rules(node.findings())
    watched = node.nodelint("watch --duration 150")
    assert watched.status == 1
    assert "cpuset" in watched.stdout
    assert "SystemdCgroup" in watched.stdout

    kubelet = node.unit_property("kubelet", "MainPID")
    node.nodelint("fix --apply --restart")
    node.assert_pod_stays()
    assert node.unit_property("kubelet", "MainPID") == kubelet
    assert node.findings() == []


def test_boot_race(node):
    faults.lose_the_boot_race(node)

    by_bus, by_systemctl = (
        {finding["rule"]: finding["message"] for finding in node.findings(python)}
        for python in (WITHOUT_SYSTEMCTL, WITHOUT_PYDBUS)
    )
    for rule in ("config-write-race", "daemon-config-stale"):
        assert by_bus[rule] == by_systemctl[rule]
    assert by_bus["daemon-config-stale"].endswith(": SystemdCgroup of runtime runc is false, but true on disk")

    node.nodelint("fix --apply --restart")
    node.assert_pod_stays()
    assert node.findings() == []

    faults.boot_as_a_fresh_image(node)
    written = int(node.unit_property("nodeadm-config", "ExecMainExitTimestampMonotonic"))
    assert int(node.unit_property("containerd", "ExecMainStartTimestampMonotonic")) > written
    node.wait_for_pod()
    assert node.findings() == []


def test_empty_cni_cache_file(node):
    sandbox, cache_file = faults.empty_a_cni_cache_file(node)
    holds_lease = f"grep -rq {sandbox} /var/lib/cni/networks"
    node.run(holds_lease)

    assert [finding["path"] for finding in node.findings()] == [cache_file]
    (symptom,) = json.loads(node.nodelint("diagnose --format json").stdout)["symptoms"]
    cause = symptom["causes"][0]
    assert (cause["verdict"], [finding["path"] for finding in cause["findings"]]) == ("confirmed", [cache_file])

    assert node.nodelint("fix --apply").status == 0
    stopped = rf"StopPodSandbox for \"{sandbox}\" returns successfully"
    wait_until(lambda: stopped in node.journal("containerd"), "the sandbox to stop")
    assert node.attempt(holds_lease).status == 1


def test_cloud_init_hook(node, tmp_path):
    node.write("/root/hook.yaml", (DEPLOY / "cloud-init/cloud-config.yaml").read_text())
    node.run("cloud-init schema --config-file /root/hook.yaml")
    faults.mismatch_drivers(node)
    assert MISMATCH in rules(node.findings())

    seed = tmp_path / "seed"
    seed.mkdir()
    (seed / "meta-data").write_text("instance-id: first-boot\n")
    own_part = "--//\nContent-Type: text/cloud-config\n\n#cloud-config\nruncmd: [touch /root/own-command-ran]\n\n"
    user_data = (DEPLOY / "cloud-init/al2023.mime").read_text().replace("timeout 120", f"timeout {DEADLINE}")
    (seed / "user-data").write_text(user_data.replace("--//\n", f"{own_part}--//\n"))
    node.run("rm /etc/cloud/cloud-init.disabled")
    node.reboot(cloud_init_seed=seed)
    node.wait_for("test -e /run/cloud-init/result.json")

    print(node.run("cat /var/log/cloud-init-output.log"))
    assert json.loads(node.run("cat /run/cloud-init/result.json"))["v1"]["errors"] == []
    node.run("cloud-init schema --system; test -e /root/own-command-ran")
    node.assert_pod_stays()
    assert node.findings() == []


def test_boot_unit(node):
    faults.mismatch_drivers(node)
    faulty_config = node.run(f"cat {CONFIG}")
    assert MISMATCH in rules(node.findings())

    assert node.nodelint("install-units").status == 0
    node.run("systemd-analyze verify --man=no nodelint-fix.service nodelint-metrics.service nodelint-metrics.timer")
    node.run("systemctl unmask timers.target")
    # The units' time limits are for real processors.
    node.write("/etc/systemd/system/nodelint-.service.d/slow.conf", f"[Service]\nTimeoutStartSec={DEADLINE}\n")
    node.reboot()
    node.wait_for("systemctl is-active containerd")

    print(node.journal("nodelint-fix"))
    node.assert_pod_stays()
    assert len(node.sandboxes()) == 1
    assert "ordering cycle" not in node.run("journalctl --boot _PID=1")
    node.wait_for(f"test -e {METRICS}")
    assert 'nodelint_findings{severity="error"} 0' in node.run(f"cat {METRICS}")

    assert node.nodelint("undo").status == 0
    node.run("systemctl restart nodelint-fix")
    assert node.run(f"cat {CONFIG}") == faulty_config


def test_failed_restart_is_rolled_back(node):
    faults.mismatch_drivers(node)
    faulty_config = node.run(f"cat {CONFIG}")
    faults.refuse_the_cure(node)
    assert MISMATCH in rules(node.findings())

    assert node.nodelint("fix --apply --restart").status == 2

    assert faults.REFUSAL in node.journal("containerd")
    assert node.run(f"cat {CONFIG}") == faulty_config
    node.run("systemctl is-active containerd; ctr version")


def test_a_boot_unit_that_hangs_only_delays_the_daemons(node):
    assert node.nodelint("install-units --only fix").status == 0
    node.write(NODELINT, "#!/bin/sh\ntrap '' TERM\nexec sleep infinity\n", mode="755")
    node.reboot()

    node.wait_for("systemctl is-active containerd && systemctl is-active kubelet")
    assert node.unit_property("nodelint-fix", "Result") == "timeout"


def test_the_daemonsets_pod(node, tmp_path):
    """As a static pod."""
    node.run("ctr -n k8s.io images import -", stdin=container.build(tmp_path).read_bytes())
    *_, daemon_set = YAML(typ="safe").load_all(DEPLOY / "kubernetes/daemonset.yaml")
    node.run(f"chmod 600 {CONFIG}; sed -i 's/SystemdCgroup = true/SystemdCgroup = false/' {CONFIG}")

    node.add_pod("nodelint", daemon_set["spec"]["template"]["spec"], container.NAME)

    scrape = f"busybox wget -q -T 30 -O - http://{FIRST_POD_ADDRESS}:8080/metrics.txt"
    metrics = wait_until(lambda: node.attempt(scrape).stdout, "the pod's metrics")
    print(metrics)
    assert f'nodelint_rule_findings{{rule="{MISMATCH}",severity="error",path="{CONFIG}",fix="safe"}} 1' in metrics
    assert 'containerd="1.7.' in metrics
    assert "nodelint_skipped 0" in metrics
