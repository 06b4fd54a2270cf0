"""Everything that turns swap on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nodelint.core.edits import Edit, MakeLink, Remove, Splice, WriteFile
from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.formats import fstab
from nodelint.formats import unit as unit_file
from nodelint.models.os.kernel import config_paths
from nodelint.models.systemd import generators, names
from nodelint.models.systemd.search import LOCAL

if TYPE_CHECKING:
    from nodelint.formats.shell.script import Command
    from nodelint.models.machine import Machine
    from nodelint.models.systemd.model import Systemd

_SWAP_SERVICES = ("zramswap.service", "zram-config.service", "dphys-swapfile.service", "armbian-zram-config.service")
_ZRAM_CONFIG = "systemd/zram-generator.conf"
_GENERATORS = "/lib/systemd/system-generators"


class Swap(NamedTuple):
    device: str
    source: str  # what turns it on
    where: Where
    disable: Sequence[Edit] = ()


def find(machine: Machine, systemd: Systemd, options: list[str]) -> list[Swap]:
    """`options` are the kernel's command line."""
    at_boot = [*_of_units(systemd, options), *_of_zram_generator(systemd, options)] if systemd.present else []
    return at_boot or list(_of_user_data(machine))


def on_now(machine: Machine) -> list[str]:
    """The devices that a live host swaps to."""
    is_live = machine.shows_running_state
    return [line.split()[0] for line in machine.tree.text("/proc/swaps").splitlines()[1:] if line] if is_live else []


def _of_units(systemd: Systemd, options: list[str]) -> Iterator[Swap]:
    for unit in map(systemd.unit, systemd.boot.jobs):
        if unit.state != "loaded" or unit.conditions:
            continue
        if unit.type == "swap" and unit.name in systemd.units.search.generated.units:
            yield from _of_fstab(systemd, unit.name, options)
        elif unit.type == "swap" and not str(unit.path).startswith(generators.FOLDER) and unit.value("What"):
            yield Swap(unit.value("What"), unit.name, unit.path, _disabled(systemd, unit.name))
        elif unit.name in _SWAP_SERVICES or (unit.type == "service" and _runs_swapon(systemd, unit.name)):
            yield Swap("a swap device", unit.name, unit.path, _disabled(systemd, unit.name))


def _of_fstab(systemd: Systemd, unit: str, options: list[str]) -> Iterator[Swap]:
    table = systemd.tree.read("/etc/fstab")
    entries = [entry for entry in (fstab.parse(table) if table else ()) if entry.type == "swap"]
    own = [entry for entry in entries if names.for_path(names.device_path(entry.what), "swap") == unit]
    if own and not {"systemd.swap=0", "systemd.swap=no"} & set(options):
        yield Swap(own[0].what, "/etc/fstab", own[0].span, [Splice(entry.span.before, "#") for entry in own])


def _of_user_data(machine: Machine) -> Iterator[Swap]:
    for command in machine.provisioning.first_boot_commands():
        if device := _swapped_to(command):
            yield Swap(device, "the user data", command.span)


def _runs_swapon(systemd: Systemd, unit: str) -> bool:
    activity = systemd.activity(unit)
    return activity.mentions("swapon") and any(_swapped_to(step.command) for step in activity.steps)


def _swapped_to(command: Command) -> str | None:
    operands = command.operands if command.name == "swapon" and command.certain else ()
    return next((word.text for word in operands if word.text.startswith("/")), None)


def _disabled(systemd: Systemd, unit: str) -> list[Edit]:
    """Removes the owner's links to a unit, or else masks it."""
    links = [edge.origin for edge in systemd.boot.pullers(unit)]
    own = [link for link in links if isinstance(link, str) and link.startswith("/etc/")]
    if len(own) == len(links):
        return [Remove(link) for link in own]
    return [] if systemd.tree.exists(f"{LOCAL}/{unit}") else [MakeLink(f"{LOCAL}/{unit}", "/dev/null")]


def _of_zram_generator(systemd: Systemd, options: list[str]) -> Iterator[Swap]:
    tree = systemd.tree
    installed = [name for prefix in ("/usr", "/usr/local", "") for name in tree.names(f"{prefix}{_GENERATORS}")]
    # Every systemd ships generators. A root without any holds only some of a node's files.
    if installed and "zram-generator" not in installed:
        return
    mains = (f"{prefix}/{_ZRAM_CONFIG}" for prefix in ("/run", "/etc", "/usr/local/lib", "/usr/lib"))
    main = next((path for path in mains if tree.entry(path, follow=False)), None)
    paths = [*([main] if main and tree.is_file(main) else []), *config_paths(tree, f"{_ZRAM_CONFIG}.d")]
    is_off = "systemd.zram=0" in options or not systemd.unit("swap.target").can_start
    files = [] if is_off else list(filter(None, map(tree.read, paths)))
    directives = [directive for file in files for directive in unit_file.parse(file).directives]
    for file in files:
        for header in re.finditer(r"(?m)^\[(zram[0-9]+)\]", file.text):
            values = {one.key: one.value for one in directives if one.section == header[1]}
            if _is_swap(values) and systemd.unit(f"dev-{header[1]}.swap").state != "masked":
                is_vendors = file.path == f"/usr/lib/{_ZRAM_CONFIG}"
                mask = MakeLink(f"{LOCAL}/dev-{header[1]}.swap", "/dev/null")
                edit: Edit = WriteFile(f"/etc/{_ZRAM_CONFIG}", b"# No swap on zram.\n") if is_vendors else mask
                yield Swap(f"/dev/{header[1]}", "zram-generator", file.span(*header.span()), [edit])


def _is_swap(values: dict[str, str]) -> bool:
    """A device with a memory limit depends on the machine, as on Amazon Linux, which has it only below 800 MB."""
    is_limited = values.get("host-memory-limit", values.get("memory-limit", "none")) != "none"
    is_file_system = "mount-point" in values or values.get("fs-type", "swap") != "swap"
    return not is_limited and not is_file_system and values.get("zram-size") != "0"
