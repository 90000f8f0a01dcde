"""Takes the structs, maps and JSON objects in a field apart into fields of their own."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from mapchat.formats.raw import RawField
from mapchat.geo.column import plain_array
from mapchat.geo.text import matching
from mapchat.progress import checkpoint, in_batches

MAX_PARTS = 200  # of one field; its rarer keys stay in the field itself
_MAX_DEPTH = 4
_OBJECT = r'^\s*(\[\s*)?\{\s*["}]'
_SAMPLE = 200
_ROWS_AT_ONCE = 10_000
_LARGEST_EXACT = 2**53


def with_parts(fields: list[RawField]) -> Iterator[RawField]:
    """Each field, after its parts. The part `primary` of `names` is the field `names.primary`."""
    for field in fields:
        parts = sorted(_parts(field.cells, field.name, _MAX_DEPTH), key=lambda part: part[1].null_count == len(part[1]))
        for name, cells in parts[:MAX_PARTS]:
            if cells.null_count < len(cells):
                yield RawField(
                    name,
                    cells,
                    part_of=field.part_of or field.name,
                    iso_dates=True,
                    untyped=field.untyped and pa.types.is_string(cells.type),
                )
        yield field


def _parts(cells: pa.Array | pa.ChunkedArray, name: str, depth: int) -> list[tuple[str, pa.Array]]:
    kind = cells.type.storage_type if isinstance(cells.type, pa.BaseExtensionType) else cells.type
    if not depth or not (pa.types.is_nested(kind) or _holds_objects(cells, kind)):
        return []
    array = plain_array(cells)
    if pa.types.is_struct(kind):
        children = zip((f"{name}.{child.name}" for child in kind), array.flatten(), strict=True)
        return [part for path, child in children for part in _parts(child, path, depth - 1) or [(path, child)]]
    if pa.types.is_nested(kind) and not (pa.types.is_map(kind) or pa.types.is_nested(kind.field(0).type)):
        return []
    found: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for batch in in_batches(len(array), _ROWS_AT_ONCE):
        for row, cell in enumerate(array[batch].to_pylist(maps_as_pydicts="lossy"), batch.start):
            for path, value in _leaves(_parsed(cell), name, depth):
                found[path][row].append(value)
    found.pop(name, None)
    commonest = set(sorted(found, key=lambda path: -len(found[path]))[:MAX_PARTS])
    return [(path, _column(values, len(array))) for path, values in found.items() if path in commonest]


def _holds_objects(cells: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> bool:
    """Shapes in GeoJSON are not attributes."""
    if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return False
    sample = plain_array(cells[: 50 * _SAMPLE].drop_null()[:_SAMPLE])
    objects = sample.filter(matching(sample, _OBJECT))
    return len(objects) > matching(sample, r"\w").sum() / 2 and not matching(objects, r'"coordinates"\s*:').any()


def _parsed(cell: object) -> object:
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        return None


def _leaves(value: object, path: str, depth: int) -> Iterator[tuple[str, object]]:
    """A list's items share its path."""
    if isinstance(value, dict) and depth:
        for key, part in value.items():
            yield from _leaves(part, f"{path}.{key}", depth - 1)
    elif isinstance(value, list):
        for item in value:
            yield from [(path, item)] if isinstance(item, list) else _leaves(item, path, depth)
    elif value is not None:
        yield path, value


def _column(values: dict[int, list[Any]], rows: int) -> pa.Array:
    """Numbers, or yes and no, if every row has just one of those; otherwise text."""
    checkpoint()
    kinds = {type(value) if len(own) == 1 else list for own in values.values() for value in own}
    firsts = [own[0] for own in values.values()]
    if kinds == {bool} or (kinds <= {int, float} and all(abs(value) < _LARGEST_EXACT for value in firsts)):
        cells = pa.array(firsts)
    else:
        cells = pa.array([";".join(map(_text, own)) for own in values.values()], pa.string())
    places = np.full(rows, -1)
    places[list(values)] = np.arange(len(values))
    return cells.take(pa.array(places, mask=places < 0))


def _text(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, bool | list | dict) else str(value)
    return text.encode(errors="replace").decode()
