"""Reads the geometry of Esri JSON, whose curves become short straight edges."""

import cmath
import math

import numpy as np
import shapely
from numpy.typing import NDArray

from mapchat.formats.geojson import UNREADABLE, WkbWriter
from mapchat.formats.json_stream import Json

Points = NDArray[np.complex128]  # x + yj, in which turning is multiplying

CURVE_KEYS = ("curveRings", "curvePaths")
_STEP = math.radians(1)  # a circle then loses 0.005% of its area
_BEZIER_EDGES = 64
_STRAIGHT = 1e-9


def esri_wkb(geometry: Json) -> bytes | None:
    """None if there is no geometry."""
    try:
        with np.errstate(invalid="raise"):
            return _wkb(geometry) if geometry else None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return UNREADABLE


def _wkb(geometry: dict[str, Json]) -> bytes | None:
    if "x" in geometry:
        return None if geometry["x"] in (None, "NaN") else _as("Point", [geometry["x"], geometry["y"]])
    if "points" in geometry:
        return _as("MultiPoint", geometry["points"])
    if "xmin" in geometry:
        return bytes(shapely.box(*(geometry[side] for side in ("xmin", "ymin", "xmax", "ymax"))).wkb)
    if "paths" in geometry or "curvePaths" in geometry:
        paths = list(map(_straightened, geometry.get("curvePaths") or [])) or geometry.get("paths", [])
        return _as("LineString", paths[0]) if len(paths) == 1 else _as("MultiLineString", paths)
    rings = list(map(_straightened, geometry["curveRings"])) if geometry.get("curveRings") else geometry["rings"]
    if len(rings) < 2:
        return _as("Polygon", rings)
    polygons = _nested([ring for ring in rings if len(ring) > 2])
    return _as("Polygon", polygons[0]) if len(polygons) == 1 else _as("MultiPolygon", polygons)


def _as(kind: str, coordinates: Json) -> bytes | None:
    return WkbWriter().wkb({"type": kind, "coordinates": coordinates})


def _nested(rings: list[Json]) -> list[list[Json]]:
    """Each shell with its holes. Writers do not keep to Esri's winding, so a hole is a ring inside a shell."""
    areas = np.array([shapely.Polygon([position[:2] for position in ring]) for ring in rings])
    sizes, inside = shapely.area(areas), shapely.point_on_surface(areas)
    tree = shapely.STRtree(areas)
    shells: dict[int, list[Json]] = {}
    for ring in np.argsort(-sizes, kind="stable").tolist():
        around = [other for other in tree.query(inside[ring], "intersects").tolist() if sizes[other] > sizes[ring]]
        around = [other for other in around if shapely.covers(areas[other].envelope, areas[ring].envelope)]
        parent = min(around, key=lambda other: sizes[other], default=None)
        if parent in shells:
            shells[parent].append(rings[ring])
        else:
            shells[ring] = [rings[ring]]
    return [shells[ring] for ring in sorted(shells)]


def _straightened(path: list[Json]) -> list[list[float]]:
    points = [_point(path[0])]
    for step in path[1:]:
        if isinstance(step, list):
            points.append(_point(step))
            continue
        kind = next(key for key in "cab" if key in step)
        end, *rest = step[kind]
        curve = {"c": _arc_through, "a": _arc_around, "b": _bezier}[kind](points[-1], _point(end), rest)
        points += [*curve[1:-1], _point(end)]
    return [[point.real, point.imag] for point in points]


def _point(position: Json) -> complex:
    return complex(position[0], position[1])


def _arc_through(start: complex, end: complex, rest: list[Json]) -> Points:
    """A circular arc by a point on it. A whole circle gives the point opposite its start."""
    middle, chord = _point(rest[0]) - start, end - start
    if not chord:
        return _swept(start + middle / 2, -middle / 2, math.tau)
    turn = (middle.conjugate() * chord).imag
    if abs(turn) <= _STRAIGHT * abs(chord) ** 2:
        return np.array([start, end])
    centre = (abs(middle) ** 2 * chord - abs(chord) ** 2 * middle) / (2j * turn)
    return _swept(start + centre, -centre, _sweep(-centre, chord - centre, clockwise=turn < 0))


def _arc_around(start: complex, end: complex, rest: list[Json]) -> Points:
    """The points of an arc. `rest` has its centre, minor and clockwise flags, and any rotation, axis and ratio."""
    centre, minor, clockwise = _point(rest[0]), rest[1], bool(rest[2])
    rotation, ratio = (cmath.exp(1j * rest[3]), abs(rest[5])) if len(rest) > 5 else (1 + 0j, 1)
    first, last = (
        complex(offset.real, offset.imag / ratio) for offset in ((start - centre) / rotation, (end - centre) / rotation)
    )
    whole = 0 if minor else -math.tau if clockwise else math.tau
    circle = _swept(0, first, whole if start == end else _sweep(first, last, clockwise=clockwise))
    return np.asarray(centre + (circle.real + 1j * ratio * circle.imag) * rotation)


def _sweep(first: complex, last: complex, *, clockwise: bool) -> float:
    return cmath.phase(last / first) % (-math.tau if clockwise else math.tau)


def _swept(centre: complex, radius: complex, sweep: float) -> Points:
    return np.asarray(centre + radius * np.exp(1j * np.linspace(0, sweep, math.ceil(abs(sweep) / _STEP) + 1)))


def _bezier(start: complex, end: complex, controls: list[Json]) -> Points:
    first, second = map(_point, controls)
    t = np.linspace(0, 1, _BEZIER_EDGES + 1)
    return np.asarray((1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * first + t * second) + t**3 * end)
