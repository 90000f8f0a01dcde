"""Reads GeoParquet, and plain Parquet as a table."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mapchat.errors import SourceError
from mapchat.formats.builder import LayerBuilder, build_table
from mapchat.formats.crs import WGS84
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.source import MAX_FEATURES, Source, check_limit
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import in_batches

SUFFIXES = (".parquet", ".geoparquet")
_PANDAS_INDEX = "__index_level_0__"


def read(path: Path, source: Source) -> RawLayer:
    try:
        with path.open("rb") as content:
            file = pq.ParquetFile(content)
            check_limit(path.name, file.metadata.num_rows, MAX_FEATURES, "features")
            metadata = file.metadata.metadata or {}
            if b"geo" not in metadata:
                return _plain_table(path, file.read())
            geo = json.loads(metadata[b"geo"])
            geometry = geo["primary_column"]
            about = geo["columns"][geometry]
            table = file.read()
        wkb = table[geometry].combine_chunks() if about["encoding"] == "WKB" else _native_as_wkb(path)
    except (KeyError, TypeError) as error:
        raise SourceError(f"{path.name} has incomplete geometry metadata. Export it again as GeoParquet.") from error
    except (pa.ArrowException, ValueError) as error:
        raise SourceError(f"Cannot read {path.name}: it is damaged or cut short. Get a new copy.") from error
    crs = about.get("crs", WGS84)  # absent means degrees; null means unknown
    builder = LayerBuilder(path.name, json.dumps(crs) if isinstance(crs, dict) else crs, source.crs)
    for part in in_batches(len(wkb), BATCH_ROWS):
        builder.add_wkb(wkb[part])
    helpers = {*geo["columns"], *about.get("covering", {}).get("bbox", {}).get("xmin", [])[:1], _PANDAS_INDEX}
    return builder.finish(RawField(name, table[name]) for name in table.column_names if name not in helpers)


def _plain_table(path: Path, table: pa.Table) -> RawLayer:
    """Pandas stores an unnamed index as a column, which is data only if it is text."""
    fields = zip(table.column_names, table.columns, strict=True)
    kept = (
        RawField(name, cells) for name, cells in fields if name != _PANDAS_INDEX or not pa.types.is_integer(cells.type)
    )
    return build_table(path.name, len(table), kept)


def _native_as_wkb(path: Path) -> pa.Array:
    import geopandas

    return pa.array(geopandas.read_parquet(path).geometry.to_wkb().to_numpy(), pa.binary())
