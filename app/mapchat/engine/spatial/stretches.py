"""Finds the nearest outlines. They are cut into stretches, and a k-d tree gives the few worth measuring."""

import math
import threading
from typing import Any

import numpy as np

from mapchat.engine.spatial.batches import weighted_slices
from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.spatial.culling import candidate_spans
from mapchat.engine.spatial.distance import EDGE_DEGREES, Curves, Spans, closest, norm, with_slack
from mapchat.engine.spatial.ranking import Found
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, offsets_of
from mapchat.geo.parallel import in_parallel
from mapchat.progress import checkpoint, in_batches

_VERTICES_AT_ONCE = 262_144
_PAIRS_AT_ONCE = 262_144
_FEW_STRETCHES = 8
_FEW_PAIRS = 20_000
_FEW_SUBJECTS = 1000
_LONG_STRETCH = 14  # vertices
_CULLED_VERTICES = 10  # for each subject


class _Stretches:
    """Spans of curves, no longer than about `metres`, each within a radius of one of its vertices."""

    def __init__(self, curves: Curves, metres: float) -> None:
        self.curves, sizes = curves, np.diff(curves.row_starts)
        self.starts, self.owners = curves.row_starts[:-1], np.arange(len(sizes))
        if (curves.travel[curves.row_starts[1:] - 1] - curves.travel[self.starts]).max() > metres:
            laps = (curves.travel[:-1] - np.repeat(curves.travel[self.starts], sizes)) // metres
            breaks = np.diff(laps, prepend=0) != 0
            breaks[self.starts] = True
            self.starts = np.flatnonzero(breaks)
            self.owners = np.searchsorted(curves.row_starts, self.starts, "right") - 1
        self.stops = np.append(self.starts[1:], len(curves.x))
        self.middles = curves.xyz.take((self.starts + self.stops) >> 1, axis=1)
        self.radii = np.zeros(len(self.starts))
        if len(self.starts) < len(curves.x) or curves.has_edges:
            in_parallel(self._enclose, weighted_slices(self.stops - self.starts, _VERTICES_AT_ONCE))

    def _enclose(self, part: slice) -> None:
        curves, middles, stops = self.curves, self.middles[:, part], self.stops[part]
        vertices, sizes = slice(self.starts[part.start], stops[-1]), stops - self.starts[part]
        starts = offsets_of(sizes)[:-1]
        inner = np.maximum.reduceat(norm(curves.xyz[:, vertices] - np.repeat(middles, sizes, axis=1)), starts)
        end = norm(curves.xyz.take(stops - 1 + curves.joined[stops - 1], axis=1) - middles)
        self.radii[part] = np.maximum(inner, end) + np.maximum.reduceat(curves.bends[vertices], starts)


