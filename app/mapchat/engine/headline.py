"""Picks a result's `value` and `groups` out of its table."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from mapchat.engine.columns import ResultColumn, definitions, is_label, shown_columns
from mapchat.engine.frame import Frame
from mapchat.engine.result import Result
from mapchat.engine.vectors import decoded, face_of
from mapchat.errors import MissingDataError
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of, spans_rows
from mapchat.plan.reading import column_title
from mapchat.plan.subject import Subject, before_summary, distance_target, is_count, last_take, summaries
from mapchat.progress import in_batches

GROUPS_AT_ONCE = 20_000
_NAMES_JOINED = 20
_POSITIONS = ("latitude", "longitude", "north", "south", "east", "west")
_NOTHING_TO_MEASURE = "There is nothing to measure: one end has no position, no match, or is the other end."


def add_to(result: Result, members: Frame) -> None:
    """`members` are the rows before any summary. Raises MissingDataError if what was asked for has no value at all."""
    plan, frame = result.plan, result.frame
    columns = shown_columns(before_summary(plan) if result.lists_features else plan, frame)
    if is_count(plan):
        result.value = members.total
    elif result.lists_features:
        _of_features(result, columns)
    elif plan.schema.keys:
        _of_groups(result, columns)
    elif frame.size == 1 and (column := main_figure(columns)):
        _set(result, column, 0)
        _check_figure(result, column, members)
    asked = (column for column in columns if column.role == "asked" and not _is_optional(column, plan))
    blanks = {column.term: int(column.values.missing(column.type).sum()) for column in asked}
    result.blanks = {title: count for title, count in blanks.items() if count and (frame.size > 1 or len(blanks) > 1)}


def _is_optional(column: ResultColumn, plan: n.Pipeline) -> bool:
    """A column that came with a whole table, and that the plan does not name, may well have blanks."""
    return column.field is None or column.field.name not in definitions(plan)


def main_figure(columns: list[ResultColumn]) -> ResultColumn | None:
    """The only figure, or the last if it is worked out from the others. Figures side by side have no main one."""
    figures = [column for column in columns if column.role == "asked"]
    last = figures[-1].value if figures else None
    is_plain = spans_rows(last) and not is_call(last, "share", "rank", "running_sum")
    return figures[-1] if len(figures) == 1 or (figures and not is_plain) else None


def _set(result: Result, column: ResultColumn, row: int) -> None:
    result.value, result.unit = column.values.take(np.array([row])).cells()[0], column.type.unit


def _nothing_to_measure(result: Result) -> MissingDataError:
    for trip in result.caveats.trips.values():
        if trip.unreachable or trip.stranded:
            unsplit = f" Its lines cross without meeting. Say: split {trip.streets} at crossings." * trip.looks_unsplit
            reason = "one end is far from any street, or cut off from the other"
            return MissingDataError(f"There is no such trip along {trip.streets}: {reason}.{unsplit}")
    return MissingDataError(_NOTHING_TO_MEASURE)


def _check_figure(result: Result, column: ResultColumn, members: Frame) -> None:
    if result.value is not None or column.value is None:
        return
    least = is_call(column.value, "min")
    is_one_distance = members.size == 1 and least and is_call(least.arguments[0], "distance")
    if (
        is_one_distance
        or is_call(column.value, "separation")
        or distance_target(column.value, before_summary(result.plan))
    ):
        raise _nothing_to_measure(result)
    parts = n.walk(column.value, into_tables=False, into_related=False)
    read = {"position", "value", *(column_title(part) for part in parts if isinstance(part, n.Expression))}
    unusable = result.caveats.unusable
    lacking = next((title for title, count in unusable.items() if count >= members.total and title in read), None)
    if members.size and lacking and spans_rows(column.value):
        raise MissingDataError(f"None of the {members.total:,} matching features has a usable value in {lacking}.")


def _of_features(result: Result, columns: list[ResultColumn]) -> None:
    plan, frame = result.plan, result.frame
    selects = [step for step in plan.steps if isinstance(step, n.Select)]
    take = last_take(plan)
    if selects and selects[-1].items:
        others = [column for column in columns if not is_label(column, frame)]
        named = [column for column in columns if column.value != n.Call("label")]
        if wanted := (named if take else others) or named:
            _of_selected(result, wanted, isinstance(plan.steps[-1], n.Derive))
        else:
            _set_names(result)
    elif take and take.count == 1 and frame.size and not selects:
        _of_winner(result)
    elif frame.size == 1 and (computed := [column for column in columns if column.field and not column.field.stored]):
        _set(result, computed[-1], 0)
    if not take and frame.size > 1:
        _of_totals(result, [column for column in columns if column.role == "asked" and not is_label(column, frame)])


def _of_totals(result: Result, columns: list[ResultColumn]) -> None:
    """A plain count or total of matching rows, for each feature, is a grouping too."""
    related = related_of(is_call(columns[0].value, "count", "sum")) if len(columns) == 1 else None
    if related and related.kind == "matching":
        pairs = zip(result.frame.labels().cells(), columns[0].cells(), strict=True)
        result.groups = [(label, value) for label, value in pairs if value and isinstance(value, int | float)]


def _of_selected(result: Result, columns: list[ResultColumn], is_derived: bool) -> None:
    """One value if the features agree on it. Otherwise the table has each one's."""
    frame, column = result.frame, columns[-1 if is_derived else 0]
    known = np.flatnonzero(~column.values.missing(column.type))
    result.unit = column.type.unit
    if not len(known) and len(columns) == 1 and column.is_distance:
        raise _nothing_to_measure(result)
    if frame.features and frame.size and all(each.values.missing(each.type).all() for each in columns):
        layer = frame.features.layers[int(frame.features.split()[0][0])]
        is_one = frame.size == 1 or Subject.of(result.plan).name
        who = layer.labels(frame.features.split()[1][:1])[0] if is_one else "any of those features"
        raise MissingDataError(f"{column.title} has no usable value for {who} in {layer.name}.")
    if len(known) and pc.count_distinct(decoded(column.values.read(face_of(column.type)))).as_py() == 1:
        _set(result, column, int(known[0]))


