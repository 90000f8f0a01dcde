"""Each kind of file that people really have gives the clean file's result, or a refusal that names the cause."""

import json
import socket
import zipfile
from datetime import date

import geopandas
import numpy as np
import openpyxl
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, Polygon

from mapchat.errors import MapChatError, MissingCrsError, SourceError
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.source import Source
from mapchat.geo.measures import areas
from mapchat.geo.view import View
from mapchat.project.opening import open_sources
from support.data import write_geojson

NAMES, X, Y = ["Pont Émile", "Brücke Süd"], [2.25, -3.5], [48.5, 50.75]
CLEAN = "name,lat,lon,load\nPont Émile,48.5,2.25,1200.5\nBrücke Süd,50.75,-3.5,8\n"
WRITING = {".fgb": {"SPATIAL_INDEX": "NO"}, ".kml": {"driver": "KML"}}


def read(path, crs=None):
    (source,) = list_layers(path, crs).values()
    return read_layer(source)


def frame(names=NAMES):
    return geopandas.GeoDataFrame({"name": names}, geometry=shapely.points(X, Y), crs=4326)


def assert_is_the_clean_result(layer):
    assert layer.label_column.cells(np.arange(2)) == NAMES
    assert (layer.shapes.west.tolist(), layer.shapes.south.tolist()) == (
        pytest.approx(X, abs=1e-6),
        pytest.approx(Y, abs=1e-6),
    )


@pytest.mark.parametrize(
    "suffix", [".geojson", ".geojsonl", ".gpkg", ".shp", ".fgb", ".gdb", ".kml", ".gpx", ".parquet"]
)
@pytest.mark.parametrize("folder", ["plain", "odd! #1 (é)"])
def test_formats(tmp_path, suffix, folder):
    (tmp_path / "written").mkdir()
    data = frame().to_crs(3035) if suffix in (".gpkg", ".shp", ".fgb", ".gdb", ".parquet") else frame()
    path = tmp_path / "written" / f"bridges{suffix}"
    data.to_parquet(path) if suffix == ".parquet" else data.to_file(path, **WRITING.get(suffix, {}))
    path = path.parent.rename(tmp_path / folder) / path.name
    before = sorted(path.parent.rglob("*"))
    assert list(list_layers(path)) == ["bridges"]
    assert_is_the_clean_result(read(path))
    assert sorted(path.parent.rglob("*")) == before


@pytest.mark.parametrize(("name", "inner"), [("a.zip", "folder/bridges.shp"), ("a.kmz", "doc.kml")])
def test_archives(tmp_path, name, inner):
    (tmp_path / "in" / "folder").mkdir(parents=True)
    frame().to_file(tmp_path / "in" / inner, **WRITING.get(inner[-4:], {}))
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        for file in (tmp_path / "in").rglob("*.*"):
            archive.write(file, file.relative_to(tmp_path / "in"))
        archive.writestr("__MACOSX/._bridges.shp", "junk")
    assert_is_the_clean_result(read(tmp_path / name))


