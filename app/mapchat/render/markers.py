"""Draws points."""

import math
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from mapchat.geo.arrays import Floats, Ints
from mapchat.progress import in_batches
from mapchat.render.surface import Surface, Symbol, mixed

# Tuned on tests/bench: Qt stamps a marker in about 3 µs, and numpy sets a dot in a tenth of that.
_MOST_STAMPED = 6000
_MOST_LARGE_DOTS = 60_000
_CROWDED = 600
_MOST_SIZED = 2500  # large, translucent markers take several times as long


def draw_markers(surface: Surface, x: Floats, y: Floats, symbols: list[Symbol], classes: Ints | None) -> None:
    """Markers shrink as they crowd, down to dots; none is left out."""
    ratio = surface.viewport.ratio
    if classes is not None and symbols[-1].is_sized:
        _draw_sized(surface, x, y, symbols, classes)
        return
    if len(x) > _MOST_STAMPED:
        across = round((4 if len(x) <= _MOST_LARGE_DOTS else 2) * ratio)
        if len(x) <= _MOST_LARGE_DOTS:
            surface.scatter(x, y, [QColor(symbol.color).darker(160).name() for symbol in symbols], classes, across)
            across -= 2
        surface.scatter(x, y, [symbol.color for symbol in symbols], classes, across)
        return
    shrink = max(0.7, min(1, (_CROWDED / max(len(x), 1)) ** 0.25))
    stamps = [
        _stamp(symbol, round(max(symbol.marker_size or symbol.size, 4) * shrink * ratio, 1), ratio)
        for symbol in symbols
    ]
    _draw_stamps(surface, x, y, stamps, classes)


def _draw_sized(surface: Surface, x: Floats, y: Floats, symbols: list[Symbol], classes: Ints) -> None:
    """Small ones go over large ones. In a crowd each is a dot, and the largest in each cell of a grid a circle too."""
    ratio, sizes = surface.viewport.ratio, np.array([symbol.size for symbol in symbols])
    if len(x) > _MOST_SIZED:
        pale = [mixed(QColor(symbol.color), QColor("white"), 0.55).name() for symbol in symbols]
        surface.scatter(x, y, pale, classes, round(2 * ratio))
        height, width = surface.pixels.shape
        cell = max(sizes.max() * ratio * 0.8, math.sqrt(width * height / _MOST_SIZED))
        across, down = int(width / cell) + 1, int(height / cell) + 1
        cells = (y / cell).astype(np.int32).clip(0, down - 1) * across + (x / cell).astype(np.int32).clip(0, across - 1)
        ranks = np.argsort(np.argsort(sizes, kind="stable"))
        best = np.full(across * down, -1)
        np.maximum.at(best, cells, ranks[classes] * len(x) + np.arange(len(x)))
        kept = best[best >= 0] % len(x)
        x, y, classes = x[kept], y[kept], classes[kept]
    order = np.argsort(-sizes[classes], kind="stable")
    used, kinds = np.unique(classes[order], return_inverse=True)
    stamps = [_stamp(symbols[kind], round(sizes[kind] * ratio, 1), ratio) for kind in used]
    _draw_stamps(surface, x[order], y[order], stamps, kinds)


def _draw_stamps(surface: Surface, x: Floats, y: Floats, stamps: list[QImage], classes: Ints | None) -> None:
    halves = [stamp.width() // 2 for stamp in stamps]
    draw = surface.painter.drawImage
    for part in in_batches(len(x), 1000):
        kinds = [0] * (part.stop - part.start) if classes is None else classes[part].tolist()
        for px, py, kind in zip(
            x[part].round().astype(int).tolist(), y[part].round().astype(int).tolist(), kinds, strict=True
        ):
            draw(px - halves[kind], py - halves[kind], stamps[kind])


@lru_cache(maxsize=256)
def _stamp(symbol: Symbol, diameter: float, ratio: float) -> QImage:
    half = math.ceil(diameter / 2 + 2 * ratio)
    image = QImage(2 * half, 2 * half, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    fill = QColor(symbol.color)
    fill.setAlphaF(symbol.fill_opacity if symbol.marker_size or symbol.is_sized else 1)
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(symbol.outline), (2 if symbol.marker_size else 0.7 if symbol.is_sized else 1) * ratio))
    painter.setBrush(fill)
    painter.drawEllipse(QPointF(half, half), diameter / 2, diameter / 2)
    painter.end()
    return image
