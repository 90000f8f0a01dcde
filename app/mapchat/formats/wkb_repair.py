"""Gets what it can from WKB that GEOS refuses: 3D surfaces, and lines with a part of only one point."""

import struct
from collections.abc import Iterator
from io import BytesIO

import numpy as np
import shapely

from mapchat.geo.arrays import Floats

_POINT, _LINE, _POLYGON, _MULTILINE, _TRIANGLE = 1, 2, 3, 5, 17
_SURFACES = (15, 16, _TRIANGLE)  # with polyhedral surfaces and TINs, what a multipatch is read as
_COLLECTIONS = (4, _MULTILINE, 6, 7, 15, 16)
_HAS_Z, _HAS_M = 0x80000000, 0x40000000


def salvaged(wkb: bytes) -> tuple[shapely.Geometry | None, bool]:
    """The geometry, or None; and whether it is the footprint of a sound surface, and not a repair."""
    try:
        parts = list(_parts(BytesIO(wkb)))
    except (struct.error, ValueError, RecursionError):
        return None, False
    if parts[0][0] == _LINE:
        return None, False
    is_surface = any(kind in _SURFACES for kind, _ in parts)
    faces = [rings for kind, rings in parts if kind in (_POLYGON, _TRIANGLE) and rings and len(rings[0]) > 2]
    if faces:
        flat = [shapely.Polygon(shell, [hole for hole in holes if len(hole) > 2]) for shell, *holes in faces]
        footprint = shapely.union_all(shapely.make_valid(flat, method="structure", keep_collapsed=False))
        walls = footprint.is_empty and is_surface
        return (
            shapely.union_all([shapely.LineString(rings[0]) for rings in faces]) if walls else footprint
        ), is_surface
    paths = [rings[0] for kind, rings in parts if kind in (_POINT, _LINE) and len(rings[0])]
    if lines := [path for path in paths if len(path) > 1]:
        return shapely.MultiLineString(lines), False
    return (shapely.union_all(shapely.points(np.concatenate(paths))) if paths else None), False


def _parts(stream: BytesIO) -> Iterator[tuple[int, list[Floats]]]:
    """The type of the geometry and of each one inside it, with its runs of x and y."""
    order = "<" if stream.read(1) == b"\x01" else ">"

    def count() -> int:
        return int(struct.unpack(f"{order}I", stream.read(4))[0])

    code = count()
    extra, kind = divmod(code & 0xFFFF, 1000)
    width = 2 + bool(code & _HAS_Z or extra & 1) + bool(code & _HAS_M or extra & 2)

    def run(points: int) -> Floats:
        xy = np.frombuffer(stream.read(8 * width * points), f"{order}f8").reshape(points, width)[:, :2].astype(float)
        if not np.isfinite(xy).all():
            raise ValueError("not a position")
        return xy

    if kind in _COLLECTIONS:
        yield kind, []
        for _ in range(count()):
            yield from _parts(stream)
    elif kind in (_POLYGON, _TRIANGLE):
        yield kind, [run(count()) for _ in range(count())]
    elif kind in (_POINT, _LINE):
        yield kind, [run(1 if kind == _POINT else count())]
    else:
        raise ValueError("not a known geometry type")
