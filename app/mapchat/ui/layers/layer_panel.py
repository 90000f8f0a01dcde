"""The list of layers, with each one's legend beneath it."""

from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QDropEvent, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from mapchat.geo.shapes import Kind
from mapchat.project.map_layer import MapLayer
from mapchat.render.decorations import draw_swatch, legend_entries
from mapchat.render.surface import Symbol
from mapchat.ui import theme

_ID = Qt.ItemDataRole.UserRole
_LAYER_FLAGS = (
    Qt.ItemFlag.ItemIsEnabled
    | Qt.ItemFlag.ItemIsSelectable
    | Qt.ItemFlag.ItemIsUserCheckable
    | Qt.ItemFlag.ItemIsDragEnabled
    | Qt.ItemFlag.ItemIsEditable
)


def swatch(kind: Kind, symbol: Symbol) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    draw_swatch(painter, QRectF(0, 0, 16, 16), kind, symbol)
    painter.end()
    return QIcon(pixmap)


class LayerPanel(QTreeWidget):
    visibility_changed = Signal(str, bool)
    renamed = Signal(str, str)
    reordered = Signal(list)
    table_opened = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("layers")
        self.setAccessibleName("Layers")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setIndentation(16)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setExpandsOnDoubleClick(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._layers: tuple[MapLayer, ...] = ()
        # An item must not be rebuilt while its own change is being reported.
        self._changed: list[tuple[str, str, bool]] = []
        self.itemChanged.connect(self._note_change)
        self.itemDoubleClicked.connect(self._open_table)

    @property
    def current_id(self) -> str | None:
        item = self.currentItem()
        return (item.parent() or item).data(0, _ID) if item else None

    def _items(self) -> list[QTreeWidgetItem]:
        return [item for n in range(self.topLevelItemCount()) if (item := self.topLevelItem(n))]

    def set_current(self, layer_id: str | None) -> None:
        for item in self._items():
            if item.data(0, _ID) == layer_id:
                self.setCurrentItem(item)

    def show_layers(self, layers: tuple[MapLayer, ...], *, force: bool = False) -> None:
        if layers == self._layers and not force:
            return
        current, folded = (
            self.current_id,
            {item.data(0, _ID) for item in self._items() if item.childCount() and not item.isExpanded()},
        )
        self._layers = layers
        self.clear()
        self.addTopLevelItems([self._item(layer) for layer in layers])
        for item in self._items():
            item.setExpanded(item.data(0, _ID) not in folded)
        self.set_current(current if any(layer.id == current for layer in layers) else layers[0].id if layers else None)

    def rename_current(self) -> None:
        if item := self.currentItem():
            self.editItem(item.parent() or item, 0)

    @staticmethod
    def _item(layer: MapLayer) -> QTreeWidgetItem:
        item = QTreeWidgetItem([layer.name, "missing" if layer.problem else f"{len(layer.data):,}"])
        item.setData(0, _ID, layer.id)
        item.setFlags(_LAYER_FLAGS)
        item.setCheckState(0, Qt.CheckState.Checked if layer.visible else Qt.CheckState.Unchecked)
        item.setForeground(1, QColor(theme.muted()))
        item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        entries = legend_entries(layer)
        first = entries[0][1] if entries else Symbol.all_of(layer.entry.style)[0]
        item.setIcon(0, theme.icon("table") if layer.data.is_table else swatch(layer.shapes.kind, first))
        remarks = layer.remarks
        if remarks or layer.entry.private:
            item.setIcon(1, theme.icon("warning" if remarks else "private"))
        for column in (0, 1):
            item.setToolTip(
                column,
                theme.tooltip("\n".join([layer.name, layer.entry.source.path.name, layer.data.summary, *remarks])),
            )
        for label, symbol in entries:
            child = QTreeWidgetItem(item, [label])
            child.setIcon(0, swatch(layer.shapes.kind, symbol))
            child.setToolTip(0, theme.tooltip(label))
            child.setFlags(Qt.ItemFlag.ItemIsEnabled)
        return item

    def _open_table(self) -> None:
        if any(layer.id == self.current_id and layer.data.is_table for layer in self._layers):
            self.table_opened.emit()

    def _note_change(self, item: QTreeWidgetItem) -> None:
        self._changed.append((item.data(0, _ID), item.text(0), item.checkState(0) == Qt.CheckState.Checked))
        QTimer.singleShot(0, self, self._report_changes)

    def _report_changes(self) -> None:
        changes, self._changed = self._changed, []
        for layer_id, name, visible in changes:
            layer = next((layer for layer in self._layers if layer.id == layer_id), None)
            if layer and visible != layer.visible:
                self.visibility_changed.emit(layer_id, visible)
            if layer and name != layer.name:
                self.renamed.emit(layer_id, name)

    def dropEvent(self, event: QDropEvent) -> None:
        super().dropEvent(event)
        QTimer.singleShot(0, self, self._report_order)

    def _report_order(self) -> None:
        self.reordered.emit([item.data(0, _ID) for item in self._items()])
        self.show_layers(self._layers, force=True)  # a table that was dragged above a layer goes back
