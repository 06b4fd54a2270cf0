"""A Windows service as the registry defines it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from nodelint.core.edits import Edit, Splice
from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import reg, traced, windows_line
from nodelint.models.windows.registry import Registry

AT_BOOT, ON_DEMAND, DISABLED = 2, 3, 4

# They answer the service manager themselves, and run the program that their subkey Parameters names.
_WRAPPERS = ("nssm", "srvany")
_MAY_RUN_A_DAEMON = r"kube|containerd|flannel|rke2|nssm|srvany|powershell|pwsh|\bcmd\b|\.bat\b"


class Service(NamedTuple):
    name: str
    at: Where
    command: Sequence[Span]  # the program and its words; under nssm, those of the wrapped program
    is_native: bool  # the command itself must answer the service manager
    environment: Mapping[str, Span]
    add_dependency: Callable[[str], list[Edit]]
    dependencies: Sequence[Span] = ()
    start: int | None = None
    start_at: Span | None = None
    folder: str = ""

    @property
    def runs_no_service(self) -> bool:
        """Whether its program is known to lack the code that answers the service manager."""
        name = windows_line.program_name(self.command[0].text) if self.command else ""
        return name in ("powershell", "pwsh", "cmd", "flanneld") or name.endswith((".ps1", ".cmd", ".bat"))


def variables(assignments: Iterable[Span]) -> dict[str, Span]:
    """Of `NAME=value` strings, by name in upper case."""
    named = ((text.text.partition("=")[0], text) for text in assignments if "=" in text.text)
    return {name.upper(): text.sub(len(name) + 1) for name, text in named}


class _BeforeParameters(traced.Slot):
    """The slot of nssm's Application, whose words are in another value."""

    def __init__(self, registry: Registry, key: str) -> None:
        self._registry = registry
        self._key = key

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        line, value = " ".join(map(windows_line.quote, texts)), self._registry.value(self._key, "AppParameters")
        if value is None:
            return self._registry.add(self._key, "AppParameters", reg.EXPANDABLE, line)
        return [Splice(value.data.before, f"{line} " if value.data.text else line)]


class Services(Mapping[str, Service]):
    """Those of a registry, by name in lower case. Windows has hundreds, so each is read only when it is asked for."""

    def __init__(self, registry: Registry, system_variables: Mapping[str, Span]) -> None:
        self._registry = registry
        self._system_variables = system_variables
        self._names = {name.lower(): name for name in registry.subkeys("Services")}
        self._read: dict[str, Service] = {}

    def __getitem__(self, name: str) -> Service:
        if name not in self._read:
            self._read[name] = _read_service(self._registry, self._names[name], self._system_variables)
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def likely_daemons(self) -> Iterator[Service]:
        """All but those that plainly run something else."""
        for key, name in self._names.items():
            line = self._registry.value(rf"Services\{name}", "ImagePath")
            if line and re.search(_MAY_RUN_A_DAEMON, f"{key} {line.data.text.lower()}"):
                yield self[key]


def _read_service(registry: Registry, name: str, system_variables: Mapping[str, Span]) -> Service:
    key = rf"Services\{name}"
    parameters = rf"{key}\Parameters"

    def text(key: str, name: str) -> Span:
        value = registry.value(key, name)
        return windows_line.expand(value.data, system_variables.get) if value else traced.computed("")

    def strings(key: str, name: str) -> list[Span]:
        value = registry.value(key, name)
        return value.strings if value else []

    command = windows_line.split_command(text(key, "ImagePath"))
    environment = {**system_variables, **variables(strings(key, "Environment"))}
    is_wrapped = bool(command) and windows_line.program_name(command[0].text) in _WRAPPERS
    if is_wrapped:
        environment = variables(strings(parameters, "AppEnvironment")) or environment
        extra = (windows_line.expand(one, environment.get) for one in strings(parameters, "AppEnvironmentExtra"))
        environment |= variables(extra)
        application = traced.placed(text(parameters, "Application"), _BeforeParameters(registry, parameters))
        command = [application, *windows_line.split(text(parameters, "AppParameters"))]
    start = registry.value(key, "Start")
    return Service(
        name,
        registry.place_of(key),
        command,
        not is_wrapped,
        environment,
        partial(_add_dependency, registry, key),
        strings(key, "DependOnService"),
        start.number if start else None,
        start.data if start else None,
        text(parameters, "AppDirectory").text if is_wrapped else r"C:\Windows\System32",
    )


def _add_dependency(registry: Registry, key: str, name: str) -> list[Edit]:
    value = registry.value(key, "DependOnService")
    if value is None:
        return registry.add(key, "DependOnService", reg.STRINGS, name)
    return [Splice(value.data.after, f"\n{name}" if value.data.text else name)]
