"""A map that can be handed in: with its title, legend, scale bar, north arrow and credits."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen

from mapchat.render.decorations import legend_width
from mapchat.render.renderer import Picture, with_decorations
from mapchat.render.viewport import Viewport

_INK = QColor("#1F2328")
_LEAST_HEAT_PX = 4.0
_TITLE_PX = 20
_TITLE_BAND_PX = 44


def page_font(pixels: int, *, bold: bool = False) -> QFont:
    """Unhinted, so that text measures the same at any resolution."""
    font = QFont()
    font.setPixelSize(pixels)
    font.setBold(bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setFeature(QFont.Tag("liga"), 0)  # or a search of the PDF would miss "fire"
    return font


def draw_north_arrow(painter: QPainter, right: float, top: float) -> None:
    """Draws the arrow straight up, which in Web Mercator is north everywhere."""
    x, y = right - 22, top + 8
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(255, 255, 255, 215))
    painter.drawRoundedRect(QRectF(x - 14, y, 28, 46), 3, 3)
    painter.setPen(QPen(_INK, 1))
    for side, fill in ((-7, _INK), (7, QColor("white"))):
        painter.setBrush(fill)
        painter.drawPolygon([QPointF(x, y + 18), QPointF(x + side, y + 41), QPointF(x, y + 35)])
    painter.setFont(page_font(11, bold=True))
    painter.drawText(QRectF(x - 14, y + 2, 28, 15), Qt.AlignmentFlag.AlignCenter, "N")
    painter.restore()


def title_height(title: str) -> int:
    """The height of the title's band above the map, in logical pixels; 0 with no title."""
    return _TITLE_BAND_PX * bool(title)


def furnished(frame: QImage, picture: Picture, title: str = "") -> QImage:
    """Taller than the frame by `title_height`."""
    viewport, band = picture.viewport, title_height(title)
    image = QImage(frame.width(), frame.height() + round(band * viewport.ratio), QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(viewport.ratio)
    image.fill(QColor("white"))
    painter = QPainter(image)
    painter.drawImage(QRectF(0, band, viewport.width, viewport.height), with_decorations(frame, picture))
    draw_north_arrow(painter, viewport.width, band)
    painter.setPen(_INK)
    painter.setFont(font := page_font(_TITLE_PX, bold=True))
    text = QFontMetricsF(font).elidedText(title, Qt.TextElideMode.ElideRight, viewport.width - 24)
    painter.drawText(QRectF(12, 0, viewport.width - 24, band), Qt.AlignmentFlag.AlignVCenter, text)
    painter.end()
    return image


def refitted(picture: Picture, width: int, height: int, ratio: float) -> Picture:
    """The same view in a frame of another size. It moves clear of the legend if it can, and heat spreads as far."""
    before, fitted = picture.viewport, Viewport.fitting(picture.viewport.view, width, height, ratio)
    zoom = fitted.scale / before.scale
    slack = min(width - before.width * zoom, legend_width(replace(picture, viewport=fitted)))
    layers = tuple(
        layer.changed(style=style.model_copy(update={"radius": max(style.radius * zoom, _LEAST_HEAT_PX)}))
        if (style := layer.entry.style).kind == "heat"
        else layer
        for layer in picture.snapshot.layers
    )
    viewport = replace(fitted, x=fitted.x - max(slack, 0) / 2 / fitted.scale).limited()
    return replace(picture, viewport=viewport, snapshot=replace(picture.snapshot, layers=layers))
