"""Works out where a table's header and positions are, and loads its cells as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats import plain_tables
from mapchat.formats import table_positions as positions
from mapchat.formats.plain_tables import Rows, filled
from mapchat.formats.sheets import sheet_rows
from mapchat.formats.source import MAX_FEATURES, MAX_FIELDS, NO_POSITIONS, Source, TableLayout, check_limit, has_suffix
from mapchat.formats.table_rows import (
    TEXT_SUFFIXES,
    check_row_count,
    guess_text_layout,
    rival_separator,
    text_rows,
)
from mapchat.geo.numbers import Mark, WrittenNumbers
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.geo.text import counted, one_line, unused_name
from mapchat.progress import checkpoint

_HEADER_SEARCH_ROWS = 40
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 500, 100
_STRAY_COLUMNS = 256  # to the right of the header's last


@dataclass
class Table:
    columns: dict[str, pa.Array]  # of trimmed text
    layout: TableLayout  # with every guess filled in
    warnings: list[str]
    first_rows: Rows  # as they stand in the file

    @property
    def has_positions(self) -> bool:
        if self.layout.geometry == NO_POSITIONS:
            return False
        named = [self.layout.geometry] if self.layout.geometry else [self.layout.x, self.layout.y]
        return all(name in self.columns for name in named)


def load_table(path: Path, source: Source, most_rows: int | None) -> Table:
    """The header is looked for by the names of coordinates and, if that gives no positions, by the kinds of cells."""
    table = _load(path, source, most_rows)
    doubtful = not table.has_positions and source.table.separator is None and table.layout.separator == ","
    if doubtful and (separator := rival_separator(path, table.layout)):
        source = _with_layout(source, separator=separator)
        table = _load(path, source, most_rows)
    if table.has_positions or source.table.header_row is not None:
        return table
    header_row = plain_tables.header_row(table.first_rows)
    if header_row == table.layout.header_row:
        return table
    return _load(path, _with_layout(source, header_row=header_row), most_rows)


def _with_layout(source: Source, **changes: object) -> Source:
    return source.model_copy(update={"table": source.table.model_copy(update=changes)})


def _load(path: Path, source: Source, most_rows: int | None) -> Table:
    layout, warnings = source.table, list[str]()
    if has_suffix(path, *TEXT_SUFFIXES):
        layout, warnings = guess_text_layout(path, layout)
        if most_rows is None:
            check_row_count(path, layout)
        rows = text_rows(path, layout)
    else:
        rows = sheet_rows(path, source.layer)
    first = list(islice(rows, max(_HEADER_SEARCH_ROWS, layout.header_row or 0)))
    header_row = _header_row(first) if layout.header_row is None else min(layout.header_row, len(first))
    header = [one_line(cell) for cell in first[header_row - 1]] if header_row else []
    if titles := sum(1 for row in first[: max(header_row - 1, 0)] if filled(row)):
        warnings.append(f"Skipped {counted(titles, 'row')} above the header.")
    table = Table({}, layout.model_copy(update={"header_row": header_row}), warnings, first)
    _fill(table, path, header, islice(chain(first[header_row:], rows), most_rows))
    if layout.geometry is None and not (layout.x and layout.y):
        guess, doubts = positions.guess_positions(table.columns)
        table.layout = table.layout.model_copy(update=guess.model_dump(exclude_none=True))
        table.warnings += doubts
    if layout.decimal_comma is None:
        table.layout = table.layout.model_copy(update={"decimal_comma": _has_decimal_commas(table)})
    return table


def _header_row(rows: list[list[str]]) -> int:
    """The first row that names two coordinates or, failing that, is about as full as the fullest."""
    fullest = max(map(filled, rows), default=0)
    for number, row in enumerate(rows, 1):
        if sum(map(positions.names_a_position, row)) >= 2 and filled(row) > fullest / 2:
            return number
    for number, row in enumerate(rows, 1):
        if filled(row) >= max(1, fullest * 0.6):
            is_data = any(
                re.fullmatch(r"[+-]?\d+[.,]\d+|(?i:point|multi\w+|polygon) ?\(.*", cell.strip()) for cell in row
            )
            return 0 if is_data and number == 1 else number
    return 0


def _fill(table: Table, path: Path, header: list[str], rows: Iterator[list[str]]) -> None:
    chunks: list[list[pa.Array]] = [[] for _ in header]
    count = 0
    rows = _without_stray_cells(rows, len(header) + _STRAY_COLUMNS, table.warnings) if header else rows
    data = (row for row in rows if any(map(str.strip, row)) and row != header)
    while batch := list(islice(data, BATCH_ROWS)):
        checkpoint()
        check_limit(path.name, count + len(batch), MAX_FEATURES, "rows")
        check_limit(path.name, max(map(len, batch)), MAX_FIELDS, "columns")
        cells = list(zip_longest(*batch, fillvalue=""))
        chunks += [[pa.array([""] * count, pa.large_string())] for _ in range(len(cells) - len(chunks))]
        for column, texts in zip_longest(chunks, cells, fillvalue=("",) * len(batch)):
            column.append(pc.utf8_trim_whitespace(pa.array(texts, pa.large_string())))  # type: ignore[union-attr]
        count += len(batch)
    for position, pieces in enumerate(chunks):
        texts = pa.chunked_array(pieces, pa.large_string()).combine_chunks()
        name = header[position] if position < len(header) else ""
        if name or pc.any(pc.not_equal(texts, "")).as_py():
            name = unused_name(name or f"Column {position + 1}", table.columns)
            table.columns[name] = texts
            if header and position >= len(header):
                table.warnings.append(f"Some rows have more cells than the header; the extra ones are in {name}.")


def _without_stray_cells(rows: Iterator[list[str]], width: int, warnings: list[str]) -> Iterator[list[str]]:
    stray = 0
    for row in rows:
        if len(row) > width:
            stray += filled(row[width:])
            del row[width:]
        yield row
    if stray:
        warnings.append(f"Skipped {counted(stray, 'cell')} far to the right of the table.")


def _has_decimal_commas(table: Table) -> bool:
    """What the first rows suggest, for the preview and for totals. Each field's own mark is decided later."""
    marks = [WrittenNumbers(texts[:_SAMPLE_ROWS]).mark for texts in list(table.columns.values())[:_SAMPLE_COLUMNS]]
    return marks.count(Mark(True, is_sure=True)) > marks.count(Mark(False, is_sure=True))
