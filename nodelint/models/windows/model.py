"""A Windows node: its services, and the command lines that they and the given scripts come down to."""

from __future__ import annotations

import ntpath
import re
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce

from nodelint.core.edits import Edit, Manual, Splice, by_file
from nodelint.core.errors import Unwritable
from nodelint.core.findings import Fix
from nodelint.core.items import ParseError
from nodelint.core.layers import Predicted
from nodelint.core.names import squash
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span
from nodelint.core.values import UNKNOWN, Setting
from nodelint.core.words import Launch, Word
from nodelint.formats import reg, traced, windows_line, windows_user_data
from nodelint.formats.powershell.state import UNCALLED, Call, Slip, file_key
from nodelint.models.machine import Machine
from nodelint.models.windows import aks, dependencies, eks, flags_file, generated, import_files, registry, saved_configs
from nodelint.models.windows.kinds import KUBE_PROXY_CONFIG, WINDOWS_KINDS
from nodelint.models.windows.scripted_services import ScriptedServices
from nodelint.models.windows.services import DISABLED, Service, Services
from nodelint.models.windows.starts import CallFollower
from nodelint.roots.tree import CALLER

DAEMONS = ("containerd", "kubelet", "kube-proxy", "flanneld", "rke2")

_FOLDERS = {
    "SYSTEMDRIVE": "C:",
    "SYSTEMROOT": r"C:\Windows",
    "WINDIR": r"C:\Windows",
    "PROGRAMFILES": r"C:\Program Files",
    "PROGRAMDATA": r"C:\ProgramData",
}
_USUAL_SCRIPTS = (r"C:\k\StartKubelet.ps1", r"C:\k\kubeletstart.ps1", r"C:\k\kubeproxystart.ps1")
_NO_DAEMON = ("--version", "-version", "--help", "-h", "--register-service", "--unregister-service", "--cleanup")
_SCRIPT_NAME = r"(?i)\.(psm?1|cmd|bat)\b"
_VERSION_KEY = r"HKEY_LOCAL_MACHINE\SOFTWARE\Microsoft\Windows NT\CurrentVersion"


class Start(NamedTuple):
    call: Call
    service: Service | None = None
    answers_manager: bool = False  # the program must answer the service manager itself
    is_complete: bool = True  # False where a script that is not among the inputs adds flags


class _Run(NamedTuple):
    """All that one service or one script starts."""

    starts: list[Start]
    follower: CallFollower
    service: Service | None = None


