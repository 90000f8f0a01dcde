"""Reads a result's plan for what explains it: its place, anchors, radii and nearest lines, or its own shapes."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mapchat.engine import relations, served, spatial, trips
from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import nearness
from mapchat.engine.export import result_layer
from mapchat.engine.frame import Frame
from mapchat.engine.result import Result
from mapchat.engine.shortcuts import Proximity
from mapchat.engine.trips import Trips
from mapchat.errors import InputError, QueryError
from mapchat.formats.source import Source
from mapchat.geo.arrays import Floats
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import and_list, one_line
from mapchat.geo.view import View
from mapchat.plan import nodes as n
from mapchat.plan.checking.sources import view_of
from mapchat.plan.functions import DIRECTIONS, is_call
from mapchat.plan.nouns import plural_noun, singular_noun
from mapchat.plan.reading import Reader
from mapchat.plan.subject import Subject, before_summary, is_view, last_take, summaries
from mapchat.plan.travel import trip_words, turned
from mapchat.plan.units import UNITS, figure_text, with_unit
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.project.style import Style, graduated
from mapchat.render.illustration import Illustration, Mark, Role
from mapchat.render.links import shortest_lines

# With more of each, the marks would hide the map that they explain.
_MOST_PLACES = 60
_MOST_ANCHORS = 400
_MOST_RINGED_ANCHORS = 80
_MOST_LINKS = 300
_MOST_OWN_RADII = 40
_MOST_NAMED = 12
_MOST_OVER_CHOROPLETH = 400
_MOST_BUFFERED_VERTICES = 30_000
_MOST_SHAPES = 100_000
_MOST_PICKED = 10  # "the top 5" are pointed out, and not coloured
_METRES_PER_DEGREE = 111_000
_BORDER = "#7D8896"
_PLACE_RELATIONS = ("containing", "wholly containing", "crossing", "bordering")
_RESHAPING = (n.Clip, n.Erase, n.Intersect, n.Buffer, n.Reach, n.Centre)


def illustration_of(result: Result) -> Illustration:
    """What the map should draw for the result; empty if its highlight says it all. Call it on a worker."""
    return _Illustrator(result).illustration()


class _Illustrator:
    def __init__(self, result: Result) -> None:
        self._result, self._rows = result, before_summary(result.plan)
        # The tables that the plan ran are used again, and the result's own notes are left as they are.
        self._context = replace(result.context, caveats=Caveats(), tables=dict(result.context.tables))
        self._nodes = list(n.walk(result.plan, into_tables=False))
        self._outlined: list[n.Pipeline] = []

    def illustration(self) -> Illustration:
        choropleth, marks = self._choropleth(), list[Mark]()
        for part in (self._places, self._radii, self._links, *([] if choropleth else [self._shapes])):
            with suppress(QueryError):  # too much to work out; the rest still helps
                marks += part()
        for shapes in (*(mark.shapes for mark in marks), *([choropleth.shapes] if choropleth else [])):
            shapes.project()
        return Illustration(tuple(marks), choropleth, self._sparse_sources(choropleth) if choropleth else frozenset())

    def _sparse_sources(self, choropleth: MapLayer) -> frozenset[str]:
        """The points and lines that the figure was made from, where they are too few to hide it."""
        sources = {
            layer for node in n.walk(self._result.plan) if isinstance(node, n.Source) for layer in node.schema.layers
        }
        boxes = extent.boxes if (extent := choropleth.shapes.extent) else []
        return frozenset(
            layer.id
            for layer in sources
            if layer.shapes.kind != Kind.POLYGON
            and not layer.data.on_server
            and sum(np.count_nonzero(layer.shapes.bounds_touch(box)) for box in boxes) <= _MOST_OVER_CHOROPLETH
        )

    def _members(self) -> Frame:
        """The rows before any summary."""
        return self._result.frame if self._result.lists_features else self._context.table(self._rows)

    def _choropleth(self) -> MapLayer | None:
        result, frame = self._result, self._result.frame
        is_picked = last_take(result.plan) and frame.size <= _MOST_PICKED
        if frame.schema.shape != Kind.POLYGON or not frame.geometry or not 3 <= frame.size <= _MOST_SHAPES or is_picked:
            return None
        figures = [
            column
            for column in result.columns
            if column.type.base == "number" and column.role in ("asked", "figure") and not column.is_distance
            if column.value is not None
        ]
        if not figures:
            return None
        figure = max(reversed(figures), key=lambda column: column.role == "asked")
        data = result_layer(result, for_map=True)
        named = (
            each for name, each in data.columns.items() if name in (figure.title, with_unit(figure.title, each.unit))
        )
        column = next(named, None)
        if column is None:
            return None
        names = data.label_column if result.lists_features else data.columns.get("label", data.label_column)
        is_binned = any(isinstance(step, n.Bins) for step in result.plan.steps)
        base = Style(fill_opacity=0.95, outline=_BORDER, label_field=names.name if names and not is_binned else None)
        try:
            style = graduated(base, column)
        except InputError:
            return None
        name = self._noun(self._rows) + " in view" * bool(summaries(result.plan) and result.plan.source.viewed)
        aliases = {column.name: "count"} if figure.value == n.Call("count") else {}
        entry = LayerEntry(id="", name=name, source=Source(path=Path()), style=style, aliases=aliases)
        return MapLayer(entry, data)

    def _shapes(self) -> Iterator[Mark]:
        """The answer's own, where they were cut or made."""
        result, frame = self._result, self._result.frame
        if result.lists_features or frame.geometry is None:
            covering = next((call for node in self._nodes if (call := is_call(node, "coverage"))), None)
            if covering and isinstance(region := covering.arguments[0], n.Pipeline):
                if (frame := self._members()).size <= _MOST_PLACES and result.lists_features:
                    yield from self._outline("place", frame, self._noun(self._rows))
                    part = spatial.clipped(frame.side, self._context.table(region).side)
                    yield Mark("shape", "The part that is covered", part)
                return
            if not any(isinstance(step, _RESHAPING) and not _trims_to_view(step) for step in self._rows.steps):
                return
            frame = self._members()
        if not 0 < frame.size <= _MOST_SHAPES:
            return
        is_whole_outlined = frame.uncut and frame.size <= _MOST_NAMED and frame.schema.shape == Kind.POLYGON
        if is_whole_outlined:
            yield from self._outline("place", replace(frame, geometry=frame.uncut), self._noun(self._rows))
        is_named = not is_whole_outlined and (frame.features or frame.schema.keys not in ((), ("cell",)))
        side = frame.side
        yield Mark("shape", "The answer", side.shapes.take(side.rows), _names(frame) if is_named else ())

    def _places(self) -> Iterator[Mark]:
        for node in self._nodes:
            if isinstance(node, n.Related) and node.kind in _PLACE_RELATIONS:
                table = node.table
            elif isinstance(node, n.Clip | n.Erase):
                table = node.region
            elif (call := is_call(node, *DIRECTIONS)) and isinstance(call.arguments[0], n.Pipeline):
                table = call.arguments[0]
            else:
                continue
            if is_view(table) or _fixed_buffer(table) or table in self._outlined:
                continue
            self._outlined.append(table)
            frame = self._context.table(table)
            if frame.size <= _MOST_PLACES:
                role: Role = "place" if frame.schema.shape == Kind.POLYGON else "anchor"
                is_part = any(isinstance(step, n.Clip | n.Erase) for step in table.steps)
                yield from self._outline(role, frame, "Part of " * is_part + self._noun(table))

    def _radii(self) -> Iterator[Mark]:
        """Around what the features must be near or far from, or else around each feature that counts its neighbours."""
        tests = [(test.table, _limit_of(test)) for test in nearness(self._rows)]
        tests += filter(None, map(_fixed_buffer, (node for node in self._nodes[1:] if isinstance(node, n.Pipeline))))
        for table, limit in dict.fromkeys(tests):
            anchors = self._context.table(table)
            anchors = anchors if limit.by else self._near_the_answer(anchors, relations.metres(limit))
            if anchors.size <= _MOST_RINGED_ANCHORS and table not in self._outlined:
                self._outlined.append(table)
                yield from self._outline("anchor", anchors, self._noun(table))
            if anchors.size <= _MOST_ANCHORS:
                yield from self._radius(anchors, limit, self._noun(table), merged=True)
        reaches = (
            node.distance
            for node in self._nodes
            if isinstance(node, n.Related) and node.distance and all(node.table != table for table, _ in tests)
        )
        if self._result.lists_features and self._result.frame.size <= _MOST_OWN_RADII:
            for limit in dict.fromkeys(reaches):
                yield from self._radius(self._result.frame, limit, self._noun(self._rows), merged=False)

    def _near_the_answer(self, anchors: Frame, metres: float) -> Frame:
        """A few anchors as they are; of many, those that can reach the place, view or features asked about."""
        if anchors.size <= _MOST_NAMED:
            return anchors
        subject, catalogue = Subject.of(self._rows), self._context.catalogue
        sides = [self._context.table(table).side for options in subject.places for table in options]
        area = View.around(side.shapes.extent_of(side.rows) for side in sides)
        if area is None:
            viewed = subject.source.viewed
            area = view_of(viewed, catalogue) if viewed else catalogue.snapshot.extent_of(self._result.features)
        area = area or catalogue.snapshot.view
        up = metres / _METRES_PER_DEGREE
        area = area.grown(up / max(np.cos(np.radians(max(abs(area.south), abs(area.north)))), 0.01), up)
        side = anchors.side
        return anchors.where(np.logical_or.reduce([side.shapes.bounds_touch(box, side.rows) for box in area.boxes]))

    def _radius(self, anchors: Frame, limit: n.Quantity, noun: str, *, merged: bool) -> Iterator[Mark]:
        side, metres = anchors.side, relations.metres(limit)
        if limit.by:
            streets, areas = Trips(limit.by, self._context).reached(side, metres, together=merged)
            yield Mark(
                "radius", f"{trip_words(self._as_said(limit)).capitalize()} from {noun}", areas, color=_color(anchors)
            )
            yield Mark("streets", "The streets reached", streets, color=_color(anchors))
        elif anchors.size and side.vertex_counts().sum() <= _MOST_BUFFERED_VERTICES:
            shapes = spatial.buffered(side, np.full(anchors.size, metres))
            if merged:
                shapes = spatial.dissolved(spatial.Side.whole(shapes), np.zeros(len(shapes), np.int64), 1)
            yield Mark("radius", f"{Reader().value(self._as_said(limit))} from {noun}", shapes, color=_color(anchors))

    def _links(self) -> Iterator[Mark]:
        """A line from each feature to the nearest of what it was measured to."""
        if not 0 < len(self._result.features) <= _MOST_LINKS:
            return
        if apart := next(filter(None, (is_call(node, "separation") for node in self._nodes)), None):
            pair = self._members()
            yield self._lines(pair.take(np.array([0])), pair.take(np.array([1])), "Distance", None, apart.by)
        step = next((node for node in reversed(self._nodes) if isinstance(node, n.Nearest)), None)
        limited = [test.table for test in nearness(self._rows)]
        calls = (call for node in reversed(self._nodes) if (call := is_call(node, "distance")))
        measured = next((call for call in calls if call.arguments[0] not in limited), None)
        if step is None and measured and isinstance(measured.arguments[0], n.Pipeline):
            step = n.Nearest(measured.arguments[0], by=measured.by)
        if step is None or is_view(table := step.table) or (frame := self._members()).size > _MOST_LINKS:
            return
        targets = served.nearest(table, frame, self._context, step.by, step.count)
        left, right, metres = trips.nearest(
            *relations.sides(frame, targets, always_ids=step.count > 1), step, self._context
        )
        if ranks := frame.columns.get(f"{step.alias}.rank"):  # each row is one pair, and some may have gone
            kept = np.arange(len(left)) - np.searchsorted(left, left) + 1 == ranks.numbers()[left]
            left, right, metres = left[kept], right[kept], metres[kept]
        if not len(left):
            return
        layers = table.schema.layers
        is_one = targets.size == 1 and not (served.served_layer(table) and not Subject.of(table).name)
        noun = f"the nearest {singular_noun(layers[0])}" if not is_one and len(layers) == 1 else self._noun(table)
        yield self._lines(
            frame.take(left), targets.take(right), f"{'Route' if step.by else 'Line'} to {noun}", metres, step.by
        )
        if table not in self._outlined:
            yield from self._outline("anchor", targets.take(np.unique(right)), self._noun(table))

    def _lines(self, starts: Frame, ends: Frame, title: str, metres: Floats | None, by: n.Travel | None) -> Mark:
        metres = trips.distances(starts.side, ends.side, by, self._context) if metres is None else metres
        unit = "s" if by and by.timed else "m"
        labels = (
            tuple(figure_text(each, unit, self._result.units) for each in metres.tolist())
            if len(metres) <= _MOST_NAMED
            else ()
        )
        if by:
            return Mark("route", title, Shapes.of(Trips(by, self._context).routes(starts.side, ends.side)), labels)
        return Mark("link", title, Shapes.of(shortest_lines(starts.side.geometries(), ends.side.geometries())), labels)

    def _outline(self, role: Role, frame: Frame, title: str) -> Iterator[Mark]:
        if frame.size and frame.geometry:
            side, labels = frame.side, _names(frame) if frame.features else ()
            title = and_list(list(dict.fromkeys(labels))) if 0 < len(set(labels)) <= 2 else title
            yield Mark(role, title, side.shapes.take(side.rows), labels, _color(frame))

    def _as_said(self, limit: n.Quantity) -> n.Quantity:
        """The limit in the unit that the plan gives it in."""
        said = (node for node in n.walk(self._result.plan) if isinstance(node, n.Quantity))
        same = (each for each in said if math.isclose(relations.metres(each), relations.metres(limit)))
        return replace(
            next((each for each in same if UNITS[each.unit].base == UNITS[limit.unit].base), limit), by=limit.by
        )

    @staticmethod
    def _noun(table: n.Pipeline) -> str:
        origin, layers = table.source.origin.name, table.source.schema.layers
        nouns = and_list([plural_noun(layer) for layer in layers])
        return Subject.of(table).name or (f"the {origin}" if origin in ("pin", "point", "selection") else nouns)


