"""Files as each release wrote them. Never change a fixture: add a folder for a new version."""

import json
import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module

import numpy as np
import pytest

from mapchat.assistant.builtin import answer_plan
from mapchat.assistant.listing import Listing
from mapchat.memory.recall import NoteStore
from mapchat.memory.sessions import SessionStore
from mapchat.project.file import open_project, save_project
from mapchat.settings import load_settings
from mapchat.storage import Document, read_document
from mapchat.workspace import scripting
from mapchat.workspace.workspace import Workspace
from support.data import ROOT, WEST_TOWN, WHOLE_TOWN
from support.talk import Talk

V1 = ROOT / "tests" / "fixtures" / "v1"
# What release b47a053 answered to each follow-up, after each turn of each stored session.
FOLLOW_UPS = json.loads((V1 / "follow_ups.json").read_text(encoding="utf-8"))
VIEWS = {"how many of those are there?": WHOLE_TOWN, "and now?": WEST_TOWN}


@pytest.mark.parametrize("version", sorted(path.name for path in (ROOT / "tests" / "fixtures").iterdir()))
def test_every_stored_file_opens_whole(version, data_dir):
    shutil.copytree(V1, data_dir)
    shutil.copytree(V1.parent / version, data_dir, dirs_exist_ok=True)  # it has only the formats that changed
    settings = load_settings()
    assert (settings.max_turns, settings.services["ollama"]["model"]) == (7, "tiny")
    workspace = Workspace(settings, lambda: datetime(2026, 1, 2, tzinfo=UTC))
    assert workspace.last_open.state.layout == {"table": "{}"}

    project = open_project(data_dir / "town.mapchat")
    hospitals = project.snapshot.layer("hospitals").entry
    assert {layer.name: len(layer.data) for layer in project.snapshot.layers} == {
        "general": 2,
        "hospitals": 4,
        "districts": 3,
    }
    assert (hospitals.style.kind, hospitals.aliases, hospitals.private_fields) == (
        "categorised",
        {"BEDS": "capacity"},
        ("PHONE",),
    )
    assert (len(project.snapshot.selection), project.snapshot.pin) == (1, (10.05, 50.05))
    assert workspace.stores.approvals.covers(project.preferences.instructions)

    notes = workspace.stores.notes
    recalled = [notes.recall(noted, project.privacy).text for noted in sorted(notes.projects())]
    assert ("median beds by type" in recalled[0], "Northgate General" in recalled[1]) == (True, True)
    assert Talk(project.snapshot, workspace.store).names("which of those have a helipad") == ["Northgate General"]
    assert (len(workspace.chat.turns), workspace.store.take_notices()) == (0, [])


def test_every_version_of_every_format_has_a_fixture_that_reads():
    for source in (ROOT / "app").rglob("*.py"):
        if re.search(r"^ +FORMAT = ", source.read_text(encoding="utf-8"), re.MULTILINE):
            import_module(".".join(source.relative_to(ROOT / "app").with_suffix("").parts))
    kinds = {f"mapchat-{kind.FORMAT}": kind for kind in Document.__subclasses__() if "mapchat." in kind.__module__}
    read = set()
    for path in (*V1.parent.rglob("*.json"), *V1.parent.rglob("*.mapchat")):
        content = json.loads(path.read_bytes())
        if content.get("format") in kinds and read_document(path, kinds[content["format"]]):
            read.add((content["format"], content["version"]))
    assert read == {(name, version) for name, kind in kinds.items() for version in range(1, kind.VERSION + 1)}


@pytest.fixture
def second(data_dir):
    """The user directory, with version 2's files over version 1's."""
    shutil.copytree(V1, data_dir)
    return shutil.copytree(V1.parent / "v2", data_dir, dirs_exist_ok=True)


def test_results_drawn_areas_styles_streets_and_a_servers_copy_come_back(second):
    notices = []
    snapshot = scripting.open_workspace([second / "results.mapchat"], on_notice=notices.append).snapshot
    assert {layer.name: (len(layer.data), layer.entry.style.kind, layer.is_live) for layer in snapshot.layers} == {
        "fire_stations heat map": (5, "heat", True),
        "hydrants": (6, "single", False),
        "hospitals": (4, "proportional", False),
        "fire_stations": (5, "single", False),
        "roads": (3, "single", False),
        "hydrants 200 m buffer": (6, "single", False),
        "districts map": (3, "graduated", True),
        "drawn area": (1, "single", False),
        "districts": (3, "single", False),
    }
    remote, streets = snapshot.layer("hydrants").entry.source.remote, snapshot.layer("roads").entry.streets
    assert (remote.area, remote.fetched, notices) == (WHOLE_TOWN, datetime(2026, 1, 1, tzinfo=UTC), [])
    assert (streets.walking_speed, streets.split_at_crossings, snapshot.drawn_area.name) == (4, True, "drawn area")


