"""A card's conditions, each with how many rows it leaves, and a form to change one in place."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QFormLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from mapchat.conversation.condition_form import Blank, ConditionForm
from mapchat.conversation.plan_help import split_fault
from mapchat.errors import QueryError
from mapchat.geo.text import shortened
from mapchat.plan import nodes as n
from mapchat.plan.units import UNITS
from mapchat.ui import theme

if TYPE_CHECKING:
    from mapchat.assistant.revising import ListedCondition
    from mapchat.workspace.readings import Reading

_TOP = Qt.AlignmentFlag.AlignTop


def link_button(text: str, spoken: str = "") -> QToolButton:
    button = QToolButton(objectName="cardAction", text=text)  # type: ignore[call-arg]
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.setAccessibleName(spoken or text)
    return button


class ConditionEditor(QFrame):
    """Enter applies, and Escape cancels."""

    applied = Signal(object)  # the changed step
    cancelled = Signal()

    def __init__(self, listed: "ListedCondition", parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("conditionEditor")
        self._form = ConditionForm(listed.condition.step)
        self._fields = QWidget(self)
        self.comparison = QComboBox(self._fields, accessibleName="Comparison")  # type: ignore[call-arg]
        self.values: list[QLineEdit] = []
        self.units: list[QComboBox] = []
        self._add_fields(listed.options)
        self.text = QLineEdit(self._form.text, self, accessibleName="The condition as text")  # type: ignore[call-overload]
        self.problem = theme.plain_label(name="failure")
        self.apply, self.as_text, cancel = link_button("Apply"), link_button("Edit as Text"), link_button("Cancel")
        self.apply.clicked.connect(self._apply)
        self.as_text.clicked.connect(self._show_text)
        cancel.clicked.connect(self.cancelled)
        buttons, column = QHBoxLayout(), QVBoxLayout(self)
        for button in (self.apply, cancel):
            buttons.addWidget(button)
        buttons.addStretch()
        buttons.addWidget(self.as_text)
        column.setContentsMargins(8, 8, 8, 4)
        for widget in (self._fields, self.text, self.problem):
            column.addWidget(widget)
        column.addLayout(buttons)
        self.problem.hide()
        self.text.hide()
        self.setFocusProxy(self.values[0] if self.values else self.comparison)
        if not (self.values or self.comparison.count()):
            self._show_text()

    def _add_fields(self, options: list[list[str]]) -> None:
        rows, comparisons = QFormLayout(self._fields), self._form.comparisons
        rows.setContentsMargins(0, 0, 0, 0)
        self.comparison.addItems([*comparisons])
        self.comparison.setVisible(bool(comparisons))
        if comparisons:
            self.comparison.setCurrentIndex([*comparisons.values()].index(self._form.step))
            rows.addRow("Test", self.comparison)
        for blank, known in zip(self._form.blanks, options, strict=True):
            rows.addRow(theme.plain_label(shortened(blank.label, 18)), self._blank(blank, known))

    def _blank(self, blank: Blank, known: list[str]) -> QHBoxLayout:
        row, unit, value = QHBoxLayout(), QComboBox(self._fields), QLineEdit(self._fields)
        if known:
            choices = QComboBox(self._fields, editable=True, accessibleName=blank.label)  # type: ignore[call-arg]
            choices.setLineEdit(value)
            choices.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            choices.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choices.addItems(known)
            if completer := choices.completer():
                completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
                completer.setFilterMode(Qt.MatchFlag.MatchContains)
            row.addWidget(choices, 1)
        else:
            row.addWidget(value, 1)
        value.setAccessibleName(blank.label)
        value.setText(blank.text)
        value.selectAll()
        for name in blank.units:
            unit.addItem(UNITS[name].symbol, name)
        unit.setAccessibleName("Unit")
        unit.setCurrentIndex(unit.findData(blank.unit))
        unit.setVisible(bool(blank.unit))
        row.addWidget(unit)
        self.values.append(value)
        self.units.append(unit)
        return row

    def _filled(self) -> n.Step:
        values = [(value.text(), unit.currentData() or "") for value, unit in zip(self.values, self.units, strict=True)]
        return self._form.filled(self.comparison.currentText(), values)

    def _show_text(self) -> None:
        try:
            self.text.setText(ConditionForm(self._filled()).text)
        except QueryError:
            self.text.setText(self._form.text)
        self._fields.hide()
        self.as_text.hide()
        self.text.show()
        self.setFocusProxy(self.text)
        self.text.setFocus()

    def _apply(self) -> None:
        try:
            self.applied.emit(self._filled() if self.text.isHidden() else self._form.written_as(self.text.text()))
        except QueryError as error:
            self.show_problem(split_fault(str(error))[1])

    def show_problem(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.show()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._apply()
        elif event.key() == Qt.Key.Key_Escape:
            self.cancelled.emit()
        else:
            super().keyPressEvent(event)


class ConditionList(QFrame):
    edited = Signal(object, object)  # a Condition, and the step to put in its place or None

    def __init__(self, reading: "Reading", parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("conditions")
        self.setAccessibleName("Conditions")
        self.reading = reading
        self.editor: ConditionEditor | None = None
        self.change_buttons: list[QToolButton] = []
        self.remove_buttons: list[QToolButton] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(8, 5, 2, 3)
        self._grid.setHorizontalSpacing(2)
        self._grid.setVerticalSpacing(0)
        self._grid.setColumnStretch(0, 1)
        self._add_words(f"From {reading.start}", 0, 4, "muted")
        for number, listed in enumerate(reading.conditions):
            self._add_row(number, listed)

    def _add_words(self, text: str, row: int, span: int, name: str = "") -> None:
        label = theme.plain_label(text, name)
        policy = label.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        label.setSizePolicy(policy)
        label.setContentsMargins(0, 5, 4, 3)
        label.setAlignment(_TOP)
        self._grid.addWidget(label, row, 0, 1, span)

    def _add_row(self, number: int, listed: "ListedCondition") -> None:
        row = 2 * number + 1  # the row under each is for its editor
        self._add_words(listed.words, row, 1)
        if listed.leaves is not None:
            count = theme.plain_label(f"{listed.leaves:,} left", "muted")
            count.setWordWrap(False)
            count.setContentsMargins(0, 5, 2, 3)
            self._grid.addWidget(count, row, 1, _TOP | Qt.AlignmentFlag.AlignRight)
        change, remove = link_button("Change", f"Change: {listed.words}"), link_button("×", f"Remove: {listed.words}")
        remove.setToolTip("Ask again without this")
        change.clicked.connect(partial(self._open, number))
        remove.clicked.connect(partial(self._remove, number))
        self.change_buttons.append(change)
        self.remove_buttons.append(remove)
        self._grid.addWidget(change, row, 2, _TOP)
        self._grid.addWidget(remove, row, 3, _TOP)

    def _remove(self, number: int) -> None:
        self.close_editor()
        self.edited.emit(self.reading.conditions[number].condition, None)

    def _open(self, number: int) -> None:
        self.close_editor()
        listed = self.reading.conditions[number]
        self.editor = ConditionEditor(listed, self)
        self.editor.applied.connect(partial(self.edited.emit, listed.condition))
        self.editor.cancelled.connect(self.change_buttons[number].setFocus)
        self.editor.cancelled.connect(self.close_editor)
        self._grid.addWidget(self.editor, 2 * number + 2, 0, 1, 4)
        self.editor.show()
        self.editor.setFocus()

    def close_editor(self) -> None:
        if self.editor:
            self.editor.hide()
            self.editor.deleteLater()
            self.editor = None
