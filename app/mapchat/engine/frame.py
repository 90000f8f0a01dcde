"""A table between two steps. It holds row numbers into its stores, so a step that picks rows copies no values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mapchat.engine.spatial import Side
from mapchat.engine.vectors import Labels, Vector, store_of, taken
from mapchat.geo.arrays import NO_ROWS, Ints, Mask, offsets_of
from mapchat.geo.shapes import Kind, Shapes
from mapchat.plan import nodes as n
from mapchat.plan.schema import Schema
from mapchat.project.features import FeatureSet, too_many_to_keep
from mapchat.project.map_layer import MapLayer


@dataclass(frozen=True, eq=False)
class Features:
    """Which feature each row is. The layers' rows are numbered end to end."""

    layers: tuple[MapLayer, ...]
    numbers: Ints

    @classmethod
    def stacked(cls, parts: Sequence["Features"]) -> "Features":
        layers = tuple({layer.id: layer for part in parts for layer in part.layers}.values())
        return cls(layers, np.concatenate([NO_ROWS, *(part.numbered_in(layers) for part in parts)]))

    @classmethod
    def of_set(cls, layers: tuple[MapLayer, ...], features: FeatureSet) -> "Features":
        """Those that are of the layers, a layer at a time."""
        parts = (features.rows(layer.id) + start for layer, start in zip(layers, _starts(layers), strict=False))
        return cls(layers, np.concatenate([NO_ROWS, *parts]))

    def first(self, count: int) -> "Features":
        return Features(self.layers, self.numbers[:count])

    def split(self) -> tuple[Ints, Ints]:
        """Each row's position in `layers`, and its row there."""
        starts = _starts(self.layers)
        owners = np.searchsorted(starts, self.numbers, "right") - 1
        return owners, self.numbers - starts[owners]

    def numbered_in(self, layers: Sequence[MapLayer]) -> Ints:
        """The numbers that the features have among other layers, which include theirs."""
        starts = dict(zip((layer.id for layer in layers), _starts(layers), strict=False))
        owners, rows = self.split()
        return np.array([starts[layer.id] for layer in self.layers], np.int64)[owners] + rows

    def identities(self, layers: Sequence[MapLayer]) -> Ints:
        """Like `numbered_in`, but segments of a line that share a name have one number."""
        numbers, (owners, rows) = self.numbered_in(layers), self.split()
        for number, layer in enumerate(self.layers):
            if layer.shapes.kind == Kind.LINE:
                own = np.flatnonzero(owners == number)
                codes = layer.data.name_codes(rows[own])
                own, codes = own[codes >= 0], codes[codes >= 0]
                numbers[own] = -1 - (numbers[own] - rows[own] + codes)
        return numbers

    def labels(self) -> Vector:
        if len(self.layers) < 2:
            return Vector(Labels(self.layers[0]), self.numbers) if self.layers else Vector.nulls(0)
        owners, rows = self.split()
        parts = [Vector(Labels(layer), rows[owners == number]) for number, layer in enumerate(self.layers)]
        return Vector.stacked(parts).take(np.argsort(np.argsort(owners, kind="stable")))

    def as_set(self) -> FeatureSet:
        if len(self.layers) == 1:
            return FeatureSet({self.layers[0].id: self.numbers})
        return FeatureSet.in_order([layer.id for layer in self.layers], *self.split())


def _starts(layers: Sequence[MapLayer]) -> Ints:
    return offsets_of(np.array([layer.data.span for layer in layers], np.int64))


class Geometry(NamedTuple):
    """Each row's shape. New shapes are made on first use, so those that nothing reads cost nothing."""

    shapes_at: Callable[[Ints], tuple[Shapes, Ints]]  # as `Layer.shapes_at`
    rows: Ints

    @classmethod
    def made_by(cls, make: Callable[[], Shapes], rows: Ints | int) -> "Geometry":
        """Those rows, or that many, of the shapes."""
        made = cache(make)
        return cls(lambda wanted: (made(), wanted), np.arange(rows) if isinstance(rows, int) else rows)

    @property
    def side(self) -> Side:
        return Side(*self.shapes_at(self.rows))


class Ranking(NamedTuple):
    key: n.SortKey
    values: Vector


