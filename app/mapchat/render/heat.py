"""Draws the density of points: they are counted into a coarse grid, which is blurred, coloured and stretched."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from mapchat.geo.arrays import Floats
from mapchat.geo.shapes import Shapes
from mapchat.progress import checkpoint
from mapchat.project.ramps import RAMPS, ramp_channels
from mapchat.project.style import HEAT_RAMP, Style
from mapchat.render.qt_arrays import pixels_of
from mapchat.render.surface import Surface

_CELLS_PER_RADIUS = 8
_SMALLEST_CELL_PX = 2
_LEVELS = 256
_MOST_SHARED = 200_000  # points in view; more are each put in one cell, which is quicker
_HOTTEST = 0.995  # the quantile of the warm cells that gets the last colour, so that one spike does not pale the rest
_OPAQUE_FROM, _MOST_OPACITY = 0.25, 0.85


def heat_colors(style: Style, shares: Floats) -> NDArray[np.uint8]:
    """Rows of red, green, blue and alpha, for shares of the greatest density."""
    channels = ramp_channels(style.ramp if style.ramp in RAMPS else HEAT_RAMP, shares, reverse=style.reverse)
    alpha = np.sqrt(np.minimum(shares / _OPAQUE_FROM, 1)) * _MOST_OPACITY * 255
    return np.column_stack([channels, alpha.astype(np.uint8)])


def draw_heat(surface: Surface, points: Shapes, style: Style, weights: Floats | None) -> None:
    """The colours run from nothing to the densest in view. A row with no weight, or one below zero, adds nothing."""
    viewport = surface.viewport
    cell = max(style.radius / _CELLS_PER_RADIUS, _SMALLEST_CELL_PX)  # in logical pixels, so that print looks the same
    reach = math.ceil(style.radius / cell)
    width, height = (math.ceil(length / cell) + 2 * reach for length in (viewport.width, viewport.height))
    counts = np.zeros(height * width)
    for left, box in viewport.worlds(reach * cell):
        checkpoint()
        rows = np.flatnonzero(points.bounds_touch(box))
        vertices = rows if len(points.points.x) == len(points) else points.points.row_starts[rows]
        x, y = surface.project(points.points.x[vertices], points.points.mercator_y[vertices], left)
        x, y = (at / (cell * viewport.ratio) + reach for at in (x, y))
        own = None if weights is None else np.nan_to_num(weights[rows], posinf=0).clip(0)
        for across, down, share in _shares(x, y) if len(rows) <= _MOST_SHARED else [(x, y, None)]:
            column, line = across.astype(np.int32).clip(0, width - 1), down.astype(np.int32).clip(0, height - 1)
            amounts = own if share is None else share if own is None else share * own
            counts += np.bincount(line * width + column, amounts, len(counts))
    density = _blurred(counts.reshape(height, width), reach)
    if not density.any():
        return
    hottest = np.quantile(density[density > 0], _HOTTEST)
    levels = (np.minimum(density / hottest, 1) * (_LEVELS - 1)).astype(np.uint8)
    red, green, blue, alpha = heat_colors(style, np.linspace(0, 1, _LEVELS)).astype(np.uint32).T
    image = QImage(density.shape[1], density.shape[0], QImage.Format.Format_ARGB32)
    pixels_of(image)[:] = (alpha << 24 | red << 16 | green << 8 | blue)[levels]
    surface.painter.save()
    surface.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    surface.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    step = cell * viewport.ratio
    surface.painter.drawImage(QRectF(0, 0, image.width() * step, image.height() * step), image)
    surface.painter.restore()


def _shares(x: Floats, y: Floats) -> list[tuple[Floats, Floats, Floats | None]]:
    """Each point's share in the four cells around it. Points on a lattice of their own would else make stripes."""
    right, below = (x - 0.5) % 1, (y - 0.5) % 1
    sides = product(((-0.5, 1 - right), (0.5, right)), ((-0.5, 1 - below), (0.5, below)))
    return [(x + across, y + down, wide * tall) for (across, wide), (down, tall) in sides]


def _blurred(grid: Floats, reach: int) -> Floats:
    """The grid blurred by a Gaussian, less its margin of `reach` cells."""
    kernel = np.exp(-0.5 * np.linspace(-3, 3, 2 * reach + 1) ** 2)
    for _ in range(2):
        size = len(grid) - 2 * reach
        grid = np.ascontiguousarray(
            np.transpose(sum(weight * grid[at : at + size] for at, weight in enumerate(kernel)))
        )
    return grid
