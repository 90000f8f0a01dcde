"""The rows of a workbook's sheets, as the text that their cells show."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from mapchat.errors import SourceError
from mapchat.formats.archives import check_archive
from mapchat.formats.sheet_formats import is_mostly_empty, ods_formats, plain_format, xlsx_formats
from mapchat.formats.source import has_suffix
from mapchat.progress import checkpoint

_ROWS_AT_ONCE = 5000


def sheet_names(path: Path, *, shown: bool = False) -> list[str]:
    """The names of the sheets that a user can see or unhide; with `shown`, only the visible ones."""
    wanted = [SheetVisibleEnum.Visible, *[SheetVisibleEnum.Hidden] * (not shown)]
    with _workbook(path) as workbook:
        return [sheet.name for sheet in workbook.sheets_metadata if sheet.visible in wanted]


def sheet_rows(path: Path, sheet: str | None) -> Iterator[list[str]]:
    """Each row of the sheet as texts, with no blanks at its end."""
    try:
        with _workbook(path) as workbook:
            sheet = sheet or workbook.sheet_names[0]
            is_xlsx = has_suffix(path, ".xlsx", ".xlsm")
            if is_xlsx and is_mostly_empty(path, sheet):
                yield from _streamed_rows(path, sheet)
                return
            rows = workbook.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
        formats = xlsx_formats(path, sheet) if is_xlsx else ods_formats(path, sheet) if has_suffix(path, ".ods") else {}
    except (CalamineError, KeyError, ValueError, ParseError, zipfile.BadZipFile) as error:
        raise SourceError(f"Cannot read the sheet {sheet} of {path.name}: {error}.") from error
    for number, row in enumerate(rows):
        own = formats.get(number, {})
        yield _trimmed([_cell_text(cell, own.get(at, "")) for at, cell in enumerate(row)])


def _streamed_rows(path: Path, sheet: str) -> Iterator[list[str]]:
    """Slower, but calamine would hold every empty cell up to the last stray one."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # on styles and extensions, which are not needed
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as workbook:
        cells = workbook[sheet]
        cells.reset_dimensions()
        for number, row in enumerate(cells.rows):
            if not number % _ROWS_AT_ONCE:
                checkpoint()
            yield _trimmed(
                ["" if cell.value is None else _cell_text(cell.value, plain_format(cell.number_format)) for cell in row]
            )


def _trimmed(row: list[str]) -> list[str]:
    while row and not row[-1].strip():
        row.pop()
    return row


def _workbook(path: Path) -> CalamineWorkbook:
    if not has_suffix(path, ".xls"):
        check_archive(path)
    try:
        return CalamineWorkbook.from_path(path)
    except CalamineError as error:
        raise SourceError(f"Cannot read {path.name}: {error}. Save it again as .xlsx or CSV.") from error


def _cell_text(cell: object, number_format: str) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, int | float) and number_format:
        return _formatted(cell, number_format)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(Decimal(repr(cell))))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def _formatted(number: float, number_format: str) -> str:
    """A percentage with all its digits, or a code with the zeros and dashes of a format such as 00000-0000."""
    if number_format == "%":
        return f"{(Decimal(f'{number:.15g}') * 100).normalize():f}%"
    decimals = len(number_format.partition(".")[2])
    digits = f"{number:.{decimals}f}".replace(".", "").zfill(number_format.count("0"))
    if number < 0 or round(number, decimals) != number or len(digits) > number_format.count("0"):
        return _cell_text(number, "")
    each = iter(digits)
    return re.sub("0", lambda _: next(each), number_format)
