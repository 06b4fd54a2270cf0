"""The directories, checkpoints and certificates that the kubelet opens. rules/kubelet/paths.json has the outcomes."""

from __future__ import annotations

import json
import ntpath
import posixpath
import re
import zlib
from collections.abc import Iterator
from typing import Any

from nodelint.core.data import table
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.values import Setting
from nodelint.formats import x509
from nodelint.models import needed_paths
from nodelint.models.kubelet import needed_files
from nodelint.models.kubelet.loaded import LoadedKubelet
from nodelint.models.kubelet.problem import LATE_EXIT, UNKNOWN_START, Problem
from nodelint.models.kubelet.tables import Entry
from nodelint.models.needed_paths import UNSEEN, Flaw

_OPENED_AT_START = ("authentication.x509.clientCAFile", "tlsCertFile", "tlsPrivateKeyFile")
_MEASURED_AS = dict.fromkeys(("no-certificate", "byte-order-mark", "no-key", "other-key"), "garbled")
_MEASURED_AS["no-parent"] = "dangling-link"


def problems(kubelet: LoadedKubelet) -> Iterator[Problem]:
    """One for each path at fault, since a bad directory spoils all that is below it."""
    found = [problem for entry in table("kubelet/paths")["paths"] for problem in _of_entry(kubelet, entry)]
    by_path: dict[str, Problem] = {}
    for problem in found:
        first = by_path.setdefault(problem.subject, problem)
        by_path[problem.subject] = first._replace(effect=first.effect and problem.effect)
    yield from by_path.values()


def place(kubelet: LoadedKubelet, name: str) -> Setting:
    """The path that a field or a `--flag` gives."""
    setting = kubelet.flag(name[2:]) if name.startswith("--") else kubelet.setting(*name.split("."))
    default = kubelet.tables.behaviour["defaults"]["directories"].get(name)
    return Setting(default) if setting.known and setting.value is None else setting


class Driveless(NamedTuple):
    field: str
    item: Item
    opened: str  # the path that it comes to


def without_drive(kubelet: LoadedKubelet) -> Iterator[Driveless]:
    """On Windows, an older kubelet takes such a path for one below the directory of its config."""
    config, machine = kubelet.config_files.config.value, kubelet.machine
    for field in _OPENED_AT_START if config and kubelet.tables.has("windows-paths-need-a-drive") else ():
        item = kubelet.config.item(field)
        if item and item.style != "flag" and item.span and re.match(r"[\"']?[\\/]", item.span.text):
            opened = ntpath.normpath(f"{ntpath.dirname(config)}/{item.scalar}")
            if re.match(r"[\\/][^\\/]", item.scalar) and machine.missing(opened) and not machine.missing(item.scalar):
                yield Driveless(field, item, opened)


def _of_entry(kubelet: LoadedKubelet, entry: Entry) -> Iterator[Problem]:
    history, name = entry["outcomes"], entry.get("setting", "")
    # A release before the first one that was measured is taken to be like it.
    outcomes = kubelet.tables.current({"1.26": next(iter(history.values())), **history})
    is_opened = _is_opened(kubelet, entry) if outcomes else False
    setting = place(kubelet, name) if name else Setting("")
    if is_opened is False or (name and setting.known and not setting.value):
        return
    pattern = f"{(setting.value or '').rstrip('/') if 'below' in entry else setting.value}{entry.get('below', '')}"
    if not setting.known or not needed_files.is_in_sight(kubelet, pattern):
        yield UNKNOWN_START
        return
    for path in kubelet.machine.tree.glob(pattern) if "*" in entry.get("below", "") else [pattern]:
        flaw = _flaw(kubelet, entry["kind"], path, outcomes)
        outcome = flaw and outcomes.get(_MEASURED_AS.get(flaw.kind, flaw.kind))
        if flaw and (outcome or flaw == UNSEEN):
            role = name if "below" not in entry else f"{entry['role']} of the kubelet"
            problem = needed_files.problem_of(kubelet, flaw, role, name.removeprefix("--"), setting.span)
            if entry["kind"].endswith("state") and flaw.path == path:
                problem = problem._replace(kind="checkpoint", at=path, related=(), is_doubtful=False)
            is_sure = is_opened and flaw != UNSEEN
            yield problem._replace(effect=LATE_EXIT if outcome == "late" else "") if is_sure else UNKNOWN_START


def _is_opened(kubelet: LoadedKubelet, entry: Entry) -> bool | None:
    if kubelet.machine.is_windows and entry["kind"] not in ("certificates", "pair"):
        return False
    needed = [kubelet.setting(field) for field in entry.get("if", ())]
    if (
        "gate" in entry
        and kubelet.tables.added_in("gates", entry["gate"])
        and entry["gate"] not in kubelet.tables.gates
    ):
        return False
    needed += [kubelet.gate(entry["gate"])] if "gate" in entry else []
    if any(one.value is False for one in needed):
        return False
    return all(one.known for one in needed) or None


def _flaw(kubelet: LoadedKubelet, kind: str, path: str, outcomes: Entry) -> Flaw | None:
    machine, parent = kubelet.machine, posixpath.dirname(path)
    if kind == "directory":
        return needed_paths.of_directory(machine, path)
    if kind == "socket":
        return Flaw("is-directory", path) if machine.tree.is_folder(path) else None
    if kind == "certificates":
        # The kubelet passes over some damage in a bundle, and refuses other.
        flaw = needed_files.of_certificates(kubelet, path)
        return flaw or (UNSEEN if x509.has_damaged_certificate(machine.tree.text(path)) else None)
    if kind == "lock" and not machine.tree.is_folder(parent):
        is_absent = machine.missing(parent) or machine.tree.is_file(parent)
        return Flaw("no-parent", path) if is_absent else UNSEEN
    if machine.tree.entry(path, follow=False) is None:
        return None if machine.tree.lacks(path) or not machine.provisioning.joined else UNSEEN
    if kind == "pair":
        return needed_files.of_key_pair(kubelet, path, path)
    flaw = needed_paths.of_file(machine, path)
    if flaw or "garbled" not in outcomes:
        return flaw
    return {True: None, False: Flaw("garbled", path), None: UNSEEN}[_is_intact(kind, machine.tree.text(path))]


def _is_intact(kind: str, text: str) -> bool | None:
    """Whether a state file is JSON with the right checksum; None for a form whose checksum is not modelled."""
    try:
        state: Any = json.loads(text)
    except (ValueError, RecursionError):
        return False
    if state is None:
        return None
    if not isinstance(state, dict) or kind == "state":
        return isinstance(state, dict)
    state = {key.lower(): value for key, value in state.items()}
    data = state.get("data", "")
    # Go would escape these characters in another way.
    if (
        not isinstance(data, str)
        or not data.isascii()
        or (kind == "crc-state" and (not data or set(data) & set("<>&")))
    ):
        return None
    if kind == "crc-state":
        unsigned = json.dumps({"Data": data, "Checksum": 0}, separators=(",", ":"))
        # 1.34 sums the data alone.
        return state.get("checksum") in (zlib.crc32(data.encode()), zlib.crc32(unsigned.encode()))
    return bool(state.get("checksum") == _fnv(f"(string){data}".encode()))


def _fnv(data: bytes) -> int:
    """FNV-1a of 32 bits, which hashlib lacks."""
    digest = 0x811C9DC5
    for byte in data:
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return digest
