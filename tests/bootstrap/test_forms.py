"""One fault, in every form that user data comes in: it is found at its line, and mended in its wrapping."""

import base64
import gzip
import json
from textwrap import indent

import pytest

from tests.support.nodes import nodelint
from tests.support.user_data import CLUSTER, COPY, OLD, line_of, multipart, node_config, script, toml

FAULTY = node_config(toml(f"[{OLD}.containerd.runtimes.runc.options]\n# ours\nSystemdCgroup = false"))
MIME = multipart(script("echo ready"), FAULTY)
RULE = "cgroup-driver-mismatch"


def b64(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def gz(text):
    return gzip.compress(text.encode(), mtime=0)


def node_class(user_data, more="", alias="al2023@latest"):
    return (
        "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a}\n---\n"
        "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: a}\nspec:\n"
        f"  amiSelectorTerms:\n  - alias: {alias}\n{more}  userData: |\n{indent(user_data, '    ')}"
    )


PLAIN = {
    "bare": lambda config: config,
    "mime": lambda config: multipart(script("echo ready"), config),
    "crlf": lambda config: multipart(script("echo ready"), config).replace("\n", "\r\n"),
    "karpenter": node_class,
    "karpenter-mime": lambda config: node_class(multipart(config)),
    "cloudformation": lambda config: (
        "Data:\n  UserData:\n    Fn::Base64: !Sub |\n" + indent(multipart(config), " " * 6)
    ),
    "terraform": lambda config: config.replace("cGxhY2Vob2xkZXIK", "${ca}").replace("10.100.0.0/16", "{{ cidr }}"),
}
ENCODED = {
    "base64": lambda config: b64(multipart(config)) + "\n",
    "base64-lines": lambda config: base64.encodebytes(multipart(config).encode()),
    "gzip": lambda config: gz(multipart(config)),
    "base64-gzip": lambda config: b64(gz(multipart(config))),
    "base64-part": lambda config: multipart(b64(gz(config))),
    "launch-template": lambda config: json.dumps({"LaunchTemplateData": {"UserData": b64(multipart(config))}}),
    "instance-attribute": lambda config: json.dumps({"UserData": {"Value": b64(config)}}, indent=2),
}


@pytest.mark.parametrize("form", [*PLAIN, *ENCODED])
def test_found_and_mended_in_place(launch, form):
    wrap = {**PLAIN, **ENCODED}[form]
    node = launch(wrap(FAULTY))
    [finding] = node.check().loud
    assert (finding["rule"], finding["path"]) == (RULE, str(node.path("/user-data")))
    if form in PLAIN:
        assert finding["line"] == line_of(wrap(FAULTY), "SystemdCgroup")
    node.assert_fixes(RULE)
    mended = wrap(FAULTY.replace("= false", "= true"))
    assert node.path("/user-data").read_bytes() == (mended if isinstance(mended, bytes) else mended.encode())


def test_standard_input():
    report = nodelint("check", "-", "--format=json", stdin=node_config(cluster="cluster: {name: a}").encode()).json
    assert [one["rule"] for one in report["findings"] if one["severity"] == "error"] == [
        "nodeconfig-cluster-incomplete"
    ]


def test_a_gzip_bomb_is_refused_by_name(launch):
    run = launch(gzip.compress(b" " * (17 << 20))).run("check")
    assert run.status == 2
    assert "16 MiB" in run.err


def test_gzip_that_is_cut_short(launch):
    assert "gzip" in launch(gz(MIME)[:-20], on="eks-al2023-image").check().one("user-data-mime")["message"]


def test_karpenters_kubelet_wins_over_the_user_data(launch):
    given = node_config("kubelet:\n  config: {maxPods: 20, podsPerCore: 4}\n", cluster="cluster: {name: a}\n")
    node = launch(node_class(given, "  kubelet:\n    maxPods: 42\n"))
    settings = node.show("kubelet")["settings"]
    assert (settings["maxPods"]["value"], settings["podsPerCore"]["value"]) == (42, 4)
    assert node.check().loud.rules == {"karpenter-overrides-setting"}


@pytest.mark.parametrize("alias", ["al2023@latest", "al2@latest"])
def test_a_fault_in_karpenters_kubelet(launch, alias):
    text = node_class("#!/bin/bash\necho\n", "  kubelet:\n    evictionSoft: {memory.available: 5%}\n", alias)
    [finding] = launch(text).check().loud
    assert (finding["rule"], finding["line"]) == ("kubelet-invalid-eviction", line_of(text, "evictionSoft"))


def test_a_taint_flag_drops_karpenters_own_taint(launch):
    given = node_config("kubelet:\n  flags: [--register-with-taints=a=b:NoSchedule]\n", cluster="")
    [finding] = launch(node_class(given)).check().loud
    assert "karpenter.sh/unregistered" in finding["message"]


PLACEHOLDERS = [
    pytest.param(
        "kubelet:\n  config:\n    maxPods: ${n}\n    clusterDNS: ${jsonencode(dns)}\n    cgroupDriver: {{ driver }}\n",
        id="kubelet values",
    ),
    pytest.param(
        "kubelet:\n  config:\n    evictionSoft: {memory.available: ${a}}\n    evictionSoftGracePeriod: ${b}\n",
        id="eviction",
    ),
    pytest.param(
        "kubelet:\n  config:\n    cpuManagerPolicy: static\n    kubeReserved:\n      cpu: ${cpu}\n", id="reserved CPU"
    ),
    pytest.param("kubelet:\n  config:\n    featureGates:\n      ${gate}: true\n", id="name of a gate"),
    pytest.param(
        'kubelet:\n  flags:\n  - --node-labels=${join(",", labels)}\n  - --max-pods={{ n }}\n  - ${more}\n', id="flags"
    ),
    pytest.param(
        "kubelet:\n  flags: ${jsonencode(flags)}\n  config: ${jsonencode({a = 1})}\n", id="whole flags and config"
    ),
    pytest.param("kubelet:\n  flags:\n%{ for flag in flags ~}\n  - ${flag}\n%{ endfor ~}\n", id="loop over flags"),
    pytest.param(
        "instance:\n  localStorage:\n    strategy: ${strategy}\nfeatureGates:\n  FastImagePull: ${fast}\n",
        id="strategy and gate",
    ),
    pytest.param(
        toml(f'[{OLD}.containerd.runtimes.runc.options]\nSystemdCgroup = ${{on}}\nBinaryName = "${{runc}}"'),
        id="runc options",
    ),
    pytest.param(
        toml(f"[{OLD}]\n{{% if a %}}\nenable_cdi = true\n{{% else %}}\nenable_cdi = false\n{{% endif %}}\n${{more}}"),
        id="TOML with branches",
    ),
    pytest.param(
        toml(f'[{OLD}.containerd]\ndefault_runtime_name = "${{name}}"\nsnapshotter = "{{{{ s }}}}"'),
        id="default runtime and snapshotter",
    ),
    pytest.param("containerd:\n  config: |\n    ${indent(4, config)}\n", id="whole TOML"),
]


@pytest.mark.parametrize("spec", PLACEHOLDERS)
def test_no_rule_fires_on_a_placeholder(launch, spec):
    node = launch(multipart(node_config(spec)))
    assert not node.check().loud
    assert all("_unknown" not in str(node.show(program)["settings"]) for program in ("kubelet", "containerd"))


def test_a_placeholder_is_unknown_and_hides_no_other_fault(launch):
    node = launch(node_config("kubelet:\n  config:\n    maxPods: ${n}\n  flags: [--container-runtime=remote]\n"))
    assert node.check().loud.rules == {"kubelet-unknown-flag"}


def test_a_gap_in_a_script_hides_no_fault_elsewhere(launch):
    text = multipart(script("${more}"), node_config(cluster="cluster: {name: a}\n"))
    assert launch(text).check().loud.rules == {"nodeconfig-cluster-incomplete"}
    assert launch(text.replace("--B--", "")).check().loud.rules == {"user-data-mime"}
    assert not launch(text.replace("--B--", "${last_parts}")).check().loud
    assert not launch(text.replace("{name: a}", "\n    name: a\n    ${more}")).check().loud
    assert not launch(text.replace("{name: a}", "\n    name: a\n    ${key}: b")).check().loud


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        pytest.param('kubelet:\n  config: {maxPods: "20"}\n', "kubelet-wrong-type", id="wrong type"),
        pytest.param("kubelet:\n  config: {maxPod: 20}\n", "kubelet-ignored-field", id="misspelt field"),
        pytest.param(
            "kubelet:\n  config: {evictionSoft: {memory.available: 5%}}\n",
            "kubelet-invalid-eviction",
            id="no grace period",
        ),
        pytest.param(
            "kubelet:\n  flags: [--node-labels=node-role.kubernetes.io/a=b]\n",
            "kubelet-invalid-label",
            id="reserved label",
        ),
        pytest.param(
            toml(f'[{OLD}.containerd]\ndefault_runtime_name = "crun"'),
            "containerd-default-runtime",
            id="undefined runtime",
        ),
    ],
)
def test_with_no_version_what_holds_for_all_is_found(launch, spec, rule):
    assert launch(node_config(spec), versions=()).check().loud.rules == {rule}


