"""Keeps the canvas supplied with what is in view of the layers that stay on servers."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from mapchat.errors import MapChatError
from mapchat.project.map_layer import MapLayer
from mapchat.render.served import Extract, fetch, served_layers
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker


class ExtractFetcher(QObject):
    """It follows each frame, which is drawn meanwhile with what there is, so a slow server holds up no other layer."""

    noticed = Signal(str)
    offered = Signal(str, object)  # a button's label, and what it does
    waiting = Signal(str)  # for the status bar; empty once nothing is on its way

    def __init__(self, canvas: MapCanvas) -> None:
        super().__init__(canvas)
        self._canvas, self._worker = canvas, Worker(self, "extracts")
        self._asked: object = None
        self._failed: set[MapLayer] = set()  # left alone until Retry, or the next answer
        canvas.frame_shown.connect(self._follow)

    def retry(self) -> None:
        self._failed.clear()
        self._follow()

    def _follow(self) -> None:
        picture, layers = self._canvas.picture, served_layers(self._canvas.picture)
        if self._canvas.extracts.keys() - {layer.id for layer in layers}:
            self._canvas.extracts = {
                each.id: self._canvas.extracts[each.id] for each in layers if each.id in self._canvas.extracts
            }
        held = self._canvas.extracts
        self._failed &= {*layers}
        lacking = [
            each
            for each in layers
            if each not in self._failed and not (each.id in held and held[each.id].serves(each, picture))
        ]
        layer = min(lacking, key=lambda each: len(each.data), default=None)  # the quickest first
        asked = layer and (layer, picture.viewport)
        if asked != self._asked or not self._worker.busy:
            self._asked = asked
            self._worker.cancel()
            self.waiting.emit(f"Drawing {layer.name} from its server…" if layer else "")
            if layer:
                self._worker.submit(
                    partial(fetch, layer, picture, held.get(layer.id)),
                    partial(self._take, layer),
                    partial(self._fail, layer),
                )

    def _take(self, layer: MapLayer, extract: Extract) -> None:
        self._canvas.extracts = {**self._canvas.extracts, layer.id: extract}
        self._canvas.change()

    def _fail(self, layer: MapLayer, error: MapChatError) -> None:
        """What it drew before is taken off, since it would pass for all that is in the view."""
        is_first, self._failed = not self._failed, self._failed | {layer}
        self._canvas.extracts = {key: each for key, each in self._canvas.extracts.items() if key != layer.id}
        self.noticed.emit(f"{layer.name} is not drawn. {error}" if is_first else f"{layer.name} is not drawn either.")
        self.offered.emit("Retry drawing", self.retry)
        self._canvas.change()
