"""Decides whether the key that a format keeps apart from the fields is data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.raw import RawField

ROW_NUMBER_NAMES = ("", "fid", "ogc_fid", "objectid", "oid")
_MOST_GAPS = 10  # row numbers run past the count of rows when some were deleted


def with_key(key: RawField, fields: Sequence[RawField]) -> list[RawField]:
    """The fields, led by the key unless it only numbers the rows or repeats a field. A field keeps its own name."""
    if key.cells.null_count == len(key.cells) or _numbers_rows(key) or any(_same(key, field) for field in fields):
        return list(fields)
    taken = {field.name.lower() for field in fields}
    name = key.name
    while name.lower() in taken:
        name = f"feature_{name}"
    return [replace(key, name=name), *fields]


def _numbers_rows(key: RawField) -> bool:
    if not pa.types.is_integer(key.cells.type) or key.cells.null_count:
        return False
    numbers = np.asarray(key.cells)
    if key.name.lower() in ROW_NUMBER_NAMES:
        return bool(numbers.max() <= _MOST_GAPS * len(numbers))
    return key.name.lower() == "id" and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _same(key: RawField, field: RawField) -> bool:
    return field.cells.type == key.cells.type and bool(
        pc.all(pc.equal(field.cells, key.cells), skip_nulls=False).as_py()
    )
