"""Opens the root of a request, and makes a node of it and of some FILEs."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from nodelint.api.request import Request
from nodelint.core.errors import LimitPassed, NodelintError, Unreadable
from nodelint.core.findings import Skipped
from nodelint.core.masking import mask
from nodelint.core.records import NamedTuple
from nodelint.core.source import File
from nodelint.inputs.assembly import assemble
from nodelint.models.machine import GivenFile, Options
from nodelint.models.node import Node
from nodelint.roots.opening import is_archive_or_bundle, open_host, open_root
from nodelint.roots.root import Root
from nodelint.roots.tree import Changes, Tree
from nodelint.settings.site import Settings

# What the machine that builds an image has, and the nodes made from it will not.
_OF_THE_BUILDER = ("/run", "/var/lib/cloud/instance", "/var/lib/cloud/instances")


class Target(NamedTuple):
    """One node of a run, before it is made."""

    request: Request  # with the FILEs of this node alone
    root: Root | None
    files: Changes  # those FILEs, and the files that their input has looked at
    inputs: tuple[GivenFile, ...] = ()
    is_for_windows: bool = False  # by the kinds of its FILEs
    unrecognized: Sequence[File] = ()
    settings: Settings | None = None  # None where they are yet to be looked for
    is_found: bool = False  # nodelint chose its files, and not the user
    is_one_of_many: bool = False


class Targets(NamedTuple):
    """The nodes of a run, and what stood in the way of others."""

    nodes: list[Target]
    errors: list[NodelintError]
    skipped: list[Skipped]

    def note_failure(self, name: str, error: Exception, is_found: bool) -> None:
        """One broken file never stops the rest. It gives status 2 if the user named it, or if nodelint is at fault."""
        if is_found and isinstance(error, (Unreadable, LimitPassed)):
            self.skipped.append(
                Skipped(mask(name), mask(error.reason if isinstance(error, Unreadable) else str(error)))
            )
        elif isinstance(error, NodelintError):
            self.errors.append(error)
        elif os.environ.get("NODELINT_DEBUG"):
            raise error
        else:
            message = f"{name}: internal error, {type(error).__name__}: {error}"
            self.errors.append(NodelintError(message, "NODELINT_DEBUG=1 shows where"))


def with_bundle_as_root(request: Request) -> Request:
    """An archive or a support bundle that is the only FILE stands for --root."""
    is_alone = len(request.files) == 1 and not (request.has_root or request.ignore_unknown)
    if not is_alone or not is_archive_or_bundle(request.files[0]):
        return request
    return request._replace(files=[], root=request.files[0], typed=[f"--root={request.files[0]}", *request.typed])


def root_of(request: Request) -> Root | None:
    """None for FILEs alone."""
    if request.root is not None:
        return open_root(request.root)
    has_files = request.files or (request.registry and sys.platform != "win32")
    return None if has_files and not request.image else open_host(is_live=not request.image)


def is_windows(request: Request, root: Root | None) -> bool:
    if request.os:
        return request.os == "windows"
    if request.registry or request.windows_build:
        return True
    if root and root.recording:
        return root.recording.os == "windows"
    if root is None or Tree(root).exists("/etc/os-release"):
        return False
    return any(map(Tree(root, windows=True).is_folder, ("/Windows/System32", "/Program Files", "/ProgramData")))


def node_of(target: Target, edits: Changes | None = None) -> Node:
    """Ends the run if there is nothing to check. `edits` are the fixes of other nodes, which may share its files."""
    request, root = target.request, target.root
    recording = root.recording if root else None
    if recording and not recording.has_files:
        message = f"{request.root} is {recording.name}, which holds logs but no configuration"
        raise NodelintError(message, "`nodelint diagnose` reads it")
    is_implied = not request.os and root is None and target.is_for_windows
    tree = Tree(root, is_windows(request, root) or is_implied)
    if request.distribution and tree.windows:
        raise NodelintError(f"--distribution {request.distribution} is for Linux, but this is a Windows node")
    if request.image:
        tree = tree.laid(dict.fromkeys(_OF_THE_BUILDER))
    options = Options(
        inputs=target.inputs,
        releases=request.releases,
        cgroup_version=int(request.cgroup[1]) if request.cgroup else None,
        windows_build=request.windows_build,
        image=request.image,
        metrics_address=request.metrics_address,
        distribution=request.distribution,
        is_one_of_many=target.is_one_of_many,
        live=root is not None and root.is_live,
    )
    node = assemble(tree.laid(target.files).laid(edits or {}), options)
    if recording:
        node.skip(recording.unseen, f"not in {recording.name}")
    elif tree.is_excerpt:
        node.skip("the files that were not packed", "the archive holds no programs, so it is only a part of the node")
    _require_something(node, target.unrecognized)
    return node


def _require_something(node: Node, unrecognized: Sequence[File]) -> None:
    if unrecognized and not node.options.inputs:
        names, hint = ", ".join(file.name for file in unrecognized), unrecognized[0].line_end_fault
        raise NodelintError(f"{names}: not a config, unit, user data or manifest that nodelint knows", hint)
    for file in unrecognized:
        node.skip(file.name, file.line_end_fault or "not a kind of file that nodelint knows")
    root = node.base.root
    if root and not node.options.inputs and not node.is_kubernetes:
        unread = "; ".join(f"{subject}: {why}" for subject, why in node.skipped[:1])
        raise NodelintError(
            f"no Kubernetes node under {root.location}: neither containerd nor a kubelet is set up there",
            unread or "name a node's root with --root, or give the FILEs to check",
        )
