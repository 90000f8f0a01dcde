"""The window goes on while the sessions are locked, and a pan refreshes only what depends on the view."""

import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from mapchat.project.file import open_project
from mapchat.settings import load_settings


def test_the_guard_notices_a_lock_on_the_gui_thread(store, locks_on_the_gui_thread):
    store.load("talk")
    assert len(locks_on_the_gui_thread) == 2
    locks_on_the_gui_thread.clear()


def test_a_dialog_that_nobody_answers_does_not_hang_a_test(app, dialog_watch):
    timer, abandoned = dialog_watch
    timer.start(10)
    app.command("Memory")
    assert abandoned.pop() == "Memory"


def test_a_failed_check_inside_a_dialog_does_not_hang_a_test(app):
    app.when_dialog(lambda dialog: dialog.no_such_widget)
    with app.qtbot.capture_exceptions() as raised:
        app.command("Memory")
    assert [kind for kind, _, _ in raised] == [AttributeError]


@pytest.mark.parametrize("how", ["Clear Memory", "New Conversation", "New Project"])
def test_a_reset_shows_while_the_sessions_are_locked(saved, sessions_lock, data_dir, how):
    saved.ask("hospitals")
    sessions_lock.take()
    saved.type_question("roads")
    assert (saved.dock.send.text(), saved.dock.transcript.pending.text()) == ("Stop", "Working…")
    saved.window.commands[how].trigger()
    assert (saved.cards, saved.dock.transcript.pending, len(saved.canvas.picture.highlight)) == ([], None, 0)
    assert len(list(data_dir.glob("sessions/[!.]*"))) == 1
    sessions_lock.release()
    saved.settle()
    assert (saved.questions(), list(data_dir.glob("sessions/[!.]*"))) == ([], [])


def test_saving_and_the_dialogs_work_while_the_sessions_are_locked(saved, sessions_lock, picks, tmp_path, start):
    saved.ask("hospitals")
    sessions_lock.take()
    picks.append(tmp_path / "new.mapchat")
    saved.window.commands["Save As"].trigger()
    assert open_project(tmp_path / "new.mapchat").id == saved.project.id
    listed = []
    saved.when_dialog(lambda dialog: listed.append(dialog.list.item(0).text()) or dialog.reject())
    saved.window.commands["Memory"].trigger()
    saved.when_dialog(lambda dialog: dialog.limits["max_turns"].setValue(7) or dialog.accept())
    saved.window.commands["Settings"].trigger()
    assert (listed, load_settings().max_turns, saved.workspace.busy) == (["Reading the notes…"], 7, True)
    sessions_lock.release()
    saved.settle()
    saved.window.close()
    assert start().questions() == ["hospitals"]


def test_the_window_hides_before_it_finishes_its_writes(saved, sessions_lock, data_dir, monkeypatch):
    saved.ask("hospitals")
    sessions_lock.take()
    saved.qtbot.mouseClick(saved.dock.new_conversation, Qt.MouseButton.LeftButton)
    hide = saved.window.hide
    monkeypatch.setattr(saved.window, "hide", lambda: hide() or sessions_lock.release())
    saved.window.close()
    assert (list(data_dir.glob("sessions/[!.]*")), len(list(data_dir.glob("recall/*/*")))) == ([], 1)


def test_settings_that_cannot_be_stored_keep_the_dialog_open(app):
    problems = []

    def fill_in(dialog):
        dialog.provider.setCurrentText("Ollama")
        dialog.address.setText("nonsense")
        dialog.accept()
        app.qtbot.waitUntil(dialog.problem.isVisible)
        problems.append(dialog.problem.text())
        dialog.reject()

    app.when_dialog(fill_in)
    app.command("Settings")
    assert ("needs an address" in problems[0], app.workspace.settings.provider) == (True, "builtin")


def refreshed_by_a_pan(app):
    """The window's functions, outside the map's own package, that a pan calls."""
    called = set()

    def note(frame, event, _):
        if event == "call" and (folder := Path(frame.f_code.co_filename).parent).parent.name == "ui":
            called.add((folder.name, frame.f_code.co_qualname))

    sys.setprofile(note)
    try:
        app.canvas.set_viewport(app.canvas.viewport.panned(400, 0))
    finally:
        sys.setprofile(None)
    return {name for folder, name in called if folder != "map"}


def test_a_pan_refreshes_only_what_depends_on_the_view(app):
    table = app.window.table
    app.command("Attribute Table")
    app.qtbot.waitUntil(lambda: table.is_current)
    assert refreshed_by_a_pan(app) == {"TableDock._follow_view"}
    table.showing.setCurrentText("In view")
    assert "TableDock.refresh" in refreshed_by_a_pan(app)
