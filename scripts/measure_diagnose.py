"""Pipes 1 GiB of journal into `nodelint diagnose`, and prints its peak memory and its CPU time.

The journal repeats the recorded failures with new pod names and ids, so it has over 60,000 failing pods.
"""

from __future__ import annotations

import random
import re
import resource
import string
import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "tests/samples"
JOURNALS = ("churn-v2", "churn-v3", "cni-empty-cache")
SIZE = 1 << 30


def with_new_names(journal: str, chance: random.Random) -> bytes:
    suffix = "".join(chance.choices(string.ascii_lowercase, k=8))
    prefix = f"{chance.getrandbits(64):016x}"
    return re.sub(r"[0-9a-f]{16}(?=[0-9a-f]{48})", prefix, journal).replace("-node1", f"-{suffix}").encode()


def main() -> None:
    journal = "".join((SAMPLES / f"{name}.short.txt").read_text() for name in JOURNALS)
    chance, written = random.Random(1), 0
    with subprocess.Popen(
        [sys.executable, "-m", "nodelint", "diagnose", "--no-node", "-"], stdin=subprocess.PIPE
    ) as run:
        assert run.stdin is not None
        while written < SIZE:
            written += run.stdin.write(with_new_names(journal, chance))
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{written / 2**20:.0f} MiB: peak {usage.ru_maxrss / 1024:.0f} MiB, {seconds:.0f} s of CPU")


if __name__ == "__main__":
    main()
