"""Every case in tests/cases, held to what its README says that a case demands."""

import re
from pathlib import Path

import pytest

from tests.support import cases
from tests.support.case_reports import report_of
from tests.support.nodes import Findings, nodelint

RANK = {"info": 0, "warning": 1, "error": 2}
# Whether a finding is still there after `fix --apply`, and after `fix --apply --unsafe`. None allows both.
STAYS = {"safe": (False, False), "unsafe": (True, False), "either": (None, False), "withheld": (True, None)}
OWN = {name: cases.layers(name)[-1] for name in cases.runnable_cases()}
LOGS = {name: cases.layers(name)[-1] for name in cases.log_cases()}


def having(test):
    return pytest.mark.parametrize("name", [name for name, case in OWN.items() if test(case)])


def matching(expected, findings):
    def has_path(finding):
        paths = [(place["path"] or "").replace("\\", "/").lower() for place in (finding, *finding["related"])]
        return any(path.endswith(expected.get("path", "").lower()) for path in paths)

    return [
        finding
        for finding in findings
        if RANK[finding["severity"]] >= RANK[expected["severity"]]
        and finding["rule"] == expected.get("rule", finding["rule"])
        and re.search(expected["mentions"], finding["message"], re.IGNORECASE)
        and has_path(finding)
    ]


@having(lambda case: "expect" not in case and "observed" not in case)
def test_healthy_node_is_quiet(lay, name):
    tolerated = [pattern for layer in cases.layers(name) for pattern in layer.get("tolerate", [])]
    for finding in report_of(name, lay(name)).findings.loud:
        assert finding["severity"] == "warning", finding
        assert any(re.search(pattern, finding["message"], re.IGNORECASE) for pattern in tolerated), finding


@having(lambda case: "expect" in case)
def test_fault_is_found(lay, name):
    node = lay(name)
    status, _, findings = report_of(name, node)
    assert status == any(finding["severity"] != "info" for finding in findings)
    for expected in OWN[name]["expect"]:
        found = matching(expected, findings)
        assert found, findings
        if "line" in expected:
            assert any(expected["line"] in line_of(finding, node) for finding in found), found


def line_of(finding, node):
    """The text of the line that a finding points at. A FILE argument has its own path, not a path on the node."""
    if not finding["line"]:
        return ""
    path = Path(finding["path"])
    place = path if path.is_relative_to(node.root) else node.path(finding["path"])
    return place.read_text(errors="replace").splitlines()[finding["line"] - 1] if place.is_file() else ""


@having(lambda case: "repaired" in case)
def test_repaired_node_is_quiet(lay, name):
    findings = lay(name, OWN[name]["repaired"]).check()
    assert [finding for finding in findings if finding["severity"] == "error"] == []
    for expected in OWN[name]["expect"]:
        assert matching(expected, findings) == []


def leaves_containerd_alone(case):
    """Whether containerd's files, and the place where a fix to them lasts, are those of the case's base."""
    changes = str([case.get(key) for key in ("files", "edit", "links", "remove", "executables")]).lower()
    has_own_options = case.keys() & {"args", "containerd"}
    return "base" in case and not has_own_options and not re.search("containerd|user-data|/cloud/", changes)


FIXED = [name for name, case in OWN.items() if "expect" in case and cases.is_writable(name)]
# Nearly every base gets this advice. Where its fix would be the very same edit, one case of each base makes it.
METRICS = "containerd-metrics-off"
LIKE_THEIR_BASE = [name for name in FIXED if leaves_containerd_alone(OWN[name])]
REPEAT_THE_METRICS_FIX = {*LIKE_THEIR_BASE} - {*{OWN[name]["base"]: name for name in LIKE_THEIR_BASE}.values()}


@pytest.mark.parametrize("name", FIXED)
def test_fixes_keep_every_promise(lay, name):
    """First the safe fixes, then the unsafe ones on what is left, which is also the order of `fix --unsafe`."""
    node = lay(name)
    findings = report_of(name, node).findings
    if name in REPEAT_THE_METRICS_FIX:
        node.arguments.append(f"--ignore={METRICS}")
        findings = Findings(one for one in findings if one["rule"] != METRICS)
    for unsafe in (False, True):
        if any(one["fix"] and (unsafe or one["fix"]["safety"] == "safe") for one in findings):
            findings = fixed_with_every_promise(node, findings, unsafe)
        for expected in OWN[name]["expect"]:
            if "fix" in expected and (stays := STAYS[expected["fix"]][unsafe]) is not None:
                assert bool(matching(expected, findings)) == stays, findings


@pytest.mark.parametrize("name", [name for name in OWN if name.startswith("incidents/")][::3])
def test_a_preview_writes_nothing_and_shows_what_is_then_applied(lay, name):
    node = lay(name)
    original, preview = node.snapshot(), node.run("fix", "--unsafe", format="json").json
    assert node.snapshot() == original
    assert node.run("fix", "--unsafe", "--apply", format="json").json["diff"] == preview["diff"]


def fixed_with_every_promise(node, before, unsafe):
    """The findings that are left."""
    original = node.snapshot()
    with node.only_the_declared_effect(unsafe):
        _, after = node.fix_with_every_promise(node.words(*["--unsafe"] * unsafe))
    fixed = node.snapshot()
    assert new_or_worse(before, after) == []
    for path in original.keys() & fixed.keys():
        assert_form_is_kept(original[path][1], fixed[path][1])
    return after


def new_or_worse(before, after):
    """The warnings and errors that a fix caused. A finding's identity is its rule and its subject."""
    return [
        finding
        for finding in after.loud
        if not any(
            old["subject"] == finding["subject"] and RANK[old["severity"]] >= RANK[finding["severity"]]
            for old in before.of(finding["rule"])
        )
    ]


def assert_form_is_kept(old, new):
    if old != new and isinstance(old, bytes):
        old, new = (data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig") for data in (old, new))
        assert [line for line in old.splitlines() if line.lstrip().startswith("#") and line not in new] == []
        if old.count("\r\n") == old.count("\n") > 0:
            assert new.count("\r\n") == new.count("\n")


@having(lambda case: "observed" in case)
def test_agrees_with_the_recorded_program(lay, name):
    node = lay(name)
    for program, versions in OWN[name]["observed"].items():
        for version, recorded in versions.items():
            shown = node.show(program, **{program: version})
            assert shown["starts"] == recorded["starts"], version
            for setting, value in recorded.get("settings", {}).items():
                assert shown["settings"][setting]["value"] == value, (version, setting)
            if not recorded["starts"]:
                assert "error" in {finding["severity"] for finding in node.check(**{program: version})}, version


@pytest.mark.parametrize("name", LOGS)
def test_log_is_diagnosed(name):
    case = LOGS[name]
    symptoms = nodelint("diagnose", "-", "--no-node", "--format=json", stdin=case["log"].encode()).json["symptoms"]
    if "diagnosis" in case:
        said = [symptoms[0]["title"], *(cause["cause"] for cause in symptoms[0]["causes"][:3])]
        assert re.search(case["diagnosis"], "\n".join(said), re.IGNORECASE), said
    else:
        assert symptoms == []
