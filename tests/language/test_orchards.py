"""Corrections, comparisons and double questions, on one map of orchards and their harvests."""

import pytest
from shapely import LineString, Point, box

from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.readings import last_answer
from support.talk import Talk

ALL = ["Dray", "Eller", "Foss", "Garth", "Holt", "Ince"]


@pytest.fixture
def talk(store):
    parishes = map_layer(
        "parishes", [box(x, 0, x + 1, 1) for x in range(3)], name=["Ashby", "Birley", "Colne"], people=[900, 400, 700]
    )
    orchards = map_layer(
        "orchards",
        [Point(x, 0.5) for x in (0.2, 0.5, 0.8, 1.3, 1.7, 2.5)],
        orchard_id=[1, 2, 3, 4, 5, 6],
        name=ALL,
        fruit=["apple", "pear", "apple", "plum", "pear", "apple"],
        irrigated=["yes", "no", "yes", "no", "no", "yes"],
        trees=[90, 150, 70, 210, 40, 120],
        rent_per_week=[30, 45, 20, 80, 15, 60],
        pruned=["2021-02-01", "2024-01-10", "2019-03-05", "2023-02-20", "2022-01-15", "2024-03-01"],
        gate_width_m=[3.5, 2.0, 4.0, 2.5, 3.0, 5.0],
    )
    thefts = map_layer("thefts", [Point(x, 0.2) for x in (0.5, 1.2, 1.4, 1.6, 2.2, 2.4)], name=[*"ABCDEF"])
    lanes = map_layer(
        "lanes",
        [LineString(ends) for ends in ([(0, 0.4), (3, 0.4)], [(1, 0), (1, 1)], [(0, 0.9), (0.5, 0.9)])],
        name=["Cider Lane", "Mill Lane", "Top Lane"],
    )
    harvests = table_layer(
        "harvests",
        orchard_id=[1, 1, 1, 2, 2, 3, 3, 4, 4],
        picked=[f"{year}-09-10" for year in (2023, 2024, 2024, 2023, 2024, 2023, 2024, 2023, 2024)],
        crates=[10, 20, 30, 40, 25, 5, 15, 60, 50],
        revenue_eur=[100, 210, 290, 380, 260, 55, 140, 610, 480],
    )
    return Talk(Snapshot((parishes, orchards, thefts, lanes, harvests)), store)


@pytest.mark.parametrize(
    ("conversation", "names"),
    [
        ("orchards with over 100 trees / under, rather than over", ["Dray", "Foss", "Holt"]),
        ("orchards with over 100 trees / change the 100 to 140", ["Eller", "Garth"]),
        ("orchards outside Ashby / no, inside", ["Dray", "Eller", "Foss"]),
        ("apple orchards / with over 100 trees / undo that", ["Dray", "Foss", "Ince"]),
        ("orchards / leave out the pear ones / put the pear ones back in", ALL),
        ("irrigated orchards with over 80 trees / forget the trees / put the trees condition back", ["Dray", "Ince"]),
        ("apple orchards / with over 80 trees / show the rest of the orchards", ["Foss"]),
        ("apple orchards / only those in Colne / back to the full apple list: which has the fewest trees?", ["Foss"]),
        ("orchards with a rent under €25 a week", ["Foss", "Holt"]),
        ("which orchard has gone longest since it was pruned?", ["Foss"]),
        ("thefts per 1,000 people for each parish / which is worst?", ["Birley"]),
        ("My trailer is 3.8 m wide. Which orchards have a gate width above that?", ["Foss", "Ince"]),
        ("We can afford two. Which two orchards have the most trees?", ["Garth", "Eller"]),
        ("Does Cider Lane cross any other lanes?", ["Mill Lane"]),
        ("change in crates from 2023 to 2024 for each orchard / which ones went down?", ["Eller", "Garth"]),
    ],
)
def test_features(talk, conversation, names):
    assert [each.label for each in last_answer(talk, conversation).features] == names


@pytest.mark.parametrize(
    ("conversation", "cells"),
    [
        ("how did the number of harvests change from 2023 to 2024? / and the crates?", [115, 140, 25]),
        ("total crates by year / what is the change from 2023 to 2024?", [115, 140, 25]),
        ("total crates by fruit / the average instead", [16, 32.5, 55]),
        ("do irrigated orchards have more trees on average than those without?", [280 / 3, 400 / 3]),
        ("Are apple orchards bigger than pear ones? Compare the average number of trees.", [280 / 3, 95]),
        ("average trees for apple and for pear", [280 / 3, 95]),
        ("how many orchards are in Ashby? / how does that compare with Birley?", [3, 2]),
        ("is Eller apple or pear?", ["pear"]),
        ("How many thefts are in Colne? Which orchard has the most trees?", [2, "Garth"]),
        ("How many people live in Birley? And how many orchards does it have?", [400, 2]),
        ("when was Dray pruned and what's its gate width", ["2021-02-01", 3.5]),
    ],
)
def test_each_figure_is_given(talk, conversation, cells):
    given = [cell for row in last_answer(talk, conversation).table.rows for cell in row]
    assert [cell for cell in cells if pytest.approx(cell) not in given] == []


@pytest.mark.parametrize(
    "conversation",
    [
        "orchards that flood in Ashby",
        "orchards that were replanted without a permit",
        "how was Dray pruned?",
        "thefts in Colne / what is the name of the lane?",
    ],
)
def test_no_part_is_passed_over(talk, conversation):
    assert last_answer(talk, conversation).status != "answered"


@pytest.mark.parametrize("joint", ["? ", ", and ", ". Also "])
def test_two_lists_are_offered_in_turn(talk, joint):
    first, second = "Which orchards have over 100 trees", "which thefts are in Colne?"
    answer = talk.ask(f"{first}{joint}{second}")
    assert answer.status == "needs_clarification"
    assert [choice.question.rstrip(".?") for choice in answer.choices] == [first, second.rstrip("?")]


def test_a_winner_among_two_answers_is_named_in_plain_words(talk):
    text = talk.ask("How many thefts are in Colne? Which orchard has the most trees?").text
    assert "The orchard with the most trees is Garth." in text


def test_worst_is_asked_about_where_more_could_be_better(talk):
    answer = last_answer(talk, "orchards per 1,000 people for each parish / which is worst?")
    assert [choice.label for choice in answer.choices] == ["The highest", "The lowest"]
    assert talk.names("the lowest") == ["Colne"]


@pytest.mark.parametrize(
    "question", ["Average trees for each fruit", "How many harvests have we had altogether?", "List the pear orchards"]
)
def test_a_new_topic_needs_no_signal(talk, question):
    alone = Talk(talk.snapshot, talk.store, "alone").ask(question)
    assert last_answer(talk, f"which orchards are in Birley? / {question}").plan == alone.plan
