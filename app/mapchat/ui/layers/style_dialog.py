"""A layer's style and labels. The map shows each change at once."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QStandardItemModel
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSlider,
    QSpinBox,
    QWidget,
)

from mapchat.errors import MapChatError
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.project.map_layer import MapLayer
from mapchat.project.style import PALETTE, Breaks, Style, categorised, graduated
from mapchat.render.surface import Symbol
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog
from mapchat.ui.layers.layer_panel import swatch
from mapchat.ui.workers import Worker

_KINDS = {"One colour": "single", "By category": "categorised", "By number": "graduated"}
_BREAKS: dict[str, Breaks] = {"Equal counts": "quantiles", "Equal intervals": "equal"}


class StyleDialog(Dialog):
    def __init__(self, parent: QWidget, layer: MapLayer, preview: Callable[[Style], object]) -> None:
        super().__init__(parent, f"Style of {layer.name}")
        self._layer, self._preview = layer, preview
        self.chosen = style = layer.entry.style
        self._picked = style.field  # the user's own choice, which is kept if it suits another kind
        self.worker = Worker(self, "style")
        self.kind, self.field, self.breaks, self.label = (QComboBox() for _ in range(4))
        self.count, self.thickness, self.classes = QSpinBox(), QDoubleSpinBox(), QListWidget()
        self.opacity, self.fill = QSlider(Qt.Orientation.Horizontal), QSlider(Qt.Orientation.Horizontal)
        self.kind.addItems(list(_KINDS))
        self.kind.setCurrentIndex(list(_KINDS.values()).index(style.kind))
        self.breaks.addItems(list(_BREAKS))
        self.count.setRange(2, 9)
        self.count.setValue(len(style.classes) if style.kind == "graduated" else 5)
        self.thickness.setDecimals(1)
        self.thickness.setRange(0.2, 40)
        self.thickness.setSingleStep(0.5)
        self.thickness.setValue(style.size)
        self.label.addItem("No labels", None)
        for name in layer.columns:
            self.label.addItem(layer.title(name), name)
        self.label.setCurrentIndex(max(self.label.findData(style.label_field), 0))
        self._list_fields()
        if not any(map(_has_numbers, layer.columns.values())):
            self._forbid("By number")
        if not layer.columns:
            self._forbid("By category")
        for slider, share in ((self.opacity, style.opacity), (self.fill, style.fill_opacity)):
            slider.setRange(0, 100)
            slider.setValue(round(share * 100))
            slider.valueChanged.connect(self._adjust)
        self._arrange()
        self.kind.currentIndexChanged.connect(self._list_fields)
        self.field.activated.connect(self._note_field)
        for signal in (
            self.kind.currentIndexChanged,
            self.field.currentIndexChanged,
            self.breaks.currentIndexChanged,
            self.count.valueChanged,
        ):
            signal.connect(self._classify)
        self.thickness.valueChanged.connect(self._adjust)
        self.label.currentIndexChanged.connect(self._adjust)
        self.classes.itemActivated.connect(self._recolor)
        self._list_classes()

    def _arrange(self) -> None:
        self._form = QFormLayout()
        size = "&Size" if self._layer.shapes.kind == Kind.POINT else "Line &width"
        rows = {
            "&Colour": self.kind,
            "&Field": self.field,
            "C&lasses": self.count,
            "&Breaks": self.breaks,
            size: self.thickness,
            "F&ill": self.fill,
            "&Opacity": self.opacity,
            "L&abels": self.label,
        }
        for title, widget in rows.items():
            self._form.addRow(title, widget)
        self._form.setRowVisible(self.fill, self._layer.shapes.kind == Kind.POLYGON)
        self.classes.setAccessibleName("Colours")
        self.body.addLayout(self._form)
        self.body.addWidget(self.classes)
        self.body.addWidget(theme.plain_label("Double-click a colour to change it.", "muted"))
        self.resize(380, 520)

    def _forbid(self, kind: str) -> None:
        cast("QStandardItemModel", self.kind.model()).item(self.kind.findText(kind)).setEnabled(False)

    def _note_field(self) -> None:
        self._picked = self.field.currentData()

    def _list_fields(self) -> None:
        """Those that suit the kind, starting on the one that was picked, or else on the likeliest."""
        layer, kind = self._layer, _KINDS[self.kind.currentText()]
        columns = [column for column in layer.columns.values() if kind != "graduated" or _has_numbers(column)]
        if kind == "graduated":
            likeliest = next((column for column in columns if not column.is_identifier), None)
        else:
            likeliest = next((column for column in columns if column.is_category), layer.data.label_column)
        first = next((column for column in columns if column.name == self._picked), likeliest)
        with QSignalBlocker(self.field):
            self.field.clear()
            for column in columns:
                self.field.addItem(layer.title(column.name), column.name)
            self.field.setCurrentIndex(max(self.field.findData(first.name if first else None), 0))

    def _classify(self) -> None:
        kind, column = _KINDS[self.kind.currentText()], self._layer.columns.get(self.field.currentData())
        self.worker.cancel()
        self._show_rows()
        if kind == "single" or column is None:
            old = self._layer.entry.style
            color = old.color if old.kind == "single" else PALETTE[0]
            self._use(self.chosen.model_copy(update={"kind": "single", "field": None, "classes": (), "color": color}))
        elif kind == "categorised":
            self.worker.submit(partial(categorised, self.chosen, column), self._use_classes, self._refuse)
        else:
            work = partial(graduated, self.chosen, column, self.count.value(), _BREAKS[self.breaks.currentText()])
            self.worker.submit(work, self._use_classes, self._refuse)

    def _use_classes(self, classified: Style) -> None:
        """Only its classes: the other controls may have moved meanwhile."""
        self.chosen = self.chosen.model_copy(
            update={name: getattr(classified, name) for name in ("kind", "field", "classes", "color")}
        )
        self.fill.setValue(round(classified.fill_opacity * 100))
        self._adjust()

    def _refuse(self, error: MapChatError) -> None:
        self.show_problem(f"{error} Choose another field.")

    def _adjust(self) -> None:
        changes = {
            "size": self.thickness.value(),
            "opacity": self.opacity.value() / 100,
            "fill_opacity": self.fill.value() / 100,
            "label_field": self.label.currentData(),
        }
        self._use(self.chosen.model_copy(update=changes))

    def _recolor(self, item: QListWidgetItem) -> None:
        style, row = self.chosen, self.classes.row(item)
        color = QColorDialog.getColor(
            QColor(style.classes[row].color if row < len(style.classes) else style.color), self
        )
        if color.isValid():
            classes = tuple(
                entry.model_copy(update={"color": color.name()}) if n == row else entry
                for n, entry in enumerate(style.classes)
            )
            self._use(style.model_copy(update={"classes": classes} if row < len(classes) else {"color": color.name()}))

    def _use(self, style: Style) -> None:
        self.chosen = style
        self.show_problem("")
        self._list_classes()
        self._preview(style)

    def _show_rows(self) -> None:
        kind = _KINDS[self.kind.currentText()]
        for widget, shown in (
            (self.field, kind != "single"),
            (self.count, kind == "graduated"),
            (self.breaks, kind == "graduated"),
        ):
            self._form.setRowVisible(widget, shown)

    def _list_classes(self) -> None:
        self._show_rows()
        other, *symbols = Symbol.all_of(self.chosen, self._layer.shapes.kind)
        labels = [*(entry.label for entry in self.chosen.classes), "Other, or no value" if symbols else "All features"]
        self.classes.clear()
        for label, symbol in zip(labels, [*symbols, other], strict=True):
            self.classes.addItem(QListWidgetItem(swatch(self._layer.shapes.kind, symbol), label))


def _has_numbers(column: Column) -> bool:
    return column.numbers is not None and not column.empty
