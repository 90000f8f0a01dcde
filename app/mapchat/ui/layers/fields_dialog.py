"""A layer's source and warnings, how its fields are read, their aliases, and what is private."""

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from mapchat.errors import InputError
from mapchat.geo.column import Column
from mapchat.geo.field_values import ORDER_NAMES, FieldFormat
from mapchat.geo.text import and_list, one_line, shortened
from mapchat.project.map_layer import ALL_FIELDS, MapLayer, mark_key
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog

Index = QModelIndex | QPersistentModelIndex

_HEADERS = {
    "Field": "",
    "Example": "",
    "Read as": "Click to set the type, the decimal mark or the order of day and month",
    "No data": "Values that stand for no value, with ; between them. They replace the codes that would be guessed.",
    "Alias": "Another name for the field, which the chat understands too",
    "Private": "None of the field, and nothing computed from it, is sent to a language model",
}
_EXAMPLE, _READ_AS, _NO_DATA, _ALIAS, _PRIVATE = range(1, 6)
_READINGS = {
    "Text": FieldFormat(type="text"),
    "Number": FieldFormat(type="number"),
    "Number: 1,234.5": FieldFormat(type="number", decimal_comma=False),
    "Number: 1.234,5": FieldFormat(type="number", decimal_comma=True),
    "Date": FieldFormat(type="date"),
    **{
        f"Date, {words}": FieldFormat.model_validate({"type": "date", "date_order": order})
        for order, words in ORDER_NAMES.items()
    },
}
_HINT = "Click under Read as to change how a field is read. Type no-data values with ; between them."
_MOST_REMARKS = 6


