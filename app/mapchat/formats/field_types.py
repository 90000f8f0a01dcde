"""Gives a file's fields their types, by the same rules for every format."""

from mapchat.formats.raw import RawLayer
from mapchat.formats.source import MAX_FIELDS, Source, check_limit
from mapchat.formats.table_cells import typed
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.text import unused_name
from mapchat.progress import checkpoint


def typed_layer(raw: RawLayer, source: Source) -> Layer:
    check_limit(source.path.name, len(raw.fields), MAX_FIELDS, "fields")
    columns: dict[str, Column] = {}
    for field in raw.fields:
        checkpoint()
        name = unused_name(field.name, columns) if field.name in columns else field.name
        columns[name] = Column.of(name, typed(field.cells, bool(raw.decimal_comma)) if field.untyped else field.cells)
    return Layer(
        raw.shapes, columns, raw.crs, raw.warnings, is_table=raw.crs is None, position_fields=raw.position_fields
    )
