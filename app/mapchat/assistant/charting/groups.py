"""The chart of a table of groups: columns along time, or bars, with a series for each value of a second key."""

from dataclasses import dataclass, replace

import numpy as np

from mapchat.assistant.charting import drafts
from mapchat.assistant.charting.axes import MOST_PLACES, Axis, time_axis
from mapchat.assistant.charting.drafts import MOST_BARS, Draft
from mapchat.assistant.charting.members import members_of
from mapchat.conversation.chart import ChartData
from mapchat.engine.columns import ResultColumn, shown_columns
from mapchat.engine.headline import main_figure
from mapchat.engine.result import Result
from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.text import one_line
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import last_take, summaries
from mapchat.plan.units import figure_text
from mapchat.plan.wording.titles import Titles
from mapchat.project.features import FeatureSet

_MOST_SERIES = 7
_MOST_SIDE_BY_SIDE = 3  # years that are compared, and not followed along an axis
_MOST_ROWS = MOST_PLACES * 5


@dataclass(frozen=True)
class _Key:
    column: ResultColumn
    axis: Axis
    is_time: bool

    @property
    def title(self) -> str:
        return self.column.type.period.removesuffix("_name") or self.column.term


def chart_of_groups(result: Result) -> Draft | None:
    plan, summary = result.plan, summaries(result.plan)[-1]
    if isinstance(summary, n.Bins) or len(plan.schema.keys) > 2 or result.frame.size < 2:
        return None
    is_long = result.frame.size > _MOST_ROWS
    columns = shown_columns(plan, result.frame.first(MOST_BARS) if is_long else result.frame)
    figures = _figures(result, columns)
    keys = [_key(column, result, is_cut=is_long) for column in columns if column.role == "key"]
    if not figures or not keys or (len(keys) == 2 and is_long):
        return None
    return _one_way(result, keys[0], figures) if len(keys) == 1 else _two_way(result, keys, figures[-1])


def _figures(result: Result, columns: list[ResultColumn]) -> list[ResultColumn]:
    """The columns to chart: those that compare, or else the ranked one, the main one or the first."""
    figures = [each for each in columns if each.role == "asked" and each.type.base == "number"]
    ranked = [key.value.name for key, _ in result.frame.ranking[:1] if isinstance(key.value, n.Name)]
    chosen = next((each for each in figures if each.field and each.field.name in ranked), main_figure(figures))
    alike = drafts.comparable(figures)
    if alike and len(result.plan.schema.keys) == 1:
        return alike[:_MOST_SERIES]
    return figures[:1] if chosen is None or _is_change(chosen) else [chosen]


def _is_change(column: ResultColumn) -> bool:
    """A change from the period before is seen best in the figure itself."""
    return column.value is not None and any(is_call(node, "previous") for node in n.walk(column.value))


def _key(column: ResultColumn, result: Result, *, is_cut: bool) -> _Key:
    cells = column.cells()
    is_ranking = last_take(result.plan) is not None and result.frame.ranking[0].key.value.type.period == ""
    if not (is_ranking or is_cut) and (axis := time_axis(cells, column.title, column.type.period)):
        return _Key(column, axis, True)
    places: dict[object, int] = {}
    numbers = [places.setdefault(cell.casefold() if isinstance(cell, str) else cell, len(places)) for cell in cells]
    firsts = dict(zip(reversed(numbers), reversed(cells), strict=True))
    unit = column.type.unit
    labels = [
        one_line(figure_text(cell, unit, result.units) if unit or isinstance(cell, bool | float) else cell, 120)
        for _, cell in sorted(firsts.items())
    ]
    return _Key(column, Axis(labels, numbers), False)


def _adds_up(figure: ResultColumn) -> bool:
    return is_call(figure.value, "count", "sum") is not None


def _blank(result: Result, figure: ResultColumn) -> float:
    """What a place with no row has: nothing was counted there, unless a later step may have dropped its row."""
    later = result.plan.steps[result.plan.steps.index(summaries(result.plan)[-1]) :]
    is_whole = not any(isinstance(step, n.Filter | n.Take) for step in later)
    return 0 if is_whole and _adds_up(figure) else np.nan


