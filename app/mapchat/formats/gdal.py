"""Reads the formats that GDAL knows, in batches."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyogrio
import pyogrio.raw
import shapely

from mapchat.errors import SourceError
from mapchat.formats import databases
from mapchat.formats.builder import CURVES_WARNING, LayerBuilder, build_table
from mapchat.formats.gdal_datasets import GDAL_ERRORS, Dataset, opened
from mapchat.formats.gdal_fields import AS_BYTES, domain_names, raw_field
from mapchat.formats.keys import ROW_NUMBER_NAMES, with_key
from mapchat.formats.kml_descriptions import described_fields
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.shapefile import with_long_integers
from mapchat.formats.sniffing import head
from mapchat.formats.source import MAX_FEATURES, Contents, Source, check_limit, has_suffix
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import checkpoint

_DATABASES = (".gpkg", ".gdb")
_GML = (".gml", ".xml")
_GPX_VERTEX_VIEWS = ("track_points", "route_points")
_BOOKKEEPING = re.compile(
    r"(?i)layer_styles|qgis_projects|ogr_empty_table|(gpkg|gpkgext|nga|rtree|sqlite|gdb|fras)_.*|.*__attach"
)
_KML_DISPLAY_FIELDS = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")
_GML_COORDINATES = ("lowerCorner", "upperCorner", "pos", "posList")
_DXF_DISPLAY_FIELDS = ("PaperSpace", "SubClasses")
_DXF_IN_UTF8 = re.compile(rb"\$ACADVER\s+1\s+AC10(2[1-9]|[3-9])")  # since AutoCAD 2007, whatever page it names


def contents(path: Path) -> Contents:
    """The layers that have features and geometry, and a database's attribute tables that have rows."""
    if has_suffix(path, ".dbf"):
        return Contents([], [None])
    if has_suffix(path, ".shp", ".fgb"):
        return Contents([None])
    with opened(path) as dataset:
        if has_suffix(path, ".tab", ".mif", ".dxf"):
            return Contents([None])
        listed = pyogrio.list_layers(dataset.name)
        names = [name for name, geometry in listed if geometry]
        if has_suffix(path, ".gpx"):
            names = [name for name in names if name not in _GPX_VERTEX_VIEWS]
        filled = [name for name in names if pyogrio.read_info(dataset.name, name, force_feature_count=True)["features"]]
        plain = [name for name, geometry in listed if not geometry and has_suffix(path, *_DATABASES, *_GML)]
        return Contents(filled or names[:1], [name for name in plain if _is_data_table(dataset, name)])


def _is_data_table(dataset: Dataset, name: str) -> bool:
    if _BOOKKEEPING.fullmatch(name):
        return False
    try:
        about = pyogrio.read_info(dataset.name, name, force_feature_count=True)
    except GDAL_ERRORS:  # a broken view must not keep the file's layers from opening
        return False
    return bool(about["features"] > 0 and len(about["fields"]))


def read(path: Path, source: Source) -> RawLayer:
    with opened(path) as dataset:
        options: dict[str, Any] = {"layer": source.layer}
        if dataset.encoding:
            options["encoding"] = AS_BYTES
        if has_suffix(path, ".dxf"):
            options |= _drawing_options(path, dataset)
        try:
            return _read(path, dataset, source, options, linear=None)
        except NotImplementedError:  # shapely has no curves, and only this slower call makes lines of them
            linear = pyogrio.raw.read(dataset.name, columns=[], force_2d=True, **options)[2]
            dataset.warnings.append(CURVES_WARNING)
            return _read(path, dataset, source, options, linear=pa.array(linear, pa.binary()))


def _drawing_options(path: Path, dataset: Dataset) -> dict[str, str]:
    """Model space only. CAD has no polygons, so closed outlines are taken for them unless there are open lines too."""
    options = {"where": "PaperSpace IS NULL OR PaperSpace = 0"}
    options |= {"ENCODING": "UTF-8"} if _DXF_IN_UTF8.search(head(path)) else {}
    closed = options | {"CLOSED_LINE_AS_POLYGON": "YES"}
    with pyogrio.open_arrow(dataset.name, batch_size=BATCH_ROWS, use_pyarrow=True, **closed) as (_, reader):
        for batch in reader:
            checkpoint()
            shapes = shapely.from_wkb(batch.column(batch.num_columns - 1).to_pylist(), on_invalid="ignore")
            if (shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING).any():
                return options
    return closed