def _names(frame: Frame) -> tuple[str, ...]:
    """What to call each row, if they are few and have names."""
    layers = frame.features.layers if frame.features else ()
    if frame.size > _MOST_NAMED or any(layer.data.label_column is None for layer in layers):
        return ()
    return tuple("" if cell is None else one_line(str(cell)) for cell in frame.labels().cells())


def _color(frame: Frame) -> str | None:
    layers = frame.features.layers if frame.features else ()
    return layers[0].entry.style.color if len(layers) == 1 and layers[0].entry.style.kind == "single" else None


def _trims_to_view(step: n.Step) -> bool:
    return isinstance(step, n.Clip) and is_view(step.region)


def _limit_of(test: Proximity) -> n.Quantity:
    """The test's limit as the size of a buffer around its target."""
    by = test.distance.by
    return turned(n.Quantity(test.metres, "s" if by and by.timed else "m", by=by))


def _fixed_buffer(table: n.Pipeline) -> tuple[n.Pipeline, n.Quantity] | None:
    """What the table is the ground around, and how far that reaches, if that is all it is."""
    count = len(table.steps) - bool(table.steps and isinstance(table.steps[-1], n.Dissolve))
    step = table.steps[count - 1] if count else None
    if isinstance(step, n.Buffer) and isinstance(step.distance, n.Quantity) and step.distance.amount > 0:
        return table.upto(count - 1), step.distance
    return None
