"""What is drawn over the map, in logical pixels: the scale bar, credits, the legend and the pin."""

import math
from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen

from mapchat.plan.units import UNITS, number_text
from mapchat.render.legend import Entry, Heading, legend_of
from mapchat.render.picture import Picture
from mapchat.render.viewport import Viewport

_INK = QColor("#30363D")
_PAPER = QColor(255, 255, 255, 215)
_LEGEND_PAPER = QColor(255, 255, 255, 240)
_LONGEST_BAR_PX = 120
_WIDEST_LEGEND_PX = 280
_GROUP_GAP_PX = 5
_SCALE_UNITS = {"metric": ("m", "km"), "imperial": ("ft", "mi")}


def _font() -> QFont:
    font = QFont()
    font.setPixelSize(11)
    return font


def _small_font(painter: QPainter) -> QFontMetricsF:
    painter.setFont(_font())
    return QFontMetricsF(_font())


def _panel(painter: QPainter, box: QRectF, paper: QColor = _PAPER) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(paper)
    painter.drawRoundedRect(box, 3, 3)
    painter.setPen(QPen(_INK, 1.2))


def scale_bar_length(viewport: Viewport, units: str = "metric") -> tuple[float, str]:
    """The metres and the text of the longest round length that fits."""
    most, (small, large) = _LONGEST_BAR_PX * viewport.metres_per_pixel, (UNITS[name] for name in _SCALE_UNITS[units])
    unit = large if most >= large.size else small
    power = 10.0 ** math.floor(math.log10(most / unit.size))
    amount = max((step * power for step in (2, 5) if step * power * unit.size <= most), default=power)
    return amount * unit.size, f"{number_text(amount)} {unit.symbol}"


def draw_scale_bar(painter: QPainter, viewport: Viewport, units: str = "metric") -> None:
    """`units` are a Snapshot's."""
    metres, text = scale_bar_length(viewport, units)
    length, base = metres / viewport.metres_per_pixel, viewport.height - 13
    _small_font(painter)
    _panel(painter, QRectF(8, base - 19, length + 14, 25))
    painter.drawPolyline(
        [QPointF(15, base - 4), QPointF(15, base), QPointF(15 + length, base), QPointF(15 + length, base - 4)]
    )
    painter.drawText(QRectF(15, base - 18, length, 16), Qt.AlignmentFlag.AlignCenter, text)


def draw_credits(painter: QPainter, viewport: Viewport, credits: Iterable[str]) -> None:
    if text := " · ".join(dict.fromkeys(filter(None, credits))):
        metrics = _small_font(painter)
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, max(viewport.width - 170, 100))
        width = metrics.horizontalAdvance(text) + 12
        box = QRectF(viewport.width - width - 3, viewport.height - 21, width, 18)
        _panel(painter, box)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def draw_legend(painter: QPainter, picture: Picture) -> None:
    """Draws the legend of every layer and of the answer, in the top left corner."""
    draw_legend_entries(painter, picture.viewport, legend_of(picture))


def draw_legend_entries(painter: QPainter, viewport: Viewport, groups: list[list[Entry]]) -> None:
    panel, placed = _legend_layout(viewport, groups)
    if placed:
        _small_font(painter)
        _panel(painter, panel, _LEGEND_PAPER)
        for entry, box in placed:
            entry.paint(painter, box)


def legend_width(picture: Picture) -> float:
    """How far in from the left edge the whole legend reaches."""
    return _legend_layout(picture.viewport, legend_of(picture))[0].right()


def covered_boxes(picture: Picture) -> list[QRectF]:
    """Where the window's legend and the scale bar go, and so no label should."""
    legend, _ = _legend_layout(picture.viewport, legend_of(picture, plain_layers=False))
    return [legend, QRectF(8, picture.viewport.height - 32, _LONGEST_BAR_PX + 14, 25)]


def _legend_layout(viewport: Viewport, groups: list[list[Entry]]) -> tuple[QRectF, list[tuple[Entry, QRectF]]]:
    """The panel, and each entry's box. Those that do not fit above the scale bar give way to a count of them."""
    font, bottom = _font(), 13.0
    placed: list[tuple[Entry, QRectF]] = []
    for group in groups:
        for entry in group:
            placed.append((entry, QRectF(QPointF(16, bottom), entry.size(font))))
            bottom = placed[-1][1].bottom()
        bottom += _GROUP_GAP_PX
    if placed and placed[-1][1].bottom() > viewport.height - 50:
        fitting = [(entry, box) for entry, box in placed if box.bottom() <= viewport.height - 70]
        more = Heading(f"and {len(placed) - len(fitting)} more")
        placed = [*fitting, (more, QRectF(fitting[-1][1].bottomLeft(), more.size(font)))] if fitting else []
    if not placed:
        return QRectF(), []
    width = min(max(box.width() for _, box in placed), _WIDEST_LEGEND_PX, viewport.width * 0.6)
    for _, box in placed:
        box.setWidth(width)
    return QRectF(8, 8, width + 16, placed[-1][1].bottom() - 3), placed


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
