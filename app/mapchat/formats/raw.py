"""What a reader hands over: a file's shapes and cells, before anything is decided about what the cells mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from mapchat.geo.arrays import Ints
from mapchat.geo.shapes import Shapes


@dataclass(frozen=True, eq=False)
class RawField:
    name: str
    cells: pa.Array | pa.ChunkedArray  # of any Arrow type; structs, maps and JSON objects are taken apart later
    alias: str = ""  # the file's own readable name for it
    part_of: str = ""  # the field that it was taken out of, whose private mark covers it
    domain: Mapping[str, str] = field(default_factory=dict)  # the words for its codes
    untyped: bool = False  # the format has only text, so a field of plain numbers is stored as numbers
    iso_dates: bool = False  # the format writes dates as ISO text, so a field of those is stored as dates
    is_coded: bool = False  # the cells are text that is dictionary-coded as a Column holds it
    decimal_comma: bool | None = None  # if the reader knows, as it does of coordinates


@dataclass(frozen=True, eq=False)
class RawLayer:
    shapes: Shapes
    fields: list[RawField]
    crs: str | None  # None for a table with no positions
    warnings: tuple[str, ...] = ()
    position_fields: tuple[str, ...] = ()  # the fields from which the positions were read
    decimal_comma: bool | None = None  # what the file's layout says of its numbers
    separator: str | None = None  # of a CSV file, which hints at its decimal mark
    former_rows: Ints | None = None  # as in `Layer`
