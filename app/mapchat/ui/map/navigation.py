"""Back and forward through views."""

from PySide6.QtCore import QObject, QTimer

from mapchat.geo.view import View
from mapchat.ui.map.canvas import MapCanvas
from mapchat.workspace.commands import SetView
from mapchat.workspace.events import ProjectSwitched
from mapchat.workspace.workspace import Workspace

_SETTLE_MS = 500  # a drag or a spin of the wheel is one step
_MOST_VIEWS = 100


class ViewHistory(QObject):
    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace = canvas, workspace
        self._views: list[tuple[tuple[float, float, float], View]] = []
        self._position = -1
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._record)
        self._canvas.viewport_changed.connect(self._timer.start)
        self._canvas.about_to_jump.connect(self._record)
        workspace.events.watch(self._reset, ProjectSwitched)

    def _reset(self) -> None:
        self._views, self._position = [], -1
        self._timer.start()

    def back(self) -> None:
        self._step(-1)

    def forward(self) -> None:
        self._step(1)

    def _record(self) -> None:
        if self._timer.isActive() or self.sender() is self._timer:
            self._timer.stop()
            viewport = self._canvas.viewport
            place = (round(viewport.x, 9), round(viewport.y, 9), round(viewport.zoom, 6))
            if not self._views or self._views[self._position][0] != place:
                self._views = [*self._views[: self._position + 1], (place, viewport.view)][-_MOST_VIEWS:]
                self._position = len(self._views) - 1

    def _step(self, step: int) -> None:
        self._record()
        if 0 <= self._position + step < len(self._views):
            self._position += step
            self._workspace.do(SetView(self._views[self._position][1]))
            self._timer.stop()
