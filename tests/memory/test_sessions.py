import json
import stat
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import shapely

from mapchat.conversation.turn import history_of
from mapchat.errors import NewerFormatError
from mapchat.memory.sessions import SessionStore
from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.talk import Talk


def questions(store, name="talk"):
    session = SessionStore(store.settings, store.clock).load(name)
    return [turn.question for turn in session.turns] if session else None


def test_only_the_latest_turns_are_kept(talk, store):
    store.settings = store.settings.model_copy(update={"max_turns": 2})
    for question in ("hospitals", "roads", "gibberish"):
        talk.ask(question)
    assert questions(store) == ["roads", "gibberish"]
    assert [message.role for message in history_of(store.load("talk").turns)] == ["user", "assistant"] * 2


def test_idle_time_counts_from_the_last_turn(talk, store, clock):
    for _ in range(2):
        talk.ask("hospitals")
        clock.now += timedelta(hours=71)
    assert len(questions(store)) == 2
    clock.now += timedelta(hours=2)
    assert store.sessions() == []
    assert not store.path("talk").exists()


@pytest.mark.parametrize("name", ["../../escape", "/etc/passwd", "CON", "a\0b", "", ".", "x" * 5000, "\ud800"])
def test_a_name_is_never_a_path(store, name):
    assert store.path(name).parent == store.folder
    assert store.path(name) != store.path(name.swapcase() + " ")
    assert not store.path(name).name.startswith(".")


def test_a_reply_after_a_reset_is_dropped(talk, store):
    talk.ask("hospitals")
    begun = store.begin("talk")
    store.delete("talk")
    assert store.append(begun, talk.reply.turn) is None
    store.begin("talk")
    assert store.append(begun, talk.reply.turn) is None
    assert questions(store) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: "[]",
        lambda text: text.replace('"status":"answered"', '"status":"system"'),
        lambda text: "[" * 100_000,
    ],
)
def test_a_damaged_file_is_set_aside(talk, store, damage):
    talk.ask("hospitals")
    path = store.path("talk")
    path.write_text(damaged := damage(path.read_text()))
    assert talk.ask("how many of those").status == "needs_clarification"
    assert "set aside" in store.take_notices()[0]
    assert [aside.read_text() for aside in store.folder.glob("*.damaged")] == [damaged]


def test_a_newer_file_is_refused_by_name_and_left(talk, store):
    talk.ask("hospitals")
    path = store.path("talk")
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"version": 99}))
    with pytest.raises(NewerFormatError, match=f"{path.name} has session format version 99"):
        talk.ask("hospitals")
    store.sessions()
    assert path.read_text() == newer


def test_only_the_owner_can_read_a_conversation(talk, store):
    talk.ask("hospitals")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (store.folder, store.path("talk"))] == [0o700, 0o600]


def test_those_is_every_row_of_a_large_result_in_a_small_file(store):
    layer = map_layer("sites", shapely.points(np.zeros((60_000, 2))), size=np.arange(60_000) % 7)
    talk = Talk(Snapshot((layer,)), store)
    talk.ask("sites with size over 0")
    assert store.path("talk").stat().st_size < 30_000
    assert talk.ask("how many of those have a size under 3").count == np.isin(np.arange(60_000) % 7, (1, 2)).sum()


def test_those_never_means_the_rows_of_a_changed_file(talk):
    talk.ask("hospitals")
    layer = talk.snapshot.layer("hospitals")
    talk.snapshot = talk.snapshot.with_layer(replace(layer, data=replace(layer.data, fingerprint="changed")))
    answer = talk.ask("how many of those")
    assert (answer.status, "has been changed" in answer.text) == ("missing_data", True)
