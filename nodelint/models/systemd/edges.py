"""The dependencies of a unit: those that are written, those of its link folders, and those that systemd implies."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from nodelint.core.findings import Where
from nodelint.core.paths import is_below
from nodelint.core.records import NamedTuple
from nodelint.formats.unit import Directive
from nodelint.models.systemd import generators, names, specifiers
from nodelint.models.systemd.refusals import WATCHES
from nodelint.models.systemd.unit import Unit
from nodelint.models.systemd.units import Units

NEEDING = ("Requires", "BindsTo")
PULLING = (*NEEDING, "Wants", "Upholds")
ORDERING = ("After", "Before")
KINDS = (*PULLING, *ORDERING, "Requisite", "PartOf", "Conflicts", "OnFailure")
_OLD_SPELLINGS = {"BindTo": "BindsTo", "RequiresOverridable": "Requires"}
_LINK_FOLDERS = {".wants": "Wants", ".requires": "Requires", ".upholds": "Upholds"}
DIRECTORIES = {
    "RuntimeDirectory": "/run",
    "StateDirectory": "/var/lib",
    "CacheDirectory": "/var/cache",
    "LogsDirectory": "/var/log",
    "ConfigurationDirectory": "/etc",
}
_WATCHED_PATHS = {
    "socket": ("ListenStream", "ListenDatagram", "ListenSequentialPacket", "ListenFIFO", "ListenSpecial"),
    "path": WATCHES,
}
# A network interface that has a device unit.
_INTERFACE = r"(?!(?:lo|\*|[0-9]+)$)[^\s:/%]{1,15}"


class Edge(NamedTuple):
    """`unit` has `kind=other`."""

    unit: str
    kind: str
    other: str
    origin: Directive | Where = None  # a directive, or a link
    implied: str = ""  # why, if nobody wrote it

    @property
    def where(self) -> Where:
        return self.origin.span if isinstance(self.origin, Directive) else self.origin

    def __str__(self) -> str:
        if self.implied:
            return f"{self.unit} has {self.kind}={self.other} {self.implied}"
        if isinstance(self.origin, Directive):
            return f"{self.unit} has {self.kind}={self.other}"
        return f"{self.other} is enabled in {self.unit}"


# A kind, a unit and the reason.
_Implied = Iterator[tuple[str, str, str]]


def edges_of(units: Units, unit: Unit) -> list[Edge]:
    """Names are those of the units themselves, never aliases. What a target implies is in `boot`."""
    written, implied = _of_its_files(unit)
    edges = [*written, *_linked(units, unit), *implied, *_on_mounts(units, unit)]
    resolved = ((edge, units.search.resolve(edge.other)[0]) for edge in edges)
    return [edge if own == edge.other else edge._replace(other=own) for edge, own in resolved if own != unit.name]


@lru_cache(maxsize=256)
def _of_its_files(unit: Unit) -> tuple[list[Edge], list[Edge]]:
    """The written edges and the implied ones, which are the same in any tree."""
    origins = {"through Slice=": unit.last("Slice")}
    implied = [Edge(unit.name, kind, other, origins.get(why), why) for kind, other, why in _implied(unit)]
    return list(_written(unit)), implied


def dependency_name(word: str, unit: str) -> str | None:
    """The unit that a word of a dependency names; None if systemd drops the word."""
    name = specifiers.expand_text(word, unit)
    if not names.is_valid(name):
        return None
    return names.with_instance(name, names.instance(unit) or names.prefix(unit)) if names.is_template(name) else name


def triggered_by(unit: Unit) -> str | None:
    """The unit that a socket, path, timer or automount starts when its time comes."""
    if unit.type == "automount":
        return f"{names.stem(unit.name)}.mount"
    if unit.type not in ("socket", "path", "timer") or unit.flag("Accept"):
        return None
    named = dependency_name(unit.value("Service" if unit.type == "socket" else "Unit"), unit.name)
    return named or f"{names.stem(unit.name)}.service"


def _written(unit: Unit) -> Iterator[Edge]:
    for directive in unit.directives:
        kind = _OLD_SPELLINGS.get(directive.key, directive.key)
        if directive.section == "Unit" and kind in KINDS and unit.version.knows_directive(kind):
            for word in directive.value.split():
                if other := dependency_name(word, unit.name):
                    yield Edge(unit.name, kind, other, directive)


def _linked(units: Units, unit: Unit) -> Iterator[Edge]:
    for suffix, kind in _LINK_FOLDERS.items():
        for path in units.search.links(unit.name, suffix):
            if "%" not in path and (other := dependency_name(posixpath.basename(path), unit.name)):
                yield Edge(unit.name, kind, other, path)
    for link in units.search.generated.links_of.get(unit.name, ()):
        yield Edge(unit.name, link.kind, link.name, link.where, "" if link.where else "through a generator")


def _implied(unit: Unit) -> _Implied:
    if unit.has_default_dependencies:
        yield from ((kind, other, "by default") for kind, other in _defaults(unit))
    if triggered := triggered_by(unit):
        yield "Before", triggered, f"as its {unit.type}"
    for needed, why in _needed(unit):
        yield from (("Requires", needed, why), ("After", needed, why))
    if unit.type == "service":
        for socket in filter(names.is_valid, unit.words("Sockets")):
            yield from (("Wants", socket, "through Sockets="), ("After", socket, "through Sockets="))
    if unit.type == "socket" and re.fullmatch(_INTERFACE, interface := unit.value("BindToDevice")):
        device = names.for_path(f"/sys/subsystem/net/devices/{interface}", "device")
        yield from ((kind, device, "through BindToDevice=") for kind in ("BindsTo", "After"))
    if _runs_programs(unit):
        yield from _of_programs(unit)


def _defaults(unit: Unit) -> Iterator[tuple[str, str]]:
    if unit.type in ("service", "socket", "path", "timer"):
        yield from (("Requires", "sysinit.target"), ("After", "sysinit.target"))
        yield ("After", "basic.target") if unit.type == "service" else ("Before", f"{unit.type}s.target")
    if unit.type == "timer" and unit.listed("OnCalendar"):
        yield from (("After", "time-set.target"), ("After", "time-sync.target"))
    if unit.type == "swap":
        yield "Before", "swap.target"
    if unit.type == "automount":
        yield from (("After", "local-fs-pre.target"), ("Before", "local-fs.target"))
    if unit.type == "mount" and not _is_extrinsic(unit):
        yield from _mount_defaults(unit)


def _mount_defaults(unit: Unit) -> Iterator[tuple[str, str]]:
    options = tuple(unit.value("Options").split(","))
    place = "remote-fs" if generators.is_network_mount(unit.value("Type"), options) else "local-fs"
    yield "After", f"{place}-pre.target"
    if "nofail" not in options:
        yield "Before", f"{place}.target"
    if place == "remote-fs":
        yield from (("After", "network.target"), ("Wants", "network-online.target"), ("After", "network-online.target"))
    if unit.value("Type") == "tmpfs":
        yield "After", "swap.target"


def _is_extrinsic(mount: Unit) -> bool:
    """Mounted before systemd starts, or by systemd itself."""
    where = names.path_of(mount.name)
    is_api = is_below(where, ("/proc", "/sys", "/dev", "/run/initramfs"))
    return is_api or where in ("/", "/usr", "/etc") or "x-initrd.mount" in mount.value("Options").split(",")


def _needed(unit: Unit) -> Iterator[tuple[str, str]]:
    if unit.type == "service" and unit.service_type == "dbus":
        yield "dbus.socket", "through Type=dbus"
    if unit.type == "slice" and "-" in names.stem(unit.name).strip("-"):
        yield f"{names.stem(unit.name).rpartition('-')[0]}.slice", "as its parent"
    elif unit.type in ("service", "socket", "mount", "swap"):
        slices = (unit.expand(one.value) for one in reversed(unit.every("Slice")))
        if chosen := next((name for name in slices if name.endswith(".slice") and names.is_valid(name)), None):
            yield chosen, "through Slice="
        elif names.instance(unit.name):
            yield f"system-{names.escape(names.prefix(unit.name))}.slice", "as an instance"
    what = unit.value("What")
    if what.startswith("/dev/") and not _is_bind(unit) and unit.name != "-.mount":
        yield names.for_path(what, "device"), "through What="


def _is_bind(unit: Unit) -> bool:
    return not {"bind", "rbind"}.isdisjoint([unit.value("Type"), *unit.value("Options").split(",")])


def _runs_programs(unit: Unit) -> bool:
    has_commands = unit.type == "socket" and any(directive.key.startswith("Exec") for directive in unit.directives)
    return has_commands or unit.type in ("service", "mount", "swap")


def _has_private_tmp(unit: Unit) -> bool:
    return unit.flag("PrivateTmp") or unit.flag("DynamicUser")


def _of_programs(unit: Unit) -> _Implied:
    if _has_private_tmp(unit):
        yield "Wants", "tmp.mount", "through PrivateTmp="
        yield from (
            ("After", other, "through PrivateTmp=") for other in ("tmp.mount", "systemd-tmpfiles-setup.service")
        )
    if any(unit.listed(key) for key in ("StateDirectory", "CacheDirectory", "LogsDirectory")):
        yield "After", "systemd-remount-fs.service", "for its folders"
    on_terminal = unit.value("StandardInput").startswith(("tty", "socket"))
    outputs = (unit.value("StandardOutput") or ("inherit" if on_terminal else "journal"), unit.value("StandardError"))
    if journal := _own_journal(unit):
        yield from ((kind, other, "through LogNamespace=") for other in journal for kind in ("Requires", "After"))
    elif any(output.startswith(("journal", "kmsg", "syslog")) for output in outputs):
        yield "After", "systemd-journald.socket", "for its output"


def _own_journal(unit: Unit) -> list[str]:
    """The units of the journal that LogNamespace= names."""
    spaces = (unit.expand(one.value) for one in reversed(unit.listed("LogNamespace")))
    space = next((one for one in spaces if names.is_valid(f"systemd-journald@{one}.socket")), "")
    if not space or not unit.version.knows_directive("LogNamespace"):
        return []
    sockets = [f"systemd-journald@{space}.socket", f"systemd-journald-varlink@{space}.socket"]
    return [*sockets, f"systemd-journald-sync@{space}.service"] if unit.version.has("journal-synced") else sockets


def _on_mounts(units: Units, unit: Unit) -> Iterator[Edge]:
    for path, kind, directive in _used_paths(unit) if units.search.mount_points else ():
        while path.startswith("/") and path.strip("/") and len(path) < 4096:
            mount = names.for_path(path, "mount")
            if mount != unit.name and mount in units.search.paths and units[mount].can_start:
                why = f"for {path}"
                yield from (
                    Edge(unit.name, kind, mount, directive, why),
                    Edge(unit.name, "After", mount, directive, why),
                )
            path = posixpath.dirname(path.rstrip("/"))


def _used_paths(unit: Unit) -> Iterator[tuple[str, str, Directive | None]]:
    for kind in ("Requires", "Wants"):
        for directive in unit.every(f"{kind}MountsFor", "Unit"):
            paths = specifiers.expand_text(directive.value, unit.name).split()
            yield from ((path.strip("\"'"), kind, directive) for path in paths)
    yield from ((path, "Requires", None) for path in _implied_paths(unit))


def _implied_paths(unit: Unit) -> Iterator[str]:
    for key in _WATCHED_PATHS.get(unit.type, ()):
        yield from unit.words(key)
    if unit.type in ("mount", "automount"):
        yield posixpath.dirname(names.path_of(unit.name))
    if unit.type in ("mount", "swap") and not generators.is_network_mount(unit.value("Type"), ()):
        yield unit.value("What")
    if unit.type == "timer" and unit.flag("Persistent"):
        yield "/var/lib/systemd/timers"
    if _runs_programs(unit):
        yield from (unit.value("WorkingDirectory"), unit.value("RootDirectory"))
        yield from (f"{folder}/{word}" for key, folder in DIRECTORIES.items() for word in unit.words(key))
        if _has_private_tmp(unit):
            yield "/var/tmp"
