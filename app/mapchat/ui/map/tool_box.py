"""The tools that change what the mouse does on the map, of which at most one is on."""

from PySide6.QtCore import QObject, Signal

from mapchat.ui.map.area_tool import AreaTool
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.map.ruler import Ruler
from mapchat.ui.map.sketch_tool import SketchTool
from mapchat.workspace.workspace import Workspace


class ToolBox(QObject):
    changed = Signal()

    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.length, self.area = Ruler(canvas, workspace, closes=False), Ruler(canvas, workspace, closes=True)
        self.drawing = AreaTool(canvas, workspace)
        self._tools = (self.length, self.area, self.drawing)
        for tool in self._tools:
            tool.toggled.connect(self.changed)

    def toggle(self, tool: SketchTool) -> None:
        was_on = tool.is_on
        self._stop()
        if not was_on:
            tool.start()

    def toggle_selecting(self) -> None:
        self._stop()
        self._canvas.set_select_mode(not self._canvas.drags_select)
        self.changed.emit()

    def _stop(self) -> None:
        for tool in self._tools:
            tool.stop()
