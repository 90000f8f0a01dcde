"""Cuts numbers into classes. A class is given by its upper bound, which belongs to it."""

import math
import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mapchat.geo.arrays import Floats

Breaks = Literal["quantiles", "equal", "natural", "manual"]

_MOST_FOR_NATURAL = 600  # distinct values; the search takes the square of this
_YEARS = (1000, 2200)


def upper_bounds(numbers: Floats, count: int, breaks: Breaks) -> list[float]:
    """At most `count` rising bounds for finite numbers. The last is the greatest number."""
    if breaks == "equal":
        bounds = np.linspace(numbers.min(), numbers.max(), count + 1)[1:]
    else:
        bounds = (_natural if breaks == "natural" else _quantiles)(np.sort(numbers), count)
    return list(np.unique(bounds).tolist())


def upper_bounds_about_zero(numbers: Floats, count: int, breaks: Breaks) -> list[float]:
    """As `upper_bounds`, for numbers of both signs: zero is one of the bounds."""
    low, high = float(numbers.min()), float(numbers.max())
    share = low / (low - high) if breaks == "equal" else float(np.mean(numbers <= 0))
    below = min(max(round(share * count), 1), count - 1)
    if breaks == "equal":
        step = max(-low / below, high / (count - below))
        return [*(step * n for n in range(1 - below, count - below) if low < step * n < high), high]
    negative = upper_bounds(numbers[numbers <= 0], below, breaks)
    return [*negative[:-1], 0.0, *upper_bounds(numbers[numbers > 0], count - len(negative), breaks)]


def _quantiles(ordered: Floats, count: int) -> Floats:
    """Where one value fills several classes, as 0 often does in counts, the rest share those that are left."""
    bounds = ordered[np.arange(1, count + 1) * (len(ordered) - 1) // count]
    if len(np.unique(bounds)) == count:
        return bounds
    found: list[float] = []
    for left in range(count, 0, -1):
        if not len(ordered):
            break
        bound = ordered[(len(ordered) - 1) // left]
        if left > 1 and ordered[0] < bound == ordered[-1]:
            bound = ordered[np.searchsorted(ordered, bound) - 1]
        found.append(bound)
        ordered = ordered[np.searchsorted(ordered, bound, "right") :]
    return np.array(found)


def _natural(ordered: Floats, count: int) -> Floats:
    """Fisher and Jenks's breaks: the least squared deviation within classes. Many values are first put in runs."""
    ends = np.append(np.flatnonzero(np.diff(ordered)) + 1, len(ordered))
    if len(ends) > _MOST_FOR_NATURAL:  # runs of equal counts keep the dense parts, and of equal widths the outliers
        half = _MOST_FOR_NATURAL // 2
        by_width = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], half), "right")
        ends = np.union1d(ends[np.linspace(0, len(ends) - 1, half).astype(int)], by_width)
    cuts = np.append(0, ends)
    scaled = (ordered - ordered.mean()) / (np.ptp(ordered) or 1)
    sums, squares = (np.append(0, np.cumsum(values))[cuts] for values in (scaled, scaled**2))
    sizes = cuts - cuts[:, None]
    deviations = squares - squares[:, None] - (sums - sums[:, None]) ** 2 / np.maximum(sizes, 1)
    deviations[sizes <= 0] = np.inf  # [i, j] is for one class from cut i to cut j
    least, starts = deviations[0], []
    for _ in range(min(count, len(ends)) - 1):
        totals = least[:, None] + deviations
        starts.append(totals.argmin(axis=0))
        least = totals.min(axis=0)
    chosen = [len(ends)]
    for start in reversed(starts):
        chosen.append(start[chosen[-1]])
    return np.asarray(ordered[cuts[chosen] - 1])


def range_labels(numbers: Floats, uppers: Sequence[float], unit: str | None, *, open_ended: bool = False) -> list[str]:
    """A label for each class. Years and small counts get ranges that do not overlap: "0", "1 – 4", "5 – 9".

    If `open_ended`, the first is "Up to" its bound, and an infinite bound gives "Over" the one before.
    """
    low = float(numbers.min())
    is_whole = bool((numbers == np.floor(numbers)).all())
    is_years = is_whole and not unit and _YEARS[0] <= low and numbers.max() <= _YEARS[1]
    steps_by_one = is_years or (is_whole and all(abs(upper) < 1000 or math.isinf(upper) for upper in uppers))
    edges = {edge for edge in (low, *uppers) if math.isfinite(edge)}
    least = 6 if open_ended else 3  # a bound that was typed is shown as typed
    digits = next((n for n in range(least, 12) if len({_rounded(edge, n) for edge in edges}) == len(edges)), 12)

    def text(number: float) -> str:
        return f"{number:.0f}" if is_years else _rounded(number, digits)

    labels: list[str] = []
    for before, upper in zip([None, *uppers], uppers, strict=False):
        start = low if before is None else math.floor(before) + 1 if steps_by_one else before
        if len(labels) == 1 and before == low and not steps_by_one and numbers.max() > low:  # it had its own class
            start = min(float(numbers[numbers > low].min()), upper)
        if before is not None and math.isinf(upper):
            label = f"Over {text(before)}"
        elif before is None and open_ended:
            label = f"Up to {text(upper)}"
        else:
            end = math.floor(upper) if is_whole else upper
            if start > end:  # no whole number lies in it
                start, end = before or 0, upper
            label = text(end) if start == end else f"{text(start)} {'to' if low < 0 else '–'} {text(end)}"
        labels.append(label + _suffix(unit))
    return labels


def number_label(number: float, unit: str | None) -> str:
    return _rounded(number, 3) + _suffix(unit)


def _rounded(number: float, digits: int) -> str:
    """The number as text, to so many significant digits but with all of its whole part."""
    if number and not 1e-6 <= abs(number) < 1e15:
        return f"{number:.{digits}g}".replace("-", "−")
    decimals = max(digits - 1 - math.floor(math.log10(abs(number))), 0) if number else 0
    text = f"{number + 0.0:,.{decimals}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if decimals else text


def _suffix(unit: str | None) -> str:
    return unit or "" if unit in (None, "", "%") else " " + re.sub(r"(?<=[a-z])2\b", "²", str(unit))
