"""Reads the formats that GDAL knows, in batches, and only with the driver that the format calls for."""

import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyogrio
import pyogrio.raw
from pyogrio.errors import DataLayerError, DataSourceError

from mapchat.errors import SourceError
from mapchat.formats.archives import check_archive
from mapchat.formats.builder import LayerBuilder, build_table
from mapchat.formats.json_files import prepare_json
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.shapefile import prepare_dbf, prepare_shapefile
from mapchat.formats.source import MAX_FEATURES, Contents, Source, check_limit, has_suffix
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import checkpoint

JSON_SUFFIXES = (".geojson", ".json", ".geojsonl", ".geojsons", ".geojsonseq", ".jsonl", ".ndjson", ".topojson")
# GDAL picks a driver by content, and some drivers follow addresses, so the content must be what the name says.
_SIGNATURES = {
    ".shp": rb"\x00\x00\x27\x0a",
    ".dbf": rb"(?s)[\x02-\x05\x30-\x32\x43\x83\x8b\xcb\xf5].[\x00-\x1f]{2}.{3}[\x00\x01].{4}\x00\x00",
    ".gpkg": rb"SQLite format 3\x00",
    ".fgb": rb"fgb\x03",
    ".kmz": rb"PK\x03\x04",
    ".kml": rb"(?s)(?!.*(<OGR|_Capabilities|gdal_streamed)).*<(\w+:)?kml[\s>]",
    ".gpx": rb"(?s)(?!.*(<OGR|_Capabilities|gdal_streamed)).*<gpx[\s>]",
}
SUFFIXES = (*JSON_SUFFIXES, *_SIGNATURES, ".gdb")
_ADDRESS_LIKE = re.compile(r"[!?#;]")
_GPX_VERTEX_VIEWS = ("track_points", "route_points")
_BOOKKEEPING = re.compile(
    r"(?i)layer_styles|qgis_projects|ogr_empty_table|(gpkg|gpkgext|nga|rtree|sqlite|gdb|fras)_.*|.*__attach"
)
_ROW_NUMBERS = ("", "fid", "ogc_fid", "objectid", "oid")
_KML_DISPLAY_FIELDS = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")


@dataclass
class _Dataset:
    name: str  # as GDAL is to open it
    warnings: list[str] = field(default_factory=list)
    encoding: str | None = None
    crs: str | None = None  # overrides GDAL's; "" for none
    features: int = 0  # if known without asking GDAL


def contents(path: Path) -> Contents:
    """The layers that have features and geometry, and a database's attribute tables that have rows."""
    if has_suffix(path, ".dbf"):
        return Contents([], [None])
    if has_suffix(path, ".shp", ".fgb"):
        return Contents([None])
    with _opened(path) as dataset:
        if dataset.name.startswith(("GeoJSON", "ESRIJSON")):
            return Contents([None])
        listed = pyogrio.list_layers(dataset.name)
        names = [name for name, geometry in listed if geometry]
        if has_suffix(path, ".gpx"):
            names = [name for name in names if name not in _GPX_VERTEX_VIEWS]
        filled = [name for name in names if pyogrio.read_info(dataset.name, name, force_feature_count=True)["features"]]
        plain = [name for name, geometry in listed if not geometry and has_suffix(path, ".gpkg", ".gdb")]
        return Contents(filled or names[:1], [name for name in plain if _is_data_table(dataset, name)])


def _is_data_table(dataset: _Dataset, name: str) -> bool:
    if _BOOKKEEPING.fullmatch(name):
        return False
    try:
        about = pyogrio.read_info(dataset.name, name, force_feature_count=True)
    except (DataSourceError, DataLayerError):  # a broken view must not keep the file's layers from opening
        return False
    return bool(about["features"] > 0 and len(about["fields"]))


def read(path: Path, source: Source) -> RawLayer:
    with _opened(path) as dataset:
        try:
            return _read(path, dataset, source, linear=None)
        except NotImplementedError:  # shapely has no curves, and only this slower call makes lines of them
            linear = pyogrio.raw.read(dataset.name, source.layer, columns=[], force_2d=True)[2]
            dataset.warnings.append("Curves were turned into short straight edges.")
            return _read(path, dataset, source, linear=pa.array(linear, pa.binary()))