class Windows:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._starts: dict[str, Start | None] = {}

    @cached_property
    def _loaded_registry(self) -> registry.Registry | None:
        found = registry.load(self.machine)
        if found is None and self.machine.has_root and not self.machine.base.recording:
            self.machine.skip("the services", "no registry was found: give an export or a SYSTEM hive with --registry")
        return found

    @property
    def registry(self) -> registry.Registry:
        return self._loaded_registry or registry.Registry()

    @cached_property
    def build(self) -> int | None:
        if self.machine.options.windows_build:
            return self.machine.options.windows_build
        if sys.platform == "win32" and self.machine.options.live:
            return sys.getwindowsversion().build
        stated = [export.values(_VERSION_KEY).get("currentbuildnumber") for export in self._exports]
        texts = [
            *(value.data.text for value in stated if value),
            *self.machine.base.names("/Windows/servicing/Version"),
            (self.machine.base.recording and self.machine.base.recording.fact("windows_build")) or "",
        ]
        return max((int(found[0]) for text in texts if (found := re.search(r"\b[0-9]{5}\b", text))), default=None)

    @property
    def _exports(self) -> list[reg.Export]:
        return self.registry.exports if isinstance(self.registry, registry.Exported) else []

    @cached_property
    def _host_name(self) -> Span | None:
        value = self.registry.value(r"Services\Tcpip\Parameters", "Hostname")
        return value.data if value and value.data.text and not self.machine.options.image else None

    @property
    def host_name(self) -> str | None:
        return self._host_name.text if self._host_name else None

    def node_name(self, override: Setting) -> Setting:
        """What a daemon with this --hostname-override calls the node."""
        name = override if override.value or not override.known else Setting(self.host_name, self._host_name)
        return name._replace(value=str(name.value).strip().lower()) if name.value else UNKNOWN

    @cached_property
    def knows_machine_environment(self) -> bool:
        return self.registry.place_of(registry.ENVIRONMENT) is not None

    @cached_property
    def _system_variables(self) -> dict[str, Span]:
        known = {name: traced.computed(path) for name, path in _FOLDERS.items()}
        if self.host_name:
            known["COMPUTERNAME"] = traced.computed(self.host_name.upper()[:15])
        values = self.registry.values(registry.ENVIRONMENT)
        return known | {value.name.upper(): windows_line.expand(value.data, known.get) for value in values}

    @cached_property
    def services(self) -> Services:
        return Services(self.registry, self._system_variables)

    @cached_property
    def _runs(self) -> list[_Run]:
        """In the order in which they are believed."""
        runs = [run for file in self.machine.inputs("powershell") for run in self._runs_of_script(file.path)]
        runs += self._described_runs()
        services = sorted(self.services.likely_daemons(), key=lambda service: service.start == DISABLED)
        runs += [
            self._run_of(service, CallFollower(self.machine, self._host_name))
            for service in services
            if service.command
        ]
        if self._loaded_registry is None:
            runs += [run for path in _USUAL_SCRIPTS for run in self._runs_of_script(path)]
        for fault in (fault for export in self._exports for fault in export.faults):
            self.machine.skip(str(fault.span.locate()), str(fault))
        return runs

    def _runs_of_script(self, path: str) -> Iterator[_Run]:
        file = self.machine.base.read(path)
        if file is None:
            return
        on_node = (
            ntpath.join("C:\\", ntpath.basename(path)) if path.startswith(CALLER) else self.machine.base.display(path)
        )
        yield from self._runs_of_text(file, on_node)

    def configs_saved_by(self, script: File) -> list[Predicted]:
        runs = list(self._runs_of_script(script.path))
        return list(saved_configs.predicted(runs[-1].follower.written)) if runs else []

    def _described_runs(self) -> Iterator[_Run]:
        for text in self.machine.described.user_data if self.machine.described else ():
            yield from self._runs_of_text(text, "C:\\user-data.ps1")

    def _runs_of_text(self, file: Source, on_node: str) -> Iterator[_Run]:
        follower = CallFollower(self.machine, self._host_name)
        caller = Call(
            traced.computed("powershell"), (), file.span(), self._system_variables, folder=ntpath.dirname(on_node)
        )
        read = follower.batch if on_node.lower().endswith((".cmd", ".bat")) else follower.script
        first, *others = windows_user_data.user_data(file)
        if others:
            self.machine.skip(file.name, "only the first UserData of a file is checked")
        calls = [call for text in windows_user_data.scripts(first) for call in read(text, caller, on_node)]
        for service in ScriptedServices(calls, self._system_variables).services.values():
            if service.command:
                yield self._run_of(service, follower)
        made = (call for call in calls if UNCALLED not in call.branch)
        yield _Run([Start(last) for call in made for last, _ in follower.follow(call)], follower)

    def _run_of(self, service: Service, follower: CallFollower) -> _Run:
        program, *words = service.command
        call = Call(program, words, program, service.environment, folder=service.folder)
        starts = [
            Start(last, service, service.is_native and not is_hosted) for last, is_hosted in follower.follow(call)
        ]
        return _Run(starts, follower, service)

    @cached_property
    def _own_runs(self) -> list[_Run]:
        """Those that concern Kubernetes."""
        return [run for run in self._runs if not run.service or any(_is_named(run.service, one) for one in DAEMONS)]

    @cached_property
    def script_faults(self) -> list[ParseError]:
        return list({fault.span.locate(): fault for run in self._own_runs for fault in run.follower.faults}.values())

    @property
    def _followers(self) -> list[CallFollower]:
        return list(dict.fromkeys(run.follower for run in self._own_runs))

    @property
    def script_slips(self) -> list[Slip]:
        return list({slip.program.locate(): slip for one in self._followers for slip in one.slips}.values())

    @property
    def misencoded_configs(self) -> list[saved_configs.Misencoded]:
        return [found for one in self._followers for found in saved_configs.misencoded(one.saves)]

    @property
    def user_data_faults(self) -> list[tuple[Span, str]]:
        """Why EC2Launch will not run the user data."""
        described = self.machine.described
        files = [file for file in self.machine.inputs("powershell") if not re.search(_SCRIPT_NAME, file.path)]
        files += [] if self.machine.has_root else self.machine.inputs("user-data")
        texts = [*(described.user_data if described else ()), *files]
        found = (windows_user_data.fault(windows_user_data.user_data(text)[0]) for text in texts)
        return list(filter(None, found))

    @property
    def missing_scripts(self) -> list[tuple[Service, Span]]:
        """The start scripts that a registered service names, and that are not there."""
        failed = (run for run in self._own_runs if len(run.starts) == 1)
        registered = ((run, run.service) for run in failed if run.service and self.is_registered(run.service))
        return [(service, script) for run, service in registered for script in run.follower.missing_scripts]

    @cached_property
    def eks(self) -> eks.EksCall | None:
        calls = [start.call for run in self._runs for start in run.starts if not run.service]
        found = [call for call in calls if windows_line.program_name(call.program.text) == eks.SCRIPT]
        return eks.EksCall(found[-1], calls[calls.index(found[-1]) + 1 :]) if found else None

    def start(self, program: str) -> Start | None:
        if program not in self._starts:
            found = (_chosen(run.starts, program) for run in self._runs)
            self._starts[program] = next(filter(None, found), None) or self._unfollowed(program)
        return self._starts[program]

    def _unfollowed(self, program: str) -> Start | None:
        if self.eks and (call := self.eks.start_of(program)):
            return Start(call, is_complete=False)
        for file in self.machine.inputs("aks-config") if program == "kubelet" else ():
            if call := aks.kubelet_call(self.machine, file):
                return Start(call, is_complete=False)
        for file in self.machine.inputs("kubelet-environment") if program == "kubelet" else ():
            if not self.machine.has_root and (call := flags_file.kubelet_call(file)):
                return Start(call, is_complete=False)
        for file in self.machine.inputs("kube-proxy-config") if program == "kube-proxy" else ():
            words = [traced.computed(f"--config={KUBE_PROXY_CONFIG}")]
            return Start(Call(traced.computed(program), words, file.span(0, 0), {}), is_complete=False)
        for service in (run.service for run in self._runs if run.service and _is_named(run.service, program)):
            origin = service.command[0]
            return Start(Call(traced.computed(program), [traced.hole(origin)], origin, service.environment), service)
        return None

    @property
    def daemon_services(self) -> list[Service]:
        return list(filter(None, map(self.service, DAEMONS)))

    def service(self, program: str) -> Service | None:
        start = self.start(program)
        return start.service if start else None

    def is_registered(self, service: Service) -> bool:
        """False for one that a given script will make."""
        return self.services.get(service.name.lower()) is service

    @cached_property
    def services_to_be(self) -> Mapping[str, Service]:
        """The registered ones, and those that the given scripts make or change."""
        made = (run.service for run in self._runs if run.service and not self.is_registered(run.service))
        return ChainMap({service.name.lower(): service for service in made}, self.services)  # type: ignore[arg-type]

    def waits_for(self, service: Service, name: str) -> bool | None:
        return dependencies.waits_for(self.services_to_be, service, name)

    def may_write(self, path: str) -> bool:
        """Whether a script saves a file, or hands its name to a command that is no daemon."""
        name = ntpath.basename(path).lower()
        calls = (start.call for run in self._own_runs for start in run.starts)
        others = (call for call in calls if not any(_is_daemon(call, program) for program in DAEMONS))
        is_named = any(ntpath.basename(word.text).lower() == name for call in others for word in call.words)
        return is_named or any(file_key(path) in run.follower.written for run in self._own_runs)

    @property
    def page_files(self) -> Setting:
        value = self.registry.value(registry.MEMORY, "PagingFiles")
        return Setting([one.text for one in value.strings if one.text.strip()], value.data) if value else UNKNOWN

    def is_from_eks(self, program: str) -> bool:
        start = self.start(program)
        return bool(start and self.eks and start.call.span == self.eks.call.span)

    def launch(self, program: str) -> Launch | None:
        for fault in self.script_faults:
            self.machine.skip(str(fault.span.locate() or "a script"), f"not read as PowerShell: {fault}")
        start = self.start(program)
        if start is None:
            for file in () if any(map(self.start, DAEMONS)) else self.machine.inputs(*WINDOWS_KINDS):
                self.machine.skip(file.name, f"no start of {', '.join(DAEMONS)} was found in it")
            return None
        call = start.call
        self._skip_unknown(program, call.words)
        # Behind such a quote the line is not what was meant, so nothing is concluded from the rest.
        broken = self.escaped_quote(program)
        meant = [*call.words[: call.words.index(broken)], traced.hole(broken)] if broken else call.words
        words: list[Word] = [windows_line.TracedWord(word) for word in meant]
        if self.is_from_eks(program) and program == "kubelet" and self.machine.base.is_file(eks.KUBELET_CONFIG):
            words.insert(0, Word.implied(f"--config={eks.KUBELET_CONFIG}"))
        return Launch(
            _path_of(call.program, call.folder) or program,
            words,
            {name: Setting(v.text, v) if traced.is_known(v) else UNKNOWN for name, v in call.environment.items()},
            start.service.name if start.service else "",
            call.span,
            start.is_complete,
            add_words=lambda texts: _add(call, texts),
        )

    def escaped_quote(self, program: str) -> Span | None:
        """A word with a path whose closing quote has become part of it, since a backslash stands before it."""
        start = self.start(program)
        words = start.call.words if start else ()
        return next((word for word in words if re.match(r'(--[\w-]+=)?[A-Za-z]:(\\[^"]*)?"', word.text)), None)

    def unexpanded(self, program: str) -> Iterator[tuple[Span, Span]]:
        """Each word with a variable that the program gets as it was written. A script out of sight may expand it."""
        start = self.start(program)
        for word in start.call.words if start and start.is_complete else ():
            if traced.is_known(word) and (found := re.search(r"(?i)\$env:\w+|\$\(hostname\)|%[a-z]\w+%", word.text)):
                yield word, word.sub(*found.span())

    @property
    def has_programs(self) -> bool:
        """Whether the root is more than a copy of the configs."""
        starts = filter(None, map(self.start, DAEMONS))
        return any(self.machine.base.is_file(_path_of(one.call.program, one.call.folder)) for one in starts)

    def _skip_unknown(self, program: str, words: Sequence[Span]) -> None:
        for word in words:
            flag = re.match(r"--[\w.-]+(?==)", word.text)
            part = f"the value of {flag[0]}" if flag else "a part of the command line"
            why = "is set under a condition that" if traced.MAYBE in word.text else "comes from something that"
            for _, origin in traced.holes(word):
                self.machine.skip(str(origin.locate() or program), f"{part} of {program} {why} cannot be evaluated")

    def stated_version(self, program: str) -> str:
        """The version that AKS's description of the node states."""
        return aks.stated_version(self.machine) if program == "kubelet" else ""

    def place(self, fix: Fix) -> Fix:
        """The fix with what it takes to reach the node, and to last there."""
        fix, copy = generated.with_advice(fix, self.machine.base), self.registry
        return (
            import_files.with_import_files(fix, copy, self.machine.base) if isinstance(copy, registry.Exported) else fix
        )


