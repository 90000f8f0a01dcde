"""Undo, the ruler, the drawn area, suggestions, units and the manual, in the window."""

import re
import shutil
import tomllib

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QTextDocument

from mapchat.ui.shell import manual_pages
from mapchat.workspace.answer_commands import AddAnswerLayers
from mapchat.workspace.commands import SetBasemap
from mapchat.workspace.results import plan_layer
from support.data import ROOT
from support.window import LEFT, NO_KEY

Key = Qt.Key
CTRL = Qt.KeyboardModifier.ControlModifier


def hospitals(app):
    return app.project.snapshot.layer("hospitals")


def focus(app, widget):
    app.window.activateWindow()
    widget.setFocus()
    app.qtbot.waitUntil(widget.hasFocus)


def click_at(app, *positions):
    for position in positions:
        app.qtbot.mouseClick(app.canvas, LEFT, NO_KEY, app.pixel(*position))


def test_undo_names_its_change_and_leaves_its_key_to_a_text_box(saved, qtbot):
    undo, redo = saved.window.commands["Undo"], saved.window.commands["Redo"]
    saved.window.layer_actions._rename(hospitals(saved).id, "A&E")
    focus(saved, saved.dock.box)
    qtbot.keyClicks(saved.dock.box, "typing")
    qtbot.keyClick(saved.dock.box, Key.Key_Z, CTRL)
    assert (saved.dock.box.toPlainText(), undo.text(), redo.isEnabled()) == ("", "&Undo Rename hospitals", False)
    focus(saved, saved.canvas)
    qtbot.keyClick(saved.canvas, Key.Key_Z, CTRL)
    assert (redo.text(), saved.window.isWindowModified()) == ("&Redo Rename hospitals", False)
    saved.command("Redo")
    saved.window.panel.set_current(saved.project.snapshot.layer("A&E").id)
    saved.command("Remove")
    assert undo.text() == "&Undo Remove A&&E"


def test_all_that_the_fields_dialog_changed_is_one_step_which_asks_before_unmarking(saved):
    def edit(dialog):
        row = list(hospitals(saved).columns).index("BEDS")
        dialog.table.item(row, 2).setText("Text")
        dialog.table.item(row, 4).setText("capacity")
        dialog.table.item(row, 5).setCheckState(Qt.CheckState.Checked)
        dialog.accept()

    before = hospitals(saved)
    saved.window.panel.set_current(before.id)
    saved.when_dialog(edit)
    saved.command("Fields and Privacy")
    saved.will_press("Cancel")
    saved.command("Undo")
    assert (hospitals(saved).marks, hospitals(saved).columns["BEDS"].numbers) == ({"BEDS"}, None)
    saved.will_press("Undo")
    saved.command("Undo")
    assert (hospitals(saved).entry, hospitals(saved).data, saved.project.modified) == (before.entry, before.data, False)
    assert saved.notices()[-1].endswith("“BEDS” in hospitals.")


def test_undo_turns_on_no_basemap_that_the_user_has_not(app, service):
    basemap, own, foreign = app.window.basemap, *(f"{service.address}/{name}/{{z}}/{{x}}/{{y}}" for name in "ab")
    basemap._refresh = lambda: None  # which would fetch
    app.workspace.do(SetBasemap(foreign, ""))  # as a project file would have it
    basemap.use(own, "")
    app.command("Undo")
    assert (basemap.template, app.project.preferences.basemap) == ("", foreign)
    app.command("Redo")
    assert (basemap.template, app.window.commands["Online Basemap"].isChecked()) == (own, True)


def test_only_a_live_result_can_be_frozen_and_only_a_file_located(app):
    def enabled():
        return [app.window.commands[name].isEnabled() for name in ("Freeze", "Locate File", "Reload")]

    assert enabled() == [False, True, True]
    (made,) = app.workspace.do(AddAnswerLayers([plan_layer("from hospitals", "copy", app.project.snapshot)]))
    app.window.panel.set_current(made.id)
    assert enabled() == [True, False, True]
    app.command("Freeze")
    assert enabled() == [False, False, False]


def test_the_ruler_runs_with_the_pointer_in_the_chosen_units(app, qtbot):
    def figure():
        number, unit = app.window.tools.length.overlay.sketch.figure.split()
        return pytest.approx(float(number), rel=0.01), unit

    app.command("Measure Length")
    click_at(app, (10.02, 50.02), (10.02, 50.08))
    qtbot.mouseMove(app.canvas, app.pixel(10.12, 50.08))
    assert figure() == (13.83, "km")
    qtbot.keyClick(app.canvas, Key.Key_Backspace)
    assert figure() == (9.79, "km")
    click_at(app, (10.02, 50.08))
    qtbot.mouseDClick(app.canvas, LEFT, NO_KEY, app.pixel(10.02, 50.08))
    view = app.project.snapshot.view
    app.drag(QPoint(100, 100), QPoint(160, 130))
    assert (figure(), app.project.snapshot.view != view, len(app.project.snapshot.selection)) == ((6.67, "km"), True, 0)

    app.when_dialog(lambda dialog: dialog.units.setCurrentIndex(dialog.units.findData("imperial")) or dialog.accept())
    app.command("Settings")
    assert (figure(), app.canvas.picture.snapshot.units) == ((4.15, "mi"), "imperial")
    for is_on in (True, False):
        qtbot.keyClick(app.canvas, Key.Key_Escape)
        assert app.window.commands["Measure Length"].isChecked() == is_on

    app.command("Select by Dragging")
    app.command("Measure Area")
    click_at(app, (10.02, 50.02), (10.02, 50.08), (10.12, 50.08), (10.02, 50.02))
    assert re.fullmatch(r"9\.\d+ sq mi\nperimeter 14\.\d+ mi", app.window.tools.area.overlay.sketch.figure)
    assert not app.window.commands["Select by Dragging"].isChecked()


