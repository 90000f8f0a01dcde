import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point, box

from mapchat.assistant.builtin import answer_builtin
from mapchat.geo.view import View
from mapchat.language.lexicon import lexicon
from mapchat.project.snapshot import Snapshot
from support.data import CLINIC, GENERAL, HOSPICE, RIVERSIDE, WEST_TOWN, WHOLE_TOWN, map_layer
from support.talk import Talk


@pytest.mark.parametrize(
    ("question", "names"),
    [
        (
            "Could you please list the firehouses in the Northgate area? Thanks!",
            ["Station 1", "Station 2", "Station 5"],
        ),
        ("hospitls with over 100 beds", [GENERAL, RIVERSIDE]),
        ("hospitals that aren't general", [CLINIC, HOSPICE]),
        ("psychiatric or hospice hospitals outside Northgate", [HOSPICE]),
        ("hospitals without a helipad", [CLINIC]),
        ("hospitals with no phone number", [HOSPICE]),
        ("hospitals opened between 2000 and 2010", [RIVERSIDE]),
        ("hospitals opened in the 1970s", [GENERAL]),
        ("hospitals opened in the 70s", [GENERAL]),
        ("oldest hospital", [GENERAL]),
        ("hospitals that offer oncology", [GENERAL, HOSPICE]),
        ("fire stations with 3+ engines", ["Station 1", "Station 5"]),
        ("fire stations on Elm Street", ["Station 1", "Station 3"]),
        ('hospitals whose name starts with "Riv"', [RIVERSIDE]),
        ("hospitals with more beds than Riverside Hospital", [GENERAL]),
        ("which districts have no hospital", ["Eastfield"]),
        ("districts with at least 3 fire stations", ["Northgate"]),
        ("which district has the most fire stations", ["Northgate"]),
        ("which district is Station 3 in", ["Millbrook"]),
        ("districts that Cross Way runs through", ["Northgate", "Millbrook"]),
        ("fire stations within 500 ft of a hospital", ["Station 1"]),
        ("fire stations south of Long Road", ["Station 3"]),
        ("two nearest hospitals to 50.0, 10.06", [RIVERSIDE, HOSPICE]),
        ("Gas leak at Station 4. Which hospital is closest to it?", [CLINIC]),
        ("second most populous district", ["Millbrook"]),
        ("easternmost fire station", ["Station 4"]),
    ],
)
def test_features(talk, question, names):
    assert talk.names(question) == names


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("how many hospitals", 4),
        ("total beds", 590),
        ("median number of beds per hospital", 150),
        ("what percent of the hospitals have a helipad", pytest.approx(200 / 3)),
        ("population of Eastfield", 3000),
        ("phone number of sainte helene clinic", "555-010-1002"),
        ("how long is Long Road in miles", pytest.approx(14327, abs=1)),
        ("how many km of road are in Millbrook", pytest.approx(7163.6 + 4449.2, abs=1)),
        ("how far is Station 1 from Northgate General", pytest.approx(132.3, abs=0.1)),
        ("most common hospital type", "General"),
    ],
)
def test_values(talk, question, value):
    assert talk.ask(question).value == value


@pytest.mark.parametrize(
    ("question", "status", "says"),
    [
        ("fire stations built after 2010", "missing_data", "ENGINES"),
        ("fire stations after 2010", "missing_data", "no field of dates"),
        ("fire stations with more than 100 beds", "not_understood", "ENGINES"),
        ("which hospitals are full?", "missing_data", "full"),
        ("how many listed hospitals are there", "not_understood", "could not fit"),
        ("hospitals in Gotham", "missing_data", "Gotham"),
        ("hospitals within a 5 minute bus ride of Station 1", "not_understood", "public transport"),
        ("Only the 2 good ones matter. List the hospitals.", "missing_data", "good"),
        ("how many residents over 65 live in the districts", "not_understood", "could not fit"),
        ("hospitals near Station 1", "needs_clarification", "How near"),
        ("hospitals over 100", "needs_clarification", "Of what"),
        ("how many of those", "needs_clarification", "no earlier answer"),
        ("the selected hospitals", "needs_clarification", "Nothing is selected"),
    ],
)
def test_a_question_is_never_answered_in_part(talk, question, status, says):
    answer = talk.ask(question)
    assert (answer.status, answer.count) == (status, None)
    assert says in answer.text


