"""Turns batches of raw geometry into a RawLayer, and keeps count of what had to be repaired."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import shapely

from mapchat.formats.antimeridian import cut_at_antimeridian
from mapchat.formats.crs import WGS84, Placement, choose_placement
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.source import MAX_FEATURES, MAX_VERTICES, check_limit
from mapchat.formats.table_positions import missing_positions_warning
from mapchat.formats.wkb_repair import salvaged
from mapchat.geo.arrays import Floats, Geometries, Ints, Mask, mask_of
from mapchat.geo.shapes import BATCH_ROWS, Kind, Shapes
from mapchat.geo.text import counted
from mapchat.progress import in_batches

Fields = Iterable[RawField]

CURVES_WARNING = "Curves were turned into short straight edges."
_EDGE_TOLERANCE_DEGREES = 1e-6
_NEAR_ORIGIN_DEGREES = 5
_CONVERT = "To map it, save it as CSV or with geometry."
_PROBLEMS = {
    "unplaced": "{} kept in the table without a position, since the file gives none",
    "unreadable": "{} kept in the table without a position, since the geometry or coordinates cannot be read",
    "zero": "{} kept in the table without a position, since 0, 0 stands for an unknown one",
    "at origin": "{} drawn at 0, 0, which can also stand for an unknown position",
    "repaired": "Invalid geometry was repaired in {}",
    "cut": "{} read as lying across or past the antimeridian",
}


class LayerBuilder:
    def __init__(self, name: str, declared_crs: str | None, fallback_crs: str | None) -> None:
        self.warnings: list[str] = []
        self._name, self._crs = name, (declared_crs, fallback_crs)
        self._placement: Placement | None = None
        self._pieces: list[Shapes] = []
        self._problems: dict[str, list[int]] = {problem: [] for problem in _PROBLEMS}
        self._at_origin: list[int] = []
        self._rows = self._vertices = 0

    def add_wkb(self, wkb: pa.Array) -> None:
        raw = (wkb.storage if isinstance(wkb, pa.ExtensionArray) else wkb).to_numpy(zero_copy_only=False)
        with np.errstate(invalid="ignore"):
            geometries = shapely.from_wkb(raw, on_invalid="ignore")
            given = np.asarray(wkb.is_valid())
            broken = given & shapely.is_missing(geometries)
            geometries[broken] = shapely.from_wkb(raw[broken], on_invalid="fix")
        for row in np.flatnonzero(broken & shapely.is_missing(geometries)):
            geometries[row], is_sound = salvaged(raw[row])
            broken[row] = not is_sound
        self.add(geometries, given, repaired=broken)

    def add_all_wkb(self, wkb: pa.Array) -> None:
        for part in in_batches(len(wkb), BATCH_ROWS):
            self.add_wkb(wkb[part])

    def add(self, geometries: Geometries, given: Mask, *, repaired: Mask | None = None) -> None:
        """`given` says for which rows the file had anything in the place of a geometry."""
        self._vertices += int(shapely.get_num_coordinates(geometries).sum())
        check_limit(self._name, self._rows + len(geometries), MAX_FEATURES, "features")
        check_limit(self._name, self._vertices, MAX_VERTICES, "vertices")
        given = given & ~shapely.is_empty(geometries)
        with np.errstate(invalid="ignore"):
            at_origin = ~shapely.bounds(geometries).any(axis=1)
            self._at_origin += (np.flatnonzero(at_origin) + self._rows).tolist()
            geometries = self._in_degrees(geometries, at_origin)
        cut, invalid = repair(geometries)
        shapes = Shapes.of(geometries)
        placed = shapes.kinds != Kind.NONE
        found = {
            "unplaced": np.flatnonzero(~given),
            "unreadable": np.flatnonzero(given & ~placed),
            "repaired": np.flatnonzero((invalid if repaired is None else invalid | repaired) & placed),
            "cut": cut,
        }
        for problem, rows in found.items():
            self._problems[problem] += (rows + self._rows).tolist()
        self._pieces.append(shapes)
        self._rows += len(shapes)

    def finish(self, fields: Fields, position_fields: tuple[str, ...] = ()) -> RawLayer:
        placement = self._placement or Placement(WGS84, None)
        shapes, self._pieces = Shapes.joined(self._pieces), []
        shapes = self._without_failed_geocodes(shapes)
        warnings = [*self.warnings, *filter(None, [placement.warning]), *self._problem_warnings()]
        return RawLayer(shapes, list(fields), placement.crs, tuple(warnings), position_fields)

    def _without_failed_geocodes(self, shapes: Shapes) -> Shapes:
        """0, 0 stands for "unknown", unless other features lie around it."""
        if not self._at_origin:
            return shapes
        zeros = np.array(self._at_origin)
        others = np.flatnonzero((shapes.kinds != Kind.NONE) & ~mask_of(zeros, len(shapes)))
        x, y = shapes.west[zeros[-1]], shapes.south[zeros[-1]]
        # A projected system's origin is often just outside its area, and no real point is exactly there.
        reach = _NEAR_ORIGIN_DEGREES * (abs(x) + abs(y) < 1e-9)
        near = shapes.bounds_touch((x - reach, y - reach, x + reach, y + reach), others)
        is_real = not len(others) or near.sum() >= len(zeros)
        self._problems["at origin" if is_real else "zero"] = self._at_origin
        self._problems["unreadable"] = sorted({*self._problems["unreadable"]} - {*self._at_origin})
        return shapes if is_real else shapes.take(np.where(mask_of(zeros, len(shapes)), -1, np.arange(len(shapes))))

    def _problem_warnings(self) -> Iterable[str]:
        for problem, rows in self._problems.items():
            if rows:
                which = ", ".join(map(str, rows[:5])) + (", …" if len(rows) > 5 else "")
                yield f"{_PROBLEMS[problem].format(counted(len(rows), 'feature'))} (row {which})."

    def _in_degrees(self, geometries: Geometries, at_origin: Mask) -> Geometries:
        xy, owners = shapely.get_coordinates(geometries, return_index=True)
        if self._placement is None and len(telling := xy[~at_origin[owners]]):
            self._placement = choose_placement(self._name, telling, *self._crs)
        convert = self._placement and self._placement.to_degrees
        degrees = _snapped(convert(xy) if convert and len(xy) else xy)
        impossible = ~((np.abs(degrees[:, 0]) <= 360) & (np.abs(degrees[:, 1]) <= 90))
        geometries = geometries.copy()
        geometries[owners[impossible]] = None
        if degrees is not xy:
            geometries = shapely.set_coordinates(geometries, degrees[~np.isin(owners, owners[impossible])])
        return geometries


def repair(geometries: Geometries) -> tuple[Ints, Mask]:
    """Changes shapes in degrees in place. Gives those that were cut at the antimeridian, and those made valid."""
    cut = cut_at_antimeridian(geometries)
    invalid = shapely.get_dimensions(geometries) == Kind.POLYGON
    invalid[invalid] = ~shapely.is_valid(geometries[invalid])
    geometries[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    return cut, invalid


def build_table(
    name: str, rows: int, fields: Fields, warnings: Iterable[str] = (), *, remedy: str | None = _CONVERT
) -> RawLayer:
    """A layer with no positions. `remedy` says how to place it, should its fields look like coordinates."""
    check_limit(name, rows, MAX_FEATURES, "rows")
    fields = list(fields)
    hint = remedy and missing_positions_warning([field.name for field in fields], remedy)
    return RawLayer(Shapes.none(rows), fields, None, (*warnings, *filter(None, [hint])))


def _snapped(degrees: Floats) -> Floats:
    """Rounding puts the edge of the world at 180.00000001."""
    limits = np.array([180.0, 90.0])
    beyond = np.abs(degrees) - limits
    barely = (beyond > 0) & (beyond < _EDGE_TOLERANCE_DEGREES)
    return np.where(barely, np.sign(degrees) * limits, degrees) if barely.any() else degrees
