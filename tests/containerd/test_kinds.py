"""Each kind of setting on a bad value and a good one. tests/real compares every field with real daemons."""

import pytest

import nodelint
from nodelint.core.data import table
from nodelint.core.releases import guesses
from nodelint.formats import container_values, listeners
from nodelint.models.runtimes.containerd.facts import facts_of
from nodelint.models.runtimes.containerd.kind_checks import CHECKS
from nodelint.models.runtimes.containerd.layouts import parse_path
from tests.containerd.conftest import CONFIG
from tests.containerd.test_rules import V2
from tests.support.cases import certificate_and_key

DATABASE = "/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db"
TLS = V2 + '[grpc]\ntcp_tls_cert = "/etc/tls.crt"\ntcp_tls_key = "/etc/tls.key"\n'


def verdict(node, release="2.1"):
    return node.model(containerd=release).containerd.starts


def test_every_row_names_a_check_and_a_field():
    releases = [facts_of(release, "linux") for release in guesses("containerd")]
    for row in table("containerd/kinds")["settings"]:
        assert {one["kind"] for one in (row, *row.get("parts", {}).values()) if "kind" in one} <= set(CHECKS)
        for text in row["place"]:
            assert any(one.field(one.place(parse_path(text.removesuffix("/*")))) for one in releases), text


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ("127.0.0.1:1338", "localhost:1338", True),
        (":1338", "10.0.0.1:1338", True),
        ("127.0.0.1:1338", "127.0.0.2:1338", False),
        ("127.0.0.1:0", "127.0.0.1:0", False),
    ],
)
def test_listeners_on_one_port(first, second, clash):
    assert listeners.parse(first).clashes(listeners.parse(second)) == clash


@pytest.mark.parametrize(
    ("parse", "good", "bad"),
    [
        (listeners.parse, ["[::1]:1", ":http", "a.b:"], ["1338", "::1:1", "a:65536", "http://a:1", "1.2.3:4"]),
        (container_values.is_image, ["pause", "A.io:5/b_c/d:V1", "a@sha256:" + "0" * 64], ["a/B", "a:", "a@sha256:0"]),
        (container_values.platform, ["linux", "arm64", "Linux/arm/v7", "windows(10.0)/amd64"], ["other", "linux/"]),
        (container_values.is_size, ["1", "1.5 GiB"], ["", "1 gig"]),
        (container_values.is_url, ["a.io", "a.io:5000", "https://[::1]:5/a"], ["10.0.0.1:5000", "https://a:b"]),
    ],
)
def test_values(parse, good, bad):
    assert [text for text in good + bad if parse(text)] == good


def test_a_key_pair_must_be_whole(configure):
    node, (certificate, key) = configure(TLS), certificate_and_key()
    node.write("/etc/tls.crt", certificate)
    node.write("/etc/tls.key", key)
    assert verdict(node)
    for damaged, says in [
        ("", "is empty"),
        (certificate, "private key"),
        (certificate_and_key.__wrapped__()[1], "match"),
    ]:
        node.write("/etc/tls.key", damaged)
        (finding,) = node.check().loud
        assert "/etc/tls.key" in finding["message"]
        assert says in finding["message"]


def test_a_dangling_link_is_a_fault_unless_it_leads_to_a_mount(kubeadm):
    kubeadm.link("/var/lib/containerd", "/mnt/data/containerd")
    assert "link" in kubeadm.check().one("containerd-invalid-value")["message"]
    kubeadm.write("/etc/fstab", "/dev/sdb /mnt/data ext4 defaults 0 0\n")
    assert verdict(kubeadm)


def test_cri_starts_on_a_dangling_link_but_not_on_a_file(kubeadm):
    kubeadm.link("/var/lib/containerd/io.containerd.grpc.v1.cri", "/absent")
    assert verdict(kubeadm)
    assert kubeadm.check().one("containerd-invalid-value")["severity"] == "error"
    kubeadm.write("/var/lib/containerd/io.containerd.grpc.v1.cri", "")
    assert verdict(kubeadm) is False


def test_debians_old_build_never_decodes_the_tracing_tables(kubeadm):
    kubeadm.write(CONFIG, V2 + '[plugins."io.containerd.tracing.processor.v1.otlp"]\nendpoint = 1\n')
    assert (verdict(kubeadm, "1.6.20~ds1"), verdict(kubeadm, "1.6.20")) == (True, False)


