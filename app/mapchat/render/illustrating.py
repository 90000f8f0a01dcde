"""Reads a result's plan for what explains it: its place, anchors, radii and nearest lines, or its own shapes."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mapchat.engine import relations, spatial
from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import nearness
from mapchat.engine.export import result_layer
from mapchat.engine.frame import Frame
from mapchat.engine.result import Result
from mapchat.errors import InputError, QueryError
from mapchat.formats.source import Source
from mapchat.geo.arrays import Floats
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import and_list, one_line
from mapchat.geo.view import View
from mapchat.plan import nodes as n
from mapchat.plan.checking.sources import view_of
from mapchat.plan.functions import is_call
from mapchat.plan.nouns import plural_noun, singular_noun
from mapchat.plan.subject import Subject, before_summary, is_view, last_take, summaries
from mapchat.plan.units import figure_text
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
_DIRECTIONS = ("north_of", "south_of", "east_of", "west_of")
_RESHAPING = (n.Clip, n.Erase, n.Intersect, n.Buffer, n.Centre)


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
        named = (each for name, each in data.columns.items() if name in (figure.title, f"{figure.title} ({each.unit})"))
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
            elif (call := is_call(node, *_DIRECTIONS)) and isinstance(call.arguments[0], n.Pipeline):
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
        tests = [(test.table, test.metres) for test in nearness(self._rows)]
        tables = (node for node in self._nodes[1:] if isinstance(node, n.Pipeline))
        tests += filter(None, map(_fixed_buffer, tables))
        for at, (table, metres) in enumerate(tests):
            if (table, metres) in tests[:at]:
                continue
            anchors = self._near_the_answer(self._context.table(table), metres)
            if anchors.size <= _MOST_RINGED_ANCHORS and table not in self._outlined:
                self._outlined.append(table)
                yield from self._outline("anchor", anchors, self._noun(table))
            if anchors.size <= _MOST_ANCHORS:
                yield from self._radius(anchors, metres, self._noun(table), merged=True)
        reaches = {
            relations.metres(node.distance)
            for node in self._nodes
            if isinstance(node, n.Related) and node.distance and all(node.table != table for table, _ in tests)
        }
        if self._result.lists_features and self._result.frame.size <= _MOST_OWN_RADII:
            for metres in sorted(reaches):
                yield from self._radius(self._result.frame, metres, self._noun(self._rows), merged=False)

    def _near_the_answer(self, anchors: Frame, metres: float) -> Frame:
        """Of many anchors, those that can reach the place, or else the view or the features, that was asked about."""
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

    def _radius(self, anchors: Frame, metres: float, noun: str, *, merged: bool) -> Iterator[Mark]:
        side = anchors.side
        if anchors.size and side.vertex_counts().sum() <= _MOST_BUFFERED_VERTICES:
            shapes = spatial.buffered(side, np.full(anchors.size, metres))
            if merged:
                shapes = spatial.dissolved(spatial.Side.whole(shapes), np.zeros(len(shapes), np.int64), 1)
            yield Mark("radius", f"{self._length(metres)} from {noun}", shapes, color=_color(anchors))

    def _links(self) -> Iterator[Mark]:
        """From each feature to the nearest of what it was measured to."""
        if not 0 < len(self._result.features) <= _MOST_LINKS:
            return
        if any(is_call(node, "separation") for node in self._nodes):
            pair = self._members()
            yield self._lines(pair.take(np.array([0])), pair.take(np.array([1])), "Distance", None)
        step = next((node for node in reversed(self._nodes) if isinstance(node, n.Nearest)), None)
        limited = [test.table for test in nearness(self._rows)]
        measured = (call.arguments[0] for node in reversed(self._nodes) if (call := is_call(node, "distance")))
        table = step.table if step else next((each for each in measured if each not in limited), None)
        if not isinstance(table, n.Pipeline) or is_view(table) or (frame := self._members()).size > _MOST_LINKS:
            return
        targets = self._context.table(table)
        count, limit = (step.count, step.limit) if step else (1, None)
        subjects, others = relations.sides(frame, targets, always_ids=count > 1)
        left, right, metres = spatial.nearest(
            subjects, others, count, limit=relations.metres(limit) if limit else np.inf
        )
        if step and (ranks := frame.columns.get(f"{step.alias}.rank")):  # each row is one pair, and some may have gone
            kept = np.arange(len(left)) - np.searchsorted(left, left) + 1 == ranks.numbers()[left]
            left, right, metres = left[kept], right[kept], metres[kept]
        if not len(left):
            return
        layers = table.schema.layers
        noun = f"the nearest {singular_noun(layers[0])}" if targets.size > 1 and len(layers) == 1 else self._noun(table)
        yield self._lines(frame.take(left), targets.take(right), f"Line to {noun}", metres)
        if table not in self._outlined:
            yield from self._outline("anchor", targets.take(np.unique(right)), self._noun(table))

    def _lines(self, starts: Frame, ends: Frame, title: str, metres: Floats | None) -> Mark:
        metres = spatial.distances(starts.side, ends.side) if metres is None else metres
        labels = tuple(map(self._length, metres.tolist())) if len(metres) <= _MOST_NAMED else ()
        return Mark("link", title, Shapes.of(shortest_lines(starts.side.geometries(), ends.side.geometries())), labels)

    def _outline(self, role: Role, frame: Frame, title: str) -> Iterator[Mark]:
        if frame.size and frame.geometry:
            side, labels = frame.side, _names(frame) if frame.features else ()
            title = and_list(list(dict.fromkeys(labels))) if 0 < len(set(labels)) <= 2 else title
            yield Mark(role, title, side.shapes.take(side.rows), labels, _color(frame))

    def _length(self, metres: float) -> str:
        """In the unit that the plan gives it in, if it does."""
        said = (node for node in n.walk(self._result.plan) if isinstance(node, n.Quantity))
        units = [each.unit for each in said if math.isclose(relations.metres(each), metres)]
        return figure_text(round(metres, 6), "m", [*units, *self._result.units])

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


def _fixed_buffer(table: n.Pipeline) -> tuple[n.Pipeline, float] | None:
    """What the table is the ground around, and how many metres of it, if that is all it is."""
    count = len(table.steps) - bool(table.steps and isinstance(table.steps[-1], n.Dissolve))
    step = table.steps[count - 1] if count else None
    if isinstance(step, n.Buffer) and isinstance(step.distance, n.Quantity) and step.distance.amount > 0:
        return table.upto(count - 1), relations.metres(step.distance)
    return None
