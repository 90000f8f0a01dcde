"""Cuts shapes that cross the antimeridian into parts that do not."""

import numpy as np
import shapely
from shapely.affinity import translate

from mapchat.geo.arrays import Floats, Geometries, Ints
from mapchat.geo.shapes import Kind, simple_parts


def cut_at_antimeridian(geometries: Geometries) -> Ints:
    """Change the array in place, and return the positions that changed.

    An edge more than 180° long is taken to go the short way round; longitudes past 180° are brought back.
    """
    west, _, east, _ = shapely.bounds(geometries).T
    changed = []
    for position in np.flatnonzero((east - west > 180) | (east > 180) | (west < -180)):
        parts = simple_parts(geometries[position : position + 1])[0]
        unwrapped = [_unwrapped(part) for part in parts]
        if (
            east[position] > 180
            or west[position] < -180
            or any(a is not b for a, b in zip(parts, unwrapped, strict=True))
        ):
            pieces = [piece for part in unwrapped for piece in _pieces(part)]
            geometries[position] = _collected(pieces)
            changed.append(position)
    return np.array(changed, np.int64)


def _collected(pieces: list[shapely.Geometry]) -> shapely.Geometry:
    if len(pieces) == 1:
        return pieces[0]
    kinds = set(shapely.get_dimensions(pieces).tolist())
    if kinds == {Kind.LINE}:
        return shapely.MultiLineString(pieces)
    return shapely.union_all(pieces)


def _unwrapped(part: shapely.Geometry) -> shapely.Geometry:
    """The same object if no edge jumps; else the shape with continuous longitudes."""
    if shapely.get_dimensions(part) != Kind.POLYGON:
        path = _continuous(shapely.get_coordinates(part), closed=False)
        return part if path is None else shapely.LineString(path)
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]
    moved = [_continuous(ring, closed=True) for ring in rings]
    if all(ring is None for ring in moved):
        return part
    shell, *holes = (old if new is None else new for old, new in zip(rings, moved, strict=True))
    holes = [hole + np.array([360 * np.ceil((shell[:, 0].min() - hole[0, 0]) / 360), 0]) for hole in holes]
    return shapely.Polygon(shell, holes)


def _continuous(xy: Floats, *, closed: bool) -> Floats | None:
    x, y = xy.T
    steps = np.diff(x)
    along_pole = (np.abs(y[1:]) > 89.99) & (np.abs(y[:-1]) > 89.99)
    jumps = (np.abs(steps) > 180) & ~along_pole
    turns = np.concatenate([[0], np.cumsum(np.where(jumps, -np.sign(steps), 0))])
    moved = np.column_stack([x + 360 * turns, y])
    # An edge from -180 to 180 is how a box or a band around the whole world is written.
    spans_world = (np.abs(steps[jumps]) > 359.999).all() and (np.ptp(moved[:, 0]) < 1e-3 or (closed and turns[-1]))
    if not jumps.any() or spans_world:
        return None
    if closed and turns[-1]:  # the ring goes round a pole
        pole = np.copysign(90, y.mean())
        return np.vstack([moved, [[moved[-1, 0], pole], [moved[0, 0], pole], moved[0]]])
    return moved


def _pieces(part: shapely.Geometry) -> list[shapely.Geometry]:
    kind = shapely.get_dimensions(part)
    valid = shapely.make_valid(part, method="structure", keep_collapsed=False) if kind == Kind.POLYGON else part
    copies = [
        translate(shapely.intersection(valid, shapely.box(at - 180, -90, at + 180, 90)), -at) for at in (-360, 0, 360)
    ]
    return [piece for piece in simple_parts(np.array(copies))[0] if shapely.get_dimensions(piece) == kind]
