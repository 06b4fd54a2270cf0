import pytest

from tests.support.units import ETC, add_service, drop_in, enable

ROOT = "/var/lib/containerd"


@pytest.mark.parametrize(
    ("base", "lines", "fails"),
    [
        ("kubeadm", ["/opt nodev,noexec"], True),
        ("kubeadm", ["/opt user"], True),
        ("k3s", ["/var noexec"], True),
        ("kubeadm", ["/opt noexec,exec"], False),
        ("kubeadm", ["/opt noexec", "/opt/cni defaults"], False),
        ("kubeadm", ["/opt noexec,noauto", "/tmp noexec", "/var noexec", "/op noexec"], False),
    ],
)
def test_noexec(lay, base, lines, fails):
    node = lay(base)
    node.append("/etc/fstab", "".join("LABEL=a {} xfs {} 0 0\n".format(*line.split()) for line in lines))
    assert node.check().loud.rules == ({"mount-noexec"} if fails else set())


@pytest.mark.parametrize(
    ("base", "point", "options"),
    [
        ("kubeadm", ROOT, "nofail"),
        ("kubeadm", "/var/lib/kubelet", "_netdev"),
        ("eks-al2023", ROOT, "nofail"),
        ("k3s", "/var/lib/rancher", "nofail"),
    ],
)
def test_a_volume_that_the_boot_does_not_wait_for(lay, base, point, options):
    node = lay(base)
    node.append("/etc/fstab", f"/dev/nvme1n1 {point} xfs defaults,{options} 0 2\n")
    assert node.check().one("mount-race")["path"] == "/etc/fstab"
    node.assert_fixes("mount-race")


def test_a_root_that_is_a_link_to_the_volume(kubeadm):
    kubeadm.link(ROOT, "/mnt/local-ssd/containerd")
    kubeadm.append("/etc/fstab", "/dev/sdb /mnt/local-ssd ext4 nofail 0 2\n")
    kubeadm.assert_fixes("mount-race")


@pytest.mark.parametrize("options", ["defaults", "nofail,x-systemd.before=containerd.service", "x-systemd.automount"])
def test_a_volume_that_is_there_in_time(kubeadm, options):
    kubeadm.append("/etc/fstab", f"/dev/sdb {ROOT} xfs {options} 0 2\n/dev/sdc /data xfs nofail 0 2\n")
    assert not kubeadm.check().loud


def test_requires_mounts_for_orders_the_daemon(kubeadm):
    kubeadm.append("/etc/fstab", f"/dev/sdb {ROOT} xfs nofail 0 2\n")
    drop_in(kubeadm, "containerd", f"[Unit]\nRequiresMountsFor={ROOT}\n")
    assert not kubeadm.check().loud


def test_a_service_that_mounts_the_volume(kubeadm):
    add_service(kubeadm, "disk", f"/usr/bin/mount /dev/sdb {ROOT}")
    kubeadm.assert_fixes("mount-race")


def test_a_fresh_volume_hides_the_baked_pause_image(lay):
    image = lay("eks-al2023-image")
    image.write(f"{ETC}/var-lib-containerd.mount", f"[Mount]\nWhat=/dev/nvme1n1\nWhere={ROOT}\n")
    enable(image, "var-lib-containerd.mount", "local-fs.target")
    assert image.check().loud.rules == {"mount-hides-sandbox-image"}
    add_service(image, "seed", f"/usr/bin/cp -a /opt/seed/. {ROOT}", "Before=nodeadm-run.service")
    assert not image.check().loud


def test_a_volume_of_user_data_gives_one_finding(lay):
    node = lay("incidents/fresh-volume-hides-cached-pause")
    node.replace("/user-data", "noatime", "nofail")
    assert node.check().loud.rules == {"sandbox-image-hidden"}
