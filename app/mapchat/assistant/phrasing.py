"""Puts a Result into words that are complete without the card."""

import numpy as np

from mapchat.assistant.remarks import outside_view_remark, remarks
from mapchat.conversation.turn import Link
from mapchat.geo.column import Cell
from mapchat.geo.text import counted
from mapchat.geo.values import date_text
from mapchat.plan.units import base_unit, figure_text, number_text
from mapchat.plan.v1 import COMPUTED_TITLES, DISTANCE, LATITUDE, LONGITUDE, RELATED, Query, Step
from mapchat.project.fields import find_column
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.query.describe import STATISTIC_WORDS, Describer
from mapchat.query.fields import is_date, numbers_of
from mapchat.query.result import Result

NAMED_IN_TEXT = 10


class Text:
    """Text that remembers which of its names stand for features."""

    def __init__(self) -> None:
        self.text = ""
        self.links: list[Link] = []
        self.listing: tuple[int, int] | None = None

    def add(self, text: str) -> None:
        self.text += text

    def sentence(self, text: str) -> None:
        self.text += (" " if self.text else "") + text

    def feature(self, layer: MapLayer, row: int) -> None:
        label = layer.labels(np.array([row]))[0]
        self.links.append(Link(start=len(self.text), end=len(self.text) + len(label), layer=layer.id, row=row))
        self.text += label


def place_cut_by_view(query: Query, result: Result) -> str | None:
    """The place that the question named, if some of its matches are out of sight."""
    tests = [test for test in query.subject.spatial if test.relation == "inside" and not test.negate]
    names = [query.steps[test.to].name for test in tests]
    return " and ".join(filter(None, names)) or None if result.outside_view else None


