"""Geodesic buffers.

A compact shape is buffered on an azimuthal equidistant plane about its own middle, where the error grows with
the shape's size and not with the distance. A larger one is buffered a stretch of its outline at a time.
"""

import numpy as np
import shapely

from mapchat.engine.spatial.allowance import Allowance
from mapchat.engine.spatial.batches import stoppable, weighted_slices
from mapchat.engine.spatial.planes import WORLD, unprojected
from mapchat.engine.spatial.sides import Side
from mapchat.engine.spatial.unions import union
from mapchat.geo.arrays import Floats, Geometries, Ints
from mapchat.geo.measures import geod
from mapchat.geo.parallel import in_parallel
from mapchat.geo.shapes import Kind, Shapes, simple_parts
from mapchat.progress import checkpoint, in_batches

_QUARTER_SEGMENTS = 24  # a circle then lacks 0.07% of its area
_COMPACT_DEGREES = 1.5
_COMPACT_VERTICES = 2000
_STRETCH_VERTICES = 200
_BEND_SHARE = 1e-4  # of the distance: how far an edge may stray from its course
_BEND_M = 490  # the most that an edge one degree long strays from the geodesic; it grows with the square
_FARTHEST_M = 19_800_000  # beyond this, what is left of the Earth is within the error
_VERTICES_AT_ONCE = 50_000


@stoppable
def buffered(side: Side, metres: Floats) -> Shapes:
    """The ground within each row's distance of it. A negative distance shrinks a polygon; NaN gives no position."""

    def buffer(part: slice) -> Shapes:
        geometries, distances = side.at(part).geometries(), metres[part]
        geometries[np.isnan(distances) | ((distances <= 0) & (side.at(part).kinds != Kind.POLYGON))] = None
        present = ~shapely.is_missing(geometries)
        geometries[present & (distances > _FARTHEST_M)] = WORLD
        geometries[distances < -_FARTHEST_M] = None
        changed = present & (distances != 0) & (np.abs(distances) <= _FARTHEST_M)
        changed &= (distances < 0) | (shapely.area(geometries) < WORLD.area)  # the whole Earth cannot grow
        geometries[changed] = _buffers(geometries[changed], distances[changed])
        return Shapes.of(geometries)

    weights = side.vertex_counts() + 4 * _QUARTER_SEGMENTS
    Allowance().spend(weights.sum())
    return Shapes.joined(in_parallel(buffer, weighted_slices(weights, _VERTICES_AT_ONCE), slow=True))


def _tolerances(metres: Floats) -> Floats:
    return np.maximum(np.abs(metres) * _BEND_SHARE, 1e-4)


def _buffers(geometries: Geometries, metres: Floats) -> Geometries:
    geometries = shapely.segmentize(geometries, np.minimum(np.sqrt(_tolerances(metres) / _BEND_M), 0.25))
    west, south, east, north = shapely.bounds(geometries).T
    compact = np.maximum(east - west, north - south) <= _COMPACT_DEGREES
    compact &= shapely.get_num_coordinates(geometries) <= _COMPACT_VERTICES
    geometries[compact] = _on_planes(geometries[compact], metres[compact])
    for position in np.flatnonzero(~compact):
        geometries[position] = _by_stretches(geometries[position : position + 1], metres[position])
    return geometries


def _on_planes(geometries: Geometries, metres: Floats) -> Geometries:
    west, south, east, north = shapely.bounds(geometries).T
    middle_x, middle_y = (west + east) / 2, (south + north) / 2

    def inverse(x: Floats, y: Floats, owners: Ints) -> tuple[Floats, Floats]:
        bearings, away = np.degrees(np.arctan2(x, y)), np.hypot(x, y)
        longitudes, latitudes, _ = geod().fwd(middle_x[owners], middle_y[owners], bearings, away)
        return np.atleast_1d(longitudes), np.atleast_1d(latitudes)

    xy, owners = shapely.get_coordinates(geometries, return_index=True)
    bearings, _, away = geod().inv(middle_x[owners], middle_y[owners], xy[:, 0], xy[:, 1])
    bearings = np.radians(bearings)
    flat = shapely.set_coordinates(geometries, np.column_stack([away * np.sin(bearings), away * np.cos(bearings)]))
    return unprojected(shapely.buffer(flat, metres, quad_segs=_QUARTER_SEGMENTS), inverse, _tolerances(metres))


def _by_stretches(geometry: Geometries, metres: float) -> shapely.Geometry | None:
    """The buffer of the one geometry in the array: its polygons, with or without a band along its outline."""
    parts = simple_parts(geometry)[0]
    kinds = shapely.get_dimensions(parts)
    polygons = parts[kinds == Kind.POLYGON]
    west, _, east, _ = shapely.bounds(geometry[0])
    paths = [*shapely.get_rings(polygons), *(parts[kinds == Kind.LINE] if metres > 0 else ())]
    stretches = [each for path in paths for each in _stretches(path, seamless=metres < 0 and east - west == 360)]
    outline = np.array([*stretches, *(parts[kinds == Kind.POINT] if metres > 0 else ())], object)
    for batch in in_batches(len(outline), 20):
        outline[batch] = _on_planes(outline[batch], np.full(len(outline[batch]), abs(metres)))
    if metres > 0:
        return union(np.concatenate([polygons, outline]))
    return shapely.difference(union(polygons), union(outline) or shapely.Polygon())


def _stretches(path: shapely.Geometry, *, seamless: bool) -> list[shapely.Geometry]:
    """A line or ring as compact lines. `seamless` leaves out the edges along the antimeridian and the poles."""
    checkpoint()
    xy = shapely.get_coordinates(path)
    steps = np.diff(xy, axis=0)
    seams = seamless & ((np.abs(xy[1:]) == (180, 90)) & (steps == 0)).any(axis=1)
    progress = np.cumsum(np.maximum(np.hypot(*steps.T) / _COMPACT_DEGREES, 1 / _STRETCH_VERTICES)).astype(np.int64)
    starts = np.flatnonzero(np.concatenate([[True], (np.diff(progress) > 0) | np.diff(seams)]))
    stops = [*starts[1:], len(steps)]
    return [shapely.LineString(xy[at : stop + 1]) for at, stop in zip(starts, stops, strict=True) if not seams[at]]
