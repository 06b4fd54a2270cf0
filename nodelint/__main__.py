"""The process: `nodelint`, `python -m nodelint` and the zipapp all start here."""

import gc
import sys


def launch() -> None:
    # Start-up makes many objects and no garbage, and at the exit nothing is worth collecting.
    gc.set_threshold(200_000)
    from nodelint.cli.main import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    launch()
