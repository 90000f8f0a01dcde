"""Every row of the lifecycle table in docs/memory.md, and the Frisco conversation, in the window."""

import shutil
import threading
from datetime import timedelta

import pytest
from PySide6.QtCore import QPoint, Qt

from mapchat.assistant import conversation
from mapchat.geo.view import View
from support.data import SHARED, needs_shared


def session_files(data_dir):
    return list((data_dir / "sessions").glob("[!.]*"))


def reset(app, how, picks):
    if how == "Open Project":
        picks.append(app.project.path)
    buttons = {"Clear Memory": app.dock.clear_memory, "New Conversation": app.dock.new_conversation}
    if how in buttons:
        app.qtbot.mouseClick(buttons[how], Qt.MouseButton.LeftButton)
    else:
        app.window.commands[how].trigger()


RESETS = ["Clear Memory", "New Conversation", "New Project", "Close Project", "Open Project"]


@needs_shared
def test_frisco(start):
    app = start(*(SHARED / "data" / "texas" / f"{name}.geojson" for name in ("fire_stations", "hospitals", "cities")))
    app.look_at(View(-96.92, 33.08, -96.73, 33.23))
    app.click(app.dock.debug_toggle)
    question = "Get me fire stations in Frisco area from current map extent"
    assert app.ask(question).count == 8
    assert all("Frisco" in name for name in app.cards[-1].table.rows.listing.columns[0])
    assert app.dock.debug.isVisible()
    assert "fire_stations: 14 of 398 in view" in app.dock.debug.toPlainText()

    app.drag(QPoint(100, 300), QPoint(384, 225))
    panned = app.ask(question)
    assert (panned.count, panned.outside_view) == (4, 4)
    assert "4 more are outside the view" in app.cards[-1].text.text()

    app.window.close()
    app = start()
    assert app.questions() == [question, question]
    app.canvas.show_view(View(-98, 32, -97.5, 32.5))
    assert app.ask("any hospitals in the same area?").count == 4
    assert app.ask("How many of those stations are there?").count == 4


@pytest.mark.parametrize("project", ["app", "saved"])
def test_quitting_keeps_the_conversation(project, request, start):
    app = request.getfixturevalue(project)
    app.ask("hospitals in Northgate")
    session, layers = app.workspace.chat.session_id, [layer.name for layer in app.project.snapshot.layers]
    app.window.close()
    again = start()
    assert (again.questions(), again.workspace.chat.session_id) == (["hospitals in Northgate"], session)
    assert [layer.name for layer in again.project.snapshot.layers] == layers
    assert again.ask("how many of those").count == 2
    again.click(again.dock.debug_toggle)
    assert '"content": "hospitals in Northgate"' in again.dock.debug.toPlainText()


def test_the_first_start_shows_the_sample_and_resumes_it(start):
    app = start()
    assert app.ask("how many parks anywhere").count == len(app.project.snapshot.layer("parks").data)
    app.window.close()
    assert start().questions() == ["how many parks anywhere"]


@pytest.mark.parametrize("how", RESETS)
def test_a_reset_empties_the_dock_and_the_disk(saved, how, picks, data_dir):
    saved.ask("hospitals")
    session = saved.workspace.chat.session_id
    reset(saved, how, picks)
    saved.settle()
    assert (saved.questions(), session_files(data_dir)) == ([], [])
    assert saved.workspace.chat.session_id != session
    assert len(saved.canvas.picture.highlight) == 0
    assert saved.ask("how many of those").status == "needs_clarification"


@pytest.mark.parametrize("how", RESETS)
def test_a_reply_on_its_way_is_dropped(saved, how, picks, data_dir, monkeypatch, qtbot):
    """The reply is held just before it is stored, which is past the last point where it can be cancelled."""
    held, release, stored = threading.Event(), threading.Event(), []
    append = saved.workspace.store.append

    def late_append(*arguments):
        held.set()
        release.wait(30)
        stored.append(append(*arguments))

    monkeypatch.setattr(saved.workspace.store, "append", late_append)
    session = saved.workspace.chat.session_id
    saved.type_question("hospitals")
    qtbot.waitUntil(held.is_set, timeout=30_000)
    reset(saved, how, picks)
    qtbot.waitUntil(lambda: saved.workspace.chat.session_id != session, timeout=30_000)
    release.set()
    qtbot.waitUntil(lambda: stored == [None])
    saved.settle()
    assert (saved.questions(), session_files(data_dir), saved.dock.transcript.pending) == ([], [], None)


def test_stop_gives_the_question_back(app, monkeypatch):
    release = threading.Event()
    answer = conversation.answer_builtin
    monkeypatch.setattr(conversation, "answer_builtin", lambda *arguments: release.wait(30) and answer(*arguments))
    app.type_question("hospitals")
    app.click(app.dock.send)
    release.set()
    app.workspace.chat.answering.close()
    assert (app.questions(), app.dock.box.toPlainText()) == ([], "hospitals")


