"""Steps that turn many rows into fewer: aggregate, group, distinct, share, dissolve and bins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine import queries, relations, spatial, trips
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator, filled_in
from mapchat.engine.frame import Features, Frame, Geometry, Ranking
from mapchat.engine.steps.rows import with_columns
from mapchat.engine.vectors import Vector, decoded
from mapchat.geo.arrays import Ints, Mask, mask_of
from mapchat.geo.column import as_mask
from mapchat.geo.shapes import Shapes
from mapchat.plan import nodes as n
from mapchat.plan.checking.sources import view_of
from mapchat.plan.faults import fault
from mapchat.plan.functions import FUNCTIONS, is_call, related_of
from mapchat.plan.limits import MAX_CELLS
from mapchat.plan.schema import PERCENT


def statistics_of(figures: Sequence[n.Item]) -> list[n.Call]:
    """The calls in the figures that are taken over a group's members."""
    return [call for item in figures for call in _statistics(item)]


def _statistics(node: n.Node) -> Iterator[n.Call]:
    if isinstance(node, n.Call) and FUNCTIONS[node.function].role == "statistic" and related_of(node) is None:
        yield node
    elif isinstance(node, n.Item | n.Call) and related_of(node) is None:
        for child in n.children(node):
            yield from _statistics(child)


def _summarised(
    members: Frame,
    keys: Sequence[pa.Array],
    figures: Sequence[n.Item],
    step: n.Step,
    context: Context,
    counted: Mask | None = None,
) -> tuple[Ints, Frame]:
    """Each group's first member, and a frame of the groups that knows their statistics and, by `step`, sizes.

    Only the members that are `counted` are noted if they lack a value; by default, those in a group.
    """
    calls = statistics_of(figures)
    known = {id(call): _separation(members, call, context) for call in calls if call.function == "separation"}
    calls = [call for call in calls if id(call) not in known]
    first: Ints
    if not keys and all(call == n.Call("count") for call in calls):  # the commonest question needs no database
        first, sizes = np.arange(min(members.size, 1)), np.array([members.size])
        values = [Vector.of(sizes)] * len(calls)
    else:
        if keys and counted is None:
            counted = np.logical_and.reduce([as_mask(key.is_valid()) for key in keys])
        evaluator = Evaluator(members, context)
        first, sizes, values = queries.aggregate(
            members.size, keys, [evaluator.statistic(call, counted) for call in calls]
        )
    known |= {id(call): vector for call, vector in zip(calls, values, strict=True)} | {id(step): Vector.of(sizes)}
    return first, Frame(len(sizes), step.schema, known=known)


def _separation(frame: Frame, call: n.Call, context: Context) -> Vector:
    if frame.size != 2:
        offer = " Pick two with filter or named." * bool(call.line)
        raise fault(call, f"A distance needs two features, and there are {frame.size:,}.{offer}")
    metres = trips.distances(*relations.sides(frame.take(np.array([0])), frame.take(np.array([1]))), call.by, context)
    return Vector.of(metres, call.type)


def aggregate(frame: Frame, step: n.Aggregate, context: Context) -> Frame:
    return with_columns(_summarised(frame, [], step.figures, step, context)[1], step.figures, context)


def _by_keys(
    frame: Frame, keys: Sequence[n.Item], figures: Sequence[n.Item], step: n.Step, context: Context
) -> tuple[list[pa.Array], Ints, Frame]:
    """The values of the keys, each group's first member, and the groups in the order of those."""
    evaluator = Evaluator(frame, context)
    values = evaluator.keys([item.value for item in keys])
    for item, found in zip(keys, values, strict=True):
        evaluator.note_missing(item.value, as_mask(found.is_null()), again=True)
    first, groups = _summarised(frame, values, figures, step, context)
    columns = {str(item.name): evaluator.vector(item.value).take(first) for item in keys}
    return values, first, replace(groups, columns=columns)


