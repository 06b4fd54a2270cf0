"""Each kind of harm that the proof must prevent, beside a near miss whose fix stays safe."""

import pytest

from tests.support.scenes import (
    CONTAINERD,
    CRI,
    DEFAULTS,
    KUBELET,
    KUBELET_HEADER,
    NODE_CONFIG_HEADER,
    UNITS,
    WINDOWS_KUBELET,
    Scene,
    boot_script,
    extra_args,
    files,
    fix,
    found,
    powershell,
)

RACE, FLAG, GATE, TYPE = "config-write-race", "kubelet-unknown-flag", "kubelet-unknown-gate", "kubelet-wrong-type"
SECOND, UNSPLIT, PRIORITY = "unit-second-exec-start", "kubelet-unsplit-variable", "windows-priority-low"
KUBEADM_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
REMOVED = "    - --container-runtime=remote\n"
BOOTSTRAP = "/etc/eks/bootstrap.sh demo --kubelet-extra-args"
KUBE_PROXY = r"C:\k\kube-proxy.exe --proxy-mode=kernelspace --network-name=cbr0 --enable-dsr=true"


def writer(then, **more):
    return boot_script(f"sed -i s/pause:3.9/pause:3.10/ {CONTAINERD}\n{then}", **more)


def template(name, text):
    return files({f"/{name}": text}, "--kubelet-version=1.31", "--containerd-version=1.7")


def flags(text):
    return template("user-data.tftpl", f"{NODE_CONFIG_HEADER}    flags:\n{text}")


def config(text):
    return template("user-data.tftpl", f"{NODE_CONFIG_HEADER}    config:\n{text}")


def user_data(text):
    return template("user-data", f"#!/bin/bash\n{text}\n")


def kubelet_unit(name, arguments):
    return template(name, f"[Service]\nExecStart=/usr/bin/kubelet --config=/etc/k.yaml {arguments}\n")


def second_command(service, command):
    drop_in = {f"{UNITS}/{service}.service.d/20-own.conf": f"[Service]\nExecStart={command}\n"}
    return Scene(write=drop_in, programs=(command.split()[0],))


def shared_with_a_service(arguments):
    unit = f"[Service]\nEnvironmentFile=-{DEFAULTS}\nExecStart=/usr/bin/agent {arguments}\n"
    written = {f"{UNITS}/agent.service": unit}
    return extra_args("--logtostderr=true", write=written, enable=("agent.service",), programs=("/usr/bin/agent",))


def upgrade(scene, installed, target):
    return scene._replace(installed={"kubelet": installed}, options=(f"--kubelet-version={target}",))


def gate(name):
    return Scene(append={KUBELET: f"featureGates:\n  {name}: true\n"})


