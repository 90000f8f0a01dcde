"""Notices when a layer's file changes or vanishes under the open project."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from mapchat.project.map_layer import MapLayer
from mapchat.ui.workers import Worker
from mapchat.workspace.workspace import Workspace

CHECK_EVERY_MS = 3000


class SourceWatch(QObject):
    """Polls, since change notifications miss files that are replaced, and those on network drives."""

    outdated = Signal(str, bool)  # the layer's id, and whether its file is still there

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._worker = Worker(self, "watch")
        self._reported: dict[str, object] = {}
        timer = QTimer(self, interval=CHECK_EVERY_MS)
        timer.timeout.connect(self.check)
        timer.start()

    def check(self) -> None:
        layers = [layer for layer in self._workspace.snapshot.layers if not layer.problem]
        if layers and not self._worker.busy:
            self._worker.submit(partial(_changed, layers), self._report)

    def _report(self, changed: list[tuple[MapLayer, object]]) -> None:
        for layer, stamp in changed:
            now = self._workspace.snapshot.find(layer.id)
            if now and now.data is layer.data and self._reported.get(layer.id, ()) != stamp:
                self._reported[layer.id] = stamp
                self.outdated.emit(layer.id, stamp is not None)


def _changed(layers: list[MapLayer]) -> list[tuple[MapLayer, object]]:
    return [(layer, stamp) for layer in layers if (stamp := layer.entry.source.stamp()) != layer.data.stamp]
