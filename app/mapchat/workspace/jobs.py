"""Runs work in order on a thread of its own, and hands each outcome back to the thread that asked for it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from mapchat.crash_log import record
from mapchat.errors import CancelledError, MapChatError
from mapchat.progress import Progress, checkpoint, tracking

T = TypeVar("T")
Call = Callable[[], object]
Deliver = Callable[[Call], object]  # from any thread: has the call made on the owner's thread, in order
OnError = Callable[[MapChatError], object]


class UnexpectedError(MapChatError):
    """A fault of ours, already logged."""


class JobQueue:
    """Used from its owner's thread, where every callback runs too; none runs after a cancel.

    Until it has a `deliver` function there is no thread, and a job is over when `submit` returns.
    """

    def __init__(self, name: str, on_error: OnError, on_busy: Callable[[bool], object] = lambda busy: None) -> None:
        self.deliver: Deliver | None = None
        self._on_error, self._on_busy = on_error, on_busy
        self._pool = ThreadPoolExecutor(1, thread_name_prefix=f"mapchat-{name}")
        self._jobs: list[Progress] = []
        self._closed = False

    @property
    def busy(self) -> bool:
        """Whether any job's outcome has yet to be delivered."""
        return bool(self._jobs)

    def submit(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], object] = lambda result: None,
        on_error: OnError | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> None:
        if self._closed:
            return
        job = Progress()
        if on_progress:
            job.on_report = lambda done: self._post(job, partial(on_progress, done))
        self._jobs.append(job)
        self._on_busy(True)
        run = partial(self._run, job, work, on_done, on_error or self._on_error)
        if self.deliver:
            self._pool.submit(run)
        else:
            run()

    def wait_for(self, work: Callable[[], T]) -> T:
        """Do the work after all that was submitted, and return its result. The caller is blocked meanwhile."""
        return self._pool.submit(work).result() if self.deliver and not self._closed else work()

    def cancel(self) -> None:
        """Drop the jobs that wait, and stop the running one at its next checkpoint."""
        jobs, self._jobs = self._jobs, []
        for job in jobs:
            job.cancel()
        if jobs:
            self._on_busy(False)

    def close(self) -> None:
        """Finish the jobs that are not cancelled, deliver nothing more, and return once the thread has ended."""
        self._closed = True
        self._pool.shutdown()
        self.cancel()

    def _run(self, job: Progress, work: Callable[[], T], on_done: Callable[[T], object], on_error: OnError) -> None:
        outcome: Call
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
        self._post(job, partial(self._finish, job, outcome))

    def _finish(self, job: Progress, outcome: Call) -> None:
        self._jobs.remove(job)
        self._on_busy(self.busy)
        outcome()

    def _post(self, job: Progress, call: Call) -> None:
        def unless_cancelled() -> None:
            if not job.cancelled:
                call()

        if self.deliver:
            self.deliver(unless_cancelled)
        else:
            unless_cancelled()
