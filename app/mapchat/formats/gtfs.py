"""Reads a GTFS feed's route shapes. Its other files are ordinary tables, of which the stops have coordinates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from pyarrow import csv

from mapchat.errors import SourceError
from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.encodings import encoding_of_text_file
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.sniffing import head
from mapchat.formats.source import MAX_VERTICES, check_limit, has_suffix
from mapchat.geo.numbers import parse_numbers

ROUTE_FILES = ("trips.txt", "routes.txt")
_ROUTE_SHAPES = "route shapes"
_POINT_FIELDS = ("shape_pt_lon", "shape_pt_lat", "shape_pt_sequence")
_ROUTE_FIELDS = ("route_long_name", "route_short_name", "route_type")
_SAMPLE_BYTES = 8 * 1024**2
_MODES = ("Tram", "Subway", "Rail", "Bus", "Ferry", "Cable tram", "Aerial lift", "Funicular")
_ROUTE_TYPES = {str(code): mode for code, mode in enumerate(_MODES)} | {"11": "Trolleybus", "12": "Monorail"}


def is_in_feed(file: Path) -> bool:
    others = (*ROUTE_FILES, "agency.txt", "stop_times.txt")
    is_feed = file.with_name("stops.txt").is_file() and any(file.with_name(name).is_file() for name in others)
    return is_feed and has_suffix(file, ".txt")


def layers(files: Sequence[Path]) -> list[tuple[Path, str | None]]:
    """Each file of a feed that has rows, with its layer's name. The stops and the shapes come first."""
    kept = [file for file in files if is_in_feed(file) and _is_table(file)]
    kept.sort(key=lambda file: (file.stem != "stops", file.stem != "shapes"))
    return [(file, _ROUTE_SHAPES if file.stem == "shapes" else None) for file in kept]


def _is_table(file: Path) -> bool:
    lines = list(islice(filter(bytes.strip, head(file).splitlines()), 2))
    return len(lines) == 2 and b"," in lines[0] and b"_" in lines[0]


def is_route_shapes(file: Path, layer: str) -> bool:
    return file.name == "shapes.txt" and layer == _ROUTE_SHAPES


def read_route_shapes(path: Path) -> RawLayer:
    """A line for each shape, with the routes whose trips follow it."""
    points = _columns(path, "shape_id", *_POINT_FIELDS)
    check_limit(path.name, len(points["shape_id"]), MAX_VERTICES, "vertices")
    ids = points["shape_id"].dictionary_encode()
    x, y, sequence = (parse_numbers(points[name]) for name in _POINT_FIELDS)
    owners, usable = np.asarray(ids.indices), np.isfinite(x) & np.isfinite(y)
    builder = LayerBuilder(path.name, WGS84, None)
    if not usable.all():
        builder.warnings.append(f"Skipped {(~usable).sum():,} of the shapes' points, which have no coordinates.")
    usable &= np.bincount(owners[usable], minlength=len(ids.dictionary))[owners] > 1
    order = np.lexsort((sequence, owners))
    order = order[usable[order]]
    lines = np.full(len(ids.dictionary), None, object)
    if len(order):
        shapely.linestrings(x[order], y[order], indices=owners[order], out=lines)
    builder.add(lines, np.ones(len(lines), bool))
    return builder.finish([*_route_fields(path, ids.dictionary), RawField("shape_id", ids.dictionary, untyped=True)])


def _route_fields(path: Path, shape_ids: pa.Array) -> Iterator[RawField]:
    trips_file, routes_file = map(path.with_name, ROUTE_FILES)
    if not (trips_file.is_file() and routes_file.is_file()):
        return
    trips = pa.table(_columns(trips_file, "shape_id", "route_id"))
    used = defaultdict(list)
    for trip in trips.group_by(trips.column_names, use_threads=False).aggregate([]).to_pylist():
        used[trip["shape_id"]].append(trip["route_id"])
    routes = _columns(routes_file, *_ROUTE_FIELDS, "route_id")
    for name, cells in routes.items():
        of_route = dict(zip(routes["route_id"].to_pylist(), cells.to_pylist(), strict=True))
        texts = [
            ";".join(dict.fromkeys(filter(None, map(of_route.get, used[shape])))) or None
            for shape in shape_ids.to_pylist()
        ]
        if any(texts):
            domain = _ROUTE_TYPES if name == "route_type" else {}
            yield RawField(name, pa.array(texts), domain=domain, untyped=name == "route_id")


def _columns(path: Path, *names: str) -> dict[str, pa.Array]:
    """The named columns of a GTFS file, as text. One that the file lacks is blank."""
    encoding = encoding_of_text_file(head(path, _SAMPLE_BYTES))[0].removesuffix("-sig")
    with path.open(encoding=encoding, errors="replace") as file:
        header = [name.strip('\ufeff" \r\n') for name in file.readline().split(",")]
    options = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), include_columns=names, include_missing_columns=True
    )
    try:
        with path.open("rb") as content:
            table = csv.read_csv(
                content, csv.ReadOptions(encoding=encoding, column_names=header, skip_rows=1), convert_options=options
            )
    except (pa.ArrowException, UnicodeError) as error:
        raise SourceError(f"Cannot read the feed's {path.name}: {error}. Get a new copy.") from error
    return {name: pc.utf8_trim_whitespace(table[name].combine_chunks().fill_null("")) for name in names}
