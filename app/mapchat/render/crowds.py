"""Draws more points than there are pixels for, a batch at a time, so that no array leaves the processor's cache."""

import numpy as np
from numpy.typing import NDArray

from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.parallel import over_shares
from mapchat.geo.shapes import Shapes
from mapchat.progress import checkpoint
from mapchat.render.surface import Surface, Symbol

_LEAST_POINTS = 400_000


def is_crowd(shapes: Shapes, shown: Mask, symbols: list[Symbol]) -> bool:
    return shapes.single_points and not symbols[-1].is_sized and int(np.count_nonzero(shown)) > _LEAST_POINTS


def draw_crowd(
    surface: Surface, shapes: Shapes, shown: Mask, left: float, symbols: list[Symbol], classes: Ints | None
) -> None:
    """The small dots of `draw_markers`. Of the points on one pixel, only the last is drawn."""
    points, across = shapes.points, round(2 * surface.viewport.ratio)
    border = across + 1  # the outermost cells take the points whose dots cannot show
    height, width = (length + 2 * border for length in surface.pixels.shape)
    shift = border - (across - 1) / 2
    has_all = len(points.x) == len(shapes)

    def marked(parts: list[slice]) -> NDArray[np.uint8]:
        grid = np.zeros(height * width, np.uint8)
        for part in parts:
            checkpoint()
            wanted = shown[part]
            takes_all = has_all and np.count_nonzero(wanted) > len(wanted) / 2  # cheaper than picking most of them
            rows = part if takes_all else np.flatnonzero(wanted) + part.start
            vertices = rows if has_all else points.row_starts[rows]
            cells = _cells(points.mercator_y[vertices], surface.viewport.top, -surface.scale, shift, height)
            cells *= width
            cells += _cells(points.x[vertices], left, surface.scale, shift, width)
            if takes_all:
                cells *= wanted
            grid[cells.astype(np.intp)] = 1 if classes is None else classes[rows] + 1
        return grid

    grid, *later = over_shares(marked, len(shapes))
    for other in later:
        grid = np.where(other, other, grid) if classes is not None else grid | other
    filled = np.flatnonzero(grid > 0)
    down, right = np.divmod(filled, width)
    colors = [symbol.color for symbol in symbols]
    surface.scatter(
        right + (0.5 - shift), down + (0.5 - shift), colors, None if classes is None else grid[filled] - 1, across
    )


def _cells(positions: Floats, origin: float, scale: float, shift: float, count: int) -> Ints:
    # Once the origin is taken off, single precision is good to a hundredth of a pixel, and quicker.
    pixels = np.subtract(positions, origin - shift / scale, out=np.empty(len(positions), np.float32))
    pixels *= np.float32(scale)
    return pixels.clip(np.float32(0), np.float32(count - 1), out=pixels).astype(np.int32)
