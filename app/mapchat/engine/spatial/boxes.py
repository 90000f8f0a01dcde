"""Bounding boxes in degrees, and a quick way to drop those that are far from all of another set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask
from mapchat.geo.parallel import in_parallel, slices

SHORTEST_DEGREE_M = 110_574  # of latitude, at the equator
_EQUATOR_DEGREE_M = 111_319
_ROWS_AT_ONCE = 131_072
_SIEVE_CELLS = 512
_FEW_TO_ORDER = 10_000
_SPREAD_BITS = np.array([int(f"{number:b}", 4) for number in range(256)])  # with a 0 between each two


@dataclass(frozen=True, eq=False)
class Boxes:
    """For points, `east` and `north` are the same arrays as `west` and `south`. NaN touches nothing."""

    west: Floats
    south: Floats
    east: Floats
    north: Floats

    @classmethod
    def of(cls, side: Side) -> "Boxes":
        shapes = side.shapes
        far = (shapes.west, shapes.south) if shapes.single_points else (shapes.east, shapes.north)
        return cls(shapes.west, shapes.south, *far).at(side.rows)

    @classmethod
    def between(cls, x1: Floats, y1: Floats, x2: Floats, y2: Floats) -> Self:
        return cls(np.minimum(x1, x2), np.minimum(y1, y2), np.maximum(x1, x2), np.maximum(y1, y2))

    def __len__(self) -> int:
        return len(self.west)

    @property
    def are_points(self) -> bool:
        return self.east is self.west

    def at(self, positions: Ints | slice) -> "Boxes":
        west, south = self.west[positions], self.south[positions]
        if self.are_points:
            return Boxes(west, south, west, south)
        return Boxes(west, south, self.east[positions], self.north[positions])

    def extent(self) -> "Boxes":
        """The one box around them all."""
        low = [np.fmin.reduce(side, initial=np.nan, keepdims=True) for side in (self.west, self.south)]
        high = [np.fmax.reduce(side, initial=np.nan, keepdims=True) for side in (self.east, self.north)]
        return Boxes(*low, *high)

    def sizes(self) -> Floats:
        """Width plus height."""
        return self.east - self.west + (self.north - self.south)

    def padded(self, degrees: Floats | float) -> "Boxes":
        return Boxes(self.west - degrees, self.south - degrees, self.east + degrees, self.north + degrees)

    def grown(self, metres: float | Floats) -> "Boxes":
        """Boxes that hold all the ground within that distance. One that meets the antimeridian goes right round."""
        up = np.minimum(metres + 1e-3, 2.1e7) / SHORTEST_DEGREE_M
        highest = np.minimum(np.maximum(-self.south, self.north) + up, 90)
        across = up * (SHORTEST_DEGREE_M / _EQUATOR_DEGREE_M) / np.cos(np.radians(highest))
        west, east = self.west - across, self.east + across
        round_the_world = (west < -180) | (east > 180)
        west[round_the_world], east[round_the_world] = -180, 180
        return Boxes(west, self.south - up, east, self.north + up)

    def touch(self, other: "Boxes") -> Mask:
        touching = self.east >= other.west
        touching &= self.west <= other.east
        touching &= self.north >= other.south
        touching &= self.south <= other.north
        return touching

    def hold(self, other: "Boxes") -> Mask:
        holding = self.west <= other.west
        holding &= self.east >= other.east
        holding &= self.south <= other.south
        holding &= self.north >= other.north
        return holding


class Sieve:
    """A square grid over some boxes, with a margin, that knows which of its cells they touch."""

    def __init__(self, extent: Boxes, cells: int) -> None:
        self.size = cells + 4
        self._scales = cells / np.maximum(np.r_[extent.east - extent.west, extent.north - extent.south], 1e-7)
        self._origins = np.r_[extent.west, extent.south] - 2 / self._scales
        self._marked = np.zeros(self.size**2, bool)
        self._sums: Ints | None = None

    def in_cells(self, degrees: Floats, axis: int) -> Floats:
        return np.asarray((degrees - self._origins[axis]) * self._scales[axis])

    def mark(self, boxes: Boxes) -> None:
        left, bottom, right, top = self._corners(boxes)
        counts = np.bincount(np.concatenate([bottom + left, top + right]), minlength=(self.size + 1) ** 2)
        counts -= np.bincount(np.concatenate([bottom + right, top + left]), minlength=len(counts))
        self._marked |= (counts.reshape(self.size + 1, -1).cumsum(axis=0).cumsum(axis=1)[:-1, :-1] > 0).ravel()
        self._sums = None

    def cell_of(self, boxes: Boxes) -> Ints:
        """The cell of each box's south-west corner."""
        return self._index(boxes.south, 1) * self.size + self._index(boxes.west, 0)

    def touched(self, boxes: Boxes) -> Mask:
        """Whether each box has a marked cell. The boxes must have positions."""
        if boxes.are_points:
            return self._marked[self.cell_of(boxes)]
        if (sums := self._sums) is None:  # a summed-area table
            table = self._marked.reshape(self.size, -1).cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
            sums = self._sums = np.pad(table, (1, 0)).ravel()
        left, bottom, right, top = self._corners(boxes)
        return np.asarray(sums[top + right] + sums[bottom + left] > sums[top + left] + sums[bottom + right])

    def _index(self, degrees: Floats, axis: int) -> Ints:
        return self.in_cells(degrees, axis).clip(0, self.size - 1).astype(np.intp)

    def _corners(self, boxes: Boxes) -> tuple[Ints, Ints, Ints, Ints]:
        """Offsets into a table of the cells' corners."""
        stride = self.size + 1
        left, right = self._index(boxes.west, 0), self._index(boxes.east, 0) + 1
        return left, self._index(boxes.south, 1) * stride, right, (self._index(boxes.north, 1) + 1) * stride


