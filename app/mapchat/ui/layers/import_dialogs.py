"""The questions that a file can raise: which layers, which coordinate system, and how to read a table."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from mapchat.errors import InputError, MapChatError
from mapchat.formats.source import NO_POSITIONS, Source, TableLayout
from mapchat.geo.text import one_line
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog
from mapchat.ui.workers import Worker

if TYPE_CHECKING:
    from mapchat.formats.table_layout import Table

_SEPARATORS = {"Comma": ",", "Semicolon": ";", "Tab": "\t", "Bar": "|", "Space": " "}
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "mac_roman",
    "gb18030",
    "cp932",
    "cp949",
    "cp950",
)
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 30, 60


class LayerChoiceDialog(Dialog):
    def __init__(self, parent: QWidget, file_name: str, names: list[str]) -> None:
        super().__init__(parent, "Choose Layers", "Add")
        self.list = QListWidget()
        self.list.setAccessibleName("Layers in the file")
        self._items = [QListWidgetItem(name, self.list) for name in names]
        for item in self._items:
            item.setCheckState(Qt.CheckState.Checked)
        self.body.addWidget(theme.plain_label(f"{file_name} has {len(names)} layers or tables."))
        self.body.addWidget(self.list)

    @property
    def chosen(self) -> list[str]:
        return [item.text() for item in self._items if item.checkState() == Qt.CheckState.Checked]


class CrsDialog(Dialog):
    def __init__(self, parent: QWidget, file_name: str) -> None:
        super().__init__(parent, "Coordinate System")
        self.search, self.list = QLineEdit(), QListWidget()
        self.search.setPlaceholderText("Search by code, name or area, such as “texas ftUS”")
        self.search.setAccessibleName("Search coordinate systems")
        self.list.setAccessibleName("Coordinate systems")
        self.worker = Worker(self, "crs")
        self.body.addWidget(
            theme.plain_label(
                f"{file_name} does not say which coordinate system it is in, and its numbers are not degrees. "
                f"The project will remember your choice."
            )
        )
        self.body.addWidget(self.search)
        self.body.addWidget(self.list)
        self.resize(560, 440)
        self.code = ""
        self.search.textChanged.connect(self._search)
        self.list.itemActivated.connect(self.accept)
        self._search()

    def _search(self) -> None:
        from mapchat.formats.crs_catalogue import search_crs

        self.worker.replace(partial(search_crs, self.search.text()), self._show)

    def _show(self, found: list[tuple[str, str]]) -> None:
        self.list.clear()
        self.list.addItems([f"{code}   {name}" for code, name in found])
        self.list.setCurrentRow(0 if self.search.text().strip() else -1)

    def apply(self) -> None:
        if self.worker.busy or self.list.currentRow() < 0:
            raise InputError("Pick a coordinate system from the list.")
        self.code = self.list.currentItem().text().split()[0]


class TablePreviewDialog(Dialog):
    """Previews a table's import. Only what the user changes is fixed; the rest is guessed again."""

    def __init__(self, parent: QWidget, source: Source) -> None:
        super().__init__(parent, f"Import {source.path.name}", "Add")
        self.source = source
        self.worker = Worker(self, "preview")
        self._table: Table | None = None
        self.boxes = {name: QComboBox() for name in ("encoding", "separator", "decimal_comma", "geometry", "x", "y")}
        self.header_row, self.grid = QSpinBox(), QTableWidget()
        self.plain = QCheckBox("&No positions: add it as a table")
        self._wants_positions = False  # whether the user has cleared that box
        self.header_row.setRange(0, 1000)
        self.header_row.setSpecialValueText("None")
        self.grid.setAccessibleName("Preview")
        self.grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.grid.setTabKeyNavigation(False)
        self.grid.setWordWrap(False)
        self.remarks = theme.plain_label(name="muted")
        text, position, forms = QFormLayout(), QFormLayout(), QHBoxLayout()
        for title, name in (("&Encoding", "encoding"), ("&Separator", "separator"), ("&Decimal mark", "decimal_comma")):
            text.addRow(title, self.boxes[name])
        text.addRow("&Header row", self.header_row)
        position.addRow(self.plain)
        for title, name in (
            ("&X or longitude", "x"),
            ("&Y or latitude", "y"),
            ("Or &one column of WKT or “lat, lon”", "geometry"),
        ):
            position.addRow(title, self.boxes[name])
        forms.addLayout(text, 1)
        forms.addSpacing(20)
        forms.addLayout(position, 1)
        self.body.addLayout(forms)
        self.body.addWidget(self.grid, 1)
        self.body.addWidget(self.remarks)
        self.resize(820, 520)
        for name, box in self.boxes.items():
            box.activated.connect(partial(self._picked, name))
        self.header_row.valueChanged.connect(self._set_header_row)
        self.plain.clicked.connect(self._set_plain)
        self._change()

    def _picked(self, name: str, _index: int) -> None:
        value = self.boxes[name].currentData()
        if name in ("x", "y"):
            self._change(geometry=None, x=self.boxes["x"].currentData(), y=self.boxes["y"].currentData())
        else:
            self._change(**{name: value})

    def _set_plain(self, plain: bool) -> None:
        self._wants_positions = not plain
        self._change(geometry=NO_POSITIONS if plain else None, x=None, y=None)

    def _set_header_row(self, row: int) -> None:
        self._change(header_row=row)

    def _change(self, **changes: object) -> None:
        from mapchat.formats.tables import preview

        self.source = self.source.model_copy(update={"table": self.source.table.model_copy(update=changes)})
        self.worker.cancel()
        self.worker.submit(partial(preview, self.source), self._show, self._refuse)

    def _refuse(self, error: MapChatError) -> None:
        self._table = None
        self.show_problem(str(error))

    def _show(self, table: "Table") -> None:
        self._table = table
        self._show_layout(table.layout, list(table.columns))
        shown = list(table.columns.items())[:_PREVIEW_COLUMNS]
        self.grid.setColumnCount(len(shown))
        self.grid.setRowCount(min(len(shown[0][1]), _PREVIEW_ROWS) if shown else 0)
        self.grid.setHorizontalHeaderLabels([name for name, _ in shown])
        for column, (_, texts) in enumerate(shown):
            for row, text in enumerate(texts[:_PREVIEW_ROWS].to_pylist()):
                self.grid.setItem(row, column, QTableWidgetItem(one_line(text, 200)))
        self.remarks.setText(" ".join(table.warnings))
        problem = "" if table.has_positions else self._problem_without_positions(table)
        self.plain.setChecked(not table.has_positions and not problem)
        self.show_problem(problem)

    def _problem_without_positions(self, table: "Table") -> str:
        from mapchat.formats.tables import check_plain_table

        if self._wants_positions or table.layout.x or table.layout.y or table.layout.geometry:
            return "Pick the columns that hold the positions, or choose No positions."
        try:
            check_plain_table(self.source.path, table)
        except MapChatError as error:
            return str(error)
        return ""

    def _show_layout(self, layout: TableLayout, columns: list[str]) -> None:
        named: dict[str, object] = {"–": None} | {name: name for name in columns}
        options: dict[str, dict[str, object]] = {
            "encoding": {name: name for name in dict.fromkeys([layout.encoding or "–", *_ENCODINGS])},
            "separator": {**_SEPARATORS},
            "decimal_comma": {"Point: 1,234.5": False, "Comma: 1.234,5": True},
        }
        for name, box in self.boxes.items():
            box.clear()
            for title, value in options.get(name, named).items():
                box.addItem(title, value)
            box.setCurrentIndex(max(box.findData(getattr(layout, name)), 0))
            box.setEnabled(name not in ("encoding", "separator") or layout.encoding is not None)
        self.header_row.blockSignals(True)
        self.header_row.setValue(layout.header_row or 0)
        self.header_row.blockSignals(False)

    def apply(self) -> None:
        if self.worker.busy or self._table is None:
            raise InputError("The table has not been read. Wait for its preview, or change how it is read.")
        if not self._table.has_positions and (problem := self._problem_without_positions(self._table)):
            raise InputError(problem)
