"""An answer as a sortable table. A feature's row flashes it on hover and zooms to it on click."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView, QWidget

from mapchat.assistant.listing import Listing
from mapchat.ui import theme

_ROW_PX = 22
_ROWS_SHOWN = 8
_WIDEST_COLUMN_PX = 130
_ROOM_BESIDE_NAMES_PX = 225
Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, listing: Listing, parent: QWidget) -> None:
        super().__init__(parent)
        self.listing = listing
        self.order = list(range(len(listing)))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.listing.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or role not in (
            Qt.ItemDataRole.DisplayRole,
            Qt.ItemDataRole.ToolTipRole,
        ):
            return None
        title = self.listing.headers[section]
        return title if role == Qt.ItemDataRole.DisplayRole else theme.tooltip(title)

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
        self.setAccessibleName("Features in the answer" if listing.features else "The answer's table")
        self.rows = _Model(listing, self)
        self.setModel(self.rows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(_ROW_PX)
        self.verticalHeader().setDefaultSectionSize(_ROW_PX)
        header = self.horizontalHeader()
        header.setFixedHeight(_ROW_PX + 2)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        scrolls = self._size_columns(listing)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        bar = self.horizontalScrollBar().sizeHint().height() * scrolls
        self.setFixedHeight((min(len(listing), _ROWS_SHOWN) + 1) * _ROW_PX + 4 + bar)
        if listing.features:
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            self.entered.connect(self._hover)
            self.clicked.connect(self._choose)

    def _size_columns(self, listing: Listing) -> bool:
        """The first column takes what the others leave. Returns whether there are too many for that, so it scrolls."""
        header, widths = self.horizontalHeader(), []
        for column, title in enumerate(listing.headers):
            texts = [title + "   ", *(listing.text(row, column) for row in range(min(len(listing), 20)))]
            widths.append(min(max(map(self.fontMetrics().horizontalAdvance, texts)) + 14, _WIDEST_COLUMN_PX))
            header.resizeSection(column, widths[-1])
        scrolls = sum(widths[1:]) > _ROOM_BESIDE_NAMES_PX
        policy = Qt.ScrollBarPolicy.ScrollBarAlwaysOn if scrolls else Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        self.setHorizontalScrollBarPolicy(policy)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        header.setStretchLastSection(scrolls)
        if not scrolls:
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        return scrolls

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
