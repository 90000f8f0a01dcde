"""Slow, obvious versions of the measures, and seeded shapes to try them on."""

import numpy as np
import shapely
from pyproj import Geod

from mapchat.formats.antimeridian import cut_at_antimeridian
from mapchat.geo.shapes import simple_parts

GEOD = Geod(ellps="WGS84")
# Texas, the equator, high latitudes in both hemispheres, and the antimeridian
PLACES = [(-96.8, 33.1), (0, 0), (25, 78), (-60, -82), (180, -17), (180, 66)]


def random_shapes(rng, place, kind, count, spread=0.2):
    shapes = []
    for _ in range(count):
        centre = np.add(place, rng.uniform(-spread, spread, 2))
        if kind == "point":
            shapes.append(shapely.Point(centre))
        elif kind == "line":
            shapes.append(shapely.LineString(centre + rng.normal(0, spread / 6, (3, 2)).cumsum(axis=0)))
        else:
            shapes.append(shapely.MultiPoint(centre + rng.normal(0, spread / 4, (6, 2))).convex_hull)
    shapes = np.array(shapes)
    cut_at_antimeridian(shapes)
    return list(shapes)


def distance(first, second):
    """Between points along both outlines, searched ever more finely around the nearest pair."""
    if first.intersects(second):
        return 0.0
    best = np.inf
    for a in _edges(first):
        for b in _edges(second):
            ends = [a, b]
            for _ in range(8):
                lines = [np.linspace(*edge, 13) for edge in ends]
                metres = GEOD.inv(*np.repeat(lines[0], 13, axis=0).T, *np.tile(lines[1], (13, 1)).T)[2]
                nearest = divmod(metres.argmin(), 13)
                ends = [(line[max(at - 2, 0)], line[min(at + 2, 12)]) for line, at in zip(lines, nearest, strict=True)]
                if metres.min() > best + 4000:
                    break
            best = min(best, metres.min())
    return best


def _edges(shape):
    for part in simple_parts(np.array([shape]))[0]:
        xy = shapely.get_coordinates(part)
        yield from zip(xy, xy[1:] if len(xy) > 1 else xy, strict=False)


def area(shape):
    return sum(abs(GEOD.geometry_area_perimeter(part)[0]) for part in simple_parts(np.array([shape]))[0])


def length(shape):
    return sum(GEOD.geometry_length(part) for part in simple_parts(np.array([shape]))[0])


def view_shape(view):
    return shapely.union_all([shapely.box(*box) for box in view.boxes])
