"""Attribute conditions. A row with no usable value matches neither a condition nor its negation."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.errors import QueryError
from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.column import Column, as_mask
from mapchat.geo.text import fold
from mapchat.geo.values import LIST_SEPARATORS, parse_numbers
from mapchat.plan.v1 import COMPUTED_TITLES, Condition
from mapchat.project.fields import find_column
from mapchat.project.map_layer import MapLayer
from mapchat.query.fields import column_of, is_date, numbers_of

_TEXT_TESTS = {"contains": pc.match_substring, "starts_with": pc.starts_with, "ends_with": pc.ends_with}


class Verdict(NamedTuple):
    holds: Mask
    unknown: Mask


def judge(layer: MapLayer, rows: Ints, condition: Condition) -> Verdict:
    if condition.op == "missing":
        present = column_of(layer, condition.field, allow_empty=True).present[rows]
        return Verdict(present == condition.negate, np.zeros(len(rows), bool))
    if _is_about_text(layer, condition):
        texts = column_of(layer, condition.field)
        holds, known = texts.per_row(_matching_texts(texts, condition))[rows], texts.present[rows]
    else:
        numbers = numbers_of(layer, condition.field, rows)
        holds, known = _compared(numbers, condition, is_date(layer, condition.field)), ~np.isnan(numbers)
        column = find_column(layer, condition.field)
        if condition.op == "eq" and column is not None and column.type == "text" and column.dates is None:
            holds |= column.per_row(_matching_texts(column, condition))[rows]  # "4,5,6" among numbers
            known = column.present[rows]
    return Verdict((holds != condition.negate) & known, ~known)


def _is_about_text(layer: MapLayer, condition: Condition) -> bool:
    if condition.op in _TEXT_TESTS:
        return True
    if condition.op != "eq" or condition.field in COMPUTED_TITLES or is_date(layer, condition.field):
        return False
    return column_of(layer, condition.field).numbers is None or np.isnan(_number(condition.value))


def _matching_texts(column: Column, condition: Condition) -> Mask:
    value = condition.value
    wanted = fold(value if isinstance(value, str) else f"{value:.15g}")
    if condition.op in _TEXT_TESTS:
        return as_mask(_TEXT_TESTS[condition.op](column.folded, wanted))
    matches = as_mask(pc.equal(column.folded, wanted))
    if column.has_lists:
        item = rf"(^|{LIST_SEPARATORS}) ?\Q{wanted.replace(chr(92) + 'E', '')}\E ?($|{LIST_SEPARATORS})"
        matches |= as_mask(pc.match_substring_regex(column.folded, item))
    return matches


def _number(value: str | float | None) -> float:
    return float(parse_numbers(pa.array([value]))[0]) if isinstance(value, str) else float(value or 0)


def _span(value: str | float | None, *, dates: bool) -> tuple[float, float]:
    """The least and the greatest number that the value stands for: a year covers all its seconds."""
    if not dates:
        if np.isnan(number := _number(value)):
            raise QueryError(f"{value!r} is not a number.")
        return number, number
    text = value if isinstance(value, str) else f"{value:.15g}"
    try:
        if not re.fullmatch(r"\d{4}(-\d\d){0,2}([T ][\d:]+)?", text):
            raise ValueError
        start = np.datetime64(text)
    except ValueError as error:
        raise QueryError(f"{text!r} is not a date. Write it as YYYY, YYYY-MM or YYYY-MM-DD.") from error
    first, after = np.array([start, start + 1]).astype("datetime64[s]").astype(np.int64)
    return float(first), float(after - 1)


def _compared(numbers: Floats, condition: Condition, dates: bool) -> Mask:
    low, high = _span(condition.value, dates=dates)
    if condition.op == "between":
        other_low, other_high = _span(condition.upper, dates=dates)
        low, high = min(low, other_low), max(high, other_high)
    match condition.op:
        case "gt":
            return numbers > high
        case "ge":
            return numbers >= low
        case "lt":
            return numbers < low
        case "le":
            return numbers <= high
        case _:
            return (numbers >= low) & (numbers <= high)
