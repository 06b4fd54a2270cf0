import pytest

from tests.support.user_data import CLUSTER, COPY, NEW, OLD, line_of, multipart, node_config, script, toml

GOOD = node_config()
PODS = node_config("kubelet:\n  config: {maxPods: 20}\n", cluster="")
DROP_IN = f"cat > /etc/eks/nodeadm.d/pods.yaml <<EOF\n{PODS}EOF\n"
INNER = multipart(GOOD).split("\n\n", 1)[1].replace("--B", "--C")
VOLUME = "text/cloud-config", "mounts:\n- [sdb, /var/lib/containerd]"
MOUNT = "mkfs.xfs /dev/sdb\nmount /dev/sdb /var/lib/containerd"
PROXY = "cat >> /etc/environment <<EOF\nHTTPS_PROXY=http://proxy.example.com:3128\nNO_PROXY=localhost\nEOF"
SED = "sed -i 's/layers = true/layers = false/' /etc/containerd/config.toml"


def after(*lines):
    return multipart(GOOD, script("\n".join(lines)))


def cluster(old, new):
    return node_config(cluster=CLUSTER.replace(old, new))


# The rule, its severity, the user data, and text on the line that the finding must point at.
FAULTS = [
    ("user-data-mime", "error", "\n" + multipart(GOOD), "MIME-Version"),
    ("user-data-mime", "error", multipart(GOOD).replace("\nContent-Type: m", "\n  Content-Type: m"), "multipart/"),
    ("user-data-mime", "error", multipart(GOOD).replace('"B"', '"C"'), "multipart/"),
    ("user-data-mime", "error", multipart(GOOD).replace('"B"', "//").replace("--B", "--//"), "multipart/"),
    ("user-data-mime", "error", multipart("---\n" + GOOD).replace("aws\n\n", "aws\n"), "---"),
    ("user-data-mime", "warning", after("a").replace("16\n\n--B", "16\n\n--B--"), "text/x"),
    ("user-data-part-ignored", "warning", multipart(GOOD, ("text/x-yaml", PODS)), "text/x-yaml"),
    ("user-data-part-ignored", "error", multipart(("text/cloud-config", GOOD)), "text/cloud"),
    ("user-data-part-ignored", "error", multipart(('multipart/mixed; boundary="C"', INNER)), "application/"),
    ("user-data-part-ignored", "error", f"#!/bin/bash\necho\n---\n{GOOD}", "#!"),
    ("user-data-not-run", "warning", after("echo").replace("MIME-Version: 1.0\n", ""), "multipart/"),
    ("user-data-not-run", "warning", multipart(GOOD, ("text/cloud-config", "runcmd:\n- a\n b: [\nc: 'd")), " b: ["),
    ("nodeconfig-invalid", "error", multipart(GOOD).replace("aws\n\n", "aws\n"), "apiVersion"),
    ("nodeconfig-invalid", "error", GOOD.replace("v1alpha1", "v1alpha"), "apiVersion"),
    ("nodeconfig-invalid", "error", GOOD.replace("NodeConfig", "Nodeconfig"), "kind"),
    ("nodeconfig-invalid", "error", GOOD.replace("    name", "\tname"), "name"),
    ("nodeconfig-invalid", "error", node_config("kubelet:\n  flags: --v=2\n"), "flags"),
    ("nodeconfig-invalid", "error", node_config("containerd:\n  config: {version: 2}\n"), "config:"),
    ("nodeconfig-invalid", "error", node_config(toml("[a]\n[b]\nc = True")), "True"),
    ("nodeconfig-invalid", "error", node_config("instance:\n  localStorage: {strategy: RAID5}\n"), "RAID5"),
    ("nodeconfig-invalid", "error", cluster("name: demo", "name: 123"), "name"),
    ("nodeconfig-invalid", "error", cluster("cGxhY2Vob2xkZXIK", "BEGIN CERTIFICATE"), "BEGIN"),
    ("nodeconfig-invalid", "error", cluster("/16", ""), "cidr"),
    ("nodeconfig-cluster-incomplete", "error", cluster("apiServerE", "apiservere"), "apiservere"),
    ("nodeconfig-cluster-incomplete", "error", GOOD.replace("  cluster:", "cluster:"), "cluster:"),
    ("nodeconfig-cluster-incomplete", "error", node_config(cluster=CLUSTER + "  enableOutpost: true\n"), "cluster:"),
    ("nodeconfig-unknown-field", "warning", node_config("kubelet:\n  maxPods: 20\n"), "maxPods"),
    ("nodeconfig-unknown-field", "warning", node_config("featureGates: {InstanceIDNodeName: true}\n"), "featureGates"),
    ("nodeconfig-lost-text", "warning", node_config("kubelet: {flags: [--v=2]}\nkubelet: {config: {}}\n"), "flags"),
    ("nodeconfig-containerd-version", "error", node_config(toml("# not io.containerd.cri.v1.images yet")), "# not"),
    ("nodeconfig-containerd-version", "error", node_config(toml("version = 3")), "version = 3"),
    ("nodeadm-drop-in-ignored", "warning", after(DROP_IN.replace(".yaml <<EOF", " <<EOF\n# x")), "# x"),
    ("bootstrap-sh-removed", "error", after("sudo bash -x /etc/eks/bootstrap.sh demo"), "sudo"),
    ("script-runs-nodeadm", "warning", after("nodeadm init -c imds://user-data"), "nodeadm init"),
    ("script-starts-daemon", "warning", after(DROP_IN, "systemctl restart kubelet"), "systemctl"),
    ("script-waits-for-nodeadm", "error", after("systemctl start nodeadm-run"), "systemctl"),
    ("script-waits-for-nodeadm", "error", after("until systemctl is-active kubelet; do sleep 1; done"), "until"),
    ("script-edits-generated-file", "warning", after(SED), "sed"),
    ("script-edits-generated-file", "warning", after("sed -i /layers/d /etc/containerd/config.toml"), "sed"),
    ("script-edits-generated-file", "warning", after("echo ' --v=4' >> /etc/eks/kubelet/environment"), "echo"),
    ("sandbox-image-hidden", "warning", after(MOUNT), "mount /dev"),
    ("sandbox-image-hidden", "warning", node_config(toml('root = "/data/containerd"')), "root ="),
    ("sandbox-image-hidden", "warning", multipart(GOOD, VOLUME), "sdb"),
    ("proxy-set-too-late", "warning", after(PROXY), "cat >>"),
]  # fmt: skip

