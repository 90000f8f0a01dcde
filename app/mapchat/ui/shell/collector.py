"""Collects garbage on the GUI thread. Left to itself Python would do so on any, and destroy Qt objects on a worker."""

import gc
import time

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QGuiApplication, QWindow

TICK_MS = 500
BURST_OBJECTS = 100_000  # looking through so many would stall the window
QUIET_TICKS = 20  # with no input and no work for so long, nobody is waiting on the window
_BUSY_S = 0.1 * TICK_MS / 1000  # of processor time in a tick


class Collector(QObject):
    """A burst of objects is frozen unseen. In the next quiet spell all that is frozen is looked through once."""

    def __init__(self, application: QGuiApplication) -> None:
        super().__init__(application)
        self._quiet_ticks = 0
        self._processor_s = time.process_time()
        self._timer = QTimer(self, interval=TICK_MS)
        self._timer.timeout.connect(self.tick)
        application.focusWindowChanged.connect(self.watch)

    def start(self) -> None:
        gc.disable()
        self._timer.start()

    def watch(self, window: QWindow | None) -> None:
        """A filter on the application would be called for each event of every widget, and not only for input."""
        self._quiet_ticks = 0
        if window:
            window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.isInputEvent():
            self._quiet_ticks = 0
        return False

    def tick(self) -> None:
        is_busy = time.process_time() - self._processor_s > _BUSY_S
        self._quiet_ticks = 0 if is_busy else self._quiet_ticks + 1
        counts, thresholds = gc.get_count(), gc.get_threshold()
        if self._quiet_ticks == QUIET_TICKS:
            gc.unfreeze()
            gc.collect()
            gc.freeze()
        elif counts[0] > BURST_OBJECTS:
            gc.freeze()
            self._quiet_ticks = 0
        elif counts[0] > thresholds[0]:
            gc.collect(2 if counts[2] > thresholds[2] else 1 if counts[1] > thresholds[1] else 0)
        self._processor_s = time.process_time()
