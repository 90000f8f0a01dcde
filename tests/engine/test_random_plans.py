"""Random plans give the tables that a slow reference does. `MAPCHAT_TEST_PLANS=5000` tries more of them."""

import os
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest

from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.parsing import parse
from support.random_plans.comparing import compare
from support.random_plans.expressions import STATISTICS
from support.random_plans.generator import random_plan
from support.random_plans.worlds import world

SEEDS = range(int(os.environ.get("MAPCHAT_TEST_PLANS", 400)))
WORLDS = 30
STEPS = (
    *("Let", "Filter", "Named", "Derive", "Select", "Sort", "Take", "Union", "Aggregate", "Group", "Distinct"),
    *("GroupInside", "Join", "Nearest", "Locate", "Intersect", "Buffer", "Clip", "Erase", "Centre", "Dissolve", "Bins"),
)
USES = (
    *("take with ties", "take after", "take per", "several keys", "condition on groups", "nearest N", "join each"),
    *("sub-plan as a value", "has none", "statistic per", "related clipped", "group inside clipped"),
    *(f"related {kind}" for kind in ("inside", "within", "bordering", "matching", "containing", "crossing")),
    *(f"{name} where" for name in STATISTICS),
)
NOT_DRAWN = {"separation", "longitude", "east", "west", "north_of", "south_of", "east_of", "west_of"}


@cache
def outcome(seed):
    try:
        return compare(random_plan(seed), world(seed % WORLDS))
    except Exception as error:
        error.add_note(f"In world {seed % WORLDS}:\n{random_plan(seed)}")
        raise


@pytest.mark.parametrize("start", SEEDS[::50])
def test_random_plans_give_the_tables_of_the_reference(start):
    outcomes = Counter(map(outcome, SEEDS[start : start + 50]))
    assert outcomes["rows"] > outcomes.total() / 2


def test_the_plans_that_gave_rows_use_the_whole_language():
    used = {use for seed in SEEDS if outcome(seed) == "rows" for use in uses(parse(random_plan(seed)))}
    assert {*STEPS, *USES, *FUNCTIONS} - NOT_DRAWN - used == set()


def uses(plan):
    for node in n.walk(plan):
        yield getattr(node, "function", None) or (node.name if isinstance(node, n.Name) else type(node).__name__)
        match node:
            case n.Take(_, skip, ties, per):
                yield from ("take after" * bool(skip), "take with ties" * ties, "take per" * bool(per))
            case n.Group((_, _)):
                yield "several keys"
            case n.GroupInside(clipped=True):
                yield "group inside clipped"
            case n.Nearest(count=2 | 3):
                yield "nearest N"
            case n.Join(each=True):
                yield "join each"
            case n.Related(kind=kind, clipped=clipped):
                yield f"related {'clipped' if clipped else kind}"
            case n.Pipeline(steps=steps):
                kinds = [type(step) for step in steps]
                yield "condition on groups" * ((n.Group, n.Filter) in pairwise(kinds))
            case n.Call("not", (n.Call("any"),)):
                yield "has none"
            case n.Call(function, arguments, where, per) if function in STATISTICS:
                yield from (f"{function} where" * bool(where), "statistic per" * bool(per))
            case n.Call(function, arguments) if FUNCTIONS[function].role == "operator":
                yield "sub-plan as a value" * any(isinstance(each, n.Pipeline) for each in arguments)
