import gc
import json
import random
import weakref
from contextlib import suppress

import pytest
from shapely import box

from mapchat.errors import MapChatError
from mapchat.project.features import FeatureSet
from mapchat.project.file import open_project
from mapchat.project.map_layer import ALL_FIELDS, MapLayer
from mapchat.project.project import Project
from mapchat.workspace import commands as c
from mapchat.workspace import history
from mapchat.workspace.answer_commands import AddAnswerLayers, ApplyAnswer
from mapchat.workspace.events import LayersChanged, Notice, SaveStateChanged
from mapchat.workspace.results import ReplaceResult, SetDrawnArea, frozen, plan_layer
from support.data import WEST_TOWN

PHONE = frozenset(["PHONE"])
LARGE = "from hospitals | filter BEDS > 100"


def layer(workspace, name="hospitals"):
    return workspace.snapshot.layer(name)


def content(workspace):
    """Without the list of removed private layers, which only grows."""
    layers = [(each.entry, each.data.fingerprint, each.problem) for each in workspace.snapshot.layers]
    return layers, workspace.project.preferences.model_dump(exclude={"removed_private"})


def open_to_a_model(workspace):
    public = workspace.project.privacy.public(workspace.snapshot)
    return {(each.id, name) for each in public.layers for name in each.columns}


def notices(events):
    return [event.text for event in events if isinstance(event, Notice)]


def colored(own, color):
    return own.entry.style.model_copy(update={"color": color})


def add_result(workspace, plan=LARGE):
    return workspace.do(AddAnswerLayers([plan_layer(plan, "large", workspace.snapshot)]))[0]


def drop_first_feature(own):
    path = own.entry.source.path
    collection = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps(collection | {"features": collection["features"][1:] or collection["features"]}))


def random_change(workspace, files, chance):
    snapshot, word = workspace.snapshot, f"word{chance.randrange(4)}"
    own, file = chance.choice(snapshot.layers or files), chance.choice(files)
    marks = frozenset(chance.sample([ALL_FIELDS, *own.columns], chance.randrange(2)))

    def reload():
        drop_first_feature(file)
        return c.ReplaceData(MapLayer.read(file.entry))

    return chance.choice(
        [
            lambda: c.AddSources([(file.name, file.entry.source, file.data)]),
            lambda: c.RemoveLayer(own.id),
            lambda: c.RenameLayer(own.id, word),
            lambda: c.MoveLayer(own.id, chance.choice((-1, 1))),
            lambda: c.SetVisible(own.id, chance.random() < 0.5),
            lambda: c.SetStyle(own.id, colored(own, f"#00000{chance.randrange(4)}")),
            lambda: c.SetAliases(own.id, {"NAME": word}),
            lambda: c.MarkPrivate(own.id, marks),
            lambda: c.MarkPrivate(own.id, marks),
            lambda: c.SetInstructions(word),
            lambda: c.SetBasemap("http://127.0.0.1:9/{z}/{x}/{y}.png", word),
            lambda: c.Select(FeatureSet.one(own.id, 0)),
            lambda: SetDrawnArea(box(10, 50, 10 + chance.random(), 51)),
            lambda: ApplyAnswer(snapshot, None, (), {word: "BEDS > 3"}),
            lambda: AddAnswerLayers([plan_layer(LARGE, word, snapshot)]),
            lambda: ReplaceResult(frozen(next((each for each in snapshot.layers if each.is_live), own))),
            reload,
        ]
    )()


