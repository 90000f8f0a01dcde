"""What Shapefiles, databases, KML, GPX, GML, MapInfo, DXF and Parquet hold beyond plain shapes and fields."""

import json
import sqlite3
import struct
from contextlib import closing

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import pytest
import shapely

from mapchat.errors import MissingCrsError, SourceError
from mapchat.formats.databases import geodatabase_codebook
from mapchat.formats.raw import RawField
from mapchat.formats.reading import has_layout, list_layers, main_file
from mapchat.formats.source import Source
from support.files import cells, corners, geometries, only_layer, written, zipped

PLACES = [[4.5, 50.5], [4.6, 50.6]]


def saved(path, fields, shapes=None, crs=4326, **options):
    shapes = shapely.points(PLACES) if shapes is None else shapes
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs).to_file(path, **options)
    return path


def patch(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("declared", "encoding", "word"),
    [
        ("EUC-KR", "cp949", "부산"),
        ("EUC-KR", "cp949", "책"),
        ("SJIS", "cp932", "髙島①"),
        ("Big5", "cp950", "臺北"),
        ("GB2312", "gbk", "模式"),
        ("ANSI 1251", "cp1251", "Омск"),
        ("88592", "iso8859_2", "Łódź"),
        ("ISO 8859-7", "iso8859_7", "Χανιά"),
        ("28599", "iso8859_9", "Muğla"),
        ("windows-874", "cp874", "น่าน"),
        ("KOI8-R", "koi8_r", "Тверь"),
        ("10000", "mac_roman", "Nîmes"),
        ("65001", "utf-8", "Nîmes"),
        ("LDID/38", "cp866", "Омск"),
        (0x26, "cp866", "Омск"),
        (0x1F, "cp852", "Plzeň"),
        (0xCC, "cp1257", "Cēsis"),
        (0x7D, "cp1255", "חיפה"),
    ],
)
def test_declared_encodings(tmp_path, declared, encoding, word):
    path = saved(tmp_path / "a.shp", {"KKKKKKKKKK": ["V" * 12, "plain"]})
    table, page = path.with_suffix(".dbf"), path.with_suffix(".cpg")
    patch(table, b"K" * 10, word.encode(encoding).ljust(10, b"\0"))
    patch(table, b"V" * 12, word.encode(encoding).ljust(12))
    if isinstance(declared, int):
        page.unlink()
        written(table, table.read_bytes()[:29] + bytes([declared]) + table.read_bytes()[30:])
    else:
        written(page, declared)
    layer = only_layer(path)
    assert (cells(layer), layer.warnings) == ({word: [word, "plain"]}, ())


def test_a_character_cut_by_a_fields_width_is_dropped(tmp_path):
    path = saved(tmp_path / "a.shp", {"KKKKKKKKKK": ["V" * 80, "Тверь"]})
    patch(path.with_suffix(".dbf"), b"K" * 10, "_Жители".encode()[:10])
    patch(path.with_suffix(".dbf"), b"V" * 80, ("_" + "Ж" * 40).encode()[:80])
    assert cells(only_layer(path)) == {"_Жите": ["_" + "Ж" * 39, "Тверь"]}


def test_long_dbase_integers_keep_their_digits(tmp_path):
    path = saved(tmp_path / "a.shp", {"name": ["Quay", "Mill"], "deed": [1.5, None]})
    patch(path.with_suffix(".dbf"), b"1.500000000000000", b"12345678901234567891"[3:])
    patch(path.with_suffix(".dbf"), b"   45678", b"12345678")
    assert cells(only_layer(path))["deed"] == ["12345678901234567891", None]


