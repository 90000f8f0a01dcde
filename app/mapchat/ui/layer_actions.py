"""What can be done to the layer that is current in the panel."""

from PySide6.QtCore import QObject

from mapchat.errors import MapChatError
from mapchat.project.map_layer import MapLayer
from mapchat.ui import prompts
from mapchat.ui.exporting import Exporter
from mapchat.ui.layer_panel import LayerPanel
from mapchat.ui.map_controller import MapController


class LayerActions(QObject):
    def __init__(self, panel: LayerPanel, map_controller: MapController, exporter: Exporter) -> None:
        super().__init__(panel)
        self._panel, self._map, self._exporter = panel, map_controller, exporter
        panel.visibility_changed.connect(self._set_visible)
        panel.renamed.connect(self._rename)
        panel.reordered.connect(self._reorder)
        panel.currentItemChanged.connect(self._note_current)
        panel.itemDoubleClicked.connect(self.zoom_to)

    @property
    def layer(self) -> MapLayer | None:
        return self._map.project.snapshot.find(self._panel.current_id or "")

    def zoom_to(self) -> None:
        if self.layer:
            self._map.zoom_to_layer(self.layer.id)

    def remove(self) -> None:
        if self.layer:
            self._map.project.remove_layer(self.layer.id)

    def export(self) -> None:
        if self.layer:
            self._exporter.export_layer(self.layer.id)

    def move_up(self) -> None:
        self._move(-1)

    def move_down(self) -> None:
        self._move(1)

    def _move(self, step: int) -> None:
        order = [layer.id for layer in self._map.project.snapshot.layers]
        if self.layer and 0 <= (position := order.index(self.layer.id)) + step < len(order):
            order.insert(position + step, order.pop(position))
            self._reorder(order)

    def _reorder(self, order: list[str]) -> None:
        if order != [layer.id for layer in self._map.project.snapshot.layers]:
            self._map.project.reorder(order)

    def _set_visible(self, layer_id: str, visible: bool) -> None:
        self._map.project.change_layer(layer_id, visible=visible)

    def _rename(self, layer_id: str, name: str) -> None:
        try:
            self._map.project.rename_layer(layer_id, name)
        except MapChatError as error:
            self._panel.show_layers(self._map.project.snapshot.layers, force=True)
            prompts.tell(self._panel, str(error), "Cannot Rename")

    def _note_current(self) -> None:
        self._map.current_layer = self._panel.current_id
