"""The streets that can be reached within a limit, and the ground around them."""

import math
from collections.abc import Callable

import numpy as np
import shapely
from scipy.spatial import Delaunay, Voronoi, cKDTree

from mapchat.engine.spatial.planes import unprojected
from mapchat.engine.streets.graph import Graph
from mapchat.geo.arrays import Floats, Geometries, Ints, Mask, offsets_of, ranges
from mapchat.geo.measures import geod
from mapchat.geo.shapes import BATCH_ROWS, simple_parts
from mapchat.progress import checkpoint, in_batches

WIDEST_MARGIN_M = 100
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


def points_beyond(graph: Graph, costs: Floats, limit: float, links: Mask, spacing: float) -> Floats:
    """Longitudes and latitudes, about `spacing` metres apart, on the stretches of those links beyond the limit."""
    kept = np.flatnonzero(links[graph.piece_links])
    ends = graph.pieces[kept] + np.array([[0], [1]])
    reached = (limit - costs[graph.cut_nodes[ends]]).clip(min=0) / graph.rates[:, kept]
    starts = graph.cuts[ends[0]] + reached[0]
    metres = (graph.cuts[ends[1]] - reached[1] - starts).clip(min=0)
    counts = np.ceil(metres / spacing).astype(np.int64)
    owner = np.repeat(np.arange(len(counts)), counts)
    shares = (ranges(np.zeros_like(counts), counts) + 0.5) / counts[owner]
    return graph.way.links.points(starts[owner] + metres[owner] * shares)


def area_around(geometries: Geometries, reach_m: float, beyond: Callable[[float], Floats]) -> shapely.Geometry | None:
    """A polygon around streets and the places that they were reached from.

    It is their alpha shape with a margin: a gap between streets is filled unless a circle of some size fits in it.
    Both sizes grow with `reach_m`, the length of a typical trip, so a walk follows the blocks and a drive does not.
    Ground that is nearer to a street that was not reached is then cut out. `beyond` gives points on such streets,
    so many metres apart.
    """
    radius = 4 * math.sqrt(max(reach_m, 25))
    margin = min(radius / 4, WIDEST_MARGIN_M)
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
    area = _without_holes(rounded, math.pi * (2 * radius) ** 2)
    area = _trimmed(area, parts, forward(beyond(margin)), margin)
    return unprojected(np.array([area]), inverse, np.array([margin / 20]))[0]


def _trimmed(area: shapely.Geometry, reached: Geometries, beyond: Floats, margin: float) -> shapely.Geometry:
    """The area without the Voronoi cells of the points `beyond`, but still around all that was reached."""
    area = shapely.simplify(area, margin / 20)
    shapely.prepare(area)
    beyond = _thinned(beyond[shapely.contains_xy(area, *beyond.T)], margin / 4)
    if not len(beyond):
        return area
    within = shapely.get_coordinates(shapely.segmentize(reached, margin))
    gaps = cKDTree(beyond).query(within, distance_upper_bound=4 * margin)[0]
    # Far from any such point, a few sites bound its cell as well as many.
    near, far = within[(gaps > margin / 100) & np.isfinite(gaps)], within[np.isinf(gaps)]
    sites = np.vstack([beyond, _thinned(near, margin / 4), _thinned(far, 4 * margin)])
    checkpoint()
    cut = _cells_of_first(len(beyond), sites, area)
    checkpoint()
    pieces = shapely.get_parts(shapely.simplify(shapely.difference(area, cut), margin / 20))
    area = shapely.multipolygons(pieces[np.unique(shapely.STRtree(reached).query(pieces, "intersects")[0])])
    shapely.prepare(area)
    crossed = reached[~shapely.covers(area, reached)]  # such as a bridge over a street that was not reached
    return shapely.union_all([area, *shapely.buffer(crossed, margin / 8, quad_segs=1)])


def _cells_of_first(count: int, sites: Floats, area: shapely.Geometry) -> shapely.Geometry:
    """The part of the plane, in and around the area, that is nearest to one of the first `count` sites."""
    west, south, east, north = area.bounds
    far = 2 * max(east - west, north - south)  # corners out there close every cell
    corners = shapely.get_coordinates(shapely.box(west - far, south - far, east + far, north + far))[:4]
    diagram = Voronoi(np.vstack([sites, corners]))
    divides = np.flatnonzero((diagram.ridge_points < count).sum(axis=1) == 1)
    edges = diagram.vertices[np.array([diagram.ridge_vertices[at] for at in divides])]
    faces = shapely.get_parts(shapely.polygonize([shapely.node(shapely.multilinestrings(shapely.linestrings(edges)))]))
    return shapely.union_all(
        faces[np.unique(shapely.STRtree(shapely.points(sites[:count])).query(faces, "contains")[0])]
    )


def _thinned(points: Floats, grain: float) -> Floats:
    """One of the points in each square of that size."""
    cells = np.rint(points / grain)
    return np.asarray(points[np.unique(cells[:, 0] + 1j * cells[:, 1], return_index=True)[1]])


def _alpha_shape(points: Floats, radius: float, grain: float) -> shapely.Geometry:
    """The Delaunay triangles that fit in a circle of that radius. Of the points in one grain, one is used."""
    points = _thinned(points, grain)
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
