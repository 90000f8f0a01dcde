"""Finds the records in the JSON that open-data services give, and reads them."""

from collections.abc import Iterable, Iterator

from mapchat.formats.json_fields import FieldCollector
from mapchat.formats.json_stream import Json, member
from mapchat.formats.raw import RawLayer
from mapchat.formats.records import placed_records
from mapchat.geo.text import unused_name

_DEEPEST = 4
_ENVELOPES = ("fields", "attributes", "properties")
_NOT_DATA = ("fields", "columns", "meta", "metadata", "links", "_links", "facets", "facet_groups", "errors", "schema")
# Where Socrata's rows.json, CKAN's dump and pandas name the columns of rows that are arrays.
_HEADERS = (("meta", "view", "columns"), ("fields",), ("columns",), ("headers",), ("header",))


def is_header(value: Json) -> bool:
    """Whether an array's first item names the columns of the others, as in the Census API."""
    return isinstance(value, list) and len(value) > 1 and all(isinstance(name, str) and name for name in value)


def under_header(header: list[Json], rows: Iterable[Json]) -> Iterator[dict[str, Json]]:
    """Socrata's own columns, whose field names start with a colon, are left out."""
    names: list[str] = []
    for column in header:
        name = member(column, "name") or member(column, "id") if isinstance(column, dict) else column
        names.append("" if str(member(column, "fieldName")).startswith(":") else unused_name(str(name), names))
    parts = [member(column, "subColumnTypes") for column in header]
    for row in rows:
        cells = zip(names, parts, row, strict=False) if isinstance(row, list) else ()
        yield {name: _named(keys, cell) for name, keys, cell in cells if name} or row


def _named(keys: Json, cell: Json) -> Json:
    """Socrata writes a location as an array, and names its parts with the column."""
    return dict(zip(map(str, keys), cell, strict=False)) if isinstance(keys, list) and isinstance(cell, list) else cell


def wrapped(document: dict[str, Json]) -> tuple[dict[str, Json], list[Json]] | None:
    """The longest list of records in an object, after the object that holds it."""
    return max(_lists(document, _DEEPEST), key=lambda found: len(found[1]), default=None)


def _lists(holder: dict[str, Json], depth: int) -> Iterator[tuple[dict[str, Json], list[Json]]]:
    for key, value in holder.items():
        if key.lower() in _NOT_DATA or not value:
            continue
        if isinstance(value, dict) and depth:
            yield from _lists(value, depth - 1)
        elif isinstance(value, list) and isinstance(value[0], dict):
            yield holder, value
            if len(value) == 1 and depth:  # some services wrap each level in an array
                yield from (found for found in _lists(value[0], depth - 1) if len(value[0]) <= _DEEPEST)
        elif isinstance(value, list) and isinstance(value[0], list):
            headers = (member(holder, *path) for path in _HEADERS)
            if header := next((h for h in headers if isinstance(h, list) and len(h) == len(value[0])), None):
                yield holder, list(under_header(header, value))
            elif len(value) > 1 and is_header(value[0]):
                yield holder, list(under_header(value[0], value[1:]))
    if records := _from_columns(holder) or _keyed_records(holder):
        yield holder, records


def _from_columns(holder: dict[str, Json]) -> list[Json]:
    """Records from columns that are equally long arrays, or objects keyed by row number as pandas writes them."""
    columns = [
        list(cells.values()) if isinstance(cells, dict) and all(map(str.isdecimal, cells)) else cells
        for cells in holder.values()
    ]
    if len(columns) < 2 or not all(isinstance(cells, list) and len(cells) == len(columns[0]) > 1 for cells in columns):
        return []
    return [dict(zip(holder, row, strict=True)) for row in zip(*columns, strict=True)]


def _keyed_records(holder: dict[str, Json]) -> list[Json]:
    """Records kept under their ids, which shows in their all having the same keys."""
    first = next(iter(holder.values()), None)
    if len(holder) < 3 or not isinstance(first, dict) or len(first) < 2:
        return []
    if not all(isinstance(value, dict) and value.keys() == first.keys() for value in holder.values()):
        return []
    return [{"key" if "id" in first else "id": key} | value for key, value in holder.items()]


def _opened(record: dict[str, Json]) -> dict[str, Json]:
    """Opendatasoft, Airtable and JSON:API put a record's data in an envelope, beside its id."""
    for key in _ENVELOPES:
        if isinstance(inner := record.get(key), dict):
            beside = {name: value for name, value in record.items() if name != key}
            return inner | {f"record_{name}" if name in inner else name: value for name, value in beside.items()}
    return record


def read(name: str, records: Iterable[Json], crs: str | None) -> tuple[RawLayer, int]:
    """The layer or table, and how many of the values were not records."""
    collector, skipped = FieldCollector(name), 0
    for record in records:
        if isinstance(record, dict):
            collector.add(_opened(record))
        else:
            skipped += 1
    return placed_records(name, collector.rows, collector.fields(untyped=True), crs), skipped
