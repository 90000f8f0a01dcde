"""A whole result as a layer, for the map or for a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import ResultColumn, feature_columns, is_label, shown_columns
from mapchat.engine.result import Result
from mapchat.engine.vectors import Served, Stored, Vector, decoded, face_of, store_of, taken
from mapchat.formats.export import export_features
from mapchat.geo.column import Column
from mapchat.geo.field_values import FieldFormat
from mapchat.geo.layer import Layer
from mapchat.geo.text import unused_name
from mapchat.plan.subject import before_summary
from mapchat.plan.units import UNITS, with_unit
from mapchat.project.features import MAX_LISTED

_LARGEST_EXACT = 2.0**53


def export_result(result: Result, path: Path) -> None:
    """Every row, with its shape if it has one. The suffix picks the format."""
    layer = result_layer(result)
    export_features({path.stem: (layer, np.arange(len(layer)))}, path)


def result_layer(result: Result, *, for_map: bool = False) -> Layer:
    """A feature keeps its fields, unless the plan selects some. A computed column has its unit in its name.

    `for_map` keeps a feature's fields in any case, and gives figures in the asker's units.
    """
    if result.lists_features:
        result.features.in_full()
    frame, columns = result.frame, dict[str, Column]()
    figures: list[tuple[bool, bool, str]] = []
    for column in _columns(result, for_map=for_map):
        unit, size = (None, 1.0) if column.field and column.field.stored else _unit(result, column, asked=for_map)
        title = unused_name(with_unit(column.title, unit), columns)
        columns[title] = _column(column, size).renamed(title, unit)
        if (
            column.type.base == "number"
            and column.role in ("asked", "figure")
            and (column.value or (column.field and column.field.shown))
        ):
            figures.append((column.role == "asked", not (column.field and column.field.stored), title))
    # The last that was asked for and worked out, though a join may have put others after it.
    side, figure = frame.side, max(reversed(figures), key=lambda each: each[:2], default=(False, False, None))[2]
    return Layer(
        side.shapes.take(side.rows),
        columns,
        None if frame.geometry is None else "EPSG:4326",
        is_table=frame.geometry is None,
        figure=figure,
    )


def _unit(result: Result, column: ResultColumn, *, asked: bool) -> tuple[str | None, float]:
    """The column's unit, and how many of the result's own units that is."""
    unit = column.type.unit
    if not asked or unit is None:
        return unit, 1
    base = unit.removeprefix("per ") if unit == "per m2" else unit
    wanted = next((name for name in (*result.units, *["km2"] * (base == "m2")) if UNITS[name].base == base), None)
    if wanted is None:
        return unit, 1
    return (f"per {wanted}", 1 / UNITS[wanted].size) if base != unit else (wanted, UNITS[wanted].size)


def _columns(result: Result, *, for_map: bool) -> list[ResultColumn]:
    frame = result.frame
    if not result.lists_features:
        return result.columns if frame.size <= MAX_LISTED else shown_columns(result.plan, frame)
    rows = before_summary(result.plan)
    kept = [
        ResultColumn(name, field.type, "asked", frame.columns[name], None, field)
        for name, field in rows.schema.fields.items()
        if field.stored
    ]
    if for_map and frame.features and len(frame.features.layers) == 1:
        data = frame.features.layers[0].data
        own = (field for name, field in rows.source.schema.fields.items() if name not in rows.schema.fields)
        kept += [
            ResultColumn(
                field.name, field.type, "asked", Vector(store_of(data, field.name), frame.features.numbers), None, field
            )
            for field in own
            if field.stored
        ]
    has_label = any(is_label(column, frame) for column in kept)
    added = feature_columns(rows, frame, replace(result.context, caveats=Caveats()))
    added = [
        column
        for column in added
        if not (column.field and column.field.stored) and not (column.role == "label" and has_label)
    ]
    leading = [column for column in added if column.role in ("label", "layer")]
    if for_map:  # what was worked out is what the layer is for, so it comes straight after the name
        names = [column for column in kept if is_label(column, frame)]
        return [*leading, *names, *added[len(leading) :], *(column for column in kept if column not in names)]
    return [*leading, *kept, *added[len(leading) :]]


def _column(column: ResultColumn, size: float) -> Column:
    """A layer's own field goes out as it came in."""
    values, kind = column.values, column.type
    if isinstance(values.store, Stored):
        return values.store.column.take(values.rows)
    if isinstance(values.store, Served):
        stored, places = values.store.data.column_at(values.store.name, values.rows[values.rows >= 0])
        return stored.take(taken(places, np.where(values.rows >= 0, np.cumsum(values.rows >= 0) - 1, -1)))
    array = decoded(values.read(face_of(kind)))
    if kind.base == "date":
        return Column.of(column.title, pc.round(array).cast(pa.int64()).cast(pa.timestamp("s")))
    if kind.base != "number":
        return replace(Column.of(column.title, array), format=FieldFormat(type="text" if kind.period else None))
    array = pc.divide(array, size) if size != 1 else array
    is_whole = pc.all(pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), _LARGEST_EXACT))).as_py()
    computed = Column.of(column.title, array.cast(pa.int64()) if is_whole else array)
    return replace(computed, format=FieldFormat(type="number", no_data=()), is_computed=column.role != "key")