@pytest.mark.parametrize("question", ["hospitals near Station 1", "hospitals over 100", "nearest hospital"])
def test_each_choice_that_is_offered_can_be_answered(talk, question):
    choices = talk.ask(question).choices
    assert choices
    assert {talk.ask(choice.question).status for choice in choices} == {"answered"}


def test_a_hidden_layer_is_declined_with_an_offer(talk):
    answer = talk.ask("how many hospitals", hide=["hospitals"])
    assert answer.status == "missing_data"
    assert [(action.type, action.layer) for action in talk.ask(answer.choices[0].question).actions] == [
        ("show", "hospitals")
    ]


def test_a_view_that_cuts_a_place_gives_both_figures(talk):
    answer = talk.ask("fire stations in Northgate", WEST_TOWN)
    assert answer.text.startswith("Fire stations: 2 in view, 3 in all of Northgate.")
    assert talk.ask(answer.choices[0].question).actions[0].bounds == pytest.approx((10, 50.05, 10.1, 50.1), abs=0.01)


def test_the_selection_is_taken_whole(talk):
    assert talk.ask("total beds of the selected hospitals", WEST_TOWN, select={"hospitals": [1, 2]}).value == 190


def test_a_name_among_too_many_to_index_is_still_found(store):
    count = 45_000
    layer = map_layer("sites", [Point(0, 0)] * count, name=[f"Plot {n}" for n in range(count)], size=list(range(count)))
    assert Talk(Snapshot((layer,)), store).ask("size of Plot 44321").value == 44321


WORDS = [
    "hospitals",
    "districts",
    "roads",
    "beds",
    "type",
    "Northgate",
    "Station 1",
    "Long Road",
    "general",
    "helipad",
    "opened",
    "0",
    "3",
    "2010",
    "1 km",
    '"x"',
    ",",
    "?",
]
GRAMMAR = sorted({tuple(sorted(map(str, tags))): " ".join(words) for words, tags in lexicon().phrases.items()}.values())


@pytest.fixture(scope="module")
def first_turn(town):
    question = "hospitals within 9 km of Station 1"
    return answer_builtin(question, town, [], "").as_turn(question, town)


@settings(max_examples=250)
@given(
    st.lists(
        st.lists(
            st.one_of(st.sampled_from(WORDS), st.sampled_from(GRAMMAR), st.sampled_from(WORDS), st.text(max_size=3)),
            min_size=1,
            max_size=6,
        ).map(" ".join),
        min_size=1,
        max_size=2,
    )
)
def test_any_words_get_an_answer_or_a_refusal(town, first_turn, questions):
    turns = [first_turn]
    for number, question in enumerate(questions, 1):
        reply = answer_builtin(question, town, turns, "")
        turns.append(reply.as_turn(question, town).model_copy(update={"number": number}))
        assert reply.answer.status != "error"
        assert reply.answer.text


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("oldest hospital", "The hospital opened earliest is "),
        ("second most populous district", "The district with the 2nd most residents in 2020 is "),
        ("which districts have no fire station", "None of the districts lacks a fire station."),
    ],
)
def test_wording(talk, question, text):
    assert talk.ask(question).text.startswith(text)


def test_a_boundary_is_not_a_word_of_some_value(store):
    layer = map_layer("libraries", [Point(0, 0)] * 4, type=["Center City", "Branch"] * 2)
    assert Talk(Snapshot((layer,)), store).ask("libraries outside the city limits").status != "answered"


