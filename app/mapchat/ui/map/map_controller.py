"""Ties the canvas to the project: the view, the selection, the pin and the highlight."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtWidgets import QApplication, QMenu

from mapchat.geo.view import WORLD, View
from mapchat.project.features import FeatureSet
from mapchat.project.picking import feature_at, features_in
from mapchat.project.project import Project
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace.workspace import Workspace


def coordinates_text(position: tuple[float, float]) -> str:
    return f"{position[1]:.5f}, {position[0]:.5f}"


class MapController(QObject):
    project_switched = Signal()
    picked = Signal(object)  # the FeatureSet under a click

    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self.canvas, self._workspace = canvas, workspace
        self.current_layer: str | None = None
        self.worker = Worker(self, "pick")
        self._shown: Project | None = None
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(self._show_menu)
        canvas.viewport_changed.connect(self._store_view)
        canvas.clicked.connect(self._select_at)
        canvas.box_dragged.connect(self._select_in)
        canvas.escaped.connect(self.clear_marks)

    @property
    def project(self) -> Project:
        return self._workspace.project

    def refresh(self) -> None:
        project = self.project
        if project is not self._shown:
            self._shown = project
            self.worker.cancel()
            self.canvas.frame = None
            self.canvas.change(highlight=FeatureSet(), flash=FeatureSet())
            self.canvas.show_view(project.snapshot.view)
            self.project_switched.emit()
        else:
            # Rows of a file that has changed may be other features now.
            same = {(layer.id, layer.data.fingerprint) for layer in self.canvas.picture.snapshot.layers}
            kept = [layer.id for layer in project.snapshot.layers if (layer.id, layer.data.fingerprint) in same]
            if not set(self.canvas.picture.highlight.layers) <= set(kept):
                self.highlight(self.canvas.picture.highlight.only(*kept))
            if not set(self.canvas.picture.flash.layers) <= set(kept):
                self.flash(FeatureSet())
        self.canvas.change(snapshot=project.snapshot)

    def highlight(self, features: FeatureSet) -> None:
        self.canvas.change(highlight=features)

    def flash(self, features: FeatureSet) -> None:
        self.canvas.change(flash=features)

    def zoom_to(self, features: FeatureSet) -> None:
        if extent := self.project.snapshot.extent_of(features):
            self.canvas.show_view(extent.padded(share=0.15, least=0.004))

    def zoom_to_layer(self, layer_id: str) -> None:
        if extent := self.project.snapshot.layer(layer_id).shapes.extent:
            self.canvas.show_view(extent.padded())

    def zoom_to_all(self) -> None:
        self.canvas.show_view((self.project.snapshot.extent() or WORLD).padded())

    def zoom_to_selection(self) -> None:
        self.zoom_to(self.project.snapshot.selection)

    def clear_marks(self) -> None:
        self.canvas.change(highlight=FeatureSet(), flash=FeatureSet())
        self.project.select(FeatureSet())

    def _store_view(self) -> None:
        if self.project is self._shown:
            self.project.set_view(self.canvas.viewport.view, self.canvas.width())

    def _select_at(self, point: QPointF, adding: bool) -> None:
        work = partial(feature_at, self.project.snapshot, self.canvas.spot_at(point))
        self.worker.submit(work, partial(self._toggle, adding))

    def _toggle(self, adding: bool, found: FeatureSet) -> None:
        self.project.select(self.project.snapshot.selection.toggled(found) if adding else found)
        self.flash(FeatureSet())
        self.picked.emit(found)

    def _select_in(self, box: View, adding: bool) -> None:
        snapshot, layer = self.project.snapshot, self.current_layer
        kept = snapshot.selection if adding else FeatureSet()
        self.worker.submit(lambda: kept | features_in(snapshot, box, layer), self.project.select)

    def _show_menu(self, point: QPoint) -> None:
        position = self.canvas.viewport.position(point.x(), point.y())
        menu = QMenu(self.canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Drop Pin Here", partial(self.project.set_pin, position))
        if self.project.snapshot.pin:
            menu.addAction("Remove Pin", partial(self.project.set_pin, None))
        menu.addAction(
            f"Copy {coordinates_text(position)}", partial(QApplication.clipboard().setText, coordinates_text(position))
        )
        menu.popup(self.canvas.mapToGlobal(point))
