"""Adds data files and servers' layers to the project: reads on a worker, and asks where one leaves something open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mapchat.errors import MapChatError, MissingCrsError, ServerError, TableLayoutError, TooLargeError
from mapchat.formats.reading import has_layout, main_file
from mapchat.formats.source import Source, has_suffix
from mapchat.geo.layer import Layer
from mapchat.geo.view import View
from mapchat.project.map_layer import read_source
from mapchat.project.opening import layers_at
from mapchat.services.addresses import server_of
from mapchat.services.credentials import remember
from mapchat.ui import prompts
from mapchat.ui.layers.import_dialogs import CrsDialog, LayerChoiceDialog, TablePreviewDialog
from mapchat.ui.layers.server_dialog import ServerDialog
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import AddSources
from mapchat.workspace.servers import approve
from mapchat.workspace.workspace import Workspace

DATA_FILES = (
    "Data files (*.geojson *.json *.geojsonl *.topojson *.shp *.zip *.gpkg *.fgb *.parquet *.kml *.kmz *.gpx "
    "*.gml *.xml *.tab *.mif *.dxf *.osm *.pbf *.jsonl *.ndjson *.gz *.bz2 "
    "*.csv *.tsv *.txt *.xlsx *.xls *.ods *.dbf gdb);;All files (*)"
)


@dataclass
class _Batch:
    """The files of one drop, menu choice or command line."""

    paths: list[Path | str]  # text is an address
    crs: str | None
    view: View | None
    interactive: bool  # whether to offer choices that have a sound default
    several: bool
    sources: list[tuple[str, Source]] = field(default_factory=list)
    read: list[tuple[str, Source, Layer]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def may_be_prose(self, source: Source) -> bool:
        """A .txt file that comes with others is often their licence, and should hold nothing up."""
        return self.several and has_suffix(source.path, ".txt")


class Importer(QObject):
    """Layers join the project together once all have been read, so Cancel leaves it untouched."""

    started = Signal(str)
    added = Signal(list)
    skipped = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace, worker: Worker) -> None:
        super().__init__(window)
        self._window, self._workspace, self._worker = window, workspace, worker

    def choose_files(self) -> None:
        self.add_files(prompts.files_to_open(self._window, "Add Layer", DATA_FILES))

    def choose_from_server(self) -> None:
        dialog = ServerDialog(self._window)
        if dialog.run():
            if dialog.remember.isChecked():
                keep = partial(remember, server_of(dialog.chosen[0]))
                self._worker.submit(keep, lambda _: None, lambda error: self.skipped.emit(str(error)))
            self.add_files(dialog.chosen)

    def add_files(
        self, paths: Sequence[Path | str], crs: str | None = None, view: View | None = None, *, interactive: bool = True
    ) -> None:
        if paths:
            approve(self._workspace.stores.approvals, paths)
            places = dict.fromkeys(main_file(path) if isinstance(path, Path) else path for path in paths)
            self._next(_Batch(list(places), crs, view, interactive, several=len(paths) > 1))

    def _next(self, batch: _Batch) -> None:
        if batch.sources:
            name, source = batch.sources.pop(0)
            self.started.emit(f"Reading {name if source.remote else source.path.name}")
            self._worker.submit(
                partial(read_prepared, source),
                partial(self._read, batch, name, source),
                partial(self._refused, batch, name, source),
            )
        elif batch.paths:
            self._open(batch, batch.paths.pop(0), batch.view)
        else:
            self._finish(batch)

    def _open(self, batch: _Batch, place: Path | str, view: View | None) -> None:
        """A server's layer that is too large is fetched for the `view`."""
        self.started.emit(f"Opening {place.name}" if isinstance(place, Path) else "Fetching from the server")
        self._worker.submit(
            partial(layers_at, place, batch.crs, view),
            partial(self._listed, batch),
            partial(self._not_opened, batch, place, view),
        )

    def _listed(self, batch: _Batch, sources: dict[str, Source]) -> None:
        if len(sources) > 1 and batch.interactive:
            dialog = LayerChoiceDialog(self._window, next(iter(sources.values())).path.name, list(sources))
            sources = {name: sources[name] for name in dialog.chosen} if dialog.run() else {}
        for name, source in sources.items():
            previews = batch.interactive and has_layout(source) and not batch.may_be_prose(source)
            if checked := (self._previewed(source) if previews else source):
                batch.sources.append((name, checked))
        self._next(batch)

    def _previewed(self, source: Source) -> Source | None:
        dialog = TablePreviewDialog(self._window, source)
        return dialog.source if dialog.run() else None

    def _read(self, batch: _Batch, name: str, source: Source, data: Layer) -> None:
        batch.read.append((name, source, data))
        self._next(batch)

    def _refused(self, batch: _Batch, name: str, source: Source, error: MapChatError) -> None:
        """Ask, if an answer would help. A coordinate system is asked once for all the layers of a file."""
        again: Source | None = None
        if isinstance(error, MissingCrsError):
            dialog = CrsDialog(self._window, source.path.name)
            again = source.model_copy(update={"crs": dialog.code}) if dialog.run() else None
            crs = {"crs": dialog.code or None}
            batch.sources = [(other, waiting.model_copy(update=crs)) for other, waiting in batch.sources]
        elif isinstance(error, TableLayoutError) and batch.may_be_prose(source):
            self.skipped.emit(
                f"{source.path.name} was skipped: it does not look like a table. If it is one, add it alone."
            )
        elif isinstance(error, TableLayoutError) and has_layout(source):
            again = self._previewed(source)
        else:
            batch.problems.append(str(error))
        batch.sources[:0] = [(name, again)] if again else []
        self._next(batch)

    def _not_opened(self, batch: _Batch, place: Path | str, view: View | None, error: MapChatError) -> None:
        """Offer what could help with a server: a smaller area, or another try."""
        if isinstance(error, TooLargeError) and view is None:
            offer = f"{error.cause}\n\nFetch only what is in the current view? Each answer will then name that area."
            view = self._workspace.snapshot.view
            again = prompts.choose(self._window, "Layer Too Large", offer, "Fetch the Current View")
        elif isinstance(error, ServerError):
            again = prompts.choose(self._window, "Cannot Fetch Layer", str(error), "Retry")
        else:
            batch.problems.append(
                f"{error.cause} Zoom in, and add it again." if isinstance(error, TooLargeError) else str(error)
            )
            again = None
        if again:
            self._open(batch, place, view)
        else:
            self._next(batch)

    def _finish(self, batch: _Batch) -> None:
        if added := self._workspace.do(AddSources(batch.read, batch.view)):
            self.added.emit(added)
        if batch.problems:
            prompts.tell(self._window, "\n\n".join(batch.problems), "Cannot Add Layer")


def read_prepared(source: Source) -> Layer:
    """Reads the layer, and prepares what the GUI thread and the first frame will need of it."""
    data = read_source(source)
    data.prepare()
    return data
