import pytest

from nodelint.core.releases import Release


@pytest.mark.parametrize(
    ("text", "shown", "vendor"),
    [
        ("v1.31.4-eks-aeac579", "1.31.4", ""),
        ("v1.32.6+k3s1", "1.32.6", ""),
        ("1:1.6.20~ds1-1+deb12u1", "1.6.20", "debian"),
        ("1.7.24-0ubuntu1~24.04.2", "1.7.24", ""),
        ("2.2", "2.2", ""),
    ],
)
def test_a_vendor_suffix_is_cut(text, shown, vendor):
    release = Release.parse("containerd", text)
    assert (str(release), release.vendor) == (shown, vendor)


@pytest.mark.parametrize("text", ["", "latest", "1", "1.x", "1.2.3.4"])
def test_what_is_no_version(text):
    assert Release.parse("kubelet", text) is None


def test_a_minor_version_alone_is_its_latest_patch():
    assert Release.parse("containerd", "2.2").within(">=2.2.2,<2.3")


@pytest.mark.parametrize(("text", "nearest", "beyond"), [("1.31.4", "1.31", False), ("1.99", "1.37", True)])
def test_the_nearest_table(text, nearest, beyond):
    release = Release.parse("kubelet", text)
    assert (release.table_minor, release.beyond_tables) == (nearest, beyond)
