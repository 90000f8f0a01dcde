"""Shows a line or an outline that is being clicked out, on a clear sheet over the map."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from mapchat.ui.map.canvas import MapCanvas
from mapchat.workspace.sketches import Position

INK = "#0B66A8"
_INK, _WASH = QColor(INK), QColor(11, 102, 168, 40)
_HINT = QColor(32, 38, 46, 215)
_PADDING, _MARGIN = 7, 10
_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignCenter


@dataclass(frozen=True)
class Sketch:
    corners: Sequence[Position] = ()
    path: Sequence[Position] = ()  # through the corners, and on to the pointer
    is_closed: bool = False
    figure: str = ""
    figure_at: Position = (0, 0)
    hint: str = ""


class SketchOverlay(QWidget):
    def __init__(self, canvas: MapCanvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.sketch = Sketch()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def display(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.setAccessibleName(sketch.figure)
        self.setAccessibleDescription(sketch.hint)
        self.setGeometry(self._canvas.rect())
        self.show()
        self.update()

    def pixels(self, positions: Sequence[Position]) -> list[QPointF]:
        """All on the copy of the world that is nearest to the view, so that no line jumps across the screen."""
        if not positions:
            return []
        viewport, longitudes = self._canvas.viewport, [x for x, _ in self.sketch.path or positions]
        shift = 360 * round((viewport.x - (min(longitudes) + max(longitudes)) / 2) / 360) - viewport.left
        return [QPointF((x + shift) * viewport.scale, viewport.pixel(x, y)[1]) for x, y in positions]

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, sketch = QPainter(self), self.sketch
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        path = QPolygonF(self.pixels(sketch.path))
        if sketch.is_closed:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_WASH)
            painter.drawPolygon(path, Qt.FillRule.WindingFill)
        for color, width in ((QColor("white"), 4.5), (_INK, 2)):
            painter.setPen(QPen(color, width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
            painter.drawPolyline(path)
        painter.setBrush(QColor("white"))
        for corner in self.pixels(sketch.corners):
            painter.drawEllipse(corner, 3.5, 3.5)
        size = self._size_of(painter, sketch.hint)
        self._draw_tag(painter, QRectF(QPointF((self.width() - size.width()) / 2, _MARGIN), size), sketch.hint, _HINT)
        if sketch.figure:
            self._draw_figure(painter)
        painter.end()

    def _draw_figure(self, painter: QPainter) -> None:
        """Above the point, since a feature's name appears below the pointer."""
        font = painter.font()
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        size, (at,) = self._size_of(painter, self.sketch.figure), self.pixels([self.sketch.figure_at])
        left = max(min(at.x() + _MARGIN, self.width() - size.width()), 0)
        top = max(min(at.y() - _MARGIN - size.height(), self.height() - size.height()), 0)
        self._draw_tag(painter, QRectF(QPointF(left, top), size), self.sketch.figure, _INK)

    def _size_of(self, painter: QPainter, text: str) -> QSizeF:
        room = QRectF(0, 0, self.width() - 2 * (_MARGIN + _PADDING), self.height())
        return painter.boundingRect(room, _WRAPPED, text).size() + QSizeF(2 * _PADDING, _PADDING)

    @staticmethod
    def _draw_tag(painter: QPainter, box: QRectF, text: str, color: QColor) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color)
        painter.drawRoundedRect(box, 5, 5)
        painter.setPen(QColor("white"))
        painter.drawText(box.adjusted(_PADDING - 1, 0, 1 - _PADDING, 0), _WRAPPED, text)
