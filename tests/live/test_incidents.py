"""The line that someone on call would paste, on the node of each incident: the first cause must be confirmed."""

import pytest

from tests.support.nodes import nodelint

SANDBOX = "Failed to create pod sandbox: rpc error: code = Unknown desc = "
NETWORK = f'{SANDBOX}failed to setup network for sandbox "ab12cd34ef56ab12": '
KUBELET = 'E0101 10:00:00.000000 7 run.go:72] "command failed" err="'
NO_CRI = (
    f'{KUBELET}failed to run Kubelet: rpc error: code = Unimplemented desc = unknown service runtime.v1.RuntimeService"'
)
CHANGED = "Normal  SandboxChanged  2m (x9 over 20m)  kubelet  Pod sandbox changed, it will be killed and re-created."
NO_HANDLER = f'{SANDBOX}failed to get sandbox runtime: no runtime for "other" is configured'
NO_PAUSE = f'{SANDBOX}failed to get sandbox image "pause": failed to pull image'
EMPTY_RESULT = (
    'failed to get network "n" cached result: decoding version from network config: unexpected end of JSON input'
)
NO_PLUGIN = f'{NETWORK}plugin type="a" failed (add): failed to find plugin "a" in path [/opt/cni/bin]'
NO_JOIN = "NodeCreationFailure: Instances failed to join the kubernetes cluster"

# Each incident, with its line and a word of the cause that must come first.
INCIDENTS = {
    "air-gap-pause-only-on-kubelet": (NO_PAUSE, "kubelet or kubeadm only"),
    "bootstrap-script-on-al2023": ("ERROR: bootstrap.sh has been removed from AL2023", "Amazon Linux 2"),
    "br-netfilter-not-loaded-at-boot": ("Failed to check br_netfilter: no such file or directory", "at boot"),
    "container-runtime-flag-after-127": (f'{KUBELET}unknown flag: --container-runtime"', "upgrade"),
    "containerd-enabled-races-nodeadm": (CHANGED, "before its config"),
    "cpu-manager-checkpoint-of-old-policy": ('policy "static" differs from state checkpoint policy "none"', "policy"),
    "default-runtime-binary-missing": (f"{SANDBOX}OCI runtime create failed: fork/exec /a: no such file", "BinaryName"),
    "docs-snippet-without-version-line": (CHANGED, "SystemdCgroup is false"),
    "drop-in-adds-second-exec-start": ("kubelet.service: Service has more than one ExecStart= setting", "drop-in"),
    "empty-cni-result-blocks-teardown": (EMPTY_RESULT, "cached result"),
    "empty-cni-result-on-talos": (
        f'failed to destroy network for sandbox "{"7d" * 32}": {EMPTY_RESULT}',
        "cached result",
    ),
    "fresh-volume-hides-cached-pause": (NO_PAUSE, "fresh volume"),
    "gvisor-v2-table-in-v3-file": (NO_HANDLER, "table is ignored"),
    "host-local-range-full-of-stale-leases": (f"{NETWORK}no IP addresses available in range set", "leases"),
    "k3s-template-pins-old-bin-dir": (NO_PLUGIN, "bin_dir"),
    "kubelet-135-on-cgroup-v1": (f'{KUBELET}kubelet is configured to not run on a host using cgroup v1"', "1.35"),
    "kubelet-cgroupfs-runc-systemd": (f'{SANDBOX}expected cgroupsPath to be of format "slice:prefix:name"', "cgroupfs"),
    "kubelet-started-but-never-enabled": ("Loaded: loaded (/lib/systemd/system/kubelet.service; disabled)", "enabled"),
    "leftover-cni-config-without-binary": (NO_PLUGIN, "removed"),
    "mime-part-without-blank-line": (NO_JOIN, "user data"),
    "node-role-label-on-kubelet": (f"{KUBELET}unknown 'kubernetes.io' or 'k8s.io' labels specified\"", "node-role"),
    "nodeconfig-without-service-cidr": ("CIDR is missing in cluster configuration", "cidr"),
    "packaged-config-disables-cri": (NO_CRI, "disabled_plugins"),
    "plugin-list-in-conf-file": ("NetworkPluginNotReady message: cni plugin not initialized", "saved as .conf"),
    "proxy-catches-cni-api-calls": (f"{NETWORK}error getting ClusterInformation: Get: Service Unavailable", "NO_PROXY"),
    "registry-mirrors-beside-config-path": (NO_CRI, "config_path"),
    "removed-feature-gate-after-upgrade": (f'{KUBELET}unrecognized feature gate: Old"', "gate"),
    "resolv-conf-of-masked-resolver": (f"{SANDBOX}open /run/systemd/resolve/resolv.conf: no such file", "masked"),
    "runc-systemd-cgroup-off": (CHANGED, "SystemdCgroup is false"),
    "snippet-concatenated-duplicate-table": ("containerd: failed to load TOML: (9, 2): duplicated tables", "appended"),
    "swap-returns-after-reboot": (f'{KUBELET}running with swap on is not supported"', "swapoff"),
    "taint-flag-overrides-karpenter-taints": ("karpenter.sh/unregistered taint must be present", "replaces"),
    "wasm-import-drops-default-runtime": (NO_CRI, "default_runtime_name"),
}


@pytest.mark.parametrize("incident", INCIDENTS)
def test_the_true_cause_comes_first(incident, lay):
    line, word = INCIDENTS[incident]
    cause = nodelint("diagnose", line, *lay(f"incidents/{incident}").words(format="json")).json["symptoms"][0][
        "causes"
    ][0]
    assert cause["verdict"] == "confirmed" and word in cause["cause"]
