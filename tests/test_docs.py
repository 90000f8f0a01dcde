"""The examples in docs/questions.md, on the sample map."""

import re

import pytest

from mapchat.project.file import open_sample
from support.data import ROOT
from support.talk import Talk

EXAMPLES = re.findall(
    r"^\| (`.+`) \| (.+) \|$", (ROOT / "docs" / "questions.md").read_text(encoding="utf-8"), re.MULTILINE
)


@pytest.fixture(scope="module")
def sample():
    return open_sample().snapshot


def test_there_are_examples():
    assert len(EXAMPLES) >= 40


@pytest.mark.parametrize(("questions", "expected"), EXAMPLES, ids=[questions for questions, _ in EXAMPLES])
def test_example(sample, store, questions, expected):
    """The second column is the last question's reading or, in italics, how its answer starts."""
    talk = Talk(sample, store)
    answer = [talk.ask(question, select={"parks": [0, 1]}) for question in re.findall(r"`(.+?)`", questions)][-1]
    if expected.startswith("*"):
        assert answer.text.startswith(expected.strip("*…"))
    else:
        assert (answer.status, answer.reading) == ("answered", expected)


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower(), (
                page.name,
                anchor,
            )
