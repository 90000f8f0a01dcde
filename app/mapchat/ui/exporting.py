"""Asks where to export to, and writes on a worker."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from mapchat.conversation.turn import Turn
from mapchat.formats import export
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.ui import prompts
from mapchat.ui.export_dialogs import ImageDialog, ReportDialog
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace import reporting
from mapchat.workspace.events import Answered
from mapchat.workspace.exporting import export_turn, refusal_to_replace
from mapchat.workspace.rendering import export_image
from mapchat.workspace.workspace import Workspace

_IMAGE_SCALE = 2
_FEATURE_FORMATS = {".gpkg": "GeoPackage", ".geojson": "GeoJSON", ".csv": "CSV", ".xlsx": "Excel workbook"}
_TABLE_FORMATS = {".csv": "CSV", ".xlsx": "Excel workbook"}


class Exporter(QObject):
    exported = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace, canvas: MapCanvas, worker: Worker) -> None:
        super().__init__(window)
        self._window, self._workspace, self._canvas, self._worker = window, workspace, canvas, worker
        workspace.events.subscribe(Answered, self._print_if_asked)

    def export_layer(self, layer_id: str) -> None:
        layer = self._workspace.snapshot.layer(layer_id)
        if layer.data.on_server:
            self._write(f"{layer.name} export", _FEATURE_FORMATS, partial(_export_whole, layer))
        else:
            self.export_features(FeatureSet({layer.id: layer.data.all_rows()}), f"{layer.name} export")

    def export_selection(self) -> None:
        self.export_features(self._workspace.snapshot.selection, "selection")

    def export_features(self, features: FeatureSet, name: str) -> None:
        snapshot = self._workspace.snapshot
        parts = {snapshot.layer(layer).name: (snapshot.layer(layer).data, rows) for layer, rows in features.items()}
        if parts:
            self._write(name, _FEATURE_FORMATS, partial(export.export_features, parts))
        else:
            prompts.tell(self._window, "There are no features to export.", warning=False)

    def export_answer(self, turn: Turn) -> None:
        """Every row, with the columns that were computed."""
        snapshot = self._workspace.snapshot
        features = turn.features(snapshot)  # refuses an answer whose layers have changed since
        if not turn.answer.plan:
            self.export_features(features, "answer")
            return
        is_table = bool(turn.answer.table) and turn.table_features is None
        kinds = _TABLE_FORMATS | _FEATURE_FORMATS if is_table else _FEATURE_FORMATS
        self._write(
            "groups" if is_table else "answer", kinds, partial(export_turn, turn, self._workspace.chat.turns, snapshot)
        )

    def export_map(self) -> None:
        picture, project = self._canvas.picture, self._workspace.project
        size = (_IMAGE_SCALE * picture.viewport.width, _IMAGE_SCALE * picture.viewport.height)
        dialog = ImageDialog(self._window, project.title if project.path else "", size)
        if dialog.run():
            title = dialog.title.text().strip()
            self._write(title or "map", {".png": "PNG image"}, partial(export_image, picture, title, dialog.pixels))

    def export_report(self) -> None:
        project, picture = self._workspace.project, self._canvas.picture
        turns = self._workspace.chat.turns
        likely = reporting.likely_findings(turns, project.snapshot)
        title = project.title if project.path else reporting.likely_title(likely, project.snapshot)
        findings = [(reporting.likely_heading(turn), turn) for turn in turns if reporting.is_finding(turn)]
        dialog = ReportDialog(self._window, title, reporting.usual_paper(project.snapshot), findings, likely)
        if dialog.run():
            title = dialog.title.text().strip()
            write = partial(reporting.export_report, picture, dialog.chosen, title=title, paper=dialog.paper)
            self._write(title[:60], {".pdf": "PDF"}, write)

    def _print_if_asked(self, answered: Answered) -> None:
        if any(action.type == "print" for action in answered.reply.answer.actions):
            QTimer.singleShot(0, self, self.export_report)  # once the answer has been shown

    def _write(self, name: str, kinds: dict[str, str], write: Callable[[Path], None]) -> None:
        project = self._workspace.project
        path = prompts.file_to_save(self._window, "Export", project.folder / re.sub(r"[^\w -]+", "_", name), kinds)
        if path and (refusal := refusal_to_replace(path, project.snapshot)):
            prompts.tell(self._window, refusal)
        elif path:
            self._worker.submit(partial(write, path), lambda _: self.exported.emit(f"Exported {path}."))


def _export_whole(layer: MapLayer, path: Path) -> None:
    export.export_features({layer.name: (layer.data, layer.data.all_rows())}, path)
