"""The same cells mean the same in every format, and what is ambiguous is said."""

import csv
import json

import geopandas
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shapely import Point

from mapchat.formats.field_types import typed_layer
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.source import Source
from mapchat.geo.field_values import FieldFormat
from mapchat.geo.shapes import Shapes
from support.data import write_geojson

NAN = np.nan


def typed(*fields, formats=None, separator=None, **cells):
    fields = [*fields, *(RawField(name, pa.array(values)) for name, values in cells.items())]
    raw = RawLayer(Shapes.none(len(fields[0].cells)), fields, None, separator=separator)
    return typed_layer(raw, Source(path="t.csv", fields=formats or {}))


def days(column):
    return [text.removesuffix("T00:00:00") for text in column.dates.astype(str)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["2.400 €", "815 €", "31.000 €", "k.A."], [2400, 815, 31000, NAN]),
        (["1.234,50", "7,25", "-0,5"], [1234.5, 7.25, -0.5]),
        (["1.234.567", "2.500"], [1234567, 2500]),
        (["1 234,5 EUR", "12,- €", "3\u00a0000 EUR"], [1234.5, 12, 3000]),
        (["CHF 1'200.50", "CHF 80"], [1200.5, 80]),
        (["R$ 1.200,00", "R$ 35,90"], [1200, 35.9]),
        (["₹1,20,000", "₹950"], [120000, 950]),
        (["-$40.00", "($1,250.10)", "$(7.00)", "$-3", "−$2", "$9.50"], [-40, -1250.1, -7, -3, -2, 9.5]),
        (["120.50-", "30.00", "7.25-"], [-120.5, 30, -7.25]),
        (["\uff11\uff12\uff0e\uff15", "7", "inf"], [12.5, 7, NAN]),
        (["12,5 %", "7 %"], [12.5, 7]),
        (["250,000+", "2,500-", "48,100"], [250000, 2500, 48100]),
        (["1.500", "2.125", "0.750"], [1.5, 2.125, 0.75]),
        (["1.500", "2", "3"], [1.5, 2, 3]),
        (["310", "-555555555", "-333333333", "-4", "(X)", "**"], [310, NAN, NAN, -4, NAN, NAN]),
        ([12.5, -3.4028234663852886e38, -1], [12.5, NAN, -1]),
        (["8", "#DIV/0!", "n.d.", ".", "unknown"], [8, NAN, NAN, NAN, NAN]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    np.testing.assert_allclose(typed(amount=cells).columns["amount"].numbers, numbers)


def test_a_bound_is_on_its_own_side_of_its_figure_and_is_shown_as_written():
    column = typed(lead=["<5", "5", ">5", "12"]).columns["lead"]
    assert (column.numbers < 5).tolist() == [True, False, False, False]
    assert (column.numbers > 5).tolist() == [False, False, True, True]
    assert column.number_cells(np.arange(4)) == ["<5", 5, ">5", 12]
    assert "only bounds, such as <5" in column.caveats[0]


def test_a_field_that_could_go_either_way_follows_its_file():
    german = typed(length=["1.250", "3.125"], width=["0,5", "12,75"])
    english = typed(length=["1.250", "3.125"], width=["0.5", "12.75"])
    assert german.columns["length"].numbers.tolist() == [1250, 3125]
    assert english.columns["length"].numbers.tolist() == [1.25, 3.125]
    assert german.warnings == english.warnings == ()


@pytest.mark.parametrize(
    ("cells", "separator", "warning"),
    [
        (["1.250", "3.125"], None, "1.250 is read as 1.25 and not as 1250"),
        (["1.250", "3.125"], ";", "1.250 is read as 1250 and not as 1.25"),
        (["4,5", "1,2", "3"], ",", "could hold lists or decimals"),
        (["01/02/2024", "03/04/2024"], None, "could be day first or month first"),
        (["13/02/2024", "03/14/2024"], None, "a mix of day first and month first"),
        (["$5", "€7"], None, "amounts in $ and €"),
        ([12, 30, 9999], None, "9999 is read as a value"),
        ([12, -3, -9999], None, "-9999 is read as a value"),
        ([12, 30, -9999], None, "-9999 is read as no data"),
        (["25-Dec-58", "3-Jan-04"], None, "two-digit years in x are read as 1958 to 2004"),
    ],
)
def test_what_is_in_doubt_is_said(cells, separator, warning):
    assert warning in " ".join(typed(x=cells, separator=separator).warnings)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("19-Jul-22", "2022-07-19"),
        ("2022 Jul 19", "2022-07-19"),
        ("Tue, 19 Jul 2022 10:00:00 GMT", "2022-07-19T10:00:00"),
        ("Tuesday, July 19th, 2022 at 9 pm", "2022-07-19T21:00:00"),
        ("Tue Jul 19 10:00:00 UTC 2022", "2022-07-19T10:00:00"),
        ("Tue Jul 19 2022 10:00:00 GMT+0200 (Central European Summer Time)", "2022-07-19T10:00:00"),
        ("19JUL2022:10:05:00", "2022-07-19T10:05:00"),
        ("19. März 2022", "2022-03-19"),
        ("19 de julio de 2022", "2022-07-19"),
        ("2022年7月19日", "2022-07-19"),
        ("7/19/22 12:05 AM", "2022-07-19T00:05:00"),
        ("19/07/2022, 12:05 p.m.", "2022-07-19T12:05:00"),
        ("03.04.2022", "2022-04-03"),
        ("2022-07-19 9:30:15 PM", "2022-07-19T21:30:15"),
        ("2022-12-31T19:30:00.250-06:00", "2022-12-31T19:30:00"),
        ("2022/07/19 10:00:00+00", "2022-07-19T10:00:00"),
        ("2022 Jul 19 03:15:00 PM", "2022-07-19T15:15:00"),
        ("20220719T101500Z", "2022-07-19T10:15:00"),
    ],
)
def test_dates_as_people_write_them(cell, moment):
    assert days(typed(x=[cell, None]).columns["x"]) == [moment, "NaT"]


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("sold_date", [20190305, 0, 20211130], "2019-03-05"),
        ("SALEDATE", ["20190305", "20211130"], "2019-03-05"),
        ("x", [20190305, 20211130, 20200101, 20220228], "2019-03-05"),
        ("stamp_dt", [20190305134500, 20211130000000], "2019-03-05T13:45:00"),
        ("report_month", [201903, 202111], "2019-03-01"),
        ("Install Date", [43529, 44530.5], "2019-03-05"),
        ("Inspected", [43529, 44530], "2019-03-05"),
        ("last_reported", [1551793500, 1638230400], "2019-03-05T13:45:00"),
        ("updated", [1551793500000, 1638230400000], "2019-03-05T13:45:00"),
        ("x", [1551793500000, 1638230400000, 1600000000000, 1610000000000], "2019-03-05T13:45:00"),
        ("birth_date", [-315619200000, 631152000000], "1960-01-01"),
        ("ts", [1551793500000000, 1638230400000000], "2019-03-05T13:45:00"),
    ],
)
def test_dates_written_as_numbers(name, cells, first):
    assert days(typed(**{name: cells}).columns[name])[0] == first


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("permit_no", [20190305, 20190306, 20190307, 20190308]),
        ("population", [20190305, 8175133]),
        ("sales_to_date", [43529, 44530]),
        ("employed", [43529, 44530]),
        ("npi", [1551793500, 1638230400, 1600000000, 1610000000]),
        ("travel_time", [1200, 45000]),
        ("date_built", [1921, 1987]),
        ("section", ["12-03-04", "14-02-09"]),
        ("version", ["1.2.10", "2.1.11"]),
    ],
)
def test_what_only_looks_like_dates(name, cells):
    assert typed(**{name: cells}).columns[name].dates is None


