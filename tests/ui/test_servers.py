import shutil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton

from mapchat.geo.view import View
from mapchat.project.file import save_project
from mapchat.project.opening import open_sources
from support.fake_gis import TOKEN, hydrants


def press(app, text):
    app.click([button for button in app.dock.findChildren(QAbstractButton) if button.text().startswith(text)][-1])


def test_browse_sign_in_and_add(app, gis, qtbot):
    gis.token = TOKEN

    def enter(dialog, field, text):
        qtbot.keyClicks(field, text)
        qtbot.keyClick(field, Qt.Key.Key_Return)
        qtbot.waitUntil(lambda: not dialog.worker.busy)

    def pick(dialog):
        enter(dialog, dialog.address, f"{gis.url}/arcgis/rest/services")
        assert ("needs a token" in dialog.problem.text(), dialog.connect_button.text()) == (True, "&Retry")
        enter(dialog, dialog.token, TOKEN)
        service = dialog.list.topLevelItem(1)
        service.setExpanded(True)
        qtbot.waitUntil(lambda: service.childCount() == 1)
        qtbot.keyClick(dialog.list, Qt.Key.Key_Return)

    app.when_dialog(pick)
    app.command("Add from Server")
    assert app.ask("how many hydrants are broken overall?").count == 5
    assert "fetched on" in app.workspace.snapshot.layer("hydrants").provenance


def test_a_lost_connection_offers_a_retry_and_the_rest_works_on(start, gis, town_files):
    app = start(gis.layer, *town_files)
    app.window.panel.set_current(app.workspace.snapshot.layer("hydrants").id)
    gis.stop()
    app.command("Refresh from Server")
    assert f"Cannot reach {gis.url}" in app.notices()[-1] and "still use the copy fetched on" in app.notices()[-1]
    gis.rows = hydrants(30)
    gis.restart()
    press(app, "Retry hydrants")
    assert app.ask("how many hydrants overall?").count == 30
    app.command("Reload")
    gis.token = TOKEN
    app.command("Reload")
    app.when_dialog(lambda dialog: (dialog.token.setText(TOKEN), dialog.accept()))
    press(app, "Sign in")
    assert gis.requests[-1].query["token"] == TOKEN


def test_a_project_asks_once_before_it_connects(start, gis, tmp_path, data_dir):
    save_project(open_sources([gis.layer]), path := tmp_path / "water.mapchat")
    shutil.rmtree(data_dir / "copies")
    gis.requests.clear()
    app = start(path)
    app.will_press("Cancel")
    app.command("Refresh from Server")
    assert (gis.requests, gis.url in app.notices()[-1]) == ([], True)
    press(app, "Connect to")
    assert len(app.workspace.snapshot.layer("hydrants").data) == 23
    assert not app.project.modified
    shutil.rmtree(data_dir / "copies")
    assert len(start(path).workspace.snapshot.layer("hydrants").data) == 23


def test_a_large_layer_is_offered_for_the_view(app, gis, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "20")
    app.look_at(View(10.015, 49.99, 10.055, 50.01))
    app.will_press("Fetch the Current View")
    app.window.importer.add_files([gis.collection])
    app.settle()
    answer = app.ask("how many hydrants overall?")
    assert (answer.count, "covers only the area from 10.01" in answer.text) == (4, True)
    app.ask("add those as a layer called few")
    assert "covers only the area" in app.ask("from few | aggregate n = count").text


def test_a_file_that_failed_to_download_is_tried_again(app, gis):
    replies = [b"name,lon,lat\nA,10,50\n", (404, b"", {})]
    gis.hook = lambda request: replies.pop()
    app.will_press("Retry")
    app.window.importer.add_files([f"{gis.url}/wells.csv"], interactive=False)
    app.settle()
    assert len(app.workspace.snapshot.layer("wells").data) == 1
