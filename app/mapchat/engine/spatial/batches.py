"""Cuts work into batches, and runs them on several cores."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import wraps
from itertools import pairwise
from typing import ParamSpec, TypeVar, cast

import numpy as np

from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Geometries, Ints, Mask
from mapchat.progress import Progress, checkpoint, tracking

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")
Values = TypeVar("Values", Geometries, Mask)

# Short array operations spend part of their time under the GIL, so more threads than this only queue for it.
_THREADS = min(os.cpu_count() or 1, 4)
_POLL_S = 0.02
_STEP_S = 0.05
_FIRST_STEP = 16
_FEW_ROWS = 20_000
_FEW_VERTICES = 200_000
_worker = threading.local()


def slices(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def weighted_slices(weights: Ints, most: int) -> list[slice]:
    """Cover the weights with slices that each weigh about `most`. An item that weighs more is alone in its slice."""
    totals = np.cumsum(weights)
    if not len(totals) or totals[-1] <= most:
        return [slice(0, len(totals))] if len(totals) else []
    cuts = np.flatnonzero((np.diff(totals // most) > 0) | (weights[:-1] > most)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(totals)])]


def stoppable(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Runs a kernel on another thread if a side is large, since then even one array operation can take a while."""

    @wraps(kernel)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        sides = [each for each in arguments if isinstance(each, Side)]
        large = any(len(side) > _FEW_ROWS or side.vertex_counts().sum() > _FEW_VERTICES for side in sides)
        return in_parallel(lambda _: kernel(*arguments, **options), [None], slow=large)[0]

    return run


def paced(operation: Callable[[Geometries, Geometries], Values], first: Geometries, second: Geometries) -> Values:
    """A GEOS operation on aligned pairs, in steps that are kept short: a pair can take a microsecond or a second."""
    found: list[Values] = []
    start, size = 0, _FIRST_STEP
    while start < len(first) or not found:
        checkpoint()
        began = time.perf_counter()
        found.append(operation(first[start : start + size], second[start : start + size]))
        start, size = start + size, max(1, int(size * min(_STEP_S / (time.perf_counter() - began + 1e-9), 8)))
    return cast(Values, np.concatenate(found))


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], *, worth: bool) -> list[Result]:
    """`work(item)` for each item: on several threads only if it is long enough to be `worth` starting them."""
    return in_parallel(work, items) if worth else [work(item) for item in items]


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
    count, shares = min(_THREADS, len(items)), [0.0]
    crew = Progress(shares.append if len(items) == 1 else None)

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
                checkpoint(len(done) / len(items) or shares[-1])
    finally:
        crew.cancel()
    if failures:
        raise failures[0]
    return [done[position] for position in range(len(items))]
