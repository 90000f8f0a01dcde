"""The rows of an attribute table: filtered, searched and sorted."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.column import Column, as_mask
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Shapes
from mapchat.geo.text import fold
from mapchat.geo.view import View
from mapchat.progress import checkpoint
from mapchat.project.snapshot import Snapshot

Showing = Literal["all", "view", "selected"]


PAGE_ROWS = 1000


class Page(NamedTuple):
    """Some of the rows of a layer that stays on its server."""

    keys: Ints
    data: Layer  # of those rows, in that order
    start: int
    total: int


@dataclass(frozen=True)
class TableQuery:
    layer: str
    showing: Showing = "all"
    search: str = ""
    sort_by: str | None = None
    descending: bool = False

    def rows(self, snapshot: Snapshot) -> Ints:
        """Rows with no value in the sorted field come last, either way round."""
        layer = snapshot.layer(self.layer)
        if layer.data.on_server:
            return self._on_server(snapshot, None)[0]
        if self.showing == "view" and not layer.data.is_table:
            rows = layer.shapes.intersecting(snapshot.view)
        else:
            rows = (
                np.sort(snapshot.selection.rows(layer.id)) if self.showing == "selected" else np.arange(len(layer.data))
            )
        if wanted := fold(self.search):
            found = np.zeros(len(layer.data), bool)
            for column in layer.columns.values():
                checkpoint()
                if column.type in ("text", "boolean") or not wanted.strip("0123456789.-: "):
                    found |= column.per_row(as_mask(pc.match_substring(column.folded, wanted)))
            rows = rows[found[rows]]
        if self.sort_by in layer.columns and not layer.columns[self.sort_by].empty:
            keys = _sort_keys(layer.columns[self.sort_by], rows)
            rows = rows[np.argsort(-keys if self.descending else keys, kind="stable")]
        return rows

    def page(self, snapshot: Snapshot, start: int) -> Page:
        """For a layer that stays on its server, which does the filtering and the sorting."""
        keys, total = self._on_server(snapshot, slice(start, start + PAGE_ROWS))
        data = snapshot.layer(self.layer).data
        data.forget()
        columns = {name: Column.take(*data.column_at(name, keys)) for name in data.columns}
        return Page(keys, Layer(Shapes.none(len(keys)), columns), start, total)

    def _on_server(self, snapshot: Snapshot, page: slice | None) -> tuple[Ints, int]:
        from mapchat.services.postgis.browsing import page_keys
        from mapchat.services.postgis.layer import ServerLayer

        data = snapshot.layer(self.layer).data
        assert isinstance(data, ServerLayer)
        among: View | Ints | None = snapshot.selection.rows(self.layer) if self.showing == "selected" else None
        among = snapshot.view if self.showing == "view" and not data.is_table else among
        sort = data.columns.get(self.sort_by or "")
        return page_keys(data, among, self.search, sort, descending=self.descending, page=page)


def _sort_keys(column: Column, rows: Ints) -> Floats:
    """Dates and numbers by their value, and text alphabetically. NaN, which sorts last, for a row with no value."""
    if column.dates is not None:
        return np.where(np.isnat(column.dates[rows]), np.nan, column.dates[rows].astype(np.int64))
    if column.numbers is not None:
        return column.numbers[rows]
    ranks = np.append(np.asarray(pc.rank(column.folded, tiebreaker="dense")), 0)[column.codes[rows]]
    return np.where(column.present[rows], ranks, np.nan)
