import json
from dataclasses import replace

import pytest
from shapely import Point

from mapchat.errors import ProviderError
from support.data import WEST_TOWN, WHOLE_TOWN, map_layer
from support.fake_service import Say

OPEN_QUESTION = "Where would you worry about care?"


@pytest.fixture(autouse=True)
def _model(use):
    use("ollama")


@pytest.mark.parametrize(
    ("question", "prose", "unverified"),
    [
        (OPEN_QUESTION, "There are 4 hospitals and five fire stations.", []),
        (OPEN_QUESTION, "There are **5** hospitals.", ["5** hospitals"]),
        (OPEN_QUESTION, "I see three large hospitals.", ["three large hospitals"]),
        ("Are there 7 hospitals, do you reckon?", "Yes, 7 hospitals.", ["7 hospitals"]),
        (OPEN_QUESTION, "Northgate General has 400 beds; the mean is 196.7, or about 200.", []),
        (OPEN_QUESTION, "That is 777 hospital beds.", ["777"]),
        (OPEN_QUESTION, "1. Station 4\n2. [[hospitals#2]]", []),
        (OPEN_QUESTION, "See [[hospitals#9]] and [[clinics#0]].", ["hospitals row 9", "clinics row 0"]),
        ("total beds", "590 beds in 4 hospitals.", []),
        ("how long is Long Road", "14.3 km, or 8.9 miles, or about 47,000 feet.", []),
        ("how long is Long Road", "14.3 miles.", ["14.3 miles"]),
        ("what percent of hospitals have a helipad", "67% of them, not 83%.", ["83%"]),
    ],
)
def test_figures_and_references_are_checked(talk, service, question, prose, unverified):
    service.script.append(Say(prose))
    assert talk.ask(question).unverified == unverified


def test_a_count_from_before_a_pan_is_not_support(talk, service):
    talk.ask("how many fire stations in Millbrook or Eastfield", WEST_TOWN)
    service.script += [Say("There is 1 fire station."), Say("Earlier there was 1 fire station.")]
    assert [talk.ask(OPEN_QUESTION, WHOLE_TOWN).unverified for _ in range(2)] == [["1 fire station"], []]


def test_names_and_references_become_links(talk, service):
    service.script.append(Say("Compare [[hospitals#1]] with riverside hospital."))
    text = talk.ask(OPEN_QUESTION).text
    assert [(text[link.start : link.end], link.row) for link in talk.reply.links] == [
        ("Sainte Hélène Clinic", 1),
        ("riverside hospital", 2),
    ]


def test_the_context_shrinks_and_then_the_oldest_turns_go(talk, service):
    service.window = 4096
    for number in range(8):
        service.script.append(Say("Quite so. " * 60))
        talk.ask(f"Musing {number}?")
    asked = [text for role, text in service.messages() if role == "user"]
    assert asked[-2] == "Musing 6?"
    assert "Musing 0?" not in asked
    assert '"inExtentCount":4' in asked[-1]
    service.window = 300
    with pytest.raises(ProviderError, match="do not fit"):
        talk.ask(OPEN_QUESTION)


def test_a_map_command_needs_no_model(talk, service):
    assert (talk.ask("zoom to Eastfield").actions[0].type, service.bodies) == ("zoom", [])


@pytest.mark.parametrize(("marks", "secret"), [({"PHONE"}, "555-010"), ({"NAME"}, "Riverside"), ({"*"}, "Riverside")])
def test_private_values_reach_no_model(talk, service, marks, secret):
    service.script.append(Say("Riverside Hospital is on 555-010-1003."))
    talk.ask("phone numbers of the general hospitals")
    assert secret in json.dumps(service.bodies)
    service.bodies.clear()
    talk.snapshot = talk.snapshot.with_layer(talk.snapshot.layer("hospitals").with_marks(frozenset(marks)))
    field = "PHONE" if marks == {"PHONE"} else "name"
    plans = [
        f"from hospitals | filter {field} contains '5'",
        "from answer 1 | select all",
        f"from districts | derive n = count(hospitals inside where {field} contains '5')",
        "from hospitals | select all",
    ]
    service.script.append(Say(calls=[{"plan": plan} for plan in plans]))
    talk.ask(OPEN_QUESTION, select={"hospitals": [2]})
    refused = ["are withheld, and no plan" in text for role, text in service.messages() if role == "tool"]
    assert refused == [True, True, True, marks == {"*"}]
    local = talk.ask("phone number of Riverside Hospital")
    assert (local.value, "nothing was sent" in local.text) == ("555-010-1003", True)
    talk.ask("what am I looking at")
    assert secret not in json.dumps(service.bodies)


def test_a_column_computed_from_a_private_field_is_private(talk, service):
    talk.snapshot = talk.snapshot.with_layer(talk.snapshot.layer("hospitals").with_marks(frozenset({"BEDS"})))
    plan = "from districts | derive n = sum(hospitals inside, BEDS) | derive rate = n / POP2020 | select rate"
    talk.run(plan)
    assert talk.reply.turn.private
    talk.run("from answer 1 | aggregate count")
    assert talk.reply.turn.private
    talk.run("from districts | derive n = count(hospitals inside)")
    assert not talk.reply.turn.private
    talk.ask(OPEN_QUESTION)
    assert len(talk.reply.request.history) == 2


def test_a_position_is_private_with_its_coordinate_fields(talk, service):
    homes = map_layer("homes", [Point(10.0123, 50.0789)], name=["Ada"], lat=[50.0789], lon=[10.0123])
    talk.snapshot = replace(talk.snapshot, layers=(*talk.snapshot.layers, homes.with_marks(frozenset({"lat", "lon"}))))
    plans = [
        "from homes | select latitude",
        "from homes in view",
        "from districts | derive n = count(homes inside)",
        "from hospitals | nearest homes",
        "from homes",
    ]
    service.script.append(Say(calls=[{"plan": plan} for plan in plans]))
    talk.ask(OPEN_QUESTION)
    assert ["error" in json.loads(text) for role, text in service.messages() if role == "tool"] == [True] * 4 + [False]
    assert "nothing was sent" in talk.ask("which district is Ada in").text
    assert "50.07" not in json.dumps(service.bodies)


def test_the_parsers_reading_is_only_a_proposal(talk, service):
    question = "how many hospitals have over 100 beds"
    service.script += [Say(calls=[{"plan": "from hospitals | filter BEDS > 200 | aggregate count"}]), Say("One.")]
    assert talk.ask(question).count == 1
    assert "The guess can be wrong" in service.messages()[0][1]
    service.script.append(Say("[[cannot answer]] Staffed beds are not in the data."))
    answer = talk.ask(question)
    assert (answer.status, answer.text, answer.count) == ("not_understood", "Staffed beds are not in the data.", None)


def test_figures_in_a_plans_table_support_the_prose_in_their_own_unit(talk, service):
    plan = {"plan": "from hospitals | nearest fire_stations as station | derive n = count(fire_stations within 3 km)"}
    service.script += [Say(calls=[plan]), Say("It is 132 m from one, or 132 miles. It has 2 fire stations near.")]
    assert talk.ask(OPEN_QUESTION).unverified == ["132 miles"]
