"""How a line layer is read as streets: what was recognised, and the analyst's changes to it."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from mapchat.geo.text import and_list, counted, one_line, shortened
from mapchat.project import street_words, streets
from mapchat.project.map_layer import MapLayer
from mapchat.project.street_words import KMH_PER_MPH, Direction
from mapchat.project.streets import StreetSettings
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog
from mapchat.ui.workers import Worker

_HEADERS = ("Class", "Lines", "Driving speed", "Walkers", "Cars")
_SPEED = 2
_CLOSED = {3: "closed_to_walkers", 4: "closed_to_cars"}
_HINT = "A class's speed is used where the speed field has no value. Untick a class to close it."
_UNSPLIT = "Many of these lines cross without meeting, so a trip cannot turn there. Tick the box below to split them."
_WAYS = {
    Direction.FORWARD: "one-way as drawn",
    Direction.BACKWARD: "one-way the other way",
    Direction.CLOSED: "closed to cars",
    Direction.UNKNOWN: "not understood and so two-way",
}


class StreetsDialog(Dialog):
    def __init__(self, parent: QWidget, layer: MapLayer) -> None:
        super().__init__(parent, f"Streets of {layer.name}")
        self._layer, self._recognised, self._settings = layer, streets.recognised(layer), streets.settings_of(layer)
        self._as_opened = self._settings
        self.oneway_field = self._field_picker("oneway_field")
        self.speed_field = self._field_picker("speed_field")
        self.class_field = self._field_picker("class_field")
        self.unit = QComboBox()
        self.unit.addItems(["km/h", "mph"])
        self.unit.currentTextChanged.connect(lambda unit: self._refit(speed_unit=unit))
        self.default_speed, self.walking_speed = _SpeedBox(), _SpeedBox()
        self.default_speed.valueChanged.connect(lambda speed: self._change(default_speed=speed * self._kmh_per_unit))
        self.walking_speed.valueChanged.connect(lambda speed: self._change(walking_speed=speed * self._kmh_per_unit))
        self.longest_hop = QDoubleSpinBox(minimum=1, maximum=100_000, decimals=0, singleStep=50, suffix=" m")
        self.longest_hop.setToolTip("A place that is farther from any street counts as unreachable")
        self.longest_hop.valueChanged.connect(lambda metres: self._change(longest_hop_m=metres))
        self.split_lines = QCheckBox("Split lines where they c&ross, except bridges, tunnels and motorways")
        self.split_lines.toggled.connect(lambda on: self._change(split_at_crossings=on))
        self.findings, self.unsplit = theme.plain_label(name="muted"), theme.plain_label(_UNSPLIT, "notice")
        self.unsplit.hide()
        self.table = self._new_table()
        self.restore = self.buttons.addButton(QDialogButtonBox.StandardButton.RestoreDefaults)
        self.restore.setToolTip("Go back to what was recognised in the layer")
        self.restore.clicked.connect(lambda: self._refit(**dict(self._recognised)))
        self._arrange()
        self._show()
        Worker(self, "crossings").submit(partial(_looks_unsplit, layer), self.unsplit.setVisible, self.report)

    @property
    def settings(self) -> StreetSettings | None:
        """The settings to store. None leaves all to be recognised, now and when the file changes."""
        if self._settings == self._recognised:
            return None
        return self._layer.entry.streets if self._settings == self._as_opened else self._settings

    @property
    def _kmh_per_unit(self) -> float:
        return KMH_PER_MPH if self._settings.speed_unit == "mph" else 1

    def _arrange(self) -> None:
        fields = {"&One-way field": self.oneway_field, "&Speed field": self.speed_field, "Speed &unit": self.unit}
        figures = {
            "&Driving speed with no class": self.default_speed,
            "&Walking speed": self.walking_speed,
            "&Farthest from a street": self.longest_hop,
        }
        self.body.addLayout(_form(fields | {"&Class field": self.class_field}))
        for widget in (self.findings, self.table, theme.plain_label(_HINT, "muted")):
            self.body.addWidget(widget)
        self.body.addLayout(_form(figures))
        self.body.addWidget(self.unsplit)
        self.body.addWidget(self.split_lines)
        self.resize(600, 640)

    def _field_picker(self, setting: str) -> QComboBox:
        picker = QComboBox()
        picker.addItem("None")
        for name in self._layer.columns:
            picker.addItem(shortened(one_line(self._layer.title(name)), 60), name)
        picker.currentIndexChanged.connect(lambda _: self._choose(setting, picker.currentData()))
        return picker

    def _new_table(self) -> QTableWidget:
        table = QTableWidget(0, len(_HEADERS))
        table.setAccessibleName("Road classes")
        table.setHorizontalHeaderLabels(_HEADERS)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().hide()
        table.setTabKeyNavigation(False)
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.itemChanged.connect(self._open_or_close)
        return table

    def _choose(self, setting: str, field: str | None) -> None:
        if setting == "speed_field" and field:
            self._change(speed_unit=streets.speed_unit(self._layer.columns[field], self._layer))
        if setting == "class_field":
            self._change(class_speeds={}, closed_to_walkers=(), closed_to_cars=())
        self._refit(**{setting: field})

    def _change(self, **changes: object) -> None:
        self._settings = self._settings.model_copy(update=changes)

    def _refit(self, **changes: object) -> None:
        self._settings = streets.fitted(self._settings.model_copy(update=changes), self._layer)
        self._show()

    def _set_speed(self, value: str, speed: float) -> None:
        self._change(class_speeds=self._settings.class_speeds | {value: speed * self._kmh_per_unit})

    def _open_or_close(self, cell: QTableWidgetItem) -> None:
        ticks = ((value, self.table.item(row, cell.column())) for row, value in enumerate(self._settings.class_speeds))
        closed = tuple(value for value, tick in ticks if tick and tick.checkState() == Qt.CheckState.Unchecked)
        self._change(**{_CLOSED[cell.column()]: closed})

    def _show(self) -> None:
        """Widgets round what they show, so they must not write it back."""
        settings = self._settings
        for setting in ("oneway_field", "speed_field", "class_field"):
            with QSignalBlocker(picker := getattr(self, setting)):
                picker.setCurrentIndex(max(picker.findData(getattr(settings, setting)), 0))
        with QSignalBlocker(self.unit), QSignalBlocker(self.longest_hop), QSignalBlocker(self.table):
            self.unit.setCurrentText(settings.speed_unit)
            self.longest_hop.setValue(settings.longest_hop_m)
            self._show_classes()
        self._show_speed(self.default_speed, settings.default_speed)
        self._show_speed(self.walking_speed, settings.walking_speed)
        self.split_lines.setChecked(settings.split_at_crossings)
        self.findings.setText(_findings(self._layer, settings))

    def _show_speed(self, box: QDoubleSpinBox, kmh: float) -> None:
        with QSignalBlocker(box):
            box.setSuffix(f" {self._settings.speed_unit}")
            box.setValue(kmh / self._kmh_per_unit)

    def _show_classes(self) -> None:
        settings = self._settings
        self.table.setRowCount(0)
        self.table.setRowCount(len(settings.class_speeds))
        column = self._layer.columns.get(settings.class_field or "")
        counts = street_words.class_counts(column) if column else {}
        for row, (value, kmh) in enumerate(settings.class_speeds.items()):
            self.table.setItem(row, 0, QTableWidgetItem(shortened(value, 100)))
            self.table.setItem(row, 1, count := QTableWidgetItem(f"{counts[value]:,}"))
            count.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self._show_speed(box := _SpeedBox(), kmh)
            box.setAccessibleName(f"Driving speed on {value}")
            box.valueChanged.connect(partial(self._set_speed, value))
            self.table.setCellWidget(row, _SPEED, box)
            for at, setting in _CLOSED.items():
                self.table.setItem(row, at, tick := QTableWidgetItem())
                tick.setCheckState(
                    Qt.CheckState.Unchecked if value in getattr(settings, setting) else Qt.CheckState.Checked
                )


class _SpeedBox(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__(minimum=0.5, maximum=300, decimals=1)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling through the classes must not change the speeds that pass under the pointer."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


def _form(rows: Mapping[str, QWidget]) -> QFormLayout:
    form = QFormLayout()
    for title, widget in rows.items():
        widget.setAccessibleName(title.replace("&", ""))
        form.addRow(title, widget)
    return form


def _findings(layer: MapLayer, settings: StreetSettings) -> str:
    """What the chosen fields say, so that a wrong choice shows at once."""
    found = []
    if oneway := layer.columns.get(settings.oneway_field or ""):
        counts = np.bincount(street_words.directions(oneway), minlength=len(Direction))
        found += [f"{counts[way]:,} {words}" for way, words in _WAYS.items() if counts[way]] or ["none one-way"]
    if speed := layer.columns.get(settings.speed_field or ""):
        found.append(f"{np.isfinite(street_words.speeds(speed)[0]).sum():,} with a speed")
    return f"{counted(len(layer.data), 'line')}{': ' * bool(found)}{and_list(found)}."


def _looks_unsplit(layer: MapLayer) -> bool:
    from mapchat.engine.streets import network_of  # the window starts without the engine

    return network_of(layer, "walking").looks_unsplit
