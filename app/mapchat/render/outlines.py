"""Draws lines and polygons with Qt, after dropping the vertices that could not show."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.progress import checkpoint
from mapchat.render.qt_arrays import painter_path
from mapchat.render.surface import Surface, Symbol

# Tuned on tests/bench. A QPainter call holds the GIL, so each is kept to a few milliseconds.
_BATCH_VERTICES = 600
_MOST_WIDE_VERTICES = 20_000  # Qt draws a one-pixel line some 20 times faster than a wider one
_MOST_SMOOTH_FILL_VERTICES = 1500
_WIDEST_RETRACED_PX = 2  # up to this width, three one-pixel lines side by side pass for one
_LONGEST_DASHED_PX = 40_000
_MARGIN_PX = 24
_CELL_PX = 0.7


@dataclass(frozen=True)
class Trace:
    """Runs of vertices in device pixels."""

    x: Floats
    y: Floats
    starts_run: Mask
    starts_feature: Mask

    def kept(self, keep: Mask) -> "Trace":
        keep |= self.starts_run
        keep[:-1] |= self.starts_run[1:]
        keep[-1:] = True
        at = np.flatnonzero(keep)
        return Trace(self.x[at], self.y[at], self.starts_run[at], self.starts_feature[at])

    def simplified(self, width: int, height: int) -> "Trace":
        """The trace without the inner vertices of stretches that stay off one side of the image, or in one pixel."""
        x, y = self.x, self.y
        side = (x < -_MARGIN_PX).view(np.uint8) + 2 * (x > width + _MARGIN_PX).view(np.uint8)
        side += 4 * (y < -_MARGIN_PX).view(np.uint8) + 8 * (y > height + _MARGIN_PX).view(np.uint8)
        keep = side == 0
        turns = side[1:] != side[:-1]
        keep[1:] |= turns
        keep[:-1] |= turns
        shown = self.kept(keep)
        column, row = np.floor(shown.x / _CELL_PX), np.floor(shown.y / _CELL_PX)
        return shown.kept(np.append(True, (column[1:] != column[:-1]) | (row[1:] != row[:-1])))


def draw_trace(
    surface: Surface, trace: Trace, symbol: Symbol, *, filled: bool, crowd: int, ground: QBrush | None = None
) -> None:
    """`crowd` is how many vertices the whole layer shows. `ground` replaces what lies under a fill."""
    painter = surface.painter
    width = min(symbol.size, 4) if filled else symbol.size
    pixels = width * surface.viewport.ratio if crowd <= _MOST_WIDE_VERTICES else min(width * surface.viewport.ratio, 1)
    is_dashed = symbol.is_dashed and _is_short(trace, surface)
    wide = pixels > _WIDEST_RETRACED_PX or is_dashed
    pen = QPen(QColor(symbol.outline if filled else symbol.color), pixels if wide else min(pixels, 1))
    spread = (pixels - 1) / 2
    shifts = (
        [(0.0, 0.0)]
        if wide or pixels <= 1
        else [(0, -spread), (-0.87 * spread, spread / 2), (0.87 * spread, spread / 2)]
    )
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin if width > 3 else Qt.PenJoinStyle.BevelJoin)
    pen.setCapStyle(
        Qt.PenCapStyle.RoundCap if width > 3 else Qt.PenCapStyle.SquareCap if wide else Qt.PenCapStyle.FlatCap
    )
    pen.setCosmetic(True)
    if is_dashed:
        pen.setDashPattern([3, 3])
    if filled and symbol.fill_opacity:
        fill = QColor(symbol.color)
        fill.setAlphaF(symbol.fill_opacity)
        for start, stop in pairwise(_cuts(np.flatnonzero(trace.starts_feature), len(trace.x))):
            checkpoint()
            # Smoothing a tangled fill can take seconds, and the outline hides its edge anyway.
            painter.setRenderHint(
                QPainter.RenderHint.Antialiasing,
                stop - start <= _MOST_SMOOTH_FILL_VERTICES and crowd <= _MOST_WIDE_VERTICES,
            )
            path = painter_path(trace.x[start:stop], trace.y[start:stop], trace.starts_run[start:stop])
            if ground is not None:
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
                painter.fillPath(path, ground)
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            painter.fillPath(path, fill)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    step = _BATCH_VERTICES // 4 if wide else _BATCH_VERTICES * 8
    for start in range(0, len(trace.x) - 1, step):
        checkpoint()
        part = slice(start, start + step + 1)
        starts_run = trace.starts_run[part].copy()
        starts_run[0] = True
        path = painter_path(trace.x[part], trace.y[part], starts_run)
        for right, down in shifts:
            painter.strokePath(path.translated(right, down), pen)


def _is_short(trace: Trace, surface: Surface) -> bool:
    """Whether it can be dashed quickly. Qt works out every dash, even those far outside the image."""
    lengths = np.hypot(np.diff(trace.x), np.diff(trace.y))[~trace.starts_run[1:]]
    return bool(lengths.sum() <= _LONGEST_DASHED_PX * surface.viewport.ratio)


def _cuts(feature_starts: Ints, total: int) -> list[int]:
    """Batches of whole features, since a fill cannot be cut."""
    batch = feature_starts // _BATCH_VERTICES
    return [*feature_starts[np.append(True, batch[1:] != batch[:-1])].tolist(), total]