def test_before_kubelet_1_29_the_config_has_no_drop_in(launch):
    node = launch(node_config("kubelet:\n  config: {maxPods: 20}\n"), versions=("1.7.27", "1.28.5"))
    assert node.show("kubelet")["settings"]["maxPods"]["value"] == 20
    assert not node.check().loud


def test_in_cloud_inits_copy_a_placeholder_is_what_the_node_got(al2023):
    al2023.write(COPY, node_config(cluster=CLUSTER.replace("10.100.0.0/16", "${cidr}")))
    assert "${cidr}" in al2023.check().one("nodeconfig-invalid")["message"]


@pytest.mark.parametrize("root", [None, "kubeadm"])
def test_cloud_config_files_join_the_node(launch, root):
    text = (
        "#cloud-config\nwrite_files:\n- path: /etc/default/kubelet\n  content: |\n"
        "    KUBELET_EXTRA_ARGS=--container-runtime=remote\nruncmd:\n- [kubeadm, join]\n"
    )
    node = launch(text, on=root)
    assert node.check().one("kubelet-unknown-flag")["line"] == 5
    node.assert_fixes("kubelet-unknown-flag")
    assert node.read("/user-data") == text.replace("--container-runtime=remote", "")


@pytest.mark.parametrize(
    "writer",
    [
        pytest.param(
            "sed -i 's/SystemdCgroup = false/SystemdCgroup = true/' /etc/containerd/config.toml", id="plain sed"
        ),
        pytest.param("sed -ri 's/(SystemdCgroup =) .*/\\1 true/' /etc/containerd/config.toml", id="sed with a group"),
        pytest.param(
            "containerd config default | sed '/SystemdCgroup/s/false/true/' > /etc/containerd/config.toml",
            id="pipeline",
        ),
    ],
)
def test_a_script_that_mends_the_image(launch, writer):
    node = launch(script(writer)[1], on="images/kubeadm-image-on-cgroupfs")
    assert not node.check().loud


