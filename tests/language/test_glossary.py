"""Terms that the analyst defines, and words that are asked about."""

import re

import pytest

from mapchat.assistant.builtin import answer_builtin
from mapchat.project.file import open_project, save_project
from mapchat.project.project import Project
from mapchat.workspace.answer_commands import ApplyAnswer
from support.data import CLINIC, GENERAL, HOSPICE, RIVERSIDE


@pytest.mark.parametrize(
    ("definition", "question", "names"),
    [
        ("major means more than 100 beds", "major hospitals", [GENERAL, RIVERSIDE]),
        ("define remote as more than 1 km from a fire station", "which hospitals are not remote?", [GENERAL]),
        ("By care site I mean psychiatric or hospice hospitals.", "list the care sites", [CLINIC, HOSPICE]),
        ("a cot means beds", "hospital with the fewest cots", [CLINIC]),
    ],
)
def test_a_defined_term_works_as_its_meaning_does(talk, definition, question, names):
    assert talk.ask(definition).text.startswith("From now on")
    assert talk.names(question) == names


def test_terms_can_be_seen_and_forgotten(talk):
    talk.ask("major means more than 100 beds")
    listed = talk.ask("glossary")
    assert listed.text == "“major” means more than 100 beds."
    assert talk.ask(listed.choices[0].question).text == "“major” is forgotten."
    assert talk.ask("major hospitals").status != "answered"


def test_a_definition_that_cannot_be_read_is_not_kept(talk):
    assert talk.ask("major means a zorbly one").text.startswith("“major” is not defined yet.")
    assert talk.ask("glossary").text.startswith("No term")


def test_an_unsure_word_is_asked_about_once(talk):
    answer = talk.ask("which is the roomiest hospital?")
    assert answer.text.startswith("Does “roomiest” mean the most BEDS?")
    assert talk.names(answer.choices[0].question) == [GENERAL]
    assert talk.names("roomiest hospital in Millbrook") == [RIVERSIDE]


def test_the_project_keeps_a_term(town, tmp_path):
    project = Project()
    reply = answer_builtin("major means more than 100 beds", town, [], "")
    ApplyAnswer(town, None, [], reply.defined).apply(project)
    save_project(project, tmp_path / "p.mapchat")
    terms = open_project(tmp_path / "p.mapchat").preferences.glossary
    assert answer_builtin("how many major hospitals", town, [], "", terms).answer.value == 2


def test_a_decline_offers_the_nearest_question(talk):
    answer = talk.ask("zorbly hospitals with over 100 beds")
    assert answer.status == "missing_data"
    assert talk.names(answer.choices[0].question) == [GENERAL, RIVERSIDE]


def test_a_fragment_after_a_decline_is_declined_unless_it_changes_the_last_answer(talk):
    talk.ask("hospitals with over 100 beds")
    talk.ask("only the zorbly ones")
    assert talk.ask("and in Millbrook").status == "not_understood"
    assert talk.ask("make it 200 beds").text.endswith("What I could not answer just now is not applied.")


def test_debug_shows_the_rival_readings(talk):
    talk.ask("hospitals in Millbrook")
    assert re.search(
        r"the likeliest first:\n[ -]\d\.\d\d  from hospitals in view \| filter inside", talk.reply.debug_text()
    )
