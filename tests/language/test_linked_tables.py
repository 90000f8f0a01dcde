"""Questions across tables that are linked by keys."""

import pytest
from shapely import Point

from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.talk import Talk


@pytest.fixture
def ports(store):
    harbours = map_layer(
        "harbours",
        [Point(0, 0), Point(1, 0), Point(2, 0), Point(3, 0)],
        harbour_id=[1, 2, 3, 4],
        name=["Alder", "Brine", "Cove", "Dune"],
        region=["North", "North", "South", "South"],
        berths=[2, 9, 4, 5],
    )
    boats = table_layer("boats", boat_id=[11, 12, 13], name=["Egret", "Fulmar", "Gannet"], seats=[10, 40, 90])
    trips = table_layer(
        "trips",
        boat_id=[11, 11, 12, 12, 12],
        from_harbour=[1, 1, 2, 3, 1],
        to_harbour=[2, 3, 1, 1, 2],
        year=[2022, 2023, 2022, 2022, 2023],
        passengers=[5, 7, 30, 20, 10],
    )
    return Talk(Snapshot((harbours, boats, trips)), store)


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("which boats have no trips?", ["Gannet"]),
        ("which boat has the most trips?", ["Fulmar"]),
        ("boats with trips from Cove", ["Fulmar"]),
        ("boats with trips to Cove", ["Egret"]),
        ("which boats had fewer trips in 2023 than in 2022?", ["Fulmar"]),
        ("harbours with more than 8 berths or under 3", ["Alder", "Brine"]),
        ("which harbours have more berths than Cove?", ["Brine", "Dune"]),
        ("sort the boats from the most seats to the fewest", ["Gannet", "Fulmar", "Egret"]),
    ],
)
def test_features(ports, question, names):
    assert ports.names(question) == names


def test_a_period_picks_the_rows_that_are_totalled(ports):
    rows = ports.ask("total passengers for each boat in 2022").table.rows
    assert {row[0]: row[-1] for row in rows} == {"Egret": 5, "Fulmar": 50, "Gannet": None}


def test_a_period_picks_the_rows_of_a_rate(ports):
    rows = ports.ask("passengers per seat for each boat in 2022").table.rows
    assert {row[0]: row[-1] for row in rows} == {"Egret": 0.5, "Fulmar": 1.25, "Gannet": None}


def test_by_after_a_verb_names_who_did_it_and_no_groups(ports):
    assert ports.ask("total number of passengers carried by boats with over 20 seats").value == 60


def test_values_that_two_sets_share(ports):
    answer = ports.ask("which regions have both harbours with over 8 berths and harbours with under 3 berths?")
    assert [group.key for group in answer.groups] == ["North"]


def test_a_possessive_can_refer_within_its_sentence(ports):
    rows = ports.ask("list each boat with its number of trips").table.rows
    assert {row[0]: row[-1] for row in rows} == {"Egret": 2, "Fulmar": 3, "Gannet": 0}


def test_a_follow_up_changes_both_sides_of_a_comparison(ports):
    assert ports.ask("number of trips, 2022 vs 2023").table.rows == [[3, 2]]
    answer = ports.ask("total passengers instead")
    assert answer.table.rows == [[55, 17]]
    assert answer.text.startswith("The total number of passengers is 55 for trips in 2022, against 17")


def test_a_change_takes_new_periods(ports):
    assert ports.ask("change in passengers from 2022 to 2023").value == -38
    assert ports.ask("as a percentage").value == pytest.approx(-100 * 38 / 55)


def test_layers_are_not_linked_by_the_numbers_of_their_rows(store):
    thefts = map_layer("thefts", [Point(n / 1000, 0) for n in range(12)], poly_id=range(1, 13))
    schools = map_layer("schools", [Point(n / 100, 1) for n in range(10)], poly_id=range(1, 11))
    answer = Talk(Snapshot((thefts, schools)), store).ask("how many thefts for each school?")
    assert "poly_id" not in (answer.plan or "")


def test_a_key_that_the_analyst_named_holds_for_the_conversation(ports):
    assert ports.ask("which harbour has the most trips?").status != "answered"
    assert ports.ask("join harbours to trips on harbour_id = to_harbour").status == "answered"
    assert ports.names("which harbour has the most trips?") == ["Alder", "Brine"]
