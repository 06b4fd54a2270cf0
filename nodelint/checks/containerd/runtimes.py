"""Runtime handlers that cannot start a sandbox."""

from __future__ import annotations

from collections.abc import Iterator

from nodelint.checks.containerd.shared import (
    consequence,
    drivers_of,
    offer,
    place,
    pods_of,
    refusals,
    set_key,
    shown,
    span_of,
)
from nodelint.checks.rule import rule
from nodelint.core.findings import Finding, Severity
from nodelint.models.node import Node
from nodelint.models.runtimes.containerd.changes import ConfigEdits
from nodelint.models.runtimes.containerd.handlers import LINUX_V1, Handler
from nodelint.models.runtimes.containerd.layouts import RUNC, RUNTIMES, is_under
from nodelint.models.runtimes.containerd.programs import NVIDIA_RUNTIMES, shim_of


@rule("containerd-default-runtime", Severity.ERROR)
def default_runtime(node: Node) -> Iterator[Finding]:
    """`default_runtime_name` names no runtime, so the CRI plugin does not load.

    On 1.x any `runtimes` table replaces the built-in one, so declaring only `nvidia`, or importing a file that does,
    removes `runc`.

    Fix safety: safe, and offered only for a built-in runtime, which the fix declares again with its settings from
    earlier files.

    Source: https://github.com/containerd/containerd/issues/9968
    """
    containerd = node.containerd
    for refusal in refusals(node, "default-runtime"):
        name, declared = refusal.item.scalar, refusal.other
        is_built_in = containerd.facts.defaults.get(*containerd.facts.place(RUNTIMES), name) is not None
        by_import = any(ignored.cause == "replaced" for ignored in containerd.ignored)
        why = f". {'An import' if by_import else 'A runtimes table'} replaces the table that defined it" * is_built_in
        fix = offer(node, f"declare {name}", _declare, node, name, changes=[f"containerd.runtimes.{name}"], safe=True)
        yield Finding(
            f"default_runtime_name is {shown(refusal.item)}, but `runtimes` has only "
            f"{', '.join(containerd.runtimes) or 'nothing'}, so {consequence(node, refusal.outcome)}{why}",
            subject="default_runtime_name",
            at=place(node, refusal.item.span, span_of(declared)),
            related=[(refusal.item.span and span_of(declared), "the runtimes")],
            fix=fix if is_built_in else None,
        )


def _declare(change: ConfigEdits, node: Node, name: str) -> None:
    containerd = node.containerd
    path = containerd.facts.place((*RUNTIMES, name))
    values = {(*path, "runtime_type"): containerd.facts.defaults.value(*path, "runtime_type")}
    if drivers_of(node).of_kubelet().value == "systemd":
        values[(*path, "options", "SystemdCgroup")] = True
    for lost in (lost for ignored in containerd.ignored if ignored.cause == "replaced" for lost in ignored.values):
        if lost.meant and is_under(lost.meant, path):
            values[lost.meant] = lost.item.plain()
    for key, value in values.items():
        change.set(key, value)


def _is_gone(node: Node, runtime: Handler) -> bool:
    is_v1 = runtime.runtime_type.value in (LINUX_V1, "io.containerd.runc.v1")
    return is_v1 and not node.containerd.facts.has("v1-shims")


@rule("containerd-runtime-type", Severity.ERROR)
def runtime_type(node: Node) -> Iterator[Finding]:
    """A runtime has no `runtime_type`, a malformed one, one that 2.x has dropped, or a relative `runtime_path`.

    CRI comes up, and the runtime's sandboxes fail. On 1.x a file that declares only `runtimes.runc.options` loses
    the built-in type. `io.containerd.runtime.v1.linux` and `io.containerd.runc.v1` are gone in 2.0.

    Fix safety: safe, and offered only for a built-in runtime with no type, which gets its usual one.

    Source: https://github.com/containerd/containerd/blob/v2.3.4/RELEASES.md
    """
    containerd = node.containerd
    for runtime in containerd.runtimes.values():
        kind, (pods, severity) = runtime.runtime_type, pods_of(node, runtime)
        at, usual = place(node, kind.span, runtime.span), containerd.facts.defaults.value(*runtime.path, "runtime_type")
        if kind.value == "":
            key = (*runtime.path, "runtime_type")
            fix = set_key(node, f'set runtime_type = "{usual}"', key, usual, safe=True) if usual else None
            message = f"runtime {runtime.name} has no runtime_type, so {pods} fails with `Runtime.Name must be set`"
            yield Finding(message, runtime.name, at, fix=fix)
        elif not shim_of(runtime) and (path := runtime.shim_path):
            message = f"the runtime_path {path.scalar} of runtime {runtime.name} is not absolute, so {pods} fails"
            yield Finding(message, runtime.name, path.span, severity=severity)
        elif kind.known and (_is_gone(node, runtime) or not shim_of(runtime)):
            fault = "was removed in containerd 2.0" if shim_of(runtime) else "is not of the form a.b.NAME.VERSION"
            message = f"the runtime_type {kind} of runtime {runtime.name} {fault}, so {pods} fails"
            yield Finding(message, runtime.name, at, hint=f"runc's type is {RUNC}", severity=severity)


@rule("containerd-runtime-not-installed", Severity.ERROR)
def runtime_not_installed(node: Node) -> Iterator[Finding]:
    """A runtime's shim, program or config file is not on the node.

    containerd checks none of them at start-up. The type `a.b.NAME.VER` needs `containerd-shim-NAME-VER` on containerd's
    own `PATH`, as for gVisor and Kata. A `BinaryName` goes stale when NVIDIA's toolkit moves. This is an error for the
    default runtime and a warning for another. A handler for another OS is not reported.

    Source: https://github.com/NVIDIA/gpu-operator/issues/575
    """
    containerd = node.containerd
    for runtime in containerd.used_runtimes:
        missing = None if _is_gone(node, runtime) else containerd.programs.missing(runtime)
        if missing:
            pods, severity = pods_of(node, runtime)
            key = "the `runtimes` of nvidia-container-runtime" if missing.key == NVIDIA_RUNTIMES else missing.key
            state = "does not exist" if missing.role == "config" else "is not installed"
            state += " on containerd's PATH" if "/" not in missing.name else ""
            yield Finding(
                f"the {missing.role} {missing.name} for runtime {runtime.name} ({key}) {state}, so {pods} fails",
                subject=runtime.name,
                at=place(node, missing.span),
                severity=severity,
            )


@rule("kata-host-devices", Severity.INFO, os="linux")
def kata_host_devices(node: Node) -> Iterator[Finding]:
    """A Kata runtime passes all of the host's devices into the VM of a privileged pod.

    That defeats the isolation, and such pods often fail to start.

    Fix safety: unsafe, since a privileged pod may rely on a device.

    Source: https://github.com/containerd/containerd/blob/v2.3.4/docs/cri/config.md
    """
    for runtime in node.containerd.runtimes.values():
        path = (*runtime.path, "privileged_without_host_devices")
        if runtime.is_kata and node.containerd.setting_at(path, False).value is False:
            yield Finding(
                f"privileged_without_host_devices is off for the Kata runtime {runtime.name}, so a privileged pod "
                "gets every device of the host in its VM",
                subject=runtime.name,
                at=runtime.span,
                fix=set_key(node, "set privileged_without_host_devices = true", path, True),
            )
