"""Finds the columns of a table that give positions, and reads them."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.formats.angles import read_angle, read_pair
from mapchat.formats.table_cells import decimal_comma_evidence, with_decimal_points
from mapchat.geo.arrays import Floats, Geometries
from mapchat.geo.text import name_words
from mapchat.geo.values import parse_numbers

_LATITUDE = re.compile(
    r"lat(itud[eo]?|itudine|titude|dd|deg)?|\w*(intptlat|latitude)|breite(ngrad|graad)?|breedtegraad|szerokosc|широта|纬度|緯度|위도|enlem"
)
_LONGITUDE = re.compile(
    r"lo?ng(itud[eo]?|itudine|dd)?|lon(dd|deg)?|\w*(intptlon|longitude)|la?e?a?nge(ngrad)?|lengtegraad|dlugosc|долгота|经度|経度|경도|boylam"
)
_NORTHING = re.compile(r"y|y_?coord\w*|coord\w*y|northings?|hochwert|nordwert")
_EASTING = re.compile(r"x|x_?coord\w*|coord\w*x|eastings?|rechtswert|ostwert")
_WKT = r"(?i)^(srid=\d+;)?\s*(multi)?(point|linestring|polygon|geometrycollection)\s*[zm]*\s*(\(|empty)"
_HEX_WKB = r"(?i)^0[01][0-9a-f]{40,}$"
_PLACE = re.compile(r"(the_)?geom(etry)?|wk[tb]|coord(inate)?s?|lat_?lo?ng?")
_ADDRESS = re.compile(r"addr(ess)?(es)?|street|adresse?|stra(ss|ß)e|direccion|indirizzo")
_SAMPLE_ROWS = 500


def names_a_position(cell: str) -> bool:
    return any(_named(cell, axis) for axis in (_LATITUDE, _LONGITUDE, _NORTHING, _EASTING))


def names_degrees(name: str) -> bool:
    return _named(name, _LATITUDE) or _named(name, _LONGITUDE)


def _named(name: str, axis: re.Pattern[str]) -> bool:
    return len(name) < 60 and any(axis.fullmatch(word) for word in [*name_words(name), name.lower()])


def missing_positions_warning(names: list[str], remedy: str) -> str | None:
    """For a table whose field names suggest that it was meant to be mapped."""
    axes = [name for name in names if names_a_position(name)]
    if likely := (axes if len(axes) > 1 else []) or [name for name in names if _named(name, _PLACE)]:
        return f"Opened as a table with no positions: none were read from {' and '.join(likely[:2])}. {remedy}"
    if any(_named(name, _ADDRESS) and not re.search(r"(?i)e-?mail|\bip\b|web", name) for name in names):
        return "Opened as a table with no positions. To map its addresses, geocode them to latitude and longitude."
    return None


def axis_pairs(columns: Mapping[str, pa.Array]) -> list[tuple[str, str]]:
    """The (x, y) columns that hold numbers or angles: degrees first, then any other system."""
    pairs: list[tuple[str, str]] = []
    for axes in ((_LONGITUDE, _LATITUDE), (_EASTING, _NORTHING)):
        xs, ys = (
            # The plainest name first: in German, "Länge" is a longitude and "Länge in m" is not.
            sorted(
                (n for n, texts in columns.items() if _named(n, axis) and _holds_numbers(texts)),
                key=lambda n: len(name_words(n)),
            )
            for axis in axes
        )
        pairs += [(x, y) for x, y in zip(xs, ys, strict=False) if x != y]
    return pairs


def _sample(texts: pa.Array) -> pa.Array:
    return texts.filter(pc.match_substring_regex(texts, r"\d"))[:_SAMPLE_ROWS]


def _holds_numbers(texts: pa.Array) -> bool:
    sample = _sample(texts)
    return not len(texts) or (len(sample) > 0 and bool(np.isfinite(read_axis(sample)).mean() >= 0.5))


def _mostly(texts: pa.Array, pattern: str) -> bool:
    return (pc.mean(pc.match_substring_regex(_sample(texts), pattern).cast(pa.int8())).as_py() or 0) >= 0.5


def holds_shapes(texts: pa.Array) -> bool:
    return _mostly(texts, _WKT) or _mostly(texts, _HEX_WKB)


def holds_only_points(texts: pa.Array) -> bool:
    return _mostly(texts, r"(?i)^(srid=\d+;)?\s*point")


def holds_pairs(texts: pa.Array) -> bool:
    sample = _sample(texts).to_pylist()
    return bool(sample) and sum(math.isfinite(read_pair(text)[0]) for text in sample) >= len(sample) / 2


def declared_srid(texts: pa.Array) -> str | None:
    match = re.match(r"(?i)srid=(\d+);", next(iter(_sample(texts)[:1].to_pylist()), ""))
    return f"EPSG:{match[1]}" if match else None


def read_axis(texts: pa.Array) -> Floats:
    """Decimal numbers with either mark, or degrees, minutes and seconds; NaN for anything else."""
    evidence = decimal_comma_evidence(texts)
    comma = evidence > 0 or (evidence == 0 and not pc.any(pc.match_substring(texts, ".")).as_py())
    numbers = parse_numbers(with_decimal_points(texts, comma))
    unread = np.flatnonzero(np.isnan(numbers))
    numbers[unread] = [read_angle(text) for text in texts.take(unread).to_pylist()]
    return numbers


def read_shapes(texts: pa.Array) -> Geometries:
    cells = pc.replace_substring_regex(texts, r"(?i)^srid=\d+;", "").to_numpy(zero_copy_only=False)
    parse = shapely.from_wkb if _mostly(texts, _HEX_WKB) else shapely.from_wkt
    return np.asarray(parse(cells, on_invalid="fix"))


def read_pairs(texts: pa.Array) -> tuple[Floats, Floats]:
    """x and y, from cells that end in a latitude and then a longitude."""
    pairs = np.array([read_pair(text) for text in texts.to_pylist()]).reshape(-1, 2)
    return pairs[:, 1], pairs[:, 0]