def test_a_multipatch_is_read_as_its_footprint(tmp_path):
    path = saved(tmp_path / "a.shp", {"name": ["Barn"]}, [shapely.box(4, 50, 5, 51)])
    roof, wall = [(4, 50, 9), (5, 50, 9), (4, 51, 9), (5, 51, 9)], [(4, 50, 0), (5, 50, 0), (4, 50, 9)]
    xy, z = [n for point in roof + wall for n in point[:2]], [point[2] for point in roof + wall]
    strip, fan = 0, 1
    record = struct.pack("<i4d2i2i2i14d2d7d", 31, 4, 50, 5, 51, 2, 7, 0, 4, strip, fan, *xy, 0, 9, *z)
    header = bytearray(path.read_bytes()[:100])
    header[24:28], header[32:36] = struct.pack(">i", (108 + len(record)) // 2), struct.pack("<i", 31)
    written(path, bytes(header) + struct.pack(">2i", 1, len(record) // 2) + record).with_suffix(".shx").unlink()
    assert geometries(only_layer(path))[0].equals(shapely.box(4, 50, 5, 51))


@pytest.mark.parametrize(
    ("crs", "doubt"),
    [
        ("+proj=longlat +ellps=bessel", "about 460 m off"),
        ("+proj=longlat +ellps=airy", "several hundred metres off"),
        ("EPSG:4301", None),
        ("+proj=longlat +ellps=GRS80", None),
    ],
)
def test_a_datum_with_no_known_shift_is_warned_of(tmp_path, crs, doubt):
    layer = only_layer(saved(tmp_path / "a.fgb", {}, [shapely.Point(139.7, 35.7)], crs))
    assert [doubt in warning for warning in layer.warnings] == ([True] if doubt else [])


@pytest.mark.parametrize("suffix", [".gpkg", ".fgb"])
def test_times_keep_their_own_clock(tmp_path, suffix):
    times = pa.field("seen", pa.string(), metadata={"GDAL:OGR:type": "DateTime"})
    table = pa.table(
        [["2023-12-31T22:00:00-05:00", "2023-07-01T23:30:00-04:00"], shapely.to_wkb(shapely.points(PLACES))],
        pa.schema([times, pa.field("geometry", pa.binary())]),
    )
    pyogrio.write_arrow(
        table, tmp_path / f"a{suffix}", geometry_name="geometry", geometry_type="Point", crs="EPSG:4326"
    )
    layer = only_layer(tmp_path / f"a{suffix}")
    assert (layer.columns["seen"].type, sorted(cells(layer)["seen"])) == (
        "date",
        ["2023-07-01 23:30:00", "2023-12-31 22:00:00"],
    )


@pytest.mark.parametrize(
    ("key", "numbers", "is_kept"),
    [("plot_no", [1, 2], True), ("id", [731, 905], True), ("fid", [731, 905], True), ("fid", [1, 3], False)],
)
def test_primary_keys(tmp_path, key, numbers, is_kept):
    layer = only_layer(saved(tmp_path / "a.gpkg", {key: numbers}, FID=key))
    assert cells(layer) == ({key: numbers} if is_kept else {})


def test_geopackage_domains_and_aliases(tmp_path):
    path = saved(tmp_path / "a.gpkg", {"small": [1, 9], "large": [70100, 70100], "text": ["PV", "ZZ"]})
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """
            CREATE TABLE gpkg_data_columns
                (table_name, column_name, name, title, description, mime_type, constraint_name);
            CREATE TABLE gpkg_data_column_constraints
                (constraint_name, constraint_type, value, min, min_is_inclusive, max, max_is_inclusive, description);
            INSERT INTO gpkg_data_columns (table_name, column_name, name, constraint_name)
                VALUES ('a', 'small', 'Grade', 's'), ('a', 'large', NULL, 'l'), ('a', 'text', NULL, 't');
            INSERT INTO gpkg_data_column_constraints (constraint_name, constraint_type, value, description)
                VALUES ('s', 'enum', '1', 'Good'), ('l', 'enum', '70100', 'Canal'), ('t', 'enum', 'PV', 'Paved');
            """
        )
    layer = only_layer(path)
    assert cells(layer) == {"small": ["Good", "9"], "large": ["Canal", "Canal"], "text": ["Paved", "ZZ"]}
    assert layer.columns["small"].alias == "Grade"


def test_geodatabase_domains_and_aliases(tmp_path):
    lining = pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int32()), ["Clay", "Steel"])
    width = pa.field("F2", pa.int32(), metadata={"GDAL:OGR:alternative_name": "Width"})
    schema = pa.schema([("F1", lining.type), width, ("geometry", pa.binary())])
    table = pa.table([lining, [4, 6], shapely.to_wkb(shapely.points(PLACES))], schema)
    pyogrio.write_arrow(
        table,
        tmp_path / "a.gdb",
        driver="OpenFileGDB",
        geometry_name="geometry",
        geometry_type="Point",
        crs="EPSG:4326",
    )
    layer = only_layer(tmp_path / "a.gdb")
    assert (cells(layer), layer.columns["F2"].alias) == ({"F1": ["Steel", "Clay"], "F2": [4, 6]}, "Width")


