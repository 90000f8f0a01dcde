"""Small words that change what is asked: units, quantifiers, negations, deadlines, and steps from the last question."""

import json
from datetime import date
from pathlib import Path

import pytest

from mapchat.language.glossary import lattice_of
from mapchat.language.scene import Scene
from mapchat.language.sentences import readings
from mapchat.language.stored import one_line
from mapchat.project.opening import open_sources
from questions.score import judge
from support.readings import last_answer
from support.talk import Talk

CASES = Path(__file__).parent / "cases"
SUITES = {
    name: json.loads((CASES / name / f"{name}.json").read_text(encoding="utf-8"))
    for name in ("ponds", "shops", "school_districts", "works", "incidents")
}


@pytest.fixture(scope="module")
def maps():
    return {
        name: open_sources([CASES / name / it for it in suite["sources"]]).snapshot for name, suite in SUITES.items()
    }


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        pytest.param(name, turns, id=" / ".join(turn["question"] for turn in turns))
        for name, suite in SUITES.items()
        for turns in suite["conversations"]
    ],
)
def test_the_answer_is_that_of_the_plan_in_its_case(maps, store, name, turns):
    talk = Talk(maps[name], store)
    for turn in turns:
        answer = talk.ask(turn["question"])
        assert judge(answer.model_dump(mode="json"), turn) == "right", answer.plan or answer.text


@pytest.mark.parametrize(
    ("when", "test"),
    [
        ("last week", "opened between '2024-05-20' and '2024-05-26'"),
        ("last quarter", "quarter(opened) = '2024-Q1'"),
        ("last month", "opened = '2024-04'"),
        ("last June", "opened = '2023-06'"),
        ("last Friday", "opened = '2024-05-24'"),
        ("since Monday", "opened >= '2024-05-27'"),
        ("year to date", "opened = '2024'"),
        ("in the last month", "opened between today() - 31 day and today()"),
        ("in the last 3 months", "opened between today() - 92 day and today()"),
        ("in the past year", "opened between today() - 366 day and today()"),
        ("over the past two weeks", "opened between today() - 14 day and today()"),
        ("more than 30 days ago", "opened < today() - 30 day"),
    ],
)
def test_a_period_is_counted_from_today(maps, when, test):
    question = f"tickets opened {when}"
    scene = Scene(question, maps["works"], (), today=date(2024, 5, 31))
    best, *_ = readings(scene, lattice_of(scene, question, {}))
    assert one_line(best.plan) == f"from tickets in view | filter {test}"


@pytest.mark.parametrize(
    ("name", "conversation"),
    [
        ("ponds", "ponds with a fee over 15 dollars"),
        ("ponds", "ponds with a capacity over 100 gallons"),
        ("ponds", "ponds with a load over 5 km"),
        ("shops", "did orders drop in 2023?"),
        ("shops", "is the average rent under 2000?"),
        ("shops", "how did the share of cancelled orders change from 2023 to 2024?"),
        ("school_districts", "schools away from parks"),
        ("school_districts", "schools in the north of Camden"),
        ("school_districts", "districts that contain an entire park"),
        ("works", "tickets opened the day after 4 March 2026"),
        ("works", "how many tickets were still open on 1 March 2026?"),
        ("works", "show the top 5 and bottom 5 projects by cost"),
        ("works", "show projects that are not insured, including blanks"),
        ("works", "projects that used to be active"),
        ("incidents", "fires by year / year over year change / just 2024"),
    ],
)
def test_what_has_no_exact_reading_is_not_answered(maps, store, name, conversation):
    assert last_answer(Talk(maps[name], store), conversation).status != "answered"


@pytest.mark.parametrize(
    "question",
    [
        "do all high schools have more than 300 students?",
        "is Camden the largest district?",
    ],
)
def test_finding_some_is_no_yes_to_these(maps, store, question):
    answer = last_answer(Talk(maps["school_districts"], store), question)
    assert (answer.status, answer.text.startswith("Yes")) == ("answered", False)


@pytest.mark.parametrize(
    ("name", "question", "remark"),
    [
        ("ponds", "ponds deeper than 30 cm", "30 cm is 0.3 m."),
        ("ponds", "total load in tonnes", "Given in tonnes; load_kg is in kg."),
        ("works", "tickets opened in FY2026", "The fiscal year was taken to be the calendar year."),
        ("school_districts", "schools within 2 km of all hospitals", "“All” was taken to mean at least one."),
    ],
)
def test_an_assumption_is_stated(maps, store, name, question, remark):
    assert remark in last_answer(Talk(maps[name], store), question).text
