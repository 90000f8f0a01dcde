"""GeoJSON, TopoJSON, Esri JSON and records keep the values that the file has."""

import io
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapchat.errors import SourceError
from mapchat.formats.json_stream import JsonStream
from support.files import cells, corners, geometries, layers, only_layer, written

POINT = {"type": "Point", "coordinates": [4, 50]}
SQUARE = [[0, 0], [0, 4], [4, 4], [4, 0], [0, 0]]


def feature(properties, **members):
    return {"type": "Feature", "properties": properties, "geometry": POINT, **members}


def collection(*features):
    return {"type": "FeatureCollection", "features": features}


WRITERS = {
    "GeoJSON": lambda rows: collection(*map(feature, rows)),
    "lines": lambda rows: "\n".join(json.dumps(feature(row)) for row in rows),
    "sequence": lambda rows: "".join(f"\x1e{json.dumps(feature(row), indent=1)}\n" for row in rows),
    "array": lambda rows: list(map(feature, rows)),
    "TopoJSON": lambda rows: {
        "objects": {"a": {"type": "GeometryCollection", "geometries": [POINT | {"properties": r} for r in rows]}},
        "type": "Topology",
    },
    "Esri": lambda rows: {"features": [{"attributes": row, "geometry": {"x": 4, "y": 50}} for row in rows]},
    "records": lambda rows: [row | {"lat": 50, "lon": 4} for row in rows],
}


@pytest.mark.parametrize("kind", WRITERS)
def test_values_stay_as_written(tmp_path, kind):
    rows = [
        {"lot": "11-02-03", "seen": "2023-12-31T22:00:00-05:00", "deed": 10**19 + 1, "mixed": 2**53 + 1, "tags": [1]},
        {"lot": "09-10-11", "seen": "2023-07-01T23:30:00-04:00", "deed": 10**19 + 2, "mixed": 0.5, "tags": ["a", 2]},
    ]
    layer = only_layer(written(tmp_path / "a.json", WRITERS[kind](rows)))
    assert corners(layer) == [[4, 50]] * 2
    assert {name: cells(layer)[name] for name in rows[0]} == {
        "lot": ["11-02-03", "09-10-11"],
        "seen": ["2023-12-31 22:00:00", "2023-07-01 23:30:00"],
        "deed": ["10000000000000000001", "10000000000000000002"],
        "mixed": ["9007199254740993", "0.5"],
        "tags": ["1", "a;2"],
    }


def test_a_field_may_be_sparse_and_change_its_type_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("mapchat.formats.json_fields.BATCH_ROWS", 2)
    rows = [{"a": 1, "b": None}, {"c": 1}, {"a": 2.5}, {"b": "x\ud83d"}, {"c": "n\0"}]
    assert cells(only_layer(written(tmp_path / "a.json", collection(*map(feature, rows))))) == {
        "a": [1, None, 2.5, None, None],
        "b": [None, None, None, "x?", None],
        "c": [None, "1", None, None, "n"],
    }


@pytest.mark.parametrize(
    ("ids", "properties", "expected"),
    [
        ([907, 331], {}, {"id": [907, 331]}),
        ([907, None], {}, {"id": [907, None]}),
        (["0", "1"], {}, {"id": ["0", "1"]}),
        ([-1, -2], {"n": [-1, -2]}, {"id": [-1, -2], "n": [-1, -2]}),
        ([1, 2], {}, {}),
        ([907, 331], {"id": [7, 8]}, {"feature_id": [907, 331], "id": [7, 8]}),
        (["a", "b"], {"id": [7, 8]}, {"feature_id": ["a", "b"], "id": [7, 8]}),
        ([907, 331], {"OBJECTID": [907, 331]}, {"OBJECTID": [907, 331]}),
    ],
)
def test_feature_ids(tmp_path, ids, properties, expected):
    features = [feature({name: values[row] for name, values in properties.items()}, id=ids[row]) for row in (0, 1)]
    assert cells(only_layer(written(tmp_path / "a.geojson", collection(*features)))) == expected


def test_slips_of_the_hand_and_a_bad_line_cost_nothing_else(tmp_path):
    text = '// wells\n{"features": [{"type": "Feature", "properties": {"url": "a//b,}",}, "geometry": null},]}'
    assert cells(only_layer(written(tmp_path / "a.json", text))) == {"url": ["a//b,}"]}
    line = json.dumps(feature({}))
    layer = only_layer(written(tmp_path / "a.geojsonl", f"{line}\n{line[:30]}\n{line}\n"))
    assert (len(layer), layer.warnings) == (2, ("Skipped 1 record that could not be read.",))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=5), st.integers(1, 40))
