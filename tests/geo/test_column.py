import numpy as np
import pyarrow as pa
import pytest
from shapely import Point

from mapchat.geo.column import Column
from mapchat.geo.text import fold, fold_all
from support.data import map_layer


def column(cells, name="field"):
    return Column.of(name, pa.array(cells))


@pytest.mark.parametrize(
    ("cells", "present"),
    [
        ([5, -999, None, 0], [True, False, False, True]),
        ([5, -999, -3], [True, True, True]),
        (["a", " ", "N/A", "NOT AVAILABLE", "NA", "none"], [True, False, False, False, True, True]),
        (["12", "-9999", "NA", "7"], [True, False, False, True]),
    ],
)
def test_no_data(cells, present):
    assert column(cells).present.tolist() == present


def test_numbers_stored_as_text():
    np.testing.assert_equal(
        column(["1,200", "+3.5", "$4", "40%", "4,5,6", None]).numbers, [1200, 3.5, 4, 40, np.nan, np.nan]
    )
    assert column(["a", "b", "1"]).numbers is None


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-03-25"],
        ["01/02/2024", "25/03/2024"],
        ["02/01/2024", "03/25/2024"],
        ["1 Feb 2024", "March 25, 2024"],
    ],
)
def test_dates_stored_as_text(cells):
    assert column(cells).dates.astype("M8[D]").astype(str).tolist() == ["2024-02-01", "2024-03-25"]


def test_a_date_whose_day_and_month_cannot_be_told_apart_is_not_guessed():
    assert column(["01/02/2024", "03/04/2024"]).dates is None


def test_both_ways_of_folding_agree():
    texts = ["Hélène", "STRASSE  Straße", " Ærø\tØ ", "ΟΔΟΣ", "上海市"]
    assert fold_all(pa.array(texts)).to_pylist() == [fold(text) for text in texts]


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"OBJECTID": [1, 2], "ADDRESS": ["a", "b"], "FacName": ["c", "d"]}, "FacName"),
        ({"OBJECTID": [1, 2], "district": [7, 3]}, "district"),
        ({"beds": [10, 20]}, None),
    ],
)
def test_the_field_that_names_features(fields, label):
    found = map_layer("any", [Point(0, 0)] * 2, **fields).data.label_column
    assert (found and found.name) == label


def test_a_title_that_many_share_names_nobody():
    layer = map_layer("any", [Point(0, 0)] * 12, title=["Dr", "Ms"] * 6, full_name=[*"abcdefghijkl"])
    assert layer.data.label_column.name == "full_name"


def test_long_codes_are_shown_digit_for_digit():
    column = Column.of("parcel", pa.array(["12345678901234567891", "42"]))
    assert column.number_cells(np.arange(2)) == ["12345678901234567891", 42]
