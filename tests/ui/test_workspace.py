import csv
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PySide6.QtCore import QBuffer, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLineEdit, QPlainTextEdit, QPushButton, QToolTip
from shapely import Point

from mapchat.formats.export import export_features
from mapchat.geo.view import View
from mapchat.workspace.commands import RenameLayer
from mapchat.workspace.events import LayersChanged
from support.data import WEST_TOWN, write_geojson


def make_current(app, name):
    app.window.panel.set_current(app.project.snapshot.layer(name).id)


def when_ready(app, act):
    """Act on the next dialog once its worker is idle, then accept it."""

    def finish(dialog):
        for step in (act, lambda _: None):
            app.qtbot.waitUntil(lambda: not (hasattr(dialog, "worker") and dialog.worker.busy), timeout=30_000)
            step(dialog)
        dialog.accept()

    app.when_dialog(finish)


def pick(box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


def offer(app, text):
    return next(b for b in app.dock.findChildren(QPushButton, "chip") if text in b.text() and not b.isHidden())


def test_the_table_sorts_searches_filters_and_shares_the_selection(app, qtbot, picks, tmp_path, start):
    table = app.window.table

    def names():
        qtbot.waitUntil(lambda: table.is_current)
        return [table.rows.text(row, 0).split()[0] for row in range(table.rows.rowCount())]

    make_current(app, "hospitals")
    app.command("Attribute Table")
    assert names() == ["Northgate", "Sainte", "Riverside", "Mill"]
    header = table.grid.horizontalHeader()
    app.click(header.viewport(), QPoint(header.sectionPosition(2) + 10, 8))
    assert names() == ["Sainte", "Riverside", "Northgate", "Mill"]
    app.click(table.grid.viewport(), table.grid.visualRect(table.rows.index(1, 0)).center())
    assert [row for _, row in app.project.snapshot.selection] == [2]
    table.search.setText("HELENE")
    assert names() == ["Sainte"]
    table.search.clear()
    app.ask("select the hospitals with a helipad")
    table.showing.setCurrentText("Selected")
    assert names() == ["Riverside", "Northgate"]
    picks.append(tmp_path / "out.csv")
    app.click(table.export)
    assert [row["BEDS"] for row in csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())] == [
        "150",
        "400",
    ]
    app.window.close()
    app = start()
    table = app.window.table
    assert names() == ["Riverside", "Northgate"]
    table.showing.setCurrentText("In view")
    app.look_at(WEST_TOWN)
    assert names() == ["Northgate", "Mill"]


def test_identify_and_hover(app, qtbot):
    app.click(app.canvas, app.pixel(10.15, 50.05))
    fields = app.window.identify.fields
    assert [fields.item(n, 1).text() for n in range(3)] == ["Station 4", "1 Quarry Road", "N/A"]
    app.canvas.pointer_moved.emit(QPointF(app.pixel(10.18, 50.08)))
    qtbot.waitUntil(lambda: "Eastfield" in QToolTip.text())
    QToolTip.hideText()
    qtbot.waitUntil(lambda: not QToolTip.isVisible())


def test_the_feature_panel_wraps_long_values_and_empties_with_the_selection(start, tmp_path):
    app = start(write_geojson(tmp_path / "sites.geojson", [Point(10, 50)], [{"code": "A", "note": "many words " * 12}]))
    app.click(app.canvas, app.pixel(10, 50))
    fields = app.window.identify.fields
    assert fields.rowHeight(1) > 3 * fields.rowHeight(0)
    app.command("Clear Selection")
    assert (fields.rowCount(), app.window.identify.windowTitle()) == (0, "Feature")
    app.ask("select the sites")
    assert fields.item(0, 1).text() == "A"