def _one_way(result: Result, key: _Key, figures: list[ResultColumn]) -> Draft | None:
    places = np.array(key.axis.places)
    if len(set(key.axis.places)) < len(places):  # such as keys that differ only in case
        places = np.arange(len(places))
        key = _Key(key.column, Axis([key.axis.labels[at] for at in key.axis.places], places.tolist()), False)
    values = np.full((len(figures), len(key.axis.labels)), _blank(result, figures[0]), float)
    values[:, places] = [figure.values.numbers() for figure in figures]
    names = [*map(drafts.series_name, figures)] if len(figures) > 1 else [""]
    statistic = figures[0].value
    title = figures[0].title
    if len(figures) > 1 and isinstance(statistic, n.Call):
        title = Titles(result.plan).of(replace(statistic, where=None)) or title
    order = np.arange(values.shape[1])
    if not key.is_time:
        order = order if result.frame.ranking else np.argsort(-np.nansum(values, axis=0), kind="stable")
        empty = {one_line(name, 120) for name in result.empty_groups}
        order = np.array([at for at in order if key.axis.labels[at] not in empty], np.int64)
    data = _data(result, key, order, values, names, figures[0], f"{title} by {key.title}")
    if data and not key.is_time and result.frame.size > _MOST_ROWS:
        data = data.model_copy(update={"note": drafts.first_of(result.frame.size)})

    def features(series: int, place: int) -> FeatureSet:
        return members_of(result, np.flatnonzero(places == order[place]), figures[series])

    return Draft(data, features) if data else None


def _roles(first: _Key, second: _Key) -> tuple[_Key, _Key]:
    """The key along the axis, and the one that gives the series."""
    for years, other in ((second, first), (first, second)):
        if years.axis.is_years and other.is_time:
            column = other.column
            folded = time_axis(column.cells(), column.title, column.type.period, within_year=True)
            return replace(other, axis=folded or other.axis), years
        if years.axis.is_years and len(set(years.axis.places)) <= _MOST_SIDE_BY_SIDE:
            return other, years
    if first.is_time != second.is_time:
        return (first, second) if first.is_time else (second, first)
    return (first, second) if len(first.axis.labels) >= len(second.axis.labels) else (second, first)


def _two_way(result: Result, keys: list[_Key], figure: ResultColumn) -> Draft | None:
    along, split = _roles(*keys)
    places, numbers = np.array(along.axis.places), figure.values.numbers()
    used, parts = np.unique(split.axis.places, return_inverse=True)
    if len(used) * len(along.axis.labels) > _MOST_ROWS * 10:
        return None
    values = np.full((len(used), len(along.axis.labels)), _blank(result, figure), float)
    values[parts, places] = numbers
    stacked = _adds_up(figure) and not split.axis.is_years and not (numbers < 0).any()
    chosen = np.arange(len(used)) if split.is_time else np.argsort(-np.nansum(values, axis=1), kind="stable")
    groups = [chosen[at : at + 1] for at in range(len(chosen))]
    names, note = [split.axis.labels[used[at]] for at in chosen], ""
    if len(groups) > _MOST_SERIES and stacked and not split.is_time:
        groups[_MOST_SERIES - 1 :] = [chosen[_MOST_SERIES - 1 :]]
        names[_MOST_SERIES - 1 :] = [f"{len(groups[-1]):,} others"]
    elif len(groups) > _MOST_SERIES:
        kept = slice(-_MOST_SERIES, None) if split.is_time else slice(_MOST_SERIES)
        note = f"{_MOST_SERIES} of the {len(groups):,} values of {split.title}."
        groups, names = groups[kept], names[kept]
    merged = np.array([values[each[0]] if len(each) == 1 else np.nansum(values[each], axis=0) for each in groups])
    order = np.arange(values.shape[1])
    if not along.is_time:
        order = np.argsort(-np.nansum(values, axis=0), kind="stable")
    title = f"{figure.title} by {along.title} and {split.title}"
    data = _data(result, along, order, merged, names, figure, title)

    def features(series: int, place: int) -> FeatureSet:
        return members_of(result, np.flatnonzero((places == order[place]) & np.isin(parts, groups[series])), figure)

    if data is None:
        return None
    is_whole = len(groups) == len(used) and not data.note and len(result.columns) == 3
    corner = drafts.heading(along.title) * is_whole
    changes = {"stacked": stacked, "corner": corner, "note": f"{data.note} {note}".strip()}
    return Draft(data.model_copy(update=changes), features)


def _data(
    result: Result, key: _Key, order: Ints, values: Floats, names: list[str], figure: ResultColumn, title: str
) -> ChartData | None:
    shown = order if key.is_time else order[:MOST_BARS]
    values, unit = drafts.in_shown_unit(values[:, shown], figure.type.unit, result.units)
    if not np.isfinite(values).any():
        return None
    return ChartData(
        kind="columns" if key.is_time else "bars",
        title=drafts.heading(title),
        labels=[key.axis.labels[at] for at in shown],
        ticks=key.axis.ticks,
        eras=key.axis.eras,
        series=[drafts.series(row, name) for row, name in zip(values, names, strict=True)],
        unit=unit,
        note="" if key.is_time else drafts.first_of(len(order)),
    )
