"""Turns JSON objects, one for each row, into columns. No value loses a digit or changes its kind."""

import json
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.json_stream import Json
from mapchat.formats.raw import RawField
from mapchat.formats.source import MAX_FEATURES, MAX_FIELDS, check_limit
from mapchat.geo.arrays import Ints
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.geo.text import matching
from mapchat.progress import checkpoint

_WIDE = 200  # fields
_NULL = type(None)


class FieldCollector:
    def __init__(self, name: str) -> None:
        self.rows = 0
        self._name = name
        self._pending: dict[str, tuple[list[int], list[Json]]] = defaultdict(lambda: ([], []))
        self._batches: dict[str, list[tuple[Ints, pa.Array]]] = defaultdict(list)

    def add(self, record: Mapping[str, Json]) -> None:
        pending, row = self._pending, self.rows
        for key, value in record.items():
            rows, values = pending[key]
            rows.append(row)
            values.append(value)
        self.rows += 1
        if not self.rows % BATCH_ROWS:
            self._store()

    def fields(self, *, untyped: bool = False, coded: bool = False) -> list[RawField]:
        """In the order that their keys first appear. `untyped` is for a source that writes numbers as text.

        With `coded`, the sparse text of a file with very many keys comes dictionary-coded.
        """
        self._store()
        is_wide = coded and len(self._batches) > _WIDE
        columns = ((_encodable(key), self._column(self._batches.pop(key), is_wide)) for key in list(self._batches))
        return [text_field(name, cells, untyped=untyped) for name, cells in columns]

    def _store(self) -> None:
        check_limit(self._name, self.rows, MAX_FEATURES, "features")
        check_limit(self._name, len(self._batches.keys() | self._pending.keys()), MAX_FIELDS, "fields")
        for key, (rows, values) in self._pending.items():
            self._batches[key].append((np.array(rows, np.int32), cells_of(values)))
        self._pending.clear()

    def _column(self, batches: list[tuple[Ints, pa.Array]], is_wide: bool) -> pa.Array:
        checkpoint()
        kinds = {cells.type for _, cells in batches} - {pa.null()}
        if len(kinds) > 1:
            values = cells_of([value for _, cells in batches for value in cells.to_pylist()])
        else:
            kind = kinds.pop() if kinds else pa.string()
            values = pa.concat_arrays([cells.cast(kind) for _, cells in batches])
        if pa.types.is_string(values.type):
            values = pc.utf8_rtrim(values, "\0")  # padding, from a table with fields of fixed width
        if len(values) == self.rows:
            return values
        filled = np.concatenate([rows for rows, _ in batches])
        if is_wide and pa.types.is_string(values.type) and not matching(values, r"^\s*[\[{]").any():
            coded = values.dictionary_encode()  # JSON in text stays text, to be taken apart
            known = np.asarray(coded.is_valid())
            codes = self._spread(filled[known], np.asarray(coded.indices.drop_null()))
            return pa.DictionaryArray.from_arrays(codes, coded.dictionary, safe=False)
        return values.take(self._spread(filled, np.arange(len(values))))

    def _spread(self, rows: Ints, numbers: Ints) -> pa.Array:
        """The numbers at those rows, and null elsewhere. Built from buffers, since most rows may be null."""
        places, valid = np.zeros(self.rows, np.int32), np.zeros(self.rows, bool)
        places[rows], valid[rows] = numbers, True
        buffers = [pa.py_buffer(np.packbits(valid, bitorder="little")), pa.py_buffer(places)]
        return pa.Array.from_buffers(pa.int32(), self.rows, buffers)


def text_field(name: str, cells: pa.Array, *, untyped: bool = False) -> RawField:
    """JSON has no dates, so any text may be one."""
    is_coded = pa.types.is_dictionary(cells.type)
    is_text = pa.types.is_string(cells.type) or is_coded
    return RawField(name, cells, untyped=untyped and is_text, iso_dates=is_text, is_coded=is_coded)


def cells_of(values: list[Json]) -> pa.Array:
    """The values as an array of the one type that holds them all exactly; failing that, as text."""
    kinds = set(map(type, values)) - {_NULL}
    try:
        if bool in kinds and {bool} < kinds <= {bool, int, float}:
            return pa.array([int(value) if isinstance(value, bool) else value for value in values])
        if kinds <= {int, float} or kinds in ({str}, {bool}) or (kinds == {list} and all(map(_is_flat, values))):
            return pa.array(values)
    except (OverflowError, UnicodeError, pa.ArrowException):  # among them, an integer that no number type holds
        pass
    return pa.array([None if value is None else _encodable(_as_text(value)) for value in values], pa.string())


def _is_flat(items: list[Json] | None) -> bool:
    return not any(isinstance(item, list | dict) for item in items or ())


def _as_text(value: Json) -> str:
    if isinstance(value, list) and _is_flat(value):
        return ";".join(map(_as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, as where an emoji was cut in two."""
    return text if text.isascii() else text.encode(errors="replace").decode()
