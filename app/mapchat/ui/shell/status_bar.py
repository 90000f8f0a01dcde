"""The status bar: work in progress with its Cancel button, the selection, and the pointer's coordinates."""

from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton, QWidget

from mapchat.ui import theme
from mapchat.ui.workers import Worker

_MESSAGE_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, parent: QWidget, worker: Worker) -> None:
        super().__init__(parent)
        self._worker = worker
        self.server, self.task, self.selection, self.coordinates = (theme.plain_label(name="muted") for _ in range(4))
        self.bar = QProgressBar(textVisible=False, maximumWidth=160, maximumHeight=10, accessibleName="Progress")  # type: ignore[call-arg]
        self.cancel = QToolButton(text="Cancel")  # type: ignore[call-arg]
        for label in (self.server, self.task, self.selection, self.coordinates):
            label.setWordWrap(False)
            label.setContentsMargins(6, 0, 6, 0)
        self.coordinates.setAccessibleName("Latitude and longitude")
        for widget in (self.server, self.task, self.bar, self.cancel, self.selection, self.coordinates):
            self.addPermanentWidget(widget)
        self.setFixedHeight(self.cancel.sizeHint().height() + 6)
        self.cancel.clicked.connect(self._cancel)
        worker.busy_changed.connect(self._show_busy)
        worker.progressed.connect(self._show_progress)
        self._show_busy(False)

    def say(self, text: str) -> None:
        self.showMessage(text, _MESSAGE_MS)

    def _cancel(self) -> None:
        self._worker.cancel()
        self.say("Cancelled.")

    def _show_busy(self, busy: bool) -> None:
        self.bar.setRange(0, 0 if busy else 1)
        for widget in (self.task, self.bar, self.cancel):
            widget.setVisible(busy)
        if not busy:
            self.task.clear()

    def _show_progress(self, done: float) -> None:
        if done:
            self.bar.setRange(0, 100)
            self.bar.setValue(round(done * 100))
