"""Decides which coordinate system a source is in, and converts it to WGS 84 degrees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyproj
from pyproj.exceptions import CRSError, ProjError

from mapchat.errors import InputError, MissingCrsError
from mapchat.geo.arrays import Floats

WGS84 = "EPSG:4326"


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
        return Placement(_label(crs), None if crs.equals(WGS84, ignore_axis_order=True) else _converter(crs), warning)
    if not swapped:
        raise MissingCrsError(
            f"{name} declares no coordinate system that fits it, and its coordinates (such as {xy[0, 0]:.10g}, "
            f"{xy[0, 1]:.10g}) are not degrees. Name the system with --crs, for example --crs EPSG:2276."
        )
    convert = _converter(crs)
    warning = "Latitudes were beyond 90°, so latitude and longitude were swapped back."
    return Placement(_label(crs), lambda points: convert(points[:, ::-1]), warning)


def _was_never_projected(crs: pyproj.CRS, xy: Floats) -> bool:
    """As degrees the numbers lie in the system's own area, and as its own units they do not."""
    return len(xy) > 0 and _in_area(crs, xy) and not _in_area(crs, _converter(crs)(xy))


def _usable(declared: str | None) -> pyproj.CRS | None:
    try:
        crs = parse_crs(declared) if declared else None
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


def _converter(crs: pyproj.CRS) -> Callable[[Floats], Floats]:
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        transformer = pyproj.Transformer.from_crs(crs, WGS84, always_xy=True)
    except ProjError as error:
        raise MissingCrsError(f"{crs.name} cannot be converted to WGS 84. Name another system with --crs.") from error
    return lambda xy: np.column_stack(
        transformer.transform(xy[:, 0].tolist(), xy[:, 1].tolist()) if len(xy) == 1 else transformer.transform(*xy.T)
    )


def _label(crs: pyproj.CRS) -> str:
    authority = crs.to_authority()
    return ":".join(authority) if authority else crs.name
