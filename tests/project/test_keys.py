import numpy as np
import pyarrow as pa
import pytest

from mapchat.errors import CancelledError
from mapchat.geo.column import Column
from mapchat.progress import Progress, tracking
from mapchat.project.keys import KeyPair, column_keys, key_texts, likely_keys, sure_key
from support.data import table_layer

NAMES = ["Alder", "Birch", "Cedar", "Élm", "Fir", "Gum", "Hazel", "Ivy", "Juniper", "Kauri"]
CODES = [1240, 1744, 3300, 5012, 9870, 12001, 20456, 31007, 47113, 58016]


def table(**columns):
    return table_layer("t", **columns).data


def names(left, right):
    return [(pair.left, pair.right) for pair in likely_keys(left, right)]


def test_key_texts():
    keys = {" Élm  Park ": "elm park", "007": "7", "000": "0", "12.0": "12", "012.00": "12", "0.5": "0.5", "10": "10"}
    keys |= {"1.05": "1.05", "00123456789012345678901": "123456789012345678901", " ": None, "": None, None: None}
    assert key_texts(pa.array(list(keys))).to_pylist() == list(keys.values())


@pytest.mark.parametrize(
    ("values", "keys"),
    [
        ([2**62 + 1, None, 7, -999], ["4611686018427387905", "7", None]),
        ([1e15, 1e22, 12.0, 0.5, 1e-7, float("nan")], ["1" + "0" * 15, "1" + "0" * 22, "12", "0.5", "0.0000001", None]),
        (["007", "N/A", "x ", "007"], ["7", None, "x"]),
        (pa.array([None], pa.string()), []),
    ],
)
def test_column_keys(values, keys):
    column = Column.of("a", pa.array(values))
    assert column_keys(column).to_pylist() == keys
    assert column_keys(column) is column_keys(column)


def test_names_match_whatever_their_case_and_the_fields_are_called():
    usage = table(branch=[name.upper() + " " for name in NAMES[:9] * 2] + ["Oak", "Oak", None], n=range(21))
    assert sure_key(usage, table(title=NAMES, OBJECTID=range(1, 11))) == KeyPair("branch", "title", 0.9, 0.9)


def test_codes_match_without_their_zeros():
    places = table(FP=[f"{code:05}" for code in CODES])
    assert names(table(place=[float(code) for code in CODES[:6]]), places) == [("place", "FP")]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ({"inspectors": [3, 1, 4, 9, 5, 2, 6]}, {"OBJECTID": range(1, 500)}),
        ({"id": range(1, 200)}, {"id": range(1, 200)}),
        ({"OBJECTID": range(1, 50)}, {"OBJECTID": range(1, 90)}),
        ({"staff": [4100, 77, 25013, 960, 18, 30211]}, {"fid": range(50_000)}),
        ({"year": range(2000, 2020)}, {"year": list(range(2000, 2020)) * 2}),
        ({"open": ["Y", "N"]}, {"lit": ["Y", "N", "Y"]}),
        ({"depth": [1.5, 2.5, 7.25]}, {"depth": [1.5, 2.5, 7.25]}),
        ({"fee": range(500, 5000, 500)}, {"seats": range(500, 9000, 500)}),
        ({"population": CODES}, {"population": CODES}),
        ({"kind": NAMES[:3] * 5}, {"kind": NAMES[:3] * 4}),
        ({"name": NAMES}, {"name": [*NAMES[:3], "Oak", "Pine", "Yew"]}),
        ({"name": pa.array([], pa.string())}, {"name": NAMES}),
    ],
)
def test_a_coincidence_is_no_key(left, right):
    assert names(table(**left), table(**right)) == names(table(**right), table(**left)) == []


def test_names_rescue_small_numbers():
    votes = table(row=range(1, 15), ward_no=list(range(1, 8)) * 2)
    assert names(votes, table(OBJECTID=range(1, 8), Ward=range(7, 0, -1))) == [("ward_no", "Ward")]


def test_a_block_of_postcodes_needs_no_names():
    assert names(table(a=range(60601, 60620)), table(b=list(range(60601, 60625)) * 3)) == [("a", "b")]


def test_pairs_that_match_the_same_rows_count_as_one():
    misspelt = [*NAMES[:9], "Kowri"]
    assert sure_key(table(tree=misspelt, ref=CODES), table(name=NAMES, code=CODES, copy=CODES))[:2] == ("ref", "code")


def test_two_ways_to_join_are_both_likely_and_neither_is_sure():
    trips, stops = table(start=NAMES * 2, end=NAMES[::-1] * 2), table(name=NAMES)
    assert names(trips, stops) == [("start", "name"), ("end", "name")]
    assert sure_key(trips, stops) is None


def test_a_few_rows_are_found_in_a_large_layer():
    parcels = table(pin=[f"P-{n:06}" for n in range(60_000)], n=range(60_000))
    sales = table(parcel=["p-000017", "p-031000", "p-059999"], rooms=[3, 4, 5])
    assert sure_key(sales, parcels) == KeyPair("parcel", "pin", 1, 3 / 60_000)


def test_the_key_is_found_among_hundreds_of_measures():
    random = np.random.default_rng(1)
    left, right = (
        table(**{f"{side}{n}": random.integers(0, 300, 200) for n in range(300)}, name=[f"n{n}" for n in range(200)])
        for side in "ab"
    )
    assert names(left, right) == [("name", "name")]


def test_the_search_can_be_stopped():
    progress, left, right = Progress(), table(a=NAMES), table(b=NAMES)
    progress.cancel()
    with tracking(progress), pytest.raises(CancelledError):
        likely_keys(left, right)
    assert names(left, right) == [("a", "b")]


def test_numbers_that_match_in_part_yield_to_a_key_that_matches_in_full():
    # Codes with gaps overlap a plain count of the rows by accident.
    codes, titles = [code for code in range(1, 45) if code % 9], [f"r{n}" for n in range(40)]
    regions, figures = table(region_id=range(1, 41), name=titles), table(region_no=codes, title=titles)
    assert names(figures, regions) == [("title", "name")]
