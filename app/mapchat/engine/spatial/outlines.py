"""The vertices and edges of some rows as one sequence."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Floats, Ints, Mask, offsets_of, ranges
from mapchat.progress import checkpoint


@dataclass(frozen=True, eq=False)
class Outline:
    """Points, lines and rings in degrees, row after row."""

    x: Floats
    y: Floats
    joined: Mask  # whether an edge leads from each vertex to the next
    row_starts: Ints

    @classmethod
    def of(cls, side: Side) -> Self:
        xs, ys, joins, owners = [np.empty(0)], [np.empty(0)], [np.empty(0, bool)], []
        for paths in (side.shapes.points, side.shapes.lines, side.shapes.rings):
            if len(paths.x):
                checkpoint()
                vertices, sizes, run_owners = paths.runs(side.rows)
                xs.append(paths.x[vertices])
                ys.append(paths.y[vertices])
                joins.append(np.ones(len(vertices), bool))
                joins[-1][np.cumsum(sizes) - 1] = False
                owners.append((run_owners, sizes))
        order: Ints | slice = slice(None)
        if len(owners) > 1:
            order = np.argsort(np.concatenate([np.repeat(*each) for each in owners]), kind="stable")
        x, y = np.concatenate(xs)[order], np.concatenate(ys)[order]
        return cls(x, y, np.concatenate(joins)[order], offsets_of(side.vertex_counts()))

    def steps(self) -> tuple[Floats, Floats]:
        """Degrees east and north along the edge from each vertex; 0 where there is none."""
        across, up = (np.diff(axis, append=0) * self.joined for axis in (self.x, self.y))
        return across, up

    def divided(self, parts: Floats) -> "Outline":
        """With the edge from each vertex cut into at least that many equal ones."""
        if parts.max(initial=0) <= 1:
            return self
        checkpoint()
        counts = np.ceil(parts).clip(min=1).astype(np.intp)
        edge = np.repeat(np.arange(len(counts)), counts)
        share = ranges(np.zeros_like(counts), counts) / counts[edge]
        across, up = self.steps()
        x, y = self.x[edge] + share * across[edge], self.y[edge] + share * up[edge]
        return Outline(x, y, self.joined[edge], offsets_of(counts)[self.row_starts])
