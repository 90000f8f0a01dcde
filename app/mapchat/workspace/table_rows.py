"""The rows of an attribute table: filtered, searched and sorted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.column import Column, as_mask
from mapchat.geo.text import fold
from mapchat.progress import checkpoint
from mapchat.project.snapshot import Snapshot

Showing = Literal["all", "view", "selected"]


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


def _sort_keys(column: Column, rows: Ints) -> Floats:
    """Dates and numbers by their value, and text alphabetically. NaN, which sorts last, for a row with no value."""
    if column.dates is not None:
        return np.where(np.isnat(column.dates[rows]), np.nan, column.dates[rows].astype(np.int64))
    if column.numbers is not None:
        return column.numbers[rows]
    ranks = np.append(np.asarray(pc.rank(column.folded, tiebreaker="dense")), 0)[column.codes[rows]]
    return np.where(column.present[rows], ranks, np.nan)
