"""The inputs of every kernel: some rows of a layer's shapes, and the relations between two such sides."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from mapchat.geo.arrays import Geometries, Ints, Mask
from mapchat.geo.shapes import Kind, Shapes

# Subject PREDICATE target. "overlaps" is "intersects" without the pairs that only share a border.
Predicate: TypeAlias = Literal["intersects", "overlaps", "covered_by", "covers", "borders"]
# A number means within that many metres, between the nearest points.
Relation: TypeAlias = Predicate | float


@dataclass(frozen=True, eq=False)
class Side:
    """Some rows of a Shapes. They may repeat, be in any order, or have no position.

    `ids` are aligned with `rows`. If both sides of a join have them, a pair with equal ids is one feature,
    which is never related to itself.
    """

    shapes: Shapes
    rows: Ints
    ids: Ints | None = None

    @classmethod
    def whole(cls, shapes: Shapes) -> "Side":
        return cls(shapes, np.arange(len(shapes)))

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, positions: Ints | Mask | slice) -> "Side":
        return Side(self.shapes, self.rows[positions], None if self.ids is None else self.ids[positions])

    @property
    def kinds(self) -> Ints:
        return self.shapes.kinds[self.rows]

    def placed(self) -> Ints:
        """The positions of the rows that have a shape."""
        return np.flatnonzero(self.kinds != Kind.NONE)

    def geometries(self) -> Geometries:
        return self.shapes.geometries(self.rows)

    def vertex_counts(self) -> Ints:
        counts = np.zeros(len(self), np.int64)
        for paths in (self.shapes.points, self.shapes.lines, self.shapes.rings):
            if len(paths.x):
                counts += paths.run_starts[paths.row_starts[self.rows + 1]]
                counts -= paths.run_starts[paths.row_starts[self.rows]]
        return counts
