"""A layer's data: attributes and shapes, never changed once read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import Ints, Mask
from mapchat.geo.column import Cell, Column, as_mask
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import fold, name_words
from mapchat.geo.view import View

KEY_LIMIT = 2**53  # of the row numbers of a layer on a server, which JSON has to carry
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
    """Read some rows through its methods: `shapes` and `columns` do not have them if it is `on_server`."""

    on_server: ClassVar[bool] = False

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

    @property
    def span(self) -> int:
        """Every row number is below this."""
        return len(self)

    @property
    def is_sampled(self) -> bool:
        """Whether `columns` lack some of the rows."""
        return False

    @property
    def is_out_of_reach(self) -> bool:
        """Whether its server could not be reached when it was last asked."""
        return False

    def find_texts(self, names: Sequence[str], texts: Sequence[str]) -> Iterator[tuple[Column, str, Ints]]:
        """Each of the folded texts that is a whole value in one of those fields: as it is written, and its rows."""
        for column in (self.columns[name] for name in names):
            wanted = pa.array([text for text in texts if text[:3] in column.beginnings], column.folded.type)
            for code in pc.indices_nonzero(pc.is_in(column.folded, wanted)).to_pylist() if len(wanted) else ():
                yield column, column.texts[code].as_py(), self.rows_coded(column, [code])

    @property
    def whole(self) -> "Layer":
        """With all of its rows at hand."""
        return self

    def forget(self) -> None:
        """Drop what was fetched from a server, so that a change there is seen."""

    def column_at(self, name: str, rows: Ints) -> tuple[Column, Ints]:
        """A column that has the field's values for those rows, and their positions in it."""
        return self.columns[name], rows

    def shapes_at(self, rows: Ints) -> tuple[Shapes, Ints]:
        """Shapes that include those rows', and their positions among them."""
        return self.shapes, rows

    def all_rows(self) -> Ints:
        return np.arange(len(self))

    def has_rows(self, rows: Ints) -> Mask:
        return (rows >= 0) & (rows < len(self))

    def rows_in(self, view: View) -> Ints:
        """Those whose shapes intersect the view, in order. The array may be shared: do not change it."""
        return self.shapes.in_view(view)

    def rows_at(self, view: View, most: int) -> Ints:
        """Up to that many of those whose shapes intersect a small view."""
        return self.shapes.intersecting(view)[:most]

    def rows_near(self, view: View) -> Ints:
        """Those whose bounds touch the view, and perhaps a few more, in order."""
        return np.flatnonzero(np.logical_or.reduce([self.shapes.bounds_touch(box) for box in view.boxes]))

    def rows_with(self, column: Column, texts: Sequence[str]) -> Ints:
        """Those whose value is one of the texts, but for case and accents."""
        wanted = pa.array(map(fold, texts), column.folded.type)
        return np.flatnonzero(column.per_row(as_mask(pc.is_in(column.folded, wanted))))

    def look_up(self, column: Column, texts: tuple[str, ...]) -> Ints:
        """As `rows_with`, for reading a question, which asks several times and can do with a recent answer."""
        return self.rows_with(column, texts)

    def rows_coded(self, column: Column, codes: Sequence[int]) -> Ints:
        """Those whose value is at one of these positions in the column's `texts`."""
        return np.flatnonzero(np.isin(column.codes, codes))

    def has_value(self, column: Column, text: str) -> bool:
        """But for case and accents."""
        return bool(pc.any(pc.equal(column.folded, fold(text))).as_py())

    def count_in(self, view: View, rows: Ints | None = None) -> int:
        """How many of the rows, or of all, intersect the view."""
        seen = self.rows_in(view)
        return len(seen) if rows is None else int(np.isin(rows, seen, kind="table").sum())

    def may_show_in(self, view: View) -> bool:
        """Whether it has a feature there. A server is not asked: its layer's extent decides."""
        extent = self.shapes.extent
        return bool(extent and extent.touches(view)) if self.on_server else bool(self.count_in(view))

    def count_placed(self, rows: Ints) -> int:
        shapes, places = self.shapes_at(rows)
        return int(np.count_nonzero(shapes.kinds[places] != Kind.NONE))

    def extent_of(self, rows: Ints) -> View | None:
        return Shapes.extent_of(*self.shapes_at(rows))

    def name_codes(self, rows: Ints) -> Ints:
        """A number for each row that is the same for the same name; -1 for none."""
        names = self.label_column
        return np.full(len(rows), -1) if names is None else np.where(names.present[rows], names.codes[rows], -1)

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
        for name in self.columns:
            column, places = self.column_at(name, rows)
            filled = np.flatnonzero(column.array.take(places).is_valid())  # in a wide layer, few are
            for at, cell in zip(filled.tolist(), column.cells(places[filled]), strict=True):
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
        return rows[(rows >= 0) & (rows < self.span)]

    def with_fingerprint(self, fingerprint: str, stamp: object) -> "Layer":
        """Where rows are numbered otherwise than version 1 did, its fingerprint must not match."""
        if self.former_rows is not None:
            return replace(self, fingerprint=f"{fingerprint}-2", former_fingerprint=fingerprint, stamp=stamp)
        return replace(self, fingerprint=fingerprint, stamp=stamp)

    def without_positions(self) -> "Layer":
        return replace(self, shapes=Shapes.none(len(self)), crs=None, is_table=True, position_fields=())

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
    if words == ["title"] and column.type == "text" and _variety(column) < 0.2:  # such as Dr or Ms
        return _Naming.NOT, 0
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
