"""What an answer's table shows."""

from dataclasses import dataclass, field

import numpy as np

from mapchat.conversation.answer import Table
from mapchat.conversation.turn import Turn
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell
from mapchat.geo.text import one_line
from mapchat.grounding.summaries import ranked_columns
from mapchat.plan.units import figure_text, number_text
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_MOST_FIELDS = 2
_LONGEST_NUMBER = 12  # in characters; a longer one is the full precision of a computed figure


@dataclass
class Listing:
    """A stored table, or else a stored result's features with some fields from their layer if that is unchanged."""

    features: list[tuple[str, int]]  # of each row; empty if the rows are not features
    wanted_units: list[str]
    headers: list[str] = field(default_factory=list)
    columns: list[list[Cell]] = field(default_factory=list)
    units: list[str | None] = field(default_factory=list)

    @classmethod
    def of(cls, turn: Turn, snapshot: Snapshot) -> "Listing":
        table, parts, listed = turn.answer.table, turn.result or [], turn.listed
        if table and turn.table_features is None:
            listing = cls([], turn.units)
            listing._add_table(table, 0)
            return listing
        listed = [listed[place] for place in turn.table_features or ()] if table else listed
        listing = cls([(part.layer, part.first[at]) for part, at in listed], turn.units)
        listing._add("Name", [part.labels[at] for part, at in listed])
        if table:
            listing._add_table(table, 1)
        elif len(parts) > 1:
            listing._add("Layer", [part.layer_name for part, _ in listed])
        elif parts and parts[0].applies_to(snapshot):
            listing._add_fields(turn.topics, snapshot.layer(parts[0].layer), np.array(parts[0].first, np.int64))
        return listing

    def __len__(self) -> int:
        return len(self.columns[0])

    def _add(self, header: str, cells: list[Cell], unit: str | None = None) -> None:
        self.headers.append(header)
        self.columns.append(cells)
        self.units.append(unit)

    def _add_table(self, table: Table, start: int) -> None:
        for at, column in list(enumerate(table.columns))[start:]:
            header = column.name if "_" in column.name else column.name[:1].upper() + column.name[1:]
            self._add(header, [row[at] for row in table.rows], column.unit)

    def _add_fields(self, topics: list[str], layer: MapLayer, rows: Ints) -> None:
        """Those that the question was about or, with none, one that tells the features apart."""
        asked = [layer.columns[name] for name in topics if name in layer.columns]
        plain = [column for column in ranked_columns(layer)[:6] if not column.is_identifier]
        for columns, most in ((asked, _MOST_FIELDS), (plain, 1)):
            varied = [c for c in columns if c is not layer.data.label_column and len(set(c.cells(rows[:50]))) > 1]
            for column in varied[:most]:
                cells = zip(column.number_cells(rows), column.present[rows], strict=True)
                self._add(layer.title(column.name), [cell if present else None for cell, present in cells])
            if varied:
                return

    def text(self, row: int, column: int) -> str:
        cell, unit = self.columns[column][row], self.units[column]
        if cell is None:
            return ""
        if unit:
            return figure_text(cell, unit, self.wanted_units)
        return number_text(cell) if isinstance(cell, float) and len(repr(cell)) > _LONGEST_NUMBER else one_line(cell)
