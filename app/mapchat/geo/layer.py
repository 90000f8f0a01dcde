"""A layer's data: attributes and shapes, never changed once read."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell, Column
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import name_words

_NAME_WORDS = ("name", "title", "label", "nom", "nombre", "naam", "nome", "nimi", "namn", "navn", "nazwa")
_REGIONS = ("city", "county", "state", "boro")
_NUMBERED = ("zip", "post", "district", "ward", "zone", "tract", "precinct", "code")
_SAMPLE = 5000


class _Naming(IntEnum):
    """How well a field names a feature, from the worst to the best."""

    NOT = 0
    KEY = 1
    NUMBER = 2
    ADDRESS = 3
    VARIED_TEXT = 4
    NAME_OF_SOMETHING = 5
    CALLED_TITLE = 6
    CALLED_NAME = 7


@dataclass(frozen=True, eq=False)
class Layer:
    shapes: Shapes
    columns: dict[str, Column] = field(default_factory=dict)
    crs: str | None = "EPSG:4326"  # of the source, and None for a table; `shapes` are always in degrees
    warnings: tuple[str, ...] = ()
    fingerprint: str = ""  # changes whenever a row number could come to mean another feature
    stamp: object = None  # of the source as it was read
    is_table: bool = False  # the source has no positions, so no row of `shapes` has one
    position_fields: tuple[str, ...] = ()  # the fields from which the positions were read
    figure: str | None = None  # the field that a result was worked out for
    former_rows: Ints | None = None  # where each row that version 1 projects knew is now, if that differs; -1 for none
    former_fingerprint: str = ""  # under which they knew them

    def __len__(self) -> int:
        return len(self.shapes)

    def prepare(self) -> None:
        """Work out now what the window and the first frame would otherwise stop for."""
        self.shapes.project()
        _ = self.shapes.extent, self.shapes.kind, self.geometry_type

    @cached_property
    def geometry_type(self) -> str | None:
        if self.is_table:
            return None
        names = {Kind.POINT: "Point", Kind.LINE: "LineString", Kind.POLYGON: "Polygon"}
        found = [name for kind, name in names.items() if (self.shapes.kinds == kind).any()]
        return "Mixed" if len(found) > 1 else next(iter(found), "None")

    @property
    def summary(self) -> str:
        return "Table with no positions" if self.is_table else f"{self.geometry_type}, {self.crs}"

    @cached_property
    def label_column(self) -> Column | None:
        """The field that best says what each feature is called."""
        return max((c for c in self.columns.values() if _label_rank(c)[0]), key=_label_rank, default=None)

    def properties(self, rows: Ints) -> list[dict[str, Cell]]:
        blank: dict[str, Cell] = dict.fromkeys(self.columns)
        found = [blank.copy() for _ in rows]
        for name, column in self.columns.items():
            filled = np.flatnonzero(column.array.take(rows).is_valid())  # in a wide layer, few are
            for at, cell in zip(filled.tolist(), column.cells(rows[filled]), strict=True):
                found[at][name] = cell
        return found

    def rows_from(self, fingerprint: str, rows: Ints) -> Ints | None:
        """Row numbers that were saved under that fingerprint, as they are now; None if the source has changed.

        Those that were headers or footnotes are left out.
        """
        if fingerprint not in (self.fingerprint, self.former_fingerprint or self.fingerprint):
            return None
        if fingerprint != self.fingerprint and self.former_rows is not None:
            rows = self.former_rows[rows[rows < len(self.former_rows)]]
        return rows[(rows >= 0) & (rows < len(self))]

    def with_fingerprint(self, fingerprint: str, stamp: object) -> "Layer":
        """Where rows are numbered otherwise than version 1 did, its fingerprint must not match."""
        if self.former_rows is not None:
            return replace(self, fingerprint=f"{fingerprint}-2", former_fingerprint=fingerprint, stamp=stamp)
        return replace(self, fingerprint=fingerprint, stamp=stamp)

    def take(self, rows: Ints) -> "Layer":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(
            self, shapes=self.shapes.take(rows), columns=columns, warnings=(), former_rows=None, former_fingerprint=""
        )


def _label_rank(column: Column) -> tuple[_Naming, float]:
    """How the field names features, and the share of rows that it tells apart."""
    if column.type not in ("text", "integer") or column.empty or column.has_parts or column.is_computed:
        return _Naming.NOT, 0
    words = name_words(column.name)
    if column.alias and not any(name in word for word in words for name in _NAME_WORDS):
        words = name_words(column.alias) or words
    if len(words) == 1 and words[0] in _NAME_WORDS:
        return (_Naming.CALLED_NAME if words == ["name"] else _Naming.CALLED_TITLE), 0
    variety = _variety(column)
    if column.type == "text" and not column.holds_figures and not column.is_identifier:
        if any("name" in word or word in (*_NAME_WORDS, "nm") for word in words):
            of_a_region = variety < 0.05 or (variety < 0.5 and words[0].startswith(_REGIONS))
            return (_Naming.NOT if of_a_region else _Naming.NAME_OF_SOMETHING), round(variety, 1)
        if variety >= 0.8:
            is_address = any(word.startswith("addr") for word in words)
            return (_Naming.ADDRESS if is_address else _Naming.VARIED_TEXT), round(variety, 1)
    return (_numbering(column, words) if variety >= 0.99 and column.dates is None else _Naming.NOT), 0


def _variety(column: Column) -> float:
    if column.type == "text":
        return column.distinct / len(column)
    return len(np.unique(np.asarray(column.array[:_SAMPLE].drop_null()))) / min(len(column), _SAMPLE)


def _numbering(column: Column, words: list[str]) -> _Naming:
    if column.is_identifier:
        return _Naming.KEY
    numbers = any(word.startswith(_NUMBERED) or word in ("no", "nr", "num", "number", "ref") for word in words)
    return _Naming.NUMBER if numbers else _Naming.NOT
