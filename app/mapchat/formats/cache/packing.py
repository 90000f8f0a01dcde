"""Turns a layer into JSON and raw buffers, and back. Only the classes that are listed here can be rebuilt."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from mapchat.formats.cache.array_file import Buffers
from mapchat.formats.source import Contents
from mapchat.geo.column import Column
from mapchat.geo.field_values import FieldFormat, FieldValues, Habits
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind, Paths, Shapes
from mapchat.geo.view import View
from mapchat.progress import checkpoint

# The cached properties that are kept beside a class's fields: what a first frame and a first question wait for.
_PREPARED: dict[type, tuple[str, ...]] = {
    Layer: ("geometry_type",),
    Shapes: ("kind", "single_points", "mercator_sizes", "extent"),
    Paths: ("mercator_y",),
    Column: ("values", "empty", "value_range"),
    FieldValues: ("numbers", "dates", "present", "bounds", "is_code", "caveats", "unread_dates"),
}
_PREPARED_OF_TEXT = ("folded", "beginnings", "has_lists", "usable_texts", "distinct", "counts")
_DATACLASSES = {kind.__name__: kind for kind in _PREPARED}
_RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Contents, Habits, View)}
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, list, frozenset)}


def packed(value: Any, buffers: Buffers) -> Any:
    """A plain value is itself, and any other a list that starts with its kind. Raises TypeError for an unknown kind."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in _PREPARED:
        checkpoint()
        names = [*(field.name for field in fields(value)), *_PREPARED[kind]]
        names += _PREPARED_OF_TEXT if kind is Column and value.type == "text" else ()
        return [kind.__name__, {name: packed(getattr(value, name), buffers) for name in names}]
    if kind in (*_RECORDS.values(), *_COLLECTIONS.values()):
        return [kind.__name__, *(packed(item, buffers) for item in value)]
    if kind is dict:
        return ["dict", *(packed(item, buffers) for item in value.items())]
    if kind is Kind:
        return ["Kind", int(value)]
    if kind is FieldFormat:
        return ["FieldFormat", value.model_dump(mode="json")]
    if kind is np.ndarray and value.ndim == 1 and not value.dtype.hasobject:
        return ["numpy", value.dtype.str, buffers.add(np.ascontiguousarray(value).view(np.uint8).data)]
    if kind is pa.DictionaryArray:
        return ["coded", packed(value.indices, buffers), packed(value.dictionary, buffers)]
    if isinstance(value, pa.Array) and not value.type.num_fields:
        numbers = [None if part is None else buffers.add(memoryview(part).cast("B")) for part in value.buffers()]
        return ["arrow", str(value.type), len(value), value.null_count, value.offset, numbers]
    raise TypeError(f"A {kind.__name__} cannot be kept in the cache.")


def unpacked(description: Any, buffers: Sequence[memoryview]) -> Any:
    """The value that a description stands for. Its arrays lie in the buffers, and are not copied."""
    match description:
        case [name, dict(members)] if name in _DATACLASSES:
            value: object = object.__new__(_DATACLASSES[name])
            vars(value).update({member: unpacked(item, buffers) for member, item in members.items()})
            return value
        case [name, *items] if name in _RECORDS:
            return _RECORDS[name](*(unpacked(item, buffers) for item in items))
        case [name, *items] if name in _COLLECTIONS:
            return _COLLECTIONS[name](unpacked(item, buffers) for item in items)
        case ["dict", *items]:
            return dict(unpacked(item, buffers) for item in items)
        case ["Kind", number]:
            return Kind(number)
        case ["FieldFormat", members]:
            return FieldFormat.model_validate(members)
        case ["numpy", dtype, number]:
            return np.frombuffer(buffers[number], dtype)
        case ["coded", indices, texts]:
            return pa.DictionaryArray.from_arrays(unpacked(indices, buffers), unpacked(texts, buffers), safe=False)
        case ["arrow", kind, length, nulls, offset, numbers]:
            parts = [None if number is None else pa.py_buffer(buffers[number]) for number in numbers]
            return pa.Array.from_buffers(pa.type_for_alias(kind), length, parts, nulls, offset)
        case list():
            raise ValueError("unknown kind")
    return description
