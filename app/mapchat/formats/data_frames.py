"""A layer from a pandas DataFrame or GeoDataFrame, and rows of layers as one. Importing this loads GeoPandas."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.export import Parts, fetched
from mapchat.formats.field_types import typed_layer
from mapchat.formats.raw import RawField
from mapchat.formats.records import placed_records
from mapchat.formats.source import Source
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column, plain_array
from mapchat.geo.layer import Layer
from mapchat.geo.text import unused_name


def read_frame(name: str, frame: pd.DataFrame, crs: str | None = None) -> tuple[Source, Layer]:
    """A copy of the frame as a layer, and a source with no path. `crs` is for a frame that has none.

    A frame with no geometry is placed by its columns of coordinates, as a CSV file is; without those it is a table.
    """
    shapes = _shapes_of(frame)
    names, arrays = [], []
    for title, cells in _columns_of(frame):
        names.append(title)
        arrays.append(_array(cells))
    wkb = [] if shapes is None else [pa.array(shapely.to_wkb(shapes.to_numpy()), pa.large_binary())]
    table, digest = _copied(pa.table([*arrays, *wkb], [*names, *[""] * len(wkb)]))
    fields = [RawField(title, table.column(at)) for at, title in enumerate(names)]
    if shapes is None:
        raw = placed_records(name, len(frame), fields, crs)
    else:
        builder = LayerBuilder(name, shapes.crs.to_wkt() if shapes.crs else None, crs)
        builder.add_all_wkb(table.column(len(names)).combine_chunks())
        raw = builder.finish(fields)
    return Source(path=Path(), layer=name), typed_layer(raw, Source(path=Path(name))).with_fingerprint(digest, None)


def _shapes_of(frame: pd.DataFrame) -> geopandas.GeoSeries | None:
    """Its active geometry or, if a merge or a selection has lost that, its first column of shapes."""
    found = {title: cells for title, cells in frame.items() if cells.dtype == "geometry"}
    active = frame.active_geometry_name if isinstance(frame, geopandas.GeoDataFrame) else None
    return geopandas.GeoSeries(found.get(active, next(iter(found.values())))) if found else None


def _columns_of(frame: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """An index counts as a column if it has a name, or is not numbers. Shapes are left out."""
    for level, title in enumerate(frame.index.names):
        cells = frame.index.get_level_values(level)
        if title not in frame.columns and (title is not None or not pd.api.types.is_numeric_dtype(cells)):
            yield "index" if title is None else str(title), cells.to_series()
    for title, cells in frame.items():
        if cells.dtype != "geometry":
            yield " ".join(map(str, title)).strip() if isinstance(title, tuple) else str(title), cells


def _array(cells: pd.Series) -> pa.Array | pa.ChunkedArray:
    """A column that Arrow has no plain type for, such as numbers mixed with words, becomes text."""
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    try:
        array = pa.array(cells, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.BaseExtensionType):  # periods and intervals
            return array
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        pass
    texts = [str(cell).encode(errors="replace").decode() for cell in cells]
    return pa.array(texts, pa.large_string(), mask=cells.isna().to_numpy())


def _copied(table: pa.Table) -> tuple[pa.Table, str]:
    """The table in memory of its own, so that changing the frame later does not change the layer; and its digest."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    content = sink.getvalue()
    return pa.ipc.open_stream(content).read_all(), hashlib.blake2b(content, digest_size=8).hexdigest()


def frame_of(parts: Parts, *, with_shapes: bool) -> pd.DataFrame:
    """The rows' fields, and their `layer` if there are several. With shapes it is a GeoDataFrame in WGS 84."""
    parts = fetched(parts)
    pieces = [
        pd.DataFrame({title: _series(column, rows) for title, column in layer.columns.items()}, range(len(rows)))
        for layer, rows in parts.values()
    ]
    frame = pd.concat(pieces, ignore_index=True)
    if len(parts) > 1:
        frame.insert(0, unused_name("layer", frame.columns), np.repeat(list(parts), list(map(len, pieces))))
    if not with_shapes:
        return frame
    title = unused_name("geometry", frame.columns)
    shapes = np.concatenate([layer.shapes.geometries(rows) for layer, rows in parts.values()])
    return geopandas.GeoDataFrame(frame.assign(**{title: shapes}), geometry=title, crs=WGS84)


def _series(column: Column, rows: Ints) -> pd.Series:
    """Whole numbers with gaps stay whole, since floats would merge long identifiers."""
    array = plain_array(column.array.take(rows))
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return array.to_pandas(types_mapper=nullable.get if array.null_count else None)
