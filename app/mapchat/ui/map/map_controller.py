"""Ties the canvas to the workspace: it shows what changes there, and turns gestures into commands."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtWidgets import QApplication, QMenu

from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.picking import feature_at, features_in
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.map.illustrator import Illustrator
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import Highlight, Select, SetPin, SetView, ZoomToAll
from mapchat.workspace.events import (
    HighlightChanged,
    LayersChanged,
    PinChanged,
    ProjectSwitched,
    SelectionChanged,
    SettingsChanged,
    ViewChanged,
)
from mapchat.workspace.workspace import Workspace


def coordinates_text(position: tuple[float, float]) -> str:
    return f"{position[1]:.5f}, {position[0]:.5f}"


class MapController(QObject):
    picked = Signal(object)  # the FeatureSet under a click

    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace = canvas, workspace
        self._worker = Worker(self, "pick")
        self.illustrator = Illustrator(canvas, workspace)
        self._box_layer: str | None = None
        self._started = False  # no frame is drawn before the first project
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(self._show_menu)
        canvas.viewport_changed.connect(self._store_view)
        canvas.clicked.connect(self._select_at)
        canvas.box_dragged.connect(self._select_in)
        canvas.escaped.connect(self.clear_marks)
        workspace.events.watch(self._start_afresh, ProjectSwitched)
        workspace.events.watch(self._follow_view, ViewChanged)
        workspace.events.watch(self._drop_stale_flash, LayersChanged)
        workspace.events.watch(self._make_way_for_style, LayersChanged)
        workspace.events.watch(self._show_map, LayersChanged, SelectionChanged, HighlightChanged, PinChanged)
        workspace.events.watch(self._follow_units, SettingsChanged)

    def select_from(self, layer_id: str) -> None:
        """The layer whose features a dragged box selects."""
        self._box_layer = layer_id

    def flash(self, features: FeatureSet) -> None:
        """Point features out while the pointer is on their name. The project knows nothing of it."""
        self._canvas.change(flash=features)

    def zoom_to_all(self) -> None:
        self._workspace.do(ZoomToAll())

    def zoom_to_selection(self) -> None:
        self._workspace.zoom_to(self._workspace.snapshot.selection)

    def clear_marks(self) -> None:
        self.flash(FeatureSet())
        self._workspace.do(Highlight())
        self._select(FeatureSet())

    def _start_afresh(self) -> None:
        self._started = True
        self._worker.cancel()
        self._canvas.frame = None
        self.flash(FeatureSet())
        self._show_map()
        self._canvas.show_view(self._workspace.snapshot.view)

    def _follow_view(self) -> None:
        if (view := self._workspace.snapshot.view) != self._canvas.viewport.view:
            self._canvas.show_view(view)

    def _drop_stale_flash(self) -> None:
        if len(self._canvas.picture.flash):
            self.flash(FeatureSet())

    def _make_way_for_style(self) -> None:
        """An answer can fade or cover a layer and hold back its labels, so a new style would not be seen."""
        picture, now = self._canvas.picture, self._workspace.snapshot
        pairs = ((old, now.find(old.id)) for old in picture.snapshot.layers)
        is_restyled = any(new and new.data is old.data and new.entry.style != old.entry.style for old, new in pairs)
        is_same_answer = self._workspace.project.highlight is picture.highlight
        if is_restyled and is_same_answer and (len(picture.highlight) or picture.illustration):
            self._workspace.do(Highlight())

    def _show_map(self) -> None:
        self._canvas.change(snapshot=self._workspace.snapshot, highlight=self._workspace.project.highlight)

    def _follow_units(self) -> None:
        if self._workspace.snapshot.units != self._canvas.picture.snapshot.units and self._started:
            self._show_map()

    def _store_view(self) -> None:
        if self._started:
            self._workspace.do(SetView(self._canvas.viewport.view, self._canvas.width()))

    def _select(self, features: FeatureSet) -> None:
        self._workspace.do(Select(features))

    def _select_at(self, point: QPointF, adding: bool) -> None:
        work = partial(feature_at, self._workspace.snapshot, self._canvas.spot_at(point))
        self._worker.submit(work, partial(self._toggle, adding))

    def _toggle(self, adding: bool, found: FeatureSet) -> None:
        self._select(self._workspace.snapshot.selection.toggled(found) if adding else found)
        self.flash(FeatureSet())
        self.picked.emit(found)

    def _select_in(self, box: View, adding: bool) -> None:
        snapshot, layer = self._workspace.snapshot, self._box_layer
        kept = snapshot.selection if adding else FeatureSet()
        self._worker.submit(lambda: kept | features_in(snapshot, box, layer), self._select)

    def _show_menu(self, point: QPoint) -> None:
        position = self._canvas.viewport.position(point.x(), point.y())
        menu = QMenu(self._canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Drop Pin Here", partial(self._workspace.do, SetPin(position)))
        if self._workspace.snapshot.pin:
            menu.addAction("Remove Pin", partial(self._workspace.do, SetPin(None)))
        menu.addAction(
            f"Copy {coordinates_text(position)}", partial(QApplication.clipboard().setText, coordinates_text(position))
        )
        if self._canvas.legend:
            menu.addAction("Hide Legend" if self._canvas.shows_legend else "Show Legend", self._canvas.toggle_legend)
        menu.popup(self._canvas.mapToGlobal(point))
