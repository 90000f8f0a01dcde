"""Where a table's rows are, and what a sheet's cells show."""

import json
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import shapely
from shapely import Point

from mapchat.errors import SourceError
from mapchat.formats import table_rows
from mapchat.formats.raw import RawField
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.records import placed_records
from support.data import write_geojson


def read(path, text=None, crs=None):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    return read_layer(*list_layers(path, crs).values())


def places(layer):
    return [None if np.isnan(x) else (x, y) for x, y in zip(layer.shapes.west, layer.shapes.south, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        'name,lng_lat\nA,"-58.5, -34.25"',
        'name,Position (Longitude/Latitude)\nA,"-58.5, -34.25"',
        'name,LonLat\nA,"(-58.5 -34.25)"',
        'name,xy\nA,"-58.5,-34.25"',
        'name,coordinates\nA,"[-58.5, -34.25]"',
        'name,coordinates\nA,"-34.25, -58.5"',
        "name,Latitude (°S),Longitude West\nA,34.25,58.5",
        "name,lat_s,lon_w\nA,-34.25,-58.5",
        "name,lat,lat_hem,lon,lon_hem\nA,34.25,S,58.5,W",
        "name,N/S,Latitude,E/W,Longitude\nA,south,34.25,west,58.5",
        "name,lat,,lon,\nA,34.25,S,58.5,W",
        "name,lat_deg,lat_min,lat_sec,lon_deg,lon_min,lon_sec\nA,-34,15,0,-58,29,60",
        "name,lat,lon,street_dir\nA,-34.25,-58.5,N",
        'name,geom\nA,"{""type"": ""Point"", ""coordinates"": [-58.5, -34.25]}"',
        "name,geom\nA,\"{'type': 'Point', 'coordinates': [-58.5, -34.25]}\"",
    ],
)
def test_the_header_or_other_columns_say_how_to_read_a_position(tmp_path, text):
    assert places(read(tmp_path / "a.csv", text)) == [(-58.5, -34.25)]


def test_the_edges_of_a_box_are_not_hemispheres(tmp_path):
    assert places(read(tmp_path / "a.csv", "lon_w,lon_e,lat_s,lat_n\n8.5,9,47.25,48")) == [(8.5, 47.25)]


def test_an_outline_in_a_cell_comes_before_its_centre(tmp_path):
    outline = json.dumps(shapely.box(3, 50, 4, 51).__geo_interface__).replace('"', '""')
    layer = read(tmp_path / "a.csv", f'centre;shape;name\n50.5, 3.5;"{outline}";A')
    assert (layer.geometry_type, layer.shapes.extent) == ("Polygon", (3, 50, 4, 51))


@pytest.mark.parametrize(
    ("other", "second"), [('"(50.5, 3.5)"', (3.75, 50.75)), ("POINT (3.5 50.5)", (3.75, 50.75)), ('"50.6, 3.9"', None)]
)
def test_a_second_column_fills_the_gaps_only_if_it_agrees(tmp_path, other, second):
    text = f"lat,lon,other\n50.5,3.5,{other}\n,,{other.replace('.5', '.75')}"
    assert places(read(tmp_path / "a.csv", text)) == [(3.5, 50.5), second]


def test_a_second_header_gives_aliases_and_notes_are_not_features(tmp_path):
    text = (
        "NAME,P1_001N,lat,lon\nArea,Estimate!!Total:!!Renters,Centre latitude,Centre longitude\n"
        "A,10,50.5,3.5\nB,20,50.6,3.6\nSource: the county,,,"
    )
    layer = read(tmp_path / "a.csv", text)
    assert (len(layer), layer.former_rows.tolist(), layer.columns["P1_001N"].alias) == (2, [-1, 0, 1], "Total Renters")
    assert len(read(tmp_path / "a.csv", "name,lat,lon\nA,no location,unknown\nB,50.5,3.5")) == 2


