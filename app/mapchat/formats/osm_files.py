"""Reads OpenStreetMap's XML and PBF files."""

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

import pyogrio

from mapchat.errors import SourceError
from mapchat.formats import osm
from mapchat.formats.gdal_datasets import opened
from mapchat.formats.json_stream import Json
from mapchat.formats.raw import RawLayer
from mapchat.formats.sniffing import head
from mapchat.formats.source import MAX_FEATURES, Contents, Source, check_limit, has_suffix
from mapchat.formats.xml_files import encoding_of, is_osm
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import checkpoint

SUFFIXES = (".osm", ".pbf")
_SAMPLE_BYTES = 1024**2
# GDAL's layers: which of ours each goes to, and what its features are.
_GDAL_LAYERS = {
    "points": ("points", "node"),
    "lines": ("lines", "way"),
    "multilinestrings": ("lines", "relation"),
    "multipolygons": ("polygons", "relation"),
}
_GDAL_SETTINGS = "\n".join(
    [
        "[general]",
        f"closed_ways_are_polygons={','.join((*osm.AREA_KEYS, *osm.AREA_TAGS))}",
        *(f"[{name}]\nosm_id=yes\nall_tags=yes\nunsignificant={','.join(osm.IDLE_KEYS)}" for name in _GDAL_LAYERS),
        "[other_relations]\n",
    ]
)


def contents(path: Path) -> Contents:
    return osm.contents(_features(path, None))


def read(path: Path, source: Source) -> RawLayer:
    return osm.layer(path.name, _features(path, osm.SHAPE_LAYERS.get(source.layer or "")), source.layer)


def _features(path: Path, kind: str | None) -> list[osm.Feature]:
    """The file's features: all of them, or at least those of the `kind` of shape."""
    if has_suffix(path, ".pbf"):
        return _pbf_features(path, kind)
    if not is_osm(path):
        raise SourceError(f"{path.name} is not an OpenStreetMap file, whatever its name says. Get a new copy.")
    try:
        return osm.features(_xml_elements(path))
    except (ParseError, KeyError, ValueError) as error:
        raise SourceError(
            f"Cannot read {path.name}: {error}. It may be damaged or cut short; get a new copy."
        ) from error


def _xml_elements(path: Path) -> Iterator[osm.Element]:
    """GDAL knows nothing of the shapes that Overpass writes in line, and needs the nodes first and in order."""
    with path.open(encoding=encoding_of(head(path, _SAMPLE_BYTES))[0], errors="replace") as file:
        events = iterparse(file, ("start", "end"))
        _, root = next(events)
        for event, element in events:
            if event == "end" and element.tag in ("node", "way", "relation"):
                checkpoint()
                if element.get("action") != "delete" and element.get("visible") != "false":
                    yield _as_in_json(element)
                root.clear()


def _as_in_json(element: Element) -> osm.Element:
    found: dict[str, Json] = {"type": element.tag, **element.attrib}
    found |= {key: int(found[key]) for key in ("id", "ref") if key in found}
    if not len(element):
        return found
    points = element.findall("nd")
    if any("lat" in point.attrib for point in points):
        found["geometry"] = [point.attrib for point in points]
    elif points:
        found["nodes"] = [int(point.get("ref", 0)) for point in points]
    found |= {child.tag: child.attrib for child in element if child.tag in ("center", "bounds")}
    found |= {"tags": tags} if (tags := {tag.attrib["k"]: tag.get("v") for tag in element.findall("tag")}) else {}
    return found | ({"members": list(map(_as_in_json, members))} if (members := element.findall("member")) else {})


def _pbf_features(path: Path, kind: str | None) -> list[osm.Feature]:
    found: list[osm.Feature] = []
    with opened(path) as dataset:
        settings = dataset.scratch / "osmconf.ini"
        settings.write_text(_GDAL_SETTINGS, encoding="utf-8")
        options = {"CONFIG_FILE": str(settings), "TAGS_FORMAT": "JSON", "batch_size": BATCH_ROWS, "use_pyarrow": True}
        for name, (layer, element) in _GDAL_LAYERS.items():
            if kind not in (None, layer):
                continue
            with pyogrio.open_arrow(dataset.name, name, **options) as (_, reader):
                for batch in reader:
                    checkpoint()
                    check_limit(path.name, len(found) + len(batch), MAX_FEATURES, "features")
                    for row in batch.to_pylist():
                        way, tags = row.get("osm_way_id"), json.loads(row["all_tags"] or "{}", strict=False)
                        number = int(way or row["osm_id"])
                        found.append(osm.Feature(layer, "way" if way else element, number, tags, row["wkb_geometry"]))
    return found
