"""Draws an answer over the layers: its highlighted features, and its illustration's marks."""

from dataclasses import replace

import numpy as np
from PySide6.QtGui import QColor

from mapchat.geo.arrays import Ints
from mapchat.geo.shapes import Kind, Shapes
from mapchat.render.illustration import Mark
from mapchat.render.layers import draw_features
from mapchat.render.picture import Picture
from mapchat.render.shapes import draw_shapes
from mapchat.render.surface import Surface, Symbol
from mapchat.render.visibility import classed_under

HIGHLIGHT = Symbol("#E6007E", "#E6007E", 2.5, fill_opacity=0.22, marker_size=15)
_LIGHT_HIGHLIGHT = replace(HIGHLIGHT, size=1.4, fill_opacity=0.14, marker_size=10)
_INK = "#1F2937"
_ROUTE = "#1557B0"
_CASING = Symbol("#FFFFFF", "#FFFFFF", 4, fill_opacity=0)
_VEIL, _THIN_VEIL = QColor(255, 255, 255, 165), QColor(255, 255, 255, 105)
_MOST_BOLD = 80
_MOST_FILLED = 0.5  # of the frame, by the bounds of the highlighted polygons


def highlight_symbol(count: int) -> Symbol:
    """Hundreds of bold rings would hide the map."""
    return HIGHLIGHT if count <= _MOST_BOLD else _LIGHT_HIGHLIGHT


def symbol_of(mark: Mark, picture: Picture) -> Symbol:
    color = QColor(mark.color).darker(125).name() if mark.color else _INK
    match mark.role:
        case "place":
            return Symbol(_INK, _INK, 2, fill_opacity=0)
        case "anchor" if under := classed_under(mark, picture)[0]:  # a ring, with that layer's symbol inside it
            return Symbol("#FFFFFF", _INK, 2, 1, under.entry.style.size + 5)
        case "anchor":
            is_point = mark.shapes.kind == Kind.POINT
            size = 14 if len(mark.shapes) <= 12 else 10
            return Symbol(mark.color or "#FFFFFF", _INK, 2, 1 if is_point else 0.3, size)
        case "radius":
            return Symbol(color, color, 1.5, fill_opacity=0.07, is_dashed=True)
        case "link":
            return Symbol(_INK, _INK, 1.4)
        case "streets":
            return Symbol(_ROUTE, _ROUTE, 1.3)
        case "route":
            return Symbol(_ROUTE, _ROUTE, 3.5 if len(mark.shapes) <= 12 else 1.8)
        case "shape":
            return replace(highlight_symbol(len(mark.shapes)), size=1.6 if len(mark.shapes) <= _MOST_BOLD else 1)


def draw_answer(surface: Surface, picture: Picture) -> None:
    features, layers = picture.marked, picture.drawn_layers[::-1]
    parts = [(layer, rows) for layer in layers if len(rows := features.rows(layer.id))]
    if picture.fades_the_rest:
        surface.painter.fillRect(surface.image.rect(), _VEIL)
        for layer, rows in parts:
            draw_features(surface, layer, rows, least_fill=0.35)
        parts = []
    elif picture.illustration.marks and not picture.illustration.choropleth:
        surface.painter.fillRect(surface.image.rect(), _THIN_VEIL)
    for mark in picture.illustration.of("radius", "shape", "streets", "place", "link", "route", "anchor"):
        symbol = symbol_of(mark, picture)
        if mark.role == "place":
            draw_shapes(surface, mark.shapes, [_CASING])
        elif mark.role == "anchor" and mark.shapes.kind == Kind.LINE:
            symbol = replace(symbol, color=_INK, size=3)
        draw_shapes(surface, mark.shapes, [symbol])
        under, rows = classed_under(mark, picture)
        if under:
            draw_features(surface, under, rows)
    has_choropleth = any(layer.fills_the_map for layer in layers)
    for layer, rows in parts:
        symbol = highlight_symbol(len(features))
        # A polygon's fill would hide the rest of its answer or change a class's colour, and many the whole map.
        if layer.shapes.kind == Kind.POLYGON and (
            len(parts) > 1 or has_choropleth or _fills_the_frame(surface, layer.shapes, rows)
        ):
            symbol = replace(_LIGHT_HIGHLIGHT, size=1.4 if len(parts) > 1 else 2, fill_opacity=0)
        draw_shapes(surface, layer.shapes, [symbol], only=rows)


def _fills_the_frame(surface: Surface, shapes: Shapes, rows: Ints) -> bool:
    covered = 0.0
    for _, (west, south, east, north) in surface.viewport.worlds():
        across = shapes.east[rows].clip(west, east) - shapes.west[rows].clip(west, east)
        up = shapes.north[rows].clip(south, north) - shapes.south[rows].clip(south, north)
        covered += float(np.nansum(across * up)) / max((east - west) * (north - south), 1e-18)
    return len(rows) > 3 and covered > _MOST_FILLED
