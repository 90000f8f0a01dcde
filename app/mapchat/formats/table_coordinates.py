"""Reads the positions in a table's columns of text."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.formats import table_positions as positions
from mapchat.formats.angles import read_pair
from mapchat.formats.source import TableLayout
from mapchat.geo.arrays import Floats, Geometries, Mask
from mapchat.geo.text import matching, name_words

_SIDES = {"x": ("e|east", "w|west"), "y": ("n|north", "s|south")}  # the positive one first
_HEMISPHERE_WORD = re.compile(r"hemi\w*|n_?s|e_?w|w_?e|s_?n")


class Coordinates(NamedTuple):
    x: Floats
    y: Floats
    given: Mask  # the rows that have anything in the place of a position
    in_degrees: bool
    fields: list[str]
    warnings: list[str]

    @property
    def placed(self) -> Mask:
        return np.asarray(np.hypot(self.x, self.y) > 0)


def read_shapes(texts: pa.Array) -> Geometries:
    """Shapes from WKT, hex WKB or GeoJSON; None where a cell is none of those."""
    cells = pc.replace_substring_regex(texts, r"(?i)^srid=\d+;", "").to_numpy(zero_copy_only=False)
    is_json, is_hex = matching(texts, r"^\{"), matching(texts, positions.HEX_WKB)
    shapes = np.asarray(shapely.from_wkt(np.where(is_json | is_hex, None, cells), on_invalid="fix"))
    shapes[is_hex] = shapely.from_wkb(cells[is_hex], on_invalid="fix")
    shapes[is_json] = shapely.from_geojson(
        [cell.replace("'", '"') if '"' not in cell else cell for cell in cells[is_json]], on_invalid="ignore"
    )
    return shapes


def coordinates_of(columns: Mapping[str, pa.Array], layout: TableLayout) -> Coordinates:
    """The points in the layout's two columns, or in its one."""
    if layout.geometry:
        return _in_one_column(layout.geometry, columns[layout.geometry])
    fields, warnings = [str(layout.x), str(layout.y)], list[str]()
    x, y = (_axis(columns, name, axis, fields, warnings) for axis, name in zip("xy", fields[:2], strict=True))
    given = matching(columns[fields[0]], "[1-9]") | np.isfinite(x + y)
    return Coordinates(x, y, given, positions.names_degrees(fields[0]), fields, warnings)


def _in_one_column(name: str, texts: pa.Array) -> Coordinates:
    given = matching(texts, "[1-9]")
    if positions.holds_shapes(texts):
        x, y = shapely.bounds(read_shapes(texts)).T[:2]
        return Coordinates(x, y, given, positions.declared_crs(texts) in (None, "EPSG:4326"), [name], [])
    y, x = np.array([read_pair(text) for text in texts.to_pylist()]).reshape(-1, 2).T
    order = "latitude, then longitude"
    if positions.puts_longitude_first(name, texts):
        x, y, order = y, x, "longitude, then latitude"
    return Coordinates(
        x, y, given | np.isfinite(x), True, [name], [f"The pair of numbers in {name} was read as {order}."]
    )


def _axis(columns: Mapping[str, pa.Array], name: str, axis: str, fields: list[str], warnings: list[str]) -> Floats:
    """A column's coordinates, with any minutes, seconds and hemisphere. Other columns used are added to `fields`."""
    numbers = positions.read_axis(columns[name])
    if not positions.names_degrees(name):
        return numbers
    for unit, size in (("min", 60), ("sec", 3600)):
        if (other := _same_but_for(name, unit, columns)) and not np.nansum(positions.read_axis(columns[name]) % 1):
            numbers = numbers + np.copysign(np.nan_to_num(positions.read_axis(columns[other])) / size, numbers)
            fields.append(other)
    positive, negative = _SIDES[axis]
    if other := _hemisphere_column(columns, name, f"{positive}|{negative}"):
        fields.append(other)
        warnings.append(f"The hemisphere of {name} was taken from {other}.")
        return np.where(matching(columns[other], f"(?i)^({negative})$"), -np.abs(numbers), numbers)
    # With a field for the other side too, the two are the edges of a box.
    has_both = any(_says_side(each, positive) and _stem(each) == _stem(name) for each in columns)
    if _says_side(name, negative) and not has_both and not (numbers < 0).any():
        warnings.append(f"As its name says, {name} was read as degrees {negative.partition('|')[2]}.")
        return -numbers
    return numbers


def _stem(name: str) -> list[str]:
    return name_words(name)[:-1]


def _says_side(name: str, side: str) -> bool:
    words = [word for word in name_words(name) if word not in ("deg", "degrees", "dd", "positive")]
    return len(words) > 1 and bool(re.fullmatch(side, words[-1])) and not re.search(r"(?i)neg|[-−]\s*\)|/", name)


def _same_but_for(name: str, unit: str, columns: Mapping[str, pa.Array]) -> str | None:
    """As `lat_min` is to `lat_deg`."""
    words = name_words(name)
    if not (len(words) > 1 and "degrees".startswith(words[-1])):
        return None
    spelled = {"min": "minutes", "sec": "seconds"}[unit]
    alike = (other for other in columns if _stem(other) == words[:-1] and spelled.startswith(name_words(other)[-1]))
    return next(alike, None)


def _hemisphere_column(columns: Mapping[str, pa.Array], name: str, sides: str) -> str | None:
    """One of nothing but those sides, which is named for it or has no name. A street's N or S is neither."""
    for other, texts in columns.items():
        words = name_words(other)
        is_named = positions.names_degrees(other) or any(map(_HEMISPHERE_WORD.fullmatch, [*words, "_".join(words)]))
        is_next = list(columns).index(other) == list(columns).index(name) + 1 and words[:1] in (
            ["column"],
            ["dir"],
            ["direction"],
        )
        if (is_named or is_next) and matching(texts, r"\w").any() and matching(texts, f"(?i)^({sides})?$").all():
            return other
    return None
