"""Runs a plan in the engine and in the reference, and compares their whole tables."""

import math
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

import numpy as np
import pytest
import shapely

from mapchat.errors import MissingDataError, QueryError
from mapchat.plan import nodes as n
from mapchat.plan.parsing import parse
from support.plans import run
from support.random_plans.expressions import STATISTICS, WINDOWS
from support.random_plans.steps import Reference
from support.random_plans.values import Period, RefusedError, TooCloseError, error_of, seconds
from support.random_plans.worlds import TODAY


def compare(text, world):
    """Asserts that both agree. Gives "rows", "empty", "refused", or "too close" if no one answer is right."""
    plan = parse(text)
    reference = Reference(plan, world)
    plan = replace(plan, main=reference.written_out(plan.main))
    try:
        expected = reference.run(plan.main)
    except TooCloseError:
        return "too close"
    except RefusedError as refusal:
        with pytest.raises(QueryError, match=str(refusal)):
            run(text, world.snapshot, today=TODAY)
        return "refused"
    try:
        result = run(text, world.snapshot, today=TODAY)
    except MissingDataError:  # what was asked for has no value at all
        assert not any(value is not None for value in expected[expected.fields[-1]])
        return "refused"
    if result.lists_features and "@feature" not in expected.rows:  # a plain count, which lists what it counted
        assert [result.value] == expected[expected.fields[0]]
    else:
        _compare_tables(result.frame, expected, world, in_order=not _is_listed_by_distance(plan))
    _compare_outside_view(result, plan, world)
    return "rows" if len(expected) else "empty"


def _is_listed_by_distance(plan):
    """Features near one thing are listed nearest first, unless the plan orders them."""
    has_order = any(isinstance(step, n.Sort | n.Take | n.Summary) for step in plan.main.steps)
    words = {getattr(node, "function", getattr(node, "kind", None)) for node in n.walk(plan.main)}
    return not has_order and bool(words & {"within", "distance"})


def _compare_tables(frame, expected, world, *, in_order):
    if "@feature" in expected.rows:
        features = [
            (frame.features.layers[owner].id, int(row)) for owner, row in zip(*frame.features.split(), strict=True)
        ]
        if not in_order:
            frame = frame.take(np.array(sorted(range(frame.size), key=features.__getitem__), np.int64))
            features, expected = sorted(features), expected.sorted_by([expected["@feature"]], [False])
        assert features == expected["@feature"], f"features: {features}, and not {expected['@feature']}"
    assert frame.size == len(expected), f"{frame.size} rows, and not {len(expected)}"
    assert sorted(frame.schema.fields) == sorted(expected.fields), f"fields: {[*frame.schema.fields]}"
    for name in expected.fields:
        cells = frame.columns[name].cells()
        assert all(map(_is_same, cells, expected[name])), f"{name}: {cells}, and not {expected[name]}"
    for row, (shape, wanted) in enumerate(zip(frame.side.geometries(), expected["@shape"], strict=True)):
        assert _is_same_shape(shape, wanted, world.ground, expected.slack), f"row {row}: {shape}, and not {wanted}"


def _is_same(cell, value):
    if isinstance(value, Period):
        return cell == value.shown
    if isinstance(value, str):
        return str(cell) == value and cell is not None  # a code such as 40 may be shown as a number
    if not isinstance(value, float) or cell is None or isinstance(cell, bool):
        return cell is value
    if isinstance(cell, str):
        return abs(seconds(datetime.fromisoformat(cell)) - value) <= 0.51
    return math.isclose(cell, value, rel_tol=1e-11, abs_tol=2 * error_of(value))


def _is_same_shape(shape, wanted, ground, slack):
    if not shape or not wanted:
        return not shape and not wanted
    found, wanted = ground.flat(shape), ground.flat(wanted)
    margin = 1 + 2 * slack
    if shapely.get_dimensions(wanted) == 2:
        return (shapely.make_valid(found) ^ shapely.make_valid(wanted)).area <= margin * wanted.length
    return found.hausdorff_distance(wanted) <= margin * (10 if wanted.length else 1)


def _compare_outside_view(result, plan, world):
    """It must be given for a plan in which no row's fate depends on the others, and be right if it is given."""
    steps = [*takewhile(lambda step: not isinstance(step, n.Summary), plan.main.steps)]
    calls = [node for step in steps for node in n.walk(step) if isinstance(node, n.Call)]
    is_simple = not any(isinstance(step, n.Take | n.Union) for step in steps)
    is_simple &= not any(call.function in (*STATISTICS, *WINDOWS) for call in calls)
    has_view = bool(plan.main.source.scopes) and plan.main.source.origin.name != "orders"
    if result.outside_view is None:
        assert not (has_view and is_simple), "outsideView is missing"
        return
    try:
        outside = Reference(plan, world, outside=True).run(plan.main.upto(len(steps)))
    except (TooCloseError, RefusedError):
        return
    count = len(set(outside["@feature"]))
    assert has_view
    assert result.outside_view == count, f"outsideView: {result.outside_view}, and not {count}"
