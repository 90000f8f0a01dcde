"""Turns a version 1 Query into a plan with the same meaning."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.column import as_mask
from mapchat.geo.text import fold, unused_name
from mapchat.plan import nodes as n
from mapchat.plan import v1
from mapchat.plan.units import UNITS
from mapchat.project.snapshot import Snapshot

_OPERATORS = {
    "eq": "=",
    "gt": ">",
    "ge": ">=",
    "lt": "<",
    "le": "<=",
    "starts_with": "starts with",
    "ends_with": "ends with",
}
_MEASURES = {v1.AREA: "area", v1.LENGTH: "length", v1.LATITUDE: "latitude", v1.LONGITUDE: "longitude"}
_EDGES = {v1.LATITUDE: ("south", "north"), v1.LONGITUDE: ("west", "east")}  # ascending, descending
# The function for "at least one", and the relation for counting
_RELATIONS: dict[str, tuple[str, n.RelationKind]] = {
    "inside": ("inside", "containing"),
    "wholly_inside": ("wholly_inside", "wholly containing"),
    "contains": ("", "inside"),
    "crosses": ("crosses", "crossing"),
    "borders": ("borders", "bordering"),
    "near": ("within", "within"),
}


def upgraded(query: v1.Query, snapshot: Snapshot | None = None) -> n.Plan:
    """The plan for a version 1 query. It has names if there is a snapshot, and else ids and row numbers."""
    return _Upgrade(query, snapshot).plan()


class _Upgrade:
    def __init__(self, query: v1.Query, snapshot: Snapshot | None) -> None:
        self._query, self._snapshot = query, snapshot
        self._lets: dict[int, n.Let] = {}

    def plan(self) -> n.Plan:
        query = self._query
        main = self._rows(query.subject).then(*self._report())
        quantities = [node.unit for node in n.walk(main) if isinstance(node, n.Quantity)]
        if query.unit in UNITS and query.unit not in quantities[:1]:
            main = main.then(n.Show(query.unit))
        return n.Plan(main, tuple(self._lets.values()))

    def _table(self, position: int) -> n.Pipeline:
        """A step that has steps of its own becomes a `let`, so that it is written and run once."""
        if position not in self._lets:
            step = self._query.steps[position]
            rows = self._rows(step)
            if not rows.steps:
                return rows
            stem = "place" if step.name else "targets"
            layers = [layer.name for layer in self._snapshot.layers] if self._snapshot else []
            name = unused_name(stem, [*layers, *(let.name.replace("_", " ") for let in self._lets.values())])
            self._lets[position] = n.Let(name.replace(" ", "_"), rows)
        return n.table(self._lets[position].name)

    def _argument(self, position: int) -> n.Expression:
        table = self._table(position)
        source = table.source
        return table if source.scopes or source.origin.numbers else n.Name(source.origin.name)

    def _rows(self, step: v1.Step) -> n.Pipeline:
        tests: list[v1.Condition | v1.Spatial] = [*step.where, *step.spatial]
        conditions = [self._any_of(options) for options in v1.alternatives(tests)]
        unions = [n.Union(self._rows(self._query.steps[other])) for other in step.plus]
        return self._source(step).then(*self._naming(step), *map(n.Filter, conditions), *unions, *self._ranking(step))

    def _source(self, step: v1.Step) -> n.Pipeline:
        if step.scope in ("point", "pin"):
            return n.table(step.scope, *(step.coordinates or ()))
        if step.scope == "step":
            earlier = self._rows(self._query.steps[step.ref or 0])
            return earlier.then(*[n.Filter(n.Call("inside", (n.Name("view"),)))] * step.in_view)
        scopes = {
            "layer": [],
            "view": [_view(step)],
            "selection": [n.Origin("selection")],
            "turn": [n.Origin("answer", (step.ref or 0,))],
        }[step.scope] + [n.Origin("view")] * (step.in_view and step.scope in ("selection", "turn"))
        first, *rest = [n.Origin(self._layer_name(step.layer)), *scopes] if step.layer else scopes
        return n.Pipeline(n.Source(first, tuple(rest)))

    def _layer_name(self, reference: str) -> str:
        layer = self._snapshot.find(reference) if self._snapshot else None
        is_clear = layer and self._snapshot and self._snapshot.find(layer.name) is layer
        return layer.name if layer and is_clear and layer.name not in n.BUILT_IN_TABLES else reference

    def _naming(self, step: v1.Step) -> list[n.Step]:
        layer = self._snapshot.find(step.layer) if self._snapshot and step.layer else None
        names = layer.data.label_column if layer else None
        if names is not None and step.name and step.rows:
            called_so = np.flatnonzero(names.per_row(as_mask(pc.equal(names.folded, fold(step.name)))))
            if called_so.tolist() == sorted(step.rows):
                return [n.Named(step.name)]
        if step.rows == ():
            return [n.Filter(n.Literal(False))]
        return [n.Rows(step.rows, step.name)] if step.rows or step.name else []

    def _any_of(self, tests: Sequence[v1.Condition | v1.Spatial]) -> n.Expression:
        options: list[n.Expression] = []
        for field, run in groupby(tests, _equated_field):
            same = list(run)
            if field and len(same) > 1:
                values = [self._operand(test, test.value) for test in same if isinstance(test, v1.Condition)]
                options.append(n.Call("in", (_field(field), *values)))
            else:
                options += [self._relation(t) if isinstance(t, v1.Spatial) else self._condition(t) for t in same]
        return options[0] if len(options) == 1 else n.Call("or", tuple(options))

    def _condition(self, test: v1.Condition) -> n.Expression:
        values = [self._operand(test, value) for value in (test.value, test.upper) if value is not None]
        if test.op == "missing":
            holds = n.Call("is null", (_field(test.field),))
        else:
            holds = n.Call(
                _OPERATORS.get(test.op, test.op), (_field(test.field), *values[: 1 + (test.op == "between")])
            )
        if test.negate and test.op == "eq":
            return replace(holds, function="!=")
        return n.Call("not", (holds,)) if test.negate else holds

    def _operand(self, test: v1.Condition, value: str | float | None) -> n.Expression:
        base = v1.base_unit(test.field)
        try:
            return self._quantity(float(value or 0), base) if base else n.Literal(value)
        except ValueError:
            return n.Literal(value)

    def _quantity(self, amount: float, base: str = "m") -> n.Quantity:
        """An amount of the base unit as a quantity: in the asker's unit, if that gives a round figure."""
        unit = UNITS.get(self._query.unit or "")
        if (
            unit
            and unit.base == base
            and math.isclose(own := float(f"{amount / unit.size:.9g}"), amount / unit.size, rel_tol=1e-13)
        ):
            return n.Quantity(own, str(self._query.unit))
        is_round_km = base == "m" and amount >= 1000 and amount / 1000 * 1000 == amount
        return n.Quantity(amount / 1000, "km") if is_round_km else n.Quantity(amount, base)

    def _relation(self, test: v1.Spatial) -> n.Expression:
        distance = None if test.metres is None else self._quantity(test.metres)
        function, kind = _RELATIONS.get(test.relation, (test.relation, "inside"))
        if test.at_least > 1 and test.relation in _RELATIONS:
            count = n.Call("count", (n.Related(self._table(test.to), kind, distance),))
            return n.Call("<" if test.negate else ">=", (count, n.Literal(test.at_least)))
        if function:
            holds = n.Call(function, (self._argument(test.to), *filter(None, [distance])))
        else:
            holds = n.Call("any", (n.Related(self._table(test.to), kind),))
        return n.Call("not", (holds,)) if test.negate else holds

    def _ranking(self, step: v1.Step) -> list[n.Step]:
        order = step.order
        if order is None:
            return [n.Take(step.limit, step.skip)] if step.limit or step.skip else []
        if order.by == v1.DISTANCE:
            key: n.Expression = n.Call("distance", (self._argument(order.to or 0),))
        elif order.by == v1.RELATED:
            key = self._related_figure(order)
        else:
            key = n.Call(_EDGES[order.by][order.descending]) if order.by in _EDGES else _field(order.by)
        return [n.Sort((n.SortKey(key, order.descending),)), n.Take(step.limit, step.skip, ties=step.limit == 1)]

    def _related_figure(self, order: v1.Order) -> n.Call:
        distance = None if order.metres is None else self._quantity(order.metres)
        clipped = order.statistic == "sum" and order.field in (v1.AREA, v1.LENGTH)
        related = n.Related(self._table(order.to or 0), "within" if distance else "inside", distance, clipped=clipped)
        field = [_field(order.field)] if order.field and order.statistic != "count" else []
        return n.Call(order.statistic, (related, *field))

    def _report(self) -> list[n.Step]:
        query = self._query
        more = tuple(n.Item(self._value(name)) for name in dict.fromkeys(query.more_fields) if name != query.field)
        shown = [n.Derive(more)] if more else []
        match query.report:
            case "count":
                return [*shown, n.Aggregate((n.Item(n.Name("count")),))]
            case "statistic":
                return [*shown, *self._clipping(query.subject), n.Aggregate((self._figure(),))]
            case "share":
                whole = self._table(query.to or 0).then(*self._clipping(query.steps[query.to or 0]))
                return [
                    *self._clipping(query.subject),
                    n.Share(whole, self._value(query.field) if query.field else None),
                ]
            case "groups":
                return [*self._clipping(query.subject), *self._groups()]
            case "distinct":
                return [n.Distinct(n.Item(self._value(str(query.field))))]
            case "field":
                return [n.Select((n.Item(self._value(str(query.field))), *more))]
            case "details":
                return [n.Select(())]
            case "locate":
                return [n.Select((n.Item(n.Call("label")), *more))]
            case "distance":
                return [self._distance()]
        return [*shown]

    def _value(self, field: str) -> n.Expression:
        return n.Call("distance", (self._argument(self._query.to or 0),)) if field == v1.DISTANCE else _field(field)

    def _figure(self) -> n.Item:
        query = self._query
        return n.Item(
            n.Name("count") if query.statistic == "count" else n.Call(query.statistic, (self._value(str(query.field)),))
        )

    @property
    def _totals_sizes(self) -> bool:
        query = self._query
        return query.field in (v1.AREA, v1.LENGTH) and (query.statistic == "sum" or query.report == "share")

    def _clipping(self, step: v1.Step) -> list[n.Step]:
        """A total of lengths or areas covers only what lies in the view, and in the places that the step names."""
        if not self._totals_sizes:
            return []
        steps = self._clipping(self._query.steps[step.ref or 0]) if step.scope == "step" else []
        if step.limit is not None:
            return steps
        if step.scope == "view":
            steps.append(n.Clip(n.Pipeline(n.Source(_view(step)))))
        for tests in v1.alternatives(step.spatial):
            if all(test.relation == "inside" and not test.negate for test in tests):
                first, *others = (self._table(test.to) for test in tests)
                steps.append(n.Clip(first.then(*map(n.Union, others))))
        return steps

    def _groups(self) -> list[n.Step]:
        query = self._query
        figure = self._figure()
        if query.group_by:
            key = n.Call(query.period, (_field(query.group_by),)) if query.period else _field(query.group_by)
            steps: list[n.Step] = [n.Group((n.Item(key),), (figure,))]
        else:
            steps = [n.GroupInside(self._table(query.per or 0), (figure,), self._totals_sizes)]
        if query.top or (query.ascending and not query.period):
            steps.append(n.Sort((n.SortKey(figure.value, not query.ascending),)))
        return [*steps, *[n.Take(query.top, ties=query.top == 1)] * bool(query.top)]

    def _distance(self) -> n.Step:
        query = self._query
        if query.to is None:
            return n.Aggregate((n.Item(n.Call("separation")),))
        distance = self._value(v1.DISTANCE)
        if query.subject.name or query.subject.limit == 1:
            return n.Aggregate((n.Item(n.Call("min", (distance,))),))
        return n.Select((n.Item(distance),))


def _field(name: str) -> n.Expression:
    return n.Call(_MEASURES[name]) if name in _MEASURES else n.Name(name)


def _view(step: v1.Step) -> n.Origin:
    return n.Origin("box", step.coordinates) if step.coordinates else n.Origin("view")


def _equated_field(test: v1.Condition | v1.Spatial) -> str | None:
    return test.field if isinstance(test, v1.Condition) and test.op == "eq" and not test.negate else None
