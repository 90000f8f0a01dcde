"""Evaluates a checked expression for each row of a frame."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine import queries, relations, served, spatial, trips
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.engine.measures import measure, share_left
from mapchat.engine.queries import Statistic
from mapchat.engine.shortcuts import Proximity, proximity
from mapchat.engine.spatial import Side
from mapchat.engine.vectors import Stored, Vector, decoded, face_of
from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.plan import nodes as n
from mapchat.plan.faults import fault
from mapchat.plan.functions import FUNCTIONS, related_of
from mapchat.plan.limits import MAX_COMPUTED_BYTES
from mapchat.plan.reading import column_title
from mapchat.plan.schema import BOOLEAN, Type
from mapchat.progress import checkpoint


def is_apart(node: n.Expression) -> bool:
    """Whether the engine has code of its own for the node, so that SQL sees only its values."""
    if not isinstance(node, n.Call):
        return not isinstance(node, n.Literal | n.Quantity)
    is_among = node.function == "in" and len(node.arguments) == 2 and isinstance(node.arguments[1], n.Pipeline)
    is_plain = FUNCTIONS[node.function].role in ("operator", "scalar") and node.function != "today"
    return is_among or not is_plain or proximity(node) is not None


def inputs_of(node: n.Expression) -> list[n.Expression]:
    """The parts of an expression that are evaluated apart."""
    if is_apart(node):
        return [node]
    return [part for argument in node.arguments for part in inputs_of(argument)] if isinstance(node, n.Call) else []


class Evaluator:
    def __init__(self, frame: Frame, context: Context) -> None:
        self._frame, self._context = frame, context

    def vector(self, node: n.Expression) -> Vector:
        """The frame keeps it, so that a later step or the answer can show it."""
        frame = self._frame
        if isinstance(node, n.Name):
            return frame.columns[node.name] if node.name in frame.columns else Vector.nulls(frame.size)
        if id(node) not in frame.known:
            checkpoint()
            if sum(each.computed_bytes for each in frame.known.values()) > MAX_COMPUTED_BYTES:
                limit = MAX_COMPUTED_BYTES // 1024**2
                raise fault(node, f"The table's computed columns take more than {limit:,} MB. Filter the rows first.")
            frame.known[id(node)] = (
                self._evaluated(node) if frame.size and node.type.base != "null" else Vector.nulls(frame.size)
            )
        return frame.known[id(node)]

    def keys(self, nodes: Sequence[n.Expression]) -> list[pa.Array]:
        """Values as they are grouped. Codes that are stored as text, and long identifiers, are text."""

        def as_text(node: n.Expression) -> bool:
            is_code = isinstance(node, n.Name) and (node.field.is_stored_as_text or node.field.has_long_integers)
            return (is_code and node.type.base == "number") or node.type.base == "text"

        return [self.vector(node).read("key" if as_text(node) else face_of(node.type)) for node in nodes]

    def statistic(self, call: n.Call, counted: Mask | None = None) -> Statistic:
        """Notes the rows that it leaves out for want of a value, among those that are `counted`."""
        where = self.vector(call.where) if call.where else None
        condition = where.read("boolean") if where is not None else None
        if call.where and where is not None:
            self.note_missing(call.where, where.missing(BOOLEAN) & (True if counted is None else counted), again=True)
        value = next((each for each in call.arguments if not isinstance(each, n.Related)), None)
        if value is None:
            return Statistic(call, None, condition)
        if call.function != "count" and FUNCTIONS[call.function].role == "statistic":
            missing = self.vector(value).missing(value.type) & (True if counted is None else counted)
            self.note_missing(value, missing if where is None else missing & where.holds(), again=True)
        values = (
            self.keys([value])[0] if call.function.startswith("count") else self.vector(value).read(face_of(value.type))
        )
        return Statistic(call, values, condition)

    def causes(self, node: n.Expression, unknown: Mask) -> dict[str, Mask]:
        """Why the `unknown` rows have no value: the title of each input that they lack, with those rows."""
        found: dict[str, Mask] = {}
        for part in inputs_of(node) if unknown.any() else ():
            lacking = self.vector(part).missing(part.type) & unknown
            if (
                isinstance(part, n.Call)
                and (part.type == BOOLEAN or FUNCTIONS[part.function].role == "spatial")
                and part.function != "in"
            ):
                found["position"] = lacking & ~self._frame.placed  # else it is the very feature that is measured to
            else:
                title = column_title(part.arguments[0] if isinstance(part, n.Call) and part.function == "in" else part)
                found[title] = found.get(title, False) | lacking
            unknown = unknown & ~lacking
        return found | ({"value": unknown} if unknown.any() else {})  # as after a division by zero

    def note_missing(self, node: n.Expression, unknown: Mask, *, again: bool = False) -> None:
        """With `again`, these rows may have been noted already."""
        caveats = self._context.caveats
        for title, rows in self.causes(node, unknown).items():
            (caveats.keep_most if again else caveats.leave_out)(title, int(rows.sum()))

    def _evaluated(self, node: n.Expression) -> Vector:
        if isinstance(node, n.Pipeline):
            return self._everywhere(self._one_value(node))
        if not isinstance(node, n.Call) or not is_apart(node):
            return self._for_each_text(node) or queries.evaluate(node, self._frame.size, self.vector, is_apart)
        role = FUNCTIONS[node.function].role
        if test := proximity(node):
            return self._proximity(test)
        if related := related_of(node):
            return self._related(node, related)
        if role in ("statistic", "window"):
            return self._window(node)
        if node.function == "today":
            days = (self._context.catalogue.today - date(1970, 1, 1)).days
            return self._everywhere(Vector.of(np.array([days * 86_400]), node.type))
        return {"feature": self._of_feature, "spatial": self._to_table}.get(role, self._among)(node)

    def _everywhere(self, value: Vector) -> Vector:
        return value.take(np.zeros(self._frame.size, np.int64))

    def _for_each_text(self, node: n.Expression) -> Vector | None:
        """An expression of one text field is evaluated once for each distinct value, and not for each row."""
        inputs = inputs_of(node)
        names = {part.name for part in inputs if isinstance(part, n.Name)}
        if len(names) != 1 or not all(isinstance(part, n.Name) for part in inputs):
            return None
        vector = self.vector(inputs[0])
        column = vector.store.column if isinstance(vector.store, Stored) else None
        if column is None or column.type != "text" or 4 * len(column.texts) > len(vector) or vector.rows.min() < 0:
            return None
        codes, samples = column.codes[vector.rows], np.full(len(column.texts) + 1, -1)
        samples[codes] = vector.rows
        return queries.evaluate(
            node, len(samples), lambda part: self._sampled(part, Vector(vector.store, samples), names), is_apart
        ).take(codes)

    def _sampled(self, node: n.Expression, samples: Vector, names: set[str]) -> Vector:
        frame = Frame(len(samples), self._frame.schema, dict.fromkeys(names, samples))
        return Evaluator(frame, self._context).vector(node)

    def _one_value(self, table: n.Pipeline) -> Vector:
        values = self._column_of(table)
        if (
            pc.count_distinct(decoded(values.read("key" if table.type.base == "text" else face_of(table.type)))).as_py()
            > 1
        ):
            raise fault(table, f"A plan that stands for one value gave {len(values):,} rows. Add aggregate, or take 1.")
        return (
            values.take(np.flatnonzero(~values.missing(table.type))[:1])
            if len(values) and not values.missing(table.type).all()
            else Vector.nulls(1)
        )

    def _column_of(self, table: n.Pipeline) -> Vector:
        return self._context.table(table).columns[[*table.schema.fields][-1]]

    def _among(self, call: n.Call) -> Vector:
        value, table = call.arguments
        assert isinstance(table, n.Pipeline)
        keys, options = decoded(self.vector(value).read("join")), decoded(self._column_of(table).read("join"))
        return Vector.of(pc.if_else(keys.is_valid(), pc.is_in(keys, options), None), BOOLEAN)

    def _window(self, call: n.Call) -> Vector:
        frame, keys = self._frame, self.keys(call.per)
        if not keys and FUNCTIONS[call.function].role == "statistic":
            return self._everywhere(queries.aggregate(frame.size, [], [self._quietly().statistic(call)])[2][0])
        grouping = [frame.schema.fields[name] for name in frame.schema.keys]
        split = [node.name for node in call.per if isinstance(node, n.Name)]
        timed = [field for field in grouping if field.type.period and field.name not in split]
        period: tuple[Vector, Type] | None = None
        if call.function == "previous" and timed:
            period = frame.columns[timed[0].name], timed[0].type
            keys += self.keys(
                [n.Name(each.name, field=each, type=each.type) for each in grouping if each is not timed[0]]
            )
        return queries.window(frame.size, self._quietly().statistic(call), keys, period)

    def _quietly(self) -> "Evaluator":
        """For a statistic that leaves every row in the table, and so has none to report as left out."""
        return Evaluator(
            self._frame,
            replace(
                self._context, caveats=replace(self._context.caveats, unusable=self._context.caveats.unusable.copy())
            ),
        )

    def _of_feature(self, call: n.Call) -> Vector:
        frame = self._frame
        if call.function == "label":
            return frame.labels()
        if call.function == "row" and frame.features:
            return Vector.of(frame.features.split()[1])
        if call.function != "apportioned":
            return Vector.of(measure(call.function, frame.side, self._context.catalogue.snapshot.view), call.type)
        shares = share_left(frame.side, frame.uncut.side) if frame.uncut else np.ones(frame.size)
        self._context.caveats.estimated |= bool(np.any((shares > 0) & (shares < 1 - 1e-9)))
        return Vector.of(self.vector(call.arguments[0]).numbers() * shares, call.type)

    def _to_table(self, call: n.Call) -> Vector:
        table = call.arguments[0]
        assert isinstance(table, n.Pipeline)
        if call.function == "distance":
            other = served.nearest(table, self._frame, self._context, call.by)
        elif call.function == "coverage":
            other = served.near(table, self._frame, self._context)
        else:
            other = self._context.table(table)
        subjects, targets = relations.sides(self._frame, other, always_ids=call.function.endswith("_of"))
        if call.function == "distance":
            return Vector.of(trips.distances(subjects, targets, call.by, self._context), call.type)
        if call.function == "coverage":
            return Vector.of(100 * share_left(Side.whole(spatial.clipped(subjects, targets)), subjects), call.type)
        direction = call.function.removesuffix("_of")
        if other.size != 1 and (targets.ids is None or len(np.unique(targets.ids)) != 1):
            offer = " Pick one with named or take 1." * bool(call.line)
            raise fault(call, f"“{direction.capitalize()} of” needs one feature or point to compare with.{offer}")
        holds = spatial.in_direction(subjects, targets, direction)  # type: ignore[arg-type]
        return Vector.of(holds, BOOLEAN, relations.can_relate(subjects, targets))

    def _proximity(self, test: Proximity) -> Vector:
        other = served.nearest(test.table, self._frame, self._context, test.distance.by)
        subjects, targets = relations.sides(self._frame, other)
        known = relations.can_relate(subjects, targets) & bool(len(targets.placed()))
        if by := test.distance.by:
            is_near = trips.Trips(by, self._context).costs(subjects, targets) <= test.metres
        else:
            is_near = spatial.any_related(subjects, targets, test.metres)
        return Vector.of(is_near != test.beyond, BOOLEAN, known)

    def _related(self, call: n.Call, related: n.Related) -> Vector:
        if served.served_layer(related.table):
            from mapchat.engine.postgis.related import related_statistic

            if (pushed := related_statistic(call, self._frame, self._context)) is not None:
                return pushed
        is_picked = call.where is not None and call.function == "any"  # whether any passes at all matters too
        other = self._context.table(related.table) if is_picked else served.related(related, self._frame, self._context)
        if related.kind == "matching":
            left, right = relations.key_groups(self._frame, other, related, self._context)
            kept = np.flatnonzero(right >= 0)
            kept = kept[self._wanted(call, other.take(kept))]
            return self._by_group(
                call,
                other.take(kept),
                right[kept],
                left,
                of_nothing=None if call.function == "sum" else FUNCTIONS[call.function].of_nothing,
                counted=np.isin(right[kept], left),
            )
        other = other.take(self._wanted(call, other))
        subjects, targets = relations.sides(self._frame, other)
        relation, placed = relations.relation_of(related), self._frame.placed
        by = related.distance and related.distance.by
        along, limit = (
            by and trips.Trips(by, self._context),
            relations.metres(related.distance) if related.distance else 0,
        )
        if call.function == "any":
            holds = (
                along.costs(subjects, targets) <= limit if along else spatial.any_related(subjects, targets, relation)
            )
            return Vector.of(holds, BOOLEAN, relations.can_relate(subjects, targets))
        repeats = (
            relations.border_repeats(self._frame, other, self._context)
            if related.kind == "inside"
            else (np.empty(0, np.int64),) * 2
        )
        if call.function == "count" and len(call.arguments) == 1:
            counts = (
                along.count_within(subjects, targets, limit)
                if along
                else spatial.count_related(subjects, targets, relation)
            )
            return Vector.of(counts - np.bincount(repeats[0], minlength=len(subjects)), call.type, placed)
        owners, members = relations.without(trips.pairs(self._frame, other, related, self._context), repeats)
        found = other.take(members)
        if related.clipped:
            found = found.cut_to(spatial.intersections(found.side, self._regions(related).at(owners)))
        first = np.zeros(len(members), bool)
        first[np.unique(members, return_index=True)[1]] = True
        own = np.arange(len(subjects))
        figures = self._by_group(
            call, found, owners, own, of_nothing=FUNCTIONS[call.function].of_nothing, counted=first
        )
        return figures.take(np.where(placed, own, -1))

    def _wanted(self, call: n.Call, other: Frame) -> Ints:
        """The related rows that the call's `where` lets through."""
        return (
            np.flatnonzero(Evaluator(other, self._context).vector(call.where).holds())
            if call.where
            else np.arange(other.size)
        )

    def _regions(self, related: n.Related) -> Side:
        side = self._frame.side
        if related.distance is None:
            return side
        if by := related.distance.by:
            return Side.whole(trips.Trips(by, self._context).reached(side, relations.metres(related.distance))[1])
        return Side.whole(spatial.buffered(side, np.full(len(side), relations.metres(related.distance))))

    def _by_group(
        self, call: n.Call, members: Frame, groups: Ints, wanted: Ints, *, of_nothing: float | None, counted: Mask
    ) -> Vector:
        """The call's statistic of the members of each `wanted` group."""
        places = np.full(int(max(groups.max(initial=0), wanted.max(initial=0))) + 2, -1)
        if call.function == "any":
            places[groups] = 0
            return Vector.of(places[wanted] == 0, BOOLEAN)
        statistic = Evaluator(members, self._context).statistic(replace(call, where=None), counted)
        first, _, (figures,) = queries.aggregate(members.size, [pa.array(groups)], [statistic])
        places[groups[first]] = np.arange(len(first))
        return filled_in(figures.take(places[wanted]), of_nothing, call.type)


def filled_in(figures: Vector, of_nothing: float | None, kind: Type) -> Vector:
    """With a statistic's value over no rows, for the groups that have none."""
    if of_nothing is None:
        return figures
    numbers: Floats = np.where(figures.rows < 0, of_nothing, figures.numbers())
    return Vector.of(numbers, kind)
