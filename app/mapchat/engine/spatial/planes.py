"""Brings polygons that were drawn on a map projection back to degrees."""

from collections.abc import Callable

import numpy as np
import shapely
from shapely.affinity import translate

from mapchat.engine.spatial.cropping import collected
from mapchat.geo.arrays import Floats, Geometries, Ints, offsets_of
from mapchat.geo.shapes import Kind, simple_parts

# Takes metres east, metres north, and the position of the shape that each vertex belongs to.
Inverse = Callable[[Floats, Floats, Ints], tuple[Floats, Floats]]

WORLD = shapely.segmentize(shapely.box(-180, -90, 180, 90), 1)
_LONGEST_EDGE_DEGREES = 1
_SHORTEST_EDGE_M = 1e-3


def unprojected(polygons: Geometries, inverse: Inverse, tolerances: Floats) -> Geometries:
    """Valid polygons in degrees, cut at the antimeridian, and None for an empty one.

    Each edge gets vertices until it strays from its course by less than its polygon's tolerance in metres.
    """
    found = np.full(len(polygons), None, object)
    parts, owners = simple_parts(polygons)
    if not len(parts):
        return found
    rings, part_of_ring = shapely.get_rings(shapely.orient_polygons(parts), return_index=True)
    plane, ring_of = shapely.get_coordinates(rings, return_index=True)
    xy, ring_of = _followed(plane, ring_of, owners[part_of_ring], inverse, tolerances)
    rings = shapely.linearrings(xy, indices=ring_of)
    parts = shapely.polygons(rings, indices=part_of_ring)
    ring_starts = offsets_of(np.bincount(part_of_ring))
    jumps = (np.abs(np.diff(xy[:, 0])) > 180) & (np.diff(ring_of) == 0)
    awkward = ~shapely.is_ccw(rings[ring_starts[:-1]])
    awkward[part_of_ring[ring_of[1:][jumps]]] = True
    for part in np.flatnonzero(awkward):
        shell, *holes = rings[ring_starts[part] : ring_starts[part + 1]]
        gaps = [_enclosed(shapely.get_coordinates(hole)[::-1]) for hole in holes]
        parts[part] = shapely.difference(_enclosed(shapely.get_coordinates(shell)), shapely.union_all(gaps))
    parts, parents = simple_parts(parts)
    found = collected(parts, owners[parents], np.full(len(polygons), Kind.POLYGON))
    invalid = ~shapely.is_valid(found)
    found[invalid] = shapely.make_valid(found[invalid], method="structure", keep_collapsed=False)
    return found


def _followed(plane: Floats, ring_of: Ints, owners: Ints, inverse: Inverse, tolerances: Floats) -> tuple[Floats, Ints]:
    """The vertices in degrees and their rings, after halving every edge that would bend too much."""
    xy = np.column_stack(inverse(plane[:, 0], plane[:, 1], owners[ring_of]))
    while True:
        metres = np.hypot(*np.diff(plane, axis=0).T)
        across, up = np.abs(np.diff(xy, axis=0)).T
        across = np.minimum(across, 360 - across)
        bent = metres * np.radians(across) / 4 > tolerances[owners[ring_of[1:]]]
        bent |= np.maximum(across, up) > _LONGEST_EDGE_DEGREES
        edges = np.flatnonzero(bent & (metres > _SHORTEST_EDGE_M) & (np.diff(ring_of) == 0))
        if not len(edges):
            return xy, ring_of
        middles = (plane[edges] + plane[edges + 1]) / 2
        added = np.column_stack(inverse(middles[:, 0], middles[:, 1], owners[ring_of[edges]]))
        plane, xy = np.insert(plane, edges + 1, middles, axis=0), np.insert(xy, edges + 1, added, axis=0)
        ring_of = np.insert(ring_of, edges + 1, ring_of[edges])


def _enclosed(ring: Floats) -> shapely.Geometry:
    """The ground to the left of a ring, which may cross the antimeridian or go round one pole or both."""
    turns = np.concatenate([[0], np.cumsum(-np.round(np.diff(ring[:, 0]) / 360))])
    if turns[-1]:
        # Several laps, so that the sides which close the polygon fall outside the world.
        pole, lap = 90 * np.sign(turns[-1]), turns[-1]
        laps = np.vstack([np.column_stack([ring[:, 0] + 360 * (turns + at * lap), ring[:, 1]]) for at in range(-2, 3)])
        cap = shapely.Polygon(np.vstack([laps, [[laps[-1, 0], pole], [laps[0, 0], pole]]]))
        return shapely.intersection(_valid(cap), WORLD)
    outline = shapely.Polygon(np.column_stack([ring[:, 0] + 360 * turns, ring[:, 1]]))
    copies = shapely.intersection([translate(_valid(outline), shift) for shift in (-360, 0, 360)], WORLD)
    inside = shapely.union_all(copies[shapely.area(copies) > 0])
    return inside if outline.exterior.is_ccw else shapely.difference(WORLD, inside)


def _valid(polygon: shapely.Geometry) -> shapely.Geometry:
    return shapely.make_valid(polygon, method="structure", keep_collapsed=False)
