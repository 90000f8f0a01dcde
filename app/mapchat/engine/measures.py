"""Figures of a row's own shape."""

import numpy as np

from mapchat.engine.spatial import Side
from mapchat.geo import measures
from mapchat.geo.arrays import Floats
from mapchat.geo.shapes import Kind
from mapchat.geo.view import View


def measure(name: str, side: Side, view: View) -> Floats:
    """One of the functions of a shape; NaN for a row that has no such figure."""
    shapes, rows = side.shapes, side.rows
    if name in ("area", "length"):
        least, sizes = (Kind.POLYGON, measures.areas) if name == "area" else (Kind.LINE, measures.lengths)
        return np.where(side.kinds >= least, sizes(shapes, rows), np.nan)
    if name in ("latitude", "longitude"):
        return shapes.centers(rows)[name == "latitude"]
    edges: Floats = getattr(shapes, name)[rows]
    if name in ("north", "south") or view.west <= view.east:
        return edges
    # In a view across the antimeridian, east and west are judged from its middle.
    for position in np.flatnonzero(shapes.east[rows] - shapes.west[rows] > 180):
        if extent := shapes.extent_of(rows[position : position + 1]):
            edges[position] = getattr(extent, name)
    return (edges - view.center[0] + 180) % 360 + view.center[0] - 180


def share_left(part: Side, whole: Side) -> Floats:
    """From 0 to 1: of a polygon's area or a line's length. A point is all there, or not at all."""
    kinds = whole.kinds
    shares = np.where(kinds == Kind.NONE, np.nan, part.kinds != Kind.NONE)
    for kind, sizes in ((Kind.POLYGON, measures.areas), (Kind.LINE, measures.lengths)):
        own = np.flatnonzero(kinds == kind)
        before = sizes(whole.shapes, whole.rows[own])
        shares[own] = np.divide(sizes(part.shapes, part.rows[own]), before, out=shares[own], where=before > 0)
    return np.minimum(shares, 1)
