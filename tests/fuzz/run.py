"""Fuzzes each parser with atheris: `python -m tests.fuzz.run [--seconds 600] [TARGET...]`.

The seconds are CPU time, so a busy machine does the same work. An input that fails is saved in
tests/fuzz/found/, and the test suite replays it from then on.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nodelint"]):
    from tests.fuzz.targets import FOUND, TARGETS, seeds


def fuzz(name, corpus, seconds):
    """Runs in a child, since libFuzzer ends the process."""
    # Most parsers are imported at their first use, and only what is instrumented guides the search.
    with atheris.instrument_imports(include=["nodelint"]):
        for number, seed in enumerate(seeds(name)):
            Path(corpus, f"seed-{number}").write_bytes(seed)
            TARGETS[name].run(seed)
    runs, deadline = 0, time.process_time() + seconds

    def run(data):
        nonlocal runs
        runs += 1
        if time.process_time() > deadline:
            print(f"{name}: {runs:,} inputs in {seconds} s of CPU, no failure", flush=True)
            os._exit(0)
        TARGETS[name].run(data)

    atheris.Setup([name, corpus, "-max_len=2048", "-timeout=60", f"-artifact_prefix={FOUND}/{name}-"], run)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--corpus", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.corpus:
        fuzz(arguments.targets[0], arguments.corpus, arguments.seconds)
    FOUND.mkdir(exist_ok=True)
    failed = False
    for name in arguments.targets:
        with tempfile.TemporaryDirectory() as corpus:
            command = [
                sys.executable,
                "-m",
                __spec__.name,
                name,
                f"--seconds={arguments.seconds}",
                f"--corpus={corpus}",
            ]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        failure = re.search(r"(?s)=== Uncaught.*|ERROR: libFuzzer.*", done.stdout + done.stderr)
        print(
            f"{name} failed:\n{failure[0][:3000] if failure else done.stderr}"
            if done.returncode
            else done.stdout.splitlines()[-1]
        )
        sys.stdout.flush()
        failed |= bool(done.returncode)
    sys.exit(failed)


if __name__ == "__main__":
    main()
