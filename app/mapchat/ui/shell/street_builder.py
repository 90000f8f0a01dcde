"""Builds the walking networks of street layers while the window has nothing else to do."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, QTimer

from mapchat.geo.shapes import Kind
from mapchat.project.map_layer import MapLayer
from mapchat.project.streets import street_likeness
from mapchat.ui.workers import Worker
from mapchat.workspace.events import LayersChanged, QuestionAsked
from mapchat.workspace.workspace import Workspace

_QUIET_MS = 500
_MOST_VERTICES = 1_000_000  # a larger network takes too much memory to build unasked


class StreetBuilder(QObject):
    """A question stops it, and it starts again afterwards. `is_busy` covers drawing and all other work."""

    def __init__(self, parent: QObject, workspace: Workspace, is_busy: Callable[[], bool]) -> None:
        super().__init__(parent)
        self._workspace, self._is_busy = workspace, is_busy
        self._worker = Worker(self, "streets")
        self._timer = QTimer(self, interval=_QUIET_MS)
        self._timer.timeout.connect(self._build)
        workspace.events.watch(self._wait, LayersChanged, QuestionAsked)

    def _layers(self) -> list[MapLayer]:
        lines = (layer for layer in self._workspace.snapshot.layers if layer.shapes.kind == Kind.LINE)
        return [layer for layer in lines if len(layer.shapes.lines.x) <= _MOST_VERTICES and not layer.data.on_server]

    def _wait(self) -> None:
        self._worker.cancel()
        if self._layers():
            self._timer.start()

    def _build(self) -> None:
        if not self._is_busy():
            self._timer.stop()
            # A failure is for the question that needs the network to report.
            self._worker.submit(partial(_build_networks, self._layers()), lambda _: None, lambda _: None)


def _build_networks(layers: Sequence[MapLayer]) -> None:
    for layer in layers:
        if street_likeness(layer) == "plainly":
            from mapchat.engine.streets import network_of  # the window starts without the engine

            _ = network_of(layer, "walking").looks_unsplit
