"""Wording that once gave a wrong answer, on one map of moorings and the tables of a boatyard."""

import pytest
from shapely import LineString, Point, box

from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.readings import last_answer
from support.talk import Talk


@pytest.fixture
def talk(store):
    reaches = map_layer(
        "reaches", [box(x, 0, x + 0.1, 0.1) for x in (0, 0.1)], name=["Ashby", "Birley"], residents=[1000, 400]
    )
    boats = map_layer(
        "boats",
        [Point(x, 0.05) for x in (0.02, 0.05, 0.08, 0.13, 0.17)],
        boat_id=[1, 2, 3, 4, 5],
        name=["Dipper", "Egret", "Fulmar", "Gannet", "Heron"],
        hull=["steel", "timber", "steel", "timber", "steel"],
        painted=["yes", "no", "no", "yes", "yes"],
        berths=[2, 4, 6, 8, 3],
        price_eur=[900, 400, 700, 300, 500],
        litres_per_hr=[9, 4, 7, 12, 5],
    )
    cuts = map_layer(
        "cuts",
        [LineString([(0.01, y), (0.09, y)]) for y in (0.02, 0.08)] + [LineString([(0.11, 0.06), (0.15, 0.06)])],
        name=["Low Cut", "Top Cut", "Mill Cut"],
        speed_limit=[4, 4, 6],
    )
    skippers = table_layer(
        "skippers",
        name=["Ines Orr", "Jo Pell", "Kit Quay"],
        town=["Lyme", "Marl", "Lyme"],
        age_yrs=[61, 34, 45],
        joined=["2019-05-01", "2008-03-01", "2015-07-01"],
    )
    hires = table_layer(
        "hires",
        boat_id=[1, 1, 2, 2, 3, 4],
        hired=["2023-07-03", "2024-06-08", "2024-06-11", "2024-07-02", "2024-07-13", "2024-08-05"],
        cleanup_cost=[10, 20, 30, 40, 60, 5],
        humidity=[50, 55, 40, 45, 80, 60],
    )
    return Talk(Snapshot((reaches, boats, cuts, skippers, hires)), store)


@pytest.mark.parametrize(
    ("conversation", "names"),
    [
        ("boats still waiting to be painted", ["Egret", "Fulmar"]),
        ("boats with between 3 and 5 berths / bump the upper limit to 7", ["Egret", "Fulmar", "Heron"]),
        ("steel boats with over 2 berths / hull can be anything", ["Egret", "Fulmar", "Gannet", "Heron"]),
        ("steel boats with over 2 berths / forget the berths, keep the hull condition", ["Dipper", "Fulmar", "Heron"]),
        ("the 2 cheapest boats / redo that for steel only", ["Heron", "Fulmar"]),
        ("the 2 cheapest boats / go up to three", ["Gannet", "Egret", "Heron"]),
        ("painted boats / flip that", ["Egret", "Fulmar"]),
        ("boats whose price is more than 200 per berth", ["Dipper"]),
        ("which cut is Gannet closest to?", ["Mill Cut"]),
        ("who is the oldest skipper?", ["Ines Orr"]),
        ("skippers / just the over-40s", ["Ines Orr", "Kit Quay"]),
    ],
)
def test_features(talk, conversation, names):
    assert [each.label for each in last_answer(talk, conversation).features] == names


@pytest.mark.parametrize(
    ("conversation", "value"),
    [
        ("how old is Jo Pell?", 34),
        ("where does Jo Pell live?", "Marl"),
        ("total clean-up cost", 165),
        ("steel boats / which are painted? / what is the total price of the remaining ones?", 700),
        ("hires in June 2024 / their average cleanup cost / and for July?", 50),
        ("total cleanup cost of hires over 1 July 2024 - 31 July 2024", 100),
        ("how many weekday hires are there?", 4),
        ("boats, cheapest first / is the second one steel or timber?", "timber"),
    ],
)
def test_value(talk, conversation, value):
    assert last_answer(talk, conversation).value == value


def test_residents_of_one_place_near_something_are_a_part_of_it(talk):
    answer = talk.ask("how many residents of Ashby live within 1 km of a boat?")
    assert answer.value == pytest.approx(1000 * 3 * 3.1416 / (11.132 * 11.057), rel=0.01)


def test_a_length_is_grouped_by_a_limit_and_not_divided_by_it(talk):
    assert [each.key for each in talk.ask("total cut length for each speed limit").groups] == [4, 6]


@pytest.mark.parametrize(
    ("conversation", "misreading"),
    [
        ("which boat has the highest humidity?", "sum("),
        ("which boat is cheapest per berth?", "sort berths"),
        ("Does Egret have heating?", "named"),
        ("By price, what percentage of the boats are steel?", "share of (from boats in view)\n"),
    ],
)
def test_a_misreading_is_not_answered(talk, conversation, misreading):
    answer = last_answer(talk, conversation)
    assert answer.status != "answered" or misreading not in f"{answer.plan}\n"
