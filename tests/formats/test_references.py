"""Opening a file follows nothing that its content names: no address, and no other file."""

import socket

import geopandas
import pytest
import shapely

from mapchat.errors import SourceError
from support.files import cells, layers, written

SECRET = "swordfish"
ENTITY = '<!DOCTYPE a SYSTEM "TARGET" [<!ENTITY secret SYSTEM "TARGET">]>'
SCHEMA = f"""<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:a="urn:a" targetNamespace="urn:a">
    <xs:element name="quay" type="a:T" substitutionGroup="gml:_Feature"/><xs:complexType name="T"><xs:complexContent>
    <xs:extension base="gml:AbstractFeatureType"><xs:sequence><xs:element name="at" type="gml:PointPropertyType"/>
    <xs:element name="name" type="xs:string"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>
    <name xmlns:gml="http://www.opengis.net/gml" gml:id="x">{SECRET}</name></xs:schema>"""
GML = """<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs" xmlns:gml="http://www.opengis.net/gml"
    xmlns:a="urn:a" xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="urn:a TARGET?SERVICE=WFS&amp;VERSION=1.0.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a:quay">
    <gml:featureMember><a:quay><a:at><gml:Point srsName="TARGET"><gml:pos>4 50</gml:pos></gml:Point></a:at>
    <a:name>NAME</a:name><a:bays>3</a:bays><a:owner xlink:href="TARGET#x"/></a:quay></gml:featureMember>
    </wfs:FeatureCollection>"""
KML = """<kml xmlns="http://www.opengis.net/kml/2.2"><Document><NetworkLink><Link><href>TARGET</href></Link></NetworkLink>
    <Placemark><name>NAME</name><styleUrl>TARGET#x</styleUrl><description>&lt;img src="TARGET"&gt;</description>
    <ExtendedData><SchemaData schemaUrl="TARGET#x"/></ExtendedData><Point><coordinates>4,50</coordinates></Point>
    </Placemark></Document></kml>"""
VRT = '<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>TARGET</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>'
XREF = (
    "0|SECTION|2|HEADER|0|ENDSEC|0|SECTION|2|BLOCKS|0|BLOCK|2|x|70|4|1|TARGET|0|ENDBLK|0|ENDSEC|"
    "0|SECTION|2|ENTITIES|0|INSERT|2|x|0|ENDSEC|0|EOF|"
)
FILES = {
    "links.gml": GML,
    "entity.gml": ENTITY + GML.replace("NAME<", "&secret;<"),
    "links.kml": KML,
    "entity.kml": ENTITY + KML.replace("NAME", "&secret;"),
    "entity.gpx": ENTITY + '<gpx version="1.1"><wpt lon="4" lat="50"><name>&secret;</name></wpt></gpx>',
    "entity.osm": ENTITY + '<osm><node id="1" lon="4" lat="50"><tag k="a" v="b"/>&secret;</node></osm>',
    "xref.dxf": XREF.replace("|", "\n"),
    "view.tab": '!table\n!version 100\nOpen Table "TARGET" Hide\nCreate View a As Select * From b\n',
    "seamless.tab": '!table\nDefinition Table\n  File "TARGET"\n"\\IsSeamless" = "TRUE"\n',
    "disguised.gml": f"<!-- opengis.net/gml -->{VRT}",
    "disguised.mif": f"Version 300\nColumns 0\n{VRT}",
    "disguised.dxf": f"0\nSECTION\n{VRT}",
    "disguised.pbf": VRT,
    "crs.json": '{"type": "Point", "coordinates": [4, 50], "crs": "+proj=longlat +ellps=bessel +nadgrids=TARGET"}',
}


@pytest.mark.parametrize("name", FILES)
def test_nothing_is_fetched_read_or_written(tmp_path, monkeypatch, name):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    private = written(tmp_path / "private.xsd", SCHEMA)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in (f"http://127.0.0.1:{server.getsockname()[1]}/a", private.as_posix()):
            path = written(tmp_path / name, FILES[name].replace("TARGET", target))
            try:
                outcome = str([cells(layer) for layer in layers(path).values()])
            except SourceError as error:
                outcome = str(error)
                assert not name.startswith(("links", "crs", "xref"))
            assert SECRET not in outcome
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {file for file in tmp_path.iterdir() if file.is_file()} == {private, path}


def test_a_schema_beside_a_gml_file_is_not_read(tmp_path):
    written(tmp_path / "a.xsd", SCHEMA)
    assert cells(layers(written(tmp_path / "a.gml", GML))["a"]) == {"name": ["NAME"], "bays": [3]}


def test_a_mapinfo_table_takes_its_rows_from_beside_it_whatever_it_names(tmp_path):
    for name, word in (("a.tab", "Quay"), ("private.tab", SECRET)):
        geopandas.GeoDataFrame({"name": [word]}, geometry=[shapely.Point(4, 50)], crs=4326).to_file(tmp_path / name)
    text = (tmp_path / "a.tab").read_text().replace("Definition Table", 'Definition Table\n  File "private.dat"')
    assert cells(layers(written(tmp_path / "a.tab", text))["a"]) == {"name": ["Quay"]}
