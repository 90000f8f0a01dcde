"""Runs work off the GUI thread, and delivers its outcome on it."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from mapchat.errors import MapChatError
from mapchat.workspace.jobs import Call, JobQueue, OnError

T = TypeVar("T")


class Courier(QObject):
    """Carries calls from any thread to the GUI thread, where it lives."""

    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # A lambda as the slot could run on the sender's thread.
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def deliver(self, call: Call) -> None:
        self._posted.emit(call)

    def _call(self, call: Call) -> None:
        call()


class Worker(Courier):
    """A JobQueue with signals: one thread, one job at a time. Callbacks run on the GUI thread, none after a cancel."""

    failed = Signal(str)  # for a job that has no `on_error` of its own
    busy_changed = Signal(bool)
    progressed = Signal(float)

    def __init__(self, parent: QObject, name: str) -> None:
        super().__init__(parent)
        self._queue = JobQueue(name, self._report, self.busy_changed.emit)
        self._queue.deliver = self.deliver

    @property
    def busy(self) -> bool:
        return self._queue.busy

    def submit(self, work: Callable[[], T], on_done: Callable[[T], object], on_error: OnError | None = None) -> None:
        self._queue.submit(work, on_done, on_error, self.progressed.emit)

    def replace(self, work: Callable[[], T], on_done: Callable[[T], object]) -> None:
        """Cancel whatever is waiting or running, in favour of this."""
        self.cancel()
        self.submit(work, on_done)

    def cancel(self) -> None:
        self._queue.cancel()

    def close(self) -> None:
        """Returns once the thread has ended."""
        self._queue.cancel()
        self._queue.close()

    def _report(self, error: MapChatError) -> None:
        self.failed.emit(str(error))
