"""What a literal means beside a column of another type."""

import re

import numpy as np
import pyarrow as pa

from mapchat.geo.numbers import parse_numbers
from mapchat.plan.functions import MONTHS, WEEKDAYS

_DATE = re.compile(r"\d{4}(-\d\d){0,2}([T ][\d:]+)?")
_PERIOD_NAMES = {"month_name": MONTHS, "weekday": WEEKDAYS}
_PERIOD_FORMS = {"quarter": r"\d{4}-Q[1-4]", "month": r"\d{4}-(0[1-9]|1[0-2])"}


def as_text(value: object) -> str:
    return (
        str(value).lower() if isinstance(value, bool) else f"{value:.15g}" if isinstance(value, float) else str(value)
    )


def as_number(value: object) -> float | None:
    number = value if isinstance(value, int | float) else float(parse_numbers(pa.array([str(value)]))[0])
    return None if np.isnan(float(number)) else float(number)


def as_span(value: object) -> tuple[float, float] | None:
    """The first and the last second of a year, month, day or time; None if the value is none of them."""
    if not _DATE.fullmatch(text := as_text(value)):
        return None
    try:
        start = np.datetime64(text)
    except ValueError:
        return None
    first, after = np.array([start, start + 1]).astype("datetime64[s]").astype(np.int64)
    return float(first), float(after - 1)


def as_period(value: object, period: str) -> str | None:
    """The value as that period's function writes it, or None if it is no such period."""
    text = as_text(value).strip()
    if period in _PERIOD_NAMES:
        return text.capitalize() if text.capitalize() in _PERIOD_NAMES[period] else None
    return text.upper() if re.fullmatch(_PERIOD_FORMS[period], text.upper()) else None