class StretchIndex:
    """Finds the targets whose outlines are nearest."""

    def __init__(self, targets: Side) -> None:
        # About one stretch for each target, and a few for each when they are few.
        wanted = len(targets) + 16 * math.sqrt(len(targets))
        curves = Curves(targets, float(np.clip(Boxes.of(targets).sizes().sum() / wanted, 1e-4, EDGE_DEGREES)))
        self._ids, self._stretches = targets.ids, _Stretches(curves, max(2 * curves.travel[-1] / wanted, 1))
        self._size, self._radius = len(self._stretches.starts), float(self._stretches.radii.max())
        self._features = self._stretches.owners if targets.ids is None else targets.ids[self._stretches.owners]
        self._distinct = bool((np.diff(np.sort(self._features)) != 0).all())
        self._spacing = float(np.ptp(self._stretches.middles, axis=1).max()) / math.sqrt(self._size)
        self._tree: Any = None
        self._building = threading.Lock()

    def _query(self, places: Floats, count: int, farthest: float) -> tuple[Floats, Ints]:
        """The chords to the nearest stretches' middles, and which they are: a row for each place."""
        middles = self._stretches.middles
        if self._size <= _FEW_STRETCHES or self._size * places.shape[1] <= _FEW_PAIRS:
            chords = norm(places[:, :, None] - middles[:, None])
            found = np.argsort(chords, axis=1)[:, :count]
            return np.take_along_axis(chords, found, axis=1), found
        with self._building:
            if self._tree is None:
                self._tree = _tree_of(middles)
        chords, found = self._tree.query(places.T, count, distance_upper_bound=farthest)
        return chords.reshape(-1, count), np.minimum(found, self._size - 1).reshape(-1, count)

    def nearest(self, subjects: Side, count: int, limit: float) -> Found:
        """At least the `count` nearest features of each subject within `limit`, in no order."""
        own = _Stretches(Curves(subjects), max(self._spacing, self._radius) if self._size > 1 else math.inf)
        ids = subjects.ids
        if ids is not None and (self._ids is None or not np.isin(ids, self._ids).any()):
            ids = None
        bounds = np.full(len(subjects), limit, float)  # no chord to one of the nearest is longer
        if count == 1 and ids is None and self._suits_culling(len(subjects)):
            return self._culled(own, bounds, limit)
        waiting, asked, found = np.arange(len(own.starts)), count + 1 + (ids is not None), []
        while len(waiting):
            asked, unfinished = min(asked, self._size), [NO_ROWS]
            for part in in_batches(len(waiting), max(1, _PAIRS_AT_ONCE // asked)):
                at = waiting[part]
                owners, radii = own.owners[at], own.radii[at]
                farthest = float(with_slack(bounds[owners]).max() + radii.max()) + self._radius + 1
                chords, stretches = self._query(own.middles[:, at], asked, farthest)
                last = chords[:, -1].copy()
                if ids is not None:
                    chords[ids[owners, None] == self._features[stretches]] = np.inf
                np.minimum.at(bounds, owners, self._chord_to_last(chords, stretches, count))
                reach = with_slack(bounds[owners]) + radii
                more = np.isfinite(last) & (last <= reach + self._radius) & (asked < self._size)
                unfinished.append(at[more])
                row, column = np.nonzero(
                    chords - self._stretches.radii[stretches] < np.where(more, -np.inf, reach)[:, None]
                )
                found.append(self._measured(own, at[row], stretches[row, column], bounds, count, limit))
            waiting, asked = np.concatenate(unfinished), 3 * asked
        return Found.joined(found)

    def _suits_culling(self, subjects: int) -> bool:
        """Whether the targets are long outlines, on which the tree is slow, and the subjects many beside them."""
        vertices = len(self._stretches.curves.x)
        return subjects >= _FEW_SUBJECTS and _LONG_STRETCH * self._size <= vertices <= _CULLED_VERTICES * subjects

    def _culled(self, own: _Stretches, bounds: Floats, limit: float) -> Found:
        curves, found = self._stretches.curves, []
        for left, starts, stops in candidate_spans(own.middles, own.radii, curves):
            spans = Spans(np.arange(len(left)), own.starts[left], own.stops[left], starts, stops)
            metres = closest(own.curves, curves, spans, own.owners[left], bounds)
            kept = np.flatnonzero(np.isfinite(metres) & (metres <= limit))
            targets = np.searchsorted(curves.row_starts, starts[kept], "right") - 1
            found.append(Found(own.owners[left[kept]], targets, metres[kept]))
        return Found.joined(found)

    def _chord_to_last(self, chords: Floats, stretches: Ints, count: int) -> Floats:
        """In each row, the chord by which `count` different features have been met."""
        if count == 1:
            return np.asarray(chords.min(axis=1))
        new = np.isfinite(chords)
        if not self._distinct:
            order = np.argsort(self._features[stretches], axis=1, kind="stable")
            features = np.take_along_axis(self._features[stretches], order, axis=1)
            row, column = np.nonzero(features[:, 1:] == features[:, :-1])
            new[row, order[row, column + 1]] = False
        return np.asarray(np.where(new.cumsum(axis=1) >= count, chords, np.inf).min(axis=1))

    def _measured(self, own: _Stretches, left: Ints, right: Ints, bounds: Floats, count: int, limit: float) -> Found:
        checkpoint()
        theirs, subject = self._stretches, own.owners[left]
        spans = Spans(
            np.arange(len(left)), own.starts[left], own.stops[left], theirs.starts[right], theirs.stops[right]
        )
        groups = subject
        if count > 1:  # each target's own distance is needed, not just the least
            pairs, groups = np.unique(subject * self._size + theirs.owners[right], return_inverse=True)
            bounds = bounds[pairs // self._size]
        metres = closest(own.curves, theirs.curves, spans, groups, bounds)
        return Found(subject, theirs.owners[right], metres).at(np.isfinite(metres) & (metres <= limit))


def _tree_of(places: Floats) -> Any:
    from scipy.spatial import cKDTree  # slow to import, and most questions need no tree

    return cKDTree(places.T, balanced_tree=False)
