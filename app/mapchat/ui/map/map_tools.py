"""What a drag on the map does."""

from typing import TYPE_CHECKING, Protocol

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

if TYPE_CHECKING:
    from mapchat.ui.map.canvas import MapCanvas


class Drag(Protocol):
    def move(self, canvas: "MapCanvas", to: QPointF) -> None: ...
    def finish(self, canvas: "MapCanvas") -> None: ...
    def paint(self, painter: QPainter) -> None: ...


class Pan:
    def __init__(self, start: QPointF) -> None:
        self._last = start

    def move(self, canvas: "MapCanvas", to: QPointF) -> None:
        canvas.setCursor(Qt.CursorShape.ClosedHandCursor)
        step, self._last = to - self._last, to
        canvas.set_viewport(canvas.viewport.panned(step.x(), step.y()))

    def finish(self, canvas: "MapCanvas") -> None:
        """The map has moved already."""

    def paint(self, painter: QPainter) -> None:
        """The map itself shows the drag."""


class SelectBox:
    def __init__(self, start: QPointF, *, adding: bool) -> None:
        self._start, self._box, self._adding = start, QRectF(start, start), adding

    def move(self, canvas: "MapCanvas", to: QPointF) -> None:
        self._box = QRectF(self._start, to).normalized()
        canvas.update()

    def finish(self, canvas: "MapCanvas") -> None:
        box = self._box.adjusted(-0.5, -0.5, 0.5, 0.5)
        canvas.box_dragged.emit(canvas.viewport.view_of(box.left(), box.top(), box.right(), box.bottom()), self._adding)

    def paint(self, painter: QPainter) -> None:
        painter.setPen(QPen(QColor("#0B66A8"), 1.5))
        painter.setBrush(QColor(11, 102, 168, 36))
        painter.drawRect(self._box)
