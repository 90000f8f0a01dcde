"""Makes edges that are meant as great circles into short straight ones."""

import math

import numpy as np
import pyproj
import shapely

from mapchat.geo.arrays import Floats, Geometries

_STEP_DEGREES = 0.25  # a straight edge this long strays from the circle by about 20 m at most
_SPHERE = pyproj.Geod(ellps="sphere")


def along_great_circles(geometries: Geometries) -> Geometries:
    """Takes and gives degrees."""
    xy, owners = shapely.get_coordinates(geometries, return_index=True)
    long = (owners[1:] == owners[:-1]) & (_spans(xy) > _STEP_DEGREES)
    bent = geometries.copy()
    for row in np.unique(owners[1:][long]):
        bent[row] = _bent(geometries[row])
    return bent


def _spans(xy: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.abs(np.diff(xy, axis=0)).max(axis=1, initial=0)).clip(0, 360))


def _bent(shape: shapely.Geometry) -> shapely.Geometry:
    if shape.is_empty or shapely.get_dimensions(shape) == 0:
        return shape
    if isinstance(shape, shapely.Polygon):
        return shapely.Polygon(_path(shape.exterior), list(map(_path, shape.interiors)))
    if isinstance(shape, shapely.LineString):
        return shapely.LineString(_path(shape))
    return type(shape)([_bent(part) for part in shape.geoms])


def _path(line: shapely.LineString) -> Floats:
    xy: Floats = shapely.get_coordinates(line)
    spans = _spans(xy)
    long = np.flatnonzero(spans > _STEP_DEGREES)
    edges = zip(xy[long], xy[long + 1], spans[long], strict=True)
    between = [_SPHERE.npts(x, y, u, v, math.floor(span / _STEP_DEGREES)) for (x, y), (u, v), span in edges]
    if not between:
        return xy
    return np.insert(xy, np.repeat(long + 1, list(map(len, between))), np.concatenate(between), axis=0)
