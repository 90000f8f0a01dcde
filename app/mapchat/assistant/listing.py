"""What an answer's table shows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from mapchat.conversation.answer import Table
from mapchat.conversation.turn import Turn
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell, Column
from mapchat.geo.text import one_line
from mapchat.geo.values import plain_number
from mapchat.grounding.summaries import useful_columns
from mapchat.plan.units import figure_text, is_said_in, number_text
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_MOST_ASKED = 4
_COLUMNS = 3  # that useful fields fill it up to, though there is always one
_SAMPLE = 50
_CODES = re.compile(
    r"(?i)zip|post|code|fips|fp\d*$|id(_?\d+)?$|tract|phone|^row$|no$|num(ber)?$"
)  # which take no commas
_COORDINATES = re.compile(r"(?i)(^|[\W_])(lat|latitude|lon|lng|long|longitude|x|y|north|south|east|west)($|[\W_])")
_MOST_DECIMALS = 3  # a column with more is rounded
_LEAST_GROUPED = 10_000  # so that a column of years has no commas


def is_code_title(title: str) -> bool:
    return _CODES.search(title) is not None


def rounded_text(number: float, title: str, *, grouped: bool = False) -> str:
    """The number to a few digits, or to a decimetre if the title is a coordinate's."""
    return str(round(number, 6)) if _COORDINATES.search(title) else number_text(number, grouped=grouped)


def _heading(name: str) -> str:
    return name if "_" in name else name[:1].upper() + name[1:]


@dataclass
class Listing:
    """A stored table, or else a stored result's features with some fields from their layer if that is unchanged."""

    features: list[tuple[str, int]]  # of each row; empty if the rows are not features
    wanted_units: list[str]
    headers: list[str] = field(default_factory=list)
    columns: list[list[Cell]] = field(default_factory=list)
    units: list[str | None] = field(default_factory=list)
    extras: int = 0  # how many of the last columns were not asked for
    _rounded: list[bool] = field(default_factory=list)  # of each column
    _grouped: list[bool] = field(default_factory=list)

    @classmethod
    def of(cls, turn: Turn, snapshot: Snapshot) -> "Listing":
        table, parts, listed = turn.answer.table, turn.result or [], turn.listed
        if (chart := turn.chart) and chart.corner:  # a column for each series reads better than a row for each pair
            listing = cls([], turn.units)
            listing.add(chart.corner, [*chart.labels])
            for series in chart.series:
                figures: list[Cell] = [None if value is None else plain_number(value) for value in series.values]
                listing.add(f"{series.name} ({chart.unit})" if chart.unit else series.name, figures)
            return listing
        if table and turn.table_features is None:
            listing = cls([], turn.units)
            listing._add_table(table, 0)
            return listing
        listed = [listed[place] for place in turn.table_features or ()] if table else listed
        listing = cls([(part.layer, part.first[at]) for part, at in listed], turn.units)
        listing.add("Name", [part.labels[at] for part, at in listed])
        if table:
            listing._add_table(table, 1)
        elif len(parts) > 1:
            listing.add("Layer", [part.layer_name for part, _ in listed])
        # A card is drawn on the window's thread, and when a project opens, so it asks no server.
        if len(parts) == 1 and parts[0].applies_to(snapshot) and not snapshot.layer(parts[0].layer).data.on_server:
            rows = np.array([row for _, row in listing.features], np.int64)
            listing._add_fields(turn.topics, snapshot.layer(parts[0].layer), rows)
        return listing

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def add(self, header: str, cells: list[Cell], unit: str | None = None) -> None:
        self.headers.append(header)
        self.columns.append(cells)
        self.units.append(unit)
        numbers = [cell for cell in cells if isinstance(cell, int | float)]
        self._rounded.append(any(round(number, _MOST_DECIMALS) != number for number in numbers))
        self._grouped.append(not is_code_title(header) and any(abs(number) >= _LEAST_GROUPED for number in numbers))

    def _add_table(self, table: Table, start: int) -> None:
        for at, column in list(enumerate(table.columns))[start:]:
            self.add(_heading(column.name), [row[at] for row in table.rows], column.unit)

    def _add_fields(self, topics: list[str], layer: MapLayer, rows: Ints) -> None:
        """Adds columns that tell the rows apart: the fields asked about, then useful ones while there is room."""

        def varied(columns: Iterable[Column]) -> Iterator[Column]:
            for column in columns:
                is_new = layer.title(column.name).casefold() not in map(str.casefold, self.headers)
                sample = rows[:_SAMPLE][column.present[rows[:_SAMPLE]]]
                is_new = is_new and column.number_cells(rows[:_SAMPLE]) not in (own[:_SAMPLE] for own in self.columns)
                if is_new and column is not layer.data.label_column and len(set(column.cells(sample))) > 1:
                    yield column

        def adds_to_name(column: Column) -> bool:
            pairs = zip(self.columns[0], column.cells(rows[:_SAMPLE]), strict=False)
            return not all(str(name).casefold() in str(cell).casefold() for name, cell in pairs)

        def add(column: Column) -> None:
            cells = zip(column.number_cells(rows), column.present[rows], strict=True)
            self.add(_heading(layer.title(column.name)), [cell if present else None for cell, present in cells])

        for column in islice(varied(layer.columns[name] for name in topics if name in layer.columns), _MOST_ASKED):
            add(column)
        asked = len(self.headers)
        for column in islice(filter(adds_to_name, varied(useful_columns(layer))), max(_COLUMNS - asked, 1)):
            add(column)
        self.extras = len(self.headers) - asked

    def text(self, row: int, column: int) -> str:
        cell, unit = self.columns[column][row], self.units[column]
        if cell is None:
            return ""
        if is_said_in(self.headers[column], unit):
            return figure_text(cell, unit).partition(" per ")[0]
        if unit or isinstance(cell, bool):
            return figure_text(cell, unit, self.wanted_units)
        if isinstance(cell, int | float) and (self._rounded[column] or self._grouped[column]):
            return rounded_text(cell, self.headers[column], grouped=self._grouped[column])
        return one_line(cell)
