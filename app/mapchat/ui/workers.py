"""Runs work off the GUI thread, and delivers its outcome on it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from mapchat.crash_log import record
from mapchat.errors import CancelledError, MapChatError
from mapchat.progress import Progress, checkpoint, tracking

T = TypeVar("T")


class Worker(QObject):
    """One thread, one job at a time. Lives on the GUI thread; every callback runs there, and none after a cancel."""

    failed = Signal(str)  # for a job that has no `on_error` of its own
    busy_changed = Signal(bool)
    progressed = Signal(float)
    _posted = Signal(object, object)

    def __init__(self, parent: QObject, name: str) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, thread_name_prefix=f"mapchat-{name}")
        self._jobs: list[Progress] = []
        self._closed = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def submit(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_error: Callable[[MapChatError], object] | None = None,
    ) -> Progress:
        job = Progress()
        if self._closed:
            return job
        job.on_report = lambda done: self.post(job, partial(self.progressed.emit, done))
        self._jobs.append(job)
        self._pool.submit(self._run, job, work, on_done, on_error or self._report)
        self.busy_changed.emit(True)
        return job

    def replace(self, work: Callable[[], T], on_done: Callable[[T], object]) -> None:
        """Cancel whatever is waiting or running, in favour of this."""
        self.cancel()
        self.submit(work, on_done)

    def post(self, job: Progress, call: Callable[[], object]) -> None:
        """From any thread: make the call on the GUI thread, unless the job is cancelled by then."""
        self._posted.emit(job, call)

    def cancel(self) -> None:
        jobs, self._jobs = self._jobs, []
        for job in jobs:
            job.cancel()
        if jobs:
            self.busy_changed.emit(False)

    def close(self) -> None:
        """Returns once the thread has ended."""
        self._closed = True
        self.cancel()
        self._pool.shutdown(cancel_futures=True)

    def _run(
        self,
        job: Progress,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_error: Callable[[MapChatError], object],
    ) -> None:
        outcome: Callable[[], object]
        try:
            with tracking(job):
                checkpoint()
                outcome = partial(on_done, work())
        except CancelledError:
            return
        except MapChatError as error:
            outcome = partial(on_error, error.with_traceback(None))
        except Exception as error:
            outcome = partial(on_error, UnexpectedError(record(error)))
        job.on_report = None
        self.post(job, partial(self._finish, job, outcome))

    def _finish(self, job: Progress, outcome: Callable[[], object]) -> None:
        self._jobs.remove(job)
        self.busy_changed.emit(self.busy)
        outcome()

    def _report(self, error: MapChatError) -> None:
        self.failed.emit(str(error))

    def _deliver(self, job: Progress, call: Any) -> None:
        if not job.cancelled:
            call()


class UnexpectedError(MapChatError):
    """A fault of ours, already logged."""
