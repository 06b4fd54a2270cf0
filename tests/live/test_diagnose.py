import gzip
import json
import tracemalloc

import pytest

from nodelint.models.logs import problems
from tests.live.running import CONFIG, SAMPLES
from tests.support.nodes import nodelint

SANDBOX = "1972cce7d03228b8fbc3013d7367695b3a6e4a32bb31ac01dedbddc000766269"
CHURN, RACE, EMPTY = "sandbox-churn", "containerd-started-before-its-config", "cni-state-file-empty"
CHANGED = "Pod sandbox changed, it will be killed and re-created."
NO_PLUGIN = 'plugin type="calico" failed (add): failed to find plugin "calico" in path [/opt/cni/bin]'


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text()


def diagnose(log, *words):
    data = log if isinstance(log, bytes) else log.encode()
    run = nodelint("diagnose", "-", *(words or ["--no-node"]), "--format=json", stdin=data)
    assert run.status == bool(run.json["symptoms"])
    return run.json["symptoms"]


def names(log):
    return [symptom["signature"] for symptom in diagnose(log)]


def journal(program, *messages):
    return "".join(f"Dec 25 12:00:00 node1 {program}[7]: {message}\n" for message in messages)


def attempt(number, time="12:00:00", pod="web"):
    metadata = f"&PodSandboxMetadata{{Name:{pod},Uid:1,Namespace:default,Attempt:{number},}}"
    return journal("containerd", f'time="2026-12-25T{time}Z" level=info msg="RunPodSandbox for {metadata}"')


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.*.txt")), ids=lambda path: path.name)
def test_each_recorded_journal(path):
    expected = {"boot": RACE, "churn": CHURN, "cni": EMPTY}[path.name.partition("-")[0]]
    assert names(path.read_text()) == [expected]


def test_a_healthy_journal():
    """A join and a pod's life, with the errors that every new node logs on the way."""
    lines = sample("boot-race.short").splitlines(keepends=True)
    writer_done = [line for line in lines if "Finished nodeadm-config" in line]
    log = "".join([lines[0], *writer_done, *(line for line in lines[1:] if line not in writer_done)])
    log += journal(
        "containerd",
        'level=warning msg="failed to load plugin io.containerd.snapshotter.v1.devmapper" error="not configured"',
        'level=error msg="failed to load cni during init" error="no network config found: cni plugin not initialized"',
    )
    missing = 'failed to read kubelet config file \\"/var/lib/kubelet/config.yaml\\", error: no such file or directory'
    log += journal("kubelet", f'"command failed" err="failed to load kubelet config file, error: {missing}"')
    log += journal("systemd", "kubelet.service: Main process exited, code=exited, status=1/FAILURE")
    log += journal("kubelet", '"Started kubelet"', *["NetworkPluginNotReady: cni plugin not initialized"] * 40)
    log += journal("kubelet", f'"Event occurred" object="default/old" reason="SandboxChanged" message="{CHANGED}"')
    log += journal("backup", "unknown flag: --fast") + journal("nodelint", "running with swap on is not supported")
    log += "".join(sample("churn-v2.short").splitlines(keepends=True)[:8])
    assert names(log) == []


def test_a_race_that_a_restart_has_cured():
    assert names(sample("boot-race.short") + journal("systemd", "Starting containerd.service - containerd...")) == []


def test_a_race_of_an_earlier_boot_has_ended():
    [symptom] = diagnose(
        sample("boot-race.short") + "-- Boot 12ab --\n" + journal("systemd", "Starting containerd.service")
    )
    assert symptom["problems"][0]["ended"]


def test_attempts_that_rise_with_reboots_or_slowly_are_no_churn():
    assert names("-- Boot 12ab --\n".join(map(attempt, range(5)))) == []
    assert names("".join(attempt(n, f"1{n}:00:00") for n in range(5))) == []
    assert names("".join(attempt(n, f"12:0{n}:00") for n in range(3))) == [CHURN]


def test_containerd_2_writes_the_metadata_otherwise():
    line = 'msg="RunPodSandbox for name:\\"web\\" uid:\\"1\\" namespace:\\"shop\\" attempt:%d"\n'
    [symptom] = diagnose("".join(line % number for number in (1, 2, 3)))
    assert (symptom["problems"][0]["pod"], symptom["problems"][0]["detail"]) == ("shop/web", "attempt 1 to 3")


def test_a_thousand_lines_from_three_sandboxes_are_three_problems():
    failures = "".join(sample("cni-empty-cache.short").splitlines(keepends=True)[3:7])
    [symptom] = diagnose("".join(failures.replace(SANDBOX, digit * 64) for digit in "123") * 84)
    assert [(one["pod"], one["lines"]) for one in symptom["problems"]] == [("default/web-node1", 336)] * 3


def test_the_tries_of_one_pod_are_one_problem_and_explain_its_churn():
    log = ""
    for number in range(50):
        error = f'err="failed to setup network for sandbox \\"{number:064}\\": {NO_PLUGIN}"'
        log += attempt(number) + journal("kubelet", error, f'{error} pod="default/web"')
    [symptom] = diagnose(log)
    assert (symptom["signature"], [one["lines"] for one in symptom["problems"]]) == ("cni-plugin-missing", [100])


def test_the_reason_hides_its_echoes():
    log = journal("systemd", "kubelet.service: Main process exited, code=exited, status=1/FAILURE")
    assert names(log) == ["kubelet-exits"]
    assert names(log + journal("kubelet", "unknown flag: --network-plugin")) == ["kubelet-flag-unknown"]


