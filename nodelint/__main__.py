"""The process: `nodelint`, `python -m nodelint` and the zipapp all start here."""

import gc
import os

from nodelint.cli import start_up


def launch() -> None:
    gc.set_threshold(400_000)  # Start-up makes many objects and no garbage.
    start_up.shorten()
    from nodelint.cli.main import main

    os._exit(main())  # All output is flushed as it is written, and freeing every object takes time.


if __name__ == "__main__":
    launch()
