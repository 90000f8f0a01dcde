"""Cuts work into batches, and runs them on several cores."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from itertools import pairwise
from typing import TypeVar

import numpy as np

from mapchat.geo.arrays import Ints
from mapchat.progress import Progress, checkpoint, tracking

Item = TypeVar("Item")
Result = TypeVar("Result")

# Short array operations spend part of their time under the GIL, so more threads than this only queue for it.
_THREADS = min(os.cpu_count() or 1, 4)
_POLL_S = 0.02
_worker = threading.local()


def slices(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def weighted_slices(weights: Ints, most: int) -> list[slice]:
    """Cover the weights with slices that each weigh about `most`, or more where one item does."""
    totals = np.cumsum(weights)
    if not len(totals) or totals[-1] <= most:
        return [slice(0, len(totals))] if len(totals) else []
    cuts = np.searchsorted(totals, np.arange(most, totals[-1], most), "right")
    return [slice(start, stop) for start, stop in pairwise(sorted({0, *cuts.tolist(), len(totals)}))]


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], *, slow: bool = False) -> list[Result]:
    """`work(item)` for each item, in order. A single item is done on this thread, unless it is `slow`.

    The calling thread only waits and reports progress. So a stop takes effect at once, even during a long
    call into GEOS: the workers are left to end at their next checkpoint.
    """
    if getattr(_worker, "busy", False) or (len(items) < 2 and not slow):
        results = []
        for item in items:
            checkpoint()
            results.append(work(item))
        return results
    checkpoint()
    waiting, done, failures = iter(enumerate(items)), dict[int, Result](), list[BaseException]()
    crew, count = Progress(), min(_THREADS, len(items))

    def serve() -> None:
        _worker.busy = count > 1
        try:
            with tracking(crew):
                for position, item in waiting:
                    checkpoint()
                    done[position] = work(item)
        except BaseException as failure:  # raised again on the calling thread
            failures.append(failure)
            crew.cancel()

    threads = [threading.Thread(target=copy_context().run, args=(serve,), daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(_POLL_S)
                checkpoint(len(done) / len(items))
    finally:
        crew.cancel()
    if failures:
        raise failures[0]
    return [done[position] for position in range(len(items))]