def test_user_data_for_k3s_alone(launch):
    text = script("echo 'kubelet-arg: [container-runtime=remote]' > /etc/rancher/k3s/config.yaml")[1]
    assert launch(text).check().loud.rules == {"kubelet-unknown-flag"}


def test_user_data_for_no_known_image_is_no_all_clear(launch):
    assert launch(script("dnf install -y htop")[1]).run("check", "--strict").status == 1


@pytest.mark.parametrize("line", ["A+=x", "echo a=1 >> /etc/default/kubelet", "cp /etc/fstab /a; cp /a /etc/fstab"])
def test_long_chains_of_changes_end_as_unknown(launch, line):
    text = multipart(node_config(), script(f"{line}\n" * 2000 + "echo $A > /etc/eks/nodeadm.d/a.yaml"))
    assert launch(text).run("check").status in (0, 1)


def test_a_unit_that_a_script_enables_opens_the_race(launch):
    text = multipart(node_config(), script("systemctl enable containerd"))
    finding = launch(text).check().one("config-write-race")
    assert line_of(text, "systemctl") in [one["line"] for one in (finding, *finding["related"])]


def test_flags_of_bootstrap_sh_are_checked(launch):
    text = "#!/bin/bash\nARGS='--max-pods=20 --container-runtime=remote'\n"
    text += '/etc/eks/bootstrap.sh a --kubelet-extra-args "$ARGS"\n'
    node = launch(text)
    assert [(one["rule"], one["line"]) for one in node.check().loud] == [("kubelet-unknown-flag", 2)]
    node.assert_fixes("kubelet-unknown-flag")
    assert node.read("/user-data") == text.replace(" --container-runtime=remote", "")


@pytest.mark.parametrize(
    ("text", "encoding", "rules"),
    [
        ("#cloud-config\nruncmd: [kubeadm join]\n", "utf-8", []),
        ("#cloud-config\nruncmd: [kubeadm join]\n", "utf-8-sig", ["user-data-not-run"]),
        ("#!/bin/sh\nkubeadm join\n", "utf-16", ["user-data-not-run"]),
        (multipart(script("echo ready"), node_config()), "utf-8-sig", ["user-data-not-run"]),
        (multipart(script("echo ready"), node_config()), "utf-16", ["user-data-mime"]),
        (node_config(), "utf-8-sig", []),
        (b64("#!/bin/sh\nkubeadm join\n"), "utf-8-sig", []),
    ],
    ids=["plain", "cloud-config", "script", "multipart", "multipart in UTF-16", "NodeConfig", "base64"],
)
def test_user_data_as_windows_saves_it(text, encoding, rules):
    versions = ("--containerd-version=1.7.27", "--kubelet-version=1.31.13")
    findings = nodelint("check", "--format=json", *versions, "-", stdin=text.encode(encoding)).json["findings"]
    assert [one["rule"] for one in findings if one["severity"] != "info"] == rules
