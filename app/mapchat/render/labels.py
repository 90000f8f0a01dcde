"""Places labels with halos and no overlaps. The work is bounded, however many features are in view."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainterPath, QPen, QTransform

from mapchat.geo.arrays import Ints, Mask, smallest
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import one_line, shortened
from mapchat.geo.view import Box, mercator_y
from mapchat.progress import checkpoint
from mapchat.project.breaks import number_label
from mapchat.project.map_layer import MapLayer
from mapchat.project.style import SIZE_STEPS
from mapchat.render.surface import Surface, mixed

MOST_CANDIDATES = 400  # in each layer
MOST_LABELS = 160
_MOST_KEPT_CLEAR = 600  # features of one layer in view
_MOST_VERTICES = 20_000  # a shape with more is not clipped to the view
_SMALL_PX = 24  # no label goes over a result up to this size
_SHARE_INSIDE = 0.6  # of the width of a polygon's label, about its middle
_MOST_BOLD = 6
_LONGEST = 32
_USUAL_WIDTH_PX = 80
_CELL_PX = 2


@dataclass(frozen=True)
class Lettering:
    color: str
    pixels: int
    is_bold: bool = False


PLAIN, ANSWER, PLACE = Lettering("#30363D", 11), Lettering("#1F2937", 11, True), Lettering("#111827", 13, True)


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
        self._cell = _CELL_PX * self._ratio
        self._taken = np.zeros([math.ceil(length / self._cell) for length in surface.pixels.shape], bool)
        self._named: set[tuple[str, float, float]] = set()
        self.placed: list[QRectF] = []
        self._use(PLAIN)

    def keep_clear(self, shapes: Shapes, only: Ints | None, marker_size: float) -> None:
        """No label will cover these points and small shapes, unless there are too many to leave any room."""
        surface = self._surface
        for left, box in surface.viewport.worlds():
            rows = np.flatnonzero(shapes.bounds_touch(box)) if only is None else only[shapes.bounds_touch(box, only)]
            if len(rows) > _MOST_KEPT_CLEAR:
                continue
            rows = rows[shapes.mercator_sizes[rows] * surface.viewport.scale <= _SMALL_PX]
            west, north = surface.project(shapes.west[rows], mercator_y(shapes.north[rows]), left)
            east, south = surface.project(shapes.east[rows], mercator_y(shapes.south[rows]), left)
            pad = np.where(shapes.kinds[rows] == Kind.POINT, marker_size / 2 * self._ratio, 0)
            for edges in np.column_stack([west - pad, north - pad, east + pad, south + pad]).tolist():
                self._cells(*edges)[:] = True

    def keep_box_clear(self, box: QRectF) -> None:
        """Keeps labels out of the box, which is in logical pixels."""
        self._cells(*(edge * self._ratio for edge in (box.left(), box.top(), box.right(), box.bottom())))[:] = True

    def label(self, layer: MapLayer, room: float = MOST_LABELS) -> float:
        """Draws the layer's labels. Returns how much of the room it used, in labels; a long one counts for more."""
        style = layer.entry.style
        if (column := layer.columns.get(style.label_field or "")) is None:
            return 0
        steps = layer.classes if style.kind == "proportional" else None

        def size(row: int) -> float:
            if steps is None or not steps[row]:
                return style.size
            return ((int(steps[row]) - 1) % SIZE_STEPS + 1) / SIZE_STEPS * style.largest_size

        is_tinted = layer.shapes.kind == Kind.POINT and style.kind in ("single", "proportional")
        self._use(
            replace(PLAIN, color=mixed(QColor(style.color), QColor("black"), 0.45).name()) if is_tinted else PLAIN
        )
        return self._label(layer.shapes, column.present, _texts_of(column), size, room)

    def name_features(self, layer: MapLayer, rows: Ints, marker_size: float, most: int) -> None:
        """An answer's, by the label field or else by their names."""
        column = layer.columns.get(layer.entry.style.label_field or "", layer.data.label_column)
        if column is not None:
            wanted = np.zeros(len(column), bool)
            wanted[rows] = column.present[rows]
            self._use(ANSWER if len(rows) <= _MOST_BOLD else replace(ANSWER, is_bold=False))
            self._label(layer.shapes, wanted, _texts_of(column), lambda _: marker_size, most, insists=True)

    def name_shapes(self, shapes: Shapes, names: Sequence[str], lettering: Lettering, marker_size: float) -> None:
        """`names` has one for each shape, or none."""
        if names:
            self._use(lettering)
            wanted = np.array([bool(name) for name in names])
            texts = np.array(names, object)
            self._label(shapes, wanted, lambda rows: list(texts[rows]), lambda _: marker_size, len(names), insists=True)

    def _use(self, lettering: Lettering) -> None:
        self._color, self._font = QColor(lettering.color), QFont()
        self._font.setPixelSize(round(lettering.pixels * self._ratio))
        self._font.setWeight(QFont.Weight.DemiBold if lettering.is_bold else QFont.Weight.Normal)
        self._metrics = QFontMetricsF(self._font)

    def _label(
        self,
        shapes: Shapes,
        wanted: Mask,
        texts_of: Callable[[Ints], list[str]],
        marker_size: Callable[[int], float],
        room: float,
        *,
        insists: bool = False,
    ) -> float:
        """If it `insists`, a long name counts as one."""
        used, candidates = 0.0, min(int(4 * room) + 20, MOST_CANDIDATES)
        for left, box in self._surface.viewport.worlds():
            rows = np.flatnonzero(shapes.bounds_touch(box) & wanted)
            if shapes.kind == Kind.POINT:
                rows = rows[:: len(rows) // candidates + 1]
            else:
                rows = rows[smallest(-shapes.mercator_sizes[rows].astype(float), candidates)]
            seen: set[str] = set()
            for row, text in zip(rows.tolist(), texts_of(rows), strict=True):
                checkpoint()
                if used >= room or len(self.placed) >= MOST_LABELS:
                    return used
                feature = (text, float(shapes.west[row]) - left, float(shapes.south[row]))
                if text in seen or feature in self._named:
                    continue
                spots = self._spots(shapes, row, shortened(text, _LONGEST), left, box, marker_size(row))
                if any(map(self._draw, spots)):
                    self._named.add(feature)
                    used += 1 if insists else max(self.placed[-1].width() / (_USUAL_WIDTH_PX * self._ratio), 1)
                    if shapes.kind == Kind.LINE:
                        seen.add(text)  # a street of many segments is named once
        return used

    def _spots(self, shapes: Shapes, row: int, text: str, left: float, box: Box, marker_size: float) -> Iterator[_Spot]:
        """Where the label could go, the best first."""
        surface = self._surface

        def pixel(x: float, y: float) -> tuple[float, float]:
            return (x - left) * surface.scale, (surface.viewport.top - float(mercator_y(y))) * surface.scale

        kind, room = shapes.kinds[row], float(shapes.mercator_sizes[row]) * surface.scale
        middle = pixel((shapes.west[row] + shapes.east[row]) / 2, (shapes.south[row] + shapes.north[row]) / 2)
        width = self._metrics.horizontalAdvance(text)
        if kind == Kind.POINT:
            yield _Spot(text, *middle, beside=(marker_size / 2 + 4) * self._ratio)
        elif room < width * _SHARE_INSIDE:
            return
        elif (is_large := len(shapes.wkb[row].as_buffer()) > 16 * _MOST_VERTICES) and kind != Kind.POLYGON:
            yield _Spot(text, *middle)
        else:
            whole = shapes.geometries(np.array([row]))[0]
            if (shown := whole if is_large else shapely.clip_by_rect(whole, *box)).is_empty:
                return
            part = max(shapely.get_parts(shown), key=lambda piece: piece.area or piece.length)
            if kind == Kind.POLYGON:
                yield from (_Spot(text, *pixel(x, y)) for x, y in self._places_inside(part, width))
            elif part.geom_type == "LineString":
                (x0, y0), at, (x1, y1) = (
                    pixel(*part.interpolate(share, normalized=True).coords[0]) for share in (0.3, 0.5, 0.7)
                )
                angle = (math.degrees(math.atan2(y1 - y0, x1 - x0)) + 90) % 180 - 90
                yield _Spot(text, *at, room=math.hypot(x1 - x0, y1 - y0) * 4, angle=angle)

    def _places_inside(self, polygon: shapely.Geometry, width: float) -> Iterator[tuple[float, float]]:
        """The longitudes and latitudes at which a label of that many pixels lies on the polygon, the best first."""
        scale = self._surface.scale
        across = np.linspace(-0.5, 0.5, 5) * width * _SHARE_INSIDE / scale
        for find in (shapely.centroid, shapely.point_on_surface):
            x, y = shapely.get_coordinates(find(polygon))[0]
            line = self._metrics.height() / scale * math.cos(math.radians(y))
            heights = y + line * np.array([0, 1, -1, 2, -2, 3, -3])  # out of a marker's way
            fits = shapely.contains_xy(polygon, x + across, heights[:, None]).all(axis=1)
            fits &= shapely.contains_xy(polygon, x, heights[:, None] + [-line / 4, line / 4]).all(axis=1)
            yield from ((x, height) for height in heights[fits].tolist())

    def _cells(self, left: float, top: float, right: float, bottom: float) -> Mask:
        """The part of the grid of what is taken that a box of device pixels touches."""
        left, top, right, bottom = (max(edge / self._cell, 0) for edge in (left, top, right, bottom))
        return self._taken[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]

    def _draw(self, spot: _Spot) -> bool:
        width, height = self._metrics.horizontalAdvance(spot.text), self._metrics.height()
        if width > spot.room:
            return False
        placing = QTransform().translate(spot.x, spot.y).rotate(spot.angle)
        corners = [(-width / 2, -height / 2)]
        if gap := spot.beside:
            corners = [(gap, -height / 2), (-gap - width, -height / 2), (-width / 2, -gap - height), (-width / 2, gap)]
        for left, top in corners:
            box = placing.mapRect(QRectF(left, top, width, height))
            is_inside = QRectF(self._surface.image.rect()).contains(box)
            if is_inside and not self._cells(box.left(), box.top(), box.right(), box.bottom()).any():
                across, up = 4 * self._ratio, self._ratio
                self._cells(box.left() - across, box.top() - up, box.right() + across, box.bottom() + up)[:] = True
                self.placed.append(box)
                path = QPainterPath()
                path.addText(QPointF(left, top + self._metrics.ascent()), self._font, spot.text)
                path = placing.map(path)
                halo = QPen(
                    QColor(255, 255, 255, 240),
                    3 * self._ratio,
                    Qt.PenStyle.SolidLine,
                    Qt.PenCapStyle.RoundCap,
                    Qt.PenJoinStyle.RoundJoin,
                )
                self._surface.painter.strokePath(path, halo)
                self._surface.painter.fillPath(path, self._color)
                return True
        return False


def _texts_of(column: Column) -> Callable[[Ints], list[str]]:
    """A figure that a plan worked out is rounded."""
    if column.is_computed and (numbers := column.numbers) is not None:
        return lambda rows: [number_label(number, column.unit) for number in numbers[rows].tolist()]
    return lambda rows: [one_line(cell) for cell in column.cells(rows)]
