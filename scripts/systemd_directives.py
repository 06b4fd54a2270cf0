"""Writes rules/systemd/directives.json from the parser tables inside Debian's builds of systemd.

Run it from the checkout: python -m scripts.systemd_directives
"""

import json
import re
from pathlib import Path

from tests.real import programs

SUITES = ("bookworm", "trixie")
SECTIONS = ("Unit", "Service", "Install")
TABLE = Path(__file__).parents[1] / "rules/systemd/directives.json"


def main():
    keys, versions = {section: set() for section in SECTIONS}, []
    for suite in SUITES:
        library = next(programs.debian_packages(suite, "libsystemd-shared").rglob("libsystemd-core-*.so"))
        versions.append(re.search(r"[0-9]+", library.name)[0])
        for section, key in re.findall(rf"({'|'.join(SECTIONS)})\.([A-Z]\w+)\0", library.read_text("latin-1")):
            keys[section].add(key)
    source = f"The table of load-fragment-gperf in libsystemd-core {' and '.join(versions)}"
    table = {"source": source, "sections": {section: sorted(found) for section, found in keys.items()}}
    TABLE.write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