@pytest.mark.parametrize("seed", range(6))
def test_any_changes_undone_give_the_first_project_and_redone_the_last(workspace, events, seed):
    chance, files, states = random.Random(seed), workspace.snapshot.layers, [content(workspace)]
    for _ in range(25):
        steps = len(workspace.history._steps["undo"])
        with suppress(MapChatError):
            workspace.do(random_change(workspace, files, chance))
        if len(workspace.history._steps["undo"]) > steps:
            states.append(content(workspace))
        assert content(workspace) == states[-1]

    def travel(step, expected):
        before, was_open = workspace.project.privacy, open_to_a_model(workspace)
        was_here = {(each.id, name) for each in workspace.snapshot.layers for name in each.columns}
        removed = set(workspace.project.preferences.removed_private)
        events.clear()
        step()
        assert content(workspace) == expected
        assert removed <= set(workspace.project.preferences.removed_private)
        assert all(
            workspace.project.privacy.hides_layer(each) for each in before.fields if not workspace.snapshot.find(each)
        )
        if (was_here - was_open) & open_to_a_model(workspace):
            assert any("No longer private" in text for text in notices(events))
        assert all(workspace.snapshot.find(each) for each in workspace.snapshot.selection.layers)

    for expected in reversed(states[:-1]):
        travel(workspace.undo, expected)
    assert workspace.history.name("undo") is None
    for expected in states[1:]:
        travel(workspace.redo, expected)
    assert (workspace.history.name("redo"), len(states) > 10) == (None, True)


def test_each_change_is_named(workspace):
    own = layer(workspace)
    changes = {
        "Hide hospitals": lambda: c.SetVisible(own.id, False),
        "Show hospitals": lambda: c.SetVisible(own.id, True),
        "Style hospitals": lambda: c.SetStyle(own.id, colored(own, "#123456")),
        "Change Fields of hospitals": lambda: c.SetAliases(own.id, {"BEDS": "capacity"}),
        "Change Privacy of hospitals": lambda: c.MarkPrivate(own.id, PHONE),
        "Reload hospitals": lambda: c.ReplaceData(MapLayer.read(own.entry)),
        "Reorder Layers": lambda: c.MoveLayer(own.id, -1),
        "Add large": lambda: AddAnswerLayers([plan_layer(LARGE, "large", workspace.snapshot)]),
        "Freeze large": lambda: ReplaceResult(frozen(layer(workspace, "large"))),
        "Draw Area": lambda: SetDrawnArea(box(10, 50, 11, 51)),
        "Change Instructions": lambda: c.SetInstructions("Be brief."),
        "Change Basemap": lambda: c.SetBasemap("http://127.0.0.1:9/{z}/{x}/{y}.png", "Us"),
        "Rename hospitals": lambda: c.RenameLayer(own.id, "clinics"),
        "Remove clinics": lambda: c.RemoveLayer(own.id),
    }
    for name, change in changes.items():
        workspace.do(change())
        assert workspace.history.name("undo") == name


def test_a_chat_command_is_a_step_and_a_question_is_not(workspace):
    workspace.chat.ask("hide the hospitals")
    workspace.chat.ask("how many fire stations are there?")
    assert workspace.history.name("undo") == "Hide hospitals"
    workspace.undo()
    assert (layer(workspace).visible, workspace.history.name("undo")) == (True, None)


def test_looking_around_is_no_step_and_is_not_taken_back(workspace, events):
    workspace.do(c.SetVisible(layer(workspace).id, True))
    assert (workspace.history.name("undo"), workspace.project.modified) == (None, False)
    workspace.do(c.RenameLayer(layer(workspace).id, "clinics"))
    workspace.do(c.SetView(WEST_TOWN))
    workspace.do(c.Select(FeatureSet.one(layer(workspace, "clinics").id, 1)))
    events.clear()
    workspace.undo()
    assert (workspace.snapshot.view, list(workspace.snapshot.selection)) == (WEST_TOWN, [(layer(workspace).id, 1)])
    assert list(map(type, events)) == [LayersChanged, SaveStateChanged]


def test_a_style_that_was_only_tried_never_comes_back(workspace):
    own = layer(workspace)
    workspace.do(c.PreviewStyle(own.id, colored(own, "#111111")))
    assert workspace.history.name("undo") is None
    workspace.do(c.SetInstructions("An answer can land while the dialog is open."))
    workspace.do(c.PreviewStyle(own.id, colored(own, "#222222")))
    workspace.do(c.SetStyle(own.id, colored(own, "#222222")))
    for _ in range(2):
        workspace.undo()
        assert layer(workspace).entry.style == own.entry.style
    workspace.redo()
    workspace.redo()
    assert layer(workspace).entry.style.color == "#222222"


