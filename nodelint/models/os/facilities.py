"""What the kernel must offer a node: cgroup controllers, modules and IPv6."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.models.os import kernel

if TYPE_CHECKING:
    from nodelint.models.os.model import Host

_CONTROLLERS = "/sys/fs/cgroup/cgroup.controllers"


class Lack(NamedTuple):
    name: str
    reason: str
    where: Where
    is_certain: bool = True


def lost_cgroup_options(host: Host) -> list[tuple[Span, str]]:
    """Each with the reason. An option that is given again with another value was overruled on purpose."""
    line, pattern = host.kernel_options, table("kernel")["cgroup_options"]
    chosen = {name for option in line.used if (name := option.text.partition("=")[0]).startswith("systemd.")}
    lost = (one for one in line.lost if re.match(pattern, one[0].text) and one[0].text not in host.command_line)
    return [(option, reason) for option, reason in lost if option.text.partition("=")[0] not in chosen]


def missing_controllers(host: Host) -> Iterator[Lack]:
    """The running kernel tells, unless it is that of an image's builder."""
    tree, is_image = host.machine.tree, host.machine.options.image
    running = "" if is_image else tree.text(_CONTROLLERS)
    older = "" if is_image or host.machine.cgroup_version == 2 else tree.text("/proc/cgroups")
    for name in table("kernel")["controllers"]:
        choice = host.kernel_options.last(rf"cgroup_(dis|en)able=(\w+,)*{name}(,\w+)*")
        if name in running.split() or (older and re.search(rf"(?m)^{name}\s.*\s1$", older)):
            continue
        if choice and choice.text.startswith("cgroup_disable"):
            yield Lack(name, f"the kernel's command line has {choice.text}", choice)
        elif running or older:
            path = _CONTROLLERS if running else "/proc/cgroups"
            yield Lack(name, f"{path} does not list it as enabled", path)
        elif name == "memory" and not choice and host.kernel_options.used and _is_raspberry_pi_os(host):
            reason = "Raspberry Pi OS turns it off unless cmdline.txt has cgroup_enable=memory"
            yield Lack(name, reason, host.kernel_options.used[-1], is_certain=False)


def _is_raspberry_pi_os(host: Host) -> bool:
    return host.machine.tree.exists("/etc/rpi-issue") or host.machine.os_release.get("ID") == "raspbian"


def missing_module(host: Host, name: str) -> Lack | None:
    """A `blacklist` line does not count, since it does not stop `modprobe NAME`."""
    tree = host.machine.tree
    option = host.kernel_options.last(rf"module_blacklist=(\S+,)?{name}(,\S+)?")
    bans = (line for line in kernel.module_bans(tree, name) if line.text.split()[0] == "install")
    ban = option or next(bans, None)
    lists = tree.glob("/lib/modules/*/modules.builtin")
    if any(f"/{name}.ko" in tree.text(path) for path in lists):
        return None
    if ban:
        return Lack(name, f"`{ban.text.strip()}` keeps it from loading", ban)
    indexes = [tree.beside(path, "modules.dep") for path in lists]
    if indexes and all(text and f"/{name}.ko" not in text for text in map(tree.text, indexes)):
        return Lack(name, "no installed kernel has it", indexes[-1], is_certain=False)
    return None


def ipv6_switch(host: Host) -> Span | None:
    """What turns IPv6 off at boot."""
    sysctl = host.sysctl("net.ipv6.conf.all.disable_ipv6")
    return host.kernel_options.last(r"ipv6\.disable=1") or (sysctl.span if sysctl.value == "1" else None)
