"""Reads a CSV file or a sheet that has coordinates or WKT."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.errors import TableLayoutError
from mapchat.formats import table_positions as positions
from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.source import MAX_FEATURES, MAX_FIELDS, Source, TableLayout, check_limit, has_suffix
from mapchat.formats.table_cells import decimal_comma_evidence, typed
from mapchat.formats.table_rows import (
    SHEET_SUFFIXES,
    TEXT_SUFFIXES,
    guess_text_layout,
    sheet_names,
    sheet_rows,
    text_rows,
)
from mapchat.geo.column import as_mask
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.geo.text import counted, unused_name
from mapchat.progress import checkpoint, in_batches

SUFFIXES = (*TEXT_SUFFIXES, *SHEET_SUFFIXES)
_HEADER_SEARCH_ROWS = 40
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totaal|totale):?")
_PREVIEW_ROWS = 200


@dataclass
class Table:
    columns: dict[str, pa.Array]  # of trimmed text
    layout: TableLayout  # with every guess filled in
    warnings: list[str]

    @property
    def has_positions(self) -> bool:
        named = [self.layout.geometry] if self.layout.geometry else [self.layout.x, self.layout.y]
        return all(name in self.columns for name in named)


def layer_names(path: Path) -> list[str | None]:
    """The sheets that have positions or, failing that, the first."""
    if has_suffix(path, *TEXT_SUFFIXES):
        return [None]
    sheets: list[str | None] = [*sheet_names(path)]
    return [sheet for sheet in sheets if preview(Source(path=path, layer=sheet)).has_positions] or sheets[:1]


def preview(source: Source) -> Table:
    return _load(source.path, source, _PREVIEW_ROWS)


def read(path: Path, source: Source) -> Layer:
    table = _load(path, source, None)
    layout, columns = table.layout, table.columns
    if not table.has_positions:
        raise TableLayoutError(
            f"{path.name} has no coordinate columns that MapChat can find among: "
            f"{', '.join(list(columns)[:12])[:300]}. "
            "It needs latitude and longitude, X and Y, or WKT. Addresses have to be geocoded first."
        )
    _drop_rows_that_are_not_data(table)
    if layout.geometry and positions.holds_shapes(columns[layout.geometry]):
        texts = columns.pop(layout.geometry)
        builder = LayerBuilder(path.name, positions.declared_srid(texts), source.crs)
        for part in in_batches(len(texts), BATCH_ROWS):
            builder.add(positions.read_shapes(texts[part]), as_mask(pc.not_equal(texts[part], "")))
    else:
        builder = _points(path, table, source.crs)
    builder.warnings[:0] = table.warnings
    return builder.finish((name, typed(texts, bool(layout.decimal_comma))) for name, texts in columns.items())


def _drop_rows_that_are_not_data(table: Table) -> None:
    """A row of units under the header, and a total at the foot, which would double every sum."""
    columns, position = table.columns, table.columns[str(table.layout.geometry or table.layout.y)]
    start, stop = 0, len(position)
    if stop < 2:
        return
    first, last = ([texts[row].as_py() for texts in columns.values()] for row in (0, -1))
    if re.search(r"(?i)deg|°|^[(\[]", position[0].as_py()) and not re.search(r"\d", "".join(first)):
        start = 1
        table.warnings.append("Skipped a row of units under the header.")
    if any(_TOTAL.fullmatch(cell) for cell in last[:2]) and not position[-1].as_py():
        stop -= 1
        table.warnings.append("Skipped the last row, which holds totals.")
    columns.update({name: texts[start:stop] for name, texts in columns.items()})


def _points(path: Path, table: Table, crs: str | None) -> LayerBuilder:
    layout = table.layout
    if layout.geometry:
        texts = table.columns[layout.geometry]
        x, y = positions.read_pairs(texts)
        table.warnings.append(f"The pair of numbers in {layout.geometry} was read as latitude, then longitude.")
    else:
        texts = table.columns[str(layout.x)]
        x, y = positions.read_axis(texts), positions.read_axis(table.columns[str(layout.y)])
    placed = np.isfinite(x) & np.isfinite(y)
    zeros = (x == 0) & (y == 0)
    others = placed & ~zeros
    if zeros.any() and others.any() and np.hypot(x[others], y[others]).min() > 5:  # 0, 0 stands for "unknown"
        placed = others
    in_degrees = bool(layout.geometry) or positions.names_degrees(str(layout.x))
    builder = LayerBuilder(path.name, WGS84 if in_degrees else None, crs)
    given = as_mask(pc.match_substring_regex(texts, r"[1-9]")) | placed
    for part in in_batches(len(x), BATCH_ROWS):
        points = np.full(part.stop - part.start, None, object)
        points[placed[part]] = shapely.points(x[part][placed[part]], y[part][placed[part]])
        builder.add(points, given[part])
    return builder


def _load(path: Path, source: Source, most_rows: int | None) -> Table:
    layout, warnings = source.table, list[str]()
    if has_suffix(path, *TEXT_SUFFIXES):
        layout, warnings = guess_text_layout(path, layout)
        rows = text_rows(path, layout)
    else:
        rows = sheet_rows(path, source.layer)
    first = list(islice(rows, max(_HEADER_SEARCH_ROWS, layout.header_row or 0)))
    header_row = _header_row(first) if layout.header_row is None else min(layout.header_row, len(first))
    header = [" ".join(cell.split()) for cell in first[header_row - 1]] if header_row else []
    if titles := sum(1 for row in first[: max(header_row - 1, 0)] if _filled(row)):
        warnings.append(f"Skipped {counted(titles, 'row')} above the header.")
    table = Table({}, layout.model_copy(update={"header_row": header_row}), warnings)
    _fill(table, path, header, islice(chain(first[header_row:], rows), most_rows))
    _guess_columns(table)
    return table


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _header_row(rows: list[list[str]]) -> int:
    """The first row that names two coordinates or, failing that, is about as full as the fullest."""
    fullest = max(map(_filled, rows), default=0)
    for number, row in enumerate(rows, 1):
        if sum(map(positions.names_a_position, row)) >= 2 and _filled(row) > fullest / 2:
            return number
    for number, row in enumerate(rows, 1):
        if _filled(row) >= max(1, fullest * 0.6):
            is_data = any(
                re.fullmatch(r"[+-]?\d+[.,]\d+|(?i:point|multi\w+|polygon) ?\(.*", cell.strip()) for cell in row
            )
            return 0 if is_data and number == 1 else number
    return 0


def _fill(table: Table, path: Path, header: list[str], rows: Iterator[list[str]]) -> None:
    chunks: list[list[pa.Array]] = [[] for _ in header]
    count = 0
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


def _guess_columns(table: Table) -> None:
    layout, columns = table.layout, table.columns
    guesses: dict[str, object] = {}
    if not (layout.geometry or (layout.x and layout.y)):
        shapes = [name for name, texts in columns.items() if positions.holds_shapes(texts)]
        outlines = [name for name in shapes if not positions.holds_only_points(columns[name])]
        pairs = positions.axis_pairs(columns)
        degrees = [pair for pair in pairs if positions.names_degrees(pair[0])]
        cells = [] if degrees or shapes else [name for name, texts in columns.items() if positions.holds_pairs(texts)]
        if outlines or (not degrees and (shapes or cells)):
            guesses["geometry"] = (outlines or shapes or cells)[0]
        elif pairs:
            guesses["x"], guesses["y"] = pairs[0]
            if len(degrees) > 1:
                table.warnings.append(f"Several columns hold coordinates; {' and '.join(pairs[0])} were used.")
    if layout.decimal_comma is None:
        # The coordinates are surely decimals, so they speak for the file.
        axis = guesses.get("y", layout.y)
        witnesses = [columns[str(axis)]] if axis in columns else []
        evidence = sum(map(decimal_comma_evidence, witnesses)) or sum(
            map(decimal_comma_evidence, columns.values() if layout.separator != "," else [])
        )
        guesses["decimal_comma"] = evidence > 0
    table.layout = layout.model_copy(update=guesses)
