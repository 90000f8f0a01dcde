"""Words in, and the likeliest plan out, however sure the parser is of it."""

import pytest
from shapely import Point, box

from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.readings import plans
from support.talk import Talk


@pytest.fixture
def talk(store):
    parishes = map_layer(
        "parishes",
        [box(x, 0, x + 1, 1) for x in range(3)],
        name=["Ashby", "Birley", "Colne"],
        POP_2010=[900, 400, 700],
        POP_2020=[800, 500, 750],
    )
    mills = map_layer(
        "mills",
        [Point(x / 2 + 0.2, 0.5) for x in range(6)],
        mill_id=[1, 2, 3, 4, 5, 6],
        name=["Dray", "Eller", "Foss", "Garth", "Holt", "Ince"],
        fuel=["wind", "water", "wind", "steam", "water", "wind"],
        stone_kg=[900, 1500, 700, 2100, 400, 1200],
        COST_MUSD=[1.5, 0.4, 2.5, 3.0, 0.2, 1.1],
    )
    bakers = table_layer(
        "bakers",
        baker_id=[11, 12, 13, 14],
        name=["Jo Kerr", "Li Moss", "Ned Orr", "Pia Rye"],
        age=[61, 25, 60, 38],
        country=["Poland", "Spain", "Poland", "Spain"],
    )
    orders = table_layer(
        "orders",
        mill_id=[1, 1, 2, 3, 3, 3],
        baker_id=[11, 12, 11, 13, 11, 12],
        placed=["2024-03-01", "2024-03-09", "2024-05-02", "2024-05-20", "2024-08-01", "2024-09-15"],
        shipped=["2024-03-04", "2024-03-30", "2024-05-03", "2024-06-20", "2024-08-09", "2024-09-16"],
        total_eur=[100, 250, 80, 400, 90, 60],
    )
    return Talk(Snapshot((parishes, mills, bakers, orders)), store)


@pytest.mark.parametrize(
    ("conversation", "plan"),
    [
        (
            "which mills have the same fuel as Dray?",
            "from mills in view | filter fuel in (from mills | named 'Dray' | select fuel)",
        ),
        (
            "other mills with the same fuel as Dray",
            "from mills in view | filter fuel in (from mills | named 'Dray' | select fuel) | filter label() != 'Dray'",
        ),
        (
            "mills in the same parish as Dray",
            "from mills in view | filter inside(from parishes | filter any((from mills | named 'Dray') inside))",
        ),
        ("mills with a stone weight over 1000 kg", "from mills in view | filter stone_kg > 1000"),
        ("mills with a stone over 500000 grams", "from mills in view | filter stone_kg > 500"),
        ("mills that cost over 2 million dollars", "from mills in view | filter COST_MUSD > 2"),
        ("orders over $200", "from orders | filter total_eur > 200"),
        ("bakers who are 60 or older", "from bakers | filter age >= 60"),
        (
            "bakers older than every baker from Spain",
            "from bakers | filter age > (from bakers | filter country = 'Spain' | aggregate (max(age)))",
        ),
        ("orders per month, by placed date", "from orders | group month(placed) (count)"),
        ("Polish bakers", "from bakers | filter country = 'Poland'"),
        ("sort the bakers by age, youngest first", "from bakers | sort age | take all"),
        ("list the bakers from old to young", "from bakers | sort -age | take all"),
        ("who has no orders?", "from bakers | filter not any(orders on baker_id)"),
        (
            "mills with orders from more than one baker",
            "from mills in view | filter count_distinct(orders on mill_id, baker_id) > 1",
        ),
        (
            "mills with at least 1 but fewer than 3 orders",
            "from mills in view | filter count(orders on mill_id) >= 1 | filter count(orders on mill_id) < 3",
        ),
        ("how many fuels are there?", "from mills in view | aggregate (count_distinct(fuel))"),
        (
            "which parish has the most neighbours?",
            "from parishes in view | sort -count(parishes bordering) | take 1 with ties",
        ),
        ("Birley's neighbours", "from parishes in view | filter borders(from parishes | named 'Birley')"),
        (
            "which parishes lost population between 2010 and 2020?",
            "from parishes in view | filter POP_2020 - POP_2010 < 0",
        ),
        (
            "which parish grew fastest from 2010 to 2020?",
            "from parishes in view | derive in_pop_2010 = POP_2010, in_pop_2020 = POP_2020, change = "
            "in_pop_2020 - in_pop_2010, percent = percent_change(in_pop_2010, in_pop_2020) | sort -percent | "
            "take 1 with ties",
        ),
        ("average time from placed to shipped", "from orders | aggregate (mean(shipped - placed))"),
        ("orders shipped more than 10 days after they were placed", "from orders | filter shipped - placed > 10 day"),
        ("orders placed from 1 to 15 March 2024", "from orders | filter placed between '2024-03-01' and '2024-03-15'"),
        (
            "mills more than a mile and a half from Dray",
            "from mills in view | filter not within((from mills | named 'Dray'), 1.5 mi)",
        ),
        (
            "mills whose orders add up to more than 300",
            "from mills in view | filter sum(orders on mill_id, total_eur) > 300",
        ),
        ("wind mills / how many orders does each have?", "from mills in answer 1 | derive count(orders on mill_id)"),
        (
            "wind mills / take away any over 1000 kg",
            "from mills in view | filter fuel = 'wind' | filter not stone_kg > 1000",
        ),
        ("mills over 1000 kg / no, under", "from mills in view | filter stone_kg < 1000"),
        ("total population in 2020 / and in 2010?", "from parishes in view | aggregate (sum(POP_2010))"),
        (
            "how many orders were placed in March 2024? / and in May?",
            "from orders | filter placed = '2024-05' | aggregate (count)",
        ),
        (
            "maximum stone weight of the mills / which mill is that?",
            "from mills in view | sort -stone_kg | take 1 with ties",
        ),
        (
            "how many more mills does Ashby have than Colne?",
            "from view | select ashby = (from mills in view | filter inside(from parishes | named 'Ashby') | "
            "aggregate (count)), colne = (from mills in view | filter inside(from parishes | named 'Colne') "
            "| aggregate (count)) | derive difference = abs(ashby - colne)",
        ),
    ],
)
def test_the_likeliest_plan(talk, conversation, plan):
    assert plans(talk, conversation)[0] == plan


def test_a_pronoun_is_never_passed_over(talk):
    found = plans(talk, "wind mills / how many of them are in Ashby?")
    assert found
    assert all("answer 1" in each or "'wind'" in each for each in found)


def test_a_bare_noun_may_be_of_the_last_answer(talk):
    related = "from bakers | filter any((from orders in answer 1) on baker_id)"
    assert related in plans(talk, "orders over 200 euros / who were the bakers?")


def test_dates_have_no_mean(talk):
    assert plans(talk, "average shipped of the orders") == []


def test_a_verb_that_adds_nothing_is_named(talk):
    assert "“sitting”" not in talk.ask("mills sitting in Ashby").text
    assert "“grinding” was read as a linking word" in talk.ask("how many mills are grinding in Ashby?").text