def test_esri_json_and_topojson(tmp_path):
    features = [
        {"attributes": {"name": name}, "geometry": {"x": x, "y": y}} for name, x, y in zip(NAMES, X, Y, strict=True)
    ]
    esri = {
        "geometryType": "esriGeometryPoint",
        "spatialReference": {"wkid": 4326},
        "features": features,
        "exceededTransferLimit": True,
    }
    points = [
        {"type": "Point", "coordinates": [x, y], "properties": {"name": name}}
        for name, x, y in zip(NAMES, X, Y, strict=True)
    ]
    topology = {"type": "Topology", "arcs": [], "objects": {"a": {"type": "GeometryCollection", "geometries": points}}}
    for content, warning in ((esri, "more features"), (topology, "WGS 84")):
        (tmp_path / "a.json").write_text(json.dumps(content))
        assert_is_the_clean_result(layer := read(tmp_path / "a.json"))
        assert warning in layer.warnings[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", "|"), "utf-16-le"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"), "utf-8"),
        ("Bridges of the region\n,,,\n" + CLEAN.replace("\n", "\n,,,\n"), "utf-8"),
        (CLEAN.replace("1200.5", '"1,200.5"').replace(",", ", ", 3), "utf-8"),
        (CLEAN.replace("load\n", "load\n,degrees,degrees,t\n") + "Total,,,1208.5\n", "utf-8"),
        (CLEAN.replace("-3.5", "(3.5)").replace("48.5", "\uff14\uff18.5"), "utf-8"),
        (CLEAN.replace("name,lat,lon", "nom,Latitud,Längengrad"), "utf-8"),
        ("name,lat,lon,load\nPont Émile,48°30'N,2° 15′ 0″ E,1200.5\nBrücke Süd,N 50 45,3.5W,8\n", "utf-8"),
        ('name,where,load\nPont Émile,"(48.5, 2.25)",1200.5\nBrücke Süd,"1 High St\n(50.75, -3.5)",8\n', "utf-8"),
        (
            "name,geom,load\nPont Émile,POINT (2.25 48.5),1200.5\nBrücke Süd,SRID=4326;POINT Z (-3.5 50.75 9),8\n",
            "utf-8",
        ),
    ],
)
def test_tables(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert_is_the_clean_result(layer := read(tmp_path / "a.csv"))
    assert layer.columns["load"].cells(np.arange(2)) == [1200.5, 8]


def test_a_workbook_skips_sheets_without_positions_and_keeps_codes_and_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Bridges"],
        ["name", "y", "x", "code", "built"],
        *zip(NAMES, Y, X, ["01067", "4109"], [date(2001, 3, 4)] * 2, strict=True),
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_is_the_clean_result(layer := read(tmp_path / "a.xlsx"))
    assert [layer.columns[name].cells(np.arange(1)) for name in ("code", "built")] == [["01067"], ["2001-03-04"]]


@pytest.mark.parametrize(
    ("rows", "placed", "warning"),
    [
        ("A,48.5,2.25\nB,,\nC,n/a,n/a\nD,0,0", 1, "2 features kept in the table without a position"),
        ("A,48.5,2.25\nB,48.6,2.25\nC,4800,2", 2, "cannot be read (row 2)"),
        ("A,-120.5,48.5", 1, "swapped"),
        ("A,48.5,2.25,extra", 1, "more cells"),
    ],
)
def test_nothing_is_dropped_silently(tmp_path, rows, placed, warning):
    (tmp_path / "a.csv").write_text(f"name,lat,lon\n{rows}\n")
    layer = read(tmp_path / "a.csv")
    assert (len(layer), int((layer.shapes.kinds >= 0).sum())) == (rows.count("\n") + 1, placed)
    assert warning in " ".join(layer.warnings)


@pytest.mark.parametrize(
    ("names", "encoding", "page"),
    [
        (NAMES, "cp1252", None),
        (NAMES, "cp1252", "UTF-8"),
        (NAMES, "utf-8", "1252"),
        (["Москва столица", "Нижний Новгород"], "cp1251", "1251"),
        (["北京市朝阳区人民医院", "上海市第一中学图书馆"], "gbk", None),
    ],
)
def test_a_missing_or_lying_cpg(tmp_path, names, encoding, page):
    frame(names).to_file(tmp_path / "a.shp", encoding=encoding)
    (tmp_path / "a.cpg").write_text(page) if page else (tmp_path / "a.cpg").unlink()
    layer = read(tmp_path / "a.dbf")
    assert (layer.columns["name"].cells(np.arange(2)), bool(layer.warnings)) == (names, page != "1251")


@pytest.mark.parametrize(
    ("fault", "warning"),
    [(".shx", "index was rebuilt"), (".prj", "WGS 84 is assumed"), ("lie", "its numbers are degrees")],
)
def test_other_sidecars(tmp_path, fault, warning):
    frame().set_crs(32631 if fault == "lie" else 4326, allow_override=True).to_file(tmp_path / "a.shp")
    (tmp_path / f"a{fault}").unlink(missing_ok=True)
    assert_is_the_clean_result(layer := read(tmp_path / "a.shp"))
    assert warning in layer.warnings[0]


def test_projected_numbers_with_no_crs_need_one(tmp_path):
    path = write_geojson(tmp_path / "a.geojson", frame().to_crs(3035).geometry, [{"name": name} for name in NAMES])
    with pytest.raises(MissingCrsError, match="--crs"):
        read(path)
    assert_is_the_clean_result(read(path, "EPSG:3035"))


def test_broken_geometry_costs_only_itself(tmp_path):
    bowtie = Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])
    path = write_geojson(tmp_path / "a.geojson", [bowtie, LineString([(5, 5), (6, 6)]), None])
    path.write_text(path.read_text().replace("[[5.0, 5.0], [6.0, 6.0]]", "[[5, 5]]"))
    layer = read(path)
    assert (layer.shapes.kinds.tolist(), len(layer.warnings)) == ([2, -1, -1], 3)
    assert layer.shapes.geometries(np.arange(1))[0].area == 0.5


