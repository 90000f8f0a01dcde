"""Finds the pairs of boxes that touch, a batch at a time.

One set of boxes is sorted into the cells of a grid, row by row. Each box of the other set, a query, then needs
one range of that order for each row of cells that it spans. Boxes of unlike size get separate grids.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from mapchat.engine.spatial.boxes import Boxes, neighbours_together
from mapchat.geo.arrays import Floats, Ints, offsets_of, ranges
from mapchat.geo.parallel import in_parallel, side_by_side, slices
from mapchat.progress import checkpoint

# Tuned with tests/bench/joins.py.
_PAIRS_AT_ONCE = 131_072
_QUERIES_AT_ONCE = 65_536
_FEW_QUERIES = 4
_FEW_PAIRS = 20_000
_CROWDED_CELL = 24


class Candidates:
    """The pairs of a query and an item whose boxes touch. All the boxes must have positions.

    Both are kept in an order by position, so that a batch reads neighbouring memory.
    """

    def __init__(self, queries: Boxes, items: Boxes) -> None:
        self._queries, self.items = queries, items  # the items' boxes, in `item_order`
        self._grids: list[_Grid] = []
        self.query_order: Ints = np.arange(len(queries))
        self.item_order: Ints = np.arange(len(items))
        if len(queries) <= _FEW_QUERIES or len(queries) * len(items) <= _FEW_PAIRS:
            self._owners = self.query_order
            starts, sizes = np.zeros_like(self._owners), np.full(len(queries), len(items))
        else:
            jobs: list[Callable[[], None]] = [self._order_queries, lambda: self._order_items(queries)]
            side_by_side(lambda job: job(), jobs, worth=len(queries) > _QUERIES_AT_ONCE)
            parts = list(product(self._grids, slices(len(queries), _QUERIES_AT_ONCE)))
            found = in_parallel(lambda part: part[0].ranges(self._queries.at(part[1]), part[1].start), parts)
            self._owners, starts, sizes = map(np.concatenate, zip(*found, strict=True))
            self._grids.clear()
        self._starts, self._offsets = starts, offsets_of(sizes)
        self.most = int(self._offsets[-1])  # how many pairs there can be
        self.batches = range(0, self.most, _PAIRS_AT_ONCE)

    def _order_queries(self) -> None:
        self.query_order = neighbours_together(self._queries)
        self._queries = self._queries.at(self.query_order)

    def _order_items(self, queries: Boxes) -> None:
        items, orders = self.items, list[Ints]()
        for members in _size_classes(items, queries):
            grid = _Grid(items if members is None else items.at(members), queries, sum(map(len, orders)))
            orders.append(grid.order if members is None else members[grid.order])
            self._grids.append(grid)
        self.item_order = np.concatenate(orders)
        self.items = items.at(self.item_order)

    def batch(self, start: int) -> tuple[Ints, Ints]:
        """The queries and items of one of `batches`. A query's pairs come together."""
        query, item = self.ordered_batch(start)
        return self.query_order[query], self.item_order[item]

    def ordered_batch(self, start: int) -> tuple[Ints, Ints]:
        """The same, as positions in `query_order` and `item_order`."""
        stop = min(start + _PAIRS_AT_ONCE, self.most)
        first, last = np.searchsorted(self._offsets, start, "right") - 1, np.searchsorted(self._offsets, stop)
        offsets = self._offsets[first : last + 1].clip(start, stop)
        sizes = np.diff(offsets)
        slots = ranges(self._starts[first:last] + offsets[:-1] - self._offsets[first:last], sizes)
        query = np.repeat(self._owners[first:last], sizes)
        kept = np.flatnonzero(self._queries.at(query).touch(self.items.at(slots)))
        return query[kept], slots[kept]


def _typical(values: Floats) -> float:
    return float(np.median(values[:: len(values) // 1000 + 1]))


def _size_classes(items: Boxes, queries: Boxes) -> list[Ints | None]:
    """Groups of items within a factor of four in size. None stands for all of them."""
    if items.are_points:
        return [None]
    sizes = items.sizes()
    small = 2 * max(_typical(sizes), _typical(queries.sizes()), 1e-6)
    if sizes.max() <= small:
        return [None]
    classes = np.ceil(np.log2(np.maximum(sizes / small, 1)) / 2).astype(np.intp)
    return [np.flatnonzero(classes == each) for each in np.flatnonzero(np.bincount(classes))]


class _Grid:
    """Items in the order of the cells of their south-west corners."""

    def __init__(self, items: Boxes, queries: Boxes, first_slot: int) -> None:
        self._first_slot = first_slot
        self._origin = np.array([items.west.min(), items.south.min()])
        self._span = np.maximum([items.west.max(), items.south.max()] - self._origin, 1e-9)
        self._reach = np.zeros(2)
        if not items.are_points:
            self._reach += np.array([(items.east - items.west).max(), (items.north - items.south).max()]) + 1e-12
        heights = queries.north - queries.south
        search = np.array([_typical(queries.east - queries.west), max(_typical(heights), heights.mean() / 4)])
        # Narrow cells cost a query nothing, but each row of them costs it a range.
        self._bits = len(items).bit_length()
        fine = np.clip(self._span / np.maximum((search + self._reach) / (6, 2), 1e-9), 1, 2 ** (30 - self._bits / 2))
        excess = fine.prod() / (len(items) + len(queries))
        self._table: Ints | None = None
        self._sort(items, np.maximum(fine / math.sqrt(max(excess, 1)), 1))
        counts = np.bincount(self._cells, minlength=self._shape.prod())
        if excess > 4 and counts[self._cells[::16]].mean() > _CROWDED_CELL:
            self._sort(items, fine)  # clusters far apart: too many cells for a table, so they are searched for
        else:
            self._table = offsets_of(counts)

    def _sort(self, items: Boxes, shape: Floats) -> None:
        checkpoint()
        self._shape = shape.astype(np.int64)
        keys = self._index(items.south, 1)
        keys *= self._shape[0]
        keys += self._index(items.west, 0)
        keys <<= self._bits  # sorting cell and position as one number is several times quicker than argsort
        keys |= np.arange(len(items))
        keys.sort()
        self.order: Ints = keys & (2**self._bits - 1)
        self._cells = keys >> self._bits

    def _index(self, degrees: Floats, axis: int) -> Ints:
        cells = degrees - self._origin[axis]
        cells *= self._shape[axis] / self._span[axis]
        return np.asarray(cells.clip(0, self._shape[axis] - 1, out=cells).astype(np.int64))

    def _slots(self, cells: Ints) -> Ints:
        return np.searchsorted(self._cells, cells) if self._table is None else self._table[cells]

    def ranges(self, boxes: Boxes, first_query: int) -> tuple[Ints, Ints, Ints]:
        """For some of the queries: the query, first slot and size of each range that is not empty."""
        bottom = self._index(boxes.south - self._reach[1], 1)
        counts = self._index(boxes.north, 1) - bottom + 1
        query = np.repeat(np.arange(len(boxes)), counts)
        rows = ranges(bottom, counts) * self._shape[0]
        starts = self._slots(rows + self._index(boxes.west - self._reach[0], 0)[query])
        sizes = self._slots(rows + (self._index(boxes.east, 0) + 1)[query]) - starts
        kept = np.flatnonzero(sizes)
        return query[kept] + first_query, starts[kept] + self._first_slot, sizes[kept]
