"""Reads an Esri JSON feature set, with its fields' aliases, domains and dates."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mapchat.formats.builder import CURVES_WARNING, LayerBuilder
from mapchat.formats.domains import Codebook, Domain, Subtype, code_text
from mapchat.formats.esri_shapes import CURVE_KEYS, esri_wkb
from mapchat.formats.geojson import UNREADABLE
from mapchat.formats.json_fields import FieldCollector
from mapchat.formats.json_stream import Json, member, objects
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.records import placed_records
from mapchat.geo.arrays import Ints

_SHAPE_KEYS = {"x", "points", "paths", "rings", *CURVE_KEYS}
_FRACTIONS = ("esriFieldTypeDouble", "esriFieldTypeSingle")
_NUMBERS = (*_FRACTIONS, "esriFieldTypeInteger", "esriFieldTypeSmallInteger", "esriFieldTypeOID")
_FIRST_ESRI_CODE = 32768


def is_feature(value: Json) -> bool:
    if not isinstance(value, dict) or "type" in value:
        return False
    geometry = value.get("geometry")
    return (isinstance(value.get("attributes"), dict) and value.keys() <= {"attributes", "geometry", "centroid"}) or (
        isinstance(geometry, dict)
        and bool(_SHAPE_KEYS & geometry.keys())
        and ("attributes" in value or len(value) == 1)
    )


class Features:
    """Gathers features as they are parsed, since their fields may be described only after them."""

    def __init__(self, name: str, values: Iterable[Json]) -> None:
        self._name, self._attributes = name, FieldCollector(name)
        self._shapes: list[bytes | None] = []
        self._curved = False
        self._reference: Json = None
        for feature in values:
            if isinstance(feature, dict):
                attributes, geometry = feature.get("attributes"), feature.get("geometry")
                self._attributes.add(attributes if isinstance(attributes, dict) else {})
                self._shapes.append(esri_wkb(geometry))
                if isinstance(geometry, dict):
                    self._curved = self._curved or any(key in geometry for key in CURVE_KEYS)
                    self._reference = self._reference or geometry.get("spatialReference")

    def layer(self, about: dict[str, Json], fallback_crs: str | None) -> RawLayer:
        """`about` has the other members of the feature set."""
        rows, shapes = len(self._shapes), pa.array(self._shapes, pa.large_binary())
        fields = _described(self._attributes.fields(), about, rows)
        keys = [field.get("name") for field in objects(about.get("fields")) if field.get("type") == "esriFieldTypeOID"]
        if key := next((field for field in fields if field.name in keys and field.cells.type == pa.int64()), None):
            order = _key_order(key.cells.to_pylist())
            shapes, fields = shapes.take(order), [replace(field, cells=field.cells.take(order)) for field in fields]
        fields = _codebook(about).applied(fields)
        if shapes.null_count == rows and not about.get("geometryType"):
            return placed_records(self._name, rows, fields, fallback_crs)
        builder = LayerBuilder(self._name, _crs(about.get("spatialReference") or self._reference), fallback_crs)
        builder.warnings += [CURVES_WARNING] if self._curved else []
        if about.get("transform"):
            builder.warnings.append("The coordinates are quantised. Download it again without quantizationParameters.")
            shapes = pa.array([UNREADABLE] * rows, shapes.type)
        builder.add_all_wkb(shapes)
        return builder.finish(fields)


def _described(found: list[RawField], about: dict[str, Json], rows: int) -> list[RawField]:
    """The fields that the file lists, in its order and spelling, and then any others that the features have."""
    aliases = about["fieldAliases"] if isinstance(about.get("fieldAliases"), dict) else {}
    listed = objects(about.get("fields")) or [{"name": name} for name in aliases]
    others = {field.name: field for field in found}
    fields = []
    for entry in listed:
        name = str(entry.get("name"))
        spelling = name if name in others else next((key for key in others if key.lower() == name.lower()), name)
        field = others.pop(spelling, None) or RawField(name, pa.nulls(rows, pa.string()))
        alias = str(entry.get("alias") or aliases.get(name) or "")
        fields.append(_as_declared(replace(field, name=name, alias="" if alias == name else alias), entry.get("type")))
    return [*fields, *others.values()]


def _as_declared(field: RawField, kind: Json) -> RawField:
    cells = field.cells
    is_number = cells.type in (pa.int64(), pa.float64())
    if kind == "esriFieldTypeDate" and is_number:
        return replace(field, cells=cells.cast(pa.int64(), safe=False).cast(pa.timestamp("ms")))
    if kind == "esriFieldTypeString" and is_number:
        return replace(field, cells=cells.cast(pa.string()))
    if kind in _FRACTIONS and cells.type == pa.int64():
        try:
            return replace(field, cells=cells.cast(pa.float64()))
        except pa.ArrowInvalid:  # a float would lose digits
            return field
    return replace(field, untyped=True, iso_dates=False) if kind in _NUMBERS and cells.type == pa.string() else field


def _key_order(keys: list[int | None]) -> Ints:
    """Rows go by object id, as in a geodatabase. One that is missing or repeated takes the next free number."""
    places: dict[int, int] = {}
    free = 0
    for row, key in enumerate(keys):
        if key is None or key < 0 or key in places:
            free = max(free, row)
            while free in places:
                free += 1
            key = free
        places[key] = row
    return np.array([places[key] for key in sorted(places)], np.int64)


def _crs(reference: Json) -> str | None:
    code = member(reference, "latestWkid") or member(reference, "wkid")
    if str(code).isdecimal():
        code = 3857 if int(code) == 102100 else int(code)  # Esri's own number for Web Mercator
        return f"{'EPSG' if code < _FIRST_ESRI_CODE else 'ESRI'}:{code}"
    text = member(reference, "wkt2") or member(reference, "wkt")
    return text if isinstance(text, str) else None


def _codebook(about: dict[str, Json]) -> Codebook:
    domains = {str(field.get("name")).lower(): _domain(field.get("domain")) for field in objects(about.get("fields"))}
    subtypes = {}
    for entry in objects(about.get("subtypes")) or objects(about.get("types")):
        own = entry["domains"] if isinstance(entry.get("domains"), dict) else {}
        code = code_text(entry.get("code", entry.get("id")))
        coded = {name.lower(): words for name, domain in own.items() if (words := _domain(domain))}
        subtypes[code] = Subtype(str(entry.get("name") or code), coded)
    return Codebook(domains, str(about.get("subtypeField") or about.get("typeIdField") or "").lower(), subtypes)


def _domain(domain: Json) -> Domain:
    values = objects(member(domain, "codedValues"))
    return {code_text(value.get("code")): str(value["name"]) for value in values if value.get("name")}