def test_another_field_shows_the_order_of_day_and_month():
    layer = typed(opened=["01/02/2024", "03/04/2024"], closed=["25/02/2024", "05/04/2024"])
    assert days(layer.columns["opened"]) == ["2024-02-01", "2024-04-03"]
    assert "read day first" in layer.warnings[0]


def test_some_rows_mean_what_they_meant_in_the_whole():
    layer = typed(day=["01/02/2024", "25/03/2024"], cost=["1.250", "7,5"], depth=[-999, -2]).take(np.array([0]))
    assert days(layer.columns["day"]) == ["2024-02-01"]
    assert (layer.columns["cost"].numbers[0], layer.columns["depth"].numbers[0]) == (1250, -999)


def test_the_analyst_has_the_last_word():
    formats = {
        "day": FieldFormat(date_order="mdy"),
        "cost": FieldFormat(decimal_comma=True),
        "depth": FieldFormat(no_data=("9999",)),
        "kind": FieldFormat(no_data=("other",)),
        "serial": FieldFormat(type="date"),
        "sale_date": FieldFormat(type="number"),
        "zone": FieldFormat(type="text"),
        "mixed": FieldFormat(type="number"),
    }
    columns = typed(
        formats=formats,
        day=["01/02/2024", "03/04/2024"],
        cost=["1.250", "3.000"],
        depth=[9999, -999],
        kind=["Other", "oak"],
        serial=[43529, 44530],
        sale_date=[20190305, 20211130],
        zone=[7, None],
        mixed=["4", "four"],
    ).columns
    assert (days(columns["day"])[0], days(columns["serial"])[0]) == ("2024-01-02", "2019-03-05")
    assert columns["cost"].numbers.tolist() == [1250, 3000]
    assert columns["depth"].present.tolist() == columns["kind"].present.tolist() == [False, True]
    assert (columns["sale_date"].dates, columns["zone"].numbers) == (None, None)
    assert columns["zone"].cells(np.arange(2)) == ["7", None]
    np.testing.assert_equal(columns["mixed"].numbers, [4, NAN])


