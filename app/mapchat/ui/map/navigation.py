"""Back and forward through views, and the box that goes to a coordinate or a name."""

from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QMenu

from mapchat.errors import InputError
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.ui import theme
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import Highlight, SetPin, SetView, ZoomToFeatures
from mapchat.workspace.events import ProjectSwitched
from mapchat.workspace.search import Match, features_named, position_in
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


class GoToBox(QLineEdit):
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = Worker(self, "search")
        workspace.events.watch(self._worker.cancel, ProjectSwitched)
        self.setAccessibleName("Go to")
        self.setPlaceholderText("Go to a name, or latitude, longitude")
        self.setClearButtonEnabled(True)
        self.setFixedWidth(290)
        self.returnPressed.connect(self._go)

    def _go(self) -> None:
        text = self.text().strip()
        try:
            position = position_in(text)
        except InputError as error:
            self.failed.emit(str(error))
            return
        if position:
            self._workspace.do(SetPin(position))
            self._workspace.do(SetView(View(*position, *position).padded(least=0.008)))
        elif text:
            self._worker.submit(partial(features_named, self._workspace.snapshot, text), self._offer)

    def _offer(self, matches: list[Match]) -> None:
        if not matches:
            self.failed.emit(f"No visible feature has “{self.text().strip()}” in its name.")
        elif len(matches) == 1:
            self._show(matches[0].features)
        else:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for match in matches:
                menu.addAction(theme.without_mnemonic(match.title), partial(self._show, match.features))
            menu.setActiveAction(menu.actions()[0])
            menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _show(self, features: FeatureSet) -> None:
        self._workspace.do(ZoomToFeatures(features))
        self._workspace.do(Highlight(features))
