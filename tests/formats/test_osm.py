"""OpenStreetMap's three encodings give the same features."""

import struct
from itertools import pairwise

import pytest

from mapchat.errors import SourceError
from support.files import cells, corners, geometries, layers, only_layer, written

NODES = {1: (1, 1), 2: (5, 1), 3: (5, 5), 4: (1, 5), 5: (2, 2), 6: (3, 2), 7: (3, 3), 8: (3, 3)}
NODE_TAGS = {8: {"name": "Kiosk", "shop": "books"}}
WAYS = {
    11: ([1, 2, 3], {}),
    12: ([1, 4, 3], {}),
    13: ([5, 6, 7, 5], {}),
    14: ([5, 6, 7, 5], {"building": "yes", "building:levels": "3"}),
    15: ([1, 2, 3, 1], {"highway": "service"}),
}
MEMBERS, RELATION_TAGS = {11: "outer", 12: "outer", 13: "inner"}, {"type": "multipolygon", "leisure": "park"}


def as_json():
    members = [{"type": "way", "ref": way, "role": role} for way, role in MEMBERS.items()]
    return {
        "elements": [
            {"type": "relation", "id": 21, "members": members, "tags": RELATION_TAGS},
            *({"type": "way", "id": way, "nodes": nodes, "tags": tags} for way, (nodes, tags) in WAYS.items()),
            *({"type": "node", "id": n, "lon": x, "lat": y, "tags": NODE_TAGS.get(n)} for n, (x, y) in NODES.items()),
            {"type": "node", "id": 8, "lon": 3, "lat": 3},
        ]
    }


def as_xml():
    def tagged(tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())

    text = "".join(
        f'<node id="{n}" lon="{x}" lat="{y}">{tagged(NODE_TAGS.get(n, {}))}</node>' for n, (x, y) in NODES.items()
    )
    for way, (nodes, tags) in WAYS.items():
        text += f'<way id="{way}">' + "".join(f'<nd ref="{node}"/>' for node in nodes) + f"{tagged(tags)}</way>"
    members = "".join(f'<member type="way" ref="{way}" role="{role}"/>' for way, role in MEMBERS.items())
    return f'<osm version="0.6">{text}<relation id="21">{members}{tagged(RELATION_TAGS)}</relation></osm>'


def as_pbf():
    strings = [""]

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def message(*members):
        return b"".join(
            varint(tag << 3) + varint(value)
            if isinstance(value, int)
            else varint(tag << 3 | 2) + varint(len(value)) + value
            for tag, value in members
        )

    def texts(words):
        strings.extend(words)
        return b"".join(varint(strings.index(word)) for word in words)

    def steps(numbers):
        return b"".join(varint(2 * (b - a) if b >= a else 2 * (a - b) - 1) for a, b in pairwise([0, *numbers]))

    def tagged(tags):
        return [(2, texts(tags)), (3, texts(tags.values()))] if tags else []

    def block(kind, content):
        blob = message((1, content))
        header = message((1, kind), (3, len(blob)))
        return struct.pack(">I", len(header)) + header + blob

    nodes = [
        (1, message((1, 2 * n), *tagged(NODE_TAGS.get(n)), (8, y * 20_000_000), (9, x * 20_000_000)))
        for n, (x, y) in NODES.items()
    ]
    ways = [(3, message((1, way), *tagged(tags), (8, steps(refs)))) for way, (refs, tags) in WAYS.items()]
    relation = message(
        (1, 21), *tagged(RELATION_TAGS), (8, texts(MEMBERS.values())), (9, steps(MEMBERS)), (10, b"\1" * 3)
    )
    table = message(*((1, text.encode()) for text in strings))
    groups = (message((1, table), (2, message(*group))) for group in (nodes, ways, [(4, relation)]))
    return block(b"OSMHeader", message((4, b"OsmSchema-V0.6"))) + b"".join(block(b"OSMData", group) for group in groups)


@pytest.mark.parametrize(
    ("name", "content"), [("town.json", as_json), ("town.osm", as_xml), ("town.xml", as_xml), ("town.osm.pbf", as_pbf)]
)
def test_an_extract_has_a_layer_for_each_kind_of_shape(tmp_path, name, content):
    found = layers(written(tmp_path / name, content()))
    assert list(found) == ["town points", "town lines", "town polygons"]
    points, lines, polygons = found.values()
    assert cells(points) == {"name": ["Kiosk"], "osm_id": [8], "osm_type": ["node"], "shop": ["books"]}
    assert (corners(points), cells(lines)["highway"]) == ([[3, 3]], ["service"])
    levels = zip(cells(polygons)["building:levels"], (shape.area for shape in geometries(polygons)), strict=True)
    assert dict(zip(cells(polygons)["osm_id"], levels, strict=True)) == {14: (3, 0.5), 21: (None, 15.5)}


RING = [{"lon": x, "lat": y} for x, y in ((5, 5), (6, 5), (6, 6), (5, 5))]
SCHOOL = {"tags": {"amenity": "school"}}
QUERY_JSON = {
    "elements": [
        {"type": "node", "id": 1, "lon": 1, "lat": 2} | SCHOOL,
        {"type": "way", "id": 1, "nodes": [7, 8], "center": {"lon": 3, "lat": 4}} | SCHOOL,
        {"type": "way", "id": 2, "geometry": RING} | SCHOOL,
    ]
}
QUERY_XML = (
    '<osm><node id="1" lon="1" lat="2">TAG</node><way id="1"><center lon="3" lat="4"/><nd ref="7"/>TAG</way>'
    + '<way id="2">'
    + "".join('<nd ref="9" lon="{lon}" lat="{lat}"/>'.format(**point) for point in RING)
    + "TAG</way></osm>"
).replace("TAG", '<tag k="amenity" v="school"/>')


@pytest.mark.parametrize(("name", "content"), [("schools.json", QUERY_JSON), ("schools.osm", QUERY_XML)])
def test_the_answer_to_a_query_is_one_layer(tmp_path, name, content):
    ((name, layer),) = layers(written(tmp_path / name, content)).items()
    assert (name, corners(layer), layer.shapes.kinds.tolist()) == ("schools", [[1, 2], [3, 4], [5, 5]], [0, 0, 2])


def test_rare_tags_share_a_field_when_there_are_too_many(tmp_path, monkeypatch):
    monkeypatch.setattr("mapchat.formats.osm._TAG_FIELDS", (1, 1))
    nodes = [{"type": "node", "id": n, "lon": 8, "lat": 9, "tags": {"shop": "tea", f"rare{n}": "yes"}} for n in (1, 2)]
    assert cells(only_layer(written(tmp_path / "a.json", {"elements": nodes})))["other_tags"] == [
        "rare1=yes",
        "rare2=yes",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", {"osm3s": {}, "elements": [], "remark": "Query timed out."}, "no OpenStreetMap features.*timed out"),
        ("a.osm", '<osm><node id="1"', "cut short"),
        ("tile.pbf", b"\x1a\x05water", "not an OpenStreetMap"),
    ],
)
def test_refusals(tmp_path, name, content, cause):
    with pytest.raises(SourceError, match=cause):
        only_layer(written(tmp_path / name, content))