def _is_named(service: Service, program: str) -> bool:
    return squash(service.name) == squash(program)


def _path_of(program: Span, folder: str) -> str:
    """Empty where it is looked up on the PATH, or unknown."""
    return ntpath.join(folder, program.text) if traced.is_known(program) and ntpath.dirname(program.text) else ""


def _chosen(starts: Sequence[Start], program: str) -> Start | None:
    """The last start that surely happens. Where each depends on a condition, what differs between them is unknown."""
    own = [start for start in starts if _is_daemon(start.call, program)]
    certain = [start for start in own if not start.call.branch]
    if certain or not own:
        return certain[-1] if certain else None
    words = reduce(traced.either, (start.call.words for start in own))
    return own[0]._replace(call=own[0].call._replace(words=words))


def _is_daemon(call: Call, program: str) -> bool:
    if windows_line.program_name(call.program.text) != program:
        return False
    if program == "rke2":
        return [word.text for word in call.words if word.text in ("agent", "service")] == ["agent"]
    has_command = call.words and re.fullmatch("[a-z-]+", call.words[0].text) and call.words[0].text[0] != "-"
    return not has_command and not any(word.text.partition("=")[0] in _NO_DAEMON for word in call.words)


def _add(call: Call, texts: Sequence[str]) -> list[Edit]:
    """After the last word that takes a neighbour. Not in kubeadm's file, which kubeadm writes again."""
    for word in (*reversed(call.words), call.program):
        edits = traced.slot_of(word).insert(texts) if traced.MAYBE not in word.text else []
        try:
            files = by_file(edit for edit in edits if isinstance(edit, Splice))
        except Unwritable:
            continue
        is_kubeadms = any(file.path.lower().endswith("kubeadm-flags.env") for file in files)
        if edits and not is_kubeadms and not any(isinstance(edit, Manual) for edit in edits):
            return edits
    return traced.Slot().insert(texts)
