from dataclasses import replace

import pytest
from shapely import Point

from mapchat.assistant.builtin import answer_plan
from mapchat.conversation.revision import Revision
from mapchat.project.snapshot import Snapshot
from mapchat.render.viewport import Viewport
from mapchat.workspace import reporting
from mapchat.workspace.commands import SetView
from mapchat.workspace.rendering import picture_of
from mapchat.workspace.results import plan_layer
from support.data import map_layer
from support.streets import grid, in_degrees, streets


@pytest.mark.usefixtures("qapp")
def test_a_report_has_the_headings_that_were_offered_and_its_layers_warnings(monkeypatch, tmp_path):
    wells = map_layer("wells", [Point(0, 0), Point(1, 1)], depth=[1, 2])
    snapshot = Snapshot((replace(wells, data=replace(wells.data, warnings=("WGS 84 is assumed.",))),))
    plan, reports = "from wells | filter depth > 0", []
    turn = answer_plan(plan, snapshot, ()).as_turn(plan, snapshot)
    heading = reporting.likely_heading(turn)
    monkeypatch.setattr(reporting, "write_report", lambda report, _: reports.append(report))
    reporting.export_report(picture_of(snapshot), [(heading, turn)] * 2, tmp_path / "a.pdf", title="T", paper="A4")
    finding = reports[0].findings[1]
    assert finding.question == f"2. {heading}" and turn.answer.text.startswith(heading) and heading not in finding.text
    assert reports[0].sources == ["wells: wells, 2 features. WGS 84 is assumed."]


def test_an_edit_does_not_zoom_a_map_that_was_only_resized(workspace, mail):
    viewport = Viewport.fitting(workspace.snapshot.view, 800, 600)
    workspace.do(SetView(viewport.view))
    mail.ask("from hospitals in view")
    turn, shorter = workspace.chat.turns[-1], replace(viewport, height=400).view
    for view, expected in ((shorter, shorter), (viewport.panned(200, 0).view, turn.view)):
        workspace.do(SetView(view))
        workspace.chat.revise(Revision(turn, turn.answer.plan, "Again"))
        mail.deliver_all()
        assert (workspace.snapshot.view, workspace.chat.turns[-1].view) == (expected, turn.view)


def test_a_test_against_a_service_area_says_that_it_is_not_the_trip():
    homes = map_layer("homes", [in_degrees(Point(x, 0)) for x in (0, 100, 400)])
    snapshot, zone = Snapshot((homes, streets(*grid(5)))), "from homes | take 1 | buffer 2 min walking on streets"
    snapshot = replace(snapshot, layers=(*snapshot.layers, plan_layer(zone, "zone", snapshot, ())))
    tests = ("inside(zone)", f"inside({zone})", "within(homes, 2 min walking on streets)")
    texts = [answer_plan(f"from homes | filter {test}", snapshot, ()).answer.text for test in tests]
    assert ["ask which are within a 2-minute walk" in text for text in texts] == [True, True, False]
