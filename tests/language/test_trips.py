"""Walks and drives, from the words to the figure, in a town whose river has one bridge."""

import math

import pytest
from pyproj import Geod
from shapely import LineString, Point, box

from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.project.privacy import Privacy
from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.talk import Talk

# Two banks, joined by a bridge at the east end. A one-way lane runs south to north at the west end.
SW, SE, NW, NE = (0, 0), (0.01, 0), (0, 0.002), (0.01, 0.002)
BANK, ACROSS = (Geod(ellps="WGS84").inv(*SW, *end)[2] for end in (SE, NW))
STREETS = map_layer(
    "streets",
    [LineString(ends) for ends in ((SW, SE), (NW, NE), (SE, NE), (SW, NW))],
    highway=["residential", "residential", "residential", "motorway"],
    oneway=["no", "no", "no", "yes"],
    maxspeed=[36, 36, 36, 72],
)
RIVER = map_layer("river", [LineString([(-0.01, 0.001), (0.02, 0.001)])], name=["Ember"])
PLACES = [
    map_layer(
        "schools", [Point(NW), Point(SE), Point(0.5, 0.5)], name=["Alder", "Birch", "Farside"], pupils=[100, 30, 7]
    ),
    map_layer("clinics", [Point(SW)], name=["Weir"]),
    map_layer("wards", [box(-0.001, -0.001, 0.011, 0.003)], name=["Oldtown"]),
]


@pytest.fixture
def ask(store):
    def ask(*questions, lines=(STREETS, RIVER)):
        talk = Talk(Snapshot((*PLACES, *lines), view=View(-1, -1, 1, 1), units="metric"), store)
        answers = [talk.ask(question) for question in questions]
        ask.uses = talk.reply.uses
        return answers[-1]

    return ask


@pytest.mark.parametrize(
    ("questions", "value"),
    [
        (["how far is it to walk from Weir to Alder"], 2 * BANK + ACROSS),
        (["how far is it to walk from Weir to Alder", "and to Birch?"], BANK),
        (["how far is it to walk from Weir to Alder", "as the crow flies?"], ACROSS),
        (["walking distance between Weir and Birch", "how long would that take?"], BANK * 3.6 / 5),
        (["how far is it from Weir to Alder along the streets"], ACROSS),
        (["drive time from Weir to Alder"], ACROSS / 20),
        (["drive time from Alder to Weir"], (2 * BANK + ACROSS) / 10),
        (["drive time from Weir to Alder", "and the other way?"], (2 * BANK + ACROSS) / 10),
        (["how long does it take to walk from Alder to Weir", "what about by car?"], (2 * BANK + ACROSS) / 10),
        (["total pupils of the schools within a 1 minute drive of a clinic"], 100),
    ],
)
def test_a_figure(ask, questions, value):
    assert ask(*questions).value == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(
    ("questions", "names"),
    [
        (["nearest school to Weir"], ["Alder"]),
        (["nearest school to Weir on foot"], ["Birch"]),
        (["schools within a 15 minute walk of Weir"], ["Birch"]),
        (["schools within a 15 minute walk of Weir", "make it 40"], ["Birch", "Alder"]),
        (["schools within a 15 minute walk of Weir", "by car instead"], ["Alder", "Birch"]),
        (["schools that can be reached from Weir in 1 minute by car"], ["Alder"]),
        (["schools within a 2 minute drive to Weir"], ["Birch"]),
        (["schools within 300 m of a clinic and more than a 20 minute walk from a clinic"], ["Alder"]),
        (["schools within 1.5 km of Weir", "walking distance instead"], ["Birch"]),
    ],
)
def test_a_list(ask, questions, names):
    assert [feature.label for feature in ask(*questions).features] == names


def test_a_figure_for_each(ask):
    rows = ask("for each school, the walking time to the nearest clinic").table.rows
    assert [row[-1] for row in rows] == [
        *(pytest.approx(metres * 0.72, rel=1e-4) for metres in (2 * BANK + ACROSS, BANK)),
        None,
    ]
    assert ask("for each clinic, how many schools are within a 30 minute walk").table.rows == [["Weir", 2]]


def test_what_cannot_be_reached_is_counted_and_never_dropped(ask):
    answer = ask("schools more than a 15 minute walk from a clinic")
    assert [feature.label for feature in answer.features] == ["Alder", "Farside"]
    assert "1 feature cannot be reached" in answer.text
    assert "There is no such trip" in ask("how far is it to walk from Weir to Farside").text


def test_an_answer_says_what_it_assumed_and_its_plan_runs_again(ask):
    answer = ask("schools within a 1 minute drive of Weir")
    assert "no traffic or turn delay" in answer.text
    assert answer.plan.endswith("1 min driving inbound on streets)")
    assert ask(answer.plan).count == answer.count == 1
    assert {"maxspeed", "oneway"} <= set(ask.uses["streets"])
    assert Privacy.of(Snapshot((STREETS.changed(private_fields=("maxspeed",)),))).covers(ask.uses)


@pytest.mark.parametrize(
    ("question", "lines", "said"),
    [
        ("nearest school to Weir on foot", (), "this map has none"),
        ("nearest school to Weir on foot", (RIVER,), "I do not take river for streets"),
        ("nearest school to Weir on foot", (STREETS, STREETS.changed(id="roads", name="roads")), "Which layer"),
        ("schools within 5 minutes of Weir", (STREETS,), "On foot, or by car?"),
        ("schools within walking distance of Weir", (STREETS,), "How near"),
        ("how far is Alder from Weir by bus", (STREETS,), "public transport"),
    ],
)
def test_a_trip_is_never_taken_for_a_straight_line(ask, question, lines, said):
    answer = ask(question, lines=lines)
    assert (answer.status != "answered", said in answer.text) == (True, True)
    for choice in answer.choices[:1]:
        assert " on " in ask(choice.question, lines=lines).plan


def test_the_streets_reached_are_cut_at_the_limit(ask):
    assert ask("from clinics | reach 6 min walking on streets | aggregate sum(length)").value == pytest.approx(
        500, rel=1e-3
    )
    share = ask("what share of Oldtown is within a 6 minute walk of a clinic").value
    assert 0 < share < 100 * math.pi * 500**2 / (1.2 * BANK * 2 * ACROSS)


@pytest.mark.parametrize(
    "text",
    [
        "filter within(a, 5 min driving inbound on b)",
        'derive distance((from a | buffer 5 m) walking time on "my streets")',
        "nearest 2 a along b within 2 km as t",
        "aggregate (separation(driving on b))",
        'derive count("walking" on k), sum("driving")',
    ],
)
def test_a_trip_prints_as_it_is_written(text):
    assert plan_text(parse(f"from t | {text}")) == f"from t\n{text}"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("filter within(clinics, 5 min)", "5 min"),
        ("filter within(clinics, 5 min along streets)", "A time needs a speed"),
        ("derive distance(clinics walking on wards)", "wards has no lines"),
        ("derive area(walking on streets)", "measures no trip"),
        ("reach 500 m", "needs a way of travelling"),
    ],
)
def test_a_fault_in_a_trip_is_named(ask, step, said):
    try:
        text = ask(f"from schools | {step}").text
    except QueryError as error:
        text = str(error)
    assert (text[:6], said in text) == ("Line 1", True)
