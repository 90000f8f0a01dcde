"""The parts of shapes that lie inside or outside others."""

import numpy as np
import shapely

from mapchat.engine.spatial.sides import Side
from mapchat.engine.spatial.unions import dissolved
from mapchat.geo import measures
from mapchat.geo.arrays import Geometries
from mapchat.geo.shapes import Kind, Shapes


def _region(region: Side) -> Geometries:
    polygons = region.at(region.kinds == Kind.POLYGON)
    return Side.whole(dissolved(polygons, np.zeros(len(polygons), int), 1)).geometries()


def clipped(side: Side, region: Side) -> Shapes:
    return measures.clipped(side.geometries(), _region(region))


def erased(side: Side, region: Side) -> Shapes:
    whole = shapely.segmentize(_region(region), 0.05)[0] or shapely.Polygon()
    return Shapes.of(shapely.difference(side.geometries(), whole))


def intersections(left: Side, right: Side) -> Shapes:
    pieces = shapely.intersection(left.geometries(), right.geometries())
    pieces[shapely.get_dimensions(pieces) < np.minimum(left.kinds, right.kinds)] = None
    return Shapes.of(pieces)
