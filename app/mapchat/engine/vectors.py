"""A column of a table that is being computed: some rows of a store, read only when they are needed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import Floats, Ints, Mask, offsets_of
from mapchat.geo.column import Cell, Column, as_mask
from mapchat.geo.layer import Layer
from mapchat.geo.text import fold_all
from mapchat.geo.values import date_text, plain_number
from mapchat.plan.schema import LARGEST_EXACT, NULL, NUMBER, TEXT, Type
from mapchat.progress import in_batches
from mapchat.project.keys import column_keys, key_texts
from mapchat.project.map_layer import MapLayer

# How values are read. "number" has dates as seconds; "key" is text without case or accents; "join" is text as keys
# match. No-data values are null in all of them but "present", which says which rows have a value.
Face = Literal["number", "boolean", "text", "key", "join", "present"]
ARROW_TYPES = {"number": pa.float64(), "boolean": pa.bool_(), "present": pa.bool_()}
_TEXTS_AT_ONCE = 100_000
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800.0, 253_402_300_799.0


def face_of(kind: Type) -> Face:
    """The face in which values of a type are computed with."""
    return "text" if kind.base == "text" else "boolean" if kind.base == "boolean" else "number"


def _nulls(face: Face, count: int) -> pa.Array:
    return pa.nulls(count, ARROW_TYPES.get(face, pa.large_string()))


def decoded(array: pa.Array) -> pa.Array:
    plain = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    return plain.cast(pa.large_string()) if pa.types.is_string(plain.type) else plain


class Store(ABC):
    @abstractmethod
    def read(self, face: Face, rows: Ints) -> pa.Array: ...

    @abstractmethod
    def cells(self, rows: Ints) -> list[Cell]:
        """As an Answer gives them."""


@dataclass(frozen=True, eq=False)
class Vector:
    store: Store
    rows: Ints  # -1 for a null

    @classmethod
    def of(cls, values: pa.Array | Floats | Ints | Mask, kind: Type = NUMBER, known: Mask | None = None) -> "Vector":
        """Computed values. One that is not finite, not `known`, or a date outside the years 1 to 9999, is null."""
        if isinstance(values, np.ndarray):
            values = pa.array(values, mask=None if known is None else ~known)
        if face_of(kind) == "number":
            values = values.cast(pa.float64(), safe=False)
            usable = pc.is_finite(values)
            if kind.base == "date":
                usable = pc.and_(pc.greater_equal(values, _FIRST_SECOND), pc.less_equal(values, _LAST_SECOND))
            values = pc.if_else(usable, values, None)
        return cls(Computed(decoded(values), kind), np.arange(len(values)))

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Vector":
        return cls.of(pa.array(texts, pa.large_string()), TEXT)

    @classmethod
    def nulls(cls, count: int) -> "Vector":
        return cls(Computed(pa.nulls(0, pa.float64()), NULL), np.full(count, -1))

    @classmethod
    def stacked(cls, parts: Sequence["Vector"]) -> "Vector":
        store = Stacked(tuple(parts))
        return parts[0] if len(parts) == 1 else cls(store, np.arange(store.starts[-1]))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def computed_bytes(self) -> int:
        """The memory that it holds, other than a layer's own."""
        return self.rows.nbytes + (int(self.store.array.nbytes) if isinstance(self.store, Computed) else 0)

    def take(self, positions: Ints) -> "Vector":
        return Vector(self.store, taken(self.rows, positions))

    def read(self, face: Face) -> pa.Array:
        if self.rows.min(initial=0) >= 0:
            return self.store.read(face, self.rows)
        found = self.rows >= 0
        values = self.store.read(face, self.rows[found]).take(pa.array(np.cumsum(found) - 1, mask=~found))
        return values.fill_null(False) if face == "present" else values

    def cells(self) -> list[Cell]:
        found = iter(self.store.cells(self.rows[self.rows >= 0]))
        return [next(found) if row >= 0 else None for row in self.rows.tolist()]

    def numbers(self) -> Floats:
        """NaN for a null."""
        return np.asarray(self.read("number").to_numpy(zero_copy_only=False), np.float64)

    def missing(self, kind: Type) -> Mask:
        """Which rows have no value of that type."""
        return ~as_mask(self.read("present")) if kind.base == "text" else as_mask(self.read(face_of(kind)).is_null())

    def holds(self) -> Mask:
        return as_mask(self.read("boolean").fill_null(False))


def taken(rows: Ints, positions: Ints) -> Ints:
    """`rows[positions]`, where a position of -1 gives -1."""
    return (rows if positions.min(initial=0) >= 0 else np.append(rows, -1))[positions]


