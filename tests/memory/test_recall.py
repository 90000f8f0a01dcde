from datetime import timedelta

import pytest

from mapchat.conversation.tokens import estimate_tokens
from mapchat.memory.notes import without_contacts
from mapchat.memory.recall import MAX_RECALL_TOKENS, NoteStore
from mapchat.project.privacy import Privacy

PROJECT = "abc123"


@pytest.fixture
def notes(data_dir, clock):
    return NoteStore(data_dir, clock)


@pytest.fixture
def end(talk, store, notes, clock):
    def end(*questions):
        clock.now += timedelta(minutes=1)
        for question in questions:
            talk.ask(question)
        return notes.add(store.delete("talk").model_copy(update={"project": PROJECT, "project_saved": True}), Privacy())

    return end


def test_the_last_three_notes_are_merged_without_repeats(end, notes, clock):
    end("longest road")
    end("hospitals", "districts")
    end("hospitals", "total beds", "gibberish")
    end("hospitals", "fire stations", "fire stations in Northgate", "oldest hospital")
    clock.now += timedelta(days=3)
    recall = notes.recall(PROJECT, Privacy())
    assert (recall.age, recall.summary) == ("3 days ago", "4 questions in all. The last was: oldest hospital")
    assert (len(recall.facts), len(set(recall.facts)), len(list(notes.folder.rglob("*.json")))) == (5, 5, 3)
    assert recall.topics == ["hospitals", "OPENED", "fire_stations", "Northgate", "BEDS", "districts"]
    assert estimate_tokens(recall.text) <= MAX_RECALL_TOKENS


def test_notes_last_ninety_days(end, notes, clock):
    end("hospitals")
    clock.now += timedelta(days=91)
    assert (notes.recall(PROJECT, Privacy()), list(notes.folder.rglob("*.json"))) == (None, [])


def test_a_damaged_note_is_skipped(end, notes):
    end("roads")
    (notes.folder / PROJECT / f"{end('hospitals').id}.json").write_text("{")
    assert notes.recall(PROJECT, Privacy()).topics == ["roads"]


def test_a_field_that_becomes_private_leaves_the_notes(end, notes, town):
    end("total beds", "roads")
    privacy = Privacy.of(town.with_layer(town.layer("hospitals").with_marks(frozenset({"BEDS"}))))
    assert "590" in notes.recall(PROJECT, Privacy()).text
    assert "590" not in notes.recall(PROJECT, privacy).text
    notes.forget_private(PROJECT, privacy)
    assert "total BEDS" not in next(notes.folder.rglob("*.json")).read_text()


def test_notes_hold_no_contacts(end):
    assert "is [phone]" in end("phone of Riverside Hospital").facts[0].text


@pytest.mark.parametrize(
    "contact", ["(214) 590-0356", "+358 9 1234567", "384-4000", "312.744.8250", "020 7946 0000", "a.b+c@example.org"]
)
def test_contacts_are_removed(contact):
    assert without_contacts(f"is {contact}.") in ("is [phone].", "is [e-mail].")


@pytest.mark.parametrize("text", ["1,234,567 people", "on 2024-03-01", "at 33.1512345, -96.8212345", "8 of 398"])
def test_figures_are_kept(text):
    assert without_contacts(text) == text