def test_a_box_or_a_polygon_becomes_the_drawn_area(app, qtbot):
    def drawn():
        return app.project.snapshot.drawn_area.shapes.extent

    app.command("Draw an Area to Ask About")
    app.drag(app.pixel(10.06, 50.09), app.pixel(10.01, 50.05))
    assert (drawn(), app.window.tools.drawing.is_on) == (pytest.approx((10.01, 50.05, 10.06, 50.09), abs=1e-3), False)
    app.command("Draw an Area to Ask About")
    click_at(app, (10.1, 50.02), (10.2, 50.08))
    qtbot.keyClick(app.canvas, Key.Key_Return)
    assert "three corners" in app.window.status.currentMessage()
    click_at(app, (10.2, 50.02), (10.1, 50.08))
    qtbot.keyClick(app.canvas, Key.Key_Return)
    assert drawn() == pytest.approx((10.1, 50.02, 10.2, 50.08), abs=1e-3)
    assert (app.window.focusWidget(), app.window.commands["Undo"].text()) == (app.dock.box, "&Undo Draw Area")
    app.command("Undo")
    assert drawn().west == pytest.approx(10.01, abs=1e-3)


def test_go_to_suggests_names_with_their_layers(app, qtbot):
    box, listed = app.window.go_to, app.window.go_to.suggestions
    focus(app, box)
    qtbot.keyClicks(box, "northg")
    app.settle()
    model = listed.model()
    rows = [[model.index(row, column).data() for column in (0, 1)] for row in range(model.rowCount())]
    assert (listed.isVisible(), rows) == (True, [["Northgate", "districts"], ["Northgate General", "hospitals"]])
    for key in (Key.Key_Down, Key.Key_Down, Key.Key_Return):
        qtbot.keyClick(listed, key)
    app.settle()
    assert (box.text(), listed.isVisible()) == ("Northgate General", False)
    assert list(app.project.highlight) == [(hospitals(app).id, 0)]
    box.clear()
    qtbot.keyClicks(box, "northgate")
    app.settle()
    qtbot.keyClick(listed, Key.Key_Return)
    app.settle()
    assert (box.text(), listed.isVisible()) == ("Northgate", False)


def test_the_manual_follows_links_and_finds_across_pages(app, qtbot):
    focus(app, app.canvas)
    qtbot.keyClick(app.canvas, Key.Key_F1)
    app.settle()
    manual = app.window.manual
    browser = manual.browser
    assert (manual.contents.currentItem().text(), "<table" in browser.toHtml()) == ("Using the map", True)
    browser.anchorClicked.emit(QUrl(re.search(r'href="([^"]*#privacy)"', browser.toHtml())[1]))
    assert (browser.page, browser.verticalScrollBar().value() > 0) == ("docs/models.md", True)
    browser.backward()
    assert manual.contents.currentItem().text() == "Using the map"
    manual.find_box.setText("setswitchinterval")
    qtbot.keyClick(manual.find_box, Key.Key_Return)
    assert (browser.page, browser.textCursor().selectedText()) == ("docs/architecture.md", "setswitchinterval")
    browser.show_page("README.md")
    picture = QUrl(re.search(r'<img src="([^"]+)"', browser.toHtml())[1])
    assert browser.document().resource(QTextDocument.ResourceType.ImageResource, picture).width() > 100


def test_every_link_of_the_manual_works_with_only_what_the_wheel_holds(qapp, tmp_path, monkeypatch):
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["hatch"]["build"]["targets"]
    for source, target in wheel["wheel"]["force-include"].items():
        if "_manual" in target:
            (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, tmp_path / target)
    monkeypatch.setattr(manual_pages, "MANUAL", tmp_path / "mapchat" / "_manual")
    manual = manual_pages.read_manual()
    links = {
        link for page in manual.pages.values() for link in re.findall(r'href="manual:/([^"#]+)#?([^"]*)', page.html)
    }
    assert len(links) > 20
    assert [link for link in links if link[0] not in manual.pages] == []
    assert [(name, at) for name, at in links if at and f'id="{at}"' not in manual.pages[name].html] == []
    assert [image.isNull() for image in manual.images.values()] == [False] * max(len(manual.images), 1)
