"""A clicked feature's attributes."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from mapchat.errors import MapChatError
from mapchat.geo.column import Cell
from mapchat.geo.text import one_line
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.ui import theme
from mapchat.ui.titles import TitledDock
from mapchat.ui.workers import Worker
from mapchat.workspace.events import LayersChanged, SelectionChanged
from mapchat.workspace.workspace import Workspace

_LONGEST_VALUE = 2000


class IdentifyDock(TitledDock):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__("Feature", parent)
        self.setObjectName("featureDock")
        self._workspace = workspace
        self._layer: str | None = None
        self._selection = FeatureSet()
        self._worker = Worker(self, "identify")
        self.fields = _attribute_table()
        self.setWidget(self.fields)
        workspace.events.watch(self.refresh, SelectionChanged, LayersChanged)

    def refresh(self) -> None:
        """Shows the one selected feature, however it was selected. Only a click opens the dock."""
        snapshot = self._workspace.snapshot
        changed, self._selection = snapshot.selection is not self._selection, snapshot.selection
        if changed and len(snapshot.selection) <= 1:
            self._fill(snapshot.selection)
        elif self._layer and not snapshot.find(self._layer):
            self._fill(FeatureSet())

    def open_on(self, clicked: FeatureSet) -> None:
        self._fill(clicked)
        if len(clicked):
            self.show()

    def _fill(self, found: FeatureSet) -> None:
        self._layer, row = next(iter(found), (None, 0))
        layer = self._workspace.snapshot.find(self._layer or "")
        self.set_title(f"{layer.name}, row {row}" if layer else "")
        self._worker.cancel()
        self.fields.setRowCount(0)
        if layer and layer.data.on_server:
            self._worker.submit(partial(_properties, layer, row), partial(self._list, layer), self._tell)
        elif layer:
            self._list(layer, _properties(layer, row))

    def _tell(self, error: MapChatError) -> None:
        self.fields.setRowCount(1)
        self.fields.setItem(0, 1, QTableWidgetItem(str(error)))

    def _list(self, layer: MapLayer, properties: dict[str, Cell]) -> None:
        self.fields.setRowCount(len(properties))
        for position, (name, cell) in enumerate(properties.items()):
            for column, text in enumerate((layer.title(name), "" if cell is None else one_line(cell, _LONGEST_VALUE))):
                item = QTableWidgetItem(text)
                item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
                item.setToolTip(theme.tooltip(text))
                self.fields.setItem(position, column, item)


def _properties(layer: MapLayer, row: int) -> dict[str, Cell]:
    layer.data.forget()
    return layer.data.properties(np.array([row]))[0]


def _attribute_table() -> QTableWidget:
    """Long values wrap, since the dock is narrow."""
    table = QTableWidget(0, 2)
    table.setObjectName("results")
    table.setAccessibleName("Attributes of the clicked feature")
    table.setHorizontalHeaderLabels(["Field", "Value"])
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
    table.setTabKeyNavigation(False)
    table.setShowGrid(False)
    table.setColumnWidth(0, 85)
    table.horizontalHeader().setStretchLastSection(True)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    table.verticalHeader().hide()
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    return table
