"""One field of a layer, and what its values mean."""

import json
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo import values
from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.text import fold_all, name_words

Cell = str | int | float | bool | None
FieldType = Literal["text", "integer", "number", "boolean", "date"]

MAX_CATEGORIES = 250
_SAMPLE = 300
_MOSTLY = 0.75  # a text field counts as numbers or dates when this share of its values are
_ID_NAME = re.compile(r"(.*_)?(o?g?c?_?f?id|objectid|globalid|geoid|g?u?uid)(_?\d+)?|.*fips|.*fp\d*")
_MACHINE_TEXT = r"^\{?[0-9a-f]{8}-[0-9a-f]{4}-|^https?://"
_EPOCH_MILLISECONDS = (1e11, 5e12)  # 1973 to 2128


@dataclass(frozen=True, eq=False)
class Column:
    """Immutable. Text is dictionary-coded, so a test on text runs once for each distinct value."""

    name: str
    array: pa.Array

    @classmethod
    def of(cls, name: str, array: pa.Array | pa.ChunkedArray) -> Self:
        """From any Arrow type. Nested values become JSON text, and times keep their own clock."""
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        kind = array.type
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            local = pc.local_timestamp(array) if getattr(kind, "tz", None) else array
            return cls(name, local.cast(pa.timestamp("s"), safe=False))
        if pa.types.is_float32(kind):  # through text, so that 0.1 does not become 0.10000000149
            return cls(name, array.cast(pa.string()).cast(pa.float64()))
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return cls(name, array.cast(pa.float64()))
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return cls(name, array)
        if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
            array = pa.array([_as_text(value) for value in array.to_pylist()], pa.string())
        return cls(name, array.dictionary_encode())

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
        """Trimmed, and with numbers stored as text as numbers. Codes such as 01067, and long ones, stay text."""
        cells = self.trimmed_cells(rows)
        if self.type != "text" or self.numbers is None:
            return cells
        return [
            cell if np.isnan(number) or re.match(r"0\d|\d{16,}$", str(cell)) else _json_number(float(number))
            for cell, number in zip(cells, self.numbers[rows], strict=True)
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
        return bool(pc.any(pc.match_substring_regex(self.texts, values.LIST_SEPARATORS)).as_py())

    @cached_property
    def codes(self) -> Ints:
        """For each row, its value's position in `texts`; a null has the position after the last."""
        return np.asarray(self._coded.indices.fill_null(len(self._coded.dictionary)))

    def per_row(self, of_texts: Mask) -> Mask:
        """Spread a verdict on each distinct value over the rows."""
        return np.append(of_texts, False)[self.codes]

    @cached_property
    def usable_texts(self) -> Mask:
        """Which distinct values are data, and not blanks or no-data codes."""
        if self.type == "text":
            texts = pc.ascii_lower(pc.utf8_trim_whitespace(self.texts))
            usable = ~as_mask(pc.is_in(texts, pa.array(values.NO_DATA_TEXTS, texts.type)))
            if self._text_numbers is not None:
                usable &= ~as_mask(pc.is_in(texts, pa.array(["na"], texts.type)))
                usable &= np.isnan(values.without_no_data_codes(self._text_numbers)) == np.isnan(self._text_numbers)
            return usable
        return np.bincount(self.codes[self.present], minlength=len(self.texts)) > 0

    @cached_property
    def present(self) -> Mask:
        """Which rows have a usable value."""
        if self.type == "text":
            return self.per_row(self.usable_texts)
        return as_mask(self.array.is_valid()) if self.numbers is None else ~np.isnan(self.numbers)

    @cached_property
    def empty(self) -> bool:
        return not self.present.any()

    @cached_property
    def _text_numbers(self) -> Floats | None:
        sample = self._sample()
        if not len(sample) or np.isnan(values.parse_numbers(sample)).all():
            return None
        numbers = values.parse_numbers(self.texts)
        blank = as_mask(pc.is_in(self.folded, pa.array([*values.NO_DATA_TEXTS, "na", "unknown"], self.folded.type)))
        return numbers if self.counts[~np.isnan(numbers)].sum() >= _MOSTLY * self.counts[~blank].sum() else None

    def _sample(self) -> pa.Array:
        return self.texts.take(np.arange(0, len(self.texts), len(self.texts) // _SAMPLE + 1))

    @cached_property
    def numbers(self) -> Floats | None:
        """Each row's number, NaN where it has none; None if this is not a field of numbers."""
        if self.type in ("integer", "number"):
            stored = self.array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return values.without_no_data_codes(stored)
        if self.type != "text" or self._text_numbers is None:
            return None
        return np.append(values.without_no_data_codes(self._text_numbers), np.nan)[self.codes]

    @cached_property
    def value_range(self) -> tuple[float, float] | None:
        if self.numbers is None or np.isnan(self.numbers).all():
            return None
        return float(np.nanmin(self.numbers)), float(np.nanmax(self.numbers))

    @cached_property
    def dates(self) -> values.Dates | None:
        """Each row's date, NaT where it has none; None if this is not a field of dates."""
        if self.type == "date":
            return np.asarray(self.array.to_numpy(zero_copy_only=False), "datetime64[s]")
        if self.type == "text":
            if not any(map(values.looks_like_date, fold_all(self._sample()[:20]).to_pylist())):
                return None
            parsed = np.append(values.parse_dates(self.folded.to_pylist()), np.datetime64("NaT", "s"))[self.codes]
            return parsed if np.sum(~np.isnat(parsed)) >= _MOSTLY * self.present.sum() else None
        if "date" in self.name.lower() and self.numbers is not None and not self.empty:
            low, high = _EPOCH_MILLISECONDS  # how Esri services export dates
            if low < np.nanmedian(np.abs(self.numbers)) < high:
                return (self.numbers / 1000).astype("datetime64[s]")
        return None

    @property
    def holds_figures(self) -> bool:
        """Numbers or dates, which can be compared and ranked."""
        return self.numbers is not None or self.dates is not None

    @cached_property
    def counts(self) -> Ints:
        """Rows that hold each distinct value."""
        return np.bincount(self.codes, minlength=len(self.texts) + 1)[:-1]

    @cached_property
    def distinct(self) -> int:
        return int(self.usable_texts.sum())

    @cached_property
    def is_identifier(self) -> bool:
        """Whether the values are keys, GUIDs or links, which say nothing to a reader."""
        return bool(_ID_NAME.fullmatch("_".join(name_words(self.name)))) or self.is_machine_text

    @cached_property
    def is_machine_text(self) -> bool:
        if self.type != "text" or not len(self.texts):
            return False
        return bool(as_mask(pc.match_substring_regex(self._sample(), _MACHINE_TEXT, ignore_case=True)).mean() > 0.5)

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
        yes, no = sorted(values.YES_TEXTS & set(rows)), sorted(values.NO_TEXTS & set(rows))
        if set(yes + no) == {"f"} or sum(rows[text] for text in yes + no) < 0.5 * sum(rows.values()):
            return None
        return yes, no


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
