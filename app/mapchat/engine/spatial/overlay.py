"""The parts of shapes that lie inside or outside others. Only shapes that an edge passes through are rebuilt."""

from collections.abc import Callable

import numpy as np
import shapely

from mapchat.engine.spatial.batches import in_parallel, slices
from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.spatial.cropping import cropped, of_kinds
from mapchat.engine.spatial.sides import Side
from mapchat.engine.spatial.topology import Test, built, holds
from mapchat.engine.spatial.unions import dissolved
from mapchat.geo.arrays import Geometries, Ints, Mask
from mapchat.geo.shapes import Kind, Shapes
from mapchat.progress import in_batches

# An edge that is straight in degrees needs vertices along it before it is measured.
_EDGE_DEGREES = 0.05
_ROWS_AT_ONCE = 65_536
_CUTS_AT_ONCE = 2048
_OVERLAYS_AT_ONCE = 128


def clipped(side: Side, region: Side) -> Shapes:
    """The part of each row in the union of the region's polygons, with the row's own dimension."""
    return _by_region(side, region, inside=True)


def erased(side: Side, region: Side) -> Shapes:
    """The part of each row outside the union of the region's polygons."""
    return _by_region(side, region, inside=False)


def _by_region(side: Side, region: Side, *, inside: bool) -> Shapes:
    polygons = region.at(region.kinds == Kind.POLYGON)
    if len(polygons) > 1:  # only those that the rows can reach
        polygons = polygons.at(Boxes.of(polygons).touch(Boxes.of(side).extent()))
    whole = dissolved(polygons, np.zeros(len(polygons), np.intp), 1)
    if len(whole.lines.x) or len(whole.points.x):
        whole = Shapes.of(of_kinds(Side.whole(whole).geometries(), whole.kinds))

    def overlay(part: slice) -> Shapes:
        rows = Side(side.shapes, side.rows[part])
        ground = Side(whole, np.zeros(len(rows), np.intp))
        met = _where(Boxes.of(ground).touch(Boxes.of(rows)), ground, rows, "intersects")
        covered = met if side.shapes.single_points else _where(met, ground, rows, "covers")
        cut = np.flatnonzero(met & ~covered)
        pieces = _cut(rows.at(cut), ground.at(cut), shapely.intersection if inside else shapely.difference)
        return _assembled(rows, covered if inside else ~met, [(cut, pieces)])

    return Shapes.joined(in_parallel(overlay, slices(len(side), _ROWS_AT_ONCE)))


def intersections(left: Side, right: Side) -> Shapes:
    """What each pair of two aligned sides has in common, with the lesser dimension of the two."""

    def overlay(part: slice) -> Shapes:
        first, second = (Side(side.shapes, side.rows[part]) for side in (left, right))
        first_boxes, second_boxes = Boxes.of(first), Boxes.of(second)
        met = _where(first_boxes.touch(second_boxes), first, second, "intersects")
        covered = _where(met & second_boxes.hold(first_boxes), second, first, "covers")
        covers = _where(met & ~covered & first_boxes.hold(second_boxes), first, second, "covers")
        held, cut = np.flatnonzero(covers), np.flatnonzero(met & ~covered & ~covers)
        pieces = _cut(first.at(cut), second.at(cut), shapely.intersection)
        return _assembled(first, covered, [(held, second.shapes.take(second.rows[held])), (cut, pieces)])

    return Shapes.joined(in_parallel(overlay, slices(len(left), _ROWS_AT_ONCE)))


def _where(possible: Mask, left: Side, right: Side, test: Test) -> Mask:
    """The possible pairs that pass the test."""
    at = np.flatnonzero(possible)
    if test == "intersects" and len(np.unique(right.rows[at])) < len(np.unique(left.rows[at])):
        left, right = right, left
    at = at[np.argsort(left.rows[at], kind="stable")]
    found = np.zeros(len(possible), bool)
    found[at] = holds(left.at(at), right.at(at), test)
    return found


def _cut(left: Side, right: Side, operation: Callable[[Geometries, Geometries], Geometries]) -> Shapes:
    def cut(part: slice) -> Shapes:
        first = built(left.at(part))
        rows, positions = np.unique(right.rows[part], return_inverse=True)
        second = right.shapes.geometries(rows)
        polygons = right.shapes.kinds[rows] == Kind.POLYGON
        second[polygons] = shapely.segmentize(second[polygons], _EDGE_DEGREES)
        second = cropped(second[positions], shapely.bounds(first))
        if operation is shapely.intersection:
            first = cropped(first, np.nan_to_num(shapely.bounds(second)))
        for batch in in_batches(len(first), _OVERLAYS_AT_ONCE):
            first[batch] = operation(first[batch], second[batch])
        return Shapes.of(of_kinds(first, np.minimum(left.at(part).kinds, right.at(part).kinds)))

    return Shapes.joined(in_parallel(cut, slices(len(left), _CUTS_AT_ONCE), slow=True))


def _assembled(side: Side, kept: Mask, others: list[tuple[Ints, Shapes]]) -> Shapes:
    """The side's kept rows, other shapes at the positions beside them, and no position elsewhere."""
    copies = side.shapes.take(np.where(kept, side.rows, -1))
    others = [(positions, shapes) for positions, shapes in others if len(positions)]
    if not others:
        return copies
    order, replaced = np.arange(len(side)), np.concatenate([positions for positions, _ in others])
    order[replaced] = len(side) + np.arange(len(replaced))
    return Shapes.joined([copies, *(shapes for _, shapes in others)]).take(order)
