"""Draws a report: a title, the map, some answers, and a note of the method and the sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, Qt
from PySide6.QtGui import QPageLayout, QPageSize, QPainter, QPdfWriter, QPen

from mapchat import __version__
from mapchat.render import decorations
from mapchat.render.charts import Chart
from mapchat.render.furniture import draw_north_arrow, refitted
from mapchat.render.pages import INK, MUTED, Pages, Table
from mapchat.render.renderer import Picture, Renderer
from mapchat.render.served import with_extracts
from mapchat.storage import replacing

Paper = Literal["Letter", "A4"]

MAP_DPI = 300
_LOGICAL_DPI = 96
_MARGIN_MM = 17
_SHORTEST_MAP = 380  # in logical pixels
_TALLEST_MAP = {True: 520, False: 740}  # by whether there are answers under it
_CHART_WIDTH = 560


@dataclass(frozen=True)
class Finding:
    question: str
    text: str
    chart: Chart | None = None
    table: Table | None = None
    note: str = ""  # under the table


@dataclass(frozen=True)
class Report:
    title: str
    date: str
    picture: Picture | None  # whose viewport is fitted to the page; None if there is nothing to draw
    findings: Sequence[Finding]
    method: Sequence[str]
    sources: Sequence[str]
    paper: Paper


def write_report(report: Report, path: Path) -> None:
    """The map gives up some height if that saves a page."""
    heights = range(_TALLEST_MAP[bool(report.findings)], _SHORTEST_MAP - 1, -20)
    height = min(heights, key=lambda each: _written(report, each, with_map=False)[1])
    with replacing(path) as draft:
        draft.write_bytes(_written(report, height, with_map=True)[0])


def _written(report: Report, map_height: int, *, with_map: bool) -> tuple[bytes, int]:
    """The PDF, and how many pages it has."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.Letter if report.paper == "Letter" else QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(_MARGIN_MM, _MARGIN_MM, _MARGIN_MM, _MARGIN_MM - 5), QPageLayout.Unit.Millimeter)
    writer.setResolution(_LOGICAL_DPI)
    writer.setTitle(report.title)
    writer.setCreator(f"MapChat {__version__}")
    painter = QPainter(writer)
    try:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        pages = Pages(writer, painter, f"{report.title} · {report.date}")
        pages.text(report.title, 21, bold=True)
        pages.text(report.date, 11, color=MUTED)
        pages.space(10)
        if picture := report.picture:
            natural = round(pages.width * picture.viewport.height / picture.viewport.width)
            box = pages.box(min(max(natural, _SHORTEST_MAP), map_height))
            if with_map:
                _draw_map(painter, box, picture)
        _draw_text(report, pages)
    finally:
        painter.end()
    return bytes(buffer.data().data()), pages.count


def _draw_text(report: Report, pages: Pages) -> None:
    for finding in report.findings:
        _draw_finding(pages, finding)
    for title, lines in (("Method", report.method), ("Sources", report.sources)):
        pages.space(14)
        pages.need(50)
        pages.text(title, 11, bold=True)
        for line in lines:
            pages.space(2)
            pages.text(line, 9, color=MUTED)


def _draw_map(painter: QPainter, box: QRectF, picture: Picture) -> None:
    """The map is an image at print resolution, and what stands on it is drawn as text and lines."""
    picture = with_extracts(refitted(picture, round(box.width()), round(box.height()), MAP_DPI / _LOGICAL_DPI))
    viewport = picture.viewport
    frame = QRectF(0, 0, viewport.width, viewport.height)
    painter.save()
    painter.translate(box.topLeft())
    painter.drawImage(frame, Renderer().frame(picture))
    painter.setClipRect(frame)
    if picture.snapshot.pin:
        decorations.draw_pin(painter, *viewport.pixel(*picture.snapshot.pin))
    decorations.draw_legend(painter, picture)
    decorations.draw_scale_bar(painter, viewport, picture.snapshot.units)
    decorations.draw_credits(painter, viewport, picture.credits)
    draw_north_arrow(painter, viewport.width, 0)
    painter.setClipping(False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(MUTED, 0.6))
    painter.drawRect(frame)
    painter.restore()


def _draw_finding(pages: Pages, finding: Finding) -> None:
    width = min(pages.width, _CHART_WIDTH)
    chart_height = finding.chart.height(width) if finding.chart else 0
    pages.space(16)
    pages.need(70 + min(chart_height, pages.height / 2))
    if finding.question:
        pages.text(finding.question, 13, bold=True)
        pages.space(3)
    if finding.text:
        pages.text(finding.text, 11)
    if finding.chart:
        pages.space(8)
        box = pages.box(chart_height)
        pages.painter.save()
        finding.chart.draw(pages.painter, QRectF(0, box.top(), width, chart_height), INK)
        pages.painter.restore()
    if finding.table:
        pages.space(8)
        pages.table(finding.table)
    if finding.note:
        pages.space(4)
        pages.text(finding.note, 9, color=MUTED)
