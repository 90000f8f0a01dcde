"""Hands each step of a pipeline to the function that runs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import Any

from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.engine.served import served_layer
from mapchat.engine.steps import pairing, ranking, rows, shapes, summaries
from mapchat.engine.steps.sources import source_frame
from mapchat.errors import QueryError
from mapchat.plan import nodes as n
from mapchat.plan.faults import fault
from mapchat.progress import checkpoint

_RUNNERS: dict[type[n.Step], Callable[[Frame, Any, Context], Frame]] = {
    n.Named: rows.named,
    n.Rows: rows.numbered,
    n.Derive: rows.derived,
    n.Select: rows.derived,
    n.Union: rows.united,
    n.Take: ranking.take,
    n.Aggregate: summaries.aggregate,
    n.Group: summaries.group,
    n.Distinct: summaries.group,
    n.GroupInside: summaries.group_inside,
    n.Share: summaries.share,
    n.Dissolve: summaries.dissolve,
    n.Bins: summaries.bins,
    n.Join: pairing.join,
    n.Nearest: pairing.nearest,
    n.Locate: pairing.locate,
    n.Intersect: pairing.intersect,
    n.Clip: shapes.cut,
    n.Erase: shapes.cut,
    n.Buffer: shapes.buffer,
    n.Centre: shapes.centre,
    n.Show: lambda frame, _step, _context: frame,
}


def run(pipeline: n.Pipeline, context: Context) -> Frame:
    return trace(pipeline, context)[-1]


def trace(pipeline: n.Pipeline, context: Context) -> list[Frame]:
    """The rows that reach the first summary step, if there is one, and then the result."""
    context, steps = replace(context, source=pipeline.source), pipeline.steps
    frame, at, kept = _begun(pipeline, context)
    while at < len(steps):
        checkpoint()
        frame = frame if isinstance(steps[at], n.Show) else frame.in_full()
        step, later = steps[at], steps[at + 1 :]
        if isinstance(step, n.Summary) and not kept:
            kept.append(frame)
        with _on_line_of(step):
            if isinstance(step, n.Filter):  # those that follow run with it, so that cheap conditions can go first
                more = [each for each in takewhile(_joins_a_filter, later) if isinstance(each, n.Filter)]
                frame, at = rows.filtered(frame, [each.condition for each in (step, *more)], context), at + len(more)
            elif isinstance(step, n.Sort):
                frame = ranking.sort(frame, step, context, later[0] if later and isinstance(later[0], n.Take) else None)
            elif isinstance(step, n.Reach) or (
                isinstance(step, n.Buffer) and isinstance(step.distance, n.Quantity) and step.distance.by
            ):
                frame = shapes.reach(frame, step, context, next(iter(later), None))
            else:
                frame = _RUNNERS[type(step)](frame, step, context)
        frame, at = replace(frame, schema=step.schema), at + 1
    return [*kept, frame]


def _begun(pipeline: n.Pipeline, context: Context) -> tuple[Frame, int, list[Frame]]:
    """The source's rows or, if a server has run some steps: their table, their number, and any summary's rows."""
    if served_layer(pipeline):
        from mapchat.engine.postgis.pipeline import begin

        return begin(pipeline, context)
    return source_frame(pipeline.source, context), 0, []


@contextmanager
def _on_line_of(step: n.Step) -> Iterator[None]:
    """The database and the spatial kernels know nothing of plans, so their errors get their line here."""
    try:
        yield
    except QueryError as error:
        if type(error) is not QueryError or error.line:
            raise
        raise fault(step, str(error)) from error


def _joins_a_filter(step: n.Step) -> bool:
    return isinstance(step, n.Filter) and not rows.spanning(step)
