"""Writes rows as an xlsx workbook, in which numbers are numbers, dates are dates and text is never a formula."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mapchat.errors import InputError
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.storage import replacing

_MOST_ROWS = 1_048_576
_LONGEST_CELL = 32_767
_LARGEST_EXACT = 10**15
_ROWS_MEASURED = 100
_WIDTHS = (10, 50)  # in characters
_NOT_IN_XML = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ud800-\\udfff\\ufffe\\uffff]")


def sheet_records(layer: Layer, rows: Ints) -> list[dict[str, Any]]:
    cells = [_cells(column, rows) for column in layer.columns.values()]
    return [dict(zip(layer.columns, row, strict=True)) for row in zip(*cells, strict=True)] or [{}] * len(rows)


def _cells(column: Column, rows: Ints) -> list[Any]:
    cells = column.number_cells(rows)
    if column.dates is None:
        return cells
    moments = column.dates[rows].tolist()
    is_daily = not any(moment and any(moment.timetuple()[3:6]) for moment in moments)
    return [
        cell if moment is None or moment.year < 1900 else moment.date() if is_daily else moment
        for cell, moment in zip(cells, moments, strict=True)
    ]


def write_sheet(lines: Iterable[Sequence[Any]], path: Path) -> None:
    """The first line is the header."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook, lines = openpyxl.Workbook(write_only=True), iter(lines)
    sheet = workbook.create_sheet(re.sub(r"[^\w -]", "_", path.stem)[:31])

    def cell(value: Any, *, is_header: bool) -> Any:
        if not (isinstance(value, str) or (isinstance(value, int) and abs(value) >= _LARGEST_EXACT)):
            return value
        text = WriteOnlyCell(sheet, _NOT_IN_XML.sub("", str(value))[:_LONGEST_CELL])
        text.data_type = "s"
        if is_header:
            text.font = Font(bold=True)
        return text

    first = list(islice(lines, _ROWS_MEASURED))
    for at in range(len(first[0])):
        longest = max(len(str(line[at])) for line in first if at < len(line)) + 2
        sheet.column_dimensions[get_column_letter(at + 1)].width = min(max(longest, _WIDTHS[0]), _WIDTHS[1])
    sheet.freeze_panes = "A2"
    with replacing(path) as draft:
        try:
            for number, line in enumerate(chain(first, lines)):
                if number >= _MOST_ROWS:
                    raise InputError(f"A sheet holds {_MOST_ROWS - 1:,} rows at most. Export as .csv or .gpkg.")
                sheet.append([cell(value, is_header=not number) for value in line])
        finally:
            workbook.save(draft)  # which also deletes its scratch file
