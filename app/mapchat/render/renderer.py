"""Composes a frame: backdrop, layers and labels, then the answer's highlight and the selection."""

from itertools import product
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QImage, QPainter

from mapchat.errors import StorageError
from mapchat.geo.shapes import Kind
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.render import backdrop, decorations
from mapchat.render.answers import draw_answer, highlight_symbol, symbol_of
from mapchat.render.labels import ANSWER, MOST_LABELS, PLACE, PLAIN, Labeller
from mapchat.render.layers import draw_layer
from mapchat.render.picture import Picture as Picture
from mapchat.render.shapes import draw_shapes
from mapchat.render.surface import Surface, Symbol
from mapchat.render.tiles import draw_tiles
from mapchat.render.viewport import Viewport
from mapchat.storage import replacing

SELECTION = Symbol("#FFE81F", "#1F2328", 2.5, fill_opacity=0.85, marker_size=12)
FLASH = Symbol("#00B8D9", "#00687A", 4, fill_opacity=0.45, marker_size=24)
_MOST_HIGHLIGHTS_NAMED = 30
_LARGEST_KEPT_CLEAR = 20_000  # a larger layer's markers are not kept clear of labels
_PIXELS_PER_LABEL = 9000


class Renderer:
    """Draws frames, for one thread at a time. It keeps the layers' image, so a new selection redraws only itself."""

    def __init__(self) -> None:
        self._base: tuple[object, QImage] | None = None

    def frame(self, picture: Picture) -> QImage:
        layers, selection = picture.drawn_layers, picture.snapshot.selection
        # Selected polygons are drawn with their layer, so that they hide nothing that lies on them.
        on_top = _without_polygons(selection, picture)
        base = self._cached_layers(picture, selection if len(on_top) < len(selection) else None)
        marks = [(on_top, SELECTION), (picture.flash, FLASH)]
        labelled = [layer for layer in layers if layer.entry.style.label_field and picture.labels]
        has_answer = len(picture.highlight) or picture.illustration
        if not labelled and not has_answer and not any(len(features) for features, _ in marks):
            return base
        with Surface(picture.viewport, base) as surface:
            draw_answer(surface, picture)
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
                draw_layer(surface, layer)
                if layer.shapes.kind == Kind.POLYGON and len(rows := picture.snapshot.selection.rows(layer.id)):
                    draw_shapes(surface, layer.shapes, [SELECTION], only=rows)
        return surface.image


def _without_polygons(features: FeatureSet, picture: Picture) -> FeatureSet:
    return features.only(*(layer.id for layer in picture.snapshot.layers if layer.shapes.kind != Kind.POLYGON))


def _draw_labels(surface: Surface, picture: Picture, labelled: list[MapLayer]) -> None:
    """An answer's names go first, so that they win their places, and no label covers one of its features."""
    labeller, marked, marks = Labeller(surface), picture.marked, picture.illustration.of
    for box in decorations.covered_boxes(picture):
        labeller.keep_box_clear(box)
    size = highlight_symbol(len(marked)).marker_size or 0
    parts = [(layer, rows) for layer in picture.drawn_layers if len(rows := marked.rows(layer.id))]
    for layer, rows in () if picture.fades_the_rest else parts:
        labeller.keep_clear(layer.shapes, rows, size + 2)
    for mark in marks("anchor", "shape"):
        labeller.keep_clear(mark.shapes, None, (symbol_of(mark, picture).marker_size or 0) + 2)
    for mark in marks("place", "anchor", "shape"):
        lettering = PLACE if len(mark.shapes) <= 2 else PLAIN if mark.role == "anchor" else ANSWER
        labeller.name_shapes(mark.shapes, mark.labels, lettering, (symbol_of(mark, picture).marker_size or 0) + 2)
    for layer, rows in () if picture.fades_the_rest else parts:
        if len(marked) <= _MOST_HIGHLIGHTS_NAMED or layer in labelled:
            labeller.name_features(layer, rows, size + 2, _MOST_HIGHLIGHTS_NAMED)
    for mark in marks("link", "route"):
        labeller.name_shapes(mark.shapes, mark.labels, PLAIN, 0)
    if labelled:
        _label_layers(labeller, picture, labelled)


def _label_layers(labeller: Labeller, picture: Picture, layers: list[MapLayer]) -> None:
    """Labels the layers, which share the room. Polygons and layers with few features in view go first."""
    viewport, choropleth = picture.viewport, picture.illustration.choropleth
    room = min(viewport.width * viewport.height / _PIXELS_PER_LABEL, MOST_LABELS)
    marked = [layer for layer in layers if layer.shapes.kind == Kind.POINT]
    if choropleth in layers:
        layers = [choropleth]
        marked = [layer for layer in picture.drawn_layers if layer.id in picture.illustration.over_choropleth]
    elif picture.illustration or (len(picture.marked) and not picture.fades_the_rest):
        layers = [layer for layer in layers if layer not in marked]  # other points' names would pass for the answer's
    for layer in marked:
        if layer.shapes.kind == Kind.POINT and len(layer.data) <= _LARGEST_KEPT_CLEAR:
            labeller.keep_clear(layer.shapes, None, layer.entry.style.size)

    def turn(layer: MapLayer) -> tuple[bool, int]:
        in_view = sum(int(np.count_nonzero(layer.shapes.bounds_touch(box))) for _, box in viewport.worlds())
        return layer.shapes.kind != Kind.POLYGON, in_view

    for at, layer in enumerate(sorted(layers, key=turn) if len(layers) > 1 else layers):
        room -= labeller.label(layer, max(room / (len(layers) - at), 1))


def warm_up(snapshot: Snapshot) -> None:
    """Do what the first frame would otherwise wait for: Qt's first paint, and each layer's projected arrays."""
    for layer in snapshot.layers:
        layer.data.prepare()
        _ = layer.classes
    with Surface(Viewport(0, 0, 1, 64, 64), QColor("white")) as surface:
        decorations.draw_scale_bar(surface.painter, surface.viewport)


def with_decorations(frame: QImage, picture: Picture) -> QImage:
    """A copy of the frame for export, with legend, scale bar and credits."""
    image = frame.copy()
    painter = QPainter(image)
    if picture.snapshot.pin:
        decorations.draw_pin(painter, *picture.viewport.pixel(*picture.snapshot.pin))
    decorations.draw_legend(painter, picture)
    decorations.draw_scale_bar(painter, picture.viewport, picture.snapshot.units)
    decorations.draw_credits(painter, picture.viewport, picture.credits)
    painter.end()
    return image


def png_bytes(image: QImage) -> bytes:
    buffer = QBuffer()
    if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise StorageError("The image could not be encoded. Try a smaller size.")
    return bytes(buffer.data().data())


def save_png(image: QImage, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(png_bytes(image))