def test_geodatabase_subtypes(monkeypatch):
    """GDAL cannot write subtypes, so the catalogue is given as text."""
    domain = "<GPCodedValueDomain2><CodedValue><Name>{}</Name><Code>7</Code></CodedValue></GPCodedValueDomain2>"
    table = """<DETableInfo><SubtypeFieldName>Kind</SubtypeFieldName>
        <Subtype><SubtypeName>Road</SubtypeName><SubtypeCode>1</SubtypeCode></Subtype>
        <Subtype><SubtypeName>Pipe</SubtypeName><SubtypeCode>2</SubtypeCode>
        <SubtypeFieldInfo><FieldName>Made</FieldName><DomainName>metal</DomainName></SubtypeFieldInfo></Subtype>
        <GPFieldInfoEx><Name>Made</Name><AliasName>Made of</AliasName></GPFieldInfoEx></DETableInfo>"""
    items = {"usual": domain.format("Gravel"), "metal": domain.format("Iron"), "a": table}
    rows = [{"Name": name, "Definition": text} for name, text in items.items()]
    monkeypatch.setattr("mapchat.formats.databases._rows", lambda *_, **__: rows)
    fields = [RawField("KIND", pa.array([1, 2])), RawField("made", pa.array([7, 7]))]
    kind, made = geodatabase_codebook("a.gdb", "a", {"made": "usual"}).applied(fields)
    assert (kind.domain, made.cells.to_pylist()) == ({"1": "Road", "2": "Pipe"}, ["Gravel", "Iron"])
    assert made.alias == "Made of"


def kml(*contents, encoding="UTF-8"):
    marks = (f"<Placemark>{content}<Point><coordinates>4,50</coordinates></Point></Placemark>" for content in contents)
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>'
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{"".join(marks)}</Document></kml>'
    )


@pytest.mark.parametrize(
    "style",
    [
        "<html><head><script>a<b</script></head><table><tr><td>Title</td></tr><tr><td><table><tr><td>Owner</td>"
        "<td>{0}</td></tr><tr bgcolor='#eee'><td>Bays</td><td>{1}</td></tr></table></td></tr></table></html>",
        "<TABLE><TR><TH>Field Name<TH>Field Value<TR><TH>Owner:<TD><a href='x'>{0}</a><TR><TH>Bays:<TD>{1}</TABLE>",
        "<table><tr><th>Owner</th><th>Bays</th></tr><tr><td>{0}</td><td>{1}</td></tr></table>",
        "Owner: {0}<br>Bays: {1}<br><br>http://example.org/a<br>Open at 10:30",
        "<b>Owner</b> = {0}<BR/><b>Bays</b> = {1}",
        "<h4>quays</h4><ul><li><strong><span>Owner</span>:</strong>\n <span>{0}</span></li><li>Bays: {1}</li></ul>",
        "<dl><dt>Owner</dt><dd>{0}</dd><dt>Bays</dt><dd>{1}</dd></dl>",
        "Owner: {0}\nBays: {1}",
    ],
)
def test_attributes_in_kml_descriptions(tmp_path, style):
    rows = [("Ames &amp; Co", "12"), ("&lt;Null&gt;", "7")]
    text = kml(*(f"<description><![CDATA[{style.format(*row)}]]></description>" for row in rows))
    layer = only_layer(written(tmp_path / "a.kml", text))
    assert list(cells(layer).items())[1:] == [("Owner", ["Ames & Co", None]), ("Bays", [12, 7])]
    assert layer.columns["Bays"].part_of.lower() == "description"


