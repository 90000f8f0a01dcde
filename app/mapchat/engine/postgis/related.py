"""For each row of a table that is held here, a statistic of its related rows on a server."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mapchat.engine import relations
from mapchat.engine.context import Context
from mapchat.engine.evaluation import filled_in
from mapchat.engine.frame import Frame
from mapchat.engine.postgis.aggregates import Statistics, paired
from mapchat.engine.postgis.selection import Selection
from mapchat.engine.vectors import Vector
from mapchat.geo.arrays import Ints
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, related_of
from mapchat.plan.schema import BOOLEAN, TEXT
from mapchat.services.postgis.values import NotOnServerError
from mapchat.services.postgres import StatementError


def related_statistic(call: n.Call, frame: Frame, context: Context) -> Vector | None:
    """As `Evaluator._related`. None if the server cannot work it out, or if its rows are fewer than ours."""
    related = related_of(call)
    assert related
    is_trip = related.distance and related.distance.by
    if not (is_trip or related.clipped or len(related.table.source.schema.layers[0].data) < frame.size):
        with suppress(NotOnServerError, StatementError):
            with context.aside() as aside:
                selection = Selection.of_all(related.table, aside)
            selection.context = context
            return (_by_key if related.kind == "matching" else _by_position)(call, related, frame, selection)
    return None


def _by_position(call: n.Call, related: n.Related, frame: Frame, selection: Selection) -> Vector:
    context, own = selection.context, selection.own_rows(frame)
    if call.function == "any" and len(own):  # a feature may be all that there is to relate it to
        raise NotOnServerError
    if call.where:
        selection.require(selection.expressions.sql(call.where, "boolean"))

    def settle(rows: Frame) -> tuple[Ints, Ints]:
        found = relations.pairs(frame, rows, relations.relation_of(related), related)
        return relations.without(found, relations.border_repeats(frame, rows, context)) if counts_once else found

    counts_once = related.kind == "inside" and call.function != "any"
    calls = [] if call.function == "any" else [replace(call, where=None)]
    found = paired(selection, frame.side, relations.relation_of(related), calls, settle, own=own)
    places = np.full(frame.size, -1)
    places[found.subjects] = np.arange(len(found.subjects))
    if not calls:
        return Vector.of(places >= 0, BOOLEAN, frame.placed)
    figures = filled_in(found.statistics[0].take(places), FUNCTIONS[call.function].of_nothing, call.type)
    return figures.take(np.where(frame.placed, np.arange(frame.size), -1))


def _by_key(call: n.Call, related: n.Related, frame: Frame, selection: Selection) -> Vector:
    """The server gives a row for each of its keys, and those are matched here."""
    data, expressions, context = selection.data, selection.expressions, selection.context
    keys = [expressions.sql(key.right, "join") for key in related.keys]
    where = expressions.sql(call.where, "boolean") if call.where else "true"
    statistics = Statistics.of([] if call.function == "any" else [replace(call, where=None)], expressions)
    columns = ["count(*)", *statistics.figures, *(f"count(*) filter (where {each})" for _, each in statistics.lacking)]
    by = [f"coalesce({where}, false)", *keys]
    rows = selection.groups(
        f"select {', '.join([*by, *columns])} from {data.table.sql} where {selection.kept} "
        f"group by {', '.join(str(at + 1) for at in range(len(by)))}"
    )
    texts = {
        key.right.name: Vector.of(pa.array([row[at] for row in rows], pa.large_string()), TEXT)
        for at, key in enumerate(related.keys, 1)
    }
    sizes = np.array([row[len(by)] for row in rows], np.int64)
    left, right = relations.key_groups(frame, Frame(len(rows), related.table.schema, texts), related, context, sizes)
    wanted = np.flatnonzero(np.array([row[0] for row in rows], bool) & (right >= 0))
    places = np.full(int(max(left.max(initial=0), right.max(initial=0))) + 2, -1)
    places[right[wanted]] = wanted
    if call.function == "any":
        return Vector.of(places[left] >= 0, BOOLEAN)
    for at, (title, _) in enumerate(statistics.lacking, len(by) + 2):
        context.caveats.keep_most(title, sum(rows[row][at] for row in wanted[np.isin(right[wanted], left)]))
    of_nothing = None if call.function == "sum" else FUNCTIONS[call.function].of_nothing
    return filled_in(statistics.vectors(rows, len(by) + 1)[0].take(places[left]), of_nothing, call.type)
