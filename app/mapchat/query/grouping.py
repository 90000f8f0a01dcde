"""Reports a figure by the values of a field, or per polygon."""

import numpy as np
import pyarrow.compute as pc

from mapchat.errors import QueryError
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask, mask_of
from mapchat.geo.column import Cell
from mapchat.geo.text import fold
from mapchat.geo.values import plain_number
from mapchat.plan.units import base_unit
from mapchat.plan.v1 import AREA, LENGTH, Query
from mapchat.query.fields import column_of
from mapchat.query.measuring import Measurer
from mapchat.query.result import Group, Result
from mapchat.query.spatial import Part, pairs
from mapchat.query.statistics import by_group
from mapchat.query.steps import StepRunner


class Grouper:
    def __init__(self, query: Query, runner: StepRunner, result: Result) -> None:
        self._query, self._runner, self._result = query, runner, result
        self._measurer = Measurer(query, runner, result)
        self._keys: dict[str, tuple[int, Cell]] = {}  # each group's number and name, by its folded name
        self._groups: list[Ints] = [NO_ROWS]  # the group of each member,
        self._numbers: list[Floats] = [np.empty(0)]  # and its figure
        self._expected: set[int] = set()  # the polygons that are worth a mention if they are empty

    def report(self) -> None:
        query, result = self._query, self._result
        for part in self._runner.outcomes[-1].parts:
            if query.group_by:
                self._add_by_value(part, query.group_by)
            else:
                self._add_per_polygon(part)
        groups, numbers = np.concatenate(self._groups), np.concatenate(self._numbers)
        result.leave_out(query.field, int(np.isnan(numbers).sum()))
        names = [name for _, name in self._keys.values()]
        filled = mask_of(groups[~np.isnan(numbers)], len(names))
        figures = by_group(query.statistic, numbers, groups, len(names))
        order = self._order(figures, filled, names)
        result.groups = [Group.model_construct(key=names[n], value=plain_number(figures[n])) for n in order]
        result.empty_groups = [names[n] for n in sorted(self._expected) if not filled[n]]
        result.unit = base_unit(query.field) if query.statistic != "count" else None
        if query.top == 1 and len(order) == 1:
            result.value = names[order[0]]

    def _numbered(self, names: list[Cell]) -> Ints:
        return np.array(
            [self._keys.setdefault(fold(str(name)), (len(self._keys), name))[0] for name in names], np.int64
        )

    def _add_by_value(self, part: Part, field: str) -> None:
        names, positions = group_keys(part, field, self._query.period)
        self._result.leave_out(field, int((positions < 0).sum()))
        self._groups.append(self._numbered(names)[positions[positions >= 0]])
        self._numbers.append(self._measurer.numbers(part.at(positions >= 0), self._query.subject))

    def _add_per_polygon(self, part: Part) -> None:
        query, grouped = self._query, np.zeros(len(part.rows), bool)
        for polygons in self._runner.outcomes[query.per or 0].parts:
            keys = self._numbered(polygon_names(polygons))
            members, owners = pairs(part, polygons, "inside")
            regions = None
            if query.field in (AREA, LENGTH) and query.statistic == "sum":
                regions = polygons.layer.shapes.geometries(polygons.rows)[owners]
            elif len(np.unique(keys)) < len(keys):  # polygons with one name are one group
                once = np.unique(members * len(self._keys) + keys[owners], return_index=True)[1]
                members, owners = members[once], owners[once]
            self._groups.append(keys[owners])
            self._numbers.append(self._measurer.numbers(part.at(members), query.subject, regions))
            self._expected |= set(keys[self._in_scope(polygons)].tolist())
            grouped[members] = True
        self._result.ungrouped += int((~grouped).sum())

    def _in_scope(self, polygons: Part) -> Ints:
        step = self._query.subject
        if step.scope != "view":
            return np.arange(len(polygons.rows)) if step.scope == "layer" else NO_ROWS
        return np.flatnonzero(np.isin(polygons.rows, polygons.layer.shapes.in_view(self._runner.view_of(step))))

    def _order(self, figures: Floats, filled: Mask, names: list[Cell]) -> Ints:
        query = self._query
        order = np.argsort(figures if query.ascending else -figures, kind="stable")
        order = order[filled[order]]
        if query.top:
            return order[figures[order] == figures[order[:1]]] if query.top == 1 else order[: query.top]
        return np.array(sorted(order, key=lambda n: str(names[n])), int) if query.period else order


def polygon_names(polygons: Part) -> list[Cell]:
    """Each polygon's name as a group key: the bare value of its label field."""
    column, labels = polygons.layer.data.label_column, polygons.layer.labels(polygons.rows)
    if column is None:
        return [*labels]
    cells = zip(column.trimmed_cells(polygons.rows), column.present[polygons.rows], labels, strict=True)
    return [cell if present else label for cell, present, label in cells]


def group_keys(part: Part, field: str, period: str | None = None) -> tuple[list[Cell], Ints]:
    """The distinct values, and each row's position among them, or -1. Case and accents make no difference."""
    column = column_of(part.layer, field)
    if period and column.dates is None:
        raise QueryError(f"{column.name} in {part.layer.name} holds no dates, so it has no {period}s.")
    groups = np.full(len(part.rows), -1)
    if column.dates is not None:
        dates = column.dates[part.rows].astype({"year": "M8[Y]", "month": "M8[M]"}.get(period or "", "M8[D]"))
        days, groups[~np.isnat(dates)] = np.unique(dates[~np.isnat(dates)], return_inverse=True)
        return [int(str(day)) if period == "year" else str(day) for day in days], groups
    present = np.flatnonzero(column.present[part.rows])
    same = np.asarray(pc.dictionary_encode(column.folded).indices)[column.codes[part.rows[present]]]
    first = np.full(len(column.texts), -1)
    first[same[::-1]] = present[::-1]
    groups[present] = (np.cumsum(first >= 0) - 1)[same]
    return column.trimmed_cells(part.rows[first[first >= 0]]), groups
