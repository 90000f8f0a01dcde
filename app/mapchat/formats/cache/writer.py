"""Writes to the cache on a thread of its own, in a pause after reading, so that a first frame does not wait."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mapchat.crash_log import record
from mapchat.errors import CancelledError, StorageError
from mapchat.progress import Progress, tracking

_PAUSE_S = 1.0
_LEAST_WAIT_S = 2.0


class Writer:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: deque[tuple[Callable[[], None], Progress, float]] = deque()  # the first may be under way
        self._readers = self._waiters = 0
        self._read_at = 0.0

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """No write starts during the block, or just after it."""
        with self._changed:
            self._readers += 1
        try:
            yield
        finally:
            with self._changed:
                self._readers -= 1
                self._read_at = time.monotonic()

    def submit(self, write: Callable[[], None], saves_s: float) -> None:
        """`saves_s` is how long the reading took that this will spare."""
        with self._changed:
            self._jobs.append((write, Progress(), saves_s))
            if len(self._jobs) == 1:
                threading.Thread(target=self._work, name="mapchat-cache", daemon=True).start()

    def finish(self, within_s: float | None = None) -> None:
        """Write what waits, and give up what is left after that long: by default, after the time that it would save."""
        with self._changed:
            if within_s is None:
                within_s = max(_LEAST_WAIT_S, sum(saves_s for *_, saves_s in self._jobs))
            self._waiters += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: not self._jobs, within_s)
            finally:
                for _, progress, _ in self._jobs:
                    progress.cancel()
                self._changed.wait_for(lambda: not any(progress.cancelled for _, progress, _ in self._jobs))
                self._waiters -= 1

    def _work(self) -> None:
        is_last = False
        while not is_last:
            with self._changed:
                while not self._waiters and (self._readers or time.monotonic() < self._read_at + _PAUSE_S):
                    self._changed.wait(_PAUSE_S / 4)
                write, progress, _ = self._jobs[0]
            try:
                # With a full disk, or a folder that has gone, the source is simply read again next time.
                with tracking(progress), suppress(CancelledError, StorageError, OSError, MemoryError):
                    if not progress.cancelled:
                        write()
            except Exception as error:
                record(error)
            with self._changed:
                self._jobs.popleft()
                is_last = not self._jobs
                self._changed.notify_all()


WRITER = Writer()


@atexit.register
def _finish_at_exit() -> None:
    with suppress(KeyboardInterrupt):  # which only gives up the writing
        WRITER.finish()
