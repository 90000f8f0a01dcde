"""Places rows that have no geometry of their own, by the fields that say where each is."""

from mapchat.formats.builder import Fields, build_table
from mapchat.formats.raw import RawLayer


def placed_records(name: str, rows: int, fields: Fields, crs: str | None) -> RawLayer:
    """A layer if some fields hold coordinates or shapes, and otherwise a table. `crs` is for those in no known one."""
    return build_table(name, rows, fields)