def test_a_conversation_of_version_2_keeps_its_charts_terms_and_plans(second, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_TURNS", "20")
    store = SessionStore(load_settings(), lambda: datetime(2026, 1, 2, tzinfo=UTC))
    snapshot, turns = open_project(second / "results.mapchat").snapshot, store.load("results").turns
    assert (turns[0].defined, turns[5].chart is not None) == ({"large": "over 100 beds"}, True)
    assert [len(turn.features(snapshot)) for turn in turns[-3:]] == [3, 4, 2]
    for turn in turns[-4:]:
        again = answer_plan(turn.answer.plan, snapshot, turns).answer
        assert (again.count, again.groups) == (turn.answer.count, turn.answer.groups), turn.question


def test_the_analyses_of_a_note_run_again(second):
    (note,) = NoteStore(second, lambda: datetime(2026, 1, 2, tzinfo=UTC)).notes("7ac890091e6a7a2b6ec83f56")
    snapshot = open_project(second / "town.mapchat").snapshot
    assert [answer_plan(analysis.plan, snapshot, ()).answer.count for analysis in note.analyses] == [1, 2, 4]


def test_saved_subsets_keep_their_rows():
    snapshot = open_project(V1 / "survey.mapchat").snapshot
    assert [layer.problem for layer in snapshot.layers] == [None] * 8
    assert {layer.name: layer.labels(layer.shapes.in_view(WHOLE_TOWN)) for layer in snapshot.layers[:3]} == {
        "shallow pits": ["Ash Well", "Cedar Well"],
        "main garages": ["Station 1", "Station 5"],
        "northern depots": ["Station 1", "Station 2", "Station 5"],
    }


@pytest.mark.parametrize("name", FOLLOW_UPS)
def test_a_stored_conversation_carries_on_from_any_turn(name, data_dir):
    shutil.copytree(V1, data_dir)
    store = SessionStore(load_settings(), lambda: datetime(2026, 1, 2, tzinfo=UTC))
    snapshot, stored = open_project(data_dir / "survey.mapchat").snapshot, json.loads(store.path(name).read_bytes())
    for turns, follow_ups in enumerate(FOLLOW_UPS[name], 1):
        for question, expected in follow_ups.items():
            store.path("talk").write_text(json.dumps(stored | {"id": "talk", "turns": stored["turns"][:turns]}))
            answer = Talk(replace(snapshot, view=VIEWS[question]), store).ask(question)
            features = [f"{feature.layer}:{feature.row}" for feature in answer.features]
            # Version 1 listed a layer at a time, and equal groups in any order. It did not always count outside.
            in_order = sorted if len({feature.layer for feature in answer.features}) > 1 else list
            assert [group.value for group in answer.groups] == [value for _, value in expected["groups"]]
            assert {
                "status": answer.status,
                "count": answer.count,
                "value": pytest.approx(answer.value, rel=1e-9) if isinstance(answer.value, float) else answer.value,
                "features": in_order(features),
                "groups": {group.key: group.value for group in answer.groups},
                "outsideView": None if expected["outsideView"] is None else answer.outside_view,
            } == expected | {"features": in_order(expected["features"]), "groups": dict(expected["groups"])}, (
                stored["turns"][turns - 1]["question"],
                question,
            )
    assert store.take_notices() == []


@pytest.mark.parametrize("name", FOLLOW_UPS)
def test_each_stored_query_gains_a_plan_that_gives_its_answer(name, data_dir):
    shutil.copytree(V1, data_dir)
    store = SessionStore(load_settings(), lambda: datetime(2026, 1, 2, tzinfo=UTC))
    snapshot, turns = open_project(data_dir / "survey.mapchat").snapshot, store.load(name).turns
    for turn in turns:
        assert (turn.answer.plan is None) == (turn.answer.query is None)
        if turn.answer.plan and "selection" not in turn.answer.plan:  # which is not stored with a turn
            again = answer_plan(turn.answer.plan, replace(snapshot, view=turn.view), turns).answer
            assert (again.count, again.value) == (turn.answer.count, pytest.approx(turn.answer.value)), turn.question
            assert len(Listing.of(turn, snapshot)) == (len(again.groups) + len(again.empty_groups) or again.count)


@pytest.mark.parametrize("damage", [{"turns": 7}, {"turns": [{"answer": {"query": {"steps": []}}}]}, {"turns": [[]]}])
def test_a_damaged_session_of_version_1_is_set_aside(damage, data_dir):
    shutil.copytree(V1, data_dir)
    store = SessionStore(load_settings(), lambda: datetime(2026, 1, 2, tzinfo=UTC))
    store.path("talk").write_text(json.dumps(json.loads(store.path("talk").read_bytes()) | damage))
    assert (store.load("talk"), "damaged" in store.take_notices()[0]) == (None, True)


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_project_follows_files_that_are_read_differently_now(tmp_path, saved_again):
    path = shutil.copytree(V1 / "reread", tmp_path / "reread") / "reread.mapchat"
    if saved_again:
        save_project(open_project(path), path)
    project = open_project(path)
    snapshot, layer = project.snapshot, project.snapshot.layer
    assert [each.problem for each in snapshot.layers] == [None] * 7
    # The second header was row 0.
    assert layer("some tracts").labels(np.arange(2)) == ["Beech", "Cedar"]
    assert layer("tracts").labels(snapshot.selection.rows(layer("tracts").id)) == ["Ash"]
    assert layer("tracts").title("P1_001N") == "people"
    assert layer("blocks").classes.tolist() == [1, 2, 1, 1]
    assert layer("malls").classes.tolist() == [1, 1, 2, 2]
    assert layer("margins").classes.tolist() == [0, 0, 1, 2]
    assert (layer("plots").data.geometry_type, layer("plots").entry.style.size) == ("Polygon", 1)
    public = project.privacy.public(snapshot)
    assert (list(public.layer("homes").columns), public.layer("plots").data.is_table) == (["name"], True)
