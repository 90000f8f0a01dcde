"""The streets that can be reached within a limit, and the ground around them."""

import math

import numpy as np
import shapely
from scipy.spatial import Delaunay

from mapchat.engine.spatial.planes import unprojected
from mapchat.engine.streets.graph import Graph
from mapchat.geo.arrays import Floats, Geometries, Ints, offsets_of
from mapchat.geo.measures import geod
from mapchat.geo.shapes import BATCH_ROWS, simple_parts
from mapchat.progress import checkpoint, in_batches

_QUARTER_SEGMENTS = 4
_LONGEST_EDGE_DEGREES = 0.01  # an edge is straight in degrees, and must follow that course on the plane


def streets_reached(graph: Graph, costs: Floats, limit: float) -> shapely.Geometry | None:
    """Every stretch of street whose cost is within the limit, given the cost of each node."""
    spare = limit - costs[graph.cut_nodes[[graph.pieces, graph.pieces + 1]]]
    touched = np.flatnonzero((spare > 0).any(axis=0))
    low, high = graph.cuts[graph.pieces[touched]], graph.cuts[graph.pieces[touched] + 1]
    from_low, from_high = spare[:, touched].clip(min=0) / graph.rates[:, touched]
    whole = from_low + from_high >= high - low
    starts = np.column_stack([low, np.where(whole, high, high - from_high)]).ravel()
    stops = np.column_stack([np.where(whole, high, low + from_low), high]).ravel()
    starts, stops = starts[stops > starts], stops[stops > starts]
    if not len(starts):
        return None
    apart = starts[1:] != stops[:-1]
    xy, owners = graph.way.links.paths(starts[np.append(True, apart)], stops[np.append(apart, True)])
    xy, offsets = xy.clip((-180, -90), (180, 90)), offsets_of(np.bincount(owners))

    def lines_of(part: slice) -> Geometries:
        at = slice(offsets[part.start], offsets[part.stop])
        lines = shapely.linestrings(xy[at], indices=owners[at] - part.start)
        return np.asarray(lines[shapely.length(lines) > 0])

    lines = np.concatenate([lines_of(part) for part in in_batches(len(offsets) - 1, BATCH_ROWS)])
    return shapely.multilinestrings(lines) if len(lines) else None


def area_around(geometries: Geometries, reach_m: float) -> shapely.Geometry | None:
    """A polygon around streets and the places that they were reached from.

    It is their alpha shape with a margin: a gap between streets is filled unless a circle of some size fits in it.
    Both sizes grow with `reach_m`, the length of a typical trip, so a walk follows the blocks and a drive does not.
    """
    radius = 4 * math.sqrt(max(reach_m, 25))
    margin = min(radius / 4, 100)
    parts = simple_parts(geometries)[0]
    middle_x, middle_y = shapely.get_coordinates(parts[0])[0]

    def forward(xy: Floats) -> Floats:
        bearings, _, metres = geod().inv(np.full(len(xy), middle_x), np.full(len(xy), middle_y), xy[:, 0], xy[:, 1])
        return np.column_stack([metres * np.sin(np.radians(bearings)), metres * np.cos(np.radians(bearings))])

    def inverse(x: Floats, y: Floats, _: Ints) -> tuple[Floats, Floats]:
        bearings, metres = np.degrees(np.arctan2(x, y)), np.hypot(x, y)
        return geod().fwd(np.full(len(x), middle_x), np.full(len(x), middle_y), bearings, metres)[:2]

    points = []
    for at in in_batches(len(parts), BATCH_ROWS):
        parts[at] = shapely.transform(shapely.segmentize(parts[at], _LONGEST_EDGE_DEGREES), forward)
        points.append(shapely.get_coordinates(shapely.segmentize(parts[at], radius / 2)))
    filled = _alpha_shape(np.vstack(points), radius, margin / 2)
    core = shapely.buffer(filled, margin, quad_segs=_QUARTER_SEGMENTS)
    inner = shapely.buffer(filled, margin / 2, quad_segs=1)
    shapely.prepare(inner)
    outside = np.concatenate(
        [parts[at][~shapely.covers(inner, parts[at])] for at in in_batches(len(parts), BATCH_ROWS)]
    )
    area = shapely.union_all([core, *shapely.buffer(outside, margin, quad_segs=_QUARTER_SEGMENTS)])
    checkpoint()
    rounded = shapely.buffer(
        shapely.buffer(area, margin, quad_segs=_QUARTER_SEGMENTS), -margin, quad_segs=_QUARTER_SEGMENTS
    )
    area = shapely.simplify(_without_holes(rounded, math.pi * (2 * radius) ** 2), margin / 20)
    return unprojected(np.array([area]), inverse, np.array([margin / 20]))[0]


def _alpha_shape(points: Floats, radius: float, grain: float) -> shapely.Geometry:
    """The Delaunay triangles that fit in a circle of that radius. Of the points in one grain, one is used."""
    cells = np.rint(points / grain)
    points = points[np.unique(cells[:, 0] + 1j * cells[:, 1], return_index=True)[1]]
    # Far corners, so that even one point or a straight street can be triangulated
    frame = shapely.box(*points.min(axis=0) - 3 * radius, *points.max(axis=0) + 3 * radius)
    points = np.vstack([points, shapely.get_coordinates(frame)[:4]])
    checkpoint()
    mesh = Delaunay(points)
    checkpoint()
    corners = (points[:, 0] + 1j * points[:, 1])[mesh.simplices]
    sides = np.roll(corners, -1, axis=1) - corners
    small = np.abs(sides).prod(axis=1) < 2 * radius * np.abs((sides[:, 0].conj() * sides[:, 1]).imag)
    triangle, opposite = np.nonzero(small[:, None] & ~np.append(small, False)[mesh.neighbors])
    edges = points[mesh.simplices[triangle[:, None], (opposite[:, None] + [1, 2]) % 3]]
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(edges))) if len(edges) else np.empty(0, object)
    # The faces are the filled parts and the holes in them.
    inside = shapely.points(np.column_stack([corners[triangle].real.mean(axis=1), corners[triangle].imag.mean(axis=1)]))
    return (
        shapely.multipolygons(faces[np.unique(shapely.STRtree(inside).query(faces, "contains")[0])])
        or shapely.Polygon()
    )


def _without_holes(area: shapely.Geometry, smallest: float) -> shapely.Geometry:
    """With the holes filled that have less than that area."""
    polygons = [
        shapely.Polygon(part.exterior, [ring for ring in part.interiors if shapely.Polygon(ring).area >= smallest])
        for part in shapely.get_parts(area)
    ]
    return shapely.union_all(polygons)  # a hole may have had an island in it
