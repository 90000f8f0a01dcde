"""Units of length, area and time, and figures as text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mapchat.geo.column import Cell


class Unit(NamedTuple):
    base: str  # "m", "m2" or "s"
    size: float
    symbol: str


UNITS = {
    "m": Unit("m", 1, "m"),
    "km": Unit("m", 1000, "km"),
    "ft": Unit("m", 0.3048, "ft"),
    "yd": Unit("m", 0.9144, "yd"),
    "mi": Unit("m", 1609.344, "mi"),
    "nmi": Unit("m", 1852, "nmi"),
    "m2": Unit("m2", 1, "m²"),
    "km2": Unit("m2", 1e6, "km²"),
    "ha": Unit("m2", 1e4, "ha"),
    "acre": Unit("m2", 4046.8564224, "acres"),
    "ft2": Unit("m2", 0.3048**2, "sq ft"),
    "mi2": Unit("m2", 1609.344**2, "sq mi"),
    "s": Unit("s", 1, "s"),
    "min": Unit("s", 60, "min"),
    "h": Unit("s", 3600, "h"),
    "day": Unit("s", 86_400, "days"),
    "week": Unit("s", 604_800, "weeks"),
}
_SPELLED = {
    **dict.fromkeys(("metre", "meter"), "m"),
    **dict.fromkeys(("kilometre", "kilometer"), "km"),
    "yard": "yd",
    "mile": "mi",
    "hectare": "ha",
    "acre": "acre",
    "second": "s",
    "minute": "min",
    "hour": "h",
    "day": "day",
    "week": "week",
}
# How a plan may write each unit.
UNIT_WORDS = (
    {name: name for name in UNITS}
    | {word + ending: name for word, name in _SPELLED.items() for ending in ("", "s")}
    | {"feet": "ft", "sqkm": "km2", "sqmi": "mi2"}
)
# For a figure with no unit asked for: each unit, and the least value that it suits.
_SUITED = {"m": (("km", 1000),), "m2": (("km2", 100_000),), "s": (("day", 172_800), ("h", 7200), ("min", 120))}
# Where both are wanted: the smaller unit, and the value below which it takes over.
_SMALLER = {"mi": ("ft", 304.8), "mi2": ("acre", UNITS["mi2"].size)}
_IN_FULL = {
    "sq mi": ("square mile", "square miles"),
    "mi": ("mile", "miles"),
    "ft": ("foot", "feet"),
    "acres": ("acre", "acres"),
    "days": ("day", "days"),
    "weeks": ("week", "weeks"),
}


def number_text(number: float, *, grouped: bool = True) -> str:
    """Whole numbers in full; others to two decimals, or three significant digits if small."""
    comma = "," * grouped
    if number == round(number):
        return f"{number:{comma}.0f}"
    return f"{number:.3g}" if abs(number) < 1 else f"{number:{comma}.2f}".rstrip("0").rstrip(".")


def figure_text(value: Cell, base: str | None, wanted: Sequence[str] = ()) -> str:
    """A value in the first of the `wanted` units that fits it, or else in the metric one that suits its size."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if base == "%":
        return f"{number_text(round(value, 1) if 1 <= value <= 99 else value)}%"
    if base is None:
        return number_text(value, grouped=not (1000 <= value <= 2200 and value == round(value)))  # years have no comma
    if base == "per m2":
        area = _first_of(wanted, "m2") or "km2"
        return figure_text(value * UNITS[area].size, f"per {area}")
    if base not in _SUITED:
        return f"{number_text(round(value) if abs(value) >= 1000 else value)} {unit_symbol(base)}"
    suited = next((name for name, least in _SUITED[base] if abs(value) >= least), base)
    name = _first_of(wanted, base) or suited
    smaller, limit = _SMALLER.get(name, ("", 0))
    unit = UNITS[smaller if smaller in wanted and abs(value) < limit else name]
    if unit is UNITS["min"] and abs(value) < 60 and value % 30:
        unit = UNITS["s"]
    converted = round(value / unit.size, 1) if unit is UNITS["min"] and value % 15 else value / unit.size
    whole = abs(converted) >= 1000 or (unit.size <= 1 and abs(converted) >= 10)
    return f"{number_text(round(converted) if whole else converted)} {unit.symbol}"


def is_said_in(title: str, unit: str | None) -> bool:
    """Whether a heading such as "Parks per square mile" already gives the unit of its figures."""
    return bool(unit and unit.startswith("per ") and unit != "per m2" and " per " in title)


def spelled_out(figure: str) -> str:
    """The figure with its unit in full: "1.5 miles" for "1.5 mi". Metric symbols stay as they are."""
    found = re.fullmatch(rf"(\S+(?: per)?) ({'|'.join(_IN_FULL)})", figure)
    return f"{found[1]} {_IN_FULL[found[2]][found[1] != '1' and not found[1].endswith('per')]}" if found else figure


def _first_of(units: Sequence[str], base: str) -> str | None:
    return next((name for name in units if name in UNITS and UNITS[name].base == base), None)


def with_unit(title: str, unit: str | None) -> str:
    """A column's heading. "Parks per square mile" says its unit already."""
    is_said = not unit or f"({unit})" in title or (unit.startswith("per ") and unit != "per m2" and " per " in title)
    return title if is_said else f"{title} ({unit})"


def unit_symbol(unit: str) -> str:
    """A unit as a reader knows it: "per sq mi" for "per mi2"."""
    symbol = " ".join(UNITS[word].symbol if word in UNITS else word for word in unit.split())
    return symbol.removesuffix("s") if unit in ("per acre", "per day", "per week") else symbol
