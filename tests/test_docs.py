"""The examples in docs/questions.md, streets.md and plans.md, on the sample map."""

import re

import pytest

from mapchat.errors import QueryError
from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.grammar import USAGE
from mapchat.project.file import open_sample
from support.data import ROOT
from support.talk import Talk

EXAMPLES = re.findall(
    r"^\| (`.+`) \| (.+) \|$",
    "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("questions.md", "streets.md")),
    re.MULTILINE,
)
PLANS_PAGE = (ROOT / "docs" / "plans.md").read_text(encoding="utf-8")
PLANS = re.findall(r"```plan\n(.*?)```\n\n((?:> [^\n]*\n)+)", PLANS_PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def sample():
    return open_sample().snapshot


def test_there_are_examples():
    assert len(EXAMPLES) >= 40
    assert len(PLANS) == PLANS_PAGE.count("```plan") >= 15


@pytest.mark.parametrize(("questions", "expected"), EXAMPLES, ids=[questions for questions, _ in EXAMPLES])
def test_example(sample, store, questions, expected):
    """The second column is the last question's reading or, in italics, how its answer starts."""
    talk = Talk(sample, store)
    answer = [talk.ask(question, select={"parks": [0, 1]}) for question in re.findall(r"`(.+?)`", questions)][-1]
    if expected.startswith("*"):
        assert answer.text.startswith(expected.strip("*…"))
    else:
        assert (answer.status, answer.reading) == ("answered", expected)


@pytest.mark.parametrize(("plan", "expected"), PLANS, ids=[plan.splitlines()[-1] for plan, _ in PLANS])
def test_plan(sample, store, plan, expected):
    try:
        text = Talk(sample, store).run(plan).text
    except QueryError as error:
        text = str(error)
    assert text.startswith(" ".join(line.removeprefix("> ") for line in expected.splitlines()).removesuffix(" …"))


def test_every_step_and_function_is_in_the_manual():
    functions = [name for name, function in FUNCTIONS.items() if function.role != "operator"]
    assert [name for name in (*USAGE, *functions) if not re.search(rf"`{name}\b", PLANS_PAGE)] == []


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower(), (
                page.name,
                anchor,
            )
