"""Runs a plan, and reports on its table."""

from dataclasses import replace

import numpy as np

from mapchat.engine import headline, queries, surroundings
from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import distances, feature_columns, nearness, shown_columns, with_distinct_titles
from mapchat.engine.context import Context
from mapchat.engine.database import Statement
from mapchat.engine.evaluation import Evaluator, inputs_of
from mapchat.engine.frame import Frame
from mapchat.engine.result import Result
from mapchat.engine.served import served_layer
from mapchat.engine.steps import run, trace
from mapchat.engine.steps.summaries import statistics_of
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.checking import check
from mapchat.plan.functions import is_call
from mapchat.plan.subject import Subject, before_summary, is_count
from mapchat.project.features import MAX_LISTED, FeatureSet


def run_plan(plan: n.Plan, catalogue: Catalogue) -> Result:
    """Raises QueryError, or its MissingDataError, rather than answer something else."""
    return _run_checked(check(plan, catalogue), catalogue)


def warm_up() -> None:
    """Connects to DuckDB and loads its dialect, which the first plan would otherwise wait for."""
    queries.aggregate(0, [], [])
    Statement(0).parameter("", "text")


def _run_checked(plan: n.Pipeline, catalogue: Catalogue) -> Result:
    context, rows = Context(catalogue, run), before_summary(plan)
    for source in (node for node in n.walk(plan) if isinstance(node, n.Source)):
        for layer in source.schema.layers:
            layer.data.forget()
    frames = trace(plan, context)
    quietly = replace(context, caveats=Caveats())  # for the figures beside the answer
    lists = frames[-1].features is not None or is_count(plan)
    members = _nearest_first(rows, frames[0], quietly) if lists else frames[0]
    found = members.once_each().features
    result = Result(plan, context, found.as_set() if found else FeatureSet(), members if lists else frames[-1])
    result.features.unlisted = members.unlisted
    result.count = result.features.total if found else None
    first = result.frame.first(MAX_LISTED)
    result.columns = (
        feature_columns(rows, first, quietly) if lists else with_distinct_titles(shown_columns(plan, first))
    )
    result.distances = _distances(result, members, quietly)
    headline.add_to(result, members)
    surroundings.add_to(result, members, quietly)
    return result


def _nearest_first(table: n.Pipeline, frame: Frame, context: Context) -> Frame:
    """For features near one thing. A list too long to show whole is not all measured, and keeps the file's order."""
    tests, has_order = nearness(table), bool({"answer", "selection"} & {*Subject.of(table).scopes})
    has_order |= frame.reshaped or any(isinstance(step, n.Sort | n.Take) for step in table.steps)
    if has_order or len(tests) != 1 or tests[0].beyond or not 1 < frame.total <= MAX_LISTED:
        return frame
    return frame.take(np.argsort(distances(tests[0], frame, context).numbers(), kind="stable"))


def _distances(result: Result, members: Frame, context: Context) -> list[float]:
    """The distance that the plan asks for, ranks by or limits, for each of the first features."""
    first = members.first(MAX_LISTED)
    if first.features is None:
        return []
    if result.lists_features:
        columns = sorted(result.columns, key=lambda column: column.role != "asked")
        found = [column.values for column in columns if column.is_distance and column.role != "condition"]
    else:
        summary = result.plan.steps[len(before_summary(result.plan).steps)]
        nodes = [*n.walk(summary, into_tables=False), *(key.value for key, _ in first.ranking)]
        if served_layer(result.plan) and isinstance(summary, n.Aggregate | n.Group | n.Distinct):
            for node in _inputs_of_summary(summary):  # a server keeps only their statistic
                if is_call(node, "distance"):
                    Evaluator(first, context).vector(node)
        found = [first.known[id(node)] for node in nodes if is_call(node, "distance") and id(node) in first.known]
        if (
            not found
            and len(tests := nearness(before_summary(result.plan))) == 1
            and (first.uncut or not first.reshaped)
        ):
            found = [distances(tests[0], replace(first, geometry=first.uncut or first.geometry), context)]
    once_each = np.sort(np.unique(first.features.numbers, return_index=True)[1])
    is_timed = any(isinstance(node, n.Travel) and node.timed for node in n.walk(result.plan, into_tables=False))
    return list(found[0].numbers()[once_each].tolist()) if found and not is_timed else []


def _inputs_of_summary(summary: n.Aggregate | n.Group | n.Distinct) -> list[n.Expression]:
    """What it evaluates apart for each member."""
    keys = (summary.key,) if isinstance(summary, n.Distinct) else getattr(summary, "keys", ())
    read = [each for call in statistics_of(summary.figures) for each in (*call.arguments, call.where) if each]
    return [part for node in (*(key.value for key in keys), *read) for part in inputs_of(node)]
