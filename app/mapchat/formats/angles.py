"""Reads degrees as people write them: 48.85, 48°51'N, or a latitude and a longitude in one text."""

import math
import re
import unicodedata

_PAIR = re.compile(r"(?:^|[(\[])\s*([+-]?\d{1,3}\.\d+)°?\s*[,; ]\s*([+-]?\d{1,3}\.\d+)°?\s*[)\]]?$")
_ANGLE_PAIR = re.compile(r"([^NS]+[NS])[,;\s]+([^EW]+[EW])")
_ANGLE = re.compile(
    r"""([NSEWO])?\s*([+-])?(\d+(?:\.\d+)?)\s*[°ºD:]?\s*(?:(\d+(?:\.\d+)?)\s*['′’M:]?\s*
    (?:(\d+(?:\.\d+)?)\s*(?:["″”]|''|′′)?)?)?\s*([NSEWO])?""",
    re.VERBOSE,
)
_ANGLE_MARKS = str.maketrans(",\uff0e−\uff0d", "..--")


def read_pair(text: str) -> tuple[float, float]:
    """The two angles that the text ends in, or NaNs."""
    if match := _PAIR.search(text[-100:]):
        return float(match[1]), float(match[2])
    if len(text) < 100 and (match := _ANGLE_PAIR.fullmatch(text)):
        return read_angle(match[1]), read_angle(match[2])
    return math.nan, math.nan


def read_angle(text: str) -> float:
    plain = "".join(str(unicodedata.decimal(letter, letter)) for letter in text[:50]).translate(_ANGLE_MARKS).upper()
    match = _ANGLE.fullmatch(re.sub(r"^\(([\d.]+)\)$|^([\d.]+)-$", r"-\1\2", plain)) if len(text) < 50 else None
    if not match:
        return math.nan
    degrees, minutes, seconds = (float(part or 0) for part in match.group(3, 4, 5))
    if minutes >= 60 or seconds > 60:
        return math.nan
    negative = match[2] == "-" or (match[1] or match[6]) in ("S", "W")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)
