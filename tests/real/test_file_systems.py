"""Fixes on a real file system: full, read-only, with an immutable file, and with owners and attributes. Needs root."""

import os
import struct
import subprocess
import sys

import pytest

from tests.real import programs
from tests.support import cases
from tests.support.nodes import LaidNode

CONFIG = "/etc/containerd/config.toml"
EMPTY_RESULT = "/var/lib/cni/results/cbr0-0123-eth0"
# user::rw-, user:1234:r--, group::r--, mask::r--, other::---
ACL = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 4, 1234, 4, 4, -1, 16, 4, -1, 32, 0, -1)


def faulty_node(root):
    node = LaidNode(root, cases.layers("incidents/runc-systemd-cgroup-off"))
    node.write(EMPTY_RESULT, "")
    return node


@pytest.fixture
def node(tmp_path):
    return faulty_node(tmp_path / "root")


def fix_on_small_disk(node, preparation):
    """Runs `fix --apply` on a copy in a tmpfs of a private mount namespace. Gives its errors and what it changed."""
    command = " ".join([sys.executable, "-m nodelint fix --apply", *node.words("--root=.")])
    script = f"""
        mkdir {node.root}.small && mount -t tmpfs -o size=1m small {node.root}.small && cd {node.root}.small &&
        cp -a {node.root}/. . && {preparation}
        {command} >/dev/null; echo status $?
        diff -rq --no-dereference -x nodelint -x filler {node.root} .
    """
    done = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    return done.stderr, done.stdout


def test_a_full_disk_changes_nothing(node):
    errors, changes = fix_on_small_disk(node, "cat /dev/zero >filler 2>/dev/null")
    assert "no space left on device" in errors
    assert changes == "status 2\n"


def test_a_read_only_disk_changes_nothing(node):
    errors, changes = fix_on_small_disk(node, "mount -o remount,ro .")
    assert "read-only file system" in errors
    assert changes == "status 2\n"


@pytest.mark.parametrize("path", [CONFIG, EMPTY_RESULT])
def test_an_immutable_file_is_named_and_the_other_file_stays_too(node, path):
    programs.apt_install("e2fsprogs")
    errors, changes = fix_on_small_disk(node, f"chattr +i .{path}")
    assert f"{path}: operation not permitted" in errors
    assert changes == "status 2\n"


def test_owner_acl_and_attributes_survive_a_fix_and_its_undo(node):
    def metadata(path):
        place = node.path(path)
        attributes = {name: os.getxattr(place, name) for name in os.listxattr(place)}
        return place.stat().st_uid, place.stat().st_gid, place.stat().st_mode, attributes

    for path in (CONFIG, EMPTY_RESULT):
        os.chown(node.path(path), 1234, 5678)
        os.setxattr(node.path(path), "user.origin", b"ansible")
        os.setxattr(node.path(path), "system.posix_acl_access", ACL)
    before = metadata(CONFIG)
    assert node.run("fix", "--apply").status == 0
    assert metadata(CONFIG) == before
    assert node.run("undo").status == 0
    assert metadata(CONFIG) == metadata(EMPTY_RESULT) == before


def test_runs_at_once_make_one_fix(node):
    original = node.snapshot()
    command = [sys.executable, "-m", "nodelint", "fix", "--apply", *node.words()]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(4)]
    statuses = {run.wait() for run in runs}
    assert 0 in statuses
    assert statuses <= {0, 2}
    assert node.check().loud == []
    node.run("undo")
    assert node.snapshot() == original
