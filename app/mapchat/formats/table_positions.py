"""Finds the columns of a table that give positions."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.angles import read_angle, read_pair
from mapchat.formats.crs import WGS84
from mapchat.formats.source import TableLayout
from mapchat.geo.arrays import Floats
from mapchat.geo.numbers import WrittenNumbers, parse_numbers
from mapchat.geo.text import matching, name_words

_LATITUDE = re.compile(
    r"lat(itud[eo]?|itudine|titude|dd|deg)?|\w*(intptlat|latitude)|breite(ngrad|graad)?|breedtegraad|szerokosc|широта|纬度|緯度|위도|enlem"
)
_LONGITUDE = re.compile(
    r"lo?ng(itud[eo]?|itudine|dd)?|lon(dd|deg)?|\w*(intptlong?|longitude)|la?e?a?nge(ngrad)?|lengtegraad|dlugosc|долгота|经度|経度|경도|boylam"
)
_NORTHING = re.compile(r"y|y_?coord\w*|coord\w*y|northings?|hochwert|nordwert")
_EASTING = re.compile(r"x|x_?coord\w*|coord\w*x|eastings?|rechtswert|ostwert")
_WKT = r"(?i)^(srid=\d+;)?\s*(multi)?(point|linestring|polygon|geometrycollection)\s*[zm]*\s*(\(|empty)"
HEX_WKB = r"(?i)^0[01][0-9a-f]{40,}$"
_GEOJSON = r"""^\{.*["']coordinates["']\s*:\s*\[|^\{\s*["']type["']\s*:\s*["'](Multi|Polygon|LineString|Feature)"""
_POINT = r"""(?i)^(srid=\d+;)?\s*point|^0101|^\{.*["']point["']"""
_PLACE = re.compile(r"(the_)?geom(etry)?|wk[tb]|coord(inate)?s?|lat_?lo?ng?")
_ADDRESS = re.compile(r"addr(ess)?(es)?|street|adresse?|stra(ss|ß)e|direccion|indirizzo")
_ABOUT_PLACE = re.compile(r"location|position|point|geo\w*|centroid|lo?ng?_?lat|hemi\w*|ns|ew")
_DEGREES = re.compile(r"(?i)deg|[_ ]d$")
_SAMPLE_ROWS = 500


def names_a_position(cell: str) -> bool:
    return any(_named(cell, axis) for axis in (_LATITUDE, _LONGITUDE, _NORTHING, _EASTING))


def names_degrees(name: str) -> bool:
    return _named(name, _LATITUDE) or _named(name, _LONGITUDE)


def _named(name: str, axis: re.Pattern[str]) -> bool:
    return len(name) < 60 and any(axis.fullmatch(word) for word in [*name_words(name), name.lower()])


def missing_positions_warning(names: list[str], remedy: str) -> str | None:
    """A warning if the field names suggest that the table was meant to be mapped; else None."""
    axes = [name for name in names if names_a_position(name)]
    if likely := (axes if len(axes) > 1 else []) or [name for name in names if _named(name, _PLACE)]:
        return f"Opened as a table with no positions: none were read from {' and '.join(likely[:2])}. {remedy}"
    if any(_named(name, _ADDRESS) and not re.search(r"(?i)e-?mail|\bip\b|web", name) for name in names):
        return "Opened as a table with no positions. To map its addresses, geocode them to latitude and longitude."
    return None


def is_about_position(name: str) -> bool:
    """Whether a field of that name could give a position, or the hemisphere of one."""
    return names_a_position(name) or _named(name, _PLACE) or _named(name, _ABOUT_PLACE)


def guess_positions(columns: Mapping[str, pa.Array]) -> tuple[TableLayout, list[str]]:
    """Outlines come first, then points. With a warning if that was a choice."""
    shapes = [name for name, texts in columns.items() if holds_shapes(texts) and not holds_only_points(texts)]
    if shapes:
        return TableLayout(geometry=shapes[0]), []
    first, *others = point_layouts(columns) or [TableLayout()]
    rivals = any(layout.x and names_degrees(layout.x) for layout in others)
    return first, [f"Several columns hold coordinates; {first.x} and {first.y} were used."] * rivals


def point_layouts(columns: Mapping[str, pa.Array]) -> list[TableLayout]:
    """Latitude and longitude come first, then points in one column, then any X and Y."""
    pairs = [TableLayout(x=x, y=y) for x, y in _axis_pairs(columns)]
    in_degrees = [layout for layout in pairs if names_degrees(str(layout.x))]
    points = [name for name, texts in columns.items() if holds_shapes(texts) and holds_only_points(texts)]
    points += [name for name, texts in columns.items() if name not in points and holds_pairs(texts)]
    return [*in_degrees, *(TableLayout(geometry=name) for name in points), *pairs[len(in_degrees) :]]


def puts_longitude_first(name: str, texts: pa.Array) -> bool:
    """Whether a column of pairs has longitude first, by its name or as GeoJSON's "coordinates" do."""
    spaced = re.sub(
        r"(?i)(lo?ng(?:itude)?|lon|lat(?:itude)?)(?=lo?ng|lon|lat)|\b([xy])(?=[xy]\b)", r"\1\2 ", name.replace("_", " ")
    )
    axes = [word for word in name_words(spaced) if names_a_position(word)]
    if len(axes) > 1:
        return _named(axes[0], _LONGITUDE) or _named(axes[0], _EASTING)
    return name_words(name)[-1:] == ["coordinates"] and _mostly(texts, r"^\[|^[^ ]*;[^ ]*$")


def _axis_pairs(columns: Mapping[str, pa.Array]) -> list[tuple[str, str]]:
    """The (x, y) columns that hold numbers or angles: degrees first, then any other system."""
    pairs: list[tuple[str, str]] = []
    for axes in ((_LONGITUDE, _LATITUDE), (_EASTING, _NORTHING)):
        xs, ys = (
            # The plainest name first: in German, "Länge" is a longitude and "Länge in m" is not.
            sorted(
                (n for n, texts in columns.items() if _named(n, axis) and _holds_numbers(texts)),
                key=lambda n: (len(name_words(n)), not _DEGREES.search(n)),
            )
            for axis in axes
        )
        pairs += [(x, y) for x, y in zip(xs, ys, strict=False) if x != y]
    return pairs


def _sample(texts: pa.Array) -> pa.Array:
    """The first cells that have a digit."""
    head = texts[: 2 * _SAMPLE_ROWS]
    found = head.filter(matching(head, r"\d"))
    is_sparse = len(found) < _SAMPLE_ROWS and matching(head, r"^\W*$").any()
    return (texts.filter(matching(texts, r"\d")) if is_sparse or not len(found) else found)[:_SAMPLE_ROWS]


def _holds_numbers(texts: pa.Array) -> bool:
    sample = _sample(texts)
    return not len(texts) or (len(sample) > 0 and bool(np.isfinite(read_axis(sample)).mean() >= 0.5))


def _mostly(texts: pa.Array, pattern: str) -> bool:
    return (pc.mean(pc.match_substring_regex(_sample(texts), pattern).cast(pa.int8())).as_py() or 0) >= 0.5


def holds_shapes(texts: pa.Array) -> bool:
    return any(_mostly(texts, pattern) for pattern in (_WKT, HEX_WKB, _GEOJSON))


def holds_only_points(texts: pa.Array) -> bool:
    return _mostly(texts, _POINT)


def holds_pairs(texts: pa.Array) -> bool:
    sample = _sample(texts).to_pylist()
    return bool(sample) and sum(math.isfinite(read_pair(text)[0]) for text in sample) >= len(sample) / 2


def declared_crs(texts: pa.Array) -> str | None:
    if _mostly(texts, _GEOJSON):
        return WGS84
    match = re.match(r"(?i)srid=(\d+);", next(iter(_sample(texts)[:1].to_pylist()), ""))
    return f"EPSG:{match[1]}" if match else None


def has_decimal_commas(axis: pa.Array) -> bool | None:
    """A coordinate with one mark has decimals. None if they are whole numbers."""
    sample = _sample(axis)
    commas, points = (bool(matching(sample, mark).any()) for mark in (",", r"\."))
    if not (commas and points):
        return commas if commas or points else None
    return bool(WrittenNumbers(sample).mark.is_comma)


def read_axis(texts: pa.Array) -> Floats:
    """Decimal numbers with either mark, or degrees, minutes and seconds; NaN for anything else."""
    numbers = parse_numbers(texts, decimal_comma=bool(has_decimal_commas(texts)))
    unread = np.flatnonzero(np.isnan(numbers))
    numbers[unread] = [read_angle(text) for text in texts.take(unread).to_pylist()]
    return numbers
