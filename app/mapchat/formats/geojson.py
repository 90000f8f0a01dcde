"""Reads GeoJSON features."""

import re
import struct
from array import array
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.domains import Codebook, Domain, code_text
from mapchat.formats.json_fields import FieldCollector
from mapchat.formats.json_stream import Json, member, objects
from mapchat.formats.keys import with_key
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.records import placed_records
from mapchat.geo.arrays import Ints

_KINDS = ("point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection")
_WKB_TYPES = {kind: code for code, kind in enumerate(_KINDS, 1)}
_POINT, _LINE, _POLYGON, _COLLECTION = 1, 2, 3, 7
_MULTI = 3  # added to a WKB type, it gives that of several such parts
_EMPTY = struct.pack("<BII", 1, _COLLECTION, 0)
UNREADABLE = b""
_STRUCTURE = ("type", "id", "geometry", "bbox", "properties", "centroid")
_OF_GEOMETRY = ("coordinates", "geometries", "crs")
_EPSG_LINK = re.compile(r"epsg\D{1,4}(\d{4,6})", re.IGNORECASE)
_CRS_CODE = re.compile(r"(?i)(epsg|esri)\b.*?(\d+)$")


def is_geometry(value: Json) -> bool:
    kind = member(value, "type")
    return isinstance(kind, str) and kind.lower() in _WKB_TYPES and ("coordinates" in value or "geometries" in value)


def is_feature(value: Json) -> bool:
    kind = member(value, "type")
    if not isinstance(kind, str):
        return isinstance(value, dict) and {"geometry", "properties"} <= value.keys()
    has_parts = any(key.lower() in ("geometry", "properties", "features") for key in value)
    return (has_parts and kind.lower() in ("feature", "featurecollection")) or is_geometry(value)


class WkbWriter:
    """Writes GeoJSON geometry as 2D WKB, and remembers whether any coordinate was text."""

    def __init__(self) -> None:
        self.met_text = False

    def wkb(self, geometry: Json) -> bytes | None:
        if geometry is None:
            return None
        try:
            return self._geometry(geometry)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
            return UNREADABLE

    def _geometry(self, geometry: Json) -> bytes:
        kind = _WKB_TYPES[member(geometry, "type").lower()]
        if kind == _COLLECTION:
            return _joined(kind, [self._geometry(part) for part in member(geometry, "geometries") if part])
        return self._shape(kind, member(geometry, "coordinates"))

    def _shape(self, kind: int, coordinates: Json) -> bytes:
        if coordinates == []:
            return _EMPTY
        if kind == _POINT:
            return struct.pack("<BI", 1, kind) + self._positions([coordinates])
        if kind == _LINE:
            return struct.pack("<BII", 1, kind, len(coordinates)) + self._positions(coordinates)
        if kind == _POLYGON:
            return _joined(kind, [struct.pack("<I", len(ring)) + self._positions(ring) for ring in coordinates])
        return _joined(kind, [self._shape(kind - _MULTI, part) for part in coordinates if part])

    def _positions(self, positions: Json) -> bytes:
        flat = list(chain.from_iterable(positions))
        if len(flat) != 2 * len(positions):
            flat = [number for x, y, *_ in positions for number in (x, y)]
        try:
            return array("d", flat).tobytes()
        except TypeError:
            if not all(isinstance(position, list) for position in positions):
                raise
            numbers = array("d", map(float, flat))
            self.met_text = True
            return numbers.tobytes()


def _joined(kind: int, parts: list[bytes]) -> bytes:
    return struct.pack("<BII", 1, kind, len(parts)) + b"".join(parts)


