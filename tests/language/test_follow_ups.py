import pytest
from shapely import Point, box

from mapchat.project.snapshot import Snapshot
from support.data import CLINIC, GENERAL, HOSPICE, RIVERSIDE, WEST_TOWN, WHOLE_TOWN, map_layer
from support.talk import Talk


def test_follow_ups(talk):
    assert len(talk.names("hospitals", view=WEST_TOWN)) == 2
    again = talk.ask("and now?", WHOLE_TOWN)
    assert ([f.label for f in again.entered], again.left) == ([CLINIC, RIVERSIDE], [])
    assert talk.names("rank them by beds", view=WEST_TOWN) == [GENERAL, RIVERSIDE, CLINIC]
    assert talk.ask("what colour are they").status == "missing_data"
    assert talk.ask("beds of the second one").value == 150
    assert talk.ask("which district is it in").value == "Millbrook"
    assert talk.names("nearest fire station to it") == ["Station 3"]
    assert talk.names("which of those hospitals have a helipad") == [RIVERSIDE]


def test_what_about_changes_one_part(talk):
    assert talk.ask("how many fire stations in Northgate").value == 3
    assert talk.ask("what about hospitals?").value == 2
    assert talk.ask("and Eastfield?").value == 0
    talk.ask("hospitals with over 100 beds")
    assert talk.names("make that 200") == [GENERAL]
    assert talk.ask("what about fire stations").status == "needs_clarification"


def test_the_same_area_is_the_earlier_view_and_place(talk):
    talk.ask("fire stations in Northgate", WEST_TOWN)
    assert talk.names("any hospitals in the same area?", view=WHOLE_TOWN) == [GENERAL]


def test_a_layer_with_an_everyday_name_is_a_new_subject(talk, town):
    talk.snapshot = Snapshot((*town.layers, map_layer("sites", [Point(10, 50)])), WHOLE_TOWN)
    assert [talk.ask(f"how many {noun} are in view?").count for noun in ("hospitals", "sites")] == [4, 1]


@pytest.mark.parametrize("question", ["what changed?", "What changed after I panned?", "what's different from before"])
def test_what_changed_asks_again(talk, question):
    talk.ask("hospitals", WEST_TOWN)
    assert [feature.label for feature in talk.ask(question, WHOLE_TOWN).entered] == [CLINIC, RIVERSIDE]


def test_it_is_asked_about_when_one_is_selected_and_several_were_shown(talk):
    talk.ask("districts")
    answer = talk.ask("nearest fire station to it", select={"hospitals": [0]})
    assert answer.status == "needs_clarification"
    assert talk.names(answer.choices[0].question, select={"hospitals": [0]}) == ["Station 1"]


def test_what_is_near_starts_anew_and_which_are_near_goes_on(talk):
    talk.ask("fire stations")
    assert GENERAL in talk.names("what is within 200 m of Station 1?")
    talk.ask("fire stations")
    assert talk.names("which are within 200 m of Northgate General?") == ["Station 1"]


def test_which_ones_after_a_count_per_polygon_are_the_polygons(talk):
    talk.ask("fire stations per district")
    assert talk.names("which ones lack a hospital?") == ["Eastfield"]


def test_miles_are_kept_and_metres_are_not(talk):
    talk.ask("hospitals within 1 mile of Station 1")
    assert " is 0.0822 miles from " in talk.ask("how far is Station 1 from Northgate General").text
    talk.ask("hospitals within 500 m of Station 1")
    assert "14.33 km" in talk.ask("how long is Long Road").text


@pytest.mark.parametrize("opening", ["hospitals in Northgate", "how many hospitals are in Northgate"])
@pytest.mark.parametrize(
    "narrowing", ["just the general hospitals", "general hospitals only", "excluding psychiatric hospitals"]
)
def test_narrowing_keeps_the_earlier_place(talk, opening, narrowing):
    talk.ask(opening)
    assert talk.names(narrowing) == [GENERAL]


def test_just_a_layer_takes_the_place_of_a_mixed_subject(talk):
    talk.ask("what is within 3 km of Station 5?")
    assert talk.names("just the hospitals") == [GENERAL]
    assert talk.names("just the fire stations") == ["Station 1"]


@pytest.mark.parametrize("question", ["break that down by surface", "by surface"])
def test_a_total_is_broken_down_as_a_total(talk, question):
    total = talk.ask("total length of the roads in Millbrook").value
    assert {group.key: group.value for group in talk.ask(question).groups} == {"asphalt": pytest.approx(total)}


def test_it_is_the_selection_when_the_last_answer_found_nothing(talk):
    talk.ask("which districts have no fire station")
    assert talk.ask("fire stations within 200 m of it").status == "needs_clarification"
    assert talk.names("fire stations within 200 m of it", select={"hospitals": [0]}) == ["Station 1"]
    assert talk.names("hospitals within 1 km of it") == [GENERAL]


@pytest.mark.parametrize(("reply", "count"), [("500 m", 1), ("within 1 mile", 1), ("ok, 5 km", 2)])
def test_a_typed_reply_completes_the_question(talk, reply, count):
    talk.ask("hospitals near Station 1")
    assert talk.ask(reply).count == count