def group(frame: Frame, step: n.Group | n.Distinct, context: Context) -> Frame:
    keys = step.keys if isinstance(step, n.Group) else (step.key,)
    return with_figures(_by_keys(frame, keys, step.figures, step, context)[2], step.figures, context)


def with_figures(groups: Frame, figures: Sequence[n.Item], context: Context) -> Frame:
    """Periods, and groups by several keys, are in the order of their keys; others have the largest figure first."""
    schema = groups.schema
    by_keys = len(schema.keys) > 1 or any(schema.fields[name].type.period for name in schema.keys)
    leading = [] if by_keys else [item for item in figures[:1] if not _depends_on_order(item)]
    groups = _sorted_by(with_columns(groups, leading, context), [str(item.name) for item in leading])
    return with_columns(groups, figures[len(leading) :], context)  # so a running sum runs down the rows as shown


def _depends_on_order(node: n.Node) -> bool:
    """Whether a figure looks at the groups before its own."""
    if isinstance(node, n.Pipeline) or (isinstance(node, n.Call) and FUNCTIONS[node.function].role == "statistic"):
        return False
    return is_call(node, "previous", "running_sum") is not None or any(map(_depends_on_order, n.children(node)))


def _sorted_by(groups: Frame, figures: Sequence[str]) -> Frame:
    """By the figures from the largest down, and then by the keys."""
    schema = groups.schema
    keys = [
        Ranking(n.SortKey(n.Name(name, type=schema.fields[name].type), name in figures), groups.columns[name])
        for name in (*figures, *schema.keys)
    ]
    return groups.take(queries.order(groups.size, keys)) if keys and groups.size > 1 else groups


@dataclass(frozen=True, eq=False)
class Zones:
    """The polygons of a `group inside`. Those with one name are one group."""

    polygons: Frame
    labels: Vector
    names: Ints  # each polygon's group
    expected: Mask  # which are listed even if they hold nothing

    @classmethod
    def of(cls, step: n.GroupInside, context: Context) -> "Zones":
        polygons = context.table(step.polygons)
        is_named = polygons.features or polygons.schema.keys
        labels = polygons.labels() if is_named else Vector.of(np.arange(1, polygons.size + 1))
        names = np.asarray(pc.dictionary_encode(decoded(labels.read("key")).fill_null("")).indices)
        expected, cut = _in_scope(polygons, context)
        at = np.flatnonzero(np.isin(names, names[cut])) if context.scope == "everywhere" else np.arange(polygons.size)
        return cls(polygons.take(at), labels.take(at), names[at], expected[at])

    def pairs(self, frame: Frame, step: n.GroupInside, context: Context) -> tuple[Ints, Ints]:
        """The positions of each polygon and of a row that counts for it."""
        found = relations.pairs(self.polygons, frame, "overlaps", step)
        return relations.without(found, relations.border_repeats(self.polygons, frame, context))

    def table(self, groups: Frame, filled: Ints, step: n.GroupInside, context: Context) -> Frame:
        """`groups` has the statistics of the names in `filled`, which are those that hold something."""
        names, side = self.names, self.polygons.side
        distinct, leaders = np.unique(names, return_index=True)
        places = np.full(int(names.max(initial=0)) + 1, -1)
        places[filled] = np.arange(len(filled))
        listed = np.flatnonzero((places[distinct] >= 0) | np.isin(distinct, names[self.expected]))
        groups = groups.take(places[distinct[listed]])
        for call in statistics_of(step.figures):
            groups.known[id(call)] = filled_in(groups.known[id(call)], FUNCTIONS[call.function].of_nothing, call.type)
        outlines = partial(spatial.dissolved, side, np.searchsorted(distinct, names), len(distinct))
        columns = {"label": self.labels.take(leaders[listed])}
        groups = replace(groups, columns=columns, geometry=Geometry.made_by(outlines, listed))
        return with_figures(groups, step.figures, context)


