"""Spreads the nodes of a run over the cores."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

# Each worker parses its own tables and holds its own memory, which a few nodes do not repay.
_NODES_FOR_A_WORKER = 16
# So many nodes from all over the run are checked before the fork. Every worker inherits what they have loaded.
_SAMPLE = 8
_job: Callable[[int], Any]


def results(job: Callable[[int], T], indexes: Sequence[int]) -> Iterator[T]:
    """The job for each index, in order. The workers are forked, so only the results need to be pickled."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    workers = min(cores, len(indexes) // _NODES_FOR_A_WORKER)
    if workers < 2:
        yield from map(job, indexes)
        return
    sampled = {index: job(index) for index in indexes[:: max(_SAMPLE, len(indexes) // _SAMPLE)]}
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (job,))
    try:
        others = pool.map(_run, [index for index in indexes if index not in sampled], chunksize=2)
        yield from (sampled[index] if index in sampled else next(others) for index in indexes)
    finally:
        pool.shutdown(cancel_futures=True)


def _start(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # A collection would copy every page that the worker shares with its parent.


def _run(index: int) -> Any:
    return _job(index)