def test_the_style_dialog_starts_on_a_field_of_categories(start, tmp_path):
    rows = [{"name": f"Well {n}", "use": "farm" if n % 2 else "home"} for n in range(12)]
    app = start(write_geojson(tmp_path / "wells.geojson", [Point(n, 0) for n in range(12)], rows))
    when_ready(app, lambda dialog: dialog.kind.setCurrentText("By category"))
    app.command("Style and Labels")
    assert app.project.snapshot.layer("wells").entry.style.field == "use"


def test_styling_by_number_offers_only_numbers_and_starts_on_a_measure(start, tmp_path):
    rows = [{"id": n, "use": "farm" if n % 2 else "home", "depth": 3.5 * n} for n in range(12)]
    app = start(write_geojson(tmp_path / "wells.geojson", [Point(n, 0) for n in range(12)], rows))
    offered = []

    def by_number(dialog):
        dialog.kind.setCurrentText("By number")
        offered.extend(dialog.field.itemData(n) for n in range(dialog.field.count()))

    when_ready(app, by_number)
    app.command("Style and Labels")
    style = app.project.snapshot.layer("wells").entry.style
    assert (offered, style.kind, style.field) == (["id", "depth"], "graduated", "depth")


def test_a_layer_with_no_numbers_cannot_be_styled_by_number(start, tmp_path):
    app, enabled = start(write_geojson(tmp_path / "wells.geojson", [Point(0, 0)], [{"use": "farm"}])), []
    when_ready(app, lambda dialog: enabled.extend(dialog.kind.model().item(n).isEnabled() for n in range(3)))
    app.command("Style and Labels")
    assert enabled == [True, True, False]


def test_the_hover_label_keeps_off_the_context_menu(app, qtbot):
    at = app.pixel(10.18, 50.08)
    app.canvas.pointer_moved.emit(QPointF(at))
    qtbot.waitUntil(QToolTip.isVisible)
    app.canvas.customContextMenuRequested.emit(at)
    qtbot.waitUntil(lambda: not QToolTip.isVisible())
    app.window.hover._look()
    app.settle()
    assert not QToolTip.isVisible()
    QApplication.activePopupWidget().close()


def test_titles_show_a_name_as_it_is(start, tmp_path):
    app = start(write_geojson(tmp_path / "sites.geojson", [Point(10, 50)], [{"code": "A"}]))
    window, titles = app.window, []
    app.workspace.do(RenameLayer(app.project.snapshot.layers[0].id, "Parks & Rec [*]"))
    app.click(app.canvas, app.pixel(10, 50))
    app.command("Attribute Table")
    app.qtbot.waitUntil(lambda: window.table.is_current)
    assert [dock.windowTitle() for dock in (window.table, window.identify)] == [
        "Table: Parks && Rec [*][*]",
        "Parks && Rec [*][*], row 0",
    ]
    assert [dock.toggleViewAction().text() for dock in (window.table, window.identify)] == ["Table", "Feature"]
    when_ready(app, lambda dialog: titles.append(dialog.windowHandle().title()))
    app.command("Style and Labels")
    assert titles == ["Style of Parks & Rec [*]"]


def test_many_files_join_the_project_in_one_change(app, tmp_path):
    changes = []
    app.workspace.events.subscribe(LayersChanged, changes.append)
    app.window.open_paths([write_geojson(tmp_path / f"{n}.geojson", [Point(n, 0)]) for n in range(8)])
    app.settle()
    assert (len(changes), app.window.panel.topLevelItemCount()) == (1, 12)


def test_a_licence_among_the_files_holds_nothing_up(app, tmp_path):
    (tmp_path / "LICENSE.txt").write_text("Free to use, with credit.\nNo warranty is given.")
    (tmp_path / "wells.txt").write_text("lat,lon\n50,10")
    app.window.open_paths([tmp_path / "LICENSE.txt", tmp_path / "wells.txt"])
    app.settle()
    assert len(app.project.snapshot.layer("wells").data) == 1
    assert [notice.split(":")[0] for notice in app.notices()] == ["LICENSE.txt was skipped"]


