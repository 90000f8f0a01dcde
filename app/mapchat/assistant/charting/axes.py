"""Puts periods and whole numbers in order along an axis, with those that have no row."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from mapchat.geo.column import Cell
from mapchat.geo.text import name_words
from mapchat.plan.functions import MONTHS, WEEKDAYS

MOST_PLACES = 4000  # about eleven years of days
_SHORT_MONTHS = tuple(month[:3] for month in MONTHS)
_QUARTERS = ("Q1", "Q2", "Q3", "Q4")
_CYCLES = (MONTHS, _SHORT_MONTHS, WEEKDAYS, tuple(day[:3] for day in WEEKDAYS), _QUARTERS)
_YEAR_WORDS = {"year", "yr", "fy"}


@dataclass(frozen=True)
class Axis:
    labels: list[str]
    places: list[int]  # of each key among the labels
    ticks: list[str] = field(default_factory=list)
    eras: list[str] = field(default_factory=list)
    is_years: bool = False


def time_axis(keys: Sequence[Cell], title: str, period: str = "", *, within_year: bool = False) -> Axis | None:
    """None unless the keys are periods: made by the function `period`, or a field's values that look like them.

    `within_year` lays the months or quarters of several years over each other.
    """
    words = {*name_words(title), period}
    whole = [int(key) for key in keys if isinstance(key, int | float) and key == int(key)]
    if len(whole) == len(keys):
        low, high = min(whole), max(whole)
        if words & _YEAR_WORDS and 1 <= low <= high < low + MOST_PLACES and (period or low >= 1000):
            return Axis([str(year) for year in range(low, high + 1)], [year - low for year in whole], is_years=True)
        if "hour" in words and 0 <= low <= high <= 23:
            return Axis([f"{hour:02}:00" for hour in range(24)], whole, [str(hour) for hour in range(24)])
        if "month" in words and 1 <= low <= high <= 12:
            return Axis([*MONTHS], [month - 1 for month in whole], [*_SHORT_MONTHS])
        return None
    texts = [str(key) for key in keys]
    for cycle in _CYCLES:
        if all(text.title() in cycle for text in texts):
            return Axis([*cycle], [cycle.index(text.title()) for text in texts], [name[:3] for name in cycle])
    if all(re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", text) for text in texts):
        return _parts_of_years([int(text[:4]) * 12 + int(text[5:]) - 1 for text in texts], MONTHS, within_year)
    if all(re.fullmatch(r"\d{4}-Q[1-4]", text) for text in texts):
        return _parts_of_years([int(text[:4]) * 4 + int(text[6:]) - 1 for text in texts], _QUARTERS, within_year)
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d", text) for text in texts):
        with suppress(ValueError):
            return _days([date.fromisoformat(text).toordinal() for text in texts])
    if all(re.fullmatch(r"\d{4}", text) for text in texts):
        return time_axis([int(text) for text in texts], title)
    return None


def _parts_of_years(numbers: list[int], names: Sequence[str], within_year: bool) -> Axis | None:
    if within_year:
        return Axis([*names], [number % len(names) for number in numbers], [name[:3] for name in names])
    low, high = min(numbers), max(numbers)
    if high - low >= MOST_PLACES:
        return None
    parts = [divmod(number, len(names)) for number in range(low, high + 1)]
    return Axis(
        [f"{names[part]} {year}" for year, part in parts],
        [number - low for number in numbers],
        [names[part][:3] for _, part in parts],
        [str(year) for year, _ in parts],
    )


def _days(ordinals: list[int]) -> Axis | None:
    low, high = min(ordinals), max(ordinals)
    if high - low >= MOST_PLACES:
        return None
    days = [date.fromordinal(ordinal) for ordinal in range(low, high + 1)]
    return Axis(
        [day.isoformat() for day in days],
        [ordinal - low for ordinal in ordinals],
        [str(day.day) for day in days],
        [f"{_SHORT_MONTHS[day.month - 1]} {day.year}" for day in days],
    )
