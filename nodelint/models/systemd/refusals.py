"""Why systemd refuses a unit once it has read all of its files: the `*_verify` function of each type."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from nodelint.core.findings import Where
from nodelint.core.paths import is_below
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.formats.unit import Directive, after_last_reset
from nodelint.models.systemd import generators, names, specifiers, values
from nodelint.models.systemd.unit import Fault, Unit

SECOND_COMMAND = "it has more than one ExecStart=, which only Type=oneshot may"
RESTARTS = ("no", "always", "on-success", "on-failure", "on-abnormal", "on-abort", "on-watchdog")
KILL_MODES = ("control-group", "mixed", "process", "none")
WATCHES = ("PathExists", "PathExistsGlob", "PathChanged", "PathModified", "DirectoryNotEmpty")
_JOB_MODES = (
    *("fail", "replace", "replace-irreversibly", "isolate", "flush"),
    *("ignore-dependencies", "ignore-requirements", "triggering"),
)
_ACCEPTING = ("ListenStream", "ListenSequentialPacket")
_ADDRESS = r"[/@].{1,106}|vsock.*:.*|(?:[0-9]+(?:\.[0-9]+){3}:|\[[0-9a-fA-F:.]+\]:)?[1-9][0-9]{0,4}(?:%.+)?"
_TIME_UNIT = (
    r"(?:[umµμ]?s(?:ec)?|seconds?|m(?:in(?:utes?)?)?|h(?:r|ours?)?|d(?:ays?)?|w(?:eeks?)?|M|months?|y(?:ears?)?)"
)
_TIME_SPAN = rf"infinity|(?:[0-9]+(?:\.[0-9]+)? *(?:{_TIME_UNIT} *|(?![0-9])))+"
# Only how a calendar event begins: a date, a time, a weekday or a word such as `daily`.
_CALENDAR = r"(?i)(?:[*@][^a-z]|[0-9]+[-:,./~]|mon|tue|wed|thu|fri|sat|sun|[a-z-]+ly\b).*"


class Refusal(NamedTuple):
    fault: Fault
    lifted_by: str = ""  # the change of rules/systemd/changes.json from which on it is allowed


def verify(unit: Unit) -> None:
    """Sets the unit's `refusal`, or its `doubt` where that depends on a version that is not known."""
    if unit.state == "loaded" and not unit.refusal:
        for fault, change in _refusals(unit):
            if change and not unit.version.is_sure_of(change):
                unit.doubt = fault
            elif not change or not unit.version.has(change):
                unit.refusal = fault
                break
    if unit.refusal:
        unit.state = "refused"


def _refusals(unit: Unit) -> Iterator[Refusal]:
    if of_type := _OF_TYPE.get(unit.type):
        yield from of_type(unit)
    yield from _of_programs(unit)
    for key in ("OnFailure", "OnSuccess"):
        if (mode := _isolating(unit, key)) and len(set(_named_units(unit, key))) > 1:
            yield _at(mode, f"{mode} allows only one unit in {key}=")


def _of_programs(unit: Unit) -> Iterator[Refusal]:
    is_recent = unit.version.has("contexts-verified")
    allowed = ("control-group", "mixed") if unit.type == "service" or is_recent else ("control-group",)
    if unit.value("PAMName") and (mode := unit.chosen("KillMode", KILL_MODES)) and mode.value not in allowed:
        yield _at(mode, f"PAMName= is not allowed with {mode}")
    if is_recent and unit.flag("DynamicUser") and unit.value("WorkingDirectory") in ("~", "-~"):
        yield _at(unit.every("WorkingDirectory")[-1], "WorkingDirectory=~ is not allowed with DynamicUser=yes")
    if unit.flag("PrivatePIDs") and unit.version.number and (unit.type != "service" or unit.service_type == "forking"):
        yield _at(unit.every("PrivatePIDs")[-1], "PrivatePIDs= is only for a service that is not Type=forking")


def _at(directive: Directive, reason: str, lifted_by: str = "") -> Refusal:
    return Refusal(Fault(reason, directive.span, directive), lifted_by)


def _lacks(unit: Unit, what: str, last: Directive | None = None) -> Refusal:
    where: Where = last.span if last else unit.path
    return Refusal(Fault(f"it has no {what}", where))