def _set_names(result: Result) -> None:
    names = result.frame.labels().take(np.arange(min(result.frame.size, _NAMES_JOINED))).cells()
    result.value = names[0] if len(names) == 1 else ", ".join(map(str, names)) or None


def _of_winner(result: Result) -> None:
    """Its figure or, where the figure is about other features, its name."""
    key, values = result.frame.ranking[0]
    if related_of(key.value):
        _set_names(result)
    elif key.value.type.base != "text" and not is_call(key.value, *_POSITIONS):
        _set(result, ResultColumn("", key.value.type, "figure", values), 0)


def _of_groups(result: Result, columns: list[ResultColumn]) -> None:
    plan, frame = result.plan, result.frame
    keys, figure = [column for column in columns if column.role == "key"], main_figure(columns)
    take, summary = last_take(plan), summaries(plan)[-1]
    if isinstance(summary, n.Distinct):
        result.value = frame.size
    elif take and take.count == 1 and frame.size == 1:
        cells = [column.cells()[0] for column in keys]
        result.value = cells[0] if len(cells) == 1 else ", ".join(map(str, cells))
    if len(keys) != 1 or figure is None or figure.type.base != "number":
        return
    sizes = frame.known.get(id(summary))
    is_empty = sizes.rows < 0 if sizes is not None and not take else np.zeros(frame.size, bool)
    for batch in in_batches(frame.size, GROUPS_AT_ONCE):
        at = np.arange(batch.start, batch.stop)
        names, figures = (replace(each, values=each.values.take(at)).cells() for each in (keys[0], figure))
        for key, value, empty in zip(names, figures, is_empty[batch].tolist(), strict=True):
            if empty:
                result.empty_groups.append(key)
            elif isinstance(value, int | float):
                result.groups.append((key, value))
    result.unit = figure.type.unit
