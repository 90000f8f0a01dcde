"""A layer's source and warnings, its fields' aliases, and what is private."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from mapchat.errors import InputError
from mapchat.geo.text import one_line
from mapchat.project.map_layer import ALL_FIELDS, MapLayer
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog

_ALIAS, _PRIVATE = 2, 3


class FieldsDialog(Dialog):
    def __init__(self, parent: QWidget, layer: MapLayer, marks: frozenset[str]) -> None:
        super().__init__(parent, f"Fields of {layer.name}")
        self._names = list(layer.columns)
        self._absent_marks = marks - {ALL_FIELDS, *self._names}  # of a file that is missing for now
        self._absent_aliases = {name: alias for name, alias in layer.entry.aliases.items() if name not in layer.columns}
        self.private = QCheckBox("The whole layer is &private: none of it is sent to a language model")
        self.private.setChecked(ALL_FIELDS in marks)
        self.table = QTableWidget(len(self._names), 4)
        self.table.setAccessibleName("Fields")
        self.table.setHorizontalHeaderLabels(["Field", "Type", "Alias, which the chat understands too", "Private"])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setSectionResizeMode(_ALIAS, QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.table.setTabKeyNavigation(False)
        self._cells = [
            [QTableWidgetItem(text) for text in (name, column.type, layer.entry.aliases.get(name, ""), "")]
            for name, column in layer.columns.items()
        ]
        for row, cells in enumerate(self._cells):
            cells[_PRIVATE].setCheckState(
                Qt.CheckState.Checked if self._names[row] in marks else Qt.CheckState.Unchecked
            )
            for column, cell in enumerate(cells):
                if column != _ALIAS:
                    cell.setFlags(cell.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.table.setItem(row, column, cell)
        self.body.addWidget(theme.plain_label(f"{layer.entry.source.path}\n{layer.data.summary}", "muted"))
        if remarks := layer.remarks:
            self.body.addWidget(theme.plain_label("\n".join(remarks), "notice"))
        self.body.addWidget(self.table)
        self.body.addWidget(self.private)
        self.resize(640, 520)

    @property
    def aliases(self) -> dict[str, str]:
        typed = {name: one_line(cells[_ALIAS].text()) for name, cells in zip(self._names, self._cells, strict=True)}
        return self._absent_aliases | {name: alias for name, alias in typed.items() if alias and alias != name}

    @property
    def marks(self) -> frozenset[str]:
        ticked = (
            name
            for name, cells in zip(self._names, self._cells, strict=True)
            if cells[_PRIVATE].checkState() == Qt.CheckState.Checked
        )
        return self._absent_marks.union(ticked, [ALL_FIELDS] * self.private.isChecked())

    def apply(self) -> None:
        aliases = self.aliases
        for name, alias in aliases.items():
            others = [text for other in self._names if other != name for text in (other, aliases.get(other, ""))]
            if alias.casefold() in map(str.casefold, others):
                raise InputError(f"“{alias}” would name two fields. Give {name} another alias.")