def test_a_stream_gives_the_same_values_wherever_its_buffer_ends(monkeypatch, values, size):
    monkeypatch.setattr("mapchat.formats.json_stream._CHUNK_CHARACTERS", size)
    assert list(JsonStream(io.StringIO(json.dumps(values)), 1).items()) == values


def test_topojson_arcs_are_shared_and_quantised(tmp_path):
    topology = {
        "type": "Topology",
        "transform": {"scale": [0.5, 0.5], "translate": [10, 20]},
        "arcs": [[[0, 0], [2, 2]], [[0, 0], [2, 0], [0, 2]]],
        "objects": {
            "plots": {"type": "GeometryCollection", "geometries": [{"type": "Polygon", "arcs": [[0, -2]], "id": 7}]},
            "fence": {"type": "LineString", "arcs": [0]},
        },
    }
    found = layers(written(tmp_path / "a.topojson", topology))
    assert {name: (cells(layer)["id"], geometries(layer)[0].wkt) for name, layer in found.items()} == {
        "plots": (["7"], "POLYGON ((10 20, 11 21, 11 20, 10 20))"),
        "TopoJSON": (["fence"], "LINESTRING (10 20, 11 21)"),
    }


def esri_shape(tmp_path, geometry):
    content = {"spatialReference": {"wkid": 4326}, "features": [{"attributes": {}, "geometry": geometry}]}
    return geometries(only_layer(written(tmp_path / "a.json", content)))[0]


@pytest.mark.parametrize(
    ("ring", "area", "north"),
    [
        ([[0, 0], {"c": [[2, 0], [1, 1]]}, [0, 0]], math.pi / 2, 1),
        ([[0, 0], {"c": [[2, 0], [1, -1]]}, [0, 0]], math.pi / 2, 0),
        ([[0, 0], {"c": [[0, 0], [2, 0]]}], math.pi, 1),
        ([[0, 0], {"c": [[2, 0], [1, 0]]}, [2, 2], [0, 0]], 2, 2),
        ([[0, 0], [1, 0], {"a": [[0, 1], [0, 0], 1, 0]}, [0, 0]], math.pi / 4, 1),
        ([[0, 0], [1, 0], {"a": [[0, 1], [0, 0], 0, 1]}, [0, 0]], math.pi * 3 / 4, 1),
        ([[0, 2], {"a": [[0, 2], [0, 0], 0, 1, math.pi / 2, 2, 0.5]}], 2 * math.pi, 2),
        ([[0, 0], {"b": [[1, 0], [0, 1], [1, 1]]}, [0, 0]], 0.6, 0.75),
    ],
)
def test_esri_curves(tmp_path, ring, area, north):
    shape = esri_shape(tmp_path, {"curveRings": [ring]})
    assert (shape.area, shape.bounds[3]) == pytest.approx((area, north), abs=1e-3)


def test_esri_paths_and_rings_in_any_order_and_winding(tmp_path):
    assert esri_shape(tmp_path, {"curvePaths": [[[0, 0, 9], {"c": [[2, 0, 9], [1, 1]]}]]}).length == pytest.approx(
        math.pi, abs=1e-3
    )
    hole, island = ([[2 + (x - 2) * k, 2 + (y - 2) * k] for x, y in SQUARE] for k in (0.5, 0.25))
    assert esri_shape(tmp_path, {"rings": [hole, island, SQUARE]}).area == 16 - 4 + 1


def test_esri_fields_are_described_and_rows_go_by_object_id(tmp_path):
    def domain(**words):
        return {"codedValues": [{"code": code, "name": name} for code, name in words.items()]}

    rows = [(9, 2, "A", 86_400_000), (3, 1, "A", None), (5, 1, "Z", -86_400_000)]
    content = {
        "features": [
            {
                "attributes": dict(zip(("OID", "kind", "F1", "laid"), row, strict=True)),
                "geometry": {"x": row[0], "y": 9},
            }
            for row in rows
        ],
        "fields": [
            {"name": "OID", "type": "esriFieldTypeOID"},
            {"name": "KIND", "type": "esriFieldTypeInteger"},
            {"name": "F1", "type": "esriFieldTypeString", "alias": "Lining", "domain": domain(A="Asphalt")},
            {"name": "laid", "type": "esriFieldTypeDate"},
        ],
        "typeIdField": "KIND",
        "types": [{"id": 1, "name": "Road"}, {"id": 2, "name": "Pipe", "domains": {"F1": domain(A="Acrylic")}}],
    }
    layer = only_layer(written(tmp_path / "a.json", content))
    assert (layer.shapes.west.tolist(), layer.columns["F1"].alias) == ([3, 5, 9], "Lining")
    assert cells(layer) == {
        "OID": [3, 5, 9],
        "KIND": ["Road", "Road", "Pipe"],
        "F1": ["Asphalt", "Z", "Acrylic"],
        "laid": [None, "1969-12-31", "1970-01-02"],
    }