HEALTHY = [
    multipart(GOOD).replace("MIME-Version: 1.0\n", ""),
    multipart(GOOD).replace("--B--", "--B"),
    multipart(GOOD).rstrip("\n"),
    multipart(PODS),
    multipart(script("dnf install -y htop")),
    multipart(GOOD, node_config(cluster='cluster: {name: ""}\n')),
    "metadata: {creationTimestamp: null}\n" + cluster("10.100.0.0/16", "fd00:1::/108") + "---\n",
    node_config(toml(f'[{OLD}.containerd]\ndefault_runtime_name = "nvidia"')),
    node_config("featureGates: {FastImagePull: true}\ninstance:\n  localStorage: {strategy: RAID0}\n"),
    node_config("hybrid:\n  ssm: {activationId: a}\n", cluster="cluster: {name: a, region: us-west-2}\n"),
    after("if ! command -v nodeadm; then /etc/eks/bootstrap.sh demo; fi"),
    after("systemctl restart containerd"),
    after(DROP_IN, "systemctl try-restart --no-block containerd"),
    after("systemctl start --no-block nodeadm-run"),
    after("(until systemctl is-active kubelet; do sleep 1; done) &"),
    after("until systemctl is-active kubelet; do [ $((n++)) = 9 ] && break; done"),
    after("systemctl mask nodeadm-config nodeadm-run", "nodeadm init"),
    multipart(GOOD, ("text/x-shellscript-per-boot", script(SED)[1])),
    after("mount /dev/sdb /mnt", "rsync -a /var/lib/containerd/ /mnt/", MOUNT),
    multipart(node_config(toml(f'[{OLD}]\nsandbox_image = "registry.example.com/pause:3.10"')), script(MOUNT)),
    after(PROXY.replace("localhost", "localhost,.amazonaws.com")),
    multipart(node_config("featureGates: {InstanceIdNodeName: true}\n"), script(PROXY)),
]


@pytest.mark.parametrize(("rule", "severity", "text", "at"), FAULTS, ids=[f"{f[0]}-{i}" for i, f in enumerate(FAULTS)])
def test_one_fault_gives_one_finding_at_its_line(launch, rule, severity, text, at):
    found = launch(text).check().loud
    assert [(one["rule"], one["severity"], one["line"]) for one in found] == [(rule, severity, line_of(text, at))]


