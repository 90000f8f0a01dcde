"""Tables with no positions: every format, untidy layouts, and what must not open as one."""

import json
import sqlite3
import zipfile
from contextlib import closing

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
from shapely import Point

from mapchat.errors import SourceError, TableLayoutError
from mapchat.formats.export import export_features
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.source import NO_POSITIONS, Source, TableLayout

HEADER = "ward,visits,cost\n"
BODY = "Süd,120,1.5\nNord,30,2.25\nOst,7,4.5\n"
ROWS = [
    {"ward": "Süd", "visits": 120, "cost": 1.5},
    {"ward": "Nord", "visits": 30, "cost": 2.25},
    {"ward": "Ost", "visits": 7, "cost": 4.5},
]
SHEET = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
WELLS = geopandas.GeoDataFrame({"name": ["A"]}, geometry=[Point(10, 50)], crs=4326)


def read(path):
    (source,) = list_layers(path).values()
    return read_layer(source)


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def rows_of(layer):
    return layer.properties(np.arange(len(layer)))


def write_workbook(path, sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_table(path):
    frame = pd.DataFrame(ROWS)
    if path.suffix == ".xlsx":
        write_workbook(path, {"Sheet": SHEET})
    elif path.suffix == ".parquet":
        frame.set_axis([4, 9, 2]).to_parquet(path)
    elif path.suffix in (".csv", ".tsv", ".txt"):
        frame.to_csv(path, index=False, sep="," if path.suffix == ".csv" else "\t")
    else:
        pyogrio.write_dataframe(
            frame.astype({"visits": "int32"}), path, driver="OpenFileGDB" if path.suffix == ".gdb" else None
        )
    return path


def zipped(path, folder):
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".dbf", ".gpkg", ".gdb"])
@pytest.mark.parametrize("place", ["plain", "odd! #1", "zip"])
def test_each_format_opens_as_a_table(tmp_path, suffix, place):
    (tmp_path / "in").mkdir()
    write_table(tmp_path / "in" / f"usage{suffix}")
    folder = (tmp_path / "in").rename(tmp_path / place)
    path = zipped(tmp_path / "usage.zip", folder) if place == "zip" else folder / f"usage{suffix}"
    layer = read(path)
    assert list(list_layers(path)) == ["usage"]
    assert (layer.is_table, layer.geometry_type, layer.crs, layer.shapes.extent) == (True, None, None, None)
    assert (rows_of(layer), layer.warnings) == (ROWS, ())


@pytest.mark.parametrize(
    "text",
    [
        "Visits by ward\n\n" + HEADER + BODY,
        "Source:,Town hall\nYear:,2024\n" + HEADER + BODY,
        "Report,final,draft\n\n" + HEADER + BODY,
        HEADER + ",(people),(EUR)\n" + BODY,
        HEADER + "Name of the ward,Number of visits,Cost of a visit\n" + BODY,
        HEADER + "---,---,---\n" + BODY,
        HEADER + BODY + "Total,157,8.25\n",
        "```csv\n" + HEADER + BODY + "```\n",
        HEADER + BODY + ",157,8.25\n",
        HEADER + "All wards,157,\n" + BODY,
        HEADER + BODY + "Total,157,8.25\n\nSource: the town hall\n* provisional\n",
        (HEADER + BODY).replace(",", ";").replace(".", ","),
    ],
)
def test_an_untidy_table_gives_the_clean_rows(tmp_path, text):
    assert rows_of(read(written(tmp_path / "a.csv", text))) == ROWS


@pytest.mark.parametrize(
    ("text", "fields", "count"),
    [
        ("ward,2022,2023\nA,5,6\nB,7,8\n", ["ward", "2022", "2023"], 2),
        ("ward,1,2,3\nA,5,6,9\nB,7,8,2\n", ["ward", "1", "2", "3"], 2),
        ("ward,2024-01-01,2024-02-01\nA,5,6\nB,7,8\n", ["ward", "2024-01-01", "2024-02-01"], 2),
        ("ward,open,lit\nA,N,N\nB,Y,Y\nC,Y,N\n", ["ward", "open", "lit"], 3),
        ("A,5,6\nB,7,8\nC,1,1\n", ["Column 1", "Column 2", "Column 3"], 3),
        ("ward;cost, net\nA;1,5\nB;2,5\n", ["ward", "cost, net"], 2),
        ("firm,staff\nShell,5\nEsso,7\nTotal,3\n", ["firm", "staff"], 3),
        ("ward,staff\nA,5\nB,7\nC,12\n", ["ward", "staff"], 3),
        ("ward,staff\nA,secret\nB,7\nC,12\nD,\n", ["ward", "staff"], 4),
        ("ward\nA\nB\n", ["ward"], 2),
        ("ward,staff\n", ["ward", "staff"], 0),
    ],
)
def test_no_data_is_taken_for_a_header_or_a_total(tmp_path, text, fields, count):
    layer = read(written(tmp_path / "a.csv", text))
    assert (list(layer.columns), len(layer)) == (fields, count)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("name,address\nA,1 High St\n", "geocode"),
        ("name,lat,lon\nA,,\n", "none were read from lat and lon"),
        ("ward,staff\nA,1\nSubtotal,1\nB,5\n", "Kept 1 row named as a total"),
        (HEADER + BODY + "Total,157,8.25\n", "Skipped the last row"),
    ],
)
def test_warnings(tmp_path, text, warning):
    (found,) = read(written(tmp_path / "a.csv", text)).warnings
    assert warning in found


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("LICENSE.txt", "Free to use, with credit.\nNo warranty is given.\n", "text and not a table"),
        ("notes.txt", "You may copy, change and share this.\nIt comes as it is, with no warranty.\n", "not a table"),
        ("a.csv", '{"error": "not found", "code": 404}', "not a table"),
        ("a.csv", "\x01\x02\x03,\x04\n" * 9, "not a table"),
        ("a.tab", "!table\n!version 300\n", "no .dat file"),
        ("a.csv", "\n\n", "no rows"),
        ("a.dbf", "<OGRVRTDataSource></OGRVRTDataSource>", "not a .dbf file"),
    ],
)
def test_what_is_no_table_is_refused(tmp_path, name, text, cause):
    with pytest.raises(SourceError, match=cause):
        read(written(tmp_path / name, text))


