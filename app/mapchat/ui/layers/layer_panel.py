"""The list of layers, with each one's legend beneath it."""

from datetime import UTC, datetime

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QDropEvent, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from mapchat.geo.shapes import Kind
from mapchat.project.map_layer import NOT_YET_RUN, MapLayer
from mapchat.render.legend import Entry, Gradient, NestedSizes, Swatch, draw_swatch, legend_entries
from mapchat.render.surface import Symbol
from mapchat.ui import theme

_ID = Qt.ItemDataRole.UserRole
_KEY = Qt.ItemDataRole.UserRole + 1  # a legend's entry that paints itself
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


def _layer_icon(layer: MapLayer, entries: list[Entry]) -> QIcon:
    if layer.data.is_table:
        return theme.icon("table")
    kind = layer.shapes.kind
    match entries:
        case [Gradient(colors), *_]:
            warm, hot = (QColor(*colors[len(colors) * third // 4][:3]).name() for third in (1, 3))
            return swatch(Kind.POINT, Symbol(hot, warm, 1, marker_size=1))
        case [NestedSizes(samples), *_]:
            return swatch(Kind.POINT, samples[0][1])
        case [Swatch(symbol=symbol), *_]:
            return swatch(kind, symbol)
    return swatch(kind, Symbol.all_of(layer.entry.style, kind)[0])


def _age(layer: MapLayer) -> str:
    """The age of a copy from a server, once it is a day old; else "". The tooltip has the date."""
    remote = layer.entry.source.remote
    days = (datetime.now(UTC) - remote.fetched).days if remote and remote.fetched else 0
    return f"{days:,} d old · " if days > 0 else ""


class _KeyDelegate(QStyledItemDelegate):
    """Paints the sizes and gradients of legends, which are no icon with a text."""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        key: Entry | None = index.data(_KEY)
        return key.size(option.font).toSize() if key else super().sizeHint(option, index)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        if (key := index.data(_KEY)) is None:
            super().paint(painter, option, index)
            return
        painter.save()
        painter.setFont(option.font)
        painter.setPen(option.palette.text().color())
        key.paint(painter, QRectF(option.rect).adjusted(4, 0, -4, 0))
        painter.restore()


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
        self.setMinimumWidth(200)  # less leaves no room for a name beside its count
        self.setItemDelegateForColumn(0, _KeyDelegate(self))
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
            for child in filter(None, map(item.child, range(item.childCount()))):
                child.setFirstColumnSpanned(True)
        self.set_current(current if any(layer.id == current for layer in layers) else layers[0].id if layers else None)

    def rename_current(self) -> None:
        if item := self.currentItem():
            self.editItem(item.parent() or item, 0)

    @staticmethod
    def _item(layer: MapLayer) -> QTreeWidgetItem:
        count = "live · " * layer.is_live + _age(layer) + f"{len(layer.data):,}"
        count = "server" if layer.data.on_server else count
        state = "…" if layer.problem == NOT_YET_RUN else "failed" if layer.is_live else "missing"
        item = QTreeWidgetItem([layer.name, state if layer.problem else count])
        item.setData(0, _ID, layer.id)
        item.setFlags(_LAYER_FLAGS)
        item.setCheckState(0, Qt.CheckState.Checked if layer.visible else Qt.CheckState.Unchecked)
        item.setForeground(1, QColor(theme.muted()))
        item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        entries, remarks = legend_entries(layer), layer.remarks
        item.setIcon(0, _layer_icon(layer, entries))
        if remarks or layer.entry.private:
            item.setIcon(1, theme.icon("warning" if remarks else "private"))
        if layer.is_live:
            font = item.font(0)
            font.setItalic(True)
            item.setFont(0, font)
        live = ["Live: it is worked out again when its sources change."] * layer.is_live
        size = [f"{len(layer.data):,} rows"] * layer.data.on_server
        about = theme.tooltip("\n".join([layer.name, layer.provenance, *live, *size, layer.data.summary, *remarks]))
        for column in (0, 1):
            item.setToolTip(column, about)
        for entry in entries:
            child = QTreeWidgetItem(item, [entry.text])
            if isinstance(entry, Swatch):
                child.setIcon(0, swatch(entry.kind, entry.symbol))
            else:
                child.setData(0, _KEY, entry)
            child.setToolTip(0, theme.tooltip(entry.text))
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
