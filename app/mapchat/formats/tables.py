"""Reads a CSV file or a sheet that has coordinates or WKT."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.errors import TableLayoutError
from mapchat.formats import table_positions as positions
from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.source import Source, has_suffix
from mapchat.formats.table_cells import typed
from mapchat.formats.table_layout import Table, load_table
from mapchat.formats.table_rows import (
    TEXT_SUFFIXES,
    sheet_names,
)
from mapchat.geo.column import as_mask
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import in_batches

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totaal|totale):?")
_PREVIEW_ROWS = 200


def layer_names(path: Path) -> list[str | None]:
    """The sheets that have positions or, failing that, the first."""
    if has_suffix(path, *TEXT_SUFFIXES):
        return [None]
    sheets: list[str | None] = [*sheet_names(path)]
    return [sheet for sheet in sheets if preview(Source(path=path, layer=sheet)).has_positions] or sheets[:1]


def preview(source: Source) -> Table:
    return load_table(source.path, source, _PREVIEW_ROWS)


def read(path: Path, source: Source) -> Layer:
    table = load_table(path, source, None)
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
