"""Draws a layer in its style."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtGui import QColor

from mapchat.geo.arrays import Ints
from mapchat.geo.shapes import Kind, Shapes
from mapchat.project.map_layer import MapLayer
from mapchat.render.heat import draw_heat
from mapchat.render.shapes import draw_shapes
from mapchat.render.surface import Surface, Symbol

_MOST_TRUE_CENTRES = 20_000
_centres: WeakKeyDictionary[Shapes, Shapes] = WeakKeyDictionary()


def draw_layer(surface: Surface, layer: MapLayer) -> None:
    opacity = layer.entry.style.opacity
    if opacity == 1:
        _draw_opaque(surface, layer)
        return
    with Surface(surface.viewport, QColor(0, 0, 0, 0)) as sheet:
        _draw_opaque(sheet, layer)
    surface.painter.setOpacity(opacity)
    surface.painter.drawImage(surface.image.rect(), sheet.image)
    surface.painter.setOpacity(1)


def _draw_opaque(surface: Surface, layer: MapLayer) -> None:
    style = layer.entry.style
    if style.kind == "heat":
        weights = layer.columns.get(style.field or "")
        draw_heat(surface, centres_of(layer.shapes), style, None if weights is None else weights.numbers)
    else:
        draw_features(surface, layer)


def draw_features(surface: Surface, layer: MapLayer, only: Ints | None = None, *, least_fill: float = 0) -> None:
    """Draws each feature with its symbol, even in a heat map. Polygons of a proportional style get a circle."""
    style, kind = layer.entry.style, layer.shapes.kind
    style = style.model_copy(update={"fill_opacity": least_fill}) if least_fill > style.fill_opacity else style
    symbols = Symbol.all_of(style, kind)
    if style.kind == "proportional" and kind == Kind.POLYGON and layer.classes is not None:
        draw_shapes(surface, layer.shapes, symbols[:1], only=only)
        sized = np.flatnonzero(layer.classes) if only is None else only[layer.classes[only] > 0]
        circles = [replace(symbols[0], is_sized=True), *symbols[1:]]
        draw_shapes(surface, centres_of(layer.shapes), circles, layer.classes, sized)
    else:
        draw_shapes(surface, layer.shapes, symbols, layer.classes, only)


def centres_of(shapes: Shapes) -> Shapes:
    """A point for each row: its centre of mass or, among very many, the middle of its bounds."""
    if shapes.single_points:
        return shapes
    if shapes not in _centres:
        if len(shapes) <= _MOST_TRUE_CENTRES:
            from mapchat.engine import spatial  # not needed for a first frame of other styles

            _centres[shapes] = spatial.centres(spatial.Side.whole(shapes))
        else:
            _centres[shapes] = Shapes.of_points(*shapes.centers(np.arange(len(shapes))))
    return _centres[shapes]