def test_styles_labels_and_aliases_are_saved(saved, start):
    make_current(saved, "districts")

    def style(dialog):
        dialog.kind.setCurrentText("By category")
        pick(dialog.field, "POP2020")
        dialog.kind.setCurrentText("By number")
        dialog.count.setValue(2)
        dialog.label.setCurrentText("NAME")

    when_ready(saved, style)
    saved.command("Style and Labels")
    when_ready(saved, lambda dialog: dialog.table.item(1, 4).setText("voters"))
    saved.command("Fields and Privacy")
    saved.window.panel.currentItem().setText(0, "wards")
    saved.settle()
    saved.command("Save")
    saved.window.close()
    app = start()
    layer, item = app.project.snapshot.layer("wards"), app.window.panel.topLevelItem(3)
    assert (layer.classes.tolist(), layer.entry.style.label_field) == ([2, 1, 1], "NAME")
    assert [item.child(n).text(0) for n in range(item.childCount())] == ["3,000 – 8,000", "8,000 – 12,000"]
    assert app.ask("wards with over 5000 voters").count == 2


def test_cancelling_a_style_leaves_no_change(saved):
    before = saved.project.snapshot.layers[0].entry
    saved.when_dialog(lambda dialog: dialog.opacity.setValue(10) or dialog.reject())
    saved.command("Style and Labels")
    assert (saved.project.snapshot.layers[0].entry, saved.project.modified) == (before, False)


def test_go_to_back_and_forward(app, qtbot):
    centres = [app.project.snapshot.view.center]
    for text in ("riverside", "50.5, 10.25"):
        app.window.go_to.setText(text)
        qtbot.keyClick(app.window.go_to, Qt.Key.Key_Return)
        app.settle()
        centres.append(app.project.snapshot.view.center)
    assert (centres[1], centres[2]) == (pytest.approx((10.06, 50.01), abs=1e-4), pytest.approx((10.25, 50.5), abs=1e-4))
    assert app.ask("nearest hospital to the pin").text.count("Sainte") == 1
    for command, expected in (("Back", 1), ("Back", 0), ("Forward", 1)):
        app.command(command)
        assert app.project.snapshot.view.center == pytest.approx(centres[expected], abs=1e-4)


def test_a_table_is_previewed_and_its_guesses_can_be_changed(app, picks, tmp_path):
    (path := tmp_path / "wells.csv").write_text("name;across;up\nA;10,5;50,25\n")
    picks.append(path)

    def choose_columns(dialog):
        assert (dialog.boxes["separator"].currentText(), dialog.plain.isChecked()) == ("Semicolon", True)
        pick(dialog.boxes["x"], "across")
        pick(dialog.boxes["y"], "up")

    when_ready(app, choose_columns)
    app.command("Add Layer")
    assert app.project.snapshot.layer("wells").shapes.extent == (10.5, 50.25, 10.5, 50.25)
    assert "WGS 84 is assumed" in app.notices()[0]


def test_a_coordinate_system_is_asked_once_and_remembered(saved, picks, tmp_path, start):
    picks.append(write_geojson(tmp_path / "feet.geojson", [Point(2492775.5, 7082593.0)]))
    when_ready(saved, lambda dialog: dialog.search.setText("nad83 texas north central ftus 2276"))
    saved.command("Add Layer")
    saved.command("Save")
    saved.window.close()
    assert start().project.snapshot.layer("feet").shapes.extent[:2] == pytest.approx((-96.79, 33.09), abs=0.01)


def test_a_file_with_several_layers_offers_a_choice(app, picks, tmp_path):
    export_features(
        {name: (app.project.snapshot.layers[0].data, np.arange(1)) for name in ("one", "two")}, tmp_path / "both.gpkg"
    )
    picks.append(tmp_path / "both.gpkg")
    when_ready(app, lambda dialog: dialog.list.item(0).setCheckState(Qt.CheckState.Unchecked))
    app.command("Add Layer")
    assert [bool(app.project.snapshot.find(name)) for name in ("one", "two")] == [False, True]


