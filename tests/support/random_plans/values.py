"""What single values mean, and the operators, functions and statistics over them. None is null."""

import math
import operator
import re
import statistics
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise

import numpy as np
import pandas as pd

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)


class TooCloseError(Exception):
    """The answer hangs on rounding, so no one answer is right."""


class RefusedError(Exception):
    """The rules say that the plan is to be refused."""


class Moment(float):
    """A date in a layer, as seconds since 1970."""


class Rough(float):
    """A number that is only known to within `error`."""

    def __new__(cls, value, error):
        number = super().__new__(cls, value)
        number.error = error
        return number


@dataclass(frozen=True, order=True)
class Period:
    ordinal: int  # one apart, in time order
    name: str
    shown: object


def seconds(moment):
    return (moment - _EPOCH).total_seconds()


def period(name, value):
    at = _EPOCH + timedelta(seconds=math.floor(value))
    quarter = (at.month + 2) // 3
    ordinal, shown = {
        "year": (at.year, at.year),
        "quarter": (4 * at.year + quarter, f"{at.year}-Q{quarter}"),
        "month": (12 * at.year + at.month, f"{at:%Y-%m}"),
        "day": ((at - _EPOCH).days, f"{at:%Y-%m-%d}"),
        "month_name": (at.month, f"{at:%B}"),
        "weekday": (at.weekday(), f"{at:%A}"),
        "hour": (at.hour, at.hour),
    }[name]
    return Period(ordinal, name, shown)


def folded(value):
    """Text without case or accents."""
    if not isinstance(value, str):
        return value
    return " ".join(unicodedata.normalize("NFKD", value).encode("ascii", "ignore").decode().lower().split())


def join_key(value):
    return None if value is None else re.sub(r"^0+(?=\d)", "", folded(_text(value)))


def comparable(values):
    """The values as they are sorted and grouped."""
    for low, high in pairwise(sorted(value for value in values if isinstance(value, float))):
        gap = error_of(low) + error_of(high)
        is_tie = low is high or (low == high and gap <= 1e-11 * abs(low))
        if high - low <= gap and not is_tie:
            raise TooCloseError
    return [folded(value) for value in values]


def error_of(value):
    return getattr(value, "error", 0)


def carried(function, *values):
    """The function's result, with the error that those of the values give it."""
    result, error = _finite(function, values), 0
    for at, value in enumerate(values):
        if error_of(value):
            ends = [_finite(function, (*values[:at], value + way * value.error, *values[at + 1 :])) for way in (-1, 1)]
            if all(isinstance(each, float) for each in (result, *ends)):
                error += max(abs(end - result) for end in ends)
            elif ends != [result, result]:
                raise TooCloseError
    if not isinstance(result, float):
        return result
    if not (result * 1024).is_integer() or abs(result) > 2**40:
        error += 1e-12 * abs(result)
    return Rough(result, error) if error else float(result)


def _finite(function, values):
    try:
        result = function(*values)
    except (ArithmeticError, ValueError):
        return None
    return None if isinstance(result, float) and not math.isfinite(result) else result


def _text(value):
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(value)
    return str(value.shown) if isinstance(value, Period) else str(value).lower() if isinstance(value, bool) else value


def _number(value):
    return float(value.shown) if isinstance(value, Period) else value


def _plus(value, amount):
    if isinstance(value, Period) and value.name == "day":
        return period("day", value.ordinal * DAY + amount)
    return _number(value) + amount


def _span(value, beside):
    """The least and the most that a value stands for. A year, a month or a day stands for all of its seconds."""
    if isinstance(value, Period):
        return (value.ordinal * DAY, value.ordinal * DAY + DAY - 1) if value.name == "day" else (value.ordinal,) * 2
    if isinstance(value, str) and isinstance(beside, Period) and beside.name != "day":
        days = (period(beside.name, seconds(datetime(2023, 1, 1)) + day * DAY) for day in range(731))
        return (next(each.ordinal for each in days if folded(each.shown) == folded(value)),) * 2
    if isinstance(value, str):
        whole = pd.Period(value)
        return seconds(whole.start_time), math.floor(seconds(whole.end_time.floor("s")))
    return value, value


def _below(a, b):
    return _span(a, b)[1] < _span(b, a)[0]


