import pytest
from shapely import Point

from mapchat.assistant.builtin import answer_plan
from mapchat.assistant.listing import Listing
from mapchat.conversation.condition_form import ConditionForm
from mapchat.conversation.conditions import conditions_of, with_condition
from mapchat.conversation.plan_help import Vocabulary, text_values
from mapchat.errors import QueryError
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.project.snapshot import Snapshot
from mapchat.workspace.readings import reading_of
from support.data import map_layer

SITES = map_layer(
    "sites",
    [Point(at / 100, 0) for at in range(4)],
    DATA_SECUR=[5, 4, 5, 3],
    SOURCE_ORI=["Survey", "State", "Survey", "State"],
    FTYPE=[740, 741, 740, 740],
    NAME=["Ash", "Beech", "Cedar", "O'Dell"],
    ADDRESS=["1 Elm St", "2 Elm St", "3 Elm St", "4 Elm St"],
    size=[1, 2, 3, 4],
)
MAP = Snapshot((SITES, map_layer("old wells", [Point(0, 0)] * 2, size=[1, 9])))


def turn_of(plan):
    return answer_plan(plan, MAP, ()).as_turn(plan, MAP)


def edited(text, number, comparison, *values):
    plan = parse(f"from a | {text}")
    old = conditions_of(plan)[number]
    new = ConditionForm(old.step).filled(comparison, values) if values else None
    return " | ".join(plan_text(with_condition(plan, old, new)).splitlines()[1:])


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("filter x > 1 and y > 1", (1, "is at most", ("2,500", "")), "filter x > 1 and y <= 2500"),
        ("filter x > 1 and (y = 1 or z = 1) | take 3", (0, ""), "filter y = 1 or z = 1 | take 3"),
        ("filter within(b, 1 km)", (0, "more than", ("0.5", "mi")), "filter not within(b, 0.5 mi)"),
        ("filter x between 1 and 1", (0, "", ("1", ""), ("-2", "")), "filter x between 1 and -2"),
        ("filter t = 'a'", (0, "contains", ("O'D | x", "")), "filter t contains 'O''D | x'"),
        ("filter count(b within 1 km) >= 2", (0, "", ("3", ""), ("2", "km")), "filter count(b within 2 km) >= 3"),
        ("sort x | take 3 with ties", (0, "", ("5", "")), "sort x | take 5 with ties"),
        ("erase (from b | buffer 1 mi)", (0, "", ("2", "mi")), "erase (from b | buffer 2 mi)"),
        ("filter x > 1 | union (from b | filter x > 1)", (0, ""), "union b"),
        (
            "filter inside(from c | named 'P') | clip (from c | named 'P')",
            (0, "in", ("Q", "")),
            "filter inside(from c | named 'Q') | clip (from c | named 'Q')",
        ),
        (
            "filter inside(from c | named 'P') | clip (from c | named 'P')",
            (0, "outside", ("P", "")),
            "filter not inside(from c | named 'P')",
        ),
    ],
)
def test_one_condition_changes_and_the_others_stay(before, edit, after):
    assert edited(before, *edit) == after


@pytest.mark.parametrize("typed", ["", "1,5", "nan", "1e999", "2 km", "."])
def test_a_value_that_is_no_number_is_refused(typed):
    with pytest.raises(QueryError, match="is not a number"):
        edited("filter x > 1", 0, "", (typed, ""))


def test_a_condition_as_text_cannot_add_steps():
    form = ConditionForm(conditions_of(parse("from a | filter x > 1"))[0].step)
    with pytest.raises(QueryError, match="use Edit Plan"):
        form.written_as("x > 1 | take 3")


@pytest.mark.parametrize(
    ("steps", "left"),
    [
        ("filter size > 1 and NAME != 'Cedar' | sort size | take 1", [3, 2, 1]),
        ("filter size > 1 and size < mean(size)", [3, 1]),
        ('filter size > 1 and size < 4 | union (from "old wells" | filter size > 1 and size < 4)', [4, 2]),
        ("filter size > 1 | group FTYPE | filter count > 1", [3, 1]),
    ],
)
def test_each_condition_says_how_many_it_leaves(steps, left):
    reading = reading_of(turn_of(f"from sites | {steps}"), (), MAP, is_new=True)
    assert [each.leaves for each in reading.conditions] == left


def test_nothing_is_counted_on_data_that_has_changed():
    turn = turn_of("from sites | filter size > 1").model_copy(update={"fingerprints": {"sites": "earlier"}})
    assert [each.leaves for each in reading_of(turn, (), MAP, is_new=False).conditions] == [None]


@pytest.mark.parametrize(
    ("before", "first"),
    [
        ("from si", "sites"),
        ("from sites | union ol", '"old wells"'),
        ("from sites\nso", "sort "),
        ("from sites | filter add", "ADDRESS"),
        ("from sites | derive twice = size * 2 | sort tw", "twice"),
        ("from sites | aggregate perc", "percent("),
        ("from sites | filter name = 'o", "'O''Dell'"),
        ("from sites | named 'B", "'Beech'"),
        ("from sites | buffer 2 k", "km"),
        ('from sites | nearest "old wells" as w | sort w.', "w.size"),
        ("from sites # si", None),
    ],
)
def test_completion_offers_what_can_stand_there(before, first):
    _, found = Vocabulary(MAP, text_values(MAP)).completions(before)
    assert next((each.text for each in found), None) == first


def test_a_list_has_the_asked_columns_and_then_useful_ones():
    assert Listing.of(turn_of("from sites | filter size > 1"), MAP).headers == ["Name", "Size", "ADDRESS"]
    assert Listing.of(turn_of("from sites | derive half = size / 2"), MAP).headers == [
        "Name",
        "Half",
        "Size",
        "ADDRESS",
    ]
