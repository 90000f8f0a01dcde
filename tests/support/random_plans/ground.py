"""Measures and relations of shapes on a map a few kilometres wide, by pyproj and shapely.

`slack` is how many metres an outline may be from the true one, as a buffer's is.
"""

import math
from functools import cache
from itertools import product

import geopandas as gpd
import numpy as np
import shapely
from pyproj import Proj

from support.random_plans.values import Rough, TooCloseError

_DEGREE_M = 111_000
_BEND_M = 0.5  # between an edge that is straight in degrees and the geodesic
_NOTHING = 1e-9  # as a share of a shape: what rounding leaves of an overlay
_SLIVER = 3e-4  # a share below which an overlap may be taken for a badly drawn border


def dimension(shape):
    return int(shapely.get_dimensions(shape))


def union(shapes):
    found = gpd.GeoSeries([*shapes]).union_all()
    return None if found.is_empty else found


def region(shapes):
    """The ground that the polygons among the shapes cover."""
    return union(part for part in shapely.get_parts([*shapes, None]) if part.area)


def _size(shape, kind):
    return (len(shapely.get_coordinates(shape)), shape.length, shape.area)[kind]


def _kept(shape, kind, whole):
    """The parts of an overlay that have the dimension, or None."""
    parts = [part for part in shapely.get_parts(shapely.get_parts(shape)) if dimension(part) == kind]
    parts = [part for part in parts if _size(part, kind) > _NOTHING * _size(whole, kind)]
    return shapely.union_all(parts) if parts else None


def _overlaps(a, b):
    """To share only a border is not to overlap, but a point on a border is inside."""
    kind = min(dimension(a), dimension(b))
    if not a.intersects(b) or kind == 0 or dimension(a) == dimension(b) == 1:
        return a.intersects(b)
    share = _size(a & b, kind) / min(_size(each, kind) for each in (a, b) if dimension(each) == kind)
    if _NOTHING < share < _SLIVER:
        raise TooCloseError
    return share > _NOTHING


def _covers(a, b):
    if a.covers(b) or not a.intersects(b):
        return a.covers(b)
    if _size(b - a, dimension(b)) < _SLIVER * _size(b, dimension(b)):
        raise TooCloseError
    return False


def _borders(a, b):
    if a.distance(b) > 1e-5:
        return False
    share = (a & b).area / min(a.area, b.area)
    if not a.intersects(b) or _NOTHING < share < 0.03:
        raise TooCloseError
    return share <= _NOTHING


_RELATIONS = {
    **dict.fromkeys(("inside", "containing", "crossing"), _overlaps),
    "wholly inside": _covers,
    "wholly containing": lambda a, b: _covers(b, a),
    "bordering": _borders,
}


def related(kind, a, b, slack):
    """Whether `b` is inside `a`, and so on."""
    if slack and a.distance(b) < 1e-3:
        grown = [
            [each.buffer(way * 4 * slack / _DEGREE_M, 2) if each.area else each for way in (-1, 1)] for each in (a, b)
        ]
        if any(each.is_empty for pair in grown for each in pair) or not (a.area or b.area):
            raise TooCloseError
        if len({_RELATIONS[kind](*pair) for pair in product(*grown)}) > 1:
            raise TooCloseError
    return bool(_RELATIONS[kind](a, b))


def cut(shape, region, slack, *, inside=True):
    """The part of a shape in a region, or outside it; None if nothing is left."""
    if shape is None or region is None:
        return None if inside else shape
    if slack:
        related("inside" if inside else "wholly inside", region, shape, slack)
    whole = min(shape, region, key=dimension)
    return _kept(shape & region if inside else shape - region, dimension(whole), whole)


class Ground:
    """Figures come from an azimuthal equidistant plane about the middle of the map, which is true to a millimetre."""

    def __init__(self, longitude, latitude):
        self._longitude = longitude
        self._plane = Proj(proj="aeqd", lon_0=longitude, lat_0=latitude, ellps="WGS84")
        # Cached, so that one shape has one figure, which ties with itself.
        self.flat, self.size, self.distance = map(cache, (self._flat, self._size, self._distance))

    def _flat(self, shape):
        return shapely.transform(shapely.segmentize(shape, 0.002), lambda xy: np.c_[self._plane(*xy.T.tolist())])

    def unprojected(self, shape, plane=None):
        def inverse(xy):
            x, y = np.array((plane or self._plane)(*xy.T.tolist(), inverse=True))
            return np.c_[self.unwrapped(x), y]

        return shapely.transform(shape, inverse)

    def unwrapped(self, longitudes):
        return np.where(longitudes < self._longitude - 180, longitudes + 360, longitudes)

    def _size(self, shape, kind, slack):
        """The area (2) or the length (1), or None for a shape that has none."""
        if shape is None or dimension(shape) < kind:
            return None
        flat = self.flat(shape)
        if kind == 2:
            return Rough(flat.area, flat.length * (_BEND_M + slack))
        return Rough(flat.length, 1e-5 * flat.length + 0.01 + 20 * slack * len(shapely.get_parts(flat)))

    def _distance(self, a, b, slack):
        if a.intersects(b) and not slack:
            return 0.0
        return Rough(self.flat(a).distance(self.flat(b)), 0.05 + slack)

    def buffer(self, shape, metres):
        if shape is None or metres is None:
            return None
        return self.unprojected(shapely.segmentize(self.flat(shape).buffer(metres, 32), 200))

    def centre(self, shape):
        return shape if shape is None or shape.geom_type == "Point" else self.unprojected(self.flat(shape).centroid)

    def cells(self, points, kind, width):
        """For each point, its cell's place in the grid and its outline. A cell is the ground nearest its middle."""
        west, south, east, north = shapely.total_bounds(points)
        plane = Proj(proj="laea", lon_0=round((west + east) / 2), lat_0=round((south + north) / 2), ellps="WGS84")
        height, shift, corners = (width, 0, 4) if kind == "square" else (width * math.sqrt(3) / 2, 0.5, 6)
        angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
        outline = np.c_[np.cos(angles), np.sin(angles)] * width / 2 / math.cos(math.pi / corners)
        for point in points:
            x, y = plane(point.x, point.y)
            near = product(*(range(round(at) - 2, round(at) + 3) for at in (y / height, x / width)))
            middles = [(row * height, (column + shift * (row % 2)) * width) for row, column in near]
            best, second, *_ = sorted((math.dist(middle, (y, x)), middle) for middle in middles)
            if second[0] - best[0] < 2:
                raise TooCloseError
            cell = self.unprojected(shapely.Polygon(outline + best[1][::-1]), plane)
            if min(abs(cell.bounds[0] - 180), abs(cell.bounds[2] - 180)) < 1e-9:  # a side there looks like a cut
                raise TooCloseError
            yield best[1], cell
