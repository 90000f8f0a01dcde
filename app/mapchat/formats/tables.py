"""Reads a CSV file or a sheet: as a layer if it has coordinates or WKT, and otherwise as a table."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.errors import SourceError, TableLayoutError
from mapchat.formats import plain_tables
from mapchat.formats import table_positions as positions
from mapchat.formats.builder import LayerBuilder, build_table
from mapchat.formats.crs import WGS84
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.source import NO_POSITIONS, Contents, Source, has_suffix
from mapchat.formats.table_cells import typed
from mapchat.formats.table_layout import Table, load_table
from mapchat.formats.table_rows import (
    TEXT_SUFFIXES,
    sheet_names,
)
from mapchat.geo.column import as_mask
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import in_batches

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
    layout, columns = table.layout, table.columns
    if not table.has_positions:
        return _plain_table(path, table)
    _drop_rows_that_are_not_data(table)
    if layout.geometry and positions.holds_shapes(columns[layout.geometry]):
        texts = columns.pop(layout.geometry)
        builder = LayerBuilder(path.name, positions.declared_srid(texts), source.crs)
        for part in in_batches(len(texts), BATCH_ROWS):
            builder.add(positions.read_shapes(texts[part]), as_mask(pc.not_equal(texts[part], "")))
    else:
        builder = _points(path, table, source.crs)
    builder.warnings[:0] = table.warnings
    used = [layout.geometry] if layout.geometry else [layout.x, layout.y]
    return builder.finish(_typed_fields(table), tuple(name for name in used if name and name in columns))


def _typed_fields(table: Table, rows: slice = slice(None)) -> Iterator[RawField]:
    return (
        RawField(name, typed(texts[rows], bool(table.layout.decimal_comma))) for name, texts in table.columns.items()
    )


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
    rows, skipped = plain_tables.data_rows(list(table.columns.values()), bool(table.layout.decimal_comma))
    if not table.layout.header_row:
        skipped.append("The first row was read as data, so the columns are numbered.")
    return build_table(
        path.name,
        rows.stop - rows.start,
        _typed_fields(table, rows),
        [*table.warnings, *skipped],
        remedy=None if table.layout.geometry == NO_POSITIONS else _PICK_COLUMNS,
    )


def _drop_rows_that_are_not_data(table: Table) -> None:
    """A row of units under the header, and a total at the foot, which would double every sum."""
    columns, position = table.columns, table.columns[str(table.layout.geometry or table.layout.y)]
    start, stop = 0, len(position)
    if stop < 2:
        return
    first, last = ([texts[row].as_py() for texts in columns.values()] for row in (0, -1))
    if _gives_units("".join(first), position[0].as_py()):
        start = 1
        table.warnings.append("Skipped a row of units under the header.")
    if any(_TOTAL.fullmatch(cell) for cell in last[:2]) and _ends_without_a_position(position):
        stop -= 1
        table.warnings.append("Skipped the last row, which holds totals.")
    columns.update({name: texts[start:stop] for name, texts in columns.items()})


def _gives_units(row: str, position: str) -> bool:
    """It has a unit where the position should be, or nothing but dashes."""
    return not re.search(r"\d" if re.search(r"(?i)deg|°|^[(\[]", position) else r"\w", row)


def _ends_without_a_position(position: pa.Array) -> bool:
    """A feature may be called Total. A spreadsheet's total leaves the position empty, or adds that up too."""
    if not position[-1].as_py():
        return True
    numbers = positions.read_axis(position)
    return len(numbers) > 2 and bool(np.isclose(numbers[-1], np.nansum(numbers[:-1]), rtol=1e-4))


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
