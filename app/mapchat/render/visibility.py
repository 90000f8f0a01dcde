"""Which layers and marks can be seen in a frame, so that a legend lists no other.

A result layer or a mark repeats its source's shapes, so two shapes with the same bounds are taken to be the same.
"""

import numpy as np

from mapchat.geo.arrays import NO_ROWS, Floats, Ints
from mapchat.geo.shapes import Kind, Shapes
from mapchat.project.map_layer import MapLayer
from mapchat.render.illustration import Mark
from mapchat.render.picture import Picture

_MOST_COMPARED = 100_000  # shapes; a larger layer is taken to show
_HIDING_OPACITY = 0.6


def _keys(shapes: Shapes, rows: Ints | slice = slice(None)) -> Floats:
    edges = (shapes.west, shapes.south, shapes.east, shapes.north)
    return np.asarray(sum(edge[rows] * np.sqrt(prime) for edge, prime in zip(edges, (2, 3, 5, 7), strict=True)))


def _is_comparable(layer: MapLayer) -> bool:
    return not layer.data.on_server and len(layer.data) <= _MOST_COMPARED and layer.entry.style.kind != "heat"


def rows_in_frame(shapes: Shapes, picture: Picture) -> Ints:
    return np.flatnonzero(np.logical_or.reduce([shapes.bounds_touch(box) for _, box in picture.viewport.worlds()]))


def classed_under(mark: Mark, picture: Picture) -> tuple[MapLayer | None, Ints]:
    """The top layer whose colours or sizes an anchor's points would hide, with its rows that are there."""
    if mark.role == "anchor" and mark.shapes.kind == Kind.POINT:
        for layer in filter(_is_comparable, picture.drawn_layers):
            is_classed = layer.shapes.kind == Kind.POINT and layer.classes is not None
            if is_classed and len(rows := np.flatnonzero(np.isin(_keys(layer.shapes), _keys(mark.shapes)))):
                return layer, rows
    return None, NO_ROWS


def can_be_seen(layer: MapLayer, picture: Picture) -> bool:
    """Whether some feature of it is in the frame, and not under a copy of itself."""
    if not _is_comparable(layer):
        return True
    layers, shapes = picture.drawn_layers, layer.shapes
    above = layers[: next(at for at, each in enumerate(layers) if each.id == layer.id)]
    covers = [each.shapes for each in above if _hides(each, layer)]
    if layer.classes is None:  # a mark lets classes show through
        covers += [mark.shapes for mark in picture.illustration.of("anchor") if mark.shapes.kind != Kind.POLYGON]
        covers += [mark.shapes for mark in picture.illustration.of("radius", "streets", "route", "shape")]
    keys = _keys(shapes, rows_in_frame(shapes, picture))
    for cover in covers:
        if cover.kind == shapes.kind:
            keys = keys[~np.isin(keys, _keys(cover))]
    return bool(len(keys))


def _hides(upper: MapLayer, lower: MapLayer) -> bool:
    """Whether its symbols hide the lower layer's, where their shapes are the same."""
    over, under = upper.entry.style, lower.entry.style
    if not _is_comparable(upper) or under.kind == "proportional":
        return False
    if upper.shapes.kind == Kind.POLYGON:
        return over.kind != "proportional" and over.opacity * over.fill_opacity >= _HIDING_OPACITY
    return over.kind != "proportional" and over.opacity >= _HIDING_OPACITY and over.size >= under.size