@pytest.mark.parametrize(
    ("questions", "names"),
    [
        (["hospitals with over 100 beds", "in Millbrook"], [RIVERSIDE]),
        (["hospitals with over 100 beds", "not in Millbrook"], [GENERAL]),
        (["hospitals with over 100 beds", "fewer than 50 beds?"], [CLINIC]),
        (["hospitals with over 100 beds", "200?"], [GENERAL]),
        (["hospital with the most beds", "the fewest"], [CLINIC]),
        (["hospital with the most beds", "top 2"], [GENERAL, RIVERSIDE]),
        (["nearest hospital to Station 2", "with a helipad"], [GENERAL]),
        (["psychiatric hospitals", "hospice too"], [CLINIC, HOSPICE]),
        (["2 nearest hospitals to Station 2", "only the oldest"], [GENERAL]),
        (["psychiatric hospitals", "or hospice"], [CLINIC, HOSPICE]),
        (["districts with no psychiatric hospital", "and no hospice either"], ["Eastfield"]),
        (["which district has the most hospitals", "just hospice"], ["Millbrook"]),
        (["top 2 hospitals by beds", "excluding general hospitals"], [CLINIC]),
        (["which district has the most fire stations", "by area"], ["Eastfield"]),
        (["nearest hospital to Station 2", "one with a helipad"], [GENERAL]),
        (["hospitals in Millbrook", "fire stations too"], [RIVERSIDE, HOSPICE, "Station 3"]),
        (["hospitals within 9 km of Millbrook", "only outside the district"], [GENERAL, CLINIC]),
    ],
)
def test_a_few_words_lean_on_the_previous_question(talk, questions, names):
    talk.ask(questions[0])
    assert sorted(talk.names(questions[1])) == sorted(names)


def test_total_after_an_average_is_of_the_same_field(talk):
    talk.ask("average beds of the general hospitals")
    assert talk.ask("total").value == 550


def test_a_follow_up_with_no_content_is_declined(talk):
    talk.ask("hospitals")
    assert talk.ask("both?").status == "not_understood"


@pytest.mark.parametrize(
    ("questions", "value"),
    [
        (["what percent of the hospitals have a helipad", "in Northgate?"], 50),
        (["what percent of the general hospitals have over 200 beds", "and psychiatric?"], 0),
        (["what share of the hospitals are in Millbrook", "Eastfield?"], 0),
        (["which is the most populous district", "how many fire stations there?"], 3),
        (["how many fire stations have more than 2 engines", "exactly 2"], 1),
        (["how many fire stations are within 200 m of a general hospital", "what about a psychiatric hospital?"], 0),
        (["how many hospitals in Millbrook", "and citywide?"], 4),
        (["how many general hospitals", "any type"], 4),
        (["general hospitals in Northgate", "how many in Millbrook?"], 1),
        (["how many hospitals opened in April 1975", "and 2012?"], 1),
    ],
)
def test_a_follow_up_changes_the_part_that_it_speaks_of(talk, questions, value):
    first = talk.ask(questions[0])
    answer = talk.ask(questions[1])
    assert answer.value == value
    assert answer.query != first.query


def test_a_new_condition_after_a_share_could_be_either_side(talk):
    talk.ask("what percent of the hospitals are general")
    assert talk.ask("what about over 200 beds?").status != "answered"


def test_in_view_undoes_overall(talk):
    questions = ("how many hospitals", "overall?", "and just in view?")
    assert [talk.ask(question, WEST_TOWN).value for question in questions] == [2, 4, 2]


def test_the_second_nearest_is_not_looked_for_among_the_nearest(talk):
    talk.ask("nearest hospital to Station 3")
    assert talk.names("the second nearest?") == [RIVERSIDE]


def test_alternatives_are_replaced_together(store):
    stops = map_layer("stops", [Point(0, 0)] * 4, road=["bus", "bus", None, None], rail=[None, "tram", "tram", "metro"])
    talk = Talk(Snapshot((stops,)), store)
    assert [talk.ask(question).value for question in ("how many bus or tram stops", "just trams")] == [3, 2]


def test_or_adds_a_place(talk):
    talk.ask("total beds in Millbrook")
    assert talk.ask("or Northgate").value == 590


def test_max_after_a_mean_by_group_is_each_groups_maximum(talk):
    talk.ask("average beds by type")
    assert {group.key: group.value for group in talk.ask("max instead").groups} == {"General": 400, "Psychiatric": 40}


def test_a_new_place_is_a_place_though_a_feature_has_its_name(store):
    wards = map_layer("wards", [box(0, 0, 1, 1), box(1, 0, 2, 1)], name=["Ashby", "Brook"])
    depots = map_layer("depots", [Point(0.2, 0.5), Point(0.7, 0.5)], name=["Brook", "Cliff"])
    talk = Talk(Snapshot((depots, wards)), store)
    assert [talk.ask(question).value for question in ("how many depots are in Ashby", "and Brook?")] == [2, 0]
