"""The parts of shapes that lie inside or outside others. Only shapes that an edge passes through are rebuilt."""

from collections.abc import Callable

import numpy as np
import shapely

from mapchat.engine.spatial.allowance import Allowance
from mapchat.engine.spatial.batches import paced, stoppable, weighted_slices
from mapchat.engine.spatial.boxes import Boxes, near_each_other
from mapchat.engine.spatial.cropping import collected, cropped, without_hairs
from mapchat.engine.spatial.joins import any_related, related_pairs
from mapchat.engine.spatial.sides import Side
from mapchat.engine.spatial.topology import Test, built, holds
from mapchat.engine.spatial.unions import union_parts
from mapchat.geo.arrays import Geometries, Ints, Mask, mask_of, offsets_of
from mapchat.geo.parallel import in_parallel, slices
from mapchat.geo.shapes import Kind, Shapes, simple_parts
from mapchat.plan.limits import MAX_PAIRS

Operation = Callable[[Geometries, Geometries], Geometries]

# An edge that is straight in degrees needs vertices along it before it is measured.
_EDGE_DEGREES = 0.05
_ROWS_AT_ONCE = 65_536
_VERTICES_AT_ONCE = 100_000
_CUT_WEIGHT = 40  # an overlay takes as long as this many vertices, however few it has


@stoppable
def clipped(side: Side, region: Side) -> Shapes:
    """The part of each row in the union of the region's polygons, with the row's own dimension."""
    return _by_region(side, region, inside=True)


@stoppable
def erased(side: Side, region: Side) -> Shapes:
    """The part of each row outside the union of the region's polygons."""
    return _by_region(side, region, inside=False)


def _by_region(side: Side, region: Side, *, inside: bool) -> Shapes:
    side, polygons = Side(side.shapes, side.rows), region.at(region.kinds == Kind.POLYGON)
    if side.shapes.single_points and not (len(region.shapes.lines.x) or len(region.shapes.points.x)):
        return _assembled(side, any_related(side, polygons, "intersects") == inside, [])
    parts = union_parts(polygons.at(near_each_other(side, polygons, 0)[1]))
    ground = Side(parts, np.flatnonzero(parts.kinds == Kind.POLYGON))
    row, part = related_pairs(side, ground, "intersects", most=MAX_PAIRS)

    def covers(batch: slice) -> Mask:
        outer, inner = ground.at(part[batch]), side.at(row[batch])
        return _where(Boxes.of(outer).hold(Boxes.of(inner)), outer, inner, "covers")

    held = np.concatenate([np.empty(0, bool), *in_parallel(covers, slices(len(row), _ROWS_AT_ONCE))])
    covered = mask_of(row[held], len(side))
    pairs = np.flatnonzero(~covered[row])
    pairs = pairs[np.argsort(row[pairs], kind="stable")]
    cut, counts = np.unique(row[pairs], return_counts=True)
    operation = shapely.intersection if inside else shapely.difference
    pieces = _cut(side.at(cut), ground.at(part[pairs]), counts, operation, Allowance())
    return _assembled(side, covered if inside else ~mask_of(row, len(side)), [(cut, pieces)])


@stoppable
def intersections(left: Side, right: Side) -> Shapes:
    """What each pair of two aligned sides has in common, with the lesser dimension of the two."""
    allowance = Allowance()

    def overlay(part: slice) -> Shapes:
        first, second = (Side(side.shapes, side.rows[part]) for side in (left, right))
        first_boxes, second_boxes = Boxes.of(first), Boxes.of(second)
        met = _where(first_boxes.touch(second_boxes), first, second, "intersects")
        covered = _where(met & second_boxes.hold(first_boxes), second, first, "covers")
        covers = _where(met & ~covered & first_boxes.hold(second_boxes), first, second, "covers")
        held, cut = np.flatnonzero(covers), np.flatnonzero(met & ~covered & ~covers)
        allowance.spend(first.at(covered).vertex_counts().sum() + second.at(held).vertex_counts().sum())
        pieces = _cut(first.at(cut), second.at(cut), np.ones_like(cut), shapely.intersection, allowance)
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


def _cut(left: Side, right: Side, counts: Ints, operation: Operation, allowance: Allowance) -> Shapes:
    """The operation on each left row and the next `counts` right rows. Several of those must be disjoint polygons."""
    starts, owners = offsets_of(counts), np.repeat(np.arange(len(left)), counts)

    def cut(part: slice) -> Shapes:
        first, pairs = built(left.at(part)), slice(starts[part.start], starts[part.stop])
        rows, positions = np.unique(right.rows[pairs], return_inverse=True)
        second, kinds = right.shapes.geometries(rows), right.at(starts[part]).kinds
        polygons = right.shapes.kinds[rows] == Kind.POLYGON
        second[polygons] = shapely.segmentize(second[polygons], _EDGE_DEGREES)
        second = cropped(second[positions], shapely.bounds(first)[owners[pairs] - part.start])
        if len(second) > len(first):
            pieces, pair = simple_parts(second)
            second = collected(pieces, owners[pairs][pair] - part.start, kinds)
        if operation is shapely.intersection:
            first = cropped(first, shapely.bounds(second))
        first = paced(operation, first, second)
        allowance.spend(shapely.get_num_coordinates(first).sum())
        return Shapes.of(without_hairs(first, np.minimum(left.at(part).kinds, kinds)))

    lefts = left.at(owners)
    weights = _vertices_near(right, lefts) + _CUT_WEIGHT
    weights += _vertices_near(lefts, right) if operation is shapely.intersection else lefts.vertex_counts()
    batches = weighted_slices(np.diff(offsets_of(weights)[starts]), _VERTICES_AT_ONCE)
    return Shapes.joined(in_parallel(cut, batches, slow=bool(batches)))


def _vertices_near(side: Side, others: Side) -> Ints:
    """A guess at how many vertices of each row lie within the bounds of the row beside it."""
    own, theirs = Boxes.of(side).padded(1e-9), Boxes.of(others)
    across = (np.minimum(own.east, theirs.east) - np.maximum(own.west, theirs.west)) / (own.east - own.west)
    up = (np.minimum(own.north, theirs.north) - np.maximum(own.south, theirs.south)) / (own.north - own.south)
    return np.asarray((side.vertex_counts() * across * up).astype(np.int64))


def _assembled(side: Side, kept: Mask, others: list[tuple[Ints, Shapes]]) -> Shapes:
    """The side's kept rows, other shapes at the positions beside them, and no position elsewhere."""
    copies = side.shapes.take(np.where(kept, side.rows, -1))
    others = [(positions, shapes) for positions, shapes in others if len(positions)]
    if not others:
        return copies
    order, replaced = np.arange(len(side)), np.concatenate([positions for positions, _ in others])
    order[replaced] = len(side) + np.arange(len(replaced))
    return Shapes.joined([copies, *(shapes for _, shapes in others)]).take(order)
