"""Layer › Streets, and the network that is built in the background."""

import pytest
import shapely
from PySide6.QtCore import Qt

from mapchat.engine.streets import cache
from mapchat.project.streets import settings_of
from mapchat.workspace.answer_commands import AddAnswerLayers
from mapchat.workspace.results import plan_layer
from support.data import write_geojson
from support.streets import in_degrees


@pytest.fixture
def town(start, tmp_path):
    """Its streets cross with no shared vertex."""
    lines = [line for at in range(0, 400, 100) for line in ([(-50, at), (350, at)], [(at, -50), (at, 350)])]
    rows = [
        {"highway": "steps" if at == 7 else "residential", "oneway": "no", "WAY": "FT", "LIMIT": 25} for at in range(8)
    ]
    app = start(
        write_geojson(tmp_path / "roads.geojson", in_degrees(shapely.linestrings(lines)), rows),
        write_geojson(tmp_path / "rivers.geojson", in_degrees([shapely.LineString([(0, 0), (9, 9)])])),
        write_geojson(tmp_path / "wells.geojson", in_degrees([shapely.Point(0, 0)])),
    )
    app.window.panel.set_current(roads(app).id)
    return app


def roads(app):
    return app.project.snapshot.layer("roads")


def test_changes_are_one_step_and_results_follow(town, qtbot):
    def edit(dialog):
        assert (dialog.oneway_field.currentText(), dialog.class_field.currentText()) == ("oneway", "highway")
        qtbot.waitUntil(dialog.unsplit.isVisible)
        dialog.oneway_field.setCurrentText("WAY")
        dialog.speed_field.setCurrentText("LIMIT")
        assert dialog.findings.text() == "8 lines: 8 one-way as drawn and 8 with a speed."
        dialog.table.cellWidget(0, 2).setValue(20)
        dialog.table.item(1, 3).setCheckState(Qt.CheckState.Unchecked)
        dialog.longest_hop.setValue(800)
        dialog.split_lines.click()
        dialog.accept()

    (made,) = town.workspace.do(AddAnswerLayers([plan_layer("from roads", "copy", town.project.snapshot)]))
    town.window.panel.set_current(roads(town).id)
    town.when_dialog(edit)
    town.command("Streets")
    assert roads(town).entry.streets.model_dump(by_alias=False, exclude_defaults=True) == {
        "oneway_field": "WAY",
        "speed_field": "LIMIT",
        "speed_unit": "mph",
        "class_field": "highway",
        "class_speeds": {"residential": pytest.approx(32.187, abs=0.001), "steps": 20},
        "closed_to_walkers": ("steps",),
        "closed_to_cars": ("steps",),
        "split_at_crossings": True,
        "longest_hop_m": 800,
    }
    assert town.project.snapshot.layer("copy").data is not made.data
    assert town.window.commands["Undo"].text() == "&Undo Change Streets of roads"
    town.command("Undo")
    assert roads(town).entry.streets is None


def test_what_was_recognised_is_not_stored(town):
    def slow_down(dialog):
        dialog.walking_speed.setValue(3)
        dialog.accept()

    def restore(dialog):
        assert dialog.walking_speed.value() == 3
        dialog.restore.click()
        dialog.accept()

    for act, speed in ((lambda dialog: dialog.accept(), 5), (slow_down, 3), (restore, 5)):
        town.when_dialog(act)
        town.command("Streets")
        assert (settings_of(roads(town)).walking_speed, roads(town).entry.streets is None) == (speed, speed == 5)
    town.window.panel.set_current(town.project.snapshot.layer("wells").id)
    assert not town.window.commands["Streets"].isEnabled()


def test_only_streets_are_built_unasked(town, qtbot):
    qtbot.waitUntil(lambda: roads(town).shapes in cache._slots)
    town.settle()
    assert [bool(slot.network) for slot in cache._slots[roads(town).shapes].values()] == [True]
    assert town.project.snapshot.layer("rivers").shapes not in cache._slots
