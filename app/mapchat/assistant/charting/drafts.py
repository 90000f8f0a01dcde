"""Bars and histograms from figures, in the unit that the answer's words use."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mapchat.conversation.chart import ChartData, Series
from mapchat.engine.columns import ResultColumn
from mapchat.engine.result import Result
from mapchat.geo.arrays import Floats, Ints
from mapchat.plan import nodes as n
from mapchat.plan.functions import spans_rows
from mapchat.plan.nouns import plural_noun
from mapchat.plan.subject import before_summary, summaries
from mapchat.plan.units import UNITS, figure_text, number_text, unit_symbol
from mapchat.project.features import FeatureSet

MOST_BARS = 15
FEWEST_FOR_HISTOGRAM = 12
_MOST_BINS = 20
FeaturesOf = Callable[[Ints], FeatureSet]  # from positions among the figures


@dataclass(frozen=True)
class Draft:
    data: ChartData
    features: Callable[[int, int], FeatureSet]  # behind a bar, from its series and its place. It may run the plan


def in_shown_unit(values: Floats, base: str | None, wanted: Sequence[str]) -> tuple[Floats, str]:
    """All in the unit that suits the largest, and that unit's symbol."""
    largest = figure_text(float(np.nanmax(np.abs(values), initial=0)), base, wanted)
    for unit in UNITS.values():
        if unit.base == base and largest.endswith(f" {unit.symbol}"):
            return values / unit.size, unit.symbol
    if base == "per m2":
        area = next((name for name in wanted if name in UNITS and UNITS[name].base == "m2"), "km2")
        return values * UNITS[area].size, unit_symbol(f"per {area}")
    return values, unit_symbol(base or "")


def series(values: Floats, name: str = "") -> Series:
    return Series(name=name, values=[value if math.isfinite(value) else None for value in values.tolist()])


def heading(text: str) -> str:
    return text if "_" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def subject(result: Result) -> str:
    """What is counted."""
    layers = before_summary(result.plan).schema.layers
    return plural_noun(layers[0]) if len(layers) == 1 and len(summaries(result.plan)) < 2 else "count"


def series_name(figure: ResultColumn) -> str:
    """The value that its condition picks, as "2024" for `count(where year(opened) = 2024)`, or else its own name."""
    match figure.value:
        case n.Call(where=n.Call("=", (_, n.Literal(str() | int() | float() as value)))) if not isinstance(value, bool):
            return value if isinstance(value, str) else number_text(value, grouped=False)
    return figure.title


def comparable(figures: Sequence[ResultColumn]) -> list[ResultColumn]:
    """Two or more that are one statistic under different conditions, as the counts of two years are; or none."""
    calls = [(each, each.value) for each in figures if isinstance(each.value, n.Call) and spans_rows(each.value)]
    first = next((call for _, call in calls if call.where), None)
    alike = [
        each for each, call in calls if first and call.where and (call.function, call.arguments) == _statistic(first)
    ]
    return alike if len(alike) > 1 else []


def _statistic(call: n.Call) -> tuple[str, tuple[n.Expression, ...]]:
    return call.function, call.arguments


def first_of(count: int, word: str = "first") -> str:
    return f"The {word} {MOST_BARS} of {count:,}." if count > MOST_BARS else ""


def histogram(values: Floats, title: str, base: str | None, result: Result, features_of: FeaturesOf) -> Draft | None:
    """Bins with round edges. A long tail goes in one open bin, so that it does not squeeze the rest into another."""
    shown, unit = in_shown_unit(values, base, result.units)
    known = shown[np.isfinite(shown)]
    if len(known) < FEWEST_FOR_HISTOGRAM or not 1e-9 * np.abs(known).max() < known.max() - known.min() < 1e18:
        return None
    low, high = float(known.min()), float(known.max())
    near, far = map(float, np.quantile(known, [0.02, 0.98]))
    if far - near > 1e-9 * max(abs(low), abs(high)):
        low, high = (near if near - low > far - near else low), (far if high - far > far - near else high)
    is_whole = bool(np.all(known == np.floor(known)))
    width = _round_step((high - low) / min(_MOST_BINS, 2 * math.sqrt(len(known))), 1 if is_whole else 0)
    numbers = np.floor(np.round(shown / width, 9))
    first, last = (math.floor(round(end / width, 9)) for end in (low, high))
    bins = np.clip(numbers, first, last) - first
    is_years = is_whole and not unit and 1000 <= low <= high <= 2200

    def text(number: float) -> str:
        return f"{number:,.10g}" if width < 1 else number_text(number, grouped=not is_years)

    suffix, starts = unit if unit in ("", "%") else f" {unit}", [at * width for at in range(first, last + 1)]
    ends = [f" to {text(start + width - is_whole)}" * (not is_whole or width > 1) for start in starts]
    labels = [f"{text(start)}{end}{suffix}" for start, end in zip(starts, ends, strict=True)]
    ticks = [text(start) for start in starts]
    if np.nanmax(numbers) > last:
        labels[-1], ticks[-1] = f"{ticks[-1]}{suffix} or more", f"{ticks[-1]}+"
    if np.nanmin(numbers) < first:
        labels[0], ticks[0] = f"Under {text(starts[0] + width)}{suffix}", ""
    counts = np.bincount(bins[np.isfinite(bins)].astype(np.int64), minlength=len(starts)).astype(float)
    data = ChartData(
        kind="columns" if is_whole and width == 1 else "histogram",
        title=f"{heading(subject(result))} by {title}{f' ({unit})' * bool(unit)}",
        labels=labels,
        ticks=ticks,
        series=[series(counts)],
    )
    return Draft(data, lambda _, place: features_of(np.flatnonzero(bins == place)))


def _round_step(least: float, floor: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return max(floor, next(step * power for step in (1, 2, 5, 10) if step * power >= least))
