"""A whole result as a layer, to be written to a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import ResultColumn, feature_columns, is_label, shown_columns
from mapchat.engine.result import Result
from mapchat.engine.vectors import Stored, decoded, face_of
from mapchat.formats.export import export_features
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.text import unused_name
from mapchat.plan.subject import before_summary
from mapchat.project.features import MAX_LISTED

_LARGEST_EXACT = 2.0**53


def export_result(result: Result, path: Path) -> None:
    """Every row, with its shape if it has one. The suffix picks the format."""
    layer = result_layer(result)
    export_features({path.stem: (layer, np.arange(len(layer)))}, path)


def result_layer(result: Result) -> Layer:
    """A feature keeps its fields, unless the plan selects some. A computed column has its unit in its name."""
    frame, columns = result.frame, dict[str, Column]()
    for name, column in _columns(result):
        unit = "" if column.field and column.field.stored else column.type.unit
        title = unused_name(f"{name} ({unit})" if unit else name, columns)
        columns[title] = replace(Column.of(title, _array(column)), written=_written(column))
    side = frame.side
    return Layer(side.shapes.take(side.rows), columns, is_table=frame.geometry is None)


def _columns(result: Result) -> list[tuple[str, ResultColumn]]:
    frame = result.frame
    if not result.lists_features:
        shown = result.columns if frame.size <= MAX_LISTED else shown_columns(result.plan, frame)
        return [(column.title, column) for column in shown]
    rows = before_summary(result.plan)
    kept = [
        ResultColumn(name, field.type, "asked", frame.columns[name], None, field)
        for name, field in rows.schema.fields.items()
    ]
    kept = [column for column in kept if column.field and column.field.stored]
    has_label = any(is_label(column, frame) for column in kept)
    added = feature_columns(rows, frame, replace(result.context, caveats=Caveats()))
    added = [
        column
        for column in added
        if not (column.field and column.field.stored) and not (column.role == "label" and has_label)
    ]
    leading = [column for column in added if column.role in ("label", "layer")]
    return [(column.title, column) for column in (*leading, *kept, *added[len(leading) :])]


def _written(column: ResultColumn) -> pa.Array | None:
    """The text of a layer's own times, with their offsets."""
    store, rows = column.values.store, column.values.rows
    written = store.column.written if isinstance(store, Stored) else None
    return None if written is None else written.take(pa.array(rows, mask=rows < 0))


def _array(column: ResultColumn) -> pa.Array:
    """A layer's own field goes out as it came in."""
    values, kind = column.values, column.type
    if isinstance(values.store, Stored):
        return values.store.column.array.take(pa.array(values.rows, mask=values.rows < 0))
    array = decoded(values.read(face_of(kind)))
    if kind.base not in ("number", "date"):
        return array
    if kind.base == "date":
        return pc.round(array).cast(pa.int64()).cast(pa.timestamp("s"))
    is_whole = pc.all(pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), _LARGEST_EXACT))).as_py()
    return array.cast(pa.int64()) if is_whole else array
