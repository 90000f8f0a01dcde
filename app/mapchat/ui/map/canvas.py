"""The map on screen. Frames are drawn on a worker; until one arrives, the last is shown moved and scaled."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from mapchat.geo.view import WORLD, View
from mapchat.project.snapshot import Snapshot
from mapchat.render import backdrop, decorations
from mapchat.render.legend import Entry, legend_of
from mapchat.render.renderer import Picture, Renderer
from mapchat.render.served import Extract, with_extracts
from mapchat.render.viewport import Viewport
from mapchat.ui.map.map_tools import Drag, Pan, SelectBox
from mapchat.ui.workers import Worker

_PICK_RADIUS_PX = 6
_ZOOM_PER_NOTCH = 1.4
_PAN_KEYS = {Qt.Key.Key_Left: (1, 0), Qt.Key.Key_Right: (-1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_ZOOM_KEYS = {
    Qt.Key.Key_Plus: 2,
    Qt.Key.Key_Equal: 2,
    Qt.Key.Key_PageUp: 2,
    Qt.Key.Key_Minus: 0.5,
    Qt.Key.Key_PageDown: 0.5,
}
_ADDING = Qt.KeyboardModifier.ControlModifier


class MapCanvas(QWidget):
    viewport_changed = Signal()
    frame_shown = Signal()
    about_to_jump = Signal()
    clicked = Signal(QPointF, bool)  # where, and whether to add to the selection
    box_dragged = Signal(object, bool)  # a View
    pointer_moved = Signal(QPointF)
    pointer_left = Signal()
    escaped = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Map")
        self.setAccessibleDescription("Arrow keys pan, plus and minus zoom, and Enter selects what is at the centre.")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setMinimumSize(240, 200)
        self.drags_select = False
        self.renderer = Renderer()
        self.worker = Worker(self, "render")
        self.picture = Picture(Snapshot(), Viewport.fitting(WORLD, self.width(), self.height()))
        self.frame: tuple[QImage, Picture] | None = None
        self.legend: list[list[Entry]] = []  # of that frame
        self.extracts: Mapping[str, Extract] = {}  # of the layers on servers, by id
        self.shows_legend = True
        self._fitted: View | None = WORLD  # kept in full view as the canvas is resized, until the user moves
        self._drawing = False  # whether frames are wanted yet
        self._pressed: QPointF | None = None
        self._drag: Drag | None = None
        self._redraw = QTimer(self, singleShot=True, interval=0)
        self._redraw.timeout.connect(self._request_frame)

    @property
    def viewport(self) -> Viewport:
        return self.picture.viewport

    @property
    def is_current(self) -> bool:
        return self.frame is not None and self.frame[1] is self.picture

    def change(self, **changes: object) -> None:
        """Change what the picture shows."""
        self._drawing = True
        self.picture = replace(self.picture, **changes)  # type: ignore[arg-type]
        self._redraw.start()
        self.update()

    def show_view(self, view: View) -> None:
        self.about_to_jump.emit()
        self._fit(view)

    def _fit(self, view: View) -> None:
        self.set_viewport(Viewport.fitting(view, self.width(), self.height(), self.devicePixelRatioF()))
        self._fitted = view

    def set_viewport(self, viewport: Viewport) -> None:
        self._fitted = None
        self.picture = replace(self.picture, viewport=viewport)
        self._redraw.start()
        self.update()
        self.viewport_changed.emit()

    def toggle_legend(self) -> None:
        self.shows_legend = not self.shows_legend
        self.update()

    def zoom_by(self, factor: float) -> None:
        self.set_viewport(self.viewport.zoomed(factor, self.width() / 2, self.height() / 2))

    def spot_at(self, point: QPointF) -> View:
        x, y, reach = point.x(), point.y(), _PICK_RADIUS_PX
        return self.viewport.view_of(x - reach, y - reach, x + reach, y + reach)

    def _request_frame(self) -> None:
        # During a drag a frame is left to finish; cancelling each for the next would never show one.
        if self._drawing and not self.is_current and not (self._drag and self.worker.busy):
            self.worker.replace(
                partial(self._draw, self.picture, self.extracts), partial(self._show_frame, self.picture)
            )

    def _draw(self, picture: Picture, extracts: Mapping[str, Extract]) -> tuple[QImage, list[list[Entry]]]:
        """The frame and its legend. It runs on the worker, since a legend needs every row's class."""
        picture = with_extracts(picture, extracts)
        return self.renderer.frame(picture), legend_of(picture, plain_layers=False)

    def _show_frame(self, picture: Picture, drawn: tuple[QImage, list[list[Entry]]]) -> None:
        image, self.legend = drawn
        self.frame = (image, picture)
        self.frame_shown.emit()
        self._redraw.start()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, now = QPainter(self), self.viewport
        painter.fillRect(self.rect(), backdrop.sea_color(now))
        if self.frame:
            image, then = self.frame[0], self.frame[1].viewport
            growth = now.scale / then.scale
            left = ((then.x - now.x + 180) % 360 - 180) * now.scale + (now.width - then.width * growth) / 2
            if 1 / 64 < growth < 64:
                size = image.deviceIndependentSize() * growth
                painter.drawImage(QRectF(QPointF(left, (now.top - then.top) * now.scale), size), image)
        if pin := self.picture.snapshot.pin:
            decorations.draw_pin(painter, *now.pixel(*pin))
        if self._drag:
            self._drag.paint(painter)
        if self.frame and self.shows_legend:
            decorations.draw_legend_entries(painter, now, self.legend)
        decorations.draw_scale_bar(painter, now, self.picture.snapshot.units)
        decorations.draw_credits(painter, now, self.picture.credits)
        painter.end()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self._refit()
        elif event.type() == QEvent.Type.Leave:
            self.pointer_left.emit()
        return super().event(event)

    def _refit(self) -> None:
        if self._fitted:
            self._fit(self._fitted)
        else:
            self.set_viewport(
                replace(
                    self.viewport, width=self.width(), height=self.height(), ratio=self.devicePixelRatioF()
                ).limited()
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton):
            self._pressed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if (
            self._pressed is not None
            and not self._drag
            and (at - self._pressed).manhattanLength() >= QApplication.startDragDistance() / 2
        ):
            shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            adding = bool(event.modifiers() & _ADDING)
            selects = (self.drags_select or shifted or adding) and not event.buttons() & Qt.MouseButton.MiddleButton
            self._drag = SelectBox(self._pressed, adding=adding) if selects else Pan(self._pressed)
        if self._drag:
            self._drag.move(self, at)
        else:
            self.pointer_moved.emit(at)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, pressed, self._drag, self._pressed = self._drag, self._pressed, None, None
        if drag:
            drag.move(self, event.position())
            drag.finish(self)
        elif pressed is not None and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(event.position(), bool(event.modifiers() & (_ADDING | Qt.KeyboardModifier.ShiftModifier)))
        self.set_select_mode(self.drags_select)
        self._redraw.start()
        self.update()

    def set_select_mode(self, on: bool) -> None:
        self.drags_select = on
        self.setCursor(Qt.CursorShape.CrossCursor if on else Qt.CursorShape.ArrowCursor)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.set_viewport(self.viewport.zoomed(2, event.position().x(), event.position().y()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = _ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)
        self.set_viewport(self.viewport.zoomed(factor, event.position().x(), event.position().y()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _PAN_KEYS:
            right, down = _PAN_KEYS[key]
            self.set_viewport(self.viewport.panned(right * self.width() / 6, down * self.height() / 6))
        elif key in _ZOOM_KEYS:
            self.zoom_by(_ZOOM_KEYS[key])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.clicked.emit(QRectF(self.rect()).center(), bool(event.modifiers() & _ADDING))
        elif key == Qt.Key.Key_Escape:
            self.escaped.emit()
        else:
            super().keyPressEvent(event)
