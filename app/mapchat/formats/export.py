"""Writes features, or the rows of a table, as GeoPackage, GeoJSON, CSV or xlsx."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.errors import InputError, StorageError
from mapchat.formats.sheet_export import sheet_records, write_sheet
from mapchat.formats.source import has_suffix
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell, Column, plain_array
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.geo.text import unused_name
from mapchat.progress import in_batches
from mapchat.storage import replacing

Parts = Mapping[str, tuple[Layer, Ints]]  # the rows to write, by layer name
# GDAL then leaves out "crs" and turns outer rings anticlockwise. Alone, it would also round to 7 decimals.
_STANDARD_GEOJSON = {"RFC7946": "YES", "COORDINATE_PRECISION": "15"}
_TEXT_OF_TIMES = {"GDAL:OGR:type": "DateTime"}
_SUFFIXES = (".gpkg", ".geojson", ".csv", ".xlsx")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_suffix(path: Path, *others: str) -> None:
    """`others` are those that the caller writes itself, for the message."""
    if not has_suffix(path, *_SUFFIXES):
        *first, last = (*_SUFFIXES, *others)
        raise InputError(f"Cannot export as {path.name}. End the name in {', '.join(first)} or {last}.")


def fetched(parts: Parts) -> Parts:
    """With the rows of a layer that stays on its server brought here, and numbered from 0."""
    return {
        name: (data.take(rows), np.arange(len(rows))) if data.on_server else (data, rows)
        for name, (data, rows) in parts.items()
    }


def export_features(parts: Parts, path: Path) -> None:
    """The suffix picks the format. GeoPackage keeps layers apart; the others add a `layer` field."""
    check_suffix(path)
    parts = fetched(parts)
    if has_suffix(path, ".csv", ".xlsx"):
        (export_rows if has_suffix(path, ".csv") else write_sheet)(
            _lines(parts, for_sheet=has_suffix(path, ".xlsx")), path
        )
        return
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    is_package = has_suffix(path, ".gpkg")
    tables = {name: _table(layer, rows, is_package=is_package) for name, (layer, rows) in parts.items()}
    if has_suffix(path, ".geojson") and len(tables) > 1:
        tables = {path.stem: _merged(tables)}
    with replacing(path) as draft:
        written: list[str] = []
        for name, table in tables.items():
            written.append(_table_name(name, written) if is_package else name)
            # A field named fid would be taken for the GeoPackage's own key.
            taken = [field.lower() for field in table.column_names[:-1]]
            keys = {"FID": unused_name("fid", taken), "GEOMETRY_NAME": unused_name("geom", taken)}
            plain = is_package and parts[name][0].is_table
            geometry = {"geometry_name": table.column_names[-1], "geometry_type": "Unknown", "crs": "EPSG:4326"}
            try:
                pyogrio.write_arrow(
                    table.drop_columns(table.column_names[-1]) if plain else table,
                    draft,
                    layer=written[-1],
                    **({} if plain else geometry),
                    layer_options=keys if is_package else _STANDARD_GEOJSON,
                )
            except (DataSourceError, DataLayerError) as error:
                raise StorageError(f"Cannot write {path}: {error}") from error


def export_rows(rows: Iterable[Sequence[Cell]], path: Path) -> None:
    """Writes the rows as CSV, with the byte order mark that spreadsheets need to see UTF-8."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([spreadsheet_safe(cell) for cell in row] for row in rows)


def spreadsheet_safe(cell: Cell) -> Cell:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(cell, str) or not (cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)):
        return cell
    return cell if cell[1:].replace(".", "", 1).isdigit() and cell[0] == "-" else f"'{cell}"


def _table_name(name: str, taken: list[str]) -> str:
    """GeoPackage refuses a name that starts with punctuation or with its own prefixes, and ignores case."""
    plain = re.sub(r"(?i)^(?=\W|gpkg|sqlite_|rtree_|$)", "layer ", name)
    return plain + unused_name(plain.lower(), map(str.lower, taken)).removeprefix(plain.lower())


def _table(layer: Layer, rows: Ints, *, is_package: bool) -> pa.Table:
    arrays: dict[str, pa.Array] = {}
    for name, column in layer.columns.items():
        clashes = name.lower() in map(str.lower, arrays)  # SQLite's names ignore case
        arrays[f"{name}_{len(arrays)}" if clashes else name] = _array(column, rows)
    geometry = unused_name("wkb_geometry", arrays)
    table = pa.table(arrays | {geometry: layer.shapes.wkb.take(rows).cast(pa.binary())})
    times = [column.written is not None and is_package for column in layer.columns.values()]
    fields = zip(table.schema, [*times, False], strict=True)
    return table.cast(pa.schema(field.with_metadata(_TEXT_OF_TIMES) if is_time else field for field, is_time in fields))


def _array(column: Column, rows: Ints) -> pa.Array:
    """Times go out with the offsets that they came with, and dates with no time of day."""
    array = plain_array((column.array if column.written is None else column.written).take(rows))
    if (
        pa.types.is_timestamp(array.type)
        and pc.all(pc.equal(pc.floor_temporal(column.array, unit="day"), column.array)).as_py()
    ):
        return array.cast(pa.date32())
    return array


def _merged(tables: Mapping[str, pa.Table]) -> pa.Table:
    """One table, in which a field that has different types in different layers is text."""
    types: dict[str, set[pa.DataType]] = {}
    for table in tables.values():
        for field in list(table.schema)[:-1]:
            types.setdefault(field.name, set()).add(field.type)
    pieces = []
    for name, table in tables.items():
        arrays = {unused_name("layer", types): pa.repeat(name, len(table))}
        for field, found in types.items():
            kind = next(iter(found)) if len(found) == 1 else pa.string()
            arrays[field] = table[field].cast(kind) if field in table.column_names[:-1] else pa.nulls(len(table), kind)
        pieces.append(pa.table(arrays | {unused_name("wkb_geometry", types): table.columns[-1]}))
    return pa.concat_tables(pieces)


def _records(layer: Layer, rows: Ints) -> list[dict[str, Cell]]:
    records = layer.properties(rows)
    for name, column in layer.columns.items():
        if column.written is not None:
            for record, text in zip(records, column.written.take(rows).to_pylist(), strict=True):
                record[name] = text
    return records


def _lines(parts: Parts, *, for_sheet: bool) -> Iterable[Sequence[Any]]:
    """A header, and then the rows. A sheet's cell is too short for an outline, so it gets only points."""
    fields = list(dict.fromkeys(name for layer, _ in parts.values() for name in layer.columns))
    points = all(layer.shapes.single_points for layer, _ in parts.values())
    lead = [unused_name("layer", fields)] * (len(parts) > 1)
    position = [unused_name(name, fields) for name in (("longitude", "latitude") if points else ("WKT",))]
    if all(layer.is_table for layer, _ in parts.values()) or (for_sheet and not points):
        position = []
    yield [*lead, *fields, *position]
    for name, (layer, rows) in parts.items():
        for part in in_batches(len(rows), BATCH_ROWS):
            records = (sheet_records if for_sheet else _records)(layer, rows[part])
            for cells, shape in zip(records, layer.shapes.geometries(rows[part]), strict=True):
                where = (
                    [] if shape is None or not position else shape.bounds[:2] if points else [shapely.to_wkt(shape, -1)]
                )
                yield [*[name] * len(lead), *map(cells.get, fields), *where]
