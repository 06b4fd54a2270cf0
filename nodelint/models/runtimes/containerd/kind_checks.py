"""One check for each kind of setting. Each gives the reason for which containerd refuses a value, or None."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Any

from nodelint.core.data import table
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.formats import container_values, listeners
from nodelint.formats.decode import Decoder, Type
from nodelint.formats.go_values import duration
from nodelint.models import needed_paths
from nodelint.models.machine import Machine
from nodelint.models.runtimes.containerd import plugins, snapshotters
from nodelint.models.runtimes.containerd.effective import EffectiveConfig
from nodelint.models.runtimes.containerd.layouts import RUNC, Path, matching, parse_path
from nodelint.models.runtimes.containerd.refusals import UNSURE, Reason

_LONGEST_SOCKET = 104


class Use(NamedTuple):
    """A setting with its row of kinds.json."""

    containerd: EffectiveConfig
    path: Path
    item: Item
    row: dict[str, Any]

    @property
    def text(self) -> str:
        return str(self.item.scalar)

    @property
    def machine(self) -> Machine:
        return self.containerd.machine

    def path_of(self, name: str) -> Path:
        """Of another setting: `name` is a path, or a key beside this one."""
        return self.containerd.facts.place(parse_path(name)) if "/" in name else (*self.path[:-1], name)

    def other(self, name: str) -> Any:
        return next((item.plain() for _, item in matching(self.containerd.tree, self.path_of(name))), None)

    def reason(self, flaw: needed_paths.Flaw | None) -> Reason | None:
        if flaw is None or flaw == needed_paths.UNSEEN:
            return flaw and UNSURE
        return Reason(flaw.kind, path="" if flaw.path == self.text else flaw.path)


def _unless(is_good: object, flaw: str, *names: str) -> Reason | None:
    return None if is_good else Reason(flaw, names)


def _choice(use: Use) -> Reason | None:
    text = use.text.lower() if use.row.get("any_case") else use.text
    if text in use.row.get("needing_the_host", ()):
        return UNSURE
    return _unless(text in use.row["choices"], "no-choice", *use.row["choices"])


def _period(use: Use) -> Reason | None:
    length = use.item.scalar if use.item.kind == "integer" else duration(use.text)
    return _unless(length is None or length > 0, "not-positive")


def _dependent(use: Use, name: str = "") -> Reason | None:
    path = use.path_of(name or use.row["needs"])
    if use.containerd.tree.value(*path):
        return None
    if use.containerd.is_partial:
        return UNSURE
    return Reason("needs-switch" if use.containerd.facts.field(path) == "bool" else "needs-key", path[-1:])


def _absolute_path(use: Use) -> Reason | None:
    if not use.containerd.config.written(use.item):
        return None  # containerd makes the value of a flag absolute.
    longest = use.row.get("longest")
    is_short = not longest or len(posixpath.normpath(use.text)) <= longest
    return _unless(use.machine.tree.is_absolute(use.text), "not-absolute") or _unless(
        is_short, "too-long", str(longest)
    )


def _listener(use: Use) -> Reason | None:
    return _bindable(listeners.parse(use.text), "no-address")


def _bindable(listener: listeners.Listener | None, flaw: str) -> Reason | None:
    if listener is None or not listener.has_valid_host or not listener.has_valid_port:
        return Reason(flaw)
    return None if listener.binds_on_any_node else UNSURE


def _socket(use: Use) -> Reason | None:
    return use.reason(needed_paths.of_socket(use.machine, use.text, _LONGEST_SOCKET))


def _socket_or_listener(use: Use) -> Reason | None:
    if use.machine.is_windows:
        return None if use.text.replace("\\", "/").startswith("//./pipe/") else _listener(use)
    return _socket(use) if use.text.startswith("/") else _listener(use)


def _nri_socket(use: Use) -> Reason | None:
    tree = use.machine.tree
    # NRI removes an empty directory of that name.
    if tree.is_folder(use.text) and not tree.names(use.text):
        return None
    return use.reason(needed_paths.of_socket(use.machine, use.text))


def _nri_plugins(use: Use) -> Reason | None:
    tree, flaw = use.machine.tree, needed_paths.of_directory(use.machine, use.text)
    if flaw and flaw.kind == "not-directory":
        return use.reason(flaw)
    programs = [name for name in tree.names(use.text) if tree.is_executable(f"{use.text}/{name}")]
    for name in programs:
        if not re.match(r"[0-9]{2}-", name):
            return Reason("no-nri-name", path=f"{use.text}/{name}")
    # It runs them, and some releases exit if one fails.
    return UNSURE if programs else None


def _file(use: Use) -> Reason | None:
    return use.reason(needed_paths.of_file(use.machine, use.text, may_be_empty=True))


def _key_pair(use: Use) -> Reason | None:
    key = use.other(use.row["key"])
    if holds_unknown(key):
        return UNSURE
    return _dependent(use, use.row["key"]) or use.reason(needed_paths.of_key_pair(use.machine, use.text, key))


def _scratch_file(use: Use) -> Reason | None:
    """It is read only to make the snapshotter's own copy."""
    folder = use.other("root_path") or f"{use.containerd.root.value}/{use.path[1]}"
    has_copy = use.machine.tree.exists(f"{folder}/scratch") and not use.other("recreate_scratch")
    return None if has_copy or use.machine.tree.is_file(use.text) else _file(use)


