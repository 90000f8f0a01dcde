"""Finds the polygons that lie in larger ones, and so have to be drawn after them."""

import numpy as np

from mapchat.geo.arrays import Ints, smallest
from mapchat.geo.shapes import Shapes

_MOST_PAIRS = 100_000
_DEEPEST = 4


def depths(shapes: Shapes, rows: Ints) -> Ints:
    """For each row, how many larger ones hold at least half of its bounds.

    The work is bounded: the more rows there are, the fewer of the largest are tried.
    """
    if not 0 < (count := _MOST_PAIRS // max(len(rows), 1)) < _MOST_PAIRS:
        return np.zeros(len(rows), np.int64)
    west, south, east, north = (edge[rows] for edge in (shapes.west, shapes.south, shapes.east, shapes.north))
    areas = (east - west) * (north - south)
    large = smallest(-areas, count)[:, None]
    across = (np.minimum(east, east[large]) - np.maximum(west, west[large])).clip(min=0)
    shared = across * (np.minimum(north, north[large]) - np.maximum(south, south[large]))
    return np.asarray(((2 * shared > areas) & (areas[large] > areas)).sum(axis=0).clip(max=_DEEPEST))
