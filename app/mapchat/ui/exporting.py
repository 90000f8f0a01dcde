"""Asks where to export to, and writes on a worker."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mapchat.conversation.turn import Turn
from mapchat.formats import export
from mapchat.project.features import FeatureSet
from mapchat.render.renderer import Picture, Renderer, save_png, with_decorations
from mapchat.ui import prompts
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace.exporting import export_turn, refusal_to_replace
from mapchat.workspace.workspace import Workspace

_FEATURE_FORMATS = {".gpkg": "GeoPackage", ".geojson": "GeoJSON", ".csv": "CSV", ".xlsx": "Excel workbook"}
_TABLE_FORMATS = {".csv": "CSV", ".xlsx": "Excel workbook"}


class Exporter(QObject):
    exported = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace, canvas: MapCanvas, worker: Worker) -> None:
        super().__init__(window)
        self._window, self._workspace, self._canvas, self._worker = window, workspace, canvas, worker

    def export_layer(self, layer_id: str) -> None:
        layer = self._workspace.snapshot.layer(layer_id)
        self.export_features(FeatureSet({layer.id: np.arange(len(layer.data))}), f"{layer.name} export")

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
        self._write(self._workspace.project.title, {".png": "PNG image"}, partial(_write_map, self._canvas.picture))

    def _write(self, name: str, kinds: dict[str, str], write: Callable[[Path], None]) -> None:
        project = self._workspace.project
        path = prompts.file_to_save(self._window, "Export", project.folder / re.sub(r"[^\w -]+", "_", name), kinds)
        if path and (refusal := refusal_to_replace(path, project.snapshot)):
            prompts.tell(self._window, refusal)
        elif path:
            self._worker.submit(partial(write, path), lambda _: self.exported.emit(f"Exported {path}."))


def _write_map(picture: Picture, path: Path) -> None:
    save_png(with_decorations(Renderer().frame(picture), picture), path)