HEADER, ROWS = ["name", "bays", "lat", "lon"], [["Quay", "12", "50.5", "4.5"], ["Mill", "7", "50.6", "4.6"]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SOCRATA_COLUMNS = [{"name": "sid", "fieldName": ":sid"}, *({"name": name, "fieldName": name} for name in HEADER)]


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        "\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps({"features": ["lit"]} | record) for record in RECORDS),
        [HEADER, *ROWS],
        {"success": True, "result": {"fields": [{"id": name} for name in HEADER], "records": RECORDS}},
        {"fields": [{"id": name} for name in HEADER], "records": ROWS},
        {"ttl": 5, "data": {"stations": RECORDS}},
        {"meta": {"view": {"columns": SOCRATA_COLUMNS}}, "data": [["row", *row] for row in ROWS]},
        {"columns": HEADER, "index": [0, 1], "data": ROWS},
        {"features": RECORDS},
        {"records": [{"fields": record} for record in RECORDS]},
        {name: {"0": first, "1": second} for name, first, second in zip(HEADER, *ROWS, strict=True)},
    ],
)
def test_records(tmp_path, content):
    layer = only_layer(written(tmp_path / "a.json", content))
    assert (corners(layer), cells(layer)["bays"]) == ([[4.5, 50.5], [4.6, 50.6]], [12, 7])
    assert set(layer.columns) - {"features"} == set(HEADER)


def test_a_socrata_location_is_an_array(tmp_path):
    column = {"name": "Place", "subColumnTypes": ["human_address", "latitude", "longitude"]}
    content = {"meta": {"view": {"columns": [column]}}, "data": [[[None, "50.5", "4.5"]]]}
    assert corners(only_layer(written(tmp_path / "a.json", content))) == [[4.5, 50.5]]


def test_a_record_whose_type_is_feature_is_still_a_record(tmp_path):
    layer = only_layer(written(tmp_path / "a.json", [RECORDS[0] | {"type": "Feature"}]))
    assert (corners(layer), cells(layer)["type"]) == ([[4.5, 50.5]], ["Feature"])


def test_quantised_coordinates_are_not_taken_for_positions(tmp_path):
    layer = only_layer(written(tmp_path / "a.json", WRITERS["Esri"]([{}]) | {"transform": {"scale": [9, 9]}}))
    assert (layer.geometry_type, "quantised" in layer.warnings[0]) == ("None", True)


def test_a_page_of_more_records_says_so(tmp_path):
    layer = only_layer(written(tmp_path / "a.json", {"result": {"records": [{"a": 1}], "total": 900}}))
    assert (layer.is_table, layer.warnings) == (
        True,
        ("The server that made this file had more features than it sent.",),
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"theme": "dark", "size": {"x": 3}}, "is valid JSON, but"),
        ([1, 2, 3], "is valid JSON, but"),
        ([], "is valid JSON, but"),
        ({"error": {"code": 499, "message": "Token Required"}}, "server's error.*Token Required"),
        ('[{"a": 1}, {"a"', "cut short"),
        ("<html>", "is not GeoJSON"),
    ],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(SourceError, match=cause):
        only_layer(written(tmp_path / "a.json", content))


KEYS = st.sampled_from(["type", "features", "geometry", "properties", "coordinates", "attributes", "x", "arcs"])
WORDS = st.sampled_from(["Feature", "Point", "Polygon", "Topology", "GeometryCollection", "node", "way", "relation"])
MUDDLE = st.recursive(
    st.none() | st.integers(-1, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@given(st.sampled_from(sorted(WRITERS)), KEYS, MUDDLE)
def test_any_member_may_hold_anything(tmp_path, kind, key, value):
    def muddled(members):
        return members | {key: value} if key in members else members

    text = WRITERS[kind]([{"name": "Quay"}])
    content = text if isinstance(text, str) else json.loads(json.dumps(text), object_hook=muddled)
    try:
        layer = only_layer(written(tmp_path / "a.json", content))
    except SourceError as error:
        assert "a.json" in str(error)
    else:
        assert {len(column) for column in layer.columns.values()} <= {len(layer)}
