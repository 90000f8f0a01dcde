"""An answer as a sortable table. A feature's row flashes it on hover and zooms to it on click."""

import csv
import io
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QTableView, QWidget

from mapchat.assistant.listing import Listing
from mapchat.formats.export import spreadsheet_safe
from mapchat.geo.column import Cell
from mapchat.ui import theme

_ROW_PX = 22
ROWS_SHOWN = 8
_WIDEST_COLUMN_PX = 240
_LEAST_FOR_NAMES_PX = 150
_LEAST_FOR_HEADING_PX = 80
_PADDING_PX = 12
_ROWS_MEASURED = 40
_MOST_LINES = 4
_RIGHT, _LEFT = (
    side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignLeft)
)
Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()


def tabbed(rows: list[list[Cell]]) -> str:
    """The rows as text with tabs between the cells, as a spreadsheet takes it."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows([map(spreadsheet_safe, row) for row in rows])
    return text.getvalue()


class _Model(QAbstractTableModel):
    def __init__(self, listing: Listing, parent: QWidget) -> None:
        super().__init__(parent)
        self.listing = listing
        self.order = list(range(len(listing)))
        self._alignments = [
            _RIGHT if at and any(type(cell) in (int, float) for cell in cells[:_ROWS_MEASURED]) else _LEFT
            for at, cells in enumerate(listing.columns)
        ]

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.listing.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignments[section]
        if orientation != Qt.Orientation.Horizontal or role not in (
            Qt.ItemDataRole.DisplayRole,
            Qt.ItemDataRole.ToolTipRole,
        ):
            return None
        title = self.listing.headers[section]
        return title if role == Qt.ItemDataRole.DisplayRole else theme.tooltip(title)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignments[index.column()]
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

    def __init__(self, listing: Listing, parent: QWidget, *, shown: int = ROWS_SHOWN, fills: bool = False) -> None:
        """It is as high as the rows `shown`, unless it `fills` the room that it is given."""
        super().__init__(parent)
        self._shown, self._fills, self._fitted_to = shown, fills, 0
        self.setObjectName("results")
        self.setAccessibleName("Features in the answer" if listing.features else "The answer's table")
        self.rows = _Model(listing, self)
        self.setModel(self.rows)
        self.setShowGrid(False)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(_ROW_PX)
        self.verticalHeader().setDefaultSectionSize(_ROW_PX)
        header = self.horizontalHeader()
        header.setFixedHeight(_ROW_PX + 2)
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        advance, first = self.fontMetrics().horizontalAdvance, range(min(len(listing), _ROWS_MEASURED))
        self._name_widths = [advance(listing.text(row, 0)[:200]) + _PADDING_PX for row in range(len(listing))]
        self._cell_widths = [
            max((advance(listing.text(row, at)[:80]) for row in first), default=0) + _PADDING_PX
            for at in range(len(listing.headers))
        ]
        titles = (advance(f"{title}  ") + _PADDING_PX for title in listing.headers)
        self._widths = list(map(max, titles, self._cell_widths))
        self.rows.modelReset.connect(self._fit_rows)
        self._fit_rows()
        if listing.features:
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            self.entered.connect(self._hover)
            self.clicked.connect(self._choose)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.width() != self._fitted_to:
            self._fitted_to = self.width()
            self._fit_columns()
            self._fit_rows()

    def _fit_columns(self) -> None:
        """Names have their full width if the asked columns leave it, and wrap otherwise. What does not fit scrolls."""
        listing, bar = self.rows.listing, self.verticalScrollBar().sizeHint().width()
        room = self.width() - bar * (self._fills or len(listing) > self._shown) - 2
        others = [min(width, _WIDEST_COLUMN_PX) for width in self._widths[1:]]
        asked, names = sum(others[: len(others) - listing.extras]), max([self._widths[0], *self._name_widths])
        first = min(
            names, max(room - (sum(others) if listing.extras == len(others) == 1 else asked), _LEAST_FOR_NAMES_PX)
        )
        for at in range(len(others) - listing.extras):
            # Figures are on the right of their column, so a long heading is shortened before they are cut off.
            left = room - first - sum(others[:at])
            if max(self._cell_widths[at + 1], _LEAST_FOR_HEADING_PX) <= left < others[at]:
                others[at] = left
        spare = room - first - sum(others)
        for at, width in enumerate([first + max(spare, 0) * (not self._fills), *others]):
            self.setColumnWidth(at, width)
        policy = Qt.ScrollBarPolicy.ScrollBarAlwaysOn if spare < 0 else Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        self.setHorizontalScrollBarPolicy(policy)
        self.horizontalHeader().setStretchLastSection(spare < 0)

    def _fit_rows(self) -> None:
        metrics, width = self.fontMetrics(), self.columnWidth(0)
        box = QRect(0, 0, width - _PADDING_PX + 4, 0)
        for at, row in enumerate(self.rows.order):
            height = _ROW_PX
            if self._fitted_to and self._name_widths[row] > width:
                wrapped = metrics.boundingRect(box, Qt.TextFlag.TextWordWrap, self.rows.listing.text(row, 0)[:400])
                height = max(height, min(wrapped.height(), _MOST_LINES * metrics.lineSpacing()) + 6)
            if height != self.rowHeight(at):
                self.setRowHeight(at, height)
        if not self._fills:
            scrolls = self.horizontalScrollBarPolicy() == Qt.ScrollBarPolicy.ScrollBarAlwaysOn
            rows = sum(map(self.rowHeight, range(min(len(self.rows.order), self._shown))))
            self.setFixedHeight(rows + _ROW_PX + 4 + self.horizontalScrollBar().sizeHint().height() * scrolls)

    @property
    def texts(self) -> list[list[Cell]]:
        """The headers, and the rows as they are sorted."""
        listing = self.rows.listing
        rows: list[list[Cell]] = [
            [listing.text(row, at) for at in range(len(listing.headers))] for row in self.rows.order
        ]
        return [[*listing.headers], *rows]

    def copy(self) -> None:
        QApplication.clipboard().setText(tabbed(self.texts))

    def _feature(self, index: Index) -> tuple[str, int]:
        return self.rows.listing.features[self.rows.order[index.row()]]

    def _hover(self, index: QModelIndex) -> None:
        self.feature_hovered.emit(self._feature(index))

    def _choose(self, index: QModelIndex) -> None:
        self.feature_chosen.emit(self._feature(index))

    def leaveEvent(self, event: QEvent) -> None:
        self.feature_hovered.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (
            event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
            and self.currentIndex().isValid()
            and self.rows.listing.features
        ):
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)
