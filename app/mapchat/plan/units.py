"""Units of length and area, and figures as text."""

from typing import NamedTuple

from mapchat.geo.column import Cell
from mapchat.plan.v1 import AREA, DISTANCE, LENGTH


class Unit(NamedTuple):
    base: str  # "m" or "m2"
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
}


def base_unit(field: str | None) -> str | None:
    return {AREA: "m2", LENGTH: "m", DISTANCE: "m"}.get(field or "")


def number_text(number: float, *, grouped: bool = True) -> str:
    """Whole numbers in full; others to two decimals, or three significant digits if small."""
    comma = "," * grouped
    if number == round(number):
        return f"{number:{comma}.0f}"
    return f"{number:.3g}" if abs(number) < 1 else f"{number:{comma}.2f}".rstrip("0").rstrip(".")


def figure_text(value: Cell, base: str | None, wanted: str | None = None) -> str:
    """A value in the asker's unit or, failing that, in the metric unit that suits its size."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if base == "%":
        return f"{number_text(round(value, 1) if 1 <= value <= 99 else value)}%"
    if base is None:
        return number_text(value, grouped=abs(value) >= 10_000 or not 1000 <= value <= 2200)  # years have no comma
    unit = UNITS.get(wanted or "")
    if unit is None or unit.base != base:
        large, threshold = {"m": ("km", 1000), "m2": ("km2", 100_000)}[base]
        unit = UNITS[large if value >= threshold else base]
    converted = value / unit.size
    whole = converted >= 1000 or (unit.size <= 1 and converted >= 10)
    return f"{number_text(round(converted) if whole else converted)} {unit.symbol}"
