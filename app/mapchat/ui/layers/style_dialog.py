"""A layer's style and labels. The map shows each change at once."""

import re
from collections.abc import Callable
from typing import cast

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap, QStandardItemModel
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSlider,
    QSpinBox,
    QWidget,
)

from mapchat.errors import InputError, MapChatError
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.project import style as styles
from mapchat.project.map_layer import MapLayer
from mapchat.project.ramps import DIVERGING, RAMPS, ramp_channels
from mapchat.project.style import MOST_CLASSES, Breaks, Style, StyleKind
from mapchat.render.surface import Symbol
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog
from mapchat.ui.layers.layer_panel import swatch
from mapchat.ui.workers import Worker

_KINDS: dict[str, StyleKind] = {
    "One colour": "single",
    "By category": "categorised",
    "By number": "graduated",
    "Sized by number": "proportional",
    "Heat map": "heat",
}
_BREAKS: dict[str, Breaks] = {
    "Equal counts": "quantiles",
    "Equal intervals": "equal",
    "Natural breaks": "natural",
    "Manual": "manual",
}
_NO_AMOUNT = re.compile(r"(zip|post|lat|lon|lng|phone)\w*|\w*code|x|y|no|num|number")
_RAMP_ICON = QSize(72, 14)


class StyleDialog(Dialog):
    def __init__(self, parent: QWidget, layer: MapLayer, preview: Callable[[Style], object]) -> None:
        super().__init__(parent, f"Style of {layer.name}")
        self._layer, self._preview = layer, preview
        self.chosen = style = layer.entry.style
        self._picked = style.field  # the user's own choice, which is kept if it suits another kind
        self.worker = Worker(self, "style")
        self.kind, self.field, self.breaks, self.ramp, self.label = (QComboBox() for _ in range(5))
        self.uppers, self.reverse = QLineEdit(), QCheckBox("Re&verse")
        self.largest, self.radius = _pixels(8, style.largest_size), _pixels(4, style.radius)
        self.count, self.thickness, self.classes = QSpinBox(), QDoubleSpinBox(), QListWidget()
        self.opacity, self.fill = QSlider(Qt.Orientation.Horizontal), QSlider(Qt.Orientation.Horizontal)
        self.kind.addItems(list(_KINDS))
        self.kind.setCurrentIndex(list(_KINDS.values()).index(style.kind))
        self.breaks.addItems(list(_BREAKS))
        self.breaks.setCurrentIndex(list(_BREAKS.values()).index(style.breaks))
        self.count.setRange(2, MOST_CLASSES)
        self.count.setValue((style.count or len(style.classes)) if style.kind == "graduated" else 5)
        self.uppers.setText(_bounds_text(style.uppers))
        self.uppers.setPlaceholderText("10, 20, 50")
        self.uppers.setToolTip("The largest number in each class. Larger numbers get a class of their own.")
        self.ramp.setIconSize(_RAMP_ICON)
        for name in RAMPS:
            self.ramp.addItem(_ramp_icon(name), name.capitalize() + " (diverging)" * (name in DIVERGING), name)
        self._picked_ramp = style.ramp  # until there is one, each field gets the ramp that fits it
        self._show_ramp(style.ramp or "viridis")
        self.reverse.setChecked(style.reverse)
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
            self._forbid("Sized by number")
        if not layer.columns:
            self._forbid("By category")
        for slider, share in ((self.opacity, style.opacity), (self.fill, style.fill_opacity)):
            slider.setRange(0, 100)
            slider.setValue(round(share * 100))
            slider.valueChanged.connect(self._adjust)
        self._arrange()
        self.kind.currentIndexChanged.connect(self._change_kind)
        self.breaks.currentIndexChanged.connect(self._start_manual_breaks)
        self.ramp.currentIndexChanged.connect(self._note_ramp)
        self.field.activated.connect(self._note_field)
        for signal in (
            self.kind.currentIndexChanged,
            self.field.currentIndexChanged,
            self.breaks.currentIndexChanged,
            self.count.valueChanged,
            self.ramp.currentIndexChanged,
            self.reverse.toggled,
            self.uppers.textEdited,
        ):
            signal.connect(self._classify)
        for box in (self.thickness, self.largest, self.radius):
            box.valueChanged.connect(self._adjust)
        self.label.currentIndexChanged.connect(self._adjust)
        self.classes.itemActivated.connect(self._recolor)
        self._list_classes()

    def _arrange(self) -> None:
        self._form = QFormLayout()
        size = "&Size" if self._layer.shapes.kind == Kind.POINT else "Line &width"
        rows = {
            "&Draw": self.kind,
            "&Field": self.field,
            "C&lasses": self.count,
            "&Breaks": self.breaks,
            "&Upper bounds": self.uppers,
            "&Colours": self.ramp,
            "": self.reverse,
            size: self.thickness,
            "Lar&gest": self.largest,
            "&Radius": self.radius,
            "F&ill": self.fill,
            "&Opacity": self.opacity,
            "L&abels": self.label,
        }
        for title, widget in rows.items():
            self._form.addRow(title, widget)
        self.classes.setAccessibleName("Colours")
        self.body.addLayout(self._form)
        self._hint = theme.plain_label("", "muted")
        self.body.addWidget(self.classes, 1)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.body.addWidget(self._hint)
        self.resize(400, 600)

    @property
    def _kind(self) -> StyleKind:
        return _KINDS[self.kind.currentText()]

    def _forbid(self, kind: str) -> None:
        cast("QStandardItemModel", self.kind.model()).item(self.kind.findText(kind)).setEnabled(False)

    def _note_field(self) -> None:
        self._picked = self.field.currentData()

    def _note_ramp(self) -> None:
        self._picked_ramp = self.ramp.currentData()

    def _show_ramp(self, name: str) -> None:
        with QSignalBlocker(self.ramp):
            self.ramp.setCurrentIndex(max(self.ramp.findData(name), 0))

    def _change_kind(self) -> None:
        self._picked_ramp = ""
        self._list_fields()

    def _start_manual_breaks(self) -> None:
        """Fills an empty list of manual breaks with the bounds that show now."""
        if _BREAKS[self.breaks.currentText()] == "manual" and not self.uppers.text():
            bounds = (float(f"{entry.upper:.6g}") for entry in self.chosen.classes[:-1] if entry.upper is not None)
            self.uppers.setText(_bounds_text(tuple(bounds)))

    def _list_fields(self) -> None:
        """Lists the fields that suit the style, and selects the one that was picked or else the likeliest."""
        layer, kind = self._layer, self._kind
        takes_any = kind in ("single", "categorised")
        columns = [column for column in layer.columns.values() if takes_any or _has_numbers(column)]
        if takes_any:
            likeliest = next((column for column in columns if column.is_category), layer.data.label_column)
        else:
            likeliest = max(columns, key=lambda column: (column.is_computed, _is_amount(column)), default=None)
        first = next((column.name for column in columns if column.name == self._picked), likeliest and likeliest.name)
        with QSignalBlocker(self.field):
            self.field.clear()
            if kind == "heat":
                self.field.addItem("Each feature counts once", None)
                first = self.chosen.field if self.chosen.kind == "heat" else None
            for column in columns:
                self.field.addItem(layer.title(column.name), column.name)
            self.field.setCurrentIndex(max(self.field.findData(first), 0))

    def _classify(self) -> None:
        kind, column, style = self._kind, self._layer.columns.get(self.field.currentData()), self.chosen
        ramp, reverse, breaks = self._picked_ramp, self.reverse.isChecked(), _BREAKS[self.breaks.currentText()]
        count, bounds = self.count.value(), self.uppers.text()

        def classified() -> Style:
            if kind == "heat":
                return styles.heat(style, column).model_copy(
                    update={"ramp": ramp or styles.HEAT_RAMP, "reverse": reverse}
                )
            if kind == "single" or column is None:
                return styles.single(style)
            if kind == "graduated":
                uppers = _bounds_in(bounds) if breaks == "manual" else ()
                return styles.graduated(style, column, count, breaks, ramp=ramp, reverse=reverse, uppers=uppers)
            return (styles.categorised if kind == "categorised" else styles.proportional)(style, column)

        self.worker.cancel()
        self._show_rows()
        if kind == "single":
            self._use_classes(classified())
        else:
            self.worker.submit(classified, self._use_classes, self._refuse)

    def _use_classes(self, classified: Style) -> None:
        """The other controls may have moved meanwhile, so they are read again."""
        if classified.kind == "heat" and self.chosen.kind != "heat":
            with QSignalBlocker(self.label):
                self.label.setCurrentIndex(0)
        self.chosen = classified
        self._show_ramp(classified.ramp)
        with QSignalBlocker(self.fill):
            self.fill.setValue(round(classified.fill_opacity * 100))
        self._adjust()

    def _refuse(self, error: MapChatError) -> None:
        self.show_problem(str(error) if self._form.isRowVisible(self.uppers) else f"{error} Choose another field.")

    def _adjust(self) -> None:
        changes = {
            "size": self.thickness.value(),
            "largest_size": float(self.largest.value()),
            "radius": float(self.radius.value()),
            "opacity": self.opacity.value() / 100,
            "fill_opacity": self.fill.value() / 100,
            "label_field": self.label.currentData(),
        }
        self._use(self.chosen.model_copy(update=changes))

    def _recolor(self, item: QListWidgetItem) -> None:
        style, row = self.chosen, self.classes.row(item)
        is_class = row < len(style.classes) and style.kind != "proportional"
        color = QColorDialog.getColor(QColor(style.classes[row].color if is_class else style.color), self)
        if color.isValid():
            classes = tuple(
                entry.model_copy(update={"color": color.name()}) if n == row else entry
                for n, entry in enumerate(style.classes)
            )
            self._use(style.model_copy(update={"classes": classes} if is_class else {"color": color.name()}))

    def _use(self, style: Style) -> None:
        self.chosen = style
        self.show_problem("")
        self._list_classes()
        self._preview(style)

    def _show_rows(self) -> None:
        kind, is_manual = self._kind, _BREAKS[self.breaks.currentText()] == "manual"
        has_own_size = kind in ("proportional", "heat")
        for widget, shown in (
            (self.field, kind != "single"),
            (self.count, kind == "graduated" and not is_manual),
            (self.breaks, kind == "graduated"),
            (self.uppers, kind == "graduated" and is_manual),
            (self.ramp, kind in ("graduated", "heat")),
            (self.reverse, kind in ("graduated", "heat")),
            (self.thickness, not has_own_size),
            (self.largest, kind == "proportional"),
            (self.radius, kind == "heat"),
            (self.fill, self._layer.shapes.kind == Kind.POLYGON and not has_own_size),
        ):
            self._form.setRowVisible(widget, shown)
        self.classes.setVisible(kind != "heat")
        self._hint.setText(
            "The colours run from sparse to the densest spot in view. A field weights each feature by its number."
            if kind == "heat"
            else "Double-click a colour to change it."
        )

    def _list_classes(self) -> None:
        self._show_rows()
        style, kind = self.chosen, self._layer.shapes.kind
        other, *symbols = Symbol.all_of(style, kind)
        if style.kind == "proportional":
            rows = [("All features", swatch(Kind.LINE if kind == Kind.LINE else Kind.POINT, symbols[0]))]
        else:
            labels = [*(entry.label for entry in style.classes), "Other, or no value" if symbols else "All features"]
            rows = [(label, swatch(kind, symbol)) for label, symbol in zip(labels, [*symbols, other], strict=True)]
        self.classes.clear()
        for label, icon in rows:
            self.classes.addItem(QListWidgetItem(icon, label))


