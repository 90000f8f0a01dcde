"""A follow-up to a declined question is not answered as if it were about an older answer."""

import pytest

from support.data import GENERAL, RIVERSIDE

LARGE = "hospitals with over 100 beds"


@pytest.mark.parametrize(
    "questions",
    [
        ["zorbly hospitals", "sort them by beds"],
        ["zorbly hospitals", "in Millbrook"],
        ["zorbly hospitals", "which ones"],
        ["zorbly hospitals", "how many are general?"],
        ["zorbly hospitals", "how many beds in total?"],
        ["which district is zorbly?", "how many hospitals does it have?"],
        [LARGE, "zorbly fire stations", "in Millbrook"],
    ],
)
def test_it_is_declined(talk, questions):
    assert [talk.ask(question) for question in questions][-1].status != "answered"


@pytest.mark.parametrize(
    ("declined", "question", "names"),
    [
        ("which of them have a zorb?", "which of them is the oldest?", [GENERAL]),
        ("which of them zorb in Millbrook?", "which of them are in Millbrook?", [RIVERSIDE]),
        ("zorbly fire stations", "which of those hospitals is the oldest?", [GENERAL]),
        ("which of them zorb in Millbrook?", "never mind, which of them is the oldest?", [GENERAL]),
    ],
)
def test_it_is_answered_if_nothing_is_left_hanging(talk, declined, question, names):
    talk.ask(LARGE)
    assert talk.ask(declined).status != "answered"
    assert talk.names(question) == names


@pytest.mark.parametrize("declined", ["zorbly fire stations", "which of them zorb in Millbrook?"])
def test_those_are_still_the_features_last_shown(talk, declined):
    talk.ask(LARGE)
    talk.ask(declined)
    answer = talk.ask("which of them is the oldest?")
    assert [each.label for each in answer.features] == [GENERAL]
    assert "is not applied" in answer.text
