"""Layers that are results of plans, and their exports."""

import json

import numpy as np
import openpyxl
import pytest

from mapchat.project.file import open_project, save_project
from mapchat.project.map_layer import MapLayer
from mapchat.workspace.answer_commands import AddAnswerLayers, answer_layers
from mapchat.workspace.commands import AddSources, MarkPrivate, RemoveLayer, RenameLayer, ReplaceData, SetView
from mapchat.workspace.events import Notice
from mapchat.workspace.exporting import export_turn
from mapchat.workspace.results import ReplaceResult, frozen
from support.data import CLINIC, GENERAL, WEST_TOWN


def kept(workspace, question):
    workspace.chat.ask(question)
    turns = workspace.chat.turns
    return workspace.do(AddAnswerLayers(answer_layers(turns[-1], turns, workspace.snapshot)))[0].id


def names(workspace, layer_id):
    layer = workspace.snapshot.layer(layer_id)
    return layer.labels(np.arange(len(layer.data)))


def rewrite(workspace, name, change):
    entry = workspace.snapshot.layer(name).entry
    stored = json.loads(entry.source.path.read_text())
    for feature in stored["features"]:
        change(feature["properties"])
    entry.source.path.write_text(json.dumps(stored))
    workspace.do(ReplaceData(MapLayer.read(entry)))


def enlarge(row):
    row["BEDS"] = 500 if row["NAME"] == CLINIC else row["BEDS"]


def test_a_result_follows_a_renamed_source_and_says_what_changed(workspace, events):
    result = kept(workspace, "hospitals with over 200 beds")
    workspace.do(RenameLayer(workspace.snapshot.layer("hospitals").id, "clinics"))
    workspace.do(SetView(WEST_TOWN))  # which the clinic is outside
    rewrite(workspace, "clinics", enlarge)
    assert names(workspace, result) == [GENERAL, CLINIC]
    assert CLINIC in [each.text for each in events if isinstance(each, Notice)][-1]


def test_a_column_that_a_follow_up_makes_again_is_the_later_one(workspace):
    workspace.chat.ask("from hospitals | filter BEDS > 200 | nearest roads as near")
    result = kept(workspace, "from answer 1 | nearest fire_stations as near")
    layer = workspace.snapshot.layer(result)
    assert (len(layer.data), "Station 1" in layer.data.properties(np.array([0]))[0].values()) == (1, True)


def test_a_frozen_result_stays_as_it_is_and_needs_no_source(workspace):
    result = kept(workspace, "hospitals with over 200 beds")
    workspace.do(ReplaceResult(frozen(workspace.snapshot.layer(result))))
    rewrite(workspace, "hospitals", enlarge)
    workspace.do(RemoveLayer(workspace.snapshot.layer("hospitals").id))
    save_project(workspace.project, workspace.project.path)
    workspace.start_with(open_project(workspace.project.path))
    assert names(workspace, result) == [GENERAL]


def test_a_missing_field_or_source_is_named_and_loses_no_plan(workspace):
    result, source = kept(workspace, "hospitals with over 200 beds"), workspace.snapshot.layer("hospitals")
    rewrite(workspace, "hospitals", lambda row: row.pop("BEDS"))
    assert "BEDS" in workspace.snapshot.layer(result).problem
    workspace.do(RemoveLayer(source.id))
    assert "needs the layer hospitals" in workspace.snapshot.layer(result).problem
    workspace.do(AddSources([("hospitals", source.entry.source, source.data)]))
    assert names(workspace, result) == [GENERAL]


def test_a_result_can_be_asked_about_and_is_as_private_as_its_source(workspace):
    result = kept(workspace, "hospitals with over 100 beds")
    workspace.do(RenameLayer(result, "candidates"))
    workspace.chat.ask("fire stations within 1 km of the candidates")
    assert workspace.chat.turns[-1].answer.count == 1
    workspace.do(MarkPrivate(workspace.snapshot.layer("hospitals").id, frozenset({"BEDS"})))
    assert workspace.project.privacy.public(workspace.snapshot).find(result) is None


def test_a_workbook_has_the_computed_columns_with_their_units(workspace, tmp_path):
    workspace.chat.ask(
        "from hospitals | take 1 | derive note = '=1+1', gap = distance(fire_stations) | select note, gap"
    )
    export_turn(workspace.chat.turns[-1], workspace.chat.turns, workspace.snapshot, tmp_path / "out.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    cells = {title.value: cell for title, cell in zip(header, row, strict=True)}
    assert cells["gap (m)"].value == pytest.approx(132.3, abs=0.1)
    assert (cells["note"].value, cells["note"].data_type) == ("=1+1", "s")
