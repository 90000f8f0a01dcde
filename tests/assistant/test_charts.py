from dataclasses import replace

import pytest
from shapely import Point

from mapchat.assistant.builtin import answer_plan
from mapchat.assistant.listing import Listing
from mapchat.errors import QueryError
from mapchat.project.snapshot import Snapshot
from mapchat.workspace.charting import bar_features
from support.data import map_layer

DAYS = ["2023-01-02", "2023-01-09", "2023-03-05", "2024-01-03", "2024-03-01", "2024-03-08"] * 3
CALLS = map_layer(
    "calls",
    [Point(at, 0) for at in range(18)],
    name=[f"Call {at}" for at in range(18)],
    opened=DAYS,
    year=[2019, 2022, 2022] * 6,
    kind=["Leak", "Leak", "Noise"] * 6,
    cost=[*range(10, 180, 10), 175.5],
)
MAP = Snapshot((CALLS,))


def turn_of(steps):
    return answer_plan(f"from calls | {steps}", MAP, ()).as_turn(steps, MAP)


def figures(chart):
    return {series.name: series.values for series in chart.series}


@pytest.mark.parametrize(
    ("steps", "first", "last", "values"),
    [
        ("group month(opened) | sort -count", "January 2023", "March 2024", [6, 0, 3, *[0] * 9, 3, 0, 6]),
        ("group quarter(opened)", "Q1 2023", "Q1 2024", [9, 0, 0, 0, 9]),
        ("group weekday(opened)", "Monday", "Sunday", [6, 0, 3, 0, 6, 0, 3]),
        ("group year", "2019", "2022", [6, 0, 0, 12]),
        ("group year (min(cost))", "2019", "2022", [10, None, None, 20]),
        ("group month(opened) | filter count > 3", "January 2023", "March 2024", [6, *[None] * 13, 6]),
    ],
)
def test_time_runs_in_order_with_its_gaps(steps, first, last, values):
    chart = turn_of(steps).chart
    assert (chart.kind, chart.labels[0], chart.labels[-1], figures(chart)[""]) == ("columns", first, last, values)


@pytest.mark.parametrize(
    "steps",
    [
        "group year(opened), month(opened)",
        "group month_name(opened), year(opened)",
        "group month_name(opened) (a = count(where year(opened) = 2023), b = count(where year(opened) = 2024), b - a)",
    ],
)
def test_two_years_stand_side_by_side_however_the_plan_gives_them(steps):
    turn = turn_of(steps)
    assert (turn.chart.labels[:2], turn.chart.stacked) == (["January", "February"], False)
    assert figures(turn.chart) == {"2023": [6, 0, 3, *[0] * 9], "2024": [3, 0, 6, *[0] * 9]}
    assert bar_features(turn, (), MAP, 1, 0).rows("calls").tolist() == [3, 9, 15]


def test_a_two_way_table_has_a_column_for_each_series():
    listing = Listing.of(turn_of("group kind, year(opened)"), MAP)
    assert (listing.headers, listing.columns) == (["Kind", "2023", "2024"], [["Leak", "Noise"], [6, 3], [6, 3]])


def test_only_what_adds_up_is_stacked():
    counts, means = (turn_of(f"group kind, quarter(opened) ({figure})").chart for figure in ("count", "mean(cost)"))
    assert (counts.stacked, means.stacked) == (True, False)
    assert figures(counts) == {"Leak": [6, 0, 0, 0, 6], "Noise": [3, 0, 0, 0, 3]}


@pytest.mark.parametrize("steps", ["select cost", "aggregate median(cost)"])
def test_a_number_gets_a_histogram(steps):
    turn = turn_of(steps)
    assert (turn.chart.kind, turn.chart.labels[1], sum(figures(turn.chart)[""])) == ("histogram", "20 to 40", 18)
    assert bar_features(turn, (), MAP, 0, 1).rows("calls").tolist() == [1, 2]


def test_a_ranking_gets_bars_and_a_plain_list_gets_none():
    assert turn_of("sort -cost | take 3").chart.labels == ["Call 17", "Call 16", "Call 15"]
    assert turn_of("group month(opened) | sort -count | take 2").chart.labels == ["2023-01", "2024-03"]
    assert [turn_of(steps).chart for steps in ("filter cost > 20", "aggregate count", "sort year")] == [None] * 3


def test_a_bar_of_data_that_has_changed_is_refused():
    changed = map_layer("calls", [Point(0, 0)] * 2, kind=["Fire", "Flood"])
    with pytest.raises(QueryError, match="has changed since"):
        bar_features(turn_of("group kind"), (), replace(MAP, layers=(changed,)), 0, 0)
