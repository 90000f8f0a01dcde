"""Which shapes lie in, cross or border which others."""

from typing import Literal

import numpy as np
import shapely

from mapchat.geo.arrays import NO_ROWS, Geometries, Ints, Mask
from mapchat.geo.shapes import BATCH_ROWS, Kind, Shapes
from mapchat.progress import checkpoint, in_batches

Predicate = Literal["intersects", "overlaps", "covered_by", "borders"]

# Borders that were digitised or projected separately overlap by slivers. As shares of the smaller polygon:
_SLIVER = 1e-4  # less than this is not "in"
_BORDER_OVERLAP = 1e-2  # more than this is not "bordering"
_BORDER_GAP = 2e-6  # degrees, about 20 cm: projecting a shared border can part it by a hair
_MAX_POLYGONS_SCANNED = 3000


def related_pairs(
    shapes: Shapes, rows: Ints, others: Shapes, other_rows: Ints, predicate: Predicate
) -> tuple[Ints, Ints]:
    """Positions in `rows` and in `other_rows` of each pair for which the predicate holds.

    `overlaps` is `intersects` without the pairs that only share a border. A point on a border is inside.
    """
    if not len(rows) or not len(other_rows):
        return NO_ROWS, NO_ROWS
    if predicate != "covered_by" and len(rows) < len(other_rows) and (others.single_points or not shapes.single_points):
        return related_pairs(others, other_rows, shapes, rows, predicate)[::-1]  # these are symmetric
    targets = others.geometries(other_rows)
    shapely.prepare(targets)
    if shapes.single_points and predicate != "borders" and len(targets) <= _MAX_POLYGONS_SCANNED:
        return _points_in(shapes, rows, targets)
    tree = shapely.STRtree(targets)
    found = [(NO_ROWS, NO_ROWS)]
    extent = others.extent_of(other_rows)
    near = np.zeros(len(rows), bool)
    for box in extent.grown(_BORDER_GAP, _BORDER_GAP).boxes if extent else ():
        near |= shapes.bounds_touch(box)[rows]
    candidates = np.flatnonzero(near)
    for part in in_batches(len(candidates), BATCH_ROWS):
        sources = shapes.geometries(rows[candidates[part]])
        source, target = tree.query(sources, "dwithin", _BORDER_GAP) if predicate == "borders" else tree.query(sources)
        holds = _holds(sources[source], targets[target], predicate)
        found.append((candidates[part][source[holds]], target[holds]))
    return _joined(found)


def _joined(pairs: list[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    return np.concatenate([left for left, _ in pairs]), np.concatenate([right for _, right in pairs])


def _points_in(points: Shapes, rows: Ints, targets: Geometries) -> tuple[Ints, Ints]:
    """Tests bare coordinates, which spares building a million point objects."""
    order = np.argsort(points.west[rows]) if len(targets) > 16 else None
    x, y = (axis[rows if order is None else rows[order]] for axis in (points.west, points.south))
    found = [(NO_ROWS, NO_ROWS)]
    for position, (west, south, east, north) in enumerate(shapely.bounds(targets)):
        checkpoint(position / len(targets))
        band = slice(0, None) if order is None else slice(np.searchsorted(x, west), np.searchsorted(x, east, "right"))
        near = band.start + np.flatnonzero(
            (y[band] >= south) & (y[band] <= north) & (x[band] >= west) & (x[band] <= east)
        )
        inside = near[shapely.intersects_xy(targets[position], x[near], y[near])]
        found.append((inside if order is None else order[inside], np.full(len(inside), position)))
    return _joined(found)


def _holds(sources: Geometries, targets: Geometries, predicate: Predicate) -> Mask:
    """`targets` are prepared, so they go first in each test."""
    if predicate == "covered_by":
        return np.asarray(shapely.covers(targets, sources))
    holds: Mask = np.ones(len(sources), bool) if predicate == "borders" else shapely.intersects(targets, sources)
    if predicate == "intersects":
        return holds
    inner = shapely.contains_properly(targets, sources)
    if predicate == "borders":
        holds &= ~inner
    edge = np.flatnonzero(holds & ~inner)
    source, target = sources[edge], targets[edge]
    source_kind, target_kind = shapely.get_dimensions(source), shapely.get_dimensions(target)
    lesser, greater = np.minimum(source_kind, target_kind), np.maximum(source_kind, target_kind)
    only_border = (greater == Kind.POLYGON) & (lesser == Kind.LINE)
    only_border[only_border] = ~shapely.relate_pattern(source[only_border], target[only_border], "T********")
    both = lesser == Kind.POLYGON
    smaller = np.minimum(shapely.area(source[both]), shapely.area(target[both]))
    shared = shapely.area(shapely.intersection(source[both], target[both]))
    only_border[both] = shared <= smaller * (_BORDER_OVERLAP if predicate == "borders" else _SLIVER)
    holds[edge] = (only_border | (lesser < Kind.POLYGON)) if predicate == "borders" else ~only_border
    return holds
