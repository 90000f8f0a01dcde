"""Small data sets that the tests write or build themselves."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
import shapely
from shapely import LineString, Point, box

from mapchat.formats.source import Source
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Shapes
from mapchat.geo.view import View
from mapchat.project.map_layer import LayerEntry, MapLayer

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is not beside the checkout")

WHOLE_TOWN = View(9.99, 49.99, 10.21, 50.11)
WEST_TOWN = View(9.99, 49.99, 10.05, 50.11)

TOWN = {
    "districts": (
        ("NAME", "POP2020"),
        [
            (box(10, 50.05, 10.1, 50.1), "Northgate", 12000),
            (box(10, 50, 10.1, 50.05), "Millbrook", 8000),
            (box(10.1, 50, 10.2, 50.1), "Eastfield", 3000),
        ],
    ),
    "fire_stations": (
        ("NAME", "ADDRESS", "ENGINES"),
        [
            (Point(10.02, 50.08), "Station 1", "4 Elm Street", "3"),
            (Point(10.08, 50.07), "Station 2", "9 Oak Avenue", "2"),
            (Point(10.03, 50.02), "Station 3", "12 Elm St", "1"),
            (Point(10.15, 50.05), "Station 4", "1 Quarry Road", "N/A"),
            (Point(10.04, 50.06), "Station 5", "7 Kiln Lane", "5"),
        ],
    ),
    "hospitals": (
        ("NAME", "TYPE", "BEDS", "HELIPAD", "OPENED", "PHONE", "SERVICES"),
        [
            (
                Point(10.021, 50.081),
                "Northgate General",
                "General",
                400,
                "Y",
                "1975-04-01",
                "555-010-1001",
                "maternity;oncology",
            ),
            (
                Point(10.07, 50.09),
                "Sainte Hélène Clinic",
                "Psychiatric",
                40,
                "N",
                "2012-09-15",
                "555-010-1002",
                "counselling",
            ),
            (Point(10.06, 50.01), "Riverside Hospital", "General", 150, "Y", "2001-01-20", "555-010-1003", "maternity"),
            (Point(10.01, 50.03), "Mill Hospice", "Hospice", -999, " ", None, "NOT AVAILABLE", "oncology;counselling"),
        ],
    ),
    "roads": (
        ("name", "surface", "maxspeed"),
        [
            (LineString([(10.0, 50.04), (10.1, 50.04)]), "Long Road", "asphalt", "50"),
            (LineString([(10.1, 50.04), (10.2, 50.04)]), "Long Road", "gravel", "70"),
            (LineString([(10.045, 50.01), (10.045, 50.09)]), "Cross Way", "asphalt", "30"),
        ],
    ),
}
GENERAL, CLINIC, RIVERSIDE, HOSPICE = (name for _, name, *_ in TOWN["hospitals"][1])


def write_geojson(path, geometries, rows=None, **members):
    features = [
        {"type": "Feature", "properties": row, "geometry": shape and shapely.geometry.mapping(shape)}
        for shape, row in zip(geometries, rows or [{}] * len(geometries), strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", **members, "features": features}), encoding="utf-8")
    return path


def write_town(folder):
    return [
        write_geojson(
            folder / f"{name}.geojson",
            [row[0] for row in rows],
            [dict(zip(fields, row[1:], strict=True)) for row in rows],
        )
        for name, (fields, rows) in TOWN.items()
    ]


def map_layer(name, geometries, /, **columns):
    """A layer with no file."""
    data = Layer(
        Shapes.of(geometries),
        {key: Column.of(key, pa.array(cells)) for key, cells in columns.items()},
        fingerprint=name,
    )
    return MapLayer(LayerEntry(id=name, name=name, source=Source(path=Path(name))), data)


def table_layer(name, /, **columns):
    """A table with no positions and no file."""
    layer = map_layer(name, [None] * len(next(iter(columns.values()))), **columns)
    return replace(layer, data=replace(layer.data, crs=None, is_table=True))
