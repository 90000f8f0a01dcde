"""What a column holds, and the columns of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import pyarrow.compute as pc

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.project.map_layer import MapLayer

Base = Literal["number", "text", "boolean", "date", "null"]
Lineage = frozenset[tuple[str, str]]  # the layer ids and field names that a value was computed from
LARGEST_EXACT = 2**53  # of the whole numbers that a float holds


@dataclass(frozen=True)
class Type:
    """A value's type. Lengths are in metres, and durations and dates in seconds."""

    base: Base
    metres: int = 0  # the power of length: 2 for an area
    seconds: int = 0
    symbol: str = ""  # the unit of a number with no dimension, such as "%" or "per km2"
    period: str = ""  # the function that made it, if it names a period of time

    @property
    def dimension(self) -> tuple[int, int]:
        return self.metres, self.seconds

    @property
    def unit(self) -> str | None:
        """The unit as an Answer gives it: "m", "m2", "s", "%" or a rate."""
        powers = [(name, power) for name, power in (("m", self.metres), ("s", self.seconds)) if power]
        above = [f"{name}{power if power > 1 else ''}" for name, power in powers if power > 0]
        below = [f"per {name}{-power if power < -1 else ''}" for name, power in powers if power < 0]
        return " ".join([*above, *below]) or self.symbol or None

    @property
    def description(self) -> str:
        """The type in words for a message, such as "a length"."""
        if self.base != "number":
            return {"text": "text", "boolean": "true or false", "date": "a date", "null": "null"}[self.base]
        names = {(0, 0): "a plain number", (1, 0): "a length", (2, 0): "an area", (0, 1): "a duration"}
        return names.get(self.dimension, f"a figure in {self.unit}")


NUMBER, TEXT, BOOLEAN, DATE, NULL = Type("number"), Type("text"), Type("boolean"), Type("date"), Type("null")
LENGTH, AREA, DURATION = Type("number", metres=1), Type("number", metres=2), Type("number", seconds=1)
PERCENT, DAY = Type("number", symbol="%"), Type("date", period="day")


def type_of(column: Column) -> Type:
    """What a stored field means, which may differ from how it is stored."""
    if column.dates is not None:
        return DATE
    return NUMBER if column.numbers is not None else BOOLEAN if column.type == "boolean" else TEXT


def common_type(types: Iterable[Type]) -> Type | None:
    """The one type that all of them have, or None. Null goes with any type."""
    known = [each for each in types if each.base != "null"]
    if len({(each.base, each.dimension) for each in known}) > 1:
        return None
    return NULL if not known else known[0] if len(set(known)) == 1 else replace(known[0], symbol="", period="")


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a table in a plan."""

    name: str
    title: str  # what an answer calls it
    lineage: Lineage = frozenset()
    stored: tuple[Column, ...] = ()  # the layers' fields that it is a copy of, if it is one
    computed: Type | None = None  # its type otherwise
    shown: bool = False  # whether an answer lists it beside each feature

    @cached_property
    def type(self) -> Type:
        """Worked out on first use, since typing every field of a wide layer is slow."""
        return self.computed or common_type(type_of(column) for column in self.stored if not column.empty) or TEXT

    @property
    def is_stored_as_text(self) -> bool:
        return bool(self.stored) and all(column.type == "text" for column in self.stored)

    def is_code(self, text: str) -> bool:
        """Whether a number written so is compared as text: 01 is not 1 in a field that has both."""
        codes = [column for column in self.stored if column.values.is_code]
        is_long = len(text) >= 16 and text.isdigit()
        if is_long and (self.is_stored_as_text or self.has_long_integers):
            return True
        return any(pc.index(column.folded, text).as_py() >= 0 for column in codes)

    @property
    def has_long_integers(self) -> bool:
        """Whether it holds identifiers that floating point could not tell apart."""
        extremes = (column.value_range or () for column in self.stored if column.type == "integer")
        return any(abs(end) >= LARGEST_EXACT for ends in extremes for end in ends)

    @property
    def has_lists(self) -> bool:
        return any(column.type == "text" and column.has_lists for column in self.stored)


@dataclass(frozen=True)
class Schema:
    """What a step yields."""

    fields: dict[str, Field] = field(default_factory=dict)
    name: str = "the table"  # for messages
    layers: tuple[MapLayer, ...] = ()  # whose features the rows are; none once rows are groups
    shape: Kind | None = None  # the highest dimension among the rows' shapes; None if they have none
    keys: tuple[str, ...] = ()  # the fields that the rows were grouped by
    overlays: tuple[str, ...] = ()  # the aliases of the tables that it was intersected with
    is_sorted: bool = False
    is_void: bool = False  # an empty selection or answer, of no known layer: any field of it is null

    @classmethod
    def of(cls, layer: MapLayer) -> Self:
        fields = {
            name: Field(name, layer.title(name), frozenset({(layer.id, name)}), (column,))
            for name, column in layer.columns.items()
        }
        shape = Kind(int(layer.shapes.kinds.max(initial=Kind.POINT))) if len(layer.data) else Kind.POLYGON
        return cls(fields, layer.name, (layer,), None if layer.data.is_table else shape)

    def find(self, name: str) -> Field | None:
        """The field with that name, else with that name or title in any case, else the one `table.x` or `x(…)`."""
        if name in self.fields:
            return self.fields[name]
        wanted = name.casefold()
        loosely = [each for each in self.fields.values() if wanted in (each.name.casefold(), each.title.casefold())]
        longer = [
            each
            for each in self.fields.values()
            if each.name.casefold().endswith(f".{wanted}") or (each.computed and each.name.startswith(f"{wanted}("))
        ]
        return loosely[0] if loosely else longer[0] if len(longer) == 1 else None

    def with_fields(self, fields: Iterable[Field]) -> Self:
        return replace(self, fields=self.fields | {each.name: each for each in fields})

    def stacked(self, other: "Schema") -> "Schema":
        """The rows of both tables. Fields are matched by name, in any case; those of different types become text."""
        fields = {each.name.casefold(): each for each in self.fields.values()}
        if len(fields) < len(self.fields):  # names that differ only in case stay apart
            fields = dict(self.fields)
        for each in other.fields.values():
            key = each.name if each.name in fields else each.name.casefold()
            fields[key] = _merged(fields[key], each) if key in fields else each
        shapes = [shape for shape in (self.shape, other.shape) if shape is not None]
        layers = tuple({layer.id: layer for layer in (*self.layers, *other.layers)}.values())
        return Schema(
            {each.name: each for each in fields.values()},
            " and ".join(layer.name for layer in layers) or self.name,
            layers if all(side.layers or side.is_void for side in (self, other)) else (),
            max(shapes, default=None),
            self.keys if self.keys == other.keys else (),
            is_void=self.is_void and other.is_void,
        )


def _merged(first: Field, second: Field) -> Field:
    merged = replace(first, lineage=first.lineage | second.lineage, shown=first.shown or second.shown)
    if first.stored and second.stored:
        return replace(merged, stored=(*first.stored, *second.stored))
    return replace(merged, stored=(), computed=common_type([first.type, second.type]) or TEXT)
