"""A clicked feature's attributes, and its name on hover."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPointF, QTimer
from PySide6.QtWidgets import QDockWidget, QToolTip, QTreeWidget, QTreeWidgetItem, QWidget

from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.picking import feature_at
from mapchat.project.snapshot import Snapshot
from mapchat.ui import theme
from mapchat.ui.map_controller import MapController
from mapchat.ui.workers import Worker

_HOVER_MS = 180
_LONGEST_VALUE = 2000


class IdentifyDock(QDockWidget):
    def __init__(self, parent: QWidget, map_controller: MapController) -> None:
        super().__init__("Feature", parent)
        self.setObjectName("featureDock")
        self._map = map_controller
        self._layer: str | None = None
        self._was_selected = False
        self.fields = QTreeWidget()
        self.fields.setObjectName("layers")
        self.fields.setAccessibleName("Attributes of the clicked feature")
        self.fields.setHeaderLabels(["Field", "Value"])
        self.fields.setRootIsDecorated(False)
        self.fields.setColumnWidth(0, 95)
        self.setWidget(self.fields)
        map_controller.picked.connect(self._show_feature)

    def refresh(self) -> None:
        snapshot = self._map.project.snapshot
        deselected = self._was_selected and not len(snapshot.selection)
        self._was_selected = bool(len(snapshot.selection))
        if self._layer and (deselected or not snapshot.find(self._layer)):
            self._show_feature(FeatureSet())

    def _show_feature(self, found: FeatureSet) -> None:
        self.fields.clear()
        self.setWindowTitle("Feature")
        self._layer, row = next(iter(found), (None, 0))
        if layer := self._map.project.snapshot.find(self._layer or ""):
            self.setWindowTitle(f"{layer.name}, row {row}")
            for name, cell in layer.data.properties(np.array([row]))[0].items():
                texts = [layer.title(name), "" if cell is None else " ".join(str(cell)[:_LONGEST_VALUE].split())]
                item = QTreeWidgetItem(self.fields, texts)
                for column, text in enumerate(texts):
                    item.setToolTip(column, theme.tooltip(text))
            self.show()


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
