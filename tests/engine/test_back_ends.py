"""Random plans and sets of questions give the same answers from PostGIS as from files.

`MAPCHAT_TEST_SERVER_PLANS=5000` tries more plans, and `MAPCHAT_TEST_SERVER_QUESTIONS='*/*/*.json'` every set of
questions under tests/questions.
"""

import json
import math
import os
import re
from dataclasses import replace
from functools import cache

import pytest

from mapchat.assistant.computing import Computed
from mapchat.assistant.reply import computed_reply
from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.language.deciding import Understood
from mapchat.plan.parsing import parse
from mapchat.project.map_layer import held_here
from mapchat.project.opening import open_sources
from support.data import ROOT, SHARED
from support.plans import run
from support.postgis import new_database, on_server
from support.random_plans.generator import random_plan
from support.random_plans.worlds import TODAY, world
from support.talk import Talk

SEEDS = range(int(os.environ.get("MAPCHAT_TEST_SERVER_PLANS", 120)))
WORLDS = 12
QUESTIONS = ROOT / "tests" / "questions"
SETS = sorted(QUESTIONS.glob(os.environ.get("MAPCHAT_TEST_SERVER_QUESTIONS", "20/[cp]*/*.json")))
# The type of each world's geometry columns. Those at the antimeridian stay in degrees.
SYSTEMS = {
    6: "geometry(Geometry, 2276)",
    7: "geography(Geometry, 4326)",
    8: "geometry(Geometry, 3413)",
    9: "geometry(Geometry, 3857)",
}


@pytest.fixture(scope="module")
def database():
    with new_database() as found:
        yield found


@pytest.fixture(scope="module")
def maps(database):
    """For a world: its layers on the server, and the same coordinates held here."""

    @cache
    def of_world(number):
        snapshot = world(number).snapshot
        system = SYSTEMS.get(number, "geometry(Geometry, 4326)")
        served = [on_server(database, f"world {number}", layer, system) for layer in snapshot.layers]
        return served, [*map(held_here, served)] if number in SYSTEMS else snapshot.layers

    return of_world


def answer(text, snapshot):
    try:
        computed = Computed(parse(text), run(text, snapshot, today=TODAY))
        found = computed_reply(computed, snapshot, (), Understood()).full_answer(snapshot)
    except QueryError as error:
        return str(error)
    return found.model_dump(mode="json")


def differences(one, other, path=""):
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return [found for key in one for found in differences(one[key], other[key], f"{path}.{key}")]
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [
            found
            for at, pair in enumerate(zip(one, other, strict=True))
            for found in differences(*pair, f"{path}[{at}]")
        ]
    are_numbers = all(isinstance(each, int | float) for each in (one, other))
    return (
        []
        if one == other or (are_numbers and math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6))
        else [(path, one, other)]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_plan_has_one_answer(maps, seed):
    text, number = random_plan(seed), seed * WORLDS // len(SEEDS)
    served, local = maps(number)
    # All the layers are on the server, or only those that the plan does not start from, or only the one that it does.
    is_main = [bool(re.search(rf"^from {layer.name}", text, re.MULTILINE)) for layer in local]
    mixed = [pair[(True, not main, main)[seed % 3]] for *pair, main in zip(local, served, is_main, strict=True)]
    expected, found = (answer(text, replace(world(number).snapshot, layers=tuple(each))) for each in (local, mixed))
    assert differences(found, expected)[:3] == [], text


@pytest.mark.parametrize("path", SETS, ids=lambda path: "/".join(path.parts[-2:]))
def test_a_set_of_questions_has_the_same_answers(database, store, path):
    suite = json.loads(path.read_text(encoding="utf-8"))
    files = [
        path.parent / name if (path.parent / name).exists() else SHARED / "data" / name for name in suite["sources"]
    ]
    local = open_sources(files).snapshot
    served = replace(local, layers=tuple(on_server(database, str(SETS.index(path)), layer) for layer in local.layers))
    found = []
    for number, turns in enumerate(suite["conversations"]):
        talks = [Talk(snapshot, store, f"{number} {side}") for side, snapshot in enumerate((served, local))]
        for turn in turns:
            answers = []
            for talk, whole in zip(talks, (served, local), strict=True):
                talk.snapshot = whole
                view = View(*turn["bbox"]) if "bbox" in turn else None
                answer = talk.ask(turn["question"], view, turn.get("select"), turn.get("hide", ()))
                answers.append(answer.model_dump(mode="json"))
            found += [(turn["question"], *each) for each in differences(*answers)[:1]]
    assert found == []
