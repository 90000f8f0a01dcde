"""Settles the pairs in which one shape meets many others, on a coarse picture of that shape."""

import math

import numpy as np

from mapchat.engine.spatial.boxes import Boxes, Sieve
from mapchat.engine.spatial.outlines import Outline
from mapchat.engine.spatial.planar import Contact
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Ints, Mask
from mapchat.geo.shapes import Kind
from mapchat.progress import checkpoint

_FEWEST_PAIRS = 1500  # drawing a shape takes as long as testing about this many


def contacts(left: Side, right: Side, metres: float | None) -> Ints:
    """HOLDS, APART or UNSURE for each pair of two aligned sides. APART means by more than `metres`, if given.

    Only a left row that repeats many times in succession is drawn.
    """
    found = np.zeros(len(left), np.int8)
    if len(left) < _FEWEST_PAIRS or left.shapes.single_points:
        return found
    starts = np.flatnonzero(np.r_[True, left.rows[1:] != left.rows[:-1], True])
    for run in np.flatnonzero(np.diff(starts) >= _FEWEST_PAIRS):
        checkpoint()
        part = slice(starts[run], starts[run + 1])
        boxes = Boxes.of(right.at(part))
        edges, interior = _drawn(left.at(starts[run : run + 1]), min(int(1.5 * math.sqrt(len(boxes))), 400))
        clear, inside = ~edges.touched(boxes), interior[edges.cell_of(boxes)]
        apart = clear & ~inside
        if metres is not None:
            apart &= ~edges.touched(boxes.grown(metres))
        found[part] = (clear & inside) * np.int8(Contact.HOLDS) + apart * np.int8(Contact.APART)
    return found


def _drawn(shape: Side, cells: int) -> tuple[Sieve, Mask]:
    """The cells that the outline of one row touches, and which of the others are in its polygons."""
    sieve, outline = Sieve(Boxes.of(shape), cells), Outline.of(shape)
    across, up = (np.diff(sieve.in_cells(axis, at), append=0) for at, axis in enumerate((outline.x, outline.y)))
    outline = outline.divided(1.01 * np.maximum(np.abs(across), np.abs(up)) * outline.joined)
    following = np.arange(len(outline.x)) + outline.joined
    sieve.mark(Boxes.between(outline.x, outline.y, outline.x[following], outline.y[following]).padded(1e-11))
    if shape.kinds[0] != Kind.POLYGON:
        return sieve, np.zeros(sieve.size**2, bool)
    # Winding numbers along the middle of each row of cells. The rings come after any points and lines.
    rings = slice(_first_ring_vertex(shape, outline), None)
    row = np.floor(sieve.in_cells(outline.y, 1) - 0.5).astype(np.intp)
    cell = np.maximum(row, row[following]) * sieve.size + sieve.in_cells(outline.x, 0).astype(np.intp)
    turns = np.bincount(cell[rings], (row[following] - row)[rings], sieve.size**2)
    return sieve, turns.cumsum() != 0


def _first_ring_vertex(shape: Side, outline: Outline) -> int:
    row = shape.rows[0]
    runs = sum(paths.row_starts[row + 1] - paths.row_starts[row] for paths in (shape.shapes.points, shape.shapes.lines))
    return int(np.flatnonzero(~outline.joined)[runs - 1]) + 1 if runs else 0
