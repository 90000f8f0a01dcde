"""The attribute table of the current layer."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import cast

from pydantic import TypeAdapter, ValidationError
from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShowEvent, QStandardItemModel
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from mapchat.errors import MapChatError
from mapchat.geo.arrays import NO_ROWS, Ints
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.ui import theme
from mapchat.ui.table.pager import Pager
from mapchat.ui.table.table_model import TableModel
from mapchat.ui.titles import TitledDock
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import Select
from mapchat.workspace.events import LayersChanged, SelectionChanged, ViewChanged
from mapchat.workspace.table_rows import Page, TableQuery
from mapchat.workspace.workspace import Workspace

_SETTLE_MS = 120
_ROW_PX = 22
_SHOWING = {"All rows": "all", "In view": "view", "Selected": "selected"}


class _Grid(QTableView):
    """Space selects the current row, Enter zooms to it, and Select All takes every listed row."""

    all_wanted = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self.all_wanted.emit()
        elif event.key() == Qt.Key.Key_Space and index.isValid():
            self.clicked.emit(index)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and index.isValid():
            self.doubleClicked.emit(index)
        else:
            super().keyPressEvent(event)


class TableDock(TitledDock):
    export_wanted = Signal(object, str)  # a FeatureSet, and a name for its file
    pointed_at = Signal(object)  # a FeatureSet

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__("Table", parent)
        self.setObjectName("tableDock")
        self._workspace = workspace
        self._layer_id = ""
        self._worker = Worker(self, "table")
        self._query = TableQuery("")
        self._basis: object = None  # what the listed rows were worked out from
        self._anchor = 0
        self._marked: FeatureSet | None = None
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self.rows = TableModel(self)
        self.grid, self.showing, self.search = _Grid(), QComboBox(), QLineEdit()
        self.count, self.export = theme.plain_label(name="muted"), QPushButton("Export These…")
        self.pager = Pager()
        self._arrange()
        self.pager.hide()
        self.pager.turned.connect(self._fetch_page)
        self._timer.timeout.connect(self.refresh)
        self.showing.currentIndexChanged.connect(self.refresh)
        self.search.textChanged.connect(self._refresh_soon)
        self.export.clicked.connect(self._export)
        self.grid.horizontalHeader().sortIndicatorChanged.connect(self._sort)
        self.grid.clicked.connect(self._select)
        self.grid.doubleClicked.connect(self._zoom)
        self.grid.all_wanted.connect(self._select_all)
        workspace.events.watch(self.refresh, LayersChanged, SelectionChanged)
        workspace.events.watch(self._follow_view, ViewChanged)

    def _arrange(self) -> None:
        self.showing.addItems(list(_SHOWING))
        self.showing.setAccessibleName("Rows to show")
        self.search.setPlaceholderText("Search all fields")
        self.search.setAccessibleName("Search the table")
        self.search.setClearButtonEnabled(True)
        self.count.setWordWrap(False)
        self.grid.setAccessibleName("Attribute table")
        self.grid.setModel(self.rows)
        self.grid.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.grid.setWordWrap(False)
        self.grid.setTabKeyNavigation(False)
        self.grid.verticalHeader().setMinimumSectionSize(_ROW_PX)
        self.grid.verticalHeader().setDefaultSectionSize(_ROW_PX)
        self.grid.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.grid.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        bar = QHBoxLayout()
        bar.setContentsMargins(6, 0, 6, 0)
        for widget in (self.showing, self.search, self.count, self.pager, self.export):
            bar.addWidget(widget)
        self.setWidget(QWidget())
        column = QVBoxLayout(self.widget())
        column.setContentsMargins(0, 2, 0, 0)
        column.addLayout(bar)
        column.addWidget(self.grid)

    def state(self) -> str:
        """What `restore` takes."""
        return json.dumps(asdict(self._query))

    def restore(self, state: str) -> str | None:
        """Take up an earlier filter, search and order, and return the layer that they were for."""
        try:
            query = TypeAdapter(TableQuery).validate_json(state)
        except ValidationError:
            return None
        layer = self._workspace.snapshot.find(query.layer)
        if layer is None:
            return None
        self.showing.setCurrentIndex(list(_SHOWING.values()).index(query.showing))
        self.search.setText(query.search)
        order = Qt.SortOrder.DescendingOrder if query.descending else Qt.SortOrder.AscendingOrder
        sorted_column = next((at for at, name in enumerate(layer.columns) if name == query.sort_by), -1)
        self.grid.horizontalHeader().setSortIndicator(sorted_column, order)
        self._query = query
        return layer.id

    def show_layer(self, layer_id: str) -> None:
        self._layer_id = layer_id
        self.refresh()

    def _follow_view(self) -> None:
        if self._query.showing == "view":
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_soon()

    def _refresh_soon(self) -> None:
        self._timer.start()

    @property
    def is_current(self) -> bool:
        return not self._timer.isActive() and not self._worker.busy

    def refresh(self) -> None:
        snapshot = self._workspace.snapshot
        layer = snapshot.find(self._layer_id)
        if layer is None or not self.isVisible():
            self._worker.cancel()
            self._basis = None
            self._show(None, NO_ROWS)
            return
        self._offer_view(not layer.data.is_table)
        if layer.id != self._query.layer:
            self._query = TableQuery(layer.id)
            self.grid.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._query = replace(self._query, showing=_SHOWING[self.showing.currentText()], search=self.search.text())  # type: ignore[arg-type]
        basis = (self._query, layer, {"view": snapshot.view, "selected": snapshot.selection}.get(self._query.showing))
        if basis != self._basis:
            self._basis = basis
            if layer.data.on_server:
                self.pager.start = 0
                self._fetch_page()
            else:
                self._worker.replace(partial(self._query.rows, snapshot), partial(self._show, layer))
        if self.rows.layer is layer and snapshot.selection is not self._marked:
            self._marked = snapshot.selection
            self.rows.mark(snapshot.selection.rows(layer.id))
            self.grid.viewport().update()

    def _offer_view(self, offered: bool) -> None:
        """No row of a table with no positions is in view."""
        cast("QStandardItemModel", self.showing.model()).item(self.showing.findText("In view")).setEnabled(offered)
        if not offered and self.showing.currentText() == "In view":
            self.showing.setCurrentIndex(0)

    def _fetch_page(self) -> None:
        snapshot = self._workspace.snapshot
        layer = snapshot.layer(self._query.layer)
        self.count.setText("Asking the server…")
        self._worker.cancel()
        self._worker.submit(
            partial(self._query.page, snapshot, self.pager.start),
            lambda page: self._show(layer, page.keys, page),
            self._show_failure,
        )

    def _show_failure(self, error: MapChatError) -> None:
        self._basis = None
        self._show(None, NO_ROWS)
        self.count.setText(str(error))

    def _show(self, layer: MapLayer | None, rows: Ints, page: Page | None = None) -> None:
        self.pager.show_page(page)
        if layer is None and self.rows.layer is None:
            return
        new = layer is not None and (self.rows.layer is None or self.rows.layer.data is not layer.data)
        if self.grid.rowAt(0) >= len(rows):  # scrolled past the end, Qt paints the header of every row
            self.grid.scrollToTop()
        selected = self._workspace.snapshot.selection.rows(layer.id) if layer else NO_ROWS
        self.rows.show(layer, rows, selected, page.data if page else None)
        self.set_title(f"Table: {layer.name}" if layer else "")
        self.count.setText(f"{len(rows):,} of {len(layer.data):,}" if layer else "")
        if page and layer and page.total > len(rows):
            self.count.setText(f"{page.start + 1:,}–{page.start + len(rows):,} of {page.total:,}")
        advance = self.fontMetrics().horizontalAdvance
        for number, column in enumerate(self.rows.columns[:40] if new and layer else ()):
            texts = [column.name + "     ", *(self.rows.text(row, number) for row in range(min(len(rows), 12)))]
            self.grid.setColumnWidth(number, min(max(map(advance, texts)) + 20, 260))

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        field = self.rows.columns[column].name if 0 <= column < len(self.rows.columns) else None
        self._query = replace(self._query, sort_by=field, descending=order == Qt.SortOrder.DescendingOrder)
        self._refresh_soon()

    def _features(self, start: int = 0, stop: int | None = None) -> FeatureSet:
        """Empty if the listed rows are of data that has since been replaced."""
        layer = self.rows.layer
        now = layer and self._workspace.snapshot.find(layer.id)
        return FeatureSet({layer.id: self.rows.rows[start:stop]} if layer and now and now.data is layer.data else {})

    def _select(self, index: QModelIndex) -> None:
        """While only the selection is listed, a plain click would empty the list, so it points the feature out."""
        do, keys, at = self._workspace.do, QApplication.keyboardModifiers(), index.row()
        one, selection = self._features(at, at + 1), self._workspace.snapshot.selection
        if keys & Qt.KeyboardModifier.ShiftModifier:
            do(Select(self._features(min(at, self._anchor), max(at, self._anchor) + 1)))
            return
        self._anchor = at
        if keys & Qt.KeyboardModifier.ControlModifier:
            do(Select(selection.toggled(one)))
        elif self._query.showing == "selected":
            self.pointed_at.emit(one)
        else:
            do(Select(one))

    def _select_all(self) -> None:
        self._with_all_rows(lambda features: self._workspace.do(Select(features)))

    def _with_all_rows(self, use: Callable[[FeatureSet], object]) -> None:
        """Those on every page."""
        layer = self.rows.layer
        if layer and layer.data.on_server:
            work = partial(self._query.rows, self._workspace.snapshot)
            self._worker.submit(work, lambda keys: use(FeatureSet({layer.id: keys})))
        else:
            use(self._features())

    def _zoom(self, index: QModelIndex) -> None:
        self._workspace.zoom_to(self._features(index.row(), index.row() + 1))

    def _export(self) -> None:
        name = f"{self.rows.layer.name} export" if self.rows.layer else ""
        self._with_all_rows(lambda features: self.export_wanted.emit(features, name))