def test_rows_at_zero_have_no_position_in_any_format_or_system(tmp_path):
    path = write_geojson(tmp_path / "a.geojson", [Point(0, 0), Point(-80, 35)], [{"n": 1}, {"n": 2}])
    assert places(read(path)) == [None, (-80, 35)]
    layer = read(tmp_path / "b.csv", "x,y\n0,0\n0,0\n0,0\n530000,180000", "EPSG:27700")
    assert [place is None for place in places(layer)] == [True, True, True, False]
    assert "0, 0 stands for an unknown" in layer.warnings[-1]


def test_zero_among_its_neighbours_is_a_place(tmp_path):
    layer = read(tmp_path / "a.csv", "lat,lon\n0,0\n1,1\n-1,2")
    assert places(layer)[0] == (0, 0)
    assert "drawn at 0, 0" in layer.warnings[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"Latitude": [50.5], "Longitude": [3.5]},
        {"location": [{"latitude": "50.5", "longitude": "3.5"}]},
        {"geometry": [Point(3.5, 50.5).wkb]},
        {"wkt": ["POINT (3.5 50.5)"]},
        {"where": [{"type": "Point", "coordinates": [3.5, 50.5]}]},
        {"coordinates": [[3.5, 50.5]]},
    ],
)
def test_records_are_placed_by_fields_of_any_type(fields):
    cells = {"name": ["A"], "sizes": [[1.5, 2.5]]} | fields
    assert places(placed_records("a", 1, (RawField(name, pa.array(v)) for name, v in cells.items()), None)) == [
        (3.5, 50.5)
    ]


def workbook(path, cells, **more):
    book = openpyxl.Workbook()
    book.active.append(["lat", "lon", "cell"])
    for row, (value, number_format) in enumerate(cells, 2):
        book.active.append([50.5, 3.5, value])
        book.active.cell(row, 3).number_format = number_format
    for place, value in more.items():
        book.active[place] = value
    book.save(path)
    return path


SHOWN = [
    (0.07, "0%", "7%"),
    (0.12345, "0.0%;[Red]-0.0%", "12.345%"),
    (15, '0"%"', "15"),
    (1002, "00000", "01002"),
    (10021234, "00000\\-0000", "01002-1234"),
    (101.1, "0000.00", "0101.10"),
    (1234.5, "#,##0", "1234.5"),
]


@pytest.mark.parametrize("stray", [{}, {"K40000": " ", "ALL3000": "oops"}])
def test_a_cell_means_what_the_sheet_shows_and_stray_cells_are_not_rows(tmp_path, stray):
    layer = read(workbook(tmp_path / "a.xlsx", [cell[:2] for cell in SHOWN], **stray))
    assert layer.columns["cell"].cells(np.arange(len(layer))) == [cell[2] for cell in SHOWN]
    assert ("far to the right" in " ".join(layer.warnings)) == bool(stray)


def test_an_opendocument_sheet_shows_percentages_and_zeros_too(tmp_path):
    def cell(kind, value, shown):
        typed = f'office:value-type="{kind}"' + f' office:value="{value}"' * bool(value)
        return f"<table:table-cell {typed}><text:p>{shown}</text:p></table:table-cell>"

    rows = [[cell("string", "", "share"), cell("string", "", "zip")]]
    rows += [[cell("percentage", 0.07, "7%"), cell("float", 1002, "01002")]] * 2
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">{body}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path / "a.ods").properties(np.arange(1)) == [{"share": "7%", "zip": "01002"}]


def test_a_very_hidden_sheet_is_not_offered(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", [(1, "0")]))
    book.copy_worksheet(book.active).sheet_state = "veryHidden"
    book.save(tmp_path / "a.xlsx")
    assert list(list_layers(tmp_path / "a.xlsx")) == ["a"]


def test_too_many_rows_are_refused_by_counting_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(table_rows, "MAX_FEATURES", 3)
    assert len(read(tmp_path / "a.csv", 'n,note\n1,"a\nb\nc"\n\n2,x\n3,y\n')) == 3
    with pytest.raises(SourceError, match="more than 3 rows"):
        read(tmp_path / "a.csv", "n,note\n1,a\n2,b\n3,c\n4,d\n")
