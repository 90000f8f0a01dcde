"""Where each subject lies: in which polygon, or on which side of a feature."""

import sys
from typing import Literal

import numpy as np
import shapely

from mapchat.engine.spatial.batches import stoppable
from mapchat.engine.spatial.boxes import Boxes, sifted
from mapchat.engine.spatial.grid import Candidates
from mapchat.engine.spatial.joins import any_related, first_related, related_pairs
from mapchat.engine.spatial.outlines import Outline
from mapchat.engine.spatial.overlay import intersections
from mapchat.engine.spatial.ranking import Found
from mapchat.engine.spatial.sides import Side
from mapchat.engine.spatial.topology import holds
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask
from mapchat.geo.measures import areas, lengths
from mapchat.geo.parallel import in_parallel, slices
from mapchat.geo.shapes import BATCH_ROWS, Kind
from mapchat.plan.limits import MAX_PAIRS
from mapchat.progress import in_batches

_ON_EDGE_DEGREES = 1e-11


@stoppable
def containing(subjects: Side, polygons: Side) -> Ints:
    """The position of the one polygon that each subject lies in, or -1.

    That is the one which holds most of it, and of several that hold as much, the smallest. Of the polygons that
    have a point on their boundary, only the earliest is considered.
    """
    usable = np.flatnonzero(polygons.kinds == Kind.POLYGON)
    # Single precision, so that rounding does not choose between polygons of one size.
    by_size = usable[np.argsort(areas(polygons.shapes, polygons.rows[usable]).astype(np.float32), kind="stable")]
    ordered = polygons.at(by_size)
    found = first_related(subjects, ordered, "covered_by")
    dropped, point = border_repeats(polygons, subjects)
    unsettled = np.unique(point)
    if not subjects.shapes.single_points:
        unsettled = np.union1d(unsettled, np.flatnonzero(found < 0))
    subject, polygon = related_pairs(subjects.at(unsettled), ordered, "overlaps", most=MAX_PAIRS)
    subject = unsettled[subject]
    kept = ~np.isin(subject * len(polygons) + by_size[polygon], point * len(polygons) + dropped)
    subject, polygon, held = subject[kept], polygon[kept], np.zeros(np.count_nonzero(kept))
    rivals = np.flatnonzero(np.bincount(subject)[subject] > 1)
    for part in in_batches(len(rivals), 8 * BATCH_ROWS):
        held[rivals[part]] = _shared_sizes(subjects.at(subject[rivals[part]]), ordered.at(polygon[rivals[part]]))
    best = Found(subject, polygon, -held.astype(np.float32).astype(float)).best(1, None)
    found[best.subject] = best.target
    return np.append(by_size, -1)[found]


def _shared_sizes(subjects: Side, polygons: Side) -> Floats:
    """The area, length or number of points of each subject that is in the polygon beside it."""
    shared = Side.whole(intersections(subjects, polygons))
    sizes = shared.vertex_counts().astype(float)
    for kind, measure in ((Kind.LINE, lengths), (Kind.POLYGON, areas)):
        rows = np.flatnonzero(shared.kinds == kind)
        sizes[rows] = measure(shared.shapes, rows)
    return sizes


@stoppable
def border_repeats(polygons: Side, points: Side) -> tuple[Ints, Ints]:
    """The polygon and point of each pair to drop, so that a point on several boundaries counts for the earliest."""
    usable, spots = np.flatnonzero(polygons.kinds == Kind.POLYGON), np.flatnonzero(points.kinds == Kind.POINT)
    if len(usable) < 2 or not len(spots):
        return NO_ROWS, NO_ROWS
    polygons, points = polygons.at(usable), points.at(spots)
    if points.shapes.single_points and polygons.vertex_counts().sum() < len(points):
        polygon, point = _on_edges(polygons, points)
    else:
        polygon, point = related_pairs(polygons, points, "touches", most=sys.maxsize)
    first = np.full(len(points), len(polygons))
    np.minimum.at(first, point, polygon)
    later = polygon > first[point]
    return usable[polygon[later]], spots[point[later]]


def _on_edges(polygons: Side, points: Side) -> tuple[Ints, Ints]:
    """The pairs in which the point is on the boundary, found from the edges, which pass by most points."""
    outline = Outline.of(polygons)
    starts, (across, up) = np.flatnonzero(outline.joined), outline.steps()
    edges = Boxes.between(outline.x[starts], outline.y[starts], outline.x[starts + 1], outline.y[starts + 1])
    near = sifted(points, edges)
    places = Boxes.of(points.at(near))
    candidates = Candidates(edges, places)

    def in_line(batch: int) -> Ints:
        edge, point = candidates.batch(batch)
        at = starts[edge]
        turns = across[at] * (places.south[point] - outline.y[at]) - up[at] * (places.west[point] - outline.x[at])
        kept = np.abs(turns) <= (np.abs(across[at]) + np.abs(up[at])) * _ON_EDGE_DEGREES
        return np.asarray(
            (np.searchsorted(outline.row_starts, at[kept], "right") - 1) * len(points) + near[point[kept]]
        )

    polygon, point = np.divmod(
        np.unique(np.concatenate([NO_ROWS, *in_parallel(in_line, candidates.batches)])), len(points)
    )
    kept = holds(polygons.at(polygon), points.at(point), "touches")
    if polygons.ids is not None and points.ids is not None:
        kept &= polygons.ids[polygon] != points.ids[point]
    return polygon[kept], point[kept]


@stoppable
def in_direction(subjects: Side, target: Side, direction: Literal["north", "south", "east", "west"]) -> Mask:
    """Whether each subject is on that side of the target, which is one feature.

    It goes by middles; against a line, by the point of it that is nearest. What is in the target is on no side.
    """
    target = target.at(target.placed())
    extent = target.shapes.extent_of(target.rows)
    if extent is None:
        return np.zeros(len(subjects), bool)
    x, y = subjects.shapes.centers(subjects.rows)
    kind = target.kinds.max()
    target_x, target_y = _nearest_on(target, x, y) if kind == Kind.LINE else extent.center
    ahead = y - target_y if direction in ("north", "south") else (x - target_x + 180) % 360 - 180
    found = ahead > 0 if direction in ("north", "east") else ahead < 0
    if kind == Kind.POLYGON:
        found &= ~any_related(subjects, target, "overlaps")
    return np.asarray(found)


def _nearest_on(line: Side, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The point of the line that is nearest each place, in degrees."""
    outline = Outline.of(line)
    across, up = outline.steps()
    ends = np.stack([outline.x, outline.y, outline.x + across, outline.y + up], axis=1)[outline.joined]
    edges, starts = shapely.STRtree(shapely.linestrings(ends.reshape(-1, 2, 2))), np.flatnonzero(outline.joined)
    middle = (outline.x.min() + outline.x.max()) / 2
    if np.ptp(outline.x) <= 180:  # else it is on both sides of the antimeridian
        x = np.where(np.abs(x - middle) > 180, x - np.copysign(360, x), x)
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    found = in_parallel(lambda part: edges.nearest(shapely.points(x[part], y[part])), slices(len(x), BATCH_ROWS))
    at = starts[np.concatenate([NO_ROWS, *found])]
    along = (x - outline.x[at]) * across[at] + (y - outline.y[at]) * up[at]
    share = (along / (across[at] ** 2 + up[at] ** 2 + 1e-30)).clip(0, 1)
    return outline.x[at] + share * across[at], outline.y[at] + share * up[at]
