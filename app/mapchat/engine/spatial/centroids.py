"""Centres of mass on the ground."""

import numpy as np
import shapely

from mapchat.engine.spatial.batches import stoppable, weighted_slices
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.measures import authalic_latitude, geodetic_latitude, metres_between
from mapchat.geo.parallel import in_parallel
from mapchat.geo.shapes import Kind, Paths, Shapes, simple_parts

_VERTICES_AT_ONCE = 100_000
_EDGE_DEGREES = 0.02
# A shape is flat enough to be weighed in degrees while its size, over its distance from the pole, is below this.
_FLAT_SHARE = 2e-4


@stoppable
def centres(side: Side) -> Shapes:
    """The centre of mass of each row's polygons, or else of its lines, or else of its points."""
    return Shapes.of_points(*centre_positions(side))


def centre_positions(side: Side) -> tuple[Floats, Floats]:
    """The longitude and latitude of each row's centre; NaN for a row with no position."""
    shapes = side.shapes
    x, y = shapes.west[side.rows], shapes.south[side.rows]
    if shapes.single_points:
        return x, y

    def weigh(part: slice) -> None:
        rows = side.rows[part]
        size = np.maximum(shapes.east[rows] - x[part], shapes.north[rows] - y[part])
        flat = size < _FLAT_SHARE * (90 - np.abs(y[part]))
        for kind, paths in enumerate((shapes.points, shapes.lines, shapes.rings)):
            chosen = (shapes.kinds[rows] == kind) & (size > 0)
            if len(at := part.start + np.flatnonzero(chosen & flat)):
                x[at], y[at] = _in_degrees(paths, side.rows[at], Kind(kind), x[at], y[at])
            if len(at := part.start + np.flatnonzero(chosen & ~flat)):
                x[at], y[at] = _on_sphere(side.at(at), Kind(kind))

    in_parallel(weigh, weighted_slices(side.vertex_counts(), _VERTICES_AT_ONCE))
    return x, y


def _in_degrees(paths: Paths, rows: Ints, kind: Kind, west: Floats, south: Floats) -> tuple[Floats, Floats]:
    start, owners = paths.runs(rows)[::2] if kind == Kind.POINT else paths.edges(rows)
    end = start if kind == Kind.POINT else start + 1
    (x1, x2), (y1, y2) = (
        (axis[start] - corner, axis[end] - corner)
        for axis, corner in ((paths.x, west[owners]), (paths.y, south[owners]))
    )
    if kind == Kind.POLYGON:  # a fan of triangles from the corner of the bounds
        weights, corners = x1 * y2 - x2 * y1, 3
    elif kind == Kind.LINE:
        weights, corners = metres_between(paths.x[start], paths.y[start], paths.x[end], paths.y[end]), 2
    else:
        weights, corners = np.ones(len(start)), 2
    total = corners * np.bincount(owners, weights, len(rows))
    total[total == 0] = np.inf
    east, north = (np.bincount(owners, weights * sums, len(rows)) / total for sums in (x1 + x2, y1 + y2))
    return west + east, south + north


def _on_sphere(side: Side, kind: Kind) -> tuple[Floats, Floats]:
    """Sums directions on the equal-area sphere, which has no antimeridian."""
    parts, row_of_part = simple_parts(side.geometries())
    dense, rows = Shapes.of_many(shapely.segmentize(parts, _EDGE_DEGREES)), np.arange(len(parts))
    paths = (dense.points, dense.lines, dense.rings)[kind]
    longitude, latitude = np.radians(paths.x), authalic_latitude(paths.y)
    up = np.column_stack([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
    if kind == Kind.POINT:
        moments, owners = up, paths.runs(rows).owners
    else:
        start, owners = paths.edges(rows)
        first, second = up[start], up[start + 1]
        if kind == Kind.LINE:
            metres = metres_between(paths.x[start], paths.y[start], paths.x[start + 1], paths.y[start + 1])
            moments = (first + second) * metres[:, None]
        else:
            # Stokes' theorem: the sum of each edge's pole times its angle. Offsets from a vertex keep the digits.
            origin, step = up[paths.run_starts[paths.row_starts[owners]]], second - first
            bulge = np.einsum("ij,ij->i", step, step)[:, None] / 6
            moments = np.cross(first - origin, step) + np.cross(first, step) * bulge
    x, y, z = (np.bincount(row_of_part[owners], axis, len(side)) for axis in moments.T)
    return np.degrees(np.arctan2(y, x)), geodetic_latitude(np.arctan2(z, np.hypot(x, y)))