# name: (the rule, the node). The fault is found, and `fix --apply` leaves it.
HARMFUL = {
    "another service gets the same arguments": (FLAG, shared_with_a_service("$KUBELET_EXTRA_ARGS")),
    "the writer restarts in a loop": (RACE, writer("for s in $UNITS; do systemctl restart $s; done")),
    "the writer restarts in a function": (RACE, writer('again() { systemctl restart "$1"; }; again "$UNIT"')),
    "the writer restarts through a wrapper": (
        RACE,
        writer('try() { shift; "$@"; }; try 5 systemctl restart "$UNIT"'),
    ),
    "the writer polls with ctr": (RACE, writer("until ctr version; do sleep 1; done")),
    "the writer polls the socket": (RACE, writer("until [ -S /run/containerd/containerd.sock ]; do sleep 1; done")),
    "the writer polls with [[": (RACE, writer("until ! [[ ! -S /run/containerd/containerd.sock ]]; do ((i++)); done")),
    "the writer polls with for": (RACE, writer("for ((;;)); do [ -S /run/containerd/containerd.sock ] && break; done")),
    "the writer polls by recursion": (RACE, writer("w() { [ -S /run/containerd/containerd.sock ] || w; }; w")),
    "the writer calls ctr in an array": (RACE, writer("names=($(ctr namespaces ls -q))")),
    "the writer calls ctr in a test": (RACE, writer("[[ -n $(ctr version) ]]")),
    "the writer calls ctr in a default": (RACE, writer(": ${V:=$(ctr version)}")),
    "the writer runs an install of its own": (RACE, writer("/opt/agent/install", programs=("/opt/agent/install",))),
    "the writer restarts in a trap": (RACE, writer('trap "systemctl restart containerd" EXIT')),
    "the writer pipes into a shell": (RACE, writer('echo "systemctl restart $UNIT" | sh')),
    "the writer's condition calls ctr": (RACE, writer("", service="ExecCondition=/usr/bin/ctr version")),
    "the caller mounts containerd's volume": (
        "unit-before-runtime",
        boot_script("ctr images import /opt/a.tar\nmount /dev/sdb /var/lib/containerd"),
    ),
    "the second command is mkdir": (SECOND, second_command("containerd", "/usr/bin/mkdir -p /data")),
    "the second command is a script": (SECOND, second_command("kubelet", "/usr/local/bin/prestart.sh")),
    "the second command prints a config": (SECOND, second_command("containerd", "/usr/bin/containerd config default")),
    "a condition is inside the value": (TYPE, config('      maxPods: "%{ if big }110%{ else }29%{ endif }"\n')),
    "the other branch has list items": (
        FLAG,
        flags(f"%{{ if gpu ~}}\n{REMOVED}%{{ else ~}}\n    - --v=2\n%{{ endif ~}}\n"),
    ),
    "a placeholder continues the list": (FLAG, flags(f"{REMOVED}${{indent(4, more)}}\n")),
    "an include continues the list": (FLAG, flags(f'{REMOVED}{{% include "more.j2" %}}\n')),
    "a script's branch is for older versions": (
        FLAG,
        user_data(f"if [ \"$KUBE\" = 1.23 ]; then\n  {BOOTSTRAP} '--container-runtime=remote --v=2'\nfi"),
    ),
    "a unit has Terraform's variable": (UNSPLIT, kubelet_unit("kubelet.service", "${extra_args}")),
    "a shell function has two callers": (
        FLAG,
        user_data(f"join() {{ {BOOTSTRAP} '--container-runtime=remote --v=2'; }}\njoin a\njoin b"),
    ),
    "another program gets the arguments too": (
        PRIORITY,
        powershell(f"$common = @('--v=2')\n{WINDOWS_KUBELET} @common\nC:\\k\\flanneld.exe @common"),
    ),
    "the kubelet's version is unknown, with a flag": (FLAG, extra_args("--network-plugin=cni", installed={})),
    "the kubelet's version is unknown, with a gate": (GATE, gate("IPv6DualStack")._replace(installed={})),
    "the gate is alpha before the upgrade": (GATE, upgrade(gate("CloudDualStackNodeIPs"), "1.28.15", "1.32")),
    "the flag works before the upgrade": (
        FLAG,
        upgrade(
            extra_args("--cloud-provider=vsphere --cloud-config=/etc/hosts", write={KUBEADM_FLAGS: ""}),
            "1.29.15",
            "1.35",
        ),
    ),
    "the module's file is emptied": (
        "br-netfilter-not-loaded",
        Scene(write={"/etc/modules-load.d/k8s.conf": "overlay\n", "/etc/modules-load.d/br_netfilter.conf": ""}),
    ),
    "the priority is written out": (
        PRIORITY,
        powershell(f"{WINDOWS_KUBELET} --windows-priorityclass=NORMAL_PRIORITY_CLASS"),
    ),
    "the gate is turned off": ("kube-proxy-gate-off", powershell(f"{KUBE_PROXY} --feature-gates=WinDSR=false")),
}

