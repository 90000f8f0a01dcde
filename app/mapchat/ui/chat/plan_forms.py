"""Forms that write the plan of a new layer: one with a calculated field, and one joined to a table."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QLineEdit, QWidget

from mapchat.conversation.turn import Turn
from mapchat.geo.text import unused_name
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.ui.chat.plan_dialog import PlanDialog
from mapchat.ui.chat.plan_edit import PlanEdit
from mapchat.workspace.plan_drafts import JoinGuess, field_plan, guess_join, join_plan
from mapchat.workspace.results import plan_layer

_STATISTICS = {"sum": "Total", "mean": "Mean", "max": "Highest", "min": "Lowest"}


class NewLayerDialog(PlanDialog[MapLayer]):
    def __init__(self, parent: QWidget, title: str, snapshot: Snapshot, turns: Sequence[Turn]) -> None:
        super().__init__(parent, title, "Add Layer", snapshot, turns, self._layer)
        self.name = QLineEdit(self)
        self._name = ""  # for the worker, which must read no widget

    def finish_form(self, *fields: QWidget) -> None:
        self.form.addRow("New layer:", self.name)
        order = [*fields, self.name, self.editor]
        for first, second in pairwise(order):
            self.setTabOrder(first, second)
        fields[0].setFocus()

    def accept(self) -> None:
        self._name = self.name.text().strip() or self.name.placeholderText()
        super().accept()

    def _layer(self, text: str) -> MapLayer:
        return plan_layer(text, self._name, self.snapshot, self._turns)


class CalculateFieldDialog(NewLayerDialog):
    def __init__(self, parent: QWidget, layer: MapLayer, snapshot: Snapshot, turns: Sequence[Turn]) -> None:
        super().__init__(parent, f"Calculate a Field for {layer.name}", snapshot, turns)
        self._source = layer
        self.field = QLineEdit(self, placeholderText=unused_name("value", layer.columns))
        self.formula = PlanEdit(self, self.editor.vocabulary, partial(field_plan, layer, "value", ""))
        self.formula.setAccessibleName("Formula")
        self.formula.setPlaceholderText("Such as POPULATION / (area / 1 km2), or count(schools within 1 mi)")
        self.form.addRow("Field name:", self.field)
        self.form.addRow("Formula:", self.formula)
        self.finish_form(self.field, self.formula)
        self.field.textChanged.connect(self._write)
        self.formula.textChanged.connect(self._write)
        self._write()

    def _write(self) -> None:
        name, formula = self.field.text().strip() or self.field.placeholderText(), self.formula.toPlainText().strip()
        self.name.setPlaceholderText(f"{self._source.name} with {name}")
        self.set_plan(field_plan(self._source, name, formula) if formula else "")


class JoinDialog(NewLayerDialog):
    """Joins a table to a layer. It starts from the likeliest keys, and from a total where a key repeats."""

    def __init__(self, parent: QWidget, chosen: MapLayer, snapshot: Snapshot, turns: Sequence[Turn]) -> None:
        super().__init__(parent, "Join a Table", snapshot, turns)
        self.base, self.other, self.own_key, self.other_key, self.take = boxes = [QComboBox(self) for _ in range(5)]
        for box in boxes:
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(22)
        layers = [layer for layer in snapshot.layers if not layer.problem]
        for box in (self.base, self.other):
            for layer in layers:
                box.addItem(layer.name, layer.id)
        for label, table, key in (("Layer:", self.base, self.own_key), ("Join to it:", self.other, self.other_key)):
            row = QHBoxLayout()
            for widget, stretch in ((table, 1), (QLabel("by its field"), 0), (key, 1)):
                row.addWidget(widget, stretch)
            table.setAccessibleName(label.rstrip(":"))
            key.setAccessibleName(f"{label} its key field")
            key.setPlaceholderText("Choose a field")
            self.form.addRow(label, row)
        self.form.addRow("Add:", self.take)
        self.finish_form(self.base, self.own_key, self.other, self.other_key, self.take)
        self._figures: list[tuple[str, str]] = []
        others = [layer for layer in layers if layer.id != chosen.id]
        others.sort(key=lambda layer: layer.data.is_table == chosen.data.is_table)
        self._show_tables(*_in_order(chosen, others[0]))
        self.reader.submit(partial(_likeliest, chosen, others), lambda found: self._start_from(*found))
        for box in (self.base, self.other):
            box.activated.connect(self._choose_tables)
        self.own_key.activated.connect(self._write)
        self.other_key.activated.connect(self._choose_key)
        self.take.activated.connect(self._write)

    @property
    def _tables(self) -> tuple[MapLayer, MapLayer]:
        return self.snapshot.layer(self.base.currentData()), self.snapshot.layer(self.other.currentData())

    def _show_tables(self, base: MapLayer, other: MapLayer) -> None:
        for box, key, layer in ((self.base, self.own_key, base), (self.other, self.other_key, other)):
            box.setCurrentIndex(box.findData(layer.id))
            key.clear()
            for name in layer.columns:
                key.addItem(layer.title(name), name)
        self.take.clear()
        self.name.setPlaceholderText(f"{base.name} with {other.name}")
        self._write()

    def _start_from(self, base: MapLayer, other: MapLayer, guess: JoinGuess) -> None:
        self._show_tables(base, other)
        self._take_guess(guess)

    def _choose_tables(self) -> None:
        self._show_tables(*self._tables)
        self.reader.replace(partial(guess_join, *self._tables), self._take_guess)

    def _choose_key(self) -> None:
        self.reader.replace(partial(guess_join, *self._tables, self.other_key.currentData()), self._take_guess)

    def _take_guess(self, guess: JoinGuess) -> None:
        for box, key in ((self.own_key, guess.own_key), (self.other_key, guess.other_key)):
            if key and box.currentIndex() < 0:
                box.setCurrentIndex(box.findData(key))
        other = self._tables[1]
        options = {} if guess.repeats else {("", ""): "All fields of the matching row"}

        def statistics(names: list[str]) -> dict[tuple[str, str], str]:
            return {
                (statistic, name): f"{word} {other.title(name)} of the matching rows"
                for statistic, word in _STATISTICS.items()
                for name in names
            }

        options |= statistics(guess.figures) | {("count", ""): "The number of matching rows"}
        options |= statistics(guess.other_numbers)
        self._figures = [*options]
        self.take.clear()
        self.take.addItems([*options.values()])
        self._write()

    def _write(self) -> None:
        keys = self.own_key.currentData(), self.other_key.currentData()
        is_whole = all(keys) and self.take.count()
        self.set_plan(join_plan(*self._tables, keys, *self._figures[self.take.currentIndex()]) if is_whole else "")


def _in_order(chosen: MapLayer, other: MapLayer) -> tuple[MapLayer, MapLayer]:
    """The one with shapes first, so that the result can be mapped."""
    return (other, chosen) if chosen.data.is_table and not other.data.is_table else (chosen, other)


def _likeliest(chosen: MapLayer, others: list[MapLayer]) -> tuple[MapLayer, MapLayer, JoinGuess]:
    """The first of the others that shares a key with the chosen layer, or else the first."""
    pairs = [_in_order(chosen, other) for other in others]
    pair = next((pair for pair in pairs if guess_join(*pair).own_key), pairs[0])
    return (*pair, guess_join(*pair))