def group_inside(frame: Frame, step: n.GroupInside, context: Context) -> Frame:
    zones = Zones.of(step, context)
    names, (owners, members) = zones.names, zones.pairs(frame, step, context)
    context.caveats.ungrouped = frame.size - int(mask_of(members, frame.size).sum())
    in_several = frame.size - context.caveats.ungrouped < len(members)
    if len(np.unique(names)) < len(names) and not step.clipped:
        once = np.unique(members * (int(names.max()) + 1) + names[owners], return_index=True)[1]
        owners, members = owners[once], members[once]
    found = frame.take(members)
    if step.clipped:
        found = found.cut_to(spatial.intersections(found.side, zones.polygons.side.at(owners)))
        context.caveats.clipped = True
    counted = mask_of(np.unique(members, return_index=True)[1], len(members)) if in_several else None
    first, groups = _summarised(found, [pa.array(names[owners])], step.figures, step, context, counted)
    return zones.table(groups, names[owners[first]], step, context)


def _in_scope(polygons: Frame, context: Context) -> tuple[Mask, Mask]:
    """Which polygons are worth a row if they are empty, and which of them the view cuts."""
    source = context.source
    if source is None or source.viewed is None:
        is_whole = source is not None and not source.scopes and source.origin.name not in n.BUILT_IN_TABLES
        return np.full(polygons.size, is_whole), np.zeros(polygons.size, bool)
    view, side = view_of(source.viewed, context.catalogue), polygons.side
    seen = mask_of(side.shapes.in_view(view), len(side.shapes))[side.rows]
    return seen, seen & ~np.logical_or.reduce([side.shapes.bounds_inside(box) for box in view.boxes])[side.rows]


def share(frame: Frame, step: n.Share, context: Context) -> Frame:
    """A feature that is undecided for want of a value is in neither the part nor the whole."""
    whole = context.table(step.whole)
    if whole.features and len(context.caveats.undecided):
        undecided = Features.of_set(whole.features.layers, context.caveats.undecided)
        whole = whole.where(~np.isin(whole.features.numbers, undecided.numbers))
    amounts = [float(frame.size), float(whole.size)]
    if step.by and step.by_of_whole:
        evaluator = Evaluator(frame, context)
        evaluator.note_missing(step.by, evaluator.vector(step.by).missing(step.by.type))
        values = evaluator.vector(step.by), Evaluator(whole, context).vector(step.by_of_whole)
        amounts = [float(np.nansum(each.numbers())) for each in values]
    percent = 100 * amounts[0] / amounts[1] if amounts[1] else np.nan
    columns = {
        name: Vector.of(np.array([amount]), step.schema.fields[name].type)
        for name, amount in zip(("part", "whole"), amounts, strict=True)
    }
    return Frame(1, step.schema, columns | {"share": Vector.of(np.array([percent]), PERCENT)})


def dissolve(frame: Frame, step: n.Dissolve, context: Context) -> Frame:
    (keys, first, groups), side = _by_keys(frame, step.keys, step.figures, step, context), frame.side

    def unions() -> Shapes:
        leaders = queries.group_numbers(frame.size, keys) if keys else np.zeros(frame.size, np.int64)
        members = np.flatnonzero(leaders >= 0)
        return spatial.dissolved(side.at(members), np.searchsorted(first, leaders[members]), groups.size)

    return with_figures(replace(groups, geometry=Geometry.made_by(unions, groups.size)), step.figures, context)


def bins(frame: Frame, step: n.Bins, context: Context) -> Frame:
    shapes, cells = spatial.binned(frame.side, relations.metres(step.width), step.shape, most=MAX_CELLS)
    context.caveats.leave_out("position", int(np.sum(cells < 0)))
    first, groups = _summarised(frame, [pa.array(cells, mask=cells < 0)], step.figures, step, context)
    groups = replace(
        groups, columns={"cell": Vector.of(cells[first] + 1)}, geometry=Geometry.made_by(lambda: shapes, cells[first])
    )
    return with_figures(groups, step.figures, context)
