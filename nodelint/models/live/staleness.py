"""Whether a daemon runs on an older config than the one on disk.

A file's time only raises the question, since a bootstrapper may write the same text at every boot. Where the daemon
shows what it started with, as containerd does through CRI and the kubelet in its command line, that settles it.
"""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from nodelint.core.records import NamedTuple
from nodelint.core.values import Setting, spell
from nodelint.core.words import Launch
from nodelint.models.runtimes.containerd.model import Containerd
from nodelint.roots.root import reason
from nodelint.roots.services import Moment, Service

if TYPE_CHECKING:
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine

CRI_SECONDS = 10.0
# A setting's place in the CRI status. 2.x shows only those of the runtime plugin.
_SETTINGS = {
    "default_runtime": ("containerd", "defaultRuntimeName"),
    "snapshotter": ("containerd", "snapshotter"),
    "sandbox_image": ("sandboxImage",),
    "cni_conf_dir": ("cni", "confDir"),
    "registry_config_path": ("registry", "configPath"),
}


class Boot(NamedTuple):
    began: Moment | None
    finished: Moment | None


class Difference(NamedTuple):
    name: str
    running: str
    on_disk: Setting


class Staleness(NamedTuple):
    path: str  # the file that changed last
    seconds: float  # after the daemon started
    during_boot: bool
    differences: list[Difference] | None  # among the settings that the daemon shows; None if it shows none


def staleness(
    machine: Machine, daemon: Containerd | Kubelet, service: Service, started: Moment, boot: Boot
) -> Staleness | None:
    # If the clock was set back between the boot and the start, a file from before that step looks newer than it is.
    step = (boot.began.wall - boot.began.since_boot) - (started.wall - started.since_boot) if boot.began else 0
    since, now = started.wall + max(step, 0), time.time()
    times = {path: _times(machine, path) for path in _files(daemon, service)}
    written = {path: modified for path, (modified, _) in times.items() if since < modified <= now}
    # A file that was moved in, or copied with its times, shows only in its status change time; but so does a chmod.
    touched = {path: changed for path, (_, changed) in times.items() if started.wall < changed <= now}
    if not written and not touched:
        return None
    differences = (
        _containerd_differences(machine, daemon)
        if isinstance(daemon, Containerd)
        else _flag_differences(machine, daemon.launch, service.pid)
    )
    if not differences:
        written = {path: when for path, when in written.items() if _is_owners_config(machine, daemon, path)}
    newer = written or (touched if differences else {})
    if not newer:
        return None
    path = max(newer, key=lambda path: newer[path])
    during_boot = boot.finished is None or newer[path] <= boot.finished.wall
    return Staleness(path, newer[path] - started.wall, during_boot, differences)


def _files(daemon: Containerd | Kubelet, service: Service) -> list[str]:
    """The configs, their folders of drop-ins, and the files that its command line is written in."""
    launch = daemon.launch
    holders = (word.span.file for word in launch.words) if launch else ()
    paths = [*daemon.files, *(file.path for file in holders if file)]
    folders = (folder for folder in map(posixpath.dirname, paths) if folder.endswith(".d"))
    return list(dict.fromkeys([*paths, *folders, *service.files]))


def _is_owners_config(machine: Machine, daemon: Containerd | Kubelet, path: str) -> bool:
    """An agent such as k3s writes its daemons' configs after its own start, and before theirs."""
    is_agents = machine.distribution.daemon_units and machine.provisioning.generated(path)
    return path in daemon.files and not is_agents


def _times(machine: Machine, path: str) -> tuple[float, float]:
    """When a file was modified, and when its status changed; 0 for one that is not on the disk."""
    entry = machine.base.entry(path)
    return (entry.mtime, entry.ctime) if entry else (0, 0)


def _flag_differences(machine: Machine, launch: Launch, pid: int) -> list[Difference] | None:
    """Equal flags say nothing about the config file, so they give None."""
    program, *running = machine.base.text(f"/proc/{pid}/cmdline").removesuffix("\0").split("\0")
    if not launch.complete or not all(word.known for word in launch.words):
        return None
    if program.rpartition("/")[2] != launch.program.rpartition("/")[2]:
        return None  # the main process is a wrapper, or is hidden
    written = {word.text for word in launch.words}
    added = [Difference(w.text, "absent", Setting("present", w.span)) for w in launch.words if w.text not in running]
    return added or [Difference(word, "present", Setting("absent")) for word in running if word not in written] or None


def ask_containerd(machine: Machine, containerd: Containerd, seconds: float = CRI_SECONDS) -> dict[str, Any] | None:
    """Its CRI settings in force; None if it does not serve CRI. Raises OSError."""
    from nodelint.roots.cri import running_config

    address = containerd.address.value
    if not isinstance(address, str) or machine.base.root is None:
        raise OSError("its address is unknown")
    socket = machine.base.root.real(machine.base.resolve(address.removeprefix("unix://")))
    return running_config(socket, seconds) if socket else None


def _containerd_differences(machine: Machine, containerd: Containerd) -> list[Difference] | None:
    try:
        config = ask_containerd(machine, containerd)
    except OSError as error:
        machine.skip("the settings that containerd runs with", f"cannot ask it: {reason(error)}")
        return None
    return differences_from(containerd, config)


def differences_from(containerd: Containerd, config: Mapping[str, Any] | None) -> list[Difference] | None:
    """Between containerd's files and what `ask_containerd` gave; None for a status that is not containerd's."""
    if config is None:
        return [Difference("CRI", "disabled", Setting("enabled"))]
    if not isinstance(_at(config, "containerd", "runtimes"), dict):
        return None
    return [
        Difference(name, spell(running), on_disk)
        for name, running, on_disk in _compared(containerd, config)
        if running is not None and on_disk.known and (running or None) != (on_disk.value or None)
    ]


def _compared(containerd: Containerd, config: Mapping[str, Any]) -> Iterator[tuple[str, Any, Setting]]:
    """Each setting with its running value, which is None where the status does not tell."""
    runtimes = config["containerd"]["runtimes"]
    for name, runtime in containerd.runtimes.items():
        if name not in runtimes:
            yield f"runtime {name}", "absent", Setting("present", runtime.runtime_type.span)
            continue
        options = _at(runtimes, name, "options")
        yield f"SystemdCgroup of runtime {name}", _option(options, "SystemdCgroup", False), runtime.systemd_cgroup
        yield f"BinaryName of runtime {name}", _option(options, "BinaryName", ""), runtime.binary_name
        yield f"runtime_type of runtime {name}", _at(runtimes, name, "runtimeType"), runtime.runtime_type
    running = {name: _at(config, *place) for name, place in _SETTINGS.items()}
    folder = _at(config, "cni", "binDir")
    running["cni_bin_dirs"] = [folder] if folder else _at(config, "cni", "binDirs")
    for name, value in running.items():
        # Defaults are left out: they differ between vendors' builds, and a newer program may be installed.
        if containerd.settings[name].span:
            yield name, value, containerd.settings[name]


def _option(options: Any, name: str, default: Any) -> Any:
    """The status shows options as they were written, so it does not tell whether another spelling counts."""
    options = options if isinstance(options, dict) else {}
    return None if any(key != name and key.lower() == name.lower() for key in options) else options.get(name, default)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
