"""What `show` and the findings tell the user, beside the verdict."""

import pytest

from tests.containerd.conftest import CONFIG, spell_out
from tests.support.nodes import Findings, nodelint

RUNC = """
[OLD.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
"""
HEALTHY = "version = 2\n" + RUNC


@pytest.mark.parametrize("daemon", ["containerd", "kubelet"])
@pytest.mark.parametrize("fault", ["masked", "refused"])
def test_a_daemon_that_systemd_will_not_run_does_not_start(kubeadm, daemon, fault):
    assert kubeadm.show(daemon)["starts"] is True
    if fault == "masked":
        kubeadm.link(f"/etc/systemd/system/{daemon}.service", "/dev/null")
    else:
        kubeadm.write(f"/etc/systemd/system/{daemon}.service.d/z.conf", f"[Service]\nExecStart=/usr/bin/{daemon}\n")
    assert kubeadm.show(daemon)["starts"] is False


def test_a_replaced_table_shows_what_its_values_overrode(configure):
    configure('version = 2\n[OLD]\nsandbox_image = "later:1"\n', "/etc/containerd/a.toml")
    node = configure('version = 2\nimports = ["a.toml"]\n[OLD]\nsandbox_image = "earlier:1"\n')
    overridden = node.model().containerd.sandbox_image.overrode
    assert [one.value for one in overridden] == ["earlier:1", "registry.k8s.io/pause:3.8"]


def test_a_file_given_alone_is_named_as_it_was_given(tmp_path):
    config, kubelet = tmp_path / "mine.toml", tmp_path / "kubelet.yaml"
    config.write_text("version = 2\n[grpc]\nuid = 0\n")
    kubelet.write_text("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: systemd\n")
    findings = Findings(nodelint("check", config, kubelet, "--format=json").json["findings"])
    assert findings.one("cgroup-driver-mismatch")["path"] == str(config)


def test_a_syntax_error_names_its_key(configure):
    node = configure("version = 2\n[OLD]\nenable_selinux = True\n")
    assert "enable_selinux" in node.check().one("containerd-config-syntax")["message"]


def test_a_registry_without_quotes_gets_them(configure):
    node = configure(HEALTHY + '[OLD.registry.mirrors.docker.io]\nendpoint = ["https://mirror.example"]\n')
    node.assert_fixes("containerd-ignored-key", safe=False, changed_lines=1)
    assert spell_out('[OLD.registry.mirrors."docker.io"]') in node.read(CONFIG)


def test_a_hosts_file_under_a_near_name(configure):
    node = configure(HEALTHY + '[OLD.registry]\nconfig_path = "/etc/containerd/certs.d"\n')
    node.write("/etc/containerd/certs.d/docker.io/host.toml", '[host."https://mirror.example"]\n')
    assert node.check().one("containerd-hosts-unread")["path"].endswith("/host.toml")
    node.write("/etc/containerd/certs.d/docker.io/hosts.toml", '[host."https://mirror.example"]\n')
    assert not node.check().loud


def test_the_short_name_of_a_plugin_that_is_gone_is_written_in_full(configure):
    node = configure('version = 2\ndisabled_plugins = ["aufs"]\n' + RUNC)
    node.assert_fixes("containerd-plugin-name", containerd="2.1")
    assert "io.containerd.snapshotter.v1.aufs" in node.read(CONFIG)


def test_a_config_without_a_version_is_migrated_where_it_is_read(configure):
    node = configure(RUNC)
    node.assert_fixes("containerd-old-config-version", safe=False, containerd="2.3")
    assert "version = 4" in node.read(CONFIG)


def test_migration_says_that_the_installed_release_cannot_read_it(configure):
    node = configure(HEALTHY)
    node.write("/var/lib/dpkg/status", "Package: containerd.io\nStatus: install ok installed\nVersion: 1.7.27-1\n")
    report = node.run("fix", "--unsafe", "--select=containerd-old-config-version", containerd="2.2").out
    assert "the installed containerd 1.7.27 cannot read version 3" in report


def test_a_misspelt_plugins_table_is_renamed(configure):
    node = configure(spell_out(HEALTHY).replace("[plugins.", "[plugin."))
    node.assert_fixes("containerd-ignored-key", safe=False)
    assert node.read(CONFIG) == spell_out(HEALTHY)