@dataclass(frozen=True, eq=False)
class Stored(Store):
    """A field of a layer."""

    column: Column

    def read(self, face: Face, rows: Ints) -> pa.Array:
        column = self.column
        if face == "present":
            return pa.array(column.present[rows])
        if column.empty:
            return _nulls(face, len(rows))
        if face == "boolean":
            return column.array.take(rows)
        if face == "number":
            if (dates := column.dates) is not None:
                return pa.array(dates[rows].astype(np.int64).astype(np.float64), mask=np.isnat(dates[rows]))
            return (
                _nulls(face, len(rows)) if column.numbers is None else pa.array(column.numbers[rows], from_pandas=True)
            )
        codes = pa.array(column.codes[rows], mask=~column.present[rows])
        if face == "text":
            return pc.utf8_trim_whitespace(column.texts.take(codes))
        texts = column.folded if face == "key" else column_keys(column)
        is_short = face == "key" and 4 * len(texts) < len(rows)
        return pa.DictionaryArray.from_arrays(codes, texts, safe=False) if is_short else texts.take(codes)

    def cells(self, rows: Ints) -> list[Cell]:
        column = self.column
        if column.dates is not None:
            return Vector.of(self.read("number", rows), Type("date")).cells()
        return [
            cell if present else None
            for cell, present in zip(column.number_cells(rows), column.present[rows], strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Served(Store):
    """A field of a layer that stays on its server. Its rows are keys, whose values are fetched when read."""

    data: Layer
    name: str

    def read(self, face: Face, rows: Ints) -> pa.Array:
        column, places = self.data.column_at(self.name, rows)
        return Stored(column).read(face, places)

    def cells(self, rows: Ints) -> list[Cell]:
        column, places = self.data.column_at(self.name, rows)
        return Stored(column).cells(places)


def store_of(data: Layer, name: str) -> Store:
    return Served(data, name) if data.on_server else Stored(data.columns[name])


@dataclass(frozen=True, eq=False)
class Computed(Store):
    array: pa.Array
    kind: Type

    def read(self, face: Face, rows: Ints) -> pa.Array:
        values = self.array.take(rows)
        if face == "present":
            return values.is_valid()
        if self.kind.base == "null":
            return _nulls(face, len(rows))
        if face in ("number", "boolean") or face == self.kind.base == "text":
            return values
        parts = [self._as_text(values[part], face) for part in in_batches(len(rows), _TEXTS_AT_ONCE)]
        return pa.concat_arrays([_nulls(face, 0), *map(decoded, parts)])

    def _as_text(self, values: pa.Array, face: Face) -> pa.Array:
        coded = values.dictionary_encode()
        texts = self._texts(coded.dictionary)
        return (texts if face == "text" else fold_all(texts) if face == "key" else key_texts(texts)).take(coded.indices)

    def _texts(self, values: pa.Array) -> pa.Array:
        if self.kind.base == "date":
            moments = pc.round(values).cast(pa.int64(), safe=False).cast(pa.timestamp("s"))
            return pc.replace_substring(moments.cast(pa.string()), " 00:00:00", "")
        if self.kind.base != "number":
            return values.cast(pa.large_string())
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), float(LARGEST_EXACT)))
        return pc.if_else(whole, values.cast(pa.int64(), safe=False).cast(pa.string()), values.cast(pa.string()))

    def cells(self, rows: Ints) -> list[Cell]:
        values = self.array.take(rows).to_pylist()
        if self.kind.base in ("number", "date"):
            plain = date_text if self.kind.base == "date" else plain_number
            return [None if value is None else plain(value) for value in values]
        return list(values)


@dataclass(frozen=True, eq=False)
class Labels(Store):
    """What a layer's features are called: the bare value of its label field, or else the row."""

    layer: MapLayer

    def read(self, face: Face, rows: Ints) -> pa.Array:
        column = self.layer.data.label_column
        if face == "present":
            return pa.array(np.ones(len(rows), bool))
        names = decoded(store_of(self.layer.data, column.name).read(face, rows)) if column else _nulls(face, len(rows))
        if not names.null_count:
            return names
        numbered = pc.binary_join_element_wise(self.layer.name, "row", pa.array(rows).cast(pa.string()), " ")
        return pc.coalesce(names, decoded(numbered if face == "text" else fold_all(numbered)))

    def cells(self, rows: Ints) -> list[Cell]:
        column, labels = self.layer.data.label_column, self.layer.labels(rows)
        if column is None:
            return [*labels]
        column, places = self.layer.data.column_at(column.name, rows)
        cells = zip(column.trimmed_cells(places), column.present[places], labels, strict=True)
        return [cell if present else label for cell, present, label in cells]


@dataclass(frozen=True, eq=False)
class Stacked(Store):
    """Several vectors, end to end."""

    parts: tuple[Vector, ...]

    @property
    def starts(self) -> Ints:
        return offsets_of(np.array([len(part) for part in self.parts], np.int64))

    def _split(self, rows: Ints) -> tuple[list[Vector], Ints]:
        """The rows of each part, and the order that puts them back as they were asked for."""
        starts = self.starts
        owners = np.searchsorted(starts, rows, "right") - 1
        pieces = [part.take(rows[owners == number] - starts[number]) for number, part in enumerate(self.parts)]
        return pieces, np.argsort(np.argsort(owners, kind="stable"), kind="stable")

    def read(self, face: Face, rows: Ints) -> pa.Array:
        pieces, order = self._split(rows)
        return pa.concat_arrays([decoded(piece.read(face)) for piece in pieces]).take(order)

    def cells(self, rows: Ints) -> list[Cell]:
        pieces, order = self._split(rows)
        cells = [cell for piece in pieces for cell in piece.cells()]
        return [cells[at] for at in order.tolist()]