def test_prose_and_copies_of_extended_data_are_not_fields(tmp_path):
    data = '<ExtendedData><Data name="Bays"><value>3</value></Data></ExtendedData>'
    marks = (f"<description>Bays: 3\n{text}</description>{data}" for text in ("Beware: dog", "Quiet spot"))
    assert [name.lower() for name in only_layer(written(tmp_path / "a.kml", kml(*marks))).columns] == [
        "description",
        "bays",
    ]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-16", "utf-16"), ("UTF-8", "utf-16-be"), ("UTF-16", "utf-8"), ("windows-1250", "cp1250")],
)
def test_kml_encodings(tmp_path, declared, encoding):
    content = kml("<name>Plzeň</name>", encoding=declared).encode(encoding)
    for path in (written(tmp_path / "a.kml", content), zipped(tmp_path / "a.kmz", {"doc.kml": content})):
        assert cells(only_layer(path)) == {"Name": ["Plzeň"]}


def test_a_gpx_segment_of_one_point_costs_only_itself(tmp_path):
    first, second = (f'<trkpt lon="{x}" lat="{y}"/>' for x, y in PLACES)
    lone = f"<trkseg>{first}</trkseg>"
    text = f'<gpx version="1.1"><trk>{lone}<trkseg>{first}{second}</trkseg></trk><trk>{lone}</trk></gpx>'
    track, stop = geometries(only_layer(written(tmp_path / "a.gpx", text)))
    assert (track.equals(shapely.LineString(PLACES)), stop) == (True, shapely.Point(PLACES[0]))


@pytest.mark.parametrize("suffix", [".gml", ".xml"])
@pytest.mark.parametrize(
    ("system", "position"),
    [
        ("EPSG:4326", "4.5 50.5"),
        ("urn:ogc:def:crs:EPSG::4326", "50.5 4.5"),
        ("http://www.opengis.net/def/crs/EPSG/0/4258", "50.5 4.5"),
        ("urn:ogc:def:crs:OGC:1.3:CRS84", "4.5 50.5"),
        ("urn:ogc:def:crs:EPSG::3035", "{} {}".format(*pyproj.Transformer.from_crs(4326, 3035).transform(50.5, 4.5))),
    ],
)
def test_gml(tmp_path, suffix, system, position):
    text = f"""<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:a="urn:a"
        xmlns:gml="http://www.opengis.net/gml/3.2"><wfs:member><a:quay>
        <a:at><gml:Point srsName="{system}"><gml:pos>{position}</gml:pos></gml:Point></a:at>
        <a:code>007</a:code><a:bays>12</a:bays><a:seen>2023-12-31T22:00:00-05:00</a:seen>
        </a:quay></wfs:member></wfs:FeatureCollection>"""
    path = written(tmp_path / f"a{suffix}", text)
    layer = only_layer(path)
    assert (corners(layer), cells(layer)) == (
        PLACES[:1],
        {"code": ["007"], "bays": [12], "seen": ["2023-12-31 22:00:00"]},
    )
    assert list(tmp_path.glob("a.*")) == [path]
    with pytest.raises(SourceError, match="cut short"):
        only_layer(written(path, text[:-30]))


def test_a_gml_schema_that_gdal_knows_keeps_the_files_system(tmp_path):
    ring = "<g:LinearRing><g:posList>5e5 56e5 6e5 56e5 6e5 57e5 5e5 56e5</g:posList></g:LinearRing>"
    text = f"""<g:FeatureCollection xmlns:g="http://www.opengis.net/gml/3.2"
        xmlns:cp="urn:x-inspire:specification:gmlas:CadastralParcels:3.0"><g:featureMember><cp:CadastralParcel>
        <cp:geometry><g:Polygon srsName="EPSG:25831"><g:exterior>{ring}</g:exterior></g:Polygon></cp:geometry>
        </cp:CadastralParcel></g:featureMember></g:FeatureCollection>"""
    layer = only_layer(written(tmp_path / "a.gml", text))
    assert (layer.crs, layer.geometry_type) == ("EPSG:25831", "Polygon")


