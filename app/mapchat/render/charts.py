"""Draws an answer's chart, on a card or on a page. Sizes are in logical pixels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from mapchat.conversation.chart import ChartData, Series
from mapchat.conversation.turn import Turn
from mapchat.plan.units import figure_text, number_text, with_unit

Place = tuple[int, int]  # of a bar: its series, and its label
# After Okabe and Ito, which people with any common colour blindness can tell apart.
_COLOURS = ("#2478B4", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C959F")
_LINE_PX, _ROW_PX, _THIN_ROW_PX, _PLOT_PX, _SWATCH_PX = 16, 19, 13, 130, 9
_THINNEST_PX = 3  # of columns side by side; thinner ones become lines
_OLD_BARS = 15
_FOR_NAMES = 0.55  # of the width, at most
_LEFT, _CENTRE, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight)
)


def chart_of(turn: Turn) -> "Chart | None":
    """None if the answer has nothing to chart. A turn that was stored without a chart gets bars of its groups."""
    if turn.chart:
        return Chart(turn.chart)
    groups = turn.answer.groups[:_OLD_BARS]
    if len(groups) < 2 or turn.answer.unit:
        return None
    figures = Series(values=[group.value for group in groups])
    note = f"The first {_OLD_BARS}." * (len(turn.answer.groups) > _OLD_BARS)
    return Chart(ChartData(kind="bars", labels=[str(group.key) for group in groups], series=[figures], note=note))


def _font(*, bold: bool = False) -> QFont:
    font = QFont()
    font.setPixelSize(11)
    font.setBold(bold)
    return font


def _faded(colour: QColor, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


@dataclass(frozen=True)
class Bar:
    place: Place
    box: QRectF
    reach: QRectF  # where a click means it, however short it is


class Chart:
    def __init__(self, data: ChartData) -> None:
        self.data = data

    def height(self, width: float) -> float:
        data = self.data
        if data.kind == "bars":
            body = len(data.labels) * self._row_height(width)
        else:
            body = _PLOT_PX + _LINE_PX * (2 + bool(data.eras))
        return self._head_height(width) + body + _LINE_PX * bool(data.note) + 2

    def draw(self, painter: QPainter, rect: QRectF, ink: QColor, marked: Place | None = None) -> None:
        """Into the top of `rect`, with text in `ink`. The other bars fade beside a `marked` one."""
        rect = QRectF(rect)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw_head(painter, rect, ink)
        bars = self.bars(rect)
        if self.data.kind != "bars":
            self._draw_axes(painter, rect, ink)
        if self._is_lines(rect):
            self._draw_lines(painter, bars, marked)
        else:
            for bar in bars:
                painter.fillRect(
                    bar.box, _faded(self._colour(bar.place[0]), 1 if marked in (None, bar.place) else 0.35)
                )
        painter.setPen(ink)
        if self.data.kind == "bars":
            self._label_rows(painter, rect, bars)
        else:
            self._label_columns(painter, rect, bars)
        painter.setPen(_faded(ink, 0.7))
        foot = QRectF(rect.left(), rect.top() + self.height(rect.width()) - _LINE_PX, rect.width(), _LINE_PX)
        self._write(painter, foot, _LEFT, self.data.note)
        painter.restore()

    def bars(self, rect: QRectF) -> list[Bar]:
        """The bars that have a figure, laid out in the rectangle, label by label."""
        return list(self._rows(rect) if self.data.kind == "bars" else self._columns(rect))

    def name(self, place: Place) -> str:
        return ", ".join(filter(None, (self.data.labels[place[1]], self.data.series[place[0]].name)))

    def describe(self, place: Place) -> str:
        """One bar's name and figure, such as "March, 2024: 118"."""
        return f"{self.name(place)}: {self._figure(self.data.series[place[0]].values[place[1]])}"

    def _figure(self, value: float | None) -> str:
        if value is None:
            return "no value"
        unit = self.data.unit
        if unit == "%":
            return figure_text(value, unit)
        is_whole = abs(value) >= 1000 or (unit in ("m", "ft", "m²", "sq ft") and abs(value) >= 10)
        return f"{number_text(round(value) if is_whole else value)} {unit}".strip()

    @cached_property
    def _metrics(self) -> QFontMetricsF:
        return QFontMetricsF(_font())

    def _width_of(self, text: str) -> float:
        return self._metrics.horizontalAdvance(text)

    def _write(self, painter: QPainter, box: QRectF, align: Qt.AlignmentFlag, text: str) -> None:
        painter.drawText(box, align, self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() + 1))

    def _colour(self, series: int) -> QColor:
        return QColor(_COLOURS[series % len(_COLOURS)])

    # The title and the key

    def _title_lines(self, width: float) -> int:
        is_long = QFontMetricsF(_font(bold=True)).horizontalAdvance(self._title) > width
        return bool(self._title) + is_long

    @property
    def _title(self) -> str:
        data = self.data
        return data.title if data.kind == "bars" else with_unit(data.title, data.unit)

    def _key(self, width: float) -> list[QRectF]:
        """Where each series is named, from the key's top left."""
        boxes, left, top = [], 0.0, 0.0
        for series in self.data.series if len(self.data.series) > 1 else ():
            own = min(_SWATCH_PX + 6 + self._width_of(series.name), width)
            if left and left + own > width:
                left, top = 0, top + _LINE_PX
            boxes.append(QRectF(left, top, own, _LINE_PX))
            left += own + 10
        return boxes

    def _head_height(self, width: float) -> float:
        return self._title_lines(width) * _LINE_PX + max((box.bottom() for box in self._key(width)), default=0) + 3

    def _draw_head(self, painter: QPainter, rect: QRectF, ink: QColor) -> None:
        height = self._title_lines(rect.width()) * _LINE_PX
        painter.setPen(ink)
        painter.setFont(_font(bold=True))
        painter.drawText(QRectF(rect.left(), rect.top(), rect.width(), height), Qt.TextFlag.TextWordWrap, self._title)
        painter.setFont(_font())
        for number, box in enumerate(self._key(rect.width())):
            box.translate(rect.left(), rect.top() + height)
            swatch = QRectF(box.left(), box.center().y() - _SWATCH_PX / 2, _SWATCH_PX, _SWATCH_PX)
            painter.fillRect(swatch, self._colour(number))
            self._write(painter, box.adjusted(_SWATCH_PX + 4, 0, 0, 0), _LEFT, self.data.series[number].name)

    # What bars and columns share

    @property
    def _lanes(self) -> int:
        """How many bars stand side by side at each label."""
        return 1 if self.data.stacked else len(self.data.series)

    @cached_property
    def _spans(self) -> list[tuple[Place, float, float]]:
        """Each bar, with the figures that it runs from and to."""
        spans = []
        for label in range(len(self.data.labels)):
            start = 0.0
            for number, series in enumerate(self.data.series):
                if (value := series.values[label]) is not None and (value or not self.data.stacked):
                    spans.append(((number, label), start, start + value))
                    start += value * self.data.stacked
        return spans

    @cached_property
    def _range(self) -> tuple[float, float]:
        ends = [0, *(end for _, _, end in self._spans)]
        return min(ends), max(ends) if any(ends) else 1

    @cached_property
    def _figures(self) -> dict[Place, str]:
        """What is written at the end of each bar: for a stack, its total."""
        ends = {(0 if self.data.stacked else place[0], place[1]): (place, end) for place, _, end in self._spans}
        return {place: self._figure(end) for place, end in ends.values()}

    # Bars

    @cached_property
    def _longest_name(self) -> float:
        return max(map(self._width_of, self.data.labels)) + 2

    def _row_height(self, width: float) -> float:
        """The height of one label's bars, with room for a name on two lines if any needs them."""
        bars = _ROW_PX if self._lanes == 1 else self._lanes * _THIN_ROW_PX + 6
        return max(bars, 2 * self._metrics.height() + 3) if self._longest_name > width * _FOR_NAMES else bars

    def _names_width(self, rect: QRectF) -> float:
        return min(self._longest_name, rect.width() * _FOR_NAMES)

    def _rows(self, rect: QRectF) -> Iterator[Bar]:
        left, top = rect.left() + self._names_width(rect) + 7, rect.top() + self._head_height(rect.width())
        room = rect.right() - left - max(map(self._width_of, self._figures.values()), default=0) - 6
        (low, high), height = self._range, self._row_height(rect.width())
        scale, margin = max(room, 10) / (high - low), (height - self._lanes * _THIN_ROW_PX) / 2
        for place, start, end in self._spans:
            y = top + place[1] * height + margin + _THIN_ROW_PX * (place[0] % self._lanes)
            box = QRectF(left + (min(start, end) - low) * scale, y, max(abs(end - start) * scale, 1), _THIN_ROW_PX - 1)
            reach = box if self.data.stacked else QRectF(rect.left(), y, rect.width(), _THIN_ROW_PX)
            yield Bar(place, box, reach.adjusted(0, -margin, 0, margin) if self._lanes == 1 else reach)

    def _lines(self, name: str, width: float) -> list[str]:
        words = name.split(" ")
        fitting = (count for count in range(len(words), 0, -1) if self._width_of(" ".join(words[:count])) <= width)
        count = next(fitting, len(words))
        return [" ".join(part) for part in (words[:count], words[count:]) if part]

    def _label_rows(self, painter: QPainter, rect: QRectF, bars: list[Bar]) -> None:
        top, width = rect.top() + self._head_height(rect.width()), self._names_width(rect)
        height, line = self._row_height(rect.width()), self._metrics.height()
        for row, label in enumerate(self.data.labels):
            lines = self._lines(label, width)
            for at, part in enumerate(lines):
                y = top + (row + 0.5) * height + (at - len(lines) / 2) * line
                self._write(painter, QRectF(rect.left(), y, width, line), _RIGHT, part)
        for bar in bars:
            if text := self._figures.get(bar.place):
                box = QRectF(
                    bar.box.right() + 4, bar.box.center().y() - _LINE_PX / 2, self._width_of(text) + 2, _LINE_PX
                )
                painter.drawText(box, _LEFT, text)

    # Columns

    @cached_property
    def _levels(self) -> list[float]:
        """The round figures that have a line across the plot. The first and last are its ends."""
        low, high = self._range
        least = max((high - low) / 5, 1e-12)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= least)
        step = max(step, 1) if all(end == round(end) for _, _, end in self._spans) else step
        return [at * step for at in range(math.floor(low / step), max(math.ceil(high / step), 1) + 1)]

    def _plot(self, rect: QRectF) -> QRectF:
        margin = max(self._width_of(_level_text(level)) for level in self._levels) + 6
        top = rect.top() + self._head_height(rect.width()) + _LINE_PX - 2
        return QRectF(rect.left() + margin, top, max(rect.width() - margin - 2, 10), _PLOT_PX)

    def _y(self, plot: QRectF, value: float) -> float:
        return plot.bottom() - (value - self._levels[0]) / (self._levels[-1] - self._levels[0]) * plot.height()

    def _is_lines(self, rect: QRectF) -> bool:
        is_crowded = self._plot(rect).width() / len(self.data.labels) / self._lanes < _THINNEST_PX
        return self.data.kind == "columns" and self._lanes > 1 and is_crowded

    def _columns(self, rect: QRectF) -> Iterator[Bar]:
        plot, is_lines = self._plot(rect), self._is_lines(rect)
        slot, lanes = plot.width() / len(self.data.labels), 1 if is_lines else self._lanes
        gap = 0 if slot < _THINNEST_PX else 1 if self.data.kind == "histogram" else max(slot * 0.22, slot - 48 * lanes)
        width = (slot - gap) / lanes
        for place, start, end in self._spans:
            x = plot.left() + place[1] * slot + gap / 2 + width * (place[0] % lanes)
            y = self._y(plot, end)
            if is_lines:
                yield Bar(place, QRectF(x, y, width, 0), QRectF(x - gap / 2, y - 5, slot, 10))
                continue
            box = QRectF(QPointF(x, y), QPointF(x + width, self._y(plot, start))).normalized()
            reach = box if self.data.stacked else QRectF(x, plot.top(), width, plot.height())
            yield Bar(place, box, reach.adjusted(-gap / 2, 0, gap / 2, 0) if lanes == 1 else reach)

    def _draw_lines(self, painter: QPainter, bars: list[Bar], marked: Place | None) -> None:
        points = {bar.place: bar.box.center() for bar in bars}
        for (series, label), point in points.items():
            before = points.get((series, label - 1))
            is_dot = (series, label) == marked or (before is None and (series, label + 1) not in points)
            painter.setPen(QPen(self._colour(series), 1.6, c=Qt.PenCapStyle.RoundCap))
            painter.setBrush(self._colour(series))
            if before is not None:
                painter.drawLine(before, point)
            if is_dot:
                painter.drawEllipse(point, 2.0, 2.0)

    def _draw_axes(self, painter: QPainter, rect: QRectF, ink: QColor) -> None:
        plot = self._plot(rect)
        for level in self._levels:
            y = self._y(plot, level)
            painter.fillRect(QRectF(plot.left(), y, plot.width(), 0.7), _faded(ink, 0.14 if level else 0.55))
            painter.setPen(_faded(ink, 0.7))
            box = QRectF(rect.left(), y - _LINE_PX / 2, plot.left() - rect.left() - 4, _LINE_PX)
            painter.drawText(box, _RIGHT, _level_text(level))

    def _label_columns(self, painter: QPainter, rect: QRectF, bars: list[Bar]) -> None:
        data, plot = self.data, self._plot(rect)
        slot, ticks = plot.width() / len(data.labels), data.ticks or data.labels
        starts = [at for at, era in enumerate(data.eras) if not at or era != data.eras[at - 1]]
        widest = max(map(self._width_of, ticks)) + (1 if ticks[0].isalpha() else 5)
        every = next((step for step in (1, 2, 3, 4, 6) if step * slot >= widest), 0)
        if not every and not data.eras:
            every = 5 * math.ceil(widest / slot / 5)
        anchor = starts[1] if len(starts) > 1 else len(ticks) - 1 if ticks[-1].endswith("+") else 0
        offset = 0 if data.kind == "histogram" else 0.5
        free = -math.inf
        for at in range(anchor % every, len(ticks), every) if every else ():
            width = self._width_of(ticks[at]) + 2
            left = max(min(plot.left() + (at + offset) * slot - width / 2, rect.right() - width), rect.left())
            is_shifted = left + width >= rect.right()  # to stay inside the chart, and so towards its neighbour
            if not is_shifted or left >= free:
                painter.drawText(QRectF(left, plot.bottom() + 2, width, _LINE_PX), _CENTRE, ticks[at])
            free = left + width + 2
        free = rect.left()
        for at in starts:
            x, width = plot.left() + at * slot, self._width_of(data.eras[at]) + 2
            if x >= free and x + width + 3 <= rect.right():
                top = plot.bottom() + 2 + _LINE_PX * bool(every)
                painter.fillRect(QRectF(x, top + 2, 0.7, _LINE_PX - 3), _faded(painter.pen().color(), 0.55))
                painter.drawText(QRectF(x + 3, top, width, _LINE_PX), _LEFT, data.eras[at])
                free = x + width + 10
        figures = {place: text.removesuffix(f" {data.unit}") for place, text in self._figures.items()}
        if max(map(self._width_of, figures.values()), default=0) + 2 <= slot / self._lanes:
            for bar in (bar for bar in bars if bar.place in figures):
                box = QRectF(bar.box.center().x() - slot / 2, bar.box.top() - _LINE_PX + 1, slot, _LINE_PX)
                painter.drawText(box, _CENTRE, figures[bar.place])


def _level_text(level: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M")):
        if abs(level) >= size:
            return f"{level / size:,.6g}{letter}"
    return f"{level:,.6g}"
