"""The entries of a legend, each of which can measure and paint itself, in logical pixels."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QLinearGradient, QPainter, QPen

from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.project.map_layer import MapLayer
from mapchat.project.style import OTHER_COLOR, SIZE_STEPS
from mapchat.render.answers import highlight_symbol, symbol_of
from mapchat.render.heat import heat_colors
from mapchat.render.picture import Picture
from mapchat.render.surface import Symbol
from mapchat.render.visibility import can_be_seen, rows_in_frame

_ROW_PX = 18
_TEXT_PX = 20  # from a swatch's left edge to its text
_BAR_PX = 130
_LEADER_PX = 10


@dataclass(frozen=True)
class Heading:
    text: str

    def size(self, font: QFont) -> QSizeF:
        return QSizeF(QFontMetricsF(_bold(font)).horizontalAdvance(self.text), _ROW_PX + 2)

    def paint(self, painter: QPainter, box: QRectF) -> None:
        painter.save()
        painter.setFont(_bold(painter.font()))
        _write(painter, box.adjusted(0, 2, 0, 0), self.text)
        painter.restore()


@dataclass(frozen=True)
class Swatch:
    text: str
    kind: Kind
    symbol: Symbol

    def size(self, font: QFont) -> QSizeF:
        return QSizeF(_TEXT_PX + QFontMetricsF(font).horizontalAdvance(self.text), _ROW_PX)

    def paint(self, painter: QPainter, box: QRectF) -> None:
        draw_swatch(painter, QRectF(box.left(), box.top() + 2, 14, 14), self.kind, self.symbol)
        _write(painter, box.adjusted(_TEXT_PX, 0, 0, 0), self.text)


@dataclass(frozen=True)
class NestedSizes:
    """Circles at their sizes on the map, which stand on one line. The largest is first."""

    samples: tuple[tuple[str, Symbol], ...]

    @property
    def text(self) -> str:
        return "Circles for " + ", ".join(text for text, _ in self.samples)

    def size(self, font: QFont) -> QSizeF:
        metrics, widest = QFontMetricsF(font), self.samples[0][1].size
        words = max(metrics.horizontalAdvance(text) for text, _ in self.samples)
        line = metrics.height()
        return QSizeF(widest + _LEADER_PX + 5 + words, max(widest + line / 2, len(self.samples) * line) + 6)

    def paint(self, painter: QPainter, box: QRectF) -> None:
        line, widest = QFontMetricsF(painter.font()).height(), self.samples[0][1].size
        middle, top, ink = box.left() + 1 + widest / 2, box.top() + 2 + line / 2, painter.pen().color()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(ink, 0.7))
        y = top - line
        for text, symbol in self.samples:
            fill, crown = QColor(symbol.color), top + widest - symbol.size
            fill.setAlphaF(0.3)
            painter.setBrush(fill)
            painter.drawEllipse(QRectF(middle - symbol.size / 2, crown, symbol.size, symbol.size))
            y, bend = max(min(crown, box.bottom() - line / 2), y + line - 2), middle + widest / 2 + 2
            painter.drawPolyline([QPointF(middle, crown), QPointF(bend, crown), QPointF(bend + _LEADER_PX - 4, y)])
            _write(painter, QRectF(QPointF(bend + _LEADER_PX, y - line), QPointF(box.right() + 2, y + line)), text)
        painter.restore()


@dataclass(frozen=True)
class Gradient:
    colors: tuple[tuple[int, ...], ...]  # red, green, blue and alpha, evenly spaced
    text: str = "Sparse to dense"

    def size(self, font: QFont) -> QSizeF:
        return QSizeF(_BAR_PX, 16 + QFontMetricsF(font).height())

    def paint(self, painter: QPainter, box: QRectF) -> None:
        bar = QRectF(box.left(), box.top() + 3, min(box.width(), _BAR_PX), 10)
        blend = QLinearGradient(bar.topLeft(), bar.topRight())
        for at, color in enumerate(self.colors):
            # Mixed with white here, since PDF viewers differ on gradients that fade out.
            red, green, blue = (255 - (255 - channel) * color[3] // 255 for channel in color[:3])
            blend.setColorAt(at / (len(self.colors) - 1), QColor(red, green, blue))
        painter.fillRect(bar, blend)
        words = QRectF(bar.bottomLeft(), QPointF(bar.right(), box.bottom()))
        painter.drawText(words, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft, "Sparse")
        painter.drawText(words, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, "Dense")


Entry: TypeAlias = Heading | Swatch | NestedSizes | Gradient


def legend_entries(layer: MapLayer) -> list[Entry]:
    """The layer's classes, sizes or gradient for a legend; nothing for a single symbol."""
    style, kind, classes = layer.entry.style, layer.shapes.kind, layer.classes
    if layer.data.is_table:
        return []
    if style.kind == "heat":
        return [Gradient(tuple(map(tuple, heat_colors(style, np.linspace(0, 1, 17)).tolist())))]
    if classes is None:
        return []
    other, *symbols = Symbol.all_of(style, kind)
    entries: list[Entry]
    if style.kind == "proportional":
        steps = style.size_steps(np.array([entry.upper or 0 for entry in style.classes])).astype(int)
        samples = tuple((entry.label, symbols[step - 1]) for entry, step in zip(style.classes, steps, strict=True))
        entries = [Swatch(text, kind, each) for text, each in samples] if kind == Kind.LINE else [NestedSizes(samples)]
        if classes.max(initial=0) > SIZE_STEPS:
            entries.append(Swatch("Below zero", Kind.LINE if kind == Kind.LINE else Kind.POINT, symbols[-1]))
        if kind == Kind.POLYGON:  # one with no value just has no circle
            return entries
    else:
        entries = [Swatch(entry.label, kind, symbol) for entry, symbol in zip(style.classes, symbols, strict=True)]
    rest = Swatch("Other" if style.kind == "categorised" else "No value", kind, other)
    return entries if classes.all() else [*entries, rest]


