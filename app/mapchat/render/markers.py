"""Draws points."""

import math
from functools import lru_cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from mapchat.geo.arrays import Floats, Ints
from mapchat.progress import in_batches
from mapchat.render.surface import Surface, Symbol

# Tuned on tests/bench: Qt stamps a marker in about 3 µs, and numpy sets a dot in a tenth of that.
_MOST_STAMPED = 6000
_MOST_LARGE_DOTS = 60_000
_CROWDED = 600


def draw_markers(surface: Surface, x: Floats, y: Floats, symbols: list[Symbol], classes: Ints | None) -> None:
    """Markers shrink as they crowd, down to dots; none is left out."""
    ratio = surface.viewport.ratio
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
    fill.setAlphaF(symbol.fill_opacity if symbol.marker_size else 1)
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(symbol.outline), (2 if symbol.marker_size else 1) * ratio))
    painter.setBrush(fill)
    painter.drawEllipse(QPointF(half, half), diameter / 2, diameter / 2)
    painter.end()
    return image
