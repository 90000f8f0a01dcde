"""Compressed files, GTFS feeds, and which members of a zip file are its layers."""

import bz2
import gzip
import json

import geopandas
import pytest
import shapely

from mapchat.errors import SourceError
from mapchat.formats.reading import list_layers
from support.files import cells, corners, geometries, layers, written, zipped

CSV = b"name,lat,lon\nQuay,50.5,4.5\n"
GEOJSON = json.dumps({"type": "Feature", "properties": {}, "geometry": {"type": "Point", "coordinates": [4.5, 50.5]}})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quays.csv.gz", gzip.compress(CSV)),
        ("quays.CSV.GZ", CSV),
        ("quays.csv.bz2", bz2.compress(CSV)),
        ("quays.geojson.gz", gzip.compress(GEOJSON.encode())),
    ],
    ids=["gz", "already unpacked", "bz2", "GeoJSON"],
)
def test_compressed_files(tmp_path, name, content):
    for path in (written(tmp_path / name, content), zipped(tmp_path / "quays.zip", {name: content})):
        assert {name: corners(layer) for name, layer in layers(path).items()} == {"quays": [[4.5, 50.5]]}


def test_a_gzip_file_may_record_its_own_suffix(tmp_path):
    with (tmp_path / "quays.gz").open("wb") as file, gzip.GzipFile("export.csv", "wb", fileobj=file) as packed:
        packed.write(CSV)
    assert corners(layers(tmp_path / "quays.gz")["quays"]) == [[4.5, 50.5]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv.gz", gzip.compress(CSV)[:-9], "cut short"),
        ("a.csv.gz", gzip.compress(bytes(5_000_000)), "once unpacked"),
        ("a.tar.gz", gzip.compress(CSV), "Unpack it"),
        ("a.docx.gz", gzip.compress(CSV), "not a kind of file"),
    ],
    ids=["cut", "dense", "tar", "unknown"],
)
def test_refusals(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr("mapchat.formats.archives._ALWAYS_ALLOWED_BYTES", 0)
    with pytest.raises(SourceError, match=cause):
        layers(written(tmp_path / name, content))


@pytest.mark.parametrize("folder", ["", "feed/"])
def test_gtfs(tmp_path, folder):
    feed = {
        "routes.txt": "route_id,route_short_name,route_type\nr,N1,3\ns,N2,3\n",
        "shapes.txt": "\ufeffshape_id, shape_pt_lat,shape_pt_lon,shape_pt_sequence\nx,51,5,10\ny,9,9,1\nx,50,4,9\n",
        "stops.txt": "stop_id,stop_name,stop_lat,stop_lon\n007,Quay,50.5,4.5\n",
        "transfers.txt": "from_stop_id,to_stop_id\n",
        "trips.txt": "route_id,trip_id,shape_id\nr,a,x\nr,b,x\ns,c,x\n",
    }
    found = layers(zipped(tmp_path / "a.zip", {folder + name: text for name, text in feed.items()}))
    assert {name: layer.geometry_type for name, layer in found.items()} == {
        "stops": "Point",
        "route shapes": "LineString",
        "routes": None,
        "trips": None,
    }
    shapes = found["route shapes"]
    assert [shape and shape.wkt for shape in geometries(shapes)] == ["LINESTRING (4 50, 5 51)", None]
    assert (cells(shapes)["route_short_name"], cells(shapes)["route_type"]) == (["N1;N2", None], ["Bus", None])


PAPERWORK = {
    "README.txt": "Columns\tMeaning\nlat\tLatitude\n",
    "terms.txt": "Free to use, with credit.\nNo warranty is given.\n",
    "datapackage.json": '{"resources": [{"path": "quays.txt"}]}',
    "record.xml": '<MD_Metadata xmlns:gml="http://www.opengis.net/gml"/>',
}


def test_text_tables_and_records_are_read_and_paperwork_is_not(tmp_path):
    members = {"quays.txt": CSV.replace(b",", b"|"), "fees.json": '[{"quay": "Quay", "fee": 3}]'}
    found = layers(zipped(tmp_path / "a.zip", members | PAPERWORK))
    assert {name: layer.geometry_type for name, layer in found.items()} == {"fees": None, "quays": "Point"}


def test_mapinfo_is_left_out_as_a_copy_and_does_not_rename_a_shapefile(tmp_path):
    def members(*names):
        for name in names:
            frame = geopandas.GeoDataFrame({"n": [1]}, geometry=[shapely.Point(4, 50)], crs=4326)
            frame.to_file(tmp_path / name)
        return {file.name: file.read_bytes() for file in tmp_path.glob("*s.*")} | PAPERWORK

    assert list(list_layers(zipped(tmp_path / "a.zip", members("quays.tab", "quays.mif")))) == ["a"]
    found = list_layers(zipped(tmp_path / "a.zip", members("quays.shp", "mills.tab")))
    assert {name: source.layer for name, source in found.items()} == {"a": "quays.shp::", "mills": "mills.tab::"}
