"""Where each subject lies: in which polygon, or on which side of a feature."""

from typing import Literal

import numpy as np
import shapely

from mapchat.engine.spatial.joins import any_related, related_pairs
from mapchat.engine.spatial.overlay import intersections
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import NO_ROWS, Ints, Mask
from mapchat.geo.measures import areas, lengths
from mapchat.geo.shapes import Kind


def containing(subjects: Side, polygons: Side) -> Ints:
    subject, polygon = related_pairs(subjects, polygons, "overlaps", most=10**8)
    dropped, point = border_repeats(polygons, subjects)
    kept = ~np.isin(subject * len(polygons) + polygon, point * len(polygons) + dropped)
    subject, polygon = subject[kept], polygon[kept]
    parts, every = intersections(subjects.at(subject), polygons.at(polygon)), np.arange(len(subject))
    held = np.where(parts.kinds == Kind.POLYGON, areas(parts, every), lengths(parts, every)).astype(np.float32)
    order = np.lexsort((polygon, areas(polygons.shapes, polygons.rows)[polygon], -held))[::-1]
    found = np.full(len(subjects), -1)
    found[subject[order]] = polygon[order]
    return found


def border_repeats(polygons: Side, points: Side) -> tuple[Ints, Ints]:
    if points.shapes.kind != Kind.POINT:
        return NO_ROWS, NO_ROWS
    polygon, point = related_pairs(polygons, points, "borders", most=10**8)
    touching = shapely.touches(polygons.at(polygon).geometries(), points.at(point).geometries())
    polygon, point = polygon[touching], point[touching]
    first = np.full(len(points), len(polygons))
    np.minimum.at(first, point, polygon)
    later = polygon > first[point]
    return polygon[later], point[later]


def in_direction(subjects: Side, target: Side, direction: Literal["north", "south", "east", "west"]) -> Mask:
    x, y = subjects.shapes.centers(subjects.rows)
    if target.shapes.kind == Kind.LINE:
        line = shapely.union_all(target.geometries())
        links = shapely.shortest_line(line, shapely.points(np.nan_to_num(x), np.nan_to_num(y)))
        target_x, target_y = shapely.get_coordinates(links)[::2].T
    else:
        target_x, target_y = target.shapes.centers(target.rows)
    east = (x - target_x + 180) % 360 - 180
    ahead = {"north": y - target_y, "south": target_y - y, "east": east, "west": -east}[direction] > 0
    if target.shapes.kind == Kind.POLYGON:
        ahead &= ~any_related(subjects, target, "overlaps")
    return np.asarray(ahead)
