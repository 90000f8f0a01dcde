"""SQL for a table's shapes: in degrees, as we hold shapes, and in the table's own system, which its index knows."""

from dataclasses import dataclass

import numpy as np
import shapely

from mapchat.geo.arrays import Geometries
from mapchat.geo.shapes import Kind
from mapchat.geo.view import Box, View
from mapchat.services.postgis.catalogue import TableColumn
from mapchat.services.postgis.statements import Parameters

WGS84 = 4326
_REACH_DEGREES = 10  # from the data; farther off, a projection may fold over or fail
_NEAR_POLE = 89.9
_MARGIN = 0.01  # of a box's size, for edges that are straight in one system and bent in the other
_LEAST_MARGIN_DEGREES = 1e-5
_EDGE_PIECES = 8
_WIDEST_GEOGRAPHY = 90  # degrees
_GREAT_CIRCLE_STEP_M = 25_000


@dataclass(frozen=True)
class Geometry:
    """A geometry or geography column, with what was found of it when its table was opened."""

    column: TableColumn
    srid: int | None  # of the coordinates; None if the rows differ
    is_declared: bool = True  # whether the shapes carry that SRID, and not 0
    kinds: frozenset[Kind] = frozenset()
    single_points: bool = False
    is_plain: bool = False  # whether it is declared with no curves, heights or measures
    extent: View | None = None
    units_per_degree: float = 1  # of latitude, roughly
    origin_is_unknown: bool = False  # some rows are at 0, 0, far from the others
    has_empty: bool = False  # some rows have no position, though their shape is not null
    has_wrapping: bool = False  # some shapes reach past the antimeridian or half way round, and need cutting

    @property
    def native(self) -> str:
        return f"{self.column.sql}::geometry"

    @property
    def is_in_degrees(self) -> bool:
        return self.srid == WGS84

    @property
    def is_geography(self) -> bool:
        return self.column.type == "geography"

    @property
    def degrees(self) -> str:
        """In two dimensions and WGS 84, with straight edges."""
        shape = self.native
        if self.is_geography and not self.single_points:
            shape = f"st_segmentize({self.column.sql}, {_GREAT_CIRCLE_STEP_M})::geometry"
        shape = shape if self.is_plain else f"st_force2d(st_curvetoline({shape}))"
        shape = shape if self.is_declared else f"st_setsrid({shape}, {self.srid:d})"
        shape = shape if self.is_in_degrees else f"st_transform({shape}, {WGS84})"
        return f"(case when not {self.at_origin} then {shape} end)" if self.origin_is_unknown else shape

    @property
    def at_origin(self) -> str:
        return f"({self.native} ~= st_point(0, 0))"

    @property
    def unplaced(self) -> str:
        """Never null."""
        origin = f" or {self.at_origin}" * self.origin_is_unknown
        return f"coalesce(st_isempty({self.native}){origin}, true)"

    @property
    def wraps(self) -> str:
        """Whether a row is one that we would cut at the antimeridian, so that the server cannot judge it."""
        west, east = f"st_xmin({self.degrees})", f"st_xmax({self.degrees})"
        return (
            f"coalesce({east} - {west} > 180 or {west} < -180 or {east} > 180, false)" if self.has_wrapping else "false"
        )

    def outlines(self, boxes: np.ndarray) -> Geometries | None:
        """For rows of W, S, E, N: polygons in degrees for `native_box`. None if the index cannot be used for them."""
        west, south, east, north = np.asarray(boxes, float).reshape(-1, 4).T
        margin = _LEAST_MARGIN_DEGREES + _MARGIN * np.maximum(east - west, north - south)
        if self.srid is None or self.has_wrapping:
            return None
        if self.is_in_degrees and not self.is_geography:
            return np.asarray(shapely.box(west, south, east, north))
        low, high = [west - margin, south - margin], [east + margin, north + margin]
        limits = (-180.0, -90.0, 180.0, 90.0) if self.is_geography else self._projectable
        west, east = np.clip([low[0], high[0]], limits[0], limits[2])
        south, north = np.clip([low[1], high[1]], limits[1], limits[3])
        size = np.maximum(east - west, north - south)
        if self.is_geography and np.nanmax(size, initial=0) > _WIDEST_GEOGRAPHY:
            return None
        steps = np.nan_to_num(size / _EDGE_PIECES, nan=1).clip(_LEAST_MARGIN_DEGREES, 1)
        return np.asarray(shapely.segmentize(shapely.box(west, south, east, north), steps))

    def native_box(self, outline: str) -> str:
        """What `&&` takes, to find every row that touches one of the `outlines`."""
        if self.is_geography:
            return f"{outline}::geography" if self.is_in_degrees else f"{self.in_own_system(outline)}::geography"
        if self.is_in_degrees:
            return self.in_own_system(outline)
        box = f"st_envelope({self.in_own_system(outline)})"
        return f"st_expand({box}, {_MARGIN / 4} * st_perimeter({box}))"

    def in_own_system(self, shape: str) -> str:
        shape = shape if self.is_in_degrees else f"st_transform({shape}, {self.srid or WGS84:d})"
        return shape if self.is_declared else f"st_setsrid({shape}, 0)"

    def near(self, boxes: list[Box] | np.ndarray, parameters: Parameters) -> str:
        """A condition that the index answers, and that holds for every row that touches one of the boxes."""
        outlines = self.outlines(np.asarray(boxes))
        if outlines is None:
            return "true"
        tests = (f"{self.column.sql} && {self.native_box(parameters.shape(each))}" for each in outlines)
        return f"({' or '.join(tests) or 'false'})"

    def touches_box(self, box: Box, parameters: Parameters) -> str:
        """Exactly, for a row that does not wrap. Most rows are settled by their stored bounds."""
        exact = f"st_intersects({self.degrees}, {parameters.shape(shapely.box(*box))})"
        inner = self._inner_box(box, parameters)
        return f"(case when {self.native} @ {inner} then true else {exact} end)" if inner else exact

    def _inner_box(self, box: Box, parameters: Parameters) -> str | None:
        """One in the table's system that lies within the box. It is null if the box is too far turned to have one."""
        if self.srid is None or self.origin_is_unknown or (self.is_geography and not self.single_points):
            return None
        limits = box if self.is_in_degrees else self._projectable
        (west, south), (east, north) = np.maximum(box, limits)[:2], np.minimum(box, limits)[2:]
        # Stored bounds have single precision.
        margin = 4 * _LEAST_MARGIN_DEGREES + _MARGIN * max(east - west, north - south) * (not self.is_in_degrees)
        if min(east - west, north - south) <= 2 * margin:
            return None
        inner = shapely.box(west + margin, south + margin, east - margin, north - margin)
        if self.is_in_degrees:
            return parameters.shape(inner)
        step = min(max(east - west, north - south) / _EDGE_PIECES, 1)
        corners = inner.exterior.coords
        right, top, left, bottom = (
            self.in_own_system(parameters.shape(shapely.segmentize(shapely.LineString(corners[at : at + 2]), step)))
            for at in range(4)
        )
        found = f"st_makeenvelope(st_xmax({left}), st_ymax({bottom}), st_xmin({right}), st_ymin({top}))"
        whole = self.in_own_system(parameters.shape(shapely.segmentize(shapely.box(west, south, east, north), step)))
        return f"(case when st_coveredby({found}, st_setsrid({whole}, 0)) then {found} end)"

    @property
    def _projectable(self) -> Box:
        around = (self.extent or View(-180, -90, 180, 90)).grown(_REACH_DEGREES, _REACH_DEGREES)
        west, east = (around.west, around.east) if around.west < around.east else (-180, 180)
        south, north = (self.extent.south, self.extent.north) if self.extent else (0, 0)
        return west, max(around.south, min(south, -_NEAR_POLE)), east, min(around.north, max(north, _NEAR_POLE))
