"""The chart of a list of features, or of one row of figures."""

from dataclasses import replace

import numpy as np

from mapchat.assistant.charting import drafts
from mapchat.assistant.charting.drafts import FEWEST_FOR_HISTOGRAM, MOST_BARS, Draft
from mapchat.assistant.charting.members import members_of
from mapchat.conversation.chart import ChartData
from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import ResultColumn, is_label, shown_columns
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame
from mapchat.engine.result import Result
from mapchat.geo.arrays import Ints
from mapchat.geo.text import one_line
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.reading import column_title
from mapchat.plan.subject import before_summary, is_count
from mapchat.plan.units import is_said_in
from mapchat.plan.wording.titles import Titles
from mapchat.project.features import FeatureSet

_FEWEST_BARS = 3
_MOST_FETCHED = 20_000  # values from a server, for a chart that was not asked for
_POSITIONS = ("latitude", "longitude", "north", "south", "east", "west", "row")
_SPREADS = ("mean", "median", "percentile", "stddev")


def _is_amount(column: ResultColumn) -> bool:
    """A code, a year and a position are numbers that have no size to draw."""
    if column.type.base != "number" or column.type.period or is_call(column.value, "rank", *_POSITIONS):
        return False
    return not any(each.is_identifier or each.values.is_code for each in (column.field.stored if column.field else ()))


def _features(frame: Frame, positions: Ints) -> FeatureSet:
    found = frame.take(positions).once_each().features
    return found.as_set() if found else FeatureSet()


def chart_of_features(result: Result) -> Draft | None:
    """Bars for a ranking or for a figure worked out for each, and a histogram for a number that was only asked for."""
    frame = result.frame
    if frame.size < _FEWEST_BARS or is_count(result.plan):
        return None
    if frame.ranking:
        key, values = frame.ranking[0]
        column = ResultColumn.of(key.value, "figure", values, Titles(result.plan))
        return _bars(result, column, np.arange(frame.size), "first") if _is_amount(column) else None
    asked = [each for each in shown_columns(result.plan, frame) if each.value and not is_label(each, frame)]
    is_selected = any(isinstance(step, n.Select) and step.items for step in result.plan.steps)
    if not asked or (is_selected and len(asked) > 1) or not _is_amount(column := asked[-1]):
        return None
    numbers = column.values.numbers()
    is_measure = isinstance(column.value, n.Name) or is_call(column.value, "area", "length", "distance")
    if is_measure and frame.size >= FEWEST_FOR_HISTOGRAM:
        return drafts.histogram(numbers, column.term, column.type.unit, result, lambda at: _features(frame, at))
    keys = np.where(np.isnan(numbers), np.inf, -numbers)
    highest = np.flatnonzero(keys <= np.partition(keys, MOST_BARS)[MOST_BARS]) if len(keys) > MOST_BARS else None
    order = np.argsort(keys, kind="stable") if highest is None else highest[np.argsort(keys[highest], kind="stable")]
    return _bars(result, column, order, "highest")


def _bars(result: Result, column: ResultColumn, order: Ints, which: str) -> Draft | None:
    frame, first = result.frame, order[:MOST_BARS]
    values, unit = drafts.in_shown_unit(column.values.take(first).numbers(), column.type.unit, result.units)
    known = values[np.isfinite(values)]
    is_years = not unit and bool(np.all((known >= 1700) & (known <= 2100) & (known == np.floor(known))))
    if len(known) < _FEWEST_BARS or is_years:
        return None
    data = ChartData(
        kind="bars",
        title=drafts.heading(column.title),
        labels=[one_line(label, 120) for label in frame.labels().take(first).cells()],
        series=[drafts.series(values)],
        unit="" if is_said_in(column.title, column.type.unit) else unit,
        note=drafts.first_of(frame.size, which),
    )
    return Draft(data, lambda _, place: _features(frame, first[place : place + 1]))


def chart_of_figures(result: Result) -> Draft | None:
    """Bars for figures that compare, and for an average the spread of what it was taken over."""
    figures = [column for column in result.columns if column.type.base == "number"]
    if result.frame.size != 1 or not figures:
        return None
    if alike := drafts.comparable(figures):
        numbers = np.concatenate([column.values.numbers() for column in alike])
        values, unit = drafts.in_shown_unit(numbers, alike[0].type.unit, result.units)
        data = ChartData(
            kind="bars", labels=[*map(drafts.series_name, alike)], series=[drafts.series(values)], unit=unit
        )
        return Draft(data, lambda _, place: members_of(result, np.array([0]), alike[place]))
    call = next(filter(None, (is_call(column.value, *_SPREADS) for column in figures)), None)
    return _spread(result, call.arguments[0]) if call and not call.where else None


def _spread(result: Result, value: n.Expression) -> Draft | None:
    """A histogram of the value. None unless it can be read off the features, so that no step runs twice."""
    rows = before_summary(result.plan)
    is_own = isinstance(value, n.Name) or is_call(value, "area", "length")
    is_picked = all(isinstance(step, n.Filter | n.Named | n.Rows | n.Sort | n.Take) for step in rows.steps)
    is_once = sum(isinstance(step, n.Summary) for step in result.plan.steps) == 1
    if not (is_own and is_picked and is_once and value.type.base == "number" and len(rows.schema.layers) == 1):
        return None
    layer = rows.schema.layers[0]
    frame = Frame.of_layer(layer, result.features.rows(layer.id), rows.schema)
    if frame.size < FEWEST_FOR_HISTOGRAM or (layer.data.on_server and result.features.total > _MOST_FETCHED):
        return None
    numbers = Evaluator(frame, replace(result.context, caveats=Caveats())).vector(value).numbers()
    return drafts.histogram(numbers, column_title(value), value.type.unit, result, lambda at: _features(frame, at))
