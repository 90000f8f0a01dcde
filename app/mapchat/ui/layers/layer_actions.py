"""What can be done to the layer that is current in the panel."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mapchat.errors import MapChatError
from mapchat.formats.reading import main_file
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.ui import prompts
from mapchat.ui.layers.fields_dialog import FieldsDialog
from mapchat.ui.layers.importing import DATA_FILES, read_prepared
from mapchat.ui.layers.layer_panel import LayerPanel
from mapchat.ui.layers.style_dialog import StyleDialog
from mapchat.ui.map.map_controller import MapController
from mapchat.ui.shell.exporting import Exporter
from mapchat.ui.workers import Worker
from mapchat.workspace.workspace import Workspace


class LayerActions(QObject):
    current_changed = Signal()

    def __init__(
        self, panel: LayerPanel, map_controller: MapController, workspace: Workspace, exporter: Exporter, worker: Worker
    ) -> None:
        super().__init__(panel)
        self._panel, self._map, self._workspace = panel, map_controller, workspace
        self._exporter, self._worker = exporter, worker
        panel.visibility_changed.connect(self._set_visible)
        panel.renamed.connect(self._rename)
        panel.reordered.connect(self._reorder)
        panel.currentItemChanged.connect(self._note_current)
        panel.itemDoubleClicked.connect(self.edit_style)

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

    def edit_style(self) -> None:
        if (layer := self.layer) and not layer.data.is_table:
            project, old, was_modified = self._map.project, layer.entry.style, self._map.project.modified
            if not StyleDialog(self._panel, layer, lambda style: project.change_layer(layer.id, style=style)).run():
                project.change_layer(layer.id, style=old)
                project.modified = was_modified
                project.on_change()

    def edit_fields(self) -> None:
        if layer := self.layer:
            marks = self._map.project.privacy.fields.get(layer.id, frozenset())
            dialog = FieldsDialog(self._panel, layer, marks)
            if dialog.run() and (dialog.aliases, dialog.marks) != (layer.entry.aliases, marks):
                self._map.project.change_layer(layer.id, aliases=dialog.aliases)
                self._workspace.mark_private(layer.id, dialog.marks)

    def reload(self, layer_id: str | None = None, path: Path | None = None) -> None:
        """Read the file again, or from a new place, for every layer that is made from it."""
        snapshot = self._map.project.snapshot
        if layer := snapshot.find(layer_id or self._panel.current_id or ""):
            source = layer.entry.source
            entries = [other.entry for other in snapshot.layers if other.entry.source.path == source.path]
            for entry in entries:
                moved = entry.moved_to(path or source.path)
                self._worker.submit(partial(_read_again, moved), self._map.project.replace_data)

    def locate(self, layer_id: str | None = None) -> None:
        if layer := self._map.project.snapshot.find(layer_id or self._panel.current_id or ""):
            for path in prompts.files_to_open(self._panel, f"Locate {layer.entry.source.path.name}", DATA_FILES)[:1]:
                self.reload(layer.id, main_file(path))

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
        if self._panel.current_id:  # none is current while the panel is being refilled
            self.current_changed.emit()


def _read_again(entry: LayerEntry) -> MapLayer:
    return MapLayer.read(entry, read_prepared(entry.source))
