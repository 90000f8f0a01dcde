"""The network's links: runs of segments from one junction to the next.

The links are laid end to end with a gap between them, so that one number, a measure in metres, says both which link
a place is on and how far along it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mapchat.engine.streets.segments import Segments
from mapchat.geo.arrays import Floats, Ints, Mask, ranges
from mapchat.geo.view import Box
from mapchat.progress import checkpoint

Cost: TypeAlias = Literal["length", "time"]  # metres or seconds

_GAP_M = 1
_METRES_PER_DEGREE = 111_000
# A piece is sizeable if it has this share of the longest piece's length, or this many metres.
_SIZEABLE_SHARE = 0.1
_SIZEABLE_M = 10_000


@dataclass(frozen=True, eq=False)
class Links:
    nodes: Ints  # two rows: the junction at each link's tail, and at its head
    ends: Floats  # their measures
    paces: Floats  # forward and backward
    junction_count: int
    x: Floats  # of every vertex, link after link
    y: Floats
    measures: Floats
    segment_starts: Ints  # the vertex at the tail of each segment
    segment_links: Ints

    @classmethod
    def of(cls, segments: Segments) -> Self:
        tails, heads = segments.nodes
        checkpoint()
        starts, stops = np.ones((2, len(segments)), bool)
        starts[1:] = stops[:-1] = (
            (heads[:-1] != tails[1:])
            | (np.bincount(segments.nodes.ravel())[tails[1:]] != 2)
            | (segments.paces[:, :-1] != segments.paces[:, 1:]).any(axis=0)
            | (np.abs(segments.x[1, :-1] - segments.x[0, 1:]) > 180)
        )
        link = np.cumsum(starts) - 1
        vertex = np.arange(len(segments)) + link
        x, y, steps = np.full((3, len(segments) + np.count_nonzero(starts)), float(_GAP_M))
        x[vertex + 1], y[vertex + 1], steps[vertex + 1] = segments.x[1], segments.y[1], segments.metres.clip(min=1e-6)
        x[vertex], y[vertex] = segments.x[0], segments.y[0]
        measures = np.cumsum(steps)
        junctions, nodes = np.unique([tails[starts], heads[stops]], return_inverse=True)
        ends = measures[np.array([vertex[starts], vertex[stops] + 1])]
        return cls(nodes.reshape(2, -1), ends, segments.paces[:, starts], len(junctions), x, y, measures, vertex, link)

    @cached_property
    def sizeable(self) -> Mask:
        """The links that a trip may start or end on: those of a large piece, all of which can reach each other.

        So neither a stray fragment nor a one-way street that leads only out of the layer traps a place beside it.
        """
        forward, backward = np.isfinite(self.paces)
        arcs = np.hstack([self.nodes[:, forward], self.nodes[::-1, backward]])
        graph = csr_array((np.ones(arcs.shape[1]), tuple(arcs)), shape=(self.junction_count,) * 2)
        at_tail, at_head = connected_components(graph, connection="strong")[1][self.nodes]
        # Streets that are all one-way and form no circuit have no such piece, and are then taken as they are.
        if not (at_tail == at_head).any():
            at_tail, at_head = connected_components(graph, connection="weak")[1][self.nodes]
        metres = np.bincount(at_tail, (self.ends[1] - self.ends[0]) * (at_tail == at_head))
        enough = min(_SIZEABLE_SHARE * metres.max(initial=0), _SIZEABLE_M)
        return np.asarray((at_tail == at_head) & (metres[at_tail] >= enough))

    @cached_property
    def _bounds(self) -> Floats:
        firsts = np.searchsorted(self.measures, self.ends[0])
        return np.array([edge.reduceat(axis, firsts) for edge in (np.minimum, np.maximum) for axis in (self.x, self.y)])

    def near(self, box: Box, metres: float) -> Mask:
        """The links whose bounds come within about that distance of the box."""
        west, south, east, north = self._bounds
        up = metres / _METRES_PER_DEGREE
        across = up / max(np.cos(np.radians(max(abs(box[1]), abs(box[3])))), 0.01)
        return np.asarray(
            (east >= box[0] - across) & (north >= box[1] - up) & (west <= box[2] + across) & (south <= box[3] + up)
        )

    def measure_of(self, segment: Ints, share: Floats) -> Floats:
        start, stop = self.measures[self.segment_starts[segment]], self.measures[self.segment_starts[segment] + 1]
        return np.where(share == 1, stop, np.minimum(start + share * (stop - start), stop))

    def link_at(self, measures: Floats) -> Ints:
        return np.searchsorted(self.ends[0], measures, side="right") - 1

    def points(self, measures: Floats) -> Floats:
        """Longitude and latitude, in two columns."""
        return np.column_stack([np.interp(measures, self.measures, axis) for axis in (self.x, self.y)])

    def paths(self, starts: Floats, stops: Floats) -> tuple[Floats, Ints]:
        """The vertices from each measure to another on its link, either way, and the pair that each belongs to."""
        low, high = np.minimum(starts, stops), np.maximum(starts, stops)
        first = np.searchsorted(self.measures, low, side="right")
        sizes = (np.searchsorted(self.measures, high) - first).clip(min=0) + 2
        owner, step = np.repeat(np.arange(len(sizes)), sizes), ranges(np.zeros_like(sizes), sizes)
        step = np.where((stops < starts)[owner], sizes[owner] - 1 - step, step)
        measures = self.measures.take(first[owner] - 1 + step, mode="clip").clip(low[owner], high[owner])
        return self.points(measures), owner
