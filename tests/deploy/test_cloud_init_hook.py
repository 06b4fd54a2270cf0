"""The hook's script, with a stand-in for nodelint that notes how it was called."""

import email
import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.nodes import nodelint

FOLDER = Path(__file__).parents[2] / "deploy/cloud-init"
CLOUD_CONFIG = (FOLDER / "cloud-config.yaml").read_text()
STAND_IN = b'#!/bin/sh\necho "called with $*"\nexit 2\n'
CALL = "called with fix --apply --skip-undone --restart-no-block --fail-on never\n"


def run_hook(**variables):
    (script,) = YAML(typ="safe").load(CLOUD_CONFIG)["runcmd"]
    lines = script.splitlines()
    for name, value in variables.items():
        (index,) = [index for index, line in enumerate(lines) if line.startswith(f"{name}=")]
        lines[index] = f"{name}={value}"
    return subprocess.run(["sh", "-ec", "\n".join(lines)], capture_output=True, text=True)


def test_the_mime_form_is_the_cloud_config_as_its_only_part():
    (part,) = email.message_from_string((FOLDER / "al2023.mime").read_text()).get_payload()
    assert (part.get_content_type(), part.get_payload()) == ("text/cloud-config", CLOUD_CONFIG)
    assert len(CLOUD_CONFIG) < 2048


@pytest.mark.parametrize("name", ["cloud-config.yaml", "al2023.mime"])
def test_nodelint_finds_no_fault_in_its_own_hook(name):
    assert nodelint("check", FOLDER / name).status == 0


def test_a_baked_copy_that_fails_does_not_fail_the_boot(tmp_path):
    program = tmp_path / "nodelint"
    program.write_bytes(STAND_IN)
    program.chmod(0o755)
    done = run_hook(program=program)
    assert (done.returncode, done.stdout) == (0, CALL)
    assert "did not finish (status 2)" in done.stderr


@pytest.mark.skipif(not shutil.which("curl"), reason="the hook downloads with curl")
@pytest.mark.parametrize(
    ("sha256", "runs"), [(hashlib.sha256(STAND_IN).hexdigest(), True), ("0" * 64, False), ("", False)]
)
def test_a_download_runs_only_with_the_right_checksum(tmp_path, sha256, runs):
    (tmp_path / "release").write_bytes(STAND_IN)
    done = run_hook(program=tmp_path / "nodelint", url=(tmp_path / "release").as_uri(), sha256=sha256)
    assert (done.returncode, done.stdout) == (0, CALL if runs else "")
    assert {path.name for path in tmp_path.iterdir()} == ({"release", "nodelint"} if runs else {"release"})