def test_a_numbered_polygon_is_a_place(store):
    wards = map_layer("wards", [box(0, 0, 1, 1), box(1, 0, 2, 1)], ward=[4, 7])
    wells = map_layer("wells", [Point(0.5, 0.5), Point(1.2, 0.5), Point(1.7, 0.5)])
    parks = map_layer("parks", [box(0, 0, 0.25, 1)])
    talk = Talk(Snapshot((wells, parks, wards), View(-1, -1, 3, 2)), store)
    assert [talk.ask(text).value for text in ("how many wells are in ward 4?", "and ward 7?")] == [1, 2]
    assert [talk.ask(text).value for text in ("what about 4?", "and 7?")] == [1, 2]
    assert "answered" not in {talk.ask(text).status for text in ("what about 9?", "wells in ward 9")}
    assert talk.ask("what percent of ward 4 is covered by parks?").value == pytest.approx(25, abs=0.1)
    assert talk.ask("wells per ward").text.endswith("ward 7 (2), ward 4 (1).")


def test_what_is_near_covers_every_layer_nearest_first(talk, town):
    extras = [map_layer(f"extra{n}", [Point(0, 0)]) for n in range(8)]
    talk.snapshot = Snapshot((*town.layers, *extras), WHOLE_TOWN)
    answer = talk.ask("what is within 3 km of Station 5?")
    assert answer.text.startswith("6 features in view within 3 km of Station 5")
    assert [f.label for f in answer.features if f.layer == "roads"] == ["Cross Way", "Long Road"]
    assert talk.names("hospitals within 9 km of Station 3") == [HOSPICE, RIVERSIDE, GENERAL, CLINIC]
    assert talk.names("the second one") == [RIVERSIDE]


@pytest.mark.parametrize("name", ["Cross Way Fire Station", "cross way psychiatric hospital", "Millbrook Hospital"])
def test_a_name_that_only_starts_like_a_known_one_is_declined(talk, name):
    answer = talk.ask(f"what is within 5 km of {name}?")
    assert answer.status != "answered"
    assert answer.count is None


def test_a_segment_is_not_passed_off_as_its_whole_road(talk):
    assert talk.ask("shortest road").text.endswith("Long Road has 2, which total 14.33 km.")
    assert "segment" not in talk.ask("longest road").text


def test_matches_that_are_all_off_screen_are_offered(talk):
    answer = talk.ask("psychiatric hospitals", WEST_TOWN)
    assert (answer.count, answer.outside_view) == (0, 1)
    assert talk.names(answer.choices[0].question) == [CLINIC]


@pytest.mark.parametrize(
    ("order", "advice"), [("hospitals symbolize", "Style and Labels"), ("Please export those", "press Export")]
)
def test_an_order_for_the_window_says_where_to_give_it(talk, order, advice):
    answer = talk.ask(order)
    assert answer.status == "not_understood"
    assert advice in answer.text


def test_a_choice_adds_its_words_before_the_question_mark(talk):
    assert talk.ask("which hospital has the most?").choices[0].question == "which hospital has the most BEDS"


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("districts with both a hospital and a fire station", ["Northgate", "Millbrook"]),
        ("districts with a hospital or a fire station", ["Northgate", "Millbrook", "Eastfield"]),
        ("districts that don't have both a hospital and a fire station", ["Eastfield"]),
        ("districts with a hospital, a road and a fire station", ["Northgate", "Millbrook"]),
        ("districts with general and psychiatric hospitals", ["Northgate"]),
        ("districts with a fire station and a psychiatric hospital", ["Northgate"]),
        ("fire stations within 3 km of Northgate General and Cross Way", ["Station 1", "Station 5"]),
        ("fire stations within 2 km of a hospital and a road", ["Station 1", "Station 3"]),
    ],
)
def test_and_between_the_ends_of_a_relation_needs_each(talk, question, names):
    assert talk.names(question) == names


@pytest.mark.parametrize(
    "question",
    [
        "which hospital has more beds than any fire station",
        "districts with at least 2 hospitals and fire stations",
    ],
)
def test_two_counts_at_once_are_declined(talk, question):
    assert talk.ask(question).status == "not_understood"


def test_more_than_any_other_is_a_ranking(talk):
    assert talk.names("which district has more fire stations than any other district") == ["Northgate"]


def test_a_count_of_lines_says_when_they_are_segments(talk):
    assert talk.ask("how many roads").text.endswith("They are segments, with 2 names among them.")


