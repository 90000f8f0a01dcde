"""Finds a layer's fields by name, and lists them for a message."""

from mapchat.geo.column import Column
from mapchat.project.map_layer import MapLayer

_FIELDS_NAMED = 12


def field_list(layer: MapLayer) -> str:
    """The fields worth asking about first, for a message."""
    usable = [column for column in layer.columns.values() if not column.empty]
    names = [layer.title(column.name) for column in sorted(usable, key=lambda column: column.is_identifier)]
    more = f" and {len(names) - _FIELDS_NAMED} more" if len(names) > _FIELDS_NAMED else ""
    return ", ".join(names[:_FIELDS_NAMED]) + more if names else "none"


def find_column(layer: MapLayer, name: str) -> Column | None:
    """By its name or its alias, in any case."""
    loosely = (
        c for c in layer.columns.values() if name.casefold() in (c.name.casefold(), layer.title(c.name).casefold())
    )
    return layer.columns[name] if name in layer.columns else next(loosely, None)
