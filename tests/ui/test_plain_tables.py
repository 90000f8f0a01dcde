"""A table with no positions in the window."""

import pytest

from mapchat.render.renderer import Picture, Renderer, with_decorations
from mapchat.render.viewport import Viewport
from support.data import WHOLE_TOWN


def add(app, path, *steps):
    """Add a file, taking each step in its preview once that is up to date."""

    def finish(dialog):
        for step in (*steps, lambda _: dialog.accept()):
            app.qtbot.waitUntil(lambda: not dialog.worker.busy, timeout=30_000)
            step(dialog)

    app.when_dialog(finish)
    app.window.open_paths([path])
    app.settle()
    return app.project.snapshot.layer(path.stem)


def choose(name, column):
    def step(dialog):
        box = dialog.boxes[name]
        box.setCurrentText(column)
        box.activated.emit(box.currentIndex())

    return step


def listed(app):
    table = app.window.table
    app.qtbot.waitUntil(lambda: table.is_current)
    return [table.rows.text(row, 0) for row in range(table.rows.rowCount())]


@pytest.fixture
def usage(tmp_path):
    (tmp_path / "usage.csv").write_text("ward,up,across\nWest,50.01,10.01\nEast,50.02,10.12\n")
    return tmp_path / "usage.csv"


def test_a_table_goes_last_opens_in_the_dock_and_is_saved(saved, usage, start):
    view, ticked = saved.project.snapshot.view, []
    saved.window.table.showing.setCurrentText("In view")
    layer = add(saved, usage, lambda dialog: ticked.append(dialog.plain.isChecked()))
    assert (ticked, layer.data.is_table, listed(saved)) == ([True], True, ["West", "East"])
    assert (saved.project.snapshot.view, saved.window.table.showing.currentText()) == (view, "All rows")
    commands = ("Zoom to Layer", "Style and Labels", "Fields and Privacy", "Export Layer")
    assert [saved.window.commands[name].isEnabled() for name in commands] == [False, False, True, True]
    saved.command("Move Up")
    saved.when_dialog(lambda dialog: (dialog.private.setChecked(True), dialog.accept()))
    saved.command("Fields and Privacy")
    saved.command("Save")
    saved.window.close()
    app = start()
    last = app.project.snapshot.layers[-1]
    assert (last.id, last.data.is_table, last.entry.private, listed(app)) == (layer.id, True, True, ["West", "East"])
    app.window.panel.set_current(app.project.snapshot.layers[0].id)
    assert app.window.commands["Zoom to Layer"].isEnabled()


def test_selected_rows_can_be_exported_but_not_zoomed_to(app, usage):
    add(app, usage)
    listed(app)
    app.window.table.grid.all_wanted.emit()
    assert [app.window.commands[name].isEnabled() for name in ("Export Selection", "Zoom to Selection")] == [
        True,
        False,
    ]


def test_columns_that_were_not_recognised_can_be_named(app, usage):
    layer = add(app, usage, choose("x", "across"), choose("y", "up"))
    assert (layer.shapes.west.tolist(), layer.data.position_fields) == ([10.01, 10.12], ("across", "up"))


def test_coordinates_can_be_declined(app, tmp_path):
    (tmp_path / "plots.csv").write_text("plot,x,y\nA,400,900\n")
    assert add(app, tmp_path / "plots.csv", lambda dialog: dialog.plain.click()).data.is_table


def test_a_table_leaves_the_picture_and_its_legend_alone(app, usage):
    def drawn():
        picture = Picture(app.project.snapshot, Viewport.fitting(WHOLE_TOWN, 500, 400), labels=False)
        return with_decorations(Renderer().frame(picture), picture)

    before = drawn()
    add(app, usage)
    assert drawn() == before
