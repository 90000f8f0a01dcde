"""Reads numbers, dates and "no data" out of text."""

import re
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapchat.geo.arrays import Floats
from mapchat.progress import in_batches

Dates = NDArray[np.datetime64]

NO_DATA_TEXTS = (
    *("", "-", "--", "?", "n/a", "n.a.", "#n/a", "nan", "null", "<null>"),
    *("not available", "not applicable", "no data", "nodata"),
)
NO_DATA_NUMBERS = (*(1 - 10**digits for digits in range(2, 10)), -888, -8888, -666666666, -888888888)
LIST_SEPARATORS = "[,;|]"
YES_TEXTS = frozenset({"y", "yes", "true", "t", "1"})
NO_TEXTS = frozenset({"n", "no", "false", "f", "0"})

_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$"
_GROUPED_NUMBER = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[t ](\d\d?):(\d\d)(?::(\d\d))?.*)?")
_LOCAL_DATE = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4})(?: (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?")
_DATES_AT_ONCE = 5000
_WORDED_DATES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")


def parse_numbers(texts: pa.Array) -> Floats:
    """Each text as a number, or NaN. Reads 1,234.5, $12 and 40%."""
    texts = pc.utf8_trim(texts, " $€£%\u00a0")
    grouped = pc.match_substring_regex(texts, _GROUPED_NUMBER)
    if pc.any(grouped).as_py():
        texts = pc.if_else(grouped, pc.replace_substring(texts, ",", ""), texts)
    numbers = pc.if_else(pc.match_substring_regex(texts, _PLAIN_NUMBER), pc.utf8_ltrim(texts, "+"), None)
    return np.array(pc.cast(numbers, pa.float64()).to_numpy(zero_copy_only=False))


def without_no_data_codes(numbers: Floats) -> Floats:
    """With NaN for infinities, and for codes such as -999 where no other value is negative."""
    negative = numbers < 0
    unusable = np.isinf(numbers)
    if negative.any() and np.isin(numbers[negative], NO_DATA_NUMBERS).all():
        unusable |= negative
    return np.where(unusable, np.nan, numbers) if unusable.any() else numbers


def parse_dates(texts: list[str]) -> Dates:
    """Each folded text as a date, or NaT. 01/02/2024 is read only if another value shows which is the day."""
    local = [
        match
        for batch in in_batches(len(texts), _DATES_AT_ONCE)
        for text in texts[batch]
        if (match := _LOCAL_DATE.fullmatch(text))
    ]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in local)
    month_first = any(int(match[3]) > 12 for match in local)
    order = day_first if day_first != month_first else None
    dates = np.empty(len(texts), "datetime64[s]")
    for batch in in_batches(len(texts), _DATES_AT_ONCE):
        dates[batch] = pa.array([_date(text, order) for text in texts[batch]], pa.timestamp("s")).to_numpy(False)
    return dates


def looks_like_date(text: str) -> bool:
    return bool(_LOCAL_DATE.fullmatch(text) or _date(text, None))


def _date(text: str, day_first: bool | None) -> datetime | None:
    try:
        if match := _ISO_DATE.fullmatch(text):
            year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
            return datetime(year, month, day, hour, minute, second)
        if (match := _LOCAL_DATE.fullmatch(text)) and day_first is not None:
            first, other, year, hour, minute, second = (int(match[i] or 0) for i in (1, 3, 4, 5, 6, 7))
            hour = hour % 12 + (12 if match[8] == "pm" else 0) if match[8] else hour
            day, month = (first, other) if day_first else (other, first)
            return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    for pattern in _WORDED_DATES if text[-4:].isdigit() else ():
        try:
            return datetime.strptime(text, pattern)
        except ValueError:
            continue
    return None


def date_text(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")


def plain_number(number: float) -> int | float | None:
    """As JSON should show it: whole numbers without decimals, and without the noise of summing floats."""
    if not np.isfinite(number):
        return None
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(f"{number:.12g}")
