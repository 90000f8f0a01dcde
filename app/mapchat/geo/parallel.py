"""Runs batches of work on several cores."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import TypeVar

from mapchat.progress import Progress, checkpoint, tracking

Item = TypeVar("Item")
Result = TypeVar("Result")

# Short array operations spend part of their time under the GIL, so more threads than this only queue for it.
_THREADS = min(os.cpu_count() or 1, 4)
_POLL_S = 0.02
_CACHED_ROWS = 131_072  # several passes over this many numbers stay in the processor's cache
_MANY_ROWS = 2_000_000
_worker = threading.local()


def slices(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def over_rows(work: Callable[[slice], Result], total: int) -> list[Result]:
    """For a few quick passes over long arrays: `work` for each batch of the rows, in order."""
    parts = slices(total, _CACHED_ROWS)
    return in_parallel(work, parts) if total > _MANY_ROWS else list(map(work, parts))


def over_shares(work: Callable[[list[slice]], Result], total: int) -> list[Result]:
    """As `over_rows`, for work that adds its batches up: each call gets one core's run of them."""
    parts = slices(total, _CACHED_ROWS)
    size = -(-len(parts) // (_THREADS if total > _MANY_ROWS else 1))
    return in_parallel(work, [parts[share] for share in slices(len(parts), max(size, 1))])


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
