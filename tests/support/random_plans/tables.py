"""A table between two steps of the reference: a DataFrame of plain Python values.

Columns that start with @ are no fields. They hold each row's shape, the shape before it was cut, the layer and row of
its feature, its label, and the values that it was sorted by.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from support.random_plans.values import comparable


@dataclass(frozen=True, eq=False)
class Table:
    rows: pd.DataFrame
    keys: tuple[str, ...] = ()  # that it was grouped by
    ranking: tuple = ()  # the keys that it was sorted by
    is_plain: bool = False  # whether its rows are features, once each, just as their layers hold them
    reshaped: bool = False
    slack: float = 0  # metres by which its outlines may be out

    @classmethod
    def of(cls, count, columns, **settings):
        return cls(pd.DataFrame(columns, index=range(count), dtype=object), **settings)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, name):
        return self.rows[name].tolist() if name in self.rows else [None] * len(self)

    @property
    def fields(self):
        return [name for name in self.rows if not name.startswith("@")]

    def with_columns(self, columns, **settings):
        added = {name: pd.Series(values, dtype=object) for name, values in columns.items()}
        return replace(self, rows=self.rows.assign(**added), **settings)

    def at(self, positions):
        """A position of -1 gives a row of nulls."""
        cells = np.vstack([self.rows.to_numpy(), np.full(self.rows.shape[1], None)])[np.array([*positions], int)]
        return replace(self, rows=pd.DataFrame(cells, columns=self.rows.columns, dtype=object))

    def where(self, verdicts):
        return self.at(position for position, verdict in enumerate(verdicts) if verdict)

    def stacked(self, other):
        rows = pd.concat([self.rows, other.rows], ignore_index=True).astype(object)
        return rows.where(rows.notna(), None)

    def sorted_by(self, columns, descending):
        """Nulls go last, and equal rows keep their order."""
        keys = pd.DataFrame(dict(enumerate(map(comparable, columns))), dtype=object)
        ascending = [not each for each in descending]
        return self.at(keys.sort_values([*keys], ascending=ascending, kind="stable").index)


def partitions(count, keys):
    """The positions of each group's rows, in the order of its first. A row with a null key is in no group."""
    if not keys:
        return [list(range(count))]
    rows = pd.DataFrame(dict(enumerate(map(comparable, keys))), dtype=object).dropna()
    return sorted(group.index.tolist() for _, group in rows.groupby([*rows], sort=False))
