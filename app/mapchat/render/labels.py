"""Places labels with halos and no overlaps. The work is bounded, however many features are in view."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainterPath, QPen, QTransform

from mapchat.geo.arrays import Ints, smallest
from mapchat.geo.shapes import Kind
from mapchat.geo.text import one_line, shortened
from mapchat.geo.view import Box, mercator_y
from mapchat.progress import checkpoint
from mapchat.project.map_layer import MapLayer
from mapchat.render.surface import Surface

MOST_CANDIDATES = 400  # in each layer
MOST_LABELS = 160
_MOST_VERTICES = 20_000  # a shape with more is labelled at its middle, unclipped
_LONGEST = 32
_FONT_PX = 11
_INK, _ANSWER_INK = "#3F4650", "#1F2937"


@dataclass(frozen=True)
class _Spot:
    text: str
    x: float
    y: float
    room: float = math.inf  # how wide the text may be
    angle: float = 0
    beside: float = 0  # the gap to a marker; 0 centres the text


class Labeller:
    def __init__(self, surface: Surface) -> None:
        self._surface, self._ratio = surface, surface.viewport.ratio
        self._font = QFont()
        self._font.setPixelSize(round(_FONT_PX * self._ratio))
        self._metrics = QFontMetricsF(self._font)
        self.placed: list[QRectF] = []

    def label(self, layer: MapLayer, only: Ints | None = None) -> None:
        """By the style's label field or, for the given rows, by their names."""
        column = layer.data.label_column if only is not None else layer.columns.get(layer.entry.style.label_field or "")
        if column is None:
            return
        color = _INK if only is None else _ANSWER_INK
        for left, box in self._surface.viewport.worlds():
            shown = layer.shapes.bounds_touch(box) & column.present
            rows = np.flatnonzero(shown) if only is None else only[shown[only]]
            if layer.shapes.kind == Kind.POINT:
                rows = rows[:: len(rows) // MOST_CANDIDATES + 1]
            else:
                rows = rows[smallest(-layer.shapes.mercator_sizes[rows].astype(float), MOST_CANDIDATES)]
            texts = [one_line(cell) for cell in column.cells(rows)]
            seen: set[str] = set()
            for spot in self._spots(layer, rows, texts, left, box):
                checkpoint()
                if len(self.placed) >= MOST_LABELS:
                    return
                if spot.text not in seen and self._draw(spot, color) and layer.shapes.kind == Kind.LINE:
                    seen.add(spot.text)  # a street of many segments is named once

    def _spots(self, layer: MapLayer, rows: Ints, texts: list[str], left: float, box: Box) -> Iterator[_Spot]:
        shapes, surface = layer.shapes, self._surface

        def pixel(x: float, y: float) -> tuple[float, float]:
            return (x - left) * surface.scale, (surface.viewport.top - float(mercator_y(y))) * surface.scale

        for row, text in zip(rows.tolist(), texts, strict=True):
            text = shortened(text, _LONGEST)
            kind, room = shapes.kinds[row], float(shapes.mercator_sizes[row]) * surface.scale
            middle = pixel((shapes.west[row] + shapes.east[row]) / 2, (shapes.south[row] + shapes.north[row]) / 2)
            if kind == Kind.POINT:
                yield _Spot(text, *middle, beside=(layer.entry.style.size / 2 + 4) * self._ratio)
            elif room * 1.6 < self._metrics.horizontalAdvance(text):
                continue
            elif len(shapes.wkb[row].as_buffer()) > 16 * _MOST_VERTICES:
                yield _Spot(text, *middle)
            elif not (shown := shapely.clip_by_rect(shapes.geometries(np.array([row]))[0], *box)).is_empty:
                part = max(shapely.get_parts(shown), key=lambda piece: piece.area or piece.length)
                if kind == Kind.POLYGON:
                    spot = part.centroid if part.contains(part.centroid) else part.point_on_surface()
                    yield _Spot(
                        text, *pixel(spot.x, spot.y), room=(part.bounds[2] - part.bounds[0]) * surface.scale * 1.6
                    )
                elif part.geom_type == "LineString":
                    (x0, y0), at, (x1, y1) = (
                        pixel(*part.interpolate(share, normalized=True).coords[0]) for share in (0.3, 0.5, 0.7)
                    )
                    angle = (math.degrees(math.atan2(y1 - y0, x1 - x0)) + 90) % 180 - 90
                    yield _Spot(text, *at, room=math.hypot(x1 - x0, y1 - y0) * 4, angle=angle)

    def _draw(self, spot: _Spot, color: str) -> bool:
        width, height = self._metrics.horizontalAdvance(spot.text), self._metrics.height()
        if width > spot.room:
            return False
        placing = QTransform().translate(spot.x, spot.y).rotate(spot.angle)
        for start in (spot.beside, -spot.beside - width) if spot.beside else (-width / 2,):
            box = placing.mapRect(QRectF(start, -height / 2, width, height))
            padded = box.adjusted(-4 * self._ratio, -2 * self._ratio, 4 * self._ratio, 2 * self._ratio)
            if QRectF(self._surface.image.rect()).contains(box) and not any(map(padded.intersects, self.placed)):
                self.placed.append(box)
                path = QPainterPath()
                path.addText(QPointF(start, self._metrics.ascent() - height / 2), self._font, spot.text)
                path = placing.map(path)
                halo = QPen(
                    QColor(255, 255, 255, 225),
                    3 * self._ratio,
                    Qt.PenStyle.SolidLine,
                    Qt.PenCapStyle.RoundCap,
                    Qt.PenJoinStyle.RoundJoin,
                )
                self._surface.painter.strokePath(path, halo)
                self._surface.painter.fillPath(path, QColor(color))
                return True
        return False
