"""Lists a layer's fields for a message."""

from mapchat.project.map_layer import MapLayer

_FIELDS_NAMED = 12


def field_list(layer: MapLayer) -> str:
    """The fields worth asking about first, for a message."""
    usable = [column for column in layer.columns.values() if not column.empty]
    names = [layer.title(column.name) for column in sorted(usable, key=lambda column: column.is_identifier)]
    more = f" and {len(names) - _FIELDS_NAMED} more" if len(names) > _FIELDS_NAMED else ""
    return ", ".join(names[:_FIELDS_NAMED]) + more if names else "none"