@pytest.mark.parametrize(("suffix", "part"), [(".tab", ".dat"), (".mif", ".mid")])
def test_mapinfo(tmp_path, suffix, part):
    path = saved(tmp_path / f"a{suffix}", {"name": ["NXmes", "Sete"]}, driver="MapInfo File")
    before = Source(path=path).fingerprint()
    patch(path.with_suffix(part), b"NXmes", "Nîmes".encode("cp1252"))
    layer = only_layer(path.with_suffix(part))
    assert (corners(layer), cells(layer)) == (PLACES, {"name": ["Nîmes", "Sete"]})
    assert (main_file(path.with_suffix(part)), has_layout(Source(path=path))) == (path, False)
    assert layer.fingerprint != before
    path.with_suffix(part).unlink()
    with pytest.raises(SourceError, match=f"no {part} file"):
        only_layer(path)


def test_a_tab_file_may_be_text(tmp_path):
    (source,) = list_layers(written(tmp_path / "a.tab", "lon\tlat\n4.5\t50.5\n")).values()
    assert (has_layout(source), corners(only_layer(source.path))) == (True, PLACES[:1])


def dxf(*entities):
    header = "0|SECTION|2|HEADER|9|$ACADVER|1|AC1027|9|$DWGCODEPAGE|3|ANSI_1252|0|ENDSEC"
    return "|".join([header, "0|SECTION|2|ENTITIES", *entities, "0|ENDSEC|0|EOF|"]).replace("|", "\n")


def test_dxf(tmp_path):
    plot = "0|LWPOLYLINE|8|Grün|90|3|70|1|10|500000|20|5600000|10|500100|20|5600000|10|500100|20|5600100"
    fence, frame = "0|LINE|8|Zaun|10|500000|20|5600000|11|500100|21|5600000", "0|LINE|67|1|10|0|20|0|11|297|21|0"
    path = written(tmp_path / "a.dxf", dxf(plot, frame))
    with pytest.raises(MissingCrsError, match="--crs"):
        only_layer(path)
    layer = only_layer(path, "EPSG:32631")
    assert (layer.geometry_type, corners(layer), cells(layer)["Layer"]) == ("Polygon", [[3, 50.55193]], ["Grün"])
    assert only_layer(written(path, dxf(plot, fence)), "EPSG:32631").geometry_type == "LineString"


def test_spherical_edges_follow_great_circles(tmp_path):
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", "edges": "spherical"}}}
    table = pa.table(
        {"g": [shapely.MultiLineString([[(-45, 45), (45, 45)]]).wkb, None]}, metadata={"geo": json.dumps(geo)}
    )
    pq.write_table(table, tmp_path / "a.parquet")
    layer = only_layer(tmp_path / "a.parquet")
    assert (layer.shapes.north[0], "spherical" in layer.warnings[0]) == (pytest.approx(54.7356, abs=1e-3), True)


class WkbType(pa.ExtensionType):
    """Arrow writes this as Parquet's GEOMETRY or GEOGRAPHY."""

    def __init__(self, about):
        self.about = about
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.about).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls(json.loads(serialized))


@pytest.mark.parametrize(
    ("about", "position"),
    [
        ({"crs": "OGC:CRS84", "edges": "spherical"}, (3, 50.55193)),
        ({"crs": "srid:32631"}, (500_000, 5_600_000)),
        ({"crs": pyproj.CRS(32631).to_json_dict()}, (500_000, 5_600_000)),
    ],
)
def test_parquets_own_geometry_types(tmp_path, about, position):
    shapes = pa.ExtensionArray.from_storage(WkbType(about), pa.array([shapely.Point(position).wkb]))
    pq.write_table(pa.table({"outline": shapes, "bays": [3]}), tmp_path / "a.parquet", store_schema=False)
    layer = only_layer(tmp_path / "a.parquet")
    assert (corners(layer), cells(layer), layer.warnings) == ([[3, 50.55193]], {"bays": [3]}, ())
