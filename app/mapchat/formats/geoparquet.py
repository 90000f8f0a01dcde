"""Reads Parquet: with GeoParquet's metadata, with Parquet's own geometry types, or as plain records."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from mapchat.errors import SourceError
from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.great_circles import along_great_circles
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.records import placed_records
from mapchat.formats.source import MAX_FEATURES, Source, check_limit
from mapchat.geo.shapes import BATCH_ROWS, Kind
from mapchat.progress import in_batches

SUFFIXES = (".parquet", ".geoparquet")
_PANDAS_INDEX = "__index_level_0__"


def read(path: Path, source: Source) -> RawLayer:
    try:
        with path.open("rb") as content:
            file = pq.ParquetFile(content)
            check_limit(path.name, file.metadata.num_rows, MAX_FEATURES, "features")
            metadata = file.metadata.metadata or {}
            geo = json.loads(metadata[b"geo"]) if b"geo" in metadata else _typed_columns(file, metadata)
            table = file.read()
        if geo is not None:
            geometry = geo["primary_column"]
            about = geo["columns"][geometry]
            wkb = table[geometry].combine_chunks() if about["encoding"] == "WKB" else _native_as_wkb(path)
    except (KeyError, TypeError) as error:
        raise SourceError(f"{path.name} has incomplete geometry metadata. Export it again as GeoParquet.") from error
    except (pa.ArrowException, ValueError) as error:
        raise SourceError(f"Cannot read {path.name}: it is damaged or cut short. Get a new copy.") from error
    if geo is None:
        return _records(path, table, source.crs)
    crs = about.get("crs", WGS84)  # absent means degrees; null means unknown
    builder = LayerBuilder(path.name, json.dumps(crs) if isinstance(crs, dict) else crs, source.crs)
    if about.get("edges", "planar") == "planar":
        builder.add_all_wkb(wkb)
    else:
        _add_spherical(builder, wkb.storage if isinstance(wkb, pa.ExtensionArray) else wkb)
    helpers = {*geo["columns"], *about.get("covering", {}).get("bbox", {}).get("xmin", [])[:1], _PANDAS_INDEX}
    return builder.finish(RawField(name, table[name]) for name in table.column_names if name not in helpers)


def _typed_columns(file: pq.ParquetFile, metadata: dict[bytes, bytes]) -> dict[str, Any] | None:
    """The GEOMETRY and GEOGRAPHY columns, described as GeoParquet would; None if there are none."""
    columns = {}
    for column in file.schema:
        kind = json.loads(column.logical_type.to_json())
        if kind["Type"] in ("Geometry", "Geography") and column.path == column.name:
            crs = kind.get("crs") or WGS84
            if isinstance(crs, str) and crs.startswith("projjson:"):
                crs = metadata.get(crs.removeprefix("projjson:").encode(), b"").decode()
            elif isinstance(crs, str):
                crs = WGS84 if crs == "OGC:CRS84" else crs.replace("srid:", "EPSG:")
            edges = "planar" if kind["Type"] == "Geometry" else "spherical"
            columns[column.name] = {"encoding": "WKB", "crs": crs, "edges": edges}
    return {"primary_column": next(iter(columns)), "columns": columns} if columns else None


def _add_spherical(builder: LayerBuilder, wkb: pa.Array) -> None:
    has_edges = False
    for part in in_batches(len(wkb), BATCH_ROWS):
        shapes = shapely.from_wkb(wkb[part].to_numpy(zero_copy_only=False), on_invalid="fix")
        has_edges |= bool((shapely.get_dimensions(shapes) > Kind.POINT).any())
        builder.add(along_great_circles(shapes), np.asarray(wkb[part].is_valid()))
    if has_edges:
        builder.warnings.append("The file's edges are spherical; long ones were turned into short straight edges.")


def _records(path: Path, table: pa.Table, crs: str | None) -> RawLayer:
    """Pandas stores an unnamed index as a column, which is data only if it is text."""
    fields = zip(table.column_names, table.columns, strict=True)
    kept = (
        RawField(name, cells) for name, cells in fields if name != _PANDAS_INDEX or not pa.types.is_integer(cells.type)
    )
    return placed_records(path.name, len(table), kept, crs)


def _native_as_wkb(path: Path) -> pa.Array:
    import geopandas

    return pa.array(geopandas.read_parquet(path).geometry.to_wkb().to_numpy(), pa.binary())
