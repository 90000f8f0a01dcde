"""An answer's chart on its card. A bar can be chosen with the mouse, or with the arrow keys and Enter."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from mapchat.render.charts import Bar, Chart, Place
from mapchat.ui import theme

_MOST_SPOKEN = 60
_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}
_KINDS = {"bars": "Bar chart", "columns": "Column chart", "histogram": "Histogram"}


class ChartView(QWidget):
    chosen = Signal(object)  # a Place, or None for the whole answer again

    def __init__(self, chart: Chart, parent: QWidget) -> None:
        super().__init__(parent)
        self.chart = chart
        self.marked: Place | None = None
        self._current: Place | None = None  # that the keys have reached
        self._laid_out: tuple[int, list[Bar]] = (-1, [])
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(": ".join(filter(None, (_KINDS[chart.data.kind], chart.data.title))))
        self.setAccessibleDescription("; ".join(chart.describe(bar.place) for bar in self.bars[:_MOST_SPOKEN]))

    @property
    def bars(self) -> list[Bar]:
        if self._laid_out[0] != self.width():
            self._laid_out = (self.width(), self.chart.bars(QRectF(self.rect())))
        return self._laid_out[1]

    def heightForWidth(self, width: int) -> int:
        return round(self.chart.height(width))

    def sizeHint(self) -> QSize:
        return QSize(self.width(), self.heightForWidth(self.width()))

    def mark(self, place: Place | None) -> None:
        self.marked = place
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, ink = QPainter(self), self.palette().text().color()
        self.chart.draw(painter, QRectF(self.rect()), ink, self.marked)
        if self.hasFocus() and (bar := next((bar for bar in self.bars if bar.place == self._current), None)):
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DotLine))
            painter.drawRect(bar.reach.adjusted(0, 0, -1, -1))
        painter.end()

    def _at(self, point: QPointF) -> Place | None:
        return next((bar.place for bar in self.bars if bar.reach.contains(point)), None)

    def _choose(self, place: Place | None) -> None:
        if place or self.marked:
            self.mark(None if place == self.marked else place)
            self.chosen.emit(self.marked)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._at(event.position())
        self.setToolTip(theme.tooltip(self.chart.describe(place) if place else ""))
        self.setCursor(Qt.CursorShape.PointingHandCursor if place else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._choose(self._at(event.position()))

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._current = self._current or next((bar.place for bar in self.bars), None)
        super().focusInEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, places = Qt.Key(event.key()), [bar.place for bar in self.bars]
        if key in _STEPS and places:
            at = places.index(self._current) + _STEPS[key] if self._current in places else 0
            self._current = places[min(max(at, 0), len(places) - 1)]
            self.setAccessibleDescription(self.chart.describe(self._current))
            self.update()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose(self._current)
        else:
            super().keyPressEvent(event)