def test_a_text_file_of_even_rows_is_a_table(tmp_path):
    assert rows_of(read(write_table(tmp_path / "a.txt"))) == ROWS


def test_the_layout_decides_whether_there_are_positions(tmp_path):
    path = written(tmp_path / "a.csv", "name,lat,lon\nA,50.5,10.5\n")
    assert read(path).position_fields == ("lon", "lat")
    plain = read_layer(Source(path=path, table=TableLayout(geometry=NO_POSITIONS)))
    assert (plain.is_table, plain.position_fields, plain.warnings) == (True, (), ())
    with pytest.raises(TableLayoutError, match="east and north"):
        read_layer(Source(path=path, table=TableLayout(x="east", y="north")))


@pytest.mark.parametrize("cell", ['"50.5, 10.5"', "POINT (10 50)"])
def test_a_layer_knows_which_field_gave_its_positions(tmp_path, cell):
    assert read(written(tmp_path / "a.csv", f"name,place\nA,{cell}\n")).position_fields == ("place",)


def test_a_workbook_opens_its_real_sheets(tmp_path):
    sheets = {"Cover": [["Our yearly report"]], "Usage": SHEET, "Blank": [], "Lists": SHEET, "Costs": SHEET}
    assert list(list_layers(write_workbook(tmp_path / "a.xlsx", sheets, ["Lists"]))) == ["Usage", "Costs"]
    sheets["Wells"] = [["lat", "lon"], [50, 10]]
    found = list_layers(write_workbook(tmp_path / "a.xlsx", sheets, ["Lists"]))
    assert {name: source.layer for name, source in found.items()} == {"a": "Wells", "Usage": "Usage", "Costs": "Costs"}


def test_tables_in_a_geopackage_leave_its_layer_its_name(tmp_path):
    path = tmp_path / "town.gpkg"
    WELLS.to_file(path, layer="wells")
    for name in ("town", "layer_styles"):
        pyogrio.write_dataframe(pd.DataFrame(ROWS), path, layer=name)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE owners (well_no INTEGER PRIMARY KEY, owner TEXT)")
        database.execute("INSERT INTO owners VALUES (41, 'Ann')")
        database.execute("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('owners', 'attributes')")
    found = list_layers(path)
    assert {name: source.layer for name, source in found.items()} == {
        "town": "wells",
        "town 2": "town",
        "owners": "owners",
    }
    assert rows_of(read_layer(found["owners"])) == [{"well_no": 41, "owner": "Ann"}]


def test_tables_in_an_archive_leave_its_layer_its_name(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    WELLS.to_file(folder / "wells.shp")
    write_table(folder / "usage.csv")
    write_table(folder / "costs.dbf")
    written(folder / "copy.csv", "name,lat,lon\nA,50,10\n")
    written(folder / "broken.xlsx", "nothing")
    written(folder / "README.txt", HEADER + BODY)
    assert list(list_layers(zipped(tmp_path / "town.zip", folder))) == ["town", "costs", "usage"]


def test_a_dbf_is_decoded_and_misses_its_shapes(tmp_path):
    WELLS.assign(name="Brücke Süd").to_file(tmp_path / "a.shp", encoding="cp1252")
    assert not read(tmp_path / "a.dbf").is_table
    for suffix in (".shp", ".cpg"):
        (tmp_path / f"a{suffix}").unlink()
    layer = read(tmp_path / "a.dbf")
    assert rows_of(layer) == [{"name": "Brücke Süd"}]
    assert ".shp file is missing" in layer.warnings[-1]


@pytest.mark.parametrize("suffix", [".csv", ".gpkg", ".geojson"])
def test_a_table_is_exported_with_no_positions(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    export_features({"usage": (read(write_table(tmp_path / "a.csv")), np.array([2, 0]))}, path)
    assert rows_of(read(path)) == [ROWS[2], ROWS[0]]
    if suffix == ".geojson":
        assert [feature["geometry"] for feature in json.loads(path.read_bytes())["features"]] == [None, None]
    else:
        assert read(path).is_table


@pytest.mark.parametrize("suffix", [".csv", ".gpkg", ".geojson"])
def test_a_table_is_exported_beside_a_layer(tmp_path, suffix):
    wells = read(written(tmp_path / "wells.csv", "name,lat,lon\nA,50,10\n"))
    parts = {"usage": (read(write_table(tmp_path / "a.csv")), np.arange(3)), "wells": (wells, np.arange(1))}
    export_features(parts, tmp_path / f"out{suffix}")
    layers = [read_layer(source) for source in list_layers(tmp_path / f"out{suffix}").values()]
    assert sorted(kind for layer in layers for kind in layer.shapes.kinds) == [-1, -1, -1, 0]