def test_which_of_a_ranking_ranks_first(talk):
    assert talk.names("which of the 2 most populous districts have no psychiatric hospital?") == ["Millbrook"]
    assert talk.ask("of the 2 oldest hospitals, how many have over 200 beds").value == 1


@pytest.fixture
def regions(store):
    """Two counties, a city named like one of them, and fields that are easily mistaken for each other."""
    counties = map_layer(
        "counties",
        [box(0, 0, 1, 1), box(1, 0, 2, 1)],
        name=["Ash", "Birch"],
        zone=["Upland", "Upland"],
        SALES_MD_EST=[500, 70],
        SALES_YEAR=[2016, 2017],
        depth_min=[1, 2],
        depth_max=[9, 3],
        pupils=[90, 30],
        teachers=[2, 3],
    )
    cities = map_layer("cities", [box(0, 0, 0.2, 0.2)], name=["Ash"])
    wells = map_layer(
        "wells",
        [Point(0.1, 0.1), Point(0.5, 0.5), Point(1.5, 0.5)],
        name=["A1", "B2", "C3"],
        type=["Old pump", "New pump", "Spring"],
    )
    return Talk(Snapshot((wells, cities, counties), View(-1, -1, 3, 2)), store)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("how many wells are in Ash and Birch counties", 3),
        ("sales of Birch", 70),
        ("sales year of Birch", 2017),
        ("how many counties have more than 20 pupils per teacher", 1),
        ("how many counties have more pupils than teachers", 2),
        ("how many counties in Upland with over 50 pupils", 1),
    ],
)
def test_the_likelier_reading_wins(regions, question, value):
    assert regions.ask(question).value == value


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("depth of Birch", "needs_clarification"),
        ("sales and depth of Birch", "needs_clarification"),
    ],
)
def test_a_doubtful_reading_is_not_picked(regions, question, status):
    assert regions.ask(question).status == status


def test_or_can_part_two_whole_sets_of_conditions(talk):
    assert talk.names("general hospitals with over 200 beds or psychiatric hospitals with under 50 beds") == [
        GENERAL,
        CLINIC,
    ]
    assert talk.ask("general hospitals or over 30 beds and psychiatric").status == "needs_clarification"
    answer = talk.ask("hospitals that offer maternity with over 200 beds or a helipad")
    assert "and (BEDS is over 200 or HELIPAD is" in answer.reading


def test_a_polygon_that_is_mostly_outside_the_place_is_said_to_be(store):
    towns = map_layer("towns", [box(0, 0, 1, 1)], name=["Ashby"])
    wards = map_layer("wards", [box(0, 0, 0.5, 1), box(0.9, 0, 2, 1)], name=["Brook", "Cliff"])
    text = Talk(Snapshot((wards, towns)), store).ask("wards in Ashby").text
    assert text.endswith(
        "Brook, Cliff. 1 of them is mostly outside that place; any overlap counts. Source: towns (outline of Ashby)."
    )


def test_a_capital_a_is_a_value(store):
    stops = map_layer("stops", [Point(0, 0)] * 4, name=["Elm", "Oak", "Fir", "Yew"], routes=["A", "A,C", "C", "C"])
    assert Talk(Snapshot((stops,)), store).names("which stops are on the A?") == ["Elm", "Oak"]


def test_a_count_is_not_written_as_a_year(store):
    wells = map_layer("wells", [Point(0, 0)] * 2010, use=["farm"] * 2009 + ["home"])
    talk = Talk(Snapshot((wells,)), store)
    assert "farm (2,009)" in talk.ask("wells by use").text
    assert "2,009 of the 2,010 wells" in talk.ask("what percent of the wells are farm").text


def test_a_mean_distance_is_taken_over_the_set_that_it_starts_from(talk):
    plan = talk.ask("average distance from the districts to the nearest general hospital").plan
    assert plan.splitlines() == [
        "from districts in view",
        "aggregate (mean(distance(from hospitals | filter TYPE = 'General')))",
    ]