def test_expiry_while_the_window_is_open(start, town_files, clock, data_dir, monkeypatch, qtbot):
    monkeypatch.setenv("MAP_CHAT_SESSION_TTL_HOURS", "0.0001")
    app = start(*town_files)
    app.ask("hospitals")
    session = app.workspace.chat.session_id
    clock.now += timedelta(seconds=1)
    qtbot.waitUntil(lambda: not app.cards)
    assert (session_files(data_dir), app.workspace.chat.session_id != session) == ([], True)


def test_expiry_at_start(saved, start, clock, data_dir):
    saved.ask("hospitals")
    saved.window.close()
    clock.now += timedelta(hours=73)
    assert (start().questions(), session_files(data_dir)) == ([], [])


def test_the_dock_drops_pruned_turns(start, town_files, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_TURNS", "2")
    app = start(*town_files)
    for question in ("hospitals", "roads", "districts"):
        app.ask(question)
    assert app.questions() == ["roads", "districts"]


def test_save_as_moves_the_conversation(saved, picks, tmp_path, start):
    saved.ask("hospitals")
    old = saved.project.path
    picks.append(tmp_path / "new.mapchat")
    saved.command("Save As")
    assert saved.questions() == ["hospitals"]
    saved.window.close()
    assert (start(tmp_path / "new.mapchat").questions(), start(old).questions()) == (["hospitals"], [])


def test_a_copied_project_shares_no_memory(saved, start, tmp_path):
    saved.ask("hospitals")
    saved.window.close()
    assert start(shutil.copy(saved.project.path, tmp_path / "copy.mapchat")).questions() == []


def test_a_window_ends_only_the_session_that_it_holds(saved, start):
    saved.ask("hospitals")
    second = start(saved.project.path)
    second.ask("roads")
    assert second.questions() == ["roads"]
    second.command("Close Project")
    assert saved.questions() == ["hospitals"]


def test_a_damaged_session_is_set_aside_and_clear_memory_deletes_it(saved, start, data_dir):
    saved.ask("hospitals")
    saved.window.close()
    session_files(data_dir)[0].write_text("{")
    app = start()
    assert (app.questions(), "set aside" in app.notices()[0]) == ([], True)
    assert [path.suffix for path in session_files(data_dir)] == [".damaged"]
    app.click(app.dock.clear_memory)
    assert session_files(data_dir) == []


@pytest.mark.parametrize(("choice", "layers", "on_disk"), [("Cancel", 3, 4), ("Don't Save", 0, 4), ("Save", 0, 3)])
def test_unsaved_changes_are_asked_about(saved, choice, layers, on_disk):
    path = saved.project.path
    saved.ask("hospitals")
    saved.command("Remove")
    saved.will_press(choice)
    saved.command("Close Project")
    assert (len(saved.project.snapshot.layers), path.read_text().count('"source"')) == (layers, on_disk)
    assert saved.questions() == ["hospitals"] * (choice == "Cancel")


def test_a_project_that_cannot_be_opened_changes_nothing(saved, picks, tmp_path):
    saved.ask("hospitals")
    project = saved.project
    (tmp_path / "bad.mapchat").write_text("nonsense")
    picks.append(tmp_path / "bad.mapchat")
    saved.command("Open Project")
    assert "bad.mapchat is damaged" in saved.dismiss_message()
    assert (saved.project, saved.questions()) == (project, ["hospitals"])


def notes(data_dir):
    return list(data_dir.glob("recall/*/*"))


@pytest.mark.parametrize("how", [*RESETS[1:], "expiry"])
def test_an_ended_conversation_leaves_a_note_and_the_dock_says_so(saved, how, picks, data_dir, clock, start):
    path = saved.project.path
    saved.ask("total beds")
    if how == "expiry":
        clock.now += timedelta(hours=73)
        saved.workspace.chat.prune()
    else:
        reset(saved, how, picks)
    saved.settle()
    assert (len(notes(data_dir)), "A note on the conversation in town was kept" in saved.notices()[0]) == (1, True)
    saved.window.close()
    assert "have 590 beds in total" in start(path).ask("What did we do last time?").text


def test_notes_are_kept_by_quitting_not_moved_by_save_as_and_deleted_by_clear_memory(
    saved, picks, data_dir, start, tmp_path
):
    path = saved.project.path
    saved.ask("total beds")
    saved.click(saved.dock.new_conversation)
    picks.append(tmp_path / "new.mapchat")
    saved.command("Save As")
    assert saved.ask("What did we do last time?").text.startswith("Nothing is remembered")
    saved.window.close()
    app = start(path)
    assert len(notes(data_dir)) == 1
    app.ask("roads")
    app.will_press("Clear Memory")
    app.click(app.dock.clear_memory)
    assert notes(data_dir) == []


@pytest.mark.parametrize("project", ["app", "saved"])
def test_no_note_for_an_untitled_project_or_with_recall_off(project, request, data_dir, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_RECALL", str(project == "app"))
    app = request.getfixturevalue(project)
    app.ask("total beds")
    app.click(app.dock.new_conversation)
    assert notes(data_dir) == []
