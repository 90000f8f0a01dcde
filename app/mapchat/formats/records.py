"""Places rows that have no geometry of their own, by the fields that say where each is."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely

from mapchat.errors import MissingCrsError
from mapchat.formats import table_positions as positions
from mapchat.formats.builder import Fields, LayerBuilder, build_table
from mapchat.formats.crs import WGS84
from mapchat.formats.nested import with_parts
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.source import TableLayout
from mapchat.formats.table_coordinates import Coordinates, coordinates_of, read_shapes
from mapchat.geo.column import Column, plain_array
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.geo.text import counted, matching
from mapchat.progress import in_batches

Columns = Mapping[str, pa.Array]  # of trimmed text with no nulls

_SAME_PLACE_DEGREES = 0.001
_SAME_REGION_DEGREES = 1
_SAMPLE_ROWS = 2000


def placed_records(name: str, rows: int, fields: Fields, crs: str | None) -> RawLayer:
    """A layer if some fields hold coordinates or shapes, and otherwise a table. `crs` is for those in no known one."""
    fields = list(fields)
    columns = {field.name: _texts(field) for field in with_parts(fields) if _may_hold_positions(field)}
    layout, warnings = positions.guess_positions(columns)
    if not rows or not (layout.geometry or layout.x):
        return build_table(name, rows, fields)
    try:
        return placed(name, columns, layout, fields, crs, warnings)
    except MissingCrsError:
        if str(layout.x).lower() != "x":
            raise
        return build_table(name, rows, fields, remedy="If they are positions, name their system with --crs.")


def _may_hold_positions(field: RawField) -> bool:
    sample = field.cells[: 50 * _SAMPLE_ROWS].drop_null()[:_SAMPLE_ROWS]
    if positions.is_about_position(field.name) or not len(sample):
        return positions.is_about_position(field.name)
    texts = _texts(replace(field, cells=sample))
    return positions.holds_shapes(texts) or (not pa.types.is_nested(sample.type) and positions.holds_pairs(texts))


def _texts(field: RawField) -> pa.Array:
    array = plain_array(field.cells)
    if pa.types.is_binary(array.type) or pa.types.is_large_binary(array.type):
        return pa.array([(cell or b"").hex() for cell in array.to_pylist()], pa.large_string())
    column = Column.of(field.name, array)
    texts = array.cast(pa.string()) if column.type in ("number", "integer") else None
    if texts is None:
        texts = pa.concat_arrays([column.texts, pa.array([""], column.texts.type)]).take(column.codes)
    return texts.fill_null("")


def placed(
    name: str, columns: Columns, layout: TableLayout, fields: list[RawField], crs: str | None, warnings: list[str]
) -> RawLayer:
    """The table as a layer with the positions that `layout` names. A field of shapes is not kept as a field."""
    if layout.geometry and positions.holds_shapes(texts := columns[layout.geometry]):
        builder, used = LayerBuilder(name, positions.declared_crs(texts), crs), [layout.geometry]
        for part in in_batches(len(texts), BATCH_ROWS):
            builder.add(read_shapes(texts[part]), matching(texts[part], r"\d|\("))
        fields = [field for field in fields if field.name != layout.geometry]
    else:
        found = coordinates_of(columns, layout)
        for other in positions.point_layouts(columns) if found.in_degrees and not found.placed.all() else ():
            found = _filled_from(found, coordinates_of(columns, other))
        builder, used = LayerBuilder(name, WGS84 if found.in_degrees else None, crs), found.fields
        builder.warnings += found.warnings
        axes = {name: positions.has_decimal_commas(columns[name]) for name in (layout.x, layout.y) if name in used}
        fields = [replace(field, decimal_comma=axes.get(field.name)) for field in fields]
        for part in in_batches(len(found.x), BATCH_ROWS):
            points = shapely.points(found.x[part], found.y[part])
            points[~np.isfinite(found.x[part] + found.y[part])] = None
            builder.add(points, found.given[part])
    builder.warnings[:0] = warnings
    return builder.finish(fields, tuple(used))


def _filled_from(first: Coordinates, other: Coordinates) -> Coordinates:
    """`first` with its gaps filled from `other`, if the two agree: a drop-off must not stand in for a pick-up."""
    gaps, both = ~first.placed & other.placed, first.placed & other.placed
    if not (other.in_degrees and gaps.any() and first.placed.any()):
        return first
    if both.any():
        agree = np.quantile(np.hypot(first.x - other.x, first.y - other.y)[both], 0.9) < _SAME_PLACE_DEGREES
    else:
        (x, y), (u, v) = (np.median([each.x[each.placed], each.y[each.placed]], axis=1) for each in (first, other))
        agree = np.hypot(x - u, y - v) < _SAME_REGION_DEGREES
    if not agree:
        return first
    lacking, taken = " and ".join(first.fields), " and ".join(other.fields)
    note = f"{counted(int(gaps.sum()), 'row')} with no {lacking} took the position in {taken}."
    x, y = np.where(gaps, other.x, first.x), np.where(gaps, other.y, first.y)
    return Coordinates(x, y, first.given | gaps, True, [*first.fields, *other.fields], [*first.warnings, note])