def test_a_moved_file_can_be_located(saved, start, picks, tmp_path):
    saved.window.close()
    picks.append(shutil.move(tmp_path / "town" / "roads.geojson", tmp_path / "roads.geojson"))
    app = start()
    assert app.window.panel.topLevelItem(2).text(1) == "missing"
    app.click(offer(app, "Locate roads.geojson"))
    assert app.ask("how many roads").count == 3


def test_a_source_that_changes_or_vanishes_under_the_project(app, tmp_path):
    app.ask("select the hospitals")
    write_geojson(tmp_path / "town" / "hospitals.geojson", [Point(10.05, 50.05)])
    (tmp_path / "town" / "roads.geojson").unlink()
    app.window.watch.check()
    app.settle()
    assert [notice.split(".")[:2] for notice in app.notices()] == [
        ["hospitals", "geojson has changed"],
        ["roads", "geojson is gone"],
    ]
    app.click(offer(app, "Reload hospitals"))
    assert len(app.project.snapshot.selection) == 0
    assert (app.ask("how many of those").status, app.ask("hospitals").count, app.ask("roads").count) == (
        "missing_data",
        1,
        3,
    )


def test_exports_never_overwrite_a_source_and_the_image_has_a_legend(app, picks, town_files, tmp_path):
    before = town_files[2].read_bytes()
    picks += [town_files[2], tmp_path / "map"]
    app.command("Export Layer")
    assert ("never writes" in app.dismiss_message(), town_files[2].read_bytes()) == (True, before)
    frame = app.canvas.frame[0]

    def size(dialog):
        for box, pixels in zip(dialog.sides, (frame.width(), frame.height()), strict=True):
            box.setValue(pixels)
        dialog.accept()

    app.when_dialog(size)
    app.command("Export Map as Image")
    image = QImage(str(tmp_path / "map.png"))
    assert (image.size(), image.pixel(300, 300)) == (frame.size(), frame.pixel(300, 300))
    assert image.pixel(12, 12) != frame.pixel(12, 12)


def test_every_input_has_an_accessible_name(app):
    inputs = [
        w
        for kind in (QLineEdit, QPlainTextEdit, QAbstractItemView)
        for w in app.window.findChildren(kind)
        if w.focusPolicy() and w.window() is app.window
    ]
    assert len(inputs) >= 6
    assert [widget for widget in inputs if not widget.accessibleName()] == []


@pytest.fixture
def tiles(qapp):
    image, buffer = QImage(256, 256, QImage.Format.Format_RGB32), QBuffer()
    image.fill(QColor("#123456"))
    image.save(buffer, "PNG")

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            server.agents.append(self.headers["user-agent"])
            self.send_response(server.status if int(self.path.split("/")[1]) <= server.deepest else server.beyond)
            self.send_header("retry-after", "3600")
            self.send_header("expires", self.date_time_string(time.time() + server.max_age))
            self.send_header("content-length", str(len(png)))
            self.end_headers()
            self.wfile.write(png)

    png = bytes(buffer.data().data())
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.agents, server.status, server.max_age = [], 200, 3600
    server.deepest, server.beyond = 19, 404
    server.template = f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}.png"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def wait_for_tiles(app):
    def covered():
        image = app.canvas.frame and app.canvas.frame[0]
        return bool(image) and not app.window.basemap._fetcher._pending and image.pixelColor(1, 1).name() == "#123456"

    app.qtbot.waitUntil(covered, timeout=20_000)


