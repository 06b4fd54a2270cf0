"""The drop-in mends the next boot. The containerd that lost this boot's race must restart as well."""

import pytest

from tests.live.running import CONFIG, CONTAINERD
from tests.live.test_daemons import lose_the_race, still_booting
from tests.support.units import ETC, add_service


@pytest.mark.parametrize(
    ("option", "verb"), [("--restart", "restart"), ("--restart-no-block", "try-restart --no-block")]
)
@pytest.mark.parametrize("is_lost", [True, False])
def test_containerd_restarts_only_if_it_lost(host, option, verb, is_lost):
    add_service(host, "render", f"/usr/bin/cp /opt/site/config.toml {CONFIG}")
    still_booting(host)
    if is_lost:
        lose_the_race(host)
    assert host.run("fix", "--apply", option).status == 0
    assert host.path(f"{ETC}/containerd.service.d/20-after-render.conf").exists()
    assert host.commands == ["daemon-reload", *[f"{verb} {CONTAINERD}"] * is_lost]


def test_a_live_host_is_judged_by_its_files_even_where_nodeadm_wrote_none(host):
    add_service(host, "nodeadm-config", "/usr/bin/runc")
    assert host.show("containerd")["settings"]["sandbox_image"]["value"] == "registry.k8s.io/pause:3.10"
