"""Tables of figures by year, long and wide, and what is worked out from them."""

import pytest
from shapely import Point, box

from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.talk import Talk

NAMES = ["Alder", "Birch", "Cedar"]


@pytest.fixture
def shires():
    return map_layer(
        "shires",
        [box(n, 0, n + 1, 1) for n in range(3)],
        name=NAMES,
        births=[100, 400, 500],
        twins=[2, 20, 10],
        age=[30.0, None, 42.0],
    )


@pytest.fixture
def long(shires, store):
    rainfall = table_layer(
        "rainfall", shire=NAMES * 2, year=[2021] * 3 + [2022] * 3, rainfall=[610.0, 720, 830, 650, 700, 900]
    )
    return Talk(Snapshot((shires, rainfall)), store)


@pytest.fixture
def wide(store):
    return Talk(Snapshot((table_layer("rainfall", name=NAMES, **{"2021": [61, 72, 83], "2022": [65, 70, 90]}),)), store)


def test_a_table_that_is_named_like_its_figure_stands_for_the_figure(long):
    assert {each.key: each.value for each in long.ask("average rainfall by year").groups} == {2021: 720, 2022: 750}


def test_its_rows_can_still_be_counted(long):
    assert long.ask("how many rainfall rows are there?").value == 6


def test_its_figure_is_given_for_each_polygon(long):
    assert [row[-1] for row in long.ask("rainfall in 2022 for each shire").table.rows] == [650, 700, 900]


def test_its_figure_is_compared_between_years(long):
    assert long.names("which shires had less rainfall in 2022 than in 2021?") == ["Birch"]


@pytest.mark.parametrize("question", ["rows where 2022 is over 80", "top 1 by 2021", "which has the highest 2022?"])
def test_a_year_can_be_a_field(wide, question):
    assert wide.names(question) == ["Cedar"]


def test_a_wide_table_stands_for_its_figures(wide):
    assert wide.ask("average rainfall in 2021").value == 72


def test_a_row_with_no_value_adds_no_weight(long):
    assert long.ask("average age weighted by births").value == pytest.approx((30 * 100 + 42 * 500) / 600)


def test_a_change_from_one_field_to_another(long):
    assert long.ask("percent change from births to twins").value == pytest.approx(-96.8)


def test_the_rate_is_the_one_just_worked_out(long):
    long.ask("twins per 1000 births for each shire")
    assert long.names("only those where the rate is over 25") == ["Birch"]


def test_named_features_are_compared_by_their_fields_and_not_counted(long):
    table = long.ask("compare Alder and Cedar").table
    assert [row[0] for row in table.rows] == ["Alder", "Cedar"]
    assert {100, 500} <= {cell for row in table.rows for cell in row}


@pytest.fixture
def outbreak(store):
    cases = map_layer("illnesses", [Point(x / 1000, 0) for x in (0, 1, 2, 9)], Count=[1, 3, 0, 5])
    wells = map_layer("wells", [Point(0, 0.001), Point(0.01, 0.001)], name=["Old", "New"])
    return Talk(Snapshot((cases, wells)), store)


@pytest.mark.parametrize(
    ("question", "figures"),
    [
        ("count illnesses by nearest well", {"Old": 3, "New": 1}),
        ("how many illnesses are closest to each well?", {"Old": 3, "New": 1}),
        ("total Count by nearest well", {"Old": 4, "New": 5}),
    ],
)
def test_groups_by_the_nearest_feature(outbreak, question, figures):
    assert {each.key: each.value for each in outbreak.ask(question).groups} == figures


def test_a_field_called_count_is_told_from_a_count_of_rows(outbreak):
    assert outbreak.ask("total Count of illnesses").value == 9
    rows = outbreak.ask("how many illnesses are there?")
    assert rows.value == 4
    assert "the sum of Count" in rows.text


def test_a_name_in_quotes_can_be_a_layer_or_a_field(store):
    sites = map_layer("x_9", [Point(0, 0), Point(1, 1)], **{"In use": [3, 4]})
    talk = Talk(Snapshot((sites,)), store)
    assert talk.ask("how many features of “x_9” are there?").value == 2
    assert talk.ask('total "In use"').value == 7
