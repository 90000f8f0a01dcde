"""Wording in which a word can be lost, turned round or put in the wrong place, and still leave a plan that runs."""

import pytest
from shapely import LineString, Point, box

from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.readings import plans
from support.talk import Talk

KILNS = "from kilns in view"
OF_A_POTTER = "from firings | filter any((from potters | named 'Ada Fry') on potter_id)"


@pytest.fixture
def talk(store):
    reserves = map_layer(
        "reserves",
        [box(x, 0, x + 1, 1) for x in range(3)],
        RES_NAME=["Ashby", "Birley", "Colne"],
        RS_CODE=["021", "022", "023"],
        Population=[900, 400, 700],
        Students=[90, 200, 70],
    )
    census = table_layer("reserve_census", reserve_cd=[23, 21, 22], Households=[310, 420, 150])
    kilns = map_layer(
        "kilns",
        [Point(x / 2 + 0.2, 0.5) for x in range(6)],
        kiln_id=[1, 2, 3, 4, 5, 6],
        name=["Dray", "Eller", "Foss", "Garth", "Holt", "Ince"],
        fuel=["gas", "wood", "gas", "coal", "wood", "gas"],
        chimney=["yes", "no", "yes", "no", "no", "yes"],
        shelves=[9, 15, 7, 21, 4, 12],
        YrBuilt=[1990, 2024, 2001, 1975, 2010, 2018],
        Fill_pct=[10, 80, 45, 20, 95, 60],
        cooling_days=[3, 1, 4, 2, 6, 5],
        Fee_EUR=[0, 30, 45, 0, 60, 25],
    )
    lanes = map_layer("lanes", [LineString([(0.1, 0.4), (2.9, 0.4)])], name=["Clay Lane"])
    potters = table_layer(
        "potters",
        potter_id=[11, 12, 13],
        name=["Ada Fry", "Ben Hall", "Cy Imber"],
        HomeKilnID=[3, 1, 1],
        BirthYr=[1961, 1985, 1990],
    )
    firings = table_layer(
        "firings",
        kiln_id=[1, 1, 2, 3, 3, 3],
        potter_id=[11, 12, 11, 13, 11, 12],
        FiringDate=["2023-03-01", "2024-03-09", "2024-05-02", "2023-05-20", "2024-08-01", "2024-09-15"],
        glaze=["salt", "ash", "ash", "salt", "tin", "salt"],
        Load_kg=[100, 250, 80, 400, 90, 60],
    )
    return Talk(Snapshot((reserves, census, kilns, lanes, potters, firings)), store)


@pytest.mark.parametrize(
    ("conversation", "plan"),
    [
        ("kilns / leave the gas kilns out of that", f"{KILNS} | filter fuel != 'gas'"),
        ("kilns / take out the ones that already have a chimney", f"{KILNS} | filter chimney = 'no'"),
        ("kilns with at least 5 shelves / bump the shelves up to 10", f"{KILNS} | filter shelves >= 10"),
        ("gas kilns / plus wood", f"{KILNS} | filter fuel in ('gas', 'wood')"),
        ("gas kilns / the other kilns?", f"{KILNS} | filter fuel != 'gas'"),
        ("kilns with a fill under a quarter", f"{KILNS} | filter Fill_pct < 25"),
        ("kilns with a fee over 1 000", f"{KILNS} | filter Fee_EUR > 1000"),
        ("which kilns are free?", f"{KILNS} | filter Fee_EUR = 0"),
        ("kilns built from 2010 on", f"{KILNS} | filter YrBuilt >= 2010"),
        ("kilns built in the 20th century", f"{KILNS} | filter YrBuilt between 1900 and 1999"),
        ("sort the kilns by cooling days, fastest first", f"{KILNS} | sort cooling_days | take all"),
        ("Ada Fry's firings", OF_A_POTTER),
        ("firings by Ada Fry", OF_A_POTTER),
        (
            "what is the home kiln of Ada Fry?",
            "from potters | named 'Ada Fry' | join kilns on HomeKilnID = kiln_id as kiln | select kiln.name",
        ),
        (
            "total load of each kiln in 2024",
            f"{KILNS} | derive sum((from firings | filter FiringDate = '2024') on kiln_id, Load_kg)",
        ),
        (
            "number of firings for each kiln, including those with none",
            f"{KILNS} | derive count(firings on kiln_id)",
        ),
        (
            "average shelves by fuel / for kilns with a chimney",
            f"{KILNS} | filter chimney = 'yes' | group fuel (mean(shelves))",
        ),
        (
            "average shelves of the gas kilns / do that for every fuel",
            f"{KILNS} | group fuel (mean(shelves))",
        ),
        (
            "in which reserve do students make up the largest share of the population?",
            "from reserves in view | derive percent = percent(Students, Population) | sort -percent | take 1 with ties",
        ),
        (
            "kilns per 1000 residents in each reserve",
            "from reserves in view | derive rate = count(kilns inside) / Population * 1000",
        ),
        (
            "reserves with more than 300 households",
            "from reserves in view | join reserve_census on RS_CODE = reserve_cd as reserve_census | "
            "filter reserve_census.Households > 300",
        ),
        (
            "kilns per square mile for each reserve / in square kilometres instead",
            "from reserves in view | derive rate = count(kilns inside) / (area() / 1 km2)",
        ),
        (
            "how many kilns are in Ashby, and how many lanes?",
            "from view | select kilns = (from kilns in view | filter inside(from reserves | named 'Ashby') | "
            "aggregate (count)), lanes = (from lanes in view | filter inside(from reserves | named 'Ashby') | "
            "aggregate (count))",
        ),
        (
            "lanes with a chimney kiln within 50 km",
            "from lanes in view | filter within((from kilns | filter chimney = 'yes'), 50 km)",
        ),
        ("reserves that have two kilns in them", "from reserves in view | filter count(kilns inside) = 2"),
        ("kilns built in the 1900s", f"{KILNS} | filter YrBuilt between 1900 and 1999"),
        ("kilns built in the 2000s", f"{KILNS} | filter YrBuilt between 2000 and 2009"),
        ("kilns with a cooling time of under a week", f"{KILNS} | filter cooling_days < 7"),
        ("gas kilns / I should have said wood", f"{KILNS} | filter fuel = 'wood'"),
        ("gas kilns / with a chimney / only over 8 shelves / go back to the previous list", "from kilns in answer 2"),
    ],
)
def test_the_likeliest_plan(talk, conversation, plan):
    assert plans(talk, conversation)[0] == plan