def test_a_domain_gives_words_and_keeps_a_code_that_it_lacks():
    field = RawField("material", pa.array([40001, 9, None]), domain={"40001": "Copper"})
    layer = typed(field)
    assert layer.columns["material"].cells(np.arange(3)) == ["Copper", "9", None]
    assert "1 code that its domain does not list" in layer.warnings[0]
    assert typed(field, formats={"material": FieldFormat(type="number")}).columns["material"].numbers[0] == 40001


def test_nested_values_become_fields():
    layer = typed(
        names=[{"primary": "Ash", "more": {"fr": "Frêne"}}, None],
        tags=['{"floors": 3, "uses": ["shop", "flat"]}', '{"floors": 5}'],
        doors=[[{"side": "N"}, {"side": "S"}], []],
    )
    parts = {name: column.cells(np.arange(2)) for name, column in layer.columns.items() if column.part_of}
    assert parts == {
        "names.primary": ["Ash", None],
        "names.more.fr": ["Frêne", None],
        "tags.floors": [3, 5],
        "tags.uses": ["shop;flat", None],
        "doors.side": ["N;S", None],
    }
    assert layer.label_column.name == "names.primary"
    assert json.loads(layer.columns["names"].cells(np.arange(1))[0])["primary"] == "Ash"


CELLS = {
    "price": ["2.400 €", "815 €", "k.A."],
    "weight": ["12,75", "0,5", "3"],
    "seen": ["7/19/22 9:00 PM", "1/2/23 12:30 AM", ""],
    "sale_date": ["20190305", "20211130", "20200101"],
    "tract": ["0101.10", "9501.10", "9502.01"],
    "deed": ["98765432109876543210", "98765432109876543211", "5"],
    "margin": ["120", "-222222222", "80"],
}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "geojson", "shp", "gpkg"])
def test_the_same_cells_mean_the_same_in_every_format(tmp_path, suffix):
    path, points = tmp_path / f"a.{suffix}", [Point(11.5, 48.25 + n / 8) for n in range(3)]
    table = CELLS | {"lon": [p.x for p in points], "lat": [p.y for p in points]}
    rows = [list(table), *zip(*table.values(), strict=True)]
    if suffix == "csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    elif suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif suffix == "geojson":
        write_geojson(path, points, [dict(zip(rows[0], row, strict=True)) for row in rows[1:]])
    elif suffix == "parquet":
        pq.write_table(pa.table(table), path)
    else:
        geopandas.GeoDataFrame(table, geometry=points, crs=4326).to_file(path)
    layer = read_layer(*list_layers(path).values())
    columns, every = layer.columns, np.arange(3)
    assert layer.shapes.extent == (11.5, 48.25, 11.5, 48.5)
    np.testing.assert_equal(columns["price"].numbers, [2400, 815, NAN])
    np.testing.assert_equal(columns["weight"].numbers, [12.75, 0.5, 3])
    np.testing.assert_equal(columns["margin"].numbers, [120, NAN, 80])
    assert days(columns["seen"]) == ["2022-07-19T21:00:00", "2023-01-02T00:30:00", "NaT"]
    assert days(columns["sale_date"]) == ["2019-03-05", "2021-11-30", "2020-01-01"]
    assert columns["tract"].number_cells(every)[:2] == CELLS["tract"][:2]
    assert columns["deed"].number_cells(every)[:2] == CELLS["deed"][:2]
