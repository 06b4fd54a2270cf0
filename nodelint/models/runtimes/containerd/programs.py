"""The shims, runtime programs and sockets that containerd's config leads to."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.core.unknown import holds_unknown
from nodelint.formats import toml
from nodelint.models.runtimes.containerd.effective import EffectiveConfig
from nodelint.models.runtimes.containerd.handlers import LINUX_V1, Handler

_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NVIDIA_RUNTIMES = "nvidia-container-runtime.runtimes"  # a key of _NVIDIA_CONFIG
_NVIDIA_CONFIG = "/etc/nvidia-container-runtime/config.toml"
_NVIDIA_PROGRAMS = ("/usr/bin/nvidia-container-runtime", "nvidia-container-runtime")


class Missing(NamedTuple):
    role: str  # shim, program, or config
    name: str
    key: str  # the setting that leads to it
    span: Span | None


class ShimConfig(NamedTuple):
    """The file that a runtime's ConfigPath names."""

    file: File
    root: Item | None
    error: ParseError | None = None


class Programs:
    def __init__(self, containerd: EffectiveConfig) -> None:
        self._containerd, self._machine, self._tree = containerd, containerd.machine, containerd.machine.tree
        self._lacking: dict[str, bool] = {}

    @cached_property
    def search_path(self) -> list[str] | None:
        """Where containerd looks for a program; None if there is no telling what is there."""
        launch = self._containerd.launch
        if (
            launch is None
            or not launch.complete
            or not self._machine.has_root
            or not self._tree.is_absolute(launch.program)
        ):
            return None
        own = posixpath.dirname(launch.program.replace("\\", "/"))
        given = launch.environment.get("PATH")
        # The machine's PATH on Windows is outside the services' keys.
        if self._machine.is_windows or (given and not given.known) or not self._tree.exists(launch.program):
            return None
        extra = self._containerd.tree.value("plugins", "io.containerd.internal.v1.opt", "path")
        return [f"{extra}/bin", *str(given.value if given else _USUAL_PATH).split(":"), own]

    def lacks(self, program: str) -> bool:
        """Whether a program, given by its path or its name, surely cannot be run."""
        if program not in self._lacking:
            self._lacking[program] = not holds_unknown(program) and self._is_nowhere(program)
        return self._lacking[program]

    def _is_nowhere(self, program: str) -> bool:
        if self._tree.is_absolute(program):
            paths = [program]
        elif self.search_path is not None:
            paths = [f"{folder}/{program}" for folder in self.search_path]
        else:
            return False
        if any(self._tree.is_file(path) and self._tree.is_executable(path) for path in paths):
            return False
        return all(self._machine.missing(p) or self._tree.exists(p) for p in paths)

    def missing(self, runtime: Handler) -> Missing | None:
        """The first thing that a sandbox of this runtime needs, and that is not on the node."""
        shim = shim_of(runtime)
        if not shim or runtime.is_for_windows != self._machine.is_windows:
            return None
        if self.lacks(shim):
            key = "runtime_path" if runtime.shim_path else "runtime_type"
            return Missing("shim", shim, key, (runtime.table.get(key) or runtime.table).span)
        config = runtime.options.get("ConfigPath")
        if config and config.scalar and not holds_unknown(config.scalar) and self._machine.missing(config.scalar):
            return Missing("config", config.scalar, "ConfigPath", config.span)
        if runtime.is_runc and runtime.binary_name.known:
            program = runtime.binary_name.value or "runc"
            span = runtime.binary_name.span or runtime.span
            return (
                Missing("program", program, "BinaryName", span) if self.lacks(program) else self._below_nvidia(program)
            )
        if runtime.is_gvisor and not self._is_config_opaque(runtime):
            own = self.shim_config(runtime)
            named = own.root.get("binary_name") if own and own.root else None
            program = str(named.scalar) if named and named.scalar else "runsc"
            return (
                Missing("program", program, "binary_name", (named or runtime.table).span)
                if self.lacks(program)
                else None
            )
        return None

    def shim_config(self, runtime: Handler) -> ShimConfig | None:
        path = runtime.options.value("ConfigPath")
        file = self._tree.read(path) if path else None
        return _parsed(file) if file else None

    def _is_config_opaque(self, runtime: Handler) -> bool:
        own = self.shim_config(runtime)
        return bool(runtime.options.value("ConfigPath")) and not (own and own.root)

    def _below_nvidia(self, program: str) -> Missing | None:
        """NVIDIA's runtime is a wrapper, which runs the first of its `runtimes` that it finds."""
        file = self._tree.read(_NVIDIA_CONFIG) if program in _NVIDIA_PROGRAMS else None
        root = _parsed(file).root if file else None
        listed = root.get("nvidia-container-runtime", "runtimes") if root else None
        names = [str(item.scalar) for item in listed.items] if listed else []
        if listed and names and all(map(self.lacks, names)):
            return Missing("program", " or ".join(names), NVIDIA_RUNTIMES, listed.span)
        return None


def shim_of(runtime: Handler) -> str:
    """The shim's path or name; empty if neither runtime_path nor the runtime's type gives one."""
    kind = str(runtime.shim_path.scalar if runtime.shim_path else runtime.runtime_type.value or "")
    if re.match(r"/|\\|[A-Za-z]:[/\\]", kind) or holds_unknown(kind):
        return kind
    if kind == LINUX_V1:
        return "containerd-shim"
    parts = kind.split(".")
    return f"containerd-shim-{parts[-2]}-{parts[-1]}" if len(parts) > 1 and parts[0] and "/" not in kind else ""


def _parsed(file: File) -> ShimConfig:
    try:
        return ShimConfig(file, toml.parse(file, ["byte-order-mark"]))
    except ParseError as error:
        return ShimConfig(file, None, error)
