"""Plans and their text convert both ways, and no text gives anything but an answer or a placed error."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from mapchat.assistant.builtin import answer_plan
from mapchat.engine.export import result_layer
from mapchat.errors import QueryError
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.checking import check
from mapchat.plan.grammar import KEYWORDS
from mapchat.plan.parsing import parse
from mapchat.plan.printing import expression_text, plan_text
from support.random_plans.generator import random_plan
from support.random_plans.trees import AWKWARD, OF_A_WORLD, Trees
from support.random_plans.worlds import odd_snapshot, world

PLANS = int(os.environ.get("MAPCHAT_TEST_PLANS", 240))
_TOKEN = re.compile(r"'[^']*'|[\w.]+\(?|\s+|.")
_STRAYS = [*"()|,'\"`-*=.#%\\\n\0é", "1e999", "0", "-1", "1e300", "''", "km", "<=", "()", *KEYWORDS]


def test_a_tree_is_read_back_from_its_text():
    for seed in range(2 * PLANS):
        plan = Trees(seed, AWKWARD).plan()
        text = plan_text(plan)
        read = parse(text)
        assert read == plan, text
        assert plan_text(read) == text  # also tells true from 1, which are equal in Python


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a or b and not c = 1", "a or (b and (not (c = 1)))"),
        ("a - b - c * d / e", "(a - b) - ((c * d) / e)"),
        ("-a * b < -2 km", "((-a) * b) < (-2 km)"),
        ("a between 1 and b + 2 and c", "(a between 1 and (b + 2)) and c"),
        ("a NOT IN (1, 2) Or b Is Not Null", "(not (a in (1, 2))) or (not (b is null))"),
        ("a <> 2 Miles # a remark", "a != 2 mi"),
        ("`a b` == 'it''s'", """"a b" = 'it''s'"""),
        ("contains(a, 'x') and negative(2) < b", "a contains 'x' and -2 < b"),
    ],
)
def test_precedence_and_other_spellings(written, meant):
    assert parse(f"from t | filter {written}") == parse(f"from t\nfilter {meant}")


def test_only_the_brackets_that_matter_are_printed():
    (step,) = parse("from t | filter ((a - (b - c)) * (d * 2) > ((e)) or (f and g))").main.steps
    assert isinstance(step, n.Filter)
    assert expression_text(step.condition) == "(a - (b - c)) * (d * 2) > e or f and g"


def snapshot_for(seed):
    return world(seed % 6).snapshot if seed % 4 else odd_snapshot()


def mutated(seed):
    rng, tokens = Random(seed), _TOKEN.findall(random_plan(seed))
    for _ in range(rng.choice([1, 1, 2])):
        at = rng.choice([at for at, token in enumerate(tokens) if not token.isspace()])
        alike = [token for token in tokens if (token[0].isalnum(), token[-1] == "(") == _kind(tokens[at])]
        tokens[at : at + 1] = rng.choice(
            [[], [rng.choice(_STRAYS)], [tokens[at], rng.choice(_STRAYS)], *[[rng.choice(alike)]] * 5]
        )
    return "".join(tokens)


def _kind(token):
    return token[0].isalnum(), token[-1] == "("


def untyped(seed):
    return plan_text(Trees(seed, OF_A_WORLD).plan())


def barely_typed(seed):
    """Random steps, of which those stay that the checker lets through."""
    trees, catalogue = Trees(seed, OF_A_WORLD), Catalogue(snapshot_for(seed))
    pipeline = n.table(Random(seed).choice(OF_A_WORLD.tables))
    while len(pipeline.steps) < 3:
        with suppress(QueryError):
            longer = pipeline.then(trees.step(1 + seed % 2))
            check(n.Plan(longer), catalogue)
            pipeline = longer
    return plan_text(n.Plan(pipeline))


def outcome(text, snapshot):
    """Asserts that an error has its line, and that a whole answer can be given and exported."""
    try:
        printed = plan_text(parse(text))
        reply = answer_plan(text, snapshot, [])
    except QueryError as error:
        line = re.match(r"Line (\d+): \S", str(error))
        assert line, error
        assert 1 <= int(line[1]) <= text.count("\n") + 1
        return "error"
    assert plan_text(parse(printed)) == printed
    answer = reply.full_answer(snapshot)
    json.dumps(answer.model_dump(mode="json"), allow_nan=False)
    assert answer.text
    if reply.computed:
        assert parse(answer.plan) == parse(text)
        assert len(result_layer(reply.computed.result)) == reply.computed.result.frame.size
    return answer.status


@pytest.mark.parametrize(
    ("write", "count", "least_answered"),
    [
        (random_plan, PLANS // 8, 0.7),
        (mutated, PLANS // 2, 0.1),
        (untyped, PLANS, 0.1),
        (barely_typed, PLANS // 4, 0.5),
    ],
    ids=["well typed", "mutated", "untyped", "barely typed"],
)
def test_any_text_gives_a_whole_answer_or_an_error_with_its_line(write, count, least_answered):
    outcomes = Counter()
    for seed in range(count):
        try:
            outcomes[outcome(write(seed), snapshot_for(seed))] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}:\n{write(seed)}")
            raise
    assert outcomes["answered"] >= least_answered * count
