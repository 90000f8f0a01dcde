"""Tells the kinds of JSON apart by their content, and hands each to its reader."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from mapchat.errors import SourceError
from mapchat.formats import esri_json, geojson, json_records, osm, topojson
from mapchat.formats.encodings import encoding_of_text_file
from mapchat.formats.json_stream import Json, JsonStream, member, without_slips
from mapchat.formats.raw import RawLayer
from mapchat.formats.sniffing import head
from mapchat.formats.source import Contents, Source
from mapchat.geo.text import counted

T = TypeVar("T")
Document = dict[str, Json]
Gathered = Callable[[Document], RawLayer]  # makes the layer, given the members beside its rows

SUFFIXES = (".geojson", ".json", ".geojsonl", ".geojsons", ".geojsonseq", ".jsonl", ".ndjson", ".topojson")
_SAMPLE_BYTES = 8 * 1024**2
_SAMPLE_VALUES = 50
_GDAL_HEADER_BYTES = 6000
_MAY_HOLD_LAYERS = re.compile(r'"(?:Topology"|arcs"\s*:|elements"\s*:)')
_SHAPES = re.compile(
    rb'"(?:features|arcs|elements|geometries)"\s*:\s*\[|"(?:Feature|(?:Multi)?(?:Point|LineString|Polygon))"'
)
_KINDS = "GeoJSON, Esri JSON, TopoJSON, OpenStreetMap elements or a list of records"


def contents(path: Path) -> Contents:
    encoding, _ = _encoding(path)
    with path.open(encoding=encoding, errors="replace") as file:
        if not _MAY_HOLD_LAYERS.search(file.read(_SAMPLE_BYTES)):
            return Contents([None])
    return _parsed(path, encoding, _layers)


def holds_shapes(path: Path) -> bool:
    """Whether the start of the file looks like shapes, as against records or settings."""
    return bool(_SHAPES.search(head(path, _SAMPLE_BYTES).replace(b"\0", b"")))


def read(path: Path, source: Source) -> RawLayer:
    encoding, warnings = _encoding(path)
    layer = _parsed(path, encoding, partial(_read, path.name, source))
    # Version 1 read through GDAL, which ordered features by their ids unless it found them near the top of the file.
    top = head(path, _GDAL_HEADER_BYTES)
    kept_order = re.search(rb'"features"\s*:\s*\[|"Feature"', top)
    return replace(layer, warnings=(*warnings, *layer.warnings), former_rows=None if kept_order else layer.former_rows)


def _encoding(path: Path) -> tuple[str, list[str]]:
    return encoding_of_text_file(head(path, _SAMPLE_BYTES))


def _parsed(path: Path, encoding: str, reader: Callable[[JsonStream], T]) -> T:
    size = path.stat().st_size
    try:
        with path.open(encoding=encoding, errors="replace") as file:
            stream = JsonStream(file, size)
            if stream.peek() not in ("{", "[", "/"):
                raise SourceError(f"{path.name} is not {_KINDS}. Export it again as one of those.")
            try:
                return reader(stream)
            except ValueError:
                file.seek(0)
                return reader(JsonStream(io.StringIO(without_slips(file.read())), size))
    except RecursionError as error:
        raise SourceError(f"{path.name} is nested too many levels deep. Export it again.") from error
    except ValueError as error:
        raise SourceError(
            f"Cannot read {path.name}: it is not valid JSON. It may be damaged or cut short; get a new copy."
        ) from error


def _layers(stream: JsonStream) -> Contents:
    document: Document = {}
    for key in stream.keys() if stream.peek() != "[" else ():
        if key == "features":
            break
        document[key] = _whole(stream)
    if document.get("type") == "Topology":
        return Contents(list(topojson.layers(document)))
    return osm.contents(osm.features(document["elements"])) if osm.is_overpass(document) else Contents([None])


def _whole(stream: JsonStream) -> Json:
    """An array is read by its items, so that the work can be stopped and other threads can run."""
    return list(stream.items()) if stream.peek() == "[" else stream.value()


def _read(name: str, source: Source, stream: JsonStream) -> RawLayer:
    if stream.peek() == "[":
        return _gathered(name, stream.items(), source.crs)({})
    if stream.has_a_value_on_each_line():
        return _read_sequence(name, stream.value(), stream, source.crs)
    document: Document = {}
    features = None
    for key in stream.keys():  # noqa: SIM118 (not a dict)
        if key.lower() == "features" and stream.peek() == "[" and _may_be_features(document):
            features = _gathered(name, stream.items(), source.crs, are_features=True)
        else:
            document[key] = _whole(stream)
    if stream.peek() == "{" and not features:
        return _read_sequence(name, document, stream, source.crs)
    layer = features(document) if features else _unwrapped(name, document, source)
    warnings = ["The file goes on after its first collection of features, and the rest was not read."]
    warnings = warnings if stream.peek() == "{" else []
    if _was_cut_off(document, len(layer.shapes)):
        warnings.append("The server that made this file had more features than it sent.")
    return replace(layer, warnings=(*warnings, *layer.warnings))


def _read_sequence(name: str, first: Document, rest: JsonStream, crs: str | None) -> RawLayer:
    layer = _gathered(name, chain([first], rest.sequence()), crs)(first)
    return _warned(layer, rest.skipped)


def _may_be_features(earlier: Document) -> bool:
    """A single feature may have a member called features."""
    return bool(member(earlier, "type") != "Feature")


def _unwrapped(name: str, document: Document, source: Source) -> RawLayer:
    if document.get("type") == "Topology":
        return topojson.read(name, document, source.layer, source.crs)
    if osm.is_overpass(document):
        remark = [f"The server says: {document['remark']}"] if document.get("remark") else []
        return osm.layer(name, osm.features(document["elements"]), source.layer, remark)
    if geojson.is_feature(document):
        return geojson.Features(name, [document]).layer(member(document, "crs"), source.crs)
    if problem := member(document, "error", "message") or (document.get("error") is True and document.get("message")):
        raise SourceError(f"{name} holds a server's error and no data: {str(problem)[:200]!r}. Download it again.")
    if found := json_records.wrapped(document):
        holder, values = found
        return _gathered(name, iter(values), source.crs)(holder)
    raise _not_data(name)


def _gathered(name: str, values: Iterator[Json], crs: str | None, *, are_features: bool = False) -> Gathered:
    """Reads all the values, as whatever the first of them are. `are_features` if the file calls them that."""
    first = list(islice(values, _SAMPLE_VALUES))
    values = chain(first, values)
    if any(map(esri_json.is_feature, first)) and not any(map(geojson.is_feature, first)):
        return partial(esri_json.Features(name, values).layer, fallback_crs=crs)
    if any(map(geojson.is_feature, first)) or (are_features and not first):
        typed = any(isinstance(value, dict) and value.get("type") == "Feature" for value in first)
        values = values if typed else map(_typed_feature, values)
        features = geojson.Features(name, values, bare=not (typed and are_features))
        return lambda about: (
            esri_json.Features(name, []).layer(about, crs)
            if not first and "geometryType" in about
            else geojson.with_schema(features.layer(member(about, "crs"), crs), about.get("schema"))
        )
    if len(first) > 1 and json_records.is_header(first[0]):
        values = json_records.under_header(next(values), values)
    elif not any(isinstance(value, dict) and value for value in first):
        raise _not_data(name)
    layer = _warned(*json_records.read(name, values, crs))
    return lambda _: layer


def _typed_feature(value: Json) -> Json:
    """Some writers leave out every feature's type, or spell it their own way."""
    return value | {"type": "Feature"} if isinstance(value, dict) and member(value, "geometry") else value


def _not_data(name: str) -> SourceError:
    return SourceError(f"{name} is valid JSON, but it does not hold {_KINDS}. Export the data as one of those.")


def _warned(layer: RawLayer, skipped: int) -> RawLayer:
    warning = f"Skipped {counted(skipped, 'record')} that could not be read."
    return replace(layer, warnings=(warning, *layer.warnings)) if skipped else layer


def _was_cut_off(document: Document, rows: int) -> bool:
    """Whether the document says that there are more rows, as ArcGIS, WFS, CKAN or Opendatasoft would."""
    if True in (document.get("exceededTransferLimit"), member(document, "properties", "exceededTransferLimit")):
        return True
    paths = (["numberMatched"], ["totalFeatures"], ["result", "total"], ["total_count"], ["nhits"])
    return any(isinstance(total := member(document, *path), int) and total > rows for path in paths)
