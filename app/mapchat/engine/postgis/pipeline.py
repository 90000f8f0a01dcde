"""Sends the first steps of a pipeline to the server of its layer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from functools import partial

import numpy as np

from mapchat.engine import spatial
from mapchat.engine.caveats import Caveats
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame
from mapchat.engine.postgis import narrowing
from mapchat.engine.postgis.aggregates import grouped, paired
from mapchat.engine.postgis.expressions import node_of, sql_of
from mapchat.engine.postgis.replaying import after_steps, deferred
from mapchat.engine.postgis.selection import Selection, stages
from mapchat.engine.sql import ordinal
from mapchat.engine.steps.rows import with_columns
from mapchat.engine.steps.summaries import Zones, statistics_of, with_figures
from mapchat.engine.vectors import Vector
from mapchat.geo.arrays import Ints
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.limits import LARGE_TABLE
from mapchat.plan.reading import column_title
from mapchat.services.postgis.layer import MOST_ROWS
from mapchat.services.postgis.statements import packed_keys, unpacked_keys
from mapchat.services.postgis.values import NotOnServerError
from mapchat.services.postgres import StatementError

Begun = tuple[Frame, int, list[Frame]]
_PICKS = (n.Filter, n.Named, n.Rows)
_SPARE_ROWS = 16  # beyond a ranking's last, in case the server's figures differ from ours in their last digit


def begin(pipeline: n.Pipeline, context: Context) -> Begun:
    """The table after the steps that the server ran, their number, and the rows that reached any summary among them.

    It tries to send as far as a summary or a ranking, then the steps that pick rows, and last only the source.
    """
    for attempt in (_whole, _picked, partial(_picked, parses_text=False)):
        with suppress(NotOnServerError, StatementError), _undone_on_failure(context.caveats):
            return attempt(pipeline, context)
    return grouped(Selection.of(pipeline, context)).members, 0, []


@contextmanager
def _undone_on_failure(caveats: Caveats) -> Iterator[None]:
    before = replace(caveats, unusable=Counter(caveats.unusable), joins=list(caveats.joins))
    try:
        yield
    except Exception:
        for each in fields(before):
            setattr(caveats, each.name, getattr(before, each.name))
        raise


def _picked(pipeline: n.Pipeline, context: Context, *, parses_text: bool = True) -> Begun:
    selection, done = Selection.of(pipeline, context), 0
    selection.expressions = replace(selection.expressions, parses_text=parses_text)
    with suppress(NotOnServerError):
        for steps in stages(pipeline.steps):
            if not isinstance(steps[0], _PICKS):
                break
            with _undone_on_failure(context.caveats):
                selection.add(steps)
            done += len(steps)
    schema = selection.schema
    with suppress(NotOnServerError):  # later filters run here, but on no more rows than they have to
        for steps in stages(pipeline.steps[done:]):
            if isinstance(steps[0], n.Filter):
                selection.narrow(steps)
                break
            if not _only_computes(steps[0]):
                break
            selection.add(steps)
    return replace(grouped(selection).members, schema=schema), done, []


def _only_computes(step: n.Step) -> bool:
    """Whether it makes columns, with nothing to note of the rows that it made them for."""
    return isinstance(step, n.Derive) and not any(isinstance(node, n.Pipeline) for node in n.walk(step))


def _whole(pipeline: n.Pipeline, context: Context) -> Begun:
    steps = pipeline.steps
    at = next((at for at, step in enumerate(steps) if isinstance(step, n.Summary | n.Sort)), len(steps))
    last, take = (*steps[at : at + 2], None, None)[:2]
    is_top = isinstance(last, n.Sort) and isinstance(take, n.Take) and take.count and not take.per
    if not (is_top or isinstance(last, n.Aggregate | n.Group | n.Distinct | n.GroupInside)):
        raise NotOnServerError
    selection = Selection.of(pipeline, context)
    for stage in stages(steps[:at]):
        selection.add(stage)
    made = [step for step in steps[:at] if not isinstance(step, (*_PICKS, n.Show))]
    if any(
        related_of(node) for step in made if not isinstance(step, n.Join) for node in n.walk(step, into_tables=False)
    ):
        raise NotOnServerError  # a statistic of related rows has notes of its own, even if nothing reads it
    if isinstance(last, n.Sort) and isinstance(take, n.Take):
        return after_steps(selection.frame(_leaders(selection, last, take)), made, pipeline.source, context), at, []
    if isinstance(last, n.GroupInside):
        members, frame = _group_inside(selection, last)
    else:
        assert isinstance(last, n.Aggregate | n.Group | n.Distinct)
        members, frame = _summarised(selection, last, made, pipeline.source)
    return replace(frame, schema=last.schema), at + 1, [deferred(members, made, pipeline.source, context)]


def _summarised(
    selection: Selection, step: n.Aggregate | n.Group | n.Distinct, made: Sequence[n.Step], source: n.Source
) -> tuple[Frame, Frame]:
    """The members, and the table of their groups."""
    keys = (step.key,) if isinstance(step, n.Distinct) else step.keys if isinstance(step, n.Group) else ()
    if keys and (selection.order is not None or selection.expressions.clipped):
        raise NotOnServerError  # a group is named as its first row has it, which the server would not know
    calls, context = statistics_of(step.figures), selection.context
    found = grouped(selection, [item.value for item in keys], calls)
    known = dict(zip(map(id, calls), found.statistics, strict=True)) | {id(step): Vector.of(found.sizes)}
    groups = Frame(len(found.sizes), step.schema, known=known)
    if isinstance(step, n.Aggregate):
        return found.members, with_columns(groups, step.figures, context)
    firsts = Evaluator(
        after_steps(selection.frame(found.first), made, source, context), replace(context, caveats=Caveats())
    )
    columns = {str(item.name): firsts.vector(item.value) for item in keys}
    if any(len(column) != groups.size for column in columns.values()):  # a first row has just been deleted
        raise NotOnServerError
    return found.members, with_figures(replace(groups, columns=columns), step.figures, context)


def _group_inside(selection: Selection, step: n.GroupInside) -> tuple[Frame, Frame]:
    context, calls = selection.context, statistics_of(step.figures)
    if step.clipped or len(selection.own_rows(selection.other(step.polygons))):
        raise NotOnServerError
    zones, members = Zones.of(step, context), grouped(selection).members
    names, groups = np.unique(zones.names, return_inverse=True)
    outlines = spatial.Side.whole(spatial.dissolved(zones.polygons.side, groups, len(names)))

    def settle(rows: Frame) -> tuple[Ints, Ints]:
        owners, found = zones.pairs(rows, step, context)
        return groups[owners], found

    found = paired(selection, outlines, "overlaps", calls, settle, counts_related=not members.unlisted)
    if found.related is not None:
        context.caveats.ungrouped = members.size - found.related
    known = dict(zip(map(id, calls), found.statistics, strict=True)) | {id(step): Vector.of(found.sizes)}
    return members, zones.table(Frame(len(found.sizes), step.schema, known=known), names[found.subjects], step, context)


def _leaders(selection: Selection, sort: n.Sort, take: n.Take) -> Ints:
    """Rows that include those that the ranking takes. What it would have left out is noted."""
    data, expressions = selection.data, selection.expressions
    first, count = sort.keys[0], take.skip + (take.count or 0)
    if count > MOST_ROWS or (selection.order is not None and not take.ties):
        raise NotOnServerError
    distance = is_call(first.value, "distance")
    if distance and not (distance.by or first.descending or expressions.clipped):
        assert isinstance(distance.arguments[0], n.Pipeline)
        targets = selection.other(distance.arguments[0])
        keys = narrowing.nearest_keys(selection, targets, count, as_features=False)
        _note_left_out(selection, "position", expressions.unplaced if selection.may_be_unplaced else None)
        return keys
    rows = f"from {data.table.sql} where {selection.kept} and not {expressions.missing(first.value)}"
    if take.ties:
        order = f"{_ordering(selection, first, loosely=True)} fetch first {count:d} rows with ties"
    else:
        order = f"{', '.join(_ordering(selection, key) for key in sort.keys)}, 1 limit {count + _SPARE_ROWS:d}"
    top = f"select {data.key} as key {rows} order by {order}"
    [(packed, size)] = data.database.rows(
        f"select case when count(*) <= {MOST_ROWS:d} then {packed_keys('key')} end, count(*) from ({top}) as top",
        selection.parameters,
    )
    if size > MOST_ROWS:
        raise data.too_many(size)
    lacking = expressions.missing(first.value) + f" and {expressions.unplaced}" * bool(distance)
    _note_left_out(selection, "position" if distance else column_title(first.value), lacking, always=True)
    return unpacked_keys(packed)


def _ordering(selection: Selection, key: n.SortKey, *, loosely: bool = False) -> str:
    """As `queries.order`. `loosely` makes figures tie that differ only by rounding."""
    kind = key.value.type
    value = selection.expressions.sql(key.value, "key" if kind.base == "text" and not kind.period else None)
    if kind.base == "text":
        value = sql_of(ordinal(node_of(value), kind)) if kind.period else f'{value} collate "C"'
    elif loosely and kind.base == "number" and not (isinstance(key.value, n.Name) and key.value.field.stored):
        value = f"(round({value} * 1e6) / 1e6)::float4"
    return f"{value} {'desc' if key.descending else 'asc'} nulls last"


def _note_left_out(selection: Selection, title: str, lacking: str | None, *, always: bool = False) -> None:
    """The rows that its filters left undecided, and those that are `lacking` the value that it is ranked by.

    Unless `always`, a large table is not read through just for this.
    """
    data, caveats = selection.data, selection.context.caveats
    tests = [f"{test} and {selection.undecided}" for test in selection.tallies.values()]
    tests += [f"{lacking} and not {selection.undecided}"] if lacking else []
    if tests and not (always or selection.is_indexed or len(data) <= LARGE_TABLE):
        caveats.uncounted = True
    elif tests:
        counts = ", ".join(f"count(*) filter (where {test})" for test in tests)
        [found] = data.database.rows(
            f"select {counts} from {data.table.sql} where {selection.rows}", selection.parameters
        )
        for each, count in zip(selection.tallies, found, strict=False):
            caveats.leave_out(each, count)
        caveats.keep_most(title, found[-1] if lacking else 0)