class FieldsDialog(Dialog):
    def __init__(self, parent: QWidget, layer: MapLayer, marks: frozenset[str]) -> None:
        super().__init__(parent, f"Fields of {layer.name}")
        self._layer, self._names = layer, list(layer.columns)
        present, marked = set(map(mark_key, self._names)), set(map(mark_key, marks))
        # These are kept for a field that comes back.
        self._absent_marks = frozenset(mark for mark in marks - {ALL_FIELDS} if mark_key(mark) not in present)
        self.private = QCheckBox("The whole layer is &private: none of it is sent to a language model")
        self.private.setChecked(ALL_FIELDS in marks)
        self.table = self._new_table()
        self._cells = [self._row(column, mark_key(name) in marked) for name, column in layer.columns.items()]
        for row, cells in enumerate(self._cells):
            for column, cell in enumerate(cells):
                self.table.setItem(row, column, cell)
        self.body.addWidget(theme.plain_label(f"{layer.provenance}\n{layer.data.summary}", "muted"))
        remarks = [*filter(None, [layer.problem]), *layer.data.warnings][:_MOST_REMARKS]
        if lost := layer.lost_marks(marks):
            remarks.insert(
                0,
                f"The file no longer has {and_list(lost)}, which you marked private. Nothing of this layer is sent "
                "to a model until you have ticked what is private now and pressed OK.",
            )
        if remarks:
            self.body.addWidget(theme.plain_label("\n".join(remarks), "notice"))
        self.body.addWidget(self.table)
        self.body.addWidget(theme.plain_label(_HINT, "muted"))
        self.body.addWidget(self.private)
        self.resize(820, 540)

    def _new_table(self) -> QTableWidget:
        table = QTableWidget(len(self._names), len(_HEADERS))
        table.setAccessibleName("Fields")
        for column, (title, tip) in enumerate(_HEADERS.items()):
            table.setHorizontalHeaderItem(column, header := QTableWidgetItem(title))
            header.setToolTip(tip)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(_ALIAS, QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setMinimumSectionSize(80)
        table.verticalHeader().hide()
        table.setTabKeyNavigation(False)
        table.setItemDelegateForColumn(_READ_AS, _ReadingPicker(table))
        table.clicked.connect(self._pick_reading)
        return table

    def _row(self, column: Column, is_private: bool) -> list[QTableWidgetItem]:
        wanted = self._layer.entry.source.fields.get(column.name, FieldFormat())
        example = column.cells(column.present.nonzero()[0][:1])
        automatic = "Automatic" if wanted.type else f"Automatic: {_kind(column)}"
        reading = next((title for title, own in _READINGS.items() if own == _but_no_data(wanted)), automatic)
        texts = (
            column.name,
            shortened(one_line(example[0], 100), 24) if example else "",
            reading,
            "; ".join(wanted.no_data or ()),
            self._layer.aliases.get(column.name, ""),
            "",
        )
        cells = [QTableWidgetItem(text) for text in texts]
        cells[_READ_AS].setData(Qt.ItemDataRole.UserRole, automatic)
        cells[_PRIVATE].setCheckState(Qt.CheckState.Checked if is_private else Qt.CheckState.Unchecked)
        for cell in (*cells[: _ALIAS if self._layer.entry.recipe else _READ_AS], cells[_PRIVATE]):
            cell.setFlags(cell.flags() & ~Qt.ItemFlag.ItemIsEditable)
        return cells

    def _pick_reading(self, index: QModelIndex) -> None:
        if index.column() == _READ_AS and not self._layer.entry.recipe:
            self.table.edit(index)
            if isinstance(picker := self.table.indexWidget(index), QComboBox):
                picker.showPopup()

    def _texts(self, column: int) -> dict[str, str]:
        return {name: one_line(cells[column].text()) for name, cells in zip(self._names, self._cells, strict=True)}

    @property
    def aliases(self) -> dict[str, str]:
        """The aliases that differ from the file's own. A field's own name takes the file's alias away."""
        columns = self._layer.columns
        absent = {name: alias for name, alias in self._layer.entry.aliases.items() if name not in columns}
        typed = {name: alias or name for name, alias in self._texts(_ALIAS).items()}
        return absent | {name: alias for name, alias in typed.items() if alias != (columns[name].alias or name)}

    @property
    def formats(self) -> dict[str, FieldFormat]:
        formats = {name: own for name, own in self._layer.entry.source.fields.items() if name not in self._names}
        for (name, reading), listed in zip(self._texts(_READ_AS).items(), self._texts(_NO_DATA).values(), strict=True):
            no_data = tuple(filter(None, map(str.strip, listed.split(";")))) or None
            formats[name] = _READINGS.get(reading, FieldFormat()).model_copy(update={"no_data": no_data})
        return {name: own for name, own in formats.items() if own != FieldFormat()}

    @property
    def marks(self) -> frozenset[str]:
        ticked = (
            name
            for name, cells in zip(self._names, self._cells, strict=True)
            if cells[_PRIVATE].checkState() == Qt.CheckState.Checked
        )
        return self._absent_marks.union(ticked, [ALL_FIELDS] * self.private.isChecked())

    def apply(self) -> None:
        shown = self._texts(_ALIAS)
        for name, alias in self.aliases.items():
            others = [text for other in self._names if other != name for text in (other, shown[other])]
            if alias != name and alias.casefold() in map(str.casefold, others):
                raise InputError(f"“{alias}” would name two fields. Give {name} another alias.")


def _kind(column: Column) -> str:
    if column.dates is not None:
        return "date"
    if column.numbers is not None:
        return "code" if column.values.is_code else "number"
    return "yes or no" if column.type == "boolean" else "text"


def _but_no_data(wanted: FieldFormat) -> FieldFormat:
    return wanted.model_copy(update={"no_data": None})


class _ReadingPicker(QStyledItemDelegate):
    """Makes a list only for the cell that is being changed, since a layer can have thousands of fields."""

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        picker = QComboBox(parent)
        picker.setAccessibleName("Read as")
        picker.addItems([index.data(Qt.ItemDataRole.UserRole), *_READINGS])
        picker.view().setMinimumWidth(picker.sizeHint().width())
        picker.activated.connect(self._commit)
        return picker

    def _commit(self) -> None:
        if isinstance(picker := self.sender(), QComboBox):
            self.commitData.emit(picker)
            self.closeEditor.emit(picker)

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, QComboBox):
            editor.setCurrentText(index.data())

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, QComboBox):
            model.setData(index, editor.currentText())
