"""A layer's data: attributes and shapes, never changed once read."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell, Column
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import name_words

_NAME_WORDS = ("name", "title", "label", "nom", "nombre", "naam", "nome", "nimi", "namn", "navn", "nazwa")


@dataclass(frozen=True, eq=False)
class Layer:
    shapes: Shapes
    columns: dict[str, Column] = field(default_factory=dict)
    crs: str = "EPSG:4326"  # of the source; `shapes` are always in degrees
    warnings: tuple[str, ...] = ()
    fingerprint: str = ""  # changes whenever a row number could come to mean another feature
    stamp: object = None  # of the source as it was read

    def __len__(self) -> int:
        return len(self.shapes)

    def prepare(self) -> None:
        """Work out now what the window and the first frame would otherwise stop for."""
        self.shapes.project()
        _ = self.shapes.extent, self.shapes.kind, self.geometry_type

    @cached_property
    def geometry_type(self) -> str:
        names = {Kind.POINT: "Point", Kind.LINE: "LineString", Kind.POLYGON: "Polygon"}
        found = [name for kind, name in names.items() if (self.shapes.kinds == kind).any()]
        return "Mixed" if len(found) > 1 else next(iter(found), "None")

    @cached_property
    def label_column(self) -> Column | None:
        """The field that best says what each feature is called."""
        return max((c for c in self.columns.values() if _label_rank(c)[0]), key=_label_rank, default=None)

    def properties(self, rows: Ints) -> list[dict[str, Cell]]:
        cells = [column.cells(rows) for column in self.columns.values()]
        return [{name: column[i] for name, column in zip(self.columns, cells, strict=True)} for i in range(len(rows))]

    def take(self, rows: Ints) -> "Layer":
        columns = {name: Column.of(name, column.array.take(rows)) for name, column in self.columns.items()}
        return replace(self, shapes=self.shapes.take(rows), columns=columns, warnings=())


def _label_rank(column: Column) -> tuple[int, float]:
    """A tier, 0 for unusable, and the share of rows that the field tells apart."""
    if column.type not in ("text", "integer") or column.empty:
        return 0, 0
    words = name_words(column.name)
    if len(words) == 1 and words[0] in _NAME_WORDS:
        return (7 if words == ["name"] else 6), 0
    if column.type == "text":
        variety = column.distinct / len(column)
    else:
        sample = np.asarray(column.array[:5000].drop_null())
        variety = len(np.unique(sample)) / min(len(column), 5000)
    worded = column.type == "text" and not column.holds_figures and not column.is_identifier
    if worded and any("name" in word or word in (*_NAME_WORDS, "nm") for word in words):
        of_a_region = variety < 0.05 or (variety < 0.5 and words[0].startswith(("city", "county", "state", "boro")))
        return (0 if of_a_region else 5), round(variety, 1)
    if worded and variety >= 0.8:
        return (3 if any(word.startswith("addr") for word in words) else 4), round(variety, 1)
    if variety < 0.99 or column.dates is not None:
        return 0, 0
    numbering = column.is_identifier or any(
        word.startswith(("zip", "post", "district", "ward", "zone", "tract", "precinct", "code"))
        or word in ("no", "nr", "num", "number", "ref")
        for word in words
    )
    return (0 if not numbering else 1 if column.is_identifier else 2), 0