def _isolating(unit: Unit, key: str) -> Directive | None:
    mode = unit.chosen(f"{key}JobMode", _JOB_MODES, "Unit")
    if mode:
        return mode if mode.value == "isolate" else None
    return unit.last("OnFailureIsolate", "Unit") if unit.flag(f"{key}Isolate", section="Unit") else None


def _named_units(unit: Unit, key: str) -> Iterator[str]:
    words = (word for directive in unit.every(key, "Unit") for word in unit.expand(directive.value).split())
    return (word for word in words if names.is_valid(word) and word != unit.name)


def _service(unit: Unit) -> Iterator[Refusal]:
    starts, kind = unit.command_lines("ExecStart"), unit.service_type
    only_stops = unit.command_lines("ExecStop") and unit.flag("RemainAfterExit") if not starts else False
    only_acts = unit.value("SuccessAction", "Unit") not in ("", "none")
    if not starts and (kind != "oneshot" or not (only_stops or only_acts)):
        yield _lack_of_command(unit)
    if kind == "oneshot":
        yield from _oneshot(unit)
    elif len(starts) > 1:
        yield _at(starts[1], SECOND_COMMAND)
    if kind == "dbus" and not unit.has_bus_name:
        yield Refusal(Fault("it has Type=dbus but no BusName=", unit.path))


def _oneshot(unit: Unit) -> Iterator[Refusal]:
    restart = unit.chosen("Restart", RESTARTS)
    if restart and restart.value != "no":
        later = max(restart, unit.last("Type") or restart, key=unit.directives.index)
        reason = f"{restart} is not allowed with Type=oneshot"
        if restart.value in ("always", "on-success"):
            yield _at(later, reason)
        yield _at(later, f"{reason} before systemd 244", "oneshot-restarts-on-failure")
    if (exit_type := unit.chosen("ExitType", ("main", "cgroup"))) and exit_type.value == "cgroup":
        yield _at(exit_type, f"{exit_type} is not allowed with Type=oneshot")
    for forced in unit.listed("RestartForceExitStatus"):
        if any(re.fullmatch(r"1?[0-9]{1,2}|2[0-4][0-9]|25[0-5]|[A-Z][A-Z0-9]+", one) for one in forced.value.split()):
            yield _at(forced, f"{forced} is not allowed with Type=oneshot before systemd 256", "oneshot-forced-restart")


def _lack_of_command(unit: Unit) -> Refusal:
    causes = [*unit.cut_short, *unit.dropped_commands]
    if cause := next((one for one in causes if one.directive and one.directive.key == "ExecStart"), None):
        return Refusal(cause._replace(reason=f"{cause.reason}, so it has no ExecStart="))
    return _lacks(unit, "ExecStart=", unit.last("ExecStart"))


def _one_list(unit: Unit, pattern: str) -> list[Directive]:
    """The directives that fill one list, which an empty value of any of them clears."""
    section = unit.type.capitalize()
    return after_last_reset([one for one in unit.directives if one.section == section and re.match(pattern, one.key)])


def _matches(unit: Unit, directive: Directive, pattern: str) -> bool:
    if specifiers.expand(directive.value_span, unit.name, unit.version).invalid:
        return False
    text = unit.expand(directive.value)
    return holds_unknown(text) or "%" in text or re.fullmatch(pattern, text) is not None


def _climbing(unit: Unit, directives: Iterable[Directive]) -> Iterator[Refusal]:
    """These paths pass the parser, and fail when systemd looks for the mounts that they need."""
    for directive in directives:
        path = unit.expand(directive.value)
        if path.startswith("/") and not values.is_path(path):
            yield _at(directive, f"{directive} has a .. in it")


