"""Runs a Query on a Snapshot and reports on its last step."""

import numpy as np

from mapchat.errors import MissingDataError, QueryError
from mapchat.geo.arrays import NO_ROWS, Floats
from mapchat.geo.column import Cell
from mapchat.geo.values import date_text, plain_number
from mapchat.plan.units import base_unit
from mapchat.plan.v1 import COMPUTED_TITLES, DISTANCE, LATITUDE, LONGITUDE, RELATED, Query
from mapchat.project.features import FeatureSet
from mapchat.project.fields import find_column
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.query.fields import column_of, is_date, numbers_of
from mapchat.query.grouping import Grouper, polygon_names
from mapchat.query.measuring import Measurer
from mapchat.query.result import MAX_LISTED, Result
from mapchat.query.spatial import Ruler
from mapchat.query.statistics import by_group
from mapchat.query.steps import EarlierResults, StepRunner


def no_earlier_results(turn: int) -> FeatureSet:
    raise QueryError(f"There is no earlier result {turn}.")


def run_query(query: Query, snapshot: Snapshot, earlier: EarlierResults = no_earlier_results) -> Result:
    """Raises QueryError, or its MissingDataError, rather than answer something else."""
    return _Reporter(query, StepRunner(query, snapshot, earlier)).report()


class _Reporter:
    def __init__(self, query: Query, runner: StepRunner) -> None:
        self._query, self._runner = query, runner
        self._outcome = runner.outcomes[-1]
        self._parts = self._outcome.parts
        self._result = Result(self._outcome.features, unusable=self._outcome.unusable)
        self._measurer = Measurer(query, runner, self._result)

    def report(self) -> Result:
        query, step, result = self._query, self._query.subject, self._result
        if step.scope == "view" and step.limit is None:
            viewed = [step, *(query.steps[other] for other in step.plus)]
            if len({other.layer for other in viewed}) == len(viewed) and all(other.scope == "view" for other in viewed):
                result.outside_view = sum(map(self._runner.count_outside, viewed))
        for name in query.more_fields:
            for part in self._parts if name not in COMPUTED_TITLES else ():
                column_of(part.layer, name)
        self._figures()
        result.mostly_outside = sum(self._measurer.count_mostly_outside(part, step) for part in self._parts)
        reports = {
            "count": self._count,
            "statistic": self._statistic,
            "share": self._share,
            "groups": self._groups,
            "distinct": self._distinct,
            "field": self._field,
            "locate": self._locate,
            "distance": self._distance,
        }
        if query.report in reports:
            reports[query.report]()
        return result

    def _figures(self) -> None:
        """What the listed features were ordered by or, near one thing, how far from it they are."""
        step, result = self._query.subject, self._result
        near = [test for test in step.spatial if test.relation == "near" and test.group is None]
        if step.order and self._outcome.figures is not None:
            result.figures, result.figure_field = self._outcome.figures[:MAX_LISTED].tolist(), step.order.by
            if step.limit == 1 and result.figures and self._query.report == "list":
                self._winning_value(step.order.by, result.figures[0])
        elif len(near) == 1 and near[0].at_least == 1:
            result.figures, result.figure_field = self._listed_distances(near[0].to), DISTANCE
            if self._query.report in ("list", "count") and not near[0].negate and step.scope in ("view", "layer"):
                self._nearest_first(result.figures)

    def _nearest_first(self, metres: list[float]) -> None:
        """Within each layer. A list too long to show whole is not all measured, and keeps the file's order."""
        result, start = self._result, 0
        if len(metres) < len(result.features):
            return
        ordered = {}
        for layer, rows in result.features.items():
            part = slice(start, start := start + len(rows))
            ordered[layer], metres[part] = rows[np.argsort(metres[part], kind="stable")], sorted(metres[part])
        result.features = FeatureSet(ordered)

    def _winning_value(self, by: str, figure: float) -> None:
        layer = self._parts[0].layer
        if by == RELATED:
            self._locate()
        elif by not in (LATITUDE, LONGITUDE) and not _is_text(layer, by):
            self._result.value = date_text(figure) if is_date(layer, by) else plain_number(figure)
            self._result.unit = base_unit(by)

    def _listed_distances(self, to: int) -> list[float]:
        listed, targets = self._result.features.sliced(0, MAX_LISTED), self._runner.outcomes[to].parts
        found = [Ruler(part.layer, targets).distances(listed.rows(part.layer.id)) for part in self._parts]
        return [float(metres) for distances in found for metres in distances]

    def _count(self) -> None:
        self._result.value = len(self._result.features)

    def _all_numbers(self) -> Floats:
        numbers = np.concatenate(
            [np.empty(0), *(self._measurer.numbers(part, self._query.subject) for part in self._parts)]
        )
        self._result.leave_out(self._query.field, int(np.isnan(numbers).sum()))
        return numbers

    def _as_value(self, number: float) -> Cell:
        dates = self._parts and is_date(self._parts[0].layer, self._query.field or "")
        return date_text(number) if dates and np.isfinite(number) else plain_number(number)

    def _statistic(self) -> None:
        query, numbers = self._query, self._all_numbers()
        if len(numbers) and np.isnan(numbers).all():
            raise MissingDataError(
                f"None of the {len(numbers):,} matching features has a usable value in {query.field}."
            )
        number = by_group(query.statistic, numbers, np.zeros(len(numbers), int), 1)[0]
        self._result.value = 0 if query.statistic == "sum" and not len(numbers) else self._as_value(number)
        self._result.unit = base_unit(query.field)

    def _share(self) -> None:
        query, result = self._query, self._result
        base = query.to or 0
        result.part = float(np.nansum(self._all_numbers()))
        result.whole = 0.0
        for part in self._runner.outcomes[base].parts:
            undecided = [other.rows for other in self._outcome.undecided if other.layer is part.layer]
            known = part.at(~np.isin(part.rows, np.concatenate([NO_ROWS, *undecided])))
            result.whole += float(np.nansum(self._measurer.numbers(known, query.steps[base])))
        result.value, result.unit = plain_number(100 * result.part / result.whole) if result.whole else None, "%"

    def _groups(self) -> None:
        Grouper(self._query, self._runner, self._result).report()

    def _distinct(self) -> None:
        by_value = {"report": "groups", "group_by": self._query.field, "field": None, "statistic": "count"}
        Grouper(self._query.model_copy(update=by_value), self._runner, self._result).report()
        self._result.value = len(self._result.groups)

    def _field(self) -> None:
        """One value if the features agree on it; otherwise the listing shows each one's."""
        field, result = str(self._query.field), self._result
        result.unit = base_unit(field)
        if field in COMPUTED_TITLES:
            numbers = self._all_numbers()
            result.figures, result.figure_field = numbers[:MAX_LISTED].tolist(), field
            result.value = plain_number(numbers[0]) if len(numbers) == 1 else None
            return
        found: list[Cell] = []
        for part in self._parts:
            column = column_of(part.layer, field)
            rows = part.rows[column.present[part.rows]]
            self._result.leave_out(field, len(part.rows) - len(rows))
            rows = rows[np.unique(column.codes[rows], return_index=True)[1]][:2]
            if column.dates is not None:
                found += [date_text(seconds) for seconds in numbers_of(part.layer, field, rows) if np.isfinite(seconds)]
            else:
                found += column.number_cells(rows)
        if len(result.features) and not found:
            layer = self._parts[0].layer
            who = (
                layer.labels(self._parts[0].rows[:1])[0]
                if len(result.features) == 1 or self._query.subject.name
                else None
            )
            raise MissingDataError(
                f"{layer.title(field)} has no usable value for {who or 'any of those features'} in {layer.name}."
            )
        result.value = found[0] if len(set(found)) == 1 else None

    def _locate(self) -> None:
        names = [name for part in self._parts for name in polygon_names(part.at(np.arange(min(len(part.rows), 20))))]
        self._result.value = names[0] if len(names) == 1 else ", ".join(map(str, names)) or None

    def _distance(self) -> None:
        query, result = self._query, self._result
        subject, to = self._parts, query.to
        if to is None:
            each = [part.at(np.array([n])) for part in subject for n in range(min(len(part.rows), 3))]
            if len(each) != 2:
                raise QueryError(f"A distance needs two features, and there are {len(result.features):,}.")
            subject, targets = each[:1], each[1:]
        else:
            targets = self._runner.outcomes[to].parts
        metres = np.concatenate([np.empty(0), *(Ruler(part.layer, targets).distances(part.rows) for part in subject)])
        if not np.isfinite(metres).any():
            raise MissingDataError(
                "There is nothing to measure: one end has no position, no match, or is the other end."
            )
        result.unit = "m"
        if len(metres) == 1 or query.subject.name or query.subject.limit == 1:
            result.value = plain_number(metres.min())
        if to is not None and len(result.features):
            result.figures, result.figure_field = metres[:MAX_LISTED].tolist(), DISTANCE


def _is_text(layer: MapLayer, field: str) -> bool:
    column = find_column(layer, field)
    return column is not None and not column.holds_figures
