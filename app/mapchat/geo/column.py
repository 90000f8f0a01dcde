"""One field of a layer, and what its values mean."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.dates import Dates
from mapchat.geo.field_values import FieldFormat, FieldValues, Habits, codes_of, filled_codes
from mapchat.geo.text import fold_all, matching, name_words
from mapchat.geo.values import LIST_SEPARATORS, NO_TEXTS, YES_TEXTS

Cell = str | int | float | bool | None
FieldType = Literal["text", "integer", "number", "boolean", "date"]

MAX_CATEGORIES = 250
_SAMPLE = 300
_ID_NAME = re.compile(r"(.*_)?(o?g?c?_?f?id|objectid|globalid|geoid|g?u?uid)(_?\d+)?|.*fips|.*fp\d*")
_MACHINE_TEXT = r"(?i)^\{?[0-9a-f]{8}-[0-9a-f]{4}-|^https?://"


@dataclass(frozen=True, eq=False)
class Column:
    """Immutable. Text is dictionary-coded, so a test on text runs once for each distinct value."""

    name: str
    array: pa.Array
    format: FieldFormat = field(default_factory=FieldFormat)
    alias: str = ""  # the file's own
    part_of: str = ""  # the field that it was taken out of
    has_parts: bool = False  # whether other fields were taken out of it, which say the same more plainly
    domain: Mapping[str, str] = field(default_factory=dict)  # the words that stand in the place of the file's codes
    written: pa.Array | None = None  # times as ISO text, if that has offsets or fractions
    caveats_as_text: tuple[str, ...] = ()  # how the text was read, if it is stored as numbers now
    is_computed: bool = False  # a figure that a plan worked out
    unit: str | None = None  # of such a figure, as its name has it: "mi", "per km2", "%"

    @classmethod
    def of(cls, name: str, cells: pa.Array | pa.ChunkedArray) -> Self:
        """A column from cells of any Arrow type. Nested values become JSON text, and times keep their own clock."""
        array = plain_array(cells)
        kind = array.type
        if getattr(kind, "tz", None):
            whole = array.cast(pa.timestamp("s", kind.tz), safe=False)
            return cls(name, pc.local_timestamp(whole), written=pc.strftime(whole, "%Y-%m-%dT%H:%M:%S%Ez"))
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return cls(name, array.cast(pa.timestamp("s"), safe=False))
        if pa.types.is_decimal(kind) and not kind.scale and matching(array.cast(pa.string()), r"\d{16}").any():
            return cls(name, array.cast(pa.string()).dictionary_encode())  # identifiers, which floats would merge
        if pa.types.is_float32(kind) or pa.types.is_decimal(kind):  # through text, so that 0.1 stays 0.1
            return cls(name, array.cast(pa.string()).cast(pa.float64()))
        if pa.types.is_floating(kind):
            return cls(name, array.cast(pa.float64()))
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return cls(name, array)
        if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
            array = pa.array([_as_text(value) for value in array.to_pylist(maps_as_pydicts="lossy")], pa.string())
        return cls(name, array.dictionary_encode())

    @cached_property
    def values(self) -> FieldValues:
        return FieldValues(self.name, self.array, self.format, Habits())

    def in_file(self, habits: Habits) -> Self:
        """Read by its file's habits, where its own values leave a doubt."""
        column = replace(self)
        vars(column)["values"] = self.values.in_file(habits)
        return column

    def take(self, rows: Ints) -> Self:
        """A column of those rows, read as the whole field was. A row of -1 has no value."""
        places = pa.array(rows, mask=rows < 0)
        array = Column.of(self.name, self.array.take(places)).array
        column = replace(self, array=array, written=None if self.written is None else self.written.take(places))
        vars(column)["values"] = self.values.take(array, rows)
        return column

    def renamed(self, name: str, unit: str | None) -> Self:
        column = replace(self, name=name, unit=unit or self.unit, alias=self.alias * (name == self.name))
        vars(column)["values"] = self.values
        return column

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def type(self) -> FieldType:
        """How the values are stored. Text may still hold `numbers` or `dates`."""
        if pa.types.is_dictionary(self.array.type):
            return "text"
        if pa.types.is_timestamp(self.array.type):
            return "date"
        if pa.types.is_boolean(self.array.type):
            return "boolean"
        return "integer" if pa.types.is_integer(self.array.type) else "number"

    def cells(self, rows: Ints) -> list[Cell]:
        """The stored values, as JSON can carry them."""
        cells = self.array.take(rows)
        if self.type == "date":
            return [text and text.removesuffix(" 00:00:00") for text in cells.cast(pa.string()).to_pylist()]
        if self.type == "number":
            return [_json_number(number) for number in cells.to_pylist()]
        return list((cells.dictionary_decode() if self.type == "text" else cells).to_pylist())

    def trimmed_cells(self, rows: Ints) -> list[Cell]:
        return [cell.strip() if isinstance(cell, str) else cell for cell in self.cells(rows)]

    def number_cells(self, rows: Ints) -> list[Cell]:
        """Trimmed, and with numbers stored as text as numbers. Codes such as 01067, and bounds, stay text."""
        cells = self.trimmed_cells(rows)
        if self.type != "text" or self.numbers is None:
            return cells
        bounds, is_code = self.values.bounds, self.values.is_code
        as_text = np.isnan(self.numbers[rows]) | (False if bounds is None else bounds[rows])
        numbers = map(_json_number, self.numbers[rows].tolist())
        return [
            cell if is_text or (is_code and str(number) != cell) else number
            for cell, number, is_text in zip(cells, numbers, as_text, strict=True)
        ]

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return self.array if self.type == "text" else self.array.dictionary_encode()

    @cached_property
    def texts(self) -> pa.Array:
        """Each distinct value as text."""
        texts = self._coded.dictionary
        if self.type == "date":
            return pc.replace_substring(texts.cast(pa.string()), " 00:00:00", "")
        return texts if self.type == "text" else texts.cast(pa.string())

    @cached_property
    def folded(self) -> pa.Array:
        return fold_all(self.texts)

    @cached_property
    def beginnings(self) -> frozenset[str]:
        """The first three characters of each folded value: a quick way to rule a text out."""
        return frozenset(pc.unique(pc.utf8_slice_codeunits(self.folded, 0, 3)).to_pylist())

    @cached_property
    def has_lists(self) -> bool:
        """Whether any cell could list items, as "pizza;italian" does."""
        return bool(pc.any(pc.match_substring_regex(self.texts, LIST_SEPARATORS)).as_py())

    @cached_property
    def codes(self) -> Ints:
        """For each row, its value's position in `texts`; a null has the position after the last."""
        return self.values.codes if self.type == "text" else codes_of(self._coded)

    def per_row(self, of_texts: Mask) -> Mask:
        """Spread a verdict on each distinct value over the rows."""
        return np.append(of_texts, False)[self.codes]

    @cached_property
    def usable_texts(self) -> Mask:
        """Which distinct values are data, and not blanks or no-data codes."""
        rows, codes = filled_codes(self._coded)
        return np.bincount(codes[self.present[rows]], minlength=len(self.texts)) > 0

    @property
    def present(self) -> Mask:
        """Which rows have a usable value."""
        return self.values.present

    @cached_property
    def empty(self) -> bool:
        return not self.present.any()

    def _sample(self) -> pa.Array:
        return self.texts.take(np.arange(0, len(self.texts), len(self.texts) // _SAMPLE + 1))

    @property
    def numbers(self) -> Floats | None:
        """Each row's number, NaN where it has none; None if this is not a field of numbers."""
        return self.values.numbers

    @property
    def caveats(self) -> tuple[str, ...]:
        """What an answer that uses the field has to say of how it was read."""
        return self.caveats_as_text or self.values.caveats

    @cached_property
    def value_range(self) -> tuple[float, float] | None:
        if self.numbers is None or np.isnan(self.numbers).all():
            return None
        return float(np.nanmin(self.numbers)), float(np.nanmax(self.numbers))

    @property
    def dates(self) -> Dates | None:
        """Each row's date, NaT where it has none; None if this is not a field of dates."""
        return self.values.dates

    @property
    def holds_figures(self) -> bool:
        """Numbers or dates, which can be compared and ranked."""
        return self.numbers is not None or self.dates is not None

    @cached_property
    def counts(self) -> Ints:
        """Rows that hold each distinct value."""
        return np.bincount(filled_codes(self._coded)[1], minlength=len(self.texts))

    @cached_property
    def distinct(self) -> int:
        return int(self.usable_texts.sum())

    @cached_property
    def is_identifier(self) -> bool:
        """Whether the values are keys, GUIDs or links, which say nothing to a reader."""
        return (
            not self.is_computed and bool(_ID_NAME.fullmatch("_".join(name_words(self.name))))
        ) or self.is_machine_text

    @cached_property
    def is_machine_text(self) -> bool:
        if self.type != "text" or not len(self.texts):
            return False
        return self.has_parts or bool(matching(self._sample(), _MACHINE_TEXT).mean() > 0.5)

    @cached_property
    def is_category(self) -> bool:
        """Whether a few words or phrases repeat down the rows."""
        if self.type not in ("text", "boolean") or self.numbers is not None or self.is_identifier:
            return False
        return 0 < self.distinct <= min(MAX_CATEGORIES, max(8, int(self.present.sum()) * 0.6)) and self.dates is None

    @cached_property
    def yes_no(self) -> tuple[list[str], list[str]] | None:
        """The field's ways of saying yes and no, if that is mostly what it says."""
        if self.type == "date" or not 0 < self.distinct <= 6:
            return None
        rows = dict(zip(self.folded.filter(self.usable_texts).to_pylist(), self.counts[self.usable_texts], strict=True))
        digits = self.numbers is not None
        if digits and not set(rows) <= {"0", "1"}:
            return None
        yes, no = sorted(YES_TEXTS & set(rows)), sorted(NO_TEXTS & set(rows))
        if set(yes + no) == {"f"} or sum(rows[text] for text in yes + no) < 0.5 * sum(rows.values()):
            return None
        return yes, no


def plain_array(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The cells as one array, with no extension type and no dictionary."""
    array = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def as_mask(array: pa.Array) -> Mask:
    return np.array(array.to_numpy(zero_copy_only=False), bool)


def _json_number(number: float | None) -> Cell:
    if number is None or not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if isinstance(value, list) and not any(isinstance(item, list | dict | tuple) for item in value):
        return ";".join(map(str, value))
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
