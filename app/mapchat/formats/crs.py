"""Decides which coordinate system a source is in, and converts it to WGS 84 degrees."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyproj
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError, ProjError

from mapchat.errors import InputError, MissingCrsError
from mapchat.geo.arrays import Floats

WGS84 = "EPSG:4326"
_SLIGHT_METRES = 10
# PROJ would open the grid or the list of systems at that path.
_NAMES_A_FILE = re.compile(
    r"""(?i)(grids|init|file|model)\s*=\s*\S*[/\\]|PARAMETERFILE\s*[\[(][^\])]*[/\\]|"value"\s*:\s*"[^"]*[/\\]"""
)


@dataclass(frozen=True)
class Placement:
    crs: str
    to_degrees: Callable[[Floats], Floats] | None  # None if the numbers already are
    warning: str | None = None


def parse_crs(code: str) -> pyproj.CRS:
    try:
        crs = pyproj.CRS.from_user_input(int(code) if code.isdigit() else code)
    except CRSError as error:
        raise InputError(f"{code[:80]!r} is not a known coordinate system. Give a code such as EPSG:2276.") from error
    if not (crs.is_geographic or crs.is_projected):
        raise InputError(f"{code[:80]!r} is not a coordinate system for maps. Give a code such as EPSG:2276.")
    return crs


def choose_placement(name: str, xy: Floats, declared: str | None, fallback: str | None) -> Placement:
    """Judge by a sample of the coordinates, since a declaration can be missing or wrong."""
    xy = xy[np.isfinite(xy).all(axis=1)]
    crs, degrees, swapped = _usable(declared), _are_degrees(xy), _are_degrees(xy[:, ::-1])
    if crs and crs.is_projected and degrees and _was_never_projected(crs, xy):
        return Placement(WGS84, None, f"The file declares {crs.name}, but its numbers are degrees; read as WGS 84.")
    warning = None
    if crs is None or (crs.is_geographic and not (degrees or swapped)):
        crs = parse_crs(fallback or WGS84)
        if not fallback:
            warning = "The file declares no coordinate system. Its numbers fit degrees, so WGS 84 is assumed."
    if degrees or not crs.is_geographic:
        if crs.equals(WGS84, ignore_axis_order=True):
            return Placement(_label(crs), None, warning)
        transformer = _transformer(crs)
        return Placement(_label(crs), _converter(transformer), _datum_warning(crs, transformer, xy))
    if not swapped:
        raise MissingCrsError(
            f"{name} declares no coordinate system that fits it, and its coordinates (such as {xy[0, 0]:.10g}, "
            f"{xy[0, 1]:.10g}) are not degrees. Name the system with --crs, for example --crs EPSG:2276."
        )
    transformer = _transformer(crs)
    convert = _converter(transformer)
    warning = "Latitudes were beyond 90°, so latitude and longitude were swapped back."
    warning = " ".join(filter(None, [warning, _datum_warning(crs, transformer, xy[:, ::-1])]))
    return Placement(_label(crs), lambda points: convert(points[:, ::-1]), warning)


def _datum_warning(crs: pyproj.CRS, transformer: pyproj.Transformer, xy: Floats) -> str | None:
    """Where PROJ knows no shift from a datum to WGS 84 it applies none, and calls that a ballpark transformation."""
    if not len(xy) or _same_size(crs, pyproj.CRS(WGS84)):  # datums from the age of satellites nearly all agree
        return None
    x, y, is_ballpark = _converted(transformer, *np.median(xy, axis=0).tolist())
    if not (is_ballpark and abs(x) <= 180 and abs(y) <= 90):
        return None
    shifts = [(0.0, "")]  # those of the datums that are in use at that place, on the same ellipsoid
    for found in query_crs_info("EPSG", PJType.GEOGRAPHIC_2D_CRS, AreaOfInterest(x, y, x, y)):
        other = pyproj.CRS(f"EPSG:{found.code}")
        if _same_size(other, crs) and other.prime_meridian and not other.prime_meridian.longitude:
            moved_x, moved_y, _ = _converted(_transformer(other), x, y)
            shifts.append((pyproj.Geod(ellps="WGS84").inv(x, y, moved_x, moved_y)[2], other.name))
    metres, likely = max(shifts)
    if metres > _SLIGHT_METRES:
        doubt = f"about {round(metres, -1):,.0f} m off, as they would be in the {likely} datum"
    else:
        doubt = "several hundred metres off"
    return (
        f"No shift from the file's datum to WGS 84 is known here, so positions may be {doubt}. "
        "Export it again with an EPSG code, or in WGS 84."
    )


def _same_size(first: pyproj.CRS, second: pyproj.CRS) -> bool:
    """Whether the two systems' ellipsoids have the same axes, to a metre."""
    a, b = first.get_geod(), second.get_geod()
    return bool(a and b and abs(a.a - b.a) + abs(a.b - b.b) < 1)


def _converted(transformer: pyproj.Transformer, x: float, y: float) -> tuple[float, float, bool]:
    """The point, and whether it took a ballpark transformation."""
    x, y = transformer.transform(x, y)
    with suppress(ProjError):  # none is recorded where the numbers do not change
        transformer = transformer.get_last_used_operation()
    return x, y, "ballpark" in transformer.description.lower()


def _was_never_projected(crs: pyproj.CRS, xy: Floats) -> bool:
    """Whether the numbers lie in the system's own area when read as degrees, and not when read in its units."""
    return len(xy) > 0 and _in_area(crs, xy) and not _in_area(crs, _converter(_transformer(crs))(xy))


def _usable(declared: str | None) -> pyproj.CRS | None:
    try:
        crs = parse_crs(declared) if declared and not _NAMES_A_FILE.search(declared) else None
    except InputError:
        return None
    return None if crs is None or crs.name.lower().startswith("undefined") else crs


def _are_degrees(xy: Floats) -> bool:
    """Most, not all: a stray row must not change how the others are read."""
    fits = (np.abs(xy[:, 0]) <= 360.001) & (np.abs(xy[:, 1]) <= 90.001)
    return not len(xy) or bool(fits.mean() > 0.6)


def _in_area(crs: pyproj.CRS, degrees: Floats) -> bool:
    code = crs.to_epsg()
    area = crs.area_of_use or (pyproj.CRS(code).area_of_use if code else None)
    x, y = np.median(degrees, axis=0)
    return bool(area and area.west - 1 <= x <= area.east + 1 and area.south - 1 <= y <= area.north + 1)


def _transformer(crs: pyproj.CRS) -> pyproj.Transformer:
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        return pyproj.Transformer.from_crs(crs, WGS84, always_xy=True)
    except ProjError as error:
        raise MissingCrsError(f"{crs.name} cannot be converted to WGS 84. Name another system with --crs.") from error


def _converter(transformer: pyproj.Transformer) -> Callable[[Floats], Floats]:
    return lambda xy: np.column_stack(
        transformer.transform(xy[:, 0].tolist(), xy[:, 1].tolist()) if len(xy) == 1 else transformer.transform(*xy.T)
    )


def _label(crs: pyproj.CRS) -> str:
    authority = crs.to_authority()
    return ":".join(authority) if authority else crs.name