@pytest.mark.parametrize(
    "conversation",
    [
        "potters / what are they paid?",
        "the potter Ada Fry / when did she die?",
        "who built Dray?",
        "which potters won a firing?",
        "show me demolished kilns in Ashby",
        "kilns in Ashby / how many of them are flooded?",
        "which reserves are without a kiln at risk",
        "kilns per reserve if it rains",
        "Are any private kilns in Ashby? Which ones?",
        "demolished kilns in Ashby",
        "which reserve has the most leaking kilns?",
        "kilns in a reserve that floods",
        "which kilns that were demolished have a firing?",
        "the reserve with the most unsafe kilns per 1000 residents",
        "living potters per kiln",
        "the three worst reserves for kilns per 1000 residents",
    ],
)
def test_what_the_data_cannot_say_is_not_answered(talk, conversation):
    assert [talk.ask(each) for each in conversation.split(" / ")][-1].status != "answered"


def test_both_of_two_names_need_a_row_each(talk):
    assert talk.names("kilns that have had firings from both Ada Fry and Cy Imber") == ["Foss"]


def test_a_remark_that_is_passed_over_is_named(talk):
    assert "was taken to add no condition" in talk.ask("firings per kiln, including those with none").text


def test_a_difference_is_given_beside_both_figures(talk):
    answer = talk.ask("how many more shelves does Garth have than Holt?")
    assert answer.table.rows == [[21, 4, 17]]
    assert "The difference is 17." in answer.text


def test_a_change_between_periods_has_its_percentage(talk):
    talk.ask("firings in 2023 vs 2024")
    assert "The difference is 2, or 100%." in talk.ask("what is the percent change?").text


def test_a_rate_of_two_layers_is_of_their_totals(talk):
    answer = talk.ask("how many kilns are there per km of lane?")
    assert answer.value == pytest.approx(6 / 311.69, rel=1e-3)
    assert answer.text.startswith("The number of kilns in view, divided by the total length of lanes in view, is")


def test_figures_side_by_side_are_not_said_to_be_of_the_view(talk):
    assert talk.ask("how many kilns and how many lanes").reading == (
        "The number of kilns in view and the number of lanes in view"
    )


def test_two_conditions_hold_of_one_related_row(talk):
    start, _, tests = plans(talk, "which kilns have salt firings in 2024?")[0].partition("(from firings | ")
    assert start == f"{KILNS} | filter any("
    assert {*tests.removesuffix(") on kiln_id)").split(" | ")} == {
        "filter glaze = 'salt'",
        "filter FiringDate = '2024'",
    }
