"""Questions about fields that are codes, bounds or doubtful dates."""

import pytest
from shapely import Point, box

from mapchat.geo.view import View
from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.talk import Talk


@pytest.fixture
def talk(store):
    lots = map_layer(
        "lots",
        [box(n, 0, n + 1.5, 1) for n in (0, 1, 5)],
        name=["Ash", "Beech", "Cedar"],
        code=["01", "1", "001"],
        tract=["0202.10", "9601.10", "9601.1"],
        deed=["98765432109876543210", "98765432109876543211", "7"],
        rent=["3,500+", "800", "1,200"],
        period=["Mar 2024", "Apr 2024", "Dec 2023"],
        surveyed=[44000, 45000, 43000],
        sold=["2024-01-02 9:00 PM", "2024-01-02 11:00 AM", "2021-01-02 1:00 AM"],
    )
    wells = map_layer("wells", [Point(0, 0)], name=["Old Well"])
    return Talk(Snapshot((wells, lots), View(-1, -1, 8, 2)), store)


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("lots with code 01", ["Ash"]),
        ("lots where code is 1", ["Beech"]),
        ("lots with tract 9601.10", ["Beech"]),
        ("lots with deed 98765432109876543211", ["Beech"]),
        ("from lots | filter deed = 98765432109876543210", ["Ash"]),
        ("lots with rent over 1000", ["Ash", "Cedar"]),
        ("lots that overlap another lot", ["Ash", "Beech"]),
    ],
)
def test_which_rows_match(talk, question, names):
    assert talk.names(question) == names


def test_a_code_is_shown_as_written_and_a_winner_is_named_when_asked(talk):
    assert talk.ask("what is the tract of Ash").value == "0202.10"
    assert talk.ask("name of the latest lot").value == "Ash"


def test_an_answer_says_what_was_in_doubt(talk):
    assert "only bounds, such as 3,500+" in talk.ask("average rent of the lots").text
    assert "its order as text, and not in time" in talk.ask("lots sorted by period").text


@pytest.mark.parametrize("field", ["period", "surveyed"])
def test_a_year_is_not_compared_with_what_may_be_dates(talk, field):
    answer = talk.ask(f"lots with {field} after 2021")
    assert (answer.status, "set its type" in answer.text) == ("needs_clarification", True)
