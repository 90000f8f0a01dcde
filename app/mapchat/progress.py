"""Lets long work say how far it is, and be stopped, without every function passing a handle down."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mapchat.errors import CancelledError

_REPORT_EVERY_S = 0.05
_INTERRUPT_EVERY_S = 0.02


class Progress:
    """Shared between the thread that works and the thread that may cancel it."""

    def __init__(self, on_report: Callable[[float], None] | None = None) -> None:
        self.on_report = on_report
        self.reported_at = 0.0
        self._cancelled = threading.Event()
        self.interrupts: list[Callable[[], None]] = []  # of the calls under way that never reach a checkpoint

    def cancel(self) -> None:
        self._cancelled.set()
        if self.interrupts:
            threading.Thread(target=self._interrupt, name="mapchat-interrupt", daemon=True).start()

    def _interrupt(self) -> None:
        """Again and again, since a call that has not quite begun takes no notice."""
        while pending := list(self.interrupts):
            for interrupt in pending:
                interrupt()
            time.sleep(_INTERRUPT_EVERY_S)

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()


_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def tracking(progress: Progress) -> Iterator[None]:
    """Send this thread's checkpoints to `progress`."""
    token = _current.set(progress)
    try:
        yield
    finally:
        _current.reset(token)


def checkpoint(done: float | None = None) -> None:
    """Raise CancelledError if the work was stopped; else report the share that is `done`, from 0 to 1."""
    progress = _current.get()
    if progress is None:
        return
    if progress.cancelled:
        raise CancelledError
    if done is not None and progress.on_report and time.monotonic() - progress.reported_at > _REPORT_EVERY_S:
        progress.reported_at = time.monotonic()
        progress.on_report(done)


@contextmanager
def interruptible(interrupt: Callable[[], None]) -> Iterator[None]:
    """Wraps a long call into a library. If the work is stopped, `interrupt` is called from another thread."""
    interrupts = progress.interrupts if (progress := _current.get()) else []
    interrupts.append(interrupt)
    try:
        checkpoint()
        yield
    finally:
        interrupts.remove(interrupt)
        checkpoint()


def in_batches(total: int, size: int) -> Iterator[slice]:
    """Cover range(total) with slices, with a checkpoint before each."""
    for start in range(0, total, size):
        checkpoint(start / total if start else None)  # an inner loop of one batch says nothing of the whole
        yield slice(start, min(start + size, total))
