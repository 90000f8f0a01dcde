"""An answer's text as it is built, and the words that every kind of answer needs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mapchat.conversation.turn import Link
from mapchat.engine.columns import ResultColumn
from mapchat.engine.result import Result
from mapchat.geo.column import Cell
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.reading import Reader
from mapchat.plan.subject import Subject, before_summary, wanted_units
from mapchat.plan.units import figure_text, number_text
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

NAMED_IN_TEXT = 10
_LONGEST_CELL = 300
_OUR_OPENING = re.compile(r"(no|the|total|mean|median|lowest|highest|number|standard|percentile)[ ,]")


class Text:
    """Text that remembers which of its names stand for features."""

    def __init__(self) -> None:
        self.text = ""
        self.links: list[Link] = []
        self.listing: tuple[int, int] | None = None

    def add(self, text: str) -> None:
        self.text += text

    def sentence(self, text: str) -> None:
        """Only a word of ours is given a capital: the data's names stay as they are."""
        self.text += " " * bool(self.text) + (text[0].upper() + text[1:] if _OUR_OPENING.match(text) else text)

    def feature(self, layer: MapLayer, row: int) -> None:
        label = layer.labels(np.array([row]))[0]
        self.links.append(Link(start=len(self.text), end=len(self.text) + len(label), layer=layer.id, row=row))
        self.text += label

    @contextmanager
    def listed(self, shown: int, total: int) -> Iterator[None]:
        """For the rows that end a sentence, and that a card's table repeats."""
        start = len(self.text)
        yield
        self.add(f" and {total - shown:,} more." if total > shown else ".")
        self.listing = (start, len(self.text) - 1)


class Wording:
    """The words for one result's features and cells."""

    def __init__(self, result: Result, snapshot: Snapshot) -> None:
        self.result, self.snapshot, self.out = result, snapshot, Text()
        self.reader = Reader(result.context.catalogue.today, frozenset(layer.id for layer in snapshot.visible_layers))
        self.rows = _without_showing(before_summary(result.plan))
        self.subject = Subject.of(self.rows)
        self.count = len(result.features)
        self._units = wanted_units(result.plan)

    def features(self) -> str:
        """As "3 hospitals in view", or the name of the one feature that was asked about."""
        is_named = self.count and self.subject.is_named_feature and "selection" not in self.subject.scopes
        return self.reader.rows(self.rows, None if is_named or self.result.count is None else self.count)

    def figure(self, value: Cell, unit: str | None) -> str:
        return figure_text(value, unit, self._units)

    def amount(self, value: Cell, unit: str | None) -> str:
        """A count or a total is never a year, so 2,010 of them has its comma."""
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return number_text(float(value or 0)) if unit is None and is_number else self.figure(value, unit)

    def cell(self, column: ResultColumn, value: Cell) -> str:
        if value is None:
            return "no value"
        if isinstance(value, str):
            return value[:_LONGEST_CELL]
        if is_call(column.value, "latitude", "longitude"):
            return f"{value:.6f}"
        if any(
            each.is_identifier or "zip" in each.name.lower() for each in (column.field.stored if column.field else ())
        ):
            return str(value)
        may_be_a_year = (
            (column.field and column.field.stored)
            or column.type.period
            or is_call(column.value, "min", "max", "median")
        )
        return (self.figure if may_be_a_year else self.amount)(value, column.type.unit)

    def cells(self, column: ResultColumn) -> list[str]:
        """Of the rows that the text names."""
        first = column.take(np.arange(min(len(column.values), NAMED_IN_TEXT)))
        return [self.cell(column, value) for value in first.cells()]


def _without_showing(table: n.Pipeline) -> n.Pipeline:
    """Without the steps that only say which columns, or which unit, to show."""

    def only_shows(step: n.Step) -> bool:
        if isinstance(step, n.Derive):
            return not any(any(n.children(item.value)) for item in step.items)
        return isinstance(step, n.Select | n.Show)

    return n.Pipeline(table.source, tuple(step for step in table.steps if not only_shows(step)))
