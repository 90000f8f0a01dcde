from dataclasses import replace

import pytest

from mapchat.errors import InputError, MissingDataError
from mapchat.formats.reading import list_layers, read_layer
from mapchat.project.features import FeatureSet
from mapchat.workspace import commands
from mapchat.workspace.answer_commands import AddAnswerLayers, ReturnToAnswer, SelectAnswer, answer_layers
from support.data import WEST_TOWN, WHOLE_TOWN

EDIT = ["LayersChanged", "SaveStateChanged"]


def names(events):
    return [type(event).__name__ for event in events]


def rows(features):
    return [row for _, row in features]


def red(layer):
    return layer.entry.style.model_copy(update={"color": "#ff0000"})


def reloaded(layer):
    return commands.ReplaceData(replace(layer, data=replace(layer.data, fingerprint="other")))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (lambda layer: commands.SetView(WEST_TOWN, 800), ["ViewChanged"]),
        (lambda layer: commands.SetView(WHOLE_TOWN), []),
        (lambda layer: commands.ZoomToLayer(layer.id), ["ViewChanged"]),
        (lambda layer: commands.Select(FeatureSet.one(layer.id, 1)), ["SelectionChanged"]),
        (lambda layer: commands.Highlight(FeatureSet.one(layer.id, 1)), ["HighlightChanged"]),
        (lambda layer: commands.SetPin((10, 50)), ["PinChanged"]),
        (lambda layer: commands.RenameLayer(layer.id, "clinics"), EDIT),
        (lambda layer: commands.MoveLayer(layer.id, 1), EDIT),
        (lambda layer: commands.MoveLayer(layer.id, -9), []),
        (lambda layer: commands.SetVisible(layer.id, False), EDIT),
        (lambda layer: commands.SetStyle(layer.id, red(layer)), EDIT),
        (lambda layer: commands.PreviewStyle(layer.id, red(layer)), ["LayersChanged"]),
        (lambda layer: commands.SetAliases(layer.id, {"BEDS": "capacity"}), EDIT),
        (lambda layer: commands.MarkPrivate(layer.id, frozenset({"BEDS"})), EDIT),
        (lambda layer: commands.SetInstructions("Be brief."), ["PreferencesChanged", "SaveStateChanged"]),
        (lambda layer: commands.SetBasemap("", ""), []),
    ],
)
def test_a_command_announces_what_it_changed_and_nothing_else(workspace, events, command, expected):
    workspace.do(command(workspace.snapshot.layer("hospitals")))
    assert names(events) == expected


def read(path, text):
    path.write_text(text)
    return [(name, source, read_layer(source)) for name, source in list_layers(path, None).items()]


@pytest.mark.parametrize(
    ("text", "view", "center"),
    [
        ("name,lon,lat\nNear,10.01,50.01\n", None, WHOLE_TOWN.center),
        ("name,lon,lat\nFar,20,40\n", None, (20, 40)),
        ("name,lon,lat\nFar,20,40\n", WEST_TOWN, WEST_TOWN.center),
        ("ward,staff\nWest,3\n", None, WHOLE_TOWN.center),
    ],
)
def test_the_view_goes_to_a_new_layer_only_if_it_is_out_of_sight(workspace, tmp_path, text, view, center):
    workspace.do(commands.AddSources(read(tmp_path / "new.csv", text), view))
    assert workspace.snapshot.view.center == pytest.approx(center, abs=1e-3)


def test_a_table_that_cannot_move_above_a_layer_leaves_nothing_to_save(workspace, events, tmp_path):
    [table] = workspace.do(commands.AddSources(read(tmp_path / "staff.csv", "ward,staff\nWest,3\n")))
    workspace.save(workspace.project.path)
    events.clear()
    workspace.do(commands.MoveLayer(table.id, -1))
    workspace.do(commands.ReorderLayers([table.id, *(layer.id for layer in workspace.snapshot.layers[:-1])]))
    assert (workspace.project.modified, events) == (False, [])


def test_a_refused_command_changes_nothing(workspace, events):
    before = workspace.snapshot
    with pytest.raises(InputError):
        workspace.do(commands.RenameLayer("hospitals", "roads"))
    assert (workspace.snapshot is before, events) == (True, [])


@pytest.mark.parametrize("command", [reloaded, lambda layer: commands.RemoveLayer(layer.id)])
def test_the_highlight_goes_with_its_rows(workspace, command):
    workspace.chat.ask("hospitals")
    assert len(workspace.project.highlight) == 4
    workspace.do(command(workspace.snapshot.layer("hospitals")))
    assert len(workspace.project.highlight) == 0


def test_an_answer_carries_out_its_map_actions(workspace):
    workspace.chat.ask("select the hospitals with a helipad")
    assert (len(workspace.snapshot.selection), len(workspace.project.highlight)) == (2, 0)
    workspace.chat.ask("zoom to Eastfield")
    assert workspace.snapshot.view.center == pytest.approx((10.15, 50.05), abs=1e-3)
    workspace.chat.ask("hide roads")
    assert not workspace.snapshot.layer("roads").visible
    workspace.chat.ask("roads")
    workspace.chat.ask(workspace.chat.turns[-1].answer.choices[0].question)
    assert workspace.snapshot.layer("roads").visible


def test_an_answer_selects_nothing_in_a_layer_that_was_reloaded_meanwhile(workspace, mail):
    workspace.chat.ask("select the hospitals")
    workspace.do(reloaded(workspace.snapshot.layer("hospitals")))
    mail.deliver_all()
    assert (len(workspace.chat.turns), len(workspace.snapshot.selection)) == (1, 0)


def test_an_earlier_answer_is_selected_and_made_a_layer(workspace):
    workspace.chat.ask("general hospitals")
    turn = workspace.chat.turns[0]
    workspace.do(SelectAnswer(turn))
    assert (rows(workspace.snapshot.selection), rows(workspace.project.highlight)) == ([0, 2], [])
    [added] = workspace.do(AddAnswerLayers(answer_layers(turn, workspace.chat.turns, workspace.snapshot)))
    assert (added.name, len(workspace.snapshot.layer(added.id).data)) == ("hospitals from answer 1", 2)


def test_the_view_of_an_answer_is_announced_even_if_its_features_are_gone(workspace, events):
    workspace.chat.ask("hospitals")
    workspace.do(commands.SetView(WEST_TOWN))
    workspace.do(reloaded(workspace.snapshot.layer("hospitals")))
    events.clear()
    with pytest.raises(MissingDataError):
        workspace.do(ReturnToAnswer(workspace.chat.turns[0]))
    assert (workspace.snapshot.view, names(events)) == (WHOLE_TOWN, ["ViewChanged"])