def neighbours_together(boxes: Boxes) -> Ints:
    """An order in which a batch of boxes covers little ground, so that what they are near stays in the cache."""
    if len(boxes) < _FEW_TO_ORDER:
        return np.arange(len(boxes))
    sieve = Sieve(boxes.extent(), len(_SPREAD_BITS) - 4)
    row, column = np.divmod(np.arange(sieve.size**2), sieve.size)
    z_order = (2 * _SPREAD_BITS[row] + _SPREAD_BITS[column]).astype(np.uint16)
    return np.argsort(z_order[sieve.cell_of(boxes)], kind="stable")  # a radix sort


def sifted(side: Side, others: Boxes) -> Ints:
    """The positions of the rows that may touch one of the boxes. Far cheaper than an index."""
    extent, sieve = others.extent(), None
    if len(others) > 1 and len(side) > max(2 * len(others), _ROWS_AT_ONCE // 4):
        sieve = Sieve(extent, _SIEVE_CELLS)
        sieve.mark(others)

    def sift(part: slice) -> Ints:
        boxes = Boxes.of(Side(side.shapes, side.rows[part]))
        near = np.flatnonzero(boxes.touch(extent))
        return np.asarray(part.start + (near[sieve.touched(boxes.at(near))] if sieve else near))

    return np.concatenate([NO_ROWS, *in_parallel(sift, slices(len(side), _ROWS_AT_ONCE))])


def near_each_other(first: Side, second: Side, metres: float) -> tuple[Ints, Ints]:
    """The positions on each side of the rows that may be within that distance of the other side."""
    if len(first) > len(second):
        return near_each_other(second, first, metres)[::-1]
    few = first.placed()
    if not len(few):
        return NO_ROWS, NO_ROWS
    boxes = Boxes.of(first.at(few))
    many = sifted(second, (boxes if 4 * len(few) < len(second) else boxes.extent()).grown(metres))
    if 2 * len(many) < len(few):
        kept, still = near_each_other(second.at(many), first.at(few), metres)
        return few[still], many[kept]
    return few, many
