"""The rows that a pipeline's first steps pick, as SQL."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from mapchat.engine import relations, spatial
from mapchat.engine.caveats import Caveats
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame
from mapchat.engine.postgis import joins, regions
from mapchat.engine.postgis.expressions import Expressions
from mapchat.engine.served import served_layer
from mapchat.engine.shortcuts import proximity
from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.steps.rows import reads_another_table, spanning
from mapchat.geo.arrays import NO_ROWS, Ints
from mapchat.geo.column import as_mask
from mapchat.geo.shapes import Kind
from mapchat.geo.view import View
from mapchat.plan import nodes as n
from mapchat.plan.checking.sources import features_of, view_of
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.schema import Schema
from mapchat.plan.subject import Subject, is_view
from mapchat.project.map_layer import MapLayer
from mapchat.services.postgis.geometry import Geometry
from mapchat.services.postgis.layer import MOST_ROWS, ServerLayer
from mapchat.services.postgis.statements import Parameters, Row
from mapchat.services.postgis.values import NotOnServerError

_MOST_POINTS_MEASURED = 50  # to which a server measures each row
_MOST_MERGED = 3
_CLIP_EDGE_DEGREES = 0.05


class Selection:
    """Steps are added in order. Each raises NotOnServerError if the server cannot run it, and then changes nothing.

    A row that a filter leaves `undecided`, for want of a value, stays among the `rows` so that it can be counted.
    """

    def __init__(self, layer: MapLayer, source: n.Source, context: Context, listed: Ints | None = None) -> None:
        assert isinstance(layer.data, ServerLayer)
        self.layer, self.data, self.context, self.parameters = layer, layer.data, context, Parameters()
        self.expressions = Expressions(layer, self.data, context, self.parameters, self._relation)
        self.schema = source.schema
        self.order = listed  # the keys of a selection or an earlier answer, in their own order
        self.tallies: dict[str, str] = {}  # of the undecided rows, by the title of the value that they lack
        self.is_indexed = False  # whether an index narrows the rows down
        self._conditions: list[str] = []
        self._undecided: list[str] = []
        self._in_view = False  # or outside it, so that each row has a position
        self._view: View | None = None  # that each row is in
        self._nearness: dict[int, str] = {}  # for the index, by the id of the condition that implies it
        for scope in source.scopes:
            self._add_scope(scope)
        if self.order is not None:
            self._require_keys(self.order)

    @classmethod
    def of(cls, table: n.Pipeline, context: Context) -> "Selection":
        """With only the table's source."""
        layer, origin = table.source.schema.layers[0], table.source.origin
        is_listed = origin.name in ("selection", "answer")
        return cls(
            layer, table.source, context, features_of(origin, context.catalogue).rows(layer.id) if is_listed else None
        )

    @classmethod
    def of_all(cls, table: n.Pipeline, context: Context) -> "Selection":
        """With all of its steps, which must only pick rows. A table that is better fetched whole is refused."""
        selection = cls.of(table, context)
        if selection.order is not None or Subject.of(table).name:
            raise NotOnServerError
        for steps in stages(table.steps):
            if not isinstance(steps[0], n.Filter | n.Named | n.Rows):
                raise NotOnServerError
            selection.add(steps)
        return selection

    @property
    def rows(self) -> str:
        return " and ".join(self._conditions) or "true"

    @property
    def undecided(self) -> str:
        return f"({' or '.join(self._undecided) or 'false'})"

    @property
    def kept(self) -> str:
        return f"{self.rows} and not {self.undecided}" if self._undecided else self.rows

    @property
    def may_be_unplaced(self) -> bool:
        return not self._in_view and (self.data.geometry is None or Kind.NONE in self.data.geometry.kinds)

    def frame(self, keys: Ints) -> Frame:
        """Of rows that were picked, given in the order of their keys."""
        keys = keys if self.order is None else self.order[np.isin(self.order, keys)]
        return replace(Frame.of_layer(self.layer, keys, self.schema), repeats=False)

    def add(self, steps: Sequence[n.Step]) -> None:
        """One of `stages`."""
        match step := steps[0]:
            case n.Filter():
                self._filter(steps)
            case n.Named() if names := self.data.label_column:
                if self.data.is_sampled:  # reading the question has searched the table for the name already
                    self._require_keys(self.data.look_up(names, (step.name,)))
                self.require(self.expressions.values.is_one_of(names, [step.name]))
            case n.Rows() if step.rows is not None:
                self._require_keys(np.array(step.rows, np.int64))
            case n.Derive() | n.Select() if not spanning(step):
                self.expressions = self.expressions.with_items(step.items)
            case n.Join(n.Related(kind="matching")):
                self.expressions = joins.joined(self.expressions, step, self.schema.name, self.kept)
            case n.Clip():
                self._clip(step)
            case n.Rows() | n.Show():
                pass
            case _:
                raise NotOnServerError
        self.schema = steps[-1].schema

    def narrow(self, steps: Sequence[n.Step]) -> None:
        """Leave out the rows that these filters are sure to, by the conditions that the server can run."""
        if any(map(spanning, steps)):
            raise NotOnServerError
        for part in _conditions_of(steps):
            if any(related.keys for node in n.walk(part, into_tables=False) if (related := related_of(node))):
                return  # a join notes how many of the rows before it have no match
            condition = "true"
            with suppress(NotOnServerError):
                condition = f"{self.expressions.sql(part, 'boolean')} is not false"
            self.require(*self._indexed(part, condition))

    def _add_scope(self, scope: n.Origin) -> None:
        if scope.name in ("selection", "answer"):
            keys = features_of(scope, self.context.catalogue).rows(self.layer.id)
            self.order = keys if self.order is None else self.order[np.isin(self.order, keys)]
        elif self.data.geometry and self.context.scope != "everywhere":
            seen, self._in_view = self.data.in_view(view_of(scope, self.context.catalogue), self.parameters), True
            is_outside = self.context.scope == "outside"
            self._view = None if is_outside else view_of(scope, self.context.catalogue)
            self.require(
                f"not {self.expressions.unplaced} and {seen} is not true" if is_outside else seen, not is_outside
            )

    def require(self, condition: str, is_indexed: bool = False) -> None:
        self._conditions.append(f"({self.undecided} or ({condition}))" if self._undecided else f"({condition})")
        self.is_indexed |= is_indexed and not self._undecided

    def _require_keys(self, keys: Ints) -> None:
        among = self.data.is_among if self._undecided else self.data.among
        self.require(among(keys, self.parameters), is_indexed=True)

    def _filter(self, steps: Sequence[n.Step]) -> None:
        """As `rows.filtered`."""
        if any(map(spanning, steps)):
            raise NotOnServerError
        before, tallies = (list(self._conditions), self.is_indexed), dict[str, list[str]]()
        unknowns = []
        try:
            for part in _conditions_of(steps):
                verdict, causes = self.expressions.sql(part, "boolean"), self.expressions.causes(part)
                if self._in_view and causes.keys() == {"position"}:
                    causes = {}
                self.require(*self._indexed(part, f"coalesce({verdict}, {' or '.join(causes.values()) or 'false'})"))
                unknowns += [f"{verdict} is null"] * bool(causes)
                for title, cause in causes.items():
                    tallies.setdefault(title, []).append(cause)
        except NotOnServerError:
            self._conditions, self.is_indexed = before
            raise
        for title, found in tallies.items():
            test = f"({' or '.join(found)}) and not {self.undecided}"
            self.tallies[title] = f"{self.tallies[title]} or {test}" if title in self.tallies else test
        self._undecided += unknowns

    def _indexed(self, part: n.Expression, condition: str) -> tuple[str, bool]:
        """With what the index can make of it, and whether that is anything."""
        near, geometry = self._nearness.get(id(part)), self.data.geometry
        if near is None or geometry is None:
            return condition, False
        if not self._in_view:  # a row with no position is undecided. The index finds those with a null
            near += f" or {geometry.unplaced}" if geometry.has_empty else f" or {geometry.column.sql} is null"
        return f"({near}) and {condition}", True

    def _clip(self, step: n.Clip) -> None:
        if is_view(step.region) and self.context.scope != "view":
            return
        geometry, region = self.data.geometry, self.other(step.region).side
        region = region.at(region.kinds == Kind.POLYGON)
        if geometry is None or len(geometry.kinds - {Kind.NONE}) != 1 or not len(region):
            raise NotOnServerError
        regions.check_size(region)
        (union,) = spatial.Side.whole(spatial.dissolved(region, np.zeros(len(region), np.int64), 1)).geometries()
        # An edge that is straight in degrees needs vertices along it before it is measured.
        ground, shape = self.parameters.shape(shapely.segmentize(union, _CLIP_EDGE_DEGREES)), self.expressions.shape
        cut = f"st_intersection({self.expressions.valid_shape}, {ground})"
        cut = f"st_collectionextract({cut}, {max(geometry.kinds) + 1:d})"
        is_whole = f"st_containsproperly({ground}, {shape})"
        near = regions.near_any(geometry, region, 0, self.parameters)
        self.require(f"{near} and st_intersects({ground}, {shape}) and ({is_whole} or not st_isempty({cut}))", True)
        clipped = f"(case when {is_whole} then {self.expressions.valid_shape} else {cut} end)"
        self.expressions = replace(self.expressions, clipped=clipped)
        self.context.caveats.clipped = True

    def other(self, table: n.Pipeline) -> Frame:
        """Another table, to be sent. One that is large, and on a server itself, is not even fetched."""
        expected = 0.0
        if (layer := served_layer(table)) and len(layer.data) > MOST_ROWS:
            with suppress(NotOnServerError):
                expected = Selection.of_all(table, replace(self.context, caveats=Caveats(), scope="view")).estimate()
        if expected > MOST_ROWS:
            raise NotOnServerError
        return self.context.table(table)

    def groups(self, statement: str) -> list[Row]:
        """The rows of a statement that groups the selection. Raises NotOnServerError if they are too many to fetch."""
        rows = self.data.database.rows(f"{statement} limit {MOST_ROWS + 1:d}", self.parameters)
        if len(rows) > MOST_ROWS:
            raise NotOnServerError
        return rows

    def estimate(self) -> float:
        """How many rows the server expects."""
        return self.data.database.estimate(f"select from {self.data.table.sql} where {self.rows}", self.parameters)

    def _relation(self, call: n.Call, expressions: Expressions) -> str:
        related, test = related_of(call), proximity(call)
        if is_call(call, "in"):
            return joins.among(expressions, call)
        if related and call.function == "any" and related.kind == "matching":
            return joins.has_match(expressions, call, self.schema.name, self.kept)
        if expressions.clipped or any(isinstance(node, n.Travel) for node in n.walk(call, into_tables=False)):
            raise NotOnServerError
        if test:
            return self._any_related(call, self.other(test.table), test.metres, negated=test.beyond, needs_any=True)
        if related and call.function == "any":
            other = self.other(related.table)
            other = other.where(Evaluator(other, self.context).vector(call.where).holds()) if call.where else other
            return self._any_related(call, other, relations.relation_of(related))
        if call.function == "distance" and isinstance(call.arguments[0], n.Pipeline):
            return self._distance(self.other(call.arguments[0]))
        raise NotOnServerError

    def _any_related(
        self, call: n.Call, other: Frame, relation: spatial.Relation, *, negated: bool = False, needs_any: bool = False
    ) -> str:
        """`needs_any` makes it null for all rows if no target has a position."""
        geometry, targets = self.data.geometry, other.side
        targets, own = targets.at(targets.placed()), self.own_rows(other)
        if geometry is None or (needs_any and not len(targets)):
            return "null::boolean"
        if self._view:
            boxes = Boxes.of(targets).grown(regions.reach(relation))
            # A shape that is in view may reach far out of it, but a point cannot.
            seen = np.logical_or.reduce([boxes.touch(Boxes(*np.array(box)[:, None])) for box in self._view.boxes])
            targets = targets.at(seen) if geometry.single_points else targets
        if not negated:
            self._nearness[id(call)] = regions.near_any(geometry, targets, regions.reach(relation), self.parameters)
        sure, unsure = self._sure_and_unsure(geometry, targets, relation)
        unsure, among = np.union1d(own, unsure), partial(self.data.is_among, parameters=self.parameters)
        cases = [f"when {geometry.unplaced} then null"]
        if len(unsure):
            frame = Frame.of_layer(self.layer, unsure, Schema.of(self.layer))
            verdicts = Evaluator(frame, replace(self.context, caveats=Caveats())).vector(call).read("boolean")
            cases.append(f"when {among(unsure[as_mask(verdicts.fill_null(False))])} then true")
            cases.append(f"when {among(unsure[as_mask(verdicts.is_null())])} then null")
            cases.append(f"when {among(unsure)} then false")
        return f"(case {' '.join(cases)} else {'not ' * negated}{sure} end)"

    def _sure_and_unsure(
        self, geometry: Geometry, targets: spatial.Side, relation: spatial.Relation
    ) -> tuple[str, Ints]:
        """SQL for the rows that are surely related to a target, and the keys of the others that may be."""
        data, parameters = self.data, self.parameters
        if isinstance(relation, str) and len(targets) > _MOST_MERGED and (targets.kinds != Kind.POLYGON).all():
            # No row is surely related to a line or a point, and the index finds those that each one touches.
            source, tests = regions.to_each(geometry, targets, relation, parameters)
            return "false", data.keys_for_each(source, f"{self.rows} and {tests.near} and {tests.maybe}", parameters)
        tests = regions.to_any(geometry, targets, relation, parameters)
        between = f"{self.rows} and {tests.near} and {tests.maybe} and not {tests.sure}"
        return tests.sure, NO_ROWS if tests.is_exact else data.keys_where(between, parameters, MOST_ROWS)

    def own_rows(self, other: Frame) -> Ints:
        """The layer's rows that are among the other table's, and so are not related to all of those."""
        own = other.features.as_set().rows(self.layer.id) if other.features else NO_ROWS
        names = self.data.label_column
        if len(own) and names and self.layer.shapes.kind == Kind.LINE:  # segments that share a name are one feature
            column, places = self.data.column_at(names.name, own)
            own = np.union1d(
                own, self.data.rows_with(names, column.take(places[column.present[places]]).texts.to_pylist())
            )
        return np.unique(own)

    def _distance(self, other: Frame) -> str:
        """Only between points, where PostGIS measures as we do."""
        geometry, targets = self.data.geometry, other.side
        targets = targets.at(targets.placed())
        is_points = geometry and geometry.single_points and targets.shapes.single_points
        if not is_points or not 0 < len(targets) <= _MOST_POINTS_MEASURED or len(self.own_rows(other)):
            raise NotOnServerError
        row = f"{self.expressions.shape}::geography"
        each = [f"st_distance({row}, {self.parameters.shape(point)}::geography)" for point in targets.geometries()]
        return f"(case when not {self.expressions.unplaced} then round(least({', '.join(each)}) * 1e6) / 1e6 end)"


def stages(steps: Sequence[n.Step]) -> Iterator[Sequence[n.Step]]:
    """The steps one at a time, but for filters that run together."""
    at = 0
    while at < len(steps):
        stop = at + 1
        while (
            isinstance(steps[at], n.Filter)
            and stop < len(steps)
            and isinstance(steps[stop], n.Filter)
            and not spanning(steps[stop])
        ):
            stop += 1
        yield steps[at:stop]
        at = stop


def _conditions_of(steps: Sequence[n.Step]) -> list[n.Expression]:
    parts = (part for step in steps if isinstance(step, n.Filter) for part in n.conjuncts(step.condition))
    return sorted(parts, key=reads_another_table)


def scoped_keys(layer: MapLayer, listed: Ints | None, source: n.Source, context: Context) -> Ints:
    """Those of the listed rows, or of all, that are in the source's scopes."""
    selection = Selection(layer, source, context, listed)
    features = selection.frame(selection.data.keys_where(selection.rows, selection.parameters)).features
    assert features
    return features.numbers