# Rendering takes the fault away, so there is nothing to report or to fix.
RENDERED_AWAY = {
    "a template's branch is for older versions": (
        FLAG,
        flags(f'    - --v=2\n{{% if kube_version is version("1.27", "<") %}}\n{REMOVED}{{% endif %}}\n'),
    ),
    "a unit is named as a template": (UNSPLIT, kubelet_unit("kubelet.service.tftpl", "${EXTRA_ARGS}")),
    "envsubst fills in the list": (TYPE, template("config.yaml", f"{KUBELET_HEADER}clusterDNS: $DNS_LIST\n")),
    "sed fills in the list": (TYPE, template("config.yaml", f"{KUBELET_HEADER}clusterDNS: __DNS_LIST__\n")),
}

# name: (the rule, the node, a line of the diff)
SAFE = {
    "another service only reads the same file": (FLAG, shared_with_a_service("$OWN"), "+KUBELET_EXTRA_ARGS="),
    "the writer only edits": (RACE, writer("echo done"), "+After=tune.service"),
    "the writer has a plain loop": (RACE, writer("for a in b c; do d=$(cat $a); [[ -n $d ]]; done"), "+After=tune"),
    "the caller only imports": (
        "unit-before-runtime",
        boot_script("ctr images import /opt/a.tar"),
        "+After=containerd.service",
    ),
    "the second command adds a flag": (
        SECOND,
        second_command("containerd", "/usr/bin/containerd --log-level debug"),
        "+ExecStart=",
    ),
    "a placeholder is on another line": (
        TYPE,
        config('      clusterDomain: ${domain}\n      maxPods: "110"\n'),
        "+      maxPods: 110",
    ),
    "each branch stays valid": (
        TYPE,
        config('%{ if big ~}\n      maxPods: "110"\n%{ else ~}\n      maxPods: 29\n%{ endif ~}\n'),
        "+      maxPods: 110",
    ),
    "the list keeps an item": (FLAG, flags(f"    - --v=2\n{REMOVED}${{indent(4, more)}}\n"), f"-{REMOVED}"),
    "the variable is systemd's": (UNSPLIT, kubelet_unit("kubelet.service", "${EXTRA_ARGS}"), " $EXTRA_ARGS"),
    "the lone value is an address": (
        TYPE,
        template("config.yaml", f"{KUBELET_HEADER}clusterDNS: 10.96.0.10\n"),
        "+clusterDNS: [10.96.0.10]",
    ),
    "the next option keeps its place": (
        FLAG,
        user_data(f"{BOOTSTRAP} --container-runtime=remote --use-max-pods false"),
        f'+{BOOTSTRAP} "" --use-max-pods false',
    ),
    "a shell function has one caller": (
        FLAG,
        user_data(f"join() {{ {BOOTSTRAP} '--container-runtime=remote --v=2'; }}\njoin"),
        f"{BOOTSTRAP} '--v=2'",
    ),
    "the arguments are only printed too": (
        PRIORITY,
        powershell(f"$own = @('--v=2')\nWrite-Host $own\n{WINDOWS_KUBELET} @own"),
        "=ABOVE_NORMAL_PRIORITY_CLASS",
    ),
    "the version is unknown, and the flag misspelled": (
        FLAG,
        extra_args("--maxPods=30", installed={}),
        "--max-pods=30",
    ),
    "the gate is locked before the upgrade": (
        GATE,
        upgrade(gate("CloudDualStackNodeIPs"), "1.31.4", "1.32"),
        "-  CloudDualStackNodeIPs: true",
    ),
    "the flag is idle before the upgrade": (
        FLAG,
        upgrade(extra_args("--container-runtime=remote"), "1.26.15", "1.30"),
        "+KUBELET_EXTRA_ARGS=\n",
    ),
    "the priority is absent": (PRIORITY, powershell(WINDOWS_KUBELET), "=ABOVE_NORMAL_PRIORITY_CLASS"),
    "the gate is absent": ("kube-proxy-gate-off", powershell(KUBE_PROXY), "WinDSR=true"),
}


@pytest.mark.parametrize("name", HARMFUL)
def test_a_harmful_fix_is_not_made(lay, name):
    rule, scene = HARMFUL[name]
    node = scene.lay_out(lay)
    found(node, rule)
    assert fix(node, f"--select={rule}")["diff"] == ""


