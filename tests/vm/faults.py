"""Each function breaks the node, and returns once the real programs have shown the failure."""

from tests.support.faulty import CONFIG
from tests.vm.guest import wait_until

# Stands in for nodeadm. It is slower than containerd, unless containerd waits for it.
SLOW_WRITER = f"""\
[Unit]
Description=Writes containerd's configuration

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStartPre=-/usr/bin/timeout 90 /bin/sh -c 'until systemctl -q is-active containerd; do sleep 3; done; sleep 3'
ExecStart=/usr/bin/cp /etc/containerd/generated.toml {CONFIG}

[Install]
WantedBy=multi-user.target
"""
EMPTY_CACHE_ERROR = "cached result: decoding version from network config: unexpected end of JSON input"
REFUSAL = "the site refuses this config"


def mismatch_drivers(node):
    node.give_runc_the_wrong_driver()
    node.add_pod("web")
    node.wait_for_churn()


def boot_as_a_fresh_image(node):
    """Boots with the config that an image has before its writer runs, and waits for the writer and containerd."""
    node.run(f"sed -i /SystemdCgroup/d {CONFIG}")
    node.reboot()
    node.wait_for("systemctl is-active nodeadm-config && systemctl is-active containerd")


def lose_the_boot_race(node):
    node.run(f"cp {CONFIG} /etc/containerd/generated.toml")
    node.write("/etc/systemd/system/nodeadm-config.service", SLOW_WRITER)
    node.run("systemctl enable nodeadm-config")
    boot_as_a_fresh_image(node)
    assert "SystemdCgroup = true" in node.run(f"cat {CONFIG}")
    node.add_pod("web")
    node.wait_for_churn()


def empty_a_cni_cache_file(node):
    """Returns the sandbox that cannot stop, and its file."""
    node.add_pod("web")
    sandbox = node.wait_for_pod()
    cache_file = f"/var/lib/cni/results/pod-net-{sandbox}-eth0"
    node.run(f"test -s {cache_file}; truncate --size 0 {cache_file}")
    node.remove_pod("web")
    wait_until(lambda: EMPTY_CACHE_ERROR in node.journal("kubelet"), "StopPodSandbox to fail")
    return sandbox, cache_file


def refuse_the_cure(node):
    """Gives containerd a reason not to start on the mended config, and one that no model can foresee."""
    guard = f"#!/bin/sh\nif grep -q 'SystemdCgroup = true' {CONFIG}; then echo {REFUSAL}; exit 1; fi\n"
    node.write("/usr/local/bin/site-guard", guard, mode="755")
    node.write("/etc/systemd/system/containerd.service.d/guard.conf", "[Service]\nExecStartPre=site-guard\n")
    node.run("systemctl daemon-reload; systemctl restart containerd")
