"""Everyday ways of speaking about permits, whose fields are abbreviated."""

import pytest
from shapely import LineString, Point

from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.talk import Talk


@pytest.fixture
def quarry(store):
    permits = map_layer(
        "permits",
        [Point(n / 100, 0) for n in range(4)],
        name=["Alder", "Birch", "Cedar", "Damson"],
        STATUS=["EXPIRED", "ACTIVE", "ACTIVE", "ACTIVE"],
        ISSUE_DT=["2014-03-01", "2017-06-01", "2020-01-01", "2022-12-31"],
        EXPIRY_DT=["2020-03-01", "2031-06-01", "2031-01-01", "2035-12-31"],
        RATED_KW=[100, 400, 200, 300],
        YIELD_PCT=[91.5, 80.2, 99.1, 85.0],
        SLOPE_PCT=[3, 12, 30, 8],
        CRED_LIM=[500, 900, 700, 100],
    )
    lanes = map_layer(
        "lanes",
        [LineString([(n / 100, 0), ((n + 1) / 100, 0)]) for n in range(3)],
        RD_CLASS=["Local", "Local", "Arterial"],
    )
    return Talk(Snapshot((permits, lanes)), store)


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("which permits expire in 2031?", ["Birch", "Cedar"]),
        ("permits issued since the start of 2020", ["Cedar", "Damson"]),
        ("permits issued before the start of 2020", ["Alder", "Birch"]),
        ("permits issued by the end of 2020", ["Alder", "Birch", "Cedar"]),
        ("permits issued after the end of 2020", ["Damson"]),
        ("permits with a slope between 8 and 12 inclusive", ["Birch", "Damson"]),
        ("the steepest permit", ["Cedar"]),
        ("which permit has the highest credit limit?", ["Birch"]),
    ],
)
def test_features(quarry, question, names):
    assert quarry.names(question) == names


def test_a_rated_power_is_no_rating(quarry):
    assert quarry.ask("which is the best permit?").status != "answered"


def test_leaving_out_one_end_keeps_the_other(quarry):
    quarry.ask("permits issued in 2016 or later")
    assert quarry.names("exclude the ones issued after 2020") == ["Birch", "Cedar"]


def test_a_field_that_starts_like_a_way_of_travelling(quarry):
    assert {each.key: each.value for each in quarry.ask("count the lanes by road class").groups} == {
        "Local": 2,
        "Arterial": 1,
    }


@pytest.mark.parametrize(
    ("parted", "joined"),
    [("turn the lanes layer off", "hide the lanes"), ("please switch the lanes back on", "unhide the lanes")],
)
def test_a_command_can_stand_on_both_sides_of_its_layer(quarry, parted, joined):
    actions = quarry.ask(joined).actions
    assert actions
    assert quarry.ask(parted).actions == actions


@pytest.mark.parametrize("verb", ["leave out", "exclude", "not", "drop", "remove", "without", "except", "skip"])
@pytest.mark.parametrize("subject", ["those", "the ones", "any", "permits", "the permits"])
def test_what_is_left_out_is_never_what_is_listed(quarry, verb, subject):
    quarry.ask("permits with a slope of at least 5")
    answer = quarry.ask(f"{verb} {subject} with a slope over 20")
    assert answer.status != "answered" or [each.label for each in answer.features] == ["Birch", "Damson"]


@pytest.mark.parametrize("verb", ["leave out", "drop", "without", "ignore"])
@pytest.mark.parametrize("subject", ["those", "active permits"])
def test_leaving_out_the_closest_keeps_the_wider_distance(quarry, verb, subject):
    assert quarry.names("active permits within 2500 m of Alder") == ["Birch", "Cedar"]
    answer = quarry.ask(f"{verb} {subject} within 1500 m of Alder")
    assert answer.status != "answered" or [each.label for each in answer.features] == ["Cedar"]
