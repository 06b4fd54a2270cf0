"""pydbus and systemctl must give the same services. Elsewhere a failure of the first would pass unseen."""

from tests.vm.node import NODELINT

COMPARISON = f"""
import sys, zipfile
sys.path.insert(0, zipfile.ZipFile("{NODELINT}").extract("sources.zip", "/tmp"))
from nodelint.roots import systemd_services as probe

probe.QUERY_SECONDS = 600
names = ["containerd.service", "kubelet.service", "init.scope", "multi-user.target", "absent.service"]
by_bus = [probe._service(name, properties) for name, properties in zip(names, probe._ask_bus(names))]
by_systemctl = probe.SystemdServices(use_bus=False).services(names)
assert by_bus == by_systemctl, (by_bus, by_systemctl)
assert by_bus[0].started and by_bus[2].became_active and by_bus[3].became_active, by_bus
print(*(service.state for service in by_bus))
"""


def test_both_ways_of_asking_systemd_agree(node):
    node.write("/tmp/compare.py", COMPARISON)
    assert node.run("python3 /tmp/compare.py").split() == ["active"] * 4 + ["inactive"]
    node.run("test -L /run/systemd/units/invocation:dbus.service")
