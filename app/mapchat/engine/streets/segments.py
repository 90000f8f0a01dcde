"""The straight pieces of a layer's lines, and the search for the one nearest to a point."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import cKDTree

from mapchat.engine.spatial.distance import between_points, dot, earth_centred, norm
from mapchat.geo.arrays import Floats, Ints, Mask, ranges
from mapchat.progress import checkpoint, in_batches

_STEPS_PER_DEGREE = 10**7  # vertices within about a centimetre are one
_STRETCH_M = 50
_MOST_STRETCHES = 1_000_000
_PAIRS_AT_ONCE = 100_000
_AT_VERTEX_M = 0.001


@dataclass(frozen=True, eq=False)
class Segments:
    """In the order of their lines. Each array has two rows: for the tails and heads, or for the two directions."""

    x: Floats
    y: Floats
    paces: Floats
    rows: Ints  # of the layer, with one for each segment

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, positions: Ints | Mask) -> "Segments":
        return Segments(self.x[:, positions], self.y[:, positions], self.paces[:, positions], self.rows[positions])

    def followed_by(self, more: "Segments") -> "Segments":
        return Segments(
            np.hstack([self.x, more.x]),
            np.hstack([self.y, more.y]),
            np.hstack([self.paces, more.paces]),
            np.hstack([self.rows, more.rows]),
        )

    @cached_property
    def metres(self) -> Floats:
        metres = np.empty(len(self))
        for part in in_batches(len(self), _PAIRS_AT_ONCE):
            metres[part] = between_points(self.x[0, part], self.y[0, part], self.x[1, part], self.y[1, part])
        return metres

    @cached_property
    def nodes(self) -> Ints:
        """A number for each tail and head, from 0, which is the same for the same place."""
        checkpoint()
        east = np.rint(self.x * _STEPS_PER_DEGREE).astype(np.int64) % (360 * _STEPS_PER_DEGREE)
        north = np.rint((self.y + 90) * _STEPS_PER_DEGREE).astype(np.int64)
        return np.unique(north * (360 * _STEPS_PER_DEGREE) + east, return_inverse=True)[1].reshape(2, -1)

    def points(self, which: Ints, shares: Floats) -> tuple[Floats, Floats]:
        """The places that share of the way along those segments."""
        x, y = (axis[0, which] * (1 - shares) + axis[1, which] * shares for axis in (self.x, self.y))
        return x, y

    def cut(self, which: Ints, shares: Floats, x: Floats, y: Floats) -> "Segments":
        """With a vertex at each of those places, which lie that share of the way along those segments."""
        inside = (shares > 0) & (shares < 1)
        if not inside.any():
            return self
        parents = np.concatenate([np.arange(len(self)), which[inside]])
        order = np.lexsort((np.concatenate([np.zeros(len(self)), shares[inside]]), parents))
        pieces = self.at(parents[order])
        continued = np.flatnonzero(np.diff(parents[order]) == 0)
        for axis, added in ((pieces.x, x), (pieces.y, y)):
            axis[0, continued + 1] = axis[1, continued] = added[inside][order[continued + 1] - len(self)]
        return pieces

    def distinct(self) -> "Segments":
        """Without those of no length. Of several between the same places one is kept, with the best pace each way."""
        tails, heads = self.nodes
        keys = np.minimum(tails, heads) * (self.nodes.max(initial=0) + 1) + np.maximum(tails, heads)
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        kept = np.sort(first[tails[first] != heads[first]])
        if len(kept) == len(self):
            return self
        paces, turned = self.paces.copy(), tails != tails[first[same]]
        for way in (0, 1):
            np.minimum.at(paces[way], first[same], np.where(turned, self.paces[1 - way], self.paces[way]))
        return Segments(self.x, self.y, paces, self.rows).at(kept)


class Feet(NamedTuple):
    """The nearest points on some segments to some places."""

    place: Ints
    segment: Ints
    share: Floats
    chord: Floats  # metres


@dataclass(frozen=True, eq=False)
class SegmentIndex:
    """Short stretches of some segments, in Earth-centred space, where the antimeridian needs no special case."""

    segment: Ints
    shares: Floats  # where each stretch starts on its segment, and its length as a share
    starts: Floats
    steps: Floats
    slack: float  # no point of a stretch is farther than this from its middle
    tree: cKDTree

    @classmethod
    def of(cls, segments: Segments, which: Ints) -> Self:
        metres = segments.metres[which]
        counts = np.ceil(metres / max(_STRETCH_M, metres.sum() / _MOST_STRETCHES)).clip(min=1).astype(np.intp)
        segment, size = np.repeat(which, counts), np.repeat(1 / counts, counts)
        share = ranges(np.zeros_like(counts), counts) * size
        starts = earth_centred(*segments.points(segment, share))
        checkpoint()
        steps = earth_centred(*segments.points(segment, share + size)) - starts
        checkpoint()
        tree = cKDTree((starts + steps / 2).T, balanced_tree=False)
        return cls(segment, np.stack([share, size]), starts, steps, float(norm(steps).max(initial=0)) / 2, tree)

    def nearest(self, places: Floats, limit: float) -> Feet:
        """For each Earth-centred place that has a segment within the limit, in order."""
        stretch, waiting, count = np.full(places.shape[1], -1), np.arange(places.shape[1]), 4
        while len(waiting) and len(self.segment):
            unsure = []
            for part in in_batches(len(waiting), max(_PAIRS_AT_ONCE // count, 1)):
                at = waiting[part]
                away, near = self.tree.query(places[:, at].T, count, distance_upper_bound=limit + self.slack)
                near = np.where(np.isfinite(away), near, 0)
                _, chords = self._project(places[:, at, None], near)
                least = chords.min(axis=1)
                stretch[at] = np.where(least <= limit, near[np.arange(len(at)), chords.argmin(axis=1)], -1)
                unsure.append(at[away[:, -1] - self.slack < least])
            waiting, count = np.concatenate(unsure), 3 * count
        found = np.flatnonzero(stretch >= 0)
        return self._feet(places, found, stretch[found])

    def within(self, places: Floats, limit: float) -> Feet:
        """Every stretch within the limit of each place."""
        pairs = cKDTree(places.T).sparse_distance_matrix(self.tree, limit + self.slack, output_type="ndarray")
        feet = self._feet(places, pairs["i"], pairs["j"])
        near = feet.chord <= limit
        return Feet(feet.place[near], feet.segment[near], feet.share[near], feet.chord[near])

    def _project(self, places: Floats, stretch: Ints) -> tuple[Floats, Floats]:
        away, steps = places - self.starts[:, stretch], self.steps[:, stretch]
        along = (dot(away, steps) / (dot(steps, steps) + 1e-30)).clip(0, 1)
        return along, norm(away - along * steps)

    def _feet(self, places: Floats, place: Ints, stretch: Ints) -> Feet:
        along, chords = self._project(places[:, place], stretch)
        start, size = self.shares[:, stretch]
        share = start + along * size
        # A place on a junction must be free to leave by any of its streets, whichever of them was found.
        at_vertex = np.abs(share - share.round()) / size * norm(self.steps[:, stretch]) < _AT_VERTEX_M
        return Feet(place, self.segment[stretch], np.where(at_vertex, share.round(), share), chords)