@pytest.mark.parametrize("path", ["shim", "/opt/absent-shim"])
def test_a_bad_runtime_path_is_harmless_on_the_releases_that_ignore_it(kubeadm, path):
    kubeadm.replace(CONFIG, 'runc.v2"\n', f'runc.v2"\nruntime_path = "{path}"\n')
    faults = {release: kubeadm.check(containerd=release).loud for release in ("1.6.20", "1.6.21", "1.7.0", "1.7.1")}
    assert [release for release, found in faults.items() if found] == ["1.6.21", "1.7.1"]


def test_the_database_after_a_power_cut(kubeadm):
    kubeadm.write(DATABASE, bytes(8192))
    assert kubeadm.check().one("containerd-invalid-value")["path"] == DATABASE
    for usable in (b"", bytes(4096 + 16) + bytes.fromhex("edda0ced")):
        kubeadm.write(DATABASE, usable)
        assert verdict(kubeadm)


def test_an_empty_uuid_file_stops_cri_on_some_releases(kubeadm):
    kubeadm.write("/var/lib/containerd/io.containerd.grpc.v1.introspection/uuid", "")
    assert [verdict(kubeadm, release) for release in ("1.7.13", "1.7.20", "1.7.24")] == [True, False, True]


@pytest.mark.parametrize(
    ("release", "config", "severity"),
    [
        ("2.1", 'state = "run/containerd"\n' + V2, "error"),
        ("2.1", V2 + 'sandboxer = "shim"\n', "error"),
        ("1.7", V2 + '[OLD.registry.configs.a.tls]\nca_file = "/etc/absent.crt"\n', "warning"),
    ],
)
def test_cri_comes_up_and_pods_fail(configure, release, config, severity):
    node = configure(config)
    assert verdict(node, release)
    assert node.check(containerd=release).one("containerd-invalid-value")["severity"] == severity


def test_a_plugin_that_only_2_needs(configure):
    node = configure('disabled_plugins = ["io.containerd.transfer.v1.local"]\n' + V2)
    assert [verdict(node, release) for release in ("1.7", "2.0", "2.1", "2.4")] == [True, True, False, False]
    node.assert_fixes("containerd-needed-plugin-disabled", safe=False, containerd="2.1")


def test_a_failing_plugin_that_cri_does_not_need_is_a_warning(configure):
    node = configure(V2 + '[plugins."io.containerd.snapshotter.v1.devmapper"]\npool_name = "pool"\n')
    severities = [node.check(containerd=one).one("containerd-invalid-value")["severity"] for one in ("1.7", "2.1")]
    assert severities == ["warning", "error"]


@pytest.mark.parametrize("setting", ['[metrics]\naddress = "192.0.2.1:1338"', '[cgroup]\npath = "/runtime"'])
def test_what_the_files_do_not_settle_is_unknown(configure, setting):
    node = configure(f"{V2}{setting}\n")
    assert verdict(node) is None
    assert not node.check().loud


@pytest.mark.parametrize(
    "setting",
    [
        '[debug]\naddress = "127.0.0.1:1338"',
        '[OLD]\nstream_server_adress = "127.0.0.1:10010"',
        '[OLD]\nstream_server_adress = "192.0.2.1"',
    ],
)
def test_no_fix_puts_the_start_at_risk(configure, setting):
    node = configure(f"{V2}{setting}\n")
    node.run("fix", "--apply", "--unsafe", containerd="2.1")
    assert verdict(node)


def test_2_4_ignores_bin_dir_in_its_own_table(configure):
    node = configure("version = 3\n[RUNTIME.cni]\nbin_dir = '/opt/other'\n")
    folders = [node.model(containerd=one).containerd.cni_bin_dirs.value for one in ("2.3", "2.4")]
    assert folders == [["/opt/other"], ["/opt/cni/bin"]]


def test_sched_core_of_version_2_reaches_the_shims(configure):
    node = configure(V2 + '[plugins."io.containerd.runtime.v2.task"]\nsched_core = true\n')
    settings = node.model(containerd="2.1").containerd.settings
    assert settings['plugins."io.containerd.shim.v1.manager".env'].value == ["SCHED_CORE=1"]
    assert not node.check(containerd="2.1").loud


def test_a_word_for_sed_is_a_fault_only_on_a_node(configure, tmp_path):
    node = configure(V2 + '[OLD]\nsandbox_image = "SANDBOX_IMAGE"\n')
    assert "containerd-invalid-value" in node.check().rules
    (tmp_path / "config.toml").write_text(node.read(CONFIG))
    assert "containerd-invalid-value" not in [one.rule for one in nodelint.check(tmp_path / "config.toml").findings]