def test_what_goes_on_comes_before_what_has_ended():
    assert names(sample("cni-empty-cache.short") + sample("churn-v2.short")) == [CHURN, EMPTY]


def test_kubectl_describe():
    log = f"Name:   web\nNamespace:  shop\nEvents:\n  Normal  SandboxChanged  2s (x12 over 9m)  kubelet  {CHANGED}\n"
    [problem] = diagnose(log)[0]["problems"]
    assert (problem["pod"], problem["detail"]) == ("shop/web", "12 times")


def test_kubectl_get_events():
    rows = (f"shop  4s  Warning  FailedCreatePodSandBox  pod/{name}  {NO_PLUGIN}\n" for name in "aba")
    assert [one["pod"] for one in diagnose("".join(rows))[0]["problems"]] == ["shop/a", "shop/b"]


@pytest.mark.parametrize("wrap", ["unexpe\ncted end", "unexpected\n    end"])
def test_a_paste_that_was_wrapped(wrap):
    assert names(sample("cni-empty-cache.short").splitlines()[3].replace("unexpected end", wrap)) == [EMPTY]


@pytest.mark.parametrize("text", ["SandboxChanged", CHANGED])
def test_pasted_text(text):
    run = nodelint("diagnose", text, "--no-node")
    assert run.status == 1 and f"[{CHURN}]" in run.out


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: b"\xff\x00" * 100_000 + b"\n" + text.encode(),
        lambda text: "".join(json.dumps({"MESSAGE": list(line.encode())}) + "\n" for line in text.splitlines()),
    ],
)
def test_other_ways_to_save_a_log(saved):
    assert names(saved(sample("churn-v2.cat"))) == [CHURN]


@pytest.mark.parametrize(
    ("log", "stdin", "why"),
    [
        ("/no/such.log", b"", "cannot read /no/such.log"),
        ("my node.log", b"", "cannot read my node.log"),
        ("-", b"", "standard input is empty"),
        ("-", b"LPKSHHRH\0", "binary journal"),
        ("-", gzip.compress(b"line\n" * 9, mtime=0)[:-9], "ended before"),
    ],
)
def test_a_log_that_cannot_be_read_is_no_all_clear(log, stdin, why):
    run = nodelint("diagnose", log, "--no-node", stdin=stdin)
    assert run.status == 2 and why in run.err


def test_secrets_and_control_characters_do_not_pass():
    line = "failed to get sandbox image: proxy http://me:hunter2@proxy:3128 \x1b]0;title\x07"
    for form in ("text", "json"):
        out = nodelint("diagnose", line, "--no-node", f"--format={form}").out
        assert "proxy:3128" in out and "hunter2" not in out and "\x1b" not in out


def test_a_log_is_streamed_and_has_no_limit():
    filler = gzip.compress(b"." * 2**20 + b"\n") * 20
    assert names(NO_PLUGIN)
    tracemalloc.start()
    try:
        found = names(filler + gzip.compress(NO_PLUGIN.encode()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found, peak < 10 * 2**20) == (names(NO_PLUGIN), True)


def test_the_number_of_problems_is_bounded(monkeypatch):
    monkeypatch.setattr(problems, "MOST_PROBLEMS", 3)
    [symptom] = diagnose("".join(f'{NO_PLUGIN} pod="shop/web-{number}"\n' for number in range(10)))
    assert [one["pod"] for one in symptom["problems"]] == ["shop/web-7", "shop/web-8", "shop/web-9"]
    assert symptom["further_lines"] == 7


def verdicts(symptom):
    return [(cause["verdict"], cause["cause"].split()[0]) for cause in symptom["causes"]]


def test_the_running_node_tells_a_lost_race_from_a_wrong_file(host):
    host.write("/proc/sys/kernel/hostname", "node1.example\n")
    host.start_on("SystemdCgroup = true", "SystemdCgroup = false")
    assert verdicts(diagnose(sample("churn-v2.short"), *host.words())[0])[0] == ("confirmed", "runc")
    host.replace(CONFIG, "SystemdCgroup = false", "SystemdCgroup = true")
    [symptom] = diagnose(sample("churn-v2.short"), *host.words())
    assert verdicts(symptom)[0] == ("confirmed", "containerd") and ("ruled out", "runc") in verdicts(symptom)
    assert symptom["causes"][0]["findings"][0]["rule"] == "daemon-config-stale"


def test_a_root_cannot_rule_out_what_only_the_running_host_shows(kubeadm):
    [symptom] = diagnose(sample("churn-v2.short"), *kubeadm.words())
    assert {("possible", "containerd"), ("ruled out", "runc")} <= set(verdicts(symptom))


def test_another_host_s_log_is_not_held_against_this_one(host):
    host.write("/proc/sys/kernel/hostname", "bastion\n")
    run = nodelint("diagnose", SAMPLES / "churn-v2.short.txt", *host.words())
    assert "the log is of node1, not of this host" in run.out and "ruled out" not in run.out


@pytest.mark.parametrize(
    ("script", "status", "text"),
    [
        (f"/bin/cat {SAMPLES}/churn-v2.short.txt", 1, CHURN),
        ("echo line; echo 'Hint: You are currently not seeing messages from other users' >&2", 2, "run it as root"),
        ("echo 'Failed to open journal' >&2; exit 1", 2, "Failed to open journal"),
    ],
)
def test_with_no_log_it_reads_the_journal(host, script, status, text):
    host.write("/no-programs/journalctl", f"#!/bin/sh\n{script}\n").chmod(0o755)
    run = host.run("diagnose")
    assert run.status == status and text in run.out + run.err