@pytest.mark.parametrize("east", [-178, 182])
def test_a_ring_across_the_antimeridian(tmp_path, east):
    shapes = read(
        write_geojson(
            tmp_path / "a.geojson",
            [Polygon([(179, 0), (east, 0), (east, 1), (179, 1)]), shapely.box(-180, -90, 180, 90)],
        )
    ).shapes
    assert [shapes.in_view(view).tolist() for view in (View(-179, 0, -178.5, 1), View(0, 0, 1, 1))] == [[0, 1], [1]]
    assert areas(shapes, np.arange(1)) == pytest.approx(3 * 12_309e6, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.geojson", '{"type":"FeatureCollection","crs":{"type":"link","properties":{"href":"URL"}},"features":[]}'),
        ("a.geojson", '{"type":"Point","coordinates":[1,2],"\\u0043rs":{"type":"URL","properties":{"url":"URL"}}}'),
        (
            "a.gpkg",
            "<OGRVRTDataSource><OGRVRTLayer "
            'name="a"><SrcDataSource>/vsicurl/URL</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>',
        ),
        (
            "a.kml",
            "<OGRVRTDataSource><kml ></kml><OGRVRTLayer "
            'name="a"><SrcDataSource>URL</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>',
        ),
    ],
)
def test_opening_a_file_makes_no_request(tmp_path, name, content, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(
            content.replace('"URL"}', '"ADDRESS"}')
            .replace("URL<", "ADDRESS<")
            .replace("ADDRESS", f"http://127.0.0.1:{server.getsockname()[1]}/a")
        )
        try:
            outcome = read(tmp_path / name).warnings[0]
        except SourceError as error:
            outcome = str(error)
        assert "not followed" in outcome or "is not a" in outcome
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.geojson", '{"type": "FeatureCollection", "features": [{"type": "Fea', "cut short"),
        (
            "a.geojson",
            '{"type": "Feature", "properties": {"a":' + "[" * 200_000 + "]" * 200_000 + '}, "geometry": null}',
            "levels deep",
        ),
        ("a.csv", "<!DOCTYPE html>\n<p>Not found</p>\n", "not a table"),
        ("a.csv", 'name,lat,lon\n"A,1,2\nB,3,4\nC,5,6\n', "line 2"),
        ("a.zip", "PK\x03\x04 and no more", "not a whole zip"),
        ("a.xlsx", "text", "not a whole zip"),
        ("a.parquet", "text", "damaged"),
        ("a.docx", "text", "not a kind of file"),
        ("a.gpkg", "", "empty"),
    ],
)
def test_refusals(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(SourceError, match=f"{name}.*{cause}|{cause}.*{name}"):
        read(tmp_path / name)


def test_limits_are_checked_before_reading(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(5 * 1024**3)
    with pytest.raises(SourceError, match="more than 4,294,967,296 bytes"):
        read(tmp_path / "huge.csv")
    monkeypatch.setattr("mapchat.formats.archives._ALWAYS_ALLOWED_BYTES", 0)
    with zipfile.ZipFile(tmp_path / "dense.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", bytes(5_000_000))
    with pytest.raises(SourceError, match="once unpacked"):
        read(tmp_path / "dense.zip")


CELLS = st.sampled_from(
    [
        "lat",
        "lon",
        "x",
        "name",
        "",
        "1",
        "48.5",
        "2,5",
        "1e999",
        "nan",
        "-",
        '"',
        "POINT (1 2)",
        "POLYGON ((0 0, 1 1))",
        "(1.0, 2.0)",
        "01/02/2024",
        "9" * 30,
        "\0",
        "é",
    ]
)


@settings(max_examples=150)
@given(
    st.sampled_from(["", "lat,lon,a\n", "a,wkt\n"]),
    st.lists(st.lists(CELLS | st.text(max_size=3), max_size=4), max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_table_is_read_or_refused(tmp_path, header, rows, separator):
    (tmp_path / "a.csv").write_text(
        header.replace(",", separator) + "\n".join(map(separator.join, rows)), encoding="utf-8"
    )
    try:
        layer = read(tmp_path / "a.csv")
    except MapChatError as error:
        assert "a.csv" in str(error)
    else:
        assert {len(column.present) for column in layer.columns.values()} <= {len(layer)}
        assert layer.label_column is None or layer.label_column.name in layer.columns


@pytest.mark.parametrize(
    ("written", "miswritten", "placed", "warning"),
    [('"Feature"', '"feature"', 1, "only 1 could"), ("[2.25, 48.5]", '["2.25", "48.5"]', 2, "as text")],
)
def test_miswritten_geojson(tmp_path, written, miswritten, placed, warning):
    path = write_geojson(tmp_path / "a.geojson", shapely.points(X, Y))
    path.write_text(path.read_text().replace(written, miswritten, 1))
    layer = read(path)
    assert (len(layer.shapes.points.x), warning in layer.warnings[0]) == (placed, True)


def test_nesting_beyond_the_limit_is_refused_by_name_but_brackets_in_text_are_not(tmp_path):
    path = tmp_path / "deep.geojson"
    feature = '{"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}, "properties": {"a": VALUE}}'
    path.write_text(feature.replace("VALUE", "[" * 200_000 + "]" * 200_000))
    with pytest.raises(SourceError, match="too many levels"):
        read(path)
    path.write_text(feature.replace("VALUE", json.dumps('"' + "[" * 1100)))
    assert read(path)


@pytest.mark.parametrize(
    ("first", "last", "names"),
    [
        (",-,-", "Total,100.1,20.2", ["A", "B"]),
        ("Depot,-,-", "Total,50.2,10.3", ["Depot", "A", "B", "Total"]),
    ],
)
def test_dashes_and_summed_positions_are_not_features(tmp_path, first, last, names):
    path = tmp_path / "sites.csv"
    path.write_text(f"name,lat,lon\n{first}\nA,50.0,10.0\nB,50.1,10.2\n{last}\n")
    assert read_layer(Source(path=path)).columns["name"].array.to_pylist() == names


def test_very_many_sparse_keys_are_typed_as_a_few_are(tmp_path):
    def read(count):
        rows = [{"day": "2024-03-09", "size": "1,200", "tags": '{"a": 1}', "kind": "shop"}, {"kind": "inn"}, {}]
        rows[2] |= {f"key{number}": "yes" for number in range(count)}
        path = write_geojson(tmp_path / f"{count}.geojson", [Point(0, 0)] * 3, rows)
        layer = open_sources([path]).snapshot.layers[0]
        names = ("day", "size", "tags.a", "kind", "key0")
        return [(layer.columns[name].type, layer.columns[name].number_cells(np.arange(3))) for name in names]

    assert read(300) == read(1)
