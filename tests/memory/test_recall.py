from datetime import timedelta

import pytest

from mapchat.conversation.tokens import estimate_tokens
from mapchat.memory.contacts import without_contacts
from mapchat.memory.recall import MAX_RECALL_TOKENS, NoteStore
from mapchat.project.map_layer import ALL_FIELDS
from mapchat.project.privacy import Privacy
from support.data import WEST_TOWN, WHOLE_TOWN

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
    assert (recall.age, recall.summary) == ("3 days ago", "4 questions in all. The last analysis was: Oldest hospital.")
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
    assert "beds" not in next(notes.folder.rglob("*.json")).read_text().lower()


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


def test_each_analysis_is_a_whole_sentence_whose_plan_runs_in_another_conversation(end, notes, talk):
    talk.ask("roads", view=WEST_TOWN)
    talk.ask("hospitals")  # which the next question only adds to
    counts = [talk.ask(text).count for text in ("only with more than 100 beds", "how many of those have a helipad")]
    end("zoom to Northgate")
    helipads, large, plain = notes.recall(PROJECT, Privacy()).analyses
    assert plain.text == "Roads."
    assert ("hospitals" in large.text.lower(), "100" in large.text) == (True, True)
    assert helipads.text.endswith(". How many of those have a helipad?")
    assert [talk.ask(each.as_question, view=WHOLE_TOWN).count for each in (large, helipads)] == counts
    assert end(plain.as_question).analyses[0].text == plain.text


def test_nothing_in_a_note_is_cut(end):
    note = end("tell me about Northgate General", "list all the hospitals " + "please " * 60, "hospitals by type")
    assert "…" not in note.as_text()
    assert all(part.text.endswith((".", "?")) for part in (*note.facts, *note.analyses, *note.summary))


def test_a_plan_with_a_contact_is_not_kept_but_one_with_a_large_limit_is(end):
    note = end("from hospitals | filter PHONE = '(214) 590-0356'", "hospitals with fewer than 5000000 beds")
    assert ["5000000" in each.plan for each in note.analyses] == [True]


def test_an_analysis_loses_its_box_when_a_layer_becomes_private(end, notes, town):
    assert "box(" in end("roads").analyses[0].plan
    privacy = Privacy.of(town.with_layer(town.layer("hospitals").with_marks(frozenset({ALL_FIELDS}))))
    notes.forget_private(PROJECT, privacy)
    assert notes.recall(PROJECT, Privacy()).analyses[0].plan == "from roads in view"