class _GoJson(Decoder):
    def field_of(self, key: str, fields: Mapping[str, Type]) -> str | None:
        return next((name for name in fields if name.lower() == key.lower()), None)


def _oci_spec(use: Use) -> Reason | None:
    flaw = needed_paths.of_file(use.machine, use.text)
    file = None if flaw else use.machine.tree.read(use.text)
    if file is None:
        return use.reason(flaw)
    if holds_unknown(file.text):
        return UNSURE
    decoder = _GoJson()
    try:
        # Go's decoder stops after the first value.
        spec, _ = json.JSONDecoder(parse_constant=int).raw_decode(file.text.lstrip())
        decoder.decode(Item.of(spec), table("containerd/oci_spec")["fields"])
    except (ValueError, RecursionError):
        return Reason("no-json")
    if decoder.wrong:
        return Reason("spec-type", (".".join(decoder.wrong[0].path) or "its top",))
    return _unless(not file.mark, "byte-order-mark")


def _differ(use: Use) -> Reason | None:
    containerd = use.containerd
    if use.text in plugins.enabled(containerd, plugins.DIFFER):
        # That of erofs loads only with a recent mkfs.erofs.
        return UNSURE if use.text == "erofs" else None
    if use.text == "walking":
        return UNSURE  # It is disabled, which has a refusal of its own.
    return UNSURE if containerd.is_partial or containerd.facts.release.beyond_tables else Reason("no-differ")


def _sandboxer(use: Use) -> Reason | None:
    if use.text == "shim" and use.other("runtime_type") == RUNC and not use.other("runtime_path"):
        return Reason("no-sandbox-api")
    known = sorted({"podsandbox", *plugins.enabled(use.containerd, plugins.SANDBOXER)})
    return _unless(use.text in known or use.containerd.is_partial, "no-choice", *known)


def _seccomp_profile(use: Use) -> Reason | None:
    if use.text.startswith("localhost/"):
        path = use.text.removeprefix("localhost/")
        return use.reason(needed_paths.of_file(use.machine, f"/{path.lstrip('/')}"))
    return _unless(use.text in ("runtime/default", "docker/default", "unconfined"), "no-profile")


def _unpack_platform(use: Use) -> Reason | None:
    """A differ is chosen by platform unless one is named. The node's architecture is not known."""
    parsed = container_values.platform(use.text)
    if parsed is None:
        return Reason("no-platform")
    if use.other("differ") or use.other("optional"):
        return None
    if parsed[0] not in ("", "linux") and not plugins.proxies(use.containerd, plugins.DIFFER):
        return Reason("other-platform")
    return None if parsed[0] in ("", "linux") and parsed[1] in ("", "amd64", "x86_64") else UNSURE


def _proxy_type(use: Use) -> Reason | None:
    types = plugins.proxy_types(use.containerd.facts)
    if use.text in (*types, *types.values()):
        return None
    return UNSURE if use.containerd.facts.release.beyond_tables else Reason("no-choice", tuple(types))


def _content_store(use: Use) -> Reason | None:
    """2.x takes only one. Otherwise all depends on the program behind the proxy."""
    content = plugins.proxy_types(use.containerd.facts)["content"]
    if use.text not in ("content", content):
        return None
    is_second = use.containerd.facts.has("one-content-store") and len(plugins.enabled(use.containerd, content)) > 1
    return Reason("second-store") if is_second else UNSURE


def _proxy_name(use: Use) -> Reason | None:
    facts, kind = use.containerd.facts, use.item.value("type")
    name = f"{plugins.proxy_types(facts).get(kind, kind)}.{use.path[-1]}"
    return _unless(name not in plugins.built_in(facts), "name-taken")


CHECKS: dict[str, Callable[[Use], Reason | None]] = {
    "text": lambda use: None,
    "choice": _choice,
    "duration": lambda use: _unless(duration(use.text) is not None, "no-duration"),
    "period": _period,
    "size": lambda use: _unless(container_values.is_size(use.text), "no-size"),
    "image": lambda use: _unless(container_values.is_image(use.text), "no-image"),
    "platform": lambda use: _unless(container_values.platform(use.text), "no-platform"),
    "unpack platform": _unpack_platform,
    "URL as key": lambda use: _unless(holds_unknown(use.path) or container_values.is_url(use.path[-1]), "no-url"),
    "dependent": _dependent,
    "cgroup v2 feature": lambda use: _unless(use.machine.cgroup_version != 1, "needs-cgroup-v2"),
    "listener": _listener,
    "host": lambda use: _bindable(listeners.Listener(use.text, ""), "no-host"),
    "port": lambda use: _bindable(listeners.Listener("", use.text), "no-port"),
    "socket": _socket,
    "socket or listener": _socket_or_listener,
    "NRI socket": _nri_socket,
    "NRI plugins": _nri_plugins,
    "absolute path": _absolute_path,
    "directory": lambda use: use.reason(needed_paths.of_directory(use.machine, use.text)),
    "file": _file,
    "key pair": _key_pair,
    "scratch file": _scratch_file,
    "OCI spec": _oci_spec,
    "snapshotter": lambda use: snapshotters.why_not_loaded(use.containerd, use.text),
    "differ": _differ,
    "sandboxer": _sandboxer,
    "seccomp profile": _seccomp_profile,
    "proxy type": _proxy_type,
    "content store": _content_store,
    "proxy name": _proxy_name,
    "depends on the host": lambda use: UNSURE,
}