def _pixels(least: int, value: float) -> QSpinBox:
    box = QSpinBox()
    box.setRange(least, 100)
    box.setSingleStep(2)
    box.setSuffix(" px")
    box.setValue(round(value))
    return box


def _ramp_icon(name: str) -> QIcon:
    width = _RAMP_ICON.width()
    row = ramp_channels(name, np.linspace(0, 1, width)).tobytes()
    return QIcon(QPixmap.fromImage(QImage(row, width, 1, QImage.Format.Format_RGB888).scaled(_RAMP_ICON * 2)))


def _bounds_text(bounds: tuple[float, ...]) -> str:
    return ", ".join(f"{bound:.12g}" for bound in bounds)


def _bounds_in(text: str) -> list[float]:
    """The numbers in a list such as "500, 1,000, 2500". Raises InputError."""
    bounds = []
    for part in filter(None, re.split(r"[;\s]+|,(?!\d{3}\b)", text.replace("−", "-"))):
        is_grouped = re.fullmatch(r"-?\d{1,3}(,000)+|-?\d{1,2}(,\d{3})+", part) or "," not in part
        try:
            bounds += [float(each) for each in ([part.replace(",", "")] if is_grouped else part.split(","))]
        except ValueError:
            raise InputError(f"“{part}” is not a number. Give the bounds as a list, such as 10, 20, 50.") from None
    return bounds


def _is_amount(column: Column) -> bool:
    """Whether more of it means something, as it does not for a postcode or a latitude."""
    return not (
        column.is_identifier or column.values.is_code or any(map(_NO_AMOUNT.fullmatch, name_words(column.name)))
    )


def _has_numbers(column: Column) -> bool:
    return column.numbers is not None and not column.empty
