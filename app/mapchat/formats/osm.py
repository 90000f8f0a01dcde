"""Makes layers of OpenStreetMap's nodes, ways and relations, with a field for each tag."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from mapchat.errors import SourceError
from mapchat.formats.builder import LayerBuilder
from mapchat.formats.crs import WGS84
from mapchat.formats.geojson import WkbWriter
from mapchat.formats.json_fields import FieldCollector
from mapchat.formats.json_stream import Json, member, objects
from mapchat.formats.raw import RawLayer
from mapchat.formats.source import Contents
from mapchat.geo.text import counted
from mapchat.progress import checkpoint

Element = dict[str, Json]  # as Overpass writes one in JSON
Position = tuple[float, float]

# For a file that is split by kind of shape: each layer, and what is added to the file's name for it.
SHAPE_LAYERS = {f"({kind})": kind for kind in ("points", "lines", "polygons")}
# A closed way is an area if it has one of these keys, or one of these tags.
AREA_KEYS = (
    *("aeroway", "amenity", "area:highway", "boundary", "building", "building:part", "craft", "emergency"),
    *("geological", "golf", "healthcare", "historic", "indoor", "landcover", "landuse", "leisure", "man_made"),
    *("military", "natural", "office", "place", "public_transport", "shop", "sport", "tourism", "water"),
)
AREA_TAGS = (
    *("highway=platform", "highway=rest_area", "highway=services", "power=generator", "power=plant"),
    *("power=substation", "railway=platform", "railway=station", "waterway=dock", "waterway=riverbank"),
)
IDLE_KEYS = ("created_by", "converted_by", "source", "attribution")  # these alone do not make a feature
_LINE_TAGS = {"natural=cliff", "natural=coastline", "natural=ridge", "natural=tree_row", "aeroway=taxiway"}
_SHARED_BY_ANYTHING = ("name", *IDLE_KEYS)
_TYPES = ("node", "way", "relation")
_MOST_CELLS = 50_000_000
_TAG_FIELDS = (40, 1000)  # the fewest and the most that a layer is allowed


class Feature(NamedTuple):
    layer: str  # "points", "lines" or "polygons"
    type: str
    id: int | None
    tags: Mapping[str, Json]
    wkb: bytes | None
    is_whole: bool = True  # false if the file lacks some of its nodes or ways


def is_overpass(document: Mapping[str, Json]) -> bool:
    elements = document.get("elements")
    if not isinstance(elements, list):
        return False
    return "osm3s" in document or any(member(element, "type") in _TYPES for element in elements[:10])


def features(elements: Iterable[Json]) -> list[Feature]:
    """The elements that have tags, or are no part of another. They may come in any order, and more than once."""
    return _Extract(elements).features()


def contents(found: Sequence[Feature]) -> Contents:
    """One layer for the answer to a query, in which most features share a key; else one for each kind of shape."""
    kinds = {feature.layer for feature in found}
    keys = Counter(key for feature in found for key in feature.tags if key not in _SHARED_BY_ANYTHING)
    if len(kinds) < 2 or max(keys.values(), default=0) >= 0.9 * len(found):
        return Contents([None])
    return Contents([layer for layer, kind in SHAPE_LAYERS.items() if kind in kinds])


def layer(name: str, found: Sequence[Feature], which: str | None, warnings: Iterable[str] = ()) -> RawLayer:
    """A layer of the features that belong to `which`, one of SHAPE_LAYERS, or of all of them."""
    kind = SHAPE_LAYERS.get(which or "")
    found = [feature for feature in found if kind in (None, feature.layer)]
    if not found:
        raise SourceError(
            " ".join([f"{name} holds no OpenStreetMap {kind or 'features'}.", *warnings, "Get a new copy."])
        )
    builder, collector = LayerBuilder(name, WGS84, None), FieldCollector(name)
    builder.warnings += warnings
    keys = Counter(key for feature in found for key in feature.tags)
    own = {key for key, _ in keys.most_common(int(np.clip(_MOST_CELLS // len(found), *_TAG_FIELDS)))}
    if len(own) < len(keys):
        builder.warnings.append(f"The {len(own):,} commonest tags are fields, and the rest are in other_tags.")
    if partial := sum(not feature.is_whole and feature.wkb is not None for feature in found):
        builder.warnings.append(f"The file has only a part of the shape of {counted(partial, 'feature')}.")
    for feature in found:
        tags = feature.tags
        if not tags.keys() <= own:
            others = ";".join(f"{key}={value}" for key, value in tags.items() if key not in own)
            tags = {key: value for key, value in tags.items() if key in own} | {"other_tags": others}
        collector.add({"osm_id": feature.id, "osm_type": feature.type, **tags})
    builder.add_all_wkb(pa.array([feature.wkb for feature in found], pa.large_binary()))
    fields = sorted(collector.fields(untyped=True), key=lambda field: field.name != "name")
    return builder.finish(replace(field, untyped=False) if field.name == "name" else field for field in fields)


def _is_area(tags: Mapping[str, Json]) -> bool:
    if "area" in tags:
        return bool(tags["area"] != "no")
    pairs = {key: f"{key}={value}" for key, value in tags.items() if value != "no"}
    return any(pair in AREA_TAGS or (key in AREA_KEYS and pair not in _LINE_TAGS) for key, pair in pairs.items())


def _position(place: Json) -> Position | None:
    try:
        x, y = float(place["lon"]), float(place["lat"])
    except (KeyError, OverflowError, TypeError, ValueError):
        return None
    return (x, y) if abs(x) <= 180 and abs(y) <= 90 else None


class _Extract:
    def __init__(self, elements: Iterable[Json]) -> None:
        self._nodes: dict[Json, Position | None] = {}
        self._elements: dict[tuple[str, Json], Element] = {}  # all but the bare nodes, of which there are millions
        self._writer = WkbWriter()
        for element in elements:
            if not isinstance(element, dict) or element.get("type") not in _TYPES:
                continue
            number = element["id"] if isinstance(element.get("id"), int) else f"#{len(self._elements)}"
            if element["type"] == "node" and (position := _position(element)):
                self._nodes[number] = position
            if element["type"] != "node" or element.get("tags") or isinstance(number, str):
                self._elements[element["type"], number] = self._elements.get((element["type"], number), {}) | element

    def features(self) -> list[Feature]:
        parts = {
            (str(part.get("type")), part.get("ref"))
            for element in self._elements.values()
            for part in objects(element.get("members"))
            if isinstance(part.get("ref"), int)
        }
        found = []
        for key, element in self._elements.items():
            checkpoint()
            tags = element["tags"] if isinstance(element.get("tags"), dict) else {}
            if tags.keys() - IDLE_KEYS or (key[0] != "node" and key not in parts):
                found.append(self._feature(*key, element, tags))
        return found or [self._feature("node", number, {}, {}) for number in self._nodes]

    def _feature(self, kind: str, number: Json, element: Element, tags: Mapping[str, Json]) -> Feature:
        layer, wkb, whole = "points", None, True
        if kind == "way":
            path, whole = self._path(element)
            if len(path) > 3 and path[0] == path[-1] and _is_area(tags):
                layer, wkb = "polygons", self._wkb("Polygon", [path])
            elif len(path) > 1:
                layer, wkb = "lines", self._wkb("LineString", path)
        elif kind == "relation":
            layer, wkb, whole = self._relation(element, tags)
        if wkb is None and (centre := self._nodes.get(number) if kind == "node" else _centre(element)):
            layer, wkb, whole = "points", self._wkb("Point", centre), True
        return Feature(layer, kind, number if isinstance(number, int) else None, tags, wkb, whole)

    def _wkb(self, kind: str, coordinates: Json) -> bytes | None:
        return self._writer.wkb({"type": kind, "coordinates": coordinates})

    def _path(self, way: Element) -> tuple[list[Position], bool]:
        """The positions that the file has, and whether those are all."""
        if isinstance(way.get("geometry"), list):
            places = list(map(_position, way["geometry"]))
        else:
            numbers = way["nodes"] if isinstance(way.get("nodes"), list) else [None]
            places = [self._nodes.get(number) if isinstance(number, int) else None for number in numbers]
        return list(filter(None, places)), None not in places

    def _relation(self, relation: Element, tags: Mapping[str, Json]) -> tuple[str, bytes | None, bool]:
        members = [part for part in objects(relation.get("members")) if isinstance(part.get("ref"), int)]
        ways = {part["ref"]: part for part in members if part.get("type") == "way"}
        paths = [self._path(self._elements.get(("way", number), {}) | part) for number, part in ways.items()]
        lines, whole = [path for path, _ in paths if len(path) > 1], all(whole for _, whole in paths)
        if lines and tags.get("type") in ("multipolygon", "boundary"):
            area = shapely.build_area(shapely.node(shapely.MultiLineString(lines)))
            if not area.is_empty:
                return "polygons", area.wkb, whole
        if lines:
            return "lines", self._wkb("MultiLineString", lines), whole
        nodes = [_position(part) or self._nodes.get(part["ref"]) for part in members if part.get("type") == "node"]
        placed = list(filter(None, nodes)) if "center" not in relation else []
        return "points", self._wkb("MultiPoint", placed) if placed else None, whole and None not in nodes


def _centre(element: Element) -> Position | None:
    """What Overpass gives in place of a shape, for `out center` and `out bb`."""
    corners = [
        _position({axis: member(element, "bounds", side + axis) for axis in ("lon", "lat")}) for side in ("min", "max")
    ]
    if corners[0] and corners[1] and "center" not in element:
        return (corners[0][0] + corners[1][0]) / 2, (corners[0][1] + corners[1][1]) / 2
    return _position(element.get("center"))
