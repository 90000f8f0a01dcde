"""Seeded scenes of awkward shapes, and slow answers about them from pyproj and shapely alone."""

from functools import cache
from itertools import product

import numpy as np
import shapely
from pyproj import Geod
from shapely.affinity import affine_transform, translate

from mapchat.engine.spatial import Side
from mapchat.geo.shapes import Shapes

GEOD = Geod(ellps="WGS84")
# The south-west corner of a scene 16 units square, and the degrees east and north in a unit. They are binary
# fractions, so that vertices on the lattice of units meet exactly.
PLACES = {
    "town": (-96.75, 33, 2**-10, 2**-10),
    "equator": (-(2**-11), -(2**-11), 2**-14, 2**-14),
    "antimeridian": (180 - 2**-5, -17, 2**-8, 2**-8),
    "arctic": (15, 82, 2**-5, 2**-8),
    "pole": (-16, -90, 2, 2**-7),
    "continent": (168, 40, 1.5, 1),
}
KINDS = ("points", "lines", "polygons", "mixed")


def side_of(geometries, ids=None):
    return Side(Shapes.of(geometries), np.arange(len(geometries)), ids)


def _point(rng):
    return shapely.Point(rng.integers(0, 17, 2) if rng.random() < 0.5 else rng.uniform(0, 16, 2))


def _line(rng):
    if rng.random() < 0.3:
        start = rng.integers(0, 13, 2)
        return shapely.LineString([start, start + [(3, 0), (0, 3), (2, 2)][rng.integers(3)]])
    return shapely.LineString(rng.uniform(3, 13, 2) + rng.uniform(-0.7, 0.7, (rng.integers(2, 5), 2)).cumsum(axis=0))


def _polygon(rng):
    choice = rng.random()
    if choice < 0.5:
        corner, size = rng.integers(0, 4, 2) * 4, rng.choice([2, 4, 4])
        square = shapely.box(*corner, *(corner + size))
        return square - shapely.box(*(corner + 1), *(corner + 3)) if size == 4 and choice < 0.2 else square
    count = 60 if choice > 0.95 else rng.integers(4, 9)
    angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * 2 * np.pi / count
    radii = rng.uniform(0.4, 1, count) * rng.choice([0.4, 3])
    return shapely.Polygon(rng.uniform(3, 13, 2) + np.c_[np.cos(angles), np.sin(angles)] * radii[:, None])


def _shape(rng, kind):
    choice, makers = rng.random(), [_point, _line, _polygon]
    if choice < 0.1:
        return None if choice < 0.05 else shapely.Polygon()
    make = makers[rng.integers(3) if kind == "mixed" else KINDS.index(kind)]
    if kind == "mixed" and choice < 0.25:
        return shapely.union(_polygon(rng), makers[rng.integers(2)](rng))
    return shapely.union(make(rng), make(rng)) if choice > 0.8 and kind != "points" else make(rng)


def _placed(shape, place):
    if shape is None or shape.is_empty:
        return shape
    west, south, across, up = PLACES[place]
    shape = affine_transform(shape, [across, 0, 0, up, west, south])
    if shape.bounds[2] <= 180:
        return shape
    world = shapely.box(-180, -90, 180, 90)
    pieces = [
        piece
        for part in shapely.get_parts(shape)
        for piece in shapely.get_parts([part & world, translate(part, -360) & world])
        if shapely.get_dimensions(piece) == shapely.get_dimensions(part)
    ]
    return shapely.union_all(pieces)


@cache
def scene(place, kind, seed, count=14):
    """Shapes that share borders and vertices, with holes, several parts, repeats and missing rows among them."""
    rng = np.random.default_rng([seed, list(PLACES).index(place), KINDS.index(kind)])
    shapes = [_placed(_shape(rng, kind), place) for _ in range(count - 1)]
    return np.array([*shapes, next(shape for shape in shapes if shape)], object)


def unit_m(place):
    return PLACES[place][3] * 111_000


def present(geometries):
    return ~(shapely.is_missing(geometries) | shapely.is_empty(geometries))


def parts_of(geometry, dimension=None):
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if not part.is_empty and dimension in (None, shapely.get_dimensions(part))]


def _edges(geometry, step):
    """The ends of every edge, none longer than `step` degrees. A point is an edge with no length."""
    paths = [*shapely.get_rings(parts_of(geometry, 2) or None), *parts_of(geometry, 1), *parts_of(geometry, 0)]
    runs = [shapely.get_coordinates(path) for path in shapely.segmentize(paths, step)]
    return np.vstack([np.hstack([run[:-1], run[1:]] if len(run) > 1 else [run, run]) for run in runs])


def _to_edges(points, edges):
    """The least geodesic from any of the points to any of the edges, by ternary search along the likely ones."""
    x, y, x1, y1, x2, y2 = np.hstack([np.repeat(points, len(edges), axis=0), np.tile(edges, (len(points), 1))]).T

    def away(share):
        return np.array(GEOD.inv(list(x), list(y), list(x1 + share * (x2 - x1)), list(y1 + share * (y2 - y1)))[2])

    middles = away(0.5)
    likely = middles - np.array(GEOD.inv(*map(list, (x1, y1, x2, y2)))[2]) <= middles.min()
    x, y, x1, y1, x2, y2 = (each[likely] for each in (x, y, x1, y1, x2, y2))
    low, high = np.zeros(len(x)), np.ones(len(x))
    for _ in range(30 if (edges[:, :2] != edges[:, 2:]).any() else 0):
        first, second = low + 0.49 * (high - low), low + 0.51 * (high - low)
        nearer = away(first) < away(second)
        low, high = np.where(nearer, low, first), np.where(nearer, second, high)
    return min(away(low).min(), away(high).min())


def metres_apart(first, second, step=2):
    """The geodesic between the nearest points of two shapes whose edges are straight in degrees."""
    if first.intersects(second):
        return 0.0
    one, other = _edges(first, step), _edges(second, step)
    ways = ((one, other), (other, one))
    return min(_to_edges(np.unique(ends.reshape(-1, 2), axis=0), edges) for ends, edges in ways)


def matrix(measure, subjects, targets, absent):
    """`measure` for each subject and target, and `absent` where either has no position."""
    found = np.full((len(subjects), len(targets)), absent)
    for row, column in product(np.flatnonzero(present(subjects)), np.flatnonzero(present(targets))):
        found[row, column] = measure(subjects[row], targets[column])
    return found


@cache
def measured_scenes(place, subject_kind, target_kind, seed=0):
    """Subjects, targets, and the metres between each pair."""
    subjects, targets = scene(place, subject_kind, seed, 8), scene(place, target_kind, seed + 1, 10)
    return subjects, targets, matrix(metres_apart, subjects, targets, np.inf)


def area_m2(geometry):
    if geometry is None:
        return 0.0
    polygons = shapely.orient_polygons(shapely.segmentize(parts_of(geometry, 2) or [shapely.Polygon()], 0.01))
    return sum(GEOD.geometry_area_perimeter(polygon)[0] for polygon in polygons if not polygon.is_empty)