def _read(path: Path, dataset: Dataset, source: Source, options: dict[str, Any], linear: pa.Array | None) -> RawLayer:
    about: dict[str, Any] = {"features": 0}
    # Counting is free in an indexed format, and a second pass over the file in the others.
    if has_suffix(path, ".shp", ".dbf", ".fgb", ".tab", *_DATABASES):
        about = pyogrio.read_info(dataset.name, **options)
    total, has_key = about["features"], has_suffix(path, *_DATABASES) and bool(about["fid_column"])
    check_limit(path.name, total, MAX_FEATURES, "features")
    streaming = {"batch_size": BATCH_ROWS, "use_pyarrow": True, "datetime_as_string": True, "return_fids": has_key}
    with pyogrio.open_arrow(dataset.name, **options, **streaming) as (meta, reader):
        schema, geometry = reader.schema, meta["geometry_name"] or "wkb_geometry"
        at = max(schema.get_all_field_indices(geometry), default=None)
        builder = LayerBuilder(path.name, meta["crs"] or dataset.crs, source.crs)
        batches, rows = [], 0
        for batch in reader:
            checkpoint(rows / total if total > 0 else None)
            if at is not None:
                builder.add_wkb(batch.column(at) if linear is None else linear[rows : rows + len(batch)])
            batches.append(batch if at is None else batch.remove_column(at))
            rows += len(batch)
    schema = schema if at is None else schema.remove(at)
    encoding = dataset.encoding
    fields = [
        raw_field(
            column, pa.chunked_array([part.column(i) for part in batches], column.type), encoding, dataset.warnings
        )
        for i, column in enumerate(schema)
    ]
    if has_key:  # GDAL does not count a primary key among the fields
        # A table may have nothing else to be joined on, so its key counts even if it is 1, 2, 3.
        is_needed = at is None and about["fid_column"].lower() not in ROW_NUMBER_NAMES
        fields = fields if is_needed else with_key(fields[0], fields[1:])
    if has_suffix(path, ".gpkg"):
        fields = databases.geopackage_codebook(dataset.name, domain_names(schema)).applied(fields)
    elif has_suffix(path, ".gdb"):
        fields = databases.geodatabase_codebook(dataset.name, about["layer_name"], domain_names(schema)).applied(fields)
    else:
        fields = _own_fields(path, fields, rows)
    if rows < total:
        things = "rows" if at is None else "features"
        dataset.warnings.append(f"The file seems to have {total:,} {things}, but only {rows:,} could be read.")
    if at is not None:
        builder.warnings[:0] = dataset.warnings
        return builder.finish(fields)
    if not fields:
        raise SourceError(f"{path.name} has neither geometry nor fields. Get a new copy.")
    return build_table(path.name, rows, fields, dataset.warnings)


def _own_fields(path: Path, fields: list[RawField], rows: int) -> list[RawField]:
    """What the file holds. Some drivers add every field that their format could have, and others miss some."""
    if has_suffix(path, ".shp", ".dbf"):
        return with_long_integers(path, fields)
    if has_suffix(path, ".fgb", ".tab", ".mif"):
        return fields
    filled = [field for field in fields if field.cells.null_count < rows]
    if has_suffix(path, *_GML):
        # A binary one is a second geometry.
        data = [f for f in filled if not pa.types.is_binary(f.cells.type) and f.name not in _GML_COORDINATES]
        data = [f for f in data if f.name != "gml_id" or f.cells[0].as_py()]
        return [replace(f, untyped=True, iso_dates=True) if pa.types.is_string(f.cells.type) else f for f in data]
    if has_suffix(path, ".dxf"):
        return [field for field in filled if field.name not in _DXF_DISPLAY_FIELDS]
    shown = [field for field in filled if field.name not in _KML_DISPLAY_FIELDS]
    return [*shown, *described_fields(shown)]
