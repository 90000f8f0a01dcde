"""Lengths and areas on the WGS 84 ellipsoid."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import shapely

from mapchat.geo.arrays import Floats, Geometries, Ints
from mapchat.geo.shapes import Shapes
from mapchat.progress import in_batches

if TYPE_CHECKING:
    from pyproj import Geod

SEMI_MAJOR_M = 6378137.0
ECCENTRICITY_SQUARED = 0.0066943799901413165
_AUTHALIC_RADIUS_M = 6371007.180918475
# Fourier terms between geodetic and authalic latitude, good to 0.1 mm
_TO_AUTHALIC = (-2.2392098387e-03, 2.1308606509e-06, -2.5592571057e-09)
_FROM_AUTHALIC = (2.2392089964e-03, 2.8831978037e-06, 5.0862453596e-09)
_BATCH_ROWS = 20_000
_CLIP_EDGE_DEGREES = 0.05


@cache
def geod() -> "Geod":
    from pyproj import Geod  # slow to import, and the window starts without it

    return Geod(ellps="WGS84")


def metres_between(x1: Floats, y1: Floats, x2: Floats, y2: Floats) -> Floats:
    if len(x1) == 1:  # pyproj would take the arrays for scalars
        return np.array([geod().inv(x1[0], y1[0], x2[0], y2[0])[2]])
    return np.asarray(geod().inv(x1, y1, x2, y2)[2])


def lengths(shapes: Shapes, rows: Ints) -> Floats:
    """Metres along each row's lines, plus the perimeter of its polygons; 0 for points."""
    totals = np.zeros(len(rows))
    for part in in_batches(len(rows), _BATCH_ROWS):
        for paths in (shapes.lines, shapes.rings):
            start, owners = paths.edges(rows[part])
            metres = metres_between(paths.x[start], paths.y[start], paths.x[start + 1], paths.y[start + 1])
            if paths is shapes.rings:  # a cut along the antimeridian is no part of an outline
                metres[(np.abs(paths.x[start]) == 180) & (paths.x[start] == paths.x[start + 1])] = 0
            totals[part] += np.bincount(owners, metres, part.stop - part.start)
    return totals


def areas(shapes: Shapes, rows: Ints) -> Floats:
    """Square metres within each row's polygons; 0 for points and lines.

    Sums each edge's spherical excess on the equal-area (authalic) sphere. That agrees with pyproj's
    polygon area, which takes one ring per call, and works on whole arrays.
    """
    totals = np.zeros(len(rows))
    rings = shapes.rings
    for part in in_batches(len(rows), _BATCH_ROWS):
        start, owners = rings.edges(rows[part])
        half_turn = np.radians(rings.x[start + 1] - rings.x[start]) / 2
        first, second = (np.tan(authalic_latitude(rings.y[at]) / 2) for at in (start, start + 1))
        excess = 2 * np.arctan2(np.sin(half_turn) * (first + second), np.cos(half_turn) * (1 + first * second))
        totals[part] = np.abs(np.bincount(owners, excess, part.stop - part.start))
    return totals * _AUTHALIC_RADIUS_M**2


def clipped(geometries: Geometries, regions: Geometries) -> Shapes:
    """What lies in the region, for each geometry and region, keeping each geometry's own dimension."""
    # A region's edges are straight in degrees, so they need vertices along them before they are measured.
    regions = shapely.segmentize(regions, _CLIP_EDGE_DEGREES)
    pieces = shapely.intersection(geometries, regions)
    pieces[shapely.get_dimensions(pieces) < shapely.get_dimensions(geometries)] = None
    return Shapes.of(pieces)


def authalic_latitude(degrees: Floats) -> Floats:
    """The latitude on the equal-area sphere, in radians."""
    return _shifted(np.radians(degrees), _TO_AUTHALIC)


def geodetic_latitude(authalic: Floats) -> Floats:
    """The inverse of `authalic_latitude`, in degrees."""
    return np.asarray(np.degrees(_shifted(authalic, _FROM_AUTHALIC)))


def _shifted(radians: Floats, terms: tuple[float, float, float]) -> Floats:
    """Adds a series in the sines of 2, 4 and 6 times the angle, which keeps its precision at the poles."""
    sine, cosine = np.sin(2 * radians), np.cos(2 * radians)
    return np.asarray(radians + sine * (terms[0] + 2 * terms[1] * cosine + terms[2] * (4 * cosine**2 - 1)))
