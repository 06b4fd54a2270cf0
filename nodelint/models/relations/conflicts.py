"""Finds the rows of rules/hosts.json that hold on a node. That file explains their keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nodelint.core.data import table
from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple

if TYPE_CHECKING:
    from nodelint.models.cni.model import Cni
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.machine import Machine
    from nodelint.models.os.model import Host
    from nodelint.models.runtimes.interface import Runtime

Row = Mapping[str, Any]
_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/opt/bin")
_IN_WHOLE_ROOTS = "/usr/bin/env"  # a root without it holds only some of a node's programs


class Match(NamedTuple):
    """What a row has found."""

    name: str  # a unit, a path or a sysctl
    value: str
    where: Where


def parts_of(machine: Machine, runtime: Runtime, cni: Cni) -> set[str]:
    """The names by which a row of a table says which nodes it is about."""
    plugins = [plugin.type for plugin in cni.plugins]
    own = [runtime.name, str(runtime.snapshotter.value), *runtime.handlers] if runtime.launch else []
    states = [f"default {runtime.default_handler.value}", *(["joined"] if machine.provisioning.joined else [])]
    states += ["image"] if machine.options.image else []
    return {"kubelet", machine.distribution.name, *own, *plugins, *states}


class Conflicts:
    def __init__(self, host: Host, kubelet: Kubelet, runtime: Runtime, cni: Cni) -> None:
        self._host = host
        self._tree = host.machine.tree
        self._kubelet = kubelet
        self._runtime = runtime
        self._cni = cni

    def of(self, section: str) -> Iterator[tuple[Row, Match]]:
        """Of several rows about one thing, the first that holds."""
        seen = set()
        for row in table("hosts")[section]:
            for match in self._matches(row) if self._is_about_node(row) else ():
                if match.name not in seen and self._is_confirmed(row, match):
                    seen.add(match.name)
                    yield row, match

    @cached_property
    def _parts(self) -> set[str]:
        return parts_of(self._host.machine, self._runtime, self._cni)

    def _is_about_node(self, row: Row) -> bool:
        return not self._parts.isdisjoint(row.get("for", ["kubelet"])) and self._parts.isdisjoint(row.get("except", ()))

    def _matches(self, row: Row) -> Iterator[Match]:
        host, systemd = self._host, self._host.systemd
        if "units" in row:
            jobs = systemd.boot.jobs if systemd.present else ()
            running = (systemd.unit(name) for name in row["units"] if name in jobs)
            yield from [Match(unit.name, "", unit.path) for unit in running if unit.state == "loaded"][:1]
        elif "sysctl" in row:
            yield from self._sysctl(row) if not host.is_container else ()
        elif "directives" in row:
            yield from self._directives(row)
        elif "kubelet" in row:
            yield from self._kubelet_settings(row["kubelet"]) if self._kubelet.present else ()
        elif "program" in row:
            is_absent = all(host.machine.missing(f"{folder}/{row['program']}") for folder in _PATH)
            yield from [Match(row["program"], "", None)] if is_absent and self._tree.exists(_IN_WHOLE_ROOTS) else ()
        elif "not_roots" in row:
            entry, usual = self._tree.entry(row["not_roots"]), self._tree.entry("/etc")
            owners = [one.owner.partition(":")[0] for one in (entry, usual) if one and one.owner]
            if entry and len(set(owners)) == 2 and owners[1] == "0" and not entry.mode & 0o022:
                yield Match(row["not_roots"], owners[0], row["not_roots"])
        elif "link" in row:
            target = self._tree.link_target(row["link"])
            yield from [Match(row["link"], target, row["link"])] if target else ()
        elif "named_by" in row:
            path = self._kubelet.flag(row["named_by"]).value if self._kubelet.present else None
            yield from self._lines({**row, "files": [path]}) if path else ()
        else:
            yield from self._lines(row)

    def _directives(self, row: Row) -> Iterator[Match]:
        for name in self._host.daemons:
            lines = list(filter(None, map(self._host.systemd.unit(name).last, row["directives"])))
            if not (lines and re.fullmatch(row["of"], name)):
                continue
            wrong = [line for line in lines if re.fullmatch(row["values"], line.value)]
            yield from (Match(f"{line.key}= of {name}", line.value, line.span) for line in wrong[:1])

    def _kubelet_settings(self, patterns: Mapping[str, str]) -> Iterator[Match]:
        kubelet, found = self._kubelet, []
        for name, pattern in patterns.items():
            setting = kubelet.flag(name[2:]) if name.startswith("--") else kubelet.setting(*name.split("."))
            text = "" if setting.value in (None, "") else str(setting)
            if not setting.known or not re.fullmatch(pattern, text):
                return
            found.append(Match(name, text, setting.span or kubelet.launch.span))
        yield found[0]

    def _sysctl(self, row: Row) -> Iterator[Match]:
        name = row["sysctl"]
        setting = self._host.sysctl(name)
        value = (setting.value or self._host.sysctl_now(name) or "") if setting.known else ""
        is_wrong = re.fullmatch("[0-9]{1,18}", value) and row.get("from", 0) <= int(value) <= row["to"]
        if is_wrong and not self._host.runs_at_boot("sysctl", name):
            yield Match(name, value, setting.span or f"/proc/sys/{name.replace('.', '/')}")

    def _lines(self, search: Row) -> Iterator[Match]:
        """In each of the files, the first text that matches."""
        paths = (path for pattern in search["files"] for path in self._tree.glob(pattern))
        endings = (*table("hosts")["backups"], *search.get("but", ()))
        wanted = (path for path in paths if not path.endswith(endings))
        if "text" not in search:
            yield from (Match(path, "", path) for path in wanted if self._is_there(path))
            return
        for path in filter(self._tree.is_file, wanted):
            entry = self._tree.entry(path) if "bytes" in search else None
            file = None if entry and entry.size > search["bytes"] else self._tree.read(path)
            if file is None or search.get("cue", "") not in file.text:
                continue
            found = re.search(search["text"], file.text, re.MULTILINE)
            if found and ("absent" not in found.groupdict() or self._host.machine.missing(found["absent"])):
                shown = found.re.groupindex.get("shown", 0)
                yield Match(path, found[shown].strip(), file.span(*found.span(shown)))

    def _is_there(self, path: str) -> bool:
        """A link that masks a file counts, even in a root without /dev."""
        return self._tree.exists(path) or self._tree.link_target(path) == "/dev/null"

    def _is_confirmed(self, row: Row, match: Match) -> bool:
        if not all(any(self._lines(search)) for search in row.get("if", ())):
            return False
        if "containerd" in row and not (self._runtime.release and self._runtime.release.within(row["containerd"])):
            return False
        if any(self._may_hold(search) for search in row.get("unless", ())):
            return False
        if "units" in row:
            stem = match.name.rpartition(".")[0]
            return not any(self._host.runs_at_boot("systemctl", f"{verb} {stem}") for verb in ("stop", "--now", "mask"))
        return True

    def _may_hold(self, search: Row) -> bool:
        """A file that is out of sight may hold the remedy."""
        tree = self._tree
        places = (pattern.replace("*", "any") for pattern in search["files"])
        is_unseen = any(not tree.exists(path) and not tree.lacks(path) for path in places)
        folders = tuple(tree.resolve(pattern.partition("*")[0]) for pattern in search["files"])
        return any(self._lines(search)) or is_unseen or any(path.startswith(folders) for path in tree.unread)
