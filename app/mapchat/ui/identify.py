"""A clicked feature's attributes."""

import numpy as np
from PySide6.QtWidgets import QDockWidget, QTreeWidget, QTreeWidgetItem, QWidget

from mapchat.geo.text import one_line
from mapchat.project.features import FeatureSet
from mapchat.ui import theme
from mapchat.ui.map_controller import MapController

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
                texts = [layer.title(name), "" if cell is None else one_line(cell, _LONGEST_VALUE)]
                item = QTreeWidgetItem(self.fields, texts)
                for column, text in enumerate(texts):
                    item.setToolTip(column, theme.tooltip(text))
            self.show()
