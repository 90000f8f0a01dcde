"""Some rows of a layer, as Qt's views take them. Only the cells on screen are ever read."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from mapchat.assistant.listing import rounded_text
from mapchat.geo.arrays import NO_ROWS, Ints, mask_of
from mapchat.geo.column import Cell, Column
from mapchat.geo.layer import Layer
from mapchat.geo.text import one_line
from mapchat.project.map_layer import MapLayer
from mapchat.ui import theme

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
_BLOCK_ROWS = 64
_MOST_BLOCKS = 400
_SELECTED = QColor(255, 210, 31, 110)
_DISPLAY, _TIP, _BACKGROUND, _ALIGNMENT = (
    int(role)
    for role in (
        Qt.ItemDataRole.DisplayRole,
        Qt.ItemDataRole.ToolTipRole,
        Qt.ItemDataRole.BackgroundRole,
        Qt.ItemDataRole.TextAlignmentRole,
    )
)
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TableModel(QAbstractTableModel):
    """The selection is painted from a mask: Qt's own selection model would hold a million scattered ranges."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.layer: MapLayer | None = None
        self.rows = self._places = NO_ROWS  # their numbers, and their positions in the columns
        self.columns: list[Column] = []
        self._selected = mask_of(NO_ROWS, 0)
        self._blocks: dict[tuple[int, int], list[Cell]] = {}

    def show(self, layer: MapLayer | None, rows: Ints, selected: Ints, page: Layer | None = None) -> None:
        """`page` has the values of just those rows, for a layer that stays on its server."""
        self.beginResetModel()
        self.layer, self.rows, self._blocks = layer, rows, {}
        self.columns = list((layer.data if page is None else page).columns.values()) if layer else []
        self._places = rows if page is None else np.arange(len(rows))
        self.mark(selected)
        self.endResetModel()

    def mark(self, selected: Ints) -> None:
        if self._places is not self.rows:
            self._selected = np.isin(self.rows, selected)
            return
        size = len(self.layer.data) if self.layer else 0
        self._selected = mask_of(selected[selected < size], size)

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role != _DISPLAY or self.layer is None:
            return None
        return (
            self.layer.title(self.columns[section].name)
            if orientation == Qt.Orientation.Horizontal
            else str(self.rows[section])
        )

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            return self.text(index.row(), index.column())
        if role == _BACKGROUND:
            return _SELECTED if self._selected[self._places[index.row()]] else None
        if role == _ALIGNMENT:
            return _RIGHT if self.columns[index.column()].type in ("integer", "number") else None
        return theme.tooltip(self.text(index.row(), index.column(), in_full=True)) if role == _TIP else None

    def text(self, position: int, column: int, *, in_full: bool = False) -> str:
        """A figure that a plan worked out is rounded, unless it is wanted `in_full`."""
        block, within = divmod(position, _BLOCK_ROWS)
        if (block, column) not in self._blocks:
            self._blocks = self._blocks if len(self._blocks) < _MOST_BLOCKS else {}
            self._blocks[block, column] = self.columns[column].cells(
                self._places[block * _BLOCK_ROWS : (block + 1) * _BLOCK_ROWS]
            )
        cell = self._blocks[block, column][within]
        if isinstance(cell, float) and self.columns[column].is_computed and not in_full:
            return rounded_text(cell, self.columns[column].name)
        return "" if cell is None else one_line(cell, 300)
