"""Writes rules/containerd/MINOR.json, the defaults and field types of a release, from `containerd config default`.

    python scripts/containerd_tables.py                  from Debian's packages, which it downloads
    python scripts/containerd_tables.py PROGRAM          from another containerd binary
    python scripts/containerd_tables.py VERSION FILE     from what a binary of that version printed

What `config default` does not show is in rules/containerd/facts.json.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

import tomlkit

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.real.programs import debian_packages, run  # noqa: E402

DEBIAN_SUITES = ("bookworm", "trixie", "forky")
MAPS = ("runtimes", "stream_processors", "timeouts", "pinned_images")
DURATIONS = ("schedule_delay", "startup_delay", "interval", "per_verifier_timeout")
NANOSECONDS = ("plugin_registration_timeout", "plugin_request_timeout")


def type_of(name: str, value: Any) -> Any:
    if name == "options":
        return {"*": "any"}
    if name in MAPS:
        return {"*": type_of("", next(iter(value.values())))}
    if isinstance(value, dict):
        return {key: type_of(key, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [type_of("", value[0]) if value else "string"]
    if name in DURATIONS + NANOSECONDS:
        return "duration" if name in DURATIONS else "nanoseconds"
    return {bool: "bool", int: "int", float: "float", str: "string"}[type(value)]


def write_table(version: str, printed: str, build: str) -> None:
    defaults = tomlkit.parse(printed).unwrap()
    fields = type_of("", defaults)
    # From 2.2 an import of conf.d is printed, but the daemon follows only those that a file names.
    defaults["imports"] = []
    table = {
        "source": f"`containerd config default` of {build} {version}",
        "config_version": defaults.pop("version"),
        "fields": fields,
        "defaults": defaults,
    }
    path = ROOT / "rules/containerd" / f"{'.'.join(version.split('.')[:2])}.json"
    text = json.dumps(table, indent=1, sort_keys=True)
    path.write_text(re.sub(r'\[\s+("[^"]*")\s+\]', r"[\1]", text) + "\n")
    print(path.relative_to(ROOT))


def from_program(program: Path, build: str) -> None:
    version = re.findall(r"\d+\.\d+\.\d+", run(program, "--version"))[0]
    write_table(version, run(program, "config", "default"), build)


def main(arguments: list[str]) -> None:
    if not arguments:
        for suite in DEBIAN_SUITES:
            from_program(debian_packages(suite, "containerd") / "usr/bin/containerd", "Debian's")
    elif len(arguments) == 1:
        from_program(Path(arguments[0]).resolve(), "upstream")
    else:
        write_table(arguments[0], Path(arguments[1]).read_text(), "upstream")


if __name__ == "__main__":
    main(sys.argv[1:])
