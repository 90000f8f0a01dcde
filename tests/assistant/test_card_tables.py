import pytest
from shapely import Point

from mapchat.assistant.builtin import answer_plan
from mapchat.assistant.listing import Listing
from mapchat.project.snapshot import Snapshot
from mapchat.workspace.plan_drafts import guess_join
from mapchat.workspace.results import plan_layer
from support.data import map_layer, table_layer

NAMES = ["Ash", "Beech", "Cedar", "Deal"]
TOWNS = map_layer(
    "towns",
    [Point(at, 0) for at in range(4)],
    name=NAMES,
    AREA=[0.114, 0.061, 0.143, 0.07],
    births=[7970, 21588, 5094, 487],
    ratio=[2.007528, 0.91659, 4.0, 2.71166],
)
WIDE = table_layer(
    "wide", town=NAMES, **{str(year): [100, *(year - k for k in (3, 1, 2))] for year in range(1990, 2010)}
)
LONG = table_layer(
    "wage", town=NAMES * 2, year=[2002, 2001, 2003, 2004] * 2, zone_code=[7, 7, 8, 8] * 2, wage=[5.5, 1, 9, 3] * 2
)
MAP = Snapshot((TOWNS, WIDE, LONG))
JOINED = "from towns | join wide on name = town"


def listed(plan):
    reply = answer_plan(plan, MAP, ())
    return reply.answer, Listing.of(reply.as_turn(plan, MAP), MAP)


def test_what_was_worked_out_comes_before_what_a_join_brought():
    answer, listing = listed(f'{JOINED} as w | derive growth = percent_change(w."2000", w."2009")')
    assert listing.headers[:4] == ["Name", "Growth", "2000", "2009"] and "1990" not in listing.headers
    assert answer.table.columns[-1].name == "growth"


def test_a_card_follows_its_chart_and_the_answer_keeps_its_order():
    answer, listing = listed("from towns | derive twice = births * 2")
    assert [row[0] for row in answer.table.rows] == NAMES
    assert listing.columns[0] == ["Beech", "Ash", "Cedar", "Deal"]
    assert [row for _, row in listing.features] == [1, 0, 2, 3]
    assert listed("from wage | group year (mean(wage))")[1].columns[0] == [2001, 2002, 2003, 2004]
    assert listed("from wage | group year (w = mean(wage)) | sort -w")[1].columns[0] == [2003, 2002, 2004, 2001]


def test_a_column_has_one_format_and_a_stored_area_is_no_useful_field():
    _, listing = listed("from towns | filter births > 0 and ratio > 0")
    assert listing.headers == ["Name", "Births", "Ratio"]
    assert [[listing.text(row, at) for at in (1, 2)] for row in (0, 1)] == [["7,970", "2.01"], ["21,588", "0.917"]]
    listing.add("latitude", [33.12345678] * 4)
    assert listing.text(0, 3) == "33.123457"


def test_a_join_does_not_start_from_a_total_of_years_or_codes():
    guess = guess_join(TOWNS, LONG)
    assert guess.figures == ["wage"] and "year" in guess.other_numbers


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("from towns | nearest towns as t | group t (sum(births)) | sort t", "by nearest town"),
        ("from towns | derive mean(wage on name = town, wage)", "the average wage ranges"),
        ('from both | derive percent_change("wide.2000", "wide.2009")', "change in the value from 2000 to 2009"),
    ],
)
def test_a_plans_own_names_stay_out_of_the_sentence(plan, words):
    snapshot = Snapshot((*MAP.layers, plan_layer(JOINED, "both", MAP, ())))
    assert words in answer_plan(plan, snapshot, ()).answer.text
