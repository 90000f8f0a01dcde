"""What is drawn over the map, in logical pixels: the scale bar, credits, the legend and the pin."""

import math
from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen

from mapchat.geo.shapes import Kind
from mapchat.plan.units import figure_text
from mapchat.project.map_layer import MapLayer
from mapchat.render.surface import Symbol
from mapchat.render.viewport import Viewport

_INK = QColor("#30363D")
_PAPER = QColor(255, 255, 255, 215)
_LONGEST_BAR_PX = 120
_ROW_PX = 18


def _small_font(painter: QPainter) -> QFontMetricsF:
    font = QFont()
    font.setPixelSize(11)
    painter.setFont(font)
    return QFontMetricsF(font)


def _panel(painter: QPainter, box: QRectF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_PAPER)
    painter.drawRoundedRect(box, 3, 3)
    painter.setPen(QPen(_INK, 1.2))


def scale_bar_length(viewport: Viewport) -> float:
    """The longest round number of metres that fits."""
    most = _LONGEST_BAR_PX * viewport.metres_per_pixel
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most)


def draw_scale_bar(painter: QPainter, viewport: Viewport) -> None:
    metres = scale_bar_length(viewport)
    length, base = metres / viewport.metres_per_pixel, viewport.height - 13
    _small_font(painter)
    _panel(painter, QRectF(8, base - 19, length + 14, 25))
    painter.drawPolyline(
        [QPointF(15, base - 4), QPointF(15, base), QPointF(15 + length, base), QPointF(15 + length, base - 4)]
    )
    painter.drawText(QRectF(15, base - 18, length, 16), Qt.AlignmentFlag.AlignCenter, figure_text(metres, "m"))


def draw_credits(painter: QPainter, viewport: Viewport, credits: Iterable[str]) -> None:
    if text := " · ".join(dict.fromkeys(filter(None, credits))):
        metrics = _small_font(painter)
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, max(viewport.width - 170, 100))
        width = metrics.horizontalAdvance(text) + 12
        box = QRectF(viewport.width - width - 3, viewport.height - 21, width, 18)
        _panel(painter, box)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def draw_swatch(painter: QPainter, box: QRectF, kind: Kind, symbol: Symbol) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    fill = QColor(symbol.color)
    fill.setAlphaF(symbol.fill_opacity if kind == Kind.POLYGON else 1)
    painter.setBrush(fill)
    painter.setPen(QPen(QColor(symbol.outline), 1))
    if kind == Kind.LINE:
        painter.setPen(QPen(fill, min(max(symbol.size, 1.5), 4)))
        painter.drawLine(box.bottomLeft() + QPointF(1, -3), box.topRight() + QPointF(-1, 3))
    elif kind == Kind.POLYGON:
        painter.drawRoundedRect(box.adjusted(1.5, 1.5, -1.5, -1.5), 2, 2)
    else:
        painter.drawEllipse(box.center(), box.width() * 0.3, box.width() * 0.3)
    painter.restore()


def legend_entries(layer: MapLayer) -> list[tuple[str, Symbol]]:
    """One for each class, and one for the rest if there is any; none for a single symbol."""
    if layer.data.is_table or layer.classes is None:
        return []
    other, *symbols = Symbol.all_of(layer.entry.style)
    entries = [(entry.label, symbol) for entry, symbol in zip(layer.entry.style.classes, symbols, strict=True)]
    return (
        entries
        if layer.classes.all()
        else [*entries, ("No value" if layer.entry.style.kind == "graduated" else "Other", other)]
    )


def draw_legend(painter: QPainter, viewport: Viewport, layers: list[MapLayer]) -> None:
    rows: list[tuple[str, Kind, Symbol | None, int]] = []
    for layer in layers:
        entries, style = legend_entries(layer), layer.entry.style
        title = f"{layer.name}: {layer.title(style.field or '')}" if entries else layer.name
        rows.append((title, layer.shapes.kind, None if entries else Symbol.all_of(style)[0], 0))
        rows += [(label, layer.shapes.kind, symbol, 8) for label, symbol in entries]
    rows = rows[: max((viewport.height - 70) // _ROW_PX, 0)]
    if not rows:
        return
    metrics = _small_font(painter)
    width = min(max(metrics.horizontalAdvance(text) + indent for text, _, _, indent in rows) + 42, 280)
    _panel(painter, QRectF(8, 8, width, len(rows) * _ROW_PX + 12))
    for number, (text, kind, symbol, indent) in enumerate(rows):
        left, top = 16 + indent, 14 + number * _ROW_PX
        if symbol:
            draw_swatch(painter, QRectF(left, top + 2, 14, 14), kind, symbol)
        box = QRectF(left + 20 * bool(symbol), top, width - indent - 34, _ROW_PX)
        painter.drawText(
            box,
            Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip,
            metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() + 20 * (not symbol)),
        )


def draw_pin(painter: QPainter, x: float, y: float) -> None:
    path = QPainterPath(QPointF(x, y))
    path.arcTo(QRectF(x - 8, y - 26, 16, 16), -30, 240)
    path.closeSubpath()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor("white"), 1.5))
    painter.setBrush(QColor("#D1242F"))
    painter.drawPath(path)
    painter.setBrush(QColor("white"))
    painter.drawEllipse(QPointF(x, y - 18), 2, 2)
