"""The figures beside an answer: what the view's edge, or a place's, leaves out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from mapchat.engine import spatial
from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import ResultColumn, nearness, shown_columns, with_distinct_titles
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame, stacked
from mapchat.engine.measures import share_left
from mapchat.engine.result import Result
from mapchat.engine.served import served_layer
from mapchat.engine.steps.rows import spanning
from mapchat.engine.vectors import Vector, decoded
from mapchat.errors import QueryError
from mapchat.geo.shapes import Kind
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.limits import LARGE_TABLE
from mapchat.plan.schema import Schema
from mapchat.plan.subject import Subject, before_summary, is_count, summaries
from mapchat.project.features import MAX_LISTED

_PICKS_ROWS = (n.Filter, n.Named, n.Rows, n.Union, n.Clip, n.Erase, n.Intersect)
_MOST_TESTED_AGAIN = 50_000  # features, for the whole that an answer is a part of


def add_to(result: Result, members: Frame, context: Context) -> None:
    """`members` are the rows before any summary."""
    rows = before_summary(result.plan)
    if result.lists_features:
        result.mostly_outside = _count_mostly_outside(Subject.of(rows), members, context)
    if not _depends_on_view_alone(rows):
        return
    if _scans_a_large_table(rows, context):
        result.outside_uncounted = True
        return
    with suppress(QueryError):  # too much to work out for the whole layer; the answer itself stands
        result.outside_view = context.run(_picking_steps(rows), replace(context, scope="outside")).once_each().total
        if (result.outside_view or result.caveats.clipped) and not is_count(result.plan):
            _add_whole_figures(result, replace(context, scope="everywhere"))


def whole_of(result: Result, scene: n.Pipeline, *, total: bool, everywhere: bool) -> float | None:
    """The number of features in the `scene`, or else the result's one `total` over them.

    The scene has the result's source and only some of its conditions. None if it would take long.
    `everywhere` lifts the view.
    """
    is_spatial = any(isinstance(node, n.Pipeline) for step in scene.steps for node in n.walk(step))
    if is_spatial and sum(len(layer.data) for layer in scene.source.schema.layers) > _MOST_TESTED_AGAIN:
        return None
    if (everywhere or scene.source.viewed is None) and _scans_a_large_table(scene, result.context):
        return None
    context = replace(result.context, caveats=Caveats(), scope="everywhere" if everywhere else "view")
    with suppress(QueryError):
        if not total:
            return context.run(scene, context).total
        summed = scene.then(*summaries(result.plan))
        return float(np.nan_to_num(shown_columns(summed, context.run(summed, context))[0].values.numbers()[0]))
    return None


def _scans_a_large_table(table: n.Pipeline, context: Context) -> bool:
    """Whether a server would have to read millions of rows to run it without the view."""
    layer = served_layer(table)
    if layer is None or len(layer.data) <= LARGE_TABLE:
        return False
    from mapchat.engine.postgis.narrowing import expected_near

    limits = [[(place, 0.0) for place in options] for options in Subject.of(table).places]
    limits += [[(test.table, test.metres)] for test in nearness(table) if not (test.beyond or test.distance.by)]
    with suppress(QueryError):
        sizes = (sum(expected_near(layer, context.table(each).side, metres) for each, metres in one) for one in limits)
        return all(size > LARGE_TABLE / 2 for size in sizes)
    return True


def _depends_on_view_alone(table: n.Pipeline) -> bool:
    """Whether each feature would match, or not, whatever else is in view."""
    source = table.source
    if source.viewed is None or len(source.scopes) > 1 or source.origin.name in n.BUILT_IN_TABLES:
        return False
    unions = (step.table for step in table.steps if isinstance(step, n.Union))
    steps = _picking_steps(table).steps
    has_takes = any(isinstance(step, n.Take) and (step.count or step.skip) for step in table.steps)
    is_row_by_row = not has_takes and not any(map(spanning, steps))
    return source.schema.shape is not None and is_row_by_row and all(map(_depends_on_view_alone, unions))


def _picking_steps(table: n.Pipeline) -> n.Pipeline:
    """Without the last steps, if those keep every feature."""
    subject = Subject.of(table)
    picks = [
        at
        for at, step in enumerate(table.steps, 1)
        if isinstance(step, _PICKS_ROWS) and not (isinstance(step, n.Clip) and subject.implies(step))
    ]
    return table.upto(max(picks, default=0))


def _add_whole_figures(result: Result, context: Context) -> None:
    plan = result.plan
    match summaries(plan):
        case [n.Aggregate()] if Subject.of(plan).place_names and result.frame.size == 1:
            whole = context.run(plan, context)
            result.everywhere = shown_columns(plan, whole) if whole.size == 1 else []
        case [n.GroupInside() as step] if "label" in plan.schema.keys:
            grouped = plan.upto(len(before_summary(plan).steps) + 1)
            added = _of_whole_polygons(result, step, context.run(grouped, context))
            result.columns = with_distinct_titles([*result.columns, *added])


def _of_whole_polygons(result: Result, step: n.GroupInside, cut: Frame) -> Iterator[ResultColumn]:
    """`cut` has the figures of the polygons that the view cuts. For the others, what is in view is the whole."""
    labels = [decoded(column.read("key")) for column in (result.columns[0].values, cut.columns["label"])]
    places = np.asarray(pc.index_in(labels[0], labels[1]).fill_null(-1), np.int64)
    for column in result.columns if result.columns[0].role == "key" and places.max(initial=-1) >= 0 else ():
        item = next((item for item in step.figures if item.value is column.value), None)
        if item and not _depends_on_other_groups(item.value):
            both = Vector.stacked([column.values, cut.columns[str(item.name)]])
            whole = both.take(np.where(places < 0, np.arange(len(places)), places + len(places)))
            title = f"{column.title}, whole polygon" if len(step.figures) > 1 else "Whole polygon"
            yield replace(column, title=title, role="condition", values=whole)


def _depends_on_other_groups(figure: n.Expression) -> bool:
    return any(FUNCTIONS[call.function].role == "window" for call in spanning(figure))


def _count_mostly_outside(subject: Subject, frame: Frame, context: Context) -> int:
    """Only for a list of polygons that is short enough to be shown."""
    if not (subject.places and 0 < frame.total <= MAX_LISTED) or frame.reshaped or frame.schema.shape != Kind.POLYGON:
        return 0
    whole = part = frame.once_each().side
    for options in subject.places:
        region = stacked([context.table(table) for table in options], Schema(shape=Kind.POLYGON))
        if not np.any(region.side.kinds == Kind.POLYGON):
            return 0
        part = spatial.Side.whole(spatial.clipped(part, region.side))
    return int(np.sum((share_left(part, whole) < 0.5) & (whole.kinds == Kind.POLYGON)))
