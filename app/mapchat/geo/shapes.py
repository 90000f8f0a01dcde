"""A layer's geometry as flat arrays. Shapely objects are built only for the rows that need them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from mapchat.geo.arrays import NO_ROWS, Floats, Geometries, Ints, Mask, offsets_of, ranges
from mapchat.geo.parallel import over_rows
from mapchat.geo.view import Box, View, mercator_y
from mapchat.progress import in_batches

# Shapely holds the GIL while it builds objects; this many take about 10 ms.
BATCH_ROWS = 8192
_TAKE_ROWS = 65_536
_WKB_MULTIPOINT, _WKB_COLLECTION = 4, 7
_POINT_WKB = np.dtype([("little_endian", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])


class Kind(IntEnum):
    NONE = -1
    POINT = 0
    LINE = 1
    POLYGON = 2


class Runs(NamedTuple):
    """Some of the runs of a `Paths`."""

    vertices: Ints  # indices into the x and y of the paths
    sizes: Ints  # vertices in each run
    owners: Ints  # for each run, the position of its feature among the rows asked for


@dataclass(frozen=True, eq=False)
class Paths:
    """Runs of vertices: single points, lines, or closed rings (shells anticlockwise, holes clockwise)."""

    x: Floats
    y: Floats
    run_starts: Ints  # run r has the vertices run_starts[r]:run_starts[r + 1]
    row_starts: Ints  # row i has the runs row_starts[i]:row_starts[i + 1]

    @classmethod
    def of(cls, parts: Geometries, rows: Ints, row_count: int) -> Self:
        xy = shapely.get_coordinates(parts)
        run_starts = offsets_of(shapely.get_num_coordinates(parts))
        return cls(xy[:, 0].copy(), xy[:, 1].copy(), run_starts, offsets_of(np.bincount(rows, minlength=row_count)))

    @classmethod
    def none(cls, row_count: int) -> Self:
        return cls(np.empty(0), np.empty(0), np.zeros(1, np.int32), np.zeros(row_count + 1, np.int32))

    @classmethod
    def joined(cls, pieces: Sequence["Paths"]) -> Self:
        return cls(
            np.concatenate([piece.x for piece in pieces]),
            np.concatenate([piece.y for piece in pieces]),
            offsets_of(np.concatenate([np.diff(piece.run_starts) for piece in pieces])).astype(np.int32),
            offsets_of(np.concatenate([np.diff(piece.row_starts) for piece in pieces])).astype(np.int32),
        )

    def take(self, rows: Ints) -> "Paths":
        """The given rows, in that order. A row of -1 has no runs."""
        if not len(self.x):
            return self.none(len(rows))
        present = np.flatnonzero(rows >= 0)
        vertices, sizes, owners = self.runs(rows[present])
        counts = np.bincount(present[owners], minlength=len(rows))
        return Paths(self.x[vertices], self.y[vertices], offsets_of(sizes), offsets_of(counts))

    def runs(self, rows: Ints) -> Runs:
        counts = self.row_starts[rows + 1] - self.row_starts[rows]
        runs = ranges(self.row_starts[rows], counts)
        sizes = self.run_starts[runs + 1] - self.run_starts[runs]
        return Runs(ranges(self.run_starts[runs], sizes), sizes, np.repeat(np.arange(len(rows)), counts))

    def edges(self, rows: Ints) -> tuple[Ints, Ints]:
        """The first vertex of each edge (the next vertex ends it), and its feature's position in `rows`."""
        vertices, sizes, owners = self.runs(rows)
        return np.delete(vertices, np.cumsum(sizes) - 1), np.repeat(owners, sizes - 1)

    @cached_property
    def mercator_y(self) -> Floats:
        return mercator_y(self.y)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Valid 2D geometries in degrees, cut at the antimeridian. A row with no position has NaN bounds."""

    wkb: pa.Array
    kinds: Ints
    west: Floats
    south: Floats
    east: Floats
    north: Floats
    points: Paths
    lines: Paths
    rings: Paths

    @classmethod
    def of(cls, geometries: Sequence[object] | Geometries) -> Self:
        array = np.array(geometries, dtype=object).reshape(-1)
        array[shapely.is_empty(array)] = None
        parts, rows = simple_parts(array)
        kinds = shapely.get_dimensions(parts)
        polygons = kinds == Kind.POLYGON
        rings, polygon_of_ring = shapely.get_rings(shapely.orient_polygons(parts[polygons]), return_index=True)
        west, south, east, north = np.ascontiguousarray(shapely.bounds(array).T)
        return cls(
            pa.array(shapely.to_wkb(array, output_dimension=2), pa.large_binary()),
            shapely.get_dimensions(array).astype(np.int8),
            west,
            south,
            east,
            north,
            Paths.of(parts[kinds == Kind.POINT], rows[kinds == Kind.POINT], len(array)),
            Paths.of(parts[kinds == Kind.LINE], rows[kinds == Kind.LINE], len(array)),
            Paths.of(rings, rows[polygons][polygon_of_ring], len(array)),
        )

    @classmethod
    def of_many(cls, geometries: Geometries) -> Self:
        """As `of`, in batches, between which other threads run and the work can be stopped."""
        return cls.joined([cls.of(geometries[part]) for part in in_batches(len(geometries), BATCH_ROWS)])

    @classmethod
    def none(cls, count: int) -> Self:
        """That many rows with no position."""
        nowhere, paths = np.full(count, np.nan), Paths.none(count)
        kinds = np.full(count, Kind.NONE, np.int8)
        return cls(pa.nulls(count, pa.large_binary()), kinds, nowhere, nowhere, nowhere, nowhere, paths, paths, paths)

    @classmethod
    def of_points(cls, x: Floats, y: Floats) -> Self:
        """One point for each longitude and latitude. A row where either is not finite has no position."""
        present = np.isfinite(x) & np.isfinite(y)
        x, y = np.where(present, x, np.nan), np.where(present, y, np.nan)
        records = np.empty(np.count_nonzero(present), _POINT_WKB)
        records["little_endian"], records["type"], records["x"], records["y"] = 1, 1, x[present], y[present]
        row_starts = offsets_of(present.astype(np.int64))
        buffers = (np.packbits(present, bitorder="little"), row_starts * _POINT_WKB.itemsize, records.view(np.uint8))
        wkb = pa.Array.from_buffers(pa.large_binary(), len(x), [pa.py_buffer(buffer) for buffer in buffers])
        points, empty = Paths(x[present], y[present], np.arange(len(records) + 1), row_starts), Paths.none(len(x))
        return cls(wkb, np.where(present, Kind.POINT, Kind.NONE).astype(np.int8), x, y, x, y, points, empty, empty)

    @classmethod
    def joined(cls, pieces: Sequence["Shapes"]) -> Self:
        pieces = pieces or [cls.of([])]
        return cls(
            wkb=pa.concat_arrays([piece.wkb for piece in pieces]),
            kinds=np.concatenate([piece.kinds for piece in pieces]),
            west=np.concatenate([piece.west for piece in pieces]),
            south=np.concatenate([piece.south for piece in pieces]),
            east=np.concatenate([piece.east for piece in pieces]),
            north=np.concatenate([piece.north for piece in pieces]),
            points=Paths.joined([piece.points for piece in pieces]),
            lines=Paths.joined([piece.lines for piece in pieces]),
            rings=Paths.joined([piece.rings for piece in pieces]),
        )

    def __len__(self) -> int:
        return len(self.kinds)

    def take(self, rows: Ints) -> "Shapes":
        """The given rows, in that order. A row of -1 has no position."""
        if not len(self):
            return self.none(len(rows))
        return self.joined([self._taken(rows[part]) for part in in_batches(len(rows), _TAKE_ROWS)])

    def _taken(self, rows: Ints) -> "Shapes":
        absent = rows < 0
        west, south, east, north = (
            np.where(absent, np.nan, side[rows]) for side in (self.west, self.south, self.east, self.north)
        )
        return Shapes(
            self.wkb.take(pa.array(rows, mask=absent)),
            np.where(absent, np.int8(Kind.NONE), self.kinds[rows]),
            west,
            south,
            east,
            north,
            self.points.take(rows),
            self.lines.take(rows),
            self.rings.take(rows),
        )

    def as_one(self) -> "Shapes":
        """One row that holds all of these, which must be single points, lines or polygons. It builds no geometry."""
        if len(self) < 2:
            return self if len(self) else self.none(1)
        kind = int(self.kinds.max())
        wkb_type = _WKB_MULTIPOINT + kind if kind == self.kinds.min() else _WKB_COLLECTION
        _, offsets, content = self.wkb.buffers()
        start, stop = np.frombuffer(offsets, np.int64)[[self.wkb.offset, self.wkb.offset + len(self)]]
        wkb = b"".join([struct.pack("<BII", 1, wkb_type, len(self)), content[start:stop]])
        west, south = self.west.min(keepdims=True), self.south.min(keepdims=True)
        east, north = self.east.max(keepdims=True), self.north.max(keepdims=True)
        paths = (replace(each, row_starts=each.row_starts[[0, -1]]) for each in (self.points, self.lines, self.rings))
        return Shapes(pa.array([wkb], pa.large_binary()), np.array([kind], np.int8), west, south, east, north, *paths)

    def geometries(self, rows: Ints) -> Geometries:
        built = np.empty(len(rows), object)
        for part in in_batches(len(rows), BATCH_ROWS):
            built[part] = shapely.from_wkb(self.wkb.take(rows[part]).to_numpy(zero_copy_only=False))
        return built

    @cached_property
    def kind(self) -> Kind:
        """The commonest kind among the rows that have a position."""
        counts = np.bincount(self.kinds + 1, minlength=4)[1:]
        return Kind(int(counts.argmax())) if counts.any() else Kind.NONE

    @cached_property
    def single_points(self) -> bool:
        """Whether each row is at most one point, so that its bounds are its position."""
        return not len(self.lines.x) and not len(self.rings.x) and len(self.points.x) == int(np.sum(self.kinds == 0))

    @cached_property
    def single_run_sizes(self) -> NDArray[np.uint8]:
        """The vertices of each row that is just one point, line or ring. 255 stands for more, and for other rows."""
        every = [paths for paths in (self.points, self.lines, self.rings) if len(paths.x)]
        runs = sum((np.diff(paths.row_starts) for paths in every), np.zeros(len(self), np.int32))
        sizes = sum(np.diff(paths.run_starts[paths.row_starts]) for paths in every)
        return np.where(runs == 1, np.minimum(sizes, 255), 255).astype(np.uint8)

    @cached_property
    def mercator_sizes(self) -> NDArray[np.float32]:
        """The longer side of each row's bounds, in Web Mercator units."""
        if self.single_points:
            return np.zeros(len(self), np.float32)
        return np.fmax(self.east - self.west, mercator_y(self.north) - mercator_y(self.south)).astype(np.float32)

    def project(self) -> None:
        """Work out the Web Mercator arrays now, and not during the first frame."""
        _ = self.mercator_sizes, self.points.mercator_y, self.lines.mercator_y, self.rings.mercator_y

    @cached_property
    def extent(self) -> View | None:
        return self.extent_of(np.arange(len(self)))

    def extent_of(self, rows: Ints) -> View | None:
        rows = rows[self.kinds[rows] != Kind.NONE]
        bounds = np.stack([self.west[rows], self.south[rows], self.east[rows], self.north[rows]])
        # The bounds of a shape that was cut at the antimeridian span the world, but those of its parts do not.
        cut = bounds[2] - bounds[0] > 180
        if cut.any():
            parts, _ = simple_parts(self.geometries(rows[cut]))
            bounds = np.hstack([bounds[:, ~cut], shapely.bounds(parts).T])
        return View.around_boxes(*bounds)

    def centers(self, rows: Ints) -> tuple[Floats, Floats]:
        """The middle of each row's extent."""
        west, east = self.west[rows], self.east[rows]
        x, y = (west + east) / 2, (self.south[rows] + self.north[rows]) / 2
        for position in np.flatnonzero(east - west > 180):
            if extent := self.extent_of(rows[position : position + 1]):
                x[position] = extent.center[0]
        return x, y

    def bounds_touch(self, box: Box, rows: Ints | slice = slice(None)) -> Mask:
        return _within(box, self.east[rows], self.north[rows], self.west[rows], self.south[rows])

    def bounds_inside(self, box: Box) -> Mask:
        return _within(box, self.west, self.south, self.east, self.north)

    def intersecting(self, view: View) -> Ints:
        found = np.zeros(len(self), bool)
        for box in view.boxes:
            inside = self.bounds_inside(box)
            found |= inside
            unsure = NO_ROWS if self.single_points else np.flatnonzero(self.bounds_touch(box) & ~inside)
            if len(unsure):
                found[unsure] |= shapely.intersects(shapely.box(*box), self.geometries(unsure))
        return np.flatnonzero(found)

    def in_view(self, view: View) -> Ints:
        """The rows whose geometry intersects the view, in order. The array is shared: do not change it."""
        # One turn asks for the same view several times.
        if self._last_view and (last := self._last_view[0])[0] == view:
            return last[1]
        rows = self.intersecting(view)
        rows.flags.writeable = False
        self._last_view[:] = [(view, rows)]
        return rows

    @cached_property
    def _last_view(self) -> list[tuple[View, Ints]]:
        return []


def _within(box: Box, low_x: Floats, low_y: Floats, high_x: Floats, high_y: Floats) -> Mask:
    """Where the low values are not below the box and the high ones not above it. A point's are read only once."""
    mask = np.empty(len(low_x), bool)

    def test(part: slice) -> None:
        found = np.greater_equal(low_x[part], box[0], out=mask[part])
        found &= high_x[part] <= box[2]
        found &= low_y[part] >= box[1]
        found &= high_y[part] <= box[3]

    over_rows(test, len(mask))
    return mask


def simple_parts(geometries: Geometries) -> tuple[Geometries, Ints]:
    """Every point, line and polygon within the geometries, with the position of the one it came from."""
    parts, rows = geometries, np.arange(len(geometries))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, parents = shapely.get_parts(parts, return_index=True)
        rows = rows[parents]
    present = ~(shapely.is_missing(parts) | shapely.is_empty(parts))
    return parts[present], rows[present]
