"""What an answer's table shows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mapchat.conversation.turn import Turn
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell, Column
from mapchat.geo.text import one_line
from mapchat.grounding.summaries import ranked_columns
from mapchat.plan.units import base_unit, figure_text
from mapchat.plan.v1 import AREA, COMPUTED_TITLES, DISTANCE, LENGTH, RELATED
from mapchat.project.fields import find_column
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_MOST_FIELDS = 2


@dataclass
class Listing:
    """A stored result, with some fields from the layers where those are unchanged."""

    features: list[tuple[str, int]]
    headers: list[str]
    columns: list[list[Cell]]
    figure_unit: tuple[str | None, str | None] | None = None  # of the last column: its base unit and the asker's

    @classmethod
    def of(cls, turn: Turn, snapshot: Snapshot) -> "Listing":
        parts = turn.result or []
        features = [(part.layer, row) for part in parts for row in part.first]
        listing = cls(features, ["Name"], [[label for part in parts for label in part.labels]])
        if len(parts) > 1:
            listing._add("Layer", [part.layer_name for part in parts for _ in part.first])
        elif parts and parts[0].applies_to(snapshot):
            listing._add_fields(turn, snapshot.layer(parts[0].layer), np.array(parts[0].first, np.int64))
        if _has_computed_figures(turn):
            listing._add_figures(turn)
        return listing

    def _add(self, header: str, cells: Iterable[Cell]) -> None:
        self.headers.append(header)
        self.columns.append(list(cells))

    def _add_fields(self, turn: Turn, layer: MapLayer, rows: Ints) -> None:
        """Those that the question was about or, with no other column, one that tells the features apart."""
        columns, most = _fields_asked(turn, layer), _MOST_FIELDS
        if not columns and not _has_computed_figures(turn):
            plain = [column for column in ranked_columns(layer)[:6] if not column.is_identifier]
            columns, most = [column for column in plain if len(set(column.cells(rows[:50]))) > 1], 1
        for column in [column for column in columns if column is not layer.data.label_column][:most]:
            cells = zip(column.number_cells(rows), column.present[rows], strict=True)
            self._add(layer.title(column.name), (cell if present else None for cell, present in cells))

    def _add_figures(self, turn: Turn) -> None:
        query, field = turn.answer.query, turn.figure_field
        if field == RELATED and query and query.subject.order:
            field = query.subject.order.field
        self._add(COMPUTED_TITLES.get(field or "", field or "count").capitalize(), turn.figures or ())
        self.figure_unit = (base_unit(field), query.unit if query else None)

    def text(self, row: int, column: int) -> str:
        cell = self.columns[column][row]
        if self.figure_unit and column == len(self.columns) - 1 and cell is not None:
            return figure_text(cell, *self.figure_unit)
        return "" if cell is None else one_line(cell)


def _has_computed_figures(turn: Turn) -> bool:
    listed = sum(len(part.first) for part in turn.result or ())
    return turn.figure_field in (AREA, LENGTH, DISTANCE, RELATED) and len(turn.figures or ()) == listed


def _fields_asked(turn: Turn, layer: MapLayer) -> list[Column]:
    """Not one that the question fixed to a single value."""
    query = turn.answer.query
    if query is None:
        return []
    varied = [test.field for test in query.subject.where if test.op != "eq" or test.group is not None]
    found = (find_column(layer, name) for name in (query.field, *query.more_fields, turn.figure_field, *varied) if name)
    return [column for column in dict.fromkeys(found) if column is not None]
