"""Hexagonal and square cells of equal area."""

import math
from typing import TYPE_CHECKING, Literal

import numpy as np
import shapely

from mapchat.engine.spatial.batches import stoppable
from mapchat.engine.spatial.centroids import centre_positions
from mapchat.engine.spatial.planes import unprojected
from mapchat.engine.spatial.sides import Side
from mapchat.errors import QueryError
from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.measures import ECCENTRICITY_SQUARED, SEMI_MAJOR_M
from mapchat.geo.parallel import in_parallel, slices
from mapchat.geo.shapes import Shapes
from mapchat.geo.view import View

if TYPE_CHECKING:
    from pyproj import Proj

# Corners, in half widths across and in thirds of a row up, so that neighbours share theirs exactly.
_CORNERS = {
    "hexagon": np.array([(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1)]),
    "square": np.array([(-1, -1.5), (1, -1.5), (1, 1.5), (-1, 1.5)]),
}
_WIDTH_RANGE_M = (0.1, 2_000_000)
_WIDEST_AZIMUTHAL_DEGREES = 120
_ROWS_AT_ONCE = 65_536
_CELLS_AT_ONCE = 4096
_KEY_BASE = 2**31


@stoppable
def binned(side: Side, metres: float, shape: Literal["hexagon", "square"], *, most: int) -> tuple[Shapes, Ints]:
    """The cells that hold a row's centre, and each row's cell, or -1 if it has no position.

    `metres` is the width between parallel sides. Cells are laid out on an equal-area projection: far from the
    middle of the data they keep their area but not their shape, and in a worldwide grid the poles cut them short.
    """
    if not _WIDTH_RANGE_M[0] <= metres <= _WIDTH_RANGE_M[1]:
        raise QueryError(f"A cell cannot be {metres:,g} m wide. Give a width from 0.1 m to 2,000 km.")
    cell_of, placed = np.full(len(side), -1), side.placed()
    x, y = centre_positions(side.at(placed))
    extent = View.around_boxes(x, y, x, y)
    if extent is None:
        return Shapes.none(0), cell_of
    projection, columns = _projection(extent, metres)
    row_height = metres * (math.sqrt(3) / 2 if shape == "hexagon" else 1)
    top = projection(0, 90)[1] if columns else math.inf

    def locate(part: slice) -> Ints:
        east, north = np.atleast_1d(*projection(x[part], y[part]))
        halves, row = _cell(east / metres, north / row_height, shape)
        if columns:
            halves = (halves + columns) % (2 * columns) - columns
        return np.asarray(row * _KEY_BASE + halves + _KEY_BASE // 2)

    def inverse(east: Floats, north: Floats, _: Ints) -> tuple[Floats, Floats]:
        longitudes, latitudes = np.atleast_1d(*projection(east, north.clip(-top, top), inverse=True))
        return longitudes, np.where(np.abs(north) >= top, np.copysign(90, north), latitudes)

    def draw(part: slice) -> Shapes:
        row, halves = np.divmod(keys[part], _KEY_BASE)
        corners = np.column_stack([halves - _KEY_BASE // 2, 3 * row])[:, None] + _CORNERS[shape]
        cells = shapely.polygons(corners * (metres / 2, row_height / 3))
        return Shapes.of(unprojected(cells, inverse, np.full(len(cells), metres * 1e-4)))

    located = np.concatenate(in_parallel(locate, slices(len(x), _ROWS_AT_ONCE)))
    keys, cell_of[placed] = np.unique(located, return_inverse=True)
    if len(keys) > most:
        raise QueryError(f"That makes {len(keys):,} cells, and the limit is {most:,}. Use wider cells.")
    return Shapes.joined(in_parallel(draw, slices(len(keys), _CELLS_AT_ONCE))), cell_of


def _projection(extent: View, metres: float) -> tuple["Proj", int]:
    """An equal-area projection for the extent, and how many cells go round the world in it, or 0 if none do."""
    from pyproj import Proj  # slow to import

    polar = extent.south > 20 or extent.north < -20
    if polar or max(extent.width, extent.north - extent.south) <= _WIDEST_AZIMUTHAL_DEGREES:
        # Whole degrees, so that much the same data gets the same grid.
        x, y = map(round, extent.center)
        if extent.width > _WIDEST_AZIMUTHAL_DEGREES:
            x, y = 0, 90 if y > 0 else -90
        return Proj(proj="laea", lon_0=x, lat_0=y, ellps="WGS84"), 0
    # True to scale near 30°, at the latitude where a whole number of cells goes round.
    equator = 2 * math.pi * SEMI_MAJOR_M
    columns = round(equator * math.cos(math.radians(30)) / metres)
    scale = columns * metres / equator
    parallel = math.degrees(math.asin(math.sqrt((1 - scale**2) / (1 - ECCENTRICITY_SQUARED * scale**2))))
    return Proj(proj="cea", lat_ts=parallel, ellps="WGS84"), columns


def _cell(across: Floats, up: Floats, shape: str) -> tuple[Ints, Ints]:
    """The middle of the cell at each place, in half widths and in rows. `across` is in widths, `up` in rows."""
    if shape == "square":
        return 2 * np.rint(across).astype(np.int64), np.rint(up).astype(np.int64)
    # The even rows and the odd rows are two rectangular lattices; a hexagon is the ground nearest its middle.
    even = np.rint(across), 2 * np.rint(up / 2)
    odd = np.floor(across) + 0.5, 2 * np.floor(up / 2) + 1
    to_even, to_odd = ((across - x) ** 2 + 0.75 * (up - y) ** 2 for x, y in (even, odd))
    x, y = np.where(to_even <= to_odd, even, odd)
    return (2 * x).astype(np.int64), y.astype(np.int64)
