"""The conversation with its work in the background. The test decides when each outcome is delivered."""

import threading
from datetime import timedelta

import pytest

from mapchat import storage
from mapchat.errors import InputError
from mapchat.memory import sessions
from mapchat.project.project import Project
from mapchat.workspace.commands import MarkPrivate, SetView
from mapchat.workspace.events import Answered, ConversationChanged, Event, Notice, QuestionFailed
from support.data import WEST_TOWN

RESETS = {
    "new conversation": lambda workspace: workspace.chat.new_conversation(),
    "clear memory": lambda workspace: workspace.chat.clear_memory(),
    "new project": lambda workspace: workspace.switch_to(Project()),
}


def shown(workspace):
    return [turn.question for turn in workspace.chat.turns]


def stored(store):
    return [turn.question for session in store.sessions() for turn in session.turns]


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


def test_events_arrive_on_the_owners_thread(workspace, mail):
    threads = set()
    workspace.events.subscribe(Event, lambda event: threads.add(threading.current_thread()))
    mail.ask("hospitals")
    workspace.chat.new_conversation()
    mail.deliver_all()
    assert threads == {threading.current_thread()}


def test_a_question_is_about_the_map_as_it_was_when_asked(workspace, mail, sessions_lock):
    sessions_lock.take()
    workspace.chat.ask("hospitals")
    workspace.do(SetView(WEST_TOWN))
    with pytest.raises(InputError, match="Another question"):
        workspace.chat.ask("roads")
    sessions_lock.release()
    mail.deliver_all()
    assert [turn.answer.count for turn in workspace.chat.turns] == [4]


@pytest.mark.parametrize("how", RESETS)
def test_a_reset_shows_at_once_and_no_old_turn_comes_back(workspace, mail, sessions_lock, store, how):
    mail.ask("hospitals")
    seen = []
    workspace.events.watch(lambda: seen.append(shown(workspace)), ConversationChanged)
    sessions_lock.take()
    workspace.chat.refresh()  # it will read the old turn
    RESETS[how](workspace)
    assert (seen, len(workspace.project.highlight)) == ([[]], 0)
    workspace.chat.ask("help")
    sessions_lock.release()
    mail.deliver_all()
    assert (seen, stored(store)) == ([[], ["help"]], ["help"])


@pytest.mark.parametrize("how", RESETS)
@pytest.mark.parametrize("steps", range(3), ids=["begun", "answering", "stored"])
def test_no_answer_lands_in_a_cleared_conversation(workspace, mail, events, store, how, steps):
    workspace.chat.ask("select the hospitals")
    for _ in range(steps):
        mail.deliver_one()
    RESETS[how](workspace)
    mail.deliver_all()
    workspace.close()
    assert (shown(workspace), stored(store), of_kind(events, Answered)) == ([], [], [])
    assert len(workspace.snapshot.selection) == 0


def test_a_question_stopped_while_its_turn_waits_for_the_lock_is_not_stored(
    workspace, mail, sessions_lock, store, monkeypatch
):
    waiting = threading.Event()
    workspace.chat.ask("hospitals")
    workspace.chat.storing.wait_for(sessions_lock.take)
    monkeypatch.setattr(sessions, "locked", lambda *arguments: waiting.set() or storage.locked(*arguments))
    mail.deliver_one()
    assert waiting.wait(60)
    workspace.chat.stop()
    sessions_lock.release()
    workspace.close()
    assert stored(store) == []


def test_a_question_is_given_back_if_its_session_is_cleared_from_elsewhere(workspace, mail, events, store):
    workspace.chat.ask("hospitals")
    workspace.chat.storing.wait_for(lambda: store.delete(workspace.chat.session_id))
    mail.deliver_all()
    [failed] = of_kind(events, QuestionFailed)
    assert (failed.text, "cleared from elsewhere" in failed.reason, shown(workspace)) == ("hospitals", True, [])


def test_a_question_after_expiry_begins_the_next_conversation_and_says_so(workspace, mail, events, clock):
    mail.ask("hospitals")
    clock.now += timedelta(hours=73)
    mail.ask("roads")
    assert (shown(workspace), "idle for longer" in events[-1].text) == (["roads"], True)


def test_closing_finishes_what_was_queued(workspace, mail, sessions_lock, store, tmp_path):
    mail.ask("hospitals")
    sessions_lock.take()
    workspace.save(tmp_path / "other.mapchat")
    workspace.chat.approve("Be brief.")
    sessions_lock.release()
    workspace.close()
    assert [session.project for session in store.sessions()] == [workspace.project.key]
    assert (store.settings.folders.data / "approvals.json").exists()


def test_a_lock_that_is_never_freed_is_awaited_once_and_loses_no_turn(
    workspace, mail, events, sessions_lock, store, monkeypatch
):
    waits = []
    monkeypatch.setattr(sessions, "locked", lambda folder, wait: waits.append(wait) or storage.locked(folder, 0))
    sessions_lock.take()
    mail.ask("hospitals")
    assert ["could not be saved" in notice.text for notice in of_kind(events, Notice)] == [True]
    mail.ask("how many of those")
    workspace.close()
    assert (waits.count(storage.LOCK_TIMEOUT_S), len(waits) > 4) == (1, True)
    sessions_lock.release()
    assert stored(store) == ["hospitals", "how many of those"]


def test_a_note_that_waits_for_the_lock_still_leaves_out_what_is_private(workspace, mail, sessions_lock, tmp_path):
    mail.ask("roads")
    mail.ask("total beds")
    key = workspace.project.key
    workspace.do(MarkPrivate("hospitals", frozenset({"BEDS"})))
    sessions_lock.take()
    workspace.chat.new_conversation()
    workspace.save(tmp_path / "other.mapchat")
    sessions_lock.release()
    mail.deliver_all()
    [note] = workspace.stores.notes.notes(key)
    assert ("Long Road" in note.as_text(), "590" in note.as_text()) == (True, False)


def test_marking_a_field_private_removes_it_from_the_notes(workspace):
    workspace.chat.ask("total beds")
    workspace.chat.new_conversation()
    notes, key = workspace.stores.notes, workspace.project.key
    assert "590" in notes.notes(key)[0].as_text()
    workspace.do(MarkPrivate("hospitals", frozenset({"BEDS"})))
    assert "590" not in notes.notes(key)[0].as_text()


def test_the_first_one_is_the_top_row_of_a_card_that_follows_its_chart(workspace, mail):
    for sign in "+-":
        mail.ask(f"from hospitals | derive beds = 1000 {sign} BEDS")
        top = workspace.chat.turns[-1].chart.labels[0]
        mail.ask("the first one")
        assert workspace.chat.turns[-1].result[0].labels == [top]
