"""What can be done to the layer that is current in the panel."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mapchat.errors import MapChatError
from mapchat.formats.reading import main_file
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.project.privacy import marks_of
from mapchat.ui import prompts
from mapchat.ui.exporting import Exporter
from mapchat.ui.layers.fields_dialog import FieldsDialog
from mapchat.ui.layers.importing import DATA_FILES, read_prepared
from mapchat.ui.layers.layer_panel import LayerPanel
from mapchat.ui.layers.refreshing import Refresher
from mapchat.ui.layers.streets_dialog import StreetsDialog
from mapchat.ui.layers.style_dialog import StyleDialog
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import (
    MarkPrivate,
    MoveLayer,
    PreviewStyle,
    RemoveLayer,
    RenameLayer,
    ReorderLayers,
    ReplaceData,
    SetAliases,
    SetStreets,
    SetStyle,
    SetVisible,
    ZoomToLayer,
)
from mapchat.workspace.events import LayersChanged
from mapchat.workspace.results import ReplaceResult, frozen
from mapchat.workspace.workspace import Workspace


class LayerActions(QObject):
    current_changed = Signal(str)  # the layer's id

    def __init__(
        self, panel: LayerPanel, workspace: Workspace, exporter: Exporter, refresher: Refresher, worker: Worker
    ) -> None:
        super().__init__(panel)
        self._panel, self._workspace = panel, workspace
        self._exporter, self._refresher, self._worker = exporter, refresher, worker
        panel.visibility_changed.connect(self._set_visible)
        panel.renamed.connect(self._rename)
        panel.reordered.connect(self._reorder)
        panel.currentItemChanged.connect(self._note_current)
        panel.itemDoubleClicked.connect(self.edit_style)
        workspace.events.watch(self._show_layers, LayersChanged)

    @property
    def layer(self) -> MapLayer | None:
        return self._workspace.snapshot.find(self._panel.current_id or "")

    def zoom_to(self) -> None:
        if self.layer:
            self._workspace.do(ZoomToLayer(self.layer.id))

    def remove(self) -> None:
        if self.layer:
            self._workspace.do(RemoveLayer(self.layer.id))

    def export(self) -> None:
        if self.layer:
            self._exporter.export_layer(self.layer.id)

    def edit_style(self) -> None:
        if (layer := self.layer) and not layer.data.is_table:
            do, old = self._workspace.do, layer.entry.style
            accepted = StyleDialog(self._panel, layer, lambda style: do(PreviewStyle(layer.id, style))).run()
            tried = self._workspace.snapshot.layer(layer.id).entry.style
            do(PreviewStyle(layer.id, old))  # so that all the trials come to one change, or none
            if accepted and tried != old:
                do(SetStyle(layer.id, tried))

    def edit_fields(self) -> None:
        if not (layer := self.layer):
            return
        marks = marks_of(self._workspace.snapshot, layer)
        dialog = FieldsDialog(self._panel, layer, marks)
        if not dialog.run():
            return
        action = object()
        if dialog.aliases != layer.entry.aliases:
            self._workspace.do(SetAliases(layer.id, dialog.aliases), action)
        if dialog.marks != marks or layer.lost_marks(marks):
            self._workspace.do(MarkPrivate(layer.id, dialog.marks), action)
        if (formats := dialog.formats) != layer.entry.source.fields:
            source = layer.entry.source.model_copy(update={"fields": formats})
            alike = (other for other in self._workspace.snapshot.layers if other.entry.source == layer.entry.source)
            self._read([other.changed(source=source).entry for other in alike], action)

    def edit_streets(self) -> None:
        if layer := self.layer:
            dialog = StreetsDialog(self._panel, layer)
            if dialog.run() and dialog.settings != layer.entry.streets:
                self._workspace.do(SetStreets(layer.id, dialog.settings))

    def reload(self, layer_id: str | None = None, path: Path | None = None) -> None:
        """Read the file again, or from a new place, for every layer that is made from it. A copy is fetched again."""
        snapshot = self._workspace.snapshot
        if layer := snapshot.find(layer_id or self._panel.current_id or ""):
            lineage = snapshot.lineage_of(layer)  # a result is reloaded through its sources
            paths = {each.entry.source.path for each in snapshot.layers if each.id in lineage and not each.entry.recipe}
            entries = [other.entry for other in snapshot.layers if other.entry.source.path in paths]
            files, action = [entry for entry in entries if not entry.source.remote], object()
            self._read([entry.moved_to(path or entry.source.path) for entry in files], action)
            self._refresher.refresh([entry.id for entry in entries], action)

    def _read(self, entries: list[LayerEntry], action: object) -> None:
        """Reads the layers again on the worker. That is undone in one step with the rest of the `action`."""
        for entry in entries:
            self._worker.submit(
                partial(_read_again, entry), lambda fresh: self._workspace.do(ReplaceData(fresh), action)
            )

    def locate(self, layer_id: str | None = None) -> None:
        layer = self._workspace.snapshot.find(layer_id or self._panel.current_id or "")
        if layer and not layer.entry.recipe:
            for path in prompts.files_to_open(self._panel, f"Locate {layer.entry.source.path.name}", DATA_FILES)[:1]:
                self.reload(layer.id, main_file(path))

    def freeze(self) -> None:
        if layer := self.layer:
            self._worker.submit(partial(frozen, layer), lambda fresh: self._workspace.do(ReplaceResult(fresh)))

    def move_up(self) -> None:
        self._move(-1)

    def move_down(self) -> None:
        self._move(1)

    def _move(self, places: int) -> None:
        if self.layer:
            self._workspace.do(MoveLayer(self.layer.id, places))

    def _reorder(self, order: list[str]) -> None:
        self._workspace.do(ReorderLayers(order))

    def _set_visible(self, layer_id: str, visible: bool) -> None:
        self._workspace.do(SetVisible(layer_id, visible))

    def _rename(self, layer_id: str, name: str) -> None:
        try:
            self._workspace.do(RenameLayer(layer_id, name))
        except MapChatError as error:
            self._panel.show_layers(self._workspace.snapshot.layers, force=True)
            prompts.tell(self._panel, str(error), "Cannot Rename")

    def _show_layers(self) -> None:
        self._panel.show_layers(self._workspace.snapshot.layers)

    def _note_current(self) -> None:
        if self._panel.current_id:  # none is current while the panel is being refilled
            self.current_changed.emit(self._panel.current_id)


def _read_again(entry: LayerEntry) -> MapLayer:
    return MapLayer.read(entry, read_prepared(entry.source))
