"""The lines that join features to their nearest neighbours."""

import numpy as np
import shapely
from shapely import affinity

from mapchat.formats.great_circles import along_great_circles
from mapchat.geo.arrays import Geometries


def shortest_lines(starts: Geometries, ends: Geometries) -> Geometries:
    """For each pair, the great circle between their closest points, cut at the antimeridian. All are in degrees."""
    lines = along_great_circles(np.array([_shortest(start, end) for start, end in zip(starts, ends, strict=True)]))
    return np.array([_cut(line) for line in lines], object)


def _shortest(start: shapely.Geometry, end: shapely.Geometry) -> shapely.Geometry:
    """The shortest line between two shapes, on a plane where a degree of longitude has its local length."""
    squeeze = np.array([max(np.cos(np.radians((start.bounds[1] + start.bounds[3]) / 2)), 0.01), 1])
    turns = round((start.bounds[0] + start.bounds[2] - end.bounds[0] - end.bounds[2]) / 720)
    flat = shapely.transform(np.array([start, affinity.translate(end, 360 * turns)]), lambda xy: xy * squeeze)
    return shapely.transform(shapely.shortest_line(*flat), lambda xy: xy / squeeze)


def _cut(line: shapely.Geometry) -> shapely.Geometry | None:
    if not line.length:
        return None
    x, y = shapely.get_coordinates(line).T
    line = shapely.linestrings(x := np.unwrap(x, period=360), y)
    if np.abs(x).max() <= 180:
        return line
    copies = np.array([affinity.translate(line, shift) for shift in (-360, 0, 360)])
    return shapely.multilinestrings(shapely.get_parts(shapely.clip_by_rect(copies, -180, -91, 180, 91)))
