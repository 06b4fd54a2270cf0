"""Tar and zip archives and saved images, as roots."""

import gzip
import json
import os
import tarfile

import pytest

from nodelint.core import limits
from nodelint.core.errors import LimitPassed
from nodelint.roots.opening import open_root
from nodelint.roots.tree import Tree
from tests.support import binaries, cases
from tests.support.faulty import CONFIG, MISMATCH, mismatch_drivers
from tests.support.nodes import Findings, nodelint
from tests.support.packing import docker_image, link, oci_image, pack, tar_of, zip_of

NODE = {"etc/containerd/config.toml": b'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'}
NOISE = os.urandom(4096)


@pytest.fixture
def save(tmp_path):
    def save(data, name="archive"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.fixture
def files_of(save):
    def files_of(data):
        tree = Tree(open_root(str(save(data))))
        return {path: tree.text(path) for path in tree.walk("/")}

    return files_of


def run_on(archive, node, command, *extra):
    return nodelint(*command.split(), *extra, *node.arguments[:-1], f"--root={archive}")


@pytest.mark.parametrize("form", ["tar", "tar.gz", "tar.xz", "tar.bz2", "image"])
def test_an_archive_gives_what_its_directory_gives(kubeadm, form):
    archive = pack(mismatch_drivers(kubeadm).root, form)
    report = run_on(archive, kubeadm, "check").out
    assert report.replace(str(archive), str(kubeadm.root)) == kubeadm.run("check").out
    assert MISMATCH in report


def test_what_was_not_packed_is_unknown(kubeadm):
    for folder in ("/usr/bin", "/usr/sbin", "/opt", "/var/lib/kubelet/pki", "/etc/kubernetes"):
        kubeadm.remove(folder)
    report = run_on(pack(mismatch_drivers(kubeadm).root, "tar"), kubeadm, "check", "--format=json").json
    assert Findings(report["findings"]).loud.rules == {MISMATCH}
    assert "only a part of the node" in str(report["skipped"])


def test_show_diagnose_and_the_preview_of_fix(kubeadm):
    archive = pack(mismatch_drivers(kubeadm).root, "tar.gz")
    assert run_on(archive, kubeadm, "show kubelet").out == kubeadm.run("show kubelet").out
    assert "+  SystemdCgroup = true" in run_on(archive, kubeadm, "fix").out
    log = "Pod sandbox changed, it will be killed and re-created."
    assert "confirmed" in run_on(archive, kubeadm, "diagnose", log).out


@pytest.mark.parametrize("extra", [[], ["--unsafe"]])
def test_an_archive_is_never_written_to(save, extra):
    archive = save(tar_of(NODE))
    run = nodelint("fix", "--apply", *extra, archive)
    assert (run.status, archive.read_bytes()) == (2, tar_of(NODE))
    assert "cannot be changed, since it is an archive" in run.err


@pytest.mark.parametrize("name", ["node.tar", "config.toml", "kubelet.service"])
@pytest.mark.parametrize("data", [tar_of(NODE), tar_of(NODE, "gz"), zip_of(NODE)], ids=["tar", "tar.gz", "zip"])
def test_an_archive_is_never_read_as_text(save, data, name):
    archive = save(data, name)
    assert "containerd-cri-disabled" in nodelint("check", archive, "--containerd-version=1.7").out
    beside = nodelint("check", archive, save(b"version = 2\n", "other.toml"))
    assert beside.status == 2
    assert f"{name} is an archive" in beside.err
    assert "is an archive" in nodelint("check", "-", stdin=data).err
    assert "is an archive" in nodelint("diagnose", "-", "--no-node", stdin=data).err


def test_a_search_passes_over_archives(repository):
    (repository / "config.toml").write_bytes(NODE["etc/containerd/config.toml"])
    (repository / "kubelet.service").write_bytes(tar_of({"kubelet.service": b"[Service]\nExecStart=kubelet\n"}))
    assert len(nodelint("check", ".", "--format=json").json["nodes"]) == 1


def test_the_version_is_read_from_a_packed_program(save):
    program = binaries.elf({b".go.buildinfo": binaries.KUBELET, b".rodata": b"v1.31.4\0"})
    unit = {"etc/systemd/system/kubelet.service": b"[Service]\nExecStart=/usr/bin/kubelet\n"}
    archive = save(tar_of({"usr/bin/kubelet": program, "var/noise": NOISE, **unit}, "gz"))
    assert "kubelet 1.31.4" in nodelint("check", archive).out


def test_the_folder_around_a_node_is_entered(files_of):
    assert files_of(tar_of({"./a/rootfs/etc/x": b"1", "a/rootfs/usr/y": b"2"})) == {"/etc/x": "1", "/usr/y": "2"}
    assert files_of(zip_of({"rootfs\\etc\\x": b"1", "__MACOSX/rootfs/._etc": b""})) == {"/etc/x": "1"}


def test_members_are_laid_down_in_order(files_of):
    members = {"usr/lib/a": b"old", "lib": link("usr/lib"), "lib/a": b"new", "etc/b": link("lib/a", tarfile.LNKTYPE)}
    assert files_of(tar_of(members)) == {"/usr/lib/a": "new", "/lib": "", "/etc/b": "new"}


def test_no_name_or_link_leads_outside(files_of, save):
    outside = str(save(b"outside", "secret"))
    members = {
        "etc/absolute": link(outside),
        "etc/relative": link("../" * 20 + outside),
        "etc/hard": link(outside, tarfile.LNKTYPE),
        "../escaped": b"1",
        "etc/up": link("../../.."),
        "etc/up/inside": b"2",
    }
    found = files_of(tar_of(members))
    assert {path: text for path, text in found.items() if text} == {"/inside": "2"}


@pytest.mark.parametrize("layout", [docker_image, oci_image])
def test_layers_and_whiteouts(files_of, layout):
    low = {"etc/kept": b"1", "etc/changed": b"old", "etc/gone/a": b"x", "opt/emptied/a": b"x", "etc/back": b"old"}
    high = {"etc/changed": b"new", "etc/.wh.gone": b"", "opt/emptied/b": b"2", "opt/emptied/.wh..wh..opq": b""}
    high |= {"etc/back": b"3", "etc/.wh.back": b""}
    found = files_of(tar_of(layout(tar_of(low, "gz"), tar_of({}), tar_of({}, "gz"), tar_of(high))))
    assert found == {"/etc/kept": "1", "/etc/changed": "new", "/opt/emptied/b": "2", "/etc/back": "3"}


def test_an_oci_layout_as_a_directory(tmp_path):
    for name, data in oci_image(tar_of(NODE, "gz")).items():
        cases.clear(tmp_path, name).write_bytes(data)
    assert nodelint("check", tmp_path, "--format=json").json["findings"][0]["path"] == CONFIG


LONG = {"var/noise": NOISE, **NODE}
TWO_IMAGES = {"a": tar_of(NODE), "manifest.json": json.dumps([{"Layers": ["a"]}, {"Layers": ["a", "a"]}]).encode()}
REFUSED = {
    "is cut short": [tar_of(LONG)[:1024], tar_of(LONG)[:4608], tar_of(LONG, "gz")[:-300], tar_of(LONG, "xz")[:-300]],
    "is damaged": [tar_of(LONG)[:4608] + NOISE, zip_of(LONG)[:-30], tar_of(LONG, "gz")[:-8] + bytes(8)],
    "is not a directory, tar or zip archive": [b"", b"version = 2\n", gzip.compress(NOISE)],
    "is compressed with zstd": [b"\x28\xb5\x2f\xfd" + NOISE, tar_of(docker_image(b"\x28\xb5\x2f\xfd"))],
    "is encrypted": [b"age-encryption.org/v1\n"],
    "lacks its layer a": [tar_of({"manifest.json": b'[{"Layers": ["a"]}]'})],
    "holds 2 images": [tar_of(TWO_IMAGES)],
    "the manifest of the image": [tar_of({"manifest.json": b'{"Layers": 1}'}), tar_of({"oci-layout": b""})],
    "holds other archives (a.tar.xz, b.tar.xz)": [tar_of({"all/a.tar.xz": b"", "all/b.tar.xz": b"", "all/log": b""})],
    "no Kubernetes node": [tar_of({"etc/hosts": b""}), zip_of({})],
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_cause(save, message):
    for data in REFUSED[message]:
        run = nodelint("check", f"--root={save(data)}")
        assert (run.status, run.out) == (2, "")
        assert message in run.err


@pytest.mark.parametrize(
    ("name", "most", "data"),
    [
        ("MEMBERS", 2, tar_of(dict.fromkeys("abc", b""))),
        ("MEMBERS", 2, zip_of({"a/b/c": b""})),
        ("ARCHIVE_SIZE", 9999, tar_of({"a": bytes(10_000)}, "gz")),
        ("ARCHIVE_SIZE", 9999, zip_of({"a": bytes(10_000)})),
        ("MEMBER_NAME", 9, tar_of({"a" * 10: b""})),
        ("MEMBER_HEADER", 999, tar_of({"a": b"", "b" * 1000: b""})),
        ("LAYERS", 1, tar_of(docker_image(tar_of({}), tar_of({})))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit(files_of, monkeypatch, name, most, data):
    files_of(data)
    monkeypatch.setattr(limits, name, limits.Limit(most, name))
    with pytest.raises(LimitPassed, match=name):
        files_of(data)