class Phraser:
    def __init__(self, query: Query, result: Result, snapshot: Snapshot) -> None:
        self._query, self._result, self._snapshot = query, result, snapshot
        self._describer = Describer(query, snapshot)
        self._count = len(result.features)
        self.out = Text()

    def answer(self, command: str = "", *, yes_or_no: bool = False) -> Text:
        """`command` is "zoom" or "select", if the features are for that."""
        query, result = self._query, self._result
        if command and self._count:
            self.out.add(f"{'Zoomed to' if command == 'zoom' else 'Selected'} {self._subject()}")
            self._names()
            if command == "select":
                self._remarks()
            return self.out
        if yes_or_no and (self._count or not result.unusable):
            self.out.add("Yes." if self._count else "Not in view." if result.outside_view else "No.")
        if place := place_cut_by_view(query, result):
            self.out.sentence(
                f"{self._count:,} in view, {self._count + (result.outside_view or 0):,} in all of {place}."
            )
        reports = {
            "statistic": self._statistic,
            "share": self._share,
            "groups": self._groups,
            "distinct": self._groups,
            "field": self._field,
            "details": self._details,
            "distance": self._distance,
        }
        (reports.get(query.report, self._list) if self._count or query.report == "share" else self._list)()
        self._remarks(said_all_are_outside=bool(place) and not self._count)
        return self.out

    def _remarks(self, *, said_all_are_outside: bool = False) -> None:
        if self._result.outside_view and not said_all_are_outside:
            self.out.sentence(outside_view_remark(self._result))
        for remark in remarks(self._query, self._result, self._snapshot):
            self.out.sentence(remark)

    def _subject(self) -> str:
        step = self._query.subject
        if step.name and self._count and not (step.where or step.spatial) and step.scope in ("layer", "turn"):
            return self._describer.step(step)
        return self._describer.step(step, self._count)

    def _figure(self, value: Cell, unit: str | None) -> str:
        return figure_text(value, unit, self._query.unit)

    def _amount(self, value: float | None, unit: str | None) -> str:
        """A count or a total is never a year, so 2,010 of them has its comma."""
        is_plain = unit is None and self._query.statistic in ("count", "sum")
        return number_text(value) if is_plain and value is not None else self._figure(value, unit)

    def _list(self) -> None:
        step = self._query.subject
        if step.order and step.limit and self._count:
            unranked = step.model_copy(update={"order": None, "limit": None})
            among = self._describer.step(unranked).removeprefix("the ")
            ties = f" ({self._count:,} tie)" if step.limit == 1 < self._count else ""
            self.out.sentence(f"Of the {among}, {self._describer.order(step)}{ties}")
        elif step.name and self._count == 1 and not (step.where or step.spatial):
            layer_id, row = next(iter(self._result.features))
            layer = self._snapshot.layer(layer_id)
            (x,), (y,) = layer.shapes.centers(np.array([row]))
            self.out.sentence("")
            self.out.feature(layer, row)
            self.out.add(
                f" ({layer.name}) "
                + (f"is at latitude {y:.5f}, longitude {x:.5f}." if np.isfinite(x) else "has no position.")
            )
            return
        elif not self._count and _asks_only_what_lacks(step):  # "no ... containing none of" is hard to read
            among = self._describer.step(step.model_copy(update={"spatial": ()})).removeprefix("the ")
            wanted = self._describer.target(step.spatial[0].to).removeprefix("the ")
            self.out.sentence(f"None of the {among} lacks {wanted}")
        else:
            self.out.sentence(_capitalised(self._subject()))
        self._names()

    def _names(self) -> None:
        shown, start = self._result.features.sliced(0, NAMED_IN_TEXT), len(self.out.text)
        for position, (layer_id, row) in enumerate(shown):
            layer = self._snapshot.layer(layer_id)
            self.out.add(", " if position else ": ")
            self.out.feature(layer, row)
            if details := self._beside_name(layer, row, position):
                self.out.add(f" ({'; '.join(details)})")
        self.out.add(f" and {self._count - len(shown):,} more." if self._count > len(shown) else ".")
        self.out.listing = (start, len(self.out.text) - 1)

    def _beside_name(self, layer: MapLayer, row: int, position: int) -> list[str]:
        query, result = self._query, self._result
        details = [layer.name] if len(result.features.layers) > 1 else []
        field, order = result.figure_field, query.subject.order
        asked = [name for name in (query.field if query.report == "field" else None, *query.more_fields) if name]
        if result.figures and field and field not in asked and np.isfinite(figure := result.figures[position]):
            if field in (DISTANCE, RELATED):
                details.append(self._figure(figure, base_unit(order.field if order and field == RELATED else field)))
            elif field not in (LATITUDE, LONGITUDE):
                details.append(self._cell(layer, field, row))
        return details + [self._cell(layer, name, row) for name in asked]

    def _cell(self, layer: MapLayer, field: str, row: int) -> str:
        rows = np.array([row])
        column = find_column(layer, field)
        if field in COMPUTED_TITLES or is_date(layer, field):
            number = float(numbers_of(layer, field, rows)[0])
            if field in (LATITUDE, LONGITUDE):
                return f"{number:.6f}"
            if np.isnan(number):
                return "no value"
            return date_text(number) if column else self._figure(number, base_unit(field))
        if column is None or not column.present[row]:
            return "no value"
        cell = column.number_cells(rows)[0]
        return (
            str(cell)[:300]
            if column.is_identifier or column.type == "text" or "zip" in field.lower()
            else self._figure(cell, None)
        )

    def _statistic(self) -> None:
        query, result = self._query, self._result
        title = self._describer.title(query.field)
        to = f" to the nearest of {self._describer.target(query.to)}" if query.to is not None else ""
        whole = query.subject.name and query.statistic == "sum" and not result.clipped
        lead = title if whole else f"{STATISTIC_WORDS[query.statistic]} {title}"
        self.out.sentence(f"The {lead}{to} is {self._figure(result.value, result.unit)}, for {self._subject()}.")

    def _share(self) -> None:
        query, result = self._query, self._result
        whole = self._describer.target(query.to or 0)
        if result.value is None:
            self.out.sentence(f"There is nothing to take a share of: no {whole}.")
            return
        figures = " of ".join(self._amount(number, base_unit(query.field)) for number in (result.part, result.whole))
        measure = f" {self._describer.title(query.field)}" if query.field else ""
        self.out.sentence(
            f"{self._figure(result.value, '%')} ({figures}{measure}): {self._subject()}, out of "
            f"{whole.removeprefix('the ')}."
        )

    def _groups(self) -> None:
        query, result = self._query, self._result
        if query.report == "distinct":
            values = counted(len(result.groups), "distinct value")
            lead = f"{values} of {self._describer.title(query.field)} among {self._subject()}"
        else:
            figure = (
                ""
                if query.statistic == "count"
                else f"{STATISTIC_WORDS[query.statistic]} {self._describer.title(query.field)} of "
            )
            lead = f"{figure}{self._subject()}, {self._describer.grouping()}"
        shown = [f"{self._key(g.key)} ({self._amount(g.value, result.unit)})" for g in result.groups[:NAMED_IN_TEXT]]
        more = f" and {len(result.groups) - len(shown):,} more" if len(result.groups) > len(shown) else ""
        self.out.sentence(_capitalised(lead))
        start = len(self.out.text)
        self.out.add(f": {', '.join(shown) or 'no groups'}{more}.")
        self.out.listing = (start, len(self.out.text) - 1)
        if result.ungrouped:
            self.out.sentence(f"{result.ungrouped:,} lie in none of those polygons.")

    def _key(self, key: Cell) -> str:
        """ "district 3 (4)", since "3 (4)" could be read either way round."""
        query = self._query
        polygons = None if query.per is None else self._describer.layer(query.steps[query.per])
        names = polygons and polygons.data.label_column
        return (
            f"{polygons.title(names.name)} {key}" if polygons and names and isinstance(key, int | float) else str(key)
        )

    def _field(self) -> None:
        query = self._query
        titles = " and ".join(self._describer.title(name) for name in (query.field, *query.more_fields))
        if self._result.value is None or query.more_fields or not (self._count == 1 or query.subject.name):
            self.out.sentence(f"The {titles} of {self._subject()}")
            self._names()
            return
        layer_id, row = next(iter(self._result.features))
        layer = self._snapshot.layer(layer_id)
        column = find_column(layer, str(query.field))
        rows = self._result.features.rows(layer_id)
        self.out.sentence(f"The {titles} of ")
        self.out.feature(layer, row)
        self.out.add(
            f" ({layer.name}) is "
            f"{self._cell(layer, str(query.field), int(rows[column.present[rows]][0]) if column else row)}."
        )

    def _details(self) -> None:
        if self._count > 1 and not self._query.subject.name:
            self._list()
            return
        layer_id, row = next(iter(self._result.features))
        layer = self._snapshot.layer(layer_id)
        columns = [c for c in layer.columns.values() if c.present[row] and c is not layer.data.label_column]
        facts = [
            f"{layer.title(c.name)} {self._cell(layer, c.name, row)}"
            for c in sorted(columns, key=lambda c: c.is_identifier)[:15]
        ]
        self.out.sentence("")
        self.out.feature(layer, row)
        self.out.add(
            f" ({layer.name}{f', the first of {self._count} parts' * (self._count > 1)}): "
            f"{'; '.join(facts) or 'no other attributes'}."
        )

    def _distance(self) -> None:
        query, result = self._query, self._result
        if result.value is None:
            self.out.sentence(f"Distances from {self._subject()} to {self._describer.target(query.to or 0)}")
            self._names()
            return
        ends = [(self._snapshot.layer(layer), row) for layer, row in result.features.sliced(0, 2)]
        self.out.sentence("")
        self.out.feature(*ends[0])
        self.out.add(f" ({ends[0][0].name}) is {self._figure(result.value, 'm')} from ")
        if query.to is None:
            self.out.feature(*ends[1])
        else:
            self.out.add(self._describer.target(query.to))
        self.out.add(", in a straight line.")


def _asks_only_what_lacks(step: Step) -> bool:
    tests = [(test.relation, test.negate, test.at_least) for test in step.spatial]
    return tests == [("contains", True, 1)] and not (step.where or step.plus or step.order or step.name)


def _capitalised(text: str) -> str:
    return (
        text[0].upper() + text[1:]
        if text.startswith(("no ", "the ", "total ", "mean ", "median ", "lowest ", "highest "))
        else text
    )
