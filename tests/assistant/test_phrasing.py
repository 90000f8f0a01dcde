"""Answers lead with the finding in plain words, and lose no condition."""

import os
from contextlib import suppress
from dataclasses import replace

import pytest

from mapchat.assistant.builtin import answer_builtin, answer_plan
from mapchat.assistant.overview import suggestions
from mapchat.assistant.phrasing.findings import percent_text
from mapchat.errors import QueryError
from mapchat.plan.wording.names import Term, field_term
from mapchat.project.file import open_sample
from support.data import WEST_TOWN
from support.random_plans.generator import random_plan
from support.random_plans.worlds import world

NORTHGATE = "inside(from districts | named 'Northgate')"
SENTENCES = {
    "from hospitals in view": ("4 hospitals: Northgate General, "),
    "from hospitals in view | filter TYPE = 'General'": "2 general hospitals: ",
    "from hospitals in view | filter not within(fire_stations, 1 km)": (
        "3 of the 4 hospitals are more than 1 km from a fire station: "
    ),
    "from hospitals in view | filter BEDS > 100": ("2 hospitals have more than 100 beds: "),
    "from hospitals in view | filter BEDS < 50 or HELIPAD = 'y' | filter BEDS > 10": (
        "3 hospitals have (either fewer than 50 beds or “yes” for HELIPAD) and more than 10 beds: "
    ),
    f"from fire_stations in view | filter {NORTHGATE} | filter within(hospitals, 0.5 mi)": (
        "1 of the 3 fire stations in Northgate is within 0.5 miles of a hospital: "
    ),
    "from districts in view | filter count(hospitals inside) >= 1": ("2 of the 3 districts have at least 1 hospital: "),
    "from districts in view | derive rate = count(hospitals inside) / POP2020 * 10000 | sort -rate | take 1": (
        "The district with the most hospitals per 10,000 residents in 2020 is Millbrook (2.5)."
    ),
    "from hospitals in view | aggregate (sum(BEDS))": ("The 4 hospitals have 590 beds in total."),
    "from hospitals in view | aggregate (min(BEDS), max(BEDS))": (
        "The number of beds of the 4 hospitals: lowest 40, highest 400."
    ),
    "from hospitals in view | aggregate (count(BEDS))": ("The number with a value for beds of the 4 hospitals is 3."),
    "from hospitals in view | group TYPE (count)": ("The type with the most hospitals is General (2 of 4, or 50%)."),
    "from hospitals in view | filter TYPE = 'General' | share of (from hospitals in view)": (
        "2 of the 4 hospitals (50%) are general hospitals."
    ),
    "from districts in view | erase (from hospitals | buffer 1 km) | aggregate (sum(apportioned(POP2020)))": (
        "About 19,902 people live more than 1 km from a hospital."
    ),
    "from districts in view | filter within(hospitals, 1 km) | aggregate (sum(POP2020))": (
        "The 2 districts within 1 km of a hospital have a total of 20,000 residents in 2020."
    ),
    "from hospitals | filter BEDS > 0 | sort -BEDS | take all": "3 hospitals with more than 0 beds, most beds first: ",
    "from hospitals | filter BEDS > 200 | select NAME": "1 hospital has more than 200 beds: Northgate General.",
    "from hospitals | group inside districts (p = percent(count(where TYPE = 'General'), count)) | sort -p | take 1": (
        "The district with the highest share of hospitals that have type “General” is "
    ),
    "from hospitals in view | locate districts as district | filter district.POP2020 > 9000": (
        "2 hospitals in view, each with the one of the districts that it lies in, where district population"
    ),
}


@pytest.mark.parametrize("plan", SENTENCES)
def test_sentence(town, plan):
    assert answer_plan(plan, town, ()).answer.text.startswith(SENTENCES[plan])


def test_the_view_is_mentioned_only_where_it_leaves_something_out(town):
    assert "in view" in answer_plan("from hospitals in view", replace(town, view=WEST_TOWN), ()).answer.text
    assert "in view" not in answer_plan("from hospitals in view", town, ()).answer.text


@pytest.mark.parametrize(
    ("ending", "figure"), [("", "434 feet"), (" | show m", "132 m"), (" | show mi", "0.0822 miles")]
)
def test_the_imperial_setting_gives_short_lengths_in_feet_unless_a_unit_is_asked_for(town, ending, figure):
    plan = "from fire_stations | named 'Station 1' | select distance(from hospitals | named 'Northgate General')"
    assert f" is {figure} from " in answer_plan(plan + ending, replace(town, units="imperial"), ()).answer.text


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("NUM_BEDS", Term("beds", counts=True)),
        ("TOT_POP", Term("residents", counts=True)),
        ("jobs_2023", Term("jobs in 2023", counts=True)),
        ("cost_usd", Term("cost (USD)")),
        ("days_to_close", Term("days to close")),
        ("NUM_VICTIM", Term("victims", counts=True)),
        ("VISITS_YR", Term("VISITS_YR")),
        ("STATUS", Term("status")),
        ("FT_TEACHER", Term("FT_TEACHER")),
    ],
)
def test_a_field_in_plain_words(name, term):
    assert field_term(name) == term


def test_a_remark_after_a_figure_says_what_it_counts(town):
    text = answer_plan(
        "from fire_stations in view | group inside districts", replace(town, view=WEST_TOWN), ()
    ).answer.text
    assert "2 more fire stations are outside the view." in text


def test_a_share_is_never_rounded_to_none_or_all():
    assert [percent_text(part, 10_000) for part in (1, 40, 1825, 9960)] == ["under 0.1%", "0.4%", "18%", "99.6%"]


def test_a_kind_is_the_noun_and_every_suggestion_is_answered():
    sample = open_sample().snapshot
    text = answer_plan("from places | filter type = 'cafe'", sample, ()).answer.text
    assert (text.split()[1], text.endswith("Source: places (type).")) == ("cafes:", True)
    answers = [answer_builtin(choice.question, sample, (), "").answer for choice in suggestions(sample)]
    assert [answer.status for answer in answers] == ["answered"] * 5


def test_a_layer_whose_name_is_no_noun_has_suggestions(town):
    named = replace(town, layers=(town.layer("hospitals").changed(name="sites_2024"),))
    questions = [choice.question for choice in suggestions(named)]
    assert "How many sites_2024 are in view?" in questions


def test_any_plan_has_words():
    texts = []
    for seed in range(int(os.environ.get("MAPCHAT_TEST_PLANS", 60))):
        with suppress(QueryError):
            texts.append(answer_plan(random_plan(seed), world(seed % 3).snapshot, ()).answer.text)
    assert len(texts) > 30
    assert [text for text in texts if "  " in text or not text.endswith(".")] == []
