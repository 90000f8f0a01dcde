"""An answer's features as a sortable table. A row flashes its feature on hover and zooms to it on click."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView, QWidget

from mapchat.conversation.turn import Turn
from mapchat.geo.column import Cell
from mapchat.grounding.summaries import ranked_columns
from mapchat.project.snapshot import Snapshot
from mapchat.query.fields import COMPUTED_TITLES, find_column
from mapchat.query.model import LATITUDE, LONGITUDE, RELATED
from mapchat.query.units import base_unit, figure_text
from mapchat.ui import theme

_ROW_PX = 22
_ROWS_SHOWN = 8
_MOST_FIELDS = 2
Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()


@dataclass
class Listing:
    """The table's content: a stored result, with some fields from the layers where those are unchanged."""

    features: list[tuple[str, int]]
    headers: list[str]
    columns: list[list[Cell]]
    figure_unit: tuple[str | None, str | None] | None = None  # of the last column: its base unit and the asker's

    @classmethod
    def of(cls, turn: Turn, snapshot: Snapshot) -> "Listing":
        parts, query = turn.result or [], turn.answer.query
        listing = cls(
            [(part.layer, row) for part in parts for row in part.first],
            ["Name"],
            [[label for part in parts for label in part.labels]],
        )
        computed = (
            turn.figures
            and (turn.figure_field in COMPUTED_TITLES or turn.figure_field == RELATED)
            and turn.figure_field not in (LATITUDE, LONGITUDE)
        )
        if len(parts) > 1:
            listing.headers.append("Layer")
            listing.columns.append([part.layer_name for part in parts for _ in part.first])
        elif parts and parts[0].applies_to(snapshot):
            layer, rows = snapshot.layer(parts[0].layer), np.array(parts[0].first, np.int64)
            varied = (
                [test.field for test in query.subject.where if test.op != "eq" or test.group is not None]
                if query
                else []
            )
            named = [query.field, *query.more_fields, turn.figure_field, *varied] if query else []
            asked = [column for name in named if name and (column := find_column(layer, name)) is not None]
            others = [c for c in ranked_columns(layer)[:6] if not c.is_identifier and len(set(c.cells(rows[:50]))) > 1]
            fields = [
                c for c in dict.fromkeys(asked or ([] if computed else others[:2])) if c is not layer.data.label_column
            ]
            for column in fields[: _MOST_FIELDS if asked else 1]:
                listing.headers.append(layer.title(column.name))
                listing.columns.append(
                    [
                        cell if present else None
                        for cell, present in zip(column.number_cells(rows), column.present[rows], strict=True)
                    ]
                )
        if computed and turn.figures and len(turn.figures) == len(listing.features):
            related = query.subject.order if query and turn.figure_field == RELATED else None
            field = related.field if related else turn.figure_field
            listing.headers.append(COMPUTED_TITLES.get(field or "", field or "count").capitalize())
            listing.columns.append([*turn.figures])
            listing.figure_unit = (base_unit(field), query.unit if query else None)
        return listing

    def text(self, row: int, column: int) -> str:
        cell = self.columns[column][row]
        if self.figure_unit and column == len(self.columns) - 1 and cell is not None:
            return figure_text(cell, *self.figure_unit)
        return "" if cell is None else " ".join(str(cell).split())


class _Model(QAbstractTableModel):
    def __init__(self, listing: Listing, parent: QWidget) -> None:
        super().__init__(parent)
        self.listing = listing
        self.order = list(range(len(listing.features)))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.listing.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return (
            self.listing.headers[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = self.listing.text(self.order[index.row()], index.column())
        return text if role == Qt.ItemDataRole.DisplayRole else theme.tooltip(text)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if column < 0:
            return
        cells = self.listing.columns[column]
        filled = [row for row, cell in enumerate(cells) if cell is not None]
        filled.sort(
            key=lambda row: (1, 0, cell.casefold()) if isinstance(cell := cells[row], str) else (0, cell, ""),
            reverse=order == Qt.SortOrder.DescendingOrder,
        )
        self.beginResetModel()
        self.order = filled + [row for row, cell in enumerate(cells) if cell is None]
        self.endResetModel()


class ResultTable(QTableView):
    feature_hovered = Signal(object)  # (layer id, row), or None
    feature_chosen = Signal(object)

    def __init__(self, listing: Listing, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("results")
        self.setAccessibleName("Features in the answer")
        self.rows = _Model(listing, self)
        self.setModel(self.rows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(_ROW_PX)
        self.verticalHeader().setDefaultSectionSize(_ROW_PX)
        header = self.horizontalHeader()
        header.setFixedHeight(_ROW_PX + 2)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, title in list(enumerate(listing.headers))[1:]:
            texts = [title + "   ", *(listing.text(row, column) for row in range(min(len(listing.features), 20)))]
            header.resizeSection(
                column, min(max(map(self.fontMetrics().horizontalAdvance, texts)) + 14, 240 // len(listing.headers))
            )
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.setFixedHeight((min(len(listing.features), _ROWS_SHOWN) + 1) * _ROW_PX + 4)
        self.entered.connect(self._hover)
        self.clicked.connect(self._choose)

    def _feature(self, index: Index) -> tuple[str, int]:
        return self.rows.listing.features[self.rows.order[index.row()]]

    def _hover(self, index: QModelIndex) -> None:
        self.feature_hovered.emit(self._feature(index))

    def _choose(self, index: QModelIndex) -> None:
        self.feature_chosen.emit(self._feature(index))

    def leaveEvent(self, event: QEvent) -> None:
        self.feature_hovered.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)
