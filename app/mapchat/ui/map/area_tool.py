"""Draws the box or the polygon that "this area" means."""

from PySide6.QtCore import QEvent, QPointF, Signal
from PySide6.QtGui import QMouseEvent

from mapchat.errors import InputError
from mapchat.project.style import Style
from mapchat.ui.map.sketch_overlay import INK, Sketch
from mapchat.ui.map.sketch_tool import SketchTool
from mapchat.workspace.commands import SetStyle
from mapchat.workspace.results import SetDrawnArea
from mapchat.workspace.sketches import Position, drawn_polygon


class AreaTool(SketchTool):
    drawn = Signal()
    refused = Signal(str)
    closes = True

    def _sketch(self, points: list[Position]) -> Sketch:
        if not points and self._press and self._pointer is not None:
            points = self._box(self._press.position(), self._pointer)
        hint = (
            "Double-click to finish. Backspace takes a corner back. Esc clears."
            if self._points
            else "Drag a box, or click the corners of a shape. Esc leaves."
        )
        return Sketch(tuple(self._points), points + points[:1], is_closed=True, hint=hint)

    def _drag(self, press: QMouseEvent, event: QMouseEvent) -> bool:
        if self._points:
            return super()._drag(press, event)
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._press = None
            self._use(self._box(press.position(), event.position()))
        return True

    def _box(self, start: QPointF, end: QPointF) -> list[Position]:
        viewport = self._canvas.viewport
        (x, y), (_, other_y) = (viewport.position(at.x(), at.y()) for at in (start, end))
        other_x = x + (end.x() - start.x()) / viewport.scale
        return [(x, y), (other_x, y), (other_x, other_y), (x, other_y)]

    def _finish(self) -> None:
        self._use(self._points)

    def _use(self, points: list[Position]) -> None:
        try:
            polygon = drawn_polygon(points)
        except InputError as error:
            self.refused.emit(str(error))
            return
        self.stop()
        action = object()
        layer = self._workspace.do(SetDrawnArea(polygon), action)
        self._workspace.do(SetStyle(layer.id, Style(color=INK, size=2.5, fill_opacity=0.12)), action)
        self.drawn.emit()
