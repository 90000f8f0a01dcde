"""The name of the feature under the pointer."""

from functools import partial

from PySide6.QtCore import QObject, QPointF, QTimer
from PySide6.QtWidgets import QToolTip

from mapchat.geo.view import View
from mapchat.project.picking import feature_at
from mapchat.project.snapshot import Snapshot
from mapchat.ui import theme
from mapchat.ui.map.map_controller import MapController
from mapchat.ui.workers import Worker

_HOVER_MS = 180


class HoverLabel(QObject):
    def __init__(self, map_controller: MapController) -> None:
        super().__init__(map_controller)
        self._map, self._at = map_controller, QPointF()
        self._worker = Worker(self, "hover")
        self._timer = QTimer(self, singleShot=True, interval=_HOVER_MS)
        self._timer.timeout.connect(self._look)
        map_controller.canvas.pointer_moved.connect(self._moved)
        map_controller.canvas.pointer_left.connect(self._stop)
        map_controller.canvas.viewport_changed.connect(self._stop)

    def _moved(self, at: QPointF) -> None:
        self._at = at
        self._timer.start()

    def _stop(self) -> None:
        self._timer.stop()
        self._worker.cancel()

    def _look(self) -> None:
        self._worker.replace(
            partial(_label_at, self._map.project.snapshot, self._map.canvas.spot_at(self._at)), self._show
        )

    def _show(self, label: str) -> None:
        canvas = self._map.canvas
        QToolTip.showText(
            canvas.mapToGlobal(self._at.toPoint()), theme.tooltip(label).replace("<qt>", "<qt><nobr>"), canvas
        )


def _label_at(snapshot: Snapshot, spot: View) -> str:
    return "".join(snapshot.layer(layer).labels(rows)[0] for layer, rows in feature_at(snapshot, spot).items())