@dataclass(frozen=True, eq=False)
class Frame:
    size: int
    schema: Schema
    columns: dict[str, Vector] = field(default_factory=dict)
    features: Features | None = None
    geometry: Geometry | None = None
    uncut: Geometry | None = None  # the shapes before they were clipped
    reshaped: bool = False  # whether the shapes are no longer the features' own
    repeats: bool = False  # whether a feature can be in several rows
    ranking: tuple[Ranking, ...] = ()  # what it was last sorted by
    known: dict[int, Vector] = field(default_factory=dict)  # by the id of the node that was evaluated
    unlisted: int = 0  # more rows, which are on a server and too many to keep; no step takes such a frame

    @classmethod
    def of_layer(cls, layer: MapLayer, rows: Ints, schema: Schema) -> "Frame":
        columns = {name: Vector(store_of(layer.data, name), rows) for name in layer.columns}
        geometry = None if layer.data.is_table else Geometry(layer.data.shapes_at, rows)
        return cls(len(rows), schema, columns, Features((layer,), rows), geometry)

    @property
    def total(self) -> int:
        return self.size + self.unlisted

    @property
    def side(self) -> Side:
        return self.geometry.side if self.geometry else Side.whole(Shapes.none(self.size))

    @property
    def placed(self) -> Mask:
        """Which rows have a position."""
        return np.asarray(self.side.kinds != Kind.NONE)

    @property
    def layer(self) -> MapLayer | None:
        """The one layer whose features the rows are, if they still have its shapes."""
        layers = self.features.layers if self.features else ()
        return layers[0] if len(layers) == 1 and not self.reshaped else None

    def in_full(self) -> "Frame":
        """Itself. Raises TooManyRowsError if it has only the first of its rows."""
        if self.unlisted:
            raise too_many_to_keep(self.total)
        return self

    def labels(self) -> Vector:
        return self.features.labels() if self.features else self.columns[self.schema.keys[0]]

    def take(self, positions: Ints) -> "Frame":
        composed: dict[int, Ints] = {}  # the fields of a layer share one array of rows

        def rows(of: Ints) -> Ints:
            if id(of) not in composed:
                composed[id(of)] = taken(of, positions)
            return composed[id(of)]

        def vector(of: Vector) -> Vector:
            return Vector(of.store, rows(of.rows))

        return replace(
            self,
            size=len(positions),
            unlisted=0,
            columns={name: vector(column) for name, column in self.columns.items()},
            features=self.features and Features(self.features.layers, rows(self.features.numbers)),
            geometry=self.geometry and Geometry(self.geometry.shapes_at, rows(self.geometry.rows)),
            uncut=self.uncut and Geometry(self.uncut.shapes_at, rows(self.uncut.rows)),
            ranking=tuple(Ranking(key, vector(values)) for key, values in self.ranking),
            known={node: vector(values) for node, values in self.known.items()},
        )

    def first(self, count: int) -> "Frame":
        return self.take(np.arange(count)) if self.size > count else self

    def where(self, kept: Mask) -> "Frame":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def cut_to(self, shapes: Shapes) -> "Frame":
        """With a part of each shape in the place of the whole."""
        return replace(
            self, geometry=Geometry.made_by(lambda: shapes, self.size), uncut=self.uncut or self.geometry, reshaped=True
        )

    def once_each(self) -> "Frame":
        """The first row of each feature."""
        if not (self.repeats and self.features):
            return self
        return replace(self.take(np.sort(np.unique(self.features.numbers, return_index=True)[1])), repeats=False)


def stacked(frames: Sequence[Frame], schema: Schema) -> Frame:
    """The rows of all the frames. A field that one of them lacks is null there."""

    def part(frame: Frame, name: str) -> Vector:
        found = (
            name
            if name in frame.columns
            else next((each for each in frame.columns if each.casefold() == name.casefold()), "")
        )
        return frame.columns[found] if found else Vector.nulls(frame.size)

    size = sum(frame.size for frame in frames)
    features = [frame.features for frame in frames if frame.features]
    return Frame(
        size,
        schema,
        {name: Vector.stacked([part(frame, name) for frame in frames]) for name in schema.fields},
        Features.stacked(features) if len(features) == len(frames) else None,
        None if schema.shape is None else _stacked_shapes([frame.geometry for frame in frames], frames),
        _stacked_shapes([frame.uncut or frame.geometry for frame in frames], frames)
        if any(frame.uncut for frame in frames)
        else None,
        reshaped=any(frame.reshaped for frame in frames),
        repeats=True,
    )


def _stacked_shapes(geometries: list[Geometry | None], frames: Sequence[Frame]) -> Geometry:
    found = [each for each in geometries if each]
    if len(found) == len(frames) and all(frame.layer and frame.layer is frames[0].layer for frame in frames):
        return Geometry(found[0].shapes_at, np.concatenate([each.rows for each in found]))

    def join() -> Shapes:
        pieces = []
        for each, frame in zip(geometries, frames, strict=True):  # a comprehension would deepen a long chain of unions
            pieces.append(Shapes.take(*each.shapes_at(each.rows)) if each else Shapes.none(frame.size))
        return Shapes.joined(pieces)

    return Geometry.made_by(join, sum(frame.size for frame in frames))