@pytest.mark.parametrize("name", RENDERED_AWAY)
def test_what_rendering_takes_away_is_no_fault(lay, name):
    rule, scene = RENDERED_AWAY[name]
    assert not scene.lay_out(lay).check().of(rule)


@pytest.mark.parametrize("name", SAFE)
def test_its_near_miss_is_fixed(lay, name):
    rule, scene, line = SAFE[name]
    assert line in fix(scene.lay_out(lay), f"--select={rule}")["diff"]


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(extra_args("--network-plugin=cni", installed={"kubelet": "1.23.17"}), id="a flag of 1.23"),
        pytest.param(gate("IPv6DualStack")._replace(installed={"kubelet": "1.20.15"}), id="a gate of 1.20"),
        pytest.param(
            template("config.yaml.tftpl", f"{KUBELET_HEADER}clusterDNS: ${{jsonencode(dns)}}\n"), id="a computed list"
        ),
        pytest.param(
            writer(". /opt/lib.sh; again", write={"/opt/lib.sh": "again() { systemctl restart containerd; }\n"}),
            id="a restart in a sourced file",
        ),
    ],
)
def test_what_works_is_not_changed(lay, scene):
    assert fix(scene.lay_out(lay))["diff"] == ""


def test_an_unsafe_fix_keeps_the_value_that_it_moves(lay):
    node = lay("eks-al2023-image")
    node.write("/etc/pods-resolv.conf", "nameserver 192.0.2.53\n")
    given = lay().write("/user-data", f"{NODE_CONFIG_HEADER}    config:\n      resolvConf: /etc/pods-resolv.conf\n")
    fix(node, "--unsafe", given)
    assert "/etc/pods-resolv.conf" in given.read_text()


def test_an_unsafe_fix_moves_a_flag_with_its_value(lay):
    node = extra_args("--max-pods=30").lay_out(lay)
    fix(node, "--unsafe")
    assert (node.read(DEFAULTS), "maxPods: 30\n" in node.read(KUBELET)) == ("KUBELET_EXTRA_ARGS=\n", True)


@pytest.mark.parametrize(
    ("runtime_type", "is_renamed"),
    [pytest.param("", False, id="a broken runtime"), pytest.param("io.containerd.runc.v2", True, id="a sound one")],
)
def test_an_unsafe_fix_wakes_no_fault(lay, runtime_type, is_renamed):
    text = f"""version = 3
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
[{CRI}.containerd.runtimes.old]
snapshotter = "overlayfs"
"""
    if runtime_type:
        text += f'runtime_type = "{runtime_type}"\n[{CRI}.containerd.runtimes.old.options]\nSystemdCgroup = true\n'
    node = Scene(write={CONTAINERD: text}, options=("--containerd-version=2.1",)).lay_out(lay)
    fix(node, "--unsafe")
    assert (CRI not in node.read(CONTAINERD)) == is_renamed
    assert node.run("check", fail_on="error").status == 0


EFFECTS = {
    "a setting": (
        Scene(replace={CONTAINERD: ("= true", "= false")}),
        [("containerd.runtimes.runc.systemd_cgroup", False, True)],
    ),
    "a job, without the order that it always had": (
        second_command("containerd", "/usr/bin/containerd --log-level debug"),
        [("boot.jobs.containerd.service", None, True), ("containerd.starts", False, True)],
    ),
    "a daemon of which it is not known whether it starts": (
        user_data(f"{BOOTSTRAP} '--container-runtime=remote --v=2'"),
        [("kubelet.refused_arguments", ["--container-runtime"], [])],
    ),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_the_effect_lists(lay, name):
    scene, changes = EFFECTS[name]
    assert [(one["setting"], one["before"], one["after"]) for one in fix(scene.lay_out(lay))["effect"]] == changes


def test_the_effect_shows_no_secret(lay):
    node = extra_args("-manifest-url-header=Authorization:hunter2hunter2").lay_out(lay)
    shown = node.run("fix").out
    assert "kubelet.staticPodURLHeader.Authorization" in shown
    assert "hunter2" not in shown