@pytest.mark.parametrize("text", HEALTHY, ids=range(len(HEALTHY)))
def test_near_misses(launch, text):
    assert not launch(text).check().loud


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("user-data-mime", after("a").replace("--B--\n", "")),
        ("user-data-mime", after("a").replace("script\n\n", "script\n")),
        ("user-data-mime", "\n" + after("a")),
        ("user-data-part-ignored", after("a").replace("application/node.eks.aws", "text/yaml")),
        ("nodeconfig-invalid", after("a").replace("v1alpha1", "v1")),
        ("nodeconfig-cluster-incomplete", after("a").replace("cidr", "CIDR")),
    ],
)
def test_repairs(launch, rule, text):
    node = launch(text)
    node.assert_fixes(rule, safe=False)
    assert node.read("/user-data") == after("a")


def test_an_unknown_field_is_renamed(launch):
    node = launch(node_config("Kubelet: {flags: [--v=2]}\n"))
    node.assert_fixes("nodeconfig-unknown-field", safe=False, changed_lines=1)


def test_the_node_config_for_al2_user_data_passes(launch):
    call = (
        "#!/bin/bash\nCA=cGxhY2Vob2xkZXIK\n"
        "/etc/eks/bootstrap.sh --b64-cluster-ca $CA demo --dns-cluster-ip 10.0.0.2 \\\n"
        "--apiserver-endpoint https://a.example.com --service-ipv4-cidr 10.0.0.0/16 --local-disks raid0 \\\n"
        "--kubelet-extra-args '--max-pods=58 --node-labels=a=b'\n"
    )
    hint = launch(call, on="eks-al2023-image").check().one("bootstrap-sh-removed")["hint"]
    node = launch(hint.partition("\n")[2], on="eks-al2023-image")
    settings = node.show("kubelet")["settings"]
    assert not node.check().loud
    assert (settings["maxPods"]["value"], settings["clusterDNS"]["value"]) == (58, ["10.0.0.2"])


@pytest.mark.parametrize(
    ("text", "containerd", "expected"),
    [
        (f"[{NEW}]\nenable_cdi = true", "2.1.9", []),
        (f"[{OLD}]\nenable_cdi = true", "2.1.9", []),
        (f'[{NEW}]\n[{OLD}]\nstream_idle_timeout = "1h"', "2.1.9", []),
        (f"[{NEW}]\n[{OLD}]\nenable_cdi = true", "2.1.9", [("nodeconfig-mixed-plugin-names", "warning")]),
        ("version = 3", "2.2.4", [("nodeconfig-containerd-version", "error")]),
        ("version = 3", "2.3.4", [("nodeconfig-containerd-version", "warning")]),
    ],
)
def test_choice_of_template(launch, text, containerd, expected):
    found = launch(node_config(toml(text)), versions=(containerd, "1.33.5")).check().loud
    assert [(one["rule"], one["severity"]) for one in found] == expected


def test_with_no_version_new_names_mean_containerd_2(launch):
    node = launch(node_config(toml(f"[{NEW}.containerd.runtimes.runc.options]\nSystemdCgroup = true")), versions=())
    assert not node.check().loud


def test_an_instance_whose_user_data_has_no_node_config(al2023):
    al2023.write(COPY, multipart(script("echo")))
    assert al2023.check().loud.rules == {"nodeconfig-missing"}
    assert not al2023.check("--image").loud


def test_on_the_instance_a_fragment_is_all_there_is(al2023):
    al2023.write(COPY, multipart(PODS))
    assert al2023.check().loud.rules == {"nodeconfig-cluster-incomplete"}


def test_drop_ins_are_checked_and_predicted_on_an_image(lay):
    node = lay("eks-al2023-image")
    node.write("/etc/eks/nodeadm.d/a.yaml", node_config("kubelet:\n  flags: [--no-such-flag]\n", cluster=""))
    node.write("/etc/eks/nodeadm.d/a.yaml.bak", PODS)
    assert [(one["rule"], one["path"]) for one in node.check().loud] == [
        ("kubelet-unknown-flag", "/etc/eks/nodeadm.d/a.yaml")
    ]


def test_a_field_that_the_image_predates(launch):
    node = launch(node_config("instance:\n  network: {domains: [example.com]}\n"), on="eks-al2023-image")
    assert "v20251217" in node.check().one("nodeconfig-unknown-field")["message"]


def test_the_drop_in_folder_is_missing(al2023):
    al2023.remove("/etc/eks/nodeadm.d")
    al2023.assert_fixes("nodeadm-source-missing")
    assert al2023.path("/etc/eks/nodeadm.d").is_dir()


def test_on_a_booted_node_the_disk_beats_the_prediction(al2023):
    al2023.replace(COPY, "maxPods: 29", "maxPods: 5")
    assert al2023.show("kubelet")["settings"]["maxPods"]["value"] == 29
