"""Steps that pick rows or make columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame, stacked
from mapchat.engine.vectors import Vector
from mapchat.geo.arrays import Mask
from mapchat.geo.column import as_mask
from mapchat.geo.text import fold
from mapchat.plan import nodes as n
from mapchat.plan.faults import fault
from mapchat.plan.functions import spans_rows
from mapchat.plan.limits import MAX_ROWS
from mapchat.plan.schema import Field


def spanning(node: n.Node) -> list[n.Call]:
    """The statistics and windows in an expression or a step that are taken over all of the table's rows."""
    found = (part for part in n.walk(node, into_tables=False, into_related=False) if spans_rows(part))
    return [part for part in found if isinstance(part, n.Call)]


def filtered(frame: Frame, conditions: Sequence[n.Expression], context: Context) -> Frame:
    """Three-valued: a row stays while it could still match, and is set aside at the end if it is undecided."""
    parts = [part for condition in conditions for part in n.conjuncts(condition)]
    for call in (call for part in parts for call in spanning(part)):
        Evaluator(frame, context).vector(call)  # before any row goes
    lacking: dict[str, Mask] = {}
    undecided = None
    for part in sorted(parts, key=reads_another_table):
        evaluator = Evaluator(frame, context)
        verdict = evaluator.vector(part).read("boolean")
        kept = as_mask(verdict.fill_null(True)).copy()
        if verdict.null_count:
            unknown = as_mask(verdict.is_null())
            undecided = unknown if undecided is None else undecided | unknown
            causes = evaluator.causes(part, unknown)
            for title, rows in causes.items():
                lacking[title] = lacking.get(title, False) | rows
            # With no cause, it is the very feature that is measured to, which is neither near nor far.
            kept &= ~unknown | np.logical_or.reduce([*causes.values()])
        frame, lacking = frame.where(kept), {title: rows[kept] for title, rows in lacking.items()}
        undecided = None if undecided is None else undecided[kept]
    if undecided is None:
        return frame
    for title, rows in lacking.items():
        context.caveats.leave_out(title, int(rows.sum()))
    if features := frame.where(undecided).features:
        context.caveats.undecided |= features.as_set()
    return frame.where(~undecided)


def reads_another_table(condition: n.Expression) -> bool:
    """Such a condition costs the most for each row, so it goes last."""
    return any(isinstance(node, n.Pipeline) for node in n.walk(condition, into_tables=False))


def named(frame: Frame, step: n.Named, _context: Context) -> Frame:
    if frame.features is None:
        return frame
    if any(layer.data.on_server for layer in frame.features.layers):
        return frame.where(as_mask(pc.equal(frame.labels().read("key"), fold(step.name))))
    layers = [(layer.data.label_column, len(layer.data)) for layer in frame.features.layers]
    called_so = [
        names.per_row(as_mask(pc.equal(names.folded, fold(step.name)))) if names else np.zeros(size, bool)
        for names, size in layers
    ]
    return frame.where(np.concatenate([np.empty(0, bool), *called_so])[frame.features.numbers])


def numbered(frame: Frame, step: n.Rows, _context: Context) -> Frame:
    if step.rows is None or frame.features is None:
        return frame
    return frame.where(np.isin(frame.features.numbers, step.rows))


def with_columns(frame: Frame, items: Sequence[n.Item], context: Context) -> Frame:
    for item in items:
        name = str(item.name)
        frame = replace(frame, columns=frame.columns | {name: Evaluator(frame, context).vector(item.value)})
        if name in frame.schema.keys:  # a later item may ask for the period before
            frame = replace(frame, schema=frame.schema.with_fields([Field(name, name, computed=item.value.type)]))
    return frame


def derived(frame: Frame, step: n.Derive | n.Select, context: Context) -> Frame:
    frame = with_columns(frame, step.items, context)
    return replace(frame, columns={name: frame.columns.get(name, Vector.nulls(0)) for name in step.schema.fields})


def united(frame: Frame, step: n.Union, context: Context) -> Frame:
    """A feature that both tables hold just as its layer does is kept once."""
    other = context.run(step.table, context).in_full()
    if frame.size + other.size > max(MAX_ROWS, sum(len(layer.data) for layer in step.schema.layers)):
        raise fault(step, f"The union would have more than {MAX_ROWS:,} rows. Filter its tables first.")
    both = stacked([frame, other], step.schema)
    return both.once_each() if all(map(_is_plain, (frame, other))) else both


def _is_plain(frame: Frame) -> bool:
    """Whether each row is a feature of its own, and each column a field under its own name."""
    return not (frame.repeats or frame.reshaped) and all(
        field.stored and all(column.name.casefold() == name.casefold() for column in field.stored)
        for name, field in frame.schema.fields.items()
    )
