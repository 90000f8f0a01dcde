"""What the ruler and the drawing tool share: clicking out points, with Backspace, Enter and Escape."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication

from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.map.sketch_overlay import Sketch, SketchOverlay
from mapchat.workspace.events import ProjectSwitched, SettingsChanged
from mapchat.workspace.sketches import Position
from mapchat.workspace.workspace import Workspace

_SAME_POINT_PX = 8
_LEFT = Qt.MouseButton.LeftButton


class SketchTool(QObject):
    """While it is on, it takes the canvas's left clicks. A drag still pans, and the wheel zooms."""

    toggled = Signal()
    closes = False  # whether its points are an outline

    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace = canvas, workspace
        self.overlay = SketchOverlay(canvas)
        self.is_on = False
        self._points: list[Position] = []
        self._is_finished = False
        self._pointer: QPointF | None = None
        self._press: QMouseEvent | None = None  # until it turns out to be a click or a drag
        canvas.viewport_changed.connect(self._refresh)
        workspace.events.watch(self.stop, ProjectSwitched)
        workspace.events.watch(self._refresh, SettingsChanged)

    def start(self) -> None:
        self.is_on, self._points, self._is_finished, self._pointer, self._press = True, [], False, None, None
        self._canvas.set_select_mode(False)
        self._canvas.installEventFilter(self)
        self._canvas.setCursor(Qt.CursorShape.CrossCursor)
        self._canvas.setFocus()
        self._refresh()
        self.toggled.emit()

    def stop(self) -> None:
        if self.is_on:
            self.is_on = False
            self._canvas.removeEventFilter(self)
            self._canvas.set_select_mode(self._canvas.drags_select)
            self.overlay.hide()
            self.toggled.emit()

    def _sketch(self, points: list[Position]) -> Sketch:
        """What to show for the points so far, the last of which may be the pointer."""
        raise NotImplementedError

    def _finish(self) -> None:
        self._is_finished = len(self._points) > 1 + self.closes

    def _drag(self, press: QMouseEvent, event: QMouseEvent) -> bool:
        """Handles a move or the release. Returns whether the event is to be kept from the canvas."""
        self._press = None
        self._canvas.mousePressEvent(press)
        return False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent):
            taken = self._use_mouse(event)
        elif isinstance(event, QKeyEvent):
            taken = self._use_key(event)
        elif event.type() == QEvent.Type.Leave:
            taken, self._pointer = False, None
        else:
            return False
        self._refresh()
        return taken

    def _use_mouse(self, event: QMouseEvent) -> bool:
        kind, press = event.type(), self._press
        self._pointer = event.position()
        if kind == QEvent.Type.MouseMove and not press:
            if not event.buttons():
                self._canvas.setCursor(Qt.CursorShape.CrossCursor)
            return False
        if kind != QEvent.Type.MouseMove and event.button() != _LEFT:
            return False
        if kind == QEvent.Type.MouseButtonPress:
            self._press = event.clone()
        elif kind == QEvent.Type.MouseButtonDblClick:
            self._finish()
        elif press is None:
            return False
        elif (event.position() - press.position()).manhattanLength() >= QApplication.startDragDistance():
            return self._drag(press, event)
        elif kind == QEvent.Type.MouseButtonRelease:
            self._press = None
            self._add(press.position())
        return True

    def _use_key(self, event: QKeyEvent) -> bool:
        acts: dict[int, Callable[[], None]] = {
            Qt.Key.Key_Backspace: self._take_back,
            Qt.Key.Key_Escape: self._escape,
            Qt.Key.Key_Return: self._finish,
            Qt.Key.Key_Enter: self._finish,
            Qt.Key.Key_Space: lambda: self._add(QRectF(self._canvas.rect()).center()),
        }
        if event.key() not in acts:
            return False
        event.accept()  # on Windows, Backspace is a shortcut too
        if event.type() == QEvent.Type.KeyPress:
            acts[event.key()]()
        return True

    def _add(self, at: QPointF) -> None:
        if self._is_finished:
            self._points, self._is_finished = [], False
        is_on = [(corner - at).manhattanLength() <= _SAME_POINT_PX for corner in self.overlay.pixels(self._points)]
        if self.closes and len(is_on) > 2 and is_on[0]:
            self._finish()
        elif not any(is_on[-1:]):
            self._points.append(self._position(at))

    def _take_back(self) -> None:
        self._points, self._is_finished = self._points[:-1], False

    def _escape(self) -> None:
        if not self._points and not self._press:
            self.stop()
        self._points, self._is_finished, self._press = [], False, None

    def _position(self, at: QPointF) -> Position:
        """The position under a pixel, with a longitude that goes on from the last point's as it does on screen."""
        longitude, latitude = self._canvas.viewport.position(at.x(), at.y())
        for last in self.overlay.pixels(self._points[-1:]):
            longitude = self._points[-1][0] + (at.x() - last.x()) / self._canvas.viewport.scale
        return longitude, latitude

    def _refresh(self) -> None:
        if self.is_on:
            ahead = self._pointer if self._points and not self._is_finished else None
            self.overlay.display(self._sketch(self._points + ([] if ahead is None else [self._position(ahead)])))
