"""Questions about fields that are named as agencies name them."""

from datetime import date

import pytest
from shapely import Point, box

from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.talk import Talk

YEAR = date.today().year


@pytest.fixture
def county(store):
    wards = map_layer(
        "wards",
        [box(0, 0, 0.1, 0.1), box(0.1, 0, 0.2, 0.1), box(0.2, 0, 0.3, 0.1)],
        NAME=["Ash", "Birch", "Cedar"],
        POP_2010=[100, 500, 300],
        POP_2020=[200, 350, 310],
        HHOLDS=[80, 150, 120],
        HH_NOVEH=[20, 15, 0],
        BASIN=["Western", "Western", "Eastern"],
        MED_HH_INC=[50000, 30000, 35000],
    )
    sheds = map_layer(
        "sheds",
        [Point(x, 0.05) for x in (0.02, 0.04, 0.06, 0.15, 0.25)],
        DEPOT_NAME=["Adze", "Brace", "Chisel", "Drill", "Edger"],
        MATERIAL=["Brick", "Brick", "Steel", "Steel", "Timber"],
        STATE=["Open", "Open", "Closed", "Open", "Closed"],
        YR_BUILT=[YEAR - 80, YEAR - 60, YEAR - 20, YEAR - 5, 1895],
        LAST_PAINTED=["2022-06-10", "2023-06-20", "2023-11-02", None, "2022-01-15"],
        TANK_GAL=[10, 400, 30, 250, 60],
        NUM_FIRES=[0, 2, 0, 1, 0],
        INSP_SCORE=[71, 55, 93, 60, 82],
        REPAIR_MIN=[30, 150, 45, 200, 10],
        CAPACITY=[5, 6, 7, 8, 9],
        PROPS_SERVED=[1, 2, 3, 4, 5],
        WKLY_RENT=[90, 300, 120, 500, 80],
    )
    return Talk(Snapshot((wards, sheds)), store)


def last_answer(talk, questions):
    answer = [talk.ask(question) for question in questions.split(" / ")][-1]
    assert answer.status == "answered", answer.text
    return answer


@pytest.mark.parametrize(
    ("questions", "names"),
    [
        ("steel depots", "Chisel Drill"),
        ("sheds that have never been painted", "Drill"),
        ("sheds older than 70 years", "Adze Edger"),
        ("sheds built in the last 10 years", "Drill"),
        ("sheds with any fires", "Brace Drill"),
        ("sheds with fires at least twice", "Brace"),
        ("sheds that are neither brick nor steel", "Edger"),
        ("sheds of any material but brick", "Chisel Drill Edger"),
        ("sheds under 100 a week", "Adze Edger"),
        ("sheds with a repair time over 2 hours", "Brace Drill"),
        ("which shed has the best inspection score?", "Chisel"),
        ("which shed has the worst repair time?", "Drill"),
        ("the cheapest shed per week", "Edger"),
        ("the shed with the largest volume", "Brace"),
        ("sheds in Ash but not Birch", "Adze Brace Chisel"),
        ("which ward lost the most population between 2010 and 2020?", "Birch"),
        ("wards with above average income and below average population", "Ash"),
        ("the richest ward / its neighbours", "Birch"),
        ("sheds, oldest first / the top 2", "Edger Adze"),
        ("sheds, oldest first / just the first two", "Edger Adze"),
        ("which wards grew between 2010 and 2020?", "Ash Cedar"),
        ("wards with a closed shed / any shed", "Ash Birch Cedar"),
        ("cheapest shed / and the most expensive one", "Drill"),
        ("for each shed, how many sheds are within 3 km? / which have none?", "Drill Edger"),
        ("what percent of Ash is within 1 km of a shed? / which ward has the highest coverage?", "Ash"),
    ],
)
def test_features(county, questions, names):
    assert [feature.label for feature in last_answer(county, questions).features] == names.split()


@pytest.mark.parametrize(
    ("questions", "value"),
    [
        ("total population", 860),
        ("how many households are there?", 350),
        ("how many households without a car?", 35),
        ("% of households without a car in Ash", 25),
        ("the richest ward / and how many sheds?", 3),
        ("the cheapest shed / how many can it hold?", 9),
        ("how many properties are served?", 15),
        ("how many sheds are within 1 km of the Eastern basin?", 1),
        ("total volume of the sheds", 750),
        ("difference between the highest and the lowest rent", 420),
        ("average number of sheds per material", pytest.approx(5 / 3)),
        ("how many sheds are open? / what share of the total is that?", 60),
        ("how many sheds were painted in 2023? / and the year before?", 2),
        ("how many sheds were painted between 1 June and 31 August 2023? / the same dates in 2022", 1),
        ("which materials have over 400 gallons in total?", "Brick"),
        ("average rent by material / which is cheapest?", "Timber"),
        ("sheds by state / which is most common?", "Open"),
    ],
)
def test_values(county, questions, value):
    answer = last_answer(county, questions)
    assert (answer.groups[0].key if isinstance(value, str) else answer.value) == value


@pytest.mark.parametrize(
    ("questions", "rows"),
    [
        ("the two most common materials", [["Brick", 2], ["Steel", 2]]),
        ("the range of the rents", [[80, 500]]),
        ("how many sheds are in Ash? / compared to Birch", [[3, 1]]),
        ("which ward has more sheds, Ash or Birch?", [["Ash", 3], ["Birch", 1]]),
        (
            "the most common material in each ward",
            [["Ash", "Brick", 2], ["Birch", "Steel", 1], ["Cedar", "Timber", 1]],
        ),
    ],
)
def test_tables(county, questions, rows):
    assert sorted(last_answer(county, questions).table.rows) == rows


def test_a_change_is_asked_by_its_direction(county):
    assert county.ask("did the population go up between 2010 and 2020?").value == -40


def test_a_state_that_is_a_status_is_not_worded_as_a_place(county):
    assert "in Open" not in county.ask("how many sheds are open?").text


@pytest.mark.parametrize(("question", "far"), [("and to Drill?", 0.13), ("and from Drill?", 0.11)])
def test_a_new_end_takes_the_place_of_the_one_with_its_preposition(county, question, far):
    county.ask("how far is it from Adze to Brace?")
    assert county.ask(question).value == pytest.approx(far * 111_319, rel=0.001)