@pytest.mark.parametrize("max_age", [3600, -60])
def test_tiles_are_credited_cached_until_they_expire_and_not_fetched_on_opening(saved, tiles, start, max_age):
    tiles.max_age = max_age
    when_ready(saved, lambda dialog: dialog.address.setText(tiles.template) or dialog.credit.setText("© Loopback"))
    saved.command("XYZ Basemap")
    wait_for_tiles(saved)
    assert ("© Loopback" in saved.canvas.picture.credits, {agent[:8] for agent in tiles.agents}) == (True, {"MapChat/"})
    view = saved.project.snapshot.view
    saved.command("Save")
    saved.window.close()
    tiles.agents.clear()
    app = start()
    app.look_at(view)
    assert (tiles.agents, "127.0.0.1" in app.notices()[0]) == ([], True)
    app.click(offer(app, "Turn the basemap on"))
    wait_for_tiles(app)
    assert bool(tiles.agents) == (max_age < 0)


def test_a_failing_tile_server_is_quiet(app, tiles, qtbot):
    tiles.status = 503
    app.window.basemap.use(tiles.template, "")
    qtbot.waitUntil(lambda: not app.window.basemap._fetcher._pending, timeout=20_000)
    asked = len(tiles.agents)
    app.window.basemap._refresh()
    assert (app.window.basemap._fetcher._pending, asked > 0, app.notices(), app.canvas.picture.tiles) == (
        {},
        True,
        [],
        (),
    )


@pytest.mark.parametrize("beyond", [404, 400])
def test_a_shallow_tile_server_is_enlarged(app, tiles, beyond):
    tiles.deepest, tiles.beyond = 7, beyond
    app.window.basemap._timer.setInterval(0)
    app.look_at(View(11, 51, 11.002, 51.001))
    app.window.basemap.use(tiles.template, "")
    wait_for_tiles(app)
    assert ({tile.z for tile, _ in app.canvas.picture.tiles}, app.notices()) == ({7}, [])


@pytest.mark.parametrize(
    ("status", "said"), [(401, "refuses tiles (401)"), (403, "refuses tiles (403)"), (404, "has no picture tiles")]
)
def test_a_tile_server_that_refuses_is_named_once_and_its_key_is_not(app, tiles, status, said):
    tiles.status = status
    app.window.basemap.use(tiles.template + "?key=hush", "")
    app.window.basemap._timer.setInterval(0)
    app.qtbot.waitUntil(lambda: said in "".join(app.notices()), timeout=20_000)
    app.window.basemap._refresh()
    app.settle()
    assert sum(said in notice for notice in app.notices()) == 1
    assert all("127.0.0.1" in notice and "hush" not in notice for notice in app.notices())


def test_a_tile_server_that_limits_requests_is_left_alone_as_long_as_it_asks(app, tiles):
    tiles.status, basemap = 429, app.window.basemap
    basemap.use(tiles.template, "")
    app.qtbot.waitUntil(lambda: bool(app.notices()), timeout=20_000)
    app.canvas.zoom_by(0.25)
    basemap._refresh()
    assert (basemap._fetcher._pending, basemap._fetcher._pause.interval()) == ({}, 3_600_000)
    assert ["429" in notice for notice in app.notices()] == [True]
    tiles.status = 200
    basemap._fetcher._pause.start(0)
    wait_for_tiles(app)


def test_a_shorter_list_is_not_left_scrolled_past_its_end(start, tmp_path):
    rows = [{"name": f"well {number}"} for number in range(500)]
    app = start(write_geojson(tmp_path / "wells.geojson", [Point(1, 1)] * len(rows), rows))
    table, offsets = app.window.table, []
    app.window.show_table()
    app.qtbot.waitUntil(lambda: len(table.rows.rows) == 500)
    table.grid.scrollToBottom()
    assert table.grid.verticalHeader().offset() > 0
    table.rows.modelAboutToBeReset.connect(lambda: offsets.append(table.grid.verticalHeader().offset()))
    table.search.setText("well 4")
    app.qtbot.waitUntil(lambda: len(table.rows.rows) == 111)
    assert offsets == [0]
