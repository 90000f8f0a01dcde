"""Measures and shapes from points clicked on the map. Longitudes run on past 180°, as they do on screen."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from mapchat.errors import InputError
from mapchat.formats.antimeridian import cut_at_antimeridian
from mapchat.geo.arrays import Floats
from mapchat.geo.measures import areas, geod
from mapchat.geo.shapes import Shapes
from mapchat.geo.view import latitude_of, mercator_y
from mapchat.plan.units import UNITS, figure_text
from mapchat.settings import Units

Position = tuple[float, float]  # longitude, latitude

_STEP_M = 50_000
_STEP_DEGREES = 0.1
# Each unit, and how many of it make the figure that it is first used for.
_LADDERS: dict[tuple[Units, str], dict[str, float]] = {
    ("metric", "m"): {"m": 0, "km": 1},
    ("metric", "m2"): {"m2": 0, "ha": 1, "km2": 1},
    ("imperial", "m"): {"ft": 0, "mi": 0.25},
    ("imperial", "m2"): {"ft2": 0, "acre": 1, "mi2": 1},
}


def length_of(points: Sequence[Position]) -> float:
    """Metres, by the shortest way from each point to the next."""
    return float(sum(geod().inv(*start, *end)[2] for start, end in pairwise(points)))


def area_of(points: Sequence[Position]) -> float:
    """Square metres inside the outline. Where it crosses itself, each part that it encloses counts once."""
    if len(points) < 3:
        return 0
    ring = geodesic_path([*points, points[0]])
    ring[:, 0] = (ring[:, 0] + 180) % 360 - 180
    ring[-1] = ring[0]
    return float(areas(Shapes.of([_repaired(ring)]), np.array([0]))[0])


def geodesic_path(points: Sequence[Position]) -> Floats:
    """The points, with enough between them to show the shortest way as a curve."""
    path = list(points[:1])
    for start, end in pairwise(points):
        between = int(length_of([start, end]) // _STEP_M)
        path += [*(geod().npts(*start, *end, between) if between else ()), end]
    xy = np.array(path, float).reshape(-1, 2)
    xy[:, 0] = np.unwrap(xy[:, 0], period=360)
    return xy


def drawn_polygon(points: Sequence[Position]) -> shapely.Geometry:
    """Valid, in degrees, with edges that are straight on screen. Raises InputError if it encloses nothing."""
    if len(set(points)) >= 3:
        x, latitudes = np.array(points).T
        on_screen = shapely.LinearRing(np.column_stack([x - 360 * ((x.min() + 180) // 360), mercator_y(latitudes)]))
        ring = shapely.get_coordinates(shapely.segmentize(on_screen, _STEP_DEGREES))
        ring[:, 1] = [latitude_of(y) for y in ring[:, 1]]
        if (polygon := _repaired(ring)).area > 1e-9 * polygon.length**2:
            return polygon
    raise InputError("That shape encloses nothing. Click at least three corners that are not in a line.")


def measure_text(value: float, base: str, units: Units) -> str:
    """Metres or square metres, in the unit that suits their size."""
    suited = [name for name, least in _LADDERS[units, base].items() if value >= least * UNITS[name].size]
    return figure_text(value, base, suited[-1:])


def _repaired(ring: Floats) -> shapely.Geometry:
    shapes = np.array([shapely.Polygon(ring)])
    cut_at_antimeridian(shapes)
    return shapely.make_valid(shapes[0], method="structure", keep_collapsed=False)
