"""Reads TopoJSON."""

import numpy as np
import pyarrow as pa

from mapchat.errors import SourceError
from mapchat.formats.builder import LayerBuilder
from mapchat.formats.geojson import UNREADABLE, WkbWriter, declared_crs
from mapchat.formats.json_fields import FieldCollector
from mapchat.formats.json_stream import Json, member, objects
from mapchat.formats.raw import RawLayer
from mapchat.geo.arrays import Floats

_LOOSE = "TopoJSON"  # the layer of the objects that are in no collection
_ARC_DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}


def layers(topology: dict[str, Json]) -> dict[str, list[dict[str, Json]]]:
    """The geometry objects of each layer that has any, by its name."""
    found: dict[str, list[dict[str, Json]]] = {}
    loose = []
    named = topology.get("objects")
    for name, value in named.items() if isinstance(named, dict) else ((None, item) for item in objects(named)):
        if member(value, "type") == "GeometryCollection":
            found[name or str(value.get("id", _LOOSE))] = objects(value.get("geometries"))
        elif isinstance(value, dict):
            loose.append(value | ({"id": name} if name else {}))
    found[_LOOSE] = found.get(_LOOSE, []) + loose
    return {name: shapes for name, shapes in found.items() if any(map(_has_shape, shapes))}


def _has_shape(geometry: dict[str, Json]) -> bool:
    return isinstance(geometry.get("type"), str) and isinstance(geometry.get("arcs", geometry.get("coordinates")), list)


def read(name: str, topology: dict[str, Json], layer: str | None, fallback_crs: str | None) -> RawLayer:
    found = layers(topology)
    listed = found.get(layer or next(iter(found), ""))
    if listed is None:
        raise SourceError(f"{name} holds no layer {layer or 'with shapes'}. Add the file again.")
    kept = list(filter(_has_shape, listed))
    crs, warnings = declared_crs(topology.get("crs"), None)
    builder, arcs, collector = LayerBuilder(name, crs, fallback_crs), _Arcs(topology), FieldCollector(name)
    builder.warnings += warnings
    if len(kept) < len(listed):
        builder.warnings.append(f"The file has {len(listed):,} objects, but only {len(kept):,} with a shape.")
    for geometry in kept:
        key, properties = geometry.get("id"), geometry.get("properties")
        collector.add({"id": key if key is None else str(key)} | (properties if isinstance(properties, dict) else {}))
    builder.add_all_wkb(pa.array(map(arcs.wkb, kept), pa.large_binary()))
    return builder.finish(collector.fields())


class _Arcs:
    def __init__(self, topology: dict[str, Json]) -> None:
        self._arcs: Json = topology.get("arcs")
        self._transform: Json = topology.get("transform")

    def wkb(self, geometry: dict[str, Json]) -> bytes | None:
        kind = geometry["type"]
        try:
            if kind in _ARC_DEPTHS:
                coordinates = self._paths(geometry["arcs"], _ARC_DEPTHS[kind])
            else:
                coordinates = self._placed(np.array(geometry["coordinates"], float)[..., :2]).tolist()
        except (LookupError, TypeError, ValueError):
            return UNREADABLE
        return WkbWriter().wkb({"type": kind, "coordinates": coordinates})

    def _paths(self, numbers: Json, depth: int) -> Json:
        if depth:
            return [self._paths(inner, depth - 1) for inner in numbers]
        arcs = [self._arc(number) if number >= 0 else self._arc(~number)[::-1] for number in numbers]
        return np.concatenate([arcs[0], *(arc[1:] for arc in arcs[1:])]).tolist()  # each starts where the last ends

    def _arc(self, number: int) -> Floats:
        xy = np.array([position[:2] for position in self._arcs[number]], float)
        return self._placed(xy.cumsum(axis=0)) if self._transform else xy

    def _placed(self, xy: Floats) -> Floats:
        if not self._transform:
            return xy
        return np.asarray(xy * self._transform["scale"][:2] + self._transform["translate"][:2])