def _equal(a, b):
    if isinstance(a, str) and isinstance(b, str):
        return folded(b) in (folded(a), *folded(a).split(";"))
    return not _below(a, b) and not _below(b, a)


def _part(text, separator, number):
    parts = text.split(separator)
    return (parts[int(number) - 1].strip() or None) if number <= len(parts) else None


def _rounded(number, digits=0.0):
    return float(Decimal(repr(float(number))).scaleb(int(digits)).quantize(1, ROUND_HALF_UP).scaleb(-int(digits)))


# Each gives null if any argument is null.
_STRICT = {
    "+": _plus,
    "-": lambda a, b: _plus(a, -b),
    "*": operator.mul,
    "/": operator.truediv,
    "negative": operator.neg,
    "not": operator.not_,
    "=": _equal,
    "!=": lambda a, b: not _equal(a, b),
    "<": _below,
    ">": lambda a, b: _below(b, a),
    "<=": lambda a, b: not _below(b, a),
    ">=": lambda a, b: not _below(a, b),
    "contains": lambda a, b: folded(b) in folded(a),
    "starts with": lambda a, b: folded(a).startswith(folded(b)),
    "ends with": lambda a, b: folded(a).endswith(folded(b)),
    "percent": lambda part, whole: 100 * part / whole,
    "percent_change": lambda earlier, later: 100 * (later - earlier) / abs(earlier),
    "round": _rounded,
    "floor": lambda x: float(math.floor(x)),
    "ceil": lambda x: float(math.ceil(x)),
    "abs": abs,
    "sqrt": math.sqrt,
    "ln": math.log,
    "power": math.pow,
    "mod": math.fmod,
    "concat": lambda *parts: "".join(map(_text, parts)),
    "upper": str.upper,
    "lower": str.lower,
    "left": lambda text, count: text[: int(count)],
    "right": lambda text, count: text[-int(count) :],
    "split_part": _part,
    "characters": lambda text: float(len(text)),
    "text": _text,
    "number": float,
    "date": lambda value: _span(value, None)[0],
}
PERIODS = ("year", "quarter", "month", "day", "month_name", "weekday", "hour")


def applied(function, *values):
    """An operator or a function of one row's values."""
    known = [value for value in values if value is not None]
    match function:
        case "and" | "or":
            deciding = function == "or"
            return deciding if deciding in known else None if len(known) < len(values) else not deciding
        case "between":
            return applied("and", applied(">=", *values[:2]), applied("<=", values[0], values[2]))
        case "in":
            return applied("or", *(applied("=", values[0], option) for option in values[1:]))
        case "is null":
            return not known
        case "if":
            return None if values[0] is None else (*values, None)[1 if values[0] else 2]
        case "coalesce":
            return next(iter(known), None)
        case "least" | "greatest":
            return statistic("min" if function == "least" else "max", values)
    if len(known) < len(values):
        return None
    return carried((lambda value: period(function, value)) if function in PERIODS else _STRICT[function], *values)


def statistic(function, values, rank=50):
    """Nulls stay out. The total of no rows is 0, but that of rows with no value is not known."""
    known = [value for value in values if value is not None]
    if function == "count":
        return float(sum(value is not False for value in known))
    if function == "count_distinct":
        return float(len(set(comparable(known))))
    if not known:
        return 0.0 if function == "sum" and not len(values) else None
    if function in ("min", "max"):
        best = min(known) if function == "min" else max(known)
        rivals = [value for value in known if abs(value - best) <= error_of(value) + error_of(best)]
        return max(rivals, key=error_of) if len(rivals) == 1 else _within(best, 2 * max(map(error_of, rivals)))
    error, size = max(map(error_of, known)), max(map(abs, known))
    if function == "sum":
        return carried(float, _within(math.fsum(known), sum(map(error_of, known))))
    if function == "stddev":
        return Rough(statistics.stdev(map(float, known)), 2 * error + 1e-9 * size + 1e-12) if len(known) > 1 else None
    if function == "mean":
        return carried(float, _within(statistics.fmean(known), error))
    return _within(float(np.percentile(known, rank)), error + 1e-10 * size * (rank != 50))


def _within(value, error):
    return Rough(value, error) if error else float(value)