def _socket(unit: Unit) -> Iterator[Refusal]:
    written = _one_list(
        unit, r"Listen(?:Stream|Datagram|SequentialPacket|FIFO|Special|Netlink|MessageQueue|USBFunction)$"
    )
    forms = {"ListenStream": _ADDRESS, "ListenDatagram": _ADDRESS, "ListenNetlink": r"[a-z0-9-]+(?: [0-9]+)?"}
    forms["ListenSequentialPacket"] = r"[/@].+|vsock.*"
    ports = [one for one in written if _matches(unit, one, forms.get(one.key, "/.*"))]
    if not ports:
        yield _lacks(unit, "valid ListenStream= or other address", next(reversed(written), None))
    yield from _climbing(unit, (one for one in ports if one.key in (*_ACCEPTING, "ListenDatagram")))
    if unit.flag("Accept"):
        yield from (
            _at(one, f"{one.key}= is not allowed with Accept=yes") for one in ports if one.key not in _ACCEPTING
        )
        named = (one for one in unit.every("Service") if one.value.endswith(".service"))
        yield from (_at(one, "Service= is not allowed with Accept=yes") for one in named)
    if unit.value("MaxConnections") == "0" and (unit.flag("Accept") or unit.version.has("contexts-verified")):
        yield _at(unit.every("MaxConnections")[-1], "MaxConnections=0 is too small")
    nodes = [one for one in ports if one.key in (*_ACCEPTING, "ListenDatagram", "ListenFIFO") and one.value[0] in "/%"]
    if any(map(values.is_path, unit.words("Symlinks"))) and len(nodes) != 1:
        yield _at(unit.every("Symlinks")[-1], "Symlinks= needs exactly one socket or FIFO in the file system")


def _named_for(unit: Unit, key: str) -> Iterator[Refusal]:
    """The unit's name must be the escaped form of a path."""
    paths = [one for one in unit.listed(key) if _matches(unit, one, "/.*")]
    path = unit.expand(paths[-1].value) if paths else ""
    if values.is_path(path) and not holds_unknown(path) and "%" not in path:
        wanted = names.for_path(path, unit.type)
        if wanted != unit.name:
            yield _at(paths[-1], f"a unit with {paths[-1]} must be named {wanted}")


def _mount(unit: Unit) -> Iterator[Refusal]:
    yield from _named_for(unit, "Where")
    where = names.path_of(unit.name)
    if where in generators.API_MOUNTS or is_below(where, ["/sys/fs/cgroup"]):
        yield Refusal(Fault(f"systemd mounts {where} by itself", unit.path))
    if not unit.value("What") and where != "/":
        yield _lacks(unit, "What=", unit.last("What"))
    if not generators.is_network_mount(unit.value("Type"), tuple(unit.value("Options").split(","))):
        yield from _climbing(unit, unit.listed("What")[-1:])


def _automount(unit: Unit) -> Iterator[Refusal]:
    yield from _named_for(unit, "Where")
    if unit.name == "-.automount":
        yield Refusal(Fault("the root directory cannot be an automount", unit.path))


def _swap(unit: Unit) -> Iterator[Refusal]:
    yield from _named_for(unit, "What")
    if unit.version.has("swap-source-unchecked"):  # before, the parser ignores what is no path
        for what in [one for one in unit.listed("What") if _matches(unit, one, ".*")][-1:]:
            if not _matches(unit, what, r"/.*|(?:PART)?(?:UUID|LABEL)=.+"):
                yield _at(what, f"{what} is not an absolute path")
            yield from _climbing(unit, [what])


def _timer(unit: Unit) -> Iterator[Refusal]:
    written = _one_list(unit, r"On(?:Calendar|(?:Active|Boot|Startup|UnitActive|UnitInactive)Sec)$")
    is_set = any(_matches(unit, one, _CALENDAR if one.key == "OnCalendar" else _TIME_SPAN) for one in written)
    if not (is_set or unit.flag("OnClockChange") or unit.flag("OnTimezoneChange")):
        yield _lacks(unit, "valid OnCalendar= or other time", next(reversed(written), None))


def _path(unit: Unit) -> Iterator[Refusal]:
    written = _one_list(unit, f"(?:{'|'.join(WATCHES)})$")
    if not any(_matches(unit, one, r"(?!.*/\.\.(?:/|$))/.*") for one in written):
        yield _lacks(unit, "absolute path to watch", next(reversed(written), None))


def _slice(unit: Unit) -> Iterator[Refusal]:
    if unit.name != "-.slice" and "" in names.stem(unit.name).split("-"):
        yield Refusal(Fault("a dash in the name of a slice must stand between two names", unit.path))


_OF_TYPE = {
    "service": _service,
    "socket": _socket,
    "mount": _mount,
    "automount": _automount,
    "swap": _swap,
    "timer": _timer,
    "path": _path,
    "slice": _slice,
}
