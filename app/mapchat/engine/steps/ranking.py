"""The steps sort and take."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine import queries, relations, spatial
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame, Ranking
from mapchat.engine.served import served_layer
from mapchat.engine.vectors import Vector, decoded
from mapchat.geo.arrays import NO_ROWS, Mask
from mapchat.geo.column import as_mask
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, is_call, related_of
from mapchat.plan.reading import column_title

_FIRST_SEARCH_M = 250.0
_HALF_WAY_ROUND_M = 20_100_000


def sort(frame: Frame, step: n.Sort, context: Context, take: n.Take | None = None) -> Frame:
    """If `take` is the next step, the rows are left for that to put in order, which is less work."""
    if take and take.count and not take.per and len(step.keys) == 1:
        frame = _nearest_only(frame, step.keys[0], take.skip + take.count, context)
    evaluator = Evaluator(frame, context)
    frame = replace(frame, ranking=tuple(Ranking(key, evaluator.vector(key.value)) for key in step.keys))
    return frame if take or frame.size < 2 else frame.take(queries.order(frame.size, frame.ranking))


def _nearest_only(frame: Frame, key: n.SortKey, count: int, context: Context) -> Frame:
    """For the few nearest of many: the rows that a widening search finds first."""
    call = is_call(key.value, "distance")
    if (
        call is None
        or call.by
        or key.descending
        or frame.size <= 50 * count
        or not isinstance(call.arguments[0], n.Pipeline)
        or served_layer(call.arguments[0])
    ):
        return frame
    subjects, targets = relations.sides(frame, context.table(call.arguments[0]))
    radius = _FIRST_SEARCH_M
    while True:
        metres = spatial.distances(subjects, targets, limit=radius if radius < _HALF_WAY_ROUND_M else math.inf)
        if np.isfinite(metres).sum() >= count or radius >= _HALF_WAY_ROUND_M:
            found = np.flatnonzero(np.isfinite(metres))
            frame = frame.take(found)
            frame.known[id(call)] = Vector.of(metres[found], call.type)
            return frame
        radius *= 4


def take(frame: Frame, step: n.Take, context: Context) -> Frame:
    """With ties, rows that rank alike are taken together or not at all."""
    stop = None if step.count is None else step.skip + step.count
    frame = _ranked_rows(frame, context) if frame.ranking else frame
    if not frame.size:
        return frame
    if step.per:
        frame = frame.take(queries.order(frame.size, frame.ranking)) if frame.ranking else frame
        keys = Evaluator(frame, context).keys(step.per)
        starts = queries.places(frame.size, frame.ranking, keys, "first" if step.ties else None)
        ends = queries.places(frame.size, frame.ranking, keys, "last") if step.ties and step.skip else starts
        return frame.where((ends > step.skip) & (starts <= (stop or frame.size)))
    if not frame.ranking:
        return frame.take(np.arange(frame.size)[step.skip : stop])
    chosen = queries.order(frame.size, frame.ranking, stop)[step.skip :]
    if step.ties and len(chosen):
        last = _tied_with(frame, int(chosen[-1]))
        first = _tied_with(frame, int(chosen[0])) & ~last if step.skip else np.zeros(frame.size, bool)
        chosen = np.concatenate([np.flatnonzero(first), chosen[~(first | last)[chosen]], np.flatnonzero(last)])
    return frame.take(chosen)


def _ranked_rows(frame: Frame, context: Context) -> Frame:
    """Without the rows that have no value to rank by."""
    key, values = frame.ranking[0]
    missing = values.missing(key.value.type)
    if missing.any():
        context.caveats.keep_most(*_left_out(frame, key.value, missing))
    is_amount = (
        isinstance(key.value, n.Call) and related_of(key.value) and FUNCTIONS[key.value.function].of_nothing == 0
    )
    if key.descending and is_amount and not np.nansum(np.abs(values.numbers())):
        return frame.take(NO_ROWS)  # among none at all there is no "most"
    return frame.where(~missing)


def _left_out(frame: Frame, value: n.Expression, missing: Mask) -> tuple[str, int]:
    if is_call(value, "distance"):  # the rest are the very feature that is measured to
        return "position", int(np.sum(missing & ~frame.placed))
    return column_title(value), int(missing.sum())


def _tied_with(frame: Frame, position: int) -> Mask:
    tied = np.ones(frame.size, bool)
    for ranking in frame.ranking:
        values = decoded(queries.sort_values(ranking))
        if pa.types.is_floating(values.type):
            numbers = values.to_numpy(zero_copy_only=False)
            tied &= np.isclose(numbers, numbers[position], rtol=1e-12, atol=1e-9, equal_nan=True)
        else:
            tied &= as_mask(
                pc.equal(values, values[position]).fill_null(False) if values[position].is_valid else values.is_null()
            )
    return tied