class Features:
    """Gathers features as they are parsed, since the coordinate system may be named only after them."""

    def __init__(self, name: str, values: Iterable[Json], *, bare: bool = True) -> None:
        """`bare` lets a geometry that is in no feature count as one."""
        self._bare = bare
        self._name, self._writer = name, WkbWriter()
        self._shapes: list[bytes | None] = []
        self._properties, self._ids = FieldCollector(name), FieldCollector(name)
        self._skipped = 0
        self._add_all(values)

    def _add_all(self, values: Iterable[Json]) -> None:
        for value in values:
            kind = value.get("type") if isinstance(value, dict) else None
            if kind == "Feature":
                self._add(value)
            elif kind == "FeatureCollection" and isinstance(value.get("features"), list):
                self._add_all(value["features"])
            elif self._bare and is_geometry(value):
                self._add({key: part for key, part in value.items() if key not in _OF_GEOMETRY} | {"geometry": value})
            else:
                self._skipped += 1

    def _add(self, feature: dict[str, Json]) -> None:
        properties = member(feature, "properties")
        properties = properties if isinstance(properties, dict) else {}
        if "properties" not in feature or "stac_version" in feature:  # these keep their data beside the geometry
            properties = properties | {key: value for key, value in feature.items() if key.lower() not in _STRUCTURE}
        self._properties.add(properties)
        self._ids.add({"id": feature.get("id")})
        self._shapes.append(self._writer.wkb(member(feature, "geometry")))

    def layer(self, crs_member: Json, fallback_crs: str | None) -> RawLayer:
        rows, fields = len(self._shapes), self._properties.fields(coded=True)
        keys = self._ids.fields()
        by_id = _by_id([*keys, *fields])
        for key in keys:
            fields = _with_id(key, fields)
        crs, warnings = declared_crs(crs_member, WGS84)
        if self._writer.met_text:
            warnings.append("Coordinates were written as text, and read as numbers.")
        if self._skipped:
            warnings.append(
                f"The file seems to have {rows + self._skipped:,} features, but only {rows:,} could be read."
            )
        if rows and self._shapes.count(None) == rows:
            placed = placed_records(self._name, rows, fields, fallback_crs)
            if placed.crs is not None:
                return replace(placed, warnings=(*warnings, *placed.warnings))
        builder = LayerBuilder(self._name, crs, fallback_crs)
        builder.warnings += warnings
        builder.add_all_wkb(pa.array(self._shapes, pa.large_binary()))
        return replace(builder.finish(fields), former_rows=by_id)


def with_schema(layer: RawLayer, schema: Json) -> RawLayer:
    """The layer with its fields' titles and the words for their codes, from a JSON Schema such as an OGC API's."""
    fields = member(schema, "properties")
    if not isinstance(fields, dict):
        return layer
    aliases = {
        name.lower(): title
        for name, own in fields.items()
        if isinstance(title := member(own, "title"), str) and title != name
    }
    domains = {name.lower(): _coded_values(own) for name, own in fields.items()}
    return replace(layer, fields=Codebook(domains, aliases=aliases).applied(layer.fields))


def _coded_values(field: Json) -> Domain:
    values = objects(member(field, "oneOf"))
    return {
        code_text(value["const"]): str(value["title"]) for value in values if "const" in value and value.get("title")
    }


def _by_id(fields: list[RawField]) -> Ints | None:
    """The rows in the order of their ids, if those are distinct whole numbers and out of order."""
    ids = next((field.cells for field in fields if field.name == "id" and not field.cells.null_count), None)
    if ids is None or not pa.types.is_integer(ids.type) or not len(ids) or pc.min(ids).as_py() < 0:
        return None
    order = np.asarray(pc.sort_indices(ids), np.int64)
    return order if (np.diff(order) != 1).any() and pc.count_distinct(ids).as_py() == len(ids) else None


def _with_id(key: RawField, fields: list[RawField]) -> list[RawField]:
    """An id that cannot number rows is called `id` even beside a property `ID`, and even if another repeats it."""
    may_number_rows = pa.types.is_integer(key.cells.type) and pc.min(key.cells).as_py() >= 0
    if not may_number_rows and key.cells.null_count < len(key.cells) and all(f.name != key.name for f in fields):
        return [key, *fields]
    return with_key(key, fields)


def declared_crs(crs: Json, default: str | None) -> tuple[str | None, list[str]]:
    """What a `crs` member of GeoJSON's 2008 specification names, and warnings."""
    if str(member(crs, "type")).lower().startswith(("link", "url")):
        code = _EPSG_LINK.search(str(member(crs, "properties")))
        return code and f"EPSG:{code[1]}", ["The file gives its coordinate system as a link, which was not followed."]
    given = (member(crs, "properties", key) for key in ("name", "code", "urn"))
    name = str(next(filter(None, given), crs if isinstance(crs, str) else ""))
    if not name or name.upper().endswith("CRS84"):
        return (WGS84 if name else default), []
    code = _CRS_CODE.search(name) if "," not in name else None
    return (f"{code[1].upper()}:{code[2]}" if code else name), []
