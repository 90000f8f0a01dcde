"""An answer's text as it is built, and the words that every kind of answer needs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mapchat.assistant.phrasing.narrator import Narrator
from mapchat.conversation.turn import Link
from mapchat.engine.columns import ResultColumn
from mapchat.engine.result import Result
from mapchat.geo.column import Cell
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import Subject, before_summary
from mapchat.plan.units import figure_text, number_text, spelled_out
from mapchat.plan.wording.measures import defined_in, expanded, measure
from mapchat.plan.wording.names import Term, capital, holds_years
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

NAMED_IN_TEXT = 10
_LONGEST_CELL = 300
_ROUNDED_FROM = 100_000  # beyond which the decimals of a computed figure are noise


class Text:
    """Text that remembers which of its names stand for features."""

    def __init__(self) -> None:
        self.text = ""
        self.links: list[Link] = []
        self.listing: tuple[int, int] | None = None

    def add(self, text: str) -> None:
        self.text += text

    def sentence(self, text: str) -> None:
        self.text += " " * bool(self.text) + capital(text)

    def feature(self, layer: MapLayer, row: int) -> None:
        label = layer.labels(np.array([row]))[0]
        self.links.append(Link(start=len(self.text), end=len(self.text) + len(label), layer=layer.id, row=row))
        self.text += label

    @contextmanager
    def listed(self, shown: int, total: int) -> Iterator[None]:
        """Marks what is written inside as the list that a card's table repeats, and ends it with "and 5 more"."""
        start = len(self.text)
        yield
        self.add(f" and {total - shown:,} more." if total > shown else "." * (not self.text.endswith(".")))
        self.listing = (start, len(self.text) - 1)


class Wording:
    """The words for one result's features and cells."""

    def __init__(self, result: Result, snapshot: Snapshot) -> None:
        self.result, self.snapshot, self.out = result, snapshot, Text()
        self.reader = Narrator(result)
        self.rows = _without_showing(before_summary(result.plan))
        self.subject = Subject.of(self.rows)
        self.count = result.features.total
        self.things = self.reader.subject(self.rows, needs_view=result.outside_view != 0)
        self._units, self._defined = result.units, defined_in(before_summary(result.plan))

    def features(self) -> str:
        """Words such as "3 hospitals in view", or the name of the one feature that was asked about."""
        if self.things and self.result.count is not None:
            return (self.count and self.things.name) or self.things.counted(self.count)
        is_named = self.count and self.subject.is_named_feature and "selection" not in self.subject.scopes
        return self.reader.rows(self.rows, None if is_named or self.result.count is None else self.count)

    def the_features(self) -> str:
        """The features in words with their article, such as "the 3 hospitals in view"."""
        return self.things.the(self.count) if self.things and self.count else self.features()

    def term(self, value: n.Expression) -> Term:
        """Words for a value of the features."""
        return measure(self.reader, self.meaning(value), self.rows.schema)

    def meaning(self, value: n.Expression) -> n.Expression:
        """The expression with each derived column replaced by its definition."""
        return expanded(value, self._defined)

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
        stored = column.field.stored if column.field else ()
        is_estimate = any(is_call(node, "apportioned") for node in n.walk(column.value)) if column.value else False
        if not (stored or any(column.type.dimension)) and abs(value) >= (100 if is_estimate else _ROUNDED_FROM):
            value = round(value)
        if is_call(column.value, "min", "max", "median", "mean") and isinstance(column.value, n.Call):
            stored = next((each.field.stored for each in column.value.arguments if isinstance(each, n.Name)), ())
        if any(map(holds_years, stored)) and not isinstance(value, bool):
            return number_text(value, grouped=False)
        return (self.figure if column.type.period else self.amount)(value, column.type.unit)

    def spoken(self, column: ResultColumn, value: Cell) -> str:
        """A cell for a sentence, where "1.5 miles" reads better than "1.5 mi"."""
        return self.cell(column, value) if isinstance(value, str) else spelled_out(self.cell(column, value))

    def first(self, column: ResultColumn, after: str = "") -> str:
        """The column's first cell as text, without "per km²" if the words that it comes `after` have that."""
        cell = self.spoken(column, column.take(np.zeros(1, np.int64)).cells()[0])
        return cell.partition(" per ")[0] if " per " in after and column.type.base == "number" else cell

    def cells(self, column: ResultColumn) -> list[str]:
        """The column's cells as text, for the rows that the answer names."""
        first = column.take(np.arange(min(len(column.values), NAMED_IN_TEXT)))
        return [self.cell(column, value) for value in first.cells()]


def before_cell(title: str) -> str:
    """A title cut short, for before each row's figure."""
    short = re.sub(r", \d{4} to \d{4}$| from the one before$| number of", "", title)
    return short + ":" * short[-1:].isdigit()


def _without_showing(table: n.Pipeline) -> n.Pipeline:
    """The table without the steps that only say which columns, or which unit, to show."""

    def only_shows(step: n.Step) -> bool:
        if isinstance(step, n.Derive):
            return not any(any(n.children(item.value)) for item in step.items)
        return isinstance(step, n.Select | n.Show)

    return n.Pipeline(table.source, tuple(step for step in table.steps if not only_shows(step)))
