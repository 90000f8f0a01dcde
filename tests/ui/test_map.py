import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QWheelEvent
from PySide6.QtWidgets import QApplication
from shapely import Point

from mapchat.ui.layers import importing
from support.data import write_geojson
from support.window import LEFT, NO_KEY


def selected(app):
    snapshot = app.project.snapshot
    return sorted(name for layer, rows in snapshot.selection.items() for name in snapshot.layer(layer).labels(rows))


def test_drag_wheel_and_keys_move_the_view(app, qtbot):
    grabbed = app.canvas.viewport.position(100, 100)
    app.drag(QPoint(100, 100), QPoint(250, 180))
    assert app.canvas.viewport.position(250, 180) == pytest.approx(grabbed)
    width, at = app.project.snapshot.view.width, QPointF(250, 180)
    QApplication.sendEvent(
        app.canvas,
        QWheelEvent(
            at, at, QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, NO_KEY, Qt.ScrollPhase.NoScrollPhase, False
        ),
    )
    assert app.canvas.viewport.position(250, 180) == pytest.approx(grabbed)
    assert app.project.snapshot.view.width == pytest.approx(width / 1.4)
    west = app.project.snapshot.view.west
    qtbot.keyClick(app.canvas, Qt.Key.Key_Right)
    assert app.project.snapshot.view.west == pytest.approx(west + width / 1.4 / 6)
    qtbot.waitUntil(lambda: app.canvas.is_current)


def test_click_and_box_select(app):
    app.click(app.canvas, app.pixel(10.15, 50.05))
    assert selected(app) == ["Station 4"]
    app.click(app.canvas, app.pixel(10.18, 50.08), Qt.KeyboardModifier.ControlModifier)
    assert selected(app) == ["Eastfield", "Station 4"]
    app.window.panel.set_current(app.project.snapshot.layer("fire_stations").id)
    app.command("Select by Dragging")
    app.drag(app.pixel(10.01, 50.095), app.pixel(10.05, 50.055))
    assert selected(app) == ["Station 1", "Station 5"]
    assert app.ask("total engines of the selected stations").value == 8


def test_the_panel_hides_reorders_zooms_and_removes(app, qtbot):
    panel, names = app.window.panel, [layer.name for layer in app.project.snapshot.layers]
    assert names == ["hospitals", "fire_stations", "roads", "districts"]
    panel.setCurrentItem(panel.topLevelItem(0))
    qtbot.keyClick(panel, Qt.Key.Key_Space)
    app.settle()
    assert app.ask("hospitals").status == "missing_data"
    app.command("Move Down")
    assert [layer.name for layer in app.project.snapshot.layers][:2] == ["fire_stations", "hospitals"]
    app.command("Zoom to Layer")
    assert app.project.snapshot.view.center == pytest.approx((10.04, 50.05), abs=1e-3)
    app.command("Remove")
    assert [panel.topLevelItem(n).text(0) for n in range(panel.topLevelItemCount())] == names[1:]


def test_a_drop_adds_what_can_be_read_and_names_what_cannot(app, tmp_path):
    (tmp_path / "broken.gpkg").write_text("not a database")
    paths = [tmp_path / "broken.gpkg", write_geojson(tmp_path / "wells.geojson", [Point(20, 20)])]
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(path) for path in paths])
    app.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, content, LEFT, NO_KEY))
    app.settle()
    assert "broken.gpkg" in app.dismiss_message()
    assert (app.project.snapshot.layers[0].name, app.project.snapshot.view.center) == ("wells", pytest.approx((20, 20)))


def test_loading_runs_on_a_worker_and_cancel_leaves_the_project(app, picks, town_files, monkeypatch, qtbot):
    release, threads, read = threading.Event(), [], importing.read_source
    monkeypatch.setattr(
        importing,
        "read_source",
        lambda source: threads.append(threading.current_thread()) or (release.wait(30) and read(source)),
    )
    layers = app.project.snapshot.layers
    picks.append(town_files[0])
    app.window.commands["Add Layer"].trigger()
    qtbot.waitUntil(lambda: bool(threads))
    assert app.window.status.bar.isVisible()
    app.click(app.window.status.cancel)
    release.set()
    app.window.file_worker.close()
    app.settle()
    assert (app.project.snapshot.layers, threads[0] is threading.main_thread()) == (layers, False)
