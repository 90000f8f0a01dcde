"""Reads dates and times out of text and numbers. A time keeps its own clock, whatever its offset."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.text import fold_all, matching, name_words
from mapchat.progress import in_batches

Dates = NDArray[np.datetime64]
DateOrder = Literal["dmy", "mdy", "ymd"]

NO_DATE = np.datetime64("NaT", "s")
ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?(Z|[+-]\d\d(:?\d\d)?)?$"
YEARS_AHEAD = 15  # a two-digit year further ahead than this is in the last century

_MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:]\d+)?)?)? ?(?P<half>[ap]\.?m\.?)?"
_ZONE = r"(?: ?(?:[a-z]{1,5})?(?:[+-]\d\d?(?::?\d\d)?)?(?: [a-z]{3,4}| ?[(\[].*[)\]])?)"
_TIME = rf"(?:(?:t|,? (?:at |- )?|[:_]){_CLOCK}{_ZONE}|z|[+-]\d\d:\d\d| utc| gmt)?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,10})\.?", r"(?P<year>\d{4}|\d\d)"
_IN_EITHER_ORDER = rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)[-/.] ?{_YEAR}{_TIME}"
_FORMS = (
    rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?{_TIME}",
    _IN_EITHER_ORDER,
    rf"{_DAY}[- /]?(?:of |de )?{_MONTH},?[- /]?(?:de )?{_YEAR}{_TIME}",
    rf"{_MONTH}[- /]{_DAY}(?:, ?|[- /]){_YEAR}{_TIME}",
    rf"(?P<year>\d{{4}})[- /]{_MONTH}[- /]{_DAY}{_TIME}",
    rf"{_MONTH} {_DAY} {_CLOCK}{_ZONE} (?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d)[t ]{_CLOCK}{_ZONE}",
)
_MONTH_AND_YEAR = r"(?P<month>[a-z]{3,10})\.?,?[- /]'?(?:\d{4}|\d\d)"
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_TEXTS_AT_ONCE = 50_000
_DAY_SECONDS = 86_400
_DATE_WORD = re.compile(r"(?!.*(update|date|candidate)s$)(\w*(?<!up|di|an|li)date|date\w*|dt|dob|\w*datum|fecha|pvm)")
_TIME_WORD = re.compile(r"\w*time(stamp)?|ts|epoch|unix|utc|when|day|at|on|start|end|since|until|seen|\w{3,}ed|update")
_EVENT = re.compile(
    r"(last_)?(creat|updat|modifi|edit|open|clos|issu|receiv|report|install|inspect|complet|submitt|fil|approv)ed(_on|_at)?"
    r"|\w+ed_(on|at)|timestamp"
)
_NOT_A_TIME = re.compile(r"\w*id|no|nr|num(ber)?|code|key|ref|phone|tel|count|total|sum|amount|days|ms|elapsed|speed")


def names_a_date(name: str) -> bool:
    words = name_words(name)
    return any(map(_DATE_WORD.fullmatch, words)) and words[-2:] != ["to", "date"]


def names_a_time(name: str) -> bool:
    """More loosely: `updated`, `created_at` and `time` do, and `updated_count` does not."""
    words = name_words(name)
    return names_a_date(name) or (any(map(_TIME_WORD.fullmatch, words)) and not any(map(_NOT_A_TIME.fullmatch, words)))


@dataclass(frozen=True, eq=False)
class WrittenDates:
    """Some texts, each split into the parts of a date and a time."""

    texts: pa.Array

    @cached_property
    def _parts(self) -> dict[str, Ints]:
        batches = [_split(self.texts[part]) for part in in_batches(len(self.texts), _TEXTS_AT_ONCE)] or [
            _split(self.texts)
        ]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    @property
    def shaped(self) -> Mask:
        """Which have the shape of a date."""
        return self._parts["month"] >= 0

    @property
    def in_either_order(self) -> Mask:
        """Which are three numbers that do not start with a whole year."""
        return self._parts["mark"] > 0

    @property
    def short_years(self) -> Mask:
        return self._parts["short_year"] > 0

    @property
    def could_be_codes(self) -> bool:
        """Whether all that look like dates could as well be codes, as 12-03-04 and 1.2.10 could."""
        is_bare = self.short_years & np.isin(self._parts["mark"], list(b"-.")) & (self._parts["hour"] < 0)
        return bool(is_bare[self.shaped].all())

    @cached_property
    def orders(self) -> list[DateOrder]:
        """The orders of day, month and year that fit all the dates. It is empty for a column that mixes them."""
        valid = {order: ~np.isnat(self.values(order)) for order in get_args(DateOrder)}
        usual = valid["dmy"] | valid["mdy"]
        fitting: list[DateOrder] = [order for order in ("dmy", "mdy") if (valid[order] == usual).all()]
        if valid["ymd"].sum() > usual.sum():
            return ["ymd"]
        with_points = (self._parts["mark"][self.in_either_order] == ord(".")).all()
        return ["dmy"] if with_points and "dmy" in fitting else fitting

    def values(self, order: DateOrder | None) -> Dates:
        """NaT for a text that is no date. With no `order`, so is one that needs it."""
        year, month, day, hour, minute, second = (self._parts[name] for name in _PARTS)
        either = self.in_either_order
        if order == "mdy":
            day, month = np.where(either, month, day), np.where(either, day, month)
        elif order == "ymd":
            day, year = np.where(either, year, day), np.where(either, day, year)
        elif order is None:
            month = np.where(either, -1, month)
        latest = date.today().year + YEARS_AHEAD
        year = np.where(self.short_years, latest - (latest - year) % 100, year)
        return _composed(year, month, day, *(np.maximum(part, 0) for part in (hour, minute, second)))

    def name_months(self) -> Mask:
        """Which are a month and a year, as in Mar 2024 or 03/2024."""
        folded = fold_all(self.texts)
        named = pc.struct_field(pc.extract_regex(folded, f"^{_MONTH_AND_YEAR}$"), "month").fill_null("")
        return (_month_numbers(named) > 0) | matching(folded, r"^(0?[1-9]|1[0-2])[/.](19|20)\d\d$")


def _split(texts: pa.Array) -> dict[str, Ints]:
    """Each part as a number, or -1."""
    folded = fold_all(texts)
    parts: dict[str, Ints] = {name: np.full(len(texts), -1, np.int32) for name in (*_PARTS, "mark", "short_year")}
    left = np.flatnonzero(matching(folded, r"\d\D+\d"))  # each form has two runs of digits, and is slow to compile
    for form in _FORMS:
        if not len(left):
            break
        found = pc.extract_regex(folded.take(left), f"^{_WEEKDAY}{form}$")
        matched = np.asarray(found.is_valid())
        if not matched.any():
            continue
        found, rows, left = found.filter(matched), left[matched], left[~matched]
        for name in _PARTS:
            parts[name][rows] = (_month_numbers if name == "month" else _whole)(found.field(name))
        parts["short_year"][rows] = np.asarray(pc.utf8_length(found.field("year"))) == 2
        if form is _IN_EITHER_ORDER:
            parts["mark"][rows] = np.array(found.field("mark").to_pylist(), "S1").view(np.uint8)
        hour = parts["hour"][rows]
        am, pm = (np.asarray(pc.starts_with(found.field("half"), half)) for half in "ap")
        parts["hour"][rows] = np.where(pm & (hour < 12), hour + 12, np.where(am & (hour == 12), 0, hour))
    return parts


def _whole(digits: pa.Array) -> Ints:
    return np.asarray(pc.if_else(pc.utf8_is_decimal(digits), digits, "-1").cast(pa.int32()))


def _month_numbers(months: pa.Array) -> Ints:
    coded = months.dictionary_encode()
    numbers = [int(word) if word.isdigit() else _month_named(word) for word in coded.dictionary.to_pylist()]
    return np.asarray(pa.array(numbers, pa.int32()).take(coded.indices))


def _month_named(word: str) -> int:
    found = {n for n, names in enumerate(_MONTHS, 1) for name in names.split() if word and name.startswith(word)}
    return found.pop() if len(found) == 1 else -1


def _composed(year: Ints, month: Ints, day: Ints, hour: Ints, minute: Ints, second: Ints) -> Dates:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    seconds = hour * 3600 + minute * 60 + second
    valid &= (seconds <= _DAY_SECONDS) & (minute < 60) & (second <= 60)
    return np.where(valid, days.astype("datetime64[s]") + seconds.astype("timedelta64[s]"), NO_DATE)


class DateCoding(NamedTuple):
    """One way of writing a date as a number."""

    name: str
    low: float
    high: float
    digits: int = 0  # of one that spells the date out
    origin: str = "1970-01-01"
    seconds: float = 1  # in one unit

    def dates(self, numbers: Floats) -> Dates:
        """NaT for a number that is out of range. Zero stands for no date."""
        fits = (numbers >= self.low) & (numbers <= self.high) & (numbers != 0)
        known = np.where(fits, numbers, 0)
        if not self.digits:
            seconds = np.floor(known * self.seconds + 1e-3).astype("timedelta64[s]")
            return np.where(fits, np.datetime64(self.origin, "s") + seconds, NO_DATE)
        padded = known.astype(np.int64) * 10 ** (14 - self.digits) + 10**6 * (self.digits == 6)
        parts = [padded // 10**10, *(padded // 10**power % 100 for power in (8, 6, 4, 2, 0))]
        return np.where(fits & (known % 1 == 0), _composed(*parts), NO_DATE)


YEAR_MONTH_DAY = DateCoding("year, month and day", 1800_01_01, 2100_12_31, digits=8)
YEAR_MONTH = DateCoding("years and months, each taken as its first day", 1900_01, 2100_12, digits=6)
SERIAL_DAYS = DateCoding("a spreadsheet's day numbers", 367, 73_415, origin="1899-12-30", seconds=_DAY_SECONDS)
EPOCH_SECONDS = DateCoding("seconds since 1970, in UTC", -2.3e9, 4.2e9)
EPOCH_MILLISECONDS = DateCoding("milliseconds since 1970, in UTC", -7e12, 4.2e12, seconds=1e-3)
_SPELLED = (YEAR_MONTH_DAY, DateCoding("year, month, day and time", 1800e10, 2101e10, digits=14))
_FINE_EPOCHS = (
    EPOCH_MILLISECONDS,
    DateCoding("microseconds since 1970, in UTC", -7e15, 4.2e15, seconds=1e-6),
    DateCoding("nanoseconds since 1970, in UTC", -7e18, 4.2e18, seconds=1e-9),
)
_FEWEST_TELLING = 4  # distinct values that show a coding with no help from the field's name


def date_coding(name: str, numbers: Floats, *, is_date: bool = False) -> DateCoding | None:
    """How a field of numbers writes dates, if it does. `is_date` says that it is known to."""
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
    if not len(numbers) or np.abs(numbers).max() < SERIAL_DAYS.low:
        return None
    words, middle = name_words(name), np.median(np.abs(numbers))
    if not is_date and words and _NOT_A_TIME.fullmatch(words[-1]):
        return None
    dated = is_date or names_a_date(name)
    timed, tells = dated or names_a_time(name), len(np.unique(numbers)) >= _FEWEST_TELLING

    def fits(coding: DateCoding) -> bool:
        return bool(np.mean(~np.isnat(coding.dates(numbers))) >= (0.9 if dated else 1))

    def is_recent(coding: DateCoding) -> bool:
        years = coding.dates(numbers).astype("datetime64[Y]").astype(np.int64) + 1970
        return fits(coding) and bool(years.min() >= 1990 and years.max() <= date.today().year + YEARS_AHEAD)

    candidates = [
        *((coding, timed or tells) for coding in _SPELLED),
        (YEAR_MONTH, dated or bool({"month", "yyyymm", "yearmonth"} & set(words))),
        (
            SERIAL_DAYS,
            is_date or (dated and middle > 10_000) or (_EVENT.fullmatch("_".join(words)) and is_recent(SERIAL_DAYS)),
        ),
        (EPOCH_SECONDS, (dated and middle > 1e8) or (timed and is_recent(EPOCH_SECONDS))),
        *((coding, timed and middle * coding.seconds > 3e7) for coding in _FINE_EPOCHS),
        (EPOCH_MILLISECONDS, tells and middle > 9e11 and is_recent(EPOCH_MILLISECONDS)),
    ]
    return next((coding for coding, is_likely in candidates if is_likely and fits(coding)), None)
