"""Lays text, tables and pictures down the pages of a PDF, in logical pixels of 1/96 inch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPdfWriter, QPen, QTextLayout, QTextOption

from mapchat.progress import checkpoint
from mapchat.render.furniture import page_font

INK, MUTED, RULE = QColor("#1F2328"), QColor("#59636E"), QColor("#D1D9E0")
_FOOTER_PX = 26
_LEADING = 1.18
_CELL_PADDING = 7
_ROW_PADDING = 3
_ROWS_KEPT_TOGETHER = 3
_SHORT_TABLE = 12  # rows
_SHORTEST_BLOCK = 6
_GUTTER = 14


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[bool]  # which columns are set to the right


def _laid_out(
    text: str, font: QFont, width: float, align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft
) -> QTextLayout:
    """Text is never taken for markup."""
    layout, option = QTextLayout(text.replace("\n", "\u2028"), font), QTextOption(align)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    option.setUseDesignMetrics(True)
    layout.setTextOption(option)
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
    layout.endLayout()
    return layout


def _line_height(font: QFont) -> float:
    return QFontMetricsF(font).height() * _LEADING


class Pages:
    """`y` is how far down the present page is filled."""

    def __init__(self, writer: QPdfWriter, painter: QPainter, footer: str) -> None:
        self.painter, self._writer, self._footer = painter, writer, footer
        self.width, self.height = float(writer.width()), float(writer.height() - _FOOTER_PX)
        self.y, self.count = 0.0, 1
        self._draw_footer()

    def need(self, height: float) -> bool:
        """Starts a new page unless that much fits on this one, and says whether it did."""
        if self.y == 0 or self.y + height <= self.height:
            return False
        checkpoint()
        self._writer.newPage()
        self.y, self.count = 0, self.count + 1
        self._draw_footer()
        return True

    def space(self, height: float) -> None:
        self.y += height * bool(self.y)

    def box(self, height: float) -> QRectF:
        """Room for a picture, across the page."""
        self.need(height)
        self.y += height
        return QRectF(0, self.y - height, self.width, height)

    def text(self, text: str, pixels: int, *, bold: bool = False, color: QColor = INK) -> None:
        font = page_font(pixels, bold=bold)
        layout = _laid_out(text, font, self.width)
        for number in range(layout.lineCount()):
            top = self.box(_line_height(font)).top()
            self.painter.setPen(color)
            layout.lineAt(number).draw(self.painter, QPointF(0, top))

    def rule(self, width: float | None = None, color: QColor = RULE) -> None:
        self.painter.setPen(QPen(color, 0.6))
        self.painter.drawLine(QPointF(0, self.y), QPointF(width or self.width, self.y))

    def table(self, table: Table) -> None:
        """Draws the table. Its header is repeated on each page, and a long cell wraps."""
        plain, bold = page_font(10), page_font(10, bold=True)
        widths, row_height = self._widths(table, plain, bold), _line_height(plain) + 2 * _ROW_PADDING
        blocks = min(int((self.width + _GUTTER) // (sum(widths) + _GUTTER)), len(table.rows) // _SHORTEST_BLOCK)
        if blocks > 1:
            self._in_blocks(table, widths, blocks)
            return
        together = len(table.rows) if len(table.rows) <= _SHORT_TABLE else _ROWS_KEPT_TOGETHER
        self.need((together + 2) * row_height)
        self._row(table.headers, table, widths, bold)
        for cells in table.rows:
            if self.need(self._row_height(self._cells(cells, table, widths, plain), plain)):
                self._row(table.headers, table, widths, bold)
            self._row(cells, table, widths, plain)

    def _in_blocks(self, table: Table, widths: list[float], blocks: int) -> None:
        """A narrow table in parts side by side. A long one fills this page and goes on overleaf."""
        plain, bold, rows = page_font(10), page_font(10, bold=True), table.rows
        header = self._row_height(self._cells(table.headers, table, widths, bold), bold)
        row_height = _line_height(plain) + 2 * _ROW_PADDING
        while rows:
            length = math.ceil(len(rows) / blocks)
            self.need(header + min(length, _SHORT_TABLE) * row_height)
            length = max(min(length, int((self.height - self.y - header) / row_height + 1e-6)), 1)
            top = bottom = self.y
            for block in range(min(blocks, math.ceil(len(rows) / length))):
                self.y = top
                self.painter.save()
                self.painter.translate(block * (sum(widths) + _GUTTER), 0)
                self._row(table.headers, table, widths, bold)
                for cells in rows[block * length : (block + 1) * length]:
                    self._row(cells, table, widths, plain)
                self.painter.restore()
                bottom = max(bottom, self.y)
            self.y, rows = bottom, rows[blocks * length :]

    def _widths(self, table: Table, plain: QFont, bold: QFont) -> list[float]:
        """Each column's width: that of its cells, but the widest give way if the page is too narrow."""
        cell, header = QFontMetricsF(plain).horizontalAdvance, QFontMetricsF(bold).horizontalAdvance
        widths = [
            2 * _CELL_PADDING
            + 2
            + max(min(header(title), 90), *map(header, title.split()), *(cell(row[at]) for row in table.rows))
            for at, title in enumerate(table.headers)
        ]
        widest = max(widths)
        while sum(min(width, widest) for width in widths) > self.width:
            widest *= 0.97
        return [min(width, widest) for width in widths]

    def _cells(self, cells: Sequence[str], table: Table, widths: list[float], font: QFont) -> list[QTextLayout]:
        sides = (
            Qt.AlignmentFlag.AlignRight if is_figure else Qt.AlignmentFlag.AlignLeft for is_figure in table.figures
        )
        return [
            _laid_out(text, font, width - 2 * _CELL_PADDING, side)
            for text, width, side in zip(cells, widths, sides, strict=True)
        ]

    @staticmethod
    def _row_height(layouts: list[QTextLayout], font: QFont) -> float:
        return max(1, *(layout.lineCount() for layout in layouts)) * _line_height(font) + 2 * _ROW_PADDING

    def _row(self, cells: Sequence[str], table: Table, widths: list[float], font: QFont) -> None:
        layouts = self._cells(cells, table, widths, font)
        self.painter.setPen(INK)
        for at, layout in enumerate(layouts):
            for number in range(layout.lineCount()):
                corner = QPointF(
                    sum(widths[:at]) + _CELL_PADDING, self.y + _ROW_PADDING + 1 + number * _line_height(font)
                )
                layout.lineAt(number).draw(self.painter, corner)
        self.y += self._row_height(layouts, font)
        self.rule(sum(widths), INK if font.bold() else RULE)

    def _draw_footer(self) -> None:
        box, font = QRectF(0, self.height, self.width, _FOOTER_PX), page_font(9)
        self.painter.setFont(font)
        self.painter.setPen(MUTED)
        footer = QFontMetricsF(font).elidedText(self._footer, Qt.TextElideMode.ElideRight, self.width - 60)
        self.painter.drawText(box, Qt.AlignmentFlag.AlignBottom, footer)
        self.painter.drawText(box, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, str(self.count))