def legend_of(picture: Picture, *, plain_layers: bool = True) -> list[list[Entry]]:
    """Groups of entries for what can be seen, the answer's first.

    Without `plain_layers`, only what colours, sizes and marks mean.
    """
    marks = picture.illustration.of("shape", "place", "anchor", "radius", "streets", "link", "route")
    answer: list[Entry] = [
        Swatch(mark.title, mark.shapes.kind, symbol_of(mark, picture))
        for mark in marks
        if len(rows_in_frame(mark.shapes, picture))
    ]
    layers, marked = picture.drawn_layers, picture.marked
    if len(marked) and not picture.fades_the_rest and (plain_layers or answer):
        kind = next(layer.shapes.kind for layer in layers if layer.id in marked.layers)
        answer.insert(0, Swatch("The answer", kind, highlight_symbol(len(marked))))
    keyed, plain = list[list[Entry]](), list[Entry]()
    for layer in sorted(layers, key=lambda layer: layer is not picture.illustration.choropleth):
        style, entries = layer.entry.style, legend_entries(layer)
        if not (entries or plain_layers) or not can_be_seen(layer, picture):
            continue
        if entries:
            keyed.append([Heading(legend_title(layer)), *entries])
        elif all(name_words(entry.text) != name_words(layer.name) for entry in answer):
            plain.append(Swatch(layer.name, layer.shapes.kind, Symbol.all_of(style, layer.shapes.kind)[0]))
    return [group for group in (answer, *keyed, plain) if group]


def legend_title(layer: MapLayer) -> str:
    """The title of a computed column says what it is of, unless it is one word."""
    if (column := layer.columns.get(layer.entry.style.field or "")) is None:
        return layer.name
    title = layer.title(column.name)
    return title[:1].upper() + title[1:] if column.is_computed and " " in title else f"{layer.name}: {title}"


def draw_swatch(painter: QPainter, box: QRectF, kind: Kind, symbol: Symbol) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    fill = QColor(symbol.color)
    fill.setAlphaF(symbol.fill_opacity if kind == Kind.POLYGON or symbol.marker_size else 1)
    painter.setBrush(fill)
    is_bold = symbol.marker_size or not symbol.fill_opacity
    pen = QPen(QColor(symbol.outline), 1.6 if is_bold else 1)
    pen.setStyle(Qt.PenStyle.DashLine if symbol.is_dashed else Qt.PenStyle.SolidLine)
    painter.setPen(pen)
    if kind == Kind.LINE:
        width = symbol.size if symbol.is_sized else min(max(symbol.size, 1.5), 4)
        rise = QPointF(0, 0 if symbol.is_sized else box.height() / 2 - 3)
        across, color = QPointF(box.width() / 2 - 1, 0), QColor(symbol.color)
        casing = [(QColor(OTHER_COLOR), width + 1.5)] * (color.lightnessF() > 0.9)  # a white road on white paper
        for ink, thickness in (*casing, (color, width)):
            painter.setPen(QPen(ink, min(thickness, box.height()), c=Qt.PenCapStyle.FlatCap))
            painter.drawLine(box.center() - across + rise, box.center() + across - rise)
    elif kind == Kind.POLYGON:
        painter.drawRoundedRect(box.adjusted(1.5, 1.5, -1.5, -1.5), 2, 2)
    else:
        radius = box.width() * (0.38 if symbol.marker_size else 0.3)
        painter.drawEllipse(box.center(), radius, radius)
    painter.restore()


def _bold(font: QFont) -> QFont:
    bold = QFont(font)
    bold.setWeight(QFont.Weight.DemiBold)
    return bold


def _write(painter: QPainter, box: QRectF, text: str) -> None:
    text = QFontMetricsF(painter.font()).elidedText(text, Qt.TextElideMode.ElideRight, box.width() + 1)
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip | Qt.TextFlag.TextSingleLine, text)
