"""Composes a frame: backdrop, layers and labels, then the answer's highlight and the selection."""

from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QImage, QPainter

from mapchat.errors import StorageError
from mapchat.geo.shapes import Kind
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.render import backdrop, decorations
from mapchat.render.labels import Labeller
from mapchat.render.shapes import draw_shapes
from mapchat.render.surface import Surface, Symbol
from mapchat.render.tiles import Tile, draw_tiles
from mapchat.render.viewport import Viewport
from mapchat.storage import replacing

HIGHLIGHT = Symbol("#E6007E", "#E6007E", 2.5, fill_opacity=0.22, marker_size=15)
_LIGHT_HIGHLIGHT = replace(HIGHLIGHT, size=1.4, fill_opacity=0.14, marker_size=10)
_OUTLINE_HIGHLIGHT = replace(_LIGHT_HIGHLIGHT, fill_opacity=0)
SELECTION = Symbol("#FFE81F", "#1F2328", 2.5, fill_opacity=0.85, marker_size=12)
FLASH = Symbol("#00B8D9", "#00687A", 4, fill_opacity=0.45, marker_size=24)
_MOST_HIGHLIGHTS_NAMED = 30
_MOST_BOLD_HIGHLIGHTS = 80


@dataclass(frozen=True, eq=False)
class Picture:
    """Everything that a frame shows."""

    snapshot: Snapshot
    viewport: Viewport
    highlight: FeatureSet = field(default_factory=FeatureSet)
    flash: FeatureSet = field(default_factory=FeatureSet)
    tiles: tuple[tuple[Tile, QImage], ...] = ()  # coarser ones first
    tile_credit: str = ""
    backdrop: bool = True
    labels: bool = True

    @property
    def drawn_layers(self) -> list[MapLayer]:
        return [layer for layer in self.snapshot.visible_layers if not layer.data.is_table]

    @property
    def credits(self) -> list[str]:
        shown = self.backdrop and backdrop.strength(self.viewport)
        return [
            *(layer.entry.credit for layer in self.drawn_layers),
            self.tile_credit,
            backdrop.CREDIT if shown else "",
        ]


class Renderer:
    """For one thread at a time. It keeps the image of the layers, so a new selection or answer redraws only itself."""

    def __init__(self) -> None:
        self._base: tuple[object, QImage] | None = None

    def frame(self, picture: Picture) -> QImage:
        layers, selection = picture.drawn_layers, picture.snapshot.selection
        # Selected polygons are drawn with their layer, so that they hide nothing that lies on them.
        on_top = _without_polygons(selection, picture)
        base = self._cached_layers(picture, selection if len(on_top) < len(selection) else None)
        marks = [*_highlights(picture), (on_top, SELECTION), (picture.flash, FLASH)]
        labelled = [layer for layer in layers if layer.entry.style.label_field and picture.labels]
        if not labelled and not any(len(features) for features, _ in marks):
            return base
        with Surface(picture.viewport, base) as surface:
            for (features, symbol), layer in product(marks, reversed(layers)):
                if len(rows := features.rows(layer.id)):
                    draw_shapes(surface, layer.shapes, [symbol], only=rows)
            if picture.labels:
                _draw_labels(surface, picture, labelled)
        return surface.image

    def _cached_layers(self, picture: Picture, selection: FeatureSet | None) -> QImage:
        """`selection` is given if any of it is drawn with the layers."""
        layers, tiles = picture.drawn_layers, [(tile, image.cacheKey()) for tile, image in picture.tiles]
        key = (picture.viewport, layers, picture.backdrop, selection, tiles)
        if self._base is None or self._base[0] != key:
            self._base = None  # frees the old image first
            self._base = (key, self._layers(picture, layers))
        return self._base[1]

    @staticmethod
    def _layers(picture: Picture, layers: list[MapLayer]) -> QImage:
        viewport = picture.viewport
        with Surface(viewport, backdrop.sea_color(viewport) if picture.backdrop else QColor("white")) as surface:
            if picture.backdrop:
                backdrop.draw_backdrop(surface)
            draw_tiles(surface, picture.tiles)
            for layer in reversed(layers):
                _draw_layer(surface, layer)
                if layer.shapes.kind == Kind.POLYGON and len(rows := picture.snapshot.selection.rows(layer.id)):
                    draw_shapes(surface, layer.shapes, [SELECTION], only=rows)
        return surface.image


def _highlights(picture: Picture) -> list[tuple[FeatureSet, Symbol]]:
    """Hundreds of bold rings would hide the map, and a polygon's fill the rest of its answer."""
    features = picture.highlight
    symbol = HIGHLIGHT if len(features) <= _MOST_BOLD_HIGHLIGHTS else _LIGHT_HIGHLIGHT
    if len(features.layers) < 2:
        return [(features, symbol)]
    others = _without_polygons(features, picture)
    return [(features - others, _OUTLINE_HIGHLIGHT), (others, symbol)]


def _without_polygons(features: FeatureSet, picture: Picture) -> FeatureSet:
    return features.only(*(layer.id for layer in picture.snapshot.layers if layer.shapes.kind != Kind.POLYGON))


def _draw_labels(surface: Surface, picture: Picture, labelled: list[MapLayer]) -> None:
    """A short answer's names go first, so that they win their places."""
    labeller = Labeller(surface)
    if len(picture.highlight) <= _MOST_HIGHLIGHTS_NAMED:
        for layer in picture.drawn_layers:
            named_anyway = layer in labelled and layer.shapes.kind != Kind.POINT
            if len(rows := picture.highlight.rows(layer.id)) and not named_anyway:
                labeller.label(layer, rows)
    for layer in labelled:
        labeller.label(layer)


def _draw_layer(surface: Surface, layer: MapLayer) -> None:
    style = layer.entry.style
    if style.opacity == 1:
        draw_shapes(surface, layer.shapes, Symbol.all_of(style), layer.classes)
        return
    with Surface(surface.viewport, QColor(0, 0, 0, 0)) as sheet:
        draw_shapes(sheet, layer.shapes, Symbol.all_of(style), layer.classes)
    surface.painter.setOpacity(style.opacity)
    surface.painter.drawImage(surface.image.rect(), sheet.image)
    surface.painter.setOpacity(1)


def warm_up(snapshot: Snapshot) -> None:
    """Do what the first frame would otherwise wait for: Qt's first paint, and each layer's projected arrays."""
    for layer in snapshot.layers:
        layer.data.prepare()
        _ = layer.classes
    with Surface(Viewport(0, 0, 1, 64, 64), QColor("white")) as surface:
        decorations.draw_scale_bar(surface.painter, surface.viewport)


def with_decorations(frame: QImage, picture: Picture) -> QImage:
    """For export: with legend, scale bar and credits."""
    image = frame.copy()
    painter = QPainter(image)
    if picture.snapshot.pin:
        decorations.draw_pin(painter, *picture.viewport.pixel(*picture.snapshot.pin))
    decorations.draw_legend(painter, picture.viewport, picture.drawn_layers)
    decorations.draw_scale_bar(painter, picture.viewport)
    decorations.draw_credits(painter, picture.viewport, picture.credits)
    painter.end()
    return image


def save_png(image: QImage, path: Path) -> None:
    buffer = QBuffer()
    if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise StorageError(f"Cannot write {path}: the image could not be encoded.")
    with replacing(path) as draft:
        draft.write_bytes(buffer.data().data())