def _read(path: Path, dataset: _Dataset, source: Source, linear: pa.Array | None) -> RawLayer:
    # Counting is free in an indexed format, and a second pass over the file in the others.
    total, has_own_key = dataset.features, False
    if has_suffix(path, ".shp", ".dbf", ".gpkg", ".fgb", ".gdb"):
        about = pyogrio.read_info(dataset.name, source.layer, encoding=dataset.encoding)
        total = about["features"]
        check_limit(path.name, total, MAX_FEATURES, "features")
        # GDAL does not count a primary key among the fields, and a table may have nothing else to be joined on.
        has_own_key = not about["geometry_type"] and about["fid_column"].lower() not in _ROW_NUMBERS
    options = {"layer": source.layer, "encoding": dataset.encoding, "batch_size": BATCH_ROWS, "use_pyarrow": True}
    with pyogrio.open_arrow(dataset.name, return_fids=has_own_key, **options) as (meta, reader):
        geometry = meta["geometry_name"] or "wkb_geometry"
        if geometry not in reader.schema.names:
            return _read_table(path, dataset, reader, total)
        builder = LayerBuilder(path.name, meta["crs"] if dataset.crs is None else dataset.crs, source.crs)
        builder.warnings += dataset.warnings
        at = len(reader.schema.names) - 1 - reader.schema.names[::-1].index(geometry)
        batches, rows = [], 0
        for batch in reader:
            checkpoint(rows / total if total > 0 else None)
            builder.add_wkb(batch.column(at) if linear is None else linear[rows : rows + len(batch)])
            batches.append(batch.remove_column(at))
            rows += len(batch)
        schema = reader.schema.remove(at)
    if rows < total:
        builder.warnings.append(f"The file seems to have {total:,} features, but only {rows:,} could be read.")
    fields = [
        (column.name, pa.chunked_array([batch.column(i) for batch in batches], column.type))
        for i, column in enumerate(schema)
    ]
    if has_suffix(path, ".kml", ".kmz", ".gpx"):  # their drivers add every field that the format could have
        fields = [
            (name, cells) for name, cells in fields if cells.null_count < rows and name not in _KML_DISPLAY_FIELDS
        ]
    return builder.finish(RawField(name, cells) for name, cells in fields)


def _read_table(path: Path, dataset: _Dataset, reader: pa.RecordBatchReader, total: int) -> RawLayer:
    batches, rows = [], 0
    for batch in reader:
        checkpoint(rows / total if total > 0 else None)
        batches.append(batch)
        rows += len(batch)
    table = pa.Table.from_batches(batches, reader.schema)
    if not table.num_columns:
        raise SourceError(f"{path.name} has neither geometry nor fields. Get a new copy.")
    if rows < total:
        dataset.warnings.append(f"The file seems to have {total:,} rows, but only {rows:,} could be read.")
    return build_table(path.name, rows, map(RawField, table.column_names, table.columns), dataset.warnings)


@contextmanager
def _opened(path: Path) -> Iterator[_Dataset]:
    # Should anything still ask for an address, a proxy of no known kind fails before a socket is opened.
    pyogrio.set_gdal_config_options(
        {"GDAL_HTTP_PROXY": "none://none", "CPL_VSIL_CURL_ALLOWED_FILENAME": "none", "OGR_GEOJSON_MAX_OBJ_SIZE": "0"}
    )
    # GDAL's remarks on geometry repeat what the builder reports.
    warnings.filterwarnings("ignore", module=r"pyogrio|mapchat\.formats\.gdal|contextlib")
    with TemporaryDirectory(prefix="mapchat-") as scratch:
        try:
            yield _prepared(path, Path(scratch))
        except (DataSourceError, DataLayerError, pa.ArrowException, NotImplementedError, UnicodeError) as error:
            cause = re.split(r"[;\n]", str(error).replace(str(path), path.name))[0].rstrip(". ")
            raise SourceError(
                f"Cannot read {path.name}: {cause}. It may be damaged or cut short; get a new copy."
            ) from error


def _prepared(path: Path, scratch: Path) -> _Dataset:
    if has_suffix(path, ".gdb"):
        return _Dataset(str(shutil.copytree(path, scratch / "source.gdb") if _ADDRESS_LIKE.search(str(path)) else path))
    if not has_suffix(path, *JSON_SUFFIXES):
        with path.open("rb") as file:
            if not re.match(_SIGNATURES[path.suffix.lower()], file.read(16384)):
                raise SourceError(f"{path.name} is not a {path.suffix} file, whatever its name says. Get a new copy.")
    path = _safely_placed(path, scratch)
    if has_suffix(path, *JSON_SUFFIXES):
        prepared = prepare_json(path, scratch)
        return _Dataset(prepared.name, prepared.warnings, crs=prepared.crs, features=prepared.geometries)
    if has_suffix(path, ".shp"):
        indexed, notes, encoding = prepare_shapefile(path, scratch)
        return _Dataset(str(indexed), notes, _iconv_name(encoding) if encoding else None)
    if has_suffix(path, ".dbf"):
        notes, encoding = prepare_dbf(path)
        return _Dataset(str(path), notes, _iconv_name(encoding))
    if has_suffix(path, ".kmz"):
        check_archive(path)
    return _Dataset(str(path))


def _iconv_name(encoding: str) -> str:
    return encoding.upper().replace("ISO8859", "ISO-8859")


def _safely_placed(path: Path, scratch: Path) -> Path:
    """A copy, if pyogrio would take the path for an address, or SQLite would write a journal beside it."""
    with path.open("rb") as file:
        journalled = has_suffix(path, ".gpkg") and file.read(19)[18:] == b"\x02"
    if not journalled and not _ADDRESS_LIKE.search(str(path)):
        return path
    for part in path.parent.iterdir():
        if part.stem == path.stem and part.is_file():
            shutil.copyfile(part, scratch / f"source{part.suffix}")
    return scratch / f"source{path.suffix}"