@pytest.mark.parametrize("has_run", [True, False])
def test_undoing_a_reload_takes_back_the_results_that_followed(workspace, mail, has_run):
    rows = len(add_result(workspace).data)
    drop_first_feature(layer(workspace))
    workspace.do(c.Select(FeatureSet.one(layer(workspace).id, 0)))
    workspace.do(c.ReplaceData(MapLayer.read(layer(workspace).entry)))
    workspace.do(c.Select(FeatureSet.one(layer(workspace).id, 0)))
    if has_run:
        mail.deliver_all()
    assert workspace.history.name("undo") == "Reload hospitals"
    workspace.undo()
    mail.deliver_all()
    assert (len(layer(workspace, "large").data), len(workspace.snapshot.selection)) == (rows, 0)
    workspace.redo()
    mail.deliver_all()
    assert len(layer(workspace, "large").data) == rows - 1


def test_the_commands_of_one_action_are_one_step(workspace):
    first, own, action = content(workspace), layer(workspace), object()
    workspace.do(c.SetAliases(own.id, {"BEDS": "capacity"}), action)
    workspace.do(c.MarkPrivate(own.id, PHONE), action)
    workspace.undo()
    assert (content(workspace), workspace.history.name("undo")) == (first, None)


def test_the_saved_state_is_not_modified_whichever_way_it_is_reached(workspace):
    seen = []
    for step in (
        lambda: workspace.do(c.SetInstructions("one")),
        workspace.undo,
        workspace.redo,
        lambda: workspace.save(workspace.project.path),
        workspace.undo,
        workspace.redo,
        workspace.undo,
        lambda: workspace.do(c.SetInstructions("two")),
        workspace.undo,
    ):
        step()
        seen.append(workspace.project.modified)
    assert seen == [True, False, True, False, True, False, True, True, True]


def test_undoing_a_mark_says_what_is_no_longer_private(workspace, events):
    add_result(workspace)
    workspace.do(c.MarkPrivate(layer(workspace).id, PHONE))
    workspace.do(c.RemoveLayer(layer(workspace).id))
    events.clear()
    workspace.undo()
    assert (notices(events), layer(workspace).marks) == ([], PHONE)
    assert sorted(workspace.history.exposed_by("undo")) == ["large", "“PHONE” in hospitals"]
    workspace.undo()
    assert ["No longer private" in text and "“PHONE” in hospitals" in text for text in notices(events)] == [True]


def test_a_private_layer_that_undo_takes_away_stays_withheld_and_that_must_be_saved(workspace):
    workspace.do(c.MarkPrivate(layer(workspace).id, PHONE))
    workspace.save(workspace.project.path)
    result = add_result(workspace)
    workspace.undo()
    assert workspace.project.modified
    workspace.save(workspace.project.path)
    assert open_project(workspace.project.path).privacy.covers({result.id: ["NAME"]})


def test_the_history_is_bounded_and_ends_with_the_project(workspace, monkeypatch):
    monkeypatch.setattr(history, "MOST_STEPS", 3)
    for number in range(5):
        workspace.do(c.SetInstructions(str(number)))
    for _ in range(5):
        workspace.undo()
    assert workspace.project.preferences.instructions == "1"
    monkeypatch.setattr(history, "MOST_BYTES", 1)
    versions = []
    for _ in range(3):
        workspace.do(c.ReplaceData(MapLayer.read(layer(workspace).entry)))
        versions.append(weakref.ref(layer(workspace).data))
    gc.collect()
    assert [version() is not None for version in versions] == [False, True, True]
    workspace.switch_to(Project())
    assert workspace.history.name("undo") is None
