"""The name of the feature under the pointer."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, QPointF, QTimer
from PySide6.QtWidgets import QApplication, QToolTip

from mapchat.errors import ServerError
from mapchat.geo.view import View
from mapchat.project.picking import feature_at
from mapchat.project.snapshot import Snapshot
from mapchat.ui import theme
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker

_HOVER_MS = 180


class HoverLabel(QObject):
    def __init__(self, canvas: MapCanvas) -> None:
        super().__init__(canvas)
        self._canvas, self._at = canvas, QPointF()
        self._worker = Worker(self, "hover")
        self._timer = QTimer(self, singleShot=True, interval=_HOVER_MS)
        self._timer.timeout.connect(self._look)
        canvas.pointer_moved.connect(self._moved)
        canvas.pointer_left.connect(self._stop)
        canvas.viewport_changed.connect(self._stop)
        canvas.customContextMenuRequested.connect(self._hide)

    def _moved(self, at: QPointF) -> None:
        self._at = at
        self._timer.start()

    def _stop(self) -> None:
        self._timer.stop()
        self._worker.cancel()

    def _hide(self) -> None:
        self._stop()
        QToolTip.hideText()

    def _look(self) -> None:
        self._worker.replace(
            partial(_label_at, self._canvas.picture.snapshot, self._canvas.spot_at(self._at)), self._show
        )

    def _show(self, label: str) -> None:
        if QApplication.activePopupWidget() or QApplication.activeModalWidget():  # it would cover them
            return
        canvas = self._canvas
        QToolTip.showText(
            canvas.mapToGlobal(self._at.toPoint()), theme.tooltip(label).replace("<qt>", "<qt><nobr>"), canvas
        )


def _label_at(snapshot: Snapshot, spot: View) -> str:
    with suppress(ServerError):
        return "".join(snapshot.layer(layer).labels(rows)[0] for layer, rows in feature_at(snapshot, spot).items())
    return ""
