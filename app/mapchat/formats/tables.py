"""Reads a CSV file or a sheet: as a layer if it has coordinates or WKT, and otherwise as a table."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from mapchat.errors import SourceError, TableLayoutError
from mapchat.formats import plain_tables
from mapchat.formats import table_positions as positions
from mapchat.formats.builder import build_table
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.records import placed
from mapchat.formats.sheets import sheet_names
from mapchat.formats.source import NO_POSITIONS, Contents, Source, has_suffix
from mapchat.formats.table_layout import Table, load_table
from mapchat.formats.table_rows import (
    TEXT_SUFFIXES,
)
from mapchat.geo.text import counted, matching

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totaal|totale):?")
_PICK_COLUMNS = "To map it, fill in latitude and longitude, or pick the columns in Add Layer."
_PREVIEW_ROWS = 200


def contents(path: Path) -> Contents:
    """The sheets that have positions, and those that hold plain tables; failing both, the first."""
    if has_suffix(path, *TEXT_SUFFIXES):
        return Contents([None])
    sheets = {sheet: preview(Source(path=path, layer=sheet)) for sheet in sheet_names(path)}
    placed = [sheet for sheet, table in sheets.items() if table.has_positions]
    plain = [sheet for sheet in sheet_names(path, shown=True) if sheet not in placed and _holds_data(sheets[sheet])]
    return Contents(placed, plain) if placed else Contents(plain or list(sheets)[:1])


def _holds_data(table: Table) -> bool:
    """A cover or a sheet of notes has no two rows that fill two cells, unless it is a list of short entries."""
    rows = [row for row in table.first_rows if plain_tables.filled(row)]
    if len(table.columns) == 1:
        return len(rows) > 3 and all(len("".join(row).split()) <= 5 for row in rows)
    return sum(plain_tables.filled(row) > 1 for row in rows) > 1


def preview(source: Source) -> Table:
    return load_table(source.path, source, _PREVIEW_ROWS)


def read(path: Path, source: Source) -> RawLayer:
    table = load_table(path, source, None)
    if table.has_positions:
        rows, labelled = _feature_rows(table)
        columns = {name: texts[rows] for name, texts in table.columns.items()}
        raw = placed(path.name, columns, table.layout, _fields(table, rows, labelled), source.crs, table.warnings)
        raw = replace(raw, former_rows=np.arange(-1, len(raw.shapes)) if labelled else None)
    else:
        raw = _plain_table(path, table)
    # A sheet's own numbers were written with a point on their way here.
    is_sheet = not has_suffix(path, *TEXT_SUFFIXES)
    return replace(
        raw,
        separator=table.layout.separator,
        decimal_comma=False if is_sheet and source.table.decimal_comma is None else source.table.decimal_comma,
    )


def _fields(table: Table, rows: slice, labelled: bool) -> list[RawField]:
    """If `labelled`, the first row gives aliases."""
    first = [texts[0].as_py() if labelled else "" for texts in table.columns.values()]
    return [
        RawField(name, texts[rows], alias=alias, untyped=True)
        for (name, texts), alias in zip(table.columns.items(), plain_tables.labels_in(first), strict=True)
    ]


def check_plain_table(path: Path, table: Table) -> None:
    """Raise unless what has no positions can open as a table."""
    layout = table.layout
    if not table.columns:
        raise SourceError(f"{path.name} has no rows or columns. Get a new copy.")
    if layout.geometry == NO_POSITIONS:
        return
    if layout.geometry or (layout.x and layout.y):
        named = layout.geometry or f"{layout.x} and {layout.y}"
        raise TableLayoutError(f"{path.name} no longer has its positions in {named}. Add the file again.")
    if has_suffix(path, *TEXT_SUFFIXES) and plain_tables.is_other_format(table.first_rows):
        raise SourceError(f"{path.name} is not a table, whatever its name says. Get a new copy, or save it as CSV.")
    if has_suffix(path, ".txt") and plain_tables.is_prose(table.first_rows):
        raise TableLayoutError(f"{path.name} seems to be text and not a table. If it is one, save it as CSV.")


def _plain_table(path: Path, table: Table) -> RawLayer:
    check_plain_table(path, table)
    columns, decimal_comma = list(table.columns.values()), bool(table.layout.decimal_comma)
    rows, skipped = plain_tables.data_rows(columns, decimal_comma)
    if not table.layout.header_row:
        skipped.append("The first row was read as data, so the columns are numbered.")
    return build_table(
        path.name,
        rows.stop - rows.start,
        _fields(table, rows, plain_tables.has_second_header(columns, decimal_comma)),
        [*table.warnings, *skipped],
        remedy=None if table.layout.geometry == NO_POSITIONS else _PICK_COLUMNS,
    )


def _feature_rows(table: Table) -> tuple[slice, bool]:
    """The rows without a second header, notes, or a total that would double every sum.

    Also whether the first row has labels, which version 1 projects counted as a feature.
    """
    columns, position = list(table.columns.values()), table.columns[str(table.layout.geometry or table.layout.y)]
    if len(position) < 2:
        return slice(None), False
    stop = len(position) - _rows_below_the_table(table, position)
    first, last = ([texts[row].as_py() for texts in columns] for row in (0, stop - 1))
    has_units = _gives_units("".join(first), position[0].as_py())
    has_labels = _names_a_column(position[0].as_py()) and plain_tables.names_figures(
        columns, bool(table.layout.decimal_comma)
    )
    if has_units or has_labels:
        table.warnings.append(f"Skipped a row of {'units' if has_units else 'labels'} under the header.")
    if any(_TOTAL.fullmatch(cell) for cell in last[:2]) and _ends_without_a_position(position[:stop]):
        stop -= 1
        table.warnings.append("Skipped the last row, which holds totals.")
    return slice(int(has_units or has_labels), stop), has_labels and not has_units


def _names_a_column(cell: str) -> bool:
    """Whether a cell reads as a position's header, as "Internal point latitude" does and "unknown" does not."""
    return positions.is_about_position(cell[:59]) and not re.search(
        r"(?i)\d\.\d|\d\d\d\d\d|\b(no|not|unknown|missing)\b", cell
    )


def _rows_below_the_table(table: Table, position: pa.Array) -> int:
    """Notes in the first column, and stray cells under no heading."""
    headed = [texts for name, texts in table.columns.items() if not re.fullmatch(r"Column \d+", name)]
    filled = np.logical_or.reduce([matching(texts[-_PREVIEW_ROWS:], ".") for texts in (*headed, position)])
    stray = int(filled[::-1].argmax())
    notes = plain_tables.footnotes([texts[: len(texts) - stray] for texts in table.columns.values()])
    notes *= (
        position is not next(iter(table.columns.values()))
        or not matching(position[-1 - stray :], r"^[-+\d(]|^\w+ ?\(").any()
    )
    if stray or notes:
        table.warnings.append(f"Skipped {counted(stray + notes, 'row')} of notes at the foot.")
    return stray + notes


def _gives_units(row: str, position: str) -> bool:
    """Whether the row under the header gives units: it has one where the position should be, or only dashes."""
    return not re.search(r"\d" if re.search(r"(?i)deg|°|^[(\[]", position) else r"\w", row)


def _ends_without_a_position(position: pa.Array) -> bool:
    """A feature may be called Total. A spreadsheet's total leaves the position empty, or adds that up too."""
    if not position[-1].as_py():
        return True
    numbers = positions.read_axis(position)
    return len(numbers) > 2 and bool(np.isclose(numbers[-1], np.nansum(numbers[:-1]), rtol=1e-4))
