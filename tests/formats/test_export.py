import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
import shapely
from shapely import Point

from mapchat.errors import StorageError
from mapchat.formats.export import export_features
from mapchat.formats.field_types import typed_layer
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.source import Source
from mapchat.geo.shapes import Shapes
from support.data import map_layer


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
@pytest.mark.parametrize("name", ["hospitals", "districts"])
def test_an_export_reads_back(town, tmp_path, suffix, name):
    layer, rows = town.layer(name).data, np.array([2, 0])
    export_features({name: (layer, rows)}, tmp_path / f"out{suffix}")
    back = read_layer(*list_layers(tmp_path / f"out{suffix}").values())
    assert [{key: row[key] for key in layer.columns} for row in back.properties(np.arange(2))] == layer.properties(rows)
    assert back.shapes.geometries(np.arange(2)).tolist() == layer.shapes.geometries(rows).tolist()


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
def test_several_layers_and_awkward_fields(tmp_path, suffix):
    first = map_layer("a", [Point(1, 2)] * 2, fid=[7, 7], geom=["x", "y"], Name=["p", "q"], name=["r", "s"]).data
    second = map_layer("b", [Point(3, 4)], fid=["text"]).data
    export_features({"a": (first, np.arange(2)), "b": (second, np.arange(1))}, tmp_path / f"out{suffix}")
    assert sum(len(read_layer(source)) for source in list_layers(tmp_path / f"out{suffix}").values()) == 3


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    layer = map_layer("a", [Point(-1, 2)] * 4, **{"=a": ["=1+1", " @x", "-5", "+358 9"], "n": [-1, 2, 3, 4]}).data
    export_features({"a": (layer, np.arange(4))}, tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["'=a", "'=1+1", "' @x", "-5", "'+358 9"]
    assert rows[1][1:] == ["-1", "-1.0", "2.0"]


@pytest.mark.parametrize("suffix", [".gpkg", ".csv"])
def test_a_folder_that_is_not_there(town, tmp_path, suffix):
    with pytest.raises(StorageError, match="Cannot write"):
        export_features({"a": (town.layers[0].data, np.arange(1))}, tmp_path / "no" / f"out{suffix}")


def test_geojson_follows_rfc_7946_and_keeps_dates_as_they_were(tmp_path):
    cells = {"day": ["2021-05-06"], "at": ["2021-05-06T23:30:00-05:00"]}
    clockwise = shapely.box(1.123456789012, 2, 3, 4, ccw=False)
    raw = RawLayer(
        Shapes.of([clockwise]), [RawField(n, pa.array(v), iso_dates=True) for n, v in cells.items()], "EPSG:4326"
    )
    parts = {"plots": (typed_layer(raw, Source(path="plots.geojson")), np.arange(1))}
    for suffix in ("geojson", "gpkg", "csv"):
        export_features(parts, tmp_path / f"out.{suffix}")
    content = json.loads((tmp_path / "out.geojson").read_text())
    (feature,) = content["features"]
    ring = shapely.geometry.shape(feature["geometry"]).exterior
    assert ("crs" in content, ring.is_ccw, ring.bounds[0]) == (False, True, 1.123456789012)
    assert feature["properties"] == {name: values[0] for name, values in cells.items()}
    assert "2021-05-06,2021-05-06T23:30:00-05:00" in (tmp_path / "out.csv").read_text()
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as package:
        assert package.execute("select day, at from plots").fetchall() == [("2021-05-06", "2021-05-06T23:30:00-05:00")]


def test_a_layer_of_any_name_goes_into_a_geopackage(tmp_path):
    names = ["(old) shops", "#1 shops", "gpkg_notes", "Shops", "shops", 'a "b"']
    layer = map_layer("shops", [shapely.Point(1, 2)], n=[1]).data
    export_features(dict.fromkeys(names, (layer, np.arange(1))), tmp_path / "out.gpkg")
    written = ["layer (old) shops", "layer #1 shops", "layer gpkg_notes", "Shops", "shops 2", 'a "b"']
    assert list(list_layers(tmp_path / "out.gpkg")) == written
